"""Straight edges as evidence of directions: detected lines, rows of windows and users' hints."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.rows import Rows
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.lens import Lens
from sceneshape.hints import Hints
from sceneshape.perception.lines import working_pixel
from sceneshape.perception.percept import BORDERS, Region

LINE_NOISE = 0.4  # working pixels between a detected line's two ends, across it
STRAIGHTNESS = np.radians(0.2)  # how far built edges stray from their nominal direction
LEANING = np.radians(2.5)  # and how far poles and trunks do
USUAL_LENGTH = 25.0  # working pixels: a line this long has the weight 1
GROUND_DEPTH = 12.0  # working pixels that a line on the ground must climb to count in full
HINT_NOISE, HINT_WEIGHT = 1.5, 40.0
TALL, THIN, PERCEIVED_WEIGHT = 0.2, 1.5, 3.0  # of a corner: share of the height; cells; weight
MOVABLE = (Region.CAR, Region.PERSON, Region.OWN_VEHICLE)  # their lines are no evidence
MOST_LINES = 1200  # the shorter ones add time and nothing else
SLACK = np.radians(0.4)  # the error of a direction that has not been refined
INLIER = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Edges(Rows):
    """Parallel arrays. The three weights say how much an edge counts in each of its roles."""

    ends: Array  # (N, 2, 2) pixels
    sigmas: Array  # (N,) of its direction in the image, in radians
    upright: Array  # (N,) as a vertical
    on_wall: Array  # (N,) as a horizontal of a wall
    on_ground: Array  # (N,) as a line along the ground

    @classmethod
    def of(
        cls,
        ends: ArrayLike,
        noise: ArrayLike,
        upright: ArrayLike = 0.0,
        on_wall: ArrayLike = 0.0,
        on_ground: ArrayLike = 0.0,
    ) -> Edges:
        """Edges whose ends are `noise` pixels off from each other."""
        ends = np.asarray(ends, float).reshape(-1, 2, 2)
        sigmas = np.hypot(noise / np.maximum(lengths(ends), 1e-3), STRAIGHTNESS)
        weights = (np.full(len(ends), w, float) for w in (upright, on_wall, on_ground))
        return cls(ends, sigmas, *weights)

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def middles(self) -> Array:
        return np.asarray((self.ends[:, 0] + self.ends[:, 1]) / 2)

    def strongest(self, weights: Array, count: int) -> Array:
        """The indices of at most `count` edges that have some weight, the most telling first."""
        order = np.argsort(-weights / np.sqrt(self.sigmas), kind="stable")[:count]
        return np.asarray(order[weights[order] > 0.05])


class Sighted:
    """Edges as one lens, or a batch of lenses, sees them."""

    def __init__(self, edges: Edges, lens: Lens) -> None:
        xs, ys = lens.flat(edges.ends.transpose(1, 0, 2).reshape(-1, 2))
        count = len(edges)
        x0, x1, y0, y1 = xs[..., :count], xs[..., count:], ys[..., :count], ys[..., count:]
        length = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2 + 1e-18)
        self.x, self.y = (x0 + x1) / 2, (y0 + y1) / 2
        self.dx, self.dy = (x1 - x0) / length, (y1 - y0) / length
        self.sigmas, self.lens = edges.sigmas, lens

    def misfit(self, direction: list[Array]) -> Array:
        """How many sigmas each edge points past a camera-frame direction's vanishing point."""
        x, y, z = direction
        tx, ty = x - self.x * z, y - self.y * z
        sine = (self.dx * ty - self.dy * tx) / np.sqrt(tx * tx + ty * ty + 1e-18)
        return np.asarray(sine / self.sigmas)

    def vertical_misfit(self) -> Array:
        return self.misfit(self.lens.direction(0.0, 0.0, 1.0))

    def level_misfit(self, azimuth: Array, rise: Array | float = 0.0) -> Array:
        """The same for the direction along a wall with this azimuth."""
        return self.misfit(self.lens.direction(np.cos(azimuth), np.sin(azimuth), rise))

    def support(self, directions: Array, slack: float) -> Array:
        """The log odds (M, N) that each edge runs along each camera-frame direction (M, 3), and
        does not point anywhere; at least zero. For one lens.

        `slack` is the angle by which a direction may be off. The sine of `misfit` is written as
        matrix products, since whole tables are searched.
        """
        x, y, z = directions.T
        sigmas = np.hypot(self.sigmas, slack)
        across = np.array([-self.dy, self.dx, self.dy * self.x - self.dx * self.y]) / sigmas
        terms = np.array([np.ones(len(sigmas)), -2 * self.x, -2 * self.y, self.x**2 + self.y**2])
        odds = np.square(directions.astype(np.float32) @ across.astype(np.float32))
        squares = np.array([x * x + y * y, x * z, y * z, z * z], np.float32).T
        odds /= np.maximum(squares @ (2 * terms).astype(np.float32), 1e-6)
        return np.asarray(np.maximum(-np.log(sigmas, dtype=np.float32) - odds, 0))

    def level_support(self, azimuths: Array, slack: float, rises: Array | float = 0.0) -> Array:
        """The same for the directions along walls with these azimuths (M,)."""
        along = self.lens.direction(np.cos(azimuths), np.sin(azimuths), rises)
        return self.support(np.transpose(along), slack)


def is_vertical(edges: Edges, camera: Camera, slack: float = 0.0) -> Array:
    misfit = Sighted(edges, Lens(camera)).vertical_misfit()
    return np.asarray((abs(misfit) < INLIER + 3 * slack / edges.sigmas) & (edges.upright > 0))


def lengths(ends: Array) -> Array:
    return np.asarray(np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1))


def line_edges(ends: Array, cells: Cells) -> Edges:
    """Detected line segments (N, 2, 2), weighted by their length and the regions beside them."""
    pixel = working_pixel(cells.size)
    across = unit(ends[:, 1] - ends[:, 0])[:, ::-1] * (1, -1) * cells.step.mean()
    along = np.array([0.2, 0.5, 0.8])[:, None, None]
    points = ends[:, 0] * (1 - along) + ends[:, 1] * along
    sides = np.stack([cells.at(points + sign * across).mean(axis=0) for sign in (-1, 1)])
    most, least = sides.max(axis=0).T, sides.min(axis=0).T
    clear = np.clip(1 - most[list(MOVABLE)].sum(axis=0), 0, 1) * least.sum(axis=0).clip(0, 1)
    weight = np.clip(np.sqrt(lengths(ends) / (USUAL_LENGTH * pixel)), 0, 3) * (clear > 0.3)
    # Poles and trunks stand upright too, whatever region they are taken for. The foot of a wall
    # follows the ground, not the wall's horizontal.
    upright = np.maximum(most[Region.WALL], 0.4) * (1 - least[Region.GROUND])
    on_wall = np.maximum(most[Region.WALL], 0.5 * most[Region.ROOF])
    on_wall = on_wall * (1 - 0.7 * most[Region.GROUND])
    # Foreshortening lays shadows, and any other stray line on the ground, nearly flat.
    steepness = abs(ends[:, 1, 1] - ends[:, 0, 1]) / (GROUND_DEPTH * pixel)
    on_ground = most[Region.GROUND] * (1 - 0.5 * most[Region.WALL]) * np.minimum(steepness, 1)
    roles = weight * [upright, on_wall, on_ground]
    edges = Edges.of(ends, LINE_NOISE * pixel, *roles)
    built = np.minimum(2 * (most[Region.WALL] + most[Region.ROOF] + least[Region.GROUND]), 1)
    edges = replace(edges, sigmas=np.hypot(edges.sigmas, LEANING * (1 - built)))
    return edges[edges.strongest(roles.max(axis=0), MOST_LINES)]


def perceived_verticals(borders: Array, size: tuple[int, int]) -> Edges:
    """The corners and the ends of buildings that the network sees, where they are tall.

    Rough stone and blank walls have few straight lines of their own.
    """
    upright = borders[..., [BORDERS.index("buildings"), BORDERS.index("corner")]].max(axis=-1)
    _, parts, boxes, _ = cv2.connectedComponentsWithStats((upright > 0.3).view(np.uint8))
    step, ends = np.divide(size, upright.shape[::-1]), []
    for part in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_HEIGHT] > TALL * len(upright)):
        rows, columns = np.nonzero(parts == part)
        line = np.polyfit(rows, columns, 1, w=upright[rows, columns])
        if np.std(columns - np.polyval(line, rows)) < THIN:
            ends.append([(np.polyval(line, row), row) for row in (rows.min(), rows.max())])
    return Edges.of(
        (np.reshape(ends, (-1, 2, 2)) + 0.5) * step, THIN * step[0], upright=PERCEIVED_WEIGHT
    )


def hint_edges(hints: Hints, size: tuple[int, int]) -> Edges:
    """The lines that the user drew, weighted to outvote detected ones."""
    noise = HINT_NOISE * working_pixel(size)
    vertical = Edges.of(hints.vertical, noise, upright=HINT_WEIGHT)
    return vertical + Edges.of(hints.horizontal, noise, on_wall=HINT_WEIGHT)

"""The evidence for walls, gathered by bearing.

Walls stand upright, so each covers a range of bearings and ends along a vertical line. Sorting
everything into narrow columns of bearing turns the search for walls into a search along one axis.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.cells import IN_FRONT, Cells
from sceneshape.estimation.edges import SLACK, Edges, Sighted, is_vertical, lengths
from sceneshape.estimation.elements import flat_normals
from sceneshape.estimation.lens import Lens
from sceneshape.perception.lines import working_pixel
from sceneshape.perception.percept import BORDERS, Region

COUNT = 128
BANDS = 24  # of elevation, for walls that are seen above other walls
AZIMUTHS = np.radians(np.arange(-180.0, 180.0))
NORMALS = np.stack([np.sin(AZIMUTHS), -np.cos(AZIMUTHS)], axis=1).astype(np.float32)
MOST_EDGES = 700
GUESS_WEIGHT = 5.0  # log odds, in a column full of wall, for the network's guess over its normal
ELEMENT_WEIGHT = 0.5  # the same for one element's own estimate
STRAIGHT = 2.0  # working pixels: what bows by less is still detected as one line
LEAST_TIER, TIER_COLUMNS = 0.05, 9  # share of the photo's height, and width, of a wall over a roof
OPEN_COLUMN = 0.004  # a column with less building than this share of its height has none
USUAL_SLOPE = 0.8  # of a roof
SHADE_STEP = 25.0  # grey levels between two columns that make a corner likely


@dataclass(frozen=True, eq=False)
class Votes:
    """What speaks for each of the AZIMUTHS, by column and band."""

    support: Array  # (azimuths, n) log odds from each of n edges
    shares: Array  # (n, columns) how each edge is spread over the columns
    bands: Array  # (n,)
    bearings: Array  # (n, 2) of each edge's ends
    bows: Array  # (n,) pixels by which each would bow, on a wall that turns by a radian along it
    leanings: Array  # (BANDS, columns, 2) sums of rough normals in plan, scaled as log odds

    def odds(self, inside: Array) -> tuple[Array, Array]:
        """The edges' and the guesses' (azimuths, columns), from the `inside` (BANDS, columns)."""
        leanings = (self.leanings * inside[..., None]).sum(axis=0, dtype=np.float32)
        return self.support @ (self.shares * inside[self.bands]), NORMALS @ leanings.T

    def curved_odds(self, arcs: Array, inside: Array) -> Array:
        """The edges' (arcs, columns) for arcs (A, 3). An edge that hardly bows is a chord."""
        azimuth, bend, anchor = arcs.T[..., None, None].astype(np.float32)
        ends = Arc(azimuth, bend, anchor).azimuth_at(self.bearings.T.astype(np.float32))
        support = self.support[nearest_azimuth(ends.mean(axis=1)), np.arange(len(self.bands))]
        support = support / (
            1 + ((ends[:, 1] - ends[:, 0]) * self.bows.astype(np.float32) / STRAIGHT) ** 4
        )
        return np.asarray(support @ (self.shares * inside[self.bands]))

    def banded(self, azimuths: Array) -> Array:
        """(BANDS, azimuths, columns) for some of the azimuths, given by their indices."""
        support = self.support[azimuths] * (self.bands == np.arange(BANDS)[:, None, None])
        guessed = NORMALS[azimuths] @ self.leanings.transpose(0, 2, 1)
        return np.asarray(support @ self.shares + guessed, np.float32)


def nearest_azimuth(angles: Array) -> Array:
    """Indices into AZIMUTHS."""
    return np.asarray(np.rint(np.degrees(angles) + 180).astype(np.int32) % len(AZIMUTHS))


class Columns:
    """Per-column sums over the building cells, which must not be empty."""

    def __init__(self, cells: Cells, camera: Camera) -> None:
        self.lens, self.camera, self.cells = Lens(camera), camera, cells
        self._built = built = cells.mask(Region.WALL, Region.ROOF)
        self._pixels, self.is_wall = cells.centres(built), cells.labels[built] == Region.WALL
        bearings, rises = self.lens.polar(self._pixels)
        cell = cells.step.max() / camera.focal
        self._bearings, self._cell = bearings, cell
        first, last = bearings.min() - cell, bearings.max() + cell
        self.count = int(np.clip((last - first) / (1.5 * cell), 2, COUNT))
        self.borders = np.linspace(first, last, self.count + 1)
        self.bearings = (self.borders[1:] + self.borders[:-1]) / 2
        self.column, self.rises = self.index(bearings), rises
        lowest, highest = np.arctan([rises.min(), rises.max() + cell])
        self.band_borders = np.linspace(lowest, highest, BANDS + 1)
        # The share of the photo's height that is wall, and that is wall or roof.
        self.cells_each = per_column = cells.labels.shape[0] * (last - first) / self.count / cell
        self.wall = self.sum(self.column, self.is_wall) / per_column
        self.built = self.sum(self.column, np.ones(len(bearings))) / per_column
        self.top, self.middle = np.full(self.count, -np.inf), float(np.median(rises))
        np.maximum.at(self.top, self.column, rises)

    def of_cells(self, grid: Array) -> Array:
        """The values at the building cells of a grid of the regions' size."""
        return np.asarray(grid[self._built])

    def perceived(self, borders: Array) -> Array:
        """(count, 2) how surely the network sees a building's border, and a corner, at the left
        border of each column."""
        values = lookup(borders, self._pixels[self.is_wall], self.cells.size)
        column = self.column[self.is_wall]
        cells = np.maximum(self.sum(column, np.ones(len(column))), 0.05 * self.cells_each)
        names = [BORDERS.index(name) for name in ("buildings", "corner")]
        means = np.stack([self.sum(column, values[:, name]) / cells for name in names], axis=1)
        return np.asarray(np.minimum(means + np.roll(means, 1, axis=0), 1))

    def index(self, bearings: Array) -> Array:
        return np.asarray(np.searchsorted(self.borders[1:-1], bearings))

    def band(self, rises: Array) -> Array:
        return np.asarray(np.searchsorted(self.band_borders[1:-1], np.arctan(rises)))

    def sum(self, columns: Array, values: Array) -> Array:
        return np.bincount(columns, values, self.count)

    def votes(self, edges: Edges, facing: Array, elements: Detections) -> Votes:
        """From horizontal edges, the network's guess and each element's own estimate."""
        standing = is_vertical(edges, self.camera, SLACK) & (edges.upright > 0)
        edges = edges[edges.strongest(edges.on_wall * ~standing, MOST_EDGES)]
        sighted = Sighted(edges, self.lens)
        support = sighted.level_support(AZIMUTHS[:180], SLACK) * edges.on_wall.astype(np.float32)
        bearings, rises = self.lens.polar(edges.ends)
        low, high = bearings.min(axis=1)[:, None], bearings.max(axis=1)[:, None] + 1e-6
        shares = np.diff(np.clip((self.borders - low) / (high - low), 0, 1), axis=1)
        bands, leanings = self.band(rises.mean(axis=1)), self._leanings(facing, elements)
        bows = (
            lengths(edges.ends)
            / 8
            * abs(np.sin(np.arctan(rises.mean(axis=1))))
            / working_pixel(self.cells.size)
        )
        return Votes(
            np.tile(support, (2, 1)),
            shares.astype(np.float32),
            bands,
            bearings,
            bows,
            leanings,
        )

    def _leanings(self, facing: Array, elements: Detections) -> Array:
        pixels = self._pixels[self.is_wall][::3]
        guessed = lookup(facing, pixels, self.cells.size)
        column = self.column[self.is_wall][::3]
        weight = (
            GUESS_WEIGHT * np.sqrt(self.wall) / np.maximum(np.bincount(column, None, self.count), 1)
        )
        elements = elements[elements.poses >= 0]
        own = flat_normals(elements.parts, self.camera) * ELEMENT_WEIGHT
        normals = np.vstack([guessed * weight[column, None], own]) @ self.camera.level[:2].T
        bearings, rises = self.lens.polar(np.vstack([pixels, elements.centres]))
        place = self.band(rises) * self.count + self.index(bearings)
        sums = [np.bincount(place, part, BANDS * self.count) for part in normals.T]
        return np.stack(sums, axis=-1).reshape(BANDS, self.count, 2)

    def outer_borders(self, borders: Array) -> Array:
        """The borders (count + 1,), with those beside open columns moved to where the walls end.

        A column is wider than a cell, and the eaves overhang.
        """
        built, borders = np.pad(self.built >= OPEN_COLUMN, 1), borders.copy()
        for border in np.flatnonzero(built[1:] != built[:-1]):
            inward = 1 if built[border + 1] else -1
            near = self.is_wall & (abs(self.column + 0.5 - border - inward) < 1.6)
            if near.sum() > 3:
                end = np.quantile(inward * self._bearings[near], 0.05) - self._cell / 3
                borders[border] = inward * end
        return borders

    def roofs_between(self) -> Array:
        """The rise (count,) of the top of a roof that has wall below and above it, or infinity."""
        tops = self.cells.contacts.between((Region.WALL,), (Region.ROOF,))
        bearings, rises = self.lens.polar(tops)
        ridge = np.full(self.count, np.inf)
        np.minimum.at(ridge, self.index(bearings), rises)
        above = self.is_wall & (self.rises > ridge[self.column])
        cells = self.sum(self.column, self.is_wall)
        share = self.sum(self.column, above) / np.maximum(cells, 1)
        both = np.minimum(share, 1 - share) * self.wall > LEAST_TIER
        # Dormers and chimneys are narrow.
        both = cv2.morphologyEx(
            both.view(np.uint8)[None], cv2.MORPH_OPEN, np.ones((1, TIER_COLUMNS))
        )
        return np.where(both[0] > 0, ridge, np.inf)

    def roof_runs(self, divide: Array) -> Array:
        """The share of the range (count,) that a roof below the rises `divide` takes in plan."""
        roof = ~self.is_wall & (self.rises < divide[self.column])
        angles = (
            self.sum(self.column, roof) / self.cells_each * self.camera.height / self.camera.focal
        )
        return np.asarray(angles / np.maximum(USUAL_SLOPE - np.minimum(divide, 1), USUAL_SLOPE / 2))

    def hidden(self) -> Array:
        """Which columns have something in them that could hide a wall."""
        bearings, rises = self.lens.polar(self.cells.centres(self.cells.mask(*IN_FRONT))[::2])
        return np.asarray(self.sum(self.index(bearings), rises > self.middle) > 0)

    def cornerness(self, edges: Edges, pixels: Array, elements: Detections) -> tuple[Array, Array]:
        """How much each column's left border looks like a corner (-1 to 1), and its exact bearing.

        A corner is a long vertical edge where the wall's shade changes, and never inside a window.
        """
        edges = edges[is_vertical(edges, self.camera, SLACK) & (edges.sigmas < 0.03)]
        bearings, rises = self.lens.polar(edges.ends)
        bearings, spans = bearings.mean(axis=1), abs(np.diff(np.arctan(rises), axis=1))[:, 0]
        border = np.searchsorted(self.bearings[:-1], bearings)
        wall = np.maximum(self.wall, np.roll(self.wall, 1)) * self.camera.height / self.camera.focal
        lined = np.minimum(self.sum(border, spans) / (wall + 0.02), 1)
        exact = self.borders[:-1].copy()
        order = np.argsort(spans)
        inside = abs(bearings - exact[border]) < exact[1] - exact[0]
        exact[border[order][inside[order]]] = bearings[order][inside[order]]  # the longest wins

        bare = self.is_wall
        colours = lookup(pixels, self._pixels[bare], self.cells.size).astype(float)
        sums = np.stack(
            [self.sum(self.column[bare], c) for c in (*colours.T, 1 + 0 * colours[:, 0])]
        )
        running = np.pad(np.cumsum(sums, axis=1), ((0, 0), (1, 0)))
        at = np.arange(self.count)
        left = running[:, at] - running[:, np.maximum(at - 3, 0)]
        right = running[:, np.minimum(at + 3, self.count)] - running[:, at]
        step = left[:3] / np.maximum(left[3], 1) - right[:3] / np.maximum(right[3], 1)
        shaded = np.minimum(abs(step).max(axis=0) / SHADE_STEP, 1)

        low, high = self.lens.polar(elements.parts[:, [7, 3]])[0].T
        slack = 0.15 * (high - low)
        pierced = ((exact > (low + slack)[:, None]) & (exact < (high - slack)[:, None])).sum(axis=0)
        return (lined + shaded) / 2 - np.minimum(pierced, 2) / 2, exact

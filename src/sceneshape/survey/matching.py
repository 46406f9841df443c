"""How well a photo's walls fit those of the map, for many poses at once.

Each ray through a seen wall meets some of the map's walls. Their odds rise as they face the same
way and lie at the same distance, against the chance that the wall is not on the map at all.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.sightings import Sighting, bearings
from sceneshape.estimation.arcs import wrapped
from sceneshape.survey.street import NOTHING, Hits, Street

# Errors of a seen wall beyond those that its scene states, with those of the map.
FACING_SIGMA, DISTANCE_SIGMA = np.radians(3), 0.12
FAR_SIGMA = 0.003  # more of the distance's for each metre: a far foot lies on the horizon
CORNER_SIGMA, MAP_SIGMA = np.radians(1), 0.5  # radians, and metres
UNMAPPED, MISTURNED, NO_CORNER = 0.15, 0.2, 0.5  # the chances of gross errors
# The ranges over which a facing, a log distance and a corner's bearing vary by chance.
ANY_FACING, ANY_DISTANCE, ANY_CORNER = np.radians(120), 2.0, np.radians(15)
HIDDEN = 0.3  # the chance that a wall shows above one that stands before it
INDEPENDENT = np.radians(15)  # a wall this wide counts as one observation
LOWEST = 3.0  # metres that any building reaches above the camera
SKY_COST = 0.4  # log odds for each bearing with open sky where the map has a building


class Poses(NamedTuple):
    positions: Array  # (P, 2)
    turns: Array  # (P,) radians clockwise, added to the stated heading
    log_scales: Array  # (P, views)


@dataclass(frozen=True, eq=False)
class Rays:
    """Those through all seen walls of one view, with the stated heading added to their bearings."""

    sighting: Sighting
    heading: float
    walls: Array  # (N,) rows of the sighting's walls
    bearings: Array
    distances: Array
    facings: Array
    widths: Array  # radians that each stands for
    weights: Array  # the share of one observation that each is
    facing_sigmas: Array
    distance_sigmas: Array  # as shares

    @classmethod
    def of(cls, sighting: Sighting) -> Rays:
        heading, walls = float(np.radians(sighting.heading_deg)), sighting.walls
        counts = np.array([len(wall.points) for wall in walls])
        points = np.vstack([wall.points for wall in walls])
        facings = np.concatenate([wall.facings for wall in walls])
        own = [(wall.width, wall.facing_sigma, wall.distance_sigma) for wall in walls]
        widths, facing_sigmas, distance_sigmas = np.repeat(own, counts, axis=0).T
        return cls(
            sighting,
            heading,
            np.arange(len(walls)).repeat(counts),
            bearings(points) + heading,
            np.hypot(*points.T),
            facings + heading,
            widths / counts.repeat(counts),
            np.sqrt(widths / INDEPENDENT) / counts.repeat(counts),
            np.hypot(facing_sigmas, FACING_SIGMA),
            np.hypot(distance_sigmas, np.hypot(DISTANCE_SIGMA, FAR_SIGMA * np.hypot(*points.T))),
        )

    @property
    def scale_sigma(self) -> float:
        return max(self.sighting.scale_sigma, 0.02)

    def corners(self) -> tuple[Array, Array, Array]:
        """For each seen corner: a ray through its wall, its point, and 1 if it is a right end."""
        ends = np.array([wall.ends for wall in self.sighting.walls])
        wall, side = np.nonzero(np.isfinite(ends[..., 0]))
        return np.searchsorted(self.walls, wall), ends[wall, side], side


def student(errors: Array, sigmas: Array) -> Array:
    """The density of Student's t with three degrees of freedom."""
    spread = 1 + np.square(errors / sigmas) / 3
    return np.asarray(0.3676 / sigmas / (spread * spread))


def wall_odds(
    rays: Rays, street: Street, hits: Hits, turns: Array, log_scales: Array, slack: float
) -> Array:
    """The odds (..., N, LAYERS) that each ray shows each wall that it meets.

    `turns` and `log_scales` broadcast against those. `slack` is the metres by which a pose may be
    off the one that it stands for.
    """
    square = np.maximum(-np.cos(rays.facings - rays.bearings), 0.1)
    blur = np.hypot(MAP_SIGMA, slack) / (rays.distances * square)
    turned, facing_sigmas, log_distances, distance_sigmas = (
        np.asarray(each, np.float32)[..., None]
        for each in (
            rays.facings + turns[..., 0],
            rays.facing_sigmas,
            np.log(rays.distances),
            np.hypot(rays.distance_sigmas, np.minimum(blur, 0.5)),
        )
    )
    errors = wrapped(street.facings.astype(np.float32)[hits.walls] - turned)
    odds = MISTURNED + (1 - MISTURNED) * float(ANY_FACING) * student(errors, facing_sigmas)
    odds *= np.float32(HIDDEN) ** hits.behind * (hits.walls >= 0) * np.float32(ANY_DISTANCE)
    errors = np.log(hits.distances) - log_distances - log_scales.astype(np.float32)
    return np.asarray((1 - UNMAPPED) * odds * student(errors, distance_sigmas))


def corner_odds(
    rays: Rays, street: Street, positions: Array, turns: Array, slack: float
) -> tuple[Array, Array, Array]:
    """The pairs of a seen corner and the end of a map's wall that may be the same.

    Returns each pair's row of `Rays.corners`, its point on the map, and its odds (P, T, pairs).
    """
    ray, points, side = rays.corners()
    seen, distances = bearings(points) + rays.heading, np.hypot(*points.T)
    ends = np.array([street.starts, street.ends])[side] - positions.mean(axis=0)
    leeway, middle = np.ptp(positions, axis=0).max() / 2 + 1, (turns.min() + turns.max()) / 2
    far, swing = np.hypot(ends[..., 0], ends[..., 1]), np.ptp(turns) / 2
    facings = wrapped(street.facings - rays.facings[ray, None] - middle)
    corner, wall = np.nonzero(
        (abs(facings) < swing + 0.5)
        & (abs(wrapped(bearings(ends) - seen[:, None] - middle)) < swing + 0.1 + leeway / far)
        & (far - leeway < 1.6 * distances[:, None])
        & (far + leeway > distances[:, None] / 1.6)
    )
    mapped = ends[corner, wall] + positions.mean(axis=0)
    offsets, turns = (mapped - positions[:, None])[:, None], turns[:, None].astype(np.float32)
    far, own = np.hypot(offsets[..., 0], offsets[..., 1]) + 0.1, ray[corner]
    sigmas = np.hypot(CORNER_SIGMA, np.hypot(MAP_SIGMA, slack) / far).astype(np.float32)
    errors = wrapped((bearings(offsets) - seen[corner]).astype(np.float32) - turns)
    odds = float(ANY_CORNER) * student(errors, sigmas)
    apart = np.log(far / distances[corner]) / np.hypot(rays.distance_sigmas[own], rays.scale_sigma)
    askew = wrapped(facings[corner, wall] + middle - turns) / rays.facing_sigmas[own]
    odds *= (1 / (1 + apart**2 / 4)).astype(np.float32) * (1 / (1 + askew**2 / 8)).astype(
        np.float32
    )
    return corner, mapped, odds


def sky_costs(rays: Rays, distances: Array) -> Array:
    """The log odds against the map's nearest walls (..., M) at the bearings of the sky."""
    blocked = (distances * (rays.sighting.sky[:, 1] + 0.02) < LOWEST) & (distances < NOTHING)
    return np.asarray(SKY_COST * np.minimum(blocked.sum(axis=-1), 10))

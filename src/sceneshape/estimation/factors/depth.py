"""A depth map, the network's or the user's, orders the walls and places those in doubt.

``log(depth / focal length) + log scale = the map's value + the map's bias``, on walls and ground.
The map says nothing of the lens: that is taken as it is when the factor is added.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.free.alignment import SPARSE, align_depth, resampled
from sceneshape.estimation.lens import level_points
from sceneshape.estimation.slopes import FARTHEST, Slopes
from sceneshape.estimation.unknowns import Unknowns, on_wall
from sceneshape.options import DepthKind
from sceneshape.perception.percept import Region

SAMPLES = 16  # for each wall, and for the ground
# The weight of any wall, and that which all share by their areas, so that slivers change little.
EACH_WALL, ALL_WALLS = 0.5, 6.0
GRID = 128  # cells along the long side, in which a user's map is aligned
LEARNED_SIGMA = 0.05  # beside the network's own
LEARNED_BIAS_SIGMA = 0.2  # it reads its metres from the same windows and cars as the rulers do
GIVEN_SIGMA, SPARSE_SIGMA = 0.06, 0.01  # of a network's map, and of measured points


@dataclass(frozen=True, eq=False)
class DepthSamples:
    name: str
    pixels: Array  # (n, 2)
    log_sizes: Array  # (n,) log(depth / focal length), in metres
    sigmas: Array  # (n,)
    bias_sigma: float


def learned_depth(pixel_size: Array, size: tuple[int, int]) -> DepthSamples:
    means, sigmas = pixel_size.reshape(-1, 2).T
    pixels = _centres(pixel_size.shape, size)
    return DepthSamples(
        "learned depth", pixels, means, np.hypot(sigmas, LEARNED_SIGMA), LEARNED_BIAS_SIGMA
    )


def given_depth(
    unknowns: Unknowns, depth: Array, kind: DepthKind | None, cells: Cells
) -> DepthSamples | None:
    """The user's map in the metres of the walls and ground as now estimated, if it fits them."""
    problem, camera = unknowns.problem, unknowns.camera
    size = np.maximum(np.multiply(cells.size, GRID) // max(cells.size), 1).tolist()
    values = resampled(depth, cells.size, (size[0], size[1]))
    pixels, lens = _centres(values.shape, cells.size), problem.value(unknowns.lens)
    labels = cv2.resize(cells.labels, size, interpolation=cv2.INTER_NEAREST_EXACT).ravel()
    walls, (bearings, rises) = unknowns.partition.locate(pixels), lens.polar(pixels)
    ranges = np.where(
        labels == Region.GROUND,
        _ground_ranges(problem.value(unknowns.ground), bearings, rises),
        np.nan,
    )
    own = (labels == Region.WALL) & (walls >= 0)
    ranges[own] = problem.value(unknowns.walls(walls[own])).range(bearings[own])
    known = (
        level_points(bearings, rises, ranges)
        @ camera.level[:, 2]
        * np.exp(problem.value(unknowns.log_scale))
    )
    aligned = align_depth(values, known.reshape(values.shape), kind)
    if aligned is None:
        return None
    found = np.isfinite(aligned.depth.ravel())
    sigma = SPARSE_SIGMA if np.isfinite(values).mean() < SPARSE else GIVEN_SIGMA
    sizes = np.log(aligned.depth.ravel()[found] / camera.focal)
    sigmas = np.full(len(sizes), np.hypot(sigma, aligned.error))
    return DepthSamples("given depth", pixels[found], sizes, sigmas, 10.0)


def observe_depth(unknowns: Unknowns, samples: DepthSamples, cells: Cells) -> None:
    problem, camera = unknowns.problem, unknowns.camera
    regions, walls = cells.at(samples.pixels), unknowns.partition.locate(samples.pixels)
    lens = problem.value(unknowns.lens)
    bearings, rises = lens.polar(samples.pixels)
    # The log of the range, in metres, that the map gives each pixel.
    wanted = samples.log_sizes + np.log(
        camera.focal / (level_points(bearings, rises) @ camera.level[:, 2])
    )
    bias = problem.add(f"bias of the {samples.name}", 0.0, samples.bias_sigma)

    walls = np.where(regions[:, Region.WALL] > 0.6, walls, -1)
    chosen, weights = _spread(walls)
    areas = np.bincount(walls[walls >= 0])
    weights *= EACH_WALL + ALL_WALLS * areas[walls[chosen]] / areas.sum()

    def on_walls(wall: Arc, log_scale: Array, bias: Array) -> Array:
        ranges = on_wall(lens, wall, samples.pixels[chosen])[1]
        return np.asarray(
            (np.log(ranges) + log_scale - wanted[chosen] - bias) / samples.sigmas[chosen]
        )

    wall, log_scale = unknowns.walls(walls[chosen]), unknowns.log_scale
    problem.observe(samples.name, on_walls, 2.0, weights, wall=wall, log_scale=log_scale, bias=bias)

    level, shares = _spread(np.where(regions[:, Region.GROUND] > 0.8, 0, -1))

    def on_ground(ground: Slopes, log_scale: Array, bias: Array) -> Array:
        ranges = np.exp(wanted[level] + bias - log_scale)
        gap = ranges * rises[level] - ground.height(bearings[level], ranges)
        return np.asarray(gap / samples.sigmas[level])

    if len(level):
        problem.observe(
            samples.name,
            on_ground,
            2.0,
            shares,
            ground=unknowns.ground,
            log_scale=log_scale,
            bias=bias,
        )


def _spread(groups: Array) -> tuple[Array, Array]:
    """Rows spread evenly over each group from 0 up, and weights that add up to 1 in each."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups[groups >= 0])]
    members = [
        own[np.linspace(0, len(own) - 1, min(len(own), SAMPLES)).astype(int)] for own in members
    ]
    weights = [np.full(len(own), 1 / max(len(own), SAMPLES / 4)) for own in members]
    return np.concatenate([np.zeros(0, int), *members]), np.concatenate([np.zeros(0), *weights])


def _centres(shape: tuple[int, ...], size: tuple[int, int]) -> Array:
    cells = np.indices(shape[:2])[::-1].reshape(2, -1).T
    return np.asarray((cells + 0.5) * np.divide(size, shape[1::-1]))


def _ground_ranges(ground: Slopes, bearings: Array, rises: Array) -> Array:
    drops = ground.slope(bearings) - rises
    return np.asarray(1 / np.where(drops > 1 / FARTHEST, drops, np.nan))

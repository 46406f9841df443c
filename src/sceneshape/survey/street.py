"""The footprints round one photo as walls in plan, and the rays that meet them.

Coordinates are metres east and north of the photo's stated position. Bearings are radians
clockwise from north.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.derived.sightings import bearings

LAYERS = 4  # a tall building shows above those before it, so a ray goes on through so many walls
JOG = 0.5  # metres: smaller steps in a footprint are smoothed away
SAME_PLACE = 1.0  # metres along a ray within which one wall does not hide another
NOTHING = 1e4  # the distance at which a ray meets no wall


class Hits(NamedTuple):
    """Each is (positions, bearings, LAYERS), with the nearest wall first."""

    walls: Array  # -1 for none
    distances: Array
    behind: Array  # how many walls stand before it


@dataclass(frozen=True, eq=False)
class Street:
    """Each wall runs from left to right as seen from outside."""

    shapes: Array
    starts: Array  # (W, 2)
    ends: Array
    owners: Array  # (W,) rows of `shapes`

    @classmethod
    def of(cls, shapes: Array) -> Street:
        parts, owners = shapely.get_parts(shapely.simplify(shapes, JOG), return_index=True)
        rings, part = shapely.get_rings(shapely.orient_polygons(parts), return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        joined = ring[1:] == ring[:-1]
        return cls(shapes, points[:-1][joined], points[1:][joined], owners[part[ring[1:][joined]]])

    @cached_property
    def facings(self) -> Array:
        """(W,) the bearings of the outward normals."""
        return bearings(self.ends - self.starts) + np.pi / 2

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    def indoors(self, positions: Array) -> Array:
        """(P,) which positions lie in a footprint."""
        inside = self._tree.query(shapely.points(positions), "within")[0]
        return np.isin(np.arange(len(positions)), inside)

    def cast(self, positions: Array, directions: Array) -> Hits:
        """The walls that face rays from positions (P, 2) along bearings (B,)."""
        starts, ends = self.starts - positions[:, None], self.ends - positions[:, None]
        sides = starts[..., 1] * ends[..., 0] - starts[..., 0] * ends[..., 1]
        position, wall = np.nonzero(sides > 0)
        starts, ends, sides = starts[position, wall], ends[position, wall], sides[position, wall]

        # A wall takes up an interval of bearings, so only the rays within that are tried.
        order = np.argsort(directions % (2 * np.pi))
        twice = (directions[order] % (2 * np.pi) + [[0], [2 * np.pi]]).ravel()
        left = bearings(starts) % (2 * np.pi)
        first = np.searchsorted(twice, left)
        counts = np.searchsorted(twice, left + np.arctan2(sides, np.vecdot(starts, ends))) - first
        pair = np.arange(len(wall)).repeat(counts)
        ray = np.tile(order, 2)[np.arange(len(pair)) + (first - counts.cumsum() + counts)[pair]]
        run_x, run_y = (ends - starts)[pair].T
        across = np.cos(directions)[ray] * run_x - np.sin(directions)[ray] * run_y
        distance = np.clip(sides[pair] / np.maximum(across, 1e-9), 0.1, NOTHING - 1)

        cell = position[pair] * len(directions) + ray
        rank = np.argsort(cell * NOTHING + distance)
        cell, distance, wall = cell[rank], distance[rank], wall[pair[rank]]
        rows = np.arange(len(cell))
        layer = rows - np.maximum.accumulate(rows * (np.diff(cell, prepend=-1) > 0))
        kept, shape = layer < LAYERS, (len(positions), len(directions), LAYERS)
        walls, distances = np.full(shape, -1), np.full(shape, NOTHING, np.float32)
        places = cell[kept] * LAYERS + layer[kept]
        walls.flat[places], distances.flat[places] = wall[kept], distance[kept]
        steps = np.diff(distances, prepend=distances[..., :1]) > SAME_PLACE
        return Hits(walls, distances, steps.cumsum(axis=-1, dtype=np.int8))

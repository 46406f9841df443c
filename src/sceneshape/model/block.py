"""A closed solid: upright walls round a footprint, level eaves, a roof and a floor."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import clip_convex, hull_of
from sceneshape.core.pose import Similarity
from sceneshape.model.face import Face
from sceneshape.model.roof import Roof, inward_runs
from sceneshape.model.wall import Wall

SAME_POINT = 1e-6  # metres


@dataclass(frozen=True, eq=False)
class Block:
    """Heights are metres above the building's foot.

    The walls run anticlockwise, each from the end of the one before. Those of a courtyard follow,
    clockwise. The roof's slopes rise from the footprint's convex hull, so an L-shaped house with
    a pitched roof is two blocks.
    """

    walls: tuple[Wall, ...]
    eaves: float
    roof: Roof
    base: float = 0.0  # of its floor: the lowest ground round it, so that no gap shows
    eaves_evidence: Evidence = Evidence.ASSUMED

    @property
    def rings(self) -> list[Array]:
        """The corners (N, 2) of the outline in plan, and then of each courtyard."""
        rings: list[list[Array]] = [[]]
        for wall in self.walls:
            rings[-1].extend(wall.path[:-1])
            if np.hypot(*(wall.end - rings[-1][0])) < SAME_POINT:
                rings.append([])
        return [np.array(ring) for ring in rings if ring]

    @cached_property
    def footprint(self) -> shapely.Polygon:
        outer, *courtyards = self.rings
        return shapely.Polygon(outer, courtyards)

    @cached_property
    def hull(self) -> Array:
        """(N, 2) the footprint's convex hull, anticlockwise."""
        return convex_outline(self.footprint)

    @cached_property
    def planes(self) -> Array:
        """(P, 3) the roof's planes: its height above the foot is ``min(planes @ (x, y, 1))``."""
        eaves = np.array([[0, 0, self.eaves]])
        if self.roof.kind == "flat":
            return eaves
        return np.asarray(self.roof.planes(inward_runs(self.hull)) + eaves)

    @property
    def perched(self) -> bool:
        """Whether it stands on another's eaves, as a cross gable does."""
        return self.base > self.eaves / 2

    def top(self, points: ArrayLike) -> Array:
        """The roof's height (...) over points in plan (..., 2)."""
        return np.asarray((points @ self.planes[:, :2].T + self.planes[:, 2]).min(axis=-1))

    @property
    def ridge(self) -> float:
        """The height of its highest point."""
        return self.eaves if self.roof.kind == "flat" else float(self.top(self._roof_corners).max())

    def profile(self, start: Array, end: Array) -> Array:
        """The top of a flat piece of wall: points (N, 3) from its start to its end."""
        if self.roof.kind == "flat":
            return np.array([[*start, self.eaves], [*end, self.eaves]])
        along, length = unit(end - start), float(np.hypot(*(end - start)))
        offsets = self._roof_corners - start
        places = np.sort(offsets[abs(offsets @ [along[1], -along[0]]) < SAME_POINT] @ along)
        places = places[(np.diff(places, prepend=0) > SAME_POINT)]
        places = places[(places > SAME_POINT) & (places < length - SAME_POINT)]
        plan = np.vstack([start, start + places[:, None] * along, end])
        return np.column_stack([plan, self.top(plan)])

    def faces(self, foot: float = 0.0, eye: Array | None = None) -> Iterator[Face]:
        """Its faces, for a building whose foot is at this height. They leave no open edge.

        With an `eye` (3,), only those that are turned to it.
        """
        lift = np.array([0, 0, foot])
        for wall in self.walls:
            for start, end in pairwise(wall.path):
                x, y = (end - start) / math.dist(start, end)
                if eye is not None and y * (eye[0] - start[0]) <= x * (eye[1] - start[1]):
                    continue
                bottom = [[*start, self.base], [*end, self.base]]
                ring = np.vstack([bottom, self.profile(start, end)[::-1]]) + lift
                yield Face("wall", wall.id, np.array([y, -x, 0]), ring)
        for plane, slope in self._slopes:
            if eye is not None and eye[2] - foot <= plane[:2] @ eye[:2] + plane[2]:
                continue
            outer, *holes = (np.column_stack([r, self.top(r)]) + lift for r in _rings(slope))
            yield Face("roof", self.roof.id, unit(np.append(-plane[:2], 1)), outer, tuple(holes))
        level = foot + self.base
        if eye is not None and eye[2] >= level:
            return
        outer, *holes = (np.insert(r[::-1], 2, level, axis=1) for r in _rings(self.footprint))
        yield Face("floor", self.roof.id, np.array([0, 0, -1.0]), outer, tuple(holes))

    def moved(self, move: Similarity) -> Block:
        return replace(
            self,
            walls=tuple(wall.moved(move) for wall in self.walls),
            eaves=self.eaves * move.scale,
            roof=self.roof.moved(move),
            base=self.base * move.scale,
        )

    @cached_property
    def _slopes(self) -> list[tuple[Array, shapely.Polygon]]:
        """Each plane of the roof with a part of the footprint over which it is the lowest."""
        if len(self.planes) == 1:
            return [(self.planes[0], self.footprint)]
        x0, y0, x1, y1 = np.add(self.footprint.bounds, [-1, -1, 1, 1])
        slopes = []
        for plane in self.planes:
            cell = np.array([[x0, y0, 1], [x1, y0, 1], [x1, y1, 1], [x0, y1, 1]])
            while len(cell) > 2:
                margins = cell @ (self.planes - plane).T
                if margins.min() > -SAME_POINT / 1e3:
                    parts = shapely.get_parts(hull_of(cell[:, :2]) & self.footprint)
                    slopes += [(plane, part) for part in parts if part.area > SAME_POINT]
                    break
                cell = clip_convex(cell, margins[:, margins.min(axis=0).argmin()])
        return slopes

    @cached_property
    def _roof_corners(self) -> Array:
        return np.asarray(shapely.get_coordinates([slope for _, slope in self._slopes]))


def convex_outline(shape: shapely.Geometry) -> Array:
    """The corners (N, 2) of a shape's convex hull, anticlockwise, with none on a straight side."""
    corners = shapely.get_coordinates(shape.convex_hull)[:0:-1]  # GEOS gives it clockwise
    after = unit(np.roll(corners, -1, axis=0) - corners)
    before = np.roll(after, 1, axis=0)
    return np.asarray(corners[before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0] > 1e-7])


def _rings(polygon: shapely.Polygon) -> list[Array]:
    """The outer ring anticlockwise, then the holes, without repeated points."""
    rings = map(shapely.get_coordinates, shapely.get_rings(shapely.orient_polygons(polygon)))
    return [ring[:-1][np.hypot(*np.diff(ring, axis=0).T) > SAME_POINT] for ring in rings]

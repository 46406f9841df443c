"""A merged footprint as walls: its edges go into the shared planes, which meet in true corners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.estimation.hypotheses.footprints import is_simple
from sceneshape.model.wall import Wall
from sceneshape.together.planes import WallPlane
from sceneshape.together.proposals import Front

SAME_WALL = 0.1  # metres between an edge and a front that lies in it
REACH = 0.4  # metres from which an edge is drawn into a plane
CHAMFER = 4.0  # metres: a shorter edge with no evidence, across a corner, is a line of sight
SAME_DIRECTION = np.cos(np.radians(8))

Edge = tuple[Wall, WallPlane | None]


def outline(
    footprint: shapely.Polygon, shared: Sequence[Front], own: Sequence[Front]
) -> list[Wall]:
    """`shared` are all fronts that have a plane, and `own` the block's others."""
    ring = shapely.get_coordinates(shapely.orient_polygons(footprint.simplify(1e-3)).exterior)
    walls = [Wall(-1, start, end) for start, end in pairwise(ring)]
    edges = []
    for wall in walls:
        near = [front for front in shared if _lies_in(front, wall, REACH)]
        best = max(near, key=lambda front: front.plane.support if front.plane else 0, default=None)
        edges.append((wall, best.plane if best else None))
    ring = _corners(_without_chamfers(edges))
    mended = [Wall(-1, a, b) for a, b in pairwise([*ring, *ring[:1]]) if np.hypot(*(b - a)) > 0.01]
    sound = len(mended) > 2 and is_simple(tuple(mended))
    return [_with_evidence(wall, [*shared, *own]) for wall in (mended if sound else walls)]


def _without_chamfers(edges: list[Edge]) -> list[Edge]:
    """Without the short runs of edges that lie between two planes which can meet there."""
    known = [index for index, (_, plane) in enumerate(edges) if plane]
    dropped = set()
    for first, last in pairwise([*known, *(index + len(edges) for index in known[:1])]):
        (before, one), (after, other) = edges[first], edges[last % len(edges)]
        run = [index % len(edges) for index in range(first + 1, last)]
        if one and other and sum(edges[index][0].length for index in run) < CHAMFER:
            corner = one.crossing(other)
            meet = corner is not None and np.hypot(*(corner - before.end)) < CHAMFER
            if one is other or (meet and np.hypot(*(corner - after.start)) < CHAMFER):
                dropped |= set(run)
    return [edge for index, edge in enumerate(edges) if index not in dropped]


def _corners(edges: list[Edge]) -> Array:
    ring = []
    for (before, one), (after, other) in pairwise([edges[-1], *edges]):
        if one and one is other:
            continue
        reach = CHAMFER if one and other else 2 * REACH
        one, other = one or WallPlane.of(before), other or WallPlane.of(after)
        corner = one.crossing(other)
        if corner is not None and np.hypot(*(corner - after.start)) < reach:
            ring.append(corner)
        else:
            ring += [one.nearest(before.end), other.nearest(after.start)]
    return np.reshape(ring, (-1, 2))


def _with_evidence(wall: Wall, fronts: Sequence[Front]) -> Wall:
    within = [front.wall for front in fronts if _lies_in(front, wall, SAME_WALL)]
    if not within:
        return wall
    lines = np.vstack([own.lines for own in within])
    whole = any(o.length_evidence.known and abs(o.length - wall.length) < REACH for o in within)
    return replace(
        within[0],
        start=wall.start,
        end=wall.end,
        length_evidence=Evidence.MEASURED if whole else Evidence.ASSUMED,
        lines=lines[abs(wall.locate(lines.mean(axis=1)) / wall.length - 0.5) <= 0.5],
    )


def _lies_in(front: Front, wall: Wall, metres: float) -> bool:
    normal = front.wall.normals(0.0)
    if front.wall.turn or wall.normals(0.0) @ normal < SAME_DIRECTION:
        return False
    left, right = wall.locate(front.seen)
    gaps = (np.array([wall.start, wall.end]) - front.wall.start) @ normal
    return bool(abs(gaps).max() < metres and min(right, wall.length) > max(left, 0))

"""A building's solids as polygons that stay valid when their corners are rounded to millimetres."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sceneshape.core.arrays import Array
from sceneshape.derived.solid.building import building_solid
from sceneshape.derived.solid.shell import Solid, SolidFace
from sceneshape.model.building import Building

Shell = list[SolidFace]

CLEARANCE = 0.002  # metres: rounding may move two corners toward each other by nearly this
ATTEMPTS = 8
SLANT = np.array([[0.8, -0.6, 0], [0.36, 0.48, 0.8]]).T  # a view in which few edges line up


def building_shells(building: Building) -> tuple[Array, list[Shell]]:
    """Vertices (V, 3), and the faces of each connected piece of a building's solid.

    Blocks that all but touch, or are all but flush, leave slivers. They are then built again, a
    few millimetres larger.
    """
    tried = []
    for attempt in range(ATTEMPTS):
        solid = building_solid(building, attempt) if attempt else building_solid(building)
        shells = shells_of(solid)
        tried.append((_near_misses(solid.vertices, shells), solid.vertices, shells))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda each: each[0])[1:]


def shells_of(solid: Solid) -> list[Shell]:
    """The faces of each connected piece, in which the ends of a very short edge are one corner."""
    edges = np.vstack([solid.triangles[:, [i - 1, i]] for i in range(3)])
    short = np.linalg.norm(np.diff(solid.vertices[edges], axis=1)[:, 0], axis=1) < CLEARANCE
    piece, group = (_connected(own, len(solid.vertices)) for own in (edges, edges[short]))
    corners = np.unique(group, return_index=True)[1][group][solid.triangles]
    kept = (corners != np.roll(corners, 1, axis=1)).all(axis=1)
    shells: dict[int, Shell] = {}
    for face in Solid(solid.vertices, corners[kept], solid.face[kept], solid.labels).faces():
        shells.setdefault(piece[face.rings[0][0]], []).append(face)
    return list(shells.values())


def _connected(edges: Array, count: int) -> Array:
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _near_misses(vertices: Array, shells: Sequence[Shell]) -> int:
    """How often a face touches itself, an edge has other than two faces, or it passes close by a
    corner that is not its own."""
    faces = (list(chain(*face.rings)) for shell in shells for face in shell)
    pinches = sum(len(rows) - len(set(rows)) for rows in faces)
    rings = (ring for shell in shells for face in shell for ring in face.rings)
    edges = np.array([(ring[i - 1], row) for ring in rings for i, row in enumerate(ring)], int)
    edges, counts = np.unique(np.sort(edges.reshape(-1, 2)), axis=0, return_counts=True)
    corners, flat = np.unique(edges), vertices @ SLANT
    tree = shapely.STRtree(shapely.linestrings(flat[edges]))
    corner, edge = tree.query(shapely.points(flat[corners]), "dwithin", CLEARANCE)
    corner, (start, end) = corners[corner], edges[edge].T
    offsets, sides = vertices[corner] - vertices[start], vertices[end] - vertices[start]
    shares = np.clip(np.vecdot(offsets, sides) / np.maximum(np.vecdot(sides, sides), 1e-18), 0, 1)
    near = np.linalg.norm(offsets - shares[:, None] * sides, axis=1) < CLEARANCE
    return pinches + int((near & (corner != start) & (corner != end)).sum() + (counts != 2).sum())

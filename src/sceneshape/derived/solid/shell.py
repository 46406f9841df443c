"""Closed triangle meshes whose faces say what they are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import shapely
from manifold3d import Manifold, Mesh64

from sceneshape.core.arrays import Array, unit

FaceKind = Literal["wall", "roof", "floor", "reveal", "window", "door", "balcony", "dormer"]


class Label(NamedTuple):
    kind: FaceKind
    surface: int  # the id of its wall or roof; a floor has that of its block's roof
    part: int | None = None  # the id of its opening, balcony or dormer


class SolidFace(NamedTuple):
    label: Label
    normal: Array  # (3,) outward
    rings: list[list[int]]  # rows of the vertices: anticlockwise from outside, then the holes


@dataclass(frozen=True, eq=False)
class Solid:
    vertices: Array  # (V, 3) in the world
    triangles: Array  # (T, 3) anticlockwise from outside
    face: Array  # (T,) the index in `labels` of the flat face that each triangle is part of
    labels: Sequence[Label]

    @classmethod
    def join(cls, solids: Sequence[Solid]) -> Solid:
        """Several solids in one mesh, each still closed in itself."""
        rows = np.cumsum([0, *(len(each.vertices) for each in solids)])
        faces = np.cumsum([0, *(len(each.labels) for each in solids)])
        return cls(
            np.vstack([each.vertices for each in solids]),
            np.vstack([each.triangles + row for each, row in zip(solids, rows, strict=False)]),
            np.hstack([each.face + face for each, face in zip(solids, faces, strict=False)]),
            [label for each in solids for label in each.labels],
        )

    def faces(self) -> Iterator[SolidFace]:
        """Its flat faces as polygons with holes. Neighbours share all the corners of an edge."""
        areas = area_vectors(self.vertices[self.triangles])
        for face in np.unique(self.face).tolist():
            own = self.face == face
            normal, rings = unit(areas[own].sum(axis=0)), _boundary(self.triangles[own])
            for polygon in _nested(rings, self.vertices, normal):
                yield SolidFace(self.labels[face], normal, polygon)


class Labels(list[Label]):
    """The labels of the faces of shapes that are to be combined. Booleans keep their indices."""

    def shape(
        self, vertices: Array, triangles: Array, face: Array, labels: Sequence[Label]
    ) -> Manifold:
        """A shape from a closed mesh, whose triangles have the labels ``labels[face]``."""
        ids = (face + len(self)).astype(np.uint64)
        self.extend(labels)
        points = np.ascontiguousarray(vertices, float)
        return Manifold(Mesh64(points, np.ascontiguousarray(triangles, np.uint64), face_id=ids))

    def solid(self, shape: Manifold) -> Solid:
        mesh = shape.to_mesh64()
        triangles, face = np.array(mesh.tri_verts, int), np.array(mesh.face_id, int)
        return Solid(np.array(mesh.vert_properties)[:, :3], triangles, face, self)


def area_vectors(triangles: Array) -> Array:
    """Normals (M, 3) of triangles (M, 3, 3), each as long as twice its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _boundary(triangles: Array) -> list[list[int]]:
    """The rings of edges that only one of the triangles has. None passes a corner twice."""
    edges = {edge for a, b, c in triangles.tolist() for edge in ((a, b), (b, c), (c, a))}
    following = defaultdict(list)
    for start, end in sorted(edges):
        if (end, start) not in edges:
            following[start].append(end)
    rings = []
    for first in following:
        path = [first]
        while following[path[-1]]:
            corner = following[path[-1]].pop()
            if corner in path:
                rings.append(path[path.index(corner) :])
                del path[path.index(corner) :]
            path.append(corner)
    return rings


def _nested(rings: list[list[int]], vertices: Array, normal: Array) -> list[list[list[int]]]:
    """Each outer ring of a plane with the holes that lie in it."""
    if len(rings) == 1:
        return [rings]
    axis = int(abs(normal).argmax())
    axes = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    shapes = [shapely.Polygon(vertices[ring][:, axes]) for ring in rings]
    polygons = {i: [ring] for i, ring in enumerate(rings) if shapes[i].exterior.is_ccw}
    for i, ring in enumerate(rings):
        if polygons and i not in polygons:
            inside = shapes[i].point_on_surface()
            polygons[min(polygons, key=lambda j: shapes[j].distance(inside))].append(ring)
    return list(polygons.values())

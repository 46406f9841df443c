"""The forms that a surface can take. All are in the camera frame, in metres.

Each answers ``intersect(rays)`` with depths (...) and unit normals (..., 3) toward the camera.
A ray that misses, or hits beyond `FAR`, gets the depth `FAR`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sceneshape.core.arrays import Array, unit

FAR = 1000.0


def _depth_along(slant: Array, distance: Array | float) -> Array:
    """Depth of a plane `distance` away along rays with ``slant = -normal . ray``."""
    return np.asarray(distance / np.maximum(slant, np.maximum(distance, 1e-9) / FAR))


@dataclass(frozen=True, eq=False)
class Plane:
    """The points with ``normal . point + distance = 0``."""

    normal: Array  # (3,) unit, toward the camera
    distance: float  # from the camera, positive

    @classmethod
    def through(cls, point: Array, normal: Array) -> Plane:
        """The plane through a point, whichever way `normal` points."""
        normal = unit(normal)
        offset = float(normal @ point)
        return cls(-normal if offset > 0 else normal, abs(offset))

    def intersect(self, rays: Array) -> tuple[Array, Array]:
        normal = self.normal.astype(rays.dtype)
        depth = _depth_along(-(rays @ normal), rays.dtype.type(self.distance))
        return depth, np.broadcast_to(normal, rays.shape)

    def scaled(self, factor: float) -> Plane:
        return replace(self, distance=self.distance * factor)


@dataclass(frozen=True, eq=False)
class Extrusion:
    """A polyline swept along an axis: a curved wall in plan, a road in profile, a car's sides.

    Seen along the axis from the camera, the polyline runs steadily one way, so that each ray
    meets it once. Its first and last pieces go on without end.
    """

    axis: Array  # (3,) unit
    points: Array  # (N, 3), N >= 2
    smooth: bool = True  # whether the polyline samples a curve, or has real corners

    @cached_property
    def _section(self) -> tuple[Array, Array, Array, Array]:
        """A basis across the axis, the points' bearings in it, and each piece's plane."""
        flat = self.points - np.outer(self.points @ self.axis, self.axis)
        ahead = unit(unit(flat[0]) + unit(flat[-1]))
        aside = np.cross(self.axis, ahead)
        basis = np.stack([ahead, aside if aside @ (flat[-1] - flat[0]) > 0 else -aside])
        normals = unit(np.cross(np.diff(flat, axis=0), self.axis))
        offsets = (normals * flat[:-1]).sum(axis=1)
        normals *= -np.sign(offsets)[:, None]
        return basis, np.arctan2(flat @ basis[1], flat @ basis[0]), normals, abs(offsets)

    def intersect(self, rays: Array) -> tuple[Array, Array]:
        basis, bearings, normals, distances = (a.astype(rays.dtype) for a in self._section)
        bearing = np.arctan2(rays @ basis[1], rays @ basis[0])
        piece = np.searchsorted(bearings[1:-1], bearing)
        normal = normals[piece]
        depth = _depth_along(-np.einsum("...i,...i->...", normal, rays), distances[piece])
        if self.smooth:
            middles = (bearings[1:] + bearings[:-1]) / 2
            blended = np.stack([np.interp(bearing, middles, n) for n in normals.T], axis=-1)
            normal = unit(blended.astype(rays.dtype))
        return depth, normal

    def scaled(self, factor: float) -> Extrusion:
        return replace(self, points=self.points * factor)


@dataclass(frozen=True, eq=False)
class Relief:
    """Depths on a regular grid of rays, for what has no simpler form."""

    bounds: tuple[float, float, float, float]  # x0, y0, x1, y1 of the first and the last ray
    depths: Array  # (rows, columns), at least 2 by 2, finite and positive
    normal: Array | None = None  # (3,) of all of it, where the depths are too blurred for slopes

    def intersect(self, rays: Array) -> tuple[Array, Array]:
        # Inverse depth is interpolated, since it is linear over a plane.
        x0, y0, x1, y1 = map(float, self.bounds)
        inverse = (1 / self.depths).astype(rays.dtype)
        rows, columns = inverse.shape
        dx, dy = (x1 - x0) / (columns - 1), (y1 - y0) / (rows - 1)
        x, y = np.clip(rays[..., 0], x0, x1), np.clip(rays[..., 1], y0, y1)
        u, v = (x - x0) / dx, (y - y0) / dy
        j, i = np.minimum(np.floor(u), columns - 2), np.minimum(np.floor(v), rows - 2)
        u, v, node = u - j, v - i, (i * columns + j).astype(int)
        a, b, c, d = (inverse.ravel()[step:].take(node) for step in (0, 1, columns, columns + 1))
        top, bottom = a + (b - a) * u, c + (d - c) * u
        value = top + (bottom - top) * v
        if self.normal is not None:
            normal = self.normal.astype(rays.dtype)
            return np.minimum(1 / value, FAR), np.broadcast_to(normal, rays.shape)
        gx, gy = ((b - a) * (1 - v) + (d - c) * v) / dx, (bottom - top) / dy
        gz = value - gx * x - gy * y
        scale = -1 / np.sqrt(gx * gx + gy * gy + gz * gz)
        return np.minimum(1 / value, FAR), np.stack([gx * scale, gy * scale, gz * scale], axis=-1)

    def scaled(self, factor: float) -> Relief:
        return replace(self, depths=self.depths * factor)


@dataclass(frozen=True, eq=False)
class Facets:
    """The near side of a convex solid, such as a roof: the farthest of some planes."""

    normals: Array  # (P, 3) unit, toward the camera
    distances: Array  # (P,)

    def intersect(self, rays: Array) -> tuple[Array, Array]:
        normals = self.normals.astype(rays.dtype)
        depths = _depth_along(-(rays @ normals.T), self.distances.astype(rays.dtype))
        return depths.max(axis=-1), normals[depths.argmax(axis=-1)]

    def scaled(self, factor: float) -> Facets:
        return replace(self, distances=self.distances * factor)


Form = Plane | Extrusion | Relief | Facets

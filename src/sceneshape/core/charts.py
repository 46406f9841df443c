"""A plane or an extrusion laid flat, in metres: the frame of textures and of facades."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, cross, unit
from sceneshape.core.camera import Camera
from sceneshape.core.forms import FAR, Extrusion, Plane
from sceneshape.core.outlines import clip_convex, polygons

LYING = 0.9  # a plane lies, like the ground, when its normal's upward part exceeds this
GRID = 1e-5  # metres or pixels to which outlines are rounded, so that their pieces join
BENT_SEGMENTS = 24  # along the photo's long side, where the lens bends straight edges


@dataclass(frozen=True, eq=False)
class Chart:
    """Coordinates (u, v) with u along a polyline and v along the axis that sweeps it.

    On a wall seen from the front, u runs to the right and v runs up. On the ground, u runs toward
    the camera or away from it.
    """

    axis: Array  # (3,) unit
    path: Array  # (N, 3) at v = 0, across the axis; its ends go on without end
    start: float = 0.0  # the u of the path's first point

    @classmethod
    def of(cls, form: Plane | Extrusion, up: Array) -> Chart:
        if isinstance(form, Plane):
            normal, nearest = form.normal, -form.distance * form.normal
            side = (
                np.array([1.0, 0, 0]) if abs(normal @ up) > LYING and abs(normal[0]) < LYING else up
            )
            axis = unit(side - (side @ normal) * normal)
            return cls(axis, np.stack([nearest, nearest + cross(axis, normal)]))
        axis = form.axis if form.axis @ up >= 0 else -form.axis
        path = form.points - np.outer(form.points @ axis, axis)
        path = path[np.r_[True, np.linalg.norm(np.diff(path, axis=0), axis=1) > 0]]
        faces_camera = cross(path[1] - path[0], axis) @ path[0] < 0
        return cls(axis, path if faces_camera else path[::-1])

    @cached_property
    def stations(self) -> Array:
        """(N,) the u of each point of the path."""
        return np.append(self.start, np.linalg.norm(np.diff(self.path, axis=0), axis=1)).cumsum()

    def from_origin(self, u: float, v: float) -> Chart:
        """The same chart, with its coordinates counted from this point of it."""
        return Chart(self.axis, self.path + v * self.axis, self.start - u)

    @cached_property
    def _tangents(self) -> Array:
        return unit(np.diff(self.path, axis=0))

    @cached_property
    def _normals(self) -> Array:
        return cross(self._tangents, self.axis)

    def points(self, uv: Array) -> Array:
        """The camera-frame points (..., 3) at chart coordinates (..., 2)."""
        piece = np.searchsorted(self.stations[1:-1], uv[..., 0]) if len(self.path) > 2 else 0
        along = (uv[..., 0] - self.stations[piece])[..., None] * self._tangents[piece]
        return np.asarray(self.path[piece] + along + uv[..., 1:] * self.axis)

    def normals(self, uv: Array) -> Array:
        """The normals (..., 3), toward the camera, at chart coordinates (..., 2)."""
        return np.asarray(self._normals[np.searchsorted(self.stations[1:-1], uv[..., 0])])

    def density(self, camera: Camera, uv: Array) -> Array:
        """The photo's pixels per metre (N, 2) along u and along v, at chart coordinates (N, 2)."""
        step = 1e-3
        here = camera.project(self.points(uv))[:, None]
        nearby = camera.project(self.points(uv[:, None] + step * np.eye(2)))
        return np.asarray(np.linalg.norm(nearby - here, axis=-1) / step)

    def locate(self, rays: Array) -> Array:
        """The chart coordinates (..., 2) at which rays (..., 3) meet the surface."""
        piece = (rays @ self._dividers.T > 0).sum(axis=-1) if len(self.path) > 2 else 0
        normals, tangents, starts = self._normals[piece], self._tangents[piece], self.path[piece]
        distances = -np.vecdot(normals, starts)
        slants = np.maximum(-np.vecdot(normals, rays), np.maximum(distances, GRID) / FAR)
        offsets = rays * (distances / slants)[..., None] - starts
        uv = np.empty((*rays.shape[:-1], 2))
        uv[..., 0] = self.stations[piece] + np.vecdot(offsets, tangents)
        uv[..., 1] = offsets @ self.axis
        return uv

    @cached_property
    def _dividers(self) -> Array:
        """(N - 2, 3) for each inner point, a vector whose product with the rays past it is > 0."""
        return cross(self.path[1:-1], self.axis)

    def wedges(self, bounds: tuple[float, ...], far: float) -> Array:
        """For each piece, the polygon of the rays' (x, y) in `bounds` that meet it before `far`."""
        x0, y0, x1, y1 = bounds
        frame = np.array([[x0, y0, 1], [x1, y0, 1], [x1, y1, 1], [x0, y1, 1]])
        limits = pairwise([np.zeros(3), *self._dividers, np.zeros(3)])
        wedges = []
        for (start, end), normal, point in zip(limits, self._normals, self.path, strict=False):
            near = np.array([0, 0, normal @ point / far]) - normal
            corners = frame
            for side in (start, -end, near):
                corners = clip_convex(corners, corners @ side)
            wedges.append(shapely.Polygon(corners[:, :2] if len(corners) > 2 else None))
        return np.array(wedges)

    def unroll(self, region: MultiPolygon, far: float) -> MultiPolygon:
        """A region of rays (see `ray_region`) in chart coordinates, as far as the depth `far`."""
        if region.is_empty:
            return region
        wedges = self.wedges(region.buffer(0.01, quad_segs=1).bounds, far)
        pieces = shapely.transform(
            shapely.intersection(region, wedges), lambda xy: self.locate(homogeneous(xy))
        )
        return polygons(shapely.union_all(shapely.make_valid(pieces), grid_size=GRID))


def ray_region(outline: MultiPolygon, camera: Camera) -> MultiPolygon:
    """The part of an outline that is in the photo, as the (x, y) of its rays."""
    inside = polygons(shapely.make_valid(outline) & shapely.box(0, 0, camera.width, camera.height))
    if camera.k1:
        inside = shapely.segmentize(inside, max(camera.width, camera.height) / BENT_SEGMENTS)
    return polygons(shapely.make_valid(shapely.transform(inside, lambda p: camera.rays(p)[:, :2])))


def pixel_region(region: shapely.Geometry, camera: Camera, least_area: float) -> MultiPolygon:
    """The inverse of `ray_region`, without pieces under `least_area` pixels."""
    if camera.k1:
        region = region.segmentize(max(camera.width, camera.height) / camera.focal / BENT_SEGMENTS)
    pixels = shapely.transform(region, lambda xy: camera.project(homogeneous(xy)))
    # An overlay on a grid cannot fail on the needles that rounding leaves.
    pieces = shapely.make_valid(shapely.get_parts(polygons(pixels)))
    return polygons(shapely.union_all(pieces, grid_size=GRID), least_area)


def homogeneous(xy: Array) -> Array:
    """The rays (..., 3) with the given (x, y)."""
    return np.concatenate([xy, np.ones_like(xy[..., :1])], axis=-1)

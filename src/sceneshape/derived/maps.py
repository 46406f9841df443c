"""Per-pixel maps, drawn from forms and their outlines."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import MultiPolygon, Polygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Form, Plane, Relief
from sceneshape.core.outlines import fill_rings, rings_of

FRONTAL_DEG = 30.0  # a wall is frontal while its normal's azimuth is within this of the view
BAND_PIXELS = 1 << 19  # that are drawn at once: few enough to stay in the processor's cache
EXACT_SIDE = 1000  # a map at least twice as long shares each ray among a square of pixels
RAY_STEP = 8  # rays between those that are undistorted exactly
RAYS_A_NODE = 3  # that meet a relief, along each axis of its grid


class Layout(IntEnum):
    GROUND = 1
    LEFT = 2
    FRONTAL = 3
    RIGHT = 4
    POROUS = 5
    SOLID = 6
    SKY = 7


@dataclass(frozen=True, eq=False)
class Patch:
    """What the maps need to know of a surface or an object."""

    geometry: Form
    outline: MultiPolygon | Polygon
    layout: Layout | None  # None: by the way it faces
    evidence: Evidence
    support: MultiPolygon

    @property
    def normal(self) -> Array | None:
        """That of all of it, if it has only one."""
        return self.geometry.normal if isinstance(self.geometry, Plane | Relief) else None

    @cached_property
    def rings(self) -> list[Array]:
        return rings_of(self.outline)


@dataclass(frozen=True, eq=False)
class Maps:
    owner: Array  # (H, W) integer index of the part that is seen; -1 for sky
    depth: Array  # (H, W) float32; NaN for sky
    normals: Array  # (H, W, 3) float32; NaN for sky
    layout: Array  # (H, W) uint8
    evidence: Array  # (H, W) uint8


def facing(normals: Array, rightward: ArrayLike = (1, 0, 0)) -> Array:
    """LEFT, FRONTAL or RIGHT for camera-frame normals (..., 3). See `Camera.rightward`."""
    right = np.asarray(rightward)
    axis = int(abs(right).argmax())
    x = normals[..., axis] * int(right[axis])
    limit = -normals[..., 2] * np.tan(np.radians(FRONTAL_DEG))
    return np.asarray(Layout.FRONTAL + np.sign(x) * (abs(x) > limit), np.uint8)


class Raster:
    """Patches on a grid of pixels, each covering those before it. Each map is drawn on request.

    A large grid has one ray in each square of pixels. Between the rays, inverse depth is
    interpolated, which is exact on a plane.
    """

    def __init__(
        self, patches: Sequence[tuple[int, Patch]], camera: Camera, width: int, height: int
    ) -> None:
        """Each patch comes with the index of the part that it is of."""
        self._patches = [patch for _, patch in patches]
        self._camera, self._shape = camera, (height, width)
        self._scale = width / camera.width, height / camera.height
        self._step = max(max(width, height) // EXACT_SIDE, 1)
        indices = np.arange(len(patches), dtype=np.min_scalar_type(-len(patches) - 1))
        self._parts = np.array([part for part, _ in patches], indices.dtype)
        self._seen = self._painted(indices, -1)

    @cached_property
    def owner(self) -> Array:
        """(H, W) the index of the part that is seen; -1 for sky."""
        same = (self._parts == np.arange(len(self._parts))).all()
        return self._seen if same else self._painted(self._parts, -1)

    def maps(self) -> Maps:
        return Maps(self.owner, self.depth(), self.normals(), self.layout(), self.evidence())

    def painted(self, values: Array, sky: ArrayLike) -> Array:
        """(H, W) or (H, W, C): each part's value, of `values` (N,) or (N, C), where it is seen."""
        return self._painted(values[self._parts], sky)

    def _painted(self, values: Array, sky: ArrayLike) -> Array:
        canvas = np.empty(self._shape + values.shape[1:], values.dtype)
        canvas[:1] = sky
        canvas[1:] = canvas[:1]
        for patch, value in zip(self._patches, values.tolist(), strict=True):
            fill_rings(canvas, patch.rings, value, self._scale)
        return canvas

    def evidence(self) -> Array:
        canvas = np.full(self._shape, Evidence.NONE, np.uint8)
        for patch in self._patches:
            fill_rings(canvas, patch.rings, max(patch.evidence, Evidence.INFERRED), self._scale)
            if patch.evidence == Evidence.MEASURED and not patch.support.is_empty:
                fill_rings(canvas, rings_of(patch.support), Evidence.MEASURED, self._scale)
        for rows in self._bands(0, len(canvas)):  # a support may spill over its outline
            canvas[rows] *= self._seen[rows] >= 0
        return canvas

    def normals(self, code: Callable[[Array], Array] = np.asarray) -> Array:
        """`code` turns float32 normals (h, w, 3) into what is stored, such as bytes."""
        values = code(np.vstack([self._plane_normals, np.full((1, 3), np.nan, np.float32)])[None])
        canvas = self._painted(values[0, :-1], values[0, -1])
        for index, hits in self._curved():
            self._copy(index, code(np.ascontiguousarray(hits.normals)), canvas)
        return canvas

    def layout(self) -> Array:
        rightward, fixed = self._camera.rightward, [patch.layout or 0 for patch in self._patches]
        values = np.where(fixed, fixed, facing(self._plane_normals, rightward))
        canvas = self._painted(values.astype(np.uint8), Layout.SKY)
        for index, hits in self._curved():
            if not fixed[index]:
                self._copy(index, facing(hits.normals, rightward), canvas)
        return canvas

    def depth(self, rows: slice = slice(None)) -> Array:
        top, bottom, _ = rows.indices(self._shape[0])
        canvas = np.full((bottom - top, self._shape[1]), np.nan, np.float32)
        for index, hits in enumerate(self._hits):
            self._copy(index, hits.depths, canvas, top, interpolated=True)
        return canvas

    def depth_bands(self) -> Iterator[Array]:
        """The depth map from the top down, without the memory for all of it."""
        return map(self.depth, self._bands(0, self._shape[0], 4))

    def _bands(self, top: int, bottom: int, times: int = 1) -> Iterator[slice]:
        rows = self._step * (times * BAND_PIXELS // (self._step * self._shape[1]) + 1)
        return (slice(start, min(start + rows, bottom)) for start in range(top, bottom, rows))

    @cached_property
    def _plane_normals(self) -> Array:
        """(N, 3) float32; zero for a curved patch."""
        normals = [(0, 0, 0) if p.normal is None else p.normal for p in self._patches]
        return np.array(normals, np.float32).reshape(-1, 3)

    def _curved(self) -> Iterator[tuple[int, _Hits]]:
        for index, patch in enumerate(self._patches):
            if patch.normal is None:
                yield index, self._hits[index]

    @cached_property
    def _hits(self) -> list[_Hits]:
        rays, step, found = self._rays(), self._step, []
        boxes = shapely.bounds([patch.outline for patch in self._patches]).reshape(-1, 2, 2)
        squares = np.floor(np.nan_to_num(boxes) * self._scale / step) + np.array([[-1], [2]])
        limits = np.ceil(np.divide(self._shape[::-1], step))
        for patch, box in zip(self._patches, squares.clip(0, limits).astype(int), strict=True):
            (left, top), (right, bottom) = box.tolist()
            hits = _intersect(patch.geometry, rays[top : bottom + 2, left : right + 2])
            found.append(_Hits(left * step, top * step, right * step, bottom * step, *hits))
        return found

    def _rays(self) -> Array:
        """Float32 rays through the centres of the squares, and of one more square all round."""
        axes = (
            ((np.arange(-1, side / self._step / RAY_STEP + 2) + 0.5) * RAY_STEP - 1) * self._step
            for side in self._shape[::-1]
        )
        pixels = np.dstack(np.meshgrid(*axes)) / self._scale
        sparse = self._camera.rays(pixels.astype(np.float32))
        return cv2.resize(sparse, None, fx=RAY_STEP, fy=RAY_STEP)[RAY_STEP:, RAY_STEP:]

    def _copy(
        self, index: int, values: Array, canvas: Array, first: int = 0, interpolated: bool = False
    ) -> None:
        """Draw values at a patch's rays where it is seen, on the map's rows from `first` on."""
        hits, step = self._hits[index], self._step
        for rows in self._bands(max(hits.top, first), min(hits.bottom, first + len(canvas))):
            own = (self._seen[rows, hits.left : hits.right] == index).view(np.uint8)
            if not own.any():
                continue
            start = (rows.start - hits.top) // step
            pixels = values[start : start - (-len(own) // step) + 2]
            if step > 1 and interpolated:
                pixels = cv2.resize(1 / pixels, None, fx=step, fy=step)
                np.minimum(np.reciprocal(pixels, out=pixels), FAR, out=pixels)
            elif step > 1:
                pixels = cv2.resize(pixels, None, None, step, step, cv2.INTER_NEAREST)
            place = canvas[rows.start - first : rows.stop - first, hits.left : hits.right]
            cv2.copyTo(pixels[step:, step:][: len(own), : own.shape[1]], own, place)


def _intersect(form: Form, rays: Array) -> tuple[Array, Array]:
    """As `form.intersect` for a grid of rays. A coarse relief is met by only some of them."""
    size = np.array(rays.shape[1::-1])
    few = RAYS_A_NODE * np.array(form.depths.shape[::-1]) if isinstance(form, Relief) else size
    if not isinstance(form, Relief) or (2 * few > size).any():
        return form.intersect(rays)
    depths, normals = form.intersect(cv2.resize(rays, few.tolist()))
    if form.normal is None:
        normals = cv2.resize(normals, size.tolist(), interpolation=cv2.INTER_NEAREST)
    return 1 / cv2.resize(1 / depths, size.tolist()), normals


class _Hits(NamedTuple):
    """A box of pixels round a patch, and its form at the rays in that box and next to it."""

    left: int
    top: int
    right: int
    bottom: int
    depths: Array
    normals: Array

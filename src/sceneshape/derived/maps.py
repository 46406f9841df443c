"""Per-pixel maps, drawn from forms and their outlines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import ArrayLike
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Form
from sceneshape.core.outlines import fill

FRONTAL_DEG = 30.0  # a wall is frontal while its normal's azimuth is within this of the view
BAND_PIXELS = 1 << 16  # rays cast at once: few enough to stay in the processor's cache
EXACT_SIDE = 1000  # a map at least twice as long shares each ray among a square of pixels

NormalCode = Callable[[Array], Array]


class Layout(IntEnum):
    GROUND = 1
    LEFT = 2
    FRONTAL = 3
    RIGHT = 4
    POROUS = 5
    SOLID = 6
    SKY = 7


@dataclass(frozen=True)
class Patch:
    """What the maps need to know of a surface or an object."""

    geometry: Form
    outline: MultiPolygon
    layout: Layout | None  # None: by the way it faces
    evidence: Evidence
    support: MultiPolygon


@dataclass(frozen=True, eq=False)
class Maps:
    owner: Array  # (H, W) integer index of the patch that is seen; -1 for sky
    depth: Array  # (H, W) float32; NaN for sky
    normals: Array  # (H, W, 3) float32; NaN for sky
    layout: Array  # (H, W) uint8
    evidence: Array  # (H, W) uint8


def facing(normals: Array, rightward: ArrayLike = (1, 0, 0)) -> Array:
    """LEFT, FRONTAL or RIGHT for camera-frame normals (..., 3). See `Camera.rightward`."""
    right = np.asarray(rightward)
    axis = int(abs(right).argmax())
    x, limit = (
        normals[..., axis] * int(right[axis]),
        -normals[..., 2] * np.tan(np.radians(FRONTAL_DEG)),
    )
    return np.asarray(Layout.FRONTAL + np.sign(x) * (abs(x) > limit), np.uint8)


def draw_maps(
    patches: Sequence[Patch], camera: Camera, width: int, height: int, code: NormalCode = np.asarray
) -> Maps:
    """Maps of the given size, with each patch covering those before it.

    `code` turns float32 normals (h, w, 3) into what is stored: bytes take a quarter of the memory.
    """
    scale = (width / camera.width, height / camera.height)
    owner = np.full((height, width), -1, np.int16 if len(patches) < 2**15 else np.int32)
    evidence = np.zeros((height, width), np.uint8)
    for index, patch in enumerate(patches):
        fill(owner, patch.outline, index, scale)
        fill(evidence, patch.outline, max(patch.evidence, Evidence.INFERRED), scale)
        if patch.evidence == Evidence.MEASURED:
            fill(evidence, patch.support, Evidence.MEASURED, scale)
    evidence[owner < 0] = Evidence.NONE

    depth = np.full((height, width), np.nan, np.float32)
    normals = np.tile(code(np.full((1, width, 3), np.nan, np.float32)), (height, 1, 1))
    layout = np.full((height, width), Layout.SKY, np.uint8)
    maps = Maps(owner, depth, normals, layout, evidence)
    step = _step(maps)
    for index, patch in enumerate(patches):
        x0, y0, x1, y1 = np.clip(np.array(patch.outline.bounds) * (scale * 2), 0, None).astype(int)
        columns = slice(max(x0 - 1, 0), x1 + 2)
        rows = step * max(BAND_PIXELS // (x1 - x0 + 3), 1)
        for top in range(max(y0 - 1, 0), min(y1 + 2, height), rows):
            band = slice(top, min(top + rows, y1 + 2)), columns
            own = (owner[band] == index).view(np.uint8)
            x, y, w, h = cv2.boundingRect(own) if own.size else (0, 0, 0, 0)
            if w:
                corner = columns.start + x, top + y
                _draw_block(maps, patch, camera, corner, own[y : y + h, x : x + w], code)
    return maps


def _step(maps: Maps) -> int:
    return max(max(maps.owner.shape) // EXACT_SIDE, 1)


def _draw_block(
    maps: Maps, patch: Patch, camera: Camera, corner: tuple[int, int], own: Array, code: NormalCode
) -> None:
    """Draw a patch into the pixels `own` of a block, from one ray in each square of pixels.

    Between the rays, inverse depth is interpolated, which is exact on a plane.
    """
    (left, top), (height, width), (rows, columns) = corner, own.shape, maps.owner.shape
    step = _step(maps)
    margin = int(step > 1)  # cells around the block, to interpolate from

    def centres(start: int, length: int, scale: float) -> Array:
        cells = np.arange(-margin, -(-length // step) + margin, dtype=np.float32)
        return np.asarray((start + (cells + 0.5) * step) * scale, np.float32)

    def enlarged(cells: Array, how: int) -> Array:
        pixels = cv2.resize(cells, None, fx=step, fy=step, interpolation=how) if margin else cells
        return pixels[margin * step :, margin * step :][:height, :width]

    xs, ys = (
        centres(left, width, camera.width / columns),
        centres(top, height, camera.height / rows),
    )
    depth, normals = patch.geometry.intersect(camera.rays(cv2.merge(np.meshgrid(xs, ys))))
    layout = np.full(depth.shape, patch.layout or facing(normals, camera.rightward), np.uint8)
    block = slice(top, top + height), slice(left, left + width)
    depth = np.minimum(1 / enlarged(1 / depth, cv2.INTER_LINEAR), FAR) if margin else depth
    cv2.copyTo(depth.astype(np.float32, copy=False), own, maps.depth[block])
    cv2.copyTo(enlarged(layout, cv2.INTER_NEAREST), own, maps.layout[block])
    coded = code(np.ascontiguousarray(normals, np.float32))
    cv2.copyTo(enlarged(coded, cv2.INTER_NEAREST), own, maps.normals[block])

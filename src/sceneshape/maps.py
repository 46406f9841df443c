"""Per-pixel maps, drawn from forms and their outlines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from shapely import MultiPolygon

from sceneshape.arrays import Array
from sceneshape.camera import Camera
from sceneshape.forms import Form
from sceneshape.outlines import fill

FRONTAL_DEG = 30.0  # a wall is frontal while its normal's azimuth is within this of the view
BAND_PIXELS = 1 << 16  # pixels computed at once: small enough to stay in the processor's cache


class Layout(IntEnum):
    GROUND = 1
    LEFT = 2
    FRONTAL = 3
    RIGHT = 4
    POROUS = 5
    SOLID = 6
    SKY = 7


class Evidence(IntEnum):
    NONE = 0  # sky
    MEASURED = 1
    INFERRED = 2  # from neighbours
    ASSUMED = 3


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
    owner: Array  # (H, W) int32 index of the patch that is seen; -1 for sky
    depth: Array  # (H, W) float32; NaN for sky
    normals: Array  # (H, W, 3) float32; NaN for sky
    layout: Array  # (H, W) uint8
    evidence: Array  # (H, W) uint8


def facing(normals: Array) -> Array:
    """LEFT, FRONTAL or RIGHT for camera-frame normals (..., 3)."""
    x, limit = normals[..., 0], -normals[..., 2] * np.tan(np.radians(FRONTAL_DEG))
    return (Layout.FRONTAL + np.sign(x) * (abs(x) > limit)).astype(np.uint8)


def draw_maps(patches: Sequence[Patch], camera: Camera, width: int, height: int) -> Maps:
    """Maps of the given size, with each patch covering those before it."""
    scale = (width / camera.width, height / camera.height)
    owner = np.full((height, width), -1, np.int32)
    evidence = np.zeros((height, width), np.uint8)
    for index, patch in enumerate(patches):
        fill(owner, patch.outline, index, scale)
        fill(evidence, patch.outline, max(patch.evidence, Evidence.INFERRED), scale)
        if patch.evidence == Evidence.MEASURED:
            fill(evidence, patch.support, Evidence.MEASURED, scale)
    evidence[owner < 0] = Evidence.NONE

    depth = np.full((height, width), np.nan, np.float32)
    normals = np.full((height, width, 3), np.nan, np.float32)
    layout = np.full((height, width), Layout.SKY, np.uint8)
    xs = (np.arange(width, dtype=np.float32) + 0.5) / scale[0]
    ys = (np.arange(height, dtype=np.float32) + 0.5) / scale[1]
    for index, patch in enumerate(patches):
        x0, y0, x1, y1 = np.clip(np.array(patch.outline.bounds) * (scale * 2), 0, None).astype(int)
        columns = slice(max(x0 - 1, 0), x1 + 2)
        step = max(BAND_PIXELS // (x1 - x0 + 3), 1)
        for top in range(max(y0 - 1, 0), min(y1 + 2, height), step):
            band = slice(top, min(top + step, y1 + 2)), columns
            own = owner[band] == index
            pixels = np.stack(np.meshgrid(xs[columns], ys[band[0]], copy=False), axis=-1)
            found, normal = patch.geometry.intersect(camera.rays(pixels))
            np.copyto(depth[band], found, where=own)
            np.copyto(normals[band], normal, where=own[..., None])
            np.copyto(layout[band], np.uint8(patch.layout or facing(normal)), where=own)
    return Maps(owner, depth, normals, layout, evidence)

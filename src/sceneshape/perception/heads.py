"""What the detector's heads take and give: shared by training and inference."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import CAR_POSES, FLAT_PARTS
from sceneshape.perception.backbone import PATCH

FORMAT = 2
FIRST_BLOCKS = (3, 7, 11)  # of the backbone, which a detector of format 1 reads
PATCHES = 900  # of one pass, whatever the photo's shape
CELL = 16  # pixels of the heads' input for each patch
STRIDES = (4, 8, 16)  # each has a grid of points, and each point proposes one object
REGION_STRIDE = 2
BORDER_STRIDE = 4
BUILDING_STRIDE = 8  # also of the pixels' sizes
PLACE_UNIT = 256.0  # pixels

# A point's geometry. Parts are offsets from the box's, in units of its width and height.
BOX = slice(0, 4)  # the centre's offset and the log of the size, in units of BOX_UNIT strides
CORNERS = slice(4, 12)
POSE = slice(12, 12 + CAR_POSES)
CAR_CORNERS = slice(18, 66)  # 8 parts for each pair of opposite poses, from the box's centre
BOX_UNIT = 4.0
CAR_AXES = CAR_POSES // 2
CAR_TURNED = [2, 3, 0, 1, 6, 7, 4, 5]  # a car's parts with front and rear exchanged
UNIT_CORNERS = FLAT_PARTS[::2] - 0.5


def backbone_pixels(pixels: Array) -> Array:
    """The backbone's input for the heads' input (16 rows, 16 columns, 3)."""
    size = [side // CELL * PATCH for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def grid_centres(width: int, height: int, stride: int) -> Array:
    """The centres (rows, columns, 2) of a grid's cells, in pixels."""
    xs, ys = (np.arange(stride / 2, side, stride, dtype=np.float32) for side in (width, height))
    return np.stack(np.meshgrid(xs, ys), axis=-1)


def patch_places(width: int, height: int, centre: Array) -> Array:
    """Where (rows, columns, 2) each patch lies from the principal point `centre`."""
    return np.asarray((grid_centres(width, height, CELL) - centre) / PLACE_UNIT, np.float32)


@lru_cache(maxsize=16)
def points(width: int, height: int) -> tuple[Array, Array]:
    """The centres (P, 2) and strides (P,) of all points, in the heads' order."""
    grids = [grid_centres(width, height, stride).reshape(-1, 2) for stride in STRIDES]
    return np.concatenate(grids), np.repeat(np.array(STRIDES, np.float32), list(map(len, grids)))


def parts_from_corners(corners: Array) -> Array:
    """The 8 parts (N, 8, 2) of rectangles seen in perspective with these corners (N, 4, 2)."""
    a, b, c, d = corners.swapaxes(0, 1)

    def area(p: Array, q: Array, r: Array) -> Array:
        return np.asarray(abs((q - p)[:, 0] * (r - p)[:, 1] - (q - p)[:, 1] * (r - p)[:, 0]))

    # A corner's depth is in proportion to the triangle that the other three form.
    depths = np.stack([area(b, c, d), area(c, d, a), area(d, a, b), area(a, b, c)], axis=1)
    depths = depths[..., None] + 1e-9
    weighted = corners * depths
    middles = (weighted + np.roll(weighted, -1, axis=1)) / (depths + np.roll(depths, -1, axis=1))
    return np.stack([corners, middles], axis=2).reshape(-1, 8, 2)

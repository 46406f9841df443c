"""New images cut from the photo: textures, facades and backplates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from sceneshape.arrays import Array
from sceneshape.camera import Camera
from sceneshape.geometry.charts import homogeneous
from sceneshape.scene import Scene

STEP = 4  # pixels of a new image between those whose place in the photo is computed exactly
PAST_CORNERS = 1.05  # distortion is applied out to this multiple of the farthest corner's ray
FAR_OUTSIDE = 4.0  # and what lies beyond this multiple of that is drawn in to it


def warp_photo(
    scene: Scene, points: Callable[[Array], Array], width: int, height: int, shrink: float = 1.0
) -> Array:
    """An image whose coordinates (..., 2), from 0 to 1, show camera-frame `points` (..., 3).

    It is black outside the photo. The photo is first made `shrink` times smaller, against aliasing.
    """
    source = scene.photo.reduced(round(max(scene.photo.size) / shrink))
    grid = sample_grid(lambda at: pixels_of(scene.camera, points(at)), width, height)
    return resample(source, grid, scene.photo.size, cv2.BORDER_CONSTANT)[:height, :width]


def pixels_of(camera: Camera, points: Array) -> Array:
    """The pixels (..., 2) of points (..., 3), which are outside the photo if it cannot see them.

    `Camera.project` alone folds points behind the camera, or far to its side, into the photo.
    """
    rays = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
    width, height = camera.width, camera.height
    corners = camera.rays(np.array([[0, 0], [width, 0], [0, height], [width, height]]))[:, :2]
    limit = PAST_CORNERS * np.hypot(*corners.T).max()
    excess = np.maximum(np.hypot(rays[..., :1], rays[..., 1:]) / limit, 1)
    offsets = camera.project(homogeneous(rays / excess)) - camera.centre
    return np.asarray(offsets * np.minimum(excess, FAR_OUTSIDE) + camera.centre)


def sample_grid(
    pixels: Callable[[Array], Array], width: int, height: int, margin: int = 0
) -> Array:
    """The photo's pixels at the centres of a new image's cells of `STEP`, and one more all round.

    The image's size includes `margin` on each side of the coordinates from 0 to 1.
    """
    u, v = (
        ((np.arange(-1, -(-side // STEP) + 1) + 0.5) * STEP - margin) / (side - 2 * margin)
        for side in (width, height)
    )
    return pixels(np.stack(np.meshgrid(u, v), axis=-1)).astype(np.float32)


def resample(
    source: Array, grid: Array, photo_size: tuple[int, int], border: int = cv2.BORDER_REPLICATE
) -> Array:
    """The image, in whole cells, that a `sample_grid` cuts from the photo at any size."""
    scale = np.divide(source.shape[1::-1], photo_size, dtype=np.float32)
    dense = cv2.resize(grid * scale - np.float32(0.5), None, fx=STEP, fy=STEP)
    return look_up(source, dense[STEP:-STEP, STEP:-STEP], cv2.INTER_LINEAR, border)


def look_up(source: Array, places: Array, interpolation: int, border: int) -> Array:
    """The source's values at float32 places (h, w, 2), with the first cell's centre at (0, 0)."""
    no_second_map: Any = None
    return cv2.remap(source, places, no_second_map, interpolation, borderMode=border)

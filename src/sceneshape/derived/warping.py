"""New images cut from the photo: textures, facades and backplates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.charts import homogeneous
from sceneshape.derived.reconstruction import Reconstruction

STEP = 4  # pixels of a new image between those whose place in the photo is computed exactly
STEPS_ALONG = 250  # but a large image needs no more of them than this along its long side
BAND_CELLS = 16  # rows of steps that are resampled at once, to keep their places in the cache
PAST_CORNERS = 1.05  # distortion is applied out to this multiple of the farthest corner's ray
FAR_OUTSIDE = 4.0  # and what lies beyond this multiple of that is drawn in to it


def warp_photo(
    scene: Reconstruction,
    points: Callable[[Array], Array],
    width: int,
    height: int,
    shrink: float = 1.0,
) -> Array:
    """An image whose coordinates (..., 2), from 0 to 1, show camera-frame `points` (..., 3).

    It is black outside the photo. The photo is first made `shrink` times smaller, against aliasing.
    """
    source = scene.photo.reduced(round(max(scene.photo.size) / shrink))
    step = max(max(width, height) // STEPS_ALONG, STEP)
    grid = sample_grid(lambda at: pixels_of(scene.camera, points(at)), width, height, step)
    return resample(source, grid, step, scene.photo.size, cv2.BORDER_CONSTANT)[:height, :width]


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
    pixels: Callable[[Array], Array], width: int, height: int, step: int, margin: int = 0
) -> Array:
    """The photo's pixels at the centres of a new image's cells of `step`, and one more all round.

    The image's size includes `margin` on each side of the coordinates from 0 to 1.
    """
    u, v = (
        ((np.arange(-1, -(-side // step) + 1) + 0.5) * step - margin) / (side - 2 * margin)
        for side in (width, height)
    )
    return pixels(np.stack(np.meshgrid(u, v), axis=-1)).astype(np.float32)


def resample(
    source: Array, grid: Array, step: int, photo_size: tuple[int, int], border: int
) -> Array:
    """The image, in whole cells, that a `sample_grid` cuts from the photo at any size."""
    scale = np.divide(source.shape[1::-1], photo_size, dtype=np.float32)
    grid = grid * scale - np.float32(0.5)
    image = np.empty(((len(grid) - 2) * step, (grid.shape[1] - 2) * step, 3), np.uint8)
    for top in range(0, len(grid) - 2, BAND_CELLS):
        dense = cv2.resize(grid[top : top + BAND_CELLS + 2], None, fx=step, fy=step)
        band = look_up(source, dense[step:-step, step:-step], cv2.INTER_LINEAR, border)
        image[top * step : (top + BAND_CELLS) * step] = band
    return image


def look_up(source: Array, places: Array, interpolation: int, border: int) -> Array:
    """The source's values at float32 places (h, w, 2), with the first cell's centre at (0, 0)."""
    no_second_map: Any = None
    return cv2.remap(source, places, no_second_map, interpolation, borderMode=border)

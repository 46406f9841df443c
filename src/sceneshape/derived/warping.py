"""New images cut from the photo: textures, facades and backplates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.derived.reconstruction import Reconstruction

STEP = 4  # pixels of a new image between those whose place in the photo is computed exactly
STEPS_ALONG = 250  # but a large image needs no more of them than this along its long side
BAND_PIXELS = 1 << 16  # that are resampled at once, to keep their places in the cache
BEHIND = 50.0  # focal lengths from the frame, to which points behind the camera are sent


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
    step = step_for(width, height)
    grid = sample_grid(lambda at: pixels_of(scene.camera, points(at)), width, height, step)
    return resample(source, grid, step, scene.photo.size, 0)[:height, :width]


def step_for(width: int, height: int) -> int:
    """The step of the `sample_grid` for a new image."""
    return max(max(width, height) // STEPS_ALONG, STEP)


def pixels_of(camera: Camera, points: Array) -> Array:
    """The pixels (..., 2) of points (..., 3), which are outside the photo if it cannot see them."""
    pixels = camera.sight(points)
    pixels[points[..., 2] <= 0] = -BEHIND * camera.focal
    return pixels


def sample_grid(pixels: Callable[[Array], Array], width: int, height: int, step: int) -> Array:
    """The photo's pixels at the centres of a new image's cells of `step`, and one more around."""
    u, v = ((np.arange(-1, -(-side // step) + 1) + 0.5) * step / side for side in (width, height))
    at = np.empty((len(v), len(u), 2))
    at[..., 0], at[..., 1] = u, v[:, None]
    return pixels(at).astype(np.float32)


def resample(
    source: Array, grid: Array, step: int, photo_size: tuple[int, int], outside: int | None = None
) -> Array:
    """The image, in whole cells, that a `sample_grid` cuts from the photo at any size.

    Parts that lie far outside the photo may be black.
    """
    size = np.array(source.shape[1::-1], np.float32)
    grid = np.asarray(grid * (size / np.array(photo_size, np.float32)) - 0.5, np.float32)
    image = np.zeros(((len(grid) - 2) * step, (grid.shape[1] - 2) * step, 3), np.uint8)
    rows = BAND_PIXELS // (step * image.shape[1]) + 8
    for top in range(0, len(grid) - 2, rows):
        part = grid[top : top + rows + 2]
        inside = np.flatnonzero(((part > -step) & (part < size + step)).all(axis=-1).any(axis=0))
        if len(inside):
            left, right = max(inside[0] - 2, 0), inside[-1] + 3
            dense = cv2.resize(part[:, left:right], None, fx=step, fy=step)[step:-step, step:-step]
            place = image[top * step :, left * step :][: dense.shape[0], : dense.shape[1]]
            place[:] = look_up(source, dense, cv2.INTER_LINEAR, outside)
    return image


def look_up(source: Array, places: Array, interpolation: int, outside: int | None = None) -> Array:
    """The source's values at float32 places (h, w, 2), with the first cell's centre at (0, 0).

    Beyond its edge they are `outside`, or else those of the edge.
    """
    no_second_map: Any = None
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    return cv2.remap(
        source, places, no_second_map, interpolation, None, border, (outside or 0,) * 4
    )

"""Elements as affine frames.

A frame (2, 3) maps the square from (-1, -1) to (1, 1) onto an element, in pixels.
"""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import FLAT_PARTS


def frames_of_parts(parts: Array) -> Array:
    """The frames (N, 2, 3) that fit flat parts (N, 8, 2) best."""
    return np.asarray(
        parts.swapaxes(1, 2) @ np.linalg.pinv(np.c_[2 * FLAT_PARTS - 1, np.ones(8)]).T
    )


def parts_of_frames(frames: Array) -> Array:
    return np.asarray(np.c_[2 * FLAT_PARTS - 1, np.ones(8)] @ frames.swapaxes(1, 2))


def frames_of_boxes(boxes: Array) -> Array:
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.concatenate([np.eye(2) * halves[:, None], (boxes[:, :2] + halves)[..., None]], axis=2)


def boxes_of_frames(frames: Array) -> Array:
    """Boxes (N, 4) of elements that are taken to be halfway between round and square."""
    halves = np.linalg.norm(frames[..., :2], ord=1.6, axis=2)
    return np.hstack([frames[..., 2] - halves, frames[..., 2] + halves])


def frame_radii(frames: Array) -> Array:
    """(N,) half the side of a square with each frame's area."""
    return np.asarray(np.sqrt(abs(np.linalg.det(frames[..., :2]))))

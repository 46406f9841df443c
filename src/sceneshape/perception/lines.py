"""Straight line segments."""

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.photo import Photo

LONG_SIDE = 1024  # larger photos are reduced to this
# The shortest line, in pixels of that size, kept at each scale. At the coarse one, the corners of
# rough walls and edges broken by twigs are whole.
SCALES = {0.8: 9.0, 0.3: 45.0}
NOISE = 3.0  # grey levels, after equalising: fainter gradients are passed over


def working_pixel(size: tuple[int, int]) -> float:
    """The size, in the photo's pixels, of one pixel of the copy in which lines are found."""
    return max(max(size) / LONG_SIDE, 1.0)


def detect_lines(photo: Photo) -> Array:
    """The ends (N, 2, 2) of the photo's line segments, in its pixels."""
    grey = cv2.cvtColor(photo.reduced(LONG_SIDE), cv2.COLOR_RGB2GRAY)
    grey = cv2.createCLAHE(2.0, (4, 4)).apply(grey)  # walls in deep shade have lines too
    fine, coarse = (_segments(grey, scale) for scale in SCALES)
    return np.asarray((np.vstack([fine, coarse]) + 0.5) * np.divide(photo.size, grey.shape[::-1]))


def _segments(grey: Array, scale: float) -> Array:
    found = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, scale, quant=NOISE).detect(grey)[0]
    ends = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float)
    return np.asarray(ends[np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) >= SCALES[scale]])

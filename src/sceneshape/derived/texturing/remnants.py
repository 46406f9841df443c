"""What an outline misses of the things before a wall: leaves, twigs, the edge of a car."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array

BAND = 0.05  # of a picture's long side: how far from the hidden part its remnants may lie
BINS = 10  # along each axis of colour
ODDS = 12.0  # how many times commoner on the hidden side a colour must be than on the wall
LEAST_SHARE = 0.003  # and the share of that side that it must have beyond this


def without_remnants(image: Array, seen: Array, covered: Array) -> Array:
    """The uint8 mask `seen`, less the pixels that are near and like what covers the wall.

    `covered` is a small uint8 mask of that.
    """
    size = covered.shape[::-1]
    small, mask = (
        cv2.resize(x, size, interpolation=cv2.INTER_NEAREST_EXACT) for x in (image, seen)
    )
    covered, band = cv2.subtract(covered, mask), round(BAND * max(size))
    if not mask.any() or not covered.any():
        return seen
    depths = cv2.distanceTransform(cv2.bitwise_not(covered), cv2.DIST_L1, 3)
    far = (depths > min(band, depths[mask > 0].max() / 4)).view(np.uint8)
    wall = cv2.bitwise_and(far, mask)
    beyond = cv2.bitwise_and(cv2.dilate(mask, np.ones((2 * band + 1,) * 2, np.uint8)), covered)
    counts = (cv2.calcHist([small], [0, 1, 2], m, [BINS] * 3, [0, 256] * 3) for m in (beyond, wall))
    other, own = (each / (each.sum() + 1) for each in counts)
    foreign = (other > ODDS * own + LEAST_SHARE).ravel() * np.uint8(255)
    bins = cv2.LUT(image, (np.arange(256) * BINS // 256).astype(np.uint16))
    found = foreign.take(cv2.transform(bins, np.array([[BINS**2, BINS, 1.0]])))
    found &= seen & cv2.resize(far - np.uint8(1), seen.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.subtract(seen, cv2.dilate(found, np.ones((5, 5), np.uint8)))

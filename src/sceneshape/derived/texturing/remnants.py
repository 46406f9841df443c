"""What an outline misses of the things before a wall: leaves, twigs, the edge of a car."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array

SIDE = 200  # at most, of the copy in which colours are counted
BAND = 0.05  # of a picture's long side: how far from the hidden part its remnants may lie
BINS = 10  # along each axis of colour
ODDS = 12.0  # how many times commoner on the hidden side a colour must be than on the wall
LEAST_SHARE = 0.003  # and the share of that side that it must have beyond this


def without_remnants(image: Array, seen: Array) -> Array:
    """The uint8 mask `seen`, less the pixels near its border that are coloured like the hidden."""
    step = -(-max(seen.shape) // SIDE)
    small, mask = (np.ascontiguousarray(each[::step, ::step]) for each in (image, seen))
    if not mask.any() or mask.all():
        return seen
    depths, band = cv2.distanceTransform(mask, cv2.DIST_L1, 3), round(BAND * max(mask.shape))
    wall = (depths > min(band, depths.max() / 4)).view(np.uint8)
    beyond = cv2.dilate(mask, np.ones((2 * band + 1,) * 2, np.uint8)) & ~mask
    counts = (cv2.calcHist([small], [0, 1, 2], m, [BINS] * 3, [0, 256] * 3) for m in (beyond, wall))
    other, own = (each / (each.sum() + 1) for each in counts)
    foreign = (other > ODDS * own + LEAST_SHARE).ravel() * np.uint8(255)
    bins = cv2.LUT(image, (np.arange(256) * BINS // 256).astype(np.uint16))
    found = foreign.take(cv2.transform(bins, np.array([[BINS**2, BINS, 1.0]])))
    found &= seen & cv2.resize(
        wall - np.uint8(1), seen.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    return cv2.subtract(seen, cv2.dilate(found, np.ones((3, 3), np.uint8)))

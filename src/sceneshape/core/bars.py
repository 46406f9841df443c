"""Plain bars and margins around a picture, as in a letterboxed frame or a framed print."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array

SAMPLES = 128  # pixels looked at in each row or column
PLAIN = 3.0  # levels of 255 by which a line of a bar may differ from its colour, on average
STEP = 12.0  # the least such difference of the picture's first lines
GRAIN = 0.5  # a bar's cleanest line has less than this, and an even road has more
ALONG = 0.4  # of an edge's length, which must differ by as much
RINGING = 16  # JPEG disturbs this many lines before an edge
THINNEST = 4  # pixels, of a bar; the picture inside must be `RINGING` times as wide
FILLED = 0.9  # of its hull, by a picture within margins
DARK = 64  # no sky is both plain and darker than this


def content_box(pixels: Array) -> tuple[int, int, int, int]:
    """The picture inside any bars of (H, W, 3) pixels, as x0, y0, x1, y1."""
    height, width = pixels.shape[:2]
    rows = pixels[:, :: max(width // SAMPLES, 1)]
    columns = pixels[:: max(height // SAMPLES, 1)].swapaxes(0, 1)
    left, right, bottom = _bar(columns)[0], _bar(columns[::-1])[0], _bar(rows[::-1])[0]
    top, plain = _bar(rows)
    if rows[0].mean() > DARK:  # blank sky looks like a bright bar: require a like bar below
        twins = abs(rows[0].mean(axis=0) - rows[-1].mean(axis=0)).max() < STEP
        top = min(top or plain, bottom) if twins else 0
    if min(width - left - right, height - top - bottom) < RINGING * THINNEST:
        return 0, 0, width, height
    return left, top, width - right, height - bottom


def _bar(lines: Array) -> tuple[int, int]:
    """How many of the first lines (N, n, 3) are a bar that ends in a step, and how many plain."""
    colour = np.median(lines[0], axis=0).astype(np.int16)

    def differences(some: Array) -> Array:
        return np.asarray(abs(some - colour).max(axis=-1).mean(axis=-1))

    if differences(lines[:THINNEST]).max() > PLAIN:
        return 0, 0
    profile = differences(lines)
    plain = int(np.argmax(profile > PLAIN))
    near = profile[plain : plain + RINGING]
    edge = plain + int(np.argmax(near > near.max() / 2))
    if not plain or profile[:plain].min() > GRAIN or edge + 2 > len(lines):
        return 0, plain
    sharp = profile[edge + 1] - profile[edge - 2] > max(STEP, 0.6 * near.max())
    long = (abs(lines[edge + 1] - colour).max(axis=-1) > STEP).mean() > ALONG
    return (edge if sharp and long else 0), plain


def picture_hull(pixels: Array) -> Array | None:
    """The corners (N, 2), from 0 to 1, of a convex picture in plain margins, if any.

    A photo that was rotated or rectified has such margins. Give it a few hundred pixels a side.
    """
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3))) <= 1
    patches: Array = cv2.connectedComponents(flat.view(np.uint8), connectivity=4)[1]
    outer = np.unique(np.concatenate([patches[0], patches[-1], patches[:, 0], patches[:, -1]]))
    # The gradient spreads the picture's edge by a pixel, so the margin is grown by one.
    margin = cv2.dilate(np.isin(patches, outer[outer > 0]).view(np.uint8), np.ones((3, 3)))
    picture = cv2.morphologyEx(1 - margin, cv2.MORPH_OPEN, np.ones((5, 5)))
    if not margin.any() or not picture.any():
        return None
    borders = cv2.findContours(picture, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(np.vstack(borders))
    filled = cv2.countNonZero(picture) > FILLED * cv2.contourArea(hull)
    return hull[:, 0] / (np.array(grey.shape[::-1]) - 1) if filled else None

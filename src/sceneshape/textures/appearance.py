"""What the inside of a box looks like, as short vectors whose dot products are correlations."""

import cv2
import numpy as np

from sceneshape.core.arrays import Array

CELLS = 8  # a side of the thumbnail, which is sampled twice as densely against aliasing
SURROUND = 0.2  # share of a box that its thumbnail adds on each side
GREY = np.array([0.299, 0.587, 0.114], np.float32)
FLATNESS = 4.0  # grey levels: thumbnails with less contrast than this correlate with nothing
LIGHTING = 0.5  # the share of a difference in mean brightness that is put down to the light
RING = np.pad(np.zeros((CELLS - 2, CELLS - 2), np.float32), 1, constant_values=1).ravel()
REMAP_ROWS = 32000  # OpenCV's limit


def thumbnails(pixels: Array, boxes: Array) -> Array:
    """(N, CELLS, CELLS, 3) float32 pictures of N >= 1 boxes and their surroundings."""
    side = 2 * CELLS
    shares = (np.arange(side) + 0.5) / side * (1 + 2 * SURROUND) - SURROUND
    lines = boxes[:, :2, None] + shares * (boxes[:, 2:] - boxes[:, :2])[..., None] - 0.5
    lines = lines.astype(np.float32)
    xs, ys = np.tile(lines[:, 0], side), np.repeat(lines[:, 1], side, axis=1)
    blocks = [slice(first, first + REMAP_ROWS) for first in range(0, len(boxes), REMAP_ROWS)]
    samples = np.concatenate(
        [
            cv2.remap(pixels, xs[b], ys[b], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            for b in blocks
        ]
    )
    column = samples.reshape(-1, side, 3)
    halved = cv2.resize(column, (CELLS, len(column) // 2), interpolation=cv2.INTER_AREA)
    return halved.reshape(-1, CELLS, CELLS, 3).astype(np.float32)


def patterns(pictures: Array) -> Array:
    """(N, CELLS**2) brightness patterns of thumbnails, with zero mean and about unit length."""
    grey = pictures.reshape(len(pictures), -1, 3) @ GREY
    grey -= grey.mean(axis=1, keepdims=True)
    return np.asarray(grey / np.sqrt((grey * grey + FLATNESS**2).sum(axis=1, keepdims=True)))


def concordance(first: Array, second: Array) -> Array:
    """(...) up to 1: how alike thumbnails (..., CELLS, CELLS, 3) are, in contrast as in pattern.

    Correlation alone would take a shutter or a blind niche for the window beside it.
    """
    a, b = ((x @ GREY).reshape(*x.shape[:-3], -1) for x in (first, second))
    differences = a - b
    differences -= LIGHTING * differences.mean(axis=-1, keepdims=True)
    errors = (differences**2).mean(axis=-1) + FLATNESS**2
    return np.asarray(1 - errors / (a.var(axis=-1) + b.var(axis=-1) + FLATNESS**2))


def surround_colours(pictures: Array) -> Array:
    """(N, 3) logarithms of the mean colour around each box: that of its wall."""
    return np.asarray(np.log(RING / RING.sum() @ pictures.reshape(len(pictures), -1, 3) + 8))

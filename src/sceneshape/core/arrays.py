"""The array type of every signature, and small helpers. Docstrings give shapes and units."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def cross(a: Array, b: Array) -> Array:
    """As `np.cross` of vectors (..., 3), in a fifth of its time for a few of them."""
    after, before = np.array([1, 2, 0]), np.array([2, 0, 1])
    return np.asarray(
        a.take(after, -1) * b.take(before, -1) - a.take(before, -1) * b.take(after, -1)
    )


def unit(vectors: ArrayLike) -> Array:
    """Vectors (..., n) scaled to length 1; a zero vector stays zero."""
    vectors = np.asarray(vectors)
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12))


def stacked(*parts: ArrayLike) -> Array:
    """Arrays that broadcast, along a new last axis. Quicker than `np.stack` for small ones."""
    whole = np.empty((*np.broadcast(*parts).shape, len(parts)))
    for index, part in enumerate(parts):
        whole[..., index] = part
    return whole


def median(values: Array) -> Array:
    """As `np.median` along the first axis, in a tenth of its time for a few values."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2)


def weighted_median(values: Array, weights: Array) -> float:
    """Interpolated, so that two values of equal weight give their mean."""
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(values[rows])]
    shares = (weights[rows].cumsum() - weights[rows] / 2) / weights.sum()
    return float(np.interp(0.5, shares, values[rows]))


def lookup(grid: Array, pixels: Array, size: tuple[int, int]) -> Array:
    """The values under pixels (..., 2) of a grid that covers a photo of this size."""
    rows, columns = grid.shape[:2]
    column = (pixels[..., 0] * (columns / size[0])).clip(0, columns - 1).astype(int)
    row = (pixels[..., 1] * (rows / size[1])).clip(0, rows - 1).astype(int)
    return np.asarray(grid[row, column])

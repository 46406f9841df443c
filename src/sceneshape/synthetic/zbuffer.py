"""A z-buffer that draws all the triangles of a mesh at once."""

import numpy as np

from sceneshape.core.arrays import Array

LEAST_AREA = 1e-6  # pixels


def rasterize(pixels: Array, nearness: Array, faces: Array, size: int) -> tuple[Array, Array]:
    """Which face each pixel of a square image shows, and where on it.

    Vertices lie at `pixels` (V, 2). `nearness` (V,) grows toward the viewer and is linear in the
    image: inverse depth, under perspective. Returns the faces (size, size), -1 for none, and the
    image-space barycentric weights (size, size, 3).
    """
    x, y = (pixels[:, axis].take(faces.T) - 0.5 for axis in (0, 1))
    ahead, behind = [1, 2, 0], [2, 0, 1]
    # Each corner's weight is the linear function a * column + b * row + c.
    a, b = y[ahead] - y[behind], x[behind] - x[ahead]
    c = x[ahead] * y[behind] - x[behind] * y[ahead]
    area = c.sum(axis=0)
    drawn = abs(area) > LEAST_AREA
    a, b, c = (term / np.where(drawn, area, 1) for term in (a, b, c))

    face, row = _spans(y.min(axis=0), np.where(drawn, y.max(axis=0), -1), size)
    slope, start = a.take(face, axis=1), b.take(face, axis=1) * row + c.take(face, axis=1)
    limits = -(start + 1e-7) / np.where(slope == 0, 1e-12, slope)
    left = np.where(slope >= 0, limits, -1).max(axis=0)
    span, column = _spans(left, np.where(slope < 0, limits, size).min(axis=0), size)

    near = nearness.take(faces.T).take(face, axis=1)
    height = (near * slope).sum(axis=0)[span] * column + (near * start).sum(axis=0)[span]
    place, highest = row[span] * size + column, np.full(size * size, -np.inf)
    np.maximum.at(highest, place, height)
    seen = height == highest[place]
    place, span, column = place[seen], span[seen], column[seen]
    shown, weights = np.full(size * size, -1), np.zeros((size * size, 3), np.float32)
    shown[place] = face[span]
    weights[place] = (slope.take(span, axis=1) * column + start.take(span, axis=1)).T
    return shown.reshape(size, size), weights.reshape(size, size, 3)


def _spans(low: Array, high: Array, size: int) -> tuple[Array, Array]:
    """Every integer from 0 to `size` - 1 that lies in each interval: the intervals, and them."""
    first = np.ceil(np.clip(low, 0, size)).astype(int)
    counts = np.maximum(np.floor(np.clip(high, -1, size - 1)).astype(int) - first + 1, 0)
    owner = np.repeat(np.arange(len(low)), counts)
    return owner, np.arange(len(owner)) + (first - counts.cumsum() + counts)[owner]


def interpolate(values: Array, corners: Array, weights: Array) -> Array:
    """Vertex values (V, C) blended by weights (h, w, 3) between vertex numbers (h, w, 3)."""
    picked = values.astype(np.float32).take(corners, axis=0)
    return np.asarray(np.einsum("hwk,hwkc->hwc", weights, picked))

"""Superpixels, and the graph of which ones touch."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneshape.core.arrays import Array

COMPACTNESS = 14.0  # the 8-bit Lab difference that weighs as much as one segment's width
ROUNDS = 3  # of k-means; more change little
LEAST_SHARE = 0.25  # of the mean area: a smaller fragment joins a neighbour


def segment(pixels: Array, count: int) -> Array:
    """About `count` compact segments that follow the edges in (h, w, 3) uint8 RGB pixels.

    Returns (h, w) int32 labels from 0 with no gaps; each segment is connected. This is SLIC
    (Achanta et al. 2012) with each grid cell's pixels choosing among nine centres at once.
    """
    height, width = pixels.shape[:2]
    step = max(round((height * width / count) ** 0.5), 1)
    rows, columns = -(-height // step), -(-width // step)
    colours = cv2.cvtColor(cv2.GaussianBlur(pixels, (3, 3), 0), cv2.COLOR_RGB2Lab)
    padded = np.pad(colours, ((0, -height % step), (0, -width % step), (0, 0)), "edge")
    points = np.ones((6, rows * step, columns * step), np.float32)  # L, a, b, y, x, 1
    points[:3] = (np.moveaxis(padded, 2, 0) - np.float32(128)) / COMPACTNESS
    points[3] = (np.arange(rows * step) / step - rows / 2)[:, None]
    points[4] = np.arange(columns * step) / step - columns / 2
    cells = points.reshape(6, rows, step, columns, step).transpose(1, 3, 0, 2, 4)
    cells = cells.reshape(rows * columns, 6, step * step)

    numbers = np.pad(np.arange(rows * columns).reshape(rows, columns), 1, "edge")
    near = sliding_window_view(numbers, (3, 3)).reshape(-1, 9)
    centres = cells.mean(axis=2)
    for _ in range(ROUNDS):
        centres[:, 5] = -0.5 * (centres[:, :5] ** 2).sum(axis=1)
        closeness = centres[near] @ cells  # minus half the squared distance, and a constant
        chosen = closeness == closeness.max(axis=1, keepdims=True)
        sums = np.zeros_like(centres)
        np.add.at(sums, near, chosen.astype(np.float32) @ cells.swapaxes(1, 2))
        np.divide(sums, sums[:, 5:], out=centres, where=sums[:, 5:] > 0)
    labels = (chosen * near.astype(np.int32)[..., None]).max(axis=1)
    labels = labels.reshape(rows, columns, step, step).swapaxes(1, 2).reshape(points.shape[1:])
    return connect(labels[:height, :width], colours, LEAST_SHARE * step * step)


def connect(labels: Array, colours: Array, least_area: float) -> Array:
    """Labels (h, w) split into connected pieces, with small ones joined to the likest neighbour."""
    height, width = labels.shape
    links = np.zeros((2 * height - 1, 2 * width - 1), np.uint8)
    links[::2, ::2] = 1
    links[1::2, ::2] = labels[1:] == labels[:-1]
    links[::2, 1::2] = labels[:, 1:] == labels[:, :-1]
    pieces: Array = cv2.connectedComponents(links, connectivity=4)[1][::2, ::2] - 1
    areas, means = np.bincount(pieces.ravel()), segment_means(pieces, colours)
    pairs = adjacency(pieces)[0]
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    pairs = pairs[np.argsort(abs(means[pairs[:, 0]] - means[pairs[:, 1]]).sum(axis=1))]
    kept = areas >= min(least_area, areas.max())
    owner = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    while (owner < 0).any():
        joins = pairs[(owner[pairs[:, 0]] < 0) & (owner[pairs[:, 1]] >= 0)]
        small, likest = np.unique(joins[:, 0], return_index=True)
        owner[small] = owner[joins[likest, 1]]
    return np.asarray(owner[pieces])


def borders(labels: Array) -> tuple[Array, Array]:
    """The flat indices (B,) and (B,) of the pixels on either side of each step of a boundary."""
    width = labels.shape[1]
    across = np.flatnonzero(labels[:, 1:] != labels[:, :-1])
    across += across // max(width - 1, 1)
    down = np.flatnonzero(labels[1:] != labels[:-1])
    return np.concatenate([across, down]), np.concatenate([across + 1, down + width])


def adjacency(labels: Array) -> tuple[Array, Array]:
    """The pairs (E, 2) of segments that touch, lower first, and their boundaries' lengths (E,).

    Lengths count pixel sides. Pixels with a negative label belong to no segment.
    """
    one, other = (labels.ravel()[side].astype(np.int64) for side in borders(labels))
    low, high, count = np.minimum(one, other), np.maximum(one, other), max(labels.max() + 1, 1)
    codes, lengths = np.unique((low * count + high)[low >= 0], return_counts=True)
    return np.stack(np.divmod(codes, count), axis=1), lengths


def segment_means(labels: Array, values: Array) -> Array:
    """Each segment's mean (S, C) of values (h, w, C). Negative labels are left out."""
    bins = np.maximum(labels.ravel() + 1, 0).astype(np.intp)
    sums = [np.bincount(bins, channel)[1:] for channel in values.reshape(len(bins), -1).T]
    return np.asarray(np.stack(sums, axis=1) / np.maximum(np.bincount(bins)[1:, None], 1))

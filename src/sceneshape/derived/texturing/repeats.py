"""Fill the hidden parts of a rectified wall from its other bays and storeys.

As in He and Sun, "Statistics of patch offsets for image completion" (2012), a few offsets explain
most of a regular picture. Here they run along the wall or up it, and each hidden place takes the
one that agrees best with what is seen round it, in its row and in its column.
"""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.filling import shrunk
from sceneshape.derived.warping import look_up

CELLS = 6000  # of the small picture in which offsets are chosen
OFFSETS = (4, 3)  # along the wall and up it; each is tried both ways
LEAST_OFFSET = 0.8  # metres
LEAST_OVERLAP = 0.08  # of the known cells, on which an offset is judged
AROUND = 2.5  # metres: the side of the square round a place in which agreement is measured
WORST = 1.5  # a copy may differ this many times as much, squared, as plain wall would
PASSES = 3  # each may copy what the one before it filled


def fill_from_repeats(image: Array, seen: Array, plain: Array, metres: Array) -> None:
    """Paint what the uint8 mask `seen` lacks, wherever the wall repeats. `metres` is its size.

    `plain` is a small picture of the wall without openings, which a copy has to beat.
    """
    colours, known = shrunk(image, seen, CELLS)
    size = np.array(known.shape[::-1])
    density = size / metres
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    along = _offsets(grey, known, LEAST_OFFSET * density[0], OFFSETS[0])
    up = _offsets(grey.T, known.T, LEAST_OFFSET * density[1], OFFSETS[1])
    offsets = np.array([*((x, 0) for x in along), *((0, y) for y in up)], np.float32)
    if not len(offsets):
        return
    offsets = np.vstack([offsets, -offsets])
    window = tuple(2 * (AROUND * density / 2).astype(int) + 1)
    costs = np.array([_cost(colours, *_moved(colours, known, o), known, window) for o in offsets])
    limit = WORST * _cost(colours, cv2.resize(plain, size), known, known, window)
    field, filled = _choose(offsets, np.where(costs < limit, costs, np.inf), known)
    if not (filled & ~known).any():
        return

    height, width = seen.shape
    nearest = cv2.INTER_NEAREST_EXACT
    mask = cv2.resize(filled.view(np.uint8), (width, height), interpolation=nearest) & ~seen
    x, y, w, h = cv2.boundingRect(mask)
    part = slice(y, y + h), slice(x, x + w)
    field *= (width, height) / size
    places = cv2.resize(field, (width, height), interpolation=nearest)[part]
    places[..., 0] += np.arange(x, x + w, dtype=np.float32)
    places[..., 1] += np.arange(y, y + h, dtype=np.float32)[:, None]
    cv2.copyTo(look_up(image, places, cv2.INTER_LINEAR), mask[part], image[part])


def _offsets(grey: Array, known: Array, least: float, count: int) -> list[float]:
    """The offsets along the rows, in fractions of cells, at which a picture repeats best."""
    weights = known.astype(np.float32)
    values = (grey - grey.mean()) * weights
    squares = (values * values).T @ weights
    width = grey.shape[1]
    gaps = abs(np.subtract.outer(np.arange(width), np.arange(width))).ravel()
    overlap = np.bincount(gaps, (weights.T @ weights).ravel())
    cost = np.bincount(gaps, (squares + squares.T - 2 * values.T @ values).ravel())
    cost /= np.maximum(overlap, 1)
    before, here, after = cost[:-2], cost[1:-1], cost[2:]
    judged = (overlap[2:] > 2 * LEAST_OVERLAP * overlap[0]) & (np.arange(1, width - 1) >= least)
    lows = np.flatnonzero(judged & (here < before) & (here <= after))
    lows = lows[np.argsort(here[lows])[:count]]
    bend = before[lows] - 2 * here[lows] + after[lows]
    return list(1 + lows + (before[lows] - after[lows]) / (2 * bend))


def _moved(colours: Array, known: Array, offset: Array) -> tuple[Array, Array]:
    """What lies at an offset from each cell, and whether that is known."""
    move, size = np.column_stack([np.eye(2), -offset]), known.shape[::-1]
    return cv2.warpAffine(colours, move, size), _shifted(known, offset)


def _shifted(values: Array, offset: Array) -> Array:
    """The values at an offset, rounded to whole cells, from each cell; 0 beyond the edge."""
    (x, y), (height, width) = np.rint(offset).astype(int).tolist(), values.shape[:2]
    moved = np.zeros_like(values)
    moved[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)] = values[
        max(y, 0) : height - max(-y, 0), max(x, 0) : width - max(-x, 0)
    ]
    return moved


def _cost(
    colours: Array, guess: Array, valid: Array, known: Array, window: tuple[int, ...]
) -> Array:
    """The mean squared error (h, w) of a guess: round each cell, in its row and in its column."""
    weights = (known & valid).astype(np.float32)
    errors = cv2.transform(cv2.pow(colours - guess, 2), np.ones((1, 3))) * weights
    sums = cv2.merge([errors, weights])
    lines = cv2.reduce(sums, 0, cv2.REDUCE_AVG) + cv2.reduce(sums, 1, cv2.REDUCE_AVG)
    whole = np.array(cv2.mean(sums)[:2], np.float32) + np.float32(1e-6)
    sums = cv2.blur(sums + 0.3 * lines, window) + 0.1 * whole
    return np.asarray(sums[..., 0] / sums[..., 1])


def _choose(offsets: Array, costs: Array, known: Array) -> tuple[Array, Array]:
    """For each cell the offset (h, w, 2) to a known one, and whether it has one."""
    field, filled = np.zeros((*known.shape, 2), np.float32), known.copy()
    for _ in range(PASSES):
        rows, columns = np.nonzero(~filled)
        reached = np.array([_shifted(filled, offset)[rows, columns] for offset in offsets])
        own = np.where(reached, costs[:, rows, columns], np.inf)
        found = np.isfinite(own.min(axis=0))
        rows, columns, step = rows[found], columns[found], offsets[own.argmin(axis=0)[found]]
        x, y = np.rint(step).astype(int).T
        field[rows, columns] = step + field[rows + y, columns + x]
        filled[rows, columns] = True
    return field, filled

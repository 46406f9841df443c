"""Fill the hidden parts of a rectified wall from its other bays and storeys.

A facade's columns of pixels recur, and so do its rows. A hidden pixel takes the median of the same
row in the three columns that are most like its own, judged where both are seen and together with
their neighbours. What that leaves is filled from like rows in the same way.
"""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.filling import shrunk
from sceneshape.derived.warping import look_up

COLUMNS, ROWS = 112, 40  # at most, of the small picture in which columns are compared
LEAST_OFFSET = 0.5  # metres
NEIGHBOURS = 1.0  # metres of columns that are compared together
FARTHER = 0.1  # the weight of those four times as far round them, and its square that of all
DOUBT = 0.2  # the weight, as a share of a column's seen pixels, of the prior that a copy is wrong
CANDIDATES = 8  # for each column
SPREAD = 2.0  # the second and third copy may differ this many times as much as the first
WORST_ALONG, WORST_UP = 0.9, 0.7  # the highest costs of a copy: storeys differ more than bays
NOISE = 30.0  # squared levels by which even the best copy differs


def fill_from_repeats(image: Array, seen: Array, plain: Array, metres: Array) -> None:
    """Paint what the uint8 mask `seen` lacks, wherever the wall repeats. `metres` is its size.

    `plain` is a small picture of the wall without openings, which a copy has to beat.
    """
    known = seen.copy()
    _fill_along(image, known, plain, metres[0], WORST_ALONG)
    if cv2.countNonZero(known) < 0.99 * known.size:
        turned = cv2.transpose(image)
        _fill_along(turned, cv2.transpose(known), cv2.transpose(plain), metres[1], WORST_UP)
        cv2.transpose(turned, image)


def _fill_along(image: Array, seen: Array, plain: Array, metres: float, worst: float) -> None:
    """Fill from like columns, and add what was filled to `seen`."""
    height, width = seen.shape
    size = min(width // 2 + 2, COLUMNS), min(height // 2 + 1, ROWS)
    colours, known = shrunk(image, seen, size)
    offsets, costs = _like_columns(colours, known, cv2.resize(plain, size), size[0] / metres)
    sources = np.arange(size[0]) + np.rint(offsets).astype(int)
    inner = cv2.erode(known.view(np.uint8), np.ones((1, 3), np.uint8)).view(bool)
    usable = inner[:, sources.clip(0, size[0] - 1)] & (costs < worst)  # (rows, candidates, columns)
    first, columns = usable.argmax(axis=1), np.arange(size[0])
    filled = usable.any(axis=1).view(np.uint8) * np.uint8(255)
    mask = cv2.resize(filled, (width, height), interpolation=cv2.INTER_NEAREST_EXACT) & ~seen
    x, y, w, h = cv2.boundingRect(mask)
    if not w:
        return
    usable &= costs <= SPREAD * costs[first, columns][:, None]
    ranks, part = usable.cumsum(axis=1, dtype=np.int8), np.s_[y : y + h, x : x + w]
    places = np.empty((h, w, 2), np.float32)
    places[..., 1], copies = np.arange(y, y + h)[:, None], []
    for rank in (1, 2, 3):
        chosen = np.where(ranks[:, -1] >= 3, (ranks == rank).argmax(axis=1), first)
        field = (offsets[chosen, columns] * width / size[0]).astype(np.float32)
        field = cv2.resize(field, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        places[..., 0] = field[part] + np.arange(x, x + w, dtype=np.float32)
        copies.append(look_up(image, places, cv2.INTER_NEAREST))
    a, b, c = copies
    cv2.copyTo(cv2.max(cv2.min(a, b), cv2.min(cv2.max(a, b), c)), mask[part], image[part])
    seen |= mask


def _like_columns(
    colours: Array, known: Array, plain: Array, density: float
) -> tuple[Array, Array]:
    """For each column, the offsets (CANDIDATES, w) to those most like it, and their costs.

    A cost is the mean squared difference, over that between the column and the plain wall.
    """
    width, weights = known.shape[1], known.astype(np.float32)
    values = colours * weights[..., None]
    flat = values.transpose(1, 0, 2).reshape(width, -1)
    squares = _squared(values).T @ weights
    errors, overlaps = (
        _by_offset(squares + squares.T - 2 * flat @ flat.T),
        _by_offset(weights.T @ weights),
    )
    own = (_squared(colours - plain) * weights).sum(axis=0)[:, None], weights.sum(axis=0)[:, None]
    window = int(NEIGHBOURS * density) | 1
    errors, overlaps, plain_errors, counts = (
        _pooled(each, window) for each in (errors, overlaps, *own)
    )
    counts += 1e-6
    ratios = (errors + NOISE * overlaps) * (counts / (plain_errors + NOISE * counts))
    costs = (ratios + 2 * DOUBT * counts) / (overlaps + DOUBT * counts)  # a wrong copy costs 2
    offsets = np.arange(1 - width, width)
    sources = np.arange(width)[:, None] + offsets
    before, here, after = costs[:, :-2], costs[:, 1:-1], costs[:, 2:]
    valid = (abs(offsets) >= LEAST_OFFSET * density) & (sources >= 0) & (sources < width)
    lows = np.where(valid[:, 1:-1] & (here < before) & (here <= after), here, np.inf)
    columns, best = np.arange(width), np.argsort(lows, axis=1)[:, :CANDIDATES].T
    before, here, after = before[columns, best], here[columns, best], after[columns, best]
    fractions = (before - after) / np.maximum(2 * (before - 2 * here + after), 1e-9)
    return offsets[best + 1] + fractions.clip(-0.5, 0.5), lows[columns, best]


def _squared(colours: Array) -> Array:
    return np.asarray(cv2.transform(colours * colours, np.ones((1, 3))).reshape(colours.shape[:2]))


def _by_offset(pairs: Array) -> Array:
    """A (w, w) matrix of pairs of columns as (w, 2w - 1): by the first, and the offset from it."""
    width = len(pairs)
    padded = np.zeros((width + 1, 2 * width - 1), np.float32)
    padded.ravel()[width - 1 :][: width * (2 * width - 2)].reshape(width, -1)[:, :width] = pairs
    return padded[:width]


def _pooled(sums: Array, window: int) -> Array:
    """Sums (w, n) of each column, averaged with those of its neighbours and a little with all."""
    near, far = (
        cv2.blur(sums, (1, w), borderType=cv2.BORDER_CONSTANT) for w in (window, 4 * window + 1)
    )
    return np.asarray(near + FARTHER * far + FARTHER**2 * sums.mean(axis=0))

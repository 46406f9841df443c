"""Openings that share sizes, sills, lintels and axes, as far as their measurements agree.

Each column has an axis and a width, and each row a level and a height. An opening is tied to a
column or a row only if it agrees with it within its noise. Columns then share a width, and rows a
height, on the same terms. Each variable is the weighted mean of what is tied to it.
"""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.facades.grouping import leader_groups

IN_LINE = 6.0  # the most chi-square between the places and sizes of two openings of a line
SHARED = 5.0  # and between the sizes of two lines
# As shares of an opening's size, along and up: what an error in the wall's direction does to its
# place, and the error that the openings of a line have in common, mostly from their reveals.
DRIFT = (0.05, 0.025)
COMMON = (0.04, 0.02)


def regularised(boxes: Array, noise: Array, walls: Array, doors: Array) -> tuple[Array, Array]:
    """The fitted boxes (N, 4) of a building's openings, and their types (N,), commonest first.

    `noise` (N, 2) is that of their widths and heights. `walls` (N,) numbers their walls, and
    `doors` (N,) marks those that are no windows.
    """
    sizes, centres = boxes[:, 2:] - boxes[:, :2], (boxes[:, 2:] + boxes[:, :2]) / 2
    one_kind = doors[:, None] == doors
    for axis, joinable in enumerate((one_kind & (walls[:, None] == walls), one_kind)):
        size, centre, variance = sizes[:, axis], centres[:, axis], noise[:, axis] ** 2
        misfit = _misfit(size, variance) + _misfit(centre, variance / 4 + (DRIFT[axis] * size) ** 2)
        lines = leader_groups((IN_LINE - misfit) * joinable, size / noise[:, axis])
        centres[:, axis] = _means(centre, 1 / variance, lines)
        sizes[:, axis] = _shared(size, 1 / variance, lines, (COMMON[axis] * size) ** 2, doors)
    # Rows of different heights, such as doors and windows, may still share their lintels or sills.
    for side in (1, -1):
        edges = centres[:, 1] + side * sizes[:, 1] / 2
        lines = np.unique(edges.round(9), return_inverse=True)[1]
        shared = _shared(edges, 1 / variance, lines, (COMMON[1] * sizes[:, 1]) ** 2, 0 * doors)
        centres[:, 1] += shared - edges

    keys = np.column_stack([sizes, doors])
    _, types, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.column_stack([centres - sizes / 2, centres + sizes / 2]), ranks[types]


def _misfit(values: Array, variances: Array) -> Array:
    """(N, N) the chi-square of each pair's being equal."""
    values, variances = values.astype(np.float32), variances.astype(np.float32)
    return np.asarray((values[:, None] - values) ** 2 / (variances[:, None] + variances))


def _means(values: Array, weights: Array, groups: Array) -> Array:
    """(N,) the weighted mean of each value's group."""
    sums, totals = np.bincount(groups, weights * values), np.bincount(groups, weights)
    return np.asarray(sums[groups] / totals[groups])


def _shared(values: Array, weights: Array, lines: Array, common: Array, kinds: Array) -> Array:
    """(N,) the lines' means, made equal where they agree. `common` is a variance that they keep."""
    firsts, totals = np.unique(lines, return_index=True)[1], np.bincount(lines, weights)
    misfit = _misfit(_means(values, weights, lines)[firsts], 1 / totals + common[firsts])
    likeness = (SHARED - misfit) * (kinds[firsts, None] == kinds[firsts])
    return _means(values, weights, leader_groups(likeness, totals)[lines])

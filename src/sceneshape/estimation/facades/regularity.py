"""Openings that share sizes, sills, lintels and axes, as far as their measurements agree.

The variables are a width and a height for each type, a lintel or a sill for each row, and an axis
for each column. An opening is tied to one of them only if it lies within `GATE` deviations of it.
Each variable is then the weighted mean of the openings that are tied to it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.facades.grouping import leader_groups

GATE = 2.0
DRIFT = 0.03  # of an opening's size: what reveals and an error in the wall's direction add
BETWEEN_TYPES = 0.025  # of their size: by how much the detector errs differently on two types


@dataclass(frozen=True, eq=False)
class Measured:
    """The openings of one building, one to a row."""

    boxes: Array  # (N, 4) in their walls
    noise: Array  # (N, 2) metres by which the detector's boxes are off, along and up
    aligned_noise: Array  # (N, 2) the same between openings of one look
    looks: Array  # (N,) those that were aligned to each other share a number; else -1
    walls: Array  # (N,)
    doors: Array  # (N,) bool


def regularised(seen: Measured) -> tuple[Array, Array]:
    """The fitted boxes (N, 4), and the type (N,) of each, numbered from the most frequent."""
    sizes, centres = (
        seen.boxes[:, 2:] - seen.boxes[:, :2],
        (seen.boxes[:, 2:] + seen.boxes[:, :2]) / 2,
    )
    twins = (
        (seen.looks[:, None] == seen.looks)
        & (seen.looks >= 0)
        & (seen.walls[:, None] == seen.walls)
    )
    loose, tight = ((noise**2 + (DRIFT * sizes) ** 2) for noise in (seen.noise, seen.aligned_noise))

    def misfit(values: Array, axis: int) -> Array:
        """(N, N) squared differences between openings, over their variances."""
        near, far = tight[:, axis], loose[:, axis]
        variances = np.where(twins, near[:, None] + near, far[:, None] + far)
        return np.asarray((values[:, None] - values) ** 2 / variances)

    trust = 1 / tight
    apart = misfit(sizes[:, 0], 0) + misfit(sizes[:, 1], 1)
    likeness = (GATE**2 + 2 - apart) * (seen.doors[:, None] == seen.doors)
    types = leader_groups(likeness, np.sqrt((trust * sizes**2).prod(axis=1)))
    for axis in (0, 1):
        floor = (BETWEEN_TYPES * sizes[:, axis]) ** 2
        sizes[:, axis] = _shared(sizes[:, axis], trust[:, axis], types, floor)

    lintels = centres[:, 1] + sizes[:, 1] / 2
    rows = leader_groups(GATE**2 - misfit(lintels, 1), trust[:, 1])
    sills = _means(lintels, trust[:, 1], rows) - sizes[:, 1]
    level = np.unique(sills, return_inverse=True)[1]
    sills = _shared(sills, trust[:, 1], level, (BETWEEN_TYPES * sizes[:, 1]) ** 2)

    one_wall = seen.walls[:, None] == seen.walls
    columns = leader_groups((GATE**2 - misfit(centres[:, 0], 0)) * one_wall, trust[:, 0])
    lefts = _means(centres[:, 0], trust[:, 0], columns) - sizes[:, 0] / 2

    keys = np.column_stack([sizes, seen.doors])
    _, types, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.column_stack([lefts, sills, lefts + sizes[:, 0], sills + sizes[:, 1]]), ranks[types]


def _means(values: Array, weights: Array, groups: Array) -> Array:
    """(N,) the weighted mean of each value's group."""
    return np.asarray(
        np.bincount(groups, weights * values)[groups] / np.bincount(groups, weights)[groups]
    )


def _shared(values: Array, weights: Array, groups: Array, floor: Array) -> Array:
    """(N,) the groups' means, made equal where they agree. `floor` is a variance that all keep."""
    firsts, groups = np.unique(groups, return_index=True, return_inverse=True)[1:]
    totals = np.bincount(groups, weights)
    means, variances = _means(values, weights, groups)[firsts], 1 / totals + floor[firsts]
    apart = (means[:, None] - means) ** 2 / (variances[:, None] + variances)
    return _means(values, weights, leader_groups(GATE**2 - apart, totals)[groups])

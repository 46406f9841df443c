"""Grouping of openings: into rows, columns and types."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array

SAME_LINE = 0.5  # spans are in one row or column if they share this much of the shorter one


def leader_groups(likeness: Array, weights: Array) -> Array:
    """A group number (N,) for each item, by leader clustering.

    `likeness` (N, N) is positive between items that may be grouped. The item with the most
    weighted likeness leads the first group, and so on. Each item joins the leader most like it.
    """
    likeness = np.maximum(likeness, 0)
    weights = weights.astype(likeness.dtype)
    support, free = likeness @ weights, np.ones(len(weights), bool)
    leaders: list[int] = []
    while free.any():
        leaders.append(leader := int(np.where(free, support, -np.inf).argmax()))
        taken = free & (likeness[leader] > 0)
        taken[leader] = True
        support -= likeness[:, taken] @ weights[taken]
        free &= ~taken
    groups = likeness[leaders].argmax(axis=0) if leaders else np.zeros(0, int)
    groups[leaders] = np.arange(len(leaders))
    return np.asarray(groups)


def group_spans(lows: Array, highs: Array) -> list[Array]:
    """The indices of the spans (N,) that line up, group by group in rising order."""
    lows, highs = lows.astype(np.float32), highs.astype(np.float32)
    lengths = np.maximum(highs - lows, 1e-6)
    shared = np.minimum(highs[:, None], highs) - np.maximum(lows[:, None], lows)
    shorter = np.minimum(lengths[:, None], lengths)
    # Scaled so that spans of a typical length lead, and a long one does not join two groups.
    likeness = (shared - SAME_LINE * shorter) * shorter / (lengths[:, None] + lengths) ** 2
    groups = leader_groups(likeness, 1 / lengths)
    members = (np.flatnonzero(groups == group) for group in np.unique(groups))
    return sorted(members, key=lambda group: (lows + highs)[group].mean())

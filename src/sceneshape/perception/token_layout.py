"""Which tokens the backbone attends to, and which it pools, when it runs for the detector.

Full attention would take half of a pass. So the patches are cut into windows. Each sees the patches
in and around it one by one, and the rest of the photo as the means of small cells (focal attention;
Yang et al., 2021). The last blocks run on the means of 2 by 2 patches.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import product

import numpy as np

from sceneshape.core.arrays import Array

WINDOW = 9  # patches along a side, at most
HALO = 2  # patches around a window that it sees one by one
CELL = 3  # patches along a side


@lru_cache(maxsize=16)
def token_layout(rows: int, columns: int) -> dict[str, Array]:
    """The graph's inputs for N patches in W windows. Token 0 is the class token.

    - ``groups`` (M, 4): the tokens that each of the last blocks' is the mean of.
    - ``cells`` (C, 9): the same for the cells, which follow as tokens N + 1 and on.
    - ``queries`` (W, q) and ``keys`` (W, k): each window's tokens, and those that they attend to.
    - ``key_weights`` (W, 1, 1, k): the log of the number of patches that a key stands for.
    - ``answers`` (1, N + 1): each token's place among the queries.
    """
    tokens = np.arange(1, rows * columns + 1, dtype=np.int64).reshape(rows, columns)
    cells = _blocks(tokens, CELL)
    cell_of = np.zeros(tokens.size + 1, int)
    cell_of[cells] = np.arange(len(cells))[:, None]
    queries, keys, counts = [], [], []
    for (down, tall), (across, wide) in product(_spans(rows), _spans(columns)):
        near = tokens[tall, wide].ravel()
        unseen = np.bincount(cell_of[np.setdiff1d(tokens, near)], minlength=len(cells))
        queries.append(np.r_[0, tokens[down, across].ravel()])
        keys.append(np.r_[0, near, tokens.size + 1 + np.flatnonzero(unseen)])
        counts.append(np.r_[1, np.ones(len(near)), unseen[unseen > 0]])
    keys, counts = (
        [np.pad(own, (0, max(map(len, each)) - len(own))) for own in each]
        for each in (keys, counts)
    )
    answers = np.unique(queries, return_index=True)[1]
    answers[0] = len(queries) // 2 * len(queries[0])  # the class token's window is the middle one
    weights = np.log(np.maximum(counts, 1e-30), dtype=np.float32)[:, None, None]
    return {
        "groups": np.pad(_blocks(tokens, 2), ((1, 0), (0, 0))),
        "cells": cells,
        "queries": np.array(queries),
        "keys": np.array(keys),
        "key_weights": weights,
        "answers": answers[None].astype(np.int64),
    }


def _spans(length: int) -> list[tuple[slice, slice]]:
    """Equal windows that cover an axis, each alone and with its halo."""
    count = -(-length // WINDOW)
    size = -(-length // count)
    wider = min(size + 2 * HALO, length)
    starts = np.linspace(0, length - size, count).round().astype(int)
    outer = (starts - HALO).clip(0, length - wider)
    return [(slice(a, a + size), slice(b, b + wider)) for a, b in zip(starts, outer, strict=True)]


def _blocks(tokens: Array, side: int) -> Array:
    """The tokens (M, side * side) of each square block, with those at the edges repeated."""
    tokens = np.pad(tokens, [(0, -length % side) for length in tokens.shape], "edge")
    return tokens.reshape(len(tokens) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side**2)

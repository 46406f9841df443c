"""Diffusion on a grid: values spread from anchors, and may follow given gradients."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array

LEAST_WEIGHT = 1e-9  # a region with no anchor settles at the mean of its values

Links = tuple[Array, Array]  # from each cell to the one below (h - 1, w), and right (h, w - 1)


def pairs(grid: Array) -> tuple[Links, Links]:
    """A grid's values at the first and at the second end of each link."""
    return (grid[:-1], grid[:, :-1]), (grid[1:], grid[:, 1:])


def diffuse(values: Array, weights: Array, links: Links, steps: Links | None = None) -> Array:
    """The field x, shaped as `values` (h, w) or (h, w, C), that minimises

        sum(weights * (x - values)**2) + sum(links * (x[second] - x[first] - steps)**2).

    The normal equations are block tridiagonal, and are solved exactly, line by line.
    """
    weights = np.maximum(weights, LEAST_WEIGHT, dtype=float)
    wanted, diagonal = weights[..., None] * np.atleast_3d(values), weights.copy()
    for ends in pairs(diagonal):
        for end, link in zip(ends, links, strict=True):
            end += link
    for sign, ends in zip((-1, 1), pairs(wanted), strict=True):
        for end, link, step in zip(ends, links, steps or (0, 0), strict=True):
            end += (sign * link * step)[..., None]
    down, right = links
    if weights.shape[0] >= weights.shape[1]:
        return _sweep(diagonal, down, right, wanted).reshape(values.shape)
    solved = _sweep(diagonal.T, right.T, down.T, wanted.swapaxes(0, 1))
    return solved.swapaxes(0, 1).reshape(values.shape)


def _sweep(diagonal: Array, between: Array, within: Array, wanted: Array) -> Array:
    """The block Thomas algorithm over the rows, given the links between and within them."""
    rows, columns = diagonal.shape
    blocks, i = np.zeros((rows, columns, columns)), np.arange(columns)
    blocks[:, i, i] = diagonal
    blocks[:, i[1:], i[:-1]] = blocks[:, i[:-1], i[1:]] = -1.0 * within
    between, solved = between.astype(float)[..., None], wanted.copy()
    for row in range(rows):
        if row:
            blocks[row] -= between[row - 1] * blocks[row - 1] * between[row - 1].T
            solved[row] += between[row - 1] * solved[row - 1]
        blocks[row] = np.linalg.inv(blocks[row])
        solved[row] = blocks[row] @ solved[row]
    for row in range(rows - 2, -1, -1):
        solved[row] += blocks[row] @ (between[row] * solved[row + 1])
    return solved

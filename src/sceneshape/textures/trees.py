"""Decision trees as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneshape.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of several trees, numbered together. A leaf is both of its own children."""

    roots: Array  # (T,) int
    columns: Array  # (M,) int: which value of a descriptor a node tests
    thresholds: Array  # (M,) float32
    children: Array  # (M, 2) int: for a value up to the threshold, and above it
    values: Array  # (M,) float32, read at the leaves

    @classmethod
    def weighted(cls, parts: Sequence[Trees], weights: Sequence[float] | Array) -> Trees:
        """Trees whose answer is the weighted sum of the parts' answers."""
        firsts = np.cumsum([0, *(len(part.values) for part in parts)])
        return cls(
            np.concatenate([part.roots + firsts[k] for k, part in enumerate(parts)]),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.thresholds for part in parts]),
            np.concatenate([part.children + firsts[k] for k, part in enumerate(parts)]),
            np.concatenate([part.values * np.float32(weights[k]) for k, part in enumerate(parts)]),
        )

    @cached_property
    def depth(self) -> int:
        nodes, depth = self.roots, 0
        while len(nodes := nodes[self.children[nodes, 0] != nodes]):
            nodes, depth = self.children[nodes].ravel(), depth + 1
        return depth

    def __call__(self, table: Array) -> Array:
        """(N,) sums of the leaves that descriptors (N, F) reach."""
        flat, children = table.ravel(), self.children.ravel()
        firsts = np.arange(0, table.size, table.shape[1]).repeat(len(self.roots))
        nodes = self.roots[None].repeat(len(table), axis=0).ravel()
        for _ in range(self.depth):
            above = flat.take(firsts + self.columns.take(nodes)) > self.thresholds.take(nodes)
            nodes = children.take(nodes + nodes + above)
        return np.asarray(self.values[nodes].reshape(-1, len(self.roots)).sum(axis=1))

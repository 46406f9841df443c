"""Sequential labelling: textures grow one at a time, the most confident candidate next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.textures.descriptors import JOINT, POOLED, Descriptors

QUORUM = 0.4  # of the votes. The loss alone would ask for a half, which leaves recall behind
TIE_BREAK = 1e-4  # weight of the detector's log odds among equal votes

# The part of a descriptor that changes as labelling goes on.
CHANGING = (
    *(f"scene_{name}" for name in POOLED),  # over everything accepted so far
    *(f"texture_{name}" for name in POOLED[:4]),  # over the members of the growing texture
    *(f"member_{name}" for name in JOINT),
    "members",
)


class State:
    """Every candidate's descriptor, kept up to date as others are accepted.

    ``table`` has one row a candidate, and the columns `names`. With ``members == 0`` a row asks
    whether the candidate starts a texture; otherwise, whether it joins the growing one.
    """

    def __init__(self, descriptors: Descriptors) -> None:
        own, neighbours = descriptors.own, descriptors.neighbours
        self.names = (*own, *CHANGING)
        self.table = np.zeros((len(neighbours), len(self.names)), np.float32)
        self.table[:, : len(own)] = np.transpose(list(own.values()))
        self.textures = np.full(len(neighbours), -1)  # a lone object has a number of its own
        self.members: list[int] = []  # of the growing texture
        self._scene = self.table[:, len(own) : len(own) + len(POOLED)]
        self._growing = self.table[:, len(own) + len(POOLED) :]
        self._count = 0

        # Edges are sorted by their neighbour, so that those which a step changes are one slice.
        rows, places = np.nonzero(neighbours != np.arange(len(neighbours))[:, None])
        order = np.argsort(neighbours[rows, places], kind="stable")
        edges = (rows * neighbours.shape[1] + places)[order]
        self._rows = rows[order]
        self._starts = np.searchsorted(neighbours.ravel()[edges], np.arange(len(neighbours) + 1))
        self._joinable = descriptors.joinable.ravel()[edges]
        columns = [descriptors.relations[name] for name in (*POOLED, *JOINT)]
        relations = np.array(columns, np.float32).reshape(len(columns), -1).T[edges]
        self._pooled, self._joint = relations[:, : len(POOLED)], relations[:, len(POOLED) :]

    def column(self, name: str, rows: Array | slice = slice(None)) -> Array:
        return self.table[rows, self.names.index(name)]

    def accept(self, row: int) -> Array:
        """Add a candidate to the growing texture. Returns the free ones that may now join."""
        self.textures[row] = self._count
        self.members.append(row)
        edges = slice(self._starts[row], self._starts[row + 1])
        rows, pooled = self._rows[edges], self._pooled[edges]
        self._scene[rows] = np.maximum(self._scene[rows], pooled)

        open_ = self._joinable[edges] & (self.textures[rows] < 0)
        rows, pooled, joint = rows[open_], pooled[open_, :4], self._joint[edges][open_]
        block = self._growing[rows]
        best = pooled[:, 0] >= block[:, 0]
        block[best, 4:-1] = joint[best]
        np.maximum(block[:, :4], pooled, out=block[:, :4])
        block[:, -1] += 1
        self._growing[rows] = block
        return np.asarray(rows)

    def close(self) -> Array:
        """End the growing texture. Returns the free candidates whose descriptors it changed."""
        slices = [self._rows[self._starts[m] : self._starts[m + 1]] for m in self.members]
        rows = np.unique(np.concatenate(slices))
        self._growing[rows] = 0
        self.members = []
        self._count += 1
        return np.asarray(rows[self.textures[rows] < 0])


Policy = Callable[[State, Array], Array]  # the votes from 0 to 1 for accepting these rows


@dataclass(frozen=True, eq=False)
class Rules:
    """What holds whatever the policy says. Each is (N,)."""

    allowed: Array  # bool: may be accepted
    certain: Array  # bool: must be
    turns: Array  # int: textures that start with a lower turn come first


def run(state: State, policy: Policy, rules: Rules) -> None:
    """Label every candidate: afterwards ``state.textures`` is -1 for the rejected.

    Rejecting a candidate changes no descriptor, so rejections wait until a texture is complete,
    and each step accepts the candidate with the most votes.
    """
    bonus = np.where(rules.allowed, TIE_BREAK * state.column("confidence"), -np.inf)
    floor = np.where(rules.certain, QUORUM + 10 * TIE_BREAK, 0)
    starts, joins = np.full((2, len(bonus)), -np.inf)
    changed = np.arange(len(bonus))
    while True:
        votes = np.maximum(policy(state, changed), floor[changed]) + bonus[changed]
        starts[changed] = np.where(votes > QUORUM, votes - 2 * rules.turns[changed], -np.inf)
        row = int(starts.argmax())
        if starts[row] == -np.inf:
            return
        while not state.members or joins[row] > QUORUM:
            starts[row] = joins[row] = -np.inf
            rows = state.accept(row)
            joins[rows] = policy(state, rows) + bonus[rows]
            row = int(joins.argmax())
        changed = state.close()
        joins[changed] = -np.inf

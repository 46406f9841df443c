"""Sequential labelling: textures grow one at a time, the most confident candidate next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.textures.descriptors import JOINT, POOLED, Descriptors

QUORUM = 0.4  # of the votes. The loss alone would ask for a half, which leaves recall behind
TIE_BREAK = 1e-4  # weight of the detector's log odds among equal votes
CLEAR = 0.6  # votes from which candidates that do not touch each other join in one step
TOUCH = 0.1  # the share of either box that two have in common

# The part of a descriptor that changes as labelling goes on.
CHANGING = (
    *(f"scene_{name}" for name in POOLED),  # over everything accepted so far
    *(f"texture_{name}" for name in POOLED[:4]),  # over the members of the growing texture
    *(f"member_{name}" for name in JOINT),
    "members",
)


class State:
    """The textures so far, and the descriptor that they give each candidate.

    ``table`` has one row a candidate, and the columns `names`. With ``members == 0`` a row asks
    whether the candidate starts a texture; otherwise, whether it joins the growing one.
    """

    def __init__(self, descriptors: Descriptors) -> None:
        own, relations = descriptors.own, descriptors.relations
        self.names = (*own, *CHANGING)
        self.neighbours = descriptors.neighbours
        self.table = np.zeros((len(self.neighbours), len(self.names)), np.float32)
        self.table[:, : len(own)] = np.transpose(list(own.values()))
        self.textures = np.full(len(self.table), -1)  # a lone object has a number of its own
        self.members: list[int] = []  # of the growing texture
        self.touching = np.maximum(relations["inside"], relations["around"]) > TOUCH
        self.joinable = descriptors.joinable
        self._changing = self.table[:, len(own) :]
        self._pooled = np.stack([relations[name] for name in POOLED], axis=1)
        self._joint = np.stack([relations[name] for name in JOINT])
        self._count = 0

    def column(self, name: str, rows: Array | slice = slice(None)) -> Array:
        return self.table[rows, self.names.index(name)]

    def describe(self, rows: Array) -> None:
        """Bring these rows of the table up to date."""
        textures, pooled = self.textures[self.neighbours[rows]], self._pooled[rows]
        block = np.zeros((len(rows), len(CHANGING)), np.float32)
        scene, growing = block[:, : len(POOLED)], block[:, len(POOLED) :]
        scene[:] = (pooled * (textures >= 0)[:, None]).max(axis=2)
        if self.members:
            members = (textures == self._count) & self.joinable[rows]
            fits = np.where(members[:, None], pooled[:, :4], -1)
            growing[:, :4] = fits.max(axis=2)
            growing[:, 4:-1] = self._joint[:, rows, fits[:, 0].argmax(axis=1)].T
            growing[:, -1] = members.sum(axis=1)
        self._changing[rows] = block

    def accept(self, rows: Array) -> None:
        """Add candidates to the growing texture."""
        self.textures[rows] = self._count
        self.members += rows.tolist()

    def close(self) -> None:
        """End the growing texture."""
        self.members = []
        self._count += 1


Policy = Callable[[State, Array], Array]  # the votes from 0 to 1 for accepting these rows


@dataclass(frozen=True, eq=False)
class Rules:
    """What holds whatever the policy says. Each is (N,)."""

    allowed: Array  # bool: may be accepted
    certain: Array  # bool: must be
    turns: Array  # int: textures that start with a lower turn come first


def run(state: State, policy: Policy, rules: Rules) -> None:
    """Label every candidate: afterwards ``state.textures`` is -1 for the rejected.

    Rejecting a candidate changes no descriptor, so rejections wait until a texture is complete.
    Each step accepts the candidate with the most votes, and with it those that are as clear.
    """
    bonus = TIE_BREAK * state.column("confidence")
    floor = np.where(rules.certain, QUORUM + 10 * TIE_BREAK, 0)
    free, stale = rules.allowed.copy(), rules.allowed.copy()  # stale: its vote to start is old
    starts, joins = np.full((2, len(free)), -np.inf)

    def votes(rows: Array) -> Array:
        if not len(rows):
            return np.zeros(0)
        state.describe(rows)
        return policy(state, rows)

    while True:
        best = starts.argmax()
        if stale[best] or starts[best] == -np.inf:
            rows, stale = np.flatnonzero(stale), np.zeros_like(stale)
            cast = np.maximum(votes(rows), floor[rows]) + bonus[rows]
            starts[rows] = np.where(cast > QUORUM, cast - 2 * rules.turns[rows], -np.inf)
            if starts[best := starts.argmax()] == -np.inf:
                break
        joining = np.array([best])
        while len(joining):
            state.accept(joining)
            starts[joining] = joins[joining] = -np.inf
            free[joining] = stale[joining] = False
            new, rows = np.zeros_like(free), np.flatnonzero(free)
            new[joining] = True
            beside = new[state.neighbours[rows]]
            stale[rows] |= beside.any(axis=1)
            rows = rows[(beside & state.joinable[rows]).any(axis=1)]
            joins[rows] = votes(rows) + bonus[rows]
            joining = _next_members(state, joins)
        state.close()
        joins[:] = -np.inf
    state.describe(np.arange(len(free)))


def _next_members(state: State, joins: Array) -> Array:
    """The candidate with the most votes (N,) to join, and the clear ones that touch no better."""
    best = joins.argmax()
    if joins[best] <= CLEAR:
        return np.flatnonzero(joins[best] > QUORUM) + best
    rows = np.flatnonzero(joins > CLEAR)
    rivalled = (state.touching[rows] & (joins[state.neighbours[rows]] >= joins[rows, None])).any(1)
    return np.asarray(rows[~rivalled | (rows == best)])

"""The states that a column can take, and the search for the best sequence of them.

A state is a flat wall of some azimuth, an arc of some circle, or one wall seen above another.
Entering a state costs evidence, and curves and stacks cost more than planes. So a wall comes out
flat unless the photo says otherwise. A wall is a row of azimuth, bend and anchor: see `arcs`.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import GRAZING, Arc, nearness
from sceneshape.estimation.hypotheses.columns import (
    AZIMUTHS,
    BANDS,
    Columns,
    Votes,
    nearest_azimuth,
)

# Costs, in log odds.
NEW_DIRECTION = 6.0  # of a wall that is neither along nor square to a main direction
CURVE, STACK = 12.0, 16.0
STACKED_COLUMN = 0.3  # two walls explain more stray edges than one
FORESHORTENING = 0.05  # per column: a wall seen edge-on fills few columns
IMPOSSIBLE = 1e3
SATURATION = 6.0  # a column's edges err together, so that odds beyond this count for less and less
FACET = 2.0  # the cost of a turn while sketching where curves might be
MOST_FACETS, MOST_ARCS = 20, 60
FACET_TURN = np.radians(40)  # a sharper turn is a corner


@dataclass(frozen=True, eq=False)
class Tiers:
    low: Array  # (count, 3) each column's wall
    high: Array  # (count, 3) and the one above it
    divide: Array  # (count,) the rise between the two; infinite where there is one wall
    score: float


class WallSearch:
    """The log odds of every state in every column."""

    def __init__(self, columns: Columns, directions: Array, votes: Votes) -> None:
        self._columns, self._votes = columns, votes
        cosines = np.cos(AZIMUTHS[:, None] + columns.bearings, dtype=np.float32)
        seen = FORESHORTENING * np.log(np.maximum(cosines, GRAZING)) * (columns.wall > 0)
        self._visible = np.where(cosines > GRAZING, seen, -IMPOSSIBLE / 10).astype(np.float32)
        usual = (
            np.append(directions, directions[:2] + np.pi / 2) if len(directions) else np.zeros(1)
        )
        usual = np.unique(nearest_azimuth(np.append(usual, usual + np.pi)))
        self._usual = usual[self._visible[usual].max(axis=1) > -1]
        self._temper = 1 / np.sqrt(1 + np.ptp(votes.support @ votes.shares, axis=0) / SATURATION)

    def divided(self, turns: Array, divide: Array) -> Tiers:
        """The walls below and above the rises `divide` (count,), each from its own evidence."""
        above = np.arange(BANDS)[:, None] > self._columns.band(divide)
        found, total = [], 0.0
        for inside in (~above, above):
            walls, odds, costs = self._single(inside)
            path, score = _path_of(odds, costs, np.where(inside.any(axis=0), turns, 0))
            found.append(walls[path])
            total += score
        return Tiers(
            found[0], found[1], divide, total - STACK - STACKED_COLUMN * above.any(axis=0).sum()
        )

    def stacked(self, turns: Array) -> Tiers:
        """The walls, with one above another wherever two main directions say so."""
        columns, usual, at = self._columns, self._usual, np.arange(self._columns.count)
        walls, odds, costs = self._single(np.ones((BANDS, columns.count), bool))
        below = np.cumsum(self._votes.banded(usual), axis=0) * self._temper
        # The lower wall's top is level, so its rise follows the wall's distance.
        near = nearness(AZIMUTHS[usual, None], columns.bearings)
        tops = np.tan(np.linspace(0, np.arctan(max((columns.top / near).max(), 0.1)), 26)[1:-1])
        rises = np.append(-tops[3::-1], tops)[:, None, None] * near  # (levels, usual, count)
        bands = np.maximum(columns.band(rises) - 1, 0)
        lower = below[bands, np.arange(len(usual))[:, None], at] + self._visible[usual]
        upper = (below[-1] - below + self._visible[usual]).transpose(0, 2, 1)[bands, at]
        distinct = np.cos(AZIMUTHS[usual, None] - AZIMUTHS[usual]) < np.cos(FACET_TURN)
        stacks = (lower[..., None] + upper).transpose(0, 1, 3, 2) - STACKED_COLUMN
        stacks = np.where(distinct[..., None], stacks, -IMPOSSIBLE).reshape(-1, columns.count)
        worthy = np.flatnonzero(np.maximum(stacks - odds[usual].max(axis=0), 0).sum(axis=1) > STACK)
        costs = np.append(costs, np.full(len(worthy), STACK))
        path, score = _path_of(np.vstack([odds, stacks[worthy]]), costs, turns)
        stacked, stack = path >= len(walls), np.append(np.zeros(len(walls), int), worthy)[path]
        level, low, high = np.unravel_index(stack, (len(rises), len(usual), len(usual)))
        divide = np.where(stacked, rises[level, low, at], np.inf)
        return Tiers(walls[np.where(stacked, usual[low], path)], walls[usual[high]], divide, score)

    def _single(self, inside: Array) -> tuple[Array, Array, Array]:
        """The flat walls and arcs (S, 3), their odds (S, count) and their costs (S,)."""
        bearings = self._columns.bearings
        lined, guessed = (odds * self._temper for odds in self._votes.odds(inside))
        flat = (lined + guessed + self._visible).astype(np.float32)
        arcs = _arcs(lined + self._visible, bearings)  # a guess varies smoothly, curve or not
        azimuth, bend, anchor = arcs.T[..., None]
        sines = Arc(azimuth, bend, anchor).incidence_sine(bearings)
        local = nearest_azimuth(np.arcsin(np.clip(sines, -0.99, 0.99)) - bearings)
        curved = self._votes.curved_odds(arcs, inside) * self._temper
        curved += (guessed + self._visible)[local, np.arange(len(bearings))]
        curved[abs(sines) > 1.03 + abs(bend) * (bearings[1] - bearings[0])] = -IMPOSSIBLE
        costs = np.full(len(flat) + len(arcs), CURVE)
        costs[: len(flat)], costs[self._usual] = NEW_DIRECTION, 0
        planes = np.column_stack([AZIMUTHS, np.zeros((len(AZIMUTHS), 2))])
        return np.vstack([planes, arcs]), np.vstack([flat, curved]), costs


def _path_of(odds: Array, costs: Array, turns: Array) -> tuple[Array, float]:
    """The best path and its score. The columns that may not turn show one flat wall."""
    odds[len(AZIMUTHS) :, turns >= IMPOSSIBLE] = -IMPOSSIBLE
    path = best_path(odds, costs, turns)
    changes = 1 + np.flatnonzero(np.diff(path))
    paid = costs[path[0]] + costs[path[changes]].sum() + turns[changes].clip(0).sum()
    return path, float(odds[path, np.arange(len(path))].sum() - paid)


def best_path(odds: Array, costs: Array, turns: Array) -> Array:
    """Viterbi's search: each column's state, where entering one costs `costs` plus `turns`.

    `odds` is (states, columns), `costs` (states,) and `turns` (columns,).
    """
    odds = np.ascontiguousarray(odds.T)
    costs = costs.astype(odds.dtype)
    totals = odds[0] - costs
    leaders, entered = np.zeros(len(odds), int), np.zeros(odds.shape, bool)
    for column, turn in enumerate(turns[1:].tolist(), start=1):
        leaders[column] = leader = totals.argmax()
        fresh = (totals[leader] - turn) - costs
        np.greater(fresh, totals, entered[column])
        np.maximum(totals, fresh, out=totals)
        totals += odds[column]
    path = np.full(len(odds), totals.argmax())
    for column in range(len(odds) - 1, 0, -1):
        path[column - 1] = leaders[column] if entered[column, path[column]] else path[column]
    return path


def runs(starts: Array) -> list[tuple[int, int]]:
    """The runs of columns, from first to one past last, that begin where `starts` is set."""
    return list(pairwise(np.unique([0, *np.flatnonzero(starts), len(starts)]).tolist()))


def _arcs(flat: Array, bearings: Array) -> Array:
    """The arcs (n, 3) worth trying: those through runs of small facets that turn one way."""
    path = best_path(flat, np.zeros(len(flat)), np.full(len(bearings), FACET))
    facets = np.array(runs(path != np.roll(path, 1)))
    azimuths, middles = AZIMUTHS[path[facets[:, 0]]], (bearings[facets - (0, 1)]).mean(axis=1)
    gains = flat[path, np.arange(len(path))] - flat.clip(0).mean(axis=0)
    weights = np.maximum(np.add.reduceat(gains, facets[:, 0]), 0.1)
    # On a circle, the incidence's sine is linear in the bearing's cosine and sine.
    basis = np.stack([np.cos(middles), np.sin(middles)], axis=1)
    first, last = np.nonzero(np.triu(np.tri(len(facets), k=MOST_FACETS), 1))
    members = (np.arange(len(facets)) >= first[:, None]) & (np.arange(len(facets)) <= last[:, None])
    trust, sines = members * weights, np.sin(azimuths + middles)
    for _ in range(3):  # a stray facet is weighted down
        normal = np.einsum("cf,fi,fj->cij", trust, basis, basis) + 1e-9 * np.eye(2)
        solved = np.linalg.solve(normal, ((trust * sines) @ basis)[..., None])[..., 0]
        trust = members * weights / (1 + ((solved @ basis.T - sines) / 0.05) ** 2)
    anchors = (middles[first] + middles[last]) / 2
    sine = solved[:, 0] * np.cos(anchors) + solved[:, 1] * np.sin(anchors)
    rate = solved[:, 1] * np.cos(anchors) - solved[:, 0] * np.sin(anchors)
    incidence = np.arcsin(np.clip(sine, -1, 1))
    arcs = np.stack([incidence - anchors, rate - np.cos(incidence), anchors], axis=1)
    smooth = trust.sum(axis=1) > 0.5 * (members @ weights)
    smooth &= abs(azimuths[last] - azimuths[first]) < FACET_TURN * (last - first)
    usable = np.flatnonzero(smooth & (abs(sine) < 0.99) & (abs(arcs[:, 1]) > 0.05))
    worth = (trust.sum(axis=1) ** 3 / (members @ weights) ** 2)[usable]
    return np.asarray(arcs[usable[np.argsort(-worth, kind="stable")[:MOST_ARCS]]])

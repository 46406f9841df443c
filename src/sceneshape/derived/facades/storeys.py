"""A building's storeys, from the rows of its openings, its foot and its eaves.

A linear-chain model over the rows. Each row is the lintel line of a storey, or it is stray: cellar
lights, a staircase, a gable's window. A storey may also show no row. Every length is divided by the
pitch, the height of one storey, so the count does not depend on the scene's scale.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array, median
from sceneshape.derived.facades.elevation import Elevation, stacked_boxes
from sceneshape.derived.facades.grouping import group_spans

PITCHES = np.geomspace(1.1, 5.0, 24)  # that are tried, in heights of the typical opening
BANDS, STATIONS = 24, 8  # in which a wall's visibility is sampled, up and along
MOST_ROWS, MOST_STRAY = 120, 5  # in all, and one after another
LINTEL = (0.72, 0.88)  # the least and the most pitches from a floor up to its lintels
SURE = 0.8  # the probability from which a count is usable


@dataclass(frozen=True)
class Spread:
    """A Student's t distribution with three degrees of freedom."""

    centre: float
    sigma: float

    def __call__(self, values: Array) -> Array:
        """The log density, relative to that at the centre."""
        return np.asarray(-2 * np.log1p(((values - self.centre) / self.sigma) ** 2 / 3))


@dataclass(frozen=True)
class Weights:
    """The model's terms, as log odds, fitted to model-labelled counts. Lengths are in pitches."""

    opening: Spread = Spread(-0.68, 0.22)  # log height of the typical opening
    eye: Spread = Spread(-0.62, 0.35)  # log height of the camera
    gap: Spread = Spread(0.0, 0.1)  # between two rows, beyond a whole number of storeys
    first_gap: Spread = Spread(0.05, 0.15)  # the same above the ground floor
    foot: Spread = Spread(0.88, 0.2)  # from the ground to the ground floor's lintels
    hidden_foot: Spread = Spread(1.02, 0.24)  # what a hedge hides is often a plinth
    head: Spread = Spread(0.3, 0.27)  # from the top storey's lintels to the eaves
    hidden_head: Spread = Spread(0.3, 0.4)
    row: float = 2.5  # that a full row is a storey
    row_count: float = 0.5  # times the log of its number of openings
    row_fill: float = 0.6  # times the log of that number over what its stretch of wall would hold
    row_low: float = 1.5  # times the log of its height over the typical one, if that is negative
    row_above: float = -1.5  # if it is above the eaves, where a gable explains it
    blank: float = -2.5  # that a storey in plain sight shows no opening
    blank_ground: float = -1.0  # the same for the ground floor
    unseen: float = -0.4  # for any storey without a row
    trust: float = 0.8  # times the sum of those, which do not err independently
    network: float = 1.2  # times the log of the network's probability


@dataclass(frozen=True, eq=False)
class Rows:
    """What a building's walls show. Heights are metres above its foot."""

    lintels: Array  # (R,) rising
    heights: Array  # (R,) of each row's openings
    counts: Array  # (R,)
    bands: Array  # (BANDS,) heights
    room: Array  # (BANDS,) how many openings the wall that is seen at each would hold
    eaves: float
    eye: float
    top_seen: bool
    foot_clear: bool


@dataclass(frozen=True)
class Storeys:
    levels: tuple[float, ...] = ()  # of the floors, from the ground floor up
    confidence: float = 0.0  # the probability that their number is right
    rows: int = 0  # how many of them show a row of openings


def read_rows(walls: Sequence[Elevation], eaves: float, top_seen: bool) -> Rows:
    """The rows of openings in the seen walls of one building, which share their coordinate up."""
    boxes, pierced = stacked_boxes(walls), [wall for wall in walls if wall.openings]
    groups = group_spans(boxes[:, 1], boxes[:, 3])
    groups = sorted(groups, key=lambda group: -len(group))[:MOST_ROWS]
    sides = np.reshape([median(boxes[group]) for group in groups], (-1, 4))
    order = np.argsort(sides[:, 3])
    sides, counts = sides[order], np.array([len(group) for group in groups], int)[order]
    bands = (np.arange(BANDS) + 0.5) / BANDS * max(eaves, *sides[:, 3], 0)
    room, clear = np.zeros(BANDS), False
    for wall in pierced:
        seen = wall.sight(np.stack(np.meshgrid(wall.stations(STATIONS), bands), axis=-1))[0]
        middles = wall.boxes[:, 1::2].mean(axis=1)
        fullest = ((wall.boxes[:, 1:2] < middles) & (middles < wall.boxes[:, 3:])).sum(axis=1).max()
        room += fullest * seen.sum(axis=1) / max(seen.sum(axis=1).max(), 1)
        clear |= bool(seen[0].sum() > 1)
    eye = -float(walls[0].chart.path[0] @ walls[0].chart.axis)
    heights = sides[:, 3] - sides[:, 1]
    return Rows(sides[:, 3], heights, counts, bands, room, eaves, eye, top_seen, clear)


def count_storeys(
    rows: Rows,
    guess: Array | None = None,
    weights: Weights = Weights(),
) -> Storeys:
    """The likeliest storeys. `guess` has the network's probabilities of 1, 2, ... or more."""
    if rows.eaves <= 0 or (not len(rows.lintels) and guess is None):
        return Storeys()
    chain = _Chain(rows, weights) if len(rows.lintels) else None
    odds = weights.trust * (chain.odds if chain else _blind_odds(rows, weights))
    if guess is not None:
        shares = guess[np.minimum(np.arange(len(odds)), len(guess) - 1)]
        odds = odds + weights.network * np.log(shares + 0.01)
    count = int(odds.argmax()) + 1
    confidence = float(1 / np.exp(odds - odds.max()).sum())
    if chain is None:
        return Storeys(tuple((np.arange(count) * rows.eaves / count).tolist()), confidence)
    numbers, lintels, pitch = chain.storey_rows(count)
    # Between the rows, and out to the foot and the eaves, the floors are evenly spaced.
    floors = lintels - np.clip(lintels[0] - numbers[0] * pitch, *np.multiply(LINTEL, pitch))
    inner = (numbers > 0) & (floors > 0) & (floors < rows.eaves)
    known = np.r_[0, numbers[inner], count], np.r_[0, floors[inner], rows.eaves]
    return Storeys(tuple(np.interp(np.arange(count), *known).tolist()), confidence, len(numbers))


def _blind_odds(rows: Rows, weights: Weights) -> Array:
    """The log odds of 1, 2, ... storeys in walls without openings, by the camera's height."""
    counts = np.arange(1, 13)
    return weights.eye(np.log(max(rows.eye, 1e-3) * counts / rows.eaves))


class _Chain:
    """The Viterbi table: ``best[r, p, s]`` has row r as storey s (from 0) at the pitch p."""

    def __init__(self, rows: Rows, weights: Weights) -> None:
        self.rows, self.weights = rows, weights
        self.typical = float(median(np.repeat(rows.heights, rows.counts)))
        self.lintel, self.pitch = rows.lintels[:, None, None], self.typical * PITCHES[:, None]
        most = max(rows.eaves, rows.lintels[-1]) / self.pitch.min()
        self.storey = np.arange(int(min(most, 2 * MOST_ROWS)) + 2)
        kept = self._row_odds()
        self.best = self._as_first() + kept[:, None, None]
        self.before = np.full((*self.best.shape, 2), -1)  # the row before, and its storey
        for row in range(1, len(kept)):
            self._advance(row, kept[row])
        self.above, self.ends = self._as_last()
        self.odds = self.ends.max(axis=(0, 1, 2))  # of 1, 2, ... storeys

    def _row_odds(self) -> Array:
        """(R,) that each row is a storey, and not stray."""
        rows, weights = self.rows, self.weights
        room = np.interp(rows.lintels - rows.heights / 2, rows.bands, rows.room)
        room = np.maximum(np.maximum(room, rows.room.max() / 2), rows.counts)
        odds = weights.row + weights.row_count * np.log(rows.counts)
        odds += weights.row_above * (rows.lintels - rows.heights / 2 > rows.eaves)
        odds += weights.row_fill * np.log(rows.counts / room)
        return np.asarray(odds + weights.row_low * np.log(rows.heights / self.typical).clip(max=0))

    def _in_sight(self, low: Array | float, high: Array | float) -> Array:
        """How plainly the wall is seen between two heights, from 0 to 1."""
        band = 2 * self.rows.bands[0]
        sums = np.arange(BANDS + 1) * band, np.r_[0, np.cumsum(1 - np.exp(-self.rows.room / 2))]
        seen = band * (np.interp(high, *sums) - np.interp(low, *sums))
        return np.asarray(seen / np.maximum(high - low, 1e-9)).clip(0, 1)

    def _as_first(self) -> Array:
        """(R, P, S) with no row below: the terms of the foot, and those of the pitch itself."""
        weights, pitch, storey = self.weights, self.pitch, self.storey
        foot = weights.foot if self.rows.foot_clear else weights.hidden_foot
        blanks = weights.blank * (storey - 1).clip(0) + weights.blank_ground * (storey > 0)
        odds = foot(self.lintel / pitch - storey) + storey * weights.unseen
        odds += blanks * self._in_sight(0.0, self.lintel - pitch)
        odds += weights.opening(np.log(self.typical / pitch))
        return np.asarray(odds + weights.eye(np.log(max(self.rows.eye, 1e-3) / pitch)))

    def _advance(self, row: int, kept: float) -> None:
        """Reach a row from each earlier one, by the whole pitches in their gap or by one more."""
        weights, first = self.weights, max(row - MOST_STRAY - 1, 0)
        low, high = self.lintel[first:row], self.lintel[row]
        gaps = (high - low) / self.pitch
        steps = (np.floor(gaps).astype(int) + np.reshape([0, 1], (2, 1, 1, 1))).clip(1)
        empty = weights.unseen + weights.blank * self._in_sight(low, high - self.pitch)
        earlier = self.storey - steps
        odds = np.take_along_axis(self.best[None, first:row], earlier.clip(0), axis=-1)
        odds += np.where(earlier == 0, weights.first_gap(gaps - steps), weights.gap(gaps - steps))
        odds = np.where(earlier < 0, -np.inf, odds + (steps - 1) * empty + kept)
        odds, earlier = (x.reshape(-1, *self.best.shape[1:]) for x in (odds, earlier))
        choice = odds.argmax(axis=0)[None]
        odds, earlier = (np.take_along_axis(x, choice, axis=0)[0] for x in (odds, earlier))
        better, links = odds > self.best[row], (first + choice[0] % (row - first), earlier)
        self.best[row][better] = odds[better]
        self.before[row][better] = np.stack(links, axis=-1)[better]

    def _as_last(self) -> tuple[Array, Array]:
        """With no row above: three counts of storeys to the eaves, and their odds (3, R, P, S)."""
        weights, eaves = self.weights, self.rows.eaves
        head = weights.head if self.rows.top_seen else weights.hidden_head
        spare = (eaves - self.lintel) / self.pitch
        above = (np.floor(spare).astype(int) + np.reshape([-1, 0, 1], (3, 1, 1, 1))).clip(0)
        empty = weights.unseen + weights.blank * self._in_sight(self.lintel, eaves)
        last = self.storey - above
        odds = np.take_along_axis(self.best[None], last.clip(0), axis=-1)
        return above, np.where(last < 0, -np.inf, odds + head(spare - above) + above * empty)

    def storey_rows(self, count: int) -> tuple[Array, Array, float]:
        """For so many storeys: the number and the lintel of each that has a row, and the pitch."""
        ends = self.ends[..., count - 1]
        step, row, pitch = map(int, np.unravel_index(ends.argmax(), ends.shape))
        storey = count - 1 - int(self.above[step, row, pitch, 0])
        numbers, lintels = [], []
        while row >= 0:
            numbers.append(storey)
            lintels.append(float(self.rows.lintels[row]))
            row, storey = self.before[row, pitch, storey].tolist()
        return np.flip(numbers), np.flip(lintels), float(self.pitch[pitch, 0])

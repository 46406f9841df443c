"""A building's storeys, from the rows of its openings, its foot and its eaves.

A linear-chain model over the rows. Each row is the lintel line of a storey, or it is stray: cellar
lights, a staircase, a gable's window. A storey may also show no row. Every length is divided by the
pitch, the height of one storey, so the count does not depend on the scene's scale.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.facades.elevation import Elevation, stacked_boxes
from sceneshape.derived.facades.grouping import group_spans

PITCHES = np.geomspace(1.1, 5.0, 24)  # that are tried, in heights of the typical opening
BANDS, STATIONS = 24, 8  # in which a wall's visibility is sampled, up and along
MOST_ROWS = 120
LINTEL = (0.72, 0.88)  # the least and the most pitches from a floor up to its lintels
SURE = 0.75  # the probability from which a count is usable
UNSURE = "its storeys cannot be counted for sure"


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
    """The model's terms, as log odds. Lengths are in pitches."""

    opening: Spread = Spread(-0.75, 0.22)  # log height of the typical opening
    eye: Spread = Spread(-0.5, 0.45)  # log height of the camera
    gap: Spread = Spread(0.0, 0.1)  # between two rows, beyond a whole number of storeys
    first_gap: Spread = Spread(0.05, 0.15)  # the same above the ground floor
    foot: Spread = Spread(0.88, 0.2)  # from the ground to the ground floor's lintels
    hidden_foot: Spread = Spread(0.88, 0.3)
    head: Spread = Spread(0.3, 0.22)  # from the top storey's lintels to the eaves
    hidden_head: Spread = Spread(0.3, 0.4)
    row: float = 2.5  # that a full row is a storey
    row_count: float = 0.5  # times the log of its number of openings
    row_fill: float = 1.0  # times the log of that number over what its stretch of wall would hold
    row_low: float = 1.5  # times the log of its height over the typical one, if that is negative
    blank: float = -2.5  # that a storey in plain sight shows no opening
    blank_ground: float = -1.0  # the same for the ground floor
    unseen: float = -0.4  # for any storey without a row
    network: float = 0.6  # times the log of the network's probability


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
    sides = np.reshape([np.median(boxes[group], axis=0) for group in groups], (-1, 4))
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
    odds = chain.odds if chain else _blind_odds(rows, weights)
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
        typical = float(np.median(np.repeat(rows.heights, rows.counts)))
        self.pitches, self.lintels = typical * PITCHES, rows.lintels
        pitch, count = self.pitches[:, None], len(rows.lintels)
        most = int(min(max(rows.eaves, rows.lintels[-1]) / pitch.min(), 2 * MOST_ROWS)) + 2
        storey = np.arange(most)
        filled = np.r_[0, np.cumsum(1 - np.exp(-rows.room / 2))]
        edges = np.arange(BANDS + 1) * 2 * rows.bands[0]

        def blank(low: Array, high: Array) -> Array:
            """How plainly the wall is seen between two heights, from 0 to 1."""
            bands = np.maximum(high - low, 1e-9) / edges[1]
            return np.asarray(
                (np.interp(high, edges, filled) - np.interp(low, edges, filled)) / bands
            ).clip(0, 1)

        room = np.interp(rows.lintels - rows.heights / 2, rows.bands, rows.room)
        room = np.maximum(np.maximum(room, rows.room.max() / 2), rows.counts)
        kept = weights.row + weights.row_count * np.log(rows.counts)
        kept += weights.row_fill * np.log(rows.counts / room)
        kept += weights.row_low * np.minimum(np.log(rows.heights / typical), 0)

        lintel = rows.lintels[:, None, None]
        foot = weights.foot if rows.foot_clear else weights.hidden_foot
        below = blank(0 * lintel, lintel - pitch)
        self.best = foot(lintel / pitch - storey) + storey * weights.unseen + kept[:, None, None]
        self.best += below * (
            weights.blank * (storey - 1).clip(0) + weights.blank_ground * (storey > 0)
        )
        self.best += weights.opening(np.log(typical / pitch))
        self.best += weights.eye(np.log(max(rows.eye, 1e-3) / pitch))

        # From each earlier row, a step of the gap's whole pitches, or of one more.
        self.before = np.full((*self.best.shape, 2), -1)  # that row, and its storey
        for row in range(1, count):
            first = max(row - 6, 0)
            gaps = (lintel[row] - lintel[first:row]) / pitch
            steps = np.maximum(np.floor(gaps).astype(int) + np.arange(2)[:, None, None, None], 1)
            empty = weights.unseen + weights.blank * blank(lintel[first:row], lintel[row] - pitch)
            earlier = storey - steps
            odds = np.take_along_axis(self.best[None, first:row], earlier.clip(0), axis=-1)
            odds += np.where(
                earlier == 0, weights.first_gap(gaps - steps), weights.gap(gaps - steps)
            )
            odds = np.where(earlier < 0, -np.inf, odds + (steps - 1) * empty + kept[row])
            odds, earlier = (x.reshape(-1, *self.best.shape[1:]) for x in (odds, earlier))
            choice = odds.argmax(axis=0)[None]
            odds, earlier = (np.take_along_axis(x, choice, axis=0)[0] for x in (odds, earlier))
            better = odds > self.best[row]
            self.best[row][better] = odds[better]
            self.before[row][better] = np.stack([first + choice[0] % (row - first), earlier], -1)[
                better
            ]

        # And from the last row to the eaves, over `above` storeys without one.
        head = weights.head if rows.top_seen else weights.hidden_head
        spare = (rows.eaves - lintel) / pitch
        self.above = np.maximum(
            np.floor(spare).astype(int) + np.arange(-1, 2)[:, None, None, None], 0
        )
        empty = weights.unseen + weights.blank * blank(lintel, rows.eaves + 0 * lintel)
        last = storey - self.above
        self.ends = np.take_along_axis(self.best[None], last.clip(0), axis=-1)
        self.ends += head(spare - self.above) + self.above * empty
        self.ends[last < 0] = -np.inf
        self.odds = self.ends.max(axis=(0, 1, 2))  # of 1, 2, ... storeys

    def storey_rows(self, count: int) -> tuple[Array, Array, float]:
        """For so many storeys: the number and the lintel of each that has a row, and the pitch."""
        ends = self.ends[..., count - 1]
        step, row, pitch = map(int, np.unravel_index(ends.argmax(), ends.shape))
        storey = count - 1 - int(self.above[step, row, pitch, 0])
        numbers, lintels = [], []
        while row >= 0:
            numbers.append(storey)
            lintels.append(float(self.lintels[row]))
            row, storey = self.before[row, pitch, storey].tolist()
        return np.flip(numbers), np.flip(lintels), float(self.pitches[pitch])

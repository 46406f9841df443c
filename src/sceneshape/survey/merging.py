"""One answer for a building from the photos that show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sceneshape.core.arrays import Array, weighted_median
from sceneshape.core.sizes import STOREY
from sceneshape.estimation.solver import cauchy
from sceneshape.survey.matching import student
from sceneshape.survey.readings import AMBIGUOUS, SURE, Reading

SIDES = ("north", "east", "south", "west")
TAIL = 2.0  # standard deviations, beyond which a photo's weight falls off
SHARED = 0.5  # the share of the best photo's error that the others have too
AGREEING = 0.6  # the least share of the photos' weight that must agree on the height
LOOSEST = 0.25  # the largest standard deviation of a usable height, as a share
# By whether a count is sure: its error in storeys and as a share, and the chance of a gross one.
COUNT_ERRORS = {True: (0.3, 0.03, 0.05), False: (0.6, 0.12, 0.3)}


class Estimate(NamedTuple):
    value: float
    sigma: float
    photos: int
    spread: float  # the standard deviation of the photos' own values


@dataclass(frozen=True, eq=False)
class Merged:
    reason: str
    photos: tuple[str, ...]  # from which the answer comes
    height: Estimate | None = None
    storeys: Estimate | None = None
    storeys_counted: bool = False  # or else they follow mostly from the height
    roof: Reading | None = None  # the best of those that have the likeliest kind
    roof_agreement: float | None = None  # the share of the photos with that kind
    window_to_wall: Estimate | None = None
    sides: Mapping[str, Estimate] = field(default_factory=dict)  # the same, for each of SIDES


def merge(photos: Mapping[str, Sequence[Reading]]) -> Merged:
    """From each photo's readings of one footprint. A panorama may have several."""
    best = {photo: min(own, key=_doubt) for photo, own in photos.items()}
    used = {photo: reading for photo, reading in best.items() if reading.reason == "ok"}
    reason = "ok" if used else min(best.values(), key=_doubt).reason
    used = used or {photo: reading for photo, reading in best.items() if reading.reason == reason}
    sure = [own for photo, own in photos.items() if best[photo].reason != AMBIGUOUS]
    overall, sides = _glazing(sure or list(photos.values()))
    readings = [reading for reading in used.values() if reading.height is not None]
    if not readings:
        return Merged(reason, tuple(used), window_to_wall=overall, sides=sides)

    heights, sigmas = np.array([(each.height, each.height_sigma) for each in readings]).T
    sigmas = sigmas / heights  # in logarithms, or the lowest reading would seem the surest
    chances = np.array([each.chance for each in readings]).clip(0.01)
    log, trust = robust_mean(np.log(heights), sigmas, chances)
    metres = float(np.exp(log.value))
    height = Estimate(metres, metres * log.sigma, log.photos, float(heights.std()))
    agreeing = abs(np.log(heights) - log.value) < 3 * sigmas
    if reason == "ok" and np.average(agreeing, weights=chances / sigmas) < AGREEING:
        reason = "the photos disagree on its height"
    elif reason == "ok" and log.sigma > LOOSEST:
        reason = "its height is too uncertain"
    elif reason == "ok" and 1 - np.prod(1 - chances[agreeing]) < SURE:
        reason = readings[(chances * agreeing).argmax()].doubt
    votes: Counter[str] = Counter()
    for reading, weight in zip(readings, trust / sigmas, strict=True):
        votes[reading.roof.kind] += weight * (1 if reading.roof.evidence.known else 0.2)
    alike = [each for each in readings if each.roof.kind == votes.most_common(1)[0][0]]
    storeys = _storeys(height, readings, trust)
    counted = any(each.storeys_counted and each.storeys == storeys.value for each in readings)
    roof, agreement = min(alike, key=_doubt), len(alike) / len(readings)
    return Merged(reason, tuple(used), height, storeys, counted, roof, agreement, overall, sides)


def robust_mean(
    values: Array, sigmas: Array, chances: Array | float = 1.0
) -> tuple[Estimate, Array]:
    """The estimate under a Cauchy loss, and how far it trusts each value, from 0 to 1.

    `chances` are those that each value is no gross error.
    """
    shares = chances / np.max(chances)
    mean = weighted_median(values, shares / sigmas)
    for _ in range(5):
        trust = shares * cauchy((values - mean) / sigmas, TAIL)[1]
        mean = np.average(values, weights=(weights := trust / sigmas**2))
    scatter = np.average((values - mean) ** 2, weights=weights) / len(values)
    variance = max(1 / weights.sum(), (SHARED * sigmas.min()) ** 2) + scatter
    return Estimate(float(mean), float(np.sqrt(variance)), len(values), float(values.std())), trust


def _doubt(reading: Reading) -> tuple[bool, bool, float]:
    share = (reading.height_sigma or np.inf) / (reading.height or 1)
    return reading.reason != "ok", reading.reason == AMBIGUOUS, share


def _storeys(height: Estimate, readings: Sequence[Reading], trust: Array) -> Estimate:
    """The likeliest number, given the photos' counts and what storeys usually measure."""
    counts = np.arange(1, height.value / 2 + 2)
    sigma = np.linalg.norm([STOREY.sigma, STOREY.shared_sigma, height.sigma / height.value])
    odds = np.log(student(np.log(height.value / counts / STOREY.metres), np.asarray(sigma)))
    said = [(each, w) for each, w in zip(readings, trust, strict=True) if each.storeys]
    for reading, weight in said:
        least, share, gross = COUNT_ERRORS[reading.storeys_counted]
        number = reading.storeys or 0
        near = student(counts - number, np.hypot(least, share * number))
        odds += weight * np.log((1 - gross) * near + gross / len(counts))
    chances, best = np.exp(odds - odds.max()), counts[odds.argmax()]
    error = np.sqrt(np.average((counts - best) ** 2, weights=chances))
    spread = np.std([reading.storeys or 0 for reading, _ in said] or [0])
    return Estimate(float(best), float(error), len(said), float(spread))


def _glazing(photos: Sequence[Sequence[Reading]]) -> tuple[Estimate | None, dict[str, Estimate]]:
    """The ratio over the seen sides, each by its seen length, and that of each side."""
    rows = [
        (photo, round(wall.bearing_deg / 90) % 4, wall.ratio, max(wall.sigma, 0.01), wall.metres)
        for photo, readings in enumerate(photos)
        for reading in readings
        for wall in reading.glazing
    ]
    if not rows:
        return None, {}
    table = np.array(rows)

    def by_photo(own: Array) -> Array:
        """Each photo's ratio, its standard deviation, and the metres seen."""
        groups = (own[own[:, 0] == photo] for photo in np.unique(own[:, 0]))
        return np.array([(*np.average(g[:, 2:4], 0, g[:, 4]), g[:, 4].sum()) for g in groups]).T

    sides, lengths = {}, []
    for side in np.unique(table[:, 1]):
        ratios, sigmas, metres = by_photo(table[table[:, 1] == side])
        sides[SIDES[int(side)]] = robust_mean(ratios, sigmas * np.sqrt(metres.max() / metres))[0]
        lengths.append(metres.max())
    ratio, sigma = np.average([each[:2] for each in sides.values()], axis=0, weights=lengths)
    ratios = by_photo(table)[0]
    return Estimate(float(ratio), float(sigma), len(ratios), float(ratios.std())), sides

"""A block's eaves and roof: the simplest of a small family that explains its silhouette."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.estimation.hypotheses.footprints import Outline, corners
from sceneshape.estimation.hypotheses.silhouette import Target
from sceneshape.estimation.hypotheses.wall_search import best_path, runs
from sceneshape.model.block import convex_outline
from sceneshape.model.roof import ROOF_KINDS, Roof, inward_runs

log = logging.getLogger(__name__)

# By kind: the pitches that are tried, and the mean and sigma of their prior, in degrees.
PITCHES = {
    "shed": ((10, 22), 12, 10),
    "gable": ((16, 23, 30, 37, 44, 52, 60), 36, 13),
    "hip": ((17, 25, 33, 42, 52), 30, 12),
    "cone": ((25, 35, 45, 55, 65), 45, 20),
}
MANSARD_PITCH, MANSARD_RISES = 70.0, (2.4, 3.4)
DEEPEST_SLOPE = 8.0  # metres in plan: a deeper block has a deck behind its slopes
HIGH_ROOF, HIGH_ROOF_SIGMA = 6.0, 3.0  # metres from the eaves, beyond which ridges become rare
LEAST_EAVES = 1.8  # metres above the foot
COARSE = 22  # heights of the eaves that are tried
FINE = np.linspace(-1, 1, 13)  # and then round the best, in those steps
RIVALS = 5  # roofs that enter the second round
LINE_ODDS, LINE_SIGMA = 1.5, 0.012  # for a line all along the eaves; as a share of the range
TOP_SEEN = 0.2  # share of the eaves that must be in sight for them to be measured
STEP_COST = 5.0  # log odds of a step in a block's height
LOW_SIGMA = 0.4  # of the log of the eaves' height, below that of the storeys that the network sees
WIDE_GABLE, WIDE_GABLE_SIGMA = (
    6.0,
    4.0,
)  # metres from eaves to ridge in plan, beyond which it is rare
NETWORK_WEIGHT = 3.0  # of its log probabilities, which are too even
DECISIVE = 2.0  # log odds by which the silhouette must prefer a kind of roof to have measured it


@dataclass(frozen=True, eq=False)
class Covered:
    """The best roof over an outline."""

    roof: Roof
    eaves: float  # Z
    seen: bool  # whether the eaves are in sight
    cut: bool  # whether the photo shows nothing above them, so that they may be any higher
    odds: float
    cells: float  # of wall that it stands for
    steps: list[Array]  # the points in plan at which its height seems to step
    perched: bool = False  # whether the block stands on another's eaves, not on the ground

    def has_room(self, foot: float) -> bool:
        """What fits best as low as can be, with no roof in sight, is a garden wall at most."""
        pitched = self.roof.kind != "flat" and self.roof.evidence == Evidence.MEASURED
        return pitched or self.eaves > foot + LEAST_EAVES + 1e-6


def eaves_heights(outline: Array, target: Target, foot: float, count: int) -> Array:
    """Zs from a low wall's to that of the highest cell that is worth covering."""
    near = target.grid.spans(outline)[0]
    seen = np.flatnonzero(np.isfinite(near))
    rows, columns = np.divmod(np.flatnonzero(target.as_wall[:, seen] > 0.5), max(len(seen), 1))
    heights = np.tan(target.grid.elevations[rows]) * near[seen[columns]]
    top = 1.03 * (np.sort(heights)[int(0.998 * len(rows))] - foot) if len(rows) else 0.0
    return np.asarray(
        foot + np.linspace(min(LEAST_EAVES, max(top, 0.2)), max(top, LEAST_EAVES), count)
    )


def cover(outline: Outline, target: Target, foot: float, kinds: Array, usual: float) -> Covered:
    """Beforehand, the ROOF_KINDS have the probabilities `kinds`, and the eaves a `usual` height."""
    points = corners(outline)
    hull = convex_outline(shapely.Polygon(points))
    roofs, costs = zip(*roof_candidates(outline, hull), strict=True)
    inward = inward_runs(hull)
    planes = [roof.planes(inward) for roof in roofs]
    numbers = np.array([ROOF_KINDS.index(roof.kind) for roof in roofs])
    if roofs[-1].kind == "cone":  # on a round tower, any pitched roof is one
        kinds = np.where(np.arange(len(kinds)) == numbers[-1], 1 - kinds[0], kinds)
    priors = NETWORK_WEIGHT * np.log(kinds[numbers]) - costs

    coarse = eaves_heights(points, target, foot, COARSE)
    table, places = target.odds(points, planes, coarse)
    totals = table.sum(axis=-1)
    rough = totals - _low(coarse - foot, usual)
    rivals = np.argsort(-(rough.max(axis=1) + priors), kind="stable")[:RIVALS]
    fine = coarse[rough[rivals].argmax(axis=1), None] + FINE * (coarse[1] - coarse[0])
    fine = np.maximum(fine, coarse[0])
    odds = target.odds(points, [planes[rival] for rival in rivals], fine)[0].sum(axis=-1)
    odds = odds + _lined(outline, fine) - _low(fine - foot, usual) + priors[rivals, None]
    odds_of_best, eaves = float(odds.max()), float(fine.flat[odds.argmax()])
    best = rivals[odds.max(axis=1).argmax()]
    roof, others = roofs[best], numbers != numbers[best]
    open_above, top_seen = target.top_seen(points, eaves)
    seen, cut = bool(top_seen > TOP_SEEN), not open_above
    lead = totals[best].max() - totals[others].max() if others.any() else 0.0
    guessed = Evidence.INFERRED if kinds[numbers[best]] > 0.5 and seen else Evidence.ASSUMED
    roof = replace(roof, evidence=Evidence.MEASURED if lead > DECISIVE else guessed)
    log.debug("a %s roof at %.0f°, which leads by %.1f", roof.kind, roof.pitch_deg, lead)

    steps = _steps(table, priors, int(best)) if len(places) > 3 else []
    cuts = [places[column - 1 : column + 1].mean(axis=0) for column in steps]
    return Covered(roof, eaves, seen, cut, odds_of_best, float(target.wall.sum()), cuts)


def _steps(table: Array, priors: Array, best: int) -> list[int]:
    """The columns at which the height steps, the surest first, if that beats the `best` roof.

    `table` has the log odds by roof, height and column. The pieces have one kind of roof: flat,
    the best, or the likeliest beforehand.
    """
    columns = np.arange(table.shape[2])
    most, gains = table[best].sum(axis=1).max() + priors[best], {}
    for roof in sorted({0, best, int(priors.argmax())}):
        own = table[roof]
        if own.max(axis=0).sum() - STEP_COST + priors[roof] <= most:
            continue
        path = best_path(own, np.zeros(len(own)), np.full(len(columns), STEP_COST))
        pieces = runs(np.diff(path, prepend=-1) != 0)
        odds = own[path, columns].sum() - STEP_COST * (len(pieces) - 1) + priors[roof]
        if pieces[1:] and odds > most:
            taken, most = own[path, columns], odds
            gains = {
                step: taken[first:stop].sum() - own[:, first:stop].sum(axis=1).max()
                for (first, step), (_, stop) in pairwise(pieces)
            }
    return sorted(gains, key=lambda step: -gains[step])


def roof_candidates(outline: Outline, hull: Array) -> Iterator[tuple[Roof, float]]:
    """Roofs with their costs beside that of their kind. The flat one comes first."""
    yield Roof(-1), 0.0
    if sum(wall.turn for wall in outline) > np.pi:
        yield from _pitched("cone", None, 0.0)
        return
    if min(wall.turn for wall in outline) < 0:  # slopes would rise from the chord of a crescent
        return
    main = max((wall for wall in outline if wall.id >= 0), key=lambda wall: wall.length)
    ahead = main.heading - np.pi / 2
    facings = [ahead, ahead + np.pi / 2]
    halves = [float(np.ptp(hull @ [np.cos(facing), np.sin(facing)])) / 2 for facing in facings]
    yield from _pitched("hip", None, min(halves))
    for facing, half in zip(facings, halves, strict=True):
        for roof, cost in _pitched("gable", facing, half):
            wide = max(half - WIDE_GABLE, 0) / WIDE_GABLE_SIGMA
            yield roof, cost + 1.5 * float(np.log(half / min(halves))) + wide**2 / 2
        yield from _pitched("shed", facing, 2 * half)
    yield from _pitched("shed", ahead - np.pi / 2, 2 * halves[1])
    for rise in MANSARD_RISES:
        for way in (None, ahead):
            yield Roof(-1, "mansard", MANSARD_PITCH, way, rise), 0.3


def _pitched(kind: str, facing: float | None, run: float) -> Iterator[tuple[Roof, float]]:
    pitches, mean, sigma = PITCHES[kind]
    for pitch in pitches:
        rise = (
            DEEPEST_SLOPE * float(np.tan(np.radians(pitch)))
            if run > DEEPEST_SLOPE and facing is None
            else None
        )
        roof = Roof(-1, ROOF_KINDS[ROOF_KINDS.index(kind)], float(pitch), facing, rise)
        height = rise or run * float(np.tan(np.radians(pitch)))
        yield (
            roof,
            (((pitch - mean) / sigma) ** 2 + (max(height - HIGH_ROOF, 0) / HIGH_ROOF_SIGMA) ** 2)
            / 2,
        )


def _low(heights: Array, usual: float) -> Array:
    """The cost of low eaves, without which a gable would do for a wall whose top is not seen."""
    return np.asarray(
        2 * np.log1p((np.log(np.clip(heights / usual, 0.01, 1)) / LOW_SIGMA) ** 2 / 3)
    )


def _lined(outline: Outline, heights: Array) -> Array:
    """The log odds (...) that level lines on the walls give to eaves at these heights."""
    lines = np.concatenate([wall.lines for wall in outline])
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    middles = lines.mean(axis=1)
    misses = (heights[..., None] - middles[:, 2]) / (LINE_SIGMA * np.hypot(*middles[:, :2].T))
    seen = sum(wall.length for wall in outline if wall.id >= 0)
    return np.asarray(LINE_ODDS * np.minimum(np.exp(-(misses**2) / 2) @ lengths / seen, 1))

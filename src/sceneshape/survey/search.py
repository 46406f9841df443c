"""Where a camera may stand and look, given its GPS, its compass and the map: a grid of poses.

Which wall is which depends on the pose, so no descent from the stated one would do. A wrong pose
shows only beside a better one, so a rough look goes far and all round, before a close one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import wrapped
from sceneshape.survey.habits import USUAL, Habits, by_compass, by_gps
from sceneshape.survey.matching import (
    NO_CORNER,
    UNMAPPED,
    Poses,
    Rays,
    corner_odds,
    sky_costs,
    student,
    wall_odds,
)
from sceneshape.survey.street import Hits, Street

STEP, RADIUS = 2.0, 36.0  # metres; the rough grid has twice these steps
TURN_STEP, FAN = 2, 24  # degrees
SLACK = 0.4 * STEP
SCALE_STEPS = np.linspace(-2.4, 2.4, 5)  # in standard deviations
INDOORS_COST = 4.0  # log odds against a camera in a footprint, as in an arcade
TEMPER = 0.6  # a photo's walls err together, so that they say less than their sum
TURNED_TEMPER = 0.7  # and where the map lacks a building, another street may well fit better
ROUGH_RAYS = 3  # one in so many is cast for the rough look
CLOSE_LOOKS = 100  # each at a rough step's positions and a fan's turns
MOST_POSES = 200
SAME_PLACE, SAME_TURN = 4.0, np.radians(10)  # metres and radians
CHANCE_CORNER = 0.06  # the mean odds of a seen corner in a wrong pose
GOOD_FIT = 10.0  # odds against a chance likeness, from which a photo bears its pose out


class Search(NamedTuple):
    poses: Poses  # the best, and then a sample of all
    chances: Array  # they sum to 1
    # (gps, compass) for each kind of error, the odds that the photo shows this part of the map,
    # against a chance likeness
    odds: Array
    near_best: Array  # the share of each of those that comes from poses like the best


def likely_poses(views: Sequence[Rays], street: Street, habits: Habits = USUAL) -> Search:
    headed = views[0].sighting.place.heading_deg is not None
    grids = []
    for positions, turns in _promising(views, street, headed):
        fits, scales = _fits(views, street, positions, turns, close=True)
        places, bearings = positions.repeat(len(turns), axis=0), np.tile(turns, len(positions))
        grids.append((places, bearings, scales.reshape(len(places), -1), fits.ravel()))
    positions, turns, scales, fits = map(np.concatenate, zip(*grids, strict=True))
    cells = np.exp(fits) * STEP**2 * np.radians(TURN_STEP)
    gps, compass = by_gps(positions) * cells, by_compass(turns, headed)
    if headed:
        gps *= _evened(gps[0] * compass.sum(axis=0), turns)
    chances = (habits.chances.T @ gps * compass).sum(axis=0)
    best = chances.argmax()
    near = alike(positions - positions[best], turns - turns[best])
    odds = gps @ compass.T

    # The most probable poses alone would all lie round the best, and hide a broad rival.
    order = np.argsort(-chances)
    steps = (np.arange(MOST_POSES) + 0.5) / MOST_POSES * chances.sum()
    ranks = np.searchsorted(chances[order].cumsum(), steps)
    ranks, counts = np.unique(np.append(0, ranks), return_counts=True)
    poses = Poses(*(column[order[ranks]] for column in (positions, turns, scales)))
    return Search(poses, counts / counts.sum(), odds, gps * near @ compass.T / odds)


def _evened(masses: Array, turns: Array) -> Array:
    """A factor for each pose that tempers the lead of one quarter of the compass over another."""
    quarters = np.rint(turns / (np.pi / 2)).astype(int) % 4
    sums = np.bincount(quarters, masses)
    return np.asarray((sums[quarters] / sums.max()) ** (TURNED_TEMPER - 1))


def alike(offsets: Array, turns: Array) -> Array:
    """Whether poses that differ by these offsets (..., 2) and turns are about the same."""
    near = np.linalg.norm(offsets, axis=-1) <= SAME_PLACE
    return np.asarray(near & (abs(wrapped(turns)) <= SAME_TURN))


def _promising(views: Sequence[Rays], street: Street, headed: bool) -> list[tuple[Array, Array]]:
    """Grids of positions and turns that are worth a close look, whatever the survey's habits."""
    steps = 2 * STEP * np.arange(-(RADIUS // (2 * STEP)), RADIUS // (2 * STEP) + 1)
    positions = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    positions = positions[np.hypot(*positions.T) <= RADIUS]
    turns = np.radians(np.arange(TURN_STEP, 360, 2 * TURN_STEP) - FAN // 2)
    fits = _fits([*map(_thinned, views)], street, positions, turns, close=False)[0]
    prior = by_gps(positions).T @ np.sqrt(USUAL.chances) @ by_compass(turns, headed)
    by_fan = (prior * np.exp(fits)).reshape(len(positions), 360 // FAN, -1).sum(axis=-1)
    best = np.argsort(-by_fan, axis=None)[:CLOSE_LOOKS]
    rows, fans = np.unravel_index(best, by_fan.shape)
    quarters = STEP / 2 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    fan = np.arange(TURN_STEP // 2, FAN, TURN_STEP) - FAN // 2
    return [
        ((positions[rows[fans == n], None] + quarters).reshape(-1, 2), np.radians(fan + n * FAN))
        for n in np.unique(fans)
    ]


def _thinned(rays: Rays) -> Rays:
    walls = []
    for wall in rays.sighting.walls:
        count = -(-len(wall.points) // ROUGH_RAYS)
        kept = ((np.arange(count) + 0.5) * len(wall.points) / count).astype(int)
        walls.append(replace(wall, points=wall.points[kept], facings=wall.facings[kept]))
    return Rays.of(replace(rays.sighting, walls=tuple(walls)))


def _fits(
    views: Sequence[Rays], street: Street, positions: Array, turns: Array, close: bool
) -> tuple[Array, Array]:
    """The log odds (P, T) of the photo in each pose against chance, and its views' log scales.

    A rough look has fewer scales and no corners.
    """
    coarseness, steps = (1, SCALE_STEPS) if close else (2, SCALE_STEPS[1:-1])
    walls = [_degrees(view.bearings, turns, coarseness) for view in views]
    skies = [_degrees(view.sighting.sky[:, 0] + view.heading, turns, coarseness) for view in views]
    needed = np.unique(np.concatenate([each.ravel() for each in walls + skies]))
    table, scales = street.cast(positions, np.radians(needed)), []
    scores, slack = np.zeros((len(positions), len(turns))), coarseness * SLACK
    by_step = student(steps, np.ones(1))
    for view, own, sky in zip(views, walls, skies, strict=True):
        hits = Hits(*(column[:, np.searchsorted(needed, own)] for column in table))
        tried = view.scale_sigma * steps
        odds = wall_odds(
            view, street, hits, turns[:, None, None], tried.reshape(-1, 1, 1, 1, 1), slack
        )
        by_scale = np.log(UNMAPPED + odds @ np.ones(odds.shape[-1], np.float32)) @ view.weights
        by_scale += np.log(by_step / by_step.sum())[:, None, None]
        shares = np.exp(by_scale - by_scale.max(axis=0))
        scores += by_scale.max(axis=0) + np.log(shares.sum(axis=0))
        scales.append(np.tensordot(tried, shares, 1) / shares.sum(axis=0))
        scores -= sky_costs(view, table.distances[:, np.searchsorted(needed, sky), 0])
        if close:
            scores += _corner_fits(view, street, positions, turns)
    scores = TEMPER * scores - INDOORS_COST * street.indoors(positions)[:, None]
    return scores, np.stack(scales, axis=-1)


def _corner_fits(view: Rays, street: Street, positions: Array, turns: Array) -> Array:
    corner, _, odds = corner_odds(view, street, positions, turns, SLACK)
    if len(corner):
        odds = np.maximum.reduceat(odds, np.unique(corner, return_index=True)[1], axis=-1)
    gain = (1 - NO_CORNER) / NO_CORNER
    return np.asarray((np.log1p(gain * odds) - np.log1p(gain * CHANCE_CORNER)).sum(axis=-1))


def _degrees(bearings: Array, turns: Array, step: int) -> Array:
    """(T, N) whole degrees, so that all turns share the same rays."""
    degrees = step * np.rint(np.degrees(bearings + turns[:, None]) / step)
    return np.asarray(degrees.astype(int) % 360)

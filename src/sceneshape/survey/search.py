"""Where a camera may stand and look, given its GPS, its compass and the map: a grid of poses.

Which wall is which depends on the pose, so no descent from the stated one would do.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneshape.core.arrays import Array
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

GPS_SIGMA, COMPASS_SIGMA = 3.5, np.radians(6)  # metres along each axis, and radians
STEP, RADIUS = 2.0, 15.0  # metres
TURN_STEP, MOST_TURN = 2, 30  # degrees
SLACK = 0.4 * STEP
SCALE_STEPS = np.linspace(-2.4, 2.4, 5)  # in standard deviations
INDOORS_COST = 4.0  # log odds against a camera in a footprint, as in an arcade
TEMPER = 0.6  # a photo's walls err together, so that they say less than their sum
MOST_POSES = 200


def likely_poses(views: Sequence[Rays], street: Street) -> tuple[Poses, Array]:
    """The most probable poses, the best first, and their probabilities, which sum to 1."""
    steps = STEP * np.arange(-(RADIUS // STEP), RADIUS // STEP + 1)
    positions = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    positions = positions[np.hypot(*positions.T) <= RADIUS]
    compass = views[0].sighting.place.heading_deg is not None
    reach = MOST_TURN if compass else 180
    turns = np.radians(np.arange(-reach, reach + compass, TURN_STEP))

    scores = -2.5 * np.log1p((positions**2).sum(axis=1) / GPS_SIGMA**2 / 3)
    scores = (scores - INDOORS_COST * street.indoors(positions))[:, None]
    prior = scores + compass * np.log(student(turns, np.asarray(COMPASS_SIGMA)))
    walls = [_degrees(view.bearings, turns) for view in views]
    skies = [_degrees(view.sighting.sky[:, 0] + view.heading, turns) for view in views]
    needed = np.unique(np.concatenate([each.ravel() for each in walls + skies]))
    table, scales = street.cast(positions, np.radians(needed)), []
    scores = np.zeros_like(prior)
    for view, own, sky in zip(views, walls, skies, strict=True):
        hits = Hits(*(column[:, np.searchsorted(needed, own)] for column in table))
        tried = view.scale_sigma * SCALE_STEPS
        odds = wall_odds(
            view, street, hits, turns[:, None, None], tried.reshape(-1, 1, 1, 1, 1), SLACK
        )
        by_scale = np.log(UNMAPPED + odds @ np.ones(odds.shape[-1], np.float32)) @ view.weights
        by_scale += np.log(student(SCALE_STEPS, np.ones(1)))[:, None, None]
        shares = np.exp(by_scale - by_scale.max(axis=0))
        scores += by_scale.max(axis=0) + np.log(shares.sum(axis=0))
        scales.append(np.tensordot(tried, shares, 1) / shares.sum(axis=0))
        scores -= sky_costs(view, table.distances[:, np.searchsorted(needed, sky), 0])
        corner, _, odds = corner_odds(view, street, positions, turns, SLACK)
        if len(corner):
            best = np.maximum.reduceat(odds, np.unique(corner, return_index=True)[1], axis=-1)
            scores += np.log1p((1 - NO_CORNER) / NO_CORNER * best).sum(axis=-1)

    scores = prior + TEMPER * scores
    position, turn = np.unravel_index(np.argsort(-scores, axis=None)[:MOST_POSES], scores.shape)
    chances = np.exp(scores[position, turn] - scores.max())
    poses = Poses(positions[position], turns[turn], np.stack(scales, axis=-1)[position, turn])
    return poses, chances / chances.sum()


def _degrees(bearings: Array, turns: Array) -> Array:
    """(T, N) whole degrees, so that all turns share the same rays."""
    return np.asarray(np.rint(np.degrees(bearings + turns[:, None])).astype(int) % 360)

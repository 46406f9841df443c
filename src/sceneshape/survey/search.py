"""Where a camera may stand and look, given its GPS, its compass and the map: a grid of poses.

Which wall is which depends on the pose, so no descent from the stated one would do.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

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
BACKWARD = 0.05  # the chance that the camera looks against its heading, as a car's rear one does
CHANCE_CORNER = 0.06  # the mean odds of a seen corner in a wrong pose
GOOD_FIT = np.log(10)  # log odds against a chance likeness, from which a photo bears its pose out


class Search(NamedTuple):
    poses: Poses  # the most probable, the best first
    chances: Array  # they sum to 1
    fit: float  # the log odds that the photo shows this part of the map, against a chance likeness
    backward: float  # the log odds that the picture gives the opposite heading, against the stated


def likely_poses(views: Sequence[Rays], street: Street, backward: float = BACKWARD) -> Search:
    """Fans of turns are tried about the heading and its opposite, or else all round."""
    steps = STEP * np.arange(-(RADIUS // STEP), RADIUS // STEP + 1)
    positions = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    positions = positions[np.hypot(*positions.T) <= RADIUS]
    by_position = -2.5 * np.log1p((positions**2).sum(axis=1) / GPS_SIGMA**2 / 3)
    by_position -= INDOORS_COST * street.indoors(positions)
    if compass := views[0].sighting.place.heading_deg is not None:
        fan = np.radians(np.arange(-MOST_TURN, MOST_TURN + 1, TURN_STEP))
        fans, by_fan = np.array([fan, fan + np.pi]), np.array([1 - backward, backward])
        prior = by_position[:, None] + np.log(student(fan, np.asarray(COMPASS_SIGMA)))
    else:
        fans = np.radians(np.arange(-180, 180, TURN_STEP)).reshape(180 // MOST_TURN, -1)
        by_fan, prior = np.full(len(fans), 1 / len(fans)), np.add.outer(by_position, 0 * fans[0])

    fits, scales = zip(*(_fits(views, street, positions, fan) for fan in fans), strict=True)
    scores = prior - logsumexp(prior) + TEMPER * np.array(fits)
    odds = logsumexp(scores, axis=(1, 2))
    scores += np.log(by_fan)[:, None, None]
    best = np.unravel_index(np.argsort(-scores, axis=None)[:MOST_POSES], scores.shape)
    chances = np.exp(scores[best] - scores.max())
    poses = Poses(positions[best[1]], fans[best[0], best[2]], np.array(scales)[best])
    fit, lead = logsumexp(odds, b=by_fan), compass * (odds[1] - odds[0])
    return Search(poses, chances / chances.sum(), float(fit), float(lead))


def _fits(
    views: Sequence[Rays], street: Street, positions: Array, turns: Array
) -> tuple[Array, Array]:
    """The log odds (P, T) of the photo in each pose against chance, and its views' log scales."""
    walls = [_degrees(view.bearings, turns) for view in views]
    skies = [_degrees(view.sighting.sky[:, 0] + view.heading, turns) for view in views]
    needed = np.unique(np.concatenate([each.ravel() for each in walls + skies]))
    table, scales = street.cast(positions, np.radians(needed)), []
    scores = np.zeros((len(positions), len(turns)))
    by_step = student(SCALE_STEPS, np.ones(1))
    for view, own, sky in zip(views, walls, skies, strict=True):
        hits = Hits(*(column[:, np.searchsorted(needed, own)] for column in table))
        tried = view.scale_sigma * SCALE_STEPS
        odds = wall_odds(
            view, street, hits, turns[:, None, None], tried.reshape(-1, 1, 1, 1, 1), SLACK
        )
        by_scale = np.log(UNMAPPED + odds @ np.ones(odds.shape[-1], np.float32)) @ view.weights
        by_scale += np.log(by_step / by_step.sum())[:, None, None]
        shares = np.exp(by_scale - by_scale.max(axis=0))
        scores += by_scale.max(axis=0) + np.log(shares.sum(axis=0))
        scales.append(np.tensordot(tried, shares, 1) / shares.sum(axis=0))
        scores -= sky_costs(view, table.distances[:, np.searchsorted(needed, sky), 0])
        corner, _, odds = corner_odds(view, street, positions, turns, SLACK)
        if len(corner):
            best = np.maximum.reduceat(odds, np.unique(corner, return_index=True)[1], axis=-1)
            best = np.log1p((1 - NO_CORNER) / NO_CORNER * best)
            scores += (best - np.log1p((1 - NO_CORNER) / NO_CORNER * CHANCE_CORNER)).sum(axis=-1)
    return scores, np.stack(scales, axis=-1)


def _degrees(bearings: Array, turns: Array) -> Array:
    """(T, N) whole degrees, so that all turns share the same rays."""
    return np.asarray(np.rint(np.degrees(bearings + turns[:, None])).astype(int) % 360)

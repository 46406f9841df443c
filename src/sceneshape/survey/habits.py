"""How far a survey's GPS is off, and which way its cameras are turned from their headings.

One photo of a regular street fits the map in many places. Together, the photos tell which kinds of
error to expect: each kind is as likely for a photo as the others show it to be.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import wrapped
from sceneshape.survey.matching import student

GPS_SIGMAS = (3.5, 11.0)  # metres along each axis: under an open sky, and among high houses
COMPASS_SIGMA = np.radians(6)
MOUNTS = np.radians([0, 90, 180, 270])  # clockwise from the heading to the optical axis
USUAL_PHOTOS = 1.0  # as many as the usual habits count for, beside a survey's own
ROUNDS = 12


@dataclass(frozen=True)
class Habits:
    """Log odds, in whole numbers so that a few more photos seldom change them."""

    gps: tuple[float, ...] = (0.0, -2.0)  # of each of GPS_SIGMAS
    compass: tuple[float, ...] = (0.0, -4.0, -3.0, -4.0, -4.0)  # of MOUNTS, and of any turn at all

    @property
    def chances(self) -> Array:
        """(gps, compass) of each kind of error."""
        return np.outer(softmax(self.gps), softmax(self.compass))


USUAL = Habits()


def by_gps(positions: Array) -> Array:
    """(gps, P) the density of positions (P, 2) about the stated one, in each square metre."""
    variances = np.square(GPS_SIGMAS)[:, None]
    spread = 1 + np.square(positions).sum(axis=1) / variances / 3
    return np.asarray(spread**-2.5 / (2 * np.pi * variances))


def by_compass(turns: Array, headed: bool) -> Array:
    """(compass, T) the density of turns (T,) from the stated heading, in each radian."""
    densities = np.full((len(MOUNTS) + 1, len(turns)), 1 / (2 * np.pi))
    if headed:
        densities[:-1] = student(wrapped(turns - MOUNTS[:, None]), np.asarray(COMPASS_SIGMA))
    return densities


def learned(odds: Sequence[Array]) -> list[Habits]:
    """For each photo, the habits of the others. Each has its odds (gps, compass) against chance."""
    if len(odds) < 2:
        return [USUAL] * len(odds)
    others = np.tile(USUAL.chances, (len(odds), 1, 1))
    for _ in range(ROUNDS):
        shares = np.array(odds) * others.sum(2, keepdims=True) * others.sum(1, keepdims=True)
        shares /= shares.sum(axis=(1, 2), keepdims=True)
        others = shares.sum(axis=0) - shares + USUAL_PHOTOS * USUAL.chances
    return [Habits(_odds(own.sum(axis=1)), _odds(own.sum(axis=0))) for own in others]


def _odds(counts: Array) -> tuple[float, ...]:
    return tuple((np.log(counts / counts.max()).round() + 0.0).tolist())

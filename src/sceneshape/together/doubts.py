"""Poses that rest on few points must be borne out by what else is known of the photos.

Far or flat points fit a false pose as well as the true one.

    ground:  the step between the grounds under two cameras = that which their slopes give
    walls:   the metres of one photo's walls = those of the other's, where the points put them
    GPS:     the distance between two cameras = that between their stated positions
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from itertools import product

import numpy as np

from sceneshape.together.sightings import GPS_SIGMA, Group, Sighting, map_points

log = logging.getLogger(__name__)

FIRM = 200  # points of a photo, which outweigh a bridge, a balcony or a stray GPS
HEIGHT_SIGMA, SLOPE_SIGMA = 0.3, 0.05  # of a camera's own height as a share, and of the way between
DEPTH_SIGMA = 0.3  # of the log depth of two photos' walls, beyond the errors of their scales
MOST_SIGMAS = 3.0


def credible(group: Group, shots: Sequence[int]) -> list[int]:
    """The photos that are left once those that most others contradict are gone, the worst first."""
    left = {
        shot: [own for n, own in group.items() if shots[n] == shot]
        for shot in {shots[n] for n in group}
    }
    loose = {shot for shot, views in left.items() if sum(len(own.points) for own in views) < FIRM}
    misfits = {(a, b): misfit(left[a], left[b]) for a, b in product(loose, left) if a != b}
    while len(left) > 1 and (doubted := loose & left.keys()):
        sigmas, worst = max(
            (np.median([misfits[a, b] for b in left if b != a]), a) for a in doubted
        )
        if sigmas < MOST_SIGMAS:
            break
        log.debug("the pose of shot %d is %.0f sigmas off", worst, sigmas)
        del left[worst]
    return [number for number in group if shots[number] in left and len(left) > 1]


def misfit(ours: Sequence[Sighting], theirs: Sequence[Sighting]) -> float:
    """In standard deviations, between two photos or panoramas in a frame of about metres."""
    tests = _off_ground, _off_walls, _off_gps
    return min(max(test(*pair) for test in tests) for pair in product(ours, theirs))


def _off_ground(first: Sighting, second: Sighting) -> float:
    ground, other = first.scene.site.ground, second.scene.site.ground
    assert ground and other, "a fitted site has a ground"
    eyes = np.array([first.eye, second.eye])
    under = np.array([ground.height(eyes), other.height(eyes)])
    heights, way = eyes[:, 2] - under.diagonal(), np.hypot(*(first.eye - second.eye)[:2])
    sigma = np.linalg.norm([*HEIGHT_SIGMA * heights, SLOPE_SIGMA * way])
    return float(abs(np.mean(under[0] - under[1])) / sigma)


def _off_walls(first: Sighting, second: Sighting) -> float:
    sigmas = first.scene.camera.scale_sigma, second.scene.camera.scale_sigma, DEPTH_SIGMA
    return float(abs(np.log(first.frame.scale / second.frame.scale)) / np.linalg.norm(sigmas))


def _off_gps(first: Sighting, second: Sighting) -> float:
    ours, mapped = map_points([first, second])
    if len(mapped) < 2 or mapped[0] == mapped[1]:  # a receiver may repeat its last fix
        return 0.0
    metres = abs(ours[0] - ours[1]), abs(mapped[0] - mapped[1])
    sigma = np.hypot(np.sqrt(2) * GPS_SIGMA, first.scene.camera.scale_sigma * min(metres))
    return float(np.ptp(metres) / sigma)

"""A camera's position, heading and scale against the map, by least squares.

facing:    bearing of the map's normal = that of the seen wall + turn
distance:  log distance from the position to the map's wall = log seen distance + log scale
corner:    bearing from the position to the map's corner = that of the seen corner + turn
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.sightings import bearings
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.solver import Problem
from sceneshape.estimation.variable import Variable
from sceneshape.survey.habits import COMPASS_SIGMA, GPS_SIGMAS, MOUNTS
from sceneshape.survey.matching import (
    CORNER_SIGMA,
    MAP_SIGMA,
    UNMAPPED,
    Poses,
    Rays,
    corner_odds,
    wall_odds,
)
from sceneshape.survey.search import SLACK
from sceneshape.survey.street import Hits, Street

UNIT = 10.0  # metres: the solver takes unknowns of the size of angles
TAIL = 2.0
ROUNDS, STEPS = 2, 6  # of matching, and of the solver for each


@dataclass(frozen=True, eq=False)
class Adjusted:
    position: Array  # (2,) metres east and north of the stated one
    turn: float
    log_scales: Array  # (views,)
    covariance: Array  # (3, 3) of east, north and turn
    scale_sigmas: Array  # (views,)

    @property
    def poses(self) -> Poses:
        return Poses(self.position[None], np.array([self.turn]), self.log_scales[None])


def cast_from(poses: Poses, directions: Array, street: Street) -> Hits:
    """The walls (P, N, LAYERS) along bearings (N,) that turn with each pose."""
    turns, turn = np.unique(poses.turns, return_inverse=True)
    positions, position = np.unique(poses.positions, axis=0, return_inverse=True)
    table = street.cast(positions, (directions + turns[:, None]).ravel())
    shape = len(positions), len(turns), len(directions), -1
    return Hits(*(column.reshape(shape)[position, turn] for column in table))


def matches(
    rays: Rays, view: int, street: Street, poses: Poses, slack: float
) -> tuple[Hits, Array]:
    """The walls that a view's rays meet in each pose, and the chances (P, N, LAYERS) of each."""
    hits = cast_from(poses, rays.bearings, street)
    scales = poses.log_scales[:, view, None, None]
    odds = wall_odds(rays, street, hits, poses.turns[:, None, None], scales, slack)
    return hits, odds / (UNMAPPED + odds.sum(axis=-1, keepdims=True))


def adjust(views: Sequence[Rays], street: Street, start: Poses) -> Adjusted:
    """From the first of the poses. The views of a panorama share all but their scales."""
    compass = views[0].sighting.place.heading_deg is not None
    poses = Poses(*(column[:1] for column in start))
    stated = poses.turns[0] - min(wrapped(poses.turns[0] - MOUNTS), key=abs)  # the nearest mount
    for slack in np.linspace(SLACK, 0, ROUNDS):
        problem, (x, y) = Problem(), poses.positions[0] / UNIT
        east = problem.add("east", x, GPS_SIGMAS[0] / UNIT, 0, TAIL)
        north = problem.add("north", y, GPS_SIGMAS[0] / UNIT, 0, TAIL)
        turn = problem.add("turn", poses.turns[0], COMPASS_SIGMA if compass else 10, stated, TAIL)
        sigmas = [view.scale_sigma for view in views]
        scales = problem.add("log scale", poses.log_scales[0], sigmas, 0, TAIL)
        for number, view in enumerate(views):
            hits, chances = matches(view, number, street, poses, slack)
            pose = {"east": east, "north": north, "turn": turn}
            _observe_walls(
                problem, view, street, hits.walls[0], chances[0], **pose, scale=scales[number]
            )
            _observe_corners(problem, view, street, poses, slack, **pose)
        problem.solve(STEPS)

        def metres(east: Array, north: Array, turn: Array) -> Array:
            return np.hstack([UNIT * east, UNIT * north, turn])

        adjusted = Adjusted(
            UNIT * np.array([problem.value(east), problem.value(north)]),
            float(problem.value(turn)),
            problem.value(scales),
            problem.covariance(metres, east=east, north=north, turn=turn),
            problem.sigma(scales),
        )
        poses = adjusted.poses
    return adjusted


def _observe_walls(
    problem: Problem,
    rays: Rays,
    street: Street,
    walls: Array,
    chances: Array,
    **unknowns: Variable[Array],
) -> None:
    ray, layer = np.nonzero(chances > 0.1)
    if not len(ray):
        return
    wall, weights = walls[ray, layer], rays.weights[ray] * chances[ray, layer]
    facings, (x, y) = street.facings[wall], street.starts[wall].T
    square = np.maximum(-np.cos(rays.facings - rays.bearings), 0.1)
    sigmas = np.hypot(rays.distance_sigmas, MAP_SIGMA / (rays.distances * square))[ray]

    def facing(turn: Array) -> Array:
        return np.asarray(wrapped(facings - rays.facings[ray] - turn) / rays.facing_sigmas[ray])

    def distance(east: Array, north: Array, turn: Array, scale: Array) -> Array:
        before = (UNIT * east - x) * np.sin(facings) + (UNIT * north - y) * np.cos(facings)
        slant = np.maximum(-np.cos(facings - rays.bearings[ray] - turn), 0.01)
        seen = np.log(rays.distances[ray]) + scale
        return np.asarray((np.log(np.maximum(before, 0.1) / slant) - seen) / sigmas)

    problem.observe("facing of mapped walls", facing, TAIL, weights, turn=unknowns["turn"])
    problem.observe("distance of mapped walls", distance, TAIL, weights, **unknowns)


def _observe_corners(
    problem: Problem,
    rays: Rays,
    street: Street,
    poses: Poses,
    slack: float,
    **unknowns: Variable[Array],
) -> None:
    corner, mapped, odds = corner_odds(rays, street, poses.positions, poses.turns, slack)
    order = np.argsort(-odds[0, 0])
    best = order[np.unique(corner[order], return_index=True)[1]]
    if not len(best):
        return
    seen, (x, y) = bearings(rays.corners()[1][corner[best]]) + rays.heading, mapped[best].T
    sigmas = np.hypot(CORNER_SIGMA, MAP_SIGMA / np.hypot(*(mapped[best] - poses.positions).T))

    def residuals(east: Array, north: Array, turn: Array) -> Array:
        bearing = np.arctan2(x - UNIT * east, y - UNIT * north)
        return np.asarray(wrapped(bearing - seen - turn) / sigmas)

    chances = odds[0, 0, best] / (1 + odds[0, 0, best])
    problem.observe("bearing of mapped corners", residuals, TAIL, chances, **unknowns)

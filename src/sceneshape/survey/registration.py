"""The walls of a few buildings laid exactly on their footprints.

One pose for the whole photo leaves each building a metre or so off the map. So each row of
houses is turned and shifted a little, and each house is moved along the lines of sight, which the
photo cannot tell.

    wall:    a seen point lies in the nearest side of the map that faces the same way
    corner:  a seen corner lies on the nearest corner of the map
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.pose import Similarity
from sceneshape.derived.sightings import SeenWall
from sceneshape.estimation.solver import Problem
from sceneshape.survey.adjustment import TAIL, UNIT
from sceneshape.survey.matching import DISTANCE_SIGMA, FACING_SIGMA, MAP_SIGMA
from sceneshape.survey.street import NOTHING, Street

SHIFT_SIGMA = 1.5  # metres
SAME_FACING = np.cos(np.radians(35))
SAME_CORNER = 3.0  # metres
ROUNDS, STEPS = 3, 4


@dataclass(frozen=True, eq=False)
class Registration:
    move: Similarity  # of the footprints
    stretches: dict[int, float]  # of each building's distance from the eye
    misfits: dict[int, float]  # metres between most of its seen points and the map's walls


def register(
    walls: Sequence[SeenWall], shapes: Array, eye: Array, guesses: Mapping[int, float]
) -> Registration:
    """All are in one frame. Only the buildings that have a guess of their stretch get one."""
    street = Street.of(shapes)
    sides = shapely.linestrings(np.stack([street.starts, street.ends], axis=1))
    facings = np.concatenate([wall.facings for wall in walls])
    parts = [wall.points for wall in walls] + [w.ends[np.isfinite(w.ends[:, 0])] for w in walls]
    owners = np.repeat([wall.building for wall in walls] * 2, [*map(len, parts)])
    ids, owners = np.unique(owners, return_inverse=True)
    # Points in plan are complex numbers.
    origin, corners, count = eye @ (1, 1j), street.starts @ (1, 1j), len(facings)
    seen = np.vstack(parts) @ (1, 1j) - origin
    starts = np.log([guesses.get(id, 1.0) for id in ids])
    pivot = origin + (np.exp(starts)[owners] * seen).mean()

    problem = Problem()
    logs = problem.add("log stretch", starts, [DISTANCE_SIGMA * (id in guesses) for id in ids])
    pose = problem.add("pose", [0, 0, 0], [FACING_SIGMA, *[SHIFT_SIGMA / UNIT] * 2], 0, TAIL)

    def placed(rows: Array, log: Array, turn: Array, east: Array, north: Array) -> Array:
        offsets = origin + np.exp(log) * seen[rows] - pivot
        return np.asarray(pivot + np.exp(1j * turn) * offsets + UNIT * (east + 1j * north))

    def misfits(rows: Array, targets: Array, normals: Array, **unknowns: Array) -> Array:
        return np.asarray(((placed(rows, **unknowns) - targets) / normals).real / MAP_SIGMA)

    # A wall farther than this from all sides is another footprint's, though the photo joined them.
    reach = SAME_CORNER + DISTANCE_SIGMA * abs(np.exp(starts)[owners] * seen)[:count]
    for taken in range(ROUNDS + 1):
        now = placed(np.arange(len(seen)), problem.value(logs)[owners], *problem.value(pose))
        apart = shapely.distance(shapely.points(now.real, now.imag)[:count, None], sides)
        apart += NOTHING * (np.cos(facings[:, None] - street.facings) < SAME_FACING)
        if taken == ROUNDS:
            break
        side, gaps = apart.argmin(axis=1), abs(now[count:, None] - corners)
        near = np.flatnonzero(gaps.min(axis=1) < SAME_CORNER)
        rows = np.concatenate([np.arange(count), count + near, count + near])
        targets = corners[np.concatenate([side, *[gaps[near].argmin(axis=1)] * 2])]
        normals = np.append(1j / np.exp(1j * street.facings[side]), np.repeat([1, 1j], len(near)))
        problem.remove("on the map")
        problem.observe(
            "on the map",
            partial(misfits, rows, targets, normals),
            TAIL,
            np.append(apart.min(axis=1) < reach, np.ones(2 * len(near))),
            log=logs[owners[rows]],
            turn=pose[0],
            east=pose[1],
            north=pose[2],
        )
        problem.solve(STEPS)
    turn, east, north = problem.value(pose)
    shift = pivot - np.exp(-1j * turn) * (pivot + UNIT * (east + 1j * north))
    left = (apart.min(axis=1)[owners[:count] == row] for row in range(len(ids)))
    return Registration(
        Similarity(-turn, np.array([shift.real, shift.imag, 0])),
        dict(zip(ids.tolist(), np.exp(problem.value(logs)).tolist(), strict=True)),
        {id: float(np.percentile(own, 60)) for id, own in zip(ids.tolist(), left, strict=True)},
    )

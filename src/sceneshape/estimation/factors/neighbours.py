"""What ties the distances of two walls: a corner, windows of one size, and what hides what."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.hypotheses.partition import Corner
from sceneshape.estimation.lattice import BOTTOM, TOP, Lattice
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.linearisation import Variables
from sceneshape.estimation.solver import Relation
from sceneshape.estimation.unknowns import Unknowns, log_height, on_wall

CORNER_SIGMA, CORNER_BEARING_SIGMA = 0.004, 0.003
MEET_WITHIN = 0.025  # of the range
SAME_SIZE_SIGMA = 0.025
SAME_SIZE_LIKELY = {True: 0.85, False: 0.4}  # on one building, and on two
FEWEST_ALIKE = 2
MOST_SHARED = 8  # kinds of window that are compared between walls
BEHIND, BEHIND_SIGMA, ONE_BUILDING_SIGMA = 0.02, 0.01, 0.2  # shares of the range


def suppose_corner(unknowns: Unknowns, corner: Corner) -> None:
    """Two walls meet where they touch in the photo: ``log(left range / right range) = 0``."""
    relation, variables = _meeting(unknowns, corner)
    unknowns.problem.suppose(relation, **variables)


def meet(unknowns: Unknowns, corner: Corner) -> bool:
    """Whether two walls, as now estimated, do meet."""
    relation, variables = _meeting(unknowns, corner)
    gap = relation.gap(**{name: unknowns.problem.value(own) for name, own in variables.items()})
    return bool(abs(gap[0]) < np.hypot(MEET_WITHIN, 2 * relation.sigma))


def _meeting(unknowns: Unknowns, corner: Corner) -> tuple[Relation, Variables]:
    partition = unknowns.partition
    sectors = partition.sectors[corner.left], partition.sectors[corner.right]
    bearing = sectors[0].stop
    pixel = partition.pixels(np.array([bearing]))

    def gap(lens: Lens, left: Arc, right: Arc) -> Array:
        return np.asarray(np.log(on_wall(lens, left, pixel)[1] / on_wall(lens, right, pixel)[1]))

    slants = np.tan([sector.arc.azimuth_at(bearing) + bearing for sector in sectors])
    sigma = np.hypot(CORNER_SIGMA, CORNER_BEARING_SIGMA * min(np.ptp(slants), 20))
    name = f"walls {corner.left} and {corner.right} meet"
    left, right = unknowns.walls([corner.left]), unknowns.walls([corner.right])
    relation = Relation(name, gap, sigma, corner.likely, 0.8, hedged=True)
    return relation, {"lens": unknowns.lens, "left": left, "right": right}


def suppose_same_sizes(unknowns: Unknowns, lattice: Lattice) -> None:
    """Windows that look the same on two walls have one height: ``log(one / other) = 0``."""
    walls = unknowns.partition.locate(lattice.centres)
    known = np.flatnonzero((walls >= 0) & (lattice.kinds >= 0))
    keys = np.stack([lattice.kinds[known], walls[known]], axis=1)
    groups = [known[(keys == key).all(axis=1)] for key in np.unique(keys, axis=0)]
    pairs = [
        (a, b)
        for a, b in combinations([group for group in groups if len(group) >= FEWEST_ALIKE], 2)
        if lattice.kinds[a[0]] == lattice.kinds[b[0]]
    ]
    for a, b in sorted(pairs, key=lambda pair: -min(map(len, pair)))[:MOST_SHARED]:
        _suppose_same_size(unknowns, lattice.sides[a], lattice.sides[b], walls[[a[0], b[0]]])


def _suppose_same_size(unknowns: Unknowns, first: Array, second: Array, walls: Array) -> None:
    def gap(lens: Lens, one: Arc, other: Arc) -> Array:
        a, b = (
            log_height(lens, wall, sides[:, TOP], sides[:, BOTTOM]).mean(axis=1, keepdims=True)
            for wall, sides in ((one, first), (other, second))
        )
        return np.asarray(a - b)

    buildings = {unknowns.partition.sectors[wall].building for wall in walls}
    name, likely = f"walls {walls} have windows of one size", SAME_SIZE_LIKELY[len(buildings) == 1]
    unknowns.problem.suppose(
        Relation(name, gap, SAME_SIZE_SIGMA, likely, 0.8, hedged=True),
        lens=unknowns.lens,
        one=unknowns.walls(walls[:1]),
        other=unknowns.walls(walls[1:]),
    )


def observe_order(unknowns: Unknowns) -> None:
    """A wall that is seen above another is behind it: ``min(log(upper / lower) - 0.02, 0) = 0``.

    A roof between them adds to that. Two walls of one building are also near each other where
    they touch in the photo.
    """
    sectors, rows = unknowns.partition.sectors, []
    for (i, one), (j, other) in combinations(enumerate(sectors), 2):
        start, stop = max(one.start, other.start), min(one.stop, other.stop)
        if start <= stop:
            facts = start < stop, one.building == other.building, other.setback * (start < stop)
            rows += [(i, j, start + share * (stop - start), *facts) for share in (0.25, 0.75)]
    firsts, seconds, bearings, stacked, together, roofs = np.reshape(rows, (-1, 6)).T
    pixels = unknowns.partition.pixels(bearings)

    def residuals(lens: Lens, lower: Arc, upper: Arc) -> Array:
        gap = np.log(on_wall(lens, upper, pixels)[1] / on_wall(lens, lower, pixels)[1])
        behind = stacked * np.minimum(gap - BEHIND - roofs / 2, 0) / BEHIND_SIGMA
        return np.stack([behind, together * (gap - roofs) / ONE_BUILDING_SIGMA], axis=1)

    lower, upper = unknowns.walls(firsts.astype(int)), unknowns.walls(seconds.astype(int))
    unknowns.problem.observe(
        "order", residuals, 8.0, 0.5, lens=unknowns.lens, lower=lower, upper=upper
    )

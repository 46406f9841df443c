"""The user's lengths on walls: ``log length + log unit = log metres``.

The unit is free, so this only says how the lengths compare. See `estimation.scale` for the metres.
"""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.unknowns import Unknowns, on_wall
from sceneshape.hints import Hints
from sceneshape.perception.percept import Region

LENGTH_SIGMA = 0.01


def observe_lengths(unknowns: Unknowns, hints: Hints, cells: Cells) -> None:
    ends = np.reshape([length.line for length in hints.lengths], (-1, 2, 2))
    walls = unknowns.partition.locate(ends.reshape(-1, 2)).reshape(-1, 2)
    usable = ((walls >= 0) & (cells.at(ends)[..., Region.GROUND] < 0.8)).all(axis=1)
    if usable.sum() < 2:
        return
    metres = np.array([length.metres for length in hints.lengths])[usable]
    ends, walls, problem = ends[usable], walls[usable], unknowns.problem

    def residuals(lens: Lens, first: Arc, second: Arc, log_unit: Array) -> Array:
        u0, r0, z0 = on_wall(lens, first, ends[:, 0])
        u1, r1, z1 = on_wall(lens, second, ends[:, 1])
        square = r0 * r0 + r1 * r1 - 2 * r0 * r1 * np.cos(u1 - u0) + (z1 - z0) ** 2
        return np.asarray((np.log(square + 1e-12) / 2 + log_unit - np.log(metres)) / LENGTH_SIGMA)

    problem.observe(
        "given lengths",
        residuals,
        lens=unknowns.lens,
        first=unknowns.walls(walls[:, 0]),
        second=unknowns.walls(walls[:, 1]),
        log_unit=problem.add("log unit of the lengths", problem.value(unknowns.log_scale), 10.0),
    )

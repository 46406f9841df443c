"""The variables of the joint fit.

Lengths are in camera heights, so that the photo's geometry and its scale stay apart.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.hypotheses.partition import Partition
from sceneshape.estimation.lens import Lens, LensUnknowns
from sceneshape.estimation.slopes import Slopes
from sceneshape.estimation.solver import Problem
from sceneshape.estimation.variable import Variable, joint


@dataclass(frozen=True, eq=False)
class Unknowns:
    problem: Problem
    partition: Partition
    optics: LensUnknowns
    azimuths: Variable[Array]  # (walls,)
    bends: Variable[Array]  # (walls,)
    log_distances: Variable[Array]  # (walls,)
    street: Slopes  # its heading and reach are constants of the fit
    slopes: Variable[Array]  # (3,) along, across and curve
    log_scale: Variable[Array]  # of the camera's height in metres

    @property
    def camera(self) -> Camera:
        """The camera as now estimated."""
        return self.optics.camera(self.problem)

    @property
    def lens(self) -> Variable[Lens]:
        return self.optics.lens

    @property
    def ground(self) -> Variable[Slopes]:
        def build(along: Array, across: Array, curve: Array) -> Slopes:
            return replace(self.street, along=along, across=across, curve=curve)

        return joint(build, self.slopes[0], self.slopes[1], self.slopes[2])

    def shapes(self, walls: ArrayLike) -> Variable[Arc]:
        """The walls (n,) at a distance of 1, for factors that concern directions alone."""
        rows, start = np.asarray(walls), self.partition.arcs(walls)

        def build(azimuth: Array, bend: Array) -> Arc:
            return Arc(azimuth, bend, start.anchor, start.curved)

        return joint(build, self.azimuths[rows], self.bends[rows])

    def walls(self, walls: ArrayLike) -> Variable[Arc]:
        """The walls (n,) at their distances."""

        def build(shape: Arc, log_distance: Array) -> Arc:
            return Arc(shape.azimuth, shape.bend, shape.anchor, shape.curved, np.exp(log_distance))

        return joint(build, self.shapes(walls), self.log_distances[np.asarray(walls)])


def on_wall(lens: Lens, wall: Arc, pixels: Array) -> tuple[Array, Array, Array]:
    """The bearing, range and height at which pixels (n, 2) lie on their walls."""
    bearing, rise = lens.polar(pixels)
    distance = wall.range(bearing)
    return bearing, distance, distance * rise


def log_height(lens: Lens, wall: Arc, tops: Array, bottoms: Array) -> Array:
    """The logarithm of the difference in height between pixels (n, 2) of walls."""
    heights = on_wall(lens, wall, tops)[2] - on_wall(lens, wall, bottoms)[2]
    return np.asarray(np.log(abs(heights) + 1e-9))

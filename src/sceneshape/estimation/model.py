"""The unknowns of the joint fit, and everything that they are fitted to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.estimation.arcs import local_azimuth, relative_range
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import Edges
from sceneshape.estimation.ground import Ground
from sceneshape.estimation.lattice import Lattice
from sceneshape.estimation.lens import CameraPrior, Lens
from sceneshape.estimation.partition import Partition
from sceneshape.estimation.solver import Problem
from sceneshape.hints import Hints


@dataclass(frozen=True, eq=False)
class Observations:
    prior: CameraPrior
    cells: Cells
    edges: Edges  # detected lines and the user's
    lattice: Lattice
    standing: Detections  # accepted cars, people and trees
    hints: Hints


@dataclass(frozen=True, eq=False)
class Model:
    """Indices of the unknowns in `problem`.

    Lengths are in camera heights, so that the photo's geometry and its scale stay apart.
    """

    problem: Problem
    prior: CameraPrior
    partition: Partition
    street: Ground  # its heading and reach are constants of the fit
    lens: Array  # (6,) see `sceneshape.estimation.lens`
    azimuths: Array  # (walls,)
    bends: Array  # (walls,)
    distances: Array  # (walls,) logarithms
    slopes: Array  # (3,) the ground's along, across and curve
    scale: int  # the logarithm of the camera's height in metres

    @property
    def camera(self) -> Camera:
        """The camera as now estimated."""
        return self.prior.camera_at(self.problem.values[self.lens])

    def ground(self, *slopes: Array) -> Ground:
        """The ground with these slopes, or as now estimated."""
        values = slopes or self.problem.values[self.slopes]
        return Ground(self.street.heading, self.street.reach, *values)

    def on_walls(self, walls: Array) -> OnWalls:
        return OnWalls(self, walls)

    def on_pairs(self, first: ArrayLike, second: ArrayLike) -> OnPairs:
        return OnPairs(self.on_walls(np.asarray(first)), self.on_walls(np.asarray(second)))


class OnWalls:
    """For terms whose n observations each lie on one of the walls (n,).

    A term lists `unknowns` first, and passes the values that it gets for them to `view`.
    """

    def __init__(self, model: Model, walls: Array) -> None:
        sectors = model.partition.sectors
        self._prior = model.prior
        self._anchor = np.array([sector.anchor for sector in sectors])[walls]
        self._curved = np.array([sector.bend != 0 for sector in sectors], bool)[walls]
        own = model.azimuths[walls], model.bends[walls], model.distances[walls]
        self.unknowns: list[Array | int] = [*model.lens, *own]

    def view(self, *values: Array) -> WallView:
        return WallView(self._prior.lens(*values[:6]), self._anchor, self._curved, *values[6:9])


class OnPairs:
    """The same for observations that each concern two walls."""

    def __init__(self, first: OnWalls, second: OnWalls) -> None:
        self._first, self._second = first, second
        self.unknowns = [*first.unknowns, *second.unknowns[6:]]

    def views(self, *values: Array) -> tuple[WallView, WallView]:
        return self._first.view(*values), self._second.view(*values[:6], *values[9:])


@dataclass(frozen=True, eq=False)
class WallView:
    """A batch of lenses, and of walls (batch, n) seen through them."""

    lens: Lens
    anchor: Array
    curved: Array
    azimuth: Array
    bend: Array
    log_distance: Array

    def range(self, bearing: Array) -> Array:
        relative = relative_range(self.azimuth, self.bend, self.anchor, self.curved, bearing)
        return np.asarray(np.exp(self.log_distance) * relative)

    def azimuth_at(self, bearing: Array) -> Array:
        return local_azimuth(self.azimuth, self.bend, self.anchor, bearing)

    def locate(self, pixels: Array) -> tuple[Array, Array, Array]:
        """The bearing, range and height at which pixels (n, 2) lie on their walls."""
        bearing, rise = self.lens.polar(pixels)
        distance = self.range(bearing)
        return bearing, distance, distance * rise

    def height(self, tops: Array, bottoms: Array) -> Array:
        """The logarithm of the difference in height between pixels (n, 2)."""
        return np.asarray(np.log(abs(self.locate(tops)[2] - self.locate(bottoms)[2]) + 1e-9))

"""The result of the joint fit: camera, walls and ground, in the level frame and in metres."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Extrusion, Plane
from sceneshape.estimation.arcs import incidence_sine, local_azimuth, relative_range
from sceneshape.estimation.ground import Ground
from sceneshape.estimation.lens import level_points
from sceneshape.estimation.partition import Corner

FEWEST_POINTS = 6  # of support, for a wall to count as measured
ARC_PIECE = np.radians(4.0)  # of turn, between the points of a curved wall


@dataclass(frozen=True, eq=False)
class Wall:
    """A line or an arc in plan (see `arcs`), between two bearings."""

    start: float
    stop: float
    anchor: float
    azimuth: float
    bend: float
    curved: bool  # how `distance` is meant; such a wall may still have come out with no bend
    distance: float
    raised: bool  # seen above another wall
    normal_sigma_deg: float
    distance_sigma: float
    support: Array  # (n, 2) the pixels that measured it

    def ranges(self, bearings: Array) -> Array:
        shape = self.azimuth, self.bend, self.anchor, self.curved
        return self.distance * relative_range(*shape, bearings)

    def normals(self, bearings: Array) -> Array:
        """(n, 3) in the level frame."""
        azimuths = local_azimuth(self.azimuth, self.bend, self.anchor, bearings)
        return np.stack([np.sin(azimuths), -np.cos(azimuths), 0 * azimuths], axis=-1)

    def form(self, camera: Camera) -> Plane | Extrusion:
        bearings = np.linspace(self.start, self.stop, 200)
        if self.bend:
            met = abs(incidence_sine(self.azimuth, self.bend, self.anchor, bearings)) < 0.995
            bearings = bearings[met] if met.sum() > 1 else bearings
            turned = local_azimuth(self.azimuth, self.bend, self.anchor, bearings)
            turned = abs(turned - turned[0])
            steps = np.linspace(0, turned[-1], int(turned[-1] / ARC_PIECE) + 3)
            bearings = np.interp(steps, turned, bearings)
        points = level_points(bearings, 0 * bearings, self.ranges(bearings)) @ camera.level
        if self.bend:
            return Extrusion(camera.up, points)
        best = int(np.cos(self.azimuth + bearings).argmax())
        return Plane.through(points[best], self.normals(bearings[best]) @ camera.level)


@dataclass(frozen=True, eq=False)
class Structure:
    camera: Camera
    walls: tuple[Wall, ...]
    corners: tuple[Corner, ...]  # at which walls meet
    above: shapely.Geometry  # the pixels that belong to raised walls
    ground: Ground
    ground_measured: bool  # whether anything in the photo tells its slope
    ground_sigma_deg: float
    height_sigma: float  # of the camera's height, as a share, beside the main wall's distance

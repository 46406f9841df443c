"""The ground: a plane that may climb and lean, and may curve over a crest or through a dip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Extrusion, Plane
from sceneshape.estimation.arcs import Value

FARTHEST = 120.0  # camera heights: beyond this, a pixel's error is larger than the distance


@dataclass(frozen=True, eq=False)
class Ground:
    """In the level frame. Slopes and heights may be batches, as in a fit."""

    heading: float  # the street's bearing
    reach: float  # how far along the street it may curve; beyond, it runs straight
    along: Value = 0.0  # the slope along the street, below the camera
    across: Value = 0.0  # the slope to the street's right
    curve: Value = 0.0  # what the slope along the street gains over `reach`
    drop: float = 1.0  # the camera's height above it

    def height(self, bearing: Value, distance: Value) -> Array:
        """The ground's Z at this bearing and range."""
        ahead = distance * np.cos(bearing - self.heading)
        aside = distance * np.sin(bearing - self.heading)
        bent = np.clip(ahead, 0, self.reach)
        curving = self.curve * bent * (ahead - bent / 2) / self.reach
        return np.asarray(self.along * ahead + self.across * aside + curving - self.drop)

    def slope(self, bearing: Value, ahead: Value = 0.0) -> Array:
        """The rise per metre toward a bearing, at some distance along the street."""
        along = self.along + self.curve * np.clip(ahead / self.reach, 0, 1)
        turn = bearing - self.heading
        return np.asarray(along * np.cos(turn) + self.across * np.sin(turn))

    def horizon(self, bearings: Array) -> Array:
        """The highest rise (n,) at which the ground is seen, no further than FARTHEST."""
        ranges = self.drop * np.geomspace(2, FARTHEST, 24)[:, None]
        return np.asarray((self.height(bearings, ranges) / ranges).max(axis=0))

    def ranges(self, camera: Camera, pixels: Array) -> Array:
        """The horizontal range (n,) of the ground at pixels (n, 2), at most FARTHEST."""
        rays = camera.rays(pixels)
        depths = self.form(camera).intersect(rays)[0]
        ranges = depths * np.linalg.norm(rays @ camera.level[:2].T, axis=-1)
        return np.asarray(np.minimum(ranges, FARTHEST * self.drop))

    def form(self, camera: Camera) -> Plane | Extrusion:
        sine, cosine = np.sin(self.heading), np.cos(self.heading)
        aside = np.array([cosine, -sine, self.across]) @ camera.level
        ahead = np.linspace(0, 1.1 * self.reach, 23) if self.curve else np.array([0.0, 1.0])
        heights = self.height(self.heading, ahead)
        if self.curve:  # the far side of a crest is out of sight
            seen = int(np.arctan2(heights, ahead).argmax()) + 1
            ahead, heights = ahead[:seen], heights[:seen]
        points = np.stack([ahead * sine, ahead * cosine, heights], axis=1) @ camera.level
        if self.curve and len(points) > 2:
            return Extrusion(aside / np.linalg.norm(aside), points)
        return Plane.through(points[0], np.cross(aside, points[-1] - points[0]))

"""What the parts of a street share while they are drawn, and the record that they leave."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Extrusion, Form, Plane
from sceneshape.perception.percept import Region
from sceneshape.synthetic.raster import Canvas
from sceneshape.synthetic.weather import Shadows, Weather

GROUND = 1  # the ground's owner
BEND_START, BEND_END = 8.0, 40.0  # metres ahead between which a street crests or dips


@dataclass(frozen=True)
class Terrain:
    """Ground that rises straight ahead of the camera, and perhaps bends."""

    camera_height: float
    gradient_percent: float
    crest_percent: float  # the gradient that it loses along its bend; negative for a dip

    @property
    def profile(self) -> Array:
        """(N, 2) distances ahead and heights, in the level frame."""
        bend = np.linspace(BEND_START, BEND_END, 17 if self.crest_percent else 0)
        ahead = np.r_[-60, bend, 900]
        bent = np.clip(ahead, BEND_START, BEND_END) - BEND_START
        lost = bent**2 / 2 / (BEND_END - BEND_START) + np.maximum(ahead - BEND_END, 0)
        rise = (self.gradient_percent * ahead - self.crest_percent * lost) / 100
        return np.stack([ahead, rise - self.camera_height], axis=1)

    def lift(self, plan: Array) -> Array:
        """The points (..., 3) of the ground at places (..., 2)."""
        ahead, heights = self.profile.T
        return np.concatenate([plan, np.interp(plan[..., 1:], ahead, heights)], axis=-1)


@dataclass(frozen=True, eq=False)
class Body:
    """An owner of pixels: a surface, or an object that stands free."""

    region: Region
    form: Form | None  # in the camera frame; None for the sky
    shape: str = "flat"


@dataclass(frozen=True, eq=False)
class Thing:
    """An object, in the level frame."""

    class_name: str
    owner: int  # its own, or that of the wall in which it lies
    group: int  # the same for all objects of one texture
    hull: Array  # (K, 3) points whose picture spans its box
    parts: Array | None  # (8, 3); None where they are those of its box
    position: Array
    normal: Array
    size: tuple[float, float]
    pose: int = 0
    samples: int = 0  # that a free object would cover if nothing hid it


@dataclass(frozen=True, eq=False)
class Front:
    """A wall with openings, in the level frame."""

    owner: int
    foot: Array  # (K, 3) its line on the ground, from left to right
    top: float  # the height of its eaves
    storeys: int
    bays: int
    width: float
    window_to_wall: float
    things: range  # its openings


@dataclass(eq=False)
class Stage:
    canvas: Canvas
    terrain: Terrain
    weather: Weather
    shadows: Shadows
    bodies: list[Body] = field(default_factory=lambda: [Body(Region.SKY, None)])
    things: list[Thing] = field(default_factory=list)
    fronts: list[Front] = field(default_factory=list)
    _planes: dict[tuple[float, ...], int] = field(default_factory=dict)

    @property
    def camera(self) -> Camera:
        return self.canvas.camera

    def add(self, body: Body) -> int:
        """The new body's number as an owner."""
        self.bodies.append(body)
        return len(self.bodies) - 1

    def plane(self, point: Array, normal: Array) -> Plane:
        return Plane.through(point @ self.camera.level, normal @ self.camera.level)

    def upright(self, plan: Array, smooth: bool) -> Extrusion:
        """The vertical surface over a polyline (K, 2)."""
        return Extrusion(self.camera.up, plan @ self.camera.level[:2], smooth)

    def flat_owner(self, region: Region, point: Array, normal: Array) -> int:
        """The owner of a plane. Neighbouring houses in one plane share a wall."""
        key = (region, *np.round([*normal, normal @ point], 4).tolist())
        if key not in self._planes:
            self._planes[key] = self.add(Body(region, self.plane(point, normal)))
        return self._planes[key]

    def density(self, points: Array) -> float:
        """About how many pixels a metre covers at the nearest of points (K, 3) that is in view."""
        seen = points @ self.canvas.matrix.T
        inside = (seen @ self.canvas.frustum.T > 0).all(axis=1)
        nearest = seen[inside, 2].min() if inside.any() else np.linalg.norm(points, axis=1).mean()
        return float(self.camera.focal / nearest)

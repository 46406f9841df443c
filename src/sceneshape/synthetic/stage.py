"""What the parts of a street share while they are drawn, and the record that they leave."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Extrusion, Form, Plane
from sceneshape.perception.percept import Region
from sceneshape.synthetic.paint import Colour
from sceneshape.synthetic.raster import Canvas, Picture, polygon_normals
from sceneshape.synthetic.weather import Shadows, Weather

UP = np.array([0.0, 0.0, 1.0])
BOX = np.array(list(np.ndindex(2, 2, 2)))  # the corners of the unit cube
GROUND = 1  # the ground's owner
EXTENT = 900.0  # metres from the origin to the ground's edges

Paint = Colour | Callable[[], Array]


def at_height(plan: Array, height: float) -> Array:
    """The points (..., 3) over places (..., 2)."""
    return np.concatenate([plan, np.full((*plan.shape[:-1], 1), height)], axis=-1)


@dataclass(frozen=True)
class Terrain:
    """Ground that rises along the world's Y axis and perhaps bends, and the camera's place on it.

    The world frame has Z up and its origin on the ground.
    """

    camera_height: float
    gradient_percent: float
    crest_percent: float  # the gradient that it loses along its bend; negative for a dip
    bend: tuple[float, float] = (8.0, 40.0)  # the Y between which it crests or dips
    position: tuple[float, float] = (0.0, 0.0)  # the camera's, in the world
    heading_deg: float = 0.0  # the camera's, clockwise from Y

    @cached_property
    def _rises(self) -> Array:
        start, end = self.bend
        ahead = np.r_[-EXTENT, np.linspace(start, end, 17 if self.crest_percent else 0), EXTENT]
        bent = np.clip(ahead, start, end) - start
        lost = bent**2 / 2 / (end - start) + np.maximum(ahead - end, 0)
        return np.stack([ahead, (self.gradient_percent * ahead - self.crest_percent * lost) / 100])

    @cached_property
    def eye(self) -> float:
        """The camera's height in the world."""
        return self.camera_height + float(np.interp(self.position[1], *self._rises))

    @cached_property
    def profile(self) -> Array:
        """(N, 2) the world's Y, and the ground's height there in the level frame."""
        return np.asarray(self._rises.T - (0, self.eye))

    @cached_property
    def turn(self) -> Array:
        """The (2, 2) rotation from the level frame's plan to the world's."""
        cos, sin = np.cos(np.radians(self.heading_deg)), np.sin(np.radians(self.heading_deg))
        return np.array([[cos, sin], [-sin, cos]])

    def to_level(self, plan: Array) -> Array:
        """Where places (..., 2) of the world lie in the level frame."""
        return np.asarray((plan - self.position) @ self.turn)

    def lift(self, plan: Array) -> Array:
        """The points (..., 3) of the ground at places (..., 2), both in the level frame."""
        y = plan @ self.turn[1:].T + self.position[1]
        return np.concatenate([plan, np.interp(y, *self.profile.T)], axis=-1)

    def stance(self, place: Array, heading: Array) -> tuple[Array, Array]:
        """The foot (3,) of a vehicle, and its axes (3, 3): forward, left and up."""
        aside = np.array([-heading[1], heading[0]])
        foot, *around = self.lift(place + np.array([0 * aside, heading, aside]))
        forward = unit(around[0] - foot)
        up = unit(np.cross(forward, around[1] - foot))
        return foot, np.array([forward, np.cross(up, forward), up])


@dataclass(frozen=True, eq=False)
class Body:
    """An owner of pixels: a surface, or an object that stands free."""

    region: Region
    form: Form | None  # in the camera frame; None for the sky
    shape: str = "flat"
    host: int = 0  # the owner of the wall or roof that carries it, if it is a balcony or a dormer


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
    building_faces: dict[int, slice] = field(default_factory=dict)  # by the building's id
    _planes: dict[tuple[float, ...], int] = field(default_factory=dict)

    @property
    def camera(self) -> Camera:
        return self.canvas.camera

    def add(self, body: Body) -> int:
        """The new body's number as an owner."""
        self.bodies.append(body)
        return len(self.bodies) - 1

    def add_flat(self, region: Region, point: Array, normal: Array, host: int = 0) -> int:
        """The number of a new body whose form is a plane."""
        return self.add(Body(region, self.plane(point, normal), host=host))

    def fill(self, polygon: Array, owner: int, colour: Colour) -> int:
        """Draw a convex polygon (K, 3) in one lit colour. Returns the samples that it covers."""
        normal = polygon_normals(polygon)
        if normal @ polygon[0] >= 0:
            return 0
        return self.canvas.draw(polygon, owner, None, self.weather.light(normal) * colour)

    def panel(self, corner: Array, across: Array, up: Array, owner: int, paint: Paint) -> int:
        """Draw a lit parallelogram from its bottom left corner, in a colour or with a picture."""
        (ax, ay, az), (bx, by, bz) = across.tolist(), up.tolist()
        normal = np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
        if normal @ corner >= 0:
            return 0
        polygon = np.array([corner, corner + across, corner + across + up, corner + up])
        light = self.weather.light(unit(normal))
        if callable(paint):
            return self.canvas.draw(polygon, owner, Picture(paint, corner + up, across, -up), light)
        return self.canvas.draw(polygon, owner, None, light * paint)

    def box(self, corner: Array, edges: Array, owner: int, paints: Sequence[Paint]) -> int:
        """Draw a box with right-handed edges (3, 3), and a paint for the faces across each."""
        (x, y, z), (end, side, top) = edges, paints
        if not self.canvas.in_view(corner + BOX @ edges):
            return 0
        faces = (
            (corner, x, z, side), (corner + x + y, -x, z, side), (corner + x, y, z, end),
            (corner + y, -y, z, end), (corner + z, x, y, top), (corner + y, x, -y, top),
        )  # fmt: skip
        return sum(self.panel(start, a, b, owner, paint) for start, a, b, paint in faces)

    def plane(self, point: Array, normal: Array) -> Plane:
        return Plane.through(point @ self.camera.level, normal @ self.camera.level)

    def upright(self, plan: Array, smooth: bool) -> Extrusion:
        """The vertical surface over a polyline (K, 2)."""
        return Extrusion(self.camera.up, plan @ self.camera.level[:2], smooth)

    def flat_owner(self, region: Region, point: Array, normal: Array) -> int:
        """The owner of a plane. Neighbouring houses in one plane share a wall."""
        key = (region, *np.round([*normal, normal @ point], 4).tolist())
        if key not in self._planes:
            self._planes[key] = self.add_flat(region, point, normal)
        return self._planes[key]

    def density(self, points: Array) -> float:
        """About how many pixels a metre covers at the nearest of points (K, 3) that is in view."""
        seen = points @ self.canvas.matrix.T
        inside = (seen @ self.canvas.frustum.T > 0).all(axis=1)
        nearest = seen[inside, 2].min() if inside.any() else np.linalg.norm(points, axis=1).mean()
        return float(self.camera.focal / nearest)

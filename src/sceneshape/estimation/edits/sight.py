"""From the pixels and the plan points of edits to the world."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.errors import InputError
from sceneshape.core.forms import FAR
from sceneshape.core.points import Point
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.surfaces import ground_form
from sceneshape.edits import Edit
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.wall import Wall

FARTHEST = FAR / 2


class EditError(InputError):
    """An edit that cannot hold."""

    number = 0  # its place among the edits, counted from 1
    reason = ""


@contextmanager
def applying(edit: Edit, index: int) -> Iterator[None]:
    """Name the edit in the error that it causes."""
    try:
        yield
    except EditError as refusal:
        error = EditError(f"edit {index + 1} ({edit.name}) cannot hold: {refusal}")
        error.number, error.reason = index + 1, str(refusal)
        raise error from None


@dataclass(frozen=True)
class Sight:
    """The lines of sight of a scene's camera."""

    scene: Reconstruction

    @property
    def eye(self) -> Array:
        return self.scene.pose.position

    @property
    def ground(self) -> Ground:
        assert self.scene.site.ground, "a fitted site has a ground"
        return self.scene.site.ground

    @property
    def plan_axes(self) -> Array:
        """(2, 2) the steps in the world for the two coordinates of an edit's plan point."""
        axes = self.scene.camera.level[:2] @ self.scene.pose.rotation.T
        return np.asarray(axes[:, :2] * self.eye_height)

    @property
    def eye_height(self) -> float:
        return float(abs(self.eye[2] - self.ground.height(self.eye)))

    def ray(self, pixel: Point) -> Array:
        """(3,) in the world."""
        return np.asarray(self.scene.pose.rotation @ self.scene.camera.rays(pixel))

    def pixels(self, points: Array) -> Array:
        """The pixels (..., 2) of world points (..., 3)."""
        return self.scene.camera.sight(self.scene.pose.to_camera(points))

    def place(self, pixel: Point | None, plan: Point | None = None) -> Array:
        """(2,) the place in plan of a pixel of the ground, or of an edit's plan point."""
        if pixel is not None:
            form = ground_form(self.ground, self.scene.pose)
            depth = float(form.intersect(self.scene.camera.rays(pixel))[0])
            if depth > FARTHEST:
                raise EditError("the ground does not reach that high in the photo")
            return np.asarray((self.eye + depth * self.ray(pixel))[:2])
        offset = np.asarray(plan) @ self.plan_axes
        if np.hypot(*offset) > FARTHEST:
            raise EditError("that is too far from the camera")
        return np.asarray(self.eye[:2] + offset)

    def at_height(self, pixel: Point, z: float) -> Array:
        """(2,) the place in plan at which a pixel's ray has this Z."""
        ray, rise = self.ray(pixel), z - self.eye[2]
        if ray[2] * rise <= 0 or abs(rise) > FARTHEST * abs(ray[2]):
            raise EditError("level eaves cannot pass through that point: it is past the horizon")
        return np.asarray((self.eye + ray * rise / ray[2])[:2])

    def on_wall(self, pixel: Point, wall: Wall) -> Array:
        """(3,) where a pixel's ray meets a wall, which goes on past its ends."""
        depths, beyond = self._crossings(pixel, wall)
        best = np.lexsort([depths, beyond])[0]
        if not np.isfinite(beyond[best]):
            raise EditError("the wall does not reach that point, however long it is")
        return np.asarray(self.eye + depths[best] * self.ray(pixel))

    def find(
        self, buildings: Iterable[Building], id: int, at: Point | None
    ) -> tuple[Building, Wall]:
        """The wall `id` if it lies in the direction of the pixel, or else the nearest that does."""
        walls = [(building, wall) for building in buildings for wall in building.walls]
        named = [pair for pair in walls if pair[1].id == id]
        if named and (at is None or self.depth(at, named[0][1]) < np.inf):
            return named[0]
        depths = [self.depth(at, wall) for _, wall in walls] if at else []
        if min(depths, default=np.inf) == np.inf:
            raise EditError(f"its wall, {id}, is no longer there")
        return walls[int(np.argmin(depths))]

    def depth(self, pixel: Point, wall: Wall) -> float:
        """The depth at which a pixel's ray crosses a wall in plan; infinite if it does not."""
        depths, beyond = self._crossings(pixel, wall)
        return float(depths[beyond == 0].min(initial=np.inf))

    def _crossings(self, pixel: Point, wall: Wall) -> tuple[Array, Array]:
        """For each flat piece: the ray's depth at its line, and the metres beyond its ends."""
        ray, starts, steps = self.ray(pixel)[:2], wall.path[:-1], np.diff(wall.path, axis=0)
        normals, offsets = steps[:, ::-1] * (1, -1), starts - self.eye[:2]
        slants = normals @ ray
        depths = np.vecdot(normals, offsets) / np.where(slants == 0, 1e-12, slants)
        along = np.vecdot(depths[:, None] * ray - offsets, unit(steps))
        beyond = np.maximum(np.maximum(-along, along - np.hypot(*steps.T)), 0)
        return depths, np.where((depths > 0) & (depths < FARTHEST), beyond, np.inf)

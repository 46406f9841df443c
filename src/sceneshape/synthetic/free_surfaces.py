"""Scenes of given surfaces, for tests of what is derived from them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sceneshape.core.camera import Camera
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.things import things_of
from sceneshape.derived.world import to_world_frame
from sceneshape.model.site import Site
from sceneshape.model.surface import Surface
from sceneshape.model.view import View
from sceneshape.scene import Scene


def from_surfaces(photo: Photo, camera: Camera, surfaces: Iterable[Surface], **seen: Any) -> Scene:
    """A site of free surfaces alone, in the world frame. `seen` are further fields of its view."""
    view = View(photo, camera, Pose(camera.level), **seen)
    scene = Scene(view, Site(things=things_of(view), free_surfaces=tuple(surfaces)))
    return scene.moved(to_world_frame(scene))

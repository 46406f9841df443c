"""Things in the world for objects of which only the seen side is known."""

import numpy as np

from sceneshape.core.forms import Extrusion
from sceneshape.core.sizes import CAR_LENGTH, CAR_WIDTH
from sceneshape.model.thing import Thing
from sceneshape.model.view import SceneObject, View


def things_of(view: View) -> tuple[Thing, ...]:
    """One for each object that stands free."""
    return tuple(thing_of(id, seen, view) for id, seen in enumerate(view.objects) if seen.geometry)


def thing_of(id: int, seen: SceneObject, view: View) -> Thing:
    (width, height), along = seen.size, np.cross(view.camera.up, seen.normal)
    depth = width * CAR_WIDTH / CAR_LENGTH if seen.class_name == "car" else width
    if seen.class_name == "car" and isinstance(seen.geometry, Extrusion):
        along = max(np.diff(seen.geometry.points, axis=0), key=lambda side: side @ side)
        if np.linalg.norm(along) < (width + depth) / 2:  # only its front or its rear is seen
            along = np.cross(view.camera.up, along)
    x, y, _ = view.pose.rotation @ along
    place, size = view.pose.to_world(seen.position), np.array([width, depth, height])
    return Thing(id, seen.class_name, place, size, float(np.arctan2(y, x)))

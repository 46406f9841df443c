"""The objects that stand free in a view, as things in the world."""

import numpy as np

from sceneshape.core.forms import Extrusion
from sceneshape.core.sizes import CAR_LENGTH, CAR_WIDTH
from sceneshape.model.thing import Thing
from sceneshape.model.view import View


def things_of(view: View) -> tuple[Thing, ...]:
    things = []
    for index, seen in enumerate(view.objects):
        if seen.geometry is None:
            continue
        (width, height), along = seen.size, np.cross(view.camera.up, seen.normal)
        depth = width * CAR_WIDTH / CAR_LENGTH if seen.class_name == "car" else width
        if seen.class_name == "car" and isinstance(seen.geometry, Extrusion):
            along = max(np.diff(seen.geometry.points, axis=0), key=lambda side: side @ side)
            if np.linalg.norm(along) < (width + depth) / 2:  # only its front or its rear is seen
                along = np.cross(view.camera.up, along)
        x, y, _ = view.pose.rotation @ along
        place, size = view.pose.to_world(seen.position), np.array([width, depth, height])
        things.append(Thing(index, seen.class_name, place, size, float(np.arctan2(y, x))))
    return tuple(things)

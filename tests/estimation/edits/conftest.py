from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.edits.buildings import edit_buildings
from sceneshape.estimation.edits.details import edit_details
from sceneshape.hints import Hints
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Opening
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.thing import Thing
from sceneshape.model.view import View
from sceneshape.model.wall import Wall


def house(id, left, right, roof, openings=()):
    """Its front is 20 m ahead, and its walls are 101 to 104 for the id 0."""
    first = 100 * (id + 1)
    ring = np.array([[left, 20], [right, 20], [right, 28], [left, 28], [left, 20]], float)
    walls = [Wall(first + 1 + i, *ends) for i, ends in enumerate(pairwise(ring))]
    walls[0] = replace(walls[0], evidence=Evidence.INFERRED, openings=openings)
    block = Block(tuple(walls), 9.0, replace(roof, id=first), 0.0, Evidence.MEASURED)
    return Building(id, -2.0, (block,), 0.5, (0.0, 4.5), reason="fewer than 2 windows")


class Street:
    """Two houses and a car, before a camera that is 2 m above the ground."""

    def __init__(self):
        camera = replace(Camera.from_angles(1000, 800, 700, 10, 3), k1=-0.03)
        view = View(Photo(np.zeros((800, 1000, 3), np.uint8)), camera, Pose(camera.level))
        gable = Roof(0, "gable", 45.0, -np.pi / 2, evidence=Evidence.MEASURED)
        window = Opening(7, "window", (2, 3, 3, 5))
        houses = house(0, -11, -1, gable, (window,)), house(1, -1, 7, Roof(0))
        seen = shapely.MultiPolygon([shapely.box(-9, 5, 9, 20)])
        car = Thing(8, "car", np.array([3, 12, -2.0]), np.array([4, 2, 1.5]))
        site = Site(houses, Ground(np.array([0, 0, -2.0]), seen=seen), (car,))
        self.scene = Reconstruction(view, site)

    def pixel(self, x, y, height):
        return self.scene.camera.project(self.scene.pose.to_camera([x, y, height - 2])).tolist()

    def edited(self, *edits):
        scene = replace(self.scene, hints=Hints(edits=edits))
        buildings, storeys, _ = edit_buildings(scene, 1.0, ())
        return edit_details(scene.updated(buildings=buildings), storeys)


@pytest.fixture(scope="session")
def street():
    return Street()

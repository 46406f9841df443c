"""Balconies and dormers in the maps, against rays that are cast at their solids."""

from dataclasses import replace

import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.solid.building import building_solid, installation_solids
from sceneshape.derived.solid.shell import Solid, area_vectors
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Installation
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.view import View
from sceneshape.model.wall import Wall

PARTS = (
    Installation(20, "balcony", (1, 3, 4, 4), 1.2),
    Installation(21, "balcony", (6, 3, 10, 4), 1.2),  # which the neighbour hides in part
    Installation(22, "dormer", (2, 6.8, 4, 9), -0.8),
    Installation(23, "dormer", (7, 6.8, 9, 9), -0.8),
)


def house(id, bounds, eaves, roof, parts=()):
    corners = np.array(bounds, float)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    walls = [Wall(roof.id + 1 + i, corners[i], corners[(i + 1) % 4]) for i in range(4)]
    walls[0] = replace(walls[0], installations=parts)
    return Building(id, 0.0, (Block(tuple(walls), eaves, roof),))


def cast(scene, pixels):
    """The depth, the normal and the kind of face at each pixel (N, 2)."""
    solids = [s for b in scene.buildings for s in (building_solid(b), *installation_solids(b))]
    solid = Solid.join(solids)
    corners = scene.pose.to_camera(solid.vertices[solid.triangles])
    weights = np.linalg.pinv(corners.swapaxes(1, 2)) @ scene.camera.rays(pixels).T
    nearness = np.where((weights >= 0).all(axis=1), weights.sum(axis=1), 0)
    first, normals = nearness.argmax(axis=0), area_vectors(corners)
    kinds = np.array([label.kind for label in solid.labels])[solid.face[first]]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return 1 / nearness.max(axis=0).clip(1e-9), normals[first], kinds


@pytest.mark.parametrize(
    ("eye", "pitch"), [((13, -14, 1.6), 12), ((-2, -7, 1.6), 25), ((13, -16, 13), -22)]
)
def test_the_maps_show_balconies_and_dormers_where_the_solids_have_them(eye, pitch):
    camera = Camera.from_angles(640, 480, 400, pitch_deg=pitch)
    buildings = (
        house(0, (0, 0, 12, 8), 6, Roof(10, "gable", 45, -np.pi / 2), PARTS),
        house(1, (10, -5, 14, -3), 5, Roof(30)),
    )
    photo = Photo(np.zeros((480, 640, 3), np.uint8))
    view = View(photo, camera, Pose(camera.level, np.array(eye, float)))
    scene = Reconstruction(view, Site(buildings))
    y, x = np.mgrid[0:480:4, 0:640:4].reshape(2, -1)
    depths, normals, kinds = cast(scene, np.column_stack([x, y]) + 0.5)
    maps, numbers = scene.maps, scene.building_numbers(scene.maps)[y, x]
    right = abs(maps.depth[y, x] - depths) < 0.1
    right &= np.vecdot(maps.normals[y, x], normals) > 0.99
    for kind in ("balcony", "dormer"):
        own = (kinds == kind) & (depths < 100)
        assert own.sum() > 40
        assert right[own].mean() > 0.8
        assert (numbers[own] == 1).mean() > 0.95
    assert right[depths < 100].mean() > 0.95
    assert (~right[numbers == 2]).sum() <= 0.05 * (numbers == 2).sum()

"""What one photo finds on a wall, and the others do not."""

from dataclasses import replace

import numpy as np
import pytest

from sceneshape import Hints
from sceneshape.core.camera import Camera
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.hints import AddedObject
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Installation, Opening
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.view import View
from sceneshape.model.wall import Wall
from sceneshape.together.details import one_site

CAMERA = Camera.from_angles(320, 240, 240)
COMMON, LONE = Opening(0, "window", (5, 1, 6, 2.5)), Opening(1, "window", (1, 1, 2, 2.5))
BALCONY = Installation(2, "balcony", (0.5, 3, 3, 4), 1.0)


def photo(x, distance=12, openings=(COMMON,), installations=()):
    corners = np.array([(0, 0), (12, 0), (12, 8), (0, 8)], float)
    walls = [Wall(11 + i, corners[i], corners[(i + 1) % 4]) for i in range(4)]
    walls[0] = replace(walls[0], openings=openings, installations=installations)
    pose = Pose(CAMERA.level, np.array([x, -distance, 1.6]))
    view = View(Photo(np.zeros((240, 320, 3), np.uint8)), CAMERA, pose)
    return Reconstruction(view, Site((Building(0, 0.0, (Block(tuple(walls), 6, Roof(10)),)),)))


def merged(*scenes):
    wall = one_site(scenes)[0].buildings[0].walls[0]
    return len(wall.openings), len(wall.installations)


@pytest.fixture
def finder():
    return photo(4, openings=(COMMON, LONE), installations=(BALCONY,))


def test_three_photos_of_bare_wall_outvote_one_but_two_do_not(finder):
    assert merged(finder, photo(3), photo(5), photo(6)) == (1, 0)
    assert merged(finder, photo(3), photo(5)) == (2, 1)


@pytest.mark.parametrize(("x", "distance"), [(11, 12), (4, 30)], ids=["out of frame", "far"])
def test_a_photo_that_cannot_show_it_has_no_vote(finder, x, distance):
    assert merged(finder, *[photo(x, distance)] * 3) == (2, 1)


def test_a_window_that_the_user_added_stays(finder):
    hints = Hints(add=(AddedObject("window", (100, 102, 120, 132)),))
    assert merged(replace(finder, hints=hints), photo(3), photo(5), photo(6)) == (2, 0)

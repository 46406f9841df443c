from dataclasses import replace

import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import polygons
from sceneshape.core.photo import Photo
from sceneshape.derived.world import to_world_frame
from sceneshape.hints import Hints
from sceneshape.model.surface import Surface
from sceneshape.synthetic.free_surfaces import from_surfaces

CAMERA = Camera.from_angles(400, 300, 300, pitch_deg=8, roll_deg=-4)
# In the level frame: a wall 10 m long and 6 m high, and the ground 1.5 m below the camera.
LEFT, RIGHT, HIGH = np.array([-4, 14, -1.5]), np.array([4, 20, -1.5]), np.array([0, 0, 6])


def pixel(point):
    return CAMERA.project(np.asarray(point) @ CAMERA.level)


def surface(id, kind, corners):
    points = np.array(corners) @ CAMERA.level
    plane = Plane.through(points[0], np.cross(points[1] - points[0], points[2] - points[0]))
    outline = polygons(shapely.Polygon(pixel(corners)))
    return Surface(id, kind, plane, outline, plane.normal, 0.0, Evidence.MEASURED)


WALL = surface(1, "wall", [LEFT, RIGHT, RIGHT + HIGH, LEFT + HIGH])
GROUND = surface(0, "ground", [LEFT, RIGHT, [3, 6, -1.5], [-3, 6, -1.5]])


def scene_of(*surfaces, **camera):
    photo = Photo(np.zeros((300, 400, 3), np.uint8))
    return from_surfaces(photo, replace(CAMERA, **camera), surfaces)


@pytest.mark.parametrize("surfaces", [(GROUND, WALL), (WALL,)])
def test_the_origin_is_at_the_foot_of_the_wall_and_x_runs_along_it(surfaces):
    world = scene_of(*surfaces).pose
    found = world.to_world(np.array([LEFT, RIGHT + HIGH]) @ CAMERA.level)
    np.testing.assert_allclose(found, [[0, 0, 0], [10, 0, 6]], atol=1e-6)
    assert world.position[1] < 0
    assert world.position[2] == pytest.approx(1.5)


def test_a_wall_whose_foot_is_out_of_sight_still_has_its_origin_on_the_ground():
    upper = surface(1, "wall", [LEFT + HIGH / 2, RIGHT + HIGH / 2, RIGHT + HIGH, LEFT + HIGH])
    np.testing.assert_allclose(
        scene_of(GROUND, upper).pose.to_camera([0, 0, 0]), LEFT @ CAMERA.level
    )


@pytest.mark.parametrize(("surfaces", "height"), [((GROUND,), 1.5), ((), 0)])
def test_without_a_wall_the_world_is_the_level_frame(surfaces, height):
    world = scene_of(*surfaces).pose
    np.testing.assert_allclose(world.rotation, CAMERA.level, atol=1e-9)
    np.testing.assert_allclose(world.position, [0, 0, height], atol=1e-9)


def test_a_chosen_origin_holds_unless_it_is_in_the_sky():
    scene = scene_of(GROUND, WALL)
    move = to_world_frame(scene.updated(hints=Hints(origin=pixel([0, 10, -1.5]))))
    origin = scene.moved(move).pose.to_camera([0, 0, 0])
    np.testing.assert_allclose(origin @ CAMERA.level.T, [0, 10, -1.5], atol=1e-9)
    move = to_world_frame(scene.updated(hints=Hints(origin=(5, 5))))
    np.testing.assert_allclose(move.shift, 0, atol=1e-9)


def test_measure_gives_metres_and_the_scales_error():
    found = scene_of(GROUND, WALL, scale_sigma=0.1).measure(pixel(LEFT + HIGH), pixel(RIGHT + HIGH))
    assert (found.metres, found.sigma) == pytest.approx((10, 1), abs=0.01)
    assert str(found) == "10.00 ± 1.00 m"
    assert scene_of(WALL).measure((200, 150), (200, 150)).metres == 0


def test_the_error_bar_matches_the_spread_of_perturbed_walls():
    ends, rng = (pixel(LEFT + HIGH / 2), pixel([0, 8, -1.5])), np.random.default_rng(0)
    middle = CAMERA.rays(WALL.outline.centroid.coords[0])
    middle = middle * WALL.geometry.intersect(middle)[0]
    lengths = []
    for _ in range(200):
        normal = WALL.normal + rng.normal(0, np.radians(3), 3)
        plane = Plane.through(middle, normal).scaled(rng.normal(1, 0.02))
        lengths.append(scene_of(GROUND, replace(WALL, geometry=plane)).measure(*ends).metres)
    unsure = replace(WALL, normal_sigma_deg=3, distance_sigma=0.02)
    assert scene_of(GROUND, unsure).measure(*ends).sigma == pytest.approx(np.std(lengths), rel=0.2)


def test_the_focal_lengths_error_stretches_depth_only():
    scene = scene_of(GROUND, WALL, focal_sigma=0.1)
    assert scene.measure(pixel([0, 7, -1.5]), pixel([0, 12, -1.5])).sigma > 0.45
    assert scene.measure(pixel([-2.5, 8, -1.5]), pixel([2.5, 8, -1.5])).sigma < 0.1


@pytest.mark.parametrize(
    ("point", "message"),
    [((5, 5), "sky"), ((500, 5), "outside"), ((np.nan, 5), "outside"), ((1, 2, 3), "pixel")],
)
def test_what_cannot_be_measured_is_refused(point, message):
    with pytest.raises(InputError, match=message):
        scene_of(GROUND, WALL).measure((200, 150), point)

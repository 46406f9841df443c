from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.core.forms import FAR, Extrusion, Plane, Relief
from sceneshape.core.outlines import fill, trace
from sceneshape.estimation.lens import Lens, level_points


@pytest.mark.parametrize("seed", range(5))
def test_projection_agrees_with_opencv_and_rays_undo_it(seed):
    rng = np.random.default_rng(seed)
    camera = Camera.from_angles(640, 480, rng.uniform(400, 900), *rng.uniform(-30, 30, 2))
    camera = replace(camera, k1=rng.uniform(-0.1, 0.1), centre=tuple(rng.uniform(220, 340, 2)))
    pixels = rng.uniform(0, 480, (20, 2))
    points = camera.rays(pixels) * rng.uniform(2, 50, (20, 1))
    distortion = np.array([camera.k1, 0, 0, 0])
    theirs = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.K, distortion)[0][:, 0]
    assert theirs == pytest.approx(pixels, abs=1e-3)
    assert camera.project(points) == pytest.approx(pixels, abs=1e-3)
    polar = level_points(*Lens(camera).polar(pixels))
    assert unit(polar) == pytest.approx(unit(points) @ camera.level.T)


def test_the_level_frame_is_upright_and_right_handed():
    camera = Camera.from_angles(640, 480, 500, pitch_deg=20, roll_deg=-5)
    assert (camera.pitch_deg, camera.roll_deg) == pytest.approx((20, -5))
    assert camera.level @ camera.up == pytest.approx([0, 0, 1])
    assert np.linalg.det(camera.level) == pytest.approx(1)


def test_the_three_forms_agree_on_a_plane():
    plane = Plane.through(np.array([0, 0, 10.0]), np.array([-0.4, 0, 1]))
    grid = np.stack([*np.meshgrid(*[np.linspace(-0.5, 0.5, 4)] * 2), np.ones((4, 4))], axis=-1)
    depths = plane.intersect(grid)[0]
    relief = Relief((-0.5, -0.5, 0.5, 0.5), depths)
    extrusion = Extrusion(np.array([0, -1.0, 0]), (grid * depths[..., None])[0])
    rays = np.c_[np.random.default_rng(0).uniform(-0.5, 0.5, (30, 2)), np.ones(30)]
    for form in (relief, extrusion):
        for found, expected in zip(form.intersect(rays), plane.intersect(rays), strict=True):
            assert found == pytest.approx(expected, abs=1e-5)


def test_a_ray_above_the_ground_gets_the_far_depth():
    ground = Plane(np.array([0, -1.0, 0]), 1.6)
    assert ground.intersect(np.array([[0, -0.2, 1], [0, 0.2, 1]]))[0] == pytest.approx([FAR, 8])


def test_an_outline_follows_its_mask_and_keeps_its_holes():
    mask = np.zeros((40, 60), bool)
    mask[4:36], mask[12:24, 16:32] = True, False
    outline = trace(mask, (0, 0, 120, 80))
    assert outline.bounds == (0, 8, 120, 72)
    assert not outline.contains(shapely.Point(48, 36))
    canvas = np.zeros(mask.shape, np.uint8)
    fill(canvas, outline, 1, (0.5, 0.5))
    assert (canvas == mask).mean() > 0.94
    assert trace(mask & False, (0, 0, 120, 80)).is_empty

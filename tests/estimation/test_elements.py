import cv2
import numpy as np
import pytest

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS, Detections
from sceneshape.core.forms import Plane
from sceneshape.estimation.elements import CANONICAL_WIDTH, car_offsets, car_poses, flat_normals
from sceneshape.estimation.free.element_walls import integrate, spread
from sceneshape.perception.registration import align, grey_pyramid

CAMERA = Camera.from_angles(800, 600, 700, pitch_deg=8, roll_deg=2)


@pytest.mark.parametrize("azimuth_deg", [-55, -25, 30, 60])
def test_one_window_of_canonical_shape_gives_its_normal(azimuth_deg):
    a = np.radians(azimuth_deg)
    axes = np.array([[np.cos(a), np.sin(a), 0], [0, 0, -1]])
    points = (1, 20, 5) + (FLAT_PARTS - 0.5) * (CANONICAL_WIDTH, 1) * 1.6 @ axes
    found = flat_normals(CAMERA.project(points @ CAMERA.level)[None], CAMERA)[0]
    assert found @ ([np.sin(a), -np.cos(a), 0] @ CAMERA.level) > np.cos(np.radians(1))


@pytest.mark.parametrize(("heading_deg", "pose"), [(10, 0), (75, 1), (200, 3), (290, 5)])
def test_a_cars_parts_give_its_place_and_heading(heading_deg, pose):
    centre, heading = np.array([1.5, 14, -1.6]), np.radians(heading_deg)
    parts = CAMERA.project((centre + car_offsets(np.array(heading))) @ CAMERA.level)
    box = np.r_[parts.min(axis=0), parts.max(axis=0)]
    car = Detections(np.array(["car"]), box[None], np.ones(1), np.array([pose]), parts[None])
    centres, headings = car_poses(car, CAMERA)
    assert centres[0] == pytest.approx(centre, abs=0.25)
    assert np.cos(headings[0] - heading) > np.cos(np.radians(2))


def test_alignment_is_sub_pixel_and_drops_a_stranger():
    rng = np.random.default_rng(0)
    motif, stranger = (cv2.GaussianBlur(rng.uniform(0, 255, (80, 80)), (0, 0), 4) for _ in "ab")
    square, image, true = FLAT_PARTS[::2] * 40 + 20, np.zeros((100, 900)), []
    for i in range(9):
        warp = np.array(
            [[1 - 0.02 * i, 0, 100 * i + rng.random()], [0, 1 - 0.02 * i, 5 + 0.37 * i]]
        )
        image += cv2.warpAffine(stranger if i == 8 else motif, warp, (900, 100))
        true.append((square - 0.5) @ warp[:, :2].T + warp[:, 2] + 0.5)
    pixels = np.repeat(np.clip((image - 128) * 8 + 128, 0, 255).astype("u1")[..., None], 3, axis=2)
    found = align(grey_pyramid(pixels), true + rng.normal(0, 1.0, (9, 4, 2)))
    assert found.kinds.tolist() == [0] * 8 + [-1]
    misses = (found.corners - true)[:8]
    assert abs(misses - misses.mean(axis=0)).max() < 0.2


@pytest.mark.parametrize("count", [0, 1, 3])
def test_alignment_of_too_few_or_blank_elements_changes_nothing(count):
    corners = FLAT_PARTS[::2] * 20 + 25.0 * np.arange(count)[:, None, None]
    found = align(grey_pyramid(np.zeros((90, 90, 3), np.uint8)), corners)
    assert (found.corners == corners).all()
    assert (found.kinds == -1).all()


def test_diffusion_is_linear_and_stays_in_its_region():
    values, known, regions = np.zeros((4, 10, 1)), np.zeros((4, 10), bool), np.zeros((4, 10), int)
    known[:, [0, 4, 9]], values[:, 4], values[:, 9], regions[:, 5:] = True, 4, 9, 1
    assert spread(values, known, regions)[2, :, 0] == pytest.approx([*range(5), *[9] * 5], abs=1e-3)


def test_integrated_normals_give_back_a_plane_from_one_anchor():
    plane = Plane(unit([0.5, -0.1, -1]), 12.0)
    rays = CAMERA.rays(np.stack(np.meshgrid(np.arange(20) * 40.0, np.arange(15) * 40.0), axis=-1))
    depths, normals = plane.intersect(rays)
    anchor = np.arange(300).reshape(15, 20) == 150
    found = integrate(normals, rays, ~anchor | anchor, np.where(anchor, depths, 1), anchor)
    assert found == pytest.approx(depths, rel=1e-3)

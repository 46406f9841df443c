"""What is, and what is not, the foot of a wall."""

import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.photo import Photo
from sceneshape.core.sizes import HEIGHTS
from sceneshape.estimation.ground_terms import BELOW, EXACT, Feet
from sceneshape.estimation.lattice import build_lattice
from sceneshape.estimation.partition import Partition, Sector
from sceneshape.estimation.spans import Rulers
from sceneshape.estimation.start import behind_fences

CAMERA = Camera.from_angles(800, 600, 700)


@pytest.mark.parametrize(
    ("sill", "foot", "side"),
    [(-0.6, -1.6, EXACT), (-0.6, -6.0, BELOW), (-5.0, -6.0, EXACT)],
    ids=["from the street", "behind a fence", "from a balcony"],
)
def test_a_foot_far_below_the_windows_is_a_fences(sill, foot, side):
    def pixel(x, height):
        return CAMERA.project([[x, -height, 30]])

    top = sill + HEIGHTS["window"].metres
    windows = Detections.from_boxes(["window"], np.hstack([pixel(-0.5, top), pixel(0.5, sill)]))
    lattice = build_lattice(Photo(np.zeros((600, 800, 3), np.uint8)), windows)
    one = np.ones(1)
    rulers = Rulers(windows.classes, pixel(0, top), pixel(0, sill), np.zeros(1, int), one)
    feet = Feet(pixel(0, foot), np.zeros(1, int), np.array([EXACT]), one)
    partition = Partition(CAMERA, (Sector(-0.5, 0.5, 0.0),), shapely.Polygon())
    assert behind_fences(feet, rulers, lattice, partition).sides.tolist() == [side]

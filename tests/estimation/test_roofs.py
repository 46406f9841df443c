import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.outlines import polygons
from sceneshape.derived.wedges import wedge
from sceneshape.estimation.roofs import DEEPEST, find_roofs
from sceneshape.estimation.structure import Wall

CAMERA = Camera.from_angles(800, 600, 700, pitch_deg=10)
CORNER = np.array([0, 25.0, 0])
UP = np.array([0, 0, 1.0])


def wall(start, stop, azimuth_deg):
    azimuth = np.radians(azimuth_deg)
    distance = CORNER[1] * np.cos(azimuth)
    return Wall(start, stop, 0, azimuth, 0, False, distance, False, 1, 0, np.zeros((0, 2)))


def seen_over(walls, corners):
    outline = shapely.Polygon(CAMERA.project(np.array(corners) @ CAMERA.level))
    sectors = (wedge(CAMERA, np.array([w.start, w.stop]), np.full(2, -9.0)) for w in walls)
    return [polygons(outline & sector) for sector in sectors]


@pytest.mark.parametrize("pitch_deg", [38, 50])
def test_a_gable_gives_the_pitch_of_the_roof_beside_it(pitch_deg):
    walls = wall(-0.4, 0, -45), wall(0, 0.4, 45)
    back, along = np.array([[-1, 1, 0], [1, 1, 0]]) / np.sqrt(2)
    eaves, rise = CORNER + 4 * UP, 4 * (back + np.tan(np.radians(pitch_deg)) * UP)
    corners = [eaves, eaves + 10 * along, eaves + 10 * along + rise, eaves + rise]
    (roof,) = find_roofs(walls, seen_over(walls, corners), CAMERA)
    assert roof.wall is walls[1]
    plane = roof.plane(CAMERA)
    assert np.degrees(np.arccos(plane.normal @ CAMERA.up)) == pytest.approx(pitch_deg, abs=2)
    points = np.array(corners) @ CAMERA.level
    assert points @ plane.normal == pytest.approx(-plane.distance, abs=0.3)


def test_an_assumed_roof_starts_at_its_eaves_and_stays_near_its_wall():
    walls = [wall(-0.4, 0.4, 0)]
    corners = [[-5, 25, 9], [5, 25, 9], [5, 25, 16], [-5, 25, 16]]
    (roof,) = find_roofs(walls, seen_over(walls, corners), CAMERA)
    assert roof.slope is None
    rays = CAMERA.rays(CAMERA.project(np.array(corners) @ CAMERA.level))
    ahead = (rays * roof.plane(CAMERA).intersect(rays)[0][:, None]) @ CAMERA.level[1]
    assert ahead == pytest.approx([25, 25, 25 + DEEPEST, 25 + DEEPEST], abs=0.05)

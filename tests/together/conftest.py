import pytest

from sceneshape.core.camera import Camera
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town

CAMERA = Camera.from_angles(640, 480, 480, 12, 0)
WALK = [((-5, 0), 12), ((-1.5, 1), 3), ((2, -0.5), -5), ((5.5, 0.5), -14)]  # places and headings


@pytest.fixture(scope="session")
def walk():
    """Four views of one row of houses, from a walk along it."""
    town = draw_town(2, district="old town", layout="frontal", yaw_deg=0, storeys=3, outskirts=0)
    return [render_town(town, CAMERA, *stop, 1.6, bare=True) for stop in WALK]


@pytest.fixture(scope="session")
def elsewhere():
    town = draw_town(8, district="old town", layout="frontal", yaw_deg=0, storeys=3, outskirts=0)
    return render_town(town, CAMERA, bare=True)

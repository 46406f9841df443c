import cv2
import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town

CAMERA = Camera.from_angles(640, 480, 480, 12, 0)
WALK = [((-5, 0), 12), ((-1.5, 1), 3), ((2, -0.5), -5), ((5.5, 0.5), -14)]  # places and headings


@pytest.fixture(scope="session")
def row():
    return draw_town(2, district="old town", layout="frontal", yaw_deg=0, storeys=3, outskirts=0)


@pytest.fixture(scope="session")
def walk(row):
    """Four views of one row of houses, from a walk along it."""
    return [render_town(row, CAMERA, *stop, 1.6, bare=True) for stop in WALK]


def render_panorama(town, position, heading, width=1600):
    """Equirectangular, from three wide views."""
    camera = Camera.from_angles(width // 2, width // 2, width / 7.2)
    east, up = np.radians((np.mgrid[: width // 2, :width][::-1] + 0.5) * 360 / width)
    east, up = east - np.pi, np.pi / 2 - up
    sphere = np.zeros((*east.shape, 3), np.uint8)
    for yaw in (0, 120, 240):
        turned = east - np.radians(yaw)
        rays = np.dstack([np.sin(turned), -np.tan(up), np.cos(turned).clip(0.1)])
        pixels = render_town(town, camera, position, heading + yaw, 1.6, bare=True).pixels
        places = (camera.project(rays) - 0.5).astype(np.float32)
        view = cv2.remap(pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        sphere[np.cos(turned) > 0.499] = view[np.cos(turned) > 0.499]
    return sphere


@pytest.fixture(scope="session")
def panorama(row):
    """From (3.5, 2), with its centre 40° to the right of Y."""
    return render_panorama(row, (3.5, 2), 40)


@pytest.fixture(scope="session")
def elsewhere():
    town = draw_town(8, district="old town", layout="frontal", yaw_deg=0, storeys=3, outskirts=0)
    return render_town(town, CAMERA, bare=True)

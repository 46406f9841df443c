from dataclasses import replace

import cv2
import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.core.photo import Photo
from sceneshape.estimation.subject import picture_kind
from sceneshape.pipeline import observe
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town


@pytest.fixture(scope="module")
def wide():
    town = draw_town(5, district="old town", layout="corridor", yaw_deg=0, outskirts=0)
    camera = Camera.from_angles(1400, 700, 300)
    return render_town(town, camera, (0, 10), 60, 1.6, bare=True).pixels


def kind(pixels):
    """By the lines, where the network gives a sweep one chance in a hundred."""
    view = observe(Photo(np.ascontiguousarray(pixels)), turns=0)
    percept = replace(view.percept, kind={"outdoor": 0.99, "sweep": 0.01})
    return picture_kind(view.photo, percept, view.lines)


def test_bent_lines_tell_a_sweep_from_a_strip_of_an_ordinary_photo(wide):
    bearings, rises = np.meshgrid(np.linspace(-1.15, 1.15, 920), np.linspace(-0.45, 0.25, 280))
    x, y = 700 + 300 * np.tan(bearings), 350 + 300 * rises / np.cos(bearings)
    assert kind(cv2.remap(wide, x.astype("f4"), y.astype("f4"), cv2.INTER_LINEAR)) == "sweep"
    assert kind(wide[100:480]) == "outdoor"

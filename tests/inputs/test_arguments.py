import json

import numpy as np
import pytest
from PIL import Image

from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.inputs.arguments import read_arguments
from sceneshape.inputs.views import photo_views

PIXELS = np.zeros((90, 120, 3), np.uint8)
CAMERA = Camera.from_angles(120, 90, 100)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"focal_px": -5}, "focal length must be"),
        ({"focal_px": float("nan")}, "focal length must be"),
        ({"focal_px": "800"}, "focal length must be"),
        ({"focal_px": 20_000}, "field of view"),
        ({"fov": 180}, "field of view must be"),
        ({"k1": 3}, "distortion"),
        ({"camera_height": 0}, "height"),
        ({"camera_height": True}, "height"),
        ({"focal_px": 100, "fov": 60}, "both give the focal length"),
        ({"camera": CAMERA, "k1": 0}, "both give the distortion"),
        ({"camera_height": 2, "reference": (1, 1, 50, 50, 3)}, "both give the scale"),
        ({"reference": (1, 1, 50, 50)}, "X0,Y0,X1,Y1,M"),
        ({"reference": (1, 1, 1, 1, 3)}, "apart"),
        ({"reference": (1, 1, 50, 50, 0)}, "reference length"),
        ({"reference": (1, 1, 50, 95, 3)}, "outside the 120 x 90 photo"),
        ({"like": "1,2,x,4"}, "X0,Y0,X1,Y1"),
        ({"like": (50, 50, 10, 10)}, "top left"),
        ({"depth_kind": "metric"}, "without a depth map"),
        ({"depth": np.ones((9, 12)), "depth_kind": "far"}, "one of metric"),
        ({"ignore": np.ones((12, 9))}, "shape"),
        ({"cues": "none"}, "cues"),
        ({"projection": "fisheye"}, "projection"),
        ({"model": "missing.onnx"}, "missing.onnx"),
        ({"hints": "missing.json"}, "missing.json"),
        ({"hints": {"vertical": []}}, "Hints"),
        ({"detector": "detector.onnx"}, "function"),
    ],
)
def test_impossible_values(arguments, cause):
    with pytest.raises(InputError, match=cause):
        read_arguments(PIXELS, **arguments)


def test_a_misspelt_option():
    with pytest.raises(TypeError, match="did you mean focal_px"):
        read_arguments(PIXELS, focal=500)


def test_values_come_in_any_likely_type():
    _, options = read_arguments(
        PIXELS, like=np.array([1, 2, 30, 40]), reference="1, 2, 30, 40, 5.5", camera=CAMERA
    )
    assert (options.like, options.reference) == ((1, 2, 30, 40), (1, 2, 30, 40, 5.5))
    assert options.camera.camera is CAMERA


def test_files_are_read_and_the_hints_beside_a_photo_are_found(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(np.tri(45, 60, dtype=bool)).save(tmp_path / "mask.png")
    np.save(tmp_path / "depth.npy", np.full((9, 12), 7.0))
    (tmp_path / "a.hints.json").write_text(json.dumps({"origin": [5, 6]}))
    files = {"ignore": tmp_path / "mask.png", "depth": str(tmp_path / "depth.npy")}
    _, options = read_arguments(tmp_path / "a.png", **files)
    assert options.hints.origin == (5, 6)
    assert options.ignore[-1, 0]
    assert not options.ignore[0, -1]
    assert (options.depth == 7).all()


def test_a_panoramas_view_brings_its_lens():
    _, options = read_arguments(Photo(PIXELS, exact_focal_px=50.0))
    assert (options.focal_px, options.k1) == (50, 0)


def test_a_panoramas_mask_may_be_an_array():
    mask = np.zeros((128, 256), bool)
    mask[:, 64:192] = True
    given = {"projection": "equirectangular", "ignore": mask}
    views = photo_views(np.zeros((128, 256, 3), np.uint8), given)
    ahead, _, behind, _ = (own["ignore"] for _, _, own in views)
    assert ahead.all() and not behind.any()

import json
import struct

import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.inputs.cameras import read_camera
from sceneshape.inputs.colmap import MODELS

CAMERAS = """# Camera list
1 PINHOLE 800 600 700 700 390 310
2 SIMPLE_RADIAL 800 600 900 400 300 -0.08
3 OPENCV 800 600 650 652 400 300 -0.1 0.04 0 0
4 OPENCV_FISHEYE 800 600 300 300 400 300 0 0 0 0
"""
NAMES = ["left/a.jpg", "right/a.jpg", "b.jpg", "fish.jpg"]


@pytest.fixture(params=["text", "binary"])
def model(request, tmp_path):
    (tmp_path / "cameras.txt").write_text(CAMERAS)
    images = (
        f"{i} 1 0 0 0 0 0 0 {i} {name}\n{'5.5 6.5 -1 ' * (i + 2)}\n"
        for i, name in enumerate(NAMES, 1)
    )
    (tmp_path / "images.txt").write_text("".join(images))
    (tmp_path / "points3D.txt").touch()
    if request.param == "text":
        return tmp_path
    folder = tmp_path / "project" / "sparse" / "0"
    folder.mkdir(parents=True)
    pytest.importorskip("pycolmap").Reconstruction(tmp_path).write_binary(folder)
    return tmp_path / "project"


def test_colmap_chooses_the_photos_own_camera(model):
    left = read_camera(model, "photos/left/a.jpg", (400, 300))
    assert (left.camera.focal, left.camera.centre, left.knows_up) == (350, (195, 155), False)
    right = read_camera(model, "photos/right/a.png", (800, 600)).camera
    assert (right.focal, right.k1) == (900, -0.08)


def test_one_radial_term_stands_in_for_two(model):
    camera = read_camera(model, "b.jpg", (800, 600)).camera
    x = np.linspace(0, 0.75, 9)
    true = 400 + 651 * x * (1 - 0.1 * x**2 + 0.04 * x**4)
    assert camera.project(np.stack([x, 0 * x, 1 + 0 * x], 1))[:, 0] == pytest.approx(true, abs=1)


def test_colmap_of_a_photo_that_exif_turns_upright(model):
    camera = read_camera(model, "right/a.jpg", (600, 800)).camera
    assert (camera.focal, camera.centre) == (900, (300, 400))


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("a.jpg", (800, 600), "2 cameras, and no single image"),
        ("other.jpg", (800, 600), "4 cameras, and no single image"),
        ("fish.jpg", (800, 600), "OPENCV_FISHEYE is not supported"),
        ("b.jpg", (800, 450), "not the shape of the 800 x 450 photo"),
        ("left/a.jpg", (600, 800), "off-centre"),
    ],
)
def test_colmap_never_guesses(model, name, size, message):
    with pytest.raises(InputError, match=message):
        read_camera(model, name, size)


def test_every_model_of_colmap_4_is_read_or_refused_alone(tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    model = pycolmap.Reconstruction()
    for number, name in enumerate(MODELS):
        kind = pycolmap.CameraModelId(number)
        assert kind.name == name
        camera = pycolmap.Camera.create_from_model_id(number + 1, kind, 700.0, 800, 600)
        if "DIVISION" in name:
            camera.params = [*camera.params[:-1], -0.05]
        model.add_camera_with_trivial_rig(camera)
        image = pycolmap.Image(name=f"{name}.00{number}", camera_id=number + 1, image_id=number + 1)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d())
    points = np.array([[0.5, 0.3, 1], [-0.2, 0.1, 1]])
    for write in (model.write_text, model.write_binary):
        write(tmp_path)
        for number, (name, parameters) in enumerate(MODELS.items()):
            if isinstance(parameters, str):
                ours = read_camera(tmp_path, f"{name}.00{number}", (800, 600)).camera
                theirs = model.cameras[number + 1].img_from_cam(points)
                assert ours.project(points) == pytest.approx(theirs, abs=0.3)
            else:
                with pytest.raises(InputError, match=f"{name} is not supported"):
                    read_camera(tmp_path, f"{name}.00{number}", (800, 600))


def fspy(solved):
    text = json.dumps({"cameraParameters": solved}).encode()
    return b"fspy" + struct.pack("<III", 1, len(text), 3) + text + b"jpg"


@pytest.mark.parametrize("z_up", [True, False])
def test_fspy_in_portrait(tmp_path, z_up):
    true = Camera.from_angles(600, 800, 700, pitch_deg=20, roll_deg=-3)
    rows = np.eye(4)
    rows[:3, :3] = np.roll(true.level * [1, -1, -1], 0 if z_up else 1, axis=0)
    solved = {
        "imageWidth": 600,
        "imageHeight": 800,
        "horizontalFieldOfView": 2 * np.arctan(400 / 700),
        "principalPoint": {"x": 0.05, "y": 0.1},
        "cameraTransform": {"rows": rows.tolist()},
    }
    (tmp_path / "a.fspy").write_bytes(fspy(solved))
    known = read_camera(tmp_path / "a.fspy", "a.jpg", (600, 800))
    assert (known.camera.focal, *known.camera.centre) == pytest.approx((700, 320, 360))
    assert known.knows_up == z_up == np.allclose(known.camera.up, true.up)


def test_an_earlier_scene_by_its_file_or_folder(tmp_path):
    camera = {"K": [[500, 0, 330], [0, 500, 240], [0, 0, 1]], "k1": -0.1, "up": [0, -0.8, 0.6]}
    scene = {"format": 1, "image": {"width": 640, "height": 480}, "camera": camera}
    (tmp_path / "scene.json").write_text(json.dumps(scene))
    for path in (tmp_path, tmp_path / "scene.json"):
        found = read_camera(path, "a.jpg", (1280, 960)).camera
        assert (found.focal, found.centre, found.k1) == (1000, (660, 480), -0.1)
        assert found.up == pytest.approx(camera["up"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.fspy", b"PK", "not an fSpy project"),
        ("a.fspy", fspy(None), "finish the calibration"),
        ("a.fspy", fspy({"cameraTransform": None}), "finish the calibration"),
        ("a.fspy", b"fspy" + struct.pack("<III", 1, 2, 0) + b"{}", "finish the calibration"),
        ("a.json", b"{}", "'image' is missing"),
        ("a.json", b"[]", "malformed"),
        ("a.json", b'{"format": 9, "image": {}, "camera": {}}', "format 9"),
        ("a.xml", b"", "not a .fspy project"),
        ("cameras.txt", b"1 PINHOLE 800", "line 1 is not"),
        ("cameras.txt", b"1 PINHOLE 800 600 700 400 300", "needs the parameters"),
        ("cameras.bin", b"\1" + bytes(9), "cut short"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_camera(tmp_path / name, "a.jpg", (800, 600))

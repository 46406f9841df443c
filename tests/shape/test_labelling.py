"""The shipped model on rendered solids, and the files that hold its result."""

import json

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

import sceneshape
from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.exports.shape import SHAPE_COLOURS, write_shape
from sceneshape.shape.curvature import NAMES, Shape
from sceneshape.shape.labelling import label_shape
from sceneshape.shape.model import SHIPPED, ShapeModel, head_scores
from sceneshape.shape.result import likeliest
from sceneshape.synthetic.solids import lathe
from sceneshape.synthetic.still_life import photograph

ARC = np.linspace(0, np.pi, 40)
BALL = np.stack([np.sin(ARC), np.cos(ARC)], axis=1)
CAN = np.array([[0, -1], [0.58, -1], [0.6, -0.98], [0.6, -0.9], [0.6, 0.9], [0.6, 0.98], [0, 1]])
BOWL = np.concatenate([BALL[:20], BALL[19::-1] * 0.93]) * [1, 0.8] - [0, 0.3]


def picture(profile, tilt_deg):
    turn = Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix()
    solid = lathe(profile).moved(turn, np.array([0, 0, 6]))
    return photograph([solid], Camera.from_angles(240, 240, 540), np.random.default_rng(1))


@pytest.mark.parametrize(
    ("profile", "tilt_deg", "shape"),
    [(BALL, 0, Shape.PEAK), (CAN, 15, Shape.RIDGE), (BOWL, 55, Shape.PIT)],
    ids=["ball", "can", "bowl"],
)
def test_simple_solids(profile, tilt_deg, shape):
    labels = label_shape(picture(profile, tilt_deg).pixels).labels
    assert np.bincount(labels[90:140, 90:150].ravel()).argmax() == sceneshape.Shape[shape.name]


def test_the_scores_of_a_mirror_image_are_mirrored():
    pixels, session = cv2.resize(picture(BOWL, 55).pixels, (448, 112)), ShapeModel.load().session
    scores, mirrored = (head_scores(session, Photo(p.copy())) for p in (pixels, pixels[:, ::-1]))
    assert scores == pytest.approx(mirrored[:, ::-1], abs=1e-4)


def test_files_agree_with_each_other_and_with_the_mask(tmp_path):
    ball = picture(BALL, 0)
    mask = ndimage.binary_fill_holes(ball.normals.any(axis=2))[:200]
    Image.fromarray(mask).save(tmp_path / "mask.png")
    paths = write_shape(label_shape(ball.pixels[:200], mask=tmp_path / "mask.png"), tmp_path)
    assert paths[-1].name == "shape.json"
    record = json.loads(paths[-1].read_text())
    with Image.open(tmp_path / "shape.png") as image:
        labels, palette = np.asarray(image), image.getpalette()
    with Image.open(tmp_path / "shape-segments.png") as image:
        segments = np.asarray(image)
    with Image.open(tmp_path / "shape-overlay.jpg") as image:
        legend = np.asarray(image)[:, 1024:].astype(int)

    assert ((labels > 0) == mask).all()
    assert tuple(palette[6:9]) == SHAPE_COLOURS[Shape.PEAK]
    assert all(abs(legend - c).sum(axis=2).min() < 10 for c in SHAPE_COLOURS.values())
    superpixels = record["superpixels"]
    named = np.array([0] + [NAMES.index(superpixel["label"]) for superpixel in superpixels])
    assert (named[segments] == labels).all()
    assert np.sum([s["probabilities"] for s in superpixels], axis=1) == pytest.approx(1, abs=1e-3)
    largest = max(superpixels, key=lambda superpixel: superpixel["area"])
    centre = np.argwhere(segments == largest["id"]).mean(axis=0)[::-1] + 0.5
    assert largest["centre"] == pytest.approx(centre, abs=1)


@pytest.mark.parametrize("size", [(64, 64), (64, 3000)])
def test_a_plain_picture_of_any_size(size, tmp_path):
    result = label_shape(np.zeros((*size, 3), np.uint8))
    assert result.labels.shape == size
    assert result.labels.all()
    assert len(write_shape(result, tmp_path)) == 4


def test_a_mask_of_one_pixel():
    mask = np.zeros((600, 900), bool)
    mask[301, 452] = True
    result = label_shape(np.full((600, 900, 3), 99, np.uint8), mask=mask)
    assert ((result.labels > 0) == mask).all()


def test_saddles_compete_as_one():
    chances = np.array([[0, 0, 0, 0.4, 0, 0.2, 0.3, 0.1], [0, 0, 0, 0.6, 0, 0.2, 0.1, 0.1]])
    assert likeliest(chances).tolist() == [Shape.SADDLE_VALLEY, Shape.RIDGE]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "newer"),
        ({"kind": "detector"}, "not a model"),
        ({"blocks": [1]}, "backbone"),
    ],
)
def test_foreign_models_are_refused(change, cause, tmp_path):
    model = onnx.load(SHIPPED)
    record = model.metadata_props[0]
    record.value = json.dumps(json.loads(record.value) | change)
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(InputError, match=cause):
        label_shape(np.zeros((64, 64, 3), np.uint8), model=tmp_path / "model.onnx")

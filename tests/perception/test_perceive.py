import json

import cv2
import numpy as np
import onnx
import pytest

from sceneshape.core.arrays import unit
from sceneshape.core.detections import FLAT_PARTS, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.perception.detector import SHIPPED, load_model
from sceneshape.perception.heads import parts_from_corners
from sceneshape.perception.perceive import perceive
from sceneshape.perception.percept import Region
from sceneshape.synthetic.street import demo_street


@pytest.fixture(scope="module")
def street():
    return demo_street((640, 480))


@pytest.fixture(scope="module")
def percept(street):
    return perceive(street.photo)


def matched(street, percept, name):
    """The clearly seen true objects of a class, and the best candidate for each."""
    truth, found = street.objects.detections, percept.candidates
    truth = truth[(truth.classes == name) & (street.objects.visible > 0.8)]
    truth, found = truth[truth.sizes.min(axis=1) > 12], found[found.classes == name]
    overlaps = box_overlaps(truth.boxes, found.boxes)
    assert (overlaps.max(axis=1) > 0.5).mean() >= 0.9
    return truth, found[overlaps.argmax(axis=1)]


def test_windows_come_with_their_corners_in_perspective(street, percept):
    truth, found = matched(street, percept, "window")

    def slopes(parts):
        return np.degrees(np.arctan2(*(parts[:, 2] - parts[:, 0]).T[::-1]))

    error = abs(slopes(found.parts) - slopes(truth.parts)).mean()
    assert error < 0.6 * abs(slopes(truth.parts)).mean()


def test_cars_come_with_their_boxes_in_space(street, percept):
    truth, found = matched(street, percept, "car")
    misses = np.linalg.norm(found.parts.mean(axis=1) - truth.parts.mean(axis=1), axis=1)
    assert np.median(misses / truth.sizes[:, 0]) < 0.1
    assert (found.parts[:, :4, 1] > found.parts[:, 4:, 1]).all()
    assert np.mean(found.poses % 3 == truth.poses % 3) >= 0.5


def test_regions_and_guessed_normals_agree_with_the_street(street, percept):
    np.testing.assert_allclose(percept.regions.sum(axis=-1), 1, atol=1e-4)
    regions = cv2.resize(percept.regions, street.photo.size).argmax(axis=-1)
    assert (regions == street.regions).mean() > 0.92
    guessed = unit(cv2.resize(percept.facing, street.photo.size))
    cosines = (guessed * street.normals).sum(axis=-1)[street.regions == Region.WALL]
    assert np.median(cosines) > np.cos(np.radians(20))


def test_a_tower_keeps_its_windows():
    storey = np.full((56, 44, 3), (196, 176, 150), np.uint8)
    storey[10:46, 9:35], storey[12:44, 11:33], storey[12:44, 21:23] = 240, (40, 55, 75), 240
    found = perceive(Photo(np.tile(storey, (40, 40, 1)))).candidates
    corners = np.mgrid[:40, :40].reshape(2, -1).T * (44, 56)
    truth = np.hstack([corners + np.array([10, 11]), corners + np.array([34, 45])])
    windows = found[(found.classes == "window") & (found.scores > 0.3)]
    assert (box_overlaps(truth, windows.boxes).max(axis=1) > 0.5).mean() > 0.9
    assert len(windows) < 1.2 * len(truth)


@pytest.mark.parametrize(("shape", "level"), [((64, 64), 0), ((64, 4000), 255), ((900, 70), 128)])
def test_a_blank_photo_of_any_shape_has_no_sure_object(shape, level):
    percept = perceive(Photo(np.full((*shape, 3), level, np.uint8)))
    assert (percept.candidates.scores < 0.4).all()
    assert percept.descriptors.shape[:2] == percept.facing.shape[:2]
    assert np.isfinite(percept.regions).all()


def test_edge_midpoints_follow_the_perspective():
    warp = np.array([[30, 4, 10], [9, 50, 20], [0.5, 0.2, 1]])
    parts = cv2.perspectiveTransform(FLAT_PARTS[None].astype(float), warp)
    np.testing.assert_allclose(parts_from_corners(parts[:, ::2]), parts, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "newer"), ({"blocks": [1]}, "another backbone")]
)
def test_a_model_that_cannot_be_run_is_refused(tmp_path, change, message):
    model = onnx.load(SHIPPED)
    onnx.helper.set_model_props(model, {"sceneshape": json.dumps(load_model().about | change)})
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.onnx")

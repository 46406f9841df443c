import json

import cv2
import numpy as np
import onnx
import pytest

from sceneshape.core.arrays import unit
from sceneshape.core.detections import FLAT_PARTS, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.perception.buildings import separate_buildings
from sceneshape.perception.detector import SHIPPED, load_model
from sceneshape.perception.heads import parts_from_corners
from sceneshape.perception.perceive import perceive
from sceneshape.perception.percept import BUILDING_PARTS, Region
from sceneshape.synthetic.still_life import render_still_life
from sceneshape.synthetic.street import demo_street, render_street
from sceneshape.training import odd_pictures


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


@pytest.fixture(scope="module")
def terraces():
    streets = [
        render_street(s, layout="corridor", varied=True, district="old town") for s in range(3)
    ]
    return [(street, perceive(street.photo)) for street in streets]


def on_grid(truth, grid):
    return cv2.resize(truth, grid.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def test_cells_of_one_building_get_one_number_and_borders_lie_between(terraces):
    right, on_borders, elsewhere = [], [], []
    for street, percept in terraces:
        numbers = on_grid(street.building_map, percept.buildings)
        found, numbers = separate_buildings(percept).numbers[numbers > 0], numbers[numbers > 0]
        near, same = found[:, None] == found, numbers[:, None] == numbers
        right.append([near[same].mean(), (~near)[~same].mean()])
        numbers = on_grid(street.building_map, percept.borders)
        built = (numbers[:, 1:] > 0) & (numbers[:, :-1] > 0)
        between, found = np.diff(numbers) != 0, percept.borders[:, 1:, 0]
        on_borders += found[built & between].tolist()
        elsewhere += found[built & ~between].tolist()
    assert np.mean(right, axis=0).min() > 0.8
    assert np.mean(on_borders) > 5 * np.mean(elsewhere)


def test_storeys_are_guessed_within_one(terraces):
    misses = []
    for street, percept in terraces:
        numbers = on_grid(street.building_map, percept.storeys)
        truth = np.array([building.storeys for building in street.buildings])[numbers - 1]
        misses += abs(percept.storeys.argmax(axis=-1) + 1 - truth)[numbers > 0].tolist()
        np.testing.assert_allclose(percept.roofs.sum(axis=-1), 1, atol=1e-4)
    assert np.median(misses) <= 1


@pytest.mark.parametrize("zoom", [1, 3])
def test_the_pixel_size_is_that_of_the_full_photo(street, zoom):
    found = perceive(Photo(cv2.resize(street.pixels, None, fx=zoom, fy=zoom))).pixel_size
    truth = np.log(on_grid(street.depth, found) / street.camera.focal / zoom)
    errors = abs(found[..., 0] - truth)
    assert np.nanmedian(errors) < 0.25
    assert np.nanmedian(errors / found[..., 1]) < 2


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_photo_is_noticed(street, turns):
    percept = perceive(Photo(np.ascontiguousarray(np.rot90(street.pixels, -turns))))
    assert percept.upright[turns] > 0.9
    assert percept.kind["outdoor"] > 0.9


def test_other_kinds_of_picture_are_named(street):
    rng = np.random.default_rng(77)
    pictures = {
        "document": odd_pictures.document(rng),
        "fisheye": odd_pictures.from_photo(street.pixels, odd_pictures.fisheye_rays(rng, 76)),
        "aerial": render_street(
            5, (448, 336), varied=True, pitch_deg=-75, camera_height=120
        ).pixels,
        "interior": render_still_life(rng, 256).pixels,
    }
    for name, pixels in pictures.items():
        assert perceive(Photo(pixels)).kind[name] > 0.5


def test_a_model_of_format_1_gives_its_own_classes_and_the_shipped_one_the_rest(
    street, percept, tmp_path
):
    """This one sees a single bench, at the first point of the finest grid."""
    scores = np.zeros((1, 1, 6), np.float32)
    scores[..., 5] = 0.9
    answers = {"scores": scores, "geometry": np.zeros((1, 1, 66), np.float32)}
    answers |= {"regions": np.zeros((1, 2, 2, 7), "f4"), "facing": np.zeros((1, 2, 2, 3), "f4")}
    value, types = onnx.helper.make_tensor_value_info, onnx.TensorProto
    nodes = [
        onnx.helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(array))
        for name, array in answers.items()
    ]
    inputs = [value("pixels", types.UINT8, None), value("places", types.FLOAT, None)]
    inputs.append(value("features", types.FLOAT, [1, "rows", "columns", 1152]))
    graph = onnx.helper.make_graph(
        nodes, "old", inputs, [value(n, types.FLOAT, None) for n in answers]
    )
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    about = {"backbone": "facebook/dinov2-small", "kind": "detector", "format": 1, "patches": 900}
    about |= {"blocks": [3, 7, 11], "classes": ["window", "car", "tree", "person", "door", "bench"]}
    onnx.helper.set_model_props(model, {"sceneshape": json.dumps(about)})
    onnx.save(model, tmp_path / "old.onnx")
    found = perceive(street.photo, tmp_path / "old.onnx")
    assert set(found.candidates.classes) - set(BUILDING_PARTS) == {"bench"}
    np.testing.assert_array_equal(found.regions, percept.regions)
    np.testing.assert_array_equal(found.buildings, percept.buildings)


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
    assert percept.descriptors.shape[:2] == percept.roofs.shape[:2]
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

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from sceneshape.core.detections import CLASSES, Detections
from sceneshape.core.errors import InputError
from sceneshape.inputs.coco import read_coco
from sceneshape.perception import heads
from sceneshape.perception.detector import decode
from sceneshape.perception.percept import Region
from sceneshape.training.examples import ANYTHING, Example, any_of
from sceneshape.training.sources import (
    as_rectified,
    is_held_out,
    read_folder,
    with_labels,
    with_shops,
)
from sceneshape.training.targets import targets
from sceneshape.training.views import SIDE, View, random_view

GREY = np.full((240, 320, 3), 128, np.uint8)


def coco(names, marks, labelled=("window",)):
    return {
        "images": [{"id": n, "file_name": n, "labelled": labelled} for n in names],
        "annotations": [{"image_id": names[0]} | mark for mark in marks],
    }


def test_validation_photos_are_never_read_and_held_out_ones_on_request(tmp_path):
    names = [f"photo {number}.jpg" for number in range(24)]
    for name in names[1:]:
        Image.fromarray(GREY).save(tmp_path / name)
    (tmp_path / "annotations.json").write_text(json.dumps(coco(names, [])))
    (tmp_path / "validation.txt").write_bytes("\ufeffphoto 0.jpg\r\n".encode())
    assert [example.name for example in read_folder(tmp_path)] == names[1:]
    seen = [example.name for example in read_folder(tmp_path, hold_out=True)]
    assert seen == [name for name in names[1:] if not is_held_out(name)] != names[1:]


def test_a_folder_without_labels_is_named(tmp_path):
    with pytest.raises(InputError, match="no training photos"):
        read_folder(tmp_path)


def test_region_labels_give_windows_trees_and_doubt_about_roofs(tmp_path):
    labels = np.full((240, 320), 6, np.uint8)
    labels[40:200, :200], labels[200:], labels[100:140, 50:70] = 1, 5, 8
    cv2.circle(labels, (260, 110), 40, 7, -1)
    labels[140:200, 256:264] = 7
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    Image.fromarray(labels).save(tmp_path / "a.labels.png")
    (example,) = read_folder(tmp_path)
    assert example.objects.classes.tolist() == ["window", "tree"]
    assert example.objects.parts[0, ::2].tolist() == [[50, 100], [70, 100], [70, 140], [50, 140]]
    assert example.regions[45, 10] == any_of(Region.WALL, Region.ROOF)
    assert example.regions[190, 10] == any_of(Region.WALL)

    roof = {
        "category_id": "roof",
        "bbox": [0, 40, 99, 20],
        "segmentation": [[0, 40, 99, 40, 0, 60]],
    }
    person = {"category_id": "person", "bbox": [100, 150, 20, 60]}
    (path := tmp_path / "more.json").write_text(
        json.dumps(coco(["a.jpg"], [roof, person], ["person"]))
    )
    example = with_labels(example, read_coco(path))
    assert example.labelled == ("person",)
    assert example.regions[45, 10] == any_of(Region.ROOF)
    assert example.regions[175, 110] == any_of(Region.PERSON)


def test_a_car_that_drives_away_shows_its_rear(tmp_path):
    car = {"class": "car", "box": [140, 120, 180, 160], "location": [0, 1.5, 10]}
    car |= {"size": [1.5, 2, 4], "rotation_y": -np.pi / 2, "alpha": -np.pi / 2}
    intrinsics = [[240, 0, 160], [0, 240, 120], [0, 0, 1]]
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    (tmp_path / "a.json").write_text(json.dumps({"K": intrinsics, "objects": [car]}))
    (example,) = read_folder(tmp_path)
    assert example.objects.poses.tolist() == [0]
    front_left, rear_right_top = example.objects.parts[0, [0, 6]]
    np.testing.assert_allclose([front_left, rear_right_top], [[140, 150], [190, 120]])


@pytest.mark.parametrize("seed", range(12))
def test_a_view_moves_corners_and_normals_with_the_pixels(seed):
    pixels = np.zeros_like(GREY)
    pixels[90:150, 130:190] = 255
    window = Detections.from_boxes(["window"], [130, 90, 190, 150])
    regions = np.full(GREY.shape[:2], ANYTHING, np.uint16)
    example = as_rectified(Example("a", pixels, window, Detections.empty(), (), regions))
    view = random_view(replace(example, focal=300.0), np.random.default_rng(seed))
    corners = view.objects.parts[0, ::2]
    assert cv2.contourArea(corners.astype(np.float32), oriented=True) > 0
    inside, outside = (corners.mean(0) + f * (corners - corners.mean(0)) for f in (0.85, 1.15))
    bright, dark = (
        view.pixels[y, x].mean(axis=1)
        for x, y in (p.T.clip(0, SIDE - 1).astype(int) for p in (inside, outside))
    )
    assert bright.min() > dark[((outside > 0) & (outside < SIDE)).all(axis=1)].max()
    normal = view.normals[abs(view.normals).sum(axis=-1) > 0][0]
    left, right = (np.linalg.norm(corners[a] - corners[b]) for a, b in ((0, 3), (1, 2)))
    assert abs(normal[0]) < 0.3 or (normal[0] > 0) == (left > right)  # the near side is taller


def test_the_targets_decode_to_the_objects_and_spare_what_is_unlabelled():
    boxes = [[20, 20, 26, 30], [100, 100, 300, 180]]
    objects = replace(Detections.from_boxes(["window", "car"], boxes), poses=np.array([0, 1]))
    crowd = Detections.from_boxes(["window"], [300, 300, SIDE, SIDE])
    regions = np.full((SIDE // 2, SIDE // 2), ANYTHING, np.uint16)
    view = View(GREY, objects, crowd, ("window",), regions, GREY, np.zeros(2))
    wanted = targets(view, CLASSES)
    centres, _ = heads.points(SIDE, SIDE)
    assert ((wanted["against"][:, 0] == 0) == (centres >= 299).all(axis=1)).mean() > 0.995
    assert not wanted["against"][:, CLASSES.index("tree")].any()

    scores, geometry = np.zeros((len(centres), len(CLASSES))), np.zeros((len(centres), 66))
    scores[wanted["points"], wanted["kinds"]] = 0.9
    geometry[wanted["points"], :4] = np.c_[wanted["boxes"][:, :2], np.log(wanted["boxes"][:, 2:])]
    found = decode(scores, geometry, list(CLASSES), (SIDE, SIDE))
    assert found.classes.tolist() == ["window", "car"]
    np.testing.assert_allclose(found.boxes, boxes, atol=1e-3)


def test_shops_count_as_windows_and_their_signs_stay_ignored():
    window = Detections.from_boxes(["window"], [[10, 10, 30, 40]])
    crowds = Detections.from_boxes(["window"] * 2, [[10, 100, 90, 150], [10, 85, 90, 95]])
    example = with_shops(Example("a", GREY, window, crowds, ("window",), GREY[..., 0]))
    assert example.objects.sizes[:, 1].tolist() == [30, 50]
    assert example.crowds.sizes[:, 1].tolist() == [10]

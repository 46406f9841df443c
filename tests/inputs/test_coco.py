import json

import numpy as np
import pytest

from sceneshape.core.errors import InputError
from sceneshape.inputs.coco import read_coco, read_detections

SIZE = (200, 100)
IMAGES = [
    {"id": 7, "file_name": "north/a.jpg", "width": 200, "height": 100},
    {"id": 8, "file_name": "b.v2.jpg", "width": 200, "height": 100, "labelled": ["Windows"]},
]
CATEGORIES = [{"id": 1, "name": "Windows"}, {"id": 2, "name": "Solar panel"}]
MARK = {"image_id": 7, "category_id": 1, "bbox": [10, 20, 30, 40]}


@pytest.fixture
def write(tmp_path):
    def write(content, name="boxes.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return write


def annotations(*marks, images=IMAGES):
    return {"images": images, "categories": CATEGORIES, "annotations": list(marks)}


def test_annotations_give_known_and_own_classes(write):
    panel = MARK | {"category_id": 2, "score": 0.4, "segmentation": [[0, 0, 4, 0, 4, 4]]}
    coco = read_coco(write(annotations(MARK, panel, MARK | {"iscrowd": 1})))
    found = coco.detections_for("photos/north/a.jpg", *SIZE)
    assert found.classes.tolist() == ["window", "Solar panel"]
    assert found.boxes.tolist() == [[10, 20, 40, 60]] * 2
    assert found.scores.tolist() == [1, 0.4]
    first, second = coco.images
    assert len(first.crowds) == 1
    assert first.outlines[1][0].tolist() == [[0, 0], [4, 0], [4, 4]]
    assert (first.labelled, second.labelled) == (("window", "Solar panel"), ("window",))
    assert len(coco.detections_for("b.v2.png", *SIZE)) == 0


def test_pycocotools_reads_the_same_boxes(write):
    tools = pytest.importorskip("pycocotools.coco")
    rng = np.random.default_rng(0)
    marks = [MARK | {"id": i, "bbox": rng.uniform(1, 50, 4).tolist()} for i in range(20)]
    path = write(annotations(*marks))
    theirs = np.array([mark["bbox"] for mark in tools.COCO(path).imgToAnns[7]])
    ours = read_detections(path, "a.jpg", SIZE)
    np.testing.assert_allclose(np.c_[ours.boxes[:, :2], ours.sizes], theirs)


def test_boxes_follow_a_resized_photo_but_not_a_turned_one(write):
    path = write(annotations(MARK))
    assert read_detections(path, "a.jpg", (400, 200)).boxes.tolist() == [[20, 40, 80, 120]]
    with pytest.raises(InputError, match=r"north/a\.jpg.*200 x 100"):
        read_detections(path, "a.jpg", (100, 200))


def test_a_size_that_is_listed_before_exifs_turn(write):
    stored = [{"id": 7, "file_name": "a.jpg", "width": 100, "height": 200}]
    for bbox, orientation in (
        ([150, 20, 30, 40], 6),
        ([20, 120, 40, 30], 8),
        ([20, 120, 40, 30], 6),
    ):
        path = write(annotations(MARK | {"bbox": bbox}, images=stored), f"{bbox}.json")
        drawn = np.zeros((200, 100) if bbox[0] == 20 else (100, 200), bool)
        drawn[bbox[1] : bbox[1] + bbox[3], bbox[0] : bbox[0] + bbox[2]] = True
        y, x = np.nonzero(np.rot90(drawn, orientation - 7) if bbox[0] == 20 else drawn)
        found = read_detections(path, "a.jpg", SIZE, orientation)
        assert found.boxes.tolist() == [[x.min(), y.min(), x.max() + 1, y.max() + 1]]


def test_an_empty_box_is_passed_over_with_a_note(write):
    coco = read_coco(write(annotations(MARK, MARK | {"bbox": [1, 2, 0, 40]})))
    assert len(coco.detections_for("a.jpg", *SIZE)) == 1
    assert "empty boxes are passed over: 1, from annotation 2" in coco.warnings[0]


def test_annotations_without_categories_say_what_to_add(write):
    with pytest.raises(InputError, match='add "categories"'):
        read_coco(write({"images": IMAGES, "annotations": [MARK]}))


def test_results_take_their_names_from_the_annotations_beside_them(write):
    write(annotations(), "annotations.json")
    found = read_detections(write([MARK | {"score": 0.5}]), "a.jpg", SIZE)
    assert (found.classes.tolist(), found.scores.tolist()) == (["window"], [0.5])


@pytest.mark.parametrize("image_id", [257, "000257", "000257.jpg"])
def test_bare_results_name_a_photo_by_its_stem(write, image_id):
    coco = read_coco(write([MARK | {"image_id": image_id, "category_name": "Car"}]))
    assert coco.detections_for("000257.jpg", *SIZE).classes.tolist() == ["car"]
    assert len(coco.detections_for("other.jpg", *SIZE)) == 0
    assert coco.unmatched(["other.jpg"]) == [str(image_id)]
    assert not coco.warnings


def test_an_unnamed_class_is_not_guessed(write):
    coco = read_coco(write([MARK]))
    assert coco.detections_for("7.jpg", *SIZE).classes.tolist() == ["category 1"]
    assert "does not name its classes" in coco.warnings[0]


def test_photos_of_one_name_are_told_apart_by_their_folders(write):
    images = [IMAGES[0], {"id": 8, "file_name": "south\\a.jpg"}]
    coco = read_coco(write(annotations(MARK, images=images)))
    assert [len(coco.detections_for(f"x/{d}/a.jpg", *SIZE)) for d in ("north", "south")] == [1, 0]
    with pytest.raises(InputError, match="could be"):
        coco.find("a.jpg")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 9}, r'annotation 2 \(image "9"\).*not listed'),
        ({"bbox": [1, 2, 3]}, r"annotation 2 .*\[1, 2, 3\]"),
        ({"bbox": [1, 2, -3, 4]}, r"\[1, 2, -3, 4\]"),
        ({"bbox": [1, 2, "3", 4]}, "bbox"),
        ({"bbox": [1, 2, float("nan"), 4]}, "bbox"),
        ({"bbox": [500, 2, 3, 4]}, r"\[500, 2, 3, 4\].*outside"),
        ({"score": 87}, "score 87"),
        ({"category_id": 5}, "category 5"),
    ],
)
def test_a_malformed_row_is_named(write, change, message):
    with pytest.raises(InputError, match=rf"boxes\.json: .*{message}"):
        read_detections(write(annotations(MARK, MARK | change)), "a.jpg", SIZE)


@pytest.mark.parametrize("content", [3, {}, {"annotations": 1}, [1], [{"image_id": 1}]])
def test_other_json_is_refused(write, content):
    with pytest.raises(InputError, match=r"boxes\.json"):
        read_coco(write(content))


def test_an_unlisted_photo_is_named(write):
    with pytest.raises(InputError, match=r"lists no image c\.jpg"):
        read_detections(write(annotations(MARK)), "c.jpg", SIZE)


def test_a_namesake_in_another_folder_does_not_get_the_boxes(write, tmp_path):
    coco = read_coco(write(annotations(MARK)))
    for folder in ("north", "south"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.jpg").touch()
    assert coco.find(tmp_path / "north" / "a.jpg") is coco.images[0]
    assert coco.find(tmp_path / "south" / "a.jpg") is None

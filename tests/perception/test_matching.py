from dataclasses import replace

import cv2
import numpy as np
import pytest

from sceneshape.core.detections import Detections, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.perception.backbone import BLOCKS, PATCH, patch_features, patch_grid
from sceneshape.perception.frames import (
    frames_of_boxes,
    frames_of_parts,
    parts_of_frames,
)
from sceneshape.perception.percept import Percept
from sceneshape.perception.repeats.looks import Look, colour_pyramid
from sceneshape.perception.repeats.matching import aligned, discover, find_like
from sceneshape.synthetic.paint import noise
from sceneshape.synthetic.repeats import render_repeats


def percept_of(photo, patches=600):
    columns, rows = patch_grid(*photo.size, patches)
    descriptors = patch_features(photo.resized(columns * PATCH, rows * PATCH), BLOCKS)
    return Percept(Detections.empty(), np.zeros((2, 2, 7)), descriptors, np.zeros((2, 2, 3)))


def recall_and_precision(truth, found):
    hits = box_overlaps(truth.boxes, found.boxes) > 0.5
    return hits.any(axis=1)[truth.clear].mean(), hits.any(axis=1).sum() / len(found)


def clouds(seed, shape=(240, 320)):
    rng = np.random.default_rng(seed)
    channels = [128 + 35 * noise(rng, shape, (4, 5), 6) for _ in range(3)]
    return np.stack(channels, axis=-1).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def tower():
    truth = render_repeats(1, "convex")
    return truth, percept_of(truth.photo)


def test_frames_survive_the_way_through_parts():
    frames = np.random.default_rng(0).normal(0, 20, (5, 2, 3))
    assert frames_of_parts(parts_of_frames(frames)) == pytest.approx(frames)


def test_a_warped_and_dimmed_copy_is_aligned_to_a_tenth_of_a_pixel():
    picture = clouds(0, (120, 120))
    warp = np.array([[0.85, 0.12, 3.3], [-0.08, 1.1, -1.6]])
    copy = cv2.convertScaleAbs(
        cv2.warpAffine(picture, warp, (120, 120), flags=cv2.INTER_CUBIC), alpha=0.6
    )
    example = frames_of_boxes(np.array([[40.0, 40, 80, 80]]))
    start = example + np.array([[0, 0, 120], [0, 0, 0]])
    frames, correlations = Look(colour_pyramid(np.hstack([picture, copy])), example).align(start)
    expected = (parts_of_frames(example) - 0.5) @ warp[:, :2].T + warp[:, 2] + (120.5, 0.5)
    assert abs(parts_of_frames(frames) - expected).mean() < 0.1
    assert correlations[0] > 0.95


def test_an_example_finds_its_copies_round_a_cylinder_and_no_strangers(tower):
    truth, percept = tower
    box = truth.boxes[truth.clear][20]
    found = find_like(truth.photo, percept, box)
    assert min(recall_and_precision(truth, found)) > 0.95
    assert set(found.classes) == {"example"}
    assert (found.boxes[0].tolist(), found.scores[0]) == (box.tolist(), 1)


def test_a_large_photo_gives_the_same_copies(tower):
    truth, percept = tower
    large = Photo(truth.photo.resized(1920, 1440))
    found = find_like(large, percept, 3 * truth.boxes[truth.clear][20])
    assert (
        min(recall_and_precision(truth, Detections.from_boxes(found.classes, found.boxes / 3)))
        > 0.9
    )


def test_copies_are_found_however_they_are_turned():
    truth = render_repeats(15, "plane", turn_deg=180)
    found = find_like(truth.photo, percept_of(truth.photo, 900), truth.boxes[truth.clear][30])
    assert min(recall_and_precision(truth, found[found.poses == 0])) > 0.9


def test_worn_bricks_are_discovered_though_few_are_sure_copies():
    rng, pixels = np.random.default_rng(0), np.full((360, 480, 3), 200.0)
    for row, column in np.ndindex(12, 8):
        x, y = 64 * column - 32 * (row % 2) + 4, 30 * row + 3
        pixels[y : y + 24, max(x, 0) : x + 57] = np.multiply((150, 80, 60), rng.uniform(0.8, 1.1))
    wear = cv2.GaussianBlur(rng.normal(0, 340, (360, 480)), (0, 0), 2.5)
    photo = Photo((pixels + wear[..., None]).clip(0, 255).astype(np.uint8))
    found = discover(photo, percept_of(photo, 300))
    assert len(found) > 20 and np.median(found.scores) < 0.8
    assert np.median(found.sizes, axis=0) == pytest.approx((57, 24), rel=0.25)


def test_discovery_finds_the_same_without_an_example(tower):
    truth, percept = tower
    found = discover(truth.photo, percept)
    assert min(recall_and_precision(truth, found)) > 0.9
    assert set(found.classes) == {"repeat"}


def test_things_of_a_kind_are_found_though_no_two_are_copies():
    rng, pixels, boxes = np.random.default_rng(0), clouds(3, (360, 480)) // 4 + 150, []
    for x, y in np.ndindex(4, 3):
        centre, radius = np.array([70 + 115 * x, 65 + 115 * y]), rng.uniform(26, 38)
        for _ in range(70):  # a heap of beads
            bead = centre + radius * rng.random() ** 0.5 * np.sin(
                rng.uniform(0, 7) + np.array([0, 1.57])
            )
            cv2.circle(
                pixels, bead.astype(int), 5, rng.uniform((90, 0, 0), (255, 160, 60)).tolist(), -1
            )
        boxes.append([*centre - radius - 3, *centre + radius + 3])
    photo = Photo(pixels)
    found = find_like(photo, percept_of(photo), boxes[4])
    assert (box_overlaps(np.array(boxes), found.boxes).max(axis=1) > 0.5).sum() >= 11
    assert len(found) <= 13


@pytest.mark.parametrize(
    "pixels",
    [np.full((90, 120, 3), 90, np.uint8), clouds(1), clouds(2, (6, 200)), clouds(4, (2, 2))],
    ids=["blank", "clouds", "a strip", "four pixels"],
)
def test_nothing_is_discovered_where_nothing_repeats(pixels):
    photo = Photo(pixels)
    assert len(discover(photo, percept_of(photo, 300))) == 0


@pytest.mark.parametrize("box", [(20, 20, 60, 50), (0, 0, 120, 90), (100, 70, 500, 500)])
def test_a_blank_example_is_refused(box):
    photo = Photo(np.full((90, 120, 3), 90, np.uint8))
    with pytest.raises(InputError, match="one even colour"):
        find_like(photo, percept_of(photo, 100), box)


@pytest.mark.parametrize("box", [(700, 10, 740, 50), (10, 10, 12, 50), (50, 50, 10, 10)])
def test_a_box_that_holds_nothing_is_refused_by_name(tower, box):
    truth, percept = tower
    with pytest.raises(InputError, match=",".join(map(str, box))):
        find_like(truth.photo, percept, box)


def test_rough_boxes_are_aligned_to_each_other():
    truth = render_repeats(0, "plane")
    boxes = truth.boxes[truth.clear]
    boxes = boxes + np.random.default_rng(0).normal(0, 1.2, boxes.shape)
    given = Detections.from_boxes(["badge"] * len(boxes), boxes)
    found = aligned(truth.photo, replace(given, poses=0 * given.poses))  # as a trained model's are
    assert (found.poses == 0).mean() > 0.9
    assert np.array_equal(found.boxes, boxes)
    copies, centres = found.poses == 0, truth.centres[truth.clear]
    frames = frames_of_parts(found.parts[copies])
    one_point = np.linalg.lstsq(np.vstack(frames), centres[copies].ravel())[0]
    assert (frames @ one_point - centres[copies]).std() < 0.15  # the same point of each frame

"""The shipped labeler, on a street corner whose windows are exactly known."""

import json
from dataclasses import replace

import numpy as np
import pytest

from sceneshape.core.detections import Detections, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.textures.labeler import label_textures
from sceneshape.textures.model import SHIPPED, load_model
from sceneshape.textures.proposals import propose


def label(corner, candidates, **options):
    percept = replace(corner.percept, candidates=candidates)
    return label_textures(candidates, corner.photo, percept, corner.scene, **options)


def test_windows_on_two_walls_are_two_textures(corner):
    labelling = label(corner, corner.windows)
    assert labelling.accepted.all()
    left, right = (set(labelling.textures[corner.walls == wall]) - {-1} for wall in (1, 2))
    assert left and right and not left & right
    assert (labelling.textures >= 0).mean() > 0.9


def test_the_order_of_the_candidates_does_not_matter(corner):
    order = np.random.default_rng(1).permutation(len(corner.windows))
    plain, shuffled = (label(corner, found) for found in (corner.windows, corner.windows[order]))
    assert (plain.accepted[order] == shuffled.accepted).all()
    assert plain.detections.scores[order] == pytest.approx(shuffled.detections.scores, abs=0.02)


def test_a_doubtful_window_is_accepted_in_its_lattice_and_not_off_it(corner):
    scores = corner.windows.scores.copy()
    scores[5] = 0.5
    stray = corner.windows[[9]]
    shift = stray.sizes[0] * (1.1, 0.9)
    stray = replace(stray, boxes=stray.boxes + np.tile(shift, 2), parts=stray.parts + shift)
    found = replace(corner.windows, scores=scores) + replace(stray, scores=np.array([0.5]))
    labelling = label(corner, found)
    assert labelling.accepted[[5, -1]].tolist() == [True, False]
    assert labelling.detections.scores[5] > labelling.detections.scores[-1]


def test_a_second_box_on_a_window_is_rejected(corner):
    labelling = label(corner, corner.windows + replace(corner.windows[[5]], scores=np.array([0.4])))
    assert labelling.accepted[[5, -1]].tolist() == [True, False]


def test_what_cannot_be_real_is_rejected(corner):
    real = corner.standing("person", 1, 12, 1.7) + corner.standing("car", -4, 14, 1.5)
    giant = corner.standing("person", 3, 12, 5)
    misplaced = Detections.from_boxes(
        ["car", "window"], [[10, 5, 70, 30], [300, 450, 320, 475]], 0.9
    )
    labelling = label(corner, real + giant + misplaced)
    assert labelling.accepted.tolist() == [True, True, False, False, False]
    assert (labelling.detections.scores[2:] < 0.2).all()


def test_a_lone_car_is_an_object_without_a_texture(corner):
    labelling = label(corner, corner.standing("car", -3, 14, 1.5))
    assert (labelling.accepted.tolist(), labelling.textures.tolist()) == ([True], [-1])


def test_annotations_are_accepted_as_they_are(corner):
    given = corner.windows + corner.standing("person", 3, 12, 5)
    given = replace(given, scores=np.ones(len(given)))
    labelling = label(corner, given)
    assert labelling.accepted.all()
    assert labelling.detections.boxes == pytest.approx(given.boxes)


def test_a_forced_order_finds_those_textures_first(corner):
    people = corner.standing("person", 1, 12, 1.7) + corner.standing("person", 2, 12, 1.7)
    found = corner.windows + people
    assert label(corner, found, order=("person", "window")).textures[-1] == 0
    assert label(corner, found, order=("window", "person")).textures[-1] > 0


def test_no_candidates_give_no_labels(corner):
    assert not len(label(corner, Detections.empty()).accepted)


@pytest.mark.parametrize("is_there", [True, False])
def test_a_gap_is_proposed_only_if_the_pixels_show_a_window(make_corner, is_there):
    corner = make_corner(blank=() if is_there else (5,))
    labelling = label(corner, corner.windows[np.arange(len(corner.windows)) != 5])
    proposed = propose(corner.photo, corner.percept, labelling, labelling.detections, corner.scene)
    assert len(proposed) == is_there
    assert (box_overlaps(proposed.boxes, corner.windows.boxes[[5]]) > 0.7).all()
    pool, percept = (
        labelling.detections + proposed,
        replace(corner.percept, candidates=labelling.detections),
    )
    assert label_textures(pool, corner.photo, percept, corner.scene).accepted.sum() == 31 + is_there


def test_a_labeler_of_format_1_scores_by_its_own_weights(corner, tmp_path):
    with np.load(SHIPPED) as file:
        arrays = {name: value for name, value in file.items() if not name.startswith("ranking")}
    arrays["record"] = json.dumps(json.loads(str(arrays["record"])) | {"format": 1})
    arrays["scoring"] = np.eye(21)[[20]] * np.log(3)  # its last column is the constant
    np.savez(tmp_path / "old.npz", **arrays)
    labelling = label(corner, corner.windows, model=tmp_path / "old.npz")
    assert labelling.accepted.all()
    assert labelling.detections.scores == pytest.approx(0.75, abs=1e-3)


def test_other_files_and_newer_models_are_refused(tmp_path):
    (tmp_path / "notes.npz").write_text("notes")
    with pytest.raises(InputError, match="not a model"):
        load_model(tmp_path / "notes.npz")
    with np.load(SHIPPED) as file:
        arrays = dict(file)
    arrays["record"] = json.dumps(json.loads(str(arrays["record"])) | {"format": 99})
    np.savez(tmp_path / "newer.npz", **arrays)
    with pytest.raises(InputError, match="newer sceneshape"):
        load_model(tmp_path / "newer.npz")


def test_boxes_on_a_blank_wall_propose_nothing(make_corner):
    corner = make_corner(blank=range(32))
    blank = Photo(np.full_like(corner.photo.pixels, 200))
    labelling = label(corner, replace(corner.windows, scores=np.ones(32)))
    assert not len(propose(blank, corner.percept, labelling, labelling.detections, corner.scene))

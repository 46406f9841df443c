"""SEARN, its costs, and the trees."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from sceneshape.core.detections import Detections
from sceneshape.textures.labeler import Pool, label_textures
from sceneshape.textures.model import Model, load_model
from sceneshape.textures.sequence import State
from sceneshape.textures.trees import Trees
from sceneshape.training import searn
from sceneshape.training.ranking import learn_ranking
from sceneshape.training.texture_truth import Teacher, Truth, derive_links


def truth_of(corner):
    links = corner.walls[:, None] == corner.walls
    return Truth(corner.windows, links, Detections.empty(), ("window",))


def with_clutter(corner, seed, count=30):
    """The windows, then boxes of other shapes. Scores do not tell the two apart."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform((150, 150), (450, 380), (count, 2))
    boxes = np.hstack([starts, starts + rng.uniform((30, 4), (60, 12), (count, 2))])
    found = corner.windows + Detections.from_boxes(["window"] * count, boxes)
    scores = rng.uniform(0.3, 0.8, len(found))
    return replace(found, scores=scores, poses=np.zeros(len(found), int))


def test_the_arrays_answer_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    table, fresh = rng.normal(size=(2, 2000, 5)).astype(np.float32)
    gains = table[:, 0] * table[:, 1] + rng.normal(0, 0.2, 2000)
    theirs = DecisionTreeClassifier(
        criterion="entropy",
        max_depth=searn.DEPTH,
        min_samples_leaf=searn.LEAST_LEAF,
        ccp_alpha=searn.PRUNING,
        random_state=0,
    ).fit(table, gains > 0, abs(gains))
    ours, opposite = searn.learn_tree(table, gains), searn.learn_tree(table, -gains)
    assert ours(fresh) == pytest.approx(theirs.predict_proba(fresh)[:, 1], abs=1e-6)
    mixed = Trees.weighted([ours, opposite], [0.75, 0.25])
    assert mixed(fresh) == pytest.approx(0.75 * ours(fresh) + 0.25 * opposite(fresh), abs=1e-6)


def test_policies_are_mixed_by_the_papers_recursion():
    weights = np.ones(1)
    for count in range(1, 11):
        weights = np.append(0.9 * weights, 0.1)
        assert searn.shares(count) == pytest.approx(weights)


def test_a_window_gains_once_and_only_in_its_own_texture(corner):
    found = corner.windows + corner.windows[[0]] + corner.standing("window", 0, 9, 1)
    state = State(Pool.of(found, corner.photo, corner.percept, None).descriptors)
    teacher = Teacher.of(found, truth_of(corner))
    sibling, other_wall, repeat, false = rows = np.array([1, 20, len(found) - 2, len(found) - 1])
    assert teacher.gains(state, rows) == pytest.approx([1, 1, 1, -1])
    state.accept(np.array([0]))
    assert teacher.gains(state, np.array([sibling])) == pytest.approx(1)
    assert (teacher.gains(state, np.array([other_wall, repeat, false])) == -1).all()


def test_textures_derived_from_boxes_part_at_the_corner(corner):
    links, upper = derive_links(corner.windows), corner.windows.centres[:, 1] < 300
    same = corner.walls[:, None] == corner.walls
    assert not links[np.ix_(upper, upper)][~same[np.ix_(upper, upper)]].any()
    assert (links & same).sum(axis=1).min() > 2


def test_searn_learns_what_scores_do_not_tell(make_corner, tmp_path):
    lessons = []
    for seed in range(6):
        corner = make_corner(azimuths=(-30 - 4 * seed, 60 - 4 * seed))
        pool = Pool.of(with_clutter(corner, seed), corner.photo, corner.percept, corner.scene)
        lessons.append(searn.Lesson(pool, truth_of(corner)))
    trees, weights = searn.searn(lessons, searn.learn_tree, np.random.default_rng(0))
    assert (len(trees), weights.sum()) == (10, pytest.approx(1))
    path = tmp_path / "labeler.npz"
    path.write_bytes(Model(("window",), Trees.weighted(trees, weights), {}).file())

    corner = make_corner(azimuths=(-37, 49))
    found = with_clutter(corner, 99)
    labelling = label_textures(found, corner.photo, corner.percept, corner.scene, load_model(path))
    assert (labelling.accepted == (np.arange(len(found)) < len(corner.windows))).mean() > 0.95


def test_the_ranking_corrects_the_detector_where_the_context_knows_better():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(4000, 4))
    hits = rng.random(4000) < 1 / (1 + np.exp(-table[:, 0] - 1.5 * np.sign(table[:, 2])))
    ranking = learn_ranking(table, hits, np.ones(4000))
    low, high = ranking(np.array([[0, 0, -1.0, 0], [0, 0, 1.0, 0]]))
    assert low < -0.8 and high > 0.8

import json

import numpy as np
import pytest
import trimesh
from PIL import Image

from sceneshape.core.errors import InputError
from sceneshape.shape.crf import Graph
from sceneshape.shape.labelling import label_shape
from sceneshape.shape.model import ShapeModel
from sceneshape.synthetic.still_life import render_still_life
from sceneshape.training.shape_crf import fit_crf
from sceneshape.training.shape_data import find_examples


@pytest.fixture
def folder(tmp_path):
    render = render_still_life(np.random.default_rng(3), 128)
    colours = (render.normals + 1) * 127.5 * render.normals.any(axis=2, keepdims=True)
    for name in ("first", "second", "left out", "bare"):
        Image.fromarray(render.pixels).save(tmp_path / f"{name}.jpg")
    for name in ("first", "left out"):
        Image.fromarray(colours.astype(np.uint8)).save(tmp_path / f"{name}.normal.png")
    Image.fromarray(np.full((128, 128), 900, np.uint16)).save(tmp_path / "second.depth.png")
    (tmp_path / "first.json").write_text(json.dumps({"K": render.camera.K.tolist(), "scene": "a"}))
    (tmp_path / "validation.txt").write_text("left out.jpg\n")
    return tmp_path


def test_examples_need_geometry_and_leave_validation_photos_out(folder):
    first, second = find_examples([folder])
    assert (first.scene, second.scene) == ("a", "second")
    assert second.read().normals[..., 2] == pytest.approx(-1)


@pytest.mark.parametrize("notes", ["{", "[]", '{"K": [1, 2]}', '{"K": {"f": 1}}'])
def test_bad_notes_are_named(folder, notes):
    (folder / "first.json").write_text(notes)
    with pytest.raises(InputError, match=r"first\.json"):
        find_examples([folder])


def test_the_pairwise_term_learns_that_labels_come_in_runs():
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=(2, 40)).repeat(15, axis=1)
    chain, truth = np.arange(599)[:, None] + [0, 1], np.eye(8)[labels]
    train, test = (Graph(hot + rng.normal(0, 0.6, hot.shape), chain) for hot in truth)
    alone, joint = (fit_crf([(train, truth[0])], np.full(8, 1e-3), pairs) for pairs in (None, 1e-3))
    assert not alone.compatibility.any()
    assert joint.compatibility == pytest.approx(joint.compatibility.T)
    accuracy = [
        (crf.infer(test).nodes.argmax(axis=1) == labels[1]).mean() for crf in (alone, joint)
    ]
    assert 0.45 < accuracy[0] < 0.7
    assert accuracy[1] > 0.85


def test_a_trained_model_labels_photos(folder, monkeypatch):
    pytest.importorskip("torch")
    from sceneshape.training import shape

    monkeypatch.setattr(shape, "CRF_RENDERS", 1)
    trimesh.creation.icosphere().export(folder / "ball.glb")
    out = folder / "model.onnx"
    shape.train_shape([folder], out, renders=2, steps=3, cache=folder / "cache")
    assert ShapeModel.load(out).about["data"] == {"photos": 2, "meshes": 1, "renders": 2}
    flat, _, pit, *_ = ShapeModel.load(out).about["odds"]
    assert pit > flat == 1
    result = label_shape(folder / "bare.jpg", model=out)
    assert result.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-4)

    with pytest.raises(InputError, match="no training data"):
        shape.train_shape([folder / "cache"], out)

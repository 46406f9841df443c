import json

import cv2
import numpy as np
import pytest
from PIL import Image

from sceneshape.core.detections import Detections, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.perception.detector import SHIPPED, load_model
from sceneshape.perception.perceive import perceive
from sceneshape.synthetic.street import demo_street
from sceneshape.training.examples import ANYTHING, Example
from sceneshape.training.measured import with_measurements

training = pytest.importorskip("sceneshape.training.detector", exc_type=ImportError)


def discs(seed):
    """A photo of red discs, and their boxes."""
    rng = np.random.default_rng(seed)
    pixels = np.full((320, 320, 3), 170, np.uint8)
    centres = np.mgrid[40:320:60, 40:320:60].reshape(2, -1).T + rng.integers(-12, 12, (25, 2))
    for centre in centres:
        cv2.circle(pixels, centre, 11, (200, 30, 30), -1)
    return pixels, np.hstack([centres - 11, centres + 12])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "BATCH", 1)
    monkeypatch.setattr(training, "WARM_UP_STEPS", 1)
    pixels, boxes = discs(0)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    marks = [{"image_id": 1, "category_id": 1, "bbox": [*b[:2], 23, 23]} for b in boxes.tolist()]
    names = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "disc"}]}
    (tmp_path / "annotations.json").write_text(json.dumps(names | {"annotations": marks}))
    return tmp_path


def test_a_model_learns_the_users_own_class(folder):
    recipe = training.Recipe(steps=60, rendered=0, start=SHIPPED, cache=folder / "cache")
    training.train_detector([folder], folder / "discs.onnx", recipe)
    pixels, truth = discs(1)
    found = perceive(Photo(pixels), folder / "discs.onnx").candidates
    best = found[found.classes == "disc"][: len(truth)]
    assert (box_overlaps(truth, best.boxes).max(axis=1, initial=0) > 0.5).mean() > 0.8
    assert load_model(folder / "discs.onnx").boxed == ["disc"]


def test_an_interrupted_run_goes_on_from_its_checkpoint(folder, monkeypatch):
    monkeypatch.setattr(training, "SAVE_EVERY", 1)
    recipe, out = training.Recipe(2, 0, cache=folder / "cache"), folder / "model.onnx"

    def interrupt(line):
        if line.startswith("step"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train_detector([folder], out, recipe, interrupt)
    assert load_model(out).about["step"] == 1
    lines = []
    training.train_detector([folder], out, recipe, lines.append)
    assert [line[:11] for line in lines if line.startswith("step")] == ["step 2 of 2"]


def test_a_blend_lies_between_the_start_and_the_trained_weights(folder, monkeypatch):
    monkeypatch.setattr(training, "NORM_STEPS", 1)

    def biases(path):
        network = training.Network(load_model(path).about["classes"])
        training.load_weights(network, path, network.classes)
        return network.geometry[0].bias.detach().numpy()

    for blend in (0, 0.75):
        recipe = training.Recipe(1, 0, start=SHIPPED, blend=blend, cache=folder / "cache")
        training.train_detector([folder], folder / f"{blend}.onnx", recipe)
    whole, blended = (biases(folder / f"{blend}.onnx") - biases(SHIPPED) for blend in (0, 0.75))
    assert abs(whole).max() > 1e-3
    np.testing.assert_allclose(blended, whole / 4, atol=1e-6)
    with pytest.raises(InputError, match="needs --start"):
        training.train_detector([folder], folder / "b.onnx", training.Recipe(blend=0.5))


def test_a_file_that_is_no_detector_is_not_replaced(folder):
    with pytest.raises(InputError, match="not a model"):
        training.train_detector([folder], folder / "a.png", training.Recipe(1, 0))


def test_measured_normals_and_depth_are_those_of_the_street(tmp_path):
    street = demo_street((512, 384))
    none, regions = Detections.empty(), np.full(street.regions.shape, ANYTHING, np.uint16)
    example = Example("street", street.pixels, none, none, (), regions)
    example = with_measurements(example, None, tmp_path)
    sizes = np.log(street.depth[2::4, 2::4] / street.camera.focal)
    assert np.nanmedian(abs(example.pixel_size - sizes)) < 0.25
    normals = example.normals
    known = normals.any(axis=-1)
    assert known.mean() > 0.2
    assert np.nanmedian((normals * street.normals[2::4, 2::4]).sum(axis=-1)[known]) > 0.99

import pytest

import sceneshape
from sceneshape.cli import main
from sceneshape.core.errors import InputError
from sceneshape.synthetic.folders import street_files
from sceneshape.synthetic.street import render_street
from sceneshape.training import labeler


@pytest.fixture
def folder(tmp_path):
    for name, content in street_files({"a": render_street(3, layout="corner")}):
        (tmp_path / name).write_bytes(content)
    return tmp_path


def test_a_trained_labeler_accepts_the_windows_of_another_street(folder, monkeypatch):
    monkeypatch.setattr(labeler, "FEWEST_TO_TUNE", 50)
    out = folder / "mine.npz"
    assert main(["train", "labeler", str(folder), "--streets", "1", "-o", str(out)]) == 0
    scene = sceneshape.reconstruct(render_street(4, layout="corner").pixels, labeler=out)
    sure = (scene.candidates.classes == "window") & (scene.candidates.scores > 0.7)
    accepted = sum(thing.accepted and thing.class_name == "window" for thing in scene.objects)
    assert accepted >= 0.9 * sure.sum() > 5


def test_photos_that_the_detector_has_seen_are_refused(folder):
    with pytest.raises(InputError, match="learn to trust it"):
        labeler.unseen_examples(folder, {"data": [folder.name], "hold_out": False})

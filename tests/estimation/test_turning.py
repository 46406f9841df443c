"""Photos on their side, and pictures that are no outdoor photos."""

from dataclasses import replace

import numpy as np
import pytest

from sceneshape import Detections, Hints, Options, Scene, reconstruct
from sceneshape.core.photo import Photo
from sceneshape.edits import Eaves, Erase
from sceneshape.estimation.subject import picture_kind
from sceneshape.estimation.turning import Turn, given_turns
from sceneshape.options import KnownCamera
from sceneshape.pipeline import draft, finish, interpret, observe
from sceneshape.synthetic.street import render_street

SIZE = (480, 360)


@pytest.fixture(scope="module")
def street():
    return render_street(1, SIZE, layout="corner", k1=0, centre_offset=(0, 0))


@pytest.fixture(scope="module")
def view(street):
    return observe(Photo(street.pixels))


@pytest.fixture(scope="module")
def drafted(view):
    return draft(view, Options())


def stored_as(view, turns):
    """The same view of a photo that needs so many quarter turns."""
    return replace(view, photo=Photo(np.rot90(view.photo.pixels, -turns).copy()), turns=turns)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_result_is_the_upright_one_in_its_own_pixels(view, drafted, turns, tmp_path):
    upright, photo = finish(drafted, Options()), stored_as(view, turns).photo
    scene = Turn(turns, photo.size).undone(upright, photo, Hints())
    scene.save(tmp_path, "report" * (turns == 1))
    scene = Scene.load(tmp_path)
    assert (np.rot90(scene.layout, turns) == upright.layout).mean() > 0.99
    assert np.nanpercentile(abs(np.rot90(scene.depth, turns) / upright.depth - 1), 95) < 0.005
    assert np.cos(np.radians(scene.camera.roll_deg - upright.camera.roll_deg - 90 * turns)) > 0.9999
    assert len(scene.facades) == len(upright.facades) > 0
    for own, right in zip(scene.facades, upright.facades, strict=True):
        assert (own.surface, own.storeys, own.reason) == (
            right.surface,
            right.storeys,
            right.reason,
        )
        sizes = [[f.width_m, f.height_m, f.azimuth_deg, len(f.windows)] for f in (own, right)]
        assert sizes[0] == pytest.approx(sizes[1], rel=0.01)
    if turns == 1:
        assert {node.name for node in scene.mesh.nodes} == {n.name for n in upright.mesh.nodes}
        atlases = scene.mesh.texture, upright.mesh.texture  # which are black where unused
        colours = [atlas[atlas.any(axis=-1)].mean(axis=0) for atlas in atlases]
        assert colours[0] == pytest.approx(colours[1], abs=6)


def test_the_network_sets_a_photo_upright(street, drafted):
    upright, scene = finish(drafted, Options()), reconstruct(np.rot90(street.pixels))
    assert scene.photo.size == SIZE[::-1] and scene.camera.up[0] < -0.9
    heights = [[b.height_m for b in each.buildings] for each in (scene, upright)]
    assert heights[0] == pytest.approx(heights[1], abs=1e-3)
    assert "lies on its side" in scene.warnings[0]


def test_options_are_in_the_stored_pixels(view):
    photo = stored_as(view, 1).photo  # its pixel (x, y) is (y, 360 - x) in the upright one
    mask = np.zeros((48, 36), bool)
    mask[0, 0] = True
    edits = Eaves(wall=1, pixel=(10, 20)), Erase(region=((0, 0), (50, 0), (0, 50)))
    hints = Hints(vertical=[(10, 20, 90, 20)], add=[("door", (10, 20, 40, 80))], edits=edits)
    boxes = Detections.from_boxes(["window"], [[10, 20, 40, 80]])
    given = {"reference": (10, 20, 360, 0, 5), "like": (10, 20, 40, 80), "detections": boxes}
    own = Turn(1, photo.size).options(Options(fov=90, hints=hints, ignore=mask, **given), photo)
    assert (own.focal_px, own.reference) == (pytest.approx(180), (20, 350, 0, 0, 5))
    box = (20, 320, 80, 350)
    assert own.like == own.hints.add[0].box == tuple(own.detections.boxes[0]) == box
    assert tuple(own.detections.parts[0, 0]) == box[:2] and own.ignore[-1, 0]
    assert own.hints.vertical == (((20, 350), (20, 270)),)
    assert (own.hints.edits[0].pixel, own.hints.edits[1].region[1]) == ((20, 350), (0, 310))


def test_the_user_overrules_the_guess(street):
    assert given_turns(Options(), 1) == 1
    assert given_turns(Options(hints=Hints(vertical=[(9, 0, 12, 90)])), 1) == 0
    assert given_turns(Options(camera=KnownCamera(street.camera)), 2) == 0
    assert given_turns(Options(camera=KnownCamera(Turn(1, SIZE).camera(street.camera))), 0) == 3


@pytest.mark.parametrize("kind", ["interior", "sweep"])
def test_other_pictures_have_nothing_usable_and_no_metres(view, drafted, kind, tmp_path):
    ordinary = finish(drafted, Options())
    assert any(f.usable for f in ordinary.facades) and ordinary.camera.scale_source == "objects"
    odds = dict.fromkeys(view.percept.kind, 0.02) | {kind: 0.9}
    assert picture_kind(view.photo, replace(view.percept, kind=odds), view.lines) == kind
    interpret(replace(view, kind=kind), Options(), passes=1).save(tmp_path)
    scene = Scene.load(tmp_path)
    assert not any(each.usable for each in (*scene.buildings, *scene.facades))
    assert (scene.camera.scale_source, kind in scene.warnings[0]) == ("assumed", True)
    assert scene.camera.scale_sigma >= 1
    windows = [o for o in scene.objects if o.class_name == "window"]
    assert windows  # rejected ones keep their scores
    assert any(o.accepted for o in windows) == (kind == "sweep")
    assert (scene.evidence == 1).any() <= (kind == "interior")

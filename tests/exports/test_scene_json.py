import gc
import json
import pickle
import weakref
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from sceneshape.core.errors import InputError
from sceneshape.core.forms import Relief
from sceneshape.core.place import Place
from sceneshape.core.pose import Similarity
from sceneshape.exports import write_outputs
from sceneshape.hints import Hints
from sceneshape.scene import Scene


def assert_same(a, b, rounding=0):
    if is_dataclass(a):
        assert type(a) is type(b)
        for field in fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name), rounding)
    elif isinstance(a, tuple):
        assert isinstance(b, tuple)
        for pair in zip(a, b, strict=True):
            assert_same(*pair, rounding)
    elif isinstance(a, shapely.Geometry):
        assert shapely.equals_exact(a, b, rounding)
    elif rounding and np.asarray(a).dtype == float:
        np.testing.assert_allclose(a, b, 0, rounding)
    elif np.size(a) or np.size(b):
        np.testing.assert_array_equal(a, b)


def test_a_written_scene_is_freed_without_the_garbage_collector(scene, tmp_path):
    copy = replace(scene)
    gc.disable()
    try:
        write_outputs(copy, tmp_path)
        alive = weakref.ref(copy)
        del copy
        assert alive() is None
    finally:
        gc.enable()


def test_a_scene_whose_mesh_was_built_can_be_sent_to_another_process(scene):
    assert scene.mesh.nodes
    copy = pickle.loads(pickle.dumps(scene))
    assert_same(scene, copy)
    assert len(copy.mesh.nodes) == len(scene.mesh.nodes)


def test_a_round_trip_loses_nothing(scenes, tmp_path):
    scene = scenes["distorted"]
    relief = Relief((-1.0, -1.0, 1.0, 1.0), np.array([[5.0, 6], [7, 8.1]]))
    scene = scene.updated(
        photo=replace(scene.photo, name="Straße <1>.heic", place=Place(48.1, -11.5, None)),
        free_surfaces=(
            *scene.site.free_surfaces,
            replace(scene.surfaces[0], id=999, kind="other", geometry=relief),
        ),
        warnings=("one", "two"),
        hints=Hints(vertical=[(10, 10, 11, 90)], origin=(10.5, 200.0)),
    )
    scene.save(tmp_path)
    loaded = Scene.load(tmp_path)
    assert_same(scene, loaded)
    np.testing.assert_array_equal(loaded.depth, scene.depth)


def test_a_scene_that_was_drawn_and_then_moved_keeps_its_free_surfaces(scene, tmp_path):
    hedge = replace(scene.surfaces[0], id=999, kind="other")
    scene = scene.updated(free_surfaces=(hedge,))
    assert scene.surface(999)
    scene.moved(Similarity(0.3)).save(tmp_path)
    assert [surface.id for surface in Scene.load(tmp_path).site.free_surfaces] == [999]


def test_the_commands_folder_loads_and_a_later_save_keeps_the_exact_photo(scene, tmp_path):
    write_outputs(scene, tmp_path, ())
    loaded = Scene.load(tmp_path / "scene.json")
    assert_same(scene.surfaces, loaded.surfaces, 1e-6)  # which are derived, and not stored
    assert abs(loaded.photo.pixels - scene.photo.pixels.astype(int)).mean() < 4
    scene.save(tmp_path)
    assert_same(scene.photo, Scene.load(tmp_path).photo)


@pytest.mark.parametrize("outputs", ["", "maps,glb,report", "facades"])
def test_the_position_is_stored_only_for_an_output_that_uses_it(scene, tmp_path, outputs):
    placed = scene.updated(photo=replace(scene.photo, place=Place(48.123456, 2.5, 90)))
    holders = [
        p.name for p in write_outputs(placed, tmp_path, outputs) if b"48.123456" in p.read_bytes()
    ]
    assert holders == (["facades.json", "scene.json"] if outputs == "facades" else [])


def test_the_file_is_strict_json_with_the_documented_names(scene, tmp_path):
    unsure = replace(scene.surfaces[0], normal_sigma_deg=np.inf, normal=np.full(3, np.nan))
    scene.updated(buildings=(), ground=None, free_surfaces=(unsure,)).save(tmp_path)
    record = json.loads((tmp_path / "scene.json").read_bytes(), parse_constant=pytest.fail)
    assert record["format"] == 2
    assert record["camera"]["K"] == scene.camera.K.tolist()
    assert record["surfaces"][0]["normal_sigma_deg"] is None
    for key, names in {
        "candidates": "class box score",
        "objects": "class box score texture accepted position normal",
        "textures": "id class surface",
        "surfaces": "id kind normal normal_sigma_deg shape geometry outline",
    }.items():
        assert set(names.split()) <= set(record[key][0])
    window = next(thing for thing in record["objects"][::-1] if thing["class"] == "window")
    np.testing.assert_allclose(window["part_normals"], [window["normal"]] * 8, atol=1e-4)


def test_a_scene_of_format_1_still_opens_and_is_saved_whole(tmp_path):
    Scene.load(Path(__file__).with_name("format-1")).save(tmp_path)
    scene = Scene.load(tmp_path)
    assert scene.photo.size == (96, 72)
    assert {type(part.geometry).__name__ for part in scene.parts} == {
        "Plane",
        "Extrusion",
        "Relief",
    }
    assert np.nanmedian(scene.depth) == pytest.approx(18.23, abs=0.05)
    assert scene.mesh.nodes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "format 3.*upgrade"),
        ('"format": 2', '"version": 1', "no format number"),
        ('"format": 2,', '"format": 2', "not valid JSON"),
        ('"focal":', '"lens":', "damaged.*focal"),
        ('"type": "plane"', '"type": "torus"', "damaged.*torus"),
        ("scene-photo.png", "../photo.png", "damaged"),
        ("scene-photo.png", "gone.png", "gone.png is missing"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(scene, tmp_path, old, new, message):
    scene.save(tmp_path)
    path = tmp_path / "scene.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Scene.load(tmp_path)


def test_no_scene_and_a_replaced_photo_are_refused(scene, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*scene\.json"):
        Scene.load(tmp_path)
    scene.save(tmp_path)
    Image.new("RGB", (200, 150)).save(tmp_path / "scene-photo.png")
    with pytest.raises(InputError, match="size"):
        Scene.load(tmp_path)

"""The geometry on rendered streets. Perception is replaced by the truth, but lines are detected."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import pytest

import sceneshape
from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane, Relief
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.lengths import part_at
from sceneshape.derived.maps import Layout
from sceneshape.hints import AddedObject, Hints, Length
from sceneshape.model.view import View
from sceneshape.options import KnownCamera, Options
from sceneshape.perception.detector import SHIPPED, load_model
from sceneshape.perception.lines import detect_lines
from sceneshape.perception.percept import Region
from sceneshape.pipeline import interpret
from sceneshape.synthetic.percepts import exact_percept
from sceneshape.synthetic.street import render_street

PLAIN = {"focal": 620, "pitch_deg": 9, "roll_deg": 1, "camera_height": 1.7, "k1": 0}
PLAIN |= {"centre_offset": (0, 0), "gradient_percent": 0, "crest_percent": 0}
PLAIN |= {"trees": 0, "cars": 0.4, "people": 0.3, "storeys": 4, "weather": "overcast"}


@cache
def street(layout, seed=1, **changes):
    """A street, its exact percept and its detected lines."""
    truth = render_street(seed, (768, 576), layout=layout, **PLAIN | changes)
    found = truth.objects.detections[truth.objects.visible > 0.6]
    found = replace(found, scores=np.ones(len(found)))
    percept = exact_percept(truth.pixels, truth.regions, truth.building_map, truth.plane_map, found)
    return truth, percept, detect_lines(truth.photo)


def scene_of(seen, photo=None, **options):
    truth, percept, lines = seen
    view = View(photo or truth.photo, truth.camera, Pose(np.eye(3)), percept=percept, lines=lines)
    return interpret(view, Options(**options))


def wall_errors(truth, scene):
    walls = truth.regions == Region.WALL
    cosines = np.nan_to_num((truth.normals * scene.normals).sum(axis=-1))[walls]
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def main_wall(scene):
    return max((s for s in scene.surfaces if s.kind == "wall"), key=lambda s: s.outline.area)


@pytest.mark.parametrize("layout", ["corner", "angled", "corridor"])
def test_camera_walls_and_metres(layout):
    truth = street(layout)[0]
    scene = scene_of(street(layout))
    camera = scene.camera
    assert camera.focal_source == "estimated"
    assert camera.focal == pytest.approx(620, rel=0.04)
    assert (camera.pitch_deg, camera.roll_deg) == pytest.approx((9, 1), abs=0.5)
    assert np.median(wall_errors(truth, scene)) < 1
    assert isinstance(main_wall(scene).geometry, Plane)
    assert main_wall(scene).evidence == Evidence.MEASURED
    ratios = (scene.depth / truth.depth)[truth.regions == Region.WALL]
    assert camera.scale_source == "objects"
    assert np.nanmedian(ratios) == pytest.approx(1, abs=0.15)
    # Nothing joins the two sides of a street, and its slope across is only roughly known.
    limit = 0.04 if layout == "corridor" else 0.03
    assert np.nanmedian(abs(ratios / np.nanmean(ratios) - 1)) < limit
    assert ((scene.layout == Layout.SKY) == (truth.regions == Region.SKY)).mean() > 0.98
    assert (np.isnan(scene.depth) == (scene.layout == Layout.SKY)).all()


def test_each_texture_lies_on_one_surface():
    scene = scene_of(street("corner"))
    windows = [t for t in scene.textures if t.class_name == "window"]
    assert len({texture.surface for texture in windows}) >= 2
    for thing in (thing for thing in scene.objects if thing.texture is not None):
        assert thing.surface == scene.textures[thing.texture].surface


@pytest.mark.parametrize(("layout", "shape"), [("tower", "ridge"), ("crescent", "valley")])
def test_curved_walls_come_out_curved(layout, shape):
    scene = scene_of(street(layout), focal_px=620)
    assert shape in [s.shape for s in scene.surfaces if s.kind == "wall"]
    assert np.median(wall_errors(street(layout)[0], scene)) < 2


@pytest.mark.parametrize("gradient", [-12, 9])
def test_a_street_climbs_or_falls_against_gravity(gradient):
    scene = scene_of(street("corridor", gradient_percent=gradient))
    assert scene.surfaces[0].kind == "ground"
    assert scene.surfaces[0].gradient_percent == pytest.approx(gradient, abs=2)


def test_a_balcony_is_not_taken_for_eye_level():
    scene = scene_of(street("corridor", camera_height=8, pitch_deg=-12))
    assert scene.surfaces[0].geometry.distance == pytest.approx(8, rel=0.2)


def test_a_level_view_of_one_wall_leaves_the_lens_assumed():
    scene = scene_of(street("frontal", pitch_deg=0, cars=0, yaw_deg=0))
    assert scene.camera.focal_source == "assumed"
    assert abs(np.log(scene.camera.focal / 620)) < 2 * scene.camera.focal_sigma
    assert any("focal length" in warning for warning in scene.warnings)


@pytest.mark.parametrize(("tagged", "source"), [(625, "exif"), (380, "estimated")])
def test_exif_is_checked_against_the_photo(tagged, source):
    photo = Photo(street("corner")[0].pixels, exif_focal_px=tagged)
    scene = scene_of(street("corner"), photo)
    assert scene.camera.focal_source == source
    assert scene.camera.focal == pytest.approx(620, rel=0.04)
    assert any("EXIF" in warning for warning in scene.warnings) == (source != "exif")


def test_straightened_verticals_move_the_principal_point():
    seen = street("corner", pitch_deg=0, roll_deg=0, centre_offset=(0, 150))
    scene = scene_of(seen)
    assert scene.camera.centre[1] == pytest.approx(288 + 150, abs=12)
    assert np.median(wall_errors(seen[0], scene)) < 2


def test_barrel_distortion_is_found():
    assert scene_of(street("corner", k1=-0.08)).camera.k1 == pytest.approx(-0.08, abs=0.03)


def test_a_known_camera_is_kept():
    known = street("corner")[0].camera
    camera = scene_of(street("corner"), camera=KnownCamera(known)).camera
    assert (camera.focal, camera.focal_source) == (known.focal, "given")
    assert camera.up == pytest.approx(known.up)
    with pytest.raises(InputError, match="not the shape"):
        scene_of(street("corner"), camera=KnownCamera(known.resized(300, 400)))


def test_a_given_height_rescales_everything_alike():
    low, high = (scene_of(street("corner"), camera_height=metres) for metres in (1.7, 3.4))
    assert high.camera.scale_source == "given"
    assert low.surfaces[0].geometry.distance == pytest.approx(1.7, rel=0.01)
    np.testing.assert_allclose(high.depth[high.depth < 900], 2 * low.depth[high.depth < 900], 1e-4)
    for a, b in zip(low.objects, high.objects, strict=True):
        assert np.r_[b.position, b.size] == pytest.approx(2 * np.r_[a.position, a.size])


def test_a_reference_sets_the_scale_and_contradictions_are_named():
    x, y = main_wall(scene_of(street("corner"))).support.representative_point().coords[0]
    ends, other = ((x, y - 30), (x, y + 30)), ((x + 9, y - 30), (x + 9, y + 30))
    scene = scene_of(street("corner"), reference=(*ends[0], *ends[1], 5))
    assert scene.measure(*ends).metres == pytest.approx(5)
    with pytest.raises(InputError, match=r"length hint 1 and length hint 2 contradict"):
        scene_of(street("corner"), hints=Hints(lengths=(Length(ends, 2), Length(other, 9))))


@pytest.mark.parametrize(("cues", "limit"), [("lines", 1), ("textures", 2), ("elements", 35)])
def test_each_cue_works_alone(cues, limit):
    scene = scene_of(street("corner"), cues=cues)
    assert np.median(wall_errors(street("corner")[0], scene)) < limit
    assert isinstance(main_wall(scene).geometry, Relief if cues == "elements" else Plane)


def test_drawn_lines_alone_give_a_wall():
    truth, percept, lines = street("oblique")
    facade = max(truth.facades, key=lambda facade: facade.visible * len(facade.objects))
    windows = truth.objects.detections[facade.objects[truth.objects.visible[facade.objects] > 0.99]]
    corners = windows.parts[np.argsort(-windows.sizes[:, 0])[:6]]
    hints = Hints(horizontal=corners[:, [0, 2]], vertical=corners[:, [0, 6]])
    blind, given = (truth, percept, lines[:0]), {"focal_px": 620, "detections": Detections.empty()}
    assert np.median(wall_errors(truth, scene_of(blind, **given))) > 10
    assert np.median(wall_errors(truth, scene_of(blind, hints=hints, **given))) < 3


def test_walls_are_split_and_joined_by_hints():
    def walls(**hints):
        return sum(
            w.evidence.known
            for b in scene_of(seen, hints=Hints(**hints)).buildings
            for w in b.walls
        )

    seen = street("corner")
    first, second = scene_of(seen).surfaces[1:3]
    (x, y), other = (s.outline.representative_point().coords[0] for s in (first, second))
    assert walls(split=[((x, y - 40), (x, y + 40))]) == walls() + 1
    joined = scene_of(seen, hints=Hints(join=[((x, y), other)]))
    one, two = part_at(joined, (x, y)), part_at(joined, other)
    assert one.building == two.building
    assert one.normal == pytest.approx(two.normal)
    assert one.geometry.distance == pytest.approx(two.geometry.distance)
    assert isinstance(part_at(joined, other).geometry, Plane)


def test_objects_are_added_removed_and_ignored():
    def windows(**options):
        things = scene_of(street("corner"), **options).objects
        return np.array([t.box for t in things if t.accepted and t.class_name == "window"])

    before = windows()
    box = before[np.argmax(before[:, 2] - before[:, 0])]
    removed = Hints(remove=[(box[:2] + box[2:]) / 2])
    assert not (abs(windows(hints=removed) - box).max(axis=1) < 3).any()
    replaced = replace(removed, add=(AddedObject("window", tuple(box + 1)),))
    assert (windows(hints=replaced) == box + 1).all(axis=1).sum() == 1
    left = np.arange(768) < np.full((576, 1), 384)
    assert before[:, 0].min() < 300
    assert windows(ignore=left)[:, 2].min() > 384


def test_a_replaced_detector_is_used_and_checked():
    truth = street("corner")[0]
    found = truth.objects.detections[truth.objects.visible > 0.9]
    boxes = Detections.from_boxes(found.classes, found.boxes)
    scene = scene_of(street("corner"), detector=lambda pixels: boxes)
    assert (scene.candidates.boxes == boxes.boxes).all()
    assert np.median(wall_errors(truth, scene)) < 1
    with pytest.raises(InputError, match="must return Detections"):
        scene_of(street("corner"), detector=lambda pixels: [])


def test_the_real_detector_and_a_mirror():
    truth = street("corner")[0]
    scene = sceneshape.reconstruct(truth.pixels)
    assert np.median(wall_errors(truth, scene)) < 1.5
    assert sum(thing.accepted and thing.class_name == "window" for thing in scene.objects) > 20
    mirrored = sceneshape.reconstruct(truth.pixels[:, ::-1]).normals[:, ::-1] * (-1, 1, 1)
    assert np.nanmedian((mirrored * scene.normals).sum(axis=-1)) > np.cos(np.radians(1.5))


@pytest.mark.parametrize(
    ("record", "objects"),
    [
        ({"format": 1, "classes": ["window"]}, set()),
        ({"format": 1, "classes": ["window", "balcony"]}, {"balcony"}),
        ({"boxed": ["window"]}, set()),
        ({"boxed": ["balcony"]}, {"balcony"}),
    ],
)
def test_a_users_model_gives_balconies_as_objects_only_if_they_boxed_them(
    record, objects, tmp_path
):
    model = onnx.load(SHIPPED)
    onnx.helper.set_model_props(model, {"sceneshape": json.dumps(load_model().about | record)})
    onnx.save(model, tmp_path / "mine.onnx")
    truth, percept, lines = street("corner")
    boxes = percept.candidates.boxes[percept.candidates.classes == "window"][:4]
    parts = Detections.from_boxes(["balcony", "dormer"] * 2, boxes)
    percept = replace(percept, candidates=percept.candidates + parts)
    scene = scene_of((truth, percept, lines), model=tmp_path / "mine.onnx")
    assert {each.class_name for each in scene.objects} & {"balcony", "dormer"} == objects

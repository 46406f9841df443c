"""Edits through the whole pipeline, on a rendered street."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from sceneshape.app.buildings import describe_building
from sceneshape.core.errors import InputError
from sceneshape.derived.dimensions import front_of, size_of
from sceneshape.derived.mesh import bare_nodes
from sceneshape.derived.texturing.sources import source_of
from sceneshape.edits import Building, Delete, Depth, Eaves, Erase, Foot, Roof, Scale, Split, Width
from sceneshape.estimation.edits.sight import Sight
from sceneshape.exports.scene_json import plain
from sceneshape.hints import Hints, Length
from sceneshape.inputs.hints import hints_from_json, hints_to_json
from sceneshape.options import Options
from sceneshape.pipeline import draft, finish, interpret, observe
from sceneshape.scene import Scene
from sceneshape.synthetic.street import render_street


@pytest.fixture(scope="module")
def view():
    return observe(render_street(1, layout="corridor", trees=0).photo)


@pytest.fixture(scope="module")
def drafted(view):
    return draft(view, Options())


def largest(scene):
    wall = next(s for s in scene.surfaces if s.kind == "wall" and s.building is not None)
    return next(b for b in scene.buildings if b.id == wall.building), wall


def to_millimetres(building):
    return json.loads(json.dumps(plain(building)), parse_float=lambda text: round(float(text), 3))


def test_the_rest_of_the_scene_keeps_its_place_and_its_ids(drafted, tmp_path):
    before = finish(drafted, Options())
    house, wall = largest(before)
    split = Split(wall=wall.id, id=50, pixel=wall.outline.representative_point().coords[0])
    edits = Eaves(wall=front_of(house).id, metres=house.height_m - 0.3), split
    after = finish(drafted, Options(hints=Hints(edits=edits)))
    assert [b.id for b in after.buildings] == [*(b.id for b in before.buildings), 50]
    assert after.pose.matrix == approx(before.pose.matrix)
    assert len(before.buildings) > 1
    for old, new in zip(before.buildings, after.buildings, strict=False):
        assert (to_millimetres(old) == to_millimetres(new)) == (old is not house)
    free = {s.id: s.outline for s in before.site.free_surfaces}
    assert all(s.outline.intersects(free.get(s.id, s.outline)) for s in after.site.free_surfaces)
    after.save(tmp_path)
    assert Scene.load(tmp_path).hints.edits == after.hints.edits


def test_typed_metres_hold_beside_a_known_length_on_a_moved_wall(view, drafted):
    scene = finish(drafted, Options())
    house, wall = largest(scene)
    x, y = wall.outline.representative_point().coords[0]
    front, line = front_of(house), ((x, y), (x, y + 10))
    foot = scene.site.ground.under(0.8 * front.at(front.length / 2) + 0.2 * scene.pose.position[:2])
    pixel = scene.camera.project(scene.pose.to_camera(foot)).tolist()
    metres = 2 * scene.measure(*line).metres
    height = round(2.6 * house.height_m, 1)
    edits = [Foot(wall=front.id, pixel=pixel), Eaves(wall=front.id, metres=height)]
    hints = Hints(lengths=[Length(line, metres)], edits=[*edits, Depth(wall=front.id, metres=17)])
    stored = hints_from_json(json.loads(json.dumps(hints_to_json(hints))))
    assert (stored, hints_to_json(hints)["format"]) == (hints, 2)
    after = finish(drafted, Options(hints=stored))
    house = next(b for b in after.buildings if b.id == house.id)
    found = house.height_m, size_of(house)[1], after.measure(*line).metres
    assert found == approx((height, 17, metres), abs=1e-4)


def test_a_kept_draft_gives_what_a_whole_run_gives(view, drafted):
    house, _ = largest(finish(drafted, Options()))
    options = Options(hints=Hints(edits=[Eaves(wall=front_of(house).id, metres=7.7)]))
    kept, whole = finish(drafted, options), interpret(view, options)
    assert plain(kept.site) == plain(whole.site)
    assert np.isclose([b.height_m for b in whole.buildings], 7.7).any()


def test_a_building_that_an_edit_hides_keeps_its_storeys(drafted):
    before = finish(drafted, Options())
    screen = Building(id=50, plans=((-9, 2), (9, 2)))
    after = finish(drafted, Options(hints=Hints(edits=[screen, Eaves(wall=5101, metres=40)])))
    assert any(building.openings for building in before.buildings)
    for old, new in zip(before.buildings, after.buildings, strict=False):
        assert (new.storeys, new.reason) == (old.storeys, old.reason)
    ids = [opening.id for building in after.buildings for opening in building.openings]
    assert len(ids) == len(set(ids))


def edited(drafted, *edits, **hints):
    return finish(drafted, Options(hints=Hints(edits=edits, **hints)))


@pytest.fixture(scope="module")
def fronts():
    """Houses of three storeys, seen whole."""
    plain = {"pitch_deg": 8, "roll_deg": 0, "yaw_deg": 0, "focal": 420, "trees": 0, "cars": 0}
    return draft(observe(render_street(1, layout="frontal", storeys=3, **plain).photo), Options())


def tallest(scene):
    return max((b for b in scene.buildings if b.usable), key=lambda b: len(b.openings))


def test_what_an_edit_uncovers_puts_nothing_into_the_mesh(fronts):
    def loose(scene):
        return {node.surface for node in bare_nodes(scene) if node.name.startswith("other")}

    before = edited(fronts)
    house = tallest(before)
    id = front_of(house).id
    lower, narrower = Eaves(wall=id, metres=3), Width(wall=id, metres=size_of(house)[0] / 2)
    for edit in (lower, narrower, Delete(wall=id)):
        after = edited(fronts, edit)
        assert loose(after) <= loose(before), edit
    assert after.view.ignored.covers(before.surface(id).outline.centroid)  # nor into a texture


def test_a_height_invents_no_storey_and_no_dormer(fronts):
    house = tallest(edited(fronts))
    id, top = front_of(house).id, max(house.openings, key=lambda opening: opening.box[3])

    def at(metres, *more):
        scene = edited(fronts, Eaves(wall=id, metres=metres), *more)
        return next(b for b in scene.buildings if b.id == house.id)

    assert at(house.height_m).usable
    assert at(2 * house.height_m).levels == house.levels
    for share in (0.25, 0.75):
        cut = at(top.box[3] - share * top.height, Roof(wall=id, roof="mansard"))
        assert "cut through a window" in cut.reason
        assert top.id not in [opening.id for opening in cut.openings]
        assert not [part for part in cut.walls[0].installations if part.kind == "dormer"]


def test_eaves_that_were_found_too_low_take_in_the_windows_above(fronts):
    house = tallest(edited(fronts))
    id = front_of(house).id
    low = tuple(
        replace(b, blocks=tuple(replace(k, eaves=house.levels[-1]) for k in b.blocks))
        for b in fronts.sketch.buildings
    )
    sketch = fronts.sketch.updated(buildings=low)
    wrong = replace(fronts, sketch=sketch, unedited=fronts.furnish(sketch))
    storeys = [
        next(b.storeys for b in edited(wrong, *edits).buildings if b.id == house.id)
        for edits in ([], [Eaves(wall=id, metres=house.height_m)])
    ]
    assert storeys == [house.storeys - 1, house.storeys]


def figures(scene, id):
    described = describe_building(scene, next(b for b in scene.buildings if b.id == id))
    return described["figures"] | described["blocks"][0]["figures"]


def test_a_height_can_scale_the_scene_and_leave_its_shape(fronts):
    before = edited(fronts)
    house = tallest(before)
    id, metres = front_of(house).id, 1.4 * house.height_m
    after = edited(fronts, Scale(wall=id, metres=metres), Depth(wall=id, metres=7))
    for old, new in zip(before.buildings, after.buildings, strict=True):
        assert (new.height_m, new.storeys) == (approx(1.4 * old.height_m), old.storeys)
    found = figures(after, house.id)
    assert (found["height"]["word"], found["depth"]["value"]) == ("set", approx(7))
    assert after.camera.scale_source == "given"
    with pytest.raises(InputError, match="found or dragged"):
        edited(fronts, Eaves(wall=id, metres=9), Scale(wall=id, metres=12))


def weak_length(scene, factor=1.0):
    """A few pixels up a wall."""
    x, y = scene.surface(front_of(tallest(scene)).id).outline.centroid.coords[0]
    line = (x, y), (x, y + 3)
    return Length(line, factor * scene.measure(*line).metres)


def test_a_known_length_that_is_weak_or_far_off_is_questioned(fronts):
    before = edited(fronts)
    assert "the photo alone" in " ".join(edited(fronts, lengths=[weak_length(before)]).warnings)
    assert "usual size" in " ".join(edited(fronts, lengths=[weak_length(before, 5)]).warnings)
    with pytest.raises(InputError, match="centimetres"):
        edited(fronts, lengths=[weak_length(before, 400)])


def test_a_typed_height_has_no_error_bar_and_its_ridge_keeps_one(fronts):
    before = edited(fronts)
    house = tallest(before)
    for lengths in ([], [weak_length(before)]):
        after = edited(fronts, Eaves(wall=front_of(house).id, metres=12), lengths=lengths)
        found = figures(after, house.id)
        assert found["height"]["sigma"] == 0 < found["ridge"]["sigma"]
        assert next(b for b in after.buildings if b.id == house.id).height_sigma_m == 0


def test_a_building_drawn_where_all_was_erased_has_its_windows_and_its_picture(fronts):
    before = edited(fronts)
    house = tallest(before)
    front = front_of(house)
    places = [(0, 0), (front.length, 0), (front.length / 2, house.height_m)]
    *ends, eaves = Sight(before).pixels(house.points(front, places)).tolist()
    everything = Erase(region=[(0, 0), (640, 0), (640, 480), (0, 480)])
    after = edited(fronts, everything, Building(id=50, pixels=ends, eaves=eaves))
    assert after.buildings[-1].openings
    assert not source_of(after).erased.covers(after.surface(5101).outline.centroid)

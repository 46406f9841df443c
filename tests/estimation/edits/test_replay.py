"""Edits through the whole pipeline, on a rendered street."""

import json

import numpy as np
import pytest
from pytest import approx

from sceneshape.derived.dimensions import front_of, size_of
from sceneshape.edits import Building, Depth, Eaves, Foot, Split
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

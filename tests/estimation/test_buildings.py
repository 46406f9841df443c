"""Footprints, eaves and roofs, from exact silhouettes."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.derived.maps import Layout
from sceneshape.model.roof import Roof

CORNER = [(0, 24), (10, 31), (4.4, 39), (-5.6, 32)]
FRONT = np.arctan2(7, 10) - np.pi / 2


def at_true_scale(stage, scene):
    return 1 / np.median(stage.errors(scene))


@pytest.mark.parametrize(
    "roof",
    [
        Roof(0),
        Roof(0, "gable", 44, FRONT),
        Roof(0, "gable", 37, FRONT + np.pi / 2),
        Roof(0, "hip", 42),
        Roof(0, "mansard", 70, rise=3.4),
        Roof(0, "shed", 22, FRONT),
    ],
    ids=lambda roof: roof.kind,
)
def test_a_corner_house_is_one_closed_block_with_its_roof(stage, roof):
    true = stage.block(CORNER, 7, roof)
    scene = stage.fit(stage.view(true))
    [building] = scene.buildings
    [block], scale = building.blocks, at_true_scale(stage, scene)
    assert building.roof == roof.kind
    assert building.height_m * scale == pytest.approx(7, abs=0.3)
    assert building.ridge_m * scale == pytest.approx(true.ridge, abs=0.6)
    found = shapely.transform(block.footprint, lambda xy: xy * scale)
    assert (found ^ true.footprint).area < 0.1 * true.footprint.area
    assert [wall.evidence for wall in block.walls] == [Evidence.MEASURED] * 2 + [
        Evidence.ASSUMED
    ] * 2
    assert block.walls[1].length_evidence == Evidence.MEASURED
    assert len(block.walls[0].lines) > 5
    assert (
        (scene.maps.layout == Layout.SKY) == (stage.truth.maps.layout == Layout.SKY)
    ).mean() > 0.99


def test_neighbours_in_a_terrace_are_separate_and_flush(stage):
    houses = [stage.box(x, x + 7, 20, eaves) for x, eaves in ((-10, 9), (-3, 9), (4, 11))]
    scene = stage.fit(stage.view(*houses))
    scale = at_true_scale(stage, scene)
    assert [b.height_m * scale for b in scene.buildings] == pytest.approx([9, 9, 11], abs=0.3)
    bounds = np.array([building.footprint.bounds for building in scene.buildings]) * scale
    assert bounds[:, :3] == pytest.approx(
        np.array([[-10, 20, -3], [-3, 20, 4], [4, 20, 11]]), abs=0.4
    )


def test_a_house_ends_where_the_one_behind_it_stands(stage):
    low, high = stage.box(-9, 9, 16, 4, depth=4), stage.box(-12, 12, 20.5, 16)
    scene = stage.fit(stage.view(low, high, depth=True))
    first, second = (building.footprint for building in scene.buildings)
    assert (first & second).area < 1 and first.distance(second) < 1


def test_a_penthouse_that_the_network_sets_apart_is_a_part_of_its_building(stage):
    house, top = stage.box(-9, 9, 20, 7), stage.box(-1.8, 1.8, 23, 13, depth=3.5)
    [building] = stage.fit(stage.view(house, top, depth=True)).buildings
    assert len(building.blocks) == 2


@pytest.mark.parametrize(
    ("unlike", "reasons"),
    [
        (0.1, ["ok"]),
        (1.0, ["it may be more than one building"]),
        (1.25, ["it may be a part of its neighbour"] * 2),
        (2.0, ["ok"] * 2),
    ],
)
def test_a_close_call_between_one_building_and_two_is_not_usable(stage, unlike, reasons):
    view = stage.view(stage.box(-8, 0, 20, 9), stage.box(0, 8, 20, 9))
    embedding, borders = view.percept.buildings * unlike / 2, 0 * view.percept.borders
    view = replace(view, percept=replace(view.percept, buildings=embedding, borders=borders))
    assert [building.reason for building in stage.fit(view).buildings] == reasons


def test_a_lower_wing_is_a_block_of_its_building(stage):
    scene = stage.fit(stage.view([stage.box(-9, 2, 20, 11), stage.box(2, 9, 20, 5)]))
    [building] = scene.buildings
    heights = [block.eaves * at_true_scale(stage, scene) for block in building.blocks]
    assert heights == pytest.approx([11, 5], abs=0.3)


def test_a_raised_middle_is_a_block_between_two_lower_ones(stage):
    parts = stage.box(-12, -4, 30, 8), stage.box(-4, 4, 30, 12), stage.box(4, 12, 30, 8)
    scene = stage.fit(stage.view(list(parts)))
    [building], scale = scene.buildings, at_true_scale(stage, scene)
    blocks = sorted(building.blocks, key=lambda block: block.footprint.centroid.x)
    assert [block.eaves * scale for block in blocks] == pytest.approx([8, 12, 8], abs=0.4)
    assert building.blocks[0] is blocks[1]


@pytest.mark.parametrize("distance", [6, 20])
def test_a_garden_wall_is_no_building(stage, distance):
    house, wall = stage.box(-10, 0, 20, 9), stage.box(2, 9, distance, 1.4, depth=0.4)
    [building] = stage.fit(stage.view(house, wall, depth=True)).buildings
    assert building.height_m == pytest.approx(9, abs=0.3)


def test_a_cottage_with_eaves_as_low_as_a_garden_wall_is_one(stage):
    cottage = stage.box(-5, 5, 14, 1.7, depth=8, roof=Roof(0, "hip", 50))
    [building] = stage.fit(stage.view(cottage, depth=True)).buildings
    assert building.roof == "hip"


def test_a_chamfer_does_not_skew_the_unseen_sides(stage):
    corners = [(3, 26), (3, 16), (9, 16), (11.5, 17.4), (11.5, 26)]
    [building] = stage.fit(stage.view(stage.block(corners, 9))).buildings
    footprint = building.footprint
    assert footprint.area / footprint.minimum_rotated_rectangle.area > 0.95


def test_a_pier_at_its_corner_does_not_make_a_block_shallow(stage):
    house = stage.block([(3, 18), (3, 16), (13, 16), (13, 26), (4.43, 26)], 9)
    behind = stage.box(-10, 13, 40, 16)
    scene = stage.fit(stage.view(house, behind))
    footprint = scene.buildings[-1].footprint
    assert footprint.area * at_true_scale(stage, scene) ** 2 > 50


def test_a_side_wall_over_a_lower_neighbour_belongs_to_its_front(stage):
    tall = stage.block([(-12, 30), (0, 18), (8, 26), (-4, 38)], 12)
    low = stage.block([(0, 18), (5, 13), (11, 19), (6, 24)], 4)
    view = stage.view(tall, low)
    # The network's border between the two is off by a few cells, as it is under eaves.
    embedding = view.percept.buildings.copy()
    embedding[18:] = np.roll(embedding[18:], 1, axis=1)
    scene = stage.fit(replace(view, percept=replace(view.percept, buildings=embedding)))
    [block] = scene.buildings[0].blocks
    assert sum(wall.evidence == Evidence.MEASURED for wall in block.walls) == 2


def test_a_side_that_goes_on_behind_a_neighbour_keeps_its_height(stage):
    houses = stage.box(-20, -6, 14, 13, 2), stage.box(-13, -5, 17, 11, 4), stage.box(-13, -1, 22, 8)
    scene = stage.fit(stage.view(*houses, stage.box(5, 14, 15, 9), depth=True))
    heights = [block.eaves for building in scene.buildings for block in building.blocks]
    assert min(heights) > 7.5 and max(heights) == pytest.approx(11, abs=0.5)


def test_a_wall_goes_on_behind_its_bay(stage):
    bay = stage.block([(-4.6, 16.2), (-2, 13.8), (2, 13.8), (4.6, 16.2)], 9)
    scene = stage.fit(stage.view([stage.box(-9, 9, 16, 9), bay]))
    [building] = scene.buildings
    assert len(building.blocks) == 2
    assert building.footprint.geom_type == "Polygon"
    assert building.blocks[0].walls[0].length * at_true_scale(stage, scene) == pytest.approx(
        18, abs=0.5
    )


def test_a_round_tower_is_whole_and_has_a_cone(stage):
    true = stage.block([(-4, 22), (4, 22)], 9, Roof(0, "cone", 45), turns=(np.pi, np.pi))
    scene = stage.fit(stage.view(true))
    [building] = scene.buildings
    assert building.roof == "cone"
    area = building.footprint.area * at_true_scale(stage, scene) ** 2
    assert area == pytest.approx(16 * np.pi, rel=0.1)


def test_a_tower_behind_a_house_is_another_building(stage):
    scene = stage.fit(stage.view(stage.box(-9, 9, 18, 6), stage.box(-6, 6, 40, 24), depth=True))
    assert sorted(b.height_m for b in scene.buildings) == pytest.approx([6, 24], rel=0.06)
    numbers = [each.building_numbers(each.maps) > 0 for each in (scene, stage.truth)]
    assert (numbers[0] == numbers[1]).mean() > 0.99


def test_what_the_frame_cuts_is_completed_and_assumed(stage):
    camera = Camera.from_angles(576, 432, 480)
    [building] = stage.fit(stage.view(stage.box(3, 20, 9, 20), camera=camera)).buildings
    assert building.blocks[0].eaves_evidence == Evidence.ASSUMED
    assert building.height_sigma_m > 0.3 * building.height_m
    assert building.footprint.area > 50
    front = next(wall for wall in building.walls if abs(wall.heading) < 0.1)
    assert front.length_evidence == Evidence.ASSUMED


@pytest.mark.parametrize("seed", range(6))
def test_a_hidden_side_never_covers_the_sky(stage, seed):
    rng = np.random.default_rng(seed)
    left, depth = rng.uniform(-12, 4), rng.uniform(3, 14)
    scene = stage.fit(stage.view(stage.box(left, left + 8, rng.uniform(18, 26), 8, depth)))
    sky = stage.truth.maps.layout == Layout.SKY
    assert (scene.maps.layout[sky] == Layout.SKY).mean() > 0.985
    assert all(block.footprint.is_valid for b in scene.buildings for block in b.blocks)


def test_a_gable_that_rises_through_the_eaves_is_a_block(stage):
    house = stage.box(-9, 9, 22, 6, roof=Roof(0, "gable", 40, -np.pi / 2))
    gable = stage.box(0, 6, 21.98, 6, depth=4.5, roof=Roof(0, "gable", 45, 0.0))
    scene = stage.fit(stage.view([house, gable]))
    [building], scale = scene.buildings, at_true_scale(stage, scene)
    _, found = building.blocks
    assert building.roof == found.roof.kind == "gable"
    assert np.multiply(found.footprint.bounds[::2], scale) == pytest.approx((0, 6), abs=0.6)
    assert found.ridge * scale == pytest.approx(9, abs=0.6)

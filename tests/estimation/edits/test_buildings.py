"""Edits of two houses whose geometry is exact. A plan point is in camera heights of 2 m."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from pytest import approx

from sceneshape.core.evidence import Evidence
from sceneshape.derived.dimensions import size_of
from sceneshape.derived.solid.building import building_solid
from sceneshape.edits import (
    Building,
    Corner,
    Delete,
    Depth,
    Eaves,
    Edge,
    Erase,
    Foot,
    Join,
    Ridge,
    Roof,
    Shift,
    Split,
    Storeys,
    Width,
)
from sceneshape.estimation.edits.blocks import cut
from sceneshape.estimation.edits.sight import EditError
from sceneshape.model.roof import ROOF_KINDS

MM = 1e-3


def corners(building):
    return np.array([wall.start for wall in building.walls])


def test_each_drag_moves_what_it_names_and_nothing_else(street):
    left, right = [[-11, 20], [-11, 28]], [[-1, 20], [-1, 28]]
    cases = [
        (Corner(wall=101, end="left", plan=(-6, 9)), [[-12, 18], *right, left[1]]),
        (
            Corner(wall=101, end="left", pixel=street.pixel(-12, 18, 0)),
            [[-12, 18], *right, left[1]],
        ),
        (
            Corner(wall=101, end="right", pixel=street.pixel(-2, 21, 9), top=True),
            [left[0], [-2, 21], right[1], left[1]],
        ),
        (Edge(wall=101, end="left", pixel=street.pixel(-8, 20, 4)), [[-8, 20], *right, [-8, 28]]),
        (Shift(wall=101, plan=(0, 8.5)), [[-11, 17], [-1, 17], right[1], left[1]]),
        (Depth(wall=101, metres=12.5), [left[0], right[0], [-1, 32.5], [-11, 32.5]]),
        (Width(wall=101, metres=6), [[-7, 20], *right, [-7, 28]]),
    ]
    for edit, expected in cases:
        house, other = street.edited(edit).buildings
        assert corners(house) == approx(np.array(expected), abs=MM), edit
        assert (house.height_m, house.ridge_m) == approx((9, 13)), edit
        assert [wall.id for wall in house.walls] == [101, 102, 103, 104]
        assert other is street.scene.buildings[1]


def test_eaves_and_ridge_are_held_apart(street):
    eaves = Eaves(wall=101, pixel=street.pixel(-4, 20, 7.5))
    house = street.edited(eaves).buildings[0]
    assert (house.height_m, house.ridge_m) == approx((7.5, 13), abs=MM)
    assert house.blocks[0].eaves_evidence == Evidence.GIVEN
    house = street.edited(eaves, Ridge(wall=101, pixel=street.pixel(-6, 24, 10))).buildings[0]
    assert (house.height_m, house.ridge_m) == approx((7.5, 10), abs=MM)


@pytest.mark.parametrize("kind", ROOF_KINDS[1:])
def test_a_typed_ridge_holds_under_every_roof(street, kind):
    edits = Roof(wall=201, roof=kind), Ridge(wall=201, metres=12.25), Depth(wall=201, metres=5)
    house = street.edited(*edits, Eaves(wall=201, metres=8)).buildings[1]
    assert (house.roof, house.height_m, house.ridge_m) == (kind, 8, approx(12.25, abs=1e-6))
    assert house.height_sigma_m == 0


def test_a_dragged_foot_brings_the_building_along_its_lines_of_sight(street):
    foot = Foot(wall=101, pixel=street.pixel(-3, 10, 0))
    house = street.edited(foot).buildings[0]
    assert corners(house) == approx(corners(street.scene.buildings[0]) / 2, abs=MM)
    assert (house.foot, house.height_m) == approx((-2, 2 + 7 / 2), abs=MM)
    typed = Eaves(wall=101, metres=6), Depth(wall=101, metres=7), Width(wall=101, metres=4)
    house = street.edited(*typed, foot).buildings[0]
    assert (*size_of(house), house.height_m, house.walls[0].start[1]) == approx((4, 7, 6, 10), 1e-4)


def test_a_split_keeps_the_shape_and_a_join_undoes_it(street):
    split = Split(wall=101, id=2, pixel=street.pixel(-8, 20, 5))
    large, _, small = street.edited(Storeys(wall=101, count=3), split).buildings
    assert large.footprint.bounds == approx((-8, 20, -1, 28), abs=MM)
    assert small.footprint.bounds == approx((-11, 20, -8, 28), abs=MM)
    assert [(b.height_m, b.ridge_m, b.storeys) for b in (large, small)] == [(9, approx(13), 3)] * 2
    assert (small.id, [wall.id for wall in large.walls][:3]) == (2, [101, 102, 103])
    whole, _ = street.edited(split, Join(wall=101, other=small.walls[0].id)).buildings
    assert (whole.id, whole.footprint.area, *size_of(whole)) == approx((0, 80, 10, 8))


def test_a_cut_through_an_arc_leaves_two_arcs(street):
    block = street.scene.buildings[1].blocks[0]
    block = replace(block, walls=(replace(block.walls[0], turn=1.5), *block.walls[1:]))
    halves = [next(cut(block, np.array([2.0, 0]), np.array([way, 0.0]))) for way in (1, -1)]
    assert sum(half.walls[0].turn for half in halves) == approx(1.5, abs=0.01)
    assert sum(half.footprint.area for half in halves) == approx(block.footprint.area, rel=2e-3)
    assert [len(half.walls) for half in halves] == [4, 4]


def test_buildings_are_added_deleted_and_erased(street):
    ends = street.pixel(14, 22, 0), street.pixel(8, 22, 0)  # from right to left
    added = Building(id=2, pixels=ends, eaves=street.pixel(10, 22, 6.5))
    old, new = street.edited(added, Delete(wall=101)).buildings
    assert (old.id, new.id, new.height_m) == (1, 2, approx(6.5, abs=MM))
    assert new.footprint.bounds == approx((8, 22, 14, 31), abs=2 * MM)
    assert [wall.evidence for wall in new.walls] == [Evidence.GIVEN, *[Evidence.ASSUMED] * 3]
    erased = street.edited(Erase(region=[(0, 0), (500, 0), (500, 800), (0, 800)]))
    assert [building.id for building in erased.buildings] == [1]


def test_given_storeys_settle_a_doubt(street):
    house = street.edited(Storeys(wall=201, count=3)).buildings[1]
    assert (house.levels, house.storeys_evidence, house.usable) == ((0, 3, 6), Evidence.GIVEN, True)


def test_a_building_that_runs_into_another_is_in_doubt_until_that_gives_way(street):
    into = Edge(wall=101, end="right", pixel=street.pixel(2, 20, 4)), Storeys(wall=101, count=3)
    assert street.edited(*into).buildings[0].reason == "it runs into building 1"
    away = Edge(wall=201, end="left", pixel=street.pixel(1.8, 20, 4))
    assert street.edited(*into, away).buildings[0].usable


def test_an_edit_finds_its_wall_by_its_pixel_when_the_ids_have_changed(street):
    for stale in (101, 999):
        scene = street.edited(Eaves(wall=stale, at=street.pixel(3, 20, 4), metres=5))
        assert [building.height_m for building in scene.buildings] == [9, 5]


def test_what_cannot_hold_is_refused_with_the_reason(street):
    refusals = {
        "cross each other": [Corner(wall=101, end="left", plan=(2, 12))],
        "camera would be inside": [Shift(wall=201, plan=(0, -1))],
        "ground does not reach": [Foot(wall=101, pixel=street.pixel(-5, 20, 5))],
        "past the horizon": [Corner(wall=101, end="left", pixel=(9, 700), top=True)],
        "flat roof has no ridge": [Ridge(wall=201, metres=12)],
        "edit 2 .* not be above the eaves": [
            Ridge(wall=101, metres=11),
            Eaves(wall=101, metres=12),
        ],
        "would measure 2,100.0 m": [Eaves(wall=101, metres=2100)],
        "7 storeys in 4.8 m": [Storeys(wall=201, count=7), Eaves(wall=201, metres=4.8)],
        "already of one building": [Join(wall=101, other=102)],
        "nothing to split": [Split(wall=101, id=2, plan=(9, 9))],
        "no longer there": [Delete(wall=101), Eaves(wall=101, metres=5)],
    }
    for reason, edits in refusals.items():
        with pytest.raises(EditError, match=reason):
            street.edited(*edits)


@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_edits_leaves_closed_buildings_with_their_own_ids(street, seed):
    rng, kept, scene = np.random.default_rng(seed), [], street.scene
    for _ in range(25):
        wall, other = rng.choice([w.id for b in scene.buildings for w in b.walls], 2).tolist()
        plan, metres = rng.uniform((-7, 6), (7, 16)).tolist(), rng.uniform(3, 15)
        choices = [
            Corner(wall=wall, end="left", plan=plan),
            Edge(wall=wall, end="right", pixel=rng.uniform(0, 800, 2).tolist()),
            Foot(wall=wall, pixel=rng.uniform((0, 500), (1000, 700)).tolist()),
            Shift(wall=wall, plan=plan),
            Split(wall=wall, id=2, plan=plan),
            Join(wall=wall, other=other),
            Roof(wall=wall, roof=ROOF_KINDS[rng.integers(6)]),
            *(kind(wall=wall, metres=metres) for kind in (Eaves, Ridge, Width, Depth)),
        ]
        edit = choices[rng.integers(len(choices))]
        try:
            scene = street.edited(*kept, edit)
        except EditError:
            continue
        kept.append(edit)
    assert len(kept) > 5
    blocks = [block for building in scene.buildings for block in building.blocks]
    ids = [part.id for block in blocks for part in (*block.walls, block.roof)]
    assert len(ids) == len(set(ids))
    assert shapely.is_valid([block.footprint for block in blocks]).all()
    assert all(len(building_solid(building).triangles) >= 8 for building in scene.buildings)

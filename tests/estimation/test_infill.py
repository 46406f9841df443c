from dataclasses import replace

import cv2
import numpy as np
import pytest
from shapely import MultiPolygon, box

from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Plane, Relief
from sceneshape.estimation.infill import fill_depth
from sceneshape.model.surface import Surface
from sceneshape.synthetic.ripple import network_disparity, rippled
from sceneshape.synthetic.street import render_street


@pytest.fixture(scope="module")
def street():
    return render_street(6, (400, 300))


@pytest.fixture(scope="module")
def bare(street):
    """The true walls and ground, with every car, tree and person missed."""
    surfaces = tuple(each for each in street.surfaces if each.kind != "other")
    return street.sheets.updated(free_surfaces=surfaces, objects=(), textures=())


def error_on_things(scene, street, bare):
    things = street.depth < 0.8 * bare.depth
    assert things.mean() > 0.05
    return np.median(abs(scene.depth[things] / street.depth[things] - 1))


MAPS = {
    "metric": lambda depth, rng: 1000 * rippled(depth, rng),
    "relative": lambda depth, rng: 0.02 * rippled(np.fmin(depth, 200), rng) - 0.15,
    "inverse": network_disparity,
}


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("kind", MAPS)
def test_missed_things_come_back_in_metres_and_walls_stay(street, bare, kind, told):
    depth = MAPS[kind](street.depth, np.random.default_rng(1))
    filled = fill_depth(bare, depth, kind if told else None)
    assert error_on_things(filled, street, bare) < 0.03
    assert filled.surfaces[: len(bare.surfaces)] == bare.surfaces
    assert {type(each.geometry) for each in filled.surfaces[len(bare.surfaces) :]} == {Relief}
    assert not filled.warnings


def test_a_networks_small_square_map_is_stretched_back(street, bare):
    depth = cv2.resize(network_disparity(street.depth, np.random.default_rng(2)), (256, 256))
    assert error_on_things(fill_depth(bare, depth), street, bare) < 0.04


def test_known_objects_keep_their_names_and_gain_detail(street):
    filled = fill_depth(street.sheets, network_disparity(street.depth, np.random.default_rng(3)))
    before, after = street.sheets.objects, filled.objects
    assert [each.class_name for each in after] == [each.class_name for each in before]
    assert any(isinstance(each.geometry, Relief) for each in after if each.class_name == "car")
    errors = [np.nanmean(abs(each.depth / street.depth - 1)) for each in (street.sheets, filled)]
    assert errors[1] < errors[0]


def test_a_strong_ripple_is_not_taken_for_things(bare):
    depth = rippled(np.where(bare.depth < FAR, bare.depth, np.nan), np.random.default_rng(4), 0.25)
    assert fill_depth(bare, depth).surfaces == bare.surfaces


@pytest.mark.parametrize("kind", [None, "inverse"])
def test_a_statue_before_a_frontal_wall_with_no_ground(kind):
    scene = render_street(0, (200, 150), layout="frontal", pitch_deg=0, yaw_deg=0).sheets
    wall = max((s for s in scene.surfaces if s.kind == "wall"), key=lambda s: s.outline.area)
    scene = scene.updated(free_surfaces=(wall,), objects=(), textures=())
    x, y = np.array(wall.outline.representative_point().coords[0], int)
    depth = scene.depth.copy()
    depth[y - 8 : y + 8, x - 8 : x + 8] *= 0.6
    filled = fill_depth(scene, 7 / depth, kind)
    assert filled.depth[y, x] == pytest.approx(depth[y, x], rel=0.02)
    assert "assumed to have no shift" in filled.warnings[0]


@pytest.mark.parametrize(
    "values",
    [np.zeros((30, 40)), np.ones((30, 40)), np.random.default_rng(0).uniform(1, 9, (300, 400))],
    ids=["empty", "constant", "noise"],
)
def test_a_map_that_does_not_fit_changes_nothing_and_says_so(street, values):
    filled = fill_depth(street.sheets, values)
    assert (filled.surfaces, filled.objects) == (street.sheets.surfaces, street.sheets.objects)
    assert "was not used" in filled.warnings[0]


def test_a_map_of_the_photo_on_its_side_is_refused(street):
    with pytest.raises(InputError, match="300 x 400, but the upright photo is 400 x 300"):
        fill_depth(street.sheets, street.depth.T)


@pytest.mark.parametrize("doubt", [{"distance_sigma": 0.4}, {"evidence": Evidence.ASSUMED}, {}])
def test_a_misplaced_wall_moves_only_if_it_was_in_doubt_and_stays_flat(street, doubt):
    walls = [each for each in street.sheets.surfaces if each.kind == "wall"]
    true = sorted(walls, key=lambda wall: wall.outline.area)[-2]
    wrong = replace(true, geometry=true.geometry.scaled(1.3), **doubt)
    surfaces = tuple(wrong if each is true else each for each in street.sheets.surfaces)
    filled = fill_depth(street.sheets.updated(free_surfaces=surfaces), 1 / street.depth)
    found = filled.surface(true.id)
    expected = (true if doubt else wrong).geometry.distance
    assert found.geometry.distance == pytest.approx(expected, rel=0.05)
    assert found.normal @ true.normal > np.cos(np.radians(2))
    own = street.sheets.maps.owner == street.sheets.parts.index(true)
    assert (filled.maps.owner[own] == filled.parts.index(found)).mean() > 0.9


def test_a_guessed_thing_that_the_map_shows_to_be_flat_goes(street, bare):
    ground = next(each for each in bare.surfaces if each.kind == "ground")
    upright = Plane(np.array([0.0, 0, -1]), 2.0)
    shadow = Surface(
        999,
        "other",
        upright,
        MultiPolygon([box(180, 270, 220, 295)]),
        ground.normal,
        30,
        Evidence.INFERRED,
    )
    filled = fill_depth(bare.updated(free_surfaces=(*bare.surfaces, shadow)), bare.depth)
    assert filled.surfaces == bare.surfaces

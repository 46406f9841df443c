import cv2
import numpy as np
import pytest

from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.core.forms import FAR, Relief
from sceneshape.core.pose import Similarity
from sceneshape.perception.percept import Region
from sceneshape.synthetic.ripple import network_disparity, rippled

NOTHING = Detections.empty()
MAPS = {
    "metric": lambda depth, rng: 1000 * rippled(depth, rng),
    "relative": lambda depth, rng: 0.02 * rippled(np.fmin(depth, 200), rng) - 0.15,
    "inverse": network_disparity,
}


@pytest.fixture
def stage(staged):
    return staged(6)


def unseeing(stage, bare=None):
    """The regions of a network that missed every car, tree and person."""
    bare = bare or stage.bare
    regions = [Region.GROUND if part.kind == "ground" else Region.WALL for part in bare.parts]
    return np.array([*regions, Region.SKY], np.uint8)[bare.maps.owner]


def things_in(stage):
    return stage.street.depth < 0.8 * stage.bare.depth


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("kind", MAPS)
def test_missed_things_come_back_in_metres_and_walls_stay(stage, kind, told):
    depth = MAPS[kind](stage.street.depth, np.random.default_rng(1))
    scene = stage.furnished(
        NOTHING, unseeing(stage), depth=depth, depth_kind=kind if told else None
    )
    assert stage.error(scene, things_in(stage)) < 0.03
    assert scene.buildings == stage.bare.buildings
    assert {type(each.geometry) for each in scene.site.free_surfaces} == {Relief}
    assert not scene.warnings


def test_a_networks_small_square_map_is_stretched_back(stage):
    depth = cv2.resize(network_disparity(stage.street.depth, np.random.default_rng(2)), (256, 256))
    scene = stage.furnished(NOTHING, unseeing(stage), depth=depth)
    assert stage.error(scene, things_in(stage)) < 0.04


def test_known_objects_keep_their_names_and_gain_detail(stage):
    depth = network_disparity(stage.street.depth, np.random.default_rng(3))
    before, after = stage.furnished(), stage.furnished(depth=depth)
    assert [each.class_name for each in after.objects] == stage.found.classes.tolist()
    assert any(isinstance(o.geometry, Relief) for o in after.objects if o.class_name == "car")
    assert stage.error(after, things_in(stage)) < 0.6 * stage.error(before, things_in(stage))


def test_a_gap_in_the_map_leaves_what_the_photo_shows(stage):
    things = things_in(stage)
    scene = stage.furnished(NOTHING, depth=np.where(things, 0, stage.street.depth))
    assert stage.error(scene, things) < 0.1


def test_scattered_points_correct_the_guess_and_break_nothing_up(stage):
    points = np.random.default_rng(0).random(stage.street.depth.shape) < 0.08
    before = stage.furnished(NOTHING)
    after = stage.furnished(NOTHING, depth=stage.street.depth * points, depth_kind="metric")
    assert not after.warnings
    assert len(after.site.free_surfaces) <= len(before.site.free_surfaces) + 2
    assert stage.error(after, things_in(stage)) < stage.error(before, things_in(stage))


def test_a_strong_ripple_is_not_taken_for_things(stage):
    depth = np.where(stage.bare.depth < FAR, stage.bare.depth, np.nan)
    depth = rippled(depth, np.random.default_rng(4), 0.25)
    assert stage.furnished(NOTHING, unseeing(stage), depth=depth).site.free_surfaces == ()


@pytest.mark.parametrize("kind", [None, "inverse"])
def test_a_statue_before_a_frontal_wall_with_no_ground(staged, kind):
    stage = staged(0, layout="frontal", pitch_deg=0, yaw_deg=0)
    bare = stage.bare.updated(ground=None)
    wall = max((s for s in bare.surfaces if s.kind == "wall"), key=lambda s: s.outline.area)
    bare = bare.updated(buildings=(), free_surfaces=(wall,))
    x, y = np.array(wall.outline.representative_point().coords[0], int)
    depth = bare.depth.copy()
    depth[y - 8 : y + 8, x - 8 : x + 8] *= 0.6
    scene = stage.furnished(NOTHING, unseeing(stage, bare), bare, depth=7 / depth, depth_kind=kind)
    assert scene.depth[y, x] == pytest.approx(depth[y, x], rel=0.02)
    assert "assumed to have no shift" in scene.warnings[0]


@pytest.mark.parametrize(
    "values",
    [np.zeros((30, 40)), np.ones((30, 40)), np.random.default_rng(0).uniform(1, 9, (300, 400))],
    ids=["empty", "constant", "noise"],
)
def test_a_map_that_does_not_fit_changes_nothing_and_says_so(stage, values):
    scene = stage.furnished(depth=values)
    assert np.array_equal(scene.depth, stage.furnished().depth, equal_nan=True)
    assert "was not used" in scene.warnings[0]


def test_a_map_of_the_photo_on_its_side_is_refused(stage):
    with pytest.raises(InputError, match="300 x 420, but the upright photo is 420 x 300"):
        stage.furnished(depth=stage.street.depth.T)


def test_a_building_that_the_map_has_nearer_does_not_turn_into_a_thing(stage):
    numbers = stage.bare.building_numbers(stage.bare.maps)
    second = np.argsort(np.bincount(numbers.ravel())[1:])[-2]
    far = tuple(
        b.moved(Similarity(scale=1.3)) if b.id == second else b for b in stage.bare.buildings
    )
    bare = stage.bare.updated(buildings=far)
    scene = stage.furnished(NOTHING, unseeing(stage, bare), bare, depth=stage.bare.depth)
    own = (numbers == second + 1) & (bare.building_numbers(bare.maps) == second + 1)
    assert (scene.building_numbers(scene.maps)[own] == second + 1).mean() > 0.9


def test_a_guessed_thing_that_the_map_shows_to_be_flat_goes(stage):
    regions = unseeing(stage)
    regions[270:295, 180:220] = Region.THING  # a shadow
    assert len(stage.furnished(NOTHING, regions).site.free_surfaces) == 1
    assert stage.furnished(NOTHING, regions, depth=stage.bare.depth).site.free_surfaces == ()

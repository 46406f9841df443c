"""One photo against the map, and the merging of many."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.derived.sightings import sighting_of
from sceneshape.model.roof import Roof
from sceneshape.survey.merging import merge
from sceneshape.survey.readings import AMBIGUOUS, UNPLACED, UNTOPPED, Glazing, Reading, join_photo
from sceneshape.survey.street import NOTHING, Street


def joined(town, *scenes, shapes=None, off=(0, 0)):
    shapes = shapely.transform(town.shapes if shapes is None else shapes, lambda xy: xy - off)
    return join_photo([sighting_of(scene) for scene in scenes], shapes)


def heights(result):
    return {each.footprint: each.height for each in result.readings if each.reason == "ok"}


def test_rays_meet_the_walls_that_shapely_finds():
    rng = np.random.default_rng(0)
    shapes = shapely.buffer(shapely.points(rng.uniform(-40, 40, (25, 2))), 4, quad_segs=1)
    street, positions, bearings = Street.of(shapes), [(50, 3), (0, -55)], rng.uniform(-7, 7, 60)
    distances = street.cast(np.array(positions), bearings).distances
    for position, own in zip(positions, distances, strict=True):
        for bearing, found in zip(bearings, own, strict=True):
            ray = shapely.LineString(
                [position, position + 200 * np.sin([bearing, bearing + np.pi / 2])]
            )
            met = shapely.distance(shapely.Point(position), shapely.intersection(ray, shapes))
            assert found == pytest.approx(np.sort(np.nan_to_num(met, nan=NOTHING))[:4], abs=1e-3)


@pytest.mark.parametrize(
    ("off", "turned", "scale"),
    [
        ((0, 0), 0, 1),
        ((5, -3), 9, 1.25),
        ((-6, 4), -14, 0.8),
        ((2, 3), None, 1.1),
        ((2, 3), 172, 1),
        ((2, 3), -85, 1),
        ((21, -17), 5, 1.1),
    ],
)
def test_the_map_corrects_the_position_the_heading_and_the_scale(town, off, turned, scale):
    result = joined(town, town.scene(0, 0, 8, off, turned, scale), off=off)
    assert (result.east, result.north) == pytest.approx(np.negative(off), abs=0.8)
    assert result.turn_deg == pytest.approx(8 if turned is None else -turned, abs=1.5)
    assert result.scales[0] == pytest.approx(1 / scale, rel=0.05)
    assert heights(result) == pytest.approx({0: 9, 1: 12, 2: 6}, rel=0.05)
    assert all(each.height_sigma < 0.2 * each.height for each in result.readings)


def test_a_wall_at_a_wrong_distance_gets_its_height_from_the_map(town):
    farther = town.buildings[2].moved(Similarity(shift=np.array([0, 0, -0.3 * 1.7]), scale=1.3))
    scene = town.scene(heading=8, buildings=(*town.buildings[:2], farther))
    assert heights(joined(town, scene)) == pytest.approx({0: 9, 1: 12, 2: 6}, rel=0.05)


def test_a_shed_in_front_does_not_take_the_height_of_the_house_behind(town):
    shapes = [*town.shapes, shapely.box(-1, 9, 4, 12)]
    assert heights(joined(town, town.scene(), shapes=shapes)).keys() == {0, 1, 2}


def test_two_footprints_that_fit_equally_are_not_usable(town):
    twin = shapely.transform(town.shapes[1], lambda xy: xy + 0.2)
    result = joined(town, town.scene(), shapes=[*town.shapes, twin])
    assert {r.footprint: r.reason for r in result.readings} == {
        0: "ok", 1: AMBIGUOUS, 2: "ok", 4: AMBIGUOUS,
    }  # fmt: skip


def test_one_of_a_row_of_equal_houses_cannot_be_told_from_the_next(town):
    row = [shapely.box(x, 21, x + 10, 31) for x in (-14, -2, 10)]
    scene = town.scene(off=(6, 0), buildings=town.buildings[1:2])
    sighting = replace(sighting_of(scene), sky=np.zeros((0, 2)))
    result = join_photo([sighting], shapely.transform(row, lambda xy: xy - (6, 0)))
    assert {reading.reason for reading in result.readings} == {AMBIGUOUS}


def test_the_views_of_a_panorama_share_a_pose_but_no_scale(town):
    views = town.scene(0, 0, 0, (4, 5), 7, 1.2), town.scene(0, 0, 180, (4, 5), 7, 0.85)
    result = joined(town, *views, off=(4, 5))
    assert heights(result) == pytest.approx({0: 9, 1: 12, 2: 6, 3: 9}, rel=0.04)


def test_a_panorama_without_a_heading_keeps_the_angles_between_its_views(town):
    views = [town.scene(0, 0, 30 + yaw, turned=None) for yaw in (0, 180)]
    views[1] = views[1].updated(photo=replace(views[1].photo, yaw_deg=180))
    result = joined(town, *views)
    assert result.turn_deg == pytest.approx(30, abs=1)
    assert 3 in heights(result)


def test_a_picture_that_cannot_be_measured_gives_no_readings(town):
    result = joined(town, town.scene().updated(kind="fisheye"))
    assert not result.readings
    assert "fisheye" in result.unfit


def test_a_wall_that_is_mostly_off_the_map_lends_no_height_to_a_kiosk(town):
    shapes = [*town.shapes[:2], shapely.box(19, 17, 23, 20)]
    assert heights(joined(town, town.scene(), shapes=shapes)).keys() == {0, 1}


def test_from_above_a_height_does_not_rest_on_that_of_the_camera(town):
    about_the_camera = Similarity(shift=np.array([0, 0, -0.2 * 15]), scale=1.2)
    buildings = *town.buildings[:2], town.buildings[2].moved(about_the_camera)
    scene = town.scene(heading=8, buildings=buildings, z=15)
    assert heights(joined(town, scene)) == pytest.approx({0: 9, 1: 12, 2: 6}, rel=0.05)


def test_a_top_that_is_not_seen_gives_no_height(town):
    house = town.buildings[1]
    cut = replace(house, blocks=(replace(house.blocks[0], eaves_evidence=Evidence.ASSUMED),))
    result = joined(town, town.scene(buildings=(town.buildings[0], cut, town.buildings[2])))
    assert (result.readings[1].reason, result.readings[1].height) == ("its top is not seen", None)


@pytest.mark.parametrize("mapped", [True, False])
def test_a_far_slab_gets_its_height_from_the_skyline_and_a_shed_before_it_does_not(town, mapped):
    x = np.linspace(-100, -60, 15)
    skyline = np.column_stack([np.arctan2(x, 150), (40 - 1.7) / np.hypot(x, 150)])
    seen = sighting_of(town.scene(buildings=town.buildings[1:]))
    seen = replace(seen, skyline=skyline, sky=seen.sky[:0])
    shapes = [*town.shapes[1:3], shapely.box(-36, 60, -30, 65), shapely.box(-101, 150, -59, 160)]
    readings = join_photo([seen], np.array(shapes[: 3 + mapped])).readings
    heights = {own.footprint: own.height for own in readings}
    assert heights == pytest.approx({0: 12, 1: 6} | ({3: 40} if mapped else {}), rel=0.05)


def test_a_skyline_gives_no_height_while_the_heading_is_in_doubt(town):
    x = np.linspace(-100, -60, 15)
    skyline = np.column_stack([np.arctan2(x, 150), (40 - 1.7) / np.hypot(x, 150)])
    seen = sighting_of(town.scene(turned=None, buildings=town.buildings[1:3]))
    seen = replace(seen, skyline=skyline, sky=seen.sky[:0])
    shapes = np.array([*town.shapes[1:3], shapely.box(-101, 150, -59, 160)])
    assert 2 in heights(join_photo([seen], shapes))
    both_ways = np.array([*shapes, *shapely.transform(shapes, np.negative)])
    assert not heights(join_photo([seen], both_ways))


def test_the_slope_of_the_foreground_is_not_carried_on_to_a_far_house(town):
    far = [house.moved(Similarity(scale=7.0)) for house in town.buildings[:3]]
    scene = town.scene(buildings=far)
    scene = scene.updated(ground=replace(scene.site.ground, along=0.06))
    shapes = np.array([house.footprint for house in far])
    assert heights(joined(town, scene, shapes=shapes))[1] == pytest.approx(84, abs=4)


def test_a_porch_is_not_the_height_of_a_house_whose_top_is_cut_off(town):
    house, before_it = town.buildings[1], Similarity(shift=np.array([3.0, 30.4, 0]), scale=0.4)
    porch = town.buildings[3].blocks[0].moved(before_it)
    blocks = replace(house.blocks[0], eaves_evidence=Evidence.ASSUMED), porch
    scene = town.scene(buildings=(town.buildings[0], replace(house, blocks=blocks)))
    assert porch.roof.id in [wall.roof.id for wall in sighting_of(scene).walls]
    assert heights(joined(town, scene)).keys() == {0}


def photos(*heights, **more):
    fields = {"storeys": 3, "storeys_counted": True, "roof": Roof(0), "rise": 0, "glazing": ()}
    return {
        f"{n}.jpg": [
            Reading(0, "ok", height, 0.06 * height, **fields | {k: v[n] for k, v in more.items()})
        ]
        for n, height in enumerate(heights)
    }


def test_one_wrong_photo_does_not_move_a_building():
    merged = merge(photos(9.8, 10.2, 10, 25, storeys=(3, 3, 3, 8)))
    assert merged.reason == "ok"
    assert merged.height[:3] == pytest.approx((10, 0.45, 4), abs=0.12)
    assert merged.height.spread == pytest.approx(np.std([9.8, 10.2, 10, 25]))
    assert merged.storeys.value == 3


def test_photos_that_disagree_are_not_usable_and_many_do_not_make_the_error_vanish():
    assert merge(photos(6, 12)).reason == "the photos disagree on its height"
    assert merge(photos(*[10] * 100)).height.sigma == pytest.approx(0.3)


def test_storeys_that_were_not_counted_follow_from_the_height():
    merged = merge(photos(20, storeys=[None], storeys_counted=[False]))
    assert (merged.storeys.value, merged.storeys_counted) == (6, False)
    assert merged.storeys.sigma > 2 * merge(photos(20, storeys=[6])).storeys.sigma


def test_a_count_that_missed_most_rows_gives_way_to_the_height():
    assert merge(photos(33, storeys=[3], storeys_counted=[False])).storeys.value == 10


def test_glazing_is_merged_by_side_and_weighed_by_length():
    north, east = Glazing(350, 0.3, 0.02, 30), Glazing(100, 0.1, 0.02, 10)
    merged = merge(photos(9, 9, glazing=[(north, east), (replace(north, ratio=0.32),)]))
    assert {side: own.photos for side, own in merged.sides.items()} == {"north": 2, "east": 1}
    assert merged.window_to_wall.value == pytest.approx((30 * 0.31 + 10 * 0.1) / 40, abs=0.005)


def test_eaves_at_which_the_network_sees_no_wall_end_need_a_second_photo(town):
    sighting = sighting_of(town.scene(heading=8))
    walls = [wall for wall in sighting.walls if wall.building != 1]
    tops = [
        (np.arctan2(*at), wall.eaves / np.hypot(*at)) for wall in walls for at in wall.points[1:-1]
    ]
    result = join_photo([replace(sighting, skyline=np.array(sorted(tops)))], town.shapes)
    assert [merge({"a": [own]}).reason for own in result.readings] == ["ok", UNTOPPED, "ok"]
    assert merge(dict.fromkeys("ab", result.readings[1:2])).reason == "ok"


def test_a_height_that_hangs_on_a_doubtful_position_is_not_usable(town):
    """A stretch of a long blank wall, before which the camera may stand near or far."""
    sighting = sighting_of(town.scene(buildings=town.buildings[1:2]))
    walls = tuple(replace(wall, ends=np.full((2, 2), np.nan)) for wall in sighting.walls)
    sighting = replace(sighting, walls=walls, sky=np.zeros((0, 2)), scale_sigma=0.4)
    [reading] = join_photo([sighting], [shapely.box(-80, 13, 80, 31)]).readings
    assert merge({"a": [reading]}).reason == UNPLACED

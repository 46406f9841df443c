"""A scene takes its buildings' identity, hidden sides and scale from the footprints."""

from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.core.map_frame import placement
from sceneshape.core.pose import Similarity
from sceneshape.derived.sightings import sighting_of
from sceneshape.model.roof import Roof

pytest.importorskip("pyogrio")

from sceneshape.survey.footprints import Nearby
from sceneshape.survey.outlines import Plot, _opened, mapped_buildings
from sceneshape.survey.readings import Reading
from sceneshape.survey.registration import register
from sceneshape.survey.scenes import checked, site_on_map
from sceneshape.survey.solids import plain_parts, walls_round

DEEP = [(-18, 18, -6, 34), (-2, 21, 8, 27), (13, 17, 27, 39)]  # the houses, at other depths


def mapped(town, stops, shapes):
    """The site as seen from each place and heading, with a GPS that is off by some metres."""
    scenes, nearby = [], []
    for x, y, heading, off in stops:
        scenes.append(scene := town.scene(x, y, heading, off, 5, 1.2))
        local = shapely.transform(shapes, lambda xy, at=(x + off[0], y + off[1]): xy - at)
        place = scene.photo.place
        nearby.append(Nearby((place.longitude, place.latitude), list("abcdef"), local))
    return site_on_map(scenes, range(len(scenes)), nearby)


def on_the_map(town, scene):
    to_map = placement(scene.photo.place, scene.pose).to_map
    return {
        own.footprint_id: shapely.transform(
            own.footprint, lambda xy: to_map.points(xy) - town.origin
        )
        for own in scene.buildings
    }


def test_the_footprints_give_the_hidden_sides_the_scale_and_the_place(town):
    shapes = shapely.box(*np.transpose(DEEP))
    [scene] = mapped(town, [(0, 0, 8, (3, -2))], shapes)
    found = on_the_map(town, scene)
    assert shapely.hausdorff_distance([found[id] for id in "abc"], shapes).max() < 0.6
    assert [own.height_m for own in scene.buildings[:3]] == pytest.approx([9, 12, 6], rel=0.03)
    assert scene.buildings[0].ridge_m == pytest.approx(town.buildings[0].ridge_m, rel=0.03)
    assert {wall.evidence for wall in scene.buildings[1].walls} == {Evidence.GIVEN}
    assert (scene.camera.scale_source, scene.buildings[3].footprint_id) == ("footprints", None)


def test_the_map_divides_a_terrace_and_keeps_a_courtyard(town):
    yard = shapely.box(*DEEP[2]) - shapely.box(17, 24, 23, 33)
    shapes = np.array([*shapely.box([-18, -12, -2], [18, 18, 21], [-12, -6, 8], 30), yard])
    [scene] = mapped(town, [(0, -8, 0, (1, 1))], shapes)
    found = on_the_map(town, scene)
    assert [found[id].area for id in "abcd"] == pytest.approx(shapely.area(shapes), rel=0.02)
    ids = [id for building in scene.buildings for id in building.surface_ids]
    assert len(set(ids)) == len(ids)


def test_a_footprint_that_would_stand_in_the_sky_is_not_built(town):
    scene = town.scene(0, 0, 8, buildings=town.buildings[1:])
    walls = [surface.outline for surface in scene.surfaces if surface.building is not None]
    scene = scene.updated(sky=shapely.box(0, 0, 320, 145) - shapely.union_all(walls))
    winged = shapely.box(*DEEP[1]) | shapely.box(-12, 26, 8, 33)
    shapes = np.array([winged, town.shapes[2] | shapely.box(20, 17, 27, 39)])
    place = scene.photo.place
    [own] = site_on_map([scene], [0], [Nearby((place.longitude, place.latitude), [*"bc"], shapes)])
    found = on_the_map(town, own)
    assert (found["b"].area, found["c"].area) == pytest.approx([10 * 10, 14 * 12 + 7 * 10], rel=0.1)


def test_the_other_photos_of_a_site_correct_a_wrong_position(town):
    stops = [(0, 0, 8, (40, 3)), (4, 1, 0, (2, -3)), (-5, 2, 15, (-3, 1))]
    scenes = mapped(town, stops, shapely.box(*np.transpose(DEEP)))
    assert scenes[0].site is scenes[2].site
    place = scenes[0].photo.place
    assert (place.longitude, place.latitude) == pytest.approx(town.degrees(0, 0), abs=1e-5)
    assert place.heading_deg == pytest.approx(8, abs=1)


def test_a_wall_off_the_footprint_does_not_pull_its_building(town):
    house, far = town.buildings[1], town.buildings[2].moved(Similarity(scale=4.0))
    walls = sighting_of(town.scene(buildings=(house, far))).walls
    walls = [replace(wall, building=1) for wall in walls]
    fit = register(walls, town.shapes[1:2], np.zeros(2), {1: 1.0})
    assert fit.stretches[1] == pytest.approx(1, abs=0.005)


def test_one_building_has_a_footprints_id_and_is_not_usable_against_its_row(town):
    scene, shape = town.scene(), shapely.box(-2, 30, 27, 40).difference(shapely.box(9, 30, 13, 35))
    shape = shapely.affinity.rotate(shape, 45)  # which the walls do not fit
    reading = Reading(0, "ok", 12.0, 1.0, 4, True, Roof(0), 0.0, (), buildings=(1, 2))
    buildings = mapped_buildings([scene], sighting_of(scene).walls, [Plot("a", shape, reading)])
    assert [own.footprint_id for own in buildings] == [None, "a", None, None]
    scene = scene.updated(buildings=buildings)
    rows = {}, {"height": 14.0}
    usable = [checked(scene, [replace(reading, **own)], ["a"]).buildings[1].usable for own in rows]
    assert usable == [True, False]
    low = replace(buildings[1], levels=(0, 6))
    assert not checked(scene.updated(buildings=(low,)), [reading], ["a"]).buildings[0].usable


def test_a_wall_of_no_length_does_not_spoil_a_solid():
    spike = [(-13.248204687, 25.776130269), (-13.248204422, 25.776131238)]
    corners = [(-97.20680413, 40.519705851), *spike, (-17.013417968, 11.996345467), (-110, 37)]
    [part] = plain_parts(shapely.Polygon(corners))
    assert min(wall.length for wall in walls_round(part, repeat(1))) > 1


def test_a_sliver_with_stray_lines_is_opened_to_nothing():
    sliver = shapely.Polygon([(0, 0), (2, 0), (0, 0.1)])
    assert _opened(
        shapely.GeometryCollection([sliver, shapely.LineString([(3, 3), (4, 4)])])
    ).is_empty

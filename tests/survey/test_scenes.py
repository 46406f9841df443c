"""A scene takes its buildings' identity, hidden sides and scale from the footprints."""

import numpy as np
import pytest
import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.core.map_frame import placement

pytest.importorskip("pyogrio")

from sceneshape.survey.footprints import Nearby
from sceneshape.survey.scenes import site_on_map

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

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely

from sceneshape.core.detections import Detections
from sceneshape.derived.dimensions import thing_corners
from sceneshape.estimation.elements import car_offsets
from sceneshape.perception.percept import Region

BUSY = {"layout": "corridor", "cars": 0.7, "people": 0.5, "trees": 0.3, "pitch_deg": 2}
STREETS = [(1, 0), (2, 8), (3, -6)]  # seeds and gradients


def busy(staged, seed, gradient):
    return staged(seed, gradient_percent=gradient, crest_percent=0, camera_height=1.7, **BUSY)


def plan(thing):
    """Its footprint, a little shrunk; of a tree or a person, only the middle."""
    if thing.class_name != "car":
        return shapely.Point(thing.position[:2]).buffer(0.1)
    return shapely.multipoints(thing_corners(thing)[:, :2]).convex_hull.buffer(-0.3)


def assert_believable(scene):
    things, ground = scene.site.things, scene.site.ground
    feet = np.array([thing.position for thing in things])
    assert feet[:, 2] == pytest.approx(ground.height(feet))
    assert not any(plan(a).intersects(plan(b)) for a, b in combinations(things, 2))
    assert not any(plan(t).intersects(b.footprint) for t in things for b in scene.buildings)
    assert [t.id for t in things] == [i for i, seen in enumerate(scene.objects) if seen.geometry]
    for thing in things:
        low, high = {"car": (1.2, 1.95), "person": (1.35, 2.1), "tree": (2.5, 20)}[thing.class_name]
        assert low < thing.size[2] < high
        assert thing.class_name != "car" or 3.5 < thing.size[0] < 5.1


@pytest.mark.parametrize(("seed", "gradient"), STREETS)
@pytest.mark.parametrize("guess", [True, False])
def test_things_stand_where_they_do_in_the_street(staged, seed, gradient, guess):
    stage = busy(staged, seed, gradient)
    scene = stage.furnished(guess=guess)
    assert_believable(scene)
    true = {tuple(stage.truth.objects[t.id].box): t for t in stage.truth.site.things}
    twins = [(t, true[tuple(scene.objects[t.id].box)]) for t in scene.site.things]
    assert len(twins) >= 4
    errors = [
        np.linalg.norm(a.position - b.position) / np.linalg.norm(b.position) for a, b in twins
    ]
    assert np.median(errors) < 0.05
    turns = [abs(np.sin(a.heading - b.heading)) for a, b in twins if a.class_name == "car"]
    assert np.median(turns) < np.radians(4)


@pytest.mark.parametrize(("seed", "gradient"), STREETS)
def test_the_maps_show_each_thing_where_the_site_has_it(staged, seed, gradient):
    scene = busy(staged, seed, gradient).furnished()
    for thing in scene.site.things:
        y, x = np.nonzero(scene.maps.owner == scene.parts.index(scene.objects[thing.id]))
        if len(x) > 100:
            points = scene.camera.rays(np.c_[x, y] + 0.5) * scene.depth[y, x, None]
            offsets = scene.pose.to_world(points) - thing.position
            turned = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(-1j * thing.heading)
            own = np.c_[turned.real, turned.imag, offsets[:, 2] - thing.size[2] / 2]
            assert (abs(own) < thing.size / 2 + 0.2 + 2 * points[:, 2:] / scene.camera.focal).all(
                axis=1
            ).mean() > 0.9


def test_a_car_whose_parts_are_misread_parks_like_the_others(staged):
    stage = busy(staged, *STREETS[0])
    cars, camera = stage.found[stage.found.classes == "car"], stage.bare.camera
    right = stage.furnished(cars).site.things
    parts, car = cars.parts.copy(), right[0]
    askew = car.position + car_offsets(np.array(np.pi / 2 - car.heading + np.radians(32)))
    parts[car.id] = camera.project(askew @ camera.level)
    misread = stage.furnished(replace(cars, parts=parts)).site.things[0]
    assert len(right) > 1
    assert abs(np.sin(misread.heading - car.heading)) < 0.05


def test_a_car_that_is_detected_twice_is_not_parked_inside_itself(staged):
    stage = busy(staged, *STREETS[0])
    cars = stage.found[stage.found.classes == "car"]
    assert_believable(stage.furnished(cars + cars))


def test_a_crown_alone_gives_a_tree_that_reaches_the_ground(staged):
    stage = staged(5, layout="frontal", trees=1, cars=0, people=0, pitch_deg=8)
    trees = stage.found[stage.found.classes == "tree"]
    boxes = trees.boxes - trees.sizes[:, 1:] * (0, 0, 0, 0.35)
    whole, crowns = (
        stage.furnished(each).site.things
        for each in (trees, Detections.from_boxes(trees.classes, boxes))
    )
    assert len(crowns) == len(whole) > 0
    for crown, tree in zip(crowns, whole, strict=True):
        assert np.r_[crown.position[1], crown.size[2]] == pytest.approx(
            np.r_[tree.position[1], tree.size[2]], rel=0.2
        )


@pytest.mark.parametrize("seed", range(4))
def test_any_boxes_give_believable_things(staged, seed):
    rng, stage = np.random.default_rng(seed), busy(staged, *STREETS[0])
    corners = rng.uniform(0, (410, 290), (30, 2))
    boxes = np.hstack([corners, corners + rng.lognormal(3, 1.3, (30, 2))]).clip(0, (420, 300) * 2)
    found = Detections.from_boxes(rng.choice(["car", "person", "tree", "window"], 30), boxes)
    scene = stage.furnished(found)
    assert_believable(scene)
    assert np.isfinite([[*each.position, *each.size] for each in scene.objects]).all()
    assert (scene.depth[stage.street.regions == Region.GROUND] > 0).mean() > 0.99


def test_a_window_on_no_building_lies_where_the_depth_map_has_it(staged):
    stage = staged(1, layout="frontal", cars=0, people=0, trees=0, focal=330, yaw_deg=0)
    windows = stage.found[stage.found.classes == "window"]
    scene = stage.furnished(windows, bare=stage.bare.updated(buildings=()))
    assert {each.surface for each in scene.objects} == {None}
    columns, rows = windows.centres.astype(int).T
    depths = [each.position[2] for each in scene.objects]
    assert np.median(abs(depths / scene.depth[rows, columns] - 1)) < 0.1

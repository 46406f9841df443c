"""The facade fit, on a house with exact geometry and noisy detections."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS, Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import polygons
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose, Similarity
from sceneshape.derived.facades.measure import measure_facades
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.facades.fit import with_facades
from sceneshape.hints import Hints
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.view import SceneObject, View
from sceneshape.model.wall import Wall

CAMERA = Camera.from_angles(800, 600, 620, pitch_deg=10)
POSE = Pose(CAMERA.level)
FOOT, ALONG, INWARD = -1.6, np.array([0.8, 0.6]), np.array([-0.6, 0.8])
START = np.array([-7.0, 17.0])
FRONT, ROOF = 101, 100
PITCHED = Roof(ROOF, "gable", 55.0, float(np.arctan2(*-INWARD[::-1])))
GABLED = Roof(ROOF, "gable", 40.0, float(np.arctan2(*ALONG[::-1])))


def grid(lefts=(1, 4, 7, 10, 13), sills=(1, 4, 7), width=1.2, height=1.6):
    return [(u, v, u + width, v + height) for u in lefts for v in sills]


def parts(box, offset=0.0):
    u, v = (np.array(box)[[0, 3]] + FLAT_PARTS * (box[2] - box[0], box[1] - box[3])).T
    plan = START + u[:, None] * ALONG - offset * INWARD
    return CAMERA.project(POSE.to_camera(np.column_stack([plan, v + FOOT])))


def bounds(pixels):
    return np.r_[pixels.reshape(-1, 2).min(axis=0), pixels.reshape(-1, 2).max(axis=0)]


def house(windows, doors=(), noise=0.0, eaves=9.5, roof=None, tree=None, in_roof=(), seed=0):
    """A scene before the facade fit. `noise` moves each side of a detection, as a share."""
    corners = START + np.array([[0, 0], [15, 0], [15, 9], [0, 9]]) @ [ALONG, INWARD]
    walls = [Wall(FRONT + k, corners[k], corners[(k + 1) % 4]) for k in range(4)]
    walls[0] = replace(walls[0], evidence=Evidence.GIVEN)
    block = Block(tuple(walls), eaves, roof or Roof(ROOF), 0.0, Evidence.MEASURED)
    ground = Ground(np.array([0, 0, FOOT]), seen=polygons(shapely.box(-50, 0, 50, 50)))
    rng, pixels, objects = np.random.default_rng(seed), np.full((600, 800, 3), 210, np.uint8), []
    shown = [("window", box, 0) for box in windows] + [("door", box, 0) for box in doors]
    for name, box, offset in shown + [("window", box, -0.5) for box in in_roof]:
        ring = np.rint((parts(box, offset)[::2] - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(pixels, [ring], (40, 50, 60), cv2.LINE_AA, 4)
        size = np.tile(np.subtract(box[2:], box[:2]), 2)
        seen = parts(box + rng.normal(0, noise, 4) * size, offset)
        place = np.zeros(3), np.zeros(3), np.ones(2), ROOF if offset else FRONT
        score = 0.9 - 0.001 * len(objects)
        objects.append(SceneObject(name, bounds(seen), score, True, 0, 0, seen, *place))
    hidden = polygons(shapely.Polygon(parts(tree))) if tree else shapely.MultiPolygon()
    view = View(Photo(pixels), CAMERA, POSE, objects=tuple(objects), ignored=hidden)
    return Reconstruction(view, Site((Building(0, FOOT, (block,)),), ground))


def fitted(scene, candidates=None, guess=None):
    storeys = np.tile(np.full(12, 1 / 12) if guess is None else guess, (6, 8, 1))
    percept = SimpleNamespace(
        candidates=candidates or Detections.empty(), regions=np.ones((6, 8, 10)), storeys=storeys
    )
    return with_facades(scene, percept)


def boxes_of(scene):
    return np.array([opening.box for opening in scene.buildings[0].openings])


@pytest.mark.parametrize("seed", range(3))
def test_identical_windows_get_one_size_and_a_row_one_sill(seed):
    scene = fitted(seen := house(grid(), noise=0.04, seed=seed))
    boxes = boxes_of(scene)
    assert np.ptp(boxes[:, 2:] - boxes[:, :2], axis=0) == pytest.approx([0, 0], abs=1e-9)
    assert len(np.unique(boxes[:, 1].round(6))) == 3
    np.testing.assert_allclose(boxes, grid(), atol=0.06)
    for thing, box in zip(scene.objects, boxes, strict=True):
        np.testing.assert_allclose(thing.parts, parts(box), atol=0.1)
        np.testing.assert_allclose(thing.size, box[2:] - box[:2])
    true = [bounds(parts(box)) for box in grid()]
    before, after = (abs(np.subtract([o.box for o in s.objects], true)) for s in (seen, scene))
    assert after.mean() < 0.7 * before.mean()


def test_an_irregular_house_stays_irregular():
    odd = [
        (1, 1, 2.2, 2.6),
        (4, 1.4, 5.2, 3),
        (7, 1, 8.6, 2.6),
        (10.5, 4, 11.7, 6),
        (1.4, 4, 2.6, 5.6),
    ]
    scene = fitted(house(odd, noise=0.01))
    np.testing.assert_allclose(boxes_of(scene), odd, atol=0.06)
    assert [opening.type for opening in scene.buildings[0].openings].count(0) == 3


def test_an_odd_window_is_measured_in_the_pixels_where_the_detector_misses_it():
    true = grid()
    true[4] = (4.12, 4, 5.08, 5.6)
    scene = house(true).updated(objects=house(grid()).objects)
    np.testing.assert_allclose(boxes_of(fitted(scene)), true, atol=0.05)


def test_boxes_that_are_all_too_wide_move_to_the_edges_in_the_photo():
    wide = house(grid(np.arange(1, 14, 3) - 0.05, width=1.3))
    boxes = boxes_of(fitted(house(grid()).updated(objects=wide.objects)))
    assert boxes[:, 2] - boxes[:, 0] == pytest.approx(1.2, abs=0.05)


def test_an_annotation_keeps_its_box():
    scene = house(grid(), noise=0.04)
    drawn = replace(scene.objects[0], score=1.0)
    scene = fitted(scene.updated(objects=(drawn, *scene.objects[1:])))
    np.testing.assert_array_equal(scene.objects[0].box, drawn.box)


def test_a_window_and_a_door_cannot_share_a_place():
    scene = fitted(house([(1, 0.6, 2, 2.3)], doors=[(1, 0, 2, 2.3), (5, 0, 6, 2.3)]))
    assert [opening.kind for opening in scene.buildings[0].openings] == ["window", "door"]
    assert [thing.accepted for thing in scene.objects] == [True, False, True]


def test_windows_whose_boxes_overlap_end_between_them():
    [building] = fitted(house(grid(lefts=(1, 2.4, 7), width=1.8))).buildings
    panes = [shapely.box(*opening.box) for opening in building.openings]
    assert len(panes) == 9
    assert shapely.union_all(panes).area == pytest.approx(sum(pane.area for pane in panes))


def test_rows_go_on_behind_a_tree_and_nowhere_else():
    seen = [box for box in grid() if box[0] < 7 or (box[0] == 7 and box[1] > 1)]
    scene = house(seen, tree=(9, 0, 15, 6.5))
    inferred = [
        o.box for o in fitted(scene).buildings[0].openings if o.evidence == Evidence.INFERRED
    ]
    np.testing.assert_allclose(
        sorted(inferred, key=lambda b: np.round(b).tolist()), grid((10, 13), (1, 4)), atol=0.1
    )
    [facade] = [f for f in measure_facades(fitted(scene)) if f.surface == FRONT]
    assert (len(facade.windows), len(facade.inferred_windows), facade.bays) == (8, 4, 5)

    removed = Hints(remove=(tuple(parts((10, 1, 11.2, 2.6)).mean(axis=0)),))
    assert len(boxes_of(fitted(replace(scene, hints=removed)))) == 8 + 3


@pytest.mark.parametrize(
    ("row", "seen", "car"),
    [(3, (4, 1.7, 5.2, 2.6), (3, 0, 6, 1.7)), (7, (7.5, 4, 8.2, 5.6), (6, 3.5, 7.5, 6))],
)
def test_a_window_that_is_partly_hidden_is_completed_but_a_small_one_is_not(row, seen, car):
    windows = grid()
    windows[row] = seen
    completed = fitted(house(windows, tree=car)).buildings[0].openings
    np.testing.assert_allclose([opening.box for opening in completed], grid(), atol=0.08)
    assert {opening.type for opening in completed} == {0}
    np.testing.assert_allclose(boxes_of(fitted(house(windows)))[row], seen, atol=0.08)


def test_a_door_stands_on_the_ground_and_not_in_it():
    boxes = boxes_of(fitted(house([], doors=[(1, -0.2, 2, 2), (5, -1.2, 6, 1)])))
    assert boxes[:, 1] == pytest.approx([0, -1.2], abs=0.04)


@pytest.mark.parametrize(
    ("windows", "more"),
    [
        (grid(), {}),
        (grid(sills=(4, 7)), {"doors": [(7, 0, 8.2, 2.5)]}),
        (grid(sills=(1.5, 4.5, 7.5)) + grid(sills=(0.1,), height=0.5), {"eaves": 10}),  # a cellar
        (grid() + grid((5.6,), (2.5, 5.5)), {}),  # a staircase
        (grid() + grid((5.5, 8.5), (10,)), {"roof": GABLED}),
        (grid(), {"roof": PITCHED, "in_roof": grid(sills=(10.4,))}),
        (grid(sills=(4, 7)), {"tree": (0, 0, 15, 3.5)}),
    ],
)
def test_storeys_are_counted_from_the_ground_to_the_eaves(windows, more):
    [building] = fitted(house(windows, noise=0.02, **more)).buildings
    assert (building.storeys, building.usable) == (3, True)
    assert np.diff(building.levels)[1] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("scale", [0.3, 4.0])
def test_the_scale_changes_metres_only(scale):
    scene = house(grid((1, 4, 7)), noise=0.04, tree=(9, 0, 15, 6.5))
    plain, scaled = fitted(scene), fitted(scene.moved(Similarity(scale=scale)))
    np.testing.assert_allclose(boxes_of(scaled), scale * boxes_of(plain), rtol=1e-3)
    np.testing.assert_allclose(
        scaled.buildings[0].levels, scale * np.array(plain.buildings[0].levels), rtol=1e-3
    )


def test_without_windows_the_network_guesses_the_storeys():
    for guess in (2, 4):
        [building] = fitted(house([]), guess=np.eye(12)[guess - 1]).buildings
        assert (building.storeys, building.storeys_evidence) == (guess, Evidence.ASSUMED)
        assert not building.usable


def test_a_building_whose_top_is_not_seen_is_not_usable():
    scene = house(grid())
    [building] = scene.buildings
    block = replace(building.blocks[0], eaves_evidence=Evidence.ASSUMED)
    [building] = fitted(scene.updated(buildings=(replace(building, blocks=(block,)),))).buildings
    assert (building.usable, building.storeys_evidence) == (False, Evidence.ASSUMED)


def test_a_window_in_the_roof_gets_a_dormer():
    window = (4, 10.3, 5.2, 11.7)
    scene = fitted(house(grid(), roof=PITCHED, in_roof=[window]))
    wall = scene.buildings[0].walls[0]
    [dormer] = wall.installations
    assert (dormer.kind, dormer.holds(wall.openings[-1])) == ("dormer", True)
    np.testing.assert_allclose([*wall.openings[-1].box, dormer.offset], [*window, -0.5], atol=0.2)
    assert max(len(facade.windows) for facade in measure_facades(scene)) == 15


def test_dormers_keep_clear_of_each_other():
    windows = (4, 10.3, 5.2, 11.7), (4.2, 10.3, 5.4, 11.7), (5.45, 10.3, 6.65, 11.7)
    wall = fitted(house(grid(), roof=PITCHED, in_roof=windows)).buildings[0].walls[0]
    left, right = wall.installations
    assert left.box[2] == right.box[0]
    assert [sum(map(each.holds, wall.openings)) for each in (left, right)] == [1, 1]


def test_a_window_is_cut_at_its_walls_end_and_keeps_its_type():
    [building] = fitted(house(grid(lefts=(1, 4, 7, 10, 14.2)))).buildings
    last = building.openings[-1]
    assert (last.box[0], last.box[2]) == pytest.approx((14.2, 15), abs=0.04)
    assert [opening.cut for opening in building.openings] == [False] * 12 + [True] * 3
    assert {opening.type for opening in building.openings} == {0}


def test_balconies_do_not_pass_through_each_other():
    fronts = (3.4, 3.1, 6, 4.2), (5.4, 3.1, 8, 4.2)
    boxes = [bounds(np.array([parts(front), parts(front, 1.2)])) for front in fronts]
    found = Detections.from_boxes(["balcony"] * 2, np.array(boxes), 0.8)
    left, right = fitted(house(grid()), found).buildings[0].walls[0].installations
    assert left.box[2] == right.box[0] == pytest.approx(5.7, abs=0.25)


def test_a_balcony_stands_before_its_wall():
    front = (3.4, 3.1, 6, 4.2)
    found = Detections.from_boxes(
        ["balcony"], bounds(np.array([parts(front), parts(front, 1.2)])), 0.8
    )
    found += Detections.from_boxes(
        ["balcony"], found.boxes + np.array([0, 0, -20, 0]), 0.5
    )  # a part of it
    [balcony] = fitted(house(grid()), found).buildings[0].walls[0].installations
    np.testing.assert_allclose([*balcony.box, balcony.offset], [*front, 1.2], atol=0.25)

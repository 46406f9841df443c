"""Each cue, on a scene in which the others say nothing or mislead."""

import logging
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.sizes import HEIGHTS
from sceneshape.estimation.elements import car_offsets
from sceneshape.hints import Hints, Length
from sceneshape.model.roof import Roof
from sceneshape.options import KnownCamera, Options
from sceneshape.perception.percept import Region
from sceneshape.pipeline import draft, interpret

CORNER = [(0, 16), (9, 22), (3, 31), (-6, 25)]
STOREYS = (2.6, 5.9, 9.2)


def spread(errors):
    return np.ptp(np.log(errors))


def two_houses(stage, **more):
    return stage.box(-8, -2, 16, 8, **more), stage.box(3, 13, 27, 11, **more)


def headings(scene):
    return sorted(
        np.degrees(w.heading) for b in scene.buildings for w in b.walls if w.evidence.known
    )


def people(stage, places, eye=1.65, height=HEIGHTS["person"].metres, score=1.0):
    feet, heads = ([stage.pixel(x, y, 1.65 - eye + z) for x, y in places] for z in (0, height))
    boxes = np.hstack([np.subtract(heads, (6, 0)), np.add(feet, (6, 0))])
    boxes[:, 0] = boxes[:, 2] - 12
    return Detections.from_boxes(["person"] * len(boxes), boxes, score)


def test_lines_give_the_camera_and_the_walls(stage):
    scene = stage.fit(stage.view(stage.block(CORNER, 10)), known=False)
    assert scene.camera.focal == pytest.approx(480, rel=0.01)
    assert scene.camera.pitch_deg == pytest.approx(10, abs=0.1)
    assert headings(scene) == pytest.approx([-56.31, 33.69], abs=0.1)


def test_rows_of_windows_give_a_direction_without_lines(stage):
    view = stage.view(stage.block(CORNER, 11, storeys=STOREYS), lines="")
    plain = Detections.from_boxes(view.percept.candidates.classes, view.percept.candidates.boxes)
    found = replace(plain, parts=view.percept.candidates.parts)  # their sides are no edges
    scene = stage.fit(replace(view, percept=replace(view.percept, candidates=found)))
    assert headings(scene) == pytest.approx([-56.31, 33.69], abs=0.3)


def test_a_square_corner_gives_the_lens_of_a_level_camera(stage):
    camera = Camera.from_angles(576, 432, 380)
    scene = stage.fit(stage.view(stage.block(CORNER, 10), camera=camera), known=False)
    assert scene.camera.focal == pytest.approx(380, rel=0.04)


def test_a_blank_wall_is_not_measured(stage):
    assert not headings(stage.fit(stage.view(stage.box(-6, 6, 16, 8), lines="v")))


def test_the_corners_that_the_network_sees_are_verticals(stage):
    stage.camera = Camera.from_angles(576, 432, 480, pitch_deg=25)
    view = stage.view(*(stage.box(x, x + 9, 12, 14) for x in (-13.5, -4.5, 4.5)), lines="")
    assert stage.fit(view, known=False, focal_px=480).camera.pitch_deg == pytest.approx(25, abs=3)


def test_a_corner_crop_moves_the_principal_point_or_widens_the_error_bar(stage):
    camera = replace(Camera.from_angles(576, 432, 620, pitch_deg=15), centre=(430, 130))
    house = stage.block([(-3, 16), (6, 22), (0, 31), (-9, 25)], 10)
    found = stage.fit(stage.view(house, camera=camera), known=False).camera
    assert abs(np.log(found.focal / 620)) < 2 * found.focal_sigma
    assert found.centre == pytest.approx(camera.centre, abs=15)


def test_a_crop_with_one_wall_does_not_claim_a_wrong_focal_length(stage):
    camera = replace(Camera.from_angles(576, 432, 860, pitch_deg=10), centre=(480, 360))
    house = stage.block([(-14, 36), (2, 18), (9, 24), (-7, 42)], 10)
    view = stage.view(house, camera=camera)
    top_left = replace(view.percept, corner_odds=np.array([12, 1, 0.1, 0.1]))
    found = stage.fit(replace(view, percept=top_left), known=False).camera
    assert abs(np.log(found.focal / 860)) < 2 * found.focal_sigma
    assert found.centre[0] > 400 and found.centre[1] > 300


@pytest.mark.parametrize(("kind", "focal"), [("outdoor", 700), ("interior", 483)])
def test_a_frontal_wall_leaves_the_lens_to_the_networks_guess_outdoors(stage, kind, focal):
    stage.camera = Camera.from_angles(576, 432, 700)
    view = stage.view(stage.box(-9, 9, 30, 9))
    view = replace(view, kind=kind, percept=replace(view.percept, lens=700 / np.sqrt(576 * 432)))
    camera = stage.fit(view, known=False).camera
    assert camera.focal == pytest.approx(focal, rel=0.03) and camera.focal_source == "assumed"


def test_distortion_is_held_where_the_frames_corners_still_have_rays(stage):
    camera = replace(Camera.from_angles(576, 432, 330, pitch_deg=10), k1=-0.17)
    house = stage.block([(-16, 19), (0, 9), (14, 20), (-2, 30)], 16)
    found = stage.fit(stage.view(house, camera=camera), known=False).camera
    assert found.k1 < -0.05
    assert found.project(found.rays([576, 432])) == pytest.approx([576, 432], abs=1)


def test_feet_give_the_distances_of_blank_houses(stage):
    assert stage.errors(stage.fit(stage.view(*two_houses(stage)))) == pytest.approx(1, abs=0.04)


def test_the_learned_depth_orders_houses_whose_feet_are_hidden(stage):
    assert spread(stage.errors(stage.fit(stage.view(*two_houses(stage), feet=False)))) > 0.3
    view = stage.view(*two_houses(stage), feet=False, depth=True)
    assert spread(stage.errors(stage.fit(view))) < 0.03


def test_a_given_depth_map_places_a_house_in_doubt(stage):
    view = stage.view(*two_houses(stage), feet=False)
    scene = stage.fit(view, depth=3 * np.nan_to_num(stage.truth.maps.depth), depth_kind="metric")
    assert spread(stage.errors(scene)) < 0.1


def test_given_lengths_on_two_walls_set_their_distances(stage):
    lines = [(stage.pixel(x, y, 3), stage.pixel(x, y, 7)) for x, y in ((-5, 16), (8, 27))]
    hints = Hints(lengths=[Length(line, 4) for line in lines])
    scene = stage.fit(stage.view(*two_houses(stage), feet=False), hints=hints)
    assert spread(stage.errors(scene)) < 0.02


def test_windows_give_metres_where_no_ground_is_seen(stage):
    scene = stage.fit(stage.view(stage.box(-12, 12, 34, 11, storeys=STOREYS), feet=False))
    assert scene.camera.scale_source == "objects"
    assert stage.errors(scene) == pytest.approx(1, abs=0.05)
    assert 0.15 < scene.camera.scale_sigma < 0.35  # only windows speak


def test_like_windows_on_two_walls_have_one_size(stage):
    near = stage.box(-9, -1, 17, 10, storeys=(2.6, 5.5, 8.4))
    far = stage.box(-1, 11, 22, 12, storeys=(2.6, 6.4, 10.2))  # its storeys say that it is nearer
    assert spread(stage.errors(stage.fit(stage.view([near, far], feet=False)))) < 0.03


def test_neighbours_that_touch_probably_meet(stage):
    houses = stage.box(-3, 3, 20, 9), stage.box(3, 11, 20, 9)
    assert spread(stage.errors(stage.fit(stage.view(*houses, feet=False)))) < 0.03


def test_rows_that_step_show_a_setback(stage):
    near, far = (stage.box(x, x + 9, y, 11, storeys=STOREYS) for x, y in ((-9, 18), (0, 19.5)))
    assert spread(stage.errors(stage.fit(stage.view([near, far], feet=False)))) < 0.02


def test_people_give_the_height_of_a_camera_on_a_balcony(stage):
    stage.camera = Camera.from_angles(576, 432, 480, pitch_deg=-12)
    crowd = people(stage, [(-3, 12), (2, 14), (5, 18), (-6, 20), (0, 22)], eye=6)
    scene = stage.fit(stage.view(stage.box(-12, 12, 30, 9), things=crowd, eye=6))
    assert -scene.site.ground.origin[2] == pytest.approx(6, rel=0.08)
    assert scene.camera.scale_sigma < 0.2


def test_cars_tell_a_wide_lens_from_the_usual_one(stage):
    camera, cars = Camera.from_angles(576, 432, 260), Detections.empty()
    for x, y, heading in ((-4.5, 7, 0.0), (4, 7.5, 0.0), (0, 8, 1.0), (-7.5, 11, 0.0)):
        size = np.array([4.2 * np.exp(-0.17), 1.75, 1.53])  # as the detector sees a car
        parts = camera.project(
            (car_offsets(np.array(heading), size) + np.array([x, y, -1.65])) @ camera.level
        )
        car = Detections.from_boxes(["car"], [*parts.min(axis=0), *parts.max(axis=0)])
        pose = round((heading - np.arctan2(x, y)) / (np.pi / 3)) % 6
        cars += replace(car, poses=np.array([pose]), parts=parts[None])
    view = stage.view(stage.box(-20, 20, 20, 9), camera=camera, things=cars)
    assert stage.fit(view, known=False).camera.focal < 400  # the usual one has 483


def with_road(stage, view, slope):
    """The view with the lines of a road straight ahead."""
    ends = [[(x, y, slope * y - 1.65) for y in (a, a + 4)] for x in (-3, -1, 2, 4) for a in (8, 13)]
    return replace(
        view, lines=np.vstack([view.lines, view.camera.project(ends @ view.camera.level)])
    )


def test_lines_on_the_road_give_its_gradient(stage):
    view = with_road(stage, stage.view(stage.box(-14, -6, 8, 12, depth=40), slope=0.08), 0.08)
    regions = view.percept.regions.copy()
    hedge = cv2.dilate(regions[..., Region.GROUND], np.ones((9, 9))) * regions[..., Region.WALL] > 0
    regions[hedge] = 0  # the wall's foot is not seen
    view = replace(view, percept=replace(view.percept, regions=regions))
    ground = stage.fit(view).site.ground
    assert ground.gradient_percent == pytest.approx(8, abs=0.5)
    assert ground.evidence == Evidence.MEASURED


def test_far_country_above_the_roofs_does_not_level_a_street_that_falls(stage):
    left, across = stage.box(-14, -6, 8, 12, depth=40), stage.box(-50, 50, 60, -1)
    blocks = [replace(block, base=-20.0) for block in (left, across)]
    view = stage.view(*blocks, slope=-0.15, camera=Camera.from_angles(576, 432, 480, -5))
    view = with_road(stage, view, -0.15)
    regions = view.percept.regions.copy()
    horizon = int(len(regions) / 432 * view.camera.project([0, 1, 0] @ view.camera.level)[1])
    country = regions[horizon:]
    country[..., Region.GROUND] += country[..., Region.SKY]
    country[..., Region.SKY] = 0
    scene = stage.fit(replace(view, percept=replace(view.percept, regions=regions)))
    assert scene.site.ground.along == pytest.approx(-0.15, abs=0.02)


def test_a_wall_over_a_roof_stands_behind_that_roof(stage):
    porch = stage.box(-7, 7, 14, 3.5, depth=5, roof=Roof(0, "shed", 35, -np.pi / 2))
    scene = stage.fit(stage.view([stage.box(-6, 6, 18, 13), porch], feet=False))
    assert len(scene.buildings) == 1
    assert spread(stage.errors(scene)) < 0.1


def test_the_loop_fits_again_without_what_cannot_be_real(stage, caplog):
    crowd = people(stage, [(-3, 9), (2, 10), (4, 13)], score=0.9)
    giants = people(stage, [(-1, 8), (5, 11)], height=5.5, score=0.9)
    view = stage.view(stage.box(-12, 12, 22, 9), things=crowd + giants)
    with caplog.at_level(logging.DEBUG, "sceneshape"):
        scene = draft(view, Options(camera=KnownCamera(view.camera))).unedited
    assert [thing.accepted for thing in scene.objects] == [True] * 3 + [False] * 2
    assert caplog.text.count("focal length") == 2
    assert stage.errors(scene) == pytest.approx(1, abs=0.04)


def test_one_given_length_changes_the_metres_only(stage):
    view = stage.view(stage.block(CORNER, 11, storeys=STOREYS))
    ends = *stage.pixel(3, 18, 3), *stage.pixel(3, 18, 6)
    usual, large = (interpret(view, Options(reference=(*ends, metres))) for metres in (3, 7.5))
    for one, other in zip(usual.buildings, large.buildings, strict=True):
        assert (one.storeys, one.roof, len(one.openings)) == (
            other.storeys,
            other.roof,
            len(other.openings),
        )
        assert other.height_m == pytest.approx(2.5 * one.height_m)
        assert one.blocks[0].eaves_evidence == Evidence.MEASURED
    assert [(f.storeys, f.bays) for f in usual.facades] == [
        (f.storeys, f.bays) for f in large.facades
    ]

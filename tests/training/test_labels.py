from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.perception.percept import ROOFS, Region
from sceneshape.training.examples import ANYTHING, EXAMPLE_SUFFIX, FACES, Example, any_of
from sceneshape.training.marks import MarkedBuilding, Marks, level_edges, read_marks
from sceneshape.training.measured import checked_normals
from sceneshape.training.mosaics import mosaics
from sceneshape.training.neighbours import cut_in_two, repainted
from sceneshape.training.pasting import pasted
from sceneshape.training.rendered import rendered_example
from sceneshape.training.sources import as_rectified, read_folder
from sceneshape.training.views import random_view

NONE = Detections.empty()
MARKS = """photo town/a.jpg
building storeys=2 roof=gable
wall 100,250 500,600
roof 100,150 500,150 500,250 100,250
building storeys=? roof=?
wall 500,200 700,600; 700,200 900,600
sky 500,50
ground 500,700
vegetation 300,550
window 150,300 200,380; 300,300 350,380
windows 520,250 680,500
complete window
"""


@pytest.fixture
def marks(tmp_path):
    (tmp_path / "marks.txt").write_text(MARKS)
    return read_marks(tmp_path / "marks.txt")["town/a.jpg"]


def test_the_repositorys_marks_are_read_and_keep_each_place_on_one_side():
    photos = read_marks(Path(__file__).parents[2] / "labels" / "marks.txt")
    sides = {(name.rpartition("_yaw")[0] or name, own.validation) for name, own in photos.items()}
    assert len(sides) == len(dict(sides))
    assert 0.1 < np.mean([own.validation for own in photos.values()]) < 0.25


def test_a_broken_line_of_marks_is_named(tmp_path):
    (tmp_path / "marks.txt").write_text("photo a/b.jpg\nwall 1,2 3,4\n")
    with pytest.raises(InputError, match="line 2"):
        read_marks(tmp_path / "marks.txt")


def test_marks_spread_to_the_photos_edges_and_round_what_hides_a_wall(marks, monkeypatch):
    spreading = pytest.importorskip("sceneshape.training.spreading", exc_type=ImportError)
    from sceneshape.training.labelling import with_marked_boxes

    truth = np.full((300, 400), Region.SKY, np.uint8)
    truth[240:], truth[100:240, 40:200], truth[80:240, 200:360] = 1, Region.WALL, Region.WALL
    truth[60:100, 40:200] = Region.ROOF
    cv2.circle(truth, (120, 215), 35, int(Region.VEGETATION), -1)
    colours = np.random.default_rng(0).integers(0, 255, (len(Region), 3), np.uint8)
    example = Example("a.jpg", colours[truth], NONE, NONE, (), np.full(truth.shape, ANYTHING, "u2"))
    example = with_marked_boxes(example, marks)
    assert example.objects.boxes[0].tolist() == [60, 120, 80, 152]
    assert (example.labelled, example.crowds.classes.tolist()) == (("window",), ["window", "door"])

    def outline(points):
        xs, ys = (points[:, 0] * (400, 300)).astype(int).T
        return np.where(truth == truth[ys, xs][:, None, None], 8.0, -8.0)

    monkeypatch.setattr(spreading, "PROBE_STEPS", 150)
    evidence = spreading.gather(example, marks, outline)
    features = np.eye(len(Region), dtype=np.float32)[truth[5::10, 5::10]] * 5
    probe = spreading.fit_probe([features], [evidence.seeds()])
    regions, faces = spreading.spread(example, evidence, probe(features))
    assert (regions == 1 << truth.astype(int)).mean() > 0.96
    faces = cv2.resize(faces, (400, 300), interpolation=cv2.INTER_NEAREST)
    assert faces[[80, 130, 215, 150, 150], [120, 120, 120, 240, 320]].tolist() == [
        16,
        17,
        0,
        33,
        34,
    ]
    assert (marks.buildings[0].storeys, ROOFS[marks.buildings[0].roof]) == (2, "gable")


def test_borders_are_told_apart():
    module = pytest.importorskip("sceneshape.training.building_losses", exc_type=ImportError)
    faces = np.zeros((20, 30), np.uint16)
    faces[4:8, :10], faces[8:, :10], faces[8:, 10:20], faces[8:, 20:] = 16, 17, 33, 34
    regions = np.where(faces > 0, any_of(Region.WALL), any_of(Region.SKY)).astype(np.uint16)
    borders, known = module.border_targets(faces, regions)
    assert np.flatnonzero(borders[15, :, 0]).tolist() == [9, 10]
    assert np.flatnonzero(borders[15, :, 1]).tolist() == [19, 20]
    assert [np.flatnonzero(borders[:, x, 2]).tolist() for x in (5, 25)] == [[7, 8], [7, 8]]
    assert known[15, 5].all()


def test_an_example_comes_back_from_its_file(tmp_path):
    example = rendered_example(1)
    example.save(tmp_path / f"a{EXAMPLE_SUFFIX}")
    (again,) = read_folder(tmp_path)
    for key in ("name", "labelled", "focal", "faces", "buildings", "pixel_size"):
        np.testing.assert_array_equal(getattr(again, key), getattr(example, key))
    np.testing.assert_array_equal(again.objects.parts, example.objects.parts)


def facade():
    """Nine white windows, 30 pixels high and so 1.65 m, on a dark wall with a margin."""
    pixels, faces = np.full((240, 320, 3), 60, np.uint8), np.zeros((240, 320), np.uint16)
    corners = np.mgrid[80:240:60, 40:200:60].reshape(2, -1).T
    for x, y in corners:
        pixels[y : y + 30, x : x + 30] = 255
    faces[20:220, 60:250] = FACES + 1
    windows = Detections.from_boxes(["window"] * 9, np.c_[corners, corners + 30])
    regions = np.full(faces.shape, any_of(Region.WALL), np.uint16)
    example = Example("a", pixels, windows, NONE, ("window",), regions, faces=faces)
    return as_rectified(replace(example, buildings=np.array([[-1, -1], [0, 3]])))


@pytest.mark.parametrize("seed", range(6))
def test_a_views_pixel_size_follows_its_turn_and_zoom(seed):
    view = random_view(replace(facade(), focal=400.0), np.random.default_rng(seed))
    whole = view.objects[((view.objects.parts > 0) & (view.objects.parts < 384)).all(axis=(1, 2))]
    xs, ys = (whole.centres // 8).astype(int).T
    areas = [cv2.contourArea(parts[::2].astype(np.float32)) for parts in whole.parts]
    # On a plane, a patch's area in the picture goes with the cube of its nearness.
    assert np.ptp(np.log(areas) / 3 + view.pixel_size[ys, xs]) < 0.03
    metres = np.exp(view.pixel_size[ys, xs]) * np.linalg.norm(
        whole.parts[:, 5] - whole.parts[:, 1], axis=1
    )
    assert np.median(metres) == pytest.approx(1.65, rel=0.25)


def test_a_mosaic_is_a_row_of_buildings_with_their_windows():
    for mosaic in mosaics([facade()], 4):
        xs, ys = mosaic.objects.centres.astype(int).T
        assert mosaic.pixels[ys, xs].min() > 120
        numbers = mosaic.faces[ys, xs] // FACES
        assert (np.diff(numbers[np.argsort(xs)].astype(int)) >= 0).all()
        assert 1 == numbers.min() < numbers.max() < len(mosaic.buildings)


def test_a_pasted_car_stands_on_the_ground_in_its_box():
    pixels, regions = np.zeros((240, 320, 3), np.uint8), np.full((240, 320), 1, np.uint16)
    regions[120:] = any_of(Region.GROUND)
    pixels[130:170, 20:100], regions[130:170, 20:100] = 255, any_of(Region.CAR)
    car = Detections.from_boxes(["car"], [20, 130, 100, 170])
    street = Example("a", pixels, car, NONE, ("car", "person"), regions, faces=0 * regions)
    (more,) = pasted([street], 5)
    assert len(more.objects) > 2
    for x0, y0, x1, y1 in more.objects.boxes.astype(int):
        assert y1 >= 120
        assert more.pixels[y0:y1, x0:x1].min() == 255
        assert (more.regions[y0:y1, x0:x1] == any_of(Region.CAR)).all()


@pytest.mark.parametrize("gabled", [False, True])
def test_a_side_wall_that_was_measured_as_the_front_gets_the_normal_of_its_marks(gabled):
    camera = Camera.from_angles(640, 480, 500, 10, 1)
    corners = [(6, 12, -1.6), (6, 12, 5), *[(6, 15, 7)] * gabled, (6, 18, 5), (6, 18, -1.6)]
    rays = np.array(corners) @ camera.level
    wall = (500 * rays[:, :2] / rays[:, 2:] + (320, 240)) / 640
    edges = level_edges(Marks([MarkedBuilding(-1, -1, [wall])]), np.array([640, 480]))
    assert edges[:, 0].tolist() == [FACES + 1] * 2
    side, front = -camera.level[:2]
    measured = np.array([side, front, 0 * side])
    found = checked_normals(measured, edges[:, 1:].reshape(-1, 2, 2), camera)
    assert (found[0] == side).all()
    assert (found[1:] @ side > np.cos(np.radians(8))).all()


@pytest.fixture
def pair():
    """A wide grey house of three storeys with dark windows, and a narrow red one."""
    regions = np.full((300, 400), any_of(Region.SKY), np.uint16)
    regions[100:250], regions[250:] = any_of(Region.WALL), any_of(Region.GROUND)
    faces, pixels = np.zeros((300, 400), np.uint16), np.full((300, 400, 3), 230, np.uint8)
    faces[100:250, :320], faces[100:250, 320:] = FACES + 1, 2 * FACES + 1
    pixels[100:250, :320], pixels[100:250, 320:] = 150, (190, 110, 100)
    boxes = [(x, y, x + 20, y + 26) for x in range(15, 300, 50) for y in (112, 162, 212)]
    for x0, y0, x1, y1 in boxes:
        pixels[y0:y1, x0:x1] = 20
    windows, facts = Detections.from_boxes(["window"] * 18, boxes), [(-1, -1), (0, 3), (2, 2)]
    return Example("a", pixels, windows, NONE, (), regions, faces=faces, buildings=np.array(facts))


def test_a_house_is_cut_between_its_windows_and_they_move_with_their_part(pair):
    made = [cut_in_two(pair, np.random.default_rng(seed)) for seed in range(12)]
    for cut in made:
        for x0, y0, x1, y1 in np.rint(cut.objects.boxes).astype(int):
            assert cut.pixels[y0 + 2 : y1 - 2, x0 + 1 : x1 - 1].max() < 60
            assert len(np.unique(cut.faces[y0:y1, x0:x1])) == 1
        numbers = cut.faces // FACES
        if (numbers == 3).any():
            assert abs((numbers == 3).sum(axis=0).max() - 150) > 12
            assert cut.buildings[3].tolist() == [0, 3]
    assert sum((cut.faces // FACES == 3).any() for cut in made) > 6


def test_repainted_neighbours_have_one_colour(pair):
    np.testing.assert_allclose(repainted(pair).pixels[200, 360], 150, atol=2)
    assert repainted(replace(pair, faces=np.minimum(pair.faces, FACES + 1))) is None

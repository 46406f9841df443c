"""Wall pictures, against a painted facade whose every pixel is known."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import polygons
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.mesh import build_mesh, site_mesh
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.texturing import walls as texturing
from sceneshape.derived.texturing.sources import sights_of, source_of
from sceneshape.edits import Erase
from sceneshape.hints import Hints
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Opening
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.surface import Surface
from sceneshape.model.view import View
from sceneshape.model.wall import Wall

DENSITY = 20  # pixels a metre, of the facade and of the photos
CAMERA = Camera.from_angles(440, 280, 400)
WINDOWS = [(x, y, x + 1.2, y + 1.6) for x in (1, 4, 7, 10, 13, 16) for y in (1, 4, 7)]
GREEN = (0, 160, 0)


def facade(windows=WINDOWS):
    pixels = np.full((10 * DENSITY, 18 * DENSITY, 3), (210, 190, 160), np.uint8)
    pixels[-12:] = 110  # a plinth
    for left, bottom, right, top in np.rint(np.array(windows) * DENSITY).astype(int):
        pixels[-top:-bottom, left:right] = (40, 50, 70)
        pixels[-top:-bottom, left + 10 : left + 14] = 250
    return pixels


def site_of(openings=()):
    corners = np.array([(0, 0), (18, 0), (18, 9), (0, 9)], float)
    walls = [Wall(i + 1, corners[i], corners[(i + 1) % 4]) for i in range(4)]
    walls[0] = replace(walls[0], openings=openings)
    return Site((Building(0, 0.0, (Block(tuple(walls), 10.0, Roof(5)),)),))


def photographed(site, truth, hidden=None, how="ignored", id=0, gain=1.0):
    """From 20 m, with something green before the pixels `hidden` (x0, y0, x1, y1) of the facade."""
    pixels = np.full((280, 440, 3), 255, np.uint8)
    pixels[40:240, 40:400] = truth * gain
    view = View(Photo(pixels), CAMERA, Pose(CAMERA.level, np.array([9, -20, 5.0])), id=id)
    if hidden is None:
        return Reconstruction(view, site)
    x0, y0, x1, y1 = np.add(hidden, 40)
    pixels[y0:y1, x0:x1], outline = GREEN, polygons(shapely.box(x0, y0, x1, y1))
    if how != "hedge":
        return Reconstruction(replace(view, **{how: outline}), site)
    form = Plane(np.array([0, 0, -1.0]), 15.0)
    hedge = Surface(9, "other", form, outline, form.normal, 1.0, Evidence.INFERRED, porous=True)
    return Reconstruction(view, replace(site, free_surfaces=(hedge,)))


def wall_picture(scenes, building, wall, density, bounds=None):
    """As the mesh paints it, and where that is a guess."""
    sources, bounds = list(map(source_of, scenes)), bounds or texturing.wall_bounds(building, wall)
    metres = np.subtract(bounds[2:], bounds[:2])
    sights = sights_of(sources, wall.id, texturing.wall_points(building, wall, bounds))
    boxes = texturing.opening_boxes([opening.box for opening in wall.openings], bounds)
    size = np.ceil(metres * density).astype(int).tolist()
    plain = texturing.wall_colour(sources, building, wall)
    pixels, seen = texturing.clean_wall(sights, *size, metres, boxes, plain)
    return SimpleNamespace(pixels=pixels, filled=seen == 0, bounds=bounds)


def picture_of(*scenes):
    [building] = scenes[0].buildings
    return wall_picture(scenes, building, building.walls[0], DENSITY)


def test_a_wall_in_plain_sight_is_its_own_picture():
    picture = picture_of(photographed(site_of(), facade()))
    assert picture.bounds == (0, 0, 18, 10)
    assert not picture.filled.any()
    assert cv2.absdiff(picture.pixels, facade()).mean() < 0.5


@pytest.mark.parametrize("how", ["hedge", "ignored", "sky"])
@pytest.mark.parametrize("hidden", [(120, 60, 240, 200), (0, 70, 330, 130)])
def test_what_is_hidden_comes_from_other_bays_or_storeys_and_is_marked(how, hidden):
    picture = picture_of(photographed(site_of(), facade(), hidden, how))
    behind = np.s_[hidden[1] : hidden[3], hidden[0] : hidden[2]]
    assert picture.filled[behind][1:-1, 1:-1].all()
    assert picture.filled.sum() < 1.3 * picture.filled[behind].size
    assert cv2.absdiff(picture.pixels, facade())[behind].mean() < 7  # a smooth fill is off by 20


def test_the_hidden_half_of_a_symmetric_wall_is_the_mirror_image_of_the_other():
    half = [(0.5, 1, 3, 2.6), (5, 4, 6, 7), (7.2, 1, 8, 8), (2, 7.5, 4, 9)]
    truth = facade(half)
    truth[:, 180:] = truth[:, :180][:, ::-1]
    picture = picture_of(photographed(site_of(), truth, (270, 0, 360, 200)))
    assert cv2.absdiff(picture.pixels, truth)[:, 270:].mean() < 7


def test_leaves_that_the_outline_misses_are_filled_too():
    scene = photographed(site_of(), facade(), (120, 60, 240, 200))
    scene.photo.pixels[130:200:6, 150:160] = GREEN
    picture = picture_of(scene)
    assert picture.filled[90:160:6, 110:120].all()
    assert picture.pixels[..., 0].min() > 20


def test_a_large_picture_is_filled_as_a_small_one_and_keeps_its_own_pixels():
    scene = photographed(site_of(), facade(), (120, 60, 240, 200))
    [building] = scene.buildings
    large = wall_picture([scene], building, building.walls[0], 5 * DENSITY)
    assert large.filled.mean() == pytest.approx(picture_of(scene).filled.mean(), abs=0.02)
    small = cv2.resize(large.pixels, (360, 200), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(small, facade())[60:, 120:240].mean() < 7


def test_a_wall_that_does_not_repeat_gets_no_copies():
    truth = facade([(2, 4, 3.2, 5.6)])
    picture = picture_of(photographed(site_of(), truth, (150, 40, 300, 200)))
    assert np.percentile(cv2.absdiff(picture.pixels, truth), 99) < 25


def test_an_inferred_window_is_painted_as_its_twin_where_the_model_has_it():
    boxes = [(2, 4, 3.2, 5.6), (11.3, 6, 12.5, 7.6)]
    site = site_of(tuple(Opening(id, "window", box) for id, box in enumerate(boxes)))
    picture = picture_of(photographed(site, facade(boxes), (200, 20, 280, 100)))
    assert cv2.absdiff(picture.pixels, facade(boxes))[20:100, 200:280].mean() < 3


def test_a_sign_that_passed_for_a_window_is_no_twin():
    boxes = [(2, 7, 3.2, 8.6), (5.3, 7.2, 6.5, 8.8), (9, 4, 10.2, 5.6), (11.3, 4, 12.5, 5.6)]
    truth = facade(boxes)
    truth[88:120, 180:204] = (200, 0, 0)
    site = site_of(tuple(Opening(id, "window", box) for id, box in enumerate(boxes)))
    picture = picture_of(photographed(site, truth, (215, 70, 270, 140)))
    assert cv2.absdiff(picture.pixels, truth)[88:120, 226:250].mean() < 10


def test_a_window_that_repeats_give_by_half_is_painted_whole(monkeypatch):
    def half(image, seen, *_):
        image[48:80, 226:242] = truth[48:80, 226:242]
        return seen

    boxes = [(2, 4, 3.2, 5.6), (11.3, 6, 12.5, 7.6)]
    site, truth = (
        site_of(tuple(Opening(i, "window", b) for i, b in enumerate(boxes))),
        facade(boxes),
    )
    monkeypatch.setattr(texturing, "fill_from_repeats", half)
    picture = picture_of(photographed(site, truth, (200, 20, 280, 100)))
    assert cv2.absdiff(picture.pixels, truth)[48:80, 226:250].mean() < 10


def test_an_erased_window_leaves_plain_wall():
    erase = Erase(region=[(170, 115), (215, 115), (215, 170), (170, 170)])
    left = [box for box in WINDOWS if box[:2] != (7, 4)]
    site, truth = site_of(tuple(Opening(i, "window", b) for i, b in enumerate(left))), facade(left)
    picture = picture_of(replace(photographed(site, facade()), hints=Hints(edits=[erase])))
    assert cv2.absdiff(picture.pixels, truth)[80:130, 135:170].max() < 25


def test_a_second_photo_shows_what_the_best_one_hides_at_the_same_exposure():
    site, truth = site_of(), facade()
    truth[100:120, 170:190] = (200, 0, 0)  # a sign, which no repeat can give
    best = photographed(site, truth, (150, 80, 210, 140))
    other = photographed(site, truth, (0, 0, 100, 200), id=1, gain=0.7)
    picture = picture_of(other, best)
    assert not picture.filled.any()
    assert cv2.absdiff(picture.pixels, truth).mean() < 1

    def red(mesh):
        return (abs(mesh.texture - np.array([200, 0, 0])).max(axis=-1) < 20).sum()

    assert red(build_mesh(best)) == 0 < red(site_mesh([other, best]))


def test_a_wall_that_no_photo_shows_is_all_filled_with_its_buildings_colour():
    scene = photographed(site_of(), facade())
    [building] = scene.buildings
    picture = wall_picture([scene], building, building.walls[2], 4)
    assert picture.filled.shape == (40, 72)
    assert picture.filled.all()
    assert (picture.pixels == (210, 190, 160)).all()


@pytest.mark.parametrize("seed", range(16))
def test_a_picture_of_any_shape_is_filled(seed):
    rng = np.random.default_rng(seed)
    (x0, x1), (y0, y1) = np.sort(rng.integers(0, [[360], [200]], (2, 2)))
    site = site_of(tuple(Opening(id, "window", box) for id, box in enumerate(WINDOWS)))
    scene = photographed(site, facade(), (x0, y0, x1 + 1, y1 + 1))
    [building] = scene.buildings
    corner, sides = rng.uniform(0, 3, 2), rng.choice([0.02, 0.1, 1, 7, 15, 15], 2)
    bounds = (*corner, *(corner + sides))
    picture = wall_picture([scene], building, building.walls[0], rng.choice([1, 20, 50]), bounds)
    assert picture.pixels.shape[:2] == picture.filled.shape
    assert not (picture.pixels[picture.filled] == GREEN).all(axis=-1).any()

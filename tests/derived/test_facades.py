import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS, Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import fill, polygons
from sceneshape.core.photo import Photo
from sceneshape.core.place import Place
from sceneshape.exports import write_files
from sceneshape.exports.facade_table import facade_table_files
from sceneshape.hints import Hints
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject
from sceneshape.synthetic.free_surfaces import from_surfaces
from sceneshape.synthetic.street import render_street

CAMERA = replace(Camera.from_angles(640, 480, 450, pitch_deg=10), scale_sigma=0.05)
# In the level frame: the wall's left foot, and its direction, 30 degrees from frontal.
FOOT, ALONG = np.array([-8, 20, -1.5]), np.array([np.sqrt(0.75), 0.5, 0])


def points(uv):
    uv = np.asarray(uv, float)
    return (FOOT + uv[..., :1] * ALONG + uv[..., 1:] * [0, 0, 1]) @ CAMERA.level


def drawn(shape):
    pixels = shapely.transform(shape, lambda uv: CAMERA.project(points(uv)))
    return polygons(pixels & shapely.box(0, 0, 640, 480))


def grid(lefts=(1, 4, 7, 10), sills=(1, 4, 7), width=1, height=1.5):
    return [(u, v, u + width, v + height) for u in lefts for v in sills]


def house(windows, wall=None, tree=None, doors=()):
    """A scene from boxes in metres on the wall, which is 12 m by 9.5 m unless it is given."""
    plane = Plane.through(points([0, 0]), np.cross(ALONG, [0, 0, 1]) @ CAMERA.level)
    outline, pixels = (
        drawn(wall or shapely.box(0, 0, 12, 9.5)),
        np.full((480, 640, 3), 220, np.uint8),
    )
    objects = []
    for name, texture, boxes in (
        ("window", 0, windows),
        ("door", None, doors),
    ):
        for u0, v0, u1, v1 in boxes:
            parts = CAMERA.project(points((u0, v1) + FLAT_PARTS * (u1 - u0, v0 - v1)))
            box, place = np.r_[parts.min(0), parts.max(0)], (points([u0, v0]), plane.normal)
            objects.append(
                SceneObject(name, box, 1.0, True, texture, 0, parts, *place, np.ones(2), 1)
            )
            fill(pixels, shapely.Polygon(parts), 0)
    if tree:
        form = plane.scaled(0.7)
        objects.append(replace(objects[0], class_name="tree", geometry=form, outline=drawn(tree)))
    below = drawn(shapely.box(-9, -9, 40, 0))
    surfaces = (
        Surface(0, "ground", Plane(CAMERA.up, 1.5), below, CAMERA.up, 0.0, Evidence.MEASURED),
        Surface(1, "wall", plane, outline, plane.normal, 0.0, Evidence.MEASURED),
    )
    return from_surfaces(Photo(pixels), CAMERA, surfaces, objects=tuple(objects))


def test_a_plain_house_is_measured_exactly():
    [facade] = house(grid()).facades
    assert (facade.storeys, facade.bays, len(facade.windows)) == (3, 4, 12)
    assert (facade.usable, facade.storeys_lower_bound, facade.cut_by_frame) == (True, False, False)
    found = facade.width_m, facade.height_m, facade.storey_height_m, facade.window_to_wall
    assert found == pytest.approx((12, 9.5, 3, 18 / 114), abs=1e-3)
    assert facade.distance_m == pytest.approx(np.hypot(*(FOOT + 6 * ALONG)[:2]), abs=1e-3)
    assert facade.azimuth_deg == pytest.approx(30)
    assert 0.05 * 12 < facade.width_sigma_m < 0.06 * 12
    window = facade.windows[0]
    assert (window.left_m, window.top_m, window.width_m) == pytest.approx((1, 7, 1), abs=1e-3)
    np.testing.assert_allclose(facade.ground_line, points([[0, 0], [12, 0]]), atol=1e-3)


@pytest.mark.parametrize(
    "windows",
    [
        grid(sills=(4, 7)),  # the ground floor was missed
        grid(sills=(1, 7)),  # the middle one was
        grid() + grid(sills=(0.1,), height=0.5),  # cellar lights
        grid() + grid(lefts=(5.5,), sills=(2.5, 5.5)),  # a staircase
        grid(sills=(4, 7)) + grid((0.5, 6.5), (0.3,), 5, 2.5),  # shops
    ],
)
def test_storeys_are_not_misled(windows):
    [facade] = house(windows).facades
    assert facade.storeys == 3


def test_the_ratio_counts_shops_but_not_doors_gables_or_hidden_wall():
    gabled = shapely.Polygon([(0, 0), (12, 0), (12, 9.55), (6, 14), (0, 9.55)])
    windows = [*grid((1, 4, 7), (4, 7)), (3, 0.5, 8, 2.5)]
    scene = house(windows, gabled, tree=shapely.box(9, 0, 12, 9.55), doors=[(1, 0, 2, 2.4)])
    [facade] = scene.facades
    assert facade.window_to_wall == pytest.approx(19 / (9 * 9.55), abs=1e-3)
    assert (facade.hidden_share, facade.height_m) == pytest.approx((0.25, 9.55), abs=0.02)


def test_a_hidden_top_storey_counts_and_much_hidden_wall_is_not_usable():
    [facade] = house(grid(sills=(1,)), tree=shapely.box(0, 3, 12, 9.5)).facades
    assert (facade.storeys, facade.usable) == (3, False) and "over 40% is hidden" in facade.reason


def test_storeys_are_a_lower_bound_where_the_frame_cuts_the_wall():
    [facade] = house(grid(sills=(1, 4, 7, 10, 13)), shapely.box(0, 0, 12, 60)).facades
    assert (facade.storeys, facade.storeys_lower_bound, facade.cut_by_frame) == (5, True, True)


def test_a_blank_or_assumed_wall_is_listed_as_not_usable():
    scene = house([])
    assumed = replace(scene.surfaces[1], evidence=Evidence.ASSUMED)
    [facade] = scene.updated(free_surfaces=(assumed,)).facades
    assert (facade.storeys, facade.bays, facade.window_to_wall) == (None, None, 0)
    assert facade.reason == "the wall's direction was not measured; too few windows"


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_free_walls_give_the_facades_that_their_buildings_give(seed):
    street = render_street(seed, (480, 360))
    built = [facade for facade in street.scene.facades if facade.usable]
    assert built
    for facade in built:
        free = max(street.sheets.facades, key=lambda other: (other.outline & facade.outline).area)
        [building] = [each for each in street.scene.buildings if each.id == facade.building]
        assert (free.building, free.storeys, facade.storeys) == (None, *[building.storeys] * 2)
        assert free.window_to_wall == pytest.approx(facade.window_to_wall, abs=0.03)
        assert free.width_m == pytest.approx(facade.width_m, rel=0.02)


def test_openings_are_listed_with_their_heights_from_the_ground(tmp_path):
    house(grid(sills=(4, 7)), doors=[(1, 0, 2, 2.4)]).save(tmp_path, "facades")
    [row] = json.loads((tmp_path / "facades.json").read_bytes())["facades"]
    [door], window = row["doors"], row["windows"][0]
    assert [door[key] for key in ("sill_m", "lintel_m", "storey")] == pytest.approx(
        [0, 2.4, 0], abs=1e-3
    )
    assert [window[key] for key in ("sill_m", "lintel_m", "storey")] == pytest.approx(
        [4, 5.5, 1], abs=1e-3
    )
    assert (row["door_count"], row["image_top_m"]) == pytest.approx((1, 9.5), abs=1e-3)


def test_the_rectified_image_has_its_stated_scale(tmp_path):
    house(grid()).save(tmp_path, "facades")
    [row] = json.loads((tmp_path / "facades.json").read_bytes())["facades"]
    dark = cv2.imread(tmp_path / row["image"], cv2.IMREAD_GRAYSCALE) < 80
    boxes = cv2.connectedComponentsWithStats(dark.view(np.uint8))[2][1:, :4]
    assert len(boxes) == 12
    np.testing.assert_allclose(boxes[0] / row["image_pixels_per_metre"], [1, 1, 1, 1.5], atol=0.11)


def test_a_tree_is_erased_from_the_picture_and_marked_in_the_mask(tmp_path):
    tree, gabled = shapely.box(6.5, 0, 9, 6), [(0, 0), (12, 0), (12, 9.5), (6, 12), (0, 9.5)]
    scene = house(grid(), shapely.Polygon(gabled), tree=tree)
    fill(scene.photo.pixels, drawn(tree), 100)
    scene.save(tmp_path, "facades")
    [row] = json.loads((tmp_path / "facades.json").read_bytes())["facades"]
    picture, mask = (
        cv2.imread(tmp_path / row[key], cv2.IMREAD_GRAYSCALE) for key in ("image", "mask")
    )
    spots = np.array([[8.5, 3.2], [7.5, 4.7], [3, 3.2], [0.5, 11.5]])  # hidden twice, seen, sky
    x, y = (
        ((spots * (1, -1) + (0, row["image_top_m"])) * row["image_pixels_per_metre"]).astype(int).T
    )
    assert mask[y, x].tolist() == [255, 255, 0, 128]
    assert picture[y, x] == pytest.approx([220, 0, 220, 0], abs=20)


def test_the_margins_of_a_rectified_photo_are_no_wall():
    scene = house(grid((1, 4, 7)))
    pixels = np.random.default_rng(0).integers(150, 250, (480, 640, 3), np.uint8)
    edge = CAMERA.project(points([[9, -30], [9, 60]]))
    fill(pixels, shapely.Polygon([*edge, (2000, -2000), (2000, 2000)]), 0)
    [facade] = scene.updated(photo=Photo(pixels)).facades
    assert facade.window_to_wall == pytest.approx(13.5 / (9 * 9.5), rel=0.04)


def test_a_runs_table_and_map(tmp_path):
    scene = house(grid())
    places = {"=1+1.jpg": Place(60, 10, 90), "b.jpg": Place(-33.5, -70), "c.jpg": Place()}
    for name, place in places.items():
        scene.updated(photo=replace(scene.photo, place=place)).save(tmp_path / name, "facades")
    own = {"street": "@home", "storeys": "7", "offset": "-1.5", "postcode": "0150"}
    photos = [(name, tmp_path / name, own, name == "b.jpg") for name in [*places, "failed.jpg"]]
    write_files(facade_table_files(tmp_path, photos), tmp_path)
    with (tmp_path / "facades.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second, third = csv.DictReader(file)
    assert (first["photo"], first["street"], first["offset"]) == ("'=1+1.jpg", "'@home", "-1.5")
    assert (first["storeys"], first["metadata_storeys"], first["bearing_deg"]) == (
        "3",
        "7",
        "240.0",
    )
    assert (second["camera_latitude"], second["bearing_deg"], third["camera_latitude"]) == (
        "-33.5",
        "",
        "",
    )
    assert (tmp_path / second["image"]).is_file()

    line, point = json.loads((tmp_path / "facades.geojson").read_bytes())["features"]
    # Facing east, the left foot is 20 m east and 8 m north. A degree there is 55.8 and 111.41 km.
    start = line["geometry"]["coordinates"][0]
    np.testing.assert_allclose(start, [10 + 20 / 55800, 60 + 8 / 111412], rtol=0, atol=1e-7)
    assert point["geometry"] == {"type": "Point", "coordinates": [-70, -33.5]}
    copied = [point["properties"][key] for key in ("offset", "metadata_storeys", "postcode")]
    assert copied == [-1.5, 7, "0150"]
    assert (first["outdated"], second["outdated"]) == ("False", "True")
    assert list(facade_table_files(tmp_path, [])) == ["facades.csv"]


def test_longitudes_wrap_at_180_degrees(tmp_path):
    scene = house(grid())
    scene.updated(photo=replace(scene.photo, place=Place(-17, 180, 90))).save(tmp_path, "facades")
    [row] = json.loads((tmp_path / "facades.json").read_bytes())["facades"]
    for longitude in (row["facade_longitude"], *(point[0] for point in row["map_line"])):
        assert -180 < longitude < -179.999


def test_glass_that_is_no_window_counts_in_the_ratio_unless_the_user_removed_it():
    plain, [shop] = house(grid(sills=(4, 7))), house([(1, 0.3, 7, 2.8)]).objects
    found = replace(Detections.from_boxes(["window"], shop.box, 0.4), parts=shop.parts[None])
    scene = plain.updated(candidates=found)
    [before], [after] = plain.facades, scene.facades
    assert after.window_to_wall - before.window_to_wall == pytest.approx(7.5 / 114, abs=0.002)
    assert len(after.windows) == len(before.windows)
    [removed] = scene.updated(hints=Hints(remove=(tuple(found.centres[0]),))).facades
    assert removed.window_to_wall == before.window_to_wall


def test_dormers_are_no_storey():
    dormers = grid(sills=(10,), height=1.2)
    fronts = [shapely.box(u0 - 0.1, 9, u1 + 0.1, v1 + 0.2) for u0, _, u1, v1 in dormers]
    wall = shapely.union_all([shapely.box(0, 0, 12, 9.5), *fronts])
    assert house(grid() + dormers, wall).facades[0].storeys == 3


def test_storeys_that_nobody_could_stand_in_are_not_usable():
    [facade] = house(grid(sills=np.arange(1, 9, 1.2), height=0.6)).facades
    assert "its storeys' height is implausible" in facade.reason

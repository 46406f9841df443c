import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sceneshape.core.camera import Camera
from sceneshape.perception.percept import Region
from sceneshape.synthetic.folders import street_files
from sceneshape.synthetic.raster import Canvas, Picture
from sceneshape.synthetic.street import LAYOUTS, demo_street, render_street

SIZE = (320, 240)
PLAIN = {"roll_deg": 0, "pitch_deg": 5, "camera_height": 1.6, "k1": 0, "gradient_percent": 0}


@pytest.fixture(scope="module")
def demo():
    return demo_street((512, 384))


def test_a_seed_always_gives_the_same_picture_and_another_seed_does_not():
    first, again, other = (render_street(seed, (160, 120)).pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert abs(first.astype(int) - other).mean() > 5


@pytest.mark.parametrize("k1", [0, -0.08])
def test_a_painted_spot_lands_where_the_camera_projects_it(k1):
    camera = replace(Camera.from_angles(200, 150, 160, 8, 3), centre=(108.0, 70.0), k1=k1)
    canvas, image = Canvas(camera), np.zeros((400, 400, 3), np.uint8)
    image[92:108, 292:308] = 255
    origin, across, down = np.array([[-3.0, 8, 6], [8, 3, 0], [0, 0, -8]])
    polygon = origin + np.array([down, down + across, across, 0 * down])
    canvas.draw(polygon, 1, Picture(lambda: image, origin, across, down))
    moments = cv2.moments(canvas.through_lens(canvas.reduce(canvas.colours))[..., 0])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    expected = camera.project((origin + 0.75 * across + 0.25 * down) @ camera.level)
    assert centre == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_the_scene_redraws_the_true_maps(seed, layout):
    street = render_street(seed, SIZE, layout=layout, k1=-0.03 * (seed % 2))
    built = np.isin(street.regions, (Region.GROUND, Region.WALL, Region.ROOF))
    scene = street.scene
    facets = 2e-3 * (layout == "crescent")  # the model's are not the renderer's
    assert (abs(scene.depth / street.depth - 1)[built] < 1e-3 + facets).mean() > 0.93
    assert ((scene.normals * street.normals).sum(axis=-1)[built] > 0.9999).mean() > 0.93
    assert (np.isnan(scene.depth) == (street.regions == Region.SKY)).mean() > 0.98
    shapes = {surface.shape for surface in scene.surfaces if surface.kind == "wall"}
    curve = {"bay": {"ridge"}, "tower": {"ridge"}, "crescent": {"valley"}}.get(layout, set())
    assert shapes - {"flat"} == curve


@pytest.mark.parametrize("seed", [0, 3, 8])
def test_the_scene_holds_the_towns_buildings_with_their_openings(seed):
    street = render_street(seed, SIZE, varied=True)
    scene, built = street.scene, street.building_map > 0
    assert (scene.building_numbers(scene.maps) == street.building_map)[built].mean() > 0.95
    for building in scene.buildings:
        true = street.buildings[building.id]
        assert (building.storeys, building.roof) == (true.storeys, true.roof)
        assert building.height_m == pytest.approx(true.height_m)
    sizes = {o.id: (o.width, o.height) for each in scene.buildings for o in each.openings}
    for id, seen in enumerate(scene.objects):
        if seen.class_name in ("window", "door"):
            assert sizes[id] == pytest.approx(seen.size, rel=0.02)


def test_the_camera_is_the_one_asked_for():
    street = render_street(
        4, (300, 100), focal=210, pitch_deg=7, roll_deg=-2, centre_offset=(9, -4)
    )
    camera = street.camera
    assert street.pixels.shape == (100, 300, 3)
    assert (camera.focal, camera.pitch_deg, camera.roll_deg) == pytest.approx((210, 7, -2))
    assert camera.centre == (159, 46)


@pytest.mark.parametrize(("gradient", "crest"), [(-15, 0), (15, 0), (10, 12), (-4, -8)])
def test_the_ground_has_the_gradient_and_the_crest_asked_for(gradient, crest):
    given = PLAIN | {"gradient_percent": gradient, "crest_percent": crest, "pitch_deg": -12}
    street = render_street(5, SIZE, layout="corridor", focal=240, **given)
    y, x = np.nonzero(street.regions == Region.GROUND)
    rays = street.camera.rays(np.c_[x, y] + 0.5) @ street.camera.level.T
    _, ahead, height = (rays * street.depth[y, x, None]).T
    expected = gradient * ahead / 100 - 1.6 - crest / 100 * np.maximum(ahead - 8, 0) ** 2 / 64
    assert height[ahead < 30] == pytest.approx(expected[ahead < 30], abs=0.01)


def test_windows_have_their_stated_size_on_their_wall(demo):
    windows = [thing for thing in demo.scene.objects if thing.class_name == "window"]
    assert len(windows) > 30
    for window in windows:
        rays = demo.camera.rays(window.parts[[0, 2, 4]])
        corners = rays * demo.scene.surface(window.surface).geometry.intersect(rays)[0][:, None]
        assert np.linalg.norm(np.diff(corners, axis=0), axis=1) == pytest.approx(window.size)


def test_standing_objects_fill_their_boxes_and_stand_on_the_ground(demo):
    regions = {"car": Region.CAR, "tree": Region.VEGETATION, "person": Region.PERSON}
    standing = [thing for thing in demo.scene.objects if thing.class_name in regions]
    assert {thing.class_name for thing in standing} == set(regions)
    for thing in standing:
        assert thing.position @ demo.camera.up == pytest.approx(-demo.camera_height)
    truth = demo.objects
    whole = truth.detections[(truth.visible > 0.95) & np.isin(truth.detections.classes, [*regions])]
    assert len(whole) > 2
    for name, (x0, y0, x1, y1) in zip(whole.classes, whole.boxes.round().astype(int), strict=True):
        inside = demo.regions[y0:y1, x0:x1] == regions[name]
        assert inside.mean() > 0.3
        assert inside.any(axis=1).mean() > 0.85


def test_a_texture_never_spans_two_walls_or_two_classes(demo):
    truth = demo.objects
    for texture in range(truth.textures.max() + 1):
        members = truth.textures == texture
        assert members.sum() > 1
        assert len(set(truth.surfaces[members])) == len(set(truth.detections.classes[members])) == 1


def test_a_facade_agrees_with_its_openings():
    street = render_street(2, SIZE, layout="frontal", focal=150, cars=0, trees=0, people=0, **PLAIN)
    truth, whole = street.objects, [facade for facade in street.facades if facade.visible == 1]
    assert whole
    for facade in whole:
        assert len(facade.objects) == facade.storeys * facade.bays
        windows = facade.objects[truth.detections.classes[facade.objects] == "window"]
        ratio = truth.sizes[windows].prod(axis=1).sum() / facade.width / facade.height
        assert facade.window_to_wall == pytest.approx(ratio)


def test_a_view_of_the_sky_alone_has_nothing_in_it():
    street = render_street(0, (64, 48), layout="frontal", focal=200, pitch_deg=80)
    assert (street.regions == Region.SKY).all()
    assert (len(street.objects), street.facades, street.scene.surfaces) == (0, (), ())


def test_the_files_of_a_street_hold_its_truth(demo, tmp_path):
    for name, content in street_files({"a": demo}):
        (tmp_path / name).write_bytes(content)
    unit = json.loads((tmp_path / "a.json").read_text())["depth_unit"]
    depth = cv2.imread(str(tmp_path / "a.depth.png"), cv2.IMREAD_UNCHANGED) * unit
    normals = cv2.imread(str(tmp_path / "a.normal.png"))[..., ::-1] / 127.5 - 1
    walls = demo.regions == Region.WALL
    assert abs(depth - demo.depth)[walls].max() < unit
    assert abs(normals - demo.normals)[walls].max() < 0.01
    coco = pytest.importorskip("pycocotools.coco").COCO()
    coco.dataset = json.loads((tmp_path / "annotations.json").read_text())
    coco.createIndex()
    cars = coco.getAnnIds(catIds=coco.getCatIds(catNms=["car"]))
    assert len(cars) == (demo.objects.detections.classes == "car").sum()

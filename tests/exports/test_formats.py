"""Each format, through a reader that is not its writer."""

import json
import struct
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import trimesh
from PIL import Image

from sceneshape.core.errors import InputError
from sceneshape.core.photo import read_photo
from sceneshape.derived.maps import Layout
from sceneshape.derived.world import reach
from sceneshape.exports import ALWAYS_WRITTEN, OUTPUTS, write_outputs
from sceneshape.scene import Scene
from sceneshape.synthetic.free_surfaces import from_surfaces


def world_point(scene, x, y):
    ray = scene.camera.rays([x + 0.5, y + 0.5])
    return scene.pose.to_world(ray * scene.depth[y, x])


def test_every_file_is_listed_and_none_carries_exif(scenes, tmp_path):
    scene, exif = scenes["cropped"], Image.Exif()
    exif[0x010F] = "Telltale"
    exif.get_ifd(0x8825).update({1: "N", 2: (48.0, 8.0, 0.0), 3: "E", 4: (11.0, 34.0, 0.0)})
    Image.fromarray(scene.photo.pixels).save(tmp_path / "a.jpg", exif=exif)
    scene = scene.updated(photo=read_photo(tmp_path / "a.jpg"))
    written = write_outputs(scene, tmp_path / "out", OUTPUTS)
    assert set(written) == {path for path in (tmp_path / "out").rglob("*") if path.is_file()}
    patterns = [*ALWAYS_WRITTEN, *(name for output in OUTPUTS.values() for name in output.files)]
    for path in written:
        assert any(path.match(pattern) for pattern in patterns), path
        assert b"Exif\0\0" not in path.read_bytes()
        assert b"Telltale" not in path.read_bytes()


def test_a_scene_with_nothing_in_it_gives_every_output(scene, tmp_path):
    empty = Scene.of(from_surfaces(scene.photo, scene.camera, ()))
    assert len(empty.save(tmp_path, OUTPUTS)) > len(OUTPUTS)
    assert np.isnan(Scene.load(tmp_path).depth).all()


def test_an_unknown_output_is_refused_before_anything_is_written(scene, tmp_path):
    with pytest.raises(InputError, match=r"no output 'stl'.*glb"):
        write_outputs(scene, tmp_path, "maps, stl")
    assert not list(tmp_path.iterdir())


def test_maps(scene, tmp_path):
    write_outputs(scene, tmp_path, "maps")
    names = ("normals.png", "depth.tiff", "layout.png", "evidence.png")
    normals, depth, layout, evidence = (
        Image.open(BytesIO((tmp_path / n).read_bytes())) for n in names
    )
    assert (normals.mode, depth.mode, layout.mode, evidence.mode) == ("RGB", "F", "P", "P")
    np.testing.assert_array_equal(depth, scene.depth)
    np.testing.assert_array_equal(layout, scene.layout)
    np.testing.assert_array_equal(evidence, scene.evidence)
    sky, colours = scene.layout == Layout.SKY, np.asarray(normals)
    assert sky.any()
    assert not colours[sky].any()
    decoded = (colours[~sky] / 127.5 - 1) * [1, -1, -1]
    np.testing.assert_allclose(decoded, scene.normals[~sky], atol=0.0041)


def test_large_maps_agree_with_the_forms(scenes):
    scene = scenes["distorted"]
    maps = scene.maps_at(2003, 1502)
    pixels = np.random.default_rng(0).integers((2003, 1502), size=(300, 2))
    for x, y in pixels[maps.depth[pixels[:, 1], pixels[:, 0]] < 100]:
        ray = scene.camera.rays([(x + 0.5) * 400 / 2003, (y + 0.5) * 300 / 1502])
        depth, _ = scene.parts[maps.owner[y, x]].geometry.intersect(ray)
        assert maps.depth[y, x] == pytest.approx(depth, rel=2e-3)


def test_glb_obj_ply_and_trimesh_share_one_world(scene, tmp_path):
    write_outputs(scene, tmp_path, "glb,obj,ply")
    own = scene.to_trimesh()
    assert set(own.geometry) == {node.name for node in scene.mesh.nodes}
    np.testing.assert_allclose(own.camera_transform[:3, 3], scene.pose.position)
    for name in ("scene.glb", "scene.obj"):
        loaded = trimesh.load_scene(tmp_path / name)
        loaded.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0]))
        np.testing.assert_allclose(loaded.bounds, own.bounds, atol=1e-3)
        assert loaded.area == pytest.approx(own.area, rel=1e-4)
    cloud = trimesh.load(tmp_path / "scene.ply")
    assert len(cloud.vertices) == (scene.depth <= reach(scene)).sum()
    np.testing.assert_allclose(cloud.vertices[-1], world_point(scene, 399, 299), atol=1e-4)
    assert (cloud.colors[-1, :3] == scene.photo.pixels[-1, -1]).all()


def test_fspy_as_the_add_on_reads_it(scenes, tmp_path):
    scene = scenes["cropped"]
    write_outputs(scene, tmp_path, "fspy")
    content = (tmp_path / "scene.fspy").read_bytes()
    magic, version, text_length, image_length = struct.unpack_from("<4sIII", content)
    assert (magic, version, len(content)) == (b"fspy", 1, 16 + text_length + image_length)
    state = json.loads(content[16:-image_length])
    assert state["calibrationSettingsBase"]["referenceDistanceUnit"] == "Meters"
    camera = state["cameraParameters"]
    width, height = Image.open(BytesIO(content[-image_length:])).size
    assert (camera["imageWidth"], camera["imageHeight"]) == (width, height) == (300, 380)
    x, y, z, _ = np.linalg.solve(
        camera["cameraTransform"]["rows"], [*world_point(scene, 40, 370), 1]
    )
    plane = np.array([x, y]) / -z / np.tan(camera["horizontalFieldOfView"] / 2)
    plane += [camera["principalPoint"]["x"], camera["principalPoint"]["y"]]
    np.testing.assert_allclose(([width, height] + plane * [height, -height]) / 2, [40.5, 370.5])


def test_colmap(any_scene, tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    scene = any_scene.updated(photo=replace(any_scene.photo, name="my street.heic"))
    write_outputs(scene, tmp_path, "colmap")
    model = pycolmap.Reconstruction(tmp_path / "colmap")
    [image] = model.images.values()
    assert image.name == "my_street.jpg"
    assert (tmp_path / "colmap/images" / image.name).is_file()
    np.testing.assert_allclose(image.projection_center(), scene.pose.position, atol=1e-6)
    np.testing.assert_allclose(
        image.project_point(world_point(scene, 9, 290)), [9.5, 290.5], atol=0.01
    )
    model.update_point_3d_errors()
    assert model.num_points3D() > 500
    assert model.compute_mean_reprojection_error() < 0.01


def test_coco(scene, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    rejected = replace(scene.objects[0], accepted=False)
    other = replace(scene.objects[1], class_name="solar panel")
    scene = scene.updated(objects=(rejected, other, *scene.objects[2:]))
    write_outputs(scene, tmp_path, "coco")
    dataset = coco.COCO(tmp_path / "coco.json")
    marks = dataset.loadAnns(dataset.getAnnIds(imgIds=1))
    for mark, thing in zip(marks, scene.objects[1:], strict=True):
        assert dataset.cats[mark["category_id"]]["name"] == thing.class_name
        x, y, w, h = mark["bbox"]
        np.testing.assert_allclose([x, y, x + w, y + h], thing.box, atol=0.02)
    car = max((m for m in marks if m["category_id"] == 2), key=lambda mark: mark["area"])
    assert coco.maskUtils.area(dataset.annToRLE(car)) == pytest.approx(car["area"], rel=0.1)


def test_camera_txt_aims_at_the_middle_of_the_photo(scene, tmp_path):
    assert "backplate.jpg" not in {path.name for path in write_outputs(scene, tmp_path, "glb")}
    lines = (tmp_path / "camera.txt").read_text().splitlines()[1:]
    values = dict(line.split(": ") for line in lines)
    eye, target, up = (np.array(values[key].split(), float) for key in ("eye", "target", "up"))
    ahead = (target - eye) / np.linalg.norm(target - eye)
    seen = np.array([np.cross(ahead, up), -up, ahead]) @ (world_point(scene, 30, 280) - eye)
    focal = float(values["lens_mm"]) / float(values["sensor_width_mm"]) * 400
    np.testing.assert_allclose(seen[:2] / seen[2] * focal + [200, 150], [30.5, 280.5], atol=0.02)


def test_repr_and_notebook_display(scene):
    scene = scene.updated(photo=replace(scene.photo, name="<b>.jpg"), warnings=("dark",))
    windows = sum(thing.class_name == "window" for thing in scene.objects)
    for words in ("400x300", f"window {windows}", "warning: dark"):
        assert words in repr(scene)
    html = scene._repr_html_()
    assert html.count("<img") == 4
    assert "&lt;b&gt;.jpg" in html

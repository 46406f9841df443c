"""``scene.glb`` in the Khronos validator and in Blender."""

import json
import shutil
import subprocess
from collections import Counter
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
import trimesh

from sceneshape.core.photo import Photo
from sceneshape.derived.maps import Layout
from sceneshape.derived.mesh import site_mesh
from sceneshape.exports import write_outputs
from sceneshape.exports.gltf import glb, glb_files
from sceneshape.exports.view import plain_camera, seen_through

HERE = Path(__file__).parent
VALIDATE = """
const content = new Uint8Array(require("fs").readFileSync(0));
require("gltf-validator").validateBytes(content).then(r => console.log(JSON.stringify(r.issues)));
"""


def node(script, content=b""):
    command = ["node", "-e", script]
    return subprocess.run(command, input=content, capture_output=True, cwd=HERE, check=False)


def test_the_validator_has_no_complaint(scenes):
    if not shutil.which("node") or node('require.resolve("gltf-validator")').returncode:
        pytest.skip("needs Node.js and `npm install --no-save gltf-validator`")
    scene = scenes["plain"]
    empty = scene.updated(buildings=(), ground=None, free_surfaces=(), things=(), objects=())
    single = [glb_files(each)["scene.glb"] for each in (scene, scenes["distorted"], empty)]
    for content in (*single, glb(site_mesh([scene, scene]), [scene, scene])):
        issues = json.loads(node(VALIDATE, content).stdout)
        assert issues["numErrors"] == issues["numWarnings"] == 0, issues["messages"]


@pytest.fixture(scope="module")
def blended(scenes, tmp_path_factory):
    if not shutil.which("blender"):
        pytest.skip("needs Blender")
    folders = {name: tmp_path_factory.mktemp(name) for name in scenes}
    for name, folder in folders.items():
        write_outputs(scenes[name], folder, "glb,obj")
    script = ["--python-exit-code", "1", "--python", HERE / "blender_render.py"]
    command = ["blender", "--background", "--threads", "1", *script, "--", *folders.values()]
    # A virtual environment on the PATH would take the place of Blender's own Python.
    path = str(Path(shutil.which("blender")).parent)
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": path}, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return folders


@pytest.mark.parametrize("lens", ["plain", "cropped", "distorted"])
def test_blenders_render_lines_up_with_the_photo(scenes, blended, lens):
    folder = blended[lens]
    assert (folder / "backplate.jpg").exists() == (lens != "plain")
    plate = cv2.imread(folder / ("scene-photo.jpg" if lens == "plain" else "backplate.jpg"))
    render = cv2.imread(folder / "render.png", cv2.IMREAD_UNCHANGED)
    drawn = (render[..., 3] > 0) & plate.any(axis=-1)  # the model goes on past the photo
    assert drawn.sum() > 0.5 * np.isfinite(scenes[lens].depth).sum()
    assert np.median(abs(render[..., :3] - plate.astype(int))[drawn]) <= 3

    over = np.where(drawn[..., None], render[..., :3], plate)
    first, second = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (plate, over))
    scene = scenes[lens]  # cars, people and trees have typical forms, and not their outlines
    built = Photo(np.dstack([np.uint8(scene.layout < Layout.POROUS)] * 3))
    built = seen_through(scene.updated(photo=built), plain_camera(scene.camera))[..., 0]
    inner = cv2.erode(drawn * built, np.ones((9, 9)))
    points = cv2.goodFeaturesToTrack(first, 200, 0.02, 6, mask=inner)
    moved = cv2.calcOpticalFlowPyrLK(first, second, points, None, winSize=(11, 11), maxLevel=1)[0]
    assert len(points) > 30
    shifts = np.linalg.norm(moved - points, axis=-1)
    assert np.median(shifts) < 0.25
    assert np.percentile(shifts, 95) < 2


def test_blender_puts_each_named_node_of_both_formats_in_the_world_frame(scene, blended):
    found = json.loads((blended["plain"] / "blender.json").read_bytes())
    assert found["texture"] == list(scene.mesh.texture.shape[1::-1])
    for node in scene.mesh.nodes:
        for kind in ("glb", "obj"):
            np.testing.assert_allclose(found[kind][node.name], node.vertices.min(axis=0), atol=1e-3)


def test_each_building_is_a_group_with_its_pivot_at_its_base(scene, blended):
    groups = json.loads((blended["plain"] / "blender.json").read_bytes())["groups"]
    assert len(groups) == len(scene.buildings) > 1
    for building in scene.buildings:
        pivot, children = groups[f"building-{building.id}"]
        middle = building.footprint.centroid.coords[0]
        assert pivot == pytest.approx([*middle, building.foot], abs=1e-3)
        roof = building.blocks[0].roof.id
        parts = [f"{part.kind}-{part.id}" for part in building.openings]
        walls = [f"wall-{wall.id}" for wall in building.walls]
        assert children == sorted([*parts, *walls, f"roof-{roof}", f"floor-{roof}"])


def test_buildings_cast_shadows_on_the_ground_in_a_sun_study(scene, blended):
    study = cv2.imread(blended["plain"] / "sun.png", cv2.IMREAD_UNCHANGED)
    y, x = np.mgrid[49.5:-50:-1, -49.5:50]

    def shaded(margin, height):
        spans = [
            shapely.multipoints(np.vstack([b.blocks[0].hull, b.blocks[0].hull - (0, height(b))]))
            for b in scene.buildings
        ]
        return shapely.contains_xy(
            shapely.union_all(shapely.convex_hull(spans)).buffer(margin), x, y
        )

    shadow = shaded(-0.5, lambda building: building.height_m) & ~shaded(0.5, lambda _: 0)
    sunny = ~shaded(1, lambda building: building.ridge_m) & (study[..., 3] > 0)
    assert shadow.sum() > 100
    assert np.percentile(study[shadow, :3], 90) < 5
    assert np.percentile(study[sunny, :3], 20) > 40


def test_the_faces_under_a_building_leave_no_open_edge_and_say_how_they_are_known(scene):
    content = glb_files(scene)["scene.glb"]
    model = trimesh.load(BytesIO(content), file_type="glb")
    nodes = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])["nodes"]
    for group in (node for node in nodes if node["name"].startswith("building-")):
        parts = [model.geometry[nodes[child]["name"]] for child in group["children"]]
        corners = np.vstack([part.triangles for part in parts])
        assert trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners.round(3))).is_volume
    known = {node["name"]: node["extras"].get("evidence") for node in nodes}
    walls = [wall for building in scene.buildings for wall in building.walls]
    assert all(known[f"wall-{wall.id}"] == wall.evidence.name.lower() for wall in walls)
    assert Counter(known.values()).keys() == {"measured", "inferred", "assumed", None}


def test_the_backplate_is_centred_and_undistorted_and_holds_all_of_the_photo(any_scene):
    camera, view = any_scene.camera, plain_camera(any_scene.camera)
    assert (view.centre, view.k1) == ((view.width / 2, view.height / 2), 0)
    for x, y in ((4, 4), (camera.width - 5, camera.height - 5)):
        pixels = np.zeros_like(any_scene.photo.pixels)
        pixels[y - 1 : y + 2, x - 1 : x + 2] = 255
        plate = seen_through(any_scene.updated(photo=Photo(pixels)), view)[..., 0]
        spot = np.average(np.argwhere(plate), axis=0, weights=plate[plate > 0])[::-1] + 0.5
        np.testing.assert_allclose(spot, view.project(camera.rays([x + 0.5, y + 0.5])), atol=0.2)

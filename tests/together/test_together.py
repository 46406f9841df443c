from dataclasses import replace

import numpy as np
import pytest
import trimesh
import utm
from PIL import Image
from scipy.spatial.transform import Rotation

from sceneshape import Hints, InputError, JointScene, Options, Scene, reconstruct_together
from sceneshape.core.arrays import unit
from sceneshape.core.detections import box_overlaps
from sceneshape.core.photo import Photo
from sceneshape.core.place import Place
from sceneshape.core.pose import Pose, Similarity
from sceneshape.derived.rays import cast
from sceneshape.model.roof import Roof
from sceneshape.perception.percept import Region

pytest.importorskip("pycolmap")

from sceneshape.together import links, pipeline
from sceneshape.together.adjustment import adjusted
from sceneshape.together.bundles import Station, unreversed
from sceneshape.together.doubts import credible
from sceneshape.together.grids import Grid, paired_windows
from sceneshape.together.lenses import shared_lenses
from sceneshape.together.probes import Probes
from sceneshape.together.refinement import refined
from sceneshape.together.result import read_views
from sceneshape.together.sightings import Sighting, in_bundle, metres_per_unit


def wall_points(street):
    """Some pixels of the walls, and their true points in the world."""
    y, x = np.argwhere((street.regions == Region.WALL) & (street.depth < 40))[::97].T
    pixels = np.c_[x, y] + 0.5
    return pixels, true_pose(street).to_world(street.camera.rays(pixels) * street.depth[y, x, None])


def true_pose(street):
    return Pose(street.world_from_camera[:3, :3], street.world_from_camera[:3, 3])


def placed(scene, pixels):
    x, y = pixels.astype(int).T
    return scene.pose.to_world(scene.camera.rays(pixels) * scene.depth[y, x, None])


def gaps(streets, scenes):
    """Between the places that two photos give one true wall point, as shares of its distance."""
    pixels, points = wall_points(streets[0])
    points = true_pose(streets[1]).to_camera(points)
    there = streets[1].camera.project(points)
    x, y = there.clip(0, (639, 479)).astype(int).T
    both = (abs(streets[1].depth[y, x] - points[:, 2]) < 0.1) & (x % 639 > 0) & (y % 479 > 0)
    first, second = placed(scenes[0], pixels[both]), placed(scenes[1], there[both])
    distances = np.linalg.norm(first - scenes[0].pose.position, axis=1)
    return np.nan_to_num(np.linalg.norm(first - second, axis=1) / distances, nan=1)


@pytest.fixture(scope="module")
def singles(walk, elsewhere):
    """The first photo has a known length, and the third lies on its side."""
    pixels, points = wall_points(walk[0])
    ends = [np.linalg.norm(pixels - at, axis=1).argmin() for at in ((200, 300), (440, 300))]
    length = pixels[ends].tolist(), float(np.linalg.norm(np.subtract(*points[ends])))
    photos = [street.pixels for street in (*walk, elsewhere)]
    photos[2] = np.rot90(photos[2]).copy()
    options = [Options(hints=Hints(lengths=[length])), *[Options()] * 4]
    return [pipeline.Single.of(f"{n}.jpg", Photo(photos[n]), own) for n, own in enumerate(options)]


@pytest.fixture(scope="module")
def joint(singles):
    return JointScene.of([[own] for own in singles])


def test_another_place_is_left_out(joint, singles):
    assert joint.left_out == (4,) and "does not connect" in joint.scenes[4].warnings[0]
    assert joint.scenes[4].site is singles[4].scene.site
    assert all(scene.site is joint.site for scene in joint.scenes[:4])


def test_the_photos_share_a_lens_and_one_length_scales_them_all(joint, walk):
    assert [scene.camera.focal for scene in joint.joined] == pytest.approx([480] * 4, rel=0.03)
    assert {scene.camera.scale_source for scene in joint.joined} == {"given"}
    found = np.array([scene.pose.position for scene in joint.joined])
    true = np.array([true_pose(street).position for street in walk])
    steps = [np.linalg.norm(own[1:] - own[0], axis=1) for own in (found, true)]
    assert steps[0] == pytest.approx(steps[1], rel=0.05)  # the focal length's error is in them too
    assert [scene.camera.pitch_deg for scene in joint.joined] == pytest.approx([12] * 4, abs=1)
    assert joint.scenes[2].camera.up[0] < -0.9


def test_a_wall_point_lands_in_one_place(joint, walk):
    assert np.percentile(gaps(walk[::3], joint.joined[::3]), 80) < 0.02
    depth, walls = joint.scenes[1].depth, walk[1].regions == Region.WALL
    assert np.nanmedian(abs(depth / walk[1].depth - 1)[walls]) < 0.03


def test_each_window_and_each_house_is_there_once(joint, singles):
    walls = [wall for building in joint.site.buildings for wall in building.walls]
    for boxes in (np.array([o.box for o in wall.openings]) for wall in walls if wall.openings):
        assert (np.triu(box_overlaps(boxes, boxes), 1) < 0.2).all()
    ids = [opening.id for wall in walls for opening in wall.openings]
    alone = [sum(len(b.openings) for b in own.scene.buildings) for own in singles[:4]]
    assert 0.9 * max(alone) < len(set(ids)) == len(ids) < 0.5 * sum(alone)
    footprints = [building.footprint for building in joint.site.buildings]
    for number, own in enumerate(footprints):
        assert all((own & other).area < 0.3 * own.area for other in footprints[:number])


def test_the_site_and_its_views_are_saved(joint, tmp_path):
    names = {path.name for path in joint.save(tmp_path, "glb,ply,dxf,cityjson,maps")}
    assert names == {"site.glb", "site.ply", "elevations.dxf", "site.city.json"}
    nodes = set(trimesh.load(tmp_path / "site.glb").graph.nodes)
    assert {f"building-{building.id}" for building in joint.site.buildings} <= nodes
    joint.scenes[3].save(tmp_path / "one")
    assert (Scene.load(tmp_path / "one").layout == joint.scenes[3].layout).mean() > 0.999


def test_a_shared_facade_joins_photos_that_have_no_bundle(singles, walk, monkeypatch):
    monkeypatch.setattr(pipeline, "find_bundles", lambda *_: [])
    joint = JointScene.of([[singles[number]] for number in (4, 0, 3)])
    assert joint.left_out == (0,)
    assert np.median(gaps(walk[::3], joint.joined)) < 0.02


def test_windows_join_photos_whose_points_do_not_match(singles, walk, monkeypatch):
    monkeypatch.setattr(pipeline, "match_all", lambda *_: {})
    joint = JointScene.of([[singles[number]] for number in (4, 0, 3)])
    assert joint.left_out == (0,)
    assert np.median(gaps(walk[::3], joint.joined)) < 0.02


def grid(marks, columns, scale=(1, 1)):
    """Some columns of a wall of 3 by 8 like windows."""
    middles = np.mgrid[:8, :3].T[:, columns].reshape(-1, 2) * 3.0 * scale
    noise = np.random.default_rng(columns.start).normal(size=marks.shape)
    own = unit((marks + noise)[:, columns].reshape(-1, marks.shape[-1]))
    return Grid(0, middles, np.ones_like(middles) * scale, middles, unit(1 + 3 * own), own)


def test_windows_pair_by_their_marks_and_not_by_their_grid():
    ours, others = np.random.default_rng(9).normal(size=(2, 3, 8, 50))
    left, right = grid(ours, slice(0, 6)), grid(ours, slice(1, 8), (1.4, 1.25))
    first, second = paired_windows(left, right).T
    assert len(first) == 15
    assert left.middles[first] == pytest.approx(right.middles[second] / (1.4, 1.25))
    assert paired_windows(left, grid(others, slice(1, 8))) is None


def test_a_panorama_has_one_place_in_the_site(singles, panorama):
    views = read_views(panorama, {"projection": "equirectangular"}).values()
    joint = JointScene.of(
        [*([own] for own in singles[:4]), [pipeline.Single.of(*v) for v in views]]
    )
    first, _, _, _, *turned = (scene.pose for scene in joint.joined)
    assert {0, 1, 2, 3, 4, 7}.isdisjoint(joint.left_out)
    assert np.ptp([pose.position for pose in turned], axis=0) == pytest.approx([0] * 3, abs=1e-6)
    assert turned[0].position - first.position == pytest.approx([8.5, 2, 0], abs=1)
    assert np.degrees(np.arctan2(*turned[0].rotation[:2, 2])) == pytest.approx(40, abs=1)


def test_a_photo_whose_points_are_the_false_solution_of_a_plane_is_left_out(singles, walk):
    street = walk[0]
    pixels, points = wall_points(street)
    pose, depths = true_pose(street), true_pose(street).to_camera(points)[:, 2:]
    mirrored = pose.position + (points - pose.position) * (np.median(depths) / depths) ** 2
    stations = (Station(street.camera, pose, own, pixels, depths) for own in (points, mirrored))
    sketch = singles[0].drafted.sketch
    assert list(unreversed(dict(enumerate(stations)), [sketch, sketch])) == [0]


def relocated(singles, walk, lift=0.0, apart=None, points=90):
    """Two photos with a true bundle of few points, but for the second's height or position."""
    pair, bundle = [singles[1], singles[3]], {}
    for number, street in enumerate(walk[1::2]):
        (pixels, seen), pose = wall_points(street), true_pose(street)
        rows, shift = np.linspace(0, len(seen) - 1, points).astype(int), [0, 0, lift * number]
        pose = Pose(pose.rotation, pose.position + shift)
        bundle[number] = Station(street.camera, pose, seen[rows] + shift, pixels[rows], rows)
        if apart:
            place = Place(*utm.to_latlon(500_000 + apart * number, 5_500_000, 32, "U"))
            own = pair[number].drafted
            sketch = own.sketch.updated(photo=replace(own.sketch.photo, place=place))
            pair[number] = replace(pair[number], drafted=replace(own, sketch=sketch))
    return pair, bundle


@pytest.mark.parametrize(
    ("fault", "kept"),
    [
        ({"apart": 9}, [0, 1]),
        ({"lift": 6}, []),
        ({"apart": 60}, []),
        ({"apart": 60, "points": 300}, [0, 1]),
    ],
)
def test_a_pose_from_few_points_must_fit_the_ground_and_the_gps(singles, walk, fault, kept):
    pair, bundle = relocated(singles, walk, **fault)
    sketches = {number: own.drafted.sketch for number, own in enumerate(pair)}
    assert credible(in_bundle(bundle, sketches), [0, 1]) == kept


def test_photos_with_an_impossible_bundle_do_not_connect(singles, walk, monkeypatch):
    pair, bundle = relocated(singles, walk, lift=6)
    monkeypatch.setattr(pipeline, "find_bundles", lambda *_: [bundle])
    monkeypatch.setattr(pipeline, "adjusted", lambda bundle, *_: bundle)
    monkeypatch.setattr(pipeline, "match_all", lambda *_: {})
    monkeypatch.setattr(links, "paired_windows", lambda *_: None)
    assert JointScene.of([[own] for own in pair]).left_out == (0, 1)


def test_a_facade_does_not_join_photos_that_lie_far_apart(singles, walk, monkeypatch):
    monkeypatch.setattr(pipeline, "match_all", lambda *_: {})
    pair, _ = relocated([None, singles[0], None, singles[3]], walk, apart=300)
    assert JointScene.of([[own] for own in pair]).left_out == (0, 1)


def test_lengths_that_contradict_each_other_are_named(singles):
    [(line, metres)] = [(own.line, own.metres) for own in singles[0].options.hints.lengths]
    doubled = Options(hints=Hints(lengths=[(line, 2 * metres)]))
    pair = [singles[0], replace(singles[0], name="again.jpg", options=doubled)]
    scene, _ = pipeline._in_world([singles[0].drafted.unedited] * 2, pair)
    assert any("0.jpg and again.jpg contradict each other" in own for own in scene.warnings)
    assert scene.camera.scale_sigma > 0.3


def test_a_colmap_model_without_points_is_refused(singles, tmp_path):
    (tmp_path / "cameras.txt").write_text("1 SIMPLE_PINHOLE 640 480 480 320 240\n")
    (tmp_path / "images.txt").write_text("1 1 0 0 0 0 0 0 1 0.jpg\n\n2 1 0 0 0 1 0 0 1 1.jpg\n\n")
    (tmp_path / "points3D.txt").write_text("")
    with pytest.raises(InputError, match="point_triangulator"):
        JointScene.of([[own] for own in singles[:2]], tmp_path)


def test_lines_give_the_lens_where_points_cannot(singles, walk):
    """The points of a camera that does not turn fit any focal length."""
    scene, street = singles[3].drafted.sketch, walk[3]
    y, x = np.argwhere(street.regions == Region.WALL)[::300].T
    points = street.camera.rays(np.c_[x, y] + 0.5) * street.depth[y, x, None]
    up = unit(street.camera.up * (1, 1, 540 / 480))
    wrong = replace(street.camera, focal=540, up=up, focal_source="assumed", focal_sigma=0.3)
    lenses, bundle = shared_lenses([scene.updated(camera=wrong)] * 2, [Options()] * 2), {}
    for number, eye in enumerate(np.array([[0.0, 0, 0], [2, 0, 0]])):
        seen, pixels = points * (1, 1, 540 / 480), street.camera.project(points - eye)
        pose = Pose(wrong.level, wrong.level @ eye)
        bundle[number] = Station(wrong, pose, pose.to_world(seen - eye), pixels, np.arange(len(x)))
    camera = adjusted(bundle, [scene] * 2, lenses, [0, 1])[1].camera
    assert abs(np.log(camera.focal / 480)) < 2 * camera.focal_sigma < 0.1
    assert camera.pitch_deg == pytest.approx(12, abs=0.7)


def test_the_photos_mend_a_solid(singles):
    """Its eaves are too low, and a shed stands in the street."""
    scene = singles[0].drafted.sketch
    house = max(scene.buildings, key=lambda own: len(own.walls[0].lines))
    probes = Probes.of([Sighting(scene, np.zeros((0, 3)), Similarity())], scene.site.ground)
    [good] = [own for own in refined(scene.buildings, probes) if own.id == house.id]
    low = replace(good, blocks=(replace(good.blocks[0], eaves=good.height_m - 1.8),))
    shed = replace(good.moved(Similarity(shift=np.array([0, 0, 1.0]), scale=0.3)), id=9)
    walls = tuple(replace(wall, id=1001 + n) for n, wall in enumerate(shed.blocks[0].walls))
    shed = replace(shed, blocks=(replace(shed.blocks[0], walls=walls, roof=Roof(1000)),))
    others = [own for own in scene.buildings if own is not house]
    mended = {own.id: own for own in refined([shed, low, *others], probes)}
    assert 9 not in mended
    assert mended[house.id].height_m == pytest.approx(good.height_m, abs=0.5)


def test_a_solid_is_struck_where_the_maps_draw_it(singles):
    scene = singles[0].drafted.sketch
    probes = Probes.of([Sighting(scene, np.zeros((0, 3)), Similarity())], scene.site.ground)
    strikes = [probes.strike(block, own.foot) for own in scene.buildings for block in own.blocks]
    depths = np.min([own.depths for own in strikes], axis=0)
    built = [surface for surface in scene.surfaces if surface.building is not None]
    drawn = cast(
        built, scene.camera, scene.camera.project(probes.rays @ scene.pose.rotation)
    ).depths
    assert np.isclose(depths, np.nan_to_num(drawn, nan=np.inf), rtol=1e-3).mean() > 0.99


def test_a_photo_that_was_zoomed_has_a_lens_of_its_own(singles):
    scene = singles[1].drafted.sketch
    cameras = [replace(scene.camera, focal=f, focal_sigma=0.03) for f in (480, 700, 490, 470)]
    lenses = shared_lenses([scene.updated(camera=own) for own in cameras], [Options()] * 4)
    assert [lens.photos for lens in lenses] == [(0, 2, 3), (1,)]


def test_a_colmap_model_gives_the_poses(singles, walk, tmp_path, monkeypatch):
    monkeypatch.delattr(pipeline, "find_features")
    streets, askew = walk[::3], Rotation.from_rotvec([1, 2, 0.5])  # its frame is any frame
    images, points = [], []
    for id, (street, name) in enumerate(zip(streets, ("0.jpg", "3.jpg"), strict=True), start=1):
        pose, (pixels, seen) = true_pose(street), wall_points(street)
        turn = (askew * Rotation.from_matrix(pose.rotation)).inv()
        shift = -turn.apply(askew.apply(pose.position) / 7)
        images.append([id, *np.roll(turn.as_quat(), 1), *shift, 1, name])
        images.append([v for n, at in enumerate(pixels) for v in (*at, len(points) + n + 1)])
        first = len(points) + 1
        points += [
            [first + n, *at, 0, 0, 0, 0, id, n] for n, at in enumerate(askew.apply(seen) / 7)
        ]
    lens = [[1, "SIMPLE_PINHOLE", 640, 480, 480, 320, 240]]
    for name, rows in (("cameras", lens), ("images", images), ("points3D", points)):
        (tmp_path / f"{name}.txt").write_text("".join(" ".join(map(str, r)) + "\n" for r in rows))
    for street, name in zip(streets, ("0.jpg", "3.jpg"), strict=True):
        Image.fromarray(street.pixels).save(tmp_path / name, quality=95)
    joint = reconstruct_together(sorted(tmp_path.glob("*.jpg")), camera=tmp_path, camera_height=1.6)
    assert np.percentile(gaps(streets, joint.joined), 80) < 0.01
    assert [scene.camera.pitch_deg for scene in joint.joined] == pytest.approx([12, 12], abs=1)


@pytest.mark.parametrize(("step", "metres"), [(60, 2), (0.5, 1)])
def test_gps_scales_a_long_walk_but_not_a_short_one(singles, step, metres):
    sketch, sightings = singles[1].drafted.sketch, []
    for number in range(4):
        position = utm.to_latlon(500_000 + 2 * step * number, 5_500_000, 32, "U")
        photo = replace(sketch.photo, place=Place(*position))
        scene = sketch.updated(photo=photo, camera=replace(sketch.camera, scale_sigma=0.4))
        own = Sighting(scene, np.zeros((0, 3)), Similarity())
        sightings.append(own.moved(Similarity(shift=np.array([0, step * number, 0]))))
    unit, _, by_gps = metres_per_unit(sightings)
    assert (unit, by_gps) == (pytest.approx(metres, rel=0.01), metres == 2)


@pytest.mark.parametrize(
    ("photos", "arguments", "cause"),
    [
        (["a.jpg"], {}, "from 2 to 50"),
        (["a.jpg"] * 51, {}, "from 2 to 50"),
        ("walk", {}, "a list of photos"),
        (["a.jpg", "b.jpg"], {"reference": (0, 0, 9, 9, 1)}, "refers to one photo"),
    ],
)
def test_wrong_requests_are_refused_at_once(photos, arguments, cause):
    with pytest.raises(InputError, match=cause):
        reconstruct_together(photos, **arguments)

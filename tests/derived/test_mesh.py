import numpy as np
import pytest
import shapely

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Extrusion, Plane, Relief
from sceneshape.core.outlines import polygons
from sceneshape.core.photo import Photo
from sceneshape.derived.maps import Layout
from sceneshape.derived.mesh.foliage import crown_uv
from sceneshape.derived.solid.shell import area_vectors
from sceneshape.derived.texturing.leaves import leaves_only
from sceneshape.derived.texturing.sources import source_of
from sceneshape.derived.world import reach
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject
from sceneshape.perception.percept import Region
from sceneshape.synthetic.free_surfaces import from_surfaces
from sceneshape.synthetic.street import render_street

CAMERA = Camera.from_angles(320, 240, 260)
UP, FACING = CAMERA.up, np.array([0, 0, -1.0])


def box(*bounds):
    return polygons(shapely.box(*bounds))


def scene_of(form, bounds=(0, 0, 320, 240), kind="wall", objects=(), pixels=None):
    pixels = np.full((240, 320, 3), 200, np.uint8) if pixels is None else pixels
    surface = Surface(0, kind, form, box(*bounds), FACING, 1.0, Evidence.MEASURED)
    return from_surfaces(Photo(pixels), CAMERA, [surface], objects=tuple(objects))


def thing(name, bounds, form=None):
    parts = Detections.from_boxes([name], [bounds]).parts[0]
    outline = box(*bounds) if form else shapely.MultiPolygon()
    foot = 8 * CAMERA.rays([(bounds[0] + bounds[2]) / 2, bounds[3]])
    place = (foot, FACING, np.array([4.2, 1.5]), 0)
    return SceneObject(name, np.array(bounds), 1.0, True, None, 0, parts, *place, form, outline)


def triangles_of(scene, nodes=None):
    """(M, 3, 3) in the camera frame."""
    corners = np.concatenate([node.vertices[node.faces] for node in nodes or scene.mesh.nodes])
    return scene.pose.to_camera(corners)


def cast(scene, pixels, nodes=None):
    """The depth (N,) and the colour (N, 3) of the mesh at pixels; infinite depth for a miss."""
    corners = triangles_of(scene, nodes).swapaxes(1, 2)
    weights = np.linalg.pinv(corners) @ scene.camera.rays(pixels).T
    weights[np.linalg.cond(corners) > 1e7] = 0  # edge-on
    nearness = np.where((weights >= -1e-9).all(axis=1), weights.sum(axis=1), 0)
    face, rays = nearness.argmax(axis=0), np.arange(len(pixels))
    depth = 1 / np.maximum(nearness[face, rays], 1e-30)
    uv = np.concatenate([node.uv[node.faces] for node in nodes or scene.mesh.nodes])[face]
    at = np.einsum("nk,nki->ni", weights[face, :, rays] * depth[:, None], uv).clip(0, 0.9999)
    x, y = (at * scene.mesh.texture.shape[1::-1]).astype(int).T
    return np.where(depth < 1e9, depth, np.inf), scene.mesh.texture[y, x]


@pytest.mark.parametrize(
    ("seed", "form"), [*enumerate(["scene"] * 5), (6, "sheets"), (7, "sheets")]
)
def test_a_streets_mesh_is_small_and_agrees_with_its_depth_map(seed, form):
    scene = getattr(render_street(seed, (400, 300)), form)
    assert len(triangles_of(scene)) < 15000
    assert len({node.name for node in scene.mesh.nodes}) == len(scene.mesh.nodes)
    assert all(((node.uv >= 0) & (node.uv <= 1)).all() for node in scene.mesh.nodes)
    x, y = np.random.default_rng(seed).integers((400, 300), size=(300, 2)).T
    built = [node for node in scene.mesh.nodes if node.surface is not None]
    depth, truth = cast(scene, np.column_stack([x, y]) + 0.5, built)[0], scene.depth[y, x]
    near = (truth < reach(scene)) & (scene.layout[y, x] < Layout.POROUS)
    assert (abs(depth[near] - truth[near]) < 0.25 + 0.01 * truth[near]).mean() > 0.95
    assert np.median(abs(depth[near] / truth[near] - 1)) < 1e-3
    assert np.isfinite(depth[np.isnan(truth)]).sum() <= 3


def test_things_are_closed_and_stand_on_a_ground_that_lies_under_everything():
    scene = render_street(3, (400, 300), gradient_percent=9, crest_percent=6, people=0.5).scene
    assert {thing.class_name for thing in scene.site.things} == {"car", "tree", "person"}
    meshes, ground = scene.to_trimesh().geometry, scene.site.ground
    sheet = meshes["ground-0"]
    assert sheet.vertices[:, 2] == pytest.approx(ground.height(sheet.vertices))
    plan = shapely.union_all(shapely.polygons(sheet.triangles[..., :2]))
    assert plan.area == pytest.approx(plan.convex_hull.area)
    assert all(
        shapely.contains_xy(plan, *m.vertices[:, :2].T).all()
        for m in meshes.values()
        if m is not sheet
    )
    for thing in scene.site.things:
        solid = meshes[f"{thing.class_name}-{thing.id}"]
        solid.merge_vertices(merge_tex=True, digits_vertex=4)
        heights = solid.vertices[:, 2] - ground.height(solid.vertices)
        assert solid.is_volume
        assert [heights.min(), heights.max()] == pytest.approx([0, thing.size[2]], abs=0.15)
        if thing.class_name == "tree":
            assert np.ptp(solid.vertices[heights < 0.3, :2], axis=0).max() < thing.size[0] / 3


def test_unseen_sides_have_their_buildings_plain_colour():
    street = render_street(0, (400, 300), layout="frontal", weather="overcast", bare=True)
    mesh, building = street.scene.mesh, np.bincount(street.building_map.ravel())[1:].argmax()
    backs = [
        n
        for n in mesh.nodes
        if (n.building, n.kind, n.evidence) == (building, "wall", Evidence.ASSUMED)
    ]
    x, y = (np.vstack([node.uv for node in backs]) * mesh.texture.shape[1::-1]).astype(int).T
    seen = street.pixels[(street.building_map == building + 1) & (street.regions == Region.WALL)]
    assert abs(mesh.texture[y, x] - np.median(seen, axis=0)).max() < 20


def test_a_flat_wall_is_two_triangles_that_face_the_camera():
    scene = scene_of(Plane(FACING, 12.0))
    assert [node.name for node in scene.mesh.nodes] == ["wall-0"]
    np.testing.assert_allclose(unit(area_vectors(triangles_of(scene))), [FACING] * 2, atol=1e-6)


def test_windows_are_their_own_faces_and_tile_the_wall_even_where_they_overlap():
    boxes = [(40, 40, 80, 100), (60, 60, 120, 120), (200, 40, 240, 100), (300, 40, 340, 100)]
    scene = scene_of(Plane(FACING, 13.0), objects=[thing("window", b) for b in boxes])
    assert [node.name for node in scene.mesh.nodes] == [
        "wall-0",
        *(f"window-{i}" for i in range(4)),
    ]
    assert len(scene.mesh.nodes[3].faces) == 2
    assert scene.to_trimesh().area == pytest.approx(16 * 12)


@pytest.mark.parametrize(
    "form",
    [
        Plane.through(np.array([-2, 0, 3.0]), np.array([1, 0, -0.5])),
        Extrusion(UP, np.array([[6, 0, 9.0], [0, 0, 4], [-9, 0, 12]]), smooth=False),
        Relief((-0.7, -0.5, 0.7, 0.5), np.array([[4, 9.0], [5, 12]])),
    ],
)
def test_textures_do_not_swim(form):
    x, y = np.meshgrid(np.arange(320), np.arange(240))
    waves = 128 + 100 * np.sin(np.dstack([x, y, x + y]) / 10)  # 10 levels a pixel at most
    scene = scene_of(form, (0, 0, 240, 240), pixels=waves.astype(np.uint8))
    pixels = np.random.default_rng(0).integers(2, 238, size=(300, 2))
    errors = abs(cast(scene, pixels + 0.5)[1] - waves[pixels[:, 1], pixels[:, 0]])
    assert errors.max() < 20
    assert errors.mean() < 3


def test_an_unknown_object_is_a_rounded_solid_and_the_wall_behind_it_is_filled_in():
    pixels = np.full((240, 320, 3), 200, np.uint8)
    pixels[140:150] = 90  # a plinth
    pixels[99:181, 99:221] = (255, 0, 0)  # a little larger than its outline
    standing = thing("statue", (100, 100, 220, 180), Plane(FACING, 8.0))
    scene = scene_of(Plane(FACING, 15.0), objects=[standing], pixels=pixels)
    solid = scene.to_trimesh().geometry["statue-0"]
    solid.merge_vertices(merge_tex=True, digits_vertex=4)
    assert solid.is_volume
    assert 1 < solid.extents[1] < 2.5
    assert cast(scene, np.array([[161.0, 133]]))[0] == pytest.approx(8)

    colours = cast(scene, np.array([[160.0, 115], [160, 145], [100, 170]]), scene.mesh.nodes[:1])[1]
    np.testing.assert_allclose(colours, [[200] * 3, [90] * 3, [200] * 3], atol=15)


@pytest.mark.parametrize("form", [Plane(FACING, 9.0), Relief((-1, -1, 1, 1), np.full((2, 2), 9.0))])
def test_scraps_of_a_free_surface_are_left_out(form):
    outline = polygons(box(10, 10, 100, 100) | box(200, 200, 205, 205))
    surface = Surface(0, "other", form, outline, FACING, 1.0, Evidence.INFERRED)
    scene = from_surfaces(Photo(np.zeros((240, 320, 3), np.uint8)), CAMERA, [surface])
    assert CAMERA.project(triangles_of(scene)).max() == pytest.approx(100)


def test_a_crown_behind_a_house_is_a_solid_with_a_trunk_and_a_hovering_scrap_is_left_out():
    given = {"layout": "frontal", "storeys": 2, "pitch_deg": 0, "focal": 300, "bare": True}
    scene = render_street(0, (400, 300), **given).scene

    def leaves(id, bounds, depth):
        form = Plane(FACING, depth)
        return Surface(id, "other", form, box(*bounds), FACING, 1.0, Evidence.ASSUMED, porous=True)

    free = leaves(900, (150, 5, 230, 50), 50.0), leaves(901, (20, 5, 40, 25), 8.0)
    scene = scene.updated(free_surfaces=free)
    meshes = scene.to_trimesh().geometry
    assert "vegetation-901" not in meshes
    crown = meshes["vegetation-900"]
    crown.merge_vertices(merge_tex=True, digits_vertex=4)
    assert crown.is_volume
    assert (crown.vertices[:, 2] - scene.site.ground.height(crown.vertices)).min() < 0.1


@pytest.mark.parametrize("sky", [(235, 235, 240), (70, 130, 220)])
def test_sky_that_is_mixed_into_a_crowns_pixels_is_taken_out(sky):
    leaf, shares = (
        np.array([50.0, 80, 25]),
        np.random.default_rng(0).uniform(0, 1, (60, 60, 1)) ** 4,
    )
    image = (leaf + shares * (sky - leaf)).astype(np.uint8)
    found = leaves_only(image, np.full((60, 60), 255, np.uint8), leaf)
    assert (found[..., 2] < 0.7 * found[..., 1]).all()
    assert np.median(found, axis=(0, 1)) == pytest.approx(leaf, abs=20)


def test_the_flank_of_a_slender_crown_is_not_streaked():
    source = source_of(scene_of(Plane(FACING, 50.0)))
    centre, halves = source.scene.pose.to_world(np.array([0, 0, 30.0])), np.array([1, 1, 8.0])
    turns = np.radians([70, 85])  # from the side that faces the camera
    ring = np.column_stack([np.sin(turns), -np.cos(turns), [0.4, 0.4]])
    uv = crown_uv(source, centre + halves * ring, centre, halves, np.zeros(2), np.array([320, 240]))
    assert np.ptp(uv[:, 0]) * 320 > 0.4 * np.ptp(turns) * CAMERA.focal / 30


def test_the_ground_ends_at_a_sensible_distance():
    scene = scene_of(Plane(UP, 1.6), (0, 110, 320, 240), "ground")
    assert triangles_of(scene)[..., 2].max() == pytest.approx(60, abs=0.01)
    assert len(triangles_of(scene)) < 30


def test_no_triangle_bridges_a_depth_jump_in_a_relief():
    depths = np.where(np.arange(200) < 97, 5.0, 20.0) * np.ones((2, 1))
    scene = scene_of(Relief((-0.7, -0.5, 0.7, 0.5), depths), kind="other")
    assert np.ptp(triangles_of(scene)[..., 2], axis=1).max() < 1


@pytest.mark.parametrize(
    ("form", "bounds"),
    [
        (Plane(UP, 1.6), (0, 0, 320, 100)),  # no ray meets it
        (Plane(np.array([1.0, 0, 0]), 0.0), (0, 0, 320, 240)),  # edge-on
        (Plane(FACING, 5.0), (400, 0, 500, 240)),  # outside the photo
    ],
)
def test_a_surface_that_cannot_be_seen_has_no_node(form, bounds):
    assert scene_of(form, bounds).mesh.nodes == ()

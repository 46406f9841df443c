from dataclasses import replace

import numpy as np
import pytest
import shapely

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import polygons
from sceneshape.core.photo import Photo
from sceneshape.estimation.repeats.focal import focal_of_copies
from sceneshape.estimation.repeats.sheets import fit_elements, group_elements
from sceneshape.estimation.repeats.textures import place_repeats
from sceneshape.model.surface import Surface
from sceneshape.perception.frames import boxes_of_frames, parts_of_frames
from sceneshape.perception.repeats.matching import aligned
from sceneshape.scene import Scene
from sceneshape.synthetic.free_surfaces import from_surfaces
from sceneshape.synthetic.repeats import render_repeats

CAMERA = Camera.from_angles(640, 480, 600)
FRONTAL, UP = np.array([0, 0, -1.0]), CAMERA.up
BLANK = Photo(np.full((480, 640, 3), 128, np.uint8))


def degrees(a, b):
    return np.degrees(np.arccos(np.clip(np.vecdot(a, b), -1, 1)))


def tiles(normal, middle=(0, 0, 10), count=(6, 5), facing=None, noise=0.0, seed=0):
    """The frames of tiles 0.5 by 0.4 m, a metre apart on a plane; `facing` tilts them out of it."""

    def axes(normal):
        across = unit(np.cross(normal, [0, -1, 0.01]))
        return np.array([across, np.cross(across, normal)])

    places = np.array([*np.ndindex(count)]) - (np.array(count) - 1) / 2
    centres = middle + places @ axes(normal)
    halves = axes(normal if facing is None else facing) * [[0.25], [0.2]]
    sides = [(CAMERA.project(centres + h) - CAMERA.project(centres - h)) / 2 for h in halves]
    frames = np.stack([*sides, CAMERA.project(centres)], axis=-1)
    return frames + np.random.default_rng(seed).normal(0, noise, frames.shape)


def detections_of(frames):
    found = Detections.from_boxes(["tile"] * len(frames), boxes_of_frames(frames))
    return replace(found, poses=np.zeros(len(frames), int), parts=parts_of_frames(frames))


def scene_of(*surfaces, photo=BLANK, camera=CAMERA):
    return Scene.of(from_surfaces(photo, camera, surfaces))


def with_repeats(scene, found):
    return place_repeats(aligned(scene.photo, found), scene).added_to(scene)


def measured(kind, plane, box=(0, 0, 640, 480)):
    outline = polygons(shapely.box(*box))
    return Surface(0, kind, plane, outline, plane.normal, 0.5, Evidence.MEASURED, outline)


@pytest.mark.parametrize("normal", [(0, 0, -1), (1, 0, -1), (-0.5, 0.9, -1), (0.2, -1.7, -1)])
def test_exact_tiles_give_their_plane_and_it_is_flat(normal):
    fit = fit_elements(tiles(unit(normal)), CAMERA, FRONTAL, aligned=True)
    assert degrees(fit.sheet.normal, unit(normal)) < 0.2
    assert not fit.curved


def test_panels_that_are_tilted_out_of_their_plane_give_the_plane():
    normal = unit([0, -1, -0.7])
    fit = fit_elements(
        tiles(normal, facing=unit([0.3, -0.3, -1]), noise=0.05), CAMERA, FRONTAL, True
    )
    assert fit.stance == "tilted"
    assert degrees(fit.sheet.normal, normal) < 1.5


def test_globes_under_a_ceiling_give_it_by_their_sizes_alone():
    centres = np.array([[x, -2, z] for x in (-2, 0, 2) for z in (6, 8, 11, 15)])
    radii = CAMERA.focal * 0.2 / centres[:, 2]
    frames = np.dstack([radii[:, None, None] * np.eye(2), CAMERA.project(centres)])
    frames += np.random.default_rng(0).normal(0, 0.1, frames.shape)
    fit = fit_elements(frames, CAMERA, FRONTAL, aligned=True)
    assert degrees(fit.sheet.normal, -UP) < 2


def test_error_bars_hold_the_truth_and_noise_bends_no_plane():
    normal = unit([0.6, 0.3, -1])
    fits = [
        fit_elements(tiles(normal, count=(4, 4), noise=0.3, seed=seed), CAMERA, FRONTAL, True)
        for seed in range(20)
    ]
    errors = np.array([degrees(f.sheet.normal, normal) / np.degrees(f.sigma_rad) for f in fits])
    assert (errors < 2.15).mean() >= 0.8
    assert np.median(errors) > 0.3  # the bars allow for misfit, which plain noise does not have
    assert not any(fit.curved for fit in fits)


def test_mismatches_drop_out():
    frames = tiles(unit([1, 0, -1]), noise=0.05)
    frames[[3, 11, 20], :, :2] *= 1.4
    fit = fit_elements(frames, CAMERA, FRONTAL, aligned=True)
    assert np.flatnonzero(~fit.inliers).tolist() == [3, 11, 20]
    assert degrees(fit.sheet.normal, unit([1, 0, -1])) < 0.5


def test_tiles_round_a_corner_are_two_textures():
    normals = unit([[-1, 0, -1], [0.8, 0, -1]])
    frames = np.vstack(
        [tiles(n, (2.2 * np.sign(n[0]), 0, 10), (4, 4), noise=0.05) for n in normals]
    )
    groups = group_elements(frames, CAMERA, lambda _: FRONTAL, aligned=True)
    groups.sort(key=lambda group: group[0].min())
    assert [rows.tolist() for rows, _ in groups] == [[*range(16)], [*range(16, 32)]]
    assert degrees(np.array([fit.sheet.normal for _, fit in groups]), normals).max() < 1


def test_one_row_of_plain_boxes_leaves_its_surface_assumed():
    boxes = boxes_of_frames(tiles(unit([1, 0, -1]), count=(7, 1)))
    (surface,) = with_repeats(scene_of(), Detections.from_boxes(["a"] * 7, boxes)).surfaces
    assert surface.evidence == Evidence.ASSUMED
    assert surface.normal_sigma_deg > 15
    assert degrees(surface.normal, unit([1, 0, -1])) < 10  # it is taken to be upright


def test_tiles_on_a_measured_wall_join_it_and_get_their_size():
    plane = Plane.through(np.array([0, 0, 10.0]), np.array([0.5, 0, -1]))
    scene = with_repeats(scene_of(measured("wall", plane)), detections_of(tiles(plane.normal)))
    assert len(scene.surfaces) == 1
    assert [(t.class_name, t.surface) for t in scene.textures] == [("tile", 0)]
    assert np.array([thing.size for thing in scene.objects]) / (0.5, 0.4) == pytest.approx(1, 0.01)


def test_a_slanted_board_gets_its_own_surface_in_front_of_the_wall():
    normal, wall = unit([0, -1, -1]), measured("wall", Plane(FRONTAL, 30))
    scene = with_repeats(scene_of(wall), detections_of(tiles(normal)))
    board = scene.surface(scene.textures[0].surface)
    assert (board.kind, board.evidence) == ("other", Evidence.MEASURED)
    assert degrees(scene.normals[240, 320], normal) < 0.5
    assert 27 < max(thing.position[2] for thing in scene.objects) < 30


def test_boxes_of_all_sizes_do_not_overrule_the_wall_behind_them():
    rng = np.random.default_rng(0)
    corners = rng.uniform(50, 400, (15, 2))
    sides = (10 + corners[:, 1:] / 8) * rng.lognormal(0, 0.35, (15, 1))
    found = Detections.from_boxes(["a"] * 15, np.hstack([corners, corners + sides]))
    scene = with_repeats(scene_of(measured("wall", Plane(FRONTAL, 30))), found)
    assert len(scene.surfaces) == 1
    assert [texture.surface for texture in scene.textures] == [0]


def test_an_uncertain_focal_length_widens_the_error_bar():
    found = detections_of(tiles(unit([1, 0, -1])))
    cameras = CAMERA, replace(CAMERA, focal_sigma=0.3)
    known, unknown = (with_repeats(scene_of(camera=c), found).surfaces[0] for c in cameras)
    assert known.normal_sigma_deg < 1 < 7 < unknown.normal_sigma_deg


def test_plain_boxes_on_the_ground_stand_on_it():
    rng = np.random.default_rng(0)
    feet = np.c_[rng.uniform(-3, 3, 12), np.full(12, 2.0), rng.uniform(8, 20, 12)]
    corners = [CAMERA.project(feet + offset) for offset in ([-0.3, -0.8, 0], [0.3, 0, 0])]
    ground = measured("ground", Plane(UP, 2), (0, 241, 640, 480))
    scene = with_repeats(scene_of(ground), Detections.from_boxes(["swan"] * 12, np.hstack(corners)))
    assert len(scene.surfaces) == len(scene.textures) == 1
    assert np.array([thing.position for thing in scene.objects]) == pytest.approx(feet)
    assert [thing.id for thing in scene.site.things] == [*range(12)]
    assert all(thing.geometry and not thing.outline.is_empty for thing in scene.objects)


def test_too_few_objects_have_no_texture_and_doubtful_ones_are_not_accepted():
    boxes = [[10, 10, 40, 40], [100, 10, 130, 40], [200, 10, 230, 40]]
    found = Detections.from_boxes(["a", "a", "b"], boxes, [0.9, 0.2, 0.9])
    scene = with_repeats(scene_of(), found)
    assert (scene.textures, scene.surfaces) == ((), ())
    assert [thing.accepted for thing in scene.objects] == [True, False, True]
    assert with_repeats(scene, Detections.empty()).objects == scene.objects


def test_boxes_that_coincide_give_a_finite_scene():
    scene = with_repeats(scene_of(), Detections.from_boxes(["a"] * 6, [[50, 50, 90, 90]] * 6))
    assert len(scene.objects) == 6
    assert np.isfinite([thing.position for thing in scene.objects]).all()
    assert all(surface.evidence == Evidence.ASSUMED for surface in scene.surfaces)


@pytest.mark.parametrize(
    ("seed", "shape", "label"),
    [(0, "plane", "flat"), (1, "convex", "ridge"), (8, "concave", "valley")],
)
def test_a_users_boxes_give_a_rendered_surface(seed, shape, label):
    truth = render_repeats(seed, shape)
    boxes = truth.boxes[truth.clear].round()
    found = Detections.from_boxes(["badge"] * len(boxes), boxes)
    scene = with_repeats(scene_of(photo=truth.photo, camera=truth.camera), found)
    x, y = truth.centres[truth.clear].astype(int).T
    assert [surface.shape for surface in scene.surfaces] == [label]
    assert degrees(scene.normals[y, x], truth.normals[truth.clear]).mean() < 1


@pytest.mark.parametrize("seed", range(6))
def test_any_boxes_give_one_object_each_and_finite_maps(seed):
    rng = np.random.default_rng(seed)
    count, photo = int(rng.integers(1, 40)), Photo(rng.integers(0, 255, (480, 640, 3), np.uint8))
    corners = rng.uniform(0, (630, 470), (count, 2))
    boxes = np.hstack([corners, corners + rng.lognormal(3, 1.5, (count, 2))]).clip(
        0, (640, 480) * 2
    )
    found = Detections.from_boxes(rng.choice(["a", "b"], count), boxes, rng.random(count))
    ground = measured("ground", Plane(UP, 2), (0, 241, 640, 480))
    scene = with_repeats(scene_of(ground, photo=photo), found)
    assert sorted(thing.score for thing in scene.objects) == sorted(found.scores)
    assert np.isfinite([[*thing.position, *thing.size] for thing in scene.objects]).all()
    assert (scene.depth[250:] > 0).all()


def test_copies_round_a_cylinder_give_the_focal_length_and_those_on_a_plane_do_not():
    truth = render_repeats(1, "convex")
    boxes = truth.boxes[truth.clear]
    found = aligned(truth.photo, Detections.from_boxes(["badge"] * len(boxes), boxes))
    focal, sigma = focal_of_copies(found, truth.photo.size)
    assert abs(focal / truth.camera.focal - 1) < 2 * sigma < 0.1
    assert focal_of_copies(detections_of(tiles(unit([1, 0.4, -1]), noise=0.05)), (640, 480)) is None

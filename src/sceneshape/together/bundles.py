"""Poses, lenses and points of the photos that connect: from pycolmap, or from a COLMAP model."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pycolmap

from sceneshape.core.arrays import Array, lookup, unit
from sceneshape.core.camera import Camera, quarter_turn
from sceneshape.core.errors import InputError
from sceneshape.core.forms import FAR
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.lens import FOCAL
from sceneshape.inputs.colmap import best_named
from sceneshape.together.lenses import SharedLens, mount, seen_through
from sceneshape.together.matching import Features, Matches, matched_scale

log = logging.getLogger(__name__)

FEWEST_MATCHES = 20  # that agree with one epipolar geometry, for two photos to count as a pair
FEWEST_POINTS = 25  # of a photo in a bundle
MOST_ERROR = 2.0  # pixels, at the size at which photos are matched
LEAST_PARALLAX_DEG = 4.0  # of the first pair
SELF_CALIBRATING = 3  # photos from which their lens is refined
MOST_TILT_DEG = 10.0  # between a photo's own up and the bundle's, beyond which it is misplaced
MOST_STARTS = 3
DEPTH_SIDE, REVERSED = 160, 0.05  # pixels of a photo's own depth; a share of depth that counts
EXIF_TURNS = {3: 2, 6: 3, 8: 1}  # quarter turns of the stored pixels, by the orientation tag


@dataclass(frozen=True, eq=False)
class Station:
    """One photo of a bundle. The bundle's frame has Z up, and no particular unit."""

    camera: Camera
    pose: Pose
    points: Array  # (N, 3) those that it sees
    pixels: Array  # (N, 2) where it does
    tracks: Array  # (N,) the points' ids in the bundle


Bundle = dict[int, Station]  # by the photo's number


def find_bundles(
    scenes: Sequence[Reconstruction],
    lenses: Sequence[SharedLens],
    shots: Sequence[int],
    features: Sequence[Features],
    matches: Matches,
) -> list[Bundle]:
    """Incremental structure from motion, from what the single views say of the lenses.

    The views of one shot, which is a panorama, are one image on the sphere to pycolmap.
    """
    with TemporaryDirectory() as folder, _quiet():
        path = Path(folder, "matches.db")
        with pycolmap.Database.open(path) as database:
            firsts = _fill(database, scenes, lenses, shots, features, matches)
        attempts: list[list[Bundle]] = []
        start = None
        for _ in range(MOST_STARTS):
            models = _models(path, lenses, start)
            found = [_bundle(own, scenes, lenses, shots, features, firsts) for own in models]
            attempts.append([unreversed(bundle, scenes) for bundle in found])
            posed, kept = ({n for own in each for n in own} for each in (found, attempts[-1]))
            if kept == posed or not kept:
                break
            # Start again, as far from the trouble as can be.
            start = shots[max(kept, key=lambda n: min(abs(n - other) for other in posed - kept))]
            log.debug("the depths of photos %s came out reversed", sorted(posed - kept))
    best = max(attempts, key=lambda bundles: sum(map(len, bundles)))
    return [levelled(bundle, scenes) for bundle in best]


def unreversed(bundle: Bundle, scenes: Sequence[Reconstruction]) -> Bundle:
    """Without the photos whose points come nearer where their own walls recede.

    Two views of one plane have a second, false solution that looks so, and a street's fronts are
    nearly one plane.
    """
    kept = {}
    for number, station in bundle.items():
        scene = scenes[number]
        walls = scene.raster(*scene.fitted_size(DEPTH_SIDE))
        alone = lookup(walls.depth(), station.pixels, scene.photo.size)
        joint = station.pose.to_camera(station.points)[:, 2]
        usable = (alone < FAR) & (joint > 0)
        if usable.sum() >= FEWEST_POINTS:
            a, b = (np.log(x[usable] / np.median(x[usable])) for x in (alone, joint))
            if np.median(a * b) < -(REVERSED**2):
                continue
        kept[number] = station
    return kept


def _models(database: Path, lenses: Sequence[SharedLens], start: int | None) -> list[Any]:
    """pycolmap's models, the first of them grown from the shot `start` if one is named."""
    given = {number + 1 for number, lens in enumerate(lenses) if lens.given}
    for constant in (given, set(range(1, len(lenses) + 1))):
        options, folder = _mapping(constant), database.parent
        options.init_image_id1 = -1 if start is None else start + 1
        models = list(pycolmap.incremental_mapping(database, folder, folder, options).values())
        if all(_calibrated(model, lenses) for model in models):
            break
        log.debug("the matches do not determine the lens, so that of the single views is kept")
    return models


def _bundle(
    model: Any,
    scenes: Sequence[Reconstruction],
    lenses: Sequence[SharedLens],
    shots: Sequence[int],
    features: Sequence[Features],
    firsts: dict[int, int],
) -> Bundle:
    found, posed = {}, set(model.reg_image_ids())
    for number, shot in enumerate(shots):
        if shot + 1 not in posed or model.images[shot + 1].num_points3D < FEWEST_POINTS:
            continue
        image = model.images[shot + 1]
        lens = lenses[image.camera_id - 1]
        camera = lens.prior.camera
        if not lens.given:
            focal, _, _, k1 = model.cameras[image.camera_id].params.tolist()
            camera = replace(camera, focal=focal / matched_scale(camera), k1=k1)
        own, pixels = _station(model, image, camera), features[number].pixels
        rows = np.array(image.get_observation_point2D_idxs()) - firsts[number]
        kept = (rows >= 0) & (rows < len(pixels))
        pose = Pose(own.pose.rotation @ mount(scenes[number].photo), own.pose.position)
        found[number] = Station(
            camera, pose, own.points[kept], pixels[rows[kept]], own.tracks[kept]
        )
    return found


def read_bundle(
    folder: Path, names: Sequence[str], scenes: Sequence[Reconstruction], turns: Sequence[int]
) -> Bundle:
    """The photos of these names in a user's model. The scenes have its lenses, and are upright."""
    try:
        with _quiet():
            model = pycolmap.Reconstruction(folder)
    except (ValueError, RuntimeError, IndexError) as error:
        raise InputError(f"{folder}: not a whole COLMAP model with images and points") from error
    ids, found = {model.images[id].name: id for id in model.reg_image_ids()}, {}
    named = 0
    for number, (name, scene) in enumerate(zip(names, scenes, strict=True)):
        if len(own := best_named(ids, name)) == 1:
            named += 1
            station = _station(model, model.images[ids[own.pop()]], scene.camera)
            # COLMAP works on the stored pixels.
            turn = quarter_turn(turns[number] + EXIF_TURNS.get(scene.photo.exif_orientation, 0))
            pose = Pose(station.pose.rotation @ turn.T, station.pose.position)
            if len(station.points) >= FEWEST_POINTS:
                found[number] = replace(station, pose=pose)
    if named > 1 and len(found) < 2:
        raise InputError(
            f"{folder}: fewer than two of the photos have {FEWEST_POINTS} points in this model."
            " Add points with `colmap point_triangulator`, or leave out --camera"
        )
    return levelled(found, scenes)


def levelled(bundle: Bundle, scenes: Sequence[Reconstruction]) -> Bundle:
    """With Z against the gravity that the single views agree on, and without those that do not."""
    if len(bundle) < 2:
        return {}
    ups = np.array(
        [
            own.pose.rotation @ seen_through(scenes[n].camera.up, scenes[n].camera, own.camera)
            for n, own in bundle.items()
        ]
    )
    sigmas = np.hypot([scenes[n].camera.up_sigma_deg for n in bundle], 0.3)
    up = unit(np.median(ups, axis=0))
    for _ in range(5):
        tilts = np.degrees(np.arccos((ups @ up).clip(-1, 1)))
        up = unit(1 / (sigmas**2 + tilts**2 / 4) @ ups)
    east = unit(np.cross(np.eye(3)[abs(up).argmin()], up))
    level, sigma = np.array([east, np.cross(up, east), up]), float((sigmas**-2).sum() ** -0.5)
    kept = {}
    for (number, own), tilt in zip(bundle.items(), tilts - 2 * sigmas, strict=True):
        pose = Pose(level @ own.pose.rotation, level @ own.pose.position)
        camera = replace(own.camera, up=pose.rotation[2], up_sigma_deg=sigma)
        if tilt < MOST_TILT_DEG:
            kept[number] = replace(own, camera=camera, pose=pose, points=own.points @ level.T)
    return kept if len(kept) > 1 else {}


def _fill(
    database: Any,
    scenes: Sequence[Reconstruction],
    lenses: Sequence[SharedLens],
    shots: Sequence[int],
    features: Sequence[Features],
    matches: Matches,
) -> dict[int, int]:
    """Returns the row at which each view's features start among those of its shot."""
    cameras, pixels, firsts = {}, dict[int, Array](), {}
    for id, lens in enumerate(lenses, start=1):
        own, sphere = lens.prior.camera, bool(scenes[lens.photos[0]].photo.exact_focal_px)
        database.write_camera(camera := _colmap_camera(id, own, sphere), use_camera_id=True)
        for number in lens.photos:
            shot, seen = shots[number], features[number].pixels * matched_scale(own)
            if sphere:
                rays = own.rays(features[number].pixels) @ mount(scenes[number].photo).T
                seen = camera.img_from_cam(rays)
            before = pixels.get(shot, seen[:0])
            cameras[shot], pixels[shot], firsts[number] = (
                camera,
                np.vstack([before, seen]),
                len(before),
            )
    for shot, camera in cameras.items():
        image = pycolmap.Image(name=str(shot), camera_id=camera.camera_id, image_id=shot + 1)
        database.write_image(image, use_image_id=True)
        database.write_keypoints(shot + 1, pixels[shot].astype(np.float32))
    between: dict[tuple[int, int], list[Array]] = {}
    for (i, j), pairs in matches.items():
        between.setdefault((shots[i], shots[j]), []).append(np.add(pairs, (firsts[i], firsts[j])))
    options = pycolmap.TwoViewGeometryOptions(min_num_inliers=FEWEST_MATCHES)
    options.ransac.mergedict({"max_error": MOST_ERROR, "max_num_trials": 2000, "random_seed": 0})
    for (i, j), parts in between.items():
        if len(pairs := np.vstack(parts).astype(np.uint32)) >= FEWEST_MATCHES:
            geometry = pycolmap.estimate_two_view_geometry(
                cameras[i], pixels[i], cameras[j], pixels[j], pairs, options
            )
            log.debug("photos %d, %d: %d of %d", i, j, len(geometry.inlier_matches), len(pairs))
            database.write_two_view_geometry(i + 1, j + 1, geometry)
    return firsts


def _colmap_camera(id: int, camera: Camera, sphere: bool) -> Any:
    scale, model = matched_scale(camera), "EQUIRECTANGULAR" if sphere else "SIMPLE_RADIAL"
    size = round(camera.width * scale), round(camera.height * scale)
    params = [*np.multiply([camera.focal, *camera.centre], scale), camera.k1]
    if sphere:
        half = round(np.pi * camera.focal * scale)
        size, params = (2 * half, half), [2 * half, half]
    return pycolmap.Camera(
        camera_id=id,
        model=model,
        width=size[0],
        height=size[1],
        params=params,
        has_prior_focal_length=True,
    )


def _mapping(constant_cameras: set[int]) -> Any:
    options = pycolmap.IncrementalPipelineOptions(
        min_num_matches=FEWEST_MATCHES,
        min_model_size=2,
        init_num_trials=20,
        extract_colors=False,
        structure_less_registration_fallback=False,
        num_threads=1,  # with more, its result differs from run to run
        random_seed=0,
        constant_cameras=constant_cameras,
        ba_local_max_num_iterations=12,
        ba_global_max_num_iterations=30,
        ba_global_max_refinements=2,
    )
    options.mapper.mergedict(
        {
            "init_min_num_inliers": 4 * FEWEST_POINTS,
            "init_min_tri_angle": 2 * LEAST_PARALLAX_DEG,
            "init_max_forward_motion": 1.0,  # as down a street
            "abs_pose_min_num_inliers": FEWEST_POINTS,
            "abs_pose_max_error": 3 * MOST_ERROR,
            "abs_pose_refine_focal_length": False,
            "abs_pose_refine_extra_params": False,
            "filter_max_reproj_error": MOST_ERROR,
        }
    )
    options.triangulation.ignore_two_view_tracks = False
    return options


def _calibrated(model: Any, lenses: Sequence[SharedLens]) -> bool:
    """Whether enough photos refined each lens, to a focal length that the single views allow."""
    ids = [model.images[id].camera_id for id in model.reg_image_ids()]
    for id in (id for id in set(ids) if not lenses[id - 1].given):
        prior = lenses[id - 1].prior
        focal = model.cameras[id].params[0] / matched_scale(prior.camera)
        change = abs(np.log(focal / prior.camera.focal))
        if change > 1e-9 and (len(ids) < SELF_CALIBRATING or change > 4 * prior.sigmas[FOCAL]):
            return False
    return True


def _station(model: Any, image: Any, camera: Camera) -> Station:
    matrix, seen = image.cam_from_world().inverse().matrix(), image.get_observation_points2D()
    return Station(
        camera,
        Pose(matrix[:, :3], matrix[:, 3]),
        np.reshape([model.points3D[own.point3D_id].xyz for own in seen], (-1, 3)),
        np.reshape([own.xy for own in seen], (-1, 2)),
        np.array([own.point3D_id for own in seen], int),
    )


@contextmanager
def _quiet() -> Iterator[None]:
    level, pycolmap.logging.minloglevel = pycolmap.logging.minloglevel, 3
    try:
        yield
    finally:
        pycolmap.logging.minloglevel = level

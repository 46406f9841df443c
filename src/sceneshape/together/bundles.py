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

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera, quarter_turn
from sceneshape.core.errors import InputError
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.inputs.colmap import best_named
from sceneshape.together.lenses import Lens, up_through
from sceneshape.together.matching import LONG_SIDE, Features, Matches

log = logging.getLogger(__name__)

FEWEST_MATCHES = 20  # that agree with one epipolar geometry, for two photos to count as a pair
FEWEST_POINTS = 25  # of a photo in a bundle
MOST_ERROR = 2.0  # pixels, at the size at which photos are matched
LEAST_PARALLAX_DEG = 4.0  # of the first pair
SELF_CALIBRATING = 3  # photos from which their lens is refined
MATCHED_FOCAL_SIGMA = 0.015
MOST_TILT_DEG = 10.0  # between a photo's own up and the bundle's, beyond which it is misplaced
EXIF_TURNS = {3: 2, 6: 3, 8: 1}  # quarter turns of the stored pixels, by the orientation tag


@dataclass(frozen=True, eq=False)
class Station:
    """One photo of a bundle. The bundle's frame has Z up, and no particular unit."""

    camera: Camera
    pose: Pose
    points: Array  # (N, 3) those that it sees


Bundle = dict[int, Station]  # by the photo's number


def find_bundles(
    scenes: Sequence[Reconstruction],
    lenses: Sequence[Lens],
    features: Sequence[Features],
    matches: Matches,
) -> list[Bundle]:
    """Incremental structure from motion, from what the single views say of the lenses."""
    with TemporaryDirectory() as folder, _quiet():
        path = Path(folder, "matches.db")
        with pycolmap.Database.open(path) as database:
            _fill(database, lenses, features, matches)
        given = {number + 1 for number, lens in enumerate(lenses) if lens.given}
        everything = set(range(1, len(lenses) + 1))
        models = pycolmap.incremental_mapping(path, folder, folder, _mapping(given)).values()
        if not all(_calibrated(model, lenses) for model in models):
            log.debug("the matches do not determine the lens, so that of the single views is kept")
            models = pycolmap.incremental_mapping(
                path, folder, folder, _mapping(everything)
            ).values()
    bundles = []
    for model in models:
        found = {}
        for image in (model.images[id] for id in model.reg_image_ids()):
            lens = lenses[image.camera_id - 1].camera
            focal, _, _, k1 = model.cameras[image.camera_id].params.tolist()
            if not np.isclose(focal := focal / _scale(lens), lens.focal):
                lens = replace(lens, focal=focal, k1=k1, focal_source="estimated")
                lens = replace(lens, focal_sigma=MATCHED_FOCAL_SIGMA)
            found[image.image_id - 1] = _station(model, image, lens)
        bundles.append(levelled(found, scenes))
    return bundles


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
    for number, (name, scene) in enumerate(zip(names, scenes, strict=True)):
        if len(own := best_named(ids, name)) == 1:
            station = _station(model, model.images[ids[own.pop()]], scene.camera)
            # COLMAP works on the stored pixels.
            turn = quarter_turn(turns[number] + EXIF_TURNS.get(scene.photo.exif_orientation, 0))
            pose = Pose(station.pose.rotation @ turn.T, station.pose.position)
            found[number] = replace(station, pose=pose)
    return levelled(found, scenes)


def levelled(bundle: Bundle, scenes: Sequence[Reconstruction]) -> Bundle:
    """With Z against the gravity that the single views agree on, and without those that do not."""
    bundle = {n: own for n, own in bundle.items() if len(own.points) >= FEWEST_POINTS}
    if len(bundle) < 2:
        return {}
    ups = np.array(
        [own.pose.rotation @ up_through(scenes[n].camera, own.camera) for n, own in bundle.items()]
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
            kept[number] = Station(camera, pose, own.points @ level.T)
    return kept if len(kept) > 1 else {}


def _scale(camera: Camera) -> float:
    return min(LONG_SIDE / max(camera.width, camera.height), 1.0)


def _fill(
    database: Any, lenses: Sequence[Lens], features: Sequence[Features], matches: Matches
) -> None:
    cameras, pixels = {}, {}
    for id, lens in enumerate(lenses, start=1):
        own, scale = lens.camera, _scale(lens.camera)
        camera = pycolmap.Camera(
            camera_id=id,
            model="SIMPLE_RADIAL",
            width=round(own.width * scale),
            height=round(own.height * scale),
            params=[*np.multiply([own.focal, *own.centre], scale), own.k1],
            has_prior_focal_length=True,
        )
        database.write_camera(camera, use_camera_id=True)
        for number in lens.photos:
            cameras[number], pixels[number] = camera, features[number].pixels * scale
            image = pycolmap.Image(name=str(number), camera_id=id, image_id=number + 1)
            database.write_image(image, use_image_id=True)
            database.write_keypoints(number + 1, pixels[number].astype(np.float32))
    options = pycolmap.TwoViewGeometryOptions(min_num_inliers=FEWEST_MATCHES)
    options.ransac.mergedict({"max_error": MOST_ERROR, "max_num_trials": 2000, "random_seed": 0})
    for (i, j), pairs in matches.items():
        if len(pairs) >= FEWEST_MATCHES:
            geometry = pycolmap.estimate_two_view_geometry(
                cameras[i], pixels[i], cameras[j], pixels[j], pairs.astype(np.uint32), options
            )
            log.debug("photos %d, %d: %d of %d", i, j, len(geometry.inlier_matches), len(pairs))
            database.write_two_view_geometry(i + 1, j + 1, geometry)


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
            "abs_pose_min_num_inliers": FEWEST_POINTS,
            "abs_pose_max_error": 3 * MOST_ERROR,
            "abs_pose_refine_focal_length": False,
            "abs_pose_refine_extra_params": False,
            "filter_max_reproj_error": MOST_ERROR,
        }
    )
    options.triangulation.ignore_two_view_tracks = False
    return options


def _calibrated(model: Any, lenses: Sequence[Lens]) -> bool:
    """Whether enough photos refined each lens, to a focal length that the single views allow."""
    ids = [model.images[id].camera_id for id in model.reg_image_ids()]
    for id in set(ids):
        lens = lenses[id - 1].camera
        change = abs(np.log(model.cameras[id].params[0] / _scale(lens) / lens.focal))
        if change > 1e-9 and (len(ids) < SELF_CALIBRATING or change > 4 * lens.focal_sigma):
            return False
    return True


def _station(model: Any, image: Any, camera: Camera) -> Station:
    matrix = image.cam_from_world().inverse().matrix()
    points = [model.points3D[seen.point3D_id].xyz for seen in image.get_observation_points2D()]
    return Station(camera, Pose(matrix[:, :3], matrix[:, 3]), np.reshape(points, (-1, 3)))


@contextmanager
def _quiet() -> Iterator[None]:
    level, pycolmap.logging.minloglevel = pycolmap.logging.minloglevel, 3
    try:
        yield
    finally:
        pycolmap.logging.minloglevel = level

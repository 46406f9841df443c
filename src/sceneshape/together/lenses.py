"""Which photos share a lens, and what their single views say of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array, unit, weighted_median
from sceneshape.core.camera import Camera, level_rotation
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.lens import FOCAL, CameraPrior, camera_prior
from sceneshape.options import Options

LEAST_SIGMA = 0.03  # of the focal length: single views share some of their errors
ZOOMED = 4.0  # standard deviations from the others, beyond which a photo has a lens of its own


@dataclass(frozen=True, eq=False)
class SharedLens:
    prior: CameraPrior  # its pitch and roll mean nothing
    photos: tuple[int, ...]

    @property
    def given(self) -> bool:
        return not self.prior.sigmas[FOCAL]


def shared_lenses(scenes: Sequence[Reconstruction], options: Sequence[Options]) -> list[SharedLens]:
    """Photos of one size and one tagged or given focal length share a lens, unless they differ."""
    groups: dict[object, list[int]] = {}
    for number, scene in enumerate(scenes):
        camera, photo = scene.camera, scene.photo
        given = camera.focal_source == "given"
        key = photo.size, photo.content, round(camera.focal if given else photo.exif_focal_px or 0)
        groups.setdefault((*key, given, photo.exact_focal_px), []).append(number)
    lenses, waiting = [], list(groups.values())
    while waiting:
        numbers = np.array(waiting.pop(0))
        logs, sigmas = _focals([scenes[n].camera for n in numbers])
        middle = abs(logs - weighted_median(logs, sigmas**-2)).argmin()
        same = abs(logs - logs[middle]) < ZOOMED * np.hypot(sigmas, LEAST_SIGMA)
        prior = camera_prior(scenes[numbers[middle]].photo, options[numbers[middle]])
        prior = _consensus(prior, [scenes[n].camera for n in numbers[same]])
        lenses.append(SharedLens(prior, tuple(numbers[same].tolist())))
        waiting += [] if same.all() else [numbers[~same].tolist()]
    return lenses


def seen_through(direction: Array, old: Camera, new: Camera) -> Array:
    """The camera-frame directions (..., 3) that have the same vanishing points in another lens."""
    return unit(direction @ np.linalg.solve(new.K, old.K).T)


def mount(photo: Photo) -> Array:
    """The rotation from the camera frame of a panorama's view to that of the panorama's centre."""
    yaw, pitch = np.radians([photo.yaw_deg, photo.pitch_deg])
    return np.asarray(level_rotation(0, 0).T @ Similarity(-yaw).rotation @ level_rotation(pitch, 0))


def _focals(cameras: list[Camera]) -> tuple[Array, Array]:
    focals, sigmas = np.array([(camera.focal, camera.focal_sigma) for camera in cameras]).T
    return np.log(focals), np.hypot(sigmas, LEAST_SIGMA)


def _consensus(prior: CameraPrior, cameras: list[Camera]) -> CameraPrior:
    (logs, errors), sigmas = _focals(cameras), prior.sigmas.copy()
    k1 = float(np.median([camera.k1 for camera in cameras]))
    camera = replace(cameras[errors.argmin()], centre=prior.camera.centre, k1=k1)
    if sigmas[FOCAL]:
        sigmas[FOCAL] = np.hypot((errors**-2).sum() ** -0.5, LEAST_SIGMA)
        camera = replace(camera, focal=float(np.exp(weighted_median(logs, errors**-2))))
    return replace(prior, camera=camera, sigmas=sigmas)

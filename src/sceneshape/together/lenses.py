"""Which photos share a lens, and what their single views say of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array, unit, weighted_median
from sceneshape.core.camera import Camera
from sceneshape.derived.reconstruction import Reconstruction

LEAST_SIGMA = 0.03  # of the focal length: single views share some of their errors


@dataclass(frozen=True, eq=False)
class Lens:
    camera: Camera  # its `up` means nothing
    photos: tuple[int, ...]

    @property
    def given(self) -> bool:
        return self.camera.focal_source == "given"


def shared_lenses(scenes: Sequence[Reconstruction]) -> list[Lens]:
    """Photos of one size and one tagged or given focal length share a lens."""
    groups: dict[object, list[int]] = {}
    for number, scene in enumerate(scenes):
        camera, photo = scene.camera, scene.photo
        given = camera.focal_source == "given"
        key = photo.size, photo.content, round(camera.focal if given else photo.exif_focal_px or 0)
        groups.setdefault((*key, given), []).append(number)
    return [Lens(_consensus([scenes[n] for n in own]), tuple(own)) for own in groups.values()]


def up_through(old: Camera, new: Camera) -> Array:
    """The up direction with which another lens has the same vertical vanishing point."""
    return unit(np.linalg.solve(new.K, old.K @ old.up))


def _consensus(scenes: list[Reconstruction]) -> Camera:
    cameras = [scene.camera for scene in scenes]
    weights = 1 / np.hypot([camera.focal_sigma for camera in cameras], LEAST_SIGMA) ** 2
    surest, (x0, y0, x1, y1) = cameras[int(weights.argmax())], scenes[0].photo.content
    k1 = float(np.median([camera.k1 for camera in cameras]))
    if surest.focal_source == "given":
        centre = np.median([camera.centre for camera in cameras], axis=0)
        return replace(surest, k1=k1, centre=(float(centre[0]), float(centre[1])))
    return replace(
        surest,
        focal=weighted_median(np.array([camera.focal for camera in cameras]), weights),
        focal_sigma=float(np.hypot(weights.sum() ** -0.5, LEAST_SIGMA)),
        centre=((x0 + x1) / 2, (y0 + y1) / 2),
        k1=k1,
    )

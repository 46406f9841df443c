"""The paper's estimate from one element alone: canonical parts mapped to detected parts."""

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import CAR_PARTS, CAR_POSES, FLAT_PARTS, Detections
from sceneshape.core.sizes import CAR_LENGTH, CAR_WIDTH, HEIGHTS
from sceneshape.estimation.lens import Lens

CANONICAL_WIDTH = 0.65  # of a window's height
CAR_SIZE = np.array([CAR_LENGTH, CAR_WIDTH, HEIGHTS["car"].metres])
TURNS = np.radians(np.arange(-45.0, 46.0, 3.0))  # tried about a car's pose


def flat_normals(parts: Array, camera: Camera) -> Array:
    """The normals (N, 3) of flat elements with these parts (N, 8, 2).

    Seen along an element's own ray, the affine map from its canonical parts shortens one axis by
    the cosine of the slant, and that axis is the tilt. This leaves two mirrored normals. The one
    is taken that is nearer to level and better explains the element's perspective.
    """
    rays = unit(camera.rays(parts))
    ahead = unit(rays.mean(axis=1))
    right = unit(np.cross([0, 1.0, 0], ahead))
    basis = np.stack([right, np.cross(ahead, right)], axis=1)
    seen = rays @ basis.transpose(0, 2, 1) / (rays @ ahead[..., None])
    canonical = (FLAT_PARTS - 0.5) * (CANONICAL_WIDTH, 1)
    axes, stretches, _ = np.linalg.svd((np.linalg.pinv(canonical) @ seen).transpose(0, 2, 1))
    cosine = np.clip(stretches[:, 1:] / np.maximum(stretches[:, :1], 1e-12), 0.1, 1)
    tilt = np.einsum("nk,nki->ni", axes[..., 1], basis) * np.sqrt(1 - cosine**2)
    normals = np.stack([tilt, -tilt]) - ahead * cosine

    corners = (
        rays[:, ::2]
        / np.minimum(np.einsum("nki,mni->mnk", rays[:, ::2], normals), -0.02)[..., None]
    )
    twist = np.linalg.norm(np.einsum("mnki,k->mni", corners, [1, -1, 1, -1]), axis=-1)
    twist /= np.linalg.norm(corners[:, :, 2] - corners[:, :, 0], axis=-1) + 1e-12
    best = (abs(normals @ camera.up) + 4 * twist).argmin(axis=0)
    return np.asarray(normals[best, np.arange(len(parts))])


def car_offsets(heading: Array, size: Array = CAR_SIZE) -> Array:
    """A car's parts (..., 8, 3) from its bottom centre, in the level frame, for bearings (...)."""
    forward, left, up = np.moveaxis(CAR_PARTS * size[..., None, :], -1, 0)
    sine, cosine = np.sin(heading)[..., None], np.cos(heading)[..., None]
    axes = forward * sine - left * cosine, forward * cosine + left * sine, up
    return np.stack(np.broadcast_arrays(*axes), axis=-1)


def car_poses(cars: Detections, camera: Camera) -> tuple[Array, Array]:
    """The level-frame bottom centres (N, 3) and headings (N,) of cars of the usual size."""
    rays = unit(camera.rays(cars.parts) @ camera.level.T)
    sight = Lens(camera).polar(cars.centres)[0]
    headings = (sight + cars.poses * 2 * np.pi / CAR_POSES)[:, None] + TURNS
    across = np.eye(3) - rays[..., None] * rays[..., None, :]  # (N, 8, 3, 3)
    offsets = car_offsets(headings)
    pull = np.einsum("nkij,ntkj->nti", across, offsets, optimize=True)
    centres = -pull @ np.linalg.pinv(across.sum(axis=1))
    misses = ((unit(centres[:, :, None] + offsets) - rays[:, None]) ** 2).sum(axis=(2, 3))
    best = np.arange(len(cars)), misses.argmin(axis=1)
    return centres[best], headings[best]

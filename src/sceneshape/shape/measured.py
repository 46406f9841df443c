"""Shape labels from measured geometry: a depth map or a normal map.

Curvature is in radians of turn per photo length (its long side), so labels need no metric scale.
Normals are in the camera frame, point toward the camera, and are zero where they are unknown.
"""

import cv2
import numpy as np
from scipy import ndimage

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.perception.heads import grid_centres
from sceneshape.shape.curvature import classify

SCALE = 0.022  # the Gaussian sigma at which curvature is taken, in photo lengths
FLAT_TURN = 1.8  # radians per photo length below which a surface is flat
MARGIN = 0.8  # of sigma: nearer than this to a hole or a jump, smoothing flattens the surface
LEAST_AGREEMENT = 0.85  # length of the mean normal below which the surface is too rough to name
LEAST_SLANT = 0.05  # keeps a surface seen edge-on finite
JUMP = 0.015  # a step in depth of this many photo lengths is an occluding edge
NOISE_SIGMA = 1.5  # cells over which the slopes of a depth map are averaged
PINHOLE = 5  # cells: narrower holes in a depth map are filled
LEAST_COVER = 0.75  # share of a cell's normals that must be known
DIFFUSION_RATE = 0.2  # stable below 0.25


def is_known(normals: Array) -> Array:
    """Where (h, w) normals (h, w, 3) are not zero."""
    return np.asarray(np.einsum("...i,...i->...", normals, normals) > 0)


def smooth_within(field: Array, known: Array, sigma: float) -> Array:
    """A Gaussian blur of (h, w, C) that never crosses a cell which is not `known`."""
    field = np.moveaxis(field * known[..., None], 2, 0).astype(np.float32, order="C")
    down = np.float32(DIFFUSION_RATE) * (known[1:] & known[:-1])
    right = np.float32(DIFFUSION_RATE) * (known[:, 1:] & known[:, :-1])
    for _ in range(round(sigma**2 / (2 * DIFFUSION_RATE))):
        dy, dx = down * np.diff(field, axis=1), right * np.diff(field, axis=2)
        field[:, :-1] += dy
        field[:, 1:] -= dy
        field[:, :, :-1] += dx
        field[:, :, 1:] -= dx
    return np.moveaxis(field, 0, 2)


def _resize_known(field: Array, known: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    """The mean of the known values in each cell of a (width, height) grid, and their share."""
    how = cv2.INTER_AREA if size[0] <= known.shape[1] else cv2.INTER_LINEAR
    values = np.where(np.atleast_3d(known), np.atleast_3d(field), 0).astype(np.float32)
    share = cv2.resize(known.astype(np.float32), size, interpolation=how)
    sums = np.atleast_3d(cv2.resize(values, size, interpolation=how))
    return sums / np.maximum(share, 1e-6)[..., None], share


def resize_normals(normals: Array, size: tuple[int, int]) -> Array:
    """Normals (H, W, 3) on a (width, height) grid, with thin unknown bands kept as barriers."""
    means, share = _resize_known(normals, is_known(normals), size)
    return np.asarray(unit(means) * (share > LEAST_COVER)[..., None])


def grid_normals(geometry: Array, camera: Camera, size: tuple[int, int]) -> Array:
    """Normals on a (width, height) grid over the photo, from normals (H, W, 3) or depth (H, W)."""
    if geometry.ndim == 2:
        # Slopes are taken no finer than the map: enlarging it would turn its jumps into ramps.
        own = min(size, (geometry.shape[1], geometry.shape[0]))
        geometry = _depth_normals(geometry, grid_rays(camera, own), camera.resized(*own).focal)
    return resize_normals(geometry, size)


def _depth_normals(depth: Array, rays: Array, focal: float) -> Array:
    """Normals (h, w, 3) on the grid of `rays` (h, w, 3), whose focal length in cells is `focal`.

    `depth` (H, W) is z-depth in any unit; zero, negative and non-finite values are holes.
    """
    height, width = rays.shape[:2]
    valid = np.isfinite(depth) & (depth > 0)
    if min(height, width) < 2 or not valid.any():
        return np.zeros_like(rays)
    # Inverse depth is linear in the image over a plane, so averaging it bends no plane.
    means, share = _resize_known(
        depth[valid].mean() / np.where(valid, depth, 1), valid, (width, height)
    )
    inverse, known = _fill_pinholes(means[..., 0], share > 0)
    slopes = []
    for axis in (1, 0):
        steps = np.diff(inverse, axis=axis, append=inverse.take([-1], axis))
        odd = abs(steps - cv2.medianBlur(steps, 5)) > JUMP * inverse * max(height, width) / focal
        known = known & ~(odd | np.roll(odd, 1, axis))
        slopes.append(np.gradient(inverse, axis=axis) * focal)
    known = ndimage.binary_erosion(known, border_value=True)
    offset = inverse - slopes[0] * rays[..., 0] - slopes[1] * rays[..., 1]
    return unit(smooth_within(-np.dstack([*slopes, offset]), known, NOISE_SIGMA))


def _fill_pinholes(values: Array, known: Array) -> tuple[Array, Array]:
    """Values (h, w) with the holes of a noisy or sparse sensor filled, and what is then known."""
    window = (PINHOLE, PINHOLE)
    closed = cv2.morphologyEx(known.astype(np.uint8), cv2.MORPH_CLOSE, np.ones(window, np.uint8))
    around = cv2.blur(values, window) / np.maximum(cv2.blur(known.astype(np.float32), window), 1e-6)
    return np.where(known, values, around), closed > 0


def label_normals(normals: Array, rays: Array, length: float) -> Array:
    """`Shape` values (h, w) of normals (h, w, 3) seen along `rays`, on a photo `length` cells long.

    Cells where the label cannot be trusted, near holes and on rough surfaces, get none.
    """
    known, sigma = is_known(normals), SCALE * length
    if min(known.shape) < 2:
        return np.zeros(known.shape, np.uint8)
    mean_normals = smooth_within(normals, known, sigma)
    k1, k2 = _principal_curvatures(unit(mean_normals), rays)
    inside = ndimage.distance_transform_edt(np.pad(known, 1))[1:-1, 1:-1] > MARGIN * sigma
    trusted = inside & (np.linalg.norm(mean_normals, axis=2) > LEAST_AGREEMENT)
    return np.asarray(classify(k1 * length, k2 * length, FLAT_TURN) * trusted)


def _principal_curvatures(normals: Array, rays: Array) -> tuple[Array, Array]:
    """The shape operator's eigenvalues (h, w), in radians per cell; convex is positive."""

    def dot(a: Array, b: Array) -> Array:
        return np.asarray(np.einsum("...i,...i->...", a, b))

    slant = np.minimum(dot(normals, rays), -LEAST_SLANT)[..., None]
    along_x, along_y = (np.eye(3)[i] - rays * normals[..., [i]] / slant for i in (0, 1))
    turn_y, turn_x = np.gradient(normals, axis=(0, 1))
    e, f, g = dot(along_x, along_x), dot(along_x, along_y), dot(along_y, along_y)
    xx, yy = dot(along_x, turn_x), dot(along_y, turn_y)
    xy = (dot(along_x, turn_y) + dot(along_y, turn_x)) / 2
    area = np.maximum(e * g - f * f, 1e-9)
    mean = (e * yy - 2 * f * xy + g * xx) / (2 * area)
    spread = np.sqrt(np.maximum(mean**2 - (xx * yy - xy * xy) / area, 0))
    return mean + spread, mean - spread


def extend_labels(labels: Array, known: Array) -> Array:
    """Labels (h, w) grown over the `known` cells, where the nearest one is on the same surface."""
    nearest = tuple(ndimage.distance_transform_edt(labels == 0, return_indices=True)[1])
    surfaces = ndimage.label(known)[0]
    return np.asarray(labels[nearest] * (surfaces == surfaces[nearest]))


def grid_rays(camera: Camera, size: tuple[int, int]) -> Array:
    """The rays (h, w, 3) through the cells of a (width, height) grid over the photo."""
    return camera.resized(*size).rays(grid_centres(*size, 1))

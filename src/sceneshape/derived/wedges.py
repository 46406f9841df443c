"""The part of the photo that lies between two bearings and above a curve."""

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.outlines import polygons
from sceneshape.estimation.lens import level_points

STRAIGHT = 1e-4  # of the photo's width: outlines are simplified by this much


def pixels_of(camera: Camera, points: Array) -> Array:
    """The pixels (n, 2) of level-frame points. Those out of view land beyond the frame."""
    rays = unit(points @ camera.level)
    flat = rays[:, :2] / np.maximum(rays[:, 2:], 0.02)
    corners = camera.rays([[x, y] for x in (0, camera.width) for y in (0, camera.height)])
    # The distortion is only known within the frame, and would fold far points back into it.
    radii = np.minimum(
        (flat**2).sum(axis=1, keepdims=True), (corners[:, :2] ** 2).sum(axis=1).max()
    )
    return np.asarray(flat * (1 + camera.k1 * radii) * camera.focal + camera.centre)


def wedge(camera: Camera, bearings: Array, rises: Array) -> shapely.MultiPolygon:
    """The pixels between the first and the last bearing (n,) that are above the `rises` (n,)."""
    floor = np.arctan(rises)
    first, last = (np.linspace(floor[i], np.pi / 2 - 1e-4, 40)[1:] for i in (0, -1))
    around = np.concatenate([bearings, 0 * last + bearings[-1], 0 * first + bearings[0]])
    elevations = np.concatenate([floor, last, first[::-1]])
    ring = shapely.Polygon(pixels_of(camera, level_points(around, np.tan(elevations))))
    shape = shapely.make_valid(ring.simplify(STRAIGHT * camera.width, preserve_topology=False))
    return polygons(shape & shapely.box(0, 0, camera.width, camera.height))

"""Metres between points of a scene, with error bars."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.errors import InputError
from sceneshape.core.forms import FAR
from sceneshape.derived.reconstruction import Part, Reconstruction
from sceneshape.model.surface import Surface

PIXEL_SIGMA = 0.5  # how well a point is picked
SEAM_PIXELS = 1.0  # a pixel this near to an outline is not yet sky
OBJECT_DISTANCE_SIGMA = 0.05  # share of its distance: an object's form is only roughly its own
OBJECT_NORMAL_SIGMA_DEG = 15.0


@dataclass(frozen=True)
class Measurement:
    metres: float
    sigma: float  # one standard deviation, in metres

    def __float__(self) -> float:
        return self.metres

    def __str__(self) -> str:
        return f"{self.metres:.2f} ± {self.sigma:.2f} m"


def measure(scene: Reconstruction, p: ArrayLike, q: ArrayLike) -> Measurement:
    """The distance between what two pixels (x, y) show."""
    (first, a), (second, b) = _pick(scene, p), _pick(scene, q)
    return length_between(scene, (first, second), np.stack([a, b]))


def length_between(scene: Reconstruction, parts: tuple[Part, Part], points: Array) -> Measurement:
    """The distance between two camera-frame points (2, 3) that lie on the two parts.

    Errors are carried to first order from the scale; the focal length, which stretches the scene
    in depth; the pixels; and each part's distance and normal, which both ends may share.
    """
    camera, span = scene.camera, points[1] - points[0]
    metres, direction = float(np.linalg.norm(span)), unit(span)
    errors = [camera.scale_sigma * metres, camera.focal_sigma * span[2] * direction[2]]
    levers: dict[Part, Array] = {}  # the length's change with a part's distance, and as it turns
    for sign, part, point in zip((-1, 1), parts, points, strict=True):
        normal = point_on(scene, part, camera.project(point))[1]
        slide = (direction @ point) / min(normal @ point, -1e-9)
        errors += list((direction - slide * normal)[:2] * point[2] * PIXEL_SIGMA / camera.focal)
        lever = np.r_[direction @ point, slide * (point - pivot_of(scene, part))]
        levers[part] = levers.get(part, 0) + sign * lever
    for part, lever in levers.items():
        distance_sigma, normal_sigma_deg = part_sigmas(scene, part)
        turn = np.radians(normal_sigma_deg) * np.linalg.norm(lever[1:])
        errors += [distance_sigma * lever[0], turn]
    return Measurement(metres, float(np.linalg.norm(errors)))


def part_sigmas(scene: Reconstruction, part: Part) -> tuple[float, float]:
    """The standard deviations of a part's distance, as a share, and of its normal, in degrees."""
    if isinstance(part, Surface):
        return part.distance_sigma, part.normal_sigma_deg
    ground = 0.0 if part.surface is None else scene.surface(part.surface).distance_sigma
    return float(np.hypot(ground, OBJECT_DISTANCE_SIGMA)), OBJECT_NORMAL_SIGMA_DEG


def part_at(scene: Reconstruction, pixel: ArrayLike) -> Part | None:
    """What is seen at a pixel; None for sky."""
    gaps = shapely.distance(shapely.Point(pixel), [part.outline for part in scene.parts[::-1]])
    return scene.parts[::-1][gaps.argmin()] if (gaps <= SEAM_PIXELS).any() else None


def point_on(scene: Reconstruction, part: Part, pixels: ArrayLike) -> tuple[Array, Array]:
    """The points and the normals (..., 3) of a part at pixels (..., 2), seen there or not."""
    assert part.geometry is not None, "only objects with a geometry are parts of a scene"
    rays = scene.camera.rays(np.asarray(pixels, float))
    depths, normals = part.geometry.intersect(rays)
    return rays * np.asarray(depths)[..., None], normals


def pivot_of(scene: Reconstruction, part: Part) -> Array:
    """Where a part's place is best known: the middle of its evidence."""
    region = part.support if isinstance(part, Surface) and part.support else part.outline
    return point_on(scene, part, region.centroid.coords[0])[0]


def _pick(scene: Reconstruction, pixel: ArrayLike) -> tuple[Part, Array]:
    pixel, (width, height) = np.asarray(pixel, float), scene.photo.size
    if pixel.shape != (2,):
        raise InputError(f"a point to measure from is a pixel (x, y), not {pixel.tolist()}")
    x, y = pixel
    if not (0 <= x <= width and 0 <= y <= height):
        raise InputError(f"({x:g}, {y:g}) is outside the photo, which is {width}x{height}")
    part = part_at(scene, pixel)
    if part is None:
        raise InputError(f"({x:g}, {y:g}) is in the sky, which has no distance")
    point = point_on(scene, part, pixel)[0]
    if point[2] >= 0.999 * FAR:
        raise InputError(f"({x:g}, {y:g}) is at the horizon, too far away to measure")
    return part, point

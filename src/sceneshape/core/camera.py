"""The camera, and the frames that everything else refers to.

Pixels
    (x, y) in the upright photo at its full size. The first pixel's centre is (0.5, 0.5).
Camera frame
    OpenCV's: x right, y down, z forward, in metres. Every vector of a scene is in it.
Level frame
    The camera frame turned upright: X right, Y ahead, Z against gravity, with the same origin.
Rays
    Camera-frame directions with z = 1, so that ``depth * ray`` is the point.
"""

from __future__ import annotations

import math
from bisect import bisect
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, stacked, unit

FocalSource = Literal["given", "exif", "estimated", "assumed"]
ScaleSource = Literal["given", "footprints", "gps", "objects", "assumed"]

# Undistortion takes one Newton step for each of these values that |k1| * r**2 exceeds. That keeps
# it within 0.001 px for any distortion that does not fold the image.
NEWTON_BENDS = (0.001, 0.04, 0.1, 0.12)


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole with square pixels and one radial term: ``x * (1 + k1 * r**2)``, as in COLMAP."""

    width: int
    height: int
    focal: float  # pixels
    centre: tuple[float, float]  # the principal point
    up: Array = field(default_factory=lambda: np.array([0.0, -1.0, 0.0]))  # against gravity
    k1: float = 0.0
    focal_source: FocalSource = "given"
    scale_source: ScaleSource = "given"
    focal_sigma: float = 0.0  # standard deviation, as a share of the focal length
    scale_sigma: float = 0.0  # standard deviation, as a share of any length in the scene
    up_sigma_deg: float = 0.0

    @classmethod
    def from_angles(
        cls, width: int, height: int, focal: float, pitch_deg: float = 0, roll_deg: float = 0
    ) -> Camera:
        """A centred camera. A positive pitch looks up; a positive roll leans `up` to the right."""
        up = up_from_angles(np.radians(pitch_deg), np.radians(roll_deg))
        return cls(width, height, focal, (width / 2, height / 2), up)

    @property
    def K(self) -> Array:
        """The (3, 3) intrinsic matrix."""
        (cx, cy), f = self.centre, self.focal
        return np.array([[f, 0, cx], [0, f, cy], [0, 0, 1.0]])

    @property
    def fov_deg(self) -> float:
        """The horizontal field of view."""
        return float(np.degrees(2 * np.arctan(self.width / 2 / self.focal)))

    @property
    def pitch_deg(self) -> float:
        return math.degrees(math.asin(min(max(self.up[2], -1), 1)))

    @property
    def roll_deg(self) -> float:
        return math.degrees(math.atan2(self.up[0], -self.up[1]))

    @cached_property
    def rightward(self) -> Array:
        """The photo's axis (3,) that points right: x, unless it is on its side or upside down."""
        return np.asarray(quarter_turn(quarter_turns(self.up))[0])

    @cached_property
    def level(self) -> Array:
        """The (3, 3) rotation from the camera frame to the level frame."""
        return level_rotation(np.radians(self.pitch_deg), np.radians(self.roll_deg))

    def rays(self, pixels: ArrayLike) -> Array:
        """The rays (..., 3) through pixels (..., 2). Float32 pixels give float32 rays."""
        pixels = np.asarray(pixels)
        rays = np.ones((*pixels.shape[:-1], 3), np.result_type(pixels, np.float32))
        x, y = ((pixels[..., i] - float(self.centre[i])) / float(self.focal) for i in (0, 1))
        factor = undistortion(float(self.k1) * (x * x + y * y)) if self.k1 else 1.0
        rays[..., 0], rays[..., 1] = x * factor, y * factor
        return rays

    def project(self, points: ArrayLike) -> Array:
        """The pixels (..., 2) of camera-frame points (..., 3)."""
        points = np.asarray(points, float)
        xy = points[..., :2] / points[..., 2:]
        xy = xy * (1 + self.k1 * (xy * xy).sum(axis=-1, keepdims=True))
        return np.asarray(xy * self.focal + self.centre)

    def sight(self, points: ArrayLike) -> Array:
        """As `project`, but points that are out of view land beyond the frame."""
        rays = unit(points)
        flat = rays[..., :2] / np.maximum(rays[..., 2:], 0.02)
        if self.k1:  # held constant outside the frame, or it would fold far points back in
            flat = flat * (1 + self.k1 * np.minimum(np.vecdot(flat, flat), self._reach))[..., None]
        return np.asarray(flat * self.focal + self.centre)

    @cached_property
    def _reach(self) -> float:
        """The squared radius of the frame's farthest ray."""
        corners = self.rays([[x, y] for x in (0, self.width) for y in (0, self.height)])
        return float((corners[:, :2] ** 2).sum(axis=1).max())

    def resized(self, width: int, height: int) -> Camera:
        """The same camera for a resized copy of the photo."""
        sx, sy = width / self.width, height / self.height
        centre = (self.centre[0] * sx, self.centre[1] * sy)
        focal = self.focal * (sx + sy) / 2
        return replace(self, width=width, height=height, focal=focal, centre=centre)

    def azimuth_deg(self, normal: ArrayLike) -> Array:
        """How far normals (..., 3) turn to the right of facing the camera, about gravity."""
        level = unit(normal) @ self.level.T
        return np.asarray(np.degrees(np.arctan2(level[..., 0], -level[..., 1])))


def undistortion(bend: Array) -> Array:
    """The factor that undoes radial distortion, given ``k1 * r**2`` at the distorted radius."""
    steps = bisect(NEWTON_BENDS, abs(bend).max(initial=0))
    bend = np.maximum(bend, -0.14) if steps > 2 else bend  # the model folds over at -4/27
    factor = 1 - bend * (1 - 3 * bend) if steps < 3 else 1 - bend
    for _ in range(steps):
        square = bend * factor * factor
        factor = factor - (factor * (1 + square) - 1) / (1 + 3 * square)
    return np.asarray(factor)


def quarter_turn(count: int) -> Array:
    """The (3, 3) rotation of the camera frame when `np.rot90` turns a photo so many times."""
    return np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], np.int8), count % 4)


def quarter_turns(up: Array) -> int:
    """How many of those set a photo upright, given the camera-frame direction against gravity."""
    return round(float(np.arctan2(up[0], -up[1])) / (np.pi / 2)) % 4


def up_from_angles(pitch: ArrayLike, roll: ArrayLike) -> Array:
    """The camera-frame up vectors (..., 3) for angles (...) in radians."""
    return level_rotation(pitch, roll)[..., 2, :]


def level_rotation(pitch: ArrayLike, roll: ArrayLike) -> Array:
    """Rotations (..., 3, 3) whose rows are the level frame's axes in the camera frame."""
    entries = stacked(*(entry for row in level_rows(pitch, roll) for entry in row))
    return entries.reshape(*entries.shape[:-1], 3, 3)


def level_rows(pitch: ArrayLike, roll: ArrayLike) -> tuple[tuple[Array, Array, Array], ...]:
    """The same as separate entries, which is quicker where they are only multiplied out."""
    cp, sp, cr, sr = np.cos(pitch), np.sin(pitch), np.cos(roll), np.sin(roll)
    return (cr, sr, 0 * cp), (-sp * sr, sp * cr, cp), (cp * sr, -cp * cr, sp)

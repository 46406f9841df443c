"""360° panoramas, cut into perspective views of known focal length."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import PurePath

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.core.exif import Coverage
from sceneshape.core.photo import MIN_SIDE, Photo, PhotoSource, read_picture

VIEW_FOV_DEG = 100.0  # four such views go all around, and overlap a little
VIEW_PITCH_DEG = 15.0  # toward the roofs, and off the vehicle that carries the camera
MAX_VIEW_SIDE = 2048
MIN_FOV_DEG = 20.0
POSE_SIGMA_DEG, UNPOSED_SIGMA_DEG = 1.0, 4.0  # of gravity, with and without a pose in the tags


def panorama_views(source: PhotoSource) -> list[Photo]:
    """The views of an equirectangular panorama, clockwise from the one at its centre."""
    picture, coverage = read_picture(source, "equirectangular")
    assert coverage is not None
    panorama = Panorama(picture, coverage)
    return [panorama.view(number) for number in range(len(panorama.yaws))]


def view_name(number: int) -> str:
    return f"view-{number:02d}"


class Panorama:
    """An equirectangular picture, and the square cameras that show its whole horizon."""

    def __init__(self, picture: Photo, coverage: Coverage) -> None:
        self.picture = picture
        self.coverage = coverage
        self.span = coverage.right - coverage.left
        fov = min(VIEW_FOV_DEG, coverage.top - coverage.bottom, self.span / 2)
        if fov < MIN_FOV_DEG:
            raise InputError(f"{picture.name}: the panorama covers too narrow an angle for a view")
        pitch = min(max(VIEW_PITCH_DEG, coverage.bottom + fov / 2), coverage.top - fov / 2)
        half = math.tan(math.radians(fov / 2))
        sharp = round(2 * half * picture.size[0] / math.radians(self.span))  # loses no detail
        side = min(max(sharp, MIN_SIDE), MAX_VIEW_SIDE)
        self.camera = Camera.from_angles(side, side, side / 2 / half, pitch_deg=pitch)
        self._halvings = max(sharp // side, 1).bit_length() - 1  # or the views would alias

        steps = np.arange(side, dtype=np.float32) + 0.5
        self._rays = self.camera.rays(np.stack(np.meshgrid(steps, steps, copy=False), axis=-1))
        self._longitudes, self._latitudes = self._angles(self.camera.level)
        self.yaws = self._yaws(2 * math.degrees(math.atan(half * math.cos(math.radians(pitch)))))

        # GPano's pose is Rz(-heading) Rx(pitch) Ry(roll), with x right, y ahead and z up.
        tilt_pitch, tilt_roll = coverage.tilt_deg or (0, 0)
        self._pose = _rotation(tilt_pitch, 0, 0) @ _rotation(0, tilt_roll, 0)
        # The views of a part of the sphere keep its tilt, since level ones could leave the picture.
        whole = self.span >= 360 and coverage.top - coverage.bottom >= 180
        self._levelled = whole and coverage.tilt_deg is not None

    def _angles(self, rotation: Array) -> tuple[Array, Array]:
        """Each pixel's longitude and latitude, for a rotation from the camera to the sphere."""
        right, ahead, up = cv2.split(cv2.transform(self._rays, rotation))
        longitudes = np.arctan2(right, ahead)
        latitudes = np.arctan2(up, cv2.magnitude(right, ahead))
        return longitudes * (180 / math.pi), latitudes * (180 / math.pi)

    def _turned(self, number: int) -> Array:
        return np.asarray(_rotation(0, 0, -self.yaws[number]) @ self.camera.level)

    def _yaws(self, step: float) -> list[float]:
        """Degrees to the right of the sphere's centre, at most `step` apart."""
        if self.span >= 360:
            return list(map(float, np.linspace(0, 360, math.ceil(360 / step), endpoint=False)))
        free = max(self.span - 2 * float(self._longitudes.max()), 0)
        offsets = np.linspace(-free / 2, free / 2, math.ceil(free / step) + 1)
        return list(map(float, (self.coverage.left + self.coverage.right) / 2 + offsets))

    def view(self, number: int) -> Photo:
        """One view as a photo, with its focal length, its gravity and its own heading."""
        picture, place = self.picture, self.picture.place
        width, height = (side >> self._halvings for side in picture.size)
        pixels = picture.resized(width, height) if self._halvings else picture.pixels
        if place.heading_deg is not None:
            place = replace(place, heading_deg=(place.heading_deg + self.yaws[number]) % 360)
        up = self.camera.up if self._levelled else self._pose[2] @ self._turned(number)
        file = PurePath(picture.name)
        return Photo(
            self._cut(pixels, number, cv2.INTER_CUBIC),
            name=f"{file.stem}.{view_name(number)}{file.suffix}",
            place=place,
            exact_focal_px=self.camera.focal,
            up=tuple(up.tolist()),
            up_sigma_deg=POSE_SIGMA_DEG if self.coverage.tilt_deg else UNPOSED_SIGMA_DEG,
            yaw_deg=self.yaws[number],
            pitch_deg=self.camera.pitch_deg,
        )

    def view_mask(self, mask: Array, number: int) -> Array:
        """One view of an (h, w) bool mask over the whole panorama."""
        return np.asarray(self._cut(mask.astype(np.uint8), number, cv2.INTER_NEAREST) > 0)

    def _cut(self, image: Array, number: int, interpolation: int) -> Array:
        height, width = image.shape[:2]
        longitudes, latitudes, yaw = self._longitudes, self._latitudes, self.yaws[number]
        if self._levelled:
            (longitudes, latitudes), yaw = self._angles(self._pose.T @ self._turned(number)), 0
        left, top, bottom = self.coverage.left, self.coverage.top, self.coverage.bottom
        x = longitudes * (width / self.span) + ((yaw - left) / self.span * width - 0.5)
        y = ((top - latitudes) * (height / (top - bottom)) - 0.5).clip(1, height - 2)
        border = cv2.BORDER_WRAP if self.span >= 360 else cv2.BORDER_REPLICATE  # only sideways
        return cv2.remap(image, x, y, interpolation, borderMode=border)


def _rotation(*vector_deg: float) -> Array:
    return np.asarray(cv2.Rodrigues(np.radians(vector_deg))[0])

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
        rays = self.camera.rays(np.stack(np.meshgrid(steps, steps, copy=False), axis=-1))
        right, ahead, up = cv2.split(cv2.transform(rays, self.camera.level))
        self._longitudes = np.arctan2(right, ahead) * (180 / math.pi)
        latitudes = np.arctan2(up, cv2.magnitude(right, ahead)) * (180 / math.pi)
        self._down = (coverage.top - latitudes) / (coverage.top - coverage.bottom)
        self.yaws = self._yaws(2 * math.degrees(math.atan(half * math.cos(math.radians(pitch)))))

    def _yaws(self, step: float) -> list[float]:
        """Degrees to the right of the sphere's centre, at most `step` apart."""
        if self.span >= 360:
            return list(map(float, np.linspace(0, 360, math.ceil(360 / step), endpoint=False)))
        free = max(self.span - 2 * float(self._longitudes.max()), 0)
        offsets = np.linspace(-free / 2, free / 2, math.ceil(free / step) + 1)
        return list(map(float, (self.coverage.left + self.coverage.right) / 2 + offsets))

    def view(self, number: int) -> Photo:
        """One view as a photo, with its focal length and its own heading."""
        picture, place = self.picture, self.picture.place
        width, height = (side >> self._halvings for side in picture.size)
        pixels = picture.resized(width, height) if self._halvings else picture.pixels
        if place.heading_deg is not None:
            place = replace(place, heading_deg=(place.heading_deg + self.yaws[number]) % 360)
        file = PurePath(picture.name)
        return Photo(
            self._cut(pixels, number, cv2.INTER_CUBIC),
            name=f"{file.stem}.{view_name(number)}{file.suffix}",
            place=place,
            exact_focal_px=self.camera.focal,
        )

    def view_mask(self, mask: Array, number: int) -> Array:
        """One view of an (h, w) bool mask over the whole panorama."""
        return np.asarray(self._cut(mask.astype(np.uint8), number, cv2.INTER_NEAREST) > 0)

    def _cut(self, image: Array, number: int, interpolation: int) -> Array:
        height, width = image.shape[:2]
        start = (self.yaws[number] - self.coverage.left) / self.span * width - 0.5
        x = self._longitudes * (width / self.span) + start
        y = (self._down * height - 0.5).clip(1, height - 2)  # only the sides wrap
        border = cv2.BORDER_WRAP if self.span >= 360 else cv2.BORDER_REPLICATE
        return cv2.remap(image, x, y, interpolation, borderMode=border)

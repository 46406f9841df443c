"""A photo: upright sRGB pixels and what its metadata says about the camera."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image, ImageOps

from sceneshape.arrays import Array


@dataclass(frozen=True)
class Place:
    """Where a photo was taken, as far as that is known."""

    latitude: float | None = None
    longitude: float | None = None
    heading_deg: float | None = None  # of the optical axis, clockwise from north


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Array  # (H, W, 3) uint8, sRGB, upright
    name: str = "photo"
    exif_focal_px: float | None = None
    place: Place = field(default_factory=Place)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def resized(self, width: int, height: int) -> Array:
        """The pixels at another size, without aliasing."""
        shrinks = width < self.size[0]
        how = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        return cv2.resize(self.pixels, (width, height), interpolation=how)

    def reduced(self, long_side: int) -> Array:
        """The pixels, shrunk if need be so that neither side exceeds `long_side`."""
        scale = long_side / max(self.size)
        if scale >= 1:
            return self.pixels
        return self.resized(*(max(1, round(side * scale)) for side in self.size))


PhotoSource = str | os.PathLike[str] | Image.Image | Array | Photo


def read_photo(source: PhotoSource) -> Photo:
    """A photo from a path, a Pillow image or an array."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        return Photo(source)
    if isinstance(source, Image.Image):
        return Photo(np.asarray(ImageOps.exif_transpose(source).convert("RGB")))
    with Image.open(source) as image:
        return read_photo(image)

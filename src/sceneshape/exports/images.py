"""Pixels to image files. They are encoded from bare arrays, so none can carry EXIF."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import cv2
from PIL import Image

from sceneshape.core.arrays import Array

Colour = tuple[int, int, int]

JPEG_QUALITY = 90


def jpeg(pixels: Array, quality: int = JPEG_QUALITY) -> bytes:
    """(H, W, 3) uint8 RGB as a JPEG."""
    return _opencv(".jpg", pixels, cv2.IMWRITE_JPEG_QUALITY, quality)


def png(pixels: Array) -> bytes:
    """(H, W, 3) uint8 RGB, or (H, W) integers, as a PNG, packed for speed."""
    return _opencv(".png", pixels, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP)


def palette_png(indices: Array, colours: Mapping[int, Colour]) -> bytes:
    """(H, W) uint8 as a PNG that keeps the indices and shows the colours."""
    image = Image.fromarray(indices)
    image.putpalette([part for index in range(256) for part in colours.get(index, (0, 0, 0))])
    return _pillow(image, "PNG", compress_level=2)


def float_tiff(values: Array) -> bytes:
    """(H, W) float32 as an uncompressed TIFF, which every reader opens."""
    return _pillow(Image.fromarray(values), "TIFF")


def _opencv(suffix: str, pixels: Array, *settings: int) -> bytes:
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, stored, settings)[1].tobytes()


def _pillow(image: Image.Image, format: str, **settings: Any) -> bytes:
    buffer = BytesIO()
    image.save(buffer, format, **settings)
    return buffer.getvalue()

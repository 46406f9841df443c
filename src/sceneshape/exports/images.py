"""Pixels to image files. They are encoded from bare arrays, so none can carry EXIF."""

from collections.abc import Iterable, Mapping
from io import BytesIO

import cv2
from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from sceneshape.core.arrays import Array

Colour = tuple[int, int, int]

JPEG_QUALITY = 90
FLOAT, UNCOMPRESSED, BLACK_IS_ZERO = 3, 1, 1  # values of TIFF's tags


def swapped(pixels: Array) -> Array:
    """RGB pixels in OpenCV's order, BGR. Grey ones stay as they are."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels


def jpeg(pixels: Array, quality: int = JPEG_QUALITY, spent: bool = False) -> bytes:
    """(H, W, 3) uint8 RGB as a JPEG. `spent` pixels may be overwritten, to save a copy."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR, pixels) if spent else swapped(pixels)
    return _opencv(".jpg", stored, cv2.IMWRITE_JPEG_QUALITY, quality)


def png(pixels: Array) -> bytes:
    """(H, W, 3) uint8 RGB, or (H, W) integers, as a PNG, packed for speed."""
    return bgr_png(swapped(pixels))


def bgr_png(pixels: Array) -> bytes:
    """The same for pixels that are `swapped` already, which spares a copy."""
    return _opencv(".png", pixels, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP)


def palette_png(indices: Array, colours: Mapping[int, Colour]) -> bytes:
    """(H, W) uint8 as a PNG that keeps the indices and shows the colours."""
    image = Image.fromarray(indices)
    image.putpalette([part for index in range(256) for part in colours.get(index, (0, 0, 0))])
    buffer = BytesIO()
    image.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


def float_tiff(bands: Iterable[Array], width: int, height: int) -> bytes:
    """Float32 rows (h, W), from the top down, as an uncompressed TIFF, which every reader opens."""
    tags, buffer = ImageFileDirectory_v2(), BytesIO()
    tags.update({
        Base.ImageWidth: width, Base.ImageLength: height, Base.RowsPerStrip: height,
        Base.BitsPerSample: 32, Base.SampleFormat: FLOAT, Base.Compression: UNCOMPRESSED,
        Base.PhotometricInterpretation: BLACK_IS_ZERO,
        Base.StripOffsets: 0, Base.StripByteCounts: 4 * width * height,  # from the end of the tags
    })  # fmt: skip
    tags.save(buffer)
    buffer.writelines(band.astype("<f4", copy=False).data for band in bands)
    return buffer.getvalue()


def _opencv(suffix: str, pixels: Array, *settings: int) -> bytes:
    return cv2.imencode(suffix, pixels, settings)[1].tobytes()

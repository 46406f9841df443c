"""From image files, Pillow images and arrays to upright 8-bit sRGB pixels."""

from __future__ import annotations

import io
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import IFD
from pillow_heif import register_heif_opener

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError

FORMATS = ("JPEG", "PNG", "HEIF", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
PHOTO_SUFFIXES = (
    ".avif",
    ".bmp",
    ".heic",
    ".heif",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
)
# Pillow would take these for TIFF files, and read their thumbnails.
RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw")
MAX_MEGAPIXELS = 250
MAX_SIDE = 32_000  # OpenCV warps nothing longer
BAND_PIXELS = 1 << 17  # converted at once: they stay in the processor's cache
SAME_COLOUR = 2  # levels of 255 by which a profile may differ from sRGB and be taken for it

# By EXIF orientation: whether to transpose, and then OpenCV's flip code.
TURNS: dict[Any, tuple[bool, int | None]] = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}

T = TypeVar("T")

_pillow_lock = threading.RLock()


@contextmanager
def lenient_pillow() -> Iterator[None]:
    """Pillow without its size limit or its warnings about metadata, for this block only."""
    with _pillow_lock, warnings.catch_warnings(action="ignore"):
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextmanager
def _decoding(name: object) -> Iterator[None]:
    try:
        with lenient_pillow():
            yield
    except (InputError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise InputError(f"{name}: not an image, or its header is damaged") from None
    except Exception as error:  # each decoder has its own errors
        detail = " ".join(str(error).split())
        cause = getattr(error, "strerror", None) or f"the image is truncated or damaged ({detail})"
        raise InputError(f"{name}: {cause[0].lower()}{cause[1:]}") from error


def picture_header(path: str | os.PathLike[str], read: Callable[[Image.Image], T]) -> T | None:
    """What `read` finds in a file that is not decoded; None if `open_image` would not know it."""
    register_heif_opener()
    try:
        with _decoding(path), Image.open(path, formats=FORMATS) as image:
            return read(image)
    except InputError:
        return None


def picture_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """What a file's header says; zeros if it is not that of a format that `open_image` reads."""
    return picture_header(path, lambda image: image.size) or (0, 0)


def open_image(path: str | os.PathLike[str]) -> Image.Image:
    """The first picture of a file, decoded as it is stored. Its size is checked first."""
    path = Path(path)
    if path.suffix.lower() in RAW_SUFFIXES:
        raise InputError(f"{path}: a camera's raw file must be developed first, to JPEG or TIFF")
    register_heif_opener()
    with _decoding(path), path.open("rb") as file:
        if not file.peek(1):
            raise InputError(f"{path}: the file is empty")
        return loaded(Image.open(file, formats=FORMATS), path)


def loaded(image: Image.Image, name: object) -> Image.Image:
    """A Pillow image with its pixels decoded, unless it is too large."""
    check_size(*image.size, name)
    with _decoding(name):
        if image.format == "TIFF":  # these directories lie in the file, which loading may close
            with suppress(Exception):
                for directory in (IFD.Exif, IFD.GPSInfo):
                    image.getexif().get_ifd(directory)
        image.load()
    return image


def check_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6 or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{name}: {width}x{height} pixels is too large:"
            f" the limit is {MAX_MEGAPIXELS} megapixels, and {MAX_SIDE} pixels a side"
        )


def image_pixels(image: Image.Image, orientation: object, name: object) -> Array:
    """(H, W, 3) uint8 sRGB pixels of a loaded image, turned as its EXIF orientation says."""
    if image.mode.startswith(("I", "F")):  # `convert` would clip these
        pixels = array_pixels(np.asarray(image), name)
    else:
        pixels = np.empty((image.height, image.width, 3), np.uint8)
        step = max(BAND_PIXELS // image.width, 1)
        with _decoding(name):
            for top in range(0, image.height, step):
                band = image.crop((0, top, image.width, min(top + step, image.height)))
                pixels[top : top + step] = _srgb(band)
    transposed, flip = TURNS.get(orientation, (False, None))
    if transposed:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else cv2.flip(pixels, flip, dst=pixels)


def _srgb(image: Image.Image) -> Array:
    """What is wholly transparent comes out white; other pixels keep their colour."""
    profile, alpha = image.info.get("icc_profile"), None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if isinstance(profile, bytes) and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return pixels if alpha is None else _whitened(pixels, alpha)


def _whitened(pixels: Array, alpha: Array) -> Array:
    return pixels if alpha.all() else np.where(alpha[..., None] == 0, np.uint8(255), pixels)


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that changes nothing, and for a broken one, which viewers ignore too."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    cube = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).T * np.uint8(51)
    probe = Image.fromarray(cube).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if abs(change).max() > SAME_COLOUR else None


def array_pixels(array: Array, name: object) -> Array:
    """(H, W, 3) uint8 pixels of a grey, RGB or RGBA array of 8 or 16 bits, or from 0.0 to 1.0."""
    channels = array[..., None] if array.ndim == 2 else array
    if channels.ndim != 3 or channels.shape[2] not in (1, 3, 4) or array.size == 0:
        raise InputError(
            f"{name}: the shape must be (H, W), (H, W, 3) or (H, W, 4), not {array.shape}"
        )
    check_size(array.shape[1], array.shape[0], name)
    if array.dtype != np.uint8:
        channels = _eight_bits(channels, name)
    if channels.shape[2] == 4:
        channels = _whitened(channels[..., :3], channels[..., 3])
    return np.array(np.broadcast_to(channels, (*channels.shape[:2], 3)), order="C")


def _eight_bits(array: Array, name: object) -> Array:
    if array.dtype.kind not in "uif":
        raise InputError(f"{name}: pixels must be integers or floats, not {array.dtype}")
    low, high = float(array.min()), float(array.max())
    white = 1 if array.dtype.kind == "f" else 255 if high <= 255 else 65535
    if not (low >= 0 and high <= white * 1.001):  # resampling overshoots by a rounding error
        raise InputError(
            f"{name}: {array.dtype} pixels must be in the range 0 to {white},"
            f" not {low:g} to {high:g}"
        )
    return np.asarray(array.astype(np.float32) * (255 / white) + 0.5, np.uint8)

"""A photo: upright sRGB pixels and what its metadata says about the camera."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from sceneshape.core.arrays import Array
from sceneshape.core.bars import content_box
from sceneshape.core.choices import Projection, check_choice
from sceneshape.core.decoding import TURNS, array_pixels, image_pixels, loaded, open_image
from sceneshape.core.errors import InputError
from sceneshape.core.exif import CUT_SIGMA, TAG_SIGMA, Coverage, Tags
from sceneshape.core.place import Place

MIN_SIDE = 64
SEAM_SAMPLES = 256  # rows compared across the seam of a possible panorama
SEAM_REACH = 0.02  # of the width: columns this far apart show different things
SEAM_SHARE = 0.5  # a seam's step is under this share of the step between such columns
SEAM_STEPS = 2.0  # and under this many steps between neighbouring columns
CODING_NOISE = 1.5  # levels of 255

SWEEP_WARNING = (
    "The photo is a sweep panorama, which bends straight lines: its angles and lengths are"
    " unreliable."
)
TWO_TO_ONE_WARNING = (
    "The photo is twice as wide as high, like a 360° panorama, but nothing else says that it is"
    " one, so it was read as an ordinary photo. Give the projection to settle it."
)


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: Array  # (H, W, 3) uint8, sRGB, upright
    name: str = "photo"  # the file's, with its extension
    exif_focal_px: float | None = None
    place: Place = field(default_factory=Place)
    exact_focal_px: float | None = None  # of a panorama's view, which is centred and undistorted
    warnings: tuple[str, ...] = ()
    exif_focal_sigma: float = TAG_SIGMA  # of its logarithm; wider where the tags cannot tell
    up: tuple[float, ...] | None = None  # against gravity in the camera frame, by the metadata
    up_sigma_deg: float = 0.0
    exif_orientation: int = 1  # the turn that made the pixels upright
    yaw_deg: float = 0.0  # of a panorama's view, to the right of the panorama's centre
    pitch_deg: float = 0.0  # and above the panorama's equator

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def tagged_focal_px(self) -> float | None:
        """The EXIF focal length, unless it is so uncertain that it is only a guess."""
        return self.exif_focal_px if self.exif_focal_sigma <= CUT_SIGMA else None

    @cached_property
    def content(self) -> tuple[int, int, int, int]:
        """The box x0, y0, x1, y1 inside any plain bars, which are no evidence and no surface."""
        return (0, 0, *self.size) if self.exact_focal_px else content_box(self.pixels)

    @property
    def content_size(self) -> tuple[int, int]:
        x0, y0, x1, y1 = self.content
        return x1 - x0, y1 - y0

    def bars(self) -> Array | None:
        """(H, W) bool, true outside `content`. None if there are no bars."""
        if self.content_size == self.size:
            return None
        (x0, y0, x1, y1), bars = self.content, np.ones(self.size[::-1], bool)
        bars[y0:y1, x0:x1] = False
        return bars

    def resized(self, width: int, height: int) -> Array:
        """The pixels at another size, without aliasing. They may be shared: copy them to draw."""
        if (width, height) == self.size:
            return self.pixels
        if 2 * width <= self.size[0] and 2 * height <= self.size[1]:
            return self._half.resized(width, height)
        shrinks = width < self.size[0]
        how = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        return cv2.resize(self.pixels, (width, height), interpolation=how)

    def reduced(self, long_side: int) -> Array:
        """The pixels, shrunk if need be so that neither side exceeds `long_side`."""
        scale = min(long_side / max(self.size), 1)
        return self.resized(*(max(1, round(side * scale)) for side in self.size))

    @cached_property
    def _half(self) -> Photo:
        """Halving is far quicker than any other shrinking, and all smaller sizes share it."""
        width, height = self.size
        size = (width // 2, height // 2)
        return Photo(cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA))


PhotoSource = str | os.PathLike[str] | Image.Image | Array | Photo


def read_photo(source: PhotoSource, projection: Projection = "auto") -> Photo:
    """An ordinary photo from a path, a Pillow image or an RGB array. A panorama is refused."""
    photo, coverage = read_picture(source, projection)
    if coverage is not None:
        raise InputError(
            f"{photo.name}: this is a 360° panorama: use each of sceneshape.panorama_views(...),"
            ' or pass projection="perspective" if it is an ordinary photo'
        )
    return photo


def read_picture(
    source: PhotoSource, projection: Projection = "auto"
) -> tuple[Photo, Coverage | None]:
    """A photo or a panorama, and the part of the sphere that it covers if it is a panorama."""
    check_choice("the projection", projection, Projection)
    if isinstance(source, Photo):
        photo, tags = source, Tags({}, {}, {})
    else:
        photo, tags = _decode(source)
    width, height = photo.size
    if projection == "equirectangular":  # untagged, it goes all around and the horizon is central
        reach = min(180 * height / width, 90)
        return photo, tags.coverage or Coverage(top=reach, bottom=-reach)
    if projection == "perspective" or isinstance(source, Photo):
        return photo, None
    if tags.coverage is not None:
        if not _has_shape(photo, tags.coverage):
            raise InputError(
                f"{photo.name}: it is tagged as a 360° panorama but does not have that panorama's"
                " proportions: give the projection, perspective or equirectangular"
            )
        return photo, tags.coverage
    if tags.swept:
        return replace(photo, warnings=(SWEEP_WARNING,)), None
    if not _has_shape(photo, Coverage()):
        return photo, None
    if _wraps(photo.pixels):
        return photo, Coverage()
    return replace(photo, warnings=(TWO_TO_ONE_WARNING,)), None


def _decode(source: object) -> tuple[Photo, Tags]:
    if isinstance(source, np.ndarray):
        label, name, tags = "the array", Photo.name, Tags({}, {}, {})
        pixels = array_pixels(source, label)
    else:
        if isinstance(source, Image.Image):
            label = os.fsdecode(getattr(source, "filename", "")) or Photo.name
            image = loaded(source, label)
        elif isinstance(source, str | os.PathLike):
            label, image = os.fspath(source), open_image(source)
        else:
            kind = type(source).__name__
            raise InputError(f"a photo must be a path, a Pillow image or an array, not {kind}")
        name, tags = Path(label).name, Tags.of(image)
        pixels = image_pixels(image, tags.orientation, label)
    height, width = pixels.shape[:2]
    if min(width, height) < MIN_SIDE:
        raise InputError(
            f"{label}: {width}x{height} pixels is too small: each side needs at least {MIN_SIDE}"
        )
    turn = next((turn for turn in TURNS if turn == tags.orientation), 1)
    photo = Photo(pixels, name, place=tags.place, exif_orientation=turn)
    focal, sigma = tags.focal(*photo.content_size)
    return replace(photo, exif_focal_px=focal, exif_focal_sigma=sigma), tags


def _has_shape(photo: Photo, coverage: Coverage) -> bool:
    aspect = (coverage.right - coverage.left) / (coverage.top - coverage.bottom)
    return bool(np.isclose(photo.size[0] / photo.size[1], aspect, rtol=0.01))


def _wraps(pixels: Array) -> bool:
    """Whether the right edge goes on at the left edge, in something more than a plain colour."""
    rows = pixels[:: max(len(pixels) // SEAM_SAMPLES, 1)]
    reach = max(round(SEAM_REACH * pixels.shape[1]), 4)

    def step(a: int, b: int) -> float:
        return float(cv2.absdiff(rows[:, a], rows[:, b]).mean())

    seam = step(-1, 0)
    neighbours = np.mean([step(i, i + 1) for i in (*range(reach), *range(-reach - 1, -1))])
    apart = np.mean([step(i - reach, i) for i in range(reach)])
    return bool(seam < min(SEAM_STEPS * neighbours + CODING_NOISE, SEAM_SHARE * apart))

"""What an image's EXIF and XMP metadata say about the camera. Whatever is broken is unknown."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from sceneshape.core.decoding import lenient_pillow

FILM_DIAGONAL_MM = 43.27
REAL_LENSES_MM = (4.0, 5000.0)  # 35 mm equivalents
UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0}  # by FocalPlaneResolutionUnit
SWEPT = 6  # CustomRendered, as iPhones mark a sweep panorama


@dataclass(frozen=True)
class Place:
    """Where a photo was taken, as far as that is known."""

    latitude: float | None = None
    longitude: float | None = None
    heading_deg: float | None = None  # of the optical axis, clockwise from north


@dataclass(frozen=True)
class Coverage:
    """The part of the sphere in an equirectangular picture, in degrees from its centre."""

    left: float = -180.0
    right: float = 180.0
    top: float = 90.0
    bottom: float = -90.0


@dataclass(frozen=True)
class Tags:
    camera: Mapping[int, Any]
    gps: Mapping[int, Any]
    pano: Mapping[str, str]  # XMP's GPano properties

    @classmethod
    def of(cls, image: Image.Image) -> Tags:
        camera: dict[int, Any] = {}
        gps: dict[int, Any] = {}
        with lenient_pillow(), suppress(Exception):  # broken EXIF fails in many ways
            exif = image.getexif()
            camera[Base.Orientation] = exif.get(Base.Orientation)
            camera = exif.get_ifd(IFD.Exif) | camera
            gps = exif.get_ifd(IFD.GPSInfo)
        xmp = image.info.get("xmp") or ""
        text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
        return cls(camera, gps, dict(re.findall(r"GPano:(\w+)\s*(?:=\s*[\"']|>)([\w.-]+)", text)))

    @property
    def orientation(self) -> object:
        return self.camera.get(Base.Orientation)

    @property
    def swept(self) -> bool:
        """Whether the picture was stitched while the camera turned."""
        stitched = self.pano.get("ProjectionType", "").lower() == "cylindrical"
        return stitched or self.camera.get(Base.CustomRendered) == SWEPT

    def focal_px(self, width: int, height: int) -> float | None:
        """From the 35 mm equivalent, or else from the lens and the sensor's pixel pitch."""
        per_mm = math.hypot(width, height) / FILM_DIAGONAL_MM
        equivalent, lens, density, unit, across, down = (
            _number(self.camera.get(tag))
            for tag in (
                Base.FocalLengthIn35mmFilm,
                Base.FocalLength,
                Base.FocalPlaneXResolution,
                Base.FocalPlaneResolutionUnit,
                Base.ExifImageWidth,
                Base.ExifImageHeight,
            )
        )
        found = [equivalent * per_mm]
        if across > 0 and down > 0:
            unit_mm = UNIT_MM[int(unit)] if unit in UNIT_MM else UNIT_MM[2]
            found.append(lens * density / unit_mm * max(width, height) / max(across, down))
        shortest, longest = REAL_LENSES_MM
        return next((focal for focal in found if shortest <= focal / per_mm <= longest), None)

    @property
    def place(self) -> Place:
        latitude = self._degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
        longitude = self._degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
        angle = _number(self.pano.get("PoseHeadingDegrees", self.gps.get(GPS.GPSImgDirection)))
        heading = angle % 360 if math.isfinite(angle) else None
        # A receiver without a fix writes zeros.
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude):
            return Place(latitude, longitude, heading)
        return Place(heading_deg=heading)

    def _degrees(self, tag: int, side_tag: int, negative: str) -> float:
        parts = self.gps.get(tag)
        parts = parts if isinstance(parts, tuple) else (parts,)
        degrees = sum(_number(part) / 60.0**place for place, part in enumerate(parts[:3]))
        return -degrees if negative in str(self.gps.get(side_tag, "")).upper() else degrees

    @property
    def coverage(self) -> Coverage | None:
        """None unless the picture is tagged as equirectangular."""
        if self.pano.get("ProjectionType", "").lower() != "equirectangular":
            return None
        full_width, full_height, left, top, width, height = (
            _number(self.pano.get(f"{name}Pixels"))
            for name in (
                "FullPanoWidth",
                "FullPanoHeight",
                "CroppedAreaLeft",
                "CroppedAreaTop",
                "CroppedAreaImageWidth",
                "CroppedAreaImageHeight",
            )
        )
        if not (0 < width <= full_width and 0 < height <= full_height and left >= 0 and top >= 0):
            return Coverage()
        return Coverage(
            left=360 * left / full_width - 180,
            right=360 * (left + width) / full_width - 180,
            top=90 - 180 * top / full_height,
            bottom=90 - 180 * (top + height) / full_height,
        )


def _number(value: Any) -> float:
    """NaN for whatever is missing or is no number."""
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan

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
from sceneshape.core.place import USUAL_YEAR, Place, wrapped_longitude

FILM_DIAGONAL_MM = 43.27
REAL_LENSES_MM = (4.0, 5000.0)  # 35 mm equivalents
UNIT_MM = {2: 25.4, 3: 10.0, 4: 1.0}  # by FocalPlaneResolutionUnit
SWEPT = 6  # CustomRendered, as iPhones mark a sweep panorama
XMP_PROPERTY = re.compile(r"(?:GPano|drone-dji):(\w+)\s*(?:=\s*[\"']|>)\s*([\w.+-]+)")

# Standard deviations of the focal length's logarithm.
TAG_SIGMA = 0.04  # the tag is rounded to a millimetre, and lenses breathe
CUT_SIGMA = 0.08  # the picture is a part of the sensor, and some cameras allow for that
STALE_SIGMA = 0.7  # the pixel pitch may be that of the photo before it was shrunk

SENSOR_WIDTHS_MM = (5.7, 6.2, 7.2, 7.5, 8.8, 13.2, 17.3, 18.7, 22.3, 23.6, 27.9, 36.0, 43.8)
LARGE_SENSOR_MM = 21.0  # from here up, sensors are 3:2; smaller ones are mostly 4:3
CAMERA_SIDE = 2500  # pixels: a shorter long side suggests that the photo was shrunk


@dataclass(frozen=True)
class Coverage:
    """The part of the sphere in an equirectangular picture, in degrees from its centre."""

    left: float = -180.0
    right: float = 180.0
    top: float = 90.0
    bottom: float = -90.0
    tilt_deg: tuple[float, float] | None = None  # GPano's pitch and roll of the whole sphere


@dataclass(frozen=True)
class Tags:
    camera: Mapping[int, Any]
    gps: Mapping[int, Any]
    xmp: Mapping[str, str]  # the properties of GPano and of DJI's drones

    @classmethod
    def of(cls, image: Image.Image) -> Tags:
        camera: dict[int, Any] = {}
        gps: dict[int, Any] = {}
        with lenient_pillow(), suppress(Exception):  # broken EXIF fails in many ways
            exif = image.getexif()
            camera = {tag: exif.get(tag) for tag in (Base.Orientation, Base.Make)}
            camera = exif.get_ifd(IFD.Exif) | camera
            gps = exif.get_ifd(IFD.GPSInfo)
        xmp = image.info.get("xmp") or ""
        text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)
        return cls(camera, gps, dict(XMP_PROPERTY.findall(text)))

    @property
    def orientation(self) -> object:
        return self.camera.get(Base.Orientation)

    @property
    def swept(self) -> bool:
        """Whether the picture was stitched while the camera turned."""
        stitched = self.xmp.get("ProjectionType", "").lower() == "cylindrical"
        return stitched or self.camera.get(Base.CustomRendered) == SWEPT

    def focal(self, width: int, height: int) -> tuple[float | None, float]:
        """The focal length in pixels, and the standard deviation of its logarithm."""
        per_mm = math.hypot(width, height) / FILM_DIAGONAL_MM
        sides = sorted((width, height))
        for focal, sigma in (self._by_equivalent(*sides), self._by_pixel_pitch(*sides)):
            if REAL_LENSES_MM[0] <= focal / per_mm <= REAL_LENSES_MM[1]:
                zoom = self._zoom()
                # Some makers' tags include the zoom already: widen sigma to cover that case.
                return focal * zoom, math.hypot(sigma, math.log(zoom) / 2)
        return None, TAG_SIGMA

    def _tag(self, tag: int) -> float:
        return _number(self.camera.get(tag))

    def _zoom(self) -> float:
        zoom = self._tag(Base.DigitalZoomRatio)
        counted = str(self.camera.get(Base.Make)).startswith("Apple")
        return zoom if 1 < zoom < 100 and not counted else 1.0

    def _frame(self, short: int, long: int) -> tuple[float, float, float]:
        """The listed size's short and long side, and this picture's pixels for one of those."""
        listed = sorted(self._tag(tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
        if not all(side > 0 for side in listed):
            return math.nan, math.nan, math.nan
        return listed[0], listed[1], max(short / listed[0], long / listed[1])

    def _by_equivalent(self, short: int, long: int) -> tuple[float, float]:
        """The 35 mm equivalent refers to the diagonal of the whole sensor, which is 4:3 or 3:2."""
        equivalent = self._tag(Base.FocalLengthIn35mmFilm)
        listed_short, listed_long, scale = self._frame(short, long)
        frame = (listed_short * scale, listed_long * scale) if scale > 0 else (short, long)
        large = self._tag(Base.FocalLength) * 36 > equivalent * LARGE_SENSOR_MM
        own = [shape for shape in (4 / 3, 3 / 2) if _close(frame[1] / frame[0], shape)]
        shape = own[0] if own else 3 / 2 if large else 4 / 3
        diagonal = max(frame[0], frame[1] / shape) * math.hypot(1, shape)  # a cut keeps one side
        whole = _close(long / short, shape) or (scale == 1 and own)
        return equivalent * diagonal / FILM_DIAGONAL_MM, TAG_SIGMA if whole else CUT_SIGMA

    def _by_pixel_pitch(self, short: int, long: int) -> tuple[float, float]:
        """Editors that shrink a photo list its new size, and leave the pixel pitch as it was."""
        listed_short, listed_long, scale = self._frame(short, long)
        unit = self._tag(Base.FocalPlaneResolutionUnit)
        unit_mm = UNIT_MM[int(unit)] if unit in UNIT_MM else UNIT_MM[2]
        density = self._tag(Base.FocalPlaneXResolution) / unit_mm
        sensor_mm = listed_long / density if density > 0 else math.nan
        original = scale != 1 or listed_long >= CAMERA_SIDE or sensor_mm > LARGE_SENSOR_MM
        real = any(_close(sensor_mm, width) for width in SENSOR_WIDTHS_MM)
        whole = scale == 1 or _close(long / short, listed_long / listed_short)
        sigma = STALE_SIGMA if not (original and real) else TAG_SIGMA if whole else CUT_SIGMA
        return self._tag(Base.FocalLength) * density * scale, sigma

    @property
    def place(self) -> Place:
        latitude = self._degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef, "S")
        longitude = self._degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef, "W")
        heading, magnetic = self._heading()
        # A receiver without a fix writes zeros.
        if not (abs(latitude) <= 90 and abs(longitude) <= 360 and (latitude or longitude)):
            return Place(None, None, heading, magnetic)
        year = _number(str(self.camera.get(Base.DateTimeOriginal))[:4])
        place = Place(latitude, wrapped_longitude(longitude), heading, magnetic)
        return place.true_north(year + 0.5 if year > 0 else USUAL_YEAR)

    def _heading(self) -> tuple[float | None, bool]:
        """The first that is given, and whether it is from magnetic north."""
        for angle, north in (
            (self.xmp.get("PoseHeadingDegrees"), "T"),
            (self.xmp.get("GimbalYawDegree"), "T"),
            (self.gps.get(GPS.GPSImgDirection), self.gps.get(GPS.GPSImgDirectionRef)),
            (self.xmp.get("FlightYawDegree"), "T"),
        ):
            if math.isfinite(_number(angle)):
                return _number(angle) % 360, "M" in str(north).upper()
        return None, False

    def _degrees(self, tag: int, side_tag: int, negative: str) -> float:
        parts = self.gps.get(tag)
        parts = parts if isinstance(parts, tuple) else (parts,)
        degrees = sum(_number(part) / 60.0**place for place, part in enumerate(parts[:3]))
        return -degrees if negative in str(self.gps.get(side_tag, "")).upper() else degrees

    @property
    def coverage(self) -> Coverage | None:
        """None unless the picture is tagged as equirectangular."""
        if self.xmp.get("ProjectionType", "").lower() != "equirectangular":
            return None
        full_width, full_height, left, top, width, height = (
            _number(self.xmp.get(f"{name}Pixels"))
            for name in (
                "FullPanoWidth",
                "FullPanoHeight",
                "CroppedAreaLeft",
                "CroppedAreaTop",
                "CroppedAreaImageWidth",
                "CroppedAreaImageHeight",
            )
        )
        pitch, roll = (_number(self.xmp.get(f"Pose{a}Degrees", 0)) for a in ("Pitch", "Roll"))
        # Cameras that have no level write zeros.
        tilt = (pitch, roll) if (pitch or roll) and math.isfinite(pitch + roll) else None
        if not (0 < width <= full_width and 0 < height <= full_height and left >= 0 and top >= 0):
            return Coverage(tilt_deg=tilt)
        return Coverage(
            left=360 * left / full_width - 180,
            right=360 * (left + width) / full_width - 180,
            top=90 - 180 * top / full_height,
            bottom=90 - 180 * (top + height) / full_height,
            tilt_deg=tilt,
        )


def equivalent_focal(millimetres: float, width: int, height: int) -> tuple[float | None, float]:
    """`Tags.focal` of a photo of which only the 35 mm equivalent is known."""
    return Tags({Base.FocalLengthIn35mmFilm: millimetres}, {}, {}).focal(width, height)


def _close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=0.025)


def _number(value: Any) -> float:
    """NaN for whatever is missing or is no number."""
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan

"""The columns of a survey's table: what users call them, and what their cells mean."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.core.exif import equivalent_focal
from sceneshape.core.photo import Photo
from sceneshape.core.place import Place, wrapped_longitude
from sceneshape.inputs.colmap import one_radial_term
from sceneshape.inputs.numbers import read_angle, read_number
from sceneshape.options import checked_values, in_range

# Each quantity's headings as `plain_heading` writes them. A row's first cell among them counts.
# They cover exiftool, Mapillary's API and ZenSVI. A number picks one of a cell's numbers.
COLUMNS = {
    "photo": """photo sourcefile file filename filepath path image imagename photoname imageid
        photoid panoid name id""",
    "latitude": """computedgeometry:1 computedgeometrycoordinates:1 computedlatitude computedlat
        latitude lat latitudedeg gpslatitude gpslat geometry:1 geometrycoordinates:1""",
    "longitude": """computedgeometry:0 computedgeometrycoordinates:0 computedlongitude computedlon
        longitude lon lng long longitudedeg gpslongitude gpslon gpslng gpslong geometry:0
        geometrycoordinates:0""",
    "heading_deg": """heading headingdeg computedcompassangle compassangle bearing
        poseheadingdegrees gimbalyawdegree gpsimgdirection flightyawdegree""",
    "focal_px": "focalpx focallengthpx",
    "focal_ratio": "focalratio cameraparameters:0",
    "focal_35mm": "focallengthin35mmformat focallengthin35mmfilm",
    "fov": "fov fovdeg hfov",
    "k1": "k1 distortion cameraparameters:1",
    "k2": "k2 cameraparameters:2",
    "projection": "projection cameratype projectiontype ispano",
    "camera_height": "cameraheight cameraheightm",
}
HEADINGS = {
    name: [heading.partition(":")[::2] for heading in headings.split()]
    for name, headings in COLUMNS.items()
}
SIDES = {"latitude": ("north", "south"), "longitude": ("east", "west")}  # positive, negative
METRES = dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0)
UNITS = {
    "camera_height": METRES | {"cm": 0.01, "ft": 0.3048},
    "focal_px": {"px": 1.0, "pixels": 1.0},
    "focal_35mm": {"mm": 1.0},
}
RANGES = {
    "latitude": (-90, 90, " degrees"),
    "longitude": (-360, 360, " degrees"),
    "heading_deg": (-360, 360, " degrees"),
    "focal_ratio": (0.05, 100, " times the photo's long side"),
    "k2": (-10, 10, ""),
}
PROJECTIONS = {
    **dict.fromkeys(("perspective", "pinhole", "rectilinear", "brown", "false"), "perspective"),
    **dict.fromkeys(("equirectangular", "spherical", "panorama", "360", "true"), "equirectangular"),
    "auto": "auto",
}
LENS = ("focal_px", "focal_ratio", "fov", "k1", "k2")
UNKNOWN = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null", "undef")
DECIMAL = re.compile(r"[+-]?\d+\.?\d*(?:[eE][+-]?\d+)?")


def plain_heading(heading: str) -> str:
    """In lower case, without spaces, punctuation or exiftool's group."""
    return re.sub(r"^[\w-]+:(?=\w)|[\W_]", "", heading.lower())


def known_columns(headings: list[str]) -> dict[str, list[tuple[int, str, str]]]:
    """For each quantity that a table has: its columns, their plain headings, and the picks."""
    plain = [plain_heading(heading) for heading in headings]
    if "SourceFile" in headings and "FOV" in headings:  # exiftool's is a guess for the long side
        plain[headings.index("FOV")] = ""
    found = {
        name: [(plain.index(heading), heading, pick) for heading, pick in own if heading in plain]
        for name, own in HEADINGS.items()
    }
    for name, columns in list(found.items()):  # as GPSLatitudeRef
        refs = [f"{heading}ref" for _, heading, _ in columns]
        found[f"{name}_ref"] = [(plain.index(ref), ref, "") for ref in refs if ref in plain]
    return {name: columns for name, columns in found.items() if columns}


def row_values(cells: list[str], known: Mapping[str, list[tuple[int, str, str]]]) -> dict[str, Any]:
    """The checked values of a row, by the names in `COLUMNS`."""
    values: dict[str, Any] = {}
    for name in filter(known.__contains__, list(COLUMNS)[1:]):
        refs = {heading: cells[i].lower() for i, heading, _ in known.get(f"{name}_ref", ())}
        for index, heading, pick in known[name]:
            cell, ref = cells[index], refs.get(f"{heading}ref", "")
            if cell.lower() in UNKNOWN or (value := _value(name, heading, pick, cell, ref)) is None:
                continue
            values[name] = value
            if name == "heading_deg" and ref.startswith("m"):
                values["heading_magnetic"] = True
            break
    if values.get("fov") == 360:
        values.setdefault("projection", "equirectangular")
    if values.get("projection") == "equirectangular":
        values = {name: value for name, value in values.items() if name not in LENS}
    for name in RANGES.keys() & values.keys():
        in_range(values[name], f"the {name.removesuffix('_deg')}", *RANGES[name])
    if ("latitude" in values) != ("longitude" in values):
        raise InputError("a position needs both latitude and longitude")
    if "focal_ratio" in values and values.keys() & {"focal_px", "fov"}:
        raise InputError("two columns give the focal length: use one of them")
    if "longitude" in values:
        values["longitude"] = wrapped_longitude(values["longitude"])
    if "heading_deg" in values:
        values["heading_deg"] %= 360
    return checked_values(values)


def _value(name: str, heading: str, pick: str, cell: str, ref: str) -> float | str | None:
    """None for a cell that holds something else, under a heading that others use too."""
    if name == "projection":
        if cell.lower() not in PROJECTIONS and (heading == name or cell.lower() == "fisheye"):
            raise InputError(f"the projection {cell!r} is not perspective or equirectangular")
        return PROJECTIONS.get(cell.lower())
    if pick:  # a list, or a point in GeoJSON or WKT
        numbers = [float(number) for number in DECIMAL.findall(cell)]
        fits = len(numbers) in (2, 3) and max(map(abs, numbers[:2])) <= 360
        return numbers[int(pick)] if fits and int(pick) < len(numbers) else None
    if name in (*SIDES, "heading_deg", "fov"):
        side = ref if name in SIDES and ref not in UNKNOWN else ""
        return read_angle(name.removesuffix("_deg"), cell, SIDES.get(name, ()), side)
    return read_number(name, cell, UNITS.get(name, {}))


def with_row(photo: Photo, arguments: Mapping[str, Any]) -> tuple[Photo, dict[str, Any]]:
    """Move a row's values that are no options into the photo, or turn them into options."""
    given = dict(arguments)
    place = {field.name: given.pop(field.name) for field in fields(Place) if field.name in given}
    if "heading_deg" in place:
        place.setdefault("heading_magnetic", False)
    photo = replace(photo, place=replace(photo.place, **place).true_north())
    size = photo.content_size
    if (millimetres := given.pop("focal_35mm", None)) and not photo.exif_focal_px:
        focal, sigma = equivalent_focal(millimetres, *size)
        photo = replace(photo, exif_focal_px=focal, exif_focal_sigma=sigma)
    if fov := given.get("k2") and given.pop("fov", None):
        given["focal_px"] = size[0] / 2 / math.tan(math.radians(fov / 2))
    if ratio := given.pop("focal_ratio", None):
        given["focal_px"] = ratio * max(size)
    if k2 := given.pop("k2", None):
        corner = math.hypot(*size) / 2 / given.get("focal_px", photo.exif_focal_px or max(size))
        gain, given["k1"] = one_radial_term(corner, {"k1": given.get("k1", 0.0), "k2": k2})
        if "focal_px" in given:
            given["focal_px"] *= gain
    return photo, given

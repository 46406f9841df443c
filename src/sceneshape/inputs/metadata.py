"""A survey's table: a row for each photo, with its position, heading and camera."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from posixpath import splitext
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.inputs.files import folded, reading
from sceneshape.options import checked_values, in_range

# Each column's headings, by preference, in lower case and without spaces or punctuation.
COLUMNS = {
    "photo": "photo file filename filepath path image imagename photoname imageid photoid name id",
    "latitude": "latitude lat latitudedeg gpslatitude",
    "longitude": "longitude lon lng long longitudedeg gpslongitude",
    "heading_deg": "heading headingdeg compassangle bearing",
    "focal_px": "focalpx focallengthpx",
    "focal_ratio": "focalratio",
    "fov": "fov fovdeg hfov",
    "k1": "k1 distortion",
    "projection": "projection cameratype",
    "camera_height": "cameraheight cameraheightm",
}
RANGES = {
    "latitude": (-90, 90, " degrees"),
    "longitude": (-180, 180, " degrees"),
    "heading_deg": (-360, 360, " degrees"),
    "focal_ratio": (0.05, 100, " times the photo's long side"),
}
PROJECTIONS = {
    **dict.fromkeys(("perspective", "pinhole", "rectilinear", "brown"), "perspective"),
    **dict.fromkeys(("equirectangular", "spherical", "panorama", "360"), "equirectangular"),
    "auto": "auto",
}
UNKNOWN = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null")
DELIMITERS = ",;\t|"
ENCODINGS = ["utf-8", "windows-1252"]  # in order, unless a byte order mark says UTF-16
TITLE_ROWS = 20  # the most that may stand above the headings
NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*°?\s*([nsew]?)")
THOUSANDS = re.compile(r"(?<=\d)(?:[ '](?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")
HEMISPHERES = {"latitude": {"n": 1, "s": -1}, "longitude": {"e": 1, "w": -1}}


@dataclass(frozen=True, slots=True)
class Row:
    line: int = field(compare=False)
    photo: str = field(compare=False)
    values: dict[str, Any]  # by the names in `COLUMNS`
    others: dict[str, str]  # the cells of the other columns, by heading
    fault: str = ""  # why the row cannot be used


def read_metadata(path: Path) -> list[Row]:
    """The rows of a CSV file. A bad row carries its fault, so that the others can still be used."""
    from bs4 import UnicodeDammit

    with reading(path):
        text = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).unicode_markup
        if text is None or "\0" in text:
            raise InputError("not a text file: save it as CSV in UTF-8")
        try:
            return list(_rows(text))
        except csv.Error as error:
            raise InputError(f"not a valid CSV file: {error}") from error


def _rows(text: str) -> Iterator[Row]:
    delimiter, skip = max(_possible_headings(text), default=(0, "", 0))[1:]
    if not delimiter:
        raise InputError('no heading says which column names the photos: call it "photo"')
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    headings = [cell.strip() for cell in next(islice(reader, -skip, None))]
    if twice := [heading for heading in headings if heading and headings.count(heading) > 1]:
        raise InputError(f"two columns have the heading {twice[0]!r}")
    known = _known_columns(headings)
    others = [i for i, heading in enumerate(headings) if heading and i not in known.values()]
    for row in reader:
        cells = [cell.strip() for cell in row] + [""] * (len(headings) - len(row))
        if not any(cells):
            continue
        values, fault = {}, ""
        try:
            if any(cells[len(headings) :]):
                raise InputError("there are more cells than headings")
            values = _values({name: cells[i] for name, i in known.items() if name != "photo"})
        except InputError as error:
            fault = f"line {reader.line_num}: {error}"
        passed = {headings[i]: cells[i] for i in others}
        yield Row(reader.line_num, cells[known["photo"]], values, passed, fault)


def _possible_headings(text: str) -> Iterator[tuple[int, str, int]]:
    """For each reading of a first row: its known columns, its delimiter, minus the rows above."""
    for delimiter in DELIMITERS:
        lines = islice(io.StringIO(text, newline=""), TITLE_ROWS + 1)
        for above, row in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)):
            known = _known_columns(row)
            if "photo" in known:
                yield len(known) + (len(row) > 1), delimiter, -above


def _known_columns(headings: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    found = {name: [h for h in names.split() if h in plain] for name, names in COLUMNS.items()}
    return {name: plain.index(present[0]) for name, present in found.items() if present}


def _values(cells: dict[str, str]) -> dict[str, Any]:
    given = {name: cell for name, cell in cells.items() if cell.lower() not in UNKNOWN}
    values: dict[str, Any] = {}
    if projection := given.pop("projection", None):
        if projection.lower() not in PROJECTIONS:
            raise InputError(f"the projection {projection!r} is not perspective or equirectangular")
        values["projection"] = PROJECTIONS[projection.lower()]
    values |= {name: _number(name, cell) for name, cell in given.items()}
    for name in RANGES.keys() & values.keys():
        in_range(values[name], f"the {name.removesuffix('_deg')}", *RANGES[name])
    if ("latitude" in values) != ("longitude" in values):
        raise InputError("a position needs both latitude and longitude")
    if "focal_ratio" in values and values.keys() & {"focal_px", "fov"}:
        raise InputError("two columns give the focal length: use one of them")
    if "heading_deg" in values:
        values["heading_deg"] %= 360
    return checked_values(values)


def _number(name: str, cell: str) -> float:
    """A lone comma or point is a decimal mark. Thousands misread so are too small, and refused."""
    text = unicodedata.normalize("NFKC", cell).lower().removeprefix("'")
    text = THOUSANDS.sub("", text).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    signs = {"": 1, **HEMISPHERES.get(name, {})}
    match = NUMBER.fullmatch(text)
    if not match or match[2] not in signs or (match[2] and text.startswith("-")):
        raise InputError(f"{name.removesuffix('_deg')} must be a plain number, not {cell!r}")
    return float(match[1]) * signs[match[2]]


def match_rows(
    rows: Sequence[Row], photos: Sequence[tuple[str, str]]
) -> tuple[dict[str, Row], list[Row]]:
    """Each photo's row by its absolute path, and the rows that match no photo.

    `photos` are pairs of an absolute path and the path below the input. A row names the end of a
    photo's path, with or without the extension.
    """

    @cache
    def by_ending(parts: int) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for photo in photos:
            ending = "/".join(_parts(photo[0])[-parts:])
            for key in {ending, splitext(ending)[0]}:
                index[key].append(photo)
        return index

    matched: dict[str, Row] = {}
    unmatched = []
    for row in rows:
        parts = _parts(row.photo)
        # The start of a whole path differs between machines, but a folder has to agree.
        whole = row.photo.startswith(("/", "\\", "..")) or row.photo[1:2] == ":"
        lengths = range(len(parts), 1, -1) if whole else [len(parts)]
        endings = (by_ending(n).get("/".join(parts[-n:])) for n in lengths)
        found = next(filter(None, endings), [])
        exact = row.photo.replace("\\", "/").removeprefix("./")
        found = [p for p in found if exact in (p[1], splitext(p[1])[0])] or found
        if not found:
            unmatched.append(row)
        for absolute, _ in found:
            first = matched.setdefault(absolute, row)
            if len(found) > 1:
                fault = f"line {row.line}: {row.photo} fits {len(found)} photos: give its path"
            elif first != row:
                fault = f"lines {first.line} and {row.line} describe this photo differently"
            else:
                continue
            matched[absolute] = Row(row.line, row.photo, {}, {}, fault)
    return matched, unmatched


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", folded(path)) if part not in ("", ".")]

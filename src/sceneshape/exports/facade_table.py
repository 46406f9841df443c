"""``facades.csv`` and ``facades.geojson``: the facades of a whole run."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from sceneshape.exports import FACADES_FILE, Files
from sceneshape.exports.scene_json import Record, json_lines, read_record
from sceneshape.exports.table import csv_bytes

TABLE_FILE, MAP_FILE = "facades.csv", "facades.geojson"
DECIMALS, DEGREE_DECIMALS = 3, 7
# JSON's numbers, up to the 15 digits that every reader keeps.
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
COLUMNS = """
    photo facade surface usable reason width_m width_sigma_m height_m height_sigma_m
    storeys storeys_lower_bound storey_height_m storey_height_sigma_m bays
    window_count window_width_m window_width_sigma_m window_height_m window_height_sigma_m
    window_to_wall window_to_wall_sigma distance_m distance_sigma_m azimuth_deg azimuth_sigma_deg
    start_right_m start_ahead_m end_right_m end_ahead_m
    hidden_share cut_by_frame view_angle_deg pixels_per_metre scale_source
    camera_latitude camera_longitude camera_heading_deg facade_latitude facade_longitude bearing_deg
    image image_pixels_per_metre heading_magnetic outdated building door_count
""".split()  # noqa: SIM905


def facade_table_files(
    folder: str | os.PathLike[str], photos: Iterable[tuple[str, Path, Mapping[str, str], bool]]
) -> Files:
    """The files for a run's `folder`, gathered from the ``facades.json`` of its photos.

    Each of `photos` is its name, its output folder, columns of the user's own to pass through, and
    whether a later attempt at it has failed. A photo without that file adds no rows. There is a map
    if any row has a position.
    """
    rows, features = [], []
    for name, own_folder, metadata, outdated in photos:
        if not (own_folder / FACADES_FILE).is_file():
            continue
        extra = {f"metadata_{k}" if k in COLUMNS else k: cell for k, cell in metadata.items()}
        for facade in read_record(own_folder / FACADES_FILE)["facades"]:
            image = Path(os.path.relpath(own_folder / facade["image"], folder)).as_posix()
            row = {column: _rounded(column, facade.get(column)) for column in COLUMNS}
            rows.append(row | {"photo": name, "image": image, "outdated": outdated} | extra)
            features.append({"type": "Feature", "geometry": _shape(facade), "properties": rows[-1]})
    columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
    files = {TABLE_FILE: csv_bytes(rows, columns)}
    for column in columns[len(COLUMNS) :]:
        _restore_numbers([row for row in rows if column in row], column)
    if placed := [feature for feature in features if feature["geometry"]]:
        files[MAP_FILE] = json_lines({"type": "FeatureCollection", "features": placed})
    return files


def _restore_numbers(rows: list[Record], column: str) -> None:
    """Turn a column of text into numbers if all its cells are. Codes such as 007 stay text."""
    if all(not row[column] or PLAIN_NUMBER.fullmatch(row[column]) for row in rows):
        for row in rows:
            row[column] = json.loads(row[column] or "null")


def _rounded(column: str, value: object) -> object:
    decimals = DEGREE_DECIMALS if column.endswith(("latitude", "longitude")) else DECIMALS
    return round(value, decimals) if isinstance(value, float) else value


def _shape(facade: Record) -> Record | None:
    """The ground line; with no heading, the camera's position."""
    if facade["map_line"]:
        return {"type": "LineString", "coordinates": facade["map_line"]}
    point = [facade["camera_longitude"], facade["camera_latitude"]]
    return None if None in point else {"type": "Point", "coordinates": point}

"""A run with footprints: its checks before the work, and the join after it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from sceneshape.batch.checks import Note, name_some
from sceneshape.batch.finding import Found
from sceneshape.batch.keys import package_key
from sceneshape.batch.results import Result
from sceneshape.core.decoding import picture_header
from sceneshape.core.exif import Tags
from sceneshape.inputs.metadata import Row
from sceneshape.survey.footprints import FootprintFile, Position
from sceneshape.survey.join import Join, join_survey, position_of

CACHE = ".sceneshape-join"
LOG_SECONDS = 30


def open_footprints(path: Path, photos: Sequence[Found], rows: Mapping[str, Row]) -> FootprintFile:
    """The file, unless it cannot serve these photos."""

    def positions() -> Iterator[Position]:
        for photo in photos:
            values = rows[photo.absolute].values if photo.absolute in rows else {}
            if "latitude" in values and "longitude" in values:
                yield float(values["longitude"]), float(values["latitude"])
            elif at := picture_header(photo.absolute, lambda own: position_of(Tags.of(own).place)):
                yield at

    file = FootprintFile(path)
    file.check_overlap(positions())
    return file


def join_results(results: Sequence[Result], file: FootprintFile, out: Path, note: Note) -> Join:
    """All photos of an output folder. Those that are left out are named."""
    photos = [
        (each.record.photo, [out / each.folder / view for view in each.record.views])
        for each in results
    ]
    due = time.monotonic() + LOG_SECONDS

    def progress(done: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            note(f"{done}/{len(photos)} photos joined to the footprints")
            due = time.monotonic() + LOG_SECONDS

    join = join_survey(photos, file, out / CACHE, package_key(), progress)
    left_out = defaultdict(list)
    for photo in join.photos:
        if photo.reason != "ok":
            left_out[photo.reason].append(photo.name)
    for reason, names in left_out.items():
        name_some(f"left out of the join, as {reason}", names, note)
    return join

"""A run with footprints: those round each photo before the work, and the join after it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from sceneshape.batch.checks import Note, name_some
from sceneshape.batch.finding import Found
from sceneshape.batch.keys import package_key
from sceneshape.batch.results import Result
from sceneshape.core.decoding import picture_header
from sceneshape.core.exif import Tags
from sceneshape.inputs.metadata import Row
from sceneshape.survey.footprints import FootprintFile, Nearby, Position
from sceneshape.survey.join import Join, join_survey, position_of

CACHE = ".sceneshape-join"
LOG_SECONDS = 30


class Surroundings:
    """The footprints round each photo of a run. A file that cannot serve them is refused."""

    def __init__(self, path: Path, photos: Sequence[Found], rows: Mapping[str, Row]) -> None:
        self.file = FootprintFile(path)
        stated = ((photo.absolute, _position(photo, rows.get(photo.absolute))) for photo in photos)
        self._positions = {photo: position for photo, position in stated if position}
        self._footprints = self.file.read([*self._positions.values()])

    def key(self, photo: Found) -> str:
        at = self._positions.get(photo.absolute)
        return self._footprints.key(self._footprints.near(at))[:24] if at else ""

    def nearby(self, photo: Found) -> Nearby | None:
        at = self._positions.get(photo.absolute)
        return self._footprints.around(self._footprints.near(at), at) if at else None


def _position(photo: Found, row: Row | None) -> Position | None:
    if row and "latitude" in row.values and "longitude" in row.values:
        return float(row.values["longitude"]), float(row.values["latitude"])
    return picture_header(photo.absolute, lambda own: position_of(Tags.of(own).place))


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
    if dropped := join.footprints.dropped:
        note(f"{file.path.name}: features left out, as they are not valid polygons: {dropped}")
    left_out = defaultdict(list)
    for photo in join.photos:
        if photo.reason != "ok":
            left_out[photo.reason].append(photo.name)
    for reason, names in left_out.items():
        name_some(f"left out of the join, as {reason}", names, note)
    return join

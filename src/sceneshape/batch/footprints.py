"""A run with footprints: those round each photo before the work, and the join after it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sceneshape.batch.checks import Note, name_some
from sceneshape.batch.finding import Found
from sceneshape.batch.keys import package_key
from sceneshape.batch.plan import Item, Plan
from sceneshape.batch.results import Result
from sceneshape.core.decoding import picture_header
from sceneshape.core.exif import Tags
from sceneshape.inputs.metadata import Row
from sceneshape.survey.footprints import FootprintFile, Nearby, Position
from sceneshape.survey.join import Join, PlacedPhoto, join_survey, position_of
from sceneshape.survey.meetings import MEETING_FILE, Meeting
from sceneshape.survey.readings import Joined
from sceneshape.together.result import ALONE

CACHE = ".sceneshape-join"
LOG_SECONDS = 30


class Surroundings:
    """The footprints round each photo of a run. A file that cannot serve them is refused."""

    def __init__(self, path: Path, photos: Sequence[Found], rows: Mapping[str, Row]) -> None:
        self.file = FootprintFile(path)
        stated = ((photo.absolute, _position(photo, rows.get(photo.absolute))) for photo in photos)
        self._positions = {photo: position for photo, position in stated if position}
        self._footprints = self.file.read([*self._positions.values()])
        self._verdicts: dict[str, PlacedPhoto] = {}

    def key(self, photo: Found) -> str:
        at = self._positions.get(photo.absolute)
        return self._footprints.key(self._footprints.near(at))[:24] if at else ""

    def nearby(self, photo: Found) -> Nearby | None:
        if not (at := self._positions.get(photo.absolute)):
            return None
        rows, verdict = self._footprints.near(at), self._verdicts.get(photo.absolute)
        key = package_key() + self._footprints.key(rows)
        nearby = replace(self._footprints.around(rows, at), key=key)
        if verdict:
            return replace(nearby, habits=verdict.habits, believed=verdict.reason == "ok")
        return nearby

    def reopen(self, plan: Plan, results: Sequence[Result], join: Join, note: Note) -> list[Item]:
        """The photos whose scenes stand otherwise than the join has it. They are to do again.

        A scene was made before the other photos could tell what errors to expect.
        """
        items, reopened, others = {item.folder: item for item in plan.items}, [], []
        for result, photo in zip(results, join.photos, strict=True):
            if not result.record.views or result.record.cause:
                continue
            view, warnings = next(iter(result.record.views.items()))
            scene = Meeting.read(plan.out / result.folder / view / MEETING_FILE)
            if not scene and ALONE in warnings:  # it was to be part of a site
                scene = Meeting(Joined())
            if not scene or scene.agrees(photo.joined if photo.reason == "ok" else None):
                continue
            if item := items.get(result.folder):
                item.outcome, self._verdicts[item.photo.absolute] = None, photo
                reopened.append(item)
            else:
                others.append(photo.name)
        name_some(
            "placed anew by the join; add them to the inputs to move their scenes", others, note
        )
        return reopened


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

"""All placed photos of a survey against its footprints. Only what has changed is done again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import InputError
from sceneshape.core.place import Place
from sceneshape.exports import SIGHTINGS_FILE
from sceneshape.exports.scene_json import from_record, read_record
from sceneshape.exports.sightings import read_sighting
from sceneshape.survey.footprints import REACH, FootprintFile, Footprints, Position
from sceneshape.survey.habits import USUAL, Habits
from sceneshape.survey.meetings import MEETING_FILE, Meeting, meeting_key, second_thoughts
from sceneshape.survey.merging import Merged, merge
from sceneshape.survey.readings import Joined, Reading, join_photo

FAILED = "it could not be reconstructed"
NO_POSITION = "it has no position"
NOT_SIGHTED = "it was reconstructed without footprints: add it to the inputs"
NO_FOOTPRINT = f"no footprint is within {REACH:.0f} m"
NO_MATCH = "none of its walls fits a footprint"
POOR_FIT = "it does not fit the map: check its position and heading"


@dataclass(frozen=True)
class PlacedPhoto:
    name: str
    reason: str  # why it is left out, or "ok"
    place: Place = field(default_factory=Place)  # as stated; a panorama's is that of its first view
    joined: Joined = field(default_factory=Joined)  # its readings name rows of all the footprints
    habits: Habits = USUAL  # with which it was joined
    good: bool = False  # whether it fits the map far better than by chance


@dataclass(frozen=True, eq=False)
class Join:
    footprints: Footprints
    photos: list[PlacedPhoto]
    buildings: dict[int, Merged]  # by row of the footprints


def join_survey(
    photos: Sequence[tuple[str, Sequence[Path]]],
    file: FootprintFile,
    cache: Path,
    version: str,
    progress: Callable[[int], None] = lambda done: None,
) -> Join:
    """Each photo is its name and the folders of its views. `version` is that of this code."""
    placed = [_placed(name, folders) for name, folders in photos]
    footprints = file.read([at for photo in placed if (at := position_of(photo.place))])
    kept = set()

    def meet(photo: PlacedPhoto, folders: Sequence[Path], habits: Habits) -> PlacedPhoto:
        if not (position := position_of(photo.place)):
            return photo
        rows, paths = footprints.near(position), [folder / SIGHTINGS_FILE for folder in folders]
        key = meeting_key(version + footprints.key(rows), habits, paths)
        kept.add(stored := cache / f"{key}.json")
        scenes, cached = Meeting.read(folders[0] / MEETING_FILE), Meeting.read(stored)
        if not (meeting := scenes if scenes and scenes.key == key else cached):
            shapes = footprints.around(rows, position).shapes
            try:
                meeting = Meeting(join_photo([*map(read_sighting, paths)], shapes, habits))
            except InputError as error:
                return replace(photo, reason=str(error))
        if not cached:
            write_atomically(stored, meeting.encoded())
        joined = meeting.joined
        readings = tuple(replace(r, footprint=int(rows[r.footprint])) for r in joined.readings)
        reason = "ok" if readings else joined.unfit or (NO_MATCH if len(rows) else NO_FOOTPRINT)
        joined = replace(joined, readings=readings)
        return replace(photo, reason=reason, joined=joined, habits=habits)

    for number, (_, folders) in enumerate(photos):
        placed[number] = meet(placed[number], folders, USUAL)
        progress(number + 1)
    for number, (habits, again) in enumerate(second_thoughts([own.joined for own in placed])):
        own = meet(placed[number], photos[number][1], habits) if again else placed[number]
        placed[number] = replace(own, good=own.joined.good(habits))
    for stale in set(cache.glob("*.json")) - kept:
        stale.unlink(missing_ok=True)
    placed = _credible(placed)
    return Join(footprints, placed, merge_photos(placed))


def _credible(photos: Sequence[PlacedPhoto]) -> list[PlacedPhoto]:
    """A photo that fits the map little better than by chance has only its stated pose to go by.

    That is believed if it has a heading, and most photos with one fit well.
    """
    headed = [own.good for own in photos if own.joined.odds and own.place.heading_deg is not None]
    vouched = 2 * sum(headed) > len(headed)
    return [
        replace(own, reason=POOR_FIT, joined=Joined())
        if own.reason == "ok" and not (own.good or (vouched and own.place.heading_deg is not None))
        else own
        for own in photos
    ]


def merge_photos(photos: Iterable[PlacedPhoto]) -> dict[int, Merged]:
    readings: Mapping[int, Mapping[str, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for photo in photos:
        for reading in photo.joined.readings:
            readings[reading.footprint][photo.name].append(reading)
    return {row: merge(readings[row]) for row in sorted(readings)}


def position_of(place: Place) -> Position | None:
    if place.latitude is None or place.longitude is None:
        return None
    return place.longitude, place.latitude


def _placed(name: str, folders: Sequence[Path]) -> PlacedPhoto:
    if not folders:
        return PlacedPhoto(name, FAILED)
    if not all((folder / SIGHTINGS_FILE).is_file() for folder in folders):
        return PlacedPhoto(name, NOT_SIGHTED)
    try:
        place = from_record(Place, read_record(folders[0] / SIGHTINGS_FILE)["place"])
    except (InputError, LookupError, TypeError, ValueError):
        return PlacedPhoto(name, f"{SIGHTINGS_FILE} is damaged")
    return PlacedPhoto(name, "ok" if position_of(place) else NO_POSITION, place)

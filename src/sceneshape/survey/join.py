"""All placed photos of a survey against its footprints. Only what has changed is done again."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import InputError
from sceneshape.core.place import Place
from sceneshape.exports import SIGHTINGS_FILE
from sceneshape.exports.scene_json import from_record, plain, read_record
from sceneshape.exports.sightings import read_sighting
from sceneshape.survey.footprints import REACH, FootprintFile, Footprints, Position
from sceneshape.survey.merging import Merged, merge
from sceneshape.survey.readings import Joined, Reading, join_photo

FAILED = "it could not be reconstructed"
NO_POSITION = "it has no position"
NOT_SIGHTED = "it was reconstructed without footprints: add it to the inputs"
NO_FOOTPRINT = f"no footprint is within {REACH:.0f} m"
NO_MATCH = "none of its walls fits a footprint"


@dataclass(frozen=True)
class PlacedPhoto:
    name: str
    reason: str  # why it is left out, or "ok"
    place: Place = field(default_factory=Place)  # as stated; a panorama's is that of its first view
    joined: Joined = field(default_factory=Joined)  # its readings name rows of all the footprints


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
    for number, (photo, (_, folders)) in enumerate(zip(placed, photos, strict=True)):
        if not (position := position_of(photo.place)):
            continue
        rows, paths = footprints.near(position), [folder / SIGHTINGS_FILE for folder in folders]
        try:
            parts = [f"{version}{footprints.key(rows)}".encode(), *map(Path.read_bytes, paths)]
            key = hashlib.sha256(b"".join(parts)).hexdigest()
            kept.add(stored := cache / f"{key[:32]}.json")
            joined = _joined(stored, paths, footprints, rows, position)
        except InputError as error:
            placed[number] = replace(photo, reason=str(error))
            continue
        readings = tuple(replace(r, footprint=int(rows[r.footprint])) for r in joined.readings)
        reason = "ok" if readings else joined.unfit or (NO_MATCH if len(rows) else NO_FOOTPRINT)
        placed[number] = replace(photo, reason=reason, joined=replace(joined, readings=readings))
        progress(number + 1)
    for stale in set(cache.glob("*.json")) - kept:
        stale.unlink(missing_ok=True)
    return Join(footprints, placed, merge_photos(placed))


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


def _joined(
    stored: Path, paths: Sequence[Path], footprints: Footprints, rows: Array, position: Position
) -> Joined:
    with suppress(OSError, ValueError):
        return from_record(Joined, json.loads(stored.read_bytes()))
    joined = join_photo([*map(read_sighting, paths)], footprints.around(rows, position).shapes)
    write_atomically(stored, json.dumps(plain(joined)).encode())
    return joined

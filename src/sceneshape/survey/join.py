"""All placed photos of a survey against its footprints. Only what has changed is done again."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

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
from sceneshape.survey.search import BACKWARD, GOOD_FIT

WORTH_A_JOIN = 0.05  # a change in the chance that a photo looks backward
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

    def meet(photo: PlacedPhoto, folders: Sequence[Path], backward: float) -> PlacedPhoto:
        if not (position := position_of(photo.place)):
            return photo
        rows, paths = footprints.near(position), [folder / SIGHTINGS_FILE for folder in folders]
        try:
            start = f"{version}{footprints.key(rows)}{backward}".encode()
            key = hashlib.sha256(b"".join([start, *map(Path.read_bytes, paths)])).hexdigest()
            kept.add(stored := cache / f"{key[:32]}.json")
            joined = _joined(stored, paths, footprints, rows, position, backward)
        except InputError as error:
            return replace(photo, reason=str(error))
        readings = tuple(replace(r, footprint=int(rows[r.footprint])) for r in joined.readings)
        reason = "ok" if readings else joined.unfit or (NO_MATCH if len(rows) else NO_FOOTPRINT)
        return replace(photo, reason=reason, joined=replace(joined, readings=readings))

    for number, (_, folders) in enumerate(photos):
        placed[number] = meet(placed[number], folders, BACKWARD)
        progress(number + 1)
    for number, backward in _second_thoughts(placed).items():
        placed[number] = meet(placed[number], photos[number][1], backward)
    for stale in set(cache.glob("*.json")) - kept:
        stale.unlink(missing_ok=True)
    placed = _credible(placed)
    return Join(footprints, placed, merge_photos(placed))


def _headed(photos: Sequence[PlacedPhoto]) -> dict[int, Joined]:
    """Those with a stated heading that met the map, by their numbers."""
    met = ((number, own) for number, own in enumerate(photos) if own.joined.scales)
    return {number: own.joined for number, own in met if own.place.heading_deg is not None}


def _second_thoughts(photos: Sequence[PlacedPhoto]) -> dict[int, float]:
    """The chance that a camera looks backward, by the share of the others that do.

    Only the photos whose answer that would change have one.
    """
    headed = _headed(photos)
    leads = np.array([own.backward for own in headed.values()])
    alone = expit(leads + logit(BACKWARD))
    odds = logit((alone.sum() - alone + BACKWARD) / len(leads)).round()  # so that the cache holds
    changed = abs(expit(leads + odds) - alone) > WORTH_A_JOIN
    return dict(compress(zip(headed, expit(odds).tolist(), strict=True), changed))


def _credible(photos: Sequence[PlacedPhoto]) -> list[PlacedPhoto]:
    """A photo that fits the map little better than by chance has only its stated pose to go by.

    That is believed if it has a heading, and most photos bear theirs out.
    """
    headed = _headed(photos)
    vouched = headed if 2 * sum(own.fit > GOOD_FIT for own in headed.values()) > len(headed) else {}
    return [
        replace(own, reason=POOR_FIT, joined=Joined())
        if own.reason == "ok" and own.joined.fit <= GOOD_FIT and number not in vouched
        else own
        for number, own in enumerate(photos)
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


def _joined(
    stored: Path,
    paths: Sequence[Path],
    footprints: Footprints,
    rows: Array,
    position: Position,
    backward: float,
) -> Joined:
    with suppress(OSError, ValueError):
        return from_record(Joined, json.loads(stored.read_bytes()))
    shapes = footprints.around(rows, position).shapes
    joined = join_photo([*map(read_sighting, paths)], shapes, backward)
    write_atomically(stored, json.dumps(plain(joined)).encode())
    return joined

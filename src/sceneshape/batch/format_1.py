"""What records of format 1 lack, recovered from the files beside them."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import cv2

from sceneshape.batch.results import Result
from sceneshape.core.errors import InputError
from sceneshape.core.panorama import panorama_views, view_name
from sceneshape.core.photo import read_photo
from sceneshape.exports import COMPACT_PHOTO

COMPARED_SIDE = 256  # pixels
SAME_PICTURE = 2.0  # levels of 255 by which a JPEG copy of that size differs, at most, on average


def recover_marks(
    results: Iterable[Result], photos: Mapping[str, tuple[str, list[str]]], out: Path
) -> None:
    """Recognise a moved photo by its stored copy. `photos` are paths and marks by label."""
    for result in results:
        if result.orphaned and result.record.photo in photos:
            path, marks = photos[result.record.photo]
            view = view_name(0) if view_name(0) in result.record.views else ""
            with suppress(InputError):
                copy = read_photo(out / result.folder / view / COMPACT_PHOTO, "perspective")
                photo = panorama_views(path)[0] if view else read_photo(path, "perspective")
                pair = copy.reduced(COMPARED_SIDE), photo.reduced(COMPARED_SIDE)
                if copy.size == photo.size and cv2.absdiff(*pair).mean() < SAME_PICTURE:
                    result.record.marks = marks


def recover_copied_columns(results: Iterable[Result], table: Path, own: Collection[str]) -> None:
    """The user's columns are in the last table, beside our `own`."""
    records = {each.folder: each.record for each in results if each.record.copied is None}
    with suppress(OSError, ValueError, csv.Error), open(table, encoding="utf-8-sig") as file:
        for row in csv.DictReader(file, restkey="photo") if records else ():
            if record := records.get(row.get("folder", "")):
                record.copied = {name: cell for name, cell in row.items() if name not in own}

"""Which folder each photo's results go to. No two photos ever share one."""

from __future__ import annotations

import filecmp
import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from sceneshape.batch.finding import Found
from sceneshape.batch.records import Record, read_record
from sceneshape.inputs.metadata import folded

COMMANDS = ("reconstruct", "shape")
RUN_FILES = ("index.html", "photos.csv", "shapes.csv", "facades.csv", "facades.geojson")


def assign_folders(
    photos: Sequence[Found], out: Path, command: str
) -> Iterator[tuple[Found, str, Record | None]]:
    """Each photo, its folder's path below `out`, and what `command` has recorded there.

    Names that differ only in case or in Unicode form count as one, as on Windows and macOS.
    """
    photos = _told_apart(photos)
    stems = Counter(folded(_stem(photo.label)) for photo in photos)
    taken = set(RUN_FILES)
    for parent in {posixpath.dirname(photo.label) for photo in photos}:
        while parent:
            taken.add(folded(parent))
            parent = posixpath.dirname(parent)
    for photo in photos:
        for name in _names(photo, out, stems):
            if folded(name) in taken:
                continue
            folder = f"{out}/{name}"
            records = {each: read_record(folder, each) for each in COMMANDS}
            known = [record for record in records.values() if record]
            if not (any(_of_another(r, photo) for r in known) if known else _is_file(folder)):
                taken.add(folded(name))
                yield photo, name, records[command]
                break


def _told_apart(photos: Sequence[Found]) -> list[Found]:
    """Photos from different inputs that have one label get the folders in which they differ."""
    alike = defaultdict(list)
    for photo in photos:
        alike[folded(photo.label)].append(photo)
    renamed = {}
    for group in (group for group in alike.values() if len(group) > 1):
        parts = [Path(photo.absolute).parts[1:] for photo in group]
        shared = len(list(takewhile(lambda same: len(set(same)) == 1, zip(*parts, strict=False))))
        for photo, own in zip(group, parts, strict=True):
            keep = max(len(own) - shared, photo.label.count("/") + 1)
            renamed[photo.absolute] = replace(photo, label="/".join(own[-keep:]))
    return [renamed.get(photo.absolute, photo) for photo in photos]


def _stem(label: str) -> str:
    return posixpath.splitext(label)[0]


def _names(photo: Found, out: Path, stems: Counter[str]) -> Iterator[str]:
    """The stem, then the whole name, then numbered names."""
    stem = _stem(photo.label)
    keeps_whole_name = os.path.isdir(f"{out}/{photo.label}") and any(
        (record := read_record(out / photo.label, each)) and record.photo == photo.absolute
        for each in COMMANDS
    )
    # Windows drops a dot or a space at the end of a name.
    if stems[folded(stem)] == 1 and not stem.endswith((".", " ")) and not keeps_whole_name:
        yield stem
    yield photo.label
    yield from (f"{photo.label}-{number}" for number in count(2))


def _is_file(path: str) -> bool:
    return os.path.lexists(path) and not Path(path).is_dir()


def _of_another(record: Record, photo: Found) -> bool:
    """Whether results are those of a photo that still exists, and is not this one or its copy."""
    if record.photo == photo.absolute:
        return False
    other = Path(record.photo)
    try:
        copy = other.name == Path(photo.path).name and filecmp.cmp(other, photo.path)
        return not copy and other.is_file()
    except OSError:
        return other.is_file()

"""Which folder each photo's results go to: the one that it has, or else the first free name."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from sceneshape.batch.finding import Found
from sceneshape.batch.results import Result
from sceneshape.inputs.files import folded

RUN_FILES = ("index.html", "photos.csv", "shapes.csv", "facades.csv", "facades.geojson")


def assign_folders(
    photos: Sequence[Found], marks: Sequence[list[str]], out: Path, results: Mapping[str, Result]
) -> list[str]:
    """Each photo's folder below `out`, given the `photo_marks` of each. No two share one.

    Names that differ only in case or in Unicode form count as one, as on Windows and macOS.
    """
    folders = _own_folders(photos, marks, results)
    stems = Counter(folded(posixpath.splitext(photo.label)[0]) for photo in photos)
    taken = {*RUN_FILES, *map(folded, results)}
    for parent in {posixpath.dirname(photo.label) for photo in photos}:
        while parent:
            taken.add(folded(parent))
            parent = posixpath.dirname(parent)
    for number, photo in enumerate(photos):
        if number not in folders:
            names = (name for name in _names(photo.label, stems) if folded(name) not in taken)
            folders[number] = next(name for name in names if not _is_file(f"{out}/{name}"))
            taken.add(folded(folders[number]))
    return [folders[number] for number in range(len(photos))]


def _own_folders(
    photos: Sequence[Found], marks: Sequence[list[str]], results: Mapping[str, Result]
) -> dict[int, str]:
    """The folders that photos have from earlier runs. Those that share most marks pair first."""
    marked = defaultdict(list)
    for folder, result in results.items():
        for mark in result.record.marks:
            marked[mark].append(folder)
    pairs = []
    for number, photo in enumerate(photos):
        parent, _, name = photo.label.rpartition("/")
        for folder in {folder for mark in marks[number] for folder in marked.get(mark, ())}:
            (above, _, own), result = folder.rpartition("/"), results[folder]
            # A folder that the user has renamed is theirs to keep.
            named = own in (name.rpartition(".")[0], name) or re.sub(r"-\d+$", "", own) == name
            if named and (above == parent or result.listed):
                differ = [mark not in result.record.marks for mark in marks[number]]
                pairs.append((differ, above != parent, number, folder))
    folders: dict[int, str] = {}
    claimed = set()
    for *_, number, folder in sorted(pairs):
        if number not in folders and folder not in claimed:
            folders[number] = folder
            claimed.add(folder)
    return folders


def told_apart(photos: Sequence[Found]) -> list[Found]:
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


def _names(label: str, stems: Counter[str]) -> Iterator[str]:
    """The stem, then the whole name, then numbered names."""
    stem = posixpath.splitext(label)[0]
    if stems[folded(stem)] == 1 and not stem.endswith((".", " ")):  # Windows drops those
        yield stem
    yield label
    yield from (f"{label}-{number}" for number in count(2))


def _is_file(path: str) -> bool:
    return os.path.lexists(path) and not os.path.isdir(path)

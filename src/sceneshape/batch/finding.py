"""The photos among the files and folders that a user names."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sceneshape.batch.records import COMMANDS, read_record, record_name
from sceneshape.core.decoding import PHOTO_SUFFIXES, RAW_SUFFIXES, picture_size
from sceneshape.core.errors import InputError
from sceneshape.exports import ALWAYS_WRITTEN, OUTPUTS, SCENE_FILE

NOT_PHOTOS = (".json", ".txt", ".xmp", ".xml", ".csv", ".npy", ".pfm", ".thm", *RAW_SUFFIXES)
HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
RESULTS = {  # by the file that marks a saved result: the patterns of what may belong to it
    SCENE_FILE: (*ALWAYS_WRITTEN, "thumbnail.jpg", *(f for o in OUTPUTS.values() for f in o.files)),
    "shape.json": ("shape.png", "shape-*"),
}


@dataclass(frozen=True, slots=True)
class Found:
    """Paths are text here, since `Path` objects would take most of the time of a large plan."""

    path: str  # as the user would write it
    absolute: str
    label: str  # its path below the input, with "/" between folders
    input: str  # the absolute path of the file or folder that the user named


def find_photos(inputs: Sequence[Path], but: Collection[Path] = ()) -> list[Found]:
    """Each photo once, in order. A named file is always taken, so that its fault is reported.

    The files and folders in `but` are passed over inside the folders that are walked.
    """
    if not any(map(os.path.lexists, inputs)):
        raise InputError(f"{inputs[0]}: no such file or folder")
    seen = {os.path.realpath(path) for path in but}
    found: dict[str, Found] = {}
    for given in inputs:
        absolute = os.path.abspath(given)  # a link keeps its own name
        root = Found(str(given), absolute, "" if given.is_dir() else given.name, absolute)
        for photo in [root] if root.label else _walk(root, seen):
            found.setdefault(photo.absolute, photo)
    if not found:
        raise InputError(f"{inputs[0]}: no photos in this folder or below it")
    return list(found.values())


def _walk(folder: Found, seen: set[str]) -> Iterator[Found]:
    real = os.path.realpath(folder.path)
    if real in seen and folder.label:  # links can form a loop
        return
    seen.add(real)
    try:
        with os.scandir(folder.path) as listing:
            entries = {entry.name: entry for entry in listing if not entry.name.startswith(HIDDEN)}
    except OSError:
        yield replace(folder, label=folder.label or Path(real).name)  # so that it is reported
        return
    for name in _results(folder.path, entries):
        entries.pop(name, None)
    for name, entry in sorted(entries.items()):
        is_folder = entry.is_dir()
        if is_folder or (_is_photo(entry) and f"{real}{os.sep}{name}" not in seen):
            label = f"{folder.label}/{name}" if folder.label else name
            child = Found(entry.path, os.path.join(folder.absolute, name), label, folder.input)
            yield from _walk(child, seen) if is_folder else [child]


def _results(folder: str, names: Collection[str]) -> set[str]:
    """The files and subfolders that sceneshape wrote into a folder, which may hold photos too."""
    records = (
        read_record(folder, each)
        for each in COMMANDS
        if os.path.exists(f"{folder}/{record_name(each)}")
    )
    recorded = [name for record in records if record for name in record.files]
    patterns = [pattern for sign, own in RESULTS.items() if sign in names for pattern in own]
    matched = (fnmatch.filter(names, pattern.partition("/")[0]) for pattern in patterns)
    return {name.partition("/")[0] for name in recorded}.union(*matched)


def _is_photo(entry: os.DirEntry[str]) -> bool:
    """A photo's suffix is enough, so that a broken one is reported. Other files need a header."""
    name = entry.name.lower()
    if name.endswith(PHOTO_SUFFIXES):
        return entry.is_file() or entry.is_symlink()
    return not name.endswith(NOT_PHOTOS) and entry.is_file() and all(picture_size(entry.path))

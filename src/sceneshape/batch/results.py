"""What an output folder holds now, whichever runs wrote it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sceneshape.batch.records import COMMANDS, Record, read_record, record_name
from sceneshape.inputs.hints import looks_like_hints


@dataclass(slots=True)
class Result:
    """One photo of an output folder."""

    record: Record  # without its list of files; with no `views` if only another command has run
    folder: str = ""  # empty if the photo has only ever failed
    listed: bool = True  # False for a result of another output folder that lies inside this one
    missing: Sequence[str] = ()  # the record's files that have been removed
    hints: Sequence[str] = ()  # files that a user may have left here as hints
    orphaned: bool = False  # its record is of format 1, and the photo that it names is gone
    skipped: bool = False  # by this run


def read_results(out: Path, command: str) -> dict[str, Result]:
    """By folder below `out`."""
    results, linked, waiting = {}, {os.path.realpath(out)}, [""]
    while waiting:
        folder = waiting.pop()
        entries = _listing(path := f"{out}/{folder}")
        if folder and (result := _result(path, folder, set(entries), command)):
            results[folder] = result
        for name, entry in entries.items():
            if entry.is_dir() and not name.startswith(".sceneshape"):
                real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if real not in linked:  # links can form a loop
                    linked.add(real)
                    waiting.append(f"{folder}/{name}" if folder else name)
    return results


def _result(path: str, folder: str, names: set[str], command: str) -> Result | None:
    for each in (command, *COMMANDS):
        if record_name(each) in names and (record := read_record(path, each)):
            break
    else:
        return None
    above, (parent, _, name) = folder.rpartition("/")[0], record.photo.rpartition("/")
    names.update(f"{v}/{n}" for v in record.views if v for n in _listing(f"{path}/{v}"))
    hints = sorted(filter(looks_like_hints, names - record.files.keys()))
    missing = [n for n in record.files.keys() - names if not os.path.exists(f"{path}/{n}")]
    orphaned = os.path.isabs(record.photo) and not os.path.exists(record.photo)
    record.photo, record.files = f"{above}/{name}" if above else name, {}
    own = record if each == command else Record(marks=record.marks)
    listed = not above or f"/{parent}".endswith(f"/{above}")
    return Result(own, folder, listed, missing, hints, orphaned)


def _listing(path: str) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError), os.scandir(path) as entries:
        return {entry.name: entry for entry in entries}
    return {}

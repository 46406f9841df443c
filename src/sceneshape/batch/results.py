"""What an output folder holds now, whichever runs wrote it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sceneshape.batch.records import COMMANDS, Record, read_record, record_name
from sceneshape.inputs.hints import looks_like_hints


@dataclass(frozen=True, slots=True)
class Result:
    """One photo's folder."""

    record: Record | None  # of the command in question, without its list of files
    marks: list[str]  # of its photo
    listed: bool  # False for a result of another output folder that lies inside this one
    missing: tuple[str, ...]  # the record's files that have been removed
    hints: tuple[str, ...]  # files that a user may have left here as hints


def read_results(out: Path, command: str) -> dict[str, Result]:
    """By folder below `out`."""
    results = {}
    for folder, names in _walk(str(out), "", {os.path.realpath(out)}):
        path = f"{out}/{folder}"
        found = {each: read_record(path, each) for each in COMMANDS if record_name(each) in names}
        if not (records := [record for record in found.values() if record]):
            continue
        above = posixpath.dirname(folder)
        listed = not above or f"/{posixpath.dirname(records[0].photo)}".endswith(f"/{above}")
        own = found.get(command)
        files = own.files if own else {}
        names |= {f"{v}/{n}" for v in records[0].views if v for n in _listing(f"{path}/{v}")}
        missing = [name for name in files if name not in names and not Path(path, name).exists()]
        hints = [name for name in names if name not in files and looks_like_hints(name)]
        if own:
            own = replace(own, photo=posixpath.join(above, posixpath.basename(own.photo)), files={})
        marks = (own or records[0]).marks
        results[folder] = Result(own, marks, listed, tuple(missing), tuple(sorted(hints)))
    return results


def _walk(path: str, folder: str, linked: set[str]) -> Iterator[tuple[str, set[str]]]:
    """Each folder below a path, and the names in it."""
    entries = _listing(path)
    if folder:
        yield folder, set(entries)
    for name, entry in entries.items():
        if not entry.is_dir() or name.startswith(".sceneshape"):
            continue
        if entry.is_symlink():  # links can form a loop
            if (real := os.path.realpath(entry.path)) in linked:
                continue
            linked.add(real)
        yield from _walk(entry.path, posixpath.join(folder, name), linked)


def _listing(path: str) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError), os.scandir(path) as entries:
        return {entry.name: entry for entry in entries}
    return {}

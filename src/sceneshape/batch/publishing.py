"""Results are written out of sight and then moved into place, never onto a user's file."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from filelock import FileLock

from sceneshape.batch.records import Record, checksum, read_record
from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import InputError, SceneshapeError
from sceneshape.exports import Files

WORKSPACE = ".sceneshape-partial-"


@contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """This run's hidden folder in `out`. Those that killed runs have left are removed."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: the output folder is a file")
    own = out.absolute() / f"{WORKSPACE}{uuid.uuid4().hex}"
    lock = _lock(own)
    try:
        out.mkdir(parents=True, exist_ok=True)
        for other in filter(Path.is_dir, list(out.glob(f"{WORKSPACE}*"))):
            with suppress(OSError):  # a lock that is held times out, which is an OSError
                _discard(other, _lock(other))
        lock.acquire()
        own.mkdir()
    except OSError as error:
        raise unwritable(out, error) from error
    try:
        yield own
    finally:
        _discard(own, lock)


def _lock(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock", timeout=0)


def _discard(folder: Path, lock: FileLock) -> None:
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
    lock.release(force=True)
    Path(lock.lock_file).unlink(missing_ok=True)


def unwritable(folder: Path, error: OSError) -> SceneshapeError:
    return SceneshapeError(f"cannot write {folder}: {str(error.strerror or error).lower()}")


@contextmanager
def staging(space: Path) -> Iterator[Path]:
    """An empty folder in a workspace. Whatever is not published from it is dropped."""
    staged = space / uuid.uuid4().hex
    staged.mkdir()
    try:
        yield staged
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def publish(staged: Path, folder: Path, command: str, record: Record, replaces: bool) -> None:
    """Make the staged files `command`'s results in `folder`.

    A new folder appears in one rename. An existing one may hold the user's files and another
    command's, so it stays where it is: the old results all leave before the new ones enter, and
    the record says "finished" only after that. Unless it `replaces`, it must be no other photo's.
    """
    files = sorted(filter(Path.is_file, staged.rglob("*")))
    record.files = {path.relative_to(staged).as_posix(): [checksum(path)] for path in files}
    record.write(staged, command)
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        with suppress(OSError):  # another run made it in this instant
            staged.rename(folder)
            return
    old = read_record(folder, command) or Record()
    if old.marks and not replaces and set(old.marks).isdisjoint(record.marks):
        raise SceneshapeError(f"another run has given {folder} to another photo: run this again")
    kept: dict[str, list[str]] = {}
    if old.key == record.key and (more := [n for n in old.outputs if n not in record.outputs]):
        # Another run has meanwhile written other outputs of the same scene.
        kept = {name: sums for name, sums in old.files.items() if name not in record.files}
        record = replace(record, outputs=[*more, *record.outputs])
    stale = [name for name in old.files if name not in kept and old.owns(folder, name)]
    for name in record.files.keys() - stale:
        if os.path.lexists(folder / name) and not record.owns(folder, name):
            raise SceneshapeError(
                f"{folder / name} was changed or not written by sceneshape, so it is not replaced:"
                " move it, or write to another folder"
            )
    either = kept | {name: old.files[name] for name in stale}
    either |= {name: either.get(name, []) + sums for name, sums in record.files.items()}
    replace(record, key="", files=either).write(folder, command)
    for name in sorted(stale, key=_is_description, reverse=True):
        (folder / name).unlink(missing_ok=True)
        if "/" in name:
            with suppress(OSError):  # a subfolder goes once it is empty
                os.removedirs((folder / name).parent)
    for name in sorted(record.files, key=_is_description):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).replace(folder / name)
    replace(record, files=kept | record.files).write(folder, command)


def _is_description(name: str) -> bool:
    """Readers take ``scene.json`` or ``shape.json`` as the sign that the rest is there."""
    return name.endswith(".json")


def publish_beside(files: Files, out: Path, command: str) -> list[Path]:
    """Make these a run's own files in `out`, in the place of the last run's.

    Where a name is the user's, or its file is held open as by Excel, take the next free one.
    """
    owner = f"{command}-run"
    record = read_record(out, owner) or Record()
    published = []
    for name, content in files.items():
        stem, suffix = os.path.splitext(name)
        for free in (name if n == 1 else f"{stem}-{n}{suffix}" for n in count(1)):
            if not os.path.lexists(out / free) or record.owns(out, free):
                try:
                    _replace(out / free, content, record, owner)
                    break
                except PermissionError:
                    if not (out / free).exists():
                        raise
        published.append(out / free)
    for name in record.files:
        if out / name not in published and record.owns(out, name):
            with suppress(PermissionError):
                (out / name).unlink()
    return published


def files_beside(out: Path, command: str) -> list[Path]:
    """Those that `publish_beside` last left in `out`, and that are unchanged."""
    record = read_record(out, f"{command}-run") or Record()
    return [out / name for name in record.files if record.owns(out, name)]


def _replace(path: Path, content: bytes, record: Record, owner: str) -> None:
    before, now = [checksum(path)] if path.exists() else [], checksum(content)
    if before != [now]:  # an unchanged file keeps its time
        record.files[path.name] = [*before, now]
        record.write(path.parent, owner)
        write_atomically(path, content)

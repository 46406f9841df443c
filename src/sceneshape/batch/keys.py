"""Short keys that change whenever something that a result depends on does."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from sceneshape.batch.finding import Found
from sceneshape.batch.records import checksum, digest
from sceneshape.core.errors import InputError
from sceneshape.inputs.cameras import camera_files
from sceneshape.inputs.coco import ANNOTATIONS
from sceneshape.inputs.depth import NUMPY_SUFFIXES
from sceneshape.inputs.files import reading
from sceneshape.inputs.hints import SUFFIX

PACKAGE = Path(__file__).parents[1]
MAPS = ("depth", "normals", "mask", "ignore")  # each may name a folder with a file for each photo
MAP_SUFFIXES = (*NUMPY_SUFFIXES, ".png", ".tif", ".tiff", ".pfm", ".jpg", ".jpeg")


def photo_marks(photo: str, out: str) -> list[str]:
    """Digests that identify a photo in a later run, the surest first. None reveals its path.

    One stays when the file is moved, one when it is edited, and one when it is copied together
    with the output folder. A copy or a namesake elsewhere shares none.
    """
    folder, name = os.path.split(photo)
    with suppress(OSError):
        status = os.lstat(photo)
        marks = [digest(name, status.st_ino, status.st_size, status.st_mtime_ns), digest(photo)]
        return [*marks, digest(_way(folder, out), name, status.st_size)]
    return [digest(photo)]


@lru_cache(maxsize=1)
def _way(folder: str, out: str) -> str:
    same_drive = os.path.splitdrive(folder)[0].lower() == os.path.splitdrive(out)[0].lower()
    return os.path.relpath(folder, out) if same_drive else folder


@cache
def package_key() -> str:
    """Of the installed code and the models in it, so that an upgrade redoes old results."""
    return _files_key(path for path in PACKAGE.rglob("*.*") if "__pycache__" not in path.parts)


def _files_key(paths: Iterable[Path]) -> str:
    return digest(sorted((path.name, checksum(path)) for path in paths if path.is_file()))


class SideFiles:
    """The files that a run's results depend on. Each is read, and each folder listed, only once."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = dict(arguments)
        self._folders = [name for name in MAPS if name in arguments and arguments[name].is_dir()]
        self._listing = cache(_by_prefix)
        self._content = cache(_content_key)

    def arguments(self, label: str) -> dict[str, Any]:
        """The run's arguments, with a photo's own file in the place of each folder of maps."""
        return self._arguments | {n: self._map(self._arguments[n] / label) for n in self._folders}

    def _map(self, like: Path) -> Path:
        files = self._listing(str(like.parent), MAP_SUFFIXES).get(like.stem, [])
        files = [file for file in files if file.stem in (like.name, like.stem)]
        if len(files) != 1:
            raise InputError(f"{like.parent} has {len(files)} files named {like.stem}, not one")
        return files[0]

    def key(self, photo: Found, arguments: Mapping[str, Any]) -> str:
        """A photo counts as changed when its size or time is: reading them all would take hours."""
        try:
            status = os.stat(photo.absolute)
        except OSError as error:
            raise InputError(str(error.strerror).lower()) from error
        folder, name = os.path.split(photo.absolute)
        hints = self._listing(folder, SUFFIX).get(os.path.splitext(name)[0], ())
        values = {n: self._content(v) if isinstance(v, Path) else v for n, v in arguments.items()}
        stamp = name, status.st_size, status.st_mtime_ns
        return digest(package_key(), stamp, sorted(values.items()), [*map(self._content, hints)])


def _content_key(path: Path) -> str:
    """Of a file, or of those that are read with it or in it."""
    with reading(path):
        return _files_key([path, *camera_files(path), path.parent / ANNOTATIONS])


def _by_prefix(folder: str, suffixes: str | tuple[str, ...]) -> dict[str, list[Path]]:
    """Files by every start of their name that ends at a dot: ``a.b.png`` by "a" and by "a.b"."""
    files = defaultdict(list)
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            if name.lower().endswith(suffixes):
                for end in (i for i, letter in enumerate(name) if letter == "."):
                    files[name[:end]].append(Path(folder, name))
    return files

"""The photos that the editor may open: those that it was given, and those dropped on it."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

from sceneshape.batch.finding import Found, find_photos
from sceneshape.batch.keys import photo_marks
from sceneshape.batch.naming import assign_folders
from sceneshape.batch.records import Record, read_record
from sceneshape.batch.results import read_results
from sceneshape.core.decoding import PHOTO_SUFFIXES
from sceneshape.core.errors import InputError
from sceneshape.core.photo import read_picture
from sceneshape.inputs.hints import hints_beside

COMMAND = "reconstruct"
DEFAULT_OUT = Path("out")
DROPPED = "dropped"  # the folder in OUT for dropped photos
LONGEST_STEM = 80


@dataclass
class Source:
    """A photo, or one view of a panorama."""

    label: str
    path: Path | None  # None if its result does not lead to it
    view: str = ""
    folder: Path | None = None  # of its result
    arguments: dict[str, Any] = field(default_factory=dict)  # as its record stores them
    doubtful: list[int] | None = None  # the ids of such buildings; None until it is reconstructed
    cause: str = ""  # why it could not be opened
    verdicts: list[str] = field(default_factory=list)  # see `verdicts_of`


class Library:
    """A source's number is its place in `sources`, which only grows."""

    def __init__(self, target: Path, out: Path | None = None) -> None:
        if not target.exists():
            raise InputError(f"{target}: no such file or folder")
        target, self.sources = target.absolute(), list[Source]()
        self.out = (out or DEFAULT_OUT).absolute()
        if own := read_record(target, COMMAND):  # one photo's result
            self._add_result(own, target)
            self.out = (out or target.parent).absolute()
        elif read_record(target, f"{COMMAND}-run"):
            self.out = (out or target).absolute()
            for folder, result in sorted(read_results(target, COMMAND).items()):
                self._add_result(result.record, target / folder)
        self._add_photos(target)
        if self.sources and not any(source.path for source in self.sources):
            raise InputError(missing_photo(target))

    def add_dropped(self, name: str, upload: Path) -> int:
        """Keep an upload, if it is a photo, under a name that is free. Returns its number."""
        given = PureWindowsPath(name)
        stem = re.sub(r"[^\w .()-]", "_", given.stem).strip(" .")[:LONGEST_STEM] or "photo"
        suffix = given.suffix if given.suffix.lower() in PHOTO_SUFFIXES else ".jpg"
        try:
            read_picture(upload)
        except InputError as error:
            raise InputError(str(error).replace(str(upload), given.name)) from None
        (folder := self.out / DROPPED).mkdir(exist_ok=True)
        paths = (folder / f"{stem}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))
        path = next(p for p in paths if not os.path.lexists(p) and not hints_beside(p))
        upload.rename(path)
        self.sources.append(Source(f"{DROPPED}/{path.name}", path))
        return len(self.sources) - 1

    def add_views(self, source: Source, views: list[str]) -> None:
        """A photo has turned out to be a panorama: the source stands for the first view."""
        each = [replace(source, label=f"{source.label}/{view}", view=view) for view in views]
        source.label, source.view = each[0].label, each[0].view
        self.sources += each[1:]

    def doubtful_around(self, number: int) -> tuple[int | None, int | None]:
        """The nearest sources before and after this one that have, or may have, a doubt."""

        def first(numbers: range) -> int | None:
            sources = ((n, self.sources[n]) for n in numbers)
            return next(
                (n for n, s in sources if s.doubtful != [] and s.path and not s.cause), None
            )

        return first(range(number - 1, -1, -1)), first(range(number + 1, len(self.sources)))

    def _add_result(self, record: Record, folder: Path, photo: Path | None = None) -> None:
        if photo is None and record.source:
            photo = Path(os.path.normpath(folder / record.source))
        for view in record.views:
            label, doubtful = f"{record.photo}/{view}".rstrip("/"), record.doubtful.get(view)
            path = photo if photo and photo.is_file() else None
            verdicts = record.verdicts.get(view, [])
            self.sources.append(
                Source(label, path, view, folder, record.arguments, doubtful, verdicts=verdicts)
            )

    def _add_photos(self, target: Path) -> None:
        """Those that have a result in the output folder take its options."""
        photos: list[Found] = []
        for place in (target, self.out / DROPPED):
            with suppress(InputError):  # there may be none: photos can be dropped
                photos += find_photos([place])
        listed = {str(source.path) for source in self.sources}
        photos = list({p.absolute: p for p in photos if p.absolute not in listed}.values())
        results = read_results(self.out, COMMAND) if photos else {}
        marks = [photo_marks(photo.absolute, str(self.out)) for photo in photos]
        folders = assign_folders(photos, marks, self.out, results)
        for photo, folder in zip(photos, folders, strict=True):
            if folder in results and results[folder].record.views:
                self._add_result(results[folder].record, self.out / folder, Path(photo.absolute))
            else:
                self.sources.append(Source(photo.label, Path(photo.absolute)))


def missing_photo(results: Path) -> str:
    return (
        f"the results in {results.name} do not lead to their photos:"
        " name both, as in sceneshape edit PHOTOS -o RESULTS"
    )

"""What a run has to do: for each photo its folder and its task, or why it needs none."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sceneshape.batch.finding import Found
from sceneshape.batch.format_1 import recover_marks
from sceneshape.batch.jobs import Job, Outcome, Task
from sceneshape.batch.keys import SideFiles, photo_marks
from sceneshape.batch.naming import assign_folders, told_apart
from sceneshape.batch.records import Record
from sceneshape.batch.results import read_results
from sceneshape.core.errors import InputError
from sceneshape.inputs.metadata import Row
from sceneshape.options import EXCLUSIVE

if TYPE_CHECKING:
    from sceneshape.batch.footprints import Surroundings


@dataclass(slots=True)
class Item:
    """One photo of a run."""

    photo: Found
    folder: str  # below the run's output folder
    row: Row | None
    marks: list[str]
    outputs: tuple[str, ...]
    key: str = ""
    outcome: Outcome | None = None  # None: still to do

    @property
    def record(self) -> Record:
        """What its folder is to record, apart from the results."""
        name = posixpath.join(posixpath.dirname(self.folder), posixpath.basename(self.photo.label))
        copied = self.row.others if self.row else {}
        return Record(name, self.key, list(self.outputs), marks=self.marks, copied=copied)


class Plan:
    def __init__(
        self,
        job: Job,
        photos: Sequence[Found],
        out: Path,
        rows: Mapping[str, Row],
        footprints: Surroundings | None = None,
    ):
        self.job, self.out, self._footprints = job, out, footprints
        self.results = read_results(out, job.command)
        self.items: list[Item] = []
        self._files = SideFiles(job.arguments)
        photos, whole = told_apart(photos), os.path.abspath(out)
        marks = [photo_marks(photo.absolute, whole) for photo in photos]
        by_label = {p.label: (p.absolute, own) for p, own in zip(photos, marks, strict=True)}
        recover_marks(self.results.values(), by_label, out)
        folders = assign_folders(photos, marks, out, self.results)
        for photo, folder, own in zip(photos, folders, marks, strict=True):
            result = self.results.get(folder)
            old = result.record if result else Record()
            outputs = tuple(dict.fromkeys([*old.outputs, *job.outputs]))
            self.items.append(item := Item(photo, folder, rows.get(photo.absolute), own, outputs))
            try:
                item.key = self._files.key(photo, self._arguments(item)) + job.company
                item.key += footprints.key(photo) if footprints else ""
            except InputError as error:
                item.outcome = Outcome("failed", str(error))
                continue
            if result and not result.missing and (old.key, *old.outputs) == (item.key, *outputs):
                item.outcome = Outcome("skipped", views=old.views)

    def tasks(self, workspace: Path) -> Iterator[Task]:
        """A task for each photo that is left, made only when a worker is free for it."""
        for number, item in enumerate(self.items):
            if item.outcome is None:
                yield Task(
                    number,
                    self.job,
                    photo=Path(item.photo.absolute),
                    folder=(self.out / item.folder).absolute(),
                    workspace=workspace,
                    record=item.record,
                    replaces=item.folder in self.results,
                    arguments=self._arguments(item),
                    nearby=self._footprints.nearby(item.photo) if self._footprints else None,
                )

    def _arguments(self, item: Item) -> dict[str, Any]:
        """The run's arguments, over which the photo's own row prevails."""
        arguments = self._files.arguments(item.photo.label)
        if item.row is None:
            return arguments
        if item.row.fault:
            raise InputError(f"its metadata, {item.row.fault}")
        own = {"focal_px" if name == "focal_ratio" else name for name in item.row.values}
        overruled = {name for group in EXCLUSIVE.values() if own & set(group) for name in group}
        return {n: value for n, value in arguments.items() if n not in overruled} | item.row.values

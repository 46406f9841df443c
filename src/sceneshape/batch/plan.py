"""What a run has to do: for each photo its folder and its task, or why it needs none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sceneshape.batch.finding import Found
from sceneshape.batch.jobs import Job, Outcome, Task
from sceneshape.batch.keys import SideFiles
from sceneshape.batch.naming import assign_folders
from sceneshape.core.errors import InputError
from sceneshape.exports import Command
from sceneshape.inputs.metadata import Row
from sceneshape.options import EXCLUSIVE

MOST_INPUTS = 20  # in the command that a report shows


@dataclass(slots=True)
class Item:
    """One photo of a run."""

    photo: Found
    folder: str  # below the run's output folder
    row: Row | None
    key: str = ""
    outputs: tuple[str, ...] = ()
    outcome: Outcome | None = None  # None: still to do


class Plan:
    def __init__(self, job: Job, photos: Sequence[Found], out: Path, rows: Mapping[str, Row]):
        self.job, self.out = job, out
        self.items: list[Item] = []
        self._files = SideFiles(job.arguments)
        for photo, folder, record in assign_folders(photos, out, job.command):
            item = Item(photo, folder, rows.get(photo.absolute), outputs=job.outputs)
            self.items.append(item)
            try:
                item.key = self._files.key(photo, self._arguments(item))
            except InputError as error:
                item.outcome = Outcome("failed", str(error))
                continue
            if record and record.key == item.key:  # the outputs that it has stay valid
                item.outputs = tuple(dict.fromkeys([*record.outputs, *job.outputs]))
                if len(item.outputs) == len(record.outputs) and record.is_whole(f"{out}/{folder}"):
                    item.outcome = Outcome("skipped", views=record.views)

    def tasks(self, workspace: Path, inputs: Sequence[Path]) -> Iterator[Task]:
        """A task for each photo that is left, made only when a worker is free for it."""
        for number, item in enumerate(self.items):
            if item.outcome is None:
                yield Task(
                    number,
                    self.job,
                    photo=Path(item.photo.absolute),
                    folder=(self.out / item.folder).absolute(),
                    workspace=workspace,
                    key=item.key,
                    arguments=self._arguments(item),
                    outputs=item.outputs,
                    rerun=self._rerun(item, inputs),
                )

    def _rerun(self, item: Item, inputs: Sequence[Path]) -> Command:
        """A survey is repeated whole, since a run of one photo would replace its tables."""
        photo, out, beside = item.photo.path, self.out, None
        if len(self.items) > 1 and len(inputs) <= MOST_INPUTS and "hints" not in self.job.arguments:
            named, beside = [*map(_argument, inputs)], str(Path(photo).parent)
        else:
            named, out = [_argument(photo)], (out / item.folder).parent
        words = "sceneshape", self.job.command, *named, "-o", _argument(out), *self.job.flags
        return Command(words, beside)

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


def _argument(path: object) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)

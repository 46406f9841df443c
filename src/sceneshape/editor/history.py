"""A photo's hints file, with the steps that undo and redo go through."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from sceneshape.batch.records import digest
from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import InputError
from sceneshape.exports.scene_json import json_lines
from sceneshape.hints import Hints
from sceneshape.inputs.hints import MOST_MEGABYTES, hints_from_json, hints_to_json, read_hints

FOLDER = ".sceneshape-history"  # in the output folder
FORMAT = 1
MOST_STEPS = 500


@dataclass(frozen=True)
class Steps:
    """The hints after each change, as their file holds them, and which are the present ones."""

    records: tuple[dict[str, Any], ...]
    at: int

    @property
    def hints(self) -> Hints:
        return hints_from_json(self.records[self.at])

    @property
    def revision(self) -> str:
        return digest(self.records[self.at])

    def then(self, hints: Hints) -> Steps:
        records = (*self.records[: self.at + 1], hints_to_json(hints))[-MOST_STEPS:]
        return Steps(records, len(records) - 1)

    def moved(self, by: int) -> Steps:
        if not 0 <= self.at + by < len(self.records):
            raise InputError(f"there is nothing to {'redo' if by > 0 else 'undo'}")
        return Steps(self.records, self.at + by)


class History:
    """The hints file prevails: a change that another program made to it counts as a step."""

    def __init__(self, hints: Path, out: Path) -> None:
        self.path, self._steps = hints, out / FOLDER / f"{digest(str(hints.resolve()))}.json"
        self.lock = FileLock(self._steps.with_suffix(".lock"))  # against another editor

    def read(self) -> Steps:
        now = read_hints(self.path) if self.path.exists() else Hints()
        steps = Steps((hints_to_json(now),), 0)
        with suppress(OSError, ValueError, KeyError, TypeError):  # then only undo is lost
            stored = json.loads(self._steps.read_bytes())
            records, at = tuple(stored["steps"]), int(stored["at"])
            if stored["format"] == FORMAT:
                # A kill may have come between the writing of the two files.
                near = (i for i in (at, at - 1, at + 1) if 0 <= i < len(records))
                same = next((i for i in near if records[i] == steps.records[0]), None)
                steps = Steps(records, at).then(now) if same is None else Steps(records, same)
        return steps

    def write(self, steps: Steps) -> None:
        content = json_lines(steps.records[steps.at])
        if len(content) > MOST_MEGABYTES * 1e6:
            raise InputError(f"a photo's hints may take at most {MOST_MEGABYTES} MB")
        stored = {"format": FORMAT, "at": steps.at, "steps": steps.records}
        write_atomically(self._steps, json.dumps(stored).encode())
        write_atomically(self.path.resolve(), content)

"""After a run's work: its outcomes go into the records, and the records into the tables."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sceneshape.batch.plan import Item, Plan
from sceneshape.batch.privacy import without_folders
from sceneshape.batch.records import Record, digest, read_record
from sceneshape.batch.results import read_results
from sceneshape.batch.tables import Listed


def list_photos(plan: Plan, inputs: Sequence[Path]) -> list[Listed]:
    """Every photo of the output folder: those with a result, and those that have only failed."""
    out, command = plan.out, plan.job.command
    idle = all(item.outcome and item.outcome.status == "skipped" for item in plan.items)
    results = plan.results if idle else read_results(out, command)
    items = {item.folder: item for item in plan.items}
    photos = []
    for folder, result in results.items():
        if (record := result.record) and (result.listed or folder in items):
            item = items.pop(folder, None)
            record = _updated(record, item, plan) if item else record
            skipped = bool(item and item.outcome and item.outcome.status == "skipped")
            photos.append(Listed(record, folder, skipped, result.missing))

    # A failure without a folder is listed until its photo, or the input that held it, is run again.
    run = read_record(out, f"{command}-run") or Record()
    again = {digest(os.path.abspath(path)) for path in inputs}
    again.update(mark for item in plan.items for mark in item.marks)
    failures = [each for each in run.failures if again.isdisjoint(each["marks"])]
    for item in items.values():
        marks = [digest(item.photo.absolute), digest(item.photo.input)]
        failed = replace(item.record, outputs=[], marks=marks, cause=_cause(item, plan))
        failures.append(asdict(failed))
    if failures != run.failures:
        replace(run, failures=failures).write(out, f"{command}-run")
    photos += [Listed(Record(**each)) for each in failures]
    return sorted(photos, key=lambda photo: (photo.record.photo.split("/"), photo.folder))


def _updated(record: Record, item: Item, plan: Plan) -> Record:
    """A photo may have moved, or failed, or got other columns, while its result stays."""
    now, cause = item.record, _cause(item, plan)
    change: dict[str, Any] = {"photo": now.photo, "cause": cause}
    change |= {} if cause else {"marks": now.marks, "copied": now.copied}
    if all(getattr(record, name) == value for name, value in change.items()):
        return record
    if stored := read_record(plan.out / item.folder, plan.job.command):
        replace(stored, **change).write(plan.out / item.folder, plan.job.command)
    return replace(record, **change)


def _cause(item: Item, plan: Plan) -> str:
    if not item.outcome or not item.outcome.cause:
        return ""
    given = [value for value in plan.job.arguments.values() if isinstance(value, Path)]
    return without_folders(item.outcome.cause, [item.photo.absolute, plan.out, *given])

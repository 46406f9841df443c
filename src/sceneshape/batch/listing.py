"""After a run's work: its outcomes go into the records, and the records into the tables."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from sceneshape.batch.plan import Item, Plan
from sceneshape.batch.privacy import without_folders
from sceneshape.batch.records import Record, digest, read_record
from sceneshape.batch.results import Result, read_results


def list_photos(plan: Plan, inputs: Sequence[Path]) -> list[Result]:
    """Every photo of the output folder: those with a result, and those that have only failed."""
    out, command = plan.out, plan.job.command
    idle = all(item.outcome and item.outcome.status == "skipped" for item in plan.items)
    results = plan.results if idle else read_results(out, command)
    items = {item.folder: item for item in plan.items}
    photos = [r for r in results.values() if r.record.views and (r.listed or r.folder in items)]
    for result in photos:
        if item := items.pop(result.folder, None):
            result.skipped = bool(item.outcome and item.outcome.status == "skipped")
            _update(result.record, item, plan)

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
    photos += [Result(Record(**each)) for each in failures]
    return sorted(photos, key=lambda photo: (photo.record.photo.split("/"), photo.folder))


def _update(record: Record, item: Item, plan: Plan) -> None:
    """A photo may have moved, or failed, or got other columns, while its result stays."""
    before = record.cause, record.marks, record.copied
    record.cause = _cause(item, plan)
    if not record.cause:
        record.marks, record.copied = item.marks, item.row.others if item.row else {}
    if before != (record.cause, record.marks, record.copied):
        stored = read_record(folder := plan.out / item.folder, plan.job.command)
        if stored and stored.key == record.key:
            replace(record, outputs=stored.outputs, files=stored.files).write(
                folder, plan.job.command
            )


def _cause(item: Item, plan: Plan) -> str:
    if not item.outcome or not item.outcome.cause:
        return ""
    given = [value for value in plan.job.arguments.values() if isinstance(value, Path)]
    return without_folders(item.outcome.cause, [item.photo.absolute, plan.out, *given])

"""The files that cover a whole run: the table of photos, the index page and the facades table."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from posixpath import join

from sceneshape.batch.jobs import Outcome
from sceneshape.batch.plan import Item, Plan
from sceneshape.exports import write_files
from sceneshape.exports.table import csv_bytes

THUMBNAIL = "thumbnail.jpg"
COLUMNS = ("photo", "status", "cause", "folder", "warnings")
NOT_REACHED = Outcome("failed", "the run ended before it")


def write_tables(plan: Plan, folder: Path) -> None:
    """Write them into `folder`, with links as from the run's output folder."""
    name = "shapes.csv" if plan.job.command == "shape" else "photos.csv"
    passed = next((item.row.others for item in plan.items if item.row and item.row.others), {})
    columns = [*COLUMNS, *(_unused(heading) for heading in passed)]
    write_files({name: csv_bytes(map(_row, plan.items), columns)}, folder)
    if "report" in plan.job.outputs:
        write_files({"index.html": _index(plan).encode("utf-8", "replace")}, folder)
    if "facades" in plan.job.outputs:
        from sceneshape.exports.facade_table import facade_table_files

        photos = (
            (label, plan.out / below, item.row.others if item.row else {})
            for item in plan.items
            for label, below, _ in views(item)
        )
        write_files(facade_table_files(plan.out, photos), folder)


def views(item: Item) -> Iterator[tuple[str, str, list[str]]]:
    """The name, the folder and the warnings of a finished photo, or of each view of a panorama."""
    for view, warnings in (item.outcome or NOT_REACHED).views.items():
        label, folder = (join(path, view).rstrip("/") for path in (item.photo.label, item.folder))
        yield label, folder, warnings


def _unused(heading: str) -> str:
    return f"metadata_{heading}" if heading in COLUMNS else heading


def _row(item: Item) -> dict[str, str]:
    outcome = item.outcome or NOT_REACHED
    warnings = " ".join(dict.fromkeys(text for each in outcome.views.values() for text in each))
    folder = item.folder if outcome.views else ""
    own = zip(
        COLUMNS, (item.photo.label, outcome.status, outcome.cause, folder, warnings), strict=True
    )
    passed = item.row.others if item.row else {}
    return dict(own) | {_unused(heading): cell for heading, cell in passed.items()}


def _index(plan: Plan) -> str:
    from sceneshape.app.index import Entry, render_index

    entries = []
    for item in plan.items:
        outcome = item.outcome or NOT_REACHED
        if outcome.status == "failed":
            entries.append(Entry(item.photo.label, "failed", outcome.cause))
        for label, folder, warnings in views(item):
            links = f"{folder}/report.html", f"{folder}/{THUMBNAIL}"
            entries.append(Entry(label, "done", " ".join(warnings), *links))
    return render_index(entries)

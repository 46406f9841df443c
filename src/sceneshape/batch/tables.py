"""The files that describe a whole output folder: its photos, their index and their facades."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from sceneshape.batch.format_1 import recover_copied_columns
from sceneshape.batch.records import Views
from sceneshape.batch.results import Result
from sceneshape.exports import Files
from sceneshape.exports.table import csv_bytes

INDEX = "index.html"
THUMBNAIL = "thumbnail.jpg"
COLUMNS = ("photo", "status", "cause", "folder", "warnings")
KEPT = "The result shown is that of an earlier run."


def table_files(photos: list[Result], out: Path, command: str, asked: tuple[str, ...]) -> Files:
    """The tables for the outputs that any photo has, or that this run `asked` for."""
    name = "shapes.csv" if command == "shape" else "photos.csv"
    recover_copied_columns(photos, out / name, COLUMNS)
    rows = [_row(photo) for photo in photos]
    files = {name: csv_bytes(rows, [*dict.fromkeys([*COLUMNS, *(c for r in rows for c in r)])])}
    outputs = {*asked, *(output for photo in photos for output in photo.record.outputs)}
    if "report" in outputs:
        files[INDEX] = _index(photos).encode("utf-8", "replace")
    if "facades" in outputs:
        from sceneshape.exports.facade_table import facade_table_files

        folders = (
            (label, out / below, photo.record.copied or {}, bool(photo.record.cause))
            for photo in photos
            for label, below, _ in views(photo.record.photo, photo.folder, photo.record.views)
        )
        files |= facade_table_files(out, folders)
    return files


def views(label: str, folder: str, warnings: Views) -> Iterator[tuple[str, str, list[str]]]:
    """The name, the folder and the warnings of a photo, or of each view of a panorama."""
    for view, own in warnings.items():
        yield f"{label}/{view}".rstrip("/"), f"{folder}/{view}".rstrip("/"), own


def _row(photo: Result) -> dict[str, str]:
    record = photo.record
    status = "failed" if record.cause else "skipped" if photo.skipped else "done"
    warnings = dict.fromkeys(text for each in record.views.values() for text in each)
    kept = [KEPT] if record.cause and photo.folder else []
    own = record.photo, status, record.cause, photo.folder, " ".join([*kept, *warnings])
    copied = {f"metadata_{k}" if k in COLUMNS else k: v for k, v in (record.copied or {}).items()}
    return dict(zip(COLUMNS, own, strict=True)) | copied


def _index(photos: list[Result]) -> str:
    from sceneshape.app.index import Entry, render_index

    entries = []
    for photo in photos:
        record = photo.record
        if not photo.folder:
            entries.append(Entry(record.photo, "failed", record.cause))
        gone = {f"{photo.folder}/{name}" for name in photo.missing}
        each = views(record.photo, photo.folder, record.views)
        for view, (label, folder, warnings) in zip(record.views, each, strict=True):
            links = f"{folder}/report.html", f"{folder}/{THUMBNAIL}"
            page, thumbnail = (
                link if "report" in record.outputs and link not in gone else None for link in links
            )
            notes = f"{record.cause}. {KEPT}" if record.cause else " ".join(warnings)
            status, doubtful = "failed" if record.cause else "done", record.doubtful.get(view, ())
            verdicts = record.verdicts.get(view, ())
            entries.append(Entry(label, status, notes, page, thumbnail, len(doubtful), verdicts))
    return render_index(entries)

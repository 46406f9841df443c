"""The files that a whole run shares are read before it starts, so that a fault is told once."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from sceneshape.batch.finding import Found
from sceneshape.batch.jobs import Job
from sceneshape.batch.plan import Plan
from sceneshape.core.errors import InputError
from sceneshape.inputs.coco import read_coco
from sceneshape.inputs.files import OTHER_ENCODING
from sceneshape.inputs.hints import read_hints, unused_hints
from sceneshape.inputs.masks import read_mask
from sceneshape.inputs.metadata import Row, match_rows, read_metadata

Note = Callable[[str], None]

LISTED = 10  # rows or photos that a note names
READERS = {"hints": read_hints, "ignore": read_mask, "mask": read_mask}
MODEL_READERS = {  # by command and option; each is imported only if it is needed
    ("reconstruct", "model"): "sceneshape.perception.detector:load_model",
    ("reconstruct", "labeler"): "sceneshape.textures.model:load_model",
    ("shape", "model"): "sceneshape.shape.model:ShapeModel.load",
}
OF_ONE_PHOTO = ("depth", "normals")  # such a file cannot be true of several photos


def check_side_files(job: Job, photos: Sequence[Found], note: Note) -> None:
    files = {n: v for n, v in job.arguments.items() if isinstance(v, Path) and not v.is_dir()}
    for name, path in files.items():
        if name in OF_ONE_PHOTO and len(photos) > 1:
            raise InputError(f"for several photos, {name} must be a folder with a file for each")
        if name in READERS:
            READERS[name](path)
        if reader := MODEL_READERS.get((job.command, name)):
            resolve_name(reader)(path)
    if "detections" in files:
        coco = read_coco(files["detections"], Path(photos[0].absolute).parent)
        unmatched = coco.unmatched(Path(photo.absolute) for photo in photos)
        name_some(f"{coco.path.name}: images that match no photo", unmatched, note)
        for warning in coco.warnings:
            note(warning)


def metadata_rows(path: Path, photos: Sequence[Found], note: Note) -> dict[str, Row]:
    """Each photo's row of a table, by absolute path. What does not pair up is reported."""
    rows = read_metadata(path)
    names = [(photo.absolute, photo.label) for photo in photos]
    matched, unmatched = match_rows(rows, names)
    if rows and not matched and "FileName" in rows[0].others:  # moved since exiftool listed them
        matched, unmatched = match_rows(
            [replace(r, photo=r.others["FileName"]) for r in rows], names
        )
    name_some(f"{path}: only copied to the tables", rows[0].unread if rows else [], note)
    lines = [f"line {row.line} ({row.photo})" for row in unmatched]
    name_some(f"{path}: rows that match no photo", lines, note)
    if not all(line.isascii() for line in lines):
        note(f"{path}: if those names look garbled, it is {OTHER_ENCODING}")
    bare = [photo.label for photo in photos if photo.absolute not in matched]
    name_some(f"{path}: photos without a row", bare, note)
    return matched


def name_unused_hints(plan: Plan, note: Note) -> None:
    """Report the hints files beside the photos, or among their results, that are not applied."""
    if plan.job.command != "reconstruct":
        return
    given, folders = plan.job.arguments.get("hints"), defaultdict(list)
    unused: list[Path] = []
    for item in plan.items:
        folder, name = os.path.split(item.photo.path)
        folders[folder].append(name)
        if result := plan.results.get(item.folder):
            unused += [plan.out / item.folder / name for name in result.hints]
    for folder, names in folders.items():
        unused += unused_hints(Path(folder), names if given else [])
    names = [str(path) for path in unused if not (given and path.resolve() == given.resolve())]
    name_some(
        "hints that are not used (a photo takes --hints, or one PHOTO.hints.json beside it)",
        names,
        note,
    )


def name_some(what: str, names: Sequence[str], note: Note) -> None:
    if names:
        more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
        note(f"{what}: {', '.join(names[:LISTED])}{more}")

"""A whole survey in one call from Python."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from sceneshape.batch.jobs import Job
from sceneshape.batch.plan import Item
from sceneshape.batch.run import Run, run_job
from sceneshape.batch.works import reconstruct_photo
from sceneshape.core.errors import InputError
from sceneshape.core.extras import require_extra
from sceneshape.exports import check_outputs
from sceneshape.inputs.arguments import Arguments, checked_arguments
from sceneshape.perception.backbone import fetch_backbone

log = logging.getLogger(__name__)

Source = str | os.PathLike[str]
FILES = ("detections", "hints", "ignore", "camera", "depth", "model", "labeler")


@dataclass(frozen=True, repr=False)
class Survey:
    """Each table is a dictionary of columns, as pandas and geopandas take it."""

    buildings: dict[str, list[Any]]  # as in ``buildings.csv``, with the footprints' `geometry`
    cameras: dict[str, list[Any]]  # as in ``cameras.csv``
    crs: str  # of the footprints

    def __repr__(self) -> str:
        usable, joined = self.buildings["usable"], self.cameras["joined"]
        buildings = f"{len(usable)} buildings, {sum(usable)} usable"
        return f"<Survey: {buildings}; {sum(joined)} of {len(joined)} photos joined>"


class _Logged:
    def note(self, text: str) -> None:
        log.warning("%s", text)

    def start(self, count: int) -> None:
        log.info("%d photos to reconstruct", count)

    def finished(self, item: Item) -> None:
        if item.outcome and item.outcome.status == "failed":
            log.warning("%s: %s", item.photo.path, item.outcome.cause)


def run_survey(
    photos: Source | Iterable[Source],
    out: Source,
    *,
    footprints: Source,
    metadata: Source | None = None,
    outputs: Iterable[str] | str = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    **arguments: Unpack[Arguments],
) -> Survey:
    """What ``sceneshape reconstruct PHOTOS -o OUT --footprints FILE`` does, with its tables.

    The work is done in this process unless `jobs` or `scheduler` is given. Further keywords are
    those of `sceneshape.reconstruct`, with paths for files.
    """
    require_extra("gis", "a survey")
    from sceneshape.survey.tables import building_table, camera_table

    inputs = [*map(Path, [photos] if isinstance(photos, str | os.PathLike) else photos)]
    given = checked_arguments(arguments)
    if "detector" in given:
        raise InputError("a survey cannot take a detector function: give its boxes as detections")
    given |= {name: _path(name, given[name]).absolute() for name in given.keys() & FILES}
    job = Job(
        "reconstruct", reconstruct_photo, given, check_outputs(outputs), prepare=fetch_backbone
    )
    table = None if metadata is None else _path("metadata", metadata)
    outlines = _path("footprints", footprints)
    here = jobs is None and scheduler is None
    run = Run(inputs, Path(out), jobs, scheduler, metadata=table, footprints=outlines, here=here)
    join = run_job(job, run, _Logged()).join
    assert join, "a run with footprints has a join"
    shapes, crs = join.footprints.shapes[list(join.buildings)], join.footprints.file.crs
    buildings = building_table(join) | {"geometry": list(shapes)}
    return Survey(buildings, camera_table(join), crs.to_string())


def _path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(
            f"in a survey, {name} must be the path of a file: save the {type(value).__name__},"
            " and pass its path"
        )
    return Path(value)

"""One photo's work, as any worker does it: nothing that goes wrong there stops the others."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sceneshape.batch.publishing import publish, staging, unwritable
from sceneshape.batch.records import Record, Views
from sceneshape.core.errors import SceneshapeError

if TYPE_CHECKING:
    from sceneshape.survey.footprints import Nearby

DEBUG_VARIABLE = "SCENESHAPE_DEBUG"


@dataclass(frozen=True)
class Job:
    """What a run does to each photo. It is sent to the workers."""

    command: str
    work: Callable[[Task, Path], Views]  # writes one photo's files into an empty folder
    arguments: Mapping[str, Any] = field(default_factory=dict)  # numbers, words and paths
    outputs: tuple[str, ...] = ()
    prepare: Callable[[], object] | None = None  # run once, before several local workers start
    company: str = ""  # a key of the photos that are taken together, on which each result depends


@dataclass(frozen=True, slots=True)
class Task:
    number: int  # the photo's, in its run
    job: Job
    photo: Path  # absolute, since a worker may have another working folder
    folder: Path  # absolute
    workspace: Path
    record: Record  # what the folder is to record, with the outputs to write
    replaces: bool  # whether the folder holds this photo's earlier result
    arguments: Mapping[str, Any]  # the job's, and this photo's own
    nearby: Nearby | None = None  # the footprints round it


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Literal["done", "skipped", "failed"]
    cause: str = ""
    views: Views = field(default_factory=dict)


def perform(task: Task) -> Outcome:
    """Do the work and publish its files, or say in one line why not."""
    try:
        with staging(task.workspace) as staged:
            views = task.job.work(task, staged)
            record = replace(task.record, views=views)
            publish(staged, task.folder, task.job.command, record, task.replaces)
        return Outcome("done", views=views)
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            traceback.print_exc()
        return Outcome("failed", " ".join(_cause(error, task).splitlines()))


def _cause(error: Exception, task: Task) -> str:
    if isinstance(error, SceneshapeError):
        return str(error).removeprefix(f"{task.photo}: ").removeprefix(f"{task.photo.name}: ")
    if isinstance(error, OSError):  # the readers turn theirs into an `InputError`
        return str(unwritable(task.folder, error))
    if isinstance(error, MemoryError):
        return "there is not enough memory for this photo"
    return (
        f"a fault in sceneshape ({type(error).__name__}: {error}); {DEBUG_VARIABLE}=1 shows where"
    )

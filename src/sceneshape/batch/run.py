"""A run from start to end: find, plan, work, and write the tables."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sceneshape.batch.checks import check_side_files, metadata_rows, name_unused_hints
from sceneshape.batch.finding import find_photos
from sceneshape.batch.jobs import Job, Outcome, Task
from sceneshape.batch.listing import list_photos
from sceneshape.batch.plan import Item, Plan
from sceneshape.batch.publishing import publish_beside, unwritable, workspace
from sceneshape.batch.tables import table_files
from sceneshape.batch.workers import helpful_workers, run_here, run_in_workers
from sceneshape.core.errors import InputError


@dataclass(frozen=True)
class Run:
    inputs: Sequence[Path]
    out: Path
    jobs: int | None = None  # None: as many local workers as help
    scheduler: str | None = None
    metadata: Path | None = None


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def start(self, count: int) -> None: ...
    def finished(self, item: Item) -> None: ...


def run_job(job: Job, run: Run, observer: Observer) -> tuple[list[Item], list[Path]]:
    """Do a job for every photo that needs it. Returns all photos, and the run's own files."""
    if run.jobs is not None and run.scheduler:
        raise InputError("jobs and scheduler both say where the work is done: use one of them")
    side_files = [value for value in job.arguments.values() if isinstance(value, Path)]
    photos = find_photos(run.inputs, but=side_files)
    check_side_files(job, photos, observer.note)
    rows = metadata_rows(run.metadata, photos, observer.note) if run.metadata else {}
    with workspace(run.out) as space:
        plan = Plan(job, photos, run.out, rows)
        name_unused_hints(plan, observer.note)
        for item in plan.items:
            if item.outcome and item.outcome.status == "failed":
                observer.finished(item)
        if left := [item.photo.absolute for item in plan.items if item.outcome is None]:
            with closing(_work(plan, space, left, run, observer)) as results:
                observer.start(len(left))
                for task, outcome in results:
                    plan.items[task.number].outcome = outcome
                    observer.finished(plan.items[task.number])
        try:
            tables = table_files(list_photos(plan, run.inputs), run.out, job.command, job.outputs)
            return plan.items, publish_beside(tables, run.out, job.command)
        except OSError as error:
            raise unwritable(run.out, error) from error


def _work(
    plan: Plan, space: Path, left: list[str], run: Run, observer: Observer
) -> Generator[tuple[Task, Outcome]]:
    tasks = plan.tasks(space, run.inputs)
    if run.scheduler:
        from sceneshape.batch.cluster import run_on_cluster

        return run_on_cluster(tasks, run.scheduler, observer.note)
    if len(plan.items) == 1:  # not if one is left of many: it may be the one that crashes
        return run_here(tasks)
    if plan.job.prepare:
        plan.job.prepare()
    return run_in_workers(tasks, min(run.jobs or helpful_workers(left), len(left)))

"""A run from start to end: find, plan, work, and write the tables."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sceneshape.batch.checks import check_side_files, metadata_rows, name_some, name_unused_hints
from sceneshape.batch.finding import find_photos
from sceneshape.batch.jobs import Job, Outcome, Task
from sceneshape.batch.listing import list_photos
from sceneshape.batch.plan import Item, Plan
from sceneshape.batch.publishing import files_beside, publish_beside, unwritable, workspace
from sceneshape.batch.records import digest
from sceneshape.batch.results import Result
from sceneshape.batch.tables import table_files
from sceneshape.batch.workers import helpful_workers, run_here, run_in_workers
from sceneshape.core.errors import InputError
from sceneshape.core.extras import require_extra

if TYPE_CHECKING:
    from sceneshape.survey.join import Join


@dataclass(frozen=True)
class Run:
    inputs: Sequence[Path]
    out: Path
    jobs: int | None = None  # None: as many local workers as help
    scheduler: str | None = None
    metadata: Path | None = None
    footprints: Path | None = None
    together: bool = False
    here: bool = False  # in this process, which a script without a main guard needs


class Finished(NamedTuple):
    items: list[Item]  # all photos of the run
    files: list[Path]  # the run's own
    join: Join | None = None


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def start(self, count: int) -> None: ...
    def finished(self, item: Item) -> None: ...


def run_job(job: Job, run: Run, observer: Observer) -> Finished:
    """Do a job for every photo that needs it."""
    if run.jobs is not None and run.scheduler:
        raise InputError("jobs and scheduler both say where the work is done: use one of them")
    if run.jobs is not None and run.jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {run.jobs}")
    if run.scheduler:
        require_extra("cluster", "a cluster")
    side_files = [value for value in job.arguments.values() if isinstance(value, Path)]
    photos = find_photos(run.inputs, but=side_files)
    check_side_files(job, photos, observer.note)
    rows = metadata_rows(run.metadata, photos, observer.note) if run.metadata else {}
    if run.together:
        job = _with_company(job, run, [photo.label for photo in photos])
        from sceneshape.batch import together
    footprints = None
    if run.footprints:
        require_extra("gis", "--footprints")
        from sceneshape.batch.footprints import Surroundings, join_results
        from sceneshape.survey.files import survey_files

        footprints = Surroundings(run.footprints, photos, rows)
        job = replace(job, outputs=tuple(dict.fromkeys([*job.outputs, "sightings"])))
    with workspace(run.out) as space:
        plan = Plan(job, photos, run.out, rows, footprints)
        if run.together:
            together.redo_whole(plan)
        name_unused_hints(plan, observer.note)
        for item in plan.items:
            if item.outcome and item.outcome.status == "failed":
                observer.finished(item)
        _do(plan, space, run, observer)
        try:
            results, files = _listed(plan, run)
            if job.command == "reconstruct":
                _name_stale_files(run, observer)
            if not footprints:
                return Finished(plan.items, files)
            join = join_results(results, footprints.file, run.out, observer.note)
            joined = publish_beside(survey_files(join), run.out, "footprints")
            if again := footprints.reopen(plan, results, join, observer.note):
                observer.note(f"scenes to redo, as the join places them otherwise: {len(again)}")
                if run.together:
                    plan.job = replace(job, work=together.left_alone)
                _do(
                    plan,
                    space,
                    replace(run, together=False, here=run.here or run.together),
                    observer,
                )
                files = _listed(plan, run)[1]
            return Finished(plan.items, files + joined, join)
        except OSError as error:
            raise unwritable(run.out, error) from error


def _do(plan: Plan, space: Path, run: Run, observer: Observer) -> None:
    if left := [item.photo.absolute for item in plan.items if item.outcome is None]:
        with closing(_work(plan, space, left, run, observer)) as outcomes:
            observer.start(len(left))
            for task, outcome in outcomes:
                plan.items[task.number].outcome = outcome
                observer.finished(plan.items[task.number])


def _listed(plan: Plan, run: Run) -> tuple[list[Result], list[Path]]:
    """All photos of the output folder, and the run's own files, with its tables written anew."""
    results, job = list_photos(plan, run.inputs), plan.job
    tables = table_files(results, run.out, job.command, job.outputs)
    files = publish_beside(tables, run.out, job.command)
    return results, files + (files_beside(run.out, "together") if run.together else [])


def _name_stale_files(run: Run, observer: Observer) -> None:
    for option, used in (("together", run.together), ("footprints", run.footprints)):
        names = [] if used else [path.name for path in files_beside(run.out, option)]
        name_some(f"left from a run with --{option}, and not updated", names, observer.note)


def _with_company(job: Job, run: Run, labels: list[str]) -> Job:
    from sceneshape.together.result import check_together

    check_together(len(labels), job.arguments)
    if run.scheduler:
        raise InputError("photos that are taken together are done in one process, not on a cluster")
    return replace(job, company=digest(sorted(labels)))


def _work(
    plan: Plan, space: Path, left: list[str], run: Run, observer: Observer
) -> Generator[tuple[Task, Outcome]]:
    if run.together:
        from sceneshape.batch.together import run_together

        return run_together(plan, space, observer.note)
    tasks = plan.tasks(space)
    if run.scheduler:
        from sceneshape.batch.cluster import run_on_cluster

        return run_on_cluster(tasks, run.scheduler, observer.note)
    # The one photo left of a larger run still gets a worker: it may be left because it crashes.
    if run.here or len(plan.items) == 1:
        return run_here(tasks)
    if plan.job.prepare:
        plan.job.prepare()
    return run_in_workers(tasks, min(run.jobs or helpful_workers(left), len(left)))

"""A run whose photos show one place. Each result depends on all photos, so it is done whole."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sceneshape.batch.jobs import Outcome, Task, perform
from sceneshape.batch.plan import Plan
from sceneshape.batch.publishing import publish_beside, unwritable
from sceneshape.batch.records import Record, Views, read_record
from sceneshape.batch.threads import limit_threads
from sceneshape.batch.works import reconstruct_photo, write_scene
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports.site import site_files
from sceneshape.perception.runtime import available_cores, one_blas_thread
from sceneshape.together.pipeline import Single
from sceneshape.together.result import ALONE, JointScene, ReadView, check_together, read_views

OWNER = "together"


def site_paths(out: Path) -> list[Path]:
    """The files of the site that the last run left in an output folder."""
    record = read_record(out, f"{OWNER}-run") or Record()
    return [out / name for name in record.files if record.owns(out, name)]


def redo_whole(plan: Plan) -> None:
    """Skip no photo, unless all of them are up to date and the site is there."""
    done = all(item.outcome for item in plan.items) and site_paths(plan.out)
    for item in () if done else plan.items:
        if item.outcome and item.outcome.status == "skipped":
            item.outcome = None


def run_together(
    plan: Plan, space: Path, note: Callable[[str], None]
) -> Generator[tuple[Task, Outcome]]:
    limit_threads(available_cores())
    read: dict[int, dict[str, ReadView]] = {}
    singles: dict[int, list[Single]] = {}
    tasks = {task.number: task for task in plan.tasks(space)}
    for number, task in tasks.items():
        with suppress(Exception):  # the ordinary work below fails likewise, and says why
            read[number] = read_views(task.photo, task.arguments)
        check_together(max(sum(map(len, read.values())), len(plan.items)))
    with one_blas_thread():
        for number, task in tasks.items():
            with suppress(Exception):
                singles[number] = [Single.of(*view) for view in read[number].values()]
            if number not in singles:
                yield task, perform(replace(task, job=replace(task.job, work=_alone)))
        views = [(number, view) for number in singles for view in read[number]]
        placed = any(task.nearby for task in tasks.values())
        refit = partial(_on_map, [tasks[number] for number, _ in views]) if placed else None
        joint = JointScene.of([*singles.values()], plan.job.arguments.get("camera"), refit)
        try:
            files = site_files(joint.joined, plan.job.outputs) if joint.joined else {}
            publish_beside(files, plan.out, OWNER)
        except OSError as error:
            raise unwritable(plan.out, error) from error
        scenes = dict(zip(views, joint.scenes, strict=True))

        def write(task: Task, folder: Path) -> Views:
            # A copy keeps no mesh.
            own = {view: replace(scenes[task.number, view]) for view in read[task.number]}
            return {view: write_scene(task, scene, folder, view) for view, scene in own.items()}

        for task in map(tasks.__getitem__, singles):
            yield task, perform(replace(task, job=replace(task.job, work=write)))
    names = ", ".join(dict.fromkeys(plan.items[views[n][0]].photo.label for n in joint.left_out))
    if not joint.joined:
        note("warning: no two of the photos connect, so each has a scene of its own")
    elif names:
        note(f"warning: these do not connect with the site, and have scenes of their own: {names}")


def _on_map(
    tasks: Sequence[Task], scenes: Sequence[Reconstruction], views: Sequence[int]
) -> Sequence[Reconstruction]:
    from sceneshape.survey.scenes import site_on_map

    return site_on_map(scenes, [tasks[n].number for n in views], [tasks[n].nearby for n in views])


def _alone(task: Task, folder: Path) -> Views:
    return {view: [ALONE, *own] for view, own in reconstruct_photo(task, folder).items()}

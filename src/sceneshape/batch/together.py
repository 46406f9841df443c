"""A run whose photos show one place. Each result depends on all photos, so it is done whole."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sceneshape.batch.jobs import Outcome, Task, perform
from sceneshape.batch.plan import Item, Plan
from sceneshape.batch.publishing import files_beside, publish_beside, unwritable
from sceneshape.batch.records import Record, Views, digest, read_record
from sceneshape.batch.threads import limit_threads
from sceneshape.batch.works import reconstruct_photo, write_scene
from sceneshape.core.errors import InputError
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports.site import site_files
from sceneshape.perception.runtime import available_cores, one_blas_thread
from sceneshape.together.pipeline import Single
from sceneshape.together.result import ALONE, JointScene, ReadView, check_together, read_views

OWNER = "together"
RECORD = f"{OWNER}-run"


def redo_whole(plan: Plan) -> None:
    """Skip no photo, unless all of them are up to date and the site is theirs and whole."""
    site = _last_site(plan, plan.items)
    done = all(item.outcome for item in plan.items)
    done &= site.key == _key(plan) and site.outputs == _outputs(plan, site)
    done &= all((plan.out / name).exists() for name in site.files)
    for item in () if done else plan.items:
        if item.outcome and item.outcome.status == "skipped":
            item.outcome = None


def _last_site(plan: Plan, items: Sequence[Item]) -> Record:
    """The record of the site that these photos are to replace. Another place's is refused."""
    site = read_record(plan.out, RECORD) or Record()
    # An older record names no photos: the site is then that of any in the folder.
    marks = {*site.marks} or {mark for own in plan.results.values() for mark in own.record.marks}
    related = any(marks.intersection(item.marks) for item in items)
    if not related and (files := files_beside(plan.out, OWNER)):
        raise InputError(
            f"{files[0]} is the site of other photos, and a folder holds one site:"
            " write to another folder with -o, or remove that site's files"
        )
    return site


def _key(plan: Plan) -> str:
    return digest(sorted(item.key for item in plan.items))


def _outputs(plan: Plan, site: Record) -> list[str]:
    """A site keeps the outputs that it has, as a photo does."""
    own = (name for item in plan.items for name in item.outputs)
    return [*dict.fromkeys([*site.outputs, *own])]


def _publish_site(plan: Plan, scenes: Sequence[Reconstruction], members: Sequence[Item]) -> None:
    site = _last_site(plan, members or plan.items)
    outputs, marks = _outputs(plan, site), [mark for item in members for mark in item.marks]
    files = site_files(scenes, outputs) if scenes else {}
    replace(site, key="", outputs=outputs, marks=marks).write(plan.out, RECORD)
    names = [path.name for path in publish_beside(files, plan.out, OWNER)]
    site = read_record(plan.out, RECORD) or site
    sums = {name: site.files[name] for name in names}
    replace(site, key=_key(plan), files=sums).write(plan.out, RECORD)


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
                yield task, perform(replace(task, job=replace(task.job, work=left_alone)))
        views = [(number, view) for number in singles for view in read[number]]
        placed = any(task.nearby for task in tasks.values())
        refit = partial(_on_map, [tasks[number] for number, _ in views]) if placed else None
        joint = JointScene.of([*singles.values()], plan.job.arguments.get("camera"), refit)
        try:
            joined = {number for n, (number, _) in enumerate(views) if n not in joint.left_out}
            _publish_site(plan, joint.joined, [plan.items[number] for number in sorted(joined)])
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


def left_alone(task: Task, folder: Path) -> Views:
    return {view: [ALONE, *own] for view, own in reconstruct_photo(task, folder).items()}

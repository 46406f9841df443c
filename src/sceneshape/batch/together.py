"""A run whose photos show one place. Each result depends on all photos, so it is done whole."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import replace
from pathlib import Path

from sceneshape.batch.jobs import Outcome, Task, perform
from sceneshape.batch.plan import Plan
from sceneshape.batch.publishing import publish_beside, unwritable
from sceneshape.batch.records import Record, Views, read_record
from sceneshape.batch.threads import limit_threads
from sceneshape.batch.works import reconstruct_photo, write_scene
from sceneshape.exports.site import site_files
from sceneshape.inputs.arguments import read_options
from sceneshape.inputs.views import photo_views
from sceneshape.perception.runtime import available_cores, one_blas_thread
from sceneshape.scene import Scene
from sceneshape.together.pipeline import Single
from sceneshape.together.result import ALONE, JointScene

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
    singles: list[tuple[Task, Single]] = []
    with one_blas_thread():
        for task in plan.tasks(space):
            try:
                single = _single(task)
            except Exception:  # the ordinary work fails likewise, and says why
                single = None
            if single:
                singles.append((task, single))
            else:
                yield task, perform(replace(task, job=replace(task.job, work=_alone)))
        joint = JointScene.of([own for _, own in singles], plan.job.arguments.get("camera"))
        try:
            files = site_files(joint.joined, plan.job.outputs) if joint.joined else {}
            publish_beside(files, plan.out, OWNER)
        except OSError as error:
            raise unwritable(plan.out, error) from error
        for (task, _), scene in zip(singles, joint.scenes, strict=True):

            def write(task: Task, folder: Path, scene: Scene = scene) -> Views:
                return {"": write_scene(task, replace(scene), folder, "")}  # a copy keeps no mesh

            yield task, perform(replace(task, job=replace(task.job, work=write)))
    names = ", ".join(plan.items[singles[n][0].number].photo.label for n in joint.left_out)
    if not joint.joined:
        note("warning: no two of the photos connect, so each has a scene of its own")
    elif names:
        note(f"warning: these do not connect with the site, and have scenes of their own: {names}")


def _single(task: Task) -> Single | None:
    """None for a panorama, whose views are all from one point."""
    view, photo, arguments = next(photo_views(task.photo, task.arguments))
    if view:
        return None
    return Single.of(str(task.photo), photo, read_options(photo, task.photo, arguments))


def _alone(task: Task, folder: Path) -> Views:
    return {view: [ALONE, *own] for view, own in reconstruct_photo(task, folder).items()}

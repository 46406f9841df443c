"""What `reconstruct` and `shape` do with one photo.

The stages are imported only once the photo has been read, so that a bad one is refused at once.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sceneshape.batch.jobs import Task
from sceneshape.batch.privacy import stored_arguments, way_to
from sceneshape.batch.records import Views
from sceneshape.batch.tables import INDEX, THUMBNAIL
from sceneshape.exports import OUTPUTS, write_files, write_outputs
from sceneshape.inputs.views import photo_views
from sceneshape.perception.backbone import BLOCKS, load_backbone
from sceneshape.perception.detector import load_model

if TYPE_CHECKING:
    from sceneshape.derived.reconstruction import Reconstruction


def reconstruct_photo(task: Task, folder: Path) -> Views:
    """It also notes in the task's record what the editor and the index need to know."""
    views, placed, record, out = {}, {}, task.record, task.workspace.parent
    record.source = way_to(task.photo, task.folder, out)
    record.arguments = stored_arguments(task.arguments, task.folder, out)
    for view, photo, arguments in photo_views(task.photo, task.arguments):
        from sceneshape.inputs.arguments import read_options

        options = read_options(photo, task.photo.with_name(photo.name), arguments)
        with ThreadPoolExecutor(1) as beside:  # opening them takes as long as the imports
            networks = beside.submit(_open_networks, options.model)
            from sceneshape.pipeline import run

            for name in record.outputs:
                OUTPUTS[name].imported()
        networks.result()
        if task.nearby:  # a panorama's views meet the map together
            placed[view] = photo, options
        else:
            views[view] = write_scene(task, run(photo, options), folder, view)
    if task.nearby:
        from sceneshape.exports.sightings import sighting_file
        from sceneshape.survey.meetings import MEETING_FILE, meeting_key
        from sceneshape.survey.scenes import run_on_map

        scenes, sightings, meeting = run_on_map([*placed.values()], task.nearby)
        paths = []
        for view, scene, sighting in zip(placed, scenes, sightings, strict=True):
            views[view] = write_scene(task, scene, folder, view, but="sightings")
            paths += write_files(sighting_file(sighting), folder / view)
        key = meeting_key(task.nearby.key, task.nearby.habits, paths)
        write_files({MEETING_FILE: replace(meeting, key=key).encoded()}, paths[0].parent)
    return views


def _open_networks(model: Path | None) -> None:
    load_model(model)
    load_backbone(BLOCKS)


def write_scene(
    task: Task, scene: Reconstruction, folder: Path, view: str, but: str = ""
) -> list[str]:
    """Write the outputs of a photo, or of one view of a panorama, and return the warnings."""
    from sceneshape.app.thumbnail import thumbnail
    from sceneshape.app.verdicts import verdicts_of

    record, given = task.record, "latitude" in task.arguments
    index = "../" * len((task.folder / view).relative_to(task.workspace.parent).parts) + INDEX
    outputs = [name for name in record.outputs if name != but]
    write_outputs(scene, folder / view, outputs, position=given or bool(but), index=index)
    record.doubtful[view] = [each.id for each in scene.buildings if each.doubtful]
    record.verdicts[view] = verdicts_of(scene)
    if "report" in record.outputs:
        write_files({THUMBNAIL: thumbnail(scene.photo)}, folder / view)
    return list(scene.warnings)


def label_photo(task: Task, folder: Path) -> Views:
    views = {}
    for view, photo, arguments in photo_views(task.photo, task.arguments):
        from sceneshape.exports.shape import write_shape
        from sceneshape.shape.labelling import label_shape

        write_shape(label_shape(photo, **arguments), folder / view)
        views[view] = list(photo.warnings)
    return views

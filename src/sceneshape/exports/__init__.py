"""From a scene to files. Each format has a module, and `OUTPUTS` is the one table of them.

This module imports nothing heavy, so that the command line can list the outputs at once.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import InputError
from sceneshape.core.extras import require_extra

if TYPE_CHECKING:
    from sceneshape.derived.reconstruction import Reconstruction

Files = dict[str, bytes]  # by path inside the scene's folder

SCENE_FILE = "scene.json"
FACADES_FILE = "facades.json"
SIGHTINGS_FILE = "sightings.json"
COMPACT_PHOTO = "scene-photo.jpg"
EXACT_PHOTO = "scene-photo.png"


@dataclass(frozen=True)
class Output:
    encoder: str  # "package.module:function" from a scene to `Files`, imported at first use
    files: tuple[str, ...]  # glob patterns of all that it can write
    uses_position: bool = False  # without such an output, the photo's position is stored nowhere
    of_project: bool = False  # the encoder takes a `Project`, which may come from several photos
    extra: str | None = None  # that it needs

    @property
    def has_view(self) -> bool:
        """Whether the files of `view_files` go with those of its encoder."""
        return "camera.txt" in self.files

    def imported(self) -> Callable[..., Files]:
        encode: Callable[..., Files] = resolve_name(f"sceneshape.{self.encoder}")
        return encode


OUTPUTS = {
    "maps": Output(
        "exports.maps:maps_files",
        ("normals.png", "depth.tiff", "layout.png", "evidence.png", "buildings.png"),
    ),
    "glb": Output("exports.gltf:glb_files", ("scene.glb", "backplate.jpg", "camera.txt")),
    "report": Output("app.page:report_files", ("report.html",)),
    "obj": Output(
        "exports.obj:obj_files",
        ("scene.obj", "scene.mtl", "scene-texture.jpg", "backplate.jpg", "camera.txt"),
    ),
    "ply": Output("exports.ply:ply_files", ("scene.ply",)),
    "fspy": Output("exports.fspy:fspy_files", ("scene.fspy",)),
    "colmap": Output(
        "exports.colmap:colmap_files",
        ("colmap/cameras.txt", "colmap/images.txt", "colmap/points3D.txt", "colmap/images/*.jpg"),
    ),
    "coco": Output("exports.coco:coco_files", ("coco.json",)),
    "facades": Output(
        "exports.facades:facades_files",
        (FACADES_FILE, "facade-[0-9][0-9]*.jpg", "facade-[0-9][0-9]*-mask.png"),
        uses_position=True,
    ),
    "dxf": Output("exports.dxf:dxf_files", ("elevations.dxf",), of_project=True),
    "svg": Output(
        "exports.svg:svg_files", ("elevation-[0-9][0-9]*.svg", "plan.svg"), of_project=True
    ),
    "ifc": Output("exports.ifc:ifc_files", ("scene.ifc",), of_project=True, extra="ifc"),
    "cityjson": Output(
        "exports.cityjson:cityjson_files", ("scene.city.json",), uses_position=True, of_project=True
    ),
    "sightings": Output("exports.sightings:sightings_files", (SIGHTINGS_FILE,), uses_position=True),
}
DEFAULT_OUTPUTS = ("maps", "glb", "report")
ALWAYS_WRITTEN = (SCENE_FILE, COMPACT_PHOTO, EXACT_PHOTO)  # with one of the two photos


def check_outputs(outputs: Iterable[str] | str) -> tuple[str, ...]:
    """The names in a list or a comma-separated string, each once, if all can be written."""
    names = [name.strip() for name in (outputs.split(",") if isinstance(outputs, str) else outputs)]
    for name in names:
        if name and name not in OUTPUTS:
            raise InputError(f"there is no output {name!r}: choose from {', '.join(OUTPUTS)}")
        if name and (extra := OUTPUTS[name].extra):
            require_extra(extra, f"the output {name}")
    return tuple(name for name in OUTPUTS if name in names)


def write_outputs(
    scene: Reconstruction,
    folder: str | os.PathLike[str],
    outputs: Iterable[str] | str = DEFAULT_OUTPUTS,
    *,
    exact: bool = False,
    position: bool = False,
    index: str | None = None,
) -> list[Path]:
    """Write the scene and the named outputs into a folder, and return the paths.

    Unless `exact`, the photo is stored as a JPEG, detections are rounded, and the photo's position
    is left out if neither `position` nor an output asks for it. `index` is the address of the run's
    index, for the report to link. ``scene.json`` comes last, so a new folder that has it is
    complete.
    """
    from concurrent.futures import ThreadPoolExecutor

    from sceneshape.derived.reconstruction import forget
    from sceneshape.exports.scene_json import photo_file, record_file
    from sceneshape.exports.view import view_files
    from sceneshape.perception.runtime import thread_count

    def write(job: Callable[[], Files]) -> list[Path]:
        return write_files(job(), folder)

    names = check_outputs(outputs)
    position |= exact or any(OUTPUTS[name].uses_position for name in names)
    # Files of the photo's size go to a second thread: their drawing and encoding release the GIL.
    large = [partial(_encoded, scene, name) for name in names if name == "maps"]
    large += [partial(view_files, scene)] * any(OUTPUTS[name].has_view for name in names)
    large += [partial(photo_file, scene, exact)]
    _ = scene.parts  # found once, before both threads need them
    with ThreadPoolExecutor(1) as beside:
        ahead = [beside.submit(write, job) if thread_count() > 1 else None for job in large]
        written = [write(partial(_encoded, scene, name, index)) for name in names if name != "maps"]
        record = record_file(scene, exact, position)
        # This thread then takes on what the other has not begun, from the end.
        for job, future in zip(large[::-1], ahead[::-1], strict=True):
            written.insert(0, future.result() if future and not future.cancel() else write(job))
    forget(scene)
    return [path for paths in (*written, write_files(record, folder)) for path in paths]


def output_files(scene: Reconstruction, name: str) -> Files:
    """The files of one output."""
    from sceneshape.exports.view import view_files

    [name] = check_outputs([name])
    return _encoded(scene, name) | (view_files(scene) if OUTPUTS[name].has_view else {})


def _encoded(scene: Reconstruction, name: str, index: str | None = None) -> Files:
    from sceneshape.derived.project import project_of

    encode = OUTPUTS[name].imported()
    if name == "report":
        return encode(scene, index)
    return encode(project_of(scene) if OUTPUTS[name].of_project else scene)


def write_files(files: Files, folder: str | os.PathLike[str]) -> list[Path]:
    """Write each file whole or not at all."""
    paths = [Path(folder, name) for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        write_atomically(path, content)
    return paths

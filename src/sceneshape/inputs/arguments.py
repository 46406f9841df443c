"""The keyword arguments of `reconstruct`: `Options`, with files in the place of their contents."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypedDict, Unpack

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.choices import Cues, DepthKind, Projection
from sceneshape.core.detections import Detections
from sceneshape.core.photo import Photo, PhotoSource, read_photo
from sceneshape.hints import Hints
from sceneshape.inputs.cameras import read_camera
from sceneshape.inputs.coco import read_detections
from sceneshape.inputs.depth import depth_array, read_depth
from sceneshape.inputs.hints import hints_beside, read_hints
from sceneshape.inputs.masks import fit_mask
from sceneshape.options import Detector, KnownCamera, Options, checked_values

File = str | os.PathLike[str]


class Arguments(TypedDict, total=False):
    """See `Options`. None stands for an argument that is not given."""

    focal_px: float | None
    fov: float | None
    k1: float | None
    camera: File | Camera | KnownCamera | None
    camera_height: float | None
    reference: Sequence[float] | None
    detections: File | Detections | None
    detector: Detector | None
    model: File | None
    labeler: File | None
    like: Sequence[float] | None
    hints: File | Hints | None  # None: those in the file beside the photo, if there is one
    ignore: File | Array | None
    depth: File | Array | None
    depth_kind: DepthKind | None
    cues: Cues
    projection: Projection


def read_arguments(source: PhotoSource, **arguments: Unpack[Arguments]) -> tuple[Photo, Options]:
    """The photo and its checked options, with every file read."""
    given = checked_arguments(arguments)
    photo = read_photo(source, given.pop("projection", "auto"))
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    return photo, read_options(photo, path, given)


def checked_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are given. A name that is not one of `Arguments` is a `TypeError`."""
    known = list(Arguments.__annotations__)
    for name in arguments.keys() - known:
        likely = " or ".join(get_close_matches(name, known, 1) or known)
        raise TypeError(f"there is no option {name!r}; did you mean {likely}?")
    return checked_values(dict(arguments))


def read_options(photo: Photo, path: Path | None, arguments: dict[str, Any]) -> Options:
    """The options for a photo that came from `path`, from the checked values of `Arguments`."""
    given = dict(arguments)
    name = str(path or photo.name)
    if "hints" not in given and path and (beside := hints_beside(path)):
        given["hints"] = beside
    readers = {
        "camera": lambda file: read_camera(file, name, photo.size),
        "detections": lambda file: read_detections(
            Path(file), path, photo.size, photo.exif_orientation
        ),
        "hints": read_hints,
        "depth": read_depth,
    }
    for option, read in readers.items():
        if isinstance(given.get(option), str | os.PathLike):
            given[option] = read(given[option])
    if isinstance(given.get("camera"), Camera):
        given["camera"] = KnownCamera(given["camera"])
    if "ignore" in given:
        given["ignore"] = fit_mask(given["ignore"], *photo.size)
    if (bars := photo.bars()) is not None:
        given["ignore"] = bars | given.get("ignore", False)
    if "depth" in given:
        given["depth"] = depth_array(given["depth"])
    if photo.exact_focal_px and not given.keys() & {"focal_px", "fov", "k1", "camera"}:
        given |= {"focal_px": photo.exact_focal_px, "k1": 0.0}
    options = Options(**given)
    options.check_fits(*photo.size)
    return options

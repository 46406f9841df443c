"""A picture as the views that are reconstructed: itself, or those of a panorama."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sceneshape.core.errors import InputError
from sceneshape.core.panorama import Panorama, view_name
from sceneshape.core.photo import Photo, PhotoSource, read_picture
from sceneshape.inputs.columns import with_row
from sceneshape.inputs.hints import hints_beside
from sceneshape.inputs.masks import fit_mask

LENS = ("focal_px", "fov", "k1", "camera")  # a view's is known, whatever the run's photos have
MASKS = ("ignore", "mask")
IN_PIXELS = ("like", "reference", "detections", "depth", "normals")


def photo_views(
    source: PhotoSource, arguments: Mapping[str, Any]
) -> Iterator[tuple[str, Photo, dict[str, Any]]]:
    """The subfolder, the photo and the arguments: of the photo, or of each view of a panorama."""
    given = dict(arguments)
    picture, coverage = read_picture(source, given.pop("projection", "auto"))
    picture, given = with_row(picture, given)
    if coverage is None:
        yield "", picture, given
        return

    if misplaced := [name for name in IN_PIXELS if name in given]:
        raise InputError(f"it is a 360° panorama, whose views {misplaced[0]} cannot refer to")
    panorama = Panorama(picture, coverage)
    names = [view_name(number) for number in range(len(panorama.yaws))]
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    hints = given.pop("hints", None) or (path and hints_beside(path))
    if hints and not any(name in hints.name for name in names):
        example = f"{Path(picture.name).stem}.{names[0]}.hints.json"
        raise InputError(f"it is a 360° panorama, whose hints are for one view, as in {example}")
    masks = {n: fit_mask(given[n], *picture.size) for n in MASKS if n in given}
    for number, name in enumerate(names):
        own = {option: value for option, value in given.items() if option not in LENS}
        own |= {option: panorama.view_mask(mask, number) for option, mask in masks.items()}
        if hints and name in hints.name:
            own["hints"] = hints
        yield name, panorama.view(number), own

"""The front door for several photos of one place, and the files of their site."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from sceneshape.core.errors import InputError
from sceneshape.core.extras import require_extra
from sceneshape.core.photo import Photo, PhotoSource
from sceneshape.exports import write_files
from sceneshape.exports.site import site_files
from sceneshape.inputs.arguments import Arguments, checked_arguments, read_options
from sceneshape.inputs.colmap import colmap_files
from sceneshape.inputs.views import photo_views
from sceneshape.model.site import Site
from sceneshape.options import Options
from sceneshape.perception.runtime import one_blas_thread
from sceneshape.scene import Scene

if TYPE_CHECKING:
    from sceneshape.together.pipeline import Refit, Single

MOST_PHOTOS = 50
IN_PIXELS = ("like", "reference", "hints")  # each refers to the pixels of one photo
ALONE = "This photo does not connect with the others, so it has a scene and a frame of its own."

ReadView = tuple[str, Photo, Options]  # what `Single.of` takes


@dataclass(frozen=True, eq=False)
class JointScene:
    """What several photos say about one place."""

    scenes: tuple[Scene, ...]  # in the order of the photos: one each, or a panorama's views
    left_out: tuple[int, ...]  # the places in `scenes` of the photos that do not connect

    @classmethod
    def of(
        cls, photos: Sequence[Sequence[Single]], camera: object = None, refit: Refit | None = None
    ) -> JointScene:
        """From the views of each photo. A COLMAP model as `camera` gives the poses and points."""
        from sceneshape.together.pipeline import join_photos

        singles = [own for views in photos for own in views]
        shots = [shot for shot, views in enumerate(photos) for _ in views]
        cameras = colmap_files(Path(camera)) if isinstance(camera, str | os.PathLike) else None
        joined = join_photos(singles, shots, cameras and cameras.parent, refit)
        scenes = (
            joined.get(number) or replace(own.scene, warnings=(ALONE, *own.scene.warnings))
            for number, own in enumerate(singles)
        )
        return cls(tuple(scenes), tuple(n for n in range(len(singles)) if n not in joined))

    def __repr__(self) -> str:
        buildings = len(self.site.buildings) if self.site else 0
        return (
            f"<JointScene: {len(self.joined)} of {len(self.scenes)} photos, {buildings} buildings>"
        )

    @property
    def joined(self) -> tuple[Scene, ...]:
        """The scenes that share `site` and its world frame."""
        return tuple(own for number, own in enumerate(self.scenes) if number not in self.left_out)

    @property
    def site(self) -> Site | None:
        """None if no two photos connect."""
        return self.joined[0].site if self.joined else None

    def save(
        self, folder: str | os.PathLike[str], outputs: Iterable[str] | str = "glb"
    ) -> list[Path]:
        """Write the whole site, such as ``site.glb``. Each scene has a `save` of its own."""
        if not self.joined:
            raise InputError("no two of the photos connect, so there is no site to save")
        return write_files(site_files(self.joined, outputs), folder)


def check_together(count: int, arguments: Iterable[str] = ()) -> None:
    """Refuse, before any work, what cannot be done together."""
    require_extra("views", "reconstructing photos together")
    if not 2 <= count <= MOST_PHOTOS:
        raise InputError(
            f"from 2 to {MOST_PHOTOS} photos can be taken together, not {count}"
            + ": each view of a panorama counts as one" * (count > MOST_PHOTOS)
        )
    for name in sorted(set(arguments).intersection(IN_PIXELS)):
        raise InputError(
            f"{name} refers to one photo, and several are taken together:"
            " put what you know of a photo into the hints file beside it"
        )


def read_views(source: PhotoSource, arguments: Mapping[str, Any]) -> dict[str, ReadView]:
    """A photo under the name "", or a panorama's views. The arguments have been checked."""
    views = {}
    for view, photo, given in photo_views(source, arguments):
        path = Path(source).with_name(photo.name) if isinstance(source, str | os.PathLike) else None
        views[view] = str(path or photo.name), photo, read_options(photo, path, given)
    return views


def reconstruct_together(
    photos: Iterable[PhotoSource], **arguments: Unpack[Arguments]
) -> JointScene:
    """One site from 2 to 50 photos of one place. The keywords are those of `reconstruct`."""
    if isinstance(photos, str | os.PathLike):
        raise InputError("give a list of photos, not a single path")
    sources, given, read = list(photos), checked_arguments(arguments), []
    check_together(len(sources), given)
    from sceneshape.together.pipeline import Single

    for source in sources:
        read.append(read_views(source, given).values())
        check_together(sum(map(len, read)) + len(sources) - len(read))
    with one_blas_thread():
        singles = [[Single.of(*view) for view in views] for views in read]
        return JointScene.of(singles, given.get("camera"))

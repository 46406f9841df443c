"""The front door for several photos of one place, and the files of their site."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from sceneshape.core.errors import InputError
from sceneshape.core.extras import require_extra
from sceneshape.core.photo import PhotoSource
from sceneshape.exports import write_files
from sceneshape.exports.site import site_files
from sceneshape.inputs.arguments import Arguments, read_arguments
from sceneshape.inputs.colmap import colmap_files
from sceneshape.model.site import Site
from sceneshape.perception.runtime import one_blas_thread
from sceneshape.scene import Scene

if TYPE_CHECKING:
    from sceneshape.together.pipeline import Single

MOST_PHOTOS = 50
IN_PIXELS = ("like", "reference", "hints")  # each refers to the pixels of one photo
ALONE = "This photo does not connect with the others, so it has a scene and a frame of its own."


@dataclass(frozen=True, eq=False)
class JointScene:
    """What several photos say about one place."""

    scenes: tuple[Scene, ...]  # one for each photo, in their order
    left_out: tuple[int, ...]  # the places in `scenes` of the photos that do not connect

    @classmethod
    def of(cls, singles: Sequence[Single], camera: object = None) -> JointScene:
        """`camera` is that option: a COLMAP model there also gives the poses and the points."""
        from sceneshape.together.pipeline import join_photos

        cameras = colmap_files(Path(camera)) if isinstance(camera, str | os.PathLike) else None
        joined = join_photos(singles, cameras and cameras.parent)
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


def check_together(count: int, arguments: Iterable[str]) -> None:
    """Refuse, before any work, what cannot be done together."""
    require_extra("views", "reconstructing photos together")
    if not 2 <= count <= MOST_PHOTOS:
        raise InputError(f"from 2 to {MOST_PHOTOS} photos can be taken together, not {count}")
    for name in sorted(set(arguments).intersection(IN_PIXELS)):
        raise InputError(
            f"{name} refers to one photo, and several are taken together:"
            " put what you know of a photo into the hints file beside it"
        )


def reconstruct_together(
    photos: Iterable[PhotoSource], **arguments: Unpack[Arguments]
) -> JointScene:
    """One site from 2 to 50 photos of one place. The keywords are those of `reconstruct`."""
    if isinstance(photos, str | os.PathLike):
        raise InputError("give a list of photos, not a single path")
    sources: list[Any] = list(photos)
    check_together(len(sources), (name for name, own in arguments.items() if own is not None))
    from sceneshape.together.pipeline import Single

    read = [read_arguments(source, **arguments) for source in sources]
    with one_blas_thread():
        singles = [
            Single.of(
                str(source) if isinstance(source, str | os.PathLike) else photo.name, photo, own
            )
            for source, (photo, own) in zip(sources, read, strict=True)
        ]
        return JointScene.of(singles, arguments.get("camera"))

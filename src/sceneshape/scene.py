"""The front door: a reconstruction, with its maps, mesh, measurements and files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike
from PIL import Image

from sceneshape.core.arrays import Array
from sceneshape.derived.facades.measure import Facade, measure_facades
from sceneshape.derived.lengths import Measurement, measure
from sceneshape.derived.mesh import Mesh, build_mesh
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.solid.fitting import fitted_site
from sceneshape.exports import write_outputs
from sceneshape.exports.notebook import notebook_html
from sceneshape.exports.overlay import LAYERS, draw_scene
from sceneshape.exports.scene_json import read_scene

if TYPE_CHECKING:
    import trimesh


class Scene(Reconstruction):
    """What one photo says about the world. `site` holds it, and `view` the photo's side of it."""

    @classmethod
    def of(cls, result: Reconstruction) -> Scene:
        """Its openings are fitted to their walls, so that each has one size in every output."""
        site = fitted_site(result.site)
        return cls(result.view, site, result.warnings, result.hints).seen_as(result)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Scene:
        """The scene that `save` or ``sceneshape reconstruct`` wrote into a folder."""
        return cls.of(read_scene(folder))

    def __repr__(self) -> str:
        camera = self.camera
        surfaces = Counter(surface.kind for surface in self.surfaces)
        objects = Counter(thing.class_name for thing in self.objects if thing.accepted)
        lines = [
            f"Scene {self.photo.name!r}, {camera.width}x{camera.height}",
            f"camera: {camera.fov_deg:.0f}° wide ({camera.focal_source}), "
            f"pitch {camera.pitch_deg:.1f}°, roll {camera.roll_deg:.1f}°",
            f"scale: ±{camera.scale_sigma:.0%} ({camera.scale_source})",
            f"buildings: {len(self.buildings)}",
            f"surfaces: {_counted(surfaces)}",
            f"objects: {_counted(objects)}",
            f"textures: {len(self.textures)}",
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return "<" + "\n  ".join(lines) + ">"

    def _repr_html_(self) -> str:
        return notebook_html(self)

    @property
    def depth(self) -> Array:
        """(H, W) float32 z-depth in metres; NaN for sky."""
        return self.maps.depth

    @property
    def normals(self) -> Array:
        """(H, W, 3) float32 camera-frame normals; NaN for sky."""
        return self.maps.normals

    @property
    def layout(self) -> Array:
        """(H, W) uint8 values of `Layout`."""
        return self.maps.layout

    @property
    def evidence(self) -> Array:
        """(H, W) uint8 values of `Evidence`."""
        return self.maps.evidence

    @property
    def mesh(self) -> Mesh:
        """The textured mesh, in the world frame."""
        return build_mesh(self)

    @property
    def facades(self) -> tuple[Facade, ...]:
        """Each seen wall with its measurements, from left to right."""
        return measure_facades(self)

    def measure(self, p: ArrayLike, q: ArrayLike) -> Measurement:
        """The metres between what two pixels (x, y) show, with one standard deviation."""
        return measure(self, p, q)

    def draw(self, long_side: int = 1600, layers: Iterable[str] | str = LAYERS) -> Image.Image:
        """The scene over its photo: its buildings, edges, openings, objects and labels."""
        return draw_scene(self, long_side, layers)

    def to_trimesh(self) -> trimesh.Scene:
        """The mesh and the camera, with a named geometry for each node, in the world frame."""
        from sceneshape.exports.to_trimesh import to_trimesh  # trimesh is slow to import

        return to_trimesh(self)

    def save(self, folder: str | os.PathLike[str], outputs: Iterable[str] | str = ()) -> list[Path]:
        """Write the scene with its exact photo, and any `outputs` such as ``"glb,report"``."""
        return write_outputs(self, folder, outputs, exact=True)


def _counted(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"

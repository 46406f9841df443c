"""A scene: a camera, objects, and parametric surfaces with their outlines in the photo.

Maps and meshes are derived from these. Frames and units are those of `sceneshape.core.camera`.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.forms import Form
from sceneshape.core.photo import Photo
from sceneshape.hints import Hints
from sceneshape.maps import Evidence, Layout, Maps, NormalCode, Patch, draw_maps

if TYPE_CHECKING:
    import trimesh
    from numpy.typing import ArrayLike

    from sceneshape.derived.facades.measure import Facade
    from sceneshape.derived.lengths import Measurement
    from sceneshape.derived.mesh import Mesh
    from sceneshape.derived.world import World

SurfaceKind = Literal["wall", "ground", "roof", "other"]


@dataclass(frozen=True, eq=False)
class Surface:
    """A wall, a roof, the ground, or something else, such as a hedge or a row of solar panels.

    The outlines of walls, roofs and the ground do not overlap, and they go on behind whatever
    stands in front: objects, and surfaces of the kind ``other``. What no outline covers is sky.
    """

    id: int
    kind: SurfaceKind
    geometry: Form
    outline: MultiPolygon  # pixels
    normal: Array  # (3,) toward the camera; a curved surface's mean
    normal_sigma_deg: float  # standard deviation of the normal along its least certain axis
    evidence: Evidence  # MEASURED holds inside `support` only; the rest of it is then INFERRED
    support: MultiPolygon = field(default_factory=MultiPolygon)  # pixels
    distance_sigma: float = 0.0  # as a share of its distance, without the camera's `scale_sigma`
    shape: str = "flat"  # a curvature label: "ridge" for a bay, "valley" for a crescent
    porous: bool = False  # vegetation
    gradient_percent: float | None = None  # the ground's rise away from the camera


@dataclass(frozen=True, eq=False)
class SceneObject:
    """A detection, placed in the scene."""

    class_name: str
    box: Array  # (4,) x0, y0, x1, y1
    score: float  # after scene reasoning
    accepted: bool  # whether it is part of the scene
    texture: int | None
    pose: int
    parts: Array  # (8, 2) pixels: see `sceneshape.core.detections`
    position: Array  # (3,) the centre of what lies on a wall, the foot of what stands
    normal: Array  # (3,)
    size: Array  # (2,) width and height in metres; a car's width is its length
    surface: int | None  # what it lies or stands on
    geometry: Form | None = None  # with `outline`, only for an accepted object that stands free
    outline: MultiPolygon = field(default_factory=MultiPolygon)


@dataclass(frozen=True)
class Texture:
    """Objects of one kind that repeat over one surface."""

    id: int
    class_name: str
    surface: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What one photo says about the world.

    Exports, meshes and measurements are computed by modules that import this one, so the methods
    that offer them import those modules when they are called.
    """

    photo: Photo
    camera: Camera
    candidates: Detections  # the detector's own, before scene reasoning
    objects: tuple[SceneObject, ...]
    textures: tuple[Texture, ...]
    surfaces: tuple[Surface, ...]
    warnings: tuple[str, ...] = ()
    origin: tuple[float, float] | None = None  # the pixel that the user chose as the world's origin
    hints: Hints = field(default_factory=Hints)  # those that shaped this result

    def __repr__(self) -> str:
        camera = self.camera
        surfaces = Counter(surface.kind for surface in self.surfaces)
        objects = Counter(thing.class_name for thing in self.objects if thing.accepted)
        lines = [
            f"Scene {self.photo.name!r}, {camera.width}x{camera.height}",
            f"camera: {camera.fov_deg:.0f}° wide ({camera.focal_source}), "
            f"pitch {camera.pitch_deg:.1f}°, roll {camera.roll_deg:.1f}°",
            f"scale: ±{camera.scale_sigma:.0%} ({camera.scale_source})",
            f"surfaces: {_counted(surfaces)}",
            f"objects: {_counted(objects)}",
            f"textures: {len(self.textures)}",
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return "<" + "\n  ".join(lines) + ">"

    def _repr_html_(self) -> str:
        from sceneshape.exports.notebook import notebook_html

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

    @cached_property
    def maps(self) -> Maps:
        """All maps at the photo's size."""
        return self.maps_at(*self.photo.size)

    def maps_at(self, width: int, height: int, code: NormalCode = np.asarray) -> Maps:
        """All maps at any size. ``owner`` indexes `parts`; `code` is that of `draw_maps`."""
        return draw_maps([_patch(part) for part in self.parts], self.camera, width, height, code)

    @cached_property
    def parts(self) -> tuple[Surface | SceneObject, ...]:
        """Everything that has a geometry and an outline, each in front of those before it."""

        def order(part: Surface | SceneObject) -> tuple[bool, float]:
            if isinstance(part, Surface) and part.kind != "other":
                return False, 0.0
            ray = self.camera.rays(part.outline.centroid.coords[0])
            return True, -float(_patch(part).geometry.intersect(ray)[0])

        everything: list[Surface | SceneObject] = [*self.surfaces, *self.objects]
        return tuple(sorted((p for p in everything if not p.outline.is_empty), key=order))

    def surface(self, id: int) -> Surface:
        """The surface with this id."""
        return {surface.id: surface for surface in self.surfaces}[id]

    @cached_property
    def part_normals(self) -> Array:
        """(N, 8, 3) the normal at each part of each object.

        It is that of the object's own form (a car's faces), or of the surface that it lies on.
        """
        normals: Array = np.reshape([o.normal for o in self.objects], (-1, 1, 3)) * np.ones((8, 1))
        rays = self.camera.rays(np.reshape([o.parts for o in self.objects], (-1, 8, 2)))
        carriers: dict[int | None, Form] = {
            surface.id: surface.geometry for surface in self.surfaces if surface.kind != "ground"
        }
        rows: dict[Form, list[int]] = {}
        for row, thing in enumerate(self.objects):
            if form := thing.geometry or carriers.get(thing.surface):
                rows.setdefault(form, []).append(row)
        for form, members in rows.items():
            normals[members] = form.intersect(rays[members])[1]
        return normals

    @cached_property
    def world(self) -> World:
        """The frame of all exports: X along the main wall, Z up, the origin at the wall's foot."""
        from sceneshape.derived.world import find_world

        return find_world(self)

    @cached_property
    def mesh(self) -> Mesh:
        """The textured mesh, in the world frame."""
        from sceneshape.derived.mesh import build_mesh

        return build_mesh(self)

    @cached_property
    def facades(self) -> tuple[Facade, ...]:
        """Each house front with its measurements, from left to right."""
        from sceneshape.derived.facades.measure import measure_facades

        return measure_facades(self)

    def measure(self, p: ArrayLike, q: ArrayLike) -> Measurement:
        """The metres between what two pixels (x, y) show, with one standard deviation."""
        from sceneshape.derived.lengths import measure

        return measure(self, p, q)

    def to_trimesh(self) -> trimesh.Scene:
        """The mesh and the camera, with a named geometry for each node, in the world frame."""
        from sceneshape.exports.to_trimesh import to_trimesh

        return to_trimesh(self)

    def save(self, folder: str | os.PathLike[str], outputs: Iterable[str] | str = ()) -> list[Path]:
        """Write the scene with its exact photo, and any `outputs` such as ``"glb,report"``."""
        from sceneshape.exports import write_outputs

        return write_outputs(self, folder, outputs, exact=True)

    @staticmethod
    def load(folder: str | os.PathLike[str]) -> Scene:
        """The scene that `save` or ``sceneshape reconstruct`` wrote into a folder."""
        from sceneshape.exports.scene_json import read_scene

        return read_scene(folder)


def _counted(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"


def _patch(part: Surface | SceneObject) -> Patch:
    if isinstance(part, SceneObject):
        assert part.geometry is not None, "an object with an outline has a geometry"
        layout = Layout.POROUS if part.class_name == "tree" else Layout.SOLID
        return Patch(part.geometry, part.outline, layout, Evidence.INFERRED, MultiPolygon())
    other = Layout.POROUS if part.porous else Layout.SOLID
    kind = {"ground": Layout.GROUND, "other": other}.get(part.kind)
    return Patch(part.geometry, part.outline, kind, part.evidence, part.support)

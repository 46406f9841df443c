"""A site as one of its views shows it. Everything else in `derived` is a function of this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, wraps
from typing import Any, Self, TypeVar

import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Form
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose, Similarity
from sceneshape.derived.installations import installation_patches
from sceneshape.derived.maps import Layout, Maps, Patch, Raster
from sceneshape.derived.surfaces import solid_surfaces
from sceneshape.hints import Hints
from sceneshape.model.building import Building
from sceneshape.model.site import Site
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject, Texture, View

T = TypeVar("T")
Part = Surface | SceneObject


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction:
    view: View
    site: Site
    warnings: tuple[str, ...] = ()
    hints: Hints = field(default_factory=Hints)  # those that shaped this result

    def __getstate__(self) -> dict[str, Any]:
        """For pickling, without what is derived: the pieces of a mesh hold local functions."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def photo(self) -> Photo:
        return self.view.photo

    @property
    def camera(self) -> Camera:
        return self.view.camera

    @property
    def pose(self) -> Pose:
        """From the camera frame to the world."""
        return self.view.pose

    @property
    def candidates(self) -> Detections:
        """The detector's own, before scene reasoning."""
        return self.view.candidates

    @property
    def objects(self) -> tuple[SceneObject, ...]:
        return self.view.objects

    @property
    def textures(self) -> tuple[Texture, ...]:
        return self.view.textures

    @property
    def buildings(self) -> tuple[Building, ...]:
        return self.site.buildings

    @property
    def origin(self) -> tuple[float, float] | None:
        """The pixel that the user chose as the world's origin."""
        return self.hints.origin

    @cached_property
    def surfaces(self) -> tuple[Surface, ...]:
        """The ground, walls and roofs that are in sight, and then the free surfaces."""
        free = (surface for surface in self.site.free_surfaces if surface.view == self.view.id)
        return *self._solid_surfaces, *free

    @cached_property
    def _solid_surfaces(self) -> tuple[Surface, ...]:
        site, frame = self.site, self.photo.content
        return solid_surfaces(site.buildings, site.ground, self.camera, self.pose, frame)

    def surface(self, id: int) -> Surface:
        """The surface with this id."""
        return {surface.id: surface for surface in self.surfaces}[id]

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """Everything that has a geometry and an outline, each in front of those before it."""

        def order(part: Part) -> tuple[bool, float]:
            if isinstance(part, Surface) and part.kind != "other":
                return False, 0.0
            ray = self.camera.rays(part.outline.centroid.coords[0])
            return True, -float(_patch(part).geometry.intersect(ray)[0])

        everything: list[Part] = [*self.surfaces, *self.objects]
        return tuple(sorted((p for p in everything if not p.outline.is_empty), key=order))

    @cached_property
    def maps(self) -> Maps:
        """All maps at the photo's size."""
        return self.maps_at(*self.photo.size)

    def maps_at(self, width: int, height: int) -> Maps:
        """All maps at any size. ``owner`` indexes `parts`."""
        return self.raster(width, height).maps()

    def reduced_maps(self, long_side: int) -> Maps:
        """All maps at `fitted_size`."""
        size = self.fitted_size(long_side)
        return self.maps if size == self.photo.size else self.maps_at(*size)

    def raster(self, width: int, height: int) -> Raster:
        """For drawing only some of those maps."""
        return Raster(self._patches, self.camera, width, height)

    @cached_property
    def _patches(self) -> list[tuple[int, Patch]]:
        """Balconies and dormers count as their wall or roof, and follow the solids."""
        patches, solids = list(enumerate(map(_patch, self.parts))), self._solid_surfaces
        index = {surface.id: number for number, surface in enumerate(solids)}
        added = [
            (index[id], p) for id, p in installation_patches(self.buildings, solids, self.view)
        ]
        return [*patches[: len(solids)], *added, *patches[len(solids) :]]

    @cached_property
    def part_numbers(self) -> Array:
        """(N,) unsigned integers: the id + 1 of the building that each part is of, else 0."""
        ids = [part.building if isinstance(part, Surface) else None for part in self.parts]
        numbers = [0 if id is None else id + 1 for id in ids]
        return np.array(numbers, np.min_scalar_type(max(numbers, default=0)))

    def building_numbers(self, maps: Maps) -> Array:
        """(H, W) those numbers at each pixel of the maps, and 0 for the sky."""
        return np.asarray(np.pad(self.part_numbers, (0, 1))[maps.owner])

    def fitted_size(self, long_side: int) -> tuple[int, int]:
        """The photo's width and height, shrunk if need be so that neither exceeds `long_side`."""
        width, height = self.photo.size
        scale = min(long_side / max(width, height), 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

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

    def updated(self, **changes: Any) -> Self:
        """A copy with these fields of its own, of its view or of its site replaced."""
        view, site = (
            {f.name: changes.pop(f.name) for f in fields(part) if f.name in changes}
            for part in (self.view, self.site)
        )
        parts: dict[str, Any] = {
            "view": replace(self.view, **view),
            "site": replace(self.site, **site),
        }
        return replace(self, **parts | changes)

    def moved(self, move: Similarity) -> Self:
        """The same in another world frame, or at another scale."""
        moved = replace(self, view=self.view.moved(move), site=self.site.moved(move))
        return moved.seen_as(self) if move.scale == 1 else moved

    def seen_as(self, twin: Reconstruction) -> Self:
        """Itself, spared the search for what is in sight if a twin that looks the same made it."""
        if "_solid_surfaces" in vars(twin):
            vars(self)["_solid_surfaces"] = twin._solid_surfaces
        return self


def once(derive: Callable[[Reconstruction], T]) -> Callable[[Reconstruction], T]:
    """Keep a function's result with the reconstruction that it was derived from."""

    @wraps(derive)
    def kept(scene: Reconstruction) -> T:
        key = f"{derive.__module__}.{derive.__name__}"
        if key not in vars(scene):
            vars(scene)[key] = derive(scene)
        result: T = vars(scene)[key]
        return result

    return kept


def forget(scene: Reconstruction) -> None:
    """Drop what `once` has kept. Some of it refers back, which delays freeing the photo."""
    for key in [key for key in vars(scene) if "." in key]:
        del vars(scene)[key]


def _patch(part: Part) -> Patch:
    if isinstance(part, SceneObject):
        assert part.geometry is not None, "an object with an outline has a geometry"
        layout = Layout.POROUS if part.class_name == "tree" else Layout.SOLID
        return Patch(part.geometry, part.outline, layout, Evidence.INFERRED, MultiPolygon())
    other = Layout.POROUS if part.porous else Layout.SOLID
    kind = {"ground": Layout.GROUND, "other": other}.get(part.kind)
    return Patch(part.geometry, part.outline, kind, part.evidence, part.support)

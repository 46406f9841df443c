"""Lets a depth map place the walls and roofs that the photo left in doubt. They stay flat."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Form, Plane
from sceneshape.derived.lengths import OBJECT_DISTANCE_SIGMA
from sceneshape.derived.maps import Maps
from sceneshape.derived.reconstruction import Part, Reconstruction
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject

LOOSE_DISTANCE = 0.15  # a distance that is less certain than this share was not measured
LEAST_PIXELS = 60
FITS = 0.04  # median share by which the map may stray from the new form
REWEIGHTINGS = 5


def is_loose(part: Part) -> bool:
    """Whether a wall's or a roof's place is a guess."""
    if isinstance(part, SceneObject) or part.kind not in ("wall", "roof"):
        return False
    return part.evidence == Evidence.ASSUMED or part.distance_sigma > LOOSE_DISTANCE


def settled(scene: Reconstruction, seen: Maps, depth: Array) -> Reconstruction:
    """The scene with its loose surfaces, and what lies on them, where `depth` (h, w) has them."""
    cell = np.divide(scene.photo.size, depth.shape[::-1])
    moved: dict[int | None, Surface] = {}
    for index, part in enumerate(scene.parts):
        if isinstance(part, Surface) and is_loose(part) and part.building is None:
            own = (seen.owner == index) & (depth < FAR)
            rays = scene.camera.rays((np.argwhere(own)[:, ::-1] + 0.5) * cell)
            if len(rays) >= LEAST_PIXELS and (new := _placed(scene, part, rays, depth[own])):
                moved[part.id] = new
    objects = tuple(
        _carried(thing, moved[thing.surface].geometry) if thing.surface in moved else thing
        for thing in scene.objects
    )
    return scene.updated(
        free_surfaces=tuple(moved.get(s.id, s) for s in scene.site.free_surfaces), objects=objects
    )


def _placed(scene: Reconstruction, surface: Surface, rays: Array, depths: Array) -> Surface | None:
    """A measured direction is kept, and an assumed one is fitted. None where no plane fits."""
    form = surface.geometry
    if surface.evidence == Evidence.ASSUMED:
        form = _plane(rays, depths, scene.camera.level[: 2 if surface.kind == "wall" else 3])
        surface = replace(surface, normal=form.normal, shape="flat", evidence=Evidence.INFERRED)
    logs = np.log(depths / form.intersect(rays)[0])
    if np.median(abs(logs - np.median(logs))) > FITS:
        return None
    form = form.scaled(float(np.exp(np.median(logs))))
    return replace(surface, geometry=form, distance_sigma=2 * OBJECT_DISTANCE_SIGMA)


def _plane(rays: Array, depths: Array, axes: Array) -> Plane:
    """The robust plane through points, whose normal is a sum of the rows of `axes`."""
    points, weights = (rays * depths[:, None]) @ axes.T, np.ones(len(rays))
    for _ in range(REWEIGHTINGS):
        slope = np.linalg.lstsq(points * weights[:, None], weights, rcond=None)[0]
        weights = 1 / (1 + ((points @ slope - 1) / FITS) ** 2)
    return Plane(-unit(slope @ axes), float(1 / np.linalg.norm(slope)))


def _carried(thing: SceneObject, form: Form) -> SceneObject:
    depth, normal = form.intersect(thing.position / thing.position[2])
    factor = float(depth / thing.position[2])
    return replace(thing, position=thing.position * factor, size=thing.size * factor, normal=normal)

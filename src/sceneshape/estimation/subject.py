"""Pictures that are not ordinary outdoor photos: what they show cannot be measured in metres."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import SWEEP_WARNING, Photo
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.scale import with_scale_sigma
from sceneshape.estimation.sweeps import sweep_odds
from sceneshape.model.building import Building
from sceneshape.model.view import OUTDOOR, unfit_reason
from sceneshape.perception.percept import Percept

NO_STREET_OBJECTS = ("interior", "document")  # what looks like a window or a car there is none
BENT = ("fisheye", "sweep")  # no pinhole camera explains these
UNKNOWN_SCALE = 1.0  # the standard deviation of a scale that is a guess


def picture_kind(photo: Photo, percept: Percept, lines: Array) -> str:
    """One of `KINDS`: outdoor, unless the tags or the odds are against it."""
    if SWEEP_WARNING in photo.warnings:
        return "sweep"
    others = {kind: chance for kind, chance in percept.kind.items() if kind != OUTDOOR}
    if photo.exact_focal_px:  # a panorama's view is not bent
        others |= dict.fromkeys(BENT, 0.0)
    else:
        others["sweep"] *= np.exp(sweep_odds(lines, Cells(percept.regions, photo.size)))
    outdoor = percept.kind[OUTDOOR] >= sum(others.values())
    return OUTDOOR if outdoor else max(others, key=others.__getitem__)


def discounted(scene: Reconstruction) -> Reconstruction:
    """For such a picture: nothing usable, and metres that are assumed unless they were given."""
    if not (reason := unfit_reason(scene.view.kind)):
        return scene
    if scene.camera.scale_source != "given":
        sigma = float(np.hypot(scene.camera.scale_sigma, UNKNOWN_SCALE))
        scene = with_scale_sigma(scene, "assumed", sigma)
    buildings = (
        replace(building, reason=reason, storeys_evidence=Evidence.ASSUMED)
        for building in scene.buildings
    )
    if scene.view.kind not in BENT:
        return scene.updated(buildings=tuple(buildings))
    ground, free = scene.site.ground, scene.site.free_surfaces
    return scene.updated(
        buildings=tuple(map(_assumed, buildings)),
        ground=ground and replace(ground, evidence=Evidence.ASSUMED),
        free_surfaces=tuple(
            replace(surface, evidence=Evidence.ASSUMED, support=MultiPolygon()) for surface in free
        ),
    )


def _assumed(building: Building) -> Building:
    measured = (wall for wall in building.walls if wall.evidence != Evidence.GIVEN)
    return building.with_walls({w.id: replace(w, evidence=Evidence.ASSUMED) for w in measured})

"""The accepted windows and doors as openings in their walls, and the storeys that they show."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sceneshape.core.evidence import Evidence
from sceneshape.derived.facades.measure import measure_facades
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.building import Building
from sceneshape.model.opening import Opening
from sceneshape.model.wall import Wall


def with_openings(scene: Reconstruction) -> tuple[Building, ...]:
    buildings = []
    for building in scene.buildings:
        walls = {wall.id: _pierced(wall, building, scene) for wall in building.walls}
        own = [f for f in measure_facades(scene) if f.surface in walls]
        facade = max(own, key=lambda facade: len(facade.windows), default=None)
        storeys = facade.storeys or 0 if facade else 0
        whole = facade is not None and not facade.storeys_lower_bound
        reason = facade.reason if facade and whole else "its top or its foot is not seen"
        buildings.append(
            replace(
                building.with_walls(walls),
                levels=tuple(np.linspace(0, building.height_m, storeys + 1)[:-1].tolist()),
                storeys_evidence=Evidence.MEASURED if whole else Evidence.ASSUMED,
                reason=reason,
            )
        )
    return tuple(buildings)


def _pierced(wall: Wall, building: Building, scene: Reconstruction) -> Wall:
    openings = []
    for index, thing in enumerate(scene.objects):
        if thing.accepted and thing.surface == wall.id and thing.class_name in ("window", "door"):
            centre = scene.pose.to_world(thing.position)
            u, v = float(wall.locate(centre)), float(centre[2] - building.foot)
            across, up = (thing.size / 2).tolist()
            box = u - across, v - up, u + across, v + up
            openings.append(Opening(index, "door" if thing.class_name == "door" else "window", box))
    return replace(wall, openings=tuple(openings))

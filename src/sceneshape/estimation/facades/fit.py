"""Each building's openings and storeys, fitted to the windows and doors on its seen walls."""

from __future__ import annotations

import logging
from dataclasses import replace
from itertools import count

import numpy as np
import shapely

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.derived.facades.elevation import Elevation, accepted_openings
from sceneshape.derived.facades.storeys import SURE, Storeys, count_storeys, read_rows
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.facades.continuation import continued
from sceneshape.estimation.facades.installations import balconies, dormers
from sceneshape.estimation.facades.openings import fitted_openings, moved_objects, unrivalled
from sceneshape.model.building import CUT, UNSURE, Building
from sceneshape.model.opening import PIER, Installation, Opening
from sceneshape.model.wall import Wall
from sceneshape.perception.corrections import allowed
from sceneshape.perception.percept import Percept, Region

log = logging.getLogger(__name__)

# What is not among ``scene.objects`` has ids from FIRST_ID + IDS_EACH * its building's id.
FIRST_ID, IDS_EACH = 100_000, 5000
SAMPLES = 10  # along each side of a building, at which the network's guess is read
MOST_SUNK = 0.2  # of its height: a door that lies deeper leads to a cellar
LIKELY = 0.4  # the score from which a balcony or a dormer is built


def with_facades(scene: Reconstruction, percept: Percept) -> Reconstruction:
    """The scene with its buildings' openings and storeys, and its objects moved onto them."""
    walls = [
        Elevation.of(scene, s)
        for s in scene.surfaces
        if s.kind == "wall" and s.building is not None
    ]
    found = accepted_openings(scene)
    seen = [replace(wall, openings=wall.detected(found.get(wall.surface.id, {}))) for wall in walls]
    walls = fitted_openings(seen)
    parts = percept.candidates[percept.candidates.scores >= LIKELY]
    parts = allowed(parts, percept, scene.photo, scene.hints)
    on_roofs, on_walls = (parts[parts.classes == name] for name in ("dormer", "balcony"))
    on_roofs = on_roofs[unrivalled(on_roofs.boxes, on_roofs.scores)]
    buildings = []
    for building in scene.buildings:
        own = [wall for wall in walls if wall.building is building]
        buildings.append(_finished(building, own, on_walls, on_roofs, percept))
    return scene.updated(buildings=tuple(buildings), objects=moved_objects(scene, seen, walls))


def _finished(
    building: Building,
    walls: list[Elevation],
    on_walls: Detections,
    on_roofs: Detections,
    percept: Percept,
) -> Building:
    """`on_walls` are the detected balconies, and `on_roofs` the dormers."""
    if not walls:
        return replace(building, reason="none of its walls is seen")
    scene, main = walls[0].scene, building.blocks[0]
    ids = count(FIRST_ID + IDS_EACH * building.id)
    rows = read_rows(walls, main.eaves, main.eaves_evidence.known)
    storeys = count_storeys(rows, guessed_storeys(walls, percept))
    log.debug(
        "building %d: %d storeys, with a probability of %.2f",
        building.id,
        len(storeys.levels),
        storeys.confidence,
    )

    openings: dict[int, list[Opening]] = {wall.surface.id: list(wall.openings) for wall in walls}
    installations: dict[int, list[Installation]] = {id: [] for id in openings}
    pitch = main.eaves / max(len(storeys.levels), 1)
    for wall in walls if storeys.levels else ():
        openings[wall.surface.id] = continued(wall, storeys.levels, ids)
        installations[wall.surface.id] += balconies(wall, on_walls, pitch, ids)
    for block in building.blocks:
        for side in (side for side in block.walls if side.id in openings):
            openings[side.id] = [_within(opening, side) for opening in openings[side.id]]
        below = [wall for wall in walls if wall.surface.id in {w.id for w in block.walls}]
        for roof in (s for s in scene.surfaces if s.id == block.roof.id and below):
            windows = accepted_openings(scene).get(roof.id, {})
            for wall, dormer, own in dormers(below, roof, on_roofs.boxes, windows, pitch, ids):
                installations[wall.surface.id].append(dormer)
                openings[wall.surface.id] += own

    changed = {
        wall.id: replace(
            wall,
            openings=tuple(_above_ground(o, scene, building, wall) for o in openings[wall.id]),
            installations=tuple(installations[wall.id]),
        )
        for wall in building.walls
        if wall.id in openings
    }
    evidence, reason = _verdict(storeys, walls, rows.top_seen, building)
    return replace(
        building.with_walls(changed),
        levels=storeys.levels,
        storeys_evidence=evidence,
        reason=reason,
    )


def _within(opening: Opening, wall: Wall) -> Opening:
    """An opening that runs past its wall's end is cut there, and keeps its type."""
    left, bottom, right, top = opening.box
    box = max(left, PIER), bottom, min(right, wall.length - PIER), top
    return (
        replace(opening, box=box, cut=True) if box != opening.box and box[0] < box[2] else opening
    )


def _above_ground(
    opening: Opening, scene: Reconstruction, building: Building, wall: Wall
) -> Opening:
    """A door that the error of the ground would sink a little stands on it instead."""
    (left, bottom, right, top), ground = opening.box, scene.site.ground
    if opening.kind != "door" or not ground:
        return opening
    sunk = float(ground.height(wall.at((left + right) / 2))) - building.foot - bottom
    box = left, bottom + sunk, right, top + sunk
    return replace(opening, box=box) if 0 < sunk < MOST_SUNK * opening.height else opening


def guessed_storeys(walls: list[Elevation], percept: Percept) -> Array:
    """The network's probabilities of 1, 2, ... storeys, averaged over what is seen of the walls."""
    size, outlines = walls[0].scene.photo.size, [wall.surface.outline for wall in walls]
    low, high = shapely.total_bounds(outlines).reshape(2, 2)
    spots = np.stack(np.meshgrid(*np.linspace(low, high, SAMPLES + 2)[1:-1].T), -1).reshape(-1, 2)
    inside = shapely.contains_xy(np.array(outlines)[:, None], *spots.T).any(axis=0)
    weights = inside * (lookup(percept.regions, spots, size)[:, Region.WALL] + 0.01) + 1e-6
    return np.asarray(weights @ lookup(percept.storeys, spots, size) / weights.sum())


def _verdict(
    storeys: Storeys, walls: list[Elevation], top_seen: bool, bare: Building
) -> tuple[Evidence, str]:
    """How the storeys are known, and why the building is not usable."""
    whole = top_seen and any(wall.foot_seen for wall in walls)
    faults = {
        bare.reason: not bare.usable,
        CUT: not whole,
        "no wall's direction was measured": not any(wall.surface.evidence.known for wall in walls),
        UNSURE: storeys.confidence < SURE or not storeys.rows,
    }
    counted = Evidence.MEASURED if storeys.rows == len(storeys.levels) else Evidence.INFERRED
    reason = "; ".join(fault for fault, holds in faults.items() if holds)
    return counted if whole and storeys.rows else Evidence.ASSUMED, reason or "ok"

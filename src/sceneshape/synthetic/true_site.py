"""A rendered street's buildings and ground in the terms of the model, in the street's world."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Pose
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import GROUND_ID, Ground
from sceneshape.model.opening import Installation, Opening
from sceneshape.model.roof import ROOF_KINDS, Roof
from sceneshape.model.wall import Wall
from sceneshape.synthetic import buildings as drawn
from sceneshape.synthetic.plan import Plot
from sceneshape.synthetic.stage import EXTENT, Terrain, Thing, at_height

CARRIED = ("window", "door", "balcony", "dormer")
EXACT = Evidence.MEASURED


def true_ground(terrain: Terrain) -> Ground:
    (start, end), along = terrain.bend, terrain.gradient_percent / 100
    start *= bool(terrain.crest_percent)
    everywhere = shapely.MultiPolygon([shapely.box(-EXTENT, -EXTENT, EXTENT, EXTENT)])
    origin, curve = np.array([0, start, along * start]), -terrain.crest_percent / 100
    return Ground(origin, 0.0, along, 0.0, curve, end - start, EXACT, 0.0, 0.0, everywhere)


def true_buildings(
    houses: Mapping[int, drawn.Building], ground: Ground, eye: Array
) -> tuple[Building, ...]:
    """The houses under their ids, without openings. Walls that face `eye` count as measured."""
    ids, found = count(GROUND_ID + 1), []
    for id, house in houses.items():
        main = house.blocks[0]
        levels = (main.floor - house.base + main.design.floor(n) for n in range(main.storeys))
        blocks = tuple(_block(block, house.base, ground, eye, ids) for block in house.blocks)
        found.append(Building(id, house.base, blocks, 0.0, tuple(levels), EXACT))
    return tuple(found)


def furnished(
    buildings: tuple[Building, ...], things: Mapping[int, Thing], level: Pose, seen: int
) -> tuple[tuple[Building, ...], dict[int, int]]:
    """The buildings with what their walls carry, and the id of the surface that shows each.

    `level` is the pose of the things' frame. Things with ids from `seen` on count as inferred.
    """
    things = {id: thing for id, thing in things.items() if thing.class_name in CARRIED}
    walls = [(b, block, wall) for b in buildings for block in b.blocks for wall in block.walls]
    if not things or not walls:
        return buildings, {}
    middles = level.to_world([thing.position for thing in things.values()])
    normals = np.array([thing.normal for thing in things.values()]) @ level.rotation.T
    gaps = np.array([_gaps(wall, middles, normals) for _, _, wall in walls])
    openings, installations, hosts = defaultdict(list), defaultdict(list), {}
    for (id, thing), gap, middle in zip(things.items(), gaps.T, middles, strict=True):
        building, block, wall = walls[gap.argmin()]
        on_roof = middle[2] > building.foot + block.eaves and gap.min() > 0.1
        if gap.min() > (3 if on_roof or thing.class_name == "balcony" else 0.2):
            continue  # its building is out of sight
        points = level.to_world(thing.hull[:5] if thing.class_name == "dormer" else thing.hull)
        u, v = wall.locate(points), points[:, 2] - building.foot
        box = float(u.min()), float(v.min()), float(u.max()), float(v.max())
        evidence = EXACT if id < seen else Evidence.INFERRED
        offset = float(np.vecdot(points[:, :2] - wall.at(u), wall.normals(u)).max())
        if thing.class_name in ("window", "door"):
            door = thing.class_name == "door"
            openings[wall].append(Opening(id, "door" if door else "window", box, evidence))
        else:
            part = Installation(id, "dormer" if on_roof else "balcony", box, offset, evidence)
            installations[wall].append(part)
        hosts[id] = block.roof.id if on_roof else wall.id
    changed = {
        wall.id: replace(wall, openings=(*openings[wall],), installations=(*installations[wall],))
        for _, _, wall in walls
    }
    return tuple(building.with_walls(changed) for building in buildings), hosts


def _gaps(wall: Wall, points: Array, normals: Array) -> Array:
    """The metres (N,) from a wall to things before or behind it that face as it does."""
    u = wall.locate(points)
    fits = (u > 0) & (u < wall.length) & (np.vecdot(wall.normals(u), normals[:, :2]) > 0.9)
    return np.where(fits, np.hypot(*(points[:, :2] - wall.at(u)).T), np.inf)


def _block(
    block: drawn.Block, foot: float, ground: Ground, eye: Array, ids: Iterator[int]
) -> Block:
    base = float(ground.height(block.plot.outline).min())
    walls = []
    for start, end, turn in _sides(block.plot):
        wall = Wall(next(ids), start, end, turn)
        u = np.linspace(0, wall.length, len(wall.path))
        if (np.vecdot(wall.normals(u), eye[:2] - wall.path) > 0).any():
            top = block.eaves + block.roof.rise
            lines = np.stack([at_height(wall.path, base), at_height(wall.path, top)], axis=1)
            wall = Wall(wall.id, start, end, turn, EXACT, EXACT, 0.0, 0.0, lines)
        walls.append(wall)
    return Block(tuple(walls), block.eaves - foot, _roof(block, next(ids)), base - foot, EXACT)


def _sides(plot: Plot) -> list[tuple[Array, Array, float]]:
    """The start, the end and the turn of each wall. A round tower is two arcs."""
    outline, last = plot.outline, plot.front - 1
    steps = np.diff(outline[: plot.front], axis=0) @ [1, 1j]
    turn = float(np.angle(steps[1] / steps[0])) if last > 1 else 0.0  # at each corner of the front
    if np.allclose(outline[0], outline[last]):
        skip = last // 8
        start, end = outline[skip], outline[last - skip]
        return [(start, end, turn * (last - 2 * skip)), (end, start, turn * 2 * skip)]
    rest = zip(outline[last:], [*outline[last + 1 :], outline[0]], strict=True)
    return [(outline[0], outline[last], turn * last), *((a, b, 0.0) for a, b in rest)]


def _roof(block: drawn.Block, id: int) -> Roof:
    """The nearest roof that the model has: its slopes all have the pitch of the steepest."""
    roof, outline = block.roof, block.plot.outline
    kind = next(kind for kind in ROOF_KINDS if kind == roof.kind)
    if kind == "flat":
        return Roof(id, evidence=EXACT)
    outward = unit(np.roll(outline, -1, axis=0) - outline)[:, ::-1] * (1, -1)
    runs = np.vecdot(outline - roof.top, outward)
    sloped = np.flatnonzero(runs > 1e-6)
    x, y = outward[sloped[0]]
    facing = None if kind == "cone" or len(sloped) == len(outline) else float(np.arctan2(y, x))
    pitch = float(np.degrees(np.arctan2(roof.rise, runs[sloped].min())))
    deck = kind == "mansard" or np.ptp(runs[sloped]) > 0.1
    return Roof(id, kind, pitch, facing, roof.rise if deck else None, EXACT)

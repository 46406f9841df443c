"""The merged solids, changed a step at a time while all photos together bear them out better.

Each block came from one photo, with that photo's errors: a corner too far along, eaves too low, a
gable missed. The steps move a wall, change the eaves or the roof, drop a block, or add a gable.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product

import numpy as np
import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.estimation.hypotheses.buildings import IDS_EACH, PERCH
from sceneshape.estimation.hypotheses.footprints import is_simple
from sceneshape.estimation.hypotheses.gables import DEPTH, HALF_WIDTHS, PITCHES, gable_on
from sceneshape.estimation.hypotheses.roofs import LEAST_EAVES, roof_candidates
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.wall import Wall
from sceneshape.together.planes import RANGE_ERROR, WallPlane
from sceneshape.together.probes import Probes, Strikes

log = logging.getLogger(__name__)

ROUNDS = 2
STEPS = np.outer([0.15, 0.4, 0.9, 1.8], [1, -1]).ravel()  # metres, of a wall or of the eaves
REACH = 6.0  # metres round a block, within which rays are cast at it
MOST_RAYS = 6000  # at one block
# What a step, another roof, and a block must gain, where explaining a whole photo gains 1.
STEP_COST, ROOF_COST, BLOCK_COST = 4e-4, 2e-3, 2e-3
PLAIN_GABLE = 0.4  # the least that a gable gains for each ray: a row of dormers gains less
MOST_OVERLAP = 0.1  # the share of a footprint by which a step may push it into another building

GABLES = np.array(list(product(HALF_WIDTHS, PITCHES)))

Rivals = Callable[[Block], Iterator[tuple[Block, float]]]  # each with its cost


def refined(buildings: Sequence[Building], probes: Probes) -> tuple[Building, ...]:
    blocks = {block.roof.id: (own, block) for own in buildings for block in own.blocks}
    struck = {id: probes.strike(block, own.foot) for id, (own, block) in blocks.items()}

    def facing(id: int, without: int | None) -> tuple[Probes, Strikes]:
        """The rays that pass near a block, and what they strike without it."""
        others = (own for other, own in struck.items() if other != without)
        return _near(blocks[id][1], probes, reduce(Strikes.before, others, probes.nothing))

    for id in [*blocks] * ROUNDS:
        if id not in blocks:
            continue
        (building, block), (near, rest) = blocks[id], facing(id, id)
        neighbours = [own.footprint for of, own in blocks.values() if of is not building]
        block, gain = _improved(block, building.foot, near, rest, shapely.union_all(neighbours))
        blocks[id], struck[id] = (building, block), probes.strike(block, building.foot)
        if gain < STEP_COST:
            log.debug("the photos are better explained without block %d", id)
            del blocks[id], struck[id]
    for id, (building, block) in list(blocks.items()):
        for wall in (own for own in block.walls if own.evidence.known and not own.turn):
            taken = [i for of, own in blocks.values() if of is building for i in _ids(own)]
            for gable in _gables(block, wall, building.foot, *facing(id, None)):
                if (first := max(taken) + 1) % IDS_EACH + 5 < IDS_EACH:
                    walls = tuple(replace(w, id=first + 1 + n) for n, w in enumerate(gable.walls))
                    gable = replace(gable, walls=walls, roof=replace(gable.roof, id=first))
                    blocks[first], taken = (building, gable), _ids(gable)
                    struck[first] = probes.strike(gable, building.foot)
    kept = ((own, tuple(b for of, b in blocks.values() if of is own)) for own in buildings)
    return tuple(
        replace(own, blocks=left, height_sigma_m=own.height_sigma_m * left[0].eaves / own.height_m)
        for own, left in kept
        if left
    )


def _ids(block: Block) -> list[int]:
    return [block.roof.id, *(wall.id for wall in block.walls)]


def _near(block: Block, probes: Probes, rest: Strikes) -> tuple[Probes, Strikes]:
    middle = block.hull.mean(axis=0)
    radius = np.linalg.norm(block.hull - middle, axis=1).max() + REACH
    offsets, rays = middle - probes.eyes[:, :2], probes.rays[:, :2]
    limits = np.minimum(rest.depths + REACH, probes.ground)
    depths = (np.vecdot(offsets, rays) / np.vecdot(rays, rays)).clip(0, limits)
    rows = np.flatnonzero(np.linalg.norm(offsets - depths[:, None] * rays, axis=1) < radius)
    few = np.random.default_rng(0).permutation(rows)[:MOST_RAYS]
    near = probes[few]
    return replace(near, weights=near.weights * len(rows) / max(len(few), 1)), rest[few]


def _improved(
    block: Block, foot: float, near: Probes, rest: Strikes, neighbours: shapely.Geometry
) -> tuple[Block, float]:
    """The block after one step of each kind, and what it gains over no block at all."""
    without = near.gains(rest)

    def gain(own: Block) -> float:
        strikes = near.strike(own, foot)
        rows = np.flatnonzero(strikes.depths < rest.depths)
        return float((near[rows].gains(strikes[rows]) - without[rows]).sum())

    best, room = (
        gain(block),
        (block.footprint & neighbours).area + MOST_OVERLAP * block.footprint.area,
    )
    shifts = [partial(_shifted, wall.id) for wall in block.walls]
    steps: list[Rivals] = [_raised, *shifts, _roofed, _raised]
    for rivals in steps:
        chosen, most = (block, best), best
        for rival, cost in rivals(block):
            if (own := gain(rival)) - cost > most and (rival.footprint & neighbours).area < room:
                chosen, most = (rival, own), own - cost
        block, best = chosen
    return block, best


def _raised(block: Block) -> Iterator[tuple[Block, float]]:
    for eaves in (block.eaves + STEPS)[block.eaves + STEPS > max(LEAST_EAVES, block.base + 0.1)]:
        yield replace(block, eaves=float(eaves)), STEP_COST


def _roofed(block: Block) -> Iterator[tuple[Block, float]]:
    """Other roofs, on the same eaves and under the same ridge."""
    for roof, cost in roof_candidates(block.walls, block.hull):
        same = roof.kind == block.roof.kind
        evidence = block.roof.evidence if same else Evidence.INFERRED
        rival = replace(block, roof=replace(roof, id=block.roof.id, evidence=evidence))
        cost = STEP_COST * (1 + cost) + ROOF_COST * (not same)
        yield rival, cost
        if LEAST_EAVES < (eaves := block.eaves + block.ridge - rival.ridge) > block.base + 0.1:
            yield replace(rival, eaves=eaves), cost + STEP_COST


def _shifted(id: int, block: Block) -> Iterator[tuple[Block, float]]:
    """A wall that no points placed, moved in and out. Its neighbours keep their planes."""
    index = [wall.id for wall in block.walls].index(id)
    before, wall, after = (block.walls[(index + n) % len(block.walls)] for n in (-1, 0, 1))
    if wall.distance_sigma <= 2 * RANGE_ERROR or before.turn or wall.turn or after.turn:
        return
    for step in STEPS:
        plane = WallPlane.of(wall)
        plane.offset += step
        start, end = (plane.crossing(WallPlane.of(own)) for own in (before, after))
        if start is None or end is None:
            return
        new = (
            replace(before, end=start),
            replace(wall, start=start, end=end),
            replace(after, start=end),
        )
        changed = {own.id: own for own in new}
        walls = tuple(changed.get(own.id, own) for own in block.walls)
        kept = (
            (a.end - a.start) @ (b.end - b.start) / b.length
            for a, b in zip(new, (before, wall, after), strict=True)
        )
        if min(kept) > 0.05 and is_simple(walls):
            yield replace(block, walls=walls), STEP_COST


def _gables(block: Block, wall: Wall, foot: float, near: Probes, rest: Strikes) -> Iterator[Block]:
    """The triangles, apart from each other, in which a wall goes on above its eaves."""
    normal = wall.normals(0.0)
    slants = np.minimum(near.rays[:, :2] @ normal, -1e-9)
    depths = (wall.start - near.eyes[:, :2]) @ normal / slants
    points = near.eyes + depths[:, None] * near.rays
    u, up = wall.locate(points), points[:, 2] - foot - block.eaves
    rows = np.flatnonzero(
        (depths > 0)
        & (depths < rest.depths - PERCH)
        & (up > 0)
        & (up < 8)
        & (u > 0)
        & (u < wall.length)
    )
    upright = Strikes(depths[rows], np.tile(normal, (len(rows), 1)))
    gains = near[rows].gains(upright) - near[rows].gains(rest[rows])
    places = np.arange(0, wall.length, 0.3)
    middles = places.repeat(len(GABLES))[:, None]
    halves, pitches = np.tile(GABLES, (len(places), 1)).T[..., None]
    inside = up[rows] < np.tan(np.radians(pitches)) * (halves - abs(u[rows] - middles))
    totals = ((middles > halves) & (middles + halves < wall.length))[:, 0] * (inside @ gains)
    totals[totals < PLAIN_GABLE * (inside @ near.weights[rows])] = 0
    while totals[best := totals.argmax()] > BLOCK_COST:
        middle, half, pitch = (float(own[best, 0]) for own in (middles, halves, pitches))
        walls, roof = gable_on(wall, middle, half, pitch, DEPTH)
        yield Block(walls, block.eaves, roof, block.eaves - PERCH, block.eaves_evidence)
        totals[(abs(middles - middle) < halves + half)[:, 0]] = 0

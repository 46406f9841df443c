"""Closed buildings from the fitted walls: each front gets a footprint, eaves and a roof."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.sizes import STOREY
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.hypotheses.footprints import (
    Outline,
    complete,
    corners,
    host_of,
    is_simple,
    plot_of,
)
from sceneshape.estimation.hypotheses.fronts import Front, find_fronts
from sceneshape.estimation.hypotheses.gables import cross_gables
from sceneshape.estimation.hypotheses.instances import Instances
from sceneshape.estimation.hypotheses.party_walls import clear_of, hosts, least_plot
from sceneshape.estimation.hypotheses.roofs import Covered, cover, eaves_heights
from sceneshape.estimation.hypotheses.silhouette import RegionGrid, Target
from sceneshape.estimation.structure import Structure
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.wall import Wall

log = logging.getLogger(__name__)

IDS_EACH = 100  # building N has the surface ids from 100 (N + 1), so that they survive a refit
MOST_STEPS = 3  # times that a front is halved
PERCH = 0.05  # metres by which a cross gable reaches below the eaves
NARROWEST = 2.0  # metres
EDGE_SIGMA, CUT_SIGMA = 0.03, 0.3  # of a height whose top is seen, and of one whose top is not


def propose_buildings(
    structure: Structure, cells: Cells, instances: Instances
) -> tuple[Building, ...]:
    """The buildings by rising id, in the level frame, without their openings."""
    if not structure.walls:
        return ()
    grid, fronts = RegionGrid(structure, cells, instances.owners), find_fronts(structure)

    def behind(front: Front) -> list[Wall]:
        own = (other for other in fronts if other is not front and other.building == front.building)
        return [wall for other in own for wall in other.walls]

    def rank(front: Front) -> tuple[bool, float]:
        """The largest in the photo comes first, unless it is a bay or a porch."""
        area = grid.wall[grid.showing(front)].sum()
        return host_of(front, behind(front)) is not None, -float(area)

    blocks: dict[int, list[tuple[Outline, Covered]]] = {}
    plots = [(front.building, least_plot(front)) for front in fronts if _is_sure(front)]
    for front in sorted(fronts, key=rank):
        taken = np.array([plot for id, plot in plots if id != front.building], object)
        found = list(_blocks(front, behind(front), taken, structure, grid, instances, MOST_STEPS))
        if found:
            found.sort(key=lambda block: (block[1].perched, -block[1].cells))
            blocks.setdefault(front.building, []).extend(found)
            plots += [(front.building, plot_of(own)) for own, _ in found]
    built = {id: [plot_of(own) for own, _ in blocks[id]] for id in blocks}
    for part, host in hosts({id: shapely.union_all(own) for id, own in built.items()}).items():
        log.debug("building %d stands in building %d, and becomes a part of it", part, host)
        blocks[host] += blocks.pop(part)
    return tuple(_building(id, blocks[id], structure, instances) for id in sorted(blocks))


def _is_sure(front: Front) -> bool:
    return any(wall.evidence.known and wall.length > 2 * NARROWEST for wall in front.walls)


def _blocks(
    front: Front,
    behind: list[Wall],
    taken: Array,
    structure: Structure,
    grid: RegionGrid,
    instances: Instances,
    steps: int,
) -> Iterator[tuple[Outline, Covered]]:
    """One block, or several where the front's height steps."""
    target = grid.target(front)
    if not (target.as_wall > 0.5).any():
        return
    foot = float(structure.ground.height(front.path).min())
    there_and_back = np.vstack([front.path, front.path[::-1]])
    heights = eaves_heights(there_and_back, target, foot, 40)
    rough = float(heights[target.flat_odds(there_and_back, heights).argmax()])
    front = _with_hidden_ends(front, target, rough)
    outline = complete(front, target, rough, behind, taken)
    if not is_simple(outline):
        return
    outline = clear_of(outline, front, taken)
    target = target.behind(corners(outline))
    covered = cover(
        outline,
        target,
        foot,
        instances.roofs[front.building],
        instances.storeys[front.building] * STOREY.metres,
    )
    cuts = (_halves(front, point) for point in covered.steps if steps)
    halves = next(filter(None, cuts), ())
    if halves:
        log.debug("building %d steps in height", front.building)
    for half in halves:
        yield from _blocks(half, behind, taken, structure, grid, instances, steps - 1)
    # A sliver of wall that touches no other may explain less than its block would cost.
    worthy = covered.odds > 0 or any(front.flush + front.inner)
    if not halves and worthy and covered.has_room(foot):
        yield outline, covered
        yield from cross_gables(outline, covered, target)


def _with_hidden_ends(front: Front, target: Target, eaves: float) -> Front:
    """A wall that the frame or something nearer cuts off has an assumed length."""
    walls = list(front.walls)
    for end, side in ((0, -1), (1, 1)):
        meets = front.flush[end] or front.inner[end]
        if not (meets or target.end_seen(front.path[-end], side, eaves)):
            walls[-end] = replace(walls[-end], length_evidence=Evidence.ASSUMED)
    return replace(front, walls=tuple(walls))


def _halves(front: Front, point: Array) -> tuple[Front, ...]:
    """A front cut at a point of one of its flat walls, or at the corner that is near that."""
    places = [float(np.clip(wall.locate(point), 0, wall.length)) for wall in front.walls]
    index = int(
        np.argmin([np.hypot(*(w.at(u) - point)) for w, u in zip(front.walls, places, strict=True)])
    )
    wall, place = front.walls[index], places[index]
    if wall.turn or not NARROWEST < place < wall.length - NARROWEST:
        index += place > wall.length / 2
        left, right = front.walls[:index], front.walls[index:]
    else:
        point, before = wall.at(place), wall.locate(wall.lines.mean(axis=1)) < place
        left = *front.walls[:index], replace(wall, end=point, lines=wall.lines[before])
        right = replace(wall, start=point, lines=wall.lines[~before]), *front.walls[index + 1 :]
    if not (left and right):
        return ()
    flush, inner, cut_off = front.flush, front.inner, front.cut_off
    return (
        Front(
            front.building,
            left,
            front.sectors,
            (flush[0], True),
            (inner[0], False),
            cut_off + right,
        ),
        Front(
            front.building,
            right,
            front.sectors,
            (True, flush[1]),
            (False, inner[1]),
            cut_off + left,
        ),
    )


def _building(
    id: int, found: list[tuple[Outline, Covered]], structure: Structure, instances: Instances
) -> Building:
    ground, ids = structure.ground, count(IDS_EACH * (id + 1))
    main = max((wall for wall in found[0][0] if wall.id >= 0), key=lambda wall: len(wall.lines))
    foot = float(ground.height(main.at(main.length / 2)))
    blocks = []
    for outline, covered in found:
        usual = foot + instances.storeys[id] * STOREY.metres
        if covered.cut and covered is found[0][1] and covered.eaves < usual:
            covered = replace(covered, eaves=float(usual))
        roof = replace(covered.roof, id=next(ids))
        walls = tuple(replace(wall, id=next(ids)) for wall in outline)
        base = min(float(ground.height(corners(outline)).min()), covered.eaves - 0.1) - foot
        if covered.perched:
            base = covered.eaves - foot - PERCH
        evidence = Evidence.MEASURED if covered.seen else Evidence.ASSUMED
        blocks.append(Block(walls, covered.eaves - foot, roof, base, evidence))
    edge = EDGE_SIGMA if found[0][1].seen else CUT_SIGMA
    share = np.linalg.norm([structure.camera.scale_sigma, main.distance_sigma, edge])
    sigma = float(share * abs(blocks[0].eaves))
    return Building(id, foot, tuple(blocks), sigma, reason=str(instances.reasons[id]))

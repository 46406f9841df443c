"""Changes to one block: its corners, its walls and its roof."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.choices import RoofKind
from sceneshape.core.evidence import Evidence
from sceneshape.estimation.edits.sight import EditError
from sceneshape.model.block import SAME_POINT, Block
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall

SHORTEST_WALL = 0.05  # metres
PITCHES_DEG = 2.0, 80.0  # the least and the greatest
USUAL_PITCH_DEG = {"flat": 0, "shed": 12, "gable": 35, "hip": 30, "mansard": 70, "cone": 45}
USUAL_CURB = 2.8  # metres above a mansard's eaves
IN_LINE = np.sin(np.radians(15))  # a neighbour that turns less than this is no side wall


def given(wall: Wall) -> Wall:
    """The wall with its place and its direction marked as the user's."""
    return replace(wall, evidence=Evidence.GIVEN, normal_sigma_deg=0.0, distance_sigma=0.0)


def neighbour(block: Block, wall: Wall, end: int) -> Wall:
    """The wall that meets this one at its start (0) or its end (1)."""
    point = wall.end if end else wall.start
    return min(block.walls, key=lambda w: np.hypot(*((w.start if end else w.end) - point)))


def with_corners(block: Block, move: Callable[[Array], Array]) -> Block:
    """The block with each corner moved. Refused if its walls would cross."""
    walls = tuple(replace(w, start=move(w.start), end=move(w.end)) for w in block.walls)
    for before, wall in zip(block.walls, walls, strict=True):
        if wall.length < min(SHORTEST_WALL, before.length / 2):
            raise EditError(f"wall {wall.id} would have no length")
    moved = replace(block, walls=walls)
    if not (moved.footprint.is_valid and moved.footprint.exterior.is_ccw):
        raise EditError("the building's walls would cross each other")
    return moved


def with_ends(block: Block, wall: Wall, ends: Mapping[int, Array]) -> Block:
    """The block with a wall's start (0), its end (1) or both at other places."""

    def move(point: Array) -> Array:
        for end, place in ends.items():
            if np.hypot(*(point - (wall.end if end else wall.start))) < SAME_POINT:
                return place
        return point

    return with_corners(block, move)


def shifted(block: Block, wall: Wall, offset: float) -> Block:
    """The block with a wall so far further out. The walls beside it keep their directions."""
    normal = wall.normals(wall.length / 2)
    ends = {}
    for end, point in enumerate((wall.start, wall.end)):
        side = neighbour(block, wall, end)
        along = unit(side.end - side.start)
        slide = along / (along @ normal) if abs(along @ normal) > IN_LINE else normal
        ends[end] = point + offset * slide
    return with_ends(block, wall, ends)


def lengthened(block: Block, wall: Wall, end: int, point: Array) -> Block:
    """The block with a wall ending at a point of its own line, and its side wall moved along."""
    side, step = neighbour(block, wall, end), point - (wall.end if end else wall.start)
    normal = side.normals(side.length / 2)
    if wall.turn or side.turn or abs(unit(wall.end - wall.start) @ normal) <= IN_LINE:
        return with_ends(block, wall, {end: point})
    return shifted(block, side, float(step @ normal))


def roofed(block: Block, wall: Wall, kind: RoofKind) -> Block:
    """The block under a usual roof of a kind."""
    facing = wall.heading - np.pi / 2 if kind in ("gable", "shed") else None
    curb = USUAL_CURB if kind == "mansard" else None
    roof = Roof(block.roof.id, kind, float(USUAL_PITCH_DEG[kind]), facing, curb, Evidence.GIVEN)
    return replace(block, roof=roof)


def with_ridge(block: Block, ridge: float) -> Block:
    """The block with its highest point so far above the foot, and its eaves as they are."""
    roof, rise = block.roof, ridge - block.eaves
    if roof.kind == "flat":
        raise EditError("a flat roof has no ridge: choose another roof first")
    if rise <= 0:
        raise EditError("the ridge would not be above the eaves")
    if roof.kind == "mansard":  # its pitches stay, and its curb moves
        for _ in range(12):
            curb = (block.roof.rise or rise) + ridge - block.ridge
            block = replace(block, roof=replace(roof, rise=max(curb, SHORTEST_WALL)))
        if abs(block.ridge - ridge) > 1e-4:
            raise EditError("no mansard roof on this footprint has that height")
        return block
    factor = rise / (block.ridge - block.eaves)
    pitch = float(np.degrees(np.arctan(factor * np.tan(np.radians(roof.pitch_deg)))))
    if not PITCHES_DEG[0] <= pitch <= PITCHES_DEG[1]:
        raise EditError(f"the roof would have a pitch of {pitch:.0f}°")
    return replace(
        block, roof=replace(roof, pitch_deg=pitch, rise=roof.rise and factor * roof.rise)
    )


def cut(block: Block, point: Array, normal: Array) -> Iterator[Block]:
    """The pieces of a block on the side of a line to which `normal` points.

    Their walls keep their ids, and those on the line have the id -1.
    """
    reach = block.footprint.length + float(np.hypot(*(block.walls[0].start - point)))
    frame = np.array([[0, -1], [1, -1], [1, 1], [0, 1]]) @ [normal, normal[::-1] * (-1, 1)]
    half = shapely.Polygon(point + reach * frame)
    for piece in shapely.get_parts(shapely.orient_polygons(block.footprint & half)):
        if piece.area > SHORTEST_WALL * piece.length / 2:
            rings = map(shapely.get_coordinates, shapely.get_rings(piece))
            yield replace(block, walls=tuple(w for ring in rings for w in _walls_on(ring, block)))


def _walls_on(ring: Array, block: Block) -> list[Wall]:
    """The walls round a closed ring, each a stretch of one of the block's own where it can be."""
    sides = [(a, b) for a, b in pairwise(ring) if np.hypot(*(b - a)) > 10 * SAME_POINT]
    paths = [shapely.LineString(wall.path) for wall in block.walls]
    gaps = shapely.distance(shapely.points([(a + b) / 2 for a, b in sides])[:, None], paths)
    owners = np.where(gaps.min(axis=1) < SAME_POINT, gaps.argmin(axis=1), -1)
    firsts = np.flatnonzero(owners != np.roll(owners, 1)).tolist()
    walls = []
    for first, following in zip(firsts, [*firsts[1:], firsts[0]], strict=True):
        start, end = sides[first][0], sides[following][0]
        if owners[first] < 0:
            walls.append(given(Wall(-1, start, end)))
        else:
            whole = block.walls[owners[first]]
            share = float(whole.locate(end) - whole.locate(start)) / whole.length
            walls.append(replace(whole, start=start, end=end, turn=whole.turn * share))
    order = [wall.id for wall in block.walls] + [-1]
    first = min(range(len(walls)), key=lambda i: order.index(walls[i].id))
    return walls[first:] + walls[:first]

"""From fitted stretches of wall to fronts: the seen side of each block."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.structure import Structure
from sceneshape.model.wall import Wall

log = logging.getLogger(__name__)

PARALLEL, IN_LINE = np.radians([4.0, 45.0])
FLUSH = 0.03  # of their range: two parallel walls nearer to each other than this are one
CORNER_SHIFT = 0.3  # of its length, by which a wall's end may move to where it meets the next
MOST_TURN = np.radians(200)  # round the seen side of one block


@dataclass(frozen=True, eq=False)
class Front:
    """Walls of one building that follow each other, left to right, round convex corners."""

    building: int
    walls: tuple[Wall, ...]
    sectors: tuple[int, ...]  # of the partition, in which they are seen
    # What each end meets: nothing, a wall that goes on in line, or one at an inner corner.
    flush: tuple[bool, bool] = (False, False)
    inner: tuple[bool, bool] = (False, False)
    cut_off: tuple[Wall, ...] = ()  # the walls in its sectors that went to other blocks

    @property
    def path(self) -> Array:
        return np.vstack([self.walls[0].start, *(wall.path[1:] for wall in self.walls)])

    @property
    def turn(self) -> float:
        """Radians between the directions at its two ends."""
        corners = map(corner_turn, self.walls, self.walls[1:])
        return float(sum(corners) + sum(wall.turn for wall in self.walls))


def corner_turn(left: Wall, right: Wall) -> float:
    """Radians by which the direction turns from one wall to the next; positive if convex."""
    return float(wrapped(right.heading - right.turn / 2 - left.heading - left.turn / 2))


def bearing(points: Array) -> Array:
    return np.asarray(np.arctan2(points[..., 0], points[..., 1]))


def crossing(point: Array, direction: Array, wall: Wall) -> Array:
    """Where a line meets that of a flat wall."""
    normal = wall.normals(0.0)
    slant = direction @ normal
    return np.asarray(point + direction * ((wall.start - point) @ normal) / (slant or 1e-9))


def find_fronts(structure: Structure) -> list[Front]:
    sectors = structure.partition.sectors
    walls, wholes = _merged(structure)
    following: dict[int, int] = {}
    meets: dict[tuple[int, int], str] = {}  # by wall and end
    for corner in structure.corners:
        a, b = wholes[corner.left], wholes[corner.right]
        left, right = walls[a], walls[b]
        at_end = np.allclose(
            bearing(left.end), bearing(structure.walls[corner.left].end), atol=0.03
        )
        at_start = np.allclose(
            bearing(right.start), bearing(structure.walls[corner.right].start), atol=0.03
        )
        if a == b or not (at_end and at_start):
            continue
        turn = corner_turn(left, right)
        point = _corner(left, right)
        if point is not None:
            walls[a], walls[b] = replace(left, end=point), replace(right, start=point)
        convex = (
            turn > (-0.3 if left.turn > 0 or right.turn > 0 else 0)
            and min(left.turn, right.turn) >= 0
        )
        free = a not in following and b not in following.values()
        if point is not None and convex and free and sectors[a].building == sectors[b].building:
            following[a] = b
        elif abs(turn) < IN_LINE:
            meets[a, 1] = meets[b, 0] = "flush"
        elif turn < 0 and sectors[a].building == sectors[b].building:
            meets[a, 1] = meets[b, 0] = "inner"

    fronts, starts = [], [first for first in walls if first not in following.values()]
    for first in starts:
        ids = [first]
        while ids[-1] in following:
            longer = Front(0, tuple(walls[i] for i in (*ids, following[ids[-1]])), ())
            if longer.turn > MOST_TURN or not _touch(*longer.walls[-2:]):
                starts.append(following[ids[-1]])
                break
            ids.append(following[ids[-1]])
        start, end = meets.get((ids[0], 0)), meets.get((ids[-1], 1))
        fronts.append(
            Front(
                sectors[first].building,
                tuple(walls[i] for i in ids),
                tuple(np.flatnonzero(np.isin(wholes, ids)).tolist()),
                (start == "flush", end == "flush"),
                (start == "inner", end == "inner"),
            )
        )
    return fronts


def _touch(left: Wall, right: Wall) -> bool:
    return bool((left.end == right.start).all())


def _corner(left: Wall, right: Wall) -> Array | None:
    """The point at which two walls meet, or None if their lines cross too far away."""
    if left.turn or right.turn:  # the arc gives way
        return left.end if right.turn else right.start
    point = crossing(left.end, unit(left.end - left.start), right)
    shifts = (
        np.hypot(*(point - left.end)) / left.length,
        np.hypot(*(point - right.start)) / right.length,
    )
    return point if max(shifts) < CORNER_SHIFT else None


def _merged(structure: Structure) -> tuple[dict[int, Wall], Array]:
    """The walls by id, with those of one building that lie in one plane made one.

    Such a wall may pass behind a bay or a porch. Also returns the wall that each sector shows.
    """
    sectors = structure.partition.sectors
    walls, wholes = {wall.id: wall for wall in structure.walls}, np.arange(len(sectors))
    for i, j in sorted(combinations(range(len(sectors)), 2), key=lambda pair: pair[1] - pair[0]):
        weak, strong = sorted(
            (walls[wholes[i]], walls[wholes[j]]), key=lambda w: (len(w.lines), w.id)
        )
        if weak is strong or sectors[i].building != sectors[j].building or weak.turn or strong.turn:
            continue
        drawn = any(sector.drawn for sector in sectors[i + 1 : j + 1])
        if drawn or abs(wrapped(weak.heading - strong.heading)) > PARALLEL:
            continue
        ends = np.array([crossing(0 * end, end, strong) for end in (weak.start, weak.end)])
        middle = weak.at(weak.length / 2)
        if np.hypot(*(crossing(0 * middle, middle, strong) - middle)) > FLUSH * np.hypot(*middle):
            continue
        ends = np.vstack([ends, strong.start, strong.end])
        places = strong.locate(ends)
        whole = replace(
            strong,
            start=ends[places.argmin()],
            end=ends[places.argmax()],
            lines=np.concatenate([strong.lines, weak.lines]),
        )
        others = (w for w in walls.values() if w not in (weak, strong) and not sectors[w.id].raised)
        if not any(_hides(whole, other) for other in others):
            log.debug("walls %d and %d lie in one plane", weak.id, strong.id)
            walls[strong.id], wholes[wholes == weak.id] = whole, strong.id
            del walls[weak.id]
    return walls, wholes


def _hides(wall: Wall, other: Wall) -> bool:
    """Whether a flat wall passes before the middle of another."""
    middle = other.at(other.length / 2)
    between = bearing(wall.start) < bearing(middle) < bearing(wall.end)
    behind = np.hypot(*middle) > (1 + FLUSH) * np.hypot(*crossing(0 * middle, middle, wall))
    return bool(between and behind)

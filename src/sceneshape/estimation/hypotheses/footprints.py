"""A front's footprint: its unseen sides, as usual as the photo allows."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.hypotheses.fronts import Front, bearing, crossing
from sceneshape.estimation.hypotheses.silhouette import Target
from sceneshape.model.wall import Wall

log = logging.getLogger(__name__)

USUAL_DEPTH, USUAL_WIDTH, SHALLOW, DEEPEST = 10.0, 8.0, 6.0, 14.0  # metres
SHARES = (1.0, 0.75, 0.5, 0.3)  # of the usual depth, which are tried
DEPTH_SIGMA = 0.35  # of the log of the depth
SKEW_SIGMA = np.radians(8)  # of a side wall from square
TRIM_COST, LINE_COST = 0.7, 0.5  # log odds that a front ends early, and for each line left beyond
OVERLAP_COST = 15.0  # log odds for a footprint that lies wholly in another building's
CORNER_TURNS = np.radians([55, 135])  # a front that turns so far shows two sides of its block
ROUND = np.radians(100)  # an arc that stands free and turns this far is a whole circle
INTO_HOST = 0.3  # metres by which a bay or a porch reaches into the wall behind it

Outline = tuple[Wall, ...]


def complete(
    front: Front, target: Target, eaves: float, behind: Sequence[Wall], taken: Array
) -> Outline:
    """The walls all round a block whose eaves are at about this Z. Its seen ones come first.

    `behind` are the other walls of its building, and `taken` are the plots of other buildings.
    """
    walls = front.walls
    if len(walls) == 1 and walls[0].turn > ROUND and not any(front.flush + front.inner):
        turn = np.pi - walls[0].turn / 2
        opposite = walls[0].at(walls[0].length * (1 + turn / walls[0].turn))
        return (
            walls[0],
            _unseen(walls[0].end, opposite, turn),
            _unseen(opposite, walls[0].start, turn),
        )
    if host := host_of(front, behind):
        back, ends = -host.normals(0.0), front.path[[0, -1]]
        depths = np.maximum((host.start - ends) @ back, 0) + INTO_HOST
        depths += max((front.path @ back).max() - (ends @ back + depths).min() + INTO_HOST, 0)
        if is_simple(outline := _closed(walls, *(ends + depths[:, None] * back)[::-1])):
            return outline

    def odds(outline: Outline) -> float:
        points = corners(outline)
        shape = shapely.Polygon(points)
        if not (shape.is_valid and shape.exterior.is_ccw):
            return -np.inf
        shared = shapely.area(shapely.intersection(shape, taken)).max(initial=0)
        return target.plan_odds(points, eaves) - float(OVERLAP_COST * shared / shape.area)

    two_sided = len(walls) > 1 and CORNER_TURNS[0] < front.turn < CORNER_TURNS[1]
    close = _parallelogram if two_sided else lambda own: _extruded(own, 0.1)
    for end in (0, 1):
        if len(options := list(_extensions(front, walls, end))) > 1:
            walls = max(options, key=lambda option: odds(close(option[0])) - option[1])[0]
    best, outline = -np.inf, (shallowest := _extruded(walls, 0.1))
    if two_sided and is_simple(boxed := _parallelogram(walls)):
        depth = plot_of(boxed).area / max(wall.length for wall in boxed)
        if depth > SHALLOW:
            return boxed
        # The short side may be only a pier, with the block going on behind it.
        best, outline = odds(boxed) - (np.log(depth / SHALLOW) / DEPTH_SIGMA) ** 2 / 2, boxed
    ceiling = odds(shallowest)
    for closed, cost in sorted(_backs(walls, front), key=lambda option: option[1]):
        if ceiling - cost > best and (value := odds(candidate := closed()) - cost) > best:
            best, outline = value, candidate
    log.debug("building %d: its unseen sides cost %.1f", front.building, ceiling - best)
    return outline


def corners(outline: Outline) -> Array:
    return np.vstack([wall.path[:-1] for wall in outline])


def plot_of(outline: Outline) -> shapely.Polygon:
    return shapely.Polygon(corners(outline))


def is_simple(outline: Outline) -> bool:
    ring = shapely.linearrings(corners(outline))
    return bool(ring.is_simple and ring.is_ccw)


def _unseen(start: Array, end: Array, turn: float = 0.0) -> Wall:
    return Wall(-1, start, end, turn)


def _closed(walls: Outline, *points: Array) -> Outline:
    ring = pairwise([walls[-1].end, *points, walls[0].start])
    return *walls, *(_unseen(a, b) for a, b in ring if np.hypot(*(b - a)) > 0.01)


def host_of(front: Front, behind: Sequence[Wall]) -> Wall | None:
    """The wall before which a front stands as a bay or a porch: near, wide and facing its way."""
    middle, chord = front.path.mean(axis=0), _unseen(*front.path[[0, -1]])
    for wall in behind:
        normal = wall.normals(0.0)
        covers = bearing(wall.start) < bearing(middle) < bearing(wall.end)
        backs = (
            not wall.turn and normal @ chord.normals(0.0) > 0.5 and 2 * wall.length > chord.length
        )
        if covers and backs and 0 < (middle - wall.start) @ normal < USUAL_DEPTH:
            return wall
    return None


def _extensions(front: Front, walls: Outline, end: int) -> Iterator[tuple[Outline, float]]:
    """The walls with one end carried on, each with its cost. It may go on out of sight."""
    wall = walls[-end]
    usual = USUAL_DEPTH if len(walls) > 1 else USUAL_WIDTH
    missing = (
        USUAL_DEPTH if front.inner[end] and (end or wall.length < usual) else usual - wall.length
    )
    # A wall that turns only a little from a longer one is a chamfer, or the side of a bay.
    chamfer = any(
        other.length > wall.length and abs(wrapped(other.heading - wall.heading)) < CORNER_TURNS[0]
        for other in walls
    )
    if wall.turn or front.flush[end] or missing <= 0 or (chamfer and not front.inner[end]):
        yield walls, 0.0
        return
    for share in (1.0, 0.5, 0.0):
        longer = wall
        if share:
            point = wall.at(wall.length + share * missing if end else -share * missing)
            longer = replace(wall, end=point) if end else replace(wall, start=point)
            longer = replace(longer, length_evidence=Evidence.ASSUMED)
        shortfall = np.log(longer.length / (wall.length + missing)) / DEPTH_SIGMA
        # One wall alone may really be narrow, but a block's second side is rarely shallow.
        cost = min(shortfall**2 / 2, np.inf if len(walls) > 1 else 2.5)
        yield ((*walls[:-1], longer) if end else (longer, *walls[1:])), float(cost)


def _parallelogram(walls: Outline) -> Outline:
    """Each unseen side is parallel to the seen one opposite. A chamfer at an end does not count."""
    main = max(walls, key=lambda wall: wall.length)
    other = max(walls, key=lambda wall: wall.length * abs(np.sin(wall.heading - main.heading)))
    first, last = sorted((main, other), key=walls.index)
    if first is last:
        first, last = walls[0], walls[-1]
    along = [unit(n[::-1] * (-1, 1)) for n in (first.normals(0.0), last.normals(last.length))]
    start, end = walls[0].start, walls[-1].end
    return _closed(walls, crossing(start, along[1], _unseen(end, end - along[0])))


def _back(walls: Outline) -> Array:
    """The direction in which a block lies behind its front."""
    main = max(walls, key=lambda wall: wall.length)
    chord = _unseen(walls[0].start, walls[-1].end)
    return -(main if main.length > 0.55 * chord.length and not main.turn else chord).normals(0.0)


def _extruded(
    walls: Outline, depth: float, sides: Sequence[Array | None] = (None, None)
) -> Outline:
    """With a back wall so far behind the front. `sides` are the side walls' directions."""
    back, path = _back(walls), np.vstack([wall.path for wall in walls])
    level = max((path @ back).min() + depth, (path @ back).max() + 0.4 * depth)
    steps = [back if side is None else side / max(side @ back, 1e-3) for side in sides]
    left, right = (
        end + step * (level - end @ back) for end, step in zip(path[[0, -1]], steps, strict=True)
    )
    return _closed(walls, right, left)


def _backs(walls: Outline, front: Front) -> Iterator[tuple[Callable[[], Outline], float]]:
    """Ways to close a front, each with its cost. Most cost too much to be built.

    A square side wall would be seen at the end that is turned to the camera. If the photo has no
    room for it, the block is shallow, or its side is skew, or a blank side was taken for front.
    """
    back, ends = _back(walls), np.array([walls[0].start, walls[-1].end])
    width = float(np.hypot(*(ends[1] - ends[0])))
    usual = min(1.5 * width + 1, max(USUAL_DEPTH, min(width / 2, DEEPEST)))
    skews = np.arcsin(unit(ends) @ [back[1], -back[0]]) * (1, -1)  # positive: that side is seen
    end = int(skews.argmax())
    for share in SHARES:
        depth, cost = share * usual, float(np.log(share) / DEPTH_SIGMA) ** 2 / 2
        yield partial(_extruded, walls, depth), cost
        if skews[end] <= 0:
            continue
        sides = [ends[i] if i == end else None for i in (0, 1)]
        skew = float(skews[end] / SKEW_SIGMA) ** 2 / 2
        yield partial(_extruded, walls, depth, sides), cost + skew
        wall, cut = walls[-end], depth * np.tan(skews[end])
        if not (wall.turn or front.flush[end]) and cut < 0.6 * wall.length:
            places = wall.locate(wall.lines.mean(axis=1))
            beyond = places > wall.length - cut if end else places < cut
            point = wall.at(wall.length - cut if end else cut)
            shorter = replace(wall, lines=wall.lines[~beyond], length_evidence=Evidence.INFERRED)
            shorter = replace(shorter, end=point) if end else replace(shorter, start=point)
            own = (*walls[:-1], shorter) if end else (shorter, *walls[1:])
            yield partial(_extruded, own, depth), cost + TRIM_COST + LINE_COST * int(beyond.sum())

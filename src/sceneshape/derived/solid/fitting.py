"""Openings made to lie inside their walls and apart, so that every output can give them whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.outlines import clip_convex, hull_of
from sceneshape.derived.solid.shapes import OVERLAP, sag
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import PIER, Installation, Opening, boxes_of
from sceneshape.model.site import Site
from sceneshape.model.wall import Wall

LEAST_SHARE = 0.25  # of its area: an opening of which less fits in its wall is left out
LEAST_PIER = 0.75 * PIER  # what was fitted stays so, though it is rounded when it is stored
LEAST_PART = 0.18  # metres: a smaller balcony or dormer is not built
GROW = np.array([-1.0, -1, 1, 1])
NUDGES = PIER * np.tile([(0, 1), (0, -1), (1, 0), (-1, 0)], 2)
STEPS = 8  # along each side of an opening, at which a slanted edge may cut it


@lru_cache(maxsize=1)  # the views of one site go on sharing it
def fitted_site(site: Site) -> Site:
    buildings = tuple(map(with_fitted_openings, site.buildings))
    return site if buildings == site.buildings else replace(site, buildings=buildings)


def with_fitted_openings(building: Building) -> Building:
    """An opening that only touches another, or its wall's edge, is moved off it.

    One that crosses that edge, another block or a larger opening is made smaller and is `cut`.
    """
    changed = {}
    for block in building.blocks:
        for wall in (wall for wall in block.walls if wall.openings):
            free, found = list(wall.openings), []
            for dormer in built_dormers(block, wall):
                own = [opening for opening in free if dormer.holds(opening)]
                free = [opening for opening in free if opening not in own]
                found += fitted(own, shapely.box(*dormer.box))
            found += fitted_in_wall(building, block, wall, free)
            new = {opening.id: opening for opening in found}
            openings = tuple(new[each.id] for each in wall.openings if each.id in new)
            if openings != wall.openings:
                changed[wall.id] = replace(wall, openings=openings)
    return building.with_walls(changed) if changed else building


def built_dormers(block: Block, wall: Wall) -> Iterator[Installation]:
    """Those that stand out of the roof."""
    for part in wall.installations:
        if part.kind == "dormer" and shorter_side(part.box) > LEAST_PART:
            ends = np.array(part.box[::2])
            roof = block.top(wall.at(ends) + wall.normals(ends) * min(part.offset, -PIER))
            if part.box[3] >= roof.min() + LEAST_PART:
                yield part


def shorter_side(box: Sequence[float] | Array) -> float:
    return float(min(box[2] - box[0], box[3] - box[1]))


def fitted_in_wall(
    building: Building, block: Block, wall: Wall, openings: Sequence[Opening]
) -> list[Opening]:
    if not openings:
        return []
    boxes = boxes_of(openings)
    left, bottom = boxes[:, :2].min(axis=0) - LEAST_PIER
    right, top = boxes[:, 2:].max(axis=0) + LEAST_PIER
    clear = 0 <= left < right <= wall.length and block.base <= bottom < top <= block.eaves
    others = [each.footprint for each in building.blocks if each is not block]
    if clear and others:
        line = beside(wall, left - PIER, right + PIER, 2 * OVERLAP + sag(wall))
        clear = not shapely.intersects(others, shapely.linestrings(line)).any()
    if not clear:
        return fitted(openings, _open_face(building, wall, left - PIER, right + PIER))
    apart = np.count_nonzero(_gaps(boxes, boxes) < LEAST_PIER) == len(boxes)
    if apart and (boxes[:, 2:] - boxes[:, :2]).min() > PIER:
        return list(openings)
    return fitted(openings, shapely.box(0, block.base, wall.length, block.eaves))


def fitted(openings: Sequence[Opening], face: shapely.Geometry) -> list[Opening]:
    """The openings with boxes that lie inside a face and apart. Doors and large ones come first."""
    openings = [opening for opening in openings if shorter_side(opening.box) > PIER]
    openings.sort(key=lambda opening: (opening.kind != "door", -opening.width * opening.height))
    boxes = boxes_of(openings)
    shapely.prepare(face)
    kept = shapely.covers(face, shapely.box(*(boxes + LEAST_PIER * GROW).T))
    kept &= ~np.tril(_gaps(boxes, boxes) < LEAST_PIER, -1).any(axis=1)
    for row in np.flatnonzero(~kept):
        own, moved = openings[row], boxes[row] + NUDGES
        fits = shapely.covers(face, shapely.box(*(moved + LEAST_PIER * GROW).T))
        fits &= (_gaps(moved, boxes[kept]) >= LEAST_PIER).all(axis=1)
        box = moved[fits.argmax()] if fits.any() else _trimmed(boxes[row], face, boxes[kept])
        if box is not None:
            cut = own.cut or bool(abs(box - boxes[row]).max() > 2 * PIER)
            boxes[row], kept[row] = box, True
            openings[row] = replace(own, box=tuple(box.tolist()), cut=cut)
    return [openings[row] for row in np.flatnonzero(kept)]


def _gaps(these: Array, those: Array) -> Array:
    """(N, M) between boxes (N, 4) and (M, 4); negative where they overlap."""
    gaps = np.maximum(these[:, None, :2] - those[:, 2:], those[:, :2] - these[:, None, 2:])
    return np.asarray(np.maximum(gaps[..., 0], gaps[..., 1]))


def _trimmed(box: Array, face: shapely.Geometry, others: Array) -> Array | None:
    """The largest part of a box that has a pier all round it."""
    free = shapely.box(*box + PIER * GROW) & face
    for other in others[_gaps(box[None], others)[0] < PIER]:
        free -= shapely.box(*other)
    least = LEAST_SHARE * np.prod(box[2:] - box[:2])
    if free.area < least:
        return None
    whole = free.area > (1 - 1e-9) * free.envelope.area
    box = (np.array(free.bounds) if whole else _largest_box(free)) - PIER * GROW
    return box if shorter_side(box) > PIER and np.prod(box[2:] - box[:2]) >= least else None


def _largest_box(region: shapely.Geometry) -> Array:
    steps = np.linspace(region.bounds[:2], region.bounds[2:], STEPS + 1)
    x, y = map(np.unique, np.vstack([shapely.get_coordinates(region), steps]).round(6).T)
    cells = shapely.box(x[:-1, None], y[:-1], x[1:, None], y[1:])
    room = region.buffer(1e-5, join_style="mitre")
    shapely.prepare(room)
    outside = np.pad(~shapely.covers(room, cells), (1, 0)).cumsum(axis=0).cumsum(axis=1)
    (left, right), (bottom, top) = np.triu_indices(len(x), 1), np.triu_indices(len(y), 1)
    strips = outside[right] - outside[left]
    areas = np.outer(x[right] - x[left], y[top] - y[bottom]) * (strips[:, top] == strips[:, bottom])
    i, j = np.unravel_index(areas.argmax(), areas.shape)
    return np.array([x[left[i]], y[bottom[j]], x[right[i]], y[top[j]]] if areas.any() else [0] * 4)


def beside(wall: Wall, start: float, end: float, offset: float) -> Array:
    """The line (N, 2) that is `offset` metres before a stretch of wall."""
    u = np.linspace(0, wall.length, len(wall.path))[1:-1]
    u = np.concatenate([[start], u[(start < u) & (u < end)], [end]])
    return wall.at(u) + offset * wall.normals(u)


def _open_face(building: Building, wall: Wall, start: float, end: float) -> shapely.Geometry:
    """Where some block is just behind a stretch of wall, and none is just before it."""
    near = 2 * OVERLAP + sag(wall)
    behind, before = (
        shapely.union_all(
            [piece for block in building.blocks for piece in _section(block, wall, line)],
            grid_size=1e-6,
        )
        for line in (beside(wall, start, end, offset) for offset in (-near, near))
    )
    return behind - before


def _section(block: Block, wall: Wall, line: Array) -> Iterator[shapely.Geometry]:
    """A block cut along a line (N, 2) beside a wall, as convex pieces in the wall's coordinates."""
    for part in shapely.get_parts(shapely.linestrings(line) & block.footprint):
        for left, right in pairwise(wall.locate(shapely.get_coordinates(part))):
            if abs(right - left) < 1e-6:
                continue
            tops = wall.at(np.array([left, right])) @ block.planes[:, :2].T + block.planes[:, 2]
            slopes, high = (tops[1] - tops[0]) / (right - left), tops.max()
            limits = np.array([slopes, -np.ones(len(slopes)), tops[0] - slopes * left])
            piece = np.array(
                [[left, block.base, 1], [right, block.base, 1], [right, high, 1], [left, high, 1]]
            )
            while len(piece) > 2 and (margins := piece @ limits).min() < -1e-9:
                piece = clip_convex(piece, margins[:, margins.min(axis=0).argmin()])
            if len(piece) > 2 and (shape := hull_of(piece[:, :2])).area > 1e-9:
                yield shape

"""A building's closed shell, with its openings let into it, and its balconies and dormers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely
from manifold3d import Manifold, OpType

from sceneshape.core.arrays import Array
from sceneshape.derived.solid.fitting import (
    LEAST_PART,
    built_dormers,
    fitted,
    fitted_in_wall,
    shorter_side,
)
from sceneshape.derived.solid.shapes import OVERLAP, block_shape, sag, wall_boxes
from sceneshape.derived.solid.shell import Label, Labels, Solid
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import PIER, Installation, Opening, boxes_of
from sceneshape.model.wall import Wall

TOLERANCE = 0.002  # metres: smaller steps and slivers are removed
MOST_GROWTH = 0.01  # metres
SLAB, PARAPET = 0.15, 0.06  # metres: the thicknesses of a balcony's floor and sides
DORMER_DEPTHS = np.arange(33) / 4  # metres, at which a dormer may meet its roof


@lru_cache(maxsize=64)
def building_solid(building: Building, seed: int | None = None) -> Solid:
    """The union of a building's blocks. Each opening is a recess: a pane with four reveals.

    The openings are as in `with_fitted_openings`. With a `seed`, each block grows by a few
    millimetres of its own.
    """
    labels, count = Labels(), len(building.blocks)
    growths = np.zeros(count)
    if seed is not None:
        growths = np.random.default_rng(seed).uniform(0, MOST_GROWTH, count)
    blocks = [block_shape(labels, building, *each) for each in enumerate(growths.tolist())]
    shape = Manifold.batch_boolean(blocks, OpType.Add)
    if count > 1 or building.roof != "flat":
        shape = shape.simplify(TOLERANCE)
    recesses = []
    for block in building.blocks:
        for wall in block.walls:
            if openings := fitted_in_wall(building, block, wall, wall.openings):
                reveals = _reveals(block, wall, openings)
                recesses.append(_recesses(labels, building, wall, openings, reveals))
    return labels.solid(Manifold.batch_boolean([shape, *recesses], OpType.Subtract))


@lru_cache(maxsize=64)
def installation_solids(building: Building) -> tuple[Solid, ...]:
    """A solid for each balcony and dormer. It is closed, and reaches into the building's shell."""
    labels, shapes = Labels(), []
    for block in building.blocks:
        for wall in block.walls:
            if balconies := built_balconies(wall):
                shapes += _balconies(labels, building, wall, balconies).decompose()
            dormers = built_dormers(block, wall)
            shapes += [_dormer(labels, building, block, wall, dormer) for dormer in dormers]
    return tuple(labels.solid(shape) for shape in shapes if not shape.is_empty())


def built_balconies(wall: Wall) -> list[Installation]:
    parts = wall.installations
    return [p for p in parts if p.kind == "balcony" and shorter_side(p.box) > LEAST_PART]


def balcony_depth(balcony: Installation) -> float:
    return max(balcony.offset, 2 * PARAPET)


def dormer_cheeks(block: Block, wall: Wall, dormer: Installation) -> tuple[Array, Array]:
    """Offsets (N,) from its front back to where the roof is as high, and that roof's heights
    (N, 2) along its left and its right side."""
    ends, offsets = np.array(dormer.box[::2]), min(dormer.offset, -PIER) - DORMER_DEPTHS
    roofs = block.top(wall.at(ends) + wall.normals(ends) * offsets[:, None, None])
    count = 2 + np.minimum(roofs[1:].min(axis=1), dormer.box[3]).argmax()
    return offsets[:count], roofs[:count]


def _reveals(block: Block, wall: Wall, openings: Sequence[Opening]) -> Array:
    """(N,) metres. At a corner, a recess stops short of the next wall and its recesses."""
    reveals = np.array([max(opening.reveal, PIER) for opening in openings])
    left, _, right, _ = boxes_of(openings).T
    before = min(block.walls, key=lambda other: math.dist(other.end, wall.start))
    after = min(block.walls, key=lambda other: math.dist(other.start, wall.end))
    for first, second, runs, beyond in (
        (before, wall, left, [before.length - each.box[2] for each in before.openings]),
        (wall, after, wall.length - right, [each.box[0] for each in after.openings]),
    ):
        turn = second.heading - second.turn / 2 - first.heading - first.turn / 2
        angle = (math.pi - turn) % math.tau
        if min(beyond, default=math.inf) < 2 * reveals.max():
            angle /= 2
        if angle < math.pi / 2:
            room = np.maximum((runs - OVERLAP) * math.tan(angle), OVERLAP)
            reveals = np.where(runs > 0, np.minimum(reveals, room), reveals)
    return reveals


def _recesses(
    labels: Labels,
    building: Building,
    wall: Wall,
    openings: Sequence[Opening],
    reveals: Array,
    offset: float = 0.0,
) -> Manifold:
    """What openings take out of a face that stands `offset` metres before their wall."""
    clear = 3 * OVERLAP + 2 * sag(wall)
    offsets = offset + np.column_stack([-reveals - sag(wall), np.full(len(openings), clear)])
    kinds = [(Label(o.kind, wall.id, o.id), Label("reveal", wall.id, o.id)) for o in openings]
    return wall_boxes(labels, building, wall, boxes_of(openings), offsets, kinds)


def _balconies(
    labels: Labels, building: Building, wall: Wall, balconies: list[Installation]
) -> Manifold:
    """Each is a floor with a parapet on three sides."""
    boxes = boxes_of(balconies) + OVERLAP * np.array([1, 1, -1, -1])
    offsets = np.array([(-PIER - sag(wall), balcony_depth(each)) for each in balconies])
    kinds = [(Label("balcony", wall.id, each.id),) * 2 for each in balconies]
    hollows = boxes + np.array([PARAPET, SLAB, -PARAPET, OVERLAP])
    outer = wall_boxes(labels, building, wall, boxes, offsets, kinds)
    return outer - wall_boxes(labels, building, wall, hollows, offsets - PARAPET, kinds)


def _dormer(
    labels: Labels, building: Building, block: Block, wall: Wall, dormer: Installation
) -> Manifold:
    """A box on the roof, which goes back until that is as high, with the openings that it holds.

    It reaches under the roof only for the sill of an opening that rises above the eaves.
    """
    left, _, right, top = dormer.box
    offsets, roofs = dormer_cheeks(block, wall, dormer)
    front, back = offsets[[0, -1]]
    openings = [o for o in wall.openings if dormer.holds(o) and o.box[3] > block.eaves - PIER]
    openings = fitted(openings, shapely.box(*dormer.box))
    bottom = min([*roofs[0], *(opening.box[1] for opening in openings)]) - PIER
    box = np.array([[left + OVERLAP, bottom, right - OVERLAP, top]])
    label = Label("dormer", wall.id, dormer.id)
    shape = wall_boxes(labels, building, wall, box, np.array([[back, front]]), [(label, label)])
    if not openings:
        return shape
    reveals = np.clip([opening.reveal for opening in openings], PIER, front - back - PIER)
    return shape - _recesses(labels, building, wall, openings, reveals, front)

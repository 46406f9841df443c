"""A building's closed shell, with its openings let into it, and its balconies and dormers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely
from manifold3d import Manifold, OpType

from sceneshape.core.arrays import Array, unit
from sceneshape.derived.solid.shapes import OVERLAP, block_shape, wall_boxes
from sceneshape.derived.solid.shell import Label, Labels, Solid, area_vectors
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import PIER, Installation, Opening
from sceneshape.model.wall import FACET, Wall

TOLERANCE = 0.002  # metres: smaller steps and slivers are removed
LEAST_SHARE = 0.25  # of its area: an opening of which less fits in its wall is left out
SLAB, PARAPET = 0.15, 0.06  # metres: the thicknesses of a balcony's floor and sides
LEAST_PART = 3 * PARAPET  # metres: a smaller balcony or dormer is left out
DORMER_DEPTHS = np.arange(1, 33) / 4  # metres, at which a dormer may meet its roof
TRIMS = np.array(list(np.ndindex(4, 4, 4, 4))) * [1, 1, -1, -1] / 7  # shares off a box's sides


@lru_cache(maxsize=64)
def building_solid(building: Building) -> Solid:
    """The union of a building's blocks. Each opening is a recess: a pane with four reveals.

    An opening that crosses its wall's edge, another block or a larger opening is made smaller.
    """
    labels = Labels()
    blocks = [block_shape(labels, building, index) for index in range(len(building.blocks))]
    shape = Manifold.batch_boolean(blocks, OpType.Add)
    if len(blocks) > 1 or building.roof != "flat":
        shape = shape.simplify(TOLERANCE)
    plain = labels.solid(shape)
    recesses = [
        _recesses(labels, building, wall, wall.openings, _exposed(plain, building, wall))
        for wall in building.walls
        if wall.openings
    ]
    if not recesses:
        return plain
    return labels.solid(Manifold.batch_boolean([shape, *recesses], OpType.Subtract))


@lru_cache(maxsize=64)
def installation_solids(building: Building) -> tuple[Solid, ...]:
    """A solid for each balcony and dormer. It is closed, and reaches into the building's shell."""
    labels, shapes = Labels(), []
    for block in building.blocks:
        for wall in block.walls:
            parts = [part for part in wall.installations if _size(part.box) > LEAST_PART]
            if balconies := [part for part in parts if part.kind == "balcony"]:
                shapes += _balconies(labels, building, wall, balconies).decompose()
            dormers = [part for part in parts if part.kind == "dormer"]
            shapes += [_dormer(labels, building, block, wall, dormer) for dormer in dormers]
    return tuple(labels.solid(shape) for shape in shapes if not shape.is_empty())


def _size(box: Sequence[float] | Array) -> float:
    return float(min(box[2] - box[0], box[3] - box[1]))


def _sag(wall: Wall) -> float:
    """The most metres by which a curved wall's flat pieces are off the curve."""
    return wall.length / (len(wall.path) - 1) * min(abs(wall.turn), FACET) / 8


def _exposed(solid: Solid, building: Building, wall: Wall) -> shapely.Geometry:
    """The part of the shell that lies in a wall, in its coordinates, with any flush neighbour."""
    u = wall.locate(solid.vertices)
    near = np.hypot(*(solid.vertices[:, :2] - wall.at(u)).T) < 2 * OVERLAP + _sag(wall)
    triangles = solid.triangles[near[solid.triangles].all(axis=1)]
    normals = unit(area_vectors(solid.vertices[triangles]))[:, :2]
    triangles = triangles[np.vecdot(normals, wall.normals(u[triangles].mean(axis=1))) > 0.9]
    flat = np.column_stack([u, solid.vertices[:, 2] - building.foot])
    pieces = shapely.polygons(flat[triangles])
    return shapely.union_all(pieces[shapely.is_valid(pieces)])


def _recesses(
    labels: Labels,
    building: Building,
    wall: Wall,
    openings: Sequence[Opening],
    face: shapely.Geometry,
    offset: float = 0.0,
) -> Manifold:
    """What openings take out of a face that stands `offset` metres before their wall."""
    fitted = _fitted(openings, face)
    if not fitted:
        return Manifold()
    reveals = np.array([max(opening.reveal, PIER) for opening, _ in fitted]) + _sag(wall)
    clear = 3 * OVERLAP + 2 * _sag(wall)
    offsets = offset + np.column_stack([-reveals, np.full(len(fitted), clear)])
    kinds = [(Label(o.kind, wall.id, o.id), Label("reveal", wall.id, o.id)) for o, _ in fitted]
    return wall_boxes(labels, building, wall, np.array([box for _, box in fitted]), offsets, kinds)


def _fitted(openings: Sequence[Opening], face: shapely.Geometry) -> list[tuple[Opening, Array]]:
    """The openings with boxes that lie inside a face and apart. Doors and large ones come first."""
    openings = [opening for opening in openings if _size(opening.box) > PIER]
    openings.sort(key=lambda opening: (opening.kind != "door", -opening.width * opening.height))
    boxes = np.reshape([opening.box for opening in openings], (-1, 4)).astype(float)
    room, grow = face.buffer(-PIER, join_style="mitre"), PIER * np.array([-1, -1, 1, 1])
    shapely.prepare(room)
    gaps = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:])
    crowded = np.tril(gaps.max(axis=-1) < PIER, -1)
    kept = shapely.covers(room, shapely.box(*boxes.T)) & ~crowded.any(axis=1)
    for row in np.flatnonzero(~kept):
        taken = shapely.box(*(boxes[crowded[row] & kept] + grow).T)
        whole = shapely.box(*boxes[row])
        free = (whole & room) - shapely.union_all(taken) if len(taken) else whole & room
        box = _largest_box(free, LEAST_SHARE * whole.area)
        if box is not None and _size(box) > PIER:
            boxes[row], kept[row] = box, True
    return [(openings[row], boxes[row]) for row in np.flatnonzero(kept)]


def _largest_box(region: shapely.Geometry, least_area: float) -> Array | None:
    if region.area < least_area:
        return None
    bounds = np.array(region.bounds)
    if region.area > (1 - 1e-9) * region.envelope.area:
        return bounds
    boxes = bounds + TRIMS * np.tile(bounds[2:] - bounds[:2], 2)
    shapes = shapely.box(*boxes.T)
    shapely.prepare(region)
    areas = shapely.area(shapes) * shapely.covers(region, shapes)
    return np.asarray(boxes[areas.argmax()]) if areas.max() >= least_area else None


def _balconies(
    labels: Labels, building: Building, wall: Wall, balconies: list[Installation]
) -> Manifold:
    """Each is a floor with a parapet on three sides."""
    boxes = np.array([each.box for each in balconies]) + OVERLAP * np.array([1, 1, -1, -1])
    offsets = np.array([(-PIER - _sag(wall), max(each.offset, 2 * PARAPET)) for each in balconies])
    kinds = [(Label("balcony", wall.id, each.id),) * 2 for each in balconies]
    hollows = boxes + np.array([PARAPET, SLAB, -PARAPET, OVERLAP])
    outer = wall_boxes(labels, building, wall, boxes, offsets, kinds)
    return outer - wall_boxes(labels, building, wall, hollows, offsets - PARAPET, kinds)


def _dormer(
    labels: Labels, building: Building, block: Block, wall: Wall, dormer: Installation
) -> Manifold:
    """A box on the roof, which goes back until that is as high, with the openings that it holds.

    It reaches under the roof only for the sill of an opening that is mostly above the eaves.
    """
    left, _, right, top = dormer.box
    front, ends = min(dormer.offset, -PIER), np.array([left, right])
    offsets = front - np.r_[0, DORMER_DEPTHS]
    roof = block.top(wall.at(ends) + wall.normals(ends) * offsets[:, None, None]).min(axis=1)
    if top < roof[0] + LEAST_PART:
        return Manifold()
    back = offsets[1 + np.minimum(roof[1:], top).argmax()]
    openings = [opening for opening in wall.openings if dormer.holds(opening)]
    sills = [o.box[1] - OVERLAP for o in openings if o.box[1] + o.height / 2 > block.eaves]
    box = np.array([[left + OVERLAP, min([roof[0], *sills]) - PIER, right - OVERLAP, top]])
    label = Label("dormer", wall.id, dormer.id)
    shape = wall_boxes(labels, building, wall, box, np.array([[back, front]]), [(label, label)])
    return shape - _recesses(labels, building, wall, openings, shapely.box(*box[0]), front)

"""The shapes of which a building is made: blocks, and boxes that follow a wall."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
import shapely
from manifold3d import Manifold, OpType, triangulate

from sceneshape.core.arrays import Array, unit
from sceneshape.derived.solid.shell import Label, Labels
from sceneshape.model.building import Building
from sceneshape.model.wall import FACET, Wall

OVERLAP = 0.005  # metres by which shapes that would only touch reach into each other
SAME_FLOOR = 0.05  # metres: blocks whose floors differ by less share the lower


def sag(wall: Wall) -> float:
    """The most metres by which a curved wall's flat pieces are off the curve."""
    return wall.length / (len(wall.path) - 1) * min(abs(wall.turn), FACET) / 8


def block_shape(labels: Labels, building: Building, index: int, growth: float = 0.0) -> Manifold:
    """A block: its footprint drawn upward, and cut off by each plane of its roof.

    Its walls and its roof stand `growth` metres farther out.
    """
    block = building.blocks[index]
    rings = block.rings
    walls = [Label("wall", wall.id) for wall in block.walls for _ in wall.path[1:]]  # by corner
    for earlier in building.blocks[:index]:
        rings = [_joined(ring, earlier.footprint) for ring in rings]
    if growth:
        rings = [_grown(ring, growth) for ring in rings]
    plan, roof = np.vstack(rings), Label("roof", block.roof.id)
    planes = block.planes + np.array([0, 0, building.foot + growth])
    base = block.base
    for lower in sorted((each.base for each in building.blocks), reverse=True):
        base = lower if 0 < base - lower < SAME_FLOOR else base
    base, faces = building.foot + base, [Label("floor", block.roof.id), roof, *walls]
    if len(planes) == 1:
        return _prism(labels, rings, base, plan @ planes[0, :2] + planes[0, 2], faces)
    shapes = [_prism(labels, rings, base, building.foot + block.ridge + 1, faces)]
    (x0, y0), (x1, y1) = plan.min(axis=0) - 1, plan.max(axis=0) + 1
    for number, plane in enumerate(planes):
        frame = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
        frame += number * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])  # no two sides coincide
        top = frame @ plane[:2] + plane[2]
        shapes.append(_prism(labels, [frame], min(top.min(), base) - 1 - number, top, [roof] * 6))
    return Manifold.batch_boolean(shapes, OpType.Intersect)


def wall_boxes(
    labels: Labels,
    building: Building,
    wall: Wall,
    boxes: Array,
    offsets: Array,
    kinds: Sequence[tuple[Label, Label]],
) -> Manifold:
    """Boxes (M, 4) in a wall's coordinates, which bend with the wall.

    `offsets` (M, 2) are the metres by which their backs and their fronts stand before it. `kinds`
    gives each one's label for its back, and that for its other faces.
    """
    widest = (boxes[:, 2] - boxes[:, 0]).max()
    pieces = int(widest / wall.length * (len(wall.path) - 1)) + 1 if wall.turn else 1
    u = np.linspace(boxes[:, 0], boxes[:, 2], pieces + 1, axis=1)
    corners = np.empty((len(boxes), pieces + 1, 2, 2, 3))  # along, back or front, bottom or top
    plan = wall.at(u)[:, :, None] + wall.normals(u)[:, :, None] * offsets[:, None, :, None]
    corners[..., :2] = plan[:, :, :, None]
    corners[..., 2] = building.foot + boxes[:, None, None, 1::2]
    triangles, face = _box_faces(pieces)
    rows, count = np.arange(len(boxes))[:, None], 2 * pieces + 4
    return labels.shape(
        corners.reshape(-1, 3),
        (triangles + 4 * (pieces + 1) * rows[..., None]).reshape(-1, 3),
        (face + count * rows).ravel(),
        [label for back, rest in kinds for label in [back] * pieces + [rest] * (pieces + 4)],
    )


@cache
def _box_faces(pieces: int) -> tuple[Array, Array]:
    """The triangles of one bent box and their faces: its backs, its fronts, then its four sides."""
    step, starts = np.arange(pieces), 4 * np.arange(pieces)[:, None]
    strips = [[4, 0, 1, 5], [2, 6, 7, 3], [0, 4, 6, 2], [3, 7, 5, 1]]
    ends = [[0, 2, 3, 1], np.add([2, 0, 1, 3], 4 * pieces)]
    quads = np.vstack([*(starts + np.array(strip) for strip in strips), *ends])
    face = np.r_[step, pieces + step, 2 * pieces + np.repeat([0, 1, 2, 3], [pieces, pieces, 1, 1])]
    return quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3), face.repeat(2)


def _prism(
    labels: Labels, rings: list[Array], bottom: float, top: Array | float, faces: list[Label]
) -> Manifold:
    """An upright prism whose `faces` are its bottom, its top, and then a side for each corner."""
    plan = np.vstack(rings)
    count, cap = len(plan), triangulate(rings, allow_convex=False).astype(int)
    vertices = np.empty((2, count, 3))
    vertices[..., :2], vertices[0, :, 2], vertices[1, :, 2] = plan, bottom, top
    this, lengths = np.arange(count), np.array([len(ring) for ring in rings])
    after = this + 1
    after[lengths.cumsum() - 1] -= lengths
    sides = np.array([this, after, after + count, this, after + count, this + count]).T
    triangles = np.vstack([cap[:, ::-1], cap + count, sides.reshape(-1, 3)])
    face = np.arange(count + 2).repeat([len(cap), len(cap), *[2] * count])
    return labels.shape(vertices.reshape(-1, 3), triangles, face, faces)


def _grown(ring: Array, growth: float) -> Array:
    after = unit(np.roll(ring, -1, axis=0) - ring)[:, ::-1] * (1, -1)
    before = np.roll(after, 1, axis=0)
    bend = np.maximum(1 + np.vecdot(before, after), 0.2)  # sharp corners are cut short
    return np.asarray(ring + growth * (before + after) / bend[:, None])


def _joined(ring: Array, neighbour: shapely.Polygon) -> Array:
    """The ring, with the sides that stand against a neighbour moved a little way into it."""
    sides = np.roll(ring, -1, axis=0) - ring
    out = OVERLAP * unit(sides)[:, ::-1] * (1, -1)
    places = ring + np.array([0.02, 0.25, 0.5, 0.75, 0.98])[:, None, None] * sides
    probes = places + np.array([0.5, -0.5])[:, None, None, None] * out
    before, behind = shapely.contains_xy(neighbour, probes[..., 0], probes[..., 1])
    moves = out * (before & ~behind).any(axis=0)[:, None]
    return np.asarray(ring + moves + np.roll(moves, 1, axis=0))

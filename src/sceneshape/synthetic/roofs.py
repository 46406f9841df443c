"""Drawing roofs, with their eaves and chimneys."""

from __future__ import annotations

from functools import cache

import numpy as np
import shapely
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.perception.percept import Region
from sceneshape.synthetic.buildings import Block
from sceneshape.synthetic.dormers import draw_dormers
from sceneshape.synthetic.paint import Colour, Sheet, courses, dim, noise, shaded
from sceneshape.synthetic.raster import Picture, polygon_normals
from sceneshape.synthetic.stage import UP, Stage, at_height
from sceneshape.synthetic.walls import SKETCH, texel_density

FASCIA = 0.16  # metres: the thickness of a roof's edge
CONE_SIDES = 16
COVERINGS = {
    "tiles": ((172, 88, 58), (150, 78, 56), (186, 112, 76), (120, 72, 58), (98, 76, 66)),
    "slates": ((78, 82, 92), (98, 100, 106), (62, 64, 70), (112, 108, 104)),
    "sheets": ((128, 138, 148), (104, 150, 134), (92, 98, 106), (132, 66, 56)),
}


def slopes(block: Block) -> list[Array | None]:
    """For each side of a block, its slope (4, 3) from the eaves up, or None where a wall rises."""
    roof, outline = block.roof, block.plot.outline
    if roof.kind == "flat":
        return [None] * len(outline)
    eaves, top = at_height(outline, block.eaves), at_height(roof.top, block.eaves + roof.rise)
    step = max(len(outline) // CONE_SIDES, 1)
    sides = [[i, min(i + step, len(outline)) % len(outline)] for i in range(len(outline))]
    normals = polygon_normals(np.array([[*eaves[ends], *top[ends[::-1]]] for ends in sides]))
    upright = abs(normals[:, 2]) < 1e-6
    if roof.overhang:
        first = int(np.argmin(upright))
        run = abs((eaves[first] - top[first])[:2] @ unit(normals[first, :2]))
        gables = [i for i in np.flatnonzero(upright) if np.allclose(*top[sides[i]])]
        eaves += (eaves - top) * roof.overhang / run
        for i in gables:
            eaves[sides[i]] += roof.verge * normals[i]
            top[sides[i]] += roof.verge * normals[i]
    return [
        None if upright[i] or i % step else np.vstack([eaves[ends], top[ends[::-1]]])
        for i, ends in enumerate(sides)
    ]


def draw_slope(stage: Stage, rng: Generator, block: Block, polygon: Array) -> None:
    """Draw one of a block's `slopes`, with its dormers and the underside of its eaves."""
    roof, (own,) = block.roof, rng.spawn(1)
    _cover(stage, own, block, polygon, roof.covering, roof.colour)
    if not (roof.overhang or roof.dormer_step) or not stage.canvas.in_view(polygon):
        return
    normal = polygon_normals(polygon)
    owner = stage.flat_owner(Region.ROOF, polygon[0], normal)
    if roof.overhang and stage.density(polygon) > SKETCH:
        stage.fill(polygon[::-1] - 0.01 * UP, owner, dim(block.design.trim, 0.45))
        for i in (0, 1, 3)[: 3 if roof.verge and roof.kind != "hip" else 1]:
            edge = polygon[(i + 1) % 4] - polygon[i]
            stage.panel(polygon[i] - FASCIA * UP, edge, FASCIA * UP, owner, block.design.frame)
    if roof.dormer_step:
        draw_dormers(stage, own.spawn(1)[0], block, polygon, owner)


def draw_top(stage: Stage, rng: Generator, block: Block) -> None:
    """Draw the flat top of a roof that has one, and its chimneys."""
    roof = block.roof
    top = at_height(roof.top, block.eaves + roof.rise)
    if roof.chimneys:
        (own,) = rng.spawn(1)
        along = at_height(unit(block.plot.outline[1] - block.plot.outline[0]), 0)
        owner = stage.add_flat(Region.ROOF, top[0], -unit(top[0]))
        for share, length, height in own.uniform(
            (0.05, 0.5, 1.3), (0.9, 1.3, 2.3), (roof.chimneys, 3)
        ):
            edges = np.array([0.5 * along, length * np.cross(UP, along), height * UP])
            corner = top[0] + share * (top[2] - top[0]) - edges[1] / 2 - 0.8 * UP
            stage.box(corner, edges, owner, [dim(block.design.wall, 0.85)] * 3)
    if roof.kind in ("flat", "mansard") and top[0, 2] < 0:
        for piece in _convex_pieces(top):
            _cover(stage, rng.spawn(1)[0], block, piece, "sheets", (120, 120, 118))


def _cover(
    stage: Stage, rng: Generator, block: Block, polygon: Array, covering: str, colour: Colour
) -> None:
    normal, along = polygon_normals(polygon), unit(polygon[1] - polygon[0])
    stage.shadows.cast(polygon - 0.3 * UP)
    if normal @ polygon[0] >= 0:
        return
    rise = np.cross(normal, along)
    x, y = (polygon - polygon[0]) @ along, (polygon - polygon[0]) @ rise
    width, height = float(np.ptp(x)), float(y.max())

    @cache
    def paint() -> Array:
        if block.design.varied and stage.density(polygon) < SKETCH:
            return shaded(Sheet(4, 4, 1, colour).image, rng.normal(0.9, 0.05, (4, 4)))
        density = max(texel_density(stage, polygon, width * height), 20)
        return _paint_roof(rng, covering, Sheet(width, height, density, colour))

    origin = polygon[0] + x.min() * along + height * rise
    owner = stage.flat_owner(Region.ROOF, polygon[0], normal)
    picture = Picture(paint, origin, width * along, -height * rise)
    stage.canvas.draw(polygon, owner, picture, stage.weather.light(normal))


def _paint_roof(rng: Generator, covering: str, sheet: Sheet) -> Array:
    shape, density = sheet.image.shape[:2], sheet.density
    high, wide = (max(round(size * density), 3) for size in rng.uniform((0.22, 0.18), (0.36, 0.3)))
    if covering == "sheets":
        gain = np.ones(shape, np.float32)
        gain[:, :: 2 * wide], gain[:, 1 :: 2 * wide], gain[:: 8 * high] = 0.7, 1.15, 0.85
    else:
        gain = courses(rng, shape, (high, wide), rng.uniform(0.55, 0.8), rng.uniform(0.04, 0.12))
    if covering == "tiles":
        gain = gain * (1 + rng.uniform(0.05, 0.25) * np.sin(np.arange(shape[1]) * 2 * np.pi / wide))
    stains = noise(rng, shape, (sheet.height / 3, sheet.width / 1.5), 4)
    sheet.image = shaded(sheet.image, gain * (1 + rng.uniform(0.03, 0.08) * stains))
    sheet.shade(0, sheet.height - 0.2, sheet.width, sheet.height, 1.15)
    sheet.box(0, 0, sheet.width, 0.14, (70, 70, 72))
    return sheet.image


def _convex_pieces(polygon: Array) -> list[Array]:
    """A level polygon (K, 3), cut into anticlockwise triangles unless it is a quadrilateral."""
    if len(polygon) == 4:
        return [polygon]
    triangles = shapely.constrained_delaunay_triangles(shapely.Polygon(polygon[:, :2]).buffer(0))
    corners = shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)
    return list(at_height(corners[:, :3], polygon[0, 2]))

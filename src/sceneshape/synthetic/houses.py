"""Houses: their walls, roofs and garden walls."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import shapely
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.fronts import Design, FrontPainter, Opening, paint_wall, snap, weathered
from sceneshape.synthetic.paint import Colour, Sheet, courses, dim, noise, pick, shaded, tint
from sceneshape.synthetic.plan import Plot
from sceneshape.synthetic.raster import Picture, polygon_normals
from sceneshape.synthetic.stage import Body, Front, Stage, Thing

UP = np.array([0.0, 0.0, 1.0])
DENSITIES = (10, 20, 40, 80)  # texels a metre
MAX_TEXELS = 1.5e6  # of one wall, for each thousand pixels of focal length
PARAPET = 0.35  # metres of wall above the top storey
ROOFS = ("flat", "flat", "pitched", "pitched", "pitched", "gable", "hipped", "mansard", "mansard")
COVERINGS = {
    "tiles": ((172, 88, 58), (150, 78, 56), (186, 112, 76), (120, 72, 58), (98, 76, 66)),
    "slates": ((78, 82, 92), (98, 100, 106), (62, 64, 70), (112, 108, 104)),
    "sheets": ((128, 138, 148), (104, 150, 134), (92, 98, 106), (132, 66, 56)),
}


def _at(plan: Array, height: float) -> Array:
    return np.concatenate([plan, np.full((*plan.shape[:-1], 1), height)], axis=-1)


def _density(stage: Stage, points: Array, area: float) -> int:
    wanted = 1.2 * stage.density(points)
    limit = MAX_TEXELS * max(stage.camera.focal / 1000, 1)
    allowed = [density for density in DENSITIES if density**2 * area < limit] or [DENSITIES[0]]
    return next((density for density in allowed if density >= wanted), allowed[-1])


class _Line:
    """A polyline in plan, addressed by the metres along it."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self.stations = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
        self.length = float(self.stations[-1])
        self.along = _at(unit(np.diff(points, axis=0)), 0)
        self.normals = self.along[:, [1, 0, 2]] * (1, -1, 0)

    def place(self, x: Array) -> Array:
        return np.stack([np.interp(x, self.stations, axis) for axis in self.points.T], axis=-1)

    def piece(self, x: float) -> int:
        return int(np.searchsorted(self.stations[1:-1], x))


@dataclass(frozen=True, eq=False)
class _House:
    stage: Stage
    rng: Generator
    design: Design
    storeys: int
    floor: float  # the heights of the ground floor and of the eaves
    eaves: float

    def wall(self, plan: Array, glazed: bool, gable: Array | None = None) -> None:
        """Draw the wall over a polyline (K, 2), with a gable's top corners (2, 3) if it has one."""
        stage, line, (rng, painting) = self.stage, _Line(plan), self.rng.spawn(2)
        foot = stage.terrain.lift(line.place(np.linspace(0, line.length, 9)))
        base = self.floor - snap(self.floor - foot[:, 2].min() + 0.3)
        top = base + snap((self.eaves if gable is None else gable[0, 2]) - base + 0.02)
        polygons = [
            np.vstack([_at(ends, base), _at(ends[::-1], self.eaves)])
            for ends in np.stack([plan[:-1], plan[1:]], axis=1)
        ]
        if gable is not None:
            polygons[0] = np.vstack([polygons[0][:3], gable[::-1], polygons[0][3:]])
        for polygon, normal in zip(polygons, line.normals, strict=True):
            if normal @ stage.weather.sun < 0:
                stage.shadows.cast(polygon)
        facing = np.flatnonzero((line.normals[:, :2] * plan[:-1]).sum(axis=1) < -1e-3)
        if not len(facing):
            return
        if len(plan) == 2:
            owner = stage.flat_owner(Region.WALL, foot[0], line.normals[0])
        else:
            form = stage.upright(plan[facing[0] : facing[-1] + 2], smooth=True)
            shape = "ridge" if line.normals[0] @ line.along[1] < 0 else "valley"
            owner = stage.add(Body(Region.WALL, form, shape))

        def ground(x: float) -> float:
            return float(np.interp(x / line.length * 8, range(9), foot[:, 2]) - base)

        floor = self.floor - base
        openings = self.design.openings(rng, line.length, self.storeys * glazed, floor, ground)

        @cache
        def paint() -> Array:
            corners = np.vstack([foot, _at(foot[:, :2], top), foot + 3 * UP])
            density = _density(stage, corners, line.length * (top - base))
            sheet = paint_wall(painting, self.design, line.length, top - base, density)
            self._painter(painting, sheet, line, base).paint(openings, floor, self.storeys)
            weathered(painting, sheet)
            return sheet.image

        covered = 0
        for i in facing:
            origin = _at(plan[i], top) - line.stations[i] * line.along[i]
            picture = Picture(paint, origin, line.length * line.along[i], (base - top) * UP)
            light = stage.weather.light(line.normals[i])
            covered += stage.canvas.draw(polygons[i], owner, picture, light)
        if covered and openings:
            self._record(line, owner, base, foot, openings)

    def _painter(self, rng: Generator, sheet: Sheet, line: _Line, base: float) -> FrontPainter:
        def slant(direction: Array, piece: int) -> tuple[float, float]:
            inward = max(-float(direction @ line.normals[piece]), 0.2 * np.abs(direction).max())
            return -float(direction @ line.along[piece]) / inward, -float(direction[2]) / inward

        def view(x: float, y: float) -> tuple[float, float]:
            i = line.piece(x)
            start = np.array([*line.points[i], base + y])
            return slant(start + (x - line.stations[i]) * line.along[i], i)

        weather = self.stage.weather
        dx, dy = slant(-weather.sun, len(line.along) // 2)
        sky = tuple((0.35 * weather.zenith + 0.65 * weather.horizon).tolist())
        return FrontPainter(
            rng, self.design, sheet, view, (-dx, -min(dy, 2)), sky, weather.lit_share
        )

    def _record(
        self, line: _Line, owner: int, base: float, foot: Array, openings: list[Opening]
    ) -> None:
        stage, first = self.stage, len(self.stage.things)
        boxes = np.array([opening[1:5] for opening in openings])
        sizes = boxes[:, 2:] - boxes[:, :2]
        shares = np.vstack([FLAT_PARTS, [0.5, 0.5]])
        flat = boxes[:, None, [0, 3]] + shares * sizes[:, None] * (1, -1)
        points = np.concatenate([line.place(flat[..., 0]), base + flat[..., 1:]], axis=-1)
        normals = polygon_normals(points[:, 6::-2])
        for opening, spots, normal, size in zip(openings, points, normals, sizes, strict=True):
            name = "door" if opening.kind == "door" else "window"
            group = 3 * len(stage.fronts) + ("window", "shop", "door").index(opening.kind)
            parts = spots[:8]
            stage.things.append(
                Thing(name, owner, group, parts, parts, spots[8], normal, tuple(size))
            )
        glazing = sizes.prod(axis=1) @ [opening.kind != "door" for opening in openings]
        ratio = float(glazing / line.length / (self.eaves - foot[:, 2].mean()))
        bays, things = len(openings) // self.storeys, range(first, len(stage.things))
        stage.fronts.append(
            Front(owner, foot, self.eaves, self.storeys, bays, line.length, ratio, things)
        )

    def roof(self, polygon: Array, covering: str, colour: Colour) -> None:
        """Draw one slope, whose corners (4, 3) start with its eaves."""
        stage, (rng,) = self.stage, self.rng.spawn(1)
        normal, along = polygon_normals(polygon), unit(polygon[1] - polygon[0])
        stage.shadows.cast(polygon - 0.3 * UP)
        if normal @ polygon[0] >= 0:
            return
        rise = np.cross(normal, along)
        x, y = (polygon - polygon[0]) @ along, (polygon - polygon[0]) @ rise
        width, height = float(np.ptp(x)), float(y.max())

        @cache
        def paint() -> Array:
            density = max(_density(stage, polygon, width * height), 20)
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


def _roof_top(rng: Generator, kind: str, plot: Plot, eaves: float) -> Array:
    """The corners (4, 3) of a roof's top: a ridge, or a mansard's flat."""
    a, b, _, d = plot.outline
    width, depth = np.linalg.norm(b - a), np.linalg.norm(d - a)
    slope = np.tan(np.radians(rng.uniform(33, 52)))
    u, v, rise = {
        "pitched": (0, 0.5, slope * depth / 2),
        "gable": (0.5, 0, min(slope * width / 2, 6)),
        "hipped": (min(depth / width / 2, 0.45), 0.5, slope * depth / 2),
        "mansard": (1.3 / width * plot.free, 1.3 / depth, rng.uniform(2.6, 3.6)),
    }[kind]
    shares = np.array([[u, v], [1 - u, v], [1 - u, 1 - v], [u, 1 - v]])
    return _at(a + shares @ [b - a, d - a], eaves + rise)


def draw_house(stage: Stage, rng: Generator, plot: Plot, storeys: int) -> None:
    design, outline = Design.draw(rng), plot.outline
    glazed = outline if plot.free else outline[: plot.front]
    floor = float(stage.terrain.lift(glazed)[:, 2].max())
    storeys += 3 * (design.material == "glass")
    house = _House(stage, rng, design, storeys, floor, floor + design.floor(storeys) + PARAPET)
    kind = "flat" if plot.front > 2 or design.material == "glass" else pick(rng, ROOFS)
    covering = pick(
        rng, ("slates", "sheets") if kind == "mansard" else ("tiles", "tiles", "slates")
    )
    colour = tint(rng, COVERINGS[covering])
    eaves = _at(outline, house.eaves)
    top = eaves if kind == "flat" else _roof_top(rng, kind, plot, house.eaves)
    if plot.front > 2:
        house.wall(outline[: plot.front], glazed=True)
    for i in range(plot.front - 1 if plot.front > 2 else 0, len(outline)):
        ends = [i, (i + 1) % len(outline)]
        if np.allclose(*outline[ends]):
            continue
        slope = np.vstack([eaves[ends], top[ends[::-1]]])
        upright = kind != "flat" and abs(polygon_normals(slope)[2]) < 1e-6
        house.wall(outline[ends], plot.free or i == 0, top[ends] if upright else None)
        if kind != "flat" and not upright:
            house.roof(slope, covering, colour)
    if kind in ("flat", "mansard") and top[0, 2] < 0:
        for piece in _convex_pieces(top):
            house.roof(piece, "sheets", (120, 120, 118))
    if plot.garden:
        a, b = outline[:2] + plot.garden * unit(outline[0] - outline[3])
        masonry = replace(design, wall=dim(design.wall, 0.85), features=frozenset())
        height = stage.terrain.lift(np.array([a, b]))[:, 2].max() + rng.uniform(1, 2)
        _House(stage, rng, masonry, 0, height - 1.2, height).wall(np.array([a, b]), glazed=False)


def _convex_pieces(polygon: Array) -> list[Array]:
    """A level polygon (K, 3), cut into anticlockwise triangles unless it is a quadrilateral."""
    if len(polygon) == 4:
        return [polygon]
    triangles = shapely.constrained_delaunay_triangles(shapely.Polygon(polygon[:, :2]).buffer(0))
    corners = shapely.get_coordinates(shapely.orient_polygons(triangles)).reshape(-1, 4, 2)
    return list(_at(corners[:, :3], polygon[0, 2]))

"""Drawing a wall, and recording its openings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
import shapely
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.balconies import draw_balconies
from sceneshape.synthetic.buildings import Block
from sceneshape.synthetic.design import Design, Opening, snap
from sceneshape.synthetic.fenestration import fenestrate
from sceneshape.synthetic.fronts import FrontPainter, paint_wall, weathered
from sceneshape.synthetic.ornaments import paint_fittings, paint_masonry
from sceneshape.synthetic.paint import Sheet
from sceneshape.synthetic.raster import Picture, polygon_normals
from sceneshape.synthetic.stage import UP, Body, Front, Stage, Thing, at_height

DENSITIES = (10, 20, 40, 80)  # texels a metre
MAX_TEXELS = 1.5e6  # of one wall, for each thousand pixels of focal length
SKETCH = 5  # pixels a metre under which a town's walls and roofs are only sketched


def texel_density(stage: Stage, points: Array, area: float) -> int:
    wanted = 1.2 * stage.density(points)
    limit = MAX_TEXELS * max(stage.camera.focal / 1000, 1)
    allowed = [density for density in DENSITIES if density**2 * area < limit] or [DENSITIES[0]]
    return next((density for density in allowed if density >= wanted), allowed[-1])


def _run(pieces: Array) -> Array:
    """The points along a run of pieces, which may pass the place where a ring closes."""
    gaps = np.flatnonzero(np.diff(pieces) > 1)
    pieces = np.roll(pieces, -gaps[0] - 1) if len(gaps) else pieces
    return np.append(pieces, pieces[-1] + 1)


class _Line:
    """A polyline in plan, addressed by the metres along it."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self.stations = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
        self.length = float(self.stations[-1])
        self.along = at_height(unit(np.diff(points, axis=0)), 0)
        self.normals = self.along[:, [1, 0, 2]] * (1, -1, 0)

    def place(self, x: Array) -> Array:
        return np.stack([np.interp(x, self.stations, axis) for axis in self.points.T], axis=-1)

    def piece(self, x: float) -> int:
        return int(np.searchsorted(self.stations[1:-1], x))


@dataclass(frozen=True, eq=False)
class Mason:
    """Builds the walls of one block."""

    stage: Stage
    rng: Generator
    design: Design
    storeys: int
    floor: float  # the heights of the ground floor and of the eaves
    eaves: float
    others: tuple[Block, ...] = ()  # of the same building: no opening lies behind them

    def wall(self, plan: Array, glazed: bool, gable: Array | None = None) -> None:
        """Draw the wall over a polyline (K, 2), with a gable's top corners (2, 3) if it has one."""
        stage, line, (rng, painting) = self.stage, _Line(plan), self.rng.spawn(2)
        foot = stage.terrain.lift(line.place(np.linspace(0, line.length, 9)))
        base = self.floor - snap(self.floor - foot[:, 2].min() + 0.3)
        top = base + snap((self.eaves if gable is None else gable[0, 2]) - base + 0.02)
        polygons = [
            np.vstack([at_height(ends, base), at_height(ends[::-1], self.eaves)])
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
            form = stage.upright(plan[_run(facing)], smooth=True)
            shape = "ridge" if line.normals[0] @ line.along[1] < 0 else "valley"
            owner = stage.add(Body(Region.WALL, form, shape))

        def ground(x: float) -> float:
            return float(np.interp(x / line.length * 8, range(9), foot[:, 2]) - base)

        floor = self.floor - base
        design, storeys = self.design, self.storeys * glazed
        corners = np.vstack([foot, at_height(foot[:, :2], top), foot + 3 * UP])
        sketched = design.varied and stage.density(corners) < SKETCH
        if not design.varied:
            openings = design.openings(rng, line.length, storeys, floor, ground)
        elif stage.canvas.in_view(corners):
            attic = 0 if gable is None or np.ptp(gable, axis=0).max() > 0.01 else top - self.eaves
            openings = fenestrate(rng, design, line.length, storeys, floor, ground, attic)
            openings = self._uncovered(openings, line, base)
        else:
            return

        @cache
        def paint() -> Array:
            density = texel_density(stage, corners, line.length * (top - base))
            masonry = painting.spawn(1)[0] if design.varied else painting
            sheet = paint_wall(
                masonry, design, line.length, top - base, SKETCH if sketched else density
            )
            painter = self._painter(painting, sheet, line, base)
            if sketched:
                painter.sketch(openings)
                return sheet.image
            if design.varied:
                paint_masonry(painting, design, sheet, openings, floor, self.storeys)
            painter.paint(openings, floor, self.storeys)
            if design.varied:
                paint_fittings(painting, design, sheet, openings, floor)
            weathered(painting, sheet)
            return sheet.image

        covered = 0
        for i in facing:
            origin = at_height(plan[i], top) - line.stations[i] * line.along[i]
            picture = Picture(paint, origin, line.length * line.along[i], (base - top) * UP)
            light = stage.weather.light(line.normals[i])
            covered += stage.canvas.draw(polygons[i], owner, picture, light)
        if covered and openings:
            self._record(line, owner, base, foot, openings)
            if design.balcony and len(plan) == 2:
                corner = at_height(plan[0], base)
                draw_balconies(stage, rng, design, owner, corner, line.along[0], openings)

    def _uncovered(self, openings: list[Opening], line: _Line, base: float) -> list[Opening]:
        for other in self.others:
            if openings:
                x0, y0, x1, _ = np.array([opening[1:5] for opening in openings]).T
                spots = line.place(np.linspace(x0, x1, 3))
                outline = shapely.Polygon(other.plot.outline)
                behind = shapely.contains_xy(outline, spots[..., 0], spots[..., 1]).any(axis=0)
                behind &= base + y0 < other.eaves + other.roof.rise
                openings = [openings[row] for row in np.flatnonzero(~behind)]
        return openings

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

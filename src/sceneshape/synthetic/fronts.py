"""The design of a house front, where its openings lie, and its picture.

A front is measured in metres from its bottom left corner. Recesses, sills and balconies are
painted with the parallax and shadows of the view, so that each opening lies exactly in the wall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array
from sceneshape.core.sizes import HEIGHTS, STOREY
from sceneshape.synthetic.paint import Colour, Sheet, courses, dim, noise, pick, shaded, tint

GRID = 0.05  # metres: openings lie on this grid, and so on the borders of texels
PLASTERS = (
    (232, 218, 186), (226, 196, 140), (222, 222, 214), (216, 166, 134), (176, 194, 200),
    (236, 230, 214), (190, 200, 172), (208, 150, 128), (186, 182, 174), (228, 204, 176),
)  # fmt: skip
MATERIALS = {
    "plaster": PLASTERS,
    "brick": ((158, 88, 66), (134, 76, 62), (178, 116, 82), (190, 164, 120), (104, 72, 62)),
    "stone": ((208, 194, 166), (176, 170, 158), (196, 172, 138), (150, 146, 140)),
    "glass": ((150, 156, 162), (62, 68, 76), (204, 206, 204)),
}
TRIMS = ((240, 238, 230), (232, 224, 204), (206, 200, 188))
FRAMES = ((240, 240, 236),) * 4 + ((84, 58, 40), (52, 54, 58), (170, 172, 174))
PAINTS = ((52, 92, 70), (62, 86, 124), (120, 44, 40), (96, 66, 44), (44, 46, 52), (150, 160, 160))
CURTAINS = ((206, 202, 190), (170, 168, 164), (190, 172, 140), (132, 130, 128))
LAMPS = ((255, 226, 150), (255, 240, 200), (240, 190, 110))
IRON = (38, 38, 42)

Parallax = Callable[[float, float], tuple[float, float]]


class Opening(NamedTuple):
    kind: str  # "window", "shop" or "door"
    x0: float
    y0: float
    x1: float
    y1: float
    storey: int


def snap(metres: float) -> float:
    return round(metres / GRID) * GRID


@dataclass(frozen=True)
class Design:
    """What the fronts of one house share."""

    material: str
    wall: Colour
    trim: Colour
    frame: Colour
    paint: Colour  # of doors, shutters and signs
    storey: float  # metres
    ground_storey: float
    bay: float
    window: tuple[float, float]  # width and height
    sill: float
    door: float  # its height
    panes: tuple[int, int]  # across and up
    recess: float
    surround: float  # the width of the trim around a window
    features: frozenset[str]

    @classmethod
    def draw(cls, rng: Generator) -> Design:
        material = pick(rng, ("plaster",) * 7 + ("brick",) * 3 + ("stone",) * 3 + ("glass",))
        storey = snap(np.clip(STOREY.metres * rng.lognormal(0, 0.11), 2.7, 4.4))
        height = np.clip(
            HEIGHTS["window"].metres * rng.lognormal(0, 0.14) * storey / 3.2, 1, storey - 1
        )
        width = np.clip(height * rng.lognormal(-0.42, 0.22), 0.75, 2.3)
        chances = {"arches": 0.15, "shutters": 0.3 * (width < 1.3), "balconies": 0.22, "shops": 0.4}
        chances |= {"bands": 0.55, "lintels": 0.4, "rustication": 0.4, "pipe": 0.5}
        features = frozenset(name for name, chance in chances.items() if rng.random() < chance)
        bay = max(width + rng.uniform(0.9, 1.9), 2.2 * width * ("shutters" in features))
        sill, recess = min(0.95, storey - height - 0.55), rng.uniform(0.06, 0.24)
        surround = pick(rng, (0, 0, 0.1, 0.15, 0.2))
        panes = pick(rng, ((2, 1), (2, 2), (2, 2), (2, 3), (1, 2), (3, 2), (1, 1), (3, 4)))
        if material == "glass":
            bay, features, panes = rng.uniform(1.5, 2.8), features & {"shops"}, (1, 1)
            width, height, sill, recess, surround = bay - 0.25, storey - 0.9, 0.6, 0.04, 0
        ground = snap(storey + rng.uniform(0.1, 0.5) + 0.4 * ("shops" in features))
        door = snap(np.clip(HEIGHTS["door"].metres * rng.lognormal(0, 0.1), 2, ground - 0.5))
        wall, trim, frame, paint = (
            tint(rng, palette, 0.05) for palette in (MATERIALS[material], TRIMS, FRAMES, PAINTS)
        )
        window = snap(width), snap(height)
        return cls(
            material, wall, trim, frame, paint, storey, ground, snap(bay), window, snap(sill),
            door, panes, recess, surround, features,
        )  # fmt: skip

    def floor(self, storey: int) -> float:
        """The height of a storey's floor above the ground floor."""
        return self.ground_storey + (storey - 1) * self.storey if storey else 0.0

    def openings(
        self,
        rng: Generator,
        width: float,
        storeys: int,
        floor: float,
        ground: Callable[[float], float],
    ) -> list[Opening]:
        """The openings of a front, given the heights of its floor and of the ground along it."""
        bays = int((width - 0.3) / self.bay)
        wide, high = self.window
        entrance = int(rng.integers(6))
        found = []
        for bay in range(bays):
            middle = width / 2 + (bay - (bays - 1) / 2) * self.bay
            for storey in range(storeys):
                kind, w, y, h = "window", wide, floor + self.floor(storey) + self.sill, high
                if storey == 0 and bay % 6 == entrance % bays:
                    kind, w, y, h = (
                        "door",
                        snap(self.door / 2),
                        snap(ground(middle) + 0.1),
                        self.door,
                    )
                elif storey == 0 and "shops" in self.features:
                    kind, w, y, h = "shop", self.bay - 0.5, floor + 0.5, self.ground_storey - 1.5
                x = snap(middle - w / 2)
                found.append(Opening(kind, x, y, x + w, y + h, storey))
        return found


def paint_wall(
    rng: Generator, design: Design, width: float, height: float, density: float
) -> Sheet:
    """Bare masonry or plaster."""
    sheet = Sheet(width, height, density, design.wall)
    blocks = {"brick": (0.08, 0.24, 1.2, 0.09), "stone": (0.4, 0.9, 0.8, 0.04)}
    if design.material in blocks:
        high, wide, joint, spread = blocks[design.material]
        block = round(high * density), round(wide * density)
        sheet.image = shaded(sheet.image, courses(rng, sheet.image.shape, block, joint, spread))
    return sheet


def weathered(rng: Generator, sheet: Sheet) -> None:
    """Add stains and rain streaks."""
    shape = (int(sheet.height * 8) + 2, int(sheet.width * 8) + 2)
    stains = noise(rng, shape, (sheet.height / 4, sheet.width / 4), 5)
    stains += 0.6 * noise(rng, shape, (sheet.height / 5, sheet.width * 2), 2)
    sheet.image = shaded(sheet.image, 1 + rng.uniform(0.012, 0.04) * stains)


@dataclass(frozen=True, eq=False)
class FrontPainter:
    rng: Generator
    design: Design
    sheet: Sheet
    view: Parallax  # at a point: how far a thing one metre behind the wall seems to move
    sun: tuple[float, float]  # how far the shadow of a thing one metre before the wall falls
    sky: Colour  # as the glass mirrors it
    lit_share: float

    def paint(self, openings: list[Opening], floor: float, storeys: int) -> None:
        """Paint a front whose ground floor lies at the height `floor`."""
        design, sheet, rng = self.design, self.sheet, self.rng
        if "rustication" in design.features and openings:
            sheet.box(0, 0, sheet.width, floor + design.ground_storey, dim(design.trim, 0.82))
            for y in np.arange(floor, floor + design.ground_storey, 0.42).tolist():
                sheet.shade(0, y, sheet.width, y + 0.03, 0.75)
        sheet.shade(0, 0, sheet.width, floor + 0.45, 0.72)
        if openings:
            for storey in range(1, storeys if "bands" in design.features else min(storeys, 2)):
                self._ledge(0, floor + design.floor(storey) - 0.1, sheet.width, 0.15, 0.08)
            self._ledge(0, floor + design.floor(storeys), sheet.width, 0.35, 0.35)
        shops = [opening for opening in openings if opening.kind == "shop"]
        if shops:
            self._sign(shops[0].x0 - 0.15, shops[0].y1 + 0.15, shops[-1].x1 + 0.15)
        cells = (sheet.height / 2.5, sheet.width / 2.5)
        blotches = noise(rng, (int(cells[0] * 16) + 2, int(cells[1] * 16) + 2), cells, 4)
        gloss = 0.55 if design.material == "glass" else rng.uniform(0.08, 0.36)
        share = np.clip(
            gloss + 0.11 * blotches + np.linspace(0.08, -0.1, len(blotches))[:, None], 0, 1
        )
        glass = cv2.convertScaleAbs(16 + share[..., None] * np.array(self.sky, np.float32))
        mirror = cv2.resize(glass, sheet.image.shape[1::-1])
        for opening in openings:
            self._opening(opening, mirror)
        if "pipe" in design.features:
            sheet.box(0.1, 0, 0.2, floor + design.floor(storeys), (104, 106, 108))

    def _ledge(self, x0: float, y: float, x1: float, thickness: float, reach: float) -> None:
        drop = min(max(-self.sun[1], 0.5), 2.0) * reach
        self.sheet.shade(x0, y - drop, x1, y, 0.68)
        self.sheet.box(x0, y, x1, y + thickness, self.design.trim)
        self.sheet.shade(x0, y, x1, y + thickness / 3, 0.85)

    def _sign(self, x0: float, y: float, x1: float) -> None:
        self.sheet.box(x0, y, x1, y + 0.55, self.design.paint)
        start = self.rng.uniform(x0 + 0.2, max((x0 + x1) / 2 - 1, x0 + 0.3))
        for x in np.arange(start, min(start + 3, x1 - 0.4), 0.3).tolist():
            strokes = self.rng.integers(0, 3, (5, 2)) * (0.09, 0.14) + (x, y + 0.13)
            self.sheet.line(strokes, 0.04, (236, 226, 196))

    def _opening(self, opening: Opening, mirror: Array) -> None:
        design, sheet = self.design, self.sheet
        kind, x0, y0, x1, y1, storey = opening
        edge = design.surround if kind != "shop" else 0
        arched = "arches" in design.features and kind != "shop"
        radius = (x1 - x0) / 2
        if edge:
            sheet.box(x0 - edge, y0, x1 + edge, y1 - radius if arched else y1 + edge, design.trim)
            if arched:
                sheet.oval(x0 + radius, y1 - radius, radius + edge, radius + edge, design.trim)
        head = sheet.window(x0, y1 - radius, x1, y1)
        spandrels = sheet.image[head].copy()
        self._recess(opening, mirror)
        if arched and spandrels.size:
            v, u = (np.linspace(-1, e, n) for e, n in zip((0, 1), spandrels.shape, strict=False))
            reach = np.hypot(u, v[:, None])
            sheet.image[head][reach > 0.88] = dim(design.frame, 0.6)
            sheet.image[head][reach > 1] = spandrels[reach > 1]
        if kind != "window" or design.material == "glass":
            return
        self._ledge(x0 - edge - 0.05, y0 - 0.1, x1 + edge + 0.05, 0.1, 0.08)
        if "lintels" in design.features and not arched:
            self._ledge(x0 - edge - 0.1, y1 + edge + 0.1, x1 + edge + 0.1, 0.12, 0.08)
        if "shutters" in design.features:
            for left in (x0 - radius - 0.02, x1 + 0.02):
                self._slats(left, y0, left + radius, y1 - radius * arched / 2)
        if "balconies" in design.features and storey:
            self._balcony(x0 - 0.25, y0 - 0.25, x1 + 0.25)

    def _recess(self, opening: Opening, mirror: Array) -> None:
        """The reveals of an opening, and the glazing or door leaf that lies behind them."""
        design, sheet, rng = self.design, self.sheet, self.rng
        kind, x0, y0, x1, y1, _ = opening
        width, height = x1 - x0, y1 - y0
        dx, dy = (design.recess * shift for shift in self.view((x0 + x1) / 2, (y0 + y1) / 2))
        dx, dy = min(max(dx, -0.6 * width), 0.6 * width), min(max(dy, -0.3), 0.3)
        left, bottom, right, top = (
            x0 + max(dx, 0),
            y0 + max(dy, 0),
            x1 + min(dx, 0),
            y1 + min(dy, 0),
        )
        reveal = design.trim if design.surround else design.wall
        sheet.box(x0, y0, x1, y1, dim(reveal, 0.86 if dx * self.sun[0] < 0 else 0.62))
        sheet.box(x0, top, x1, y1, dim(reveal, 0.48))

        def box(u0: float, v0: float, u1: float, v1: float, colour: Colour) -> None:
            """Paint between shares of the opening, as far as the reveals let it be seen."""
            a, b = x0 + dx + u0 * width, y0 + dy + v0 * height
            c, d = x0 + dx + u1 * width, y0 + dy + v1 * height
            sheet.box(max(a, left), max(b, bottom), min(c, right), min(d, top), colour)

        inside = sheet.window(left, bottom, right, top)
        sheet.image[inside] = mirror[inside]
        across, up, frame = *design.panes, design.frame
        chance = rng.random()
        if kind == "door":
            box(0, 0, 1, 0.82, design.paint)
            for u, v in ((0.12, 0.08), (0.58, 0.08), (0.12, 0.44), (0.58, 0.44)):
                box(u, v, u + 0.3, v + 0.3, dim(design.paint, 0.72))
            box(0.52, 0.39, 0.6, 0.42, (200, 180, 110))
            across, up, frame = 1, 1, dim(design.paint, 0.85)
        elif kind == "shop":
            for u, v, w in (rng.random((6, 3)) * (0.85, 0.45, 0.12)).tolist():
                box(u, 0.03, u + w + 0.04, v + 0.1, tint(rng, PAINTS + CURTAINS, 0.1))
            across, up, frame = 1 + (width > 2.2), 1, design.paint
        elif rng.random() < self.lit_share:
            box(0, 0, 1, 1, tint(rng, LAMPS))
        elif chance < 0.3 and design.material != "glass":
            curtain, drawn = dim(pick(rng, CURTAINS), 0.8), 0.14 + chance * 0.7
            box(0, 0, drawn, 1, curtain)
            box(1 - drawn, 0, 1, 1, curtain)
        elif chance > 0.85:
            box(0, rng.uniform(0.3, 0.8), 1, 1, dim(pick(rng, CURTAINS), 0.9))
        for u in range(across + 1):
            half = (0.03 if 0 < u < across else 0.06) / width
            box(u / across - half, 0, u / across + half, 1, frame)
        for v in (0, 0.7, 1) if up == 2 else [row / up for row in range(up + 1)]:
            half = (0.022 if 0 < v < 1 else 0.06) / height
            box(0, v - half, 1, v + half, frame)
        sheet.shade(
            left, max(top + design.recess * min(self.sun[1], -0.4), bottom), right, top, 0.7
        )

    def _slats(self, x0: float, y0: float, x1: float, y1: float) -> None:
        self.sheet.box(x0, y0, x1, y1, self.design.paint)
        inside = self.sheet.image[self.sheet.window(x0 + 0.06, y0 + 0.08, x1 - 0.06, y1 - 0.08)]
        inside[:: max(round(0.08 * self.sheet.density), 2)] = dim(self.design.paint, 0.62)

    def _balcony(self, x0: float, y: float, x1: float) -> None:
        dx, dy = (min(max(-0.3 * shift, -0.5), 0.5) for shift in self.view((x0 + x1) / 2, y))
        self._ledge(x0 + min(dx, 0), y + dy - 0.12, x1 + max(dx, 0), 0.14, 0.25)
        self.sheet.box(x0 + dx, y + dy + 0.82, x1 + dx, y + dy + 0.87, IRON)
        bars = self.sheet.image[self.sheet.window(x0 + dx, y + dy, x1 + dx, y + dy + 0.85)]
        bars[:, :: max(round(0.11 * self.sheet.density), 3)] = IRON

"""The picture of a house front.

A front is measured in metres from its bottom left corner. Recesses, sills and balconies are
painted with the parallax and shadows of the view, so that each opening lies exactly in the wall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array
from sceneshape.synthetic.design import PAINTS, Design, Opening
from sceneshape.synthetic.paint import Colour, Sheet, courses, dim, noise, pick, shaded, tint

CURTAINS = ((206, 202, 190), (170, 168, 164), (190, 172, 140), (132, 130, 128))
LAMPS = ((255, 226, 150), (255, 240, 200), (240, 190, 110))
IRON = (38, 38, 42)
GARAGE = 2.2  # metres: a wider door is a garage's

Parallax = Callable[[float, float], tuple[float, float]]


def paint_wall(
    rng: Generator, design: Design, width: float, height: float, density: float
) -> Sheet:
    """Bare masonry or plaster."""
    sheet = Sheet(width, height, density, design.wall)
    blocks = {"brick": (0.08, 0.24, 1.2, 0.09), "stone": (0.4, 0.9, 0.8, 0.04)}
    blocks |= {"boards": (0.18, 4, 0.72, 0.03), "panels": (1.4, 2.8, 0.75, 0.025)}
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
        design, sheet = self.design, self.sheet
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
        mirror = self._mirror(16)
        for opening in openings:
            self._opening(opening, mirror)
        if "pipe" in design.features:
            sheet.box(0.1, 0, 0.2, floor + design.floor(storeys), (104, 106, 108))

    def sketch(self, openings: list[Opening]) -> None:
        """Paint the openings alone, for a front too far away to show more."""
        mirror = self._mirror(2)
        gains = self.rng.choice([1, 1, 0.8, 1.3], len(openings)).tolist()
        for opening, gain in zip(openings, gains, strict=True):
            inside = self.sheet.window(*opening[1:5])
            if mirror[inside].size:
                cv2.convertScaleAbs(mirror[inside], self.sheet.image[inside], gain)

    def _mirror(self, detail: int) -> Array:
        """What glass would show all over the front, with `detail` samples to a blotch."""
        design, sheet, rng = self.design, self.sheet, self.rng
        cells = (sheet.height / 2.5, sheet.width / 2.5)
        blotches = noise(rng, (int(cells[0] * detail) + 2, int(cells[1] * detail) + 2), cells, 4)
        gloss = design.gloss or (0.55 if design.material == "glass" else rng.uniform(0.08, 0.36))
        share = np.clip(
            gloss + 0.11 * blotches + np.linspace(0.08, -0.1, len(blotches))[:, None], 0, 1
        )
        sky = np.multiply(self.sky, design.glass).astype(np.float32)
        glass = cv2.convertScaleAbs(16 + share[..., None] * sky)
        return cv2.resize(glass, sheet.image.shape[1::-1])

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
        left, right = x0 + max(dx, 0), x1 + min(dx, 0)
        bottom, top = y0 + max(dy, 0), y1 + min(dy, 0)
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
        if "ribbons" in design.features:
            across = max(round(width / 1.3), 1)
        if kind == "door" and width > GARAGE:
            box(0, 0, 1, 1, design.paint)
            across, up, frame = 1, 5, dim(design.paint, 0.75)
        elif kind == "door":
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

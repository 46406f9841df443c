"""Railings, fences, garden walls and hedges."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.perception.percept import Region
from sceneshape.synthetic.paint import Colour, Sheet, courses, dim, noise, shaded
from sceneshape.synthetic.raster import SAMPLES
from sceneshape.synthetic.stage import UP, Stage

# Of each kind of railing: the metres between its bars, and the share of them that a bar fills.
RAILINGS = {"bars": (0.12, 0.2), "pickets": (0.14, 0.6), "boards": (0.16, 1), "solid": (9, 1)}
THICKNESS = {"wall": 0.3, "hedge": 0.9}  # metres
PIECE = 6.0  # metres: the longest straight stretch


@dataclass(frozen=True, eq=False)
class Fence:
    ends: Array  # (2, 2) in the world
    kind: str  # one of `RAILINGS` or of `THICKNESS`
    height: float
    colour: Colour


def draw_railing(
    stage: Stage, owner: int, start: Array, along: Array, height: float, kind: str, colour: Colour
) -> int:
    """Draw an upright panel that is seen from both sides. Returns the samples that it covers."""
    if along[0] * start[1] < along[1] * start[0]:
        start, along = start + along, -along

    @cache
    def paint() -> Array:
        # About one texel to a sample, lest the bars be averaged away.
        a, b, c = stage.canvas.project(start + np.array([0 * UP, along, height * UP]))
        columns, rows = np.clip([np.hypot(*(b - a)), np.hypot(*(c - a))], 4, 700).astype(int)
        spacing, share = RAILINGS[kind]
        period = max(round(spacing * columns / np.linalg.norm(along)), 3)
        image = Sheet(columns, rows, 1, (*colour, 255)).image
        image[:, ::period, :3] = np.clip(dim(colour, 0.7), 0, 255)
        rail = max(rows // 18, 1)
        image[rail : -2 * rail, np.arange(columns) % period >= share * period, 3] = 0
        return image

    return stage.panel(start, along, height * UP, owner, paint)


def draw_fence(stage: Stage, rng: Generator, fence: Fence) -> None:
    ends = stage.terrain.to_level(fence.ends)
    length = float(np.linalg.norm(ends[1] - ends[0]))
    feet = stage.terrain.lift(np.linspace(ends[0], ends[1], int(length / PIECE) + 2))
    if not stage.canvas.in_view(np.vstack([feet, feet + fence.height * UP])):
        return
    back = np.cross(UP, unit(feet[1] - feet[0]))
    region = Region.VEGETATION if fence.kind == "hedge" else Region.FENCE
    owner = stage.add_flat(region, feet[0], back * -np.sign(back @ feet[0]))

    @cache
    def paint() -> Array:
        density = float(np.clip(SAMPLES * stage.density(feet), 8, 70))
        sheet = Sheet(length / (len(feet) - 1), fence.height, density, fence.colour)
        return _paint_hedge(rng, sheet) if fence.kind == "hedge" else _paint_wall(rng, sheet)

    for start, along in zip(feet[:-1], np.diff(feet, axis=0), strict=True):
        if fence.kind in RAILINGS:
            draw_railing(stage, owner, start, along, fence.height, fence.kind, fence.colour)
        else:
            edges = np.array([along, THICKNESS[fence.kind] * back, fence.height * UP])
            top = paint if fence.kind == "hedge" else fence.colour
            stage.box(start, edges, owner, (top, paint, top))
    if RAILINGS.get(fence.kind, (0, 1))[1] == 1:
        ends = feet[[0, -1]] + 0.2 * back
        stage.shadows.cast(np.vstack([ends, ends[::-1] + (fence.height - 0.2) * UP]))


def _paint_hedge(rng: Generator, sheet: Sheet) -> Array:
    shape = sheet.image.shape[:2]
    leaves = noise(rng, shape, (sheet.height * 12, sheet.width * 12), 2)
    clumps = noise(rng, shape, (sheet.height * 1.5, sheet.width * 1.5), 3)
    below_top = np.linspace(0, sheet.height, shape[0], dtype=np.float32)[:, None]
    gain = 0.95 + 0.26 * leaves + 0.14 * clumps - 0.35 * below_top / sheet.height
    image = cv2.cvtColor(shaded(sheet.image, gain.clip(0.15, 2)), cv2.COLOR_RGB2RGBA)
    image[below_top < 0.12 - 0.07 * clumps - 0.05 * leaves, 3] = 0
    return image


def _paint_wall(rng: Generator, sheet: Sheet) -> Array:
    shape, block = sheet.image.shape[:2], rng.choice([0.09, 0.22, 3]) * sheet.density
    stains = 1 + 0.05 * noise(rng, shape, (2, sheet.width), 4)
    gain = courses(rng, shape, (round(block), round(2.4 * block)), 0.8, 0.05)
    sheet.image = shaded(sheet.image, gain * stains)
    sheet.shade(0, sheet.height - 0.16, sheet.width, sheet.height - 0.09, 0.65)
    sheet.shade(0.35, 0, 0.4, sheet.height, 0.75)
    return sheet.image

"""Cross gables: triangles of wall that rise through the eaves, each with a roof of its own."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.estimation.hypotheses.footprints import Outline
from sceneshape.estimation.hypotheses.roofs import Covered
from sceneshape.estimation.hypotheses.silhouette import Target
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall

log = logging.getLogger(__name__)

HALF_WIDTHS, PITCHES = (
    (1.6, 2.2, 3.0, 4.0, 5.2),
    (28, 37, 45, 54),
)  # metres and degrees that are tried
PLACES = 40  # along a wall, at most
COST = 4.0  # log odds
MOST_ON_A_WALL = 3
PROUD = 0.02  # metres that a gable stands before its wall, so that their faces do not coincide
DEPTH = 4.5  # metres that it reaches back, at most


def cross_gables(
    outline: Outline, covered: Covered, target: Target
) -> Iterator[tuple[Outline, Covered]]:
    """The blocks that stand on the eaves of a block's seen, flat walls."""
    depth = min(DEPTH, min(wall.length for wall in outline) / 2)
    for wall in outline:
        normal, facing = wall.normals(0.0), covered.roof.facing
        gabled = facing is not None and abs(normal @ [np.cos(facing), np.sin(facing)]) < 0.5
        if wall.id < 0 or wall.turn or gabled or not covered.seen:
            continue
        for middle, half, pitch in _triangles(wall, covered.eaves, target):
            walls, roof = gable_on(wall, middle, half, pitch, depth)
            yield walls, replace(covered, roof=roof, perched=True)


def gable_on(
    wall: Wall, middle: float, half: float, pitch: float, depth: float
) -> tuple[Outline, Roof]:
    """The walls and the roof of a cross gable at a place along a wall."""
    normal = wall.normals(0.0)
    left, right = wall.at([middle - half, middle + half]) + PROUD * normal
    front = replace(wall, start=left, end=right, lines=wall.lines[:0])
    front = replace(front, evidence=max(wall.evidence, Evidence.INFERRED))
    ring = [right, right - depth * normal, left - depth * normal, left]
    sides = (Wall(-1, ring[i], ring[i + 1]) for i in range(3))
    roof = Roof(-1, "gable", pitch, wall.heading, evidence=Evidence.MEASURED)
    return (front, *sides), roof


def _triangles(wall: Wall, eaves: float, target: Target) -> Iterator[tuple[float, float, float]]:
    """The middle, half width and pitch of the best triangles that do not overlap."""
    shapes = np.array(list(product(HALF_WIDTHS, PITCHES)))
    middles = np.linspace(0, wall.length, min(int(2 * wall.length) + 2, PLACES))
    halves, slopes = shapes[:, :1], np.tan(np.radians(shapes[:, 1:]))

    def tops(points: Array) -> Array:
        apart = abs(wall.locate(points) - middles[:, None])
        return np.asarray(eaves + slopes[..., None] * np.maximum(halves[..., None] - apart, 0))

    odds = target.gain_of_wall(wall.path, eaves, tops) - COST
    odds[(middles < halves) | (middles > wall.length - halves)] = -np.inf
    for _ in range(MOST_ON_A_WALL):
        shape, place = np.unravel_index(odds.argmax(), odds.shape)
        if odds[shape, place] <= 0:
            return
        log.debug("a cross gable on wall %d, by log odds of %.1f", wall.id, odds[shape, place])
        yield float(middles[place]), float(shapes[shape, 0]), float(shapes[shape, 1])
        odds[abs(middles - middles[place]) < halves + shapes[shape, 0]] = -np.inf

"""Where one house ends and the next begins, on a wall that several share."""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np
import shapely

from sceneshape.arrays import Array
from sceneshape.facades.elevation import Elevation
from sceneshape.facades.grid import group_spans
from sceneshape.outlines import fill

NEIGHBOURS = 3  # columns of openings on each side of a gap that are compared
LEAST_OPENINGS = 2  # on each side
COLOUR_PIXELS_PER_METRE = 6.0
LONGEST_PICTURE = 1500  # pixels
LIGHTNESS_WEIGHT = 0.4  # shadows change a wall's lightness, and hardly its hue

# A gap is a border when its cues add up to 1. Each is 0 at its first value, which one house
# easily reaches, and 1 at its second.
WINDOW_CUE = (0.12, 0.45)  # misfit of levels and widths, in window heights
COLOUR_CUE = (3.0, 12.0)  # CIELAB units
TEXTURE_CUE = 0.6  # for a gap that no texture crosses
STRONGEST_CUE = 0.9  # so that no cue is enough alone


def split_houses(wall: Elevation) -> list[Elevation]:
    """The wall's houses from left to right.

    They differ in their textures, in the levels and sizes of their windows, and in colour.
    """
    columns = group_spans(wall.boxes[:, 0], wall.boxes[:, 2])
    borders = _borders(wall, columns) if len(columns) > 1 else []
    houses = [wall.within(left, right) for left, right in pairwise([-np.inf, *borders, np.inf])]
    return [house for house in houses if not house.region.is_empty]


def _borders(wall: Elevation, columns: list[Array]) -> list[float]:
    u, colours = _wall_colours(wall)
    textures = np.array([wall.scene.objects[index].texture for index in wall.objects])
    middles = [float(wall.boxes[column][:, ::2].mean()) for column in columns]

    def cues(start: int, gap: int, end: int) -> float:
        first, last = max(start, gap - NEIGHBOURS), min(end, gap + NEIGHBOURS)
        left, right = np.concatenate(columns[first:gap]), np.concatenate(columns[gap:last])
        if min(len(left), len(right)) < LEAST_OPENINGS:
            return 0.0
        before, after = (
            set(textures[np.concatenate(side)]) - {None}
            for side in (columns[start:gap], columns[gap:end])
        )
        shades = [
            colours[(wall.boxes[side, 0].min() - 0.3 < u) & (u < wall.boxes[side, 2].max() + 0.3)]
            for side in (left, right)
        ]
        seen = all(len(shade) for shade in shades)
        contrast = (
            np.linalg.norm(np.subtract(*(np.median(s, axis=0) for s in shades))) if seen else 0
        )
        return (
            _cue(_misfit(wall.boxes[left], wall.boxes[right]), WINDOW_CUE)
            + _cue(float(contrast), COLOUR_CUE)
            + TEXTURE_CUE * bool(before and after and not before & after)
        )

    def split(start: int, end: int) -> list[int]:
        scores = [cues(start, gap, end) for gap in range(start + 1, end)]
        if max(scores, default=0) < 1:
            return []
        gap = start + 1 + int(np.argmax(scores))
        return [*split(start, gap), gap, *split(gap, end)]

    return [_colour_step(u, colours, middles[g - 1], middles[g]) for g in split(0, len(columns))]


def _cue(value: float, ramp: tuple[float, float]) -> float:
    """It goes on rising a little past its cap, so that the clearest gap wins."""
    level = max((value - ramp[0]) / (ramp[1] - ramp[0]), 0)
    return min(level, STRONGEST_CUE) + (1 - STRONGEST_CUE) * level / (1 + level)


def _misfit(left: Array, right: Array) -> float:
    """How badly two sets of boxes (N, 4) repeat each other's bottoms, tops and widths."""
    a, b = (np.column_stack([x[:, 1], x[:, 3], x[:, 2] - x[:, 0]]) for x in (left, right))
    gaps = abs(a[:, None] - b).sum(axis=-1) / np.median(np.r_[a[:, 1] - a[:, 0], b[:, 1] - b[:, 0]])
    return float(np.median(np.r_[gaps.min(axis=0), gaps.min(axis=1)]))


def _wall_colours(wall: Elevation) -> tuple[Array, Array]:
    """Places (N,) along the wall, and the (N, 3) median colour of the bare wall above each."""
    u0, v0, u1, v1 = wall.region.bounds
    scale = min(COLOUR_PIXELS_PER_METRE, LONGEST_PICTURE / max(u1 - u0, v1 - v0))
    lab = cv2.cvtColor(wall.image(scale).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    storeys = shapely.box(u0, wall.boxes[:, 1].min(), u1, wall.boxes[:, 3].max())
    shape = (wall.visible & storeys) - shapely.union_all(shapely.box(*wall.boxes.T))
    bare = np.zeros(lab.shape[:2], np.uint8)
    fill(
        bare,
        shapely.transform(shape.buffer(-1 / scale), lambda p: (p - (u0, v1)) * (scale, -scale)),
        1,
    )
    counts = bare.sum(axis=0, dtype=int)
    seen = np.flatnonzero(counts > 2)
    ranked = np.sort(np.where(bare[..., None], lab, np.inf), axis=0)
    return u0 + (seen + 0.5) / scale, ranked[counts[seen] // 2, seen] * [LIGHTNESS_WEIGHT, 1, 1]


def _colour_step(u: Array, colours: Array, left: float, right: float) -> float:
    """The place between two columns at which the wall's colour changes; else the middle."""
    between = (left < u) & (u < right)
    u, colours = u[between], colours[between]
    if len(u) < 2:
        return (left + right) / 2
    before = np.arange(1, len(u))
    sums = (colours - colours.mean(axis=0)).cumsum(axis=0)[:-1]
    steps = np.linalg.norm(sums, axis=1)
    best = int(steps.argmax())
    contrast = steps[best] * len(u) / (before[best] * (len(u) - before[best]))
    return float(u[best : best + 2].mean()) if contrast > COLOUR_CUE[0] else (left + right) / 2

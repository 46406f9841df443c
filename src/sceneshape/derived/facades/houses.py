"""Where one house ends and the next begins, on a wall that several share."""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.outlines import fill
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.facades.grid import group_spans

NEIGHBOURS = 3  # columns of openings on each side of a gap that are compared
LEAST_GAP = 0.5  # metres between two buildings
LEAST_OPENINGS = 2  # on each side
COLOUR_PIXELS_PER_METRE = 6.0
LONGEST_PICTURE = 1500  # pixels
LIGHTNESS_WEIGHT = 0.4  # shadows change a wall's lightness, and hardly its hue

# A gap is a border when its cues add up to 1. Each is 0 at its first value, which one house
# easily reaches, and rises to nearly 1 at its second: no cue is enough alone.
WINDOW_CUE = (0.12, 0.45)  # misfit of levels and widths, in window heights
COLOUR_CUE = (3.0, 12.0)  # CIELAB units
TEXTURE_CUE = 0.7  # for a gap that no texture crosses
STRONGEST_CUE = 0.9


def split_houses(wall: Elevation) -> list[Elevation]:
    """The wall's houses from left to right.

    They stand apart, or differ in texture, in the levels and sizes of windows, and in colour.
    """
    return [house for block in _cut(wall, _gaps(wall)) for house in _cut(block, _borders(block))]


def _cut(wall: Elevation, borders: list[float]) -> list[Elevation]:
    pieces = [wall.within(left, right) for left, right in pairwise([-np.inf, *borders, np.inf])]
    return [piece for piece in pieces if not piece.region.is_empty]


def _gaps(wall: Elevation) -> list[float]:
    """The places along the wall at which there is none of it."""
    spans = shapely.bounds(shapely.get_parts(wall.region))[:, ::2]
    starts, ends = spans[spans[:, 0].argsort()].T
    starts, ends = starts[1:], np.maximum.accumulate(ends)[:-1]
    return list(((starts + ends) / 2)[starts - ends > LEAST_GAP])


def _borders(wall: Elevation) -> list[float]:
    columns = group_spans(wall.boxes[:, 0], wall.boxes[:, 2])
    if len(columns) < 2:
        return []
    paint = _Paint(wall)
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
        spans = [(wall.boxes[side, 0].min(), wall.boxes[side, 2].max()) for side in (left, right)]
        return (
            _cue(_misfit(*(wall.boxes[s[wall.glazed[s]]] for s in (left, right))), WINDOW_CUE)
            + _cue(paint.contrast(*spans), COLOUR_CUE)
            + TEXTURE_CUE * bool(before and after and not before & after)
        )

    def split(start: int, end: int) -> list[int]:
        scores = [cues(start, gap, end) for gap in range(start + 1, end)]
        if max(scores, default=0) < 1:
            return []
        gap = start + 1 + int(np.argmax(scores))
        return [*split(start, gap), gap, *split(gap, end)]

    return [paint.step(middles[gap - 1], middles[gap]) for gap in split(0, len(columns))]


def _cue(value: float, ramp: tuple[float, float]) -> float:
    """It goes on rising a little past its cap, so that the clearest gap wins."""
    level = max((value - ramp[0]) / (ramp[1] - ramp[0]), 0)
    return min(level, STRONGEST_CUE) + (1 - STRONGEST_CUE) * level / (1 + level)


def _misfit(left: Array, right: Array) -> float:
    """How badly either set of boxes (N, 4) repeats the other's bottoms, tops and widths."""
    if not (len(left) and len(right)):
        return 0.0
    a, b = (np.column_stack([x[:, 1], x[:, 3], x[:, 2] - x[:, 0]]) for x in (left, right))
    gaps = abs(a[:, None] - b).sum(axis=-1) / np.median(np.r_[a[:, 1] - a[:, 0], b[:, 1] - b[:, 0]])
    return float(min(np.quantile(gaps.min(axis=side), 0.4, method="lower") for side in (0, 1)))


class _Paint:
    """The colour of the bare wall. It is compared level by level, since ground floors differ."""

    def __init__(self, wall: Elevation) -> None:
        u0, v0, u1, v1 = wall.region.bounds
        scale = min(COLOUR_PIXELS_PER_METRE, LONGEST_PICTURE / max(u1 - u0, v1 - v0))
        lab = cv2.cvtColor(wall.image(scale).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        shape = (wall.visible - shapely.union_all(shapely.box(*wall.boxes.T))).buffer(-1 / scale, 1)
        bare = np.zeros(lab.shape[:2], np.uint8)
        fill(bare, shapely.transform(shape, lambda uv: (uv - (u0, v1)) * (scale, -scale)), 1)
        weighted = np.dstack([lab * [LIGHTNESS_WEIGHT, 1, 1], bare]) * bare[..., None]
        self.sums = np.pad(weighted.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
        self.edges = u0 + np.arange(self.sums.shape[1]) / scale

    def contrast(self, first: tuple[float, float], second: tuple[float, float]) -> float:
        """The median difference between two stretches of wall, in CIELAB units."""
        ends = np.searchsorted(self.edges[:-1], [first, second])
        totals = self.sums[:, ends[:, 1]] - self.sums[:, ends[:, 0]]
        totals = totals[(totals[..., 3] > 0).all(axis=1)]
        means = totals[..., :3] / totals[..., 3:]
        return (
            float(np.median(np.linalg.norm(np.diff(means, axis=1), axis=-1))) if len(means) else 0
        )

    def step(self, left: float, right: float) -> float:
        """The place between two others at which the colour changes; else their middle."""
        start, end = np.searchsorted(self.edges[:-1], [left, right])
        before = self.sums[:, start : end + 1] - self.sums[:, [start]]
        whole = before[:, -1:]
        even = whole[..., :3] * before[..., 3:] / np.maximum(whole[..., 3:], 1)
        place = float(
            self.edges[start + np.linalg.norm(before[..., :3] - even, axis=-1).sum(0).argmax()]
        )
        changes = self.contrast((left, place), (place, right)) > COLOUR_CUE[0]
        return place if changes else (left + right) / 2

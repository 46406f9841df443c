"""Storeys and bays, from the rows and columns in which a house's openings lie."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.sizes import HEIGHTS, STOREY
from sceneshape.derived.facades.elevation import Elevation

SAME_LINE = 0.5  # spans are in one row or column if they share this much of the shorter one
PITCH_OVER_WINDOW = STOREY.metres / HEIGHTS["window"].metres
# The rest are in storey heights.
LEAST_SPACING = 0.62  # of two rows closer than this, the lesser is a cellar, mezzanine or stair
CELLAR_TOP = 0.45  # a row that ends lower than this above the ground lights a cellar
GROUND_FLOOR_TOP = 0.95  # the typical height of the ground floor's lintels
HEAD = 0.35  # the typical wall above the top row
EDGE_SHARE = 0.15  # of a wall's width along which its top or foot must be seen
EDGE_PIXELS = 0.006  # share of the photo's long side within which an edge touches the frame
LEVEL_METRES = 1.0  # a wall that reaches the frame this far above its seen top goes on higher
BESIDE = 1.8  # widths from a window's middle
ATTIC_SHARE = 0.5  # of the wall beside a row, which must end lower if the row is in a roof
HIDDEN_SHARE = 0.5  # of a band of wall, for it to count as a storey whose windows are hidden


@dataclass(frozen=True)
class Grid:
    storeys: int | None  # None without a window
    complete: bool  # whether the top and the foot are seen; if not, `storeys` is a lower bound
    bays: int | None
    pitch: float | None  # metres from storey to storey, where two rows show it
    lintel: float | None  # the height of the top storey's lintels in the elevation


def read_grid(house: Elevation) -> Grid:
    foot, top = seen_foot(house), seen_top(house)
    complete = foot is not None and top is not None
    if not house.glazed.any():
        return Grid(None, complete, None, None, None)
    boxes = house.boxes
    rows = group_spans(boxes[:, 1], boxes[:, 3])
    rows = rows[:1] + [row for row in rows[1:] if not _in_attic(house, boxes[row])]
    usual = PITCH_OVER_WINDOW * np.median((boxes[:, 3] - boxes[:, 1])[house.glazed])
    pitch = _pitch(boxes, rows, usual)
    rows = _main_rows(boxes, rows, pitch or usual, foot)
    pitch = _pitch(boxes, rows, usual)
    step, lintels = pitch or usual, _lintels(boxes, rows)

    # Rows that are hidden or were missed show as gaps: between rows, below them and above them.
    storeys = 1 + np.maximum(np.floor(np.diff(lintels) / step + 0.3), 1).sum()
    if foot is not None:
        storeys += max(np.floor((lintels[0] - foot) / step - GROUND_FLOOR_TOP + 0.35), 0)
    above = 0 if top is None else max(np.floor((top - lintels[-1]) / step - HEAD + 0.3), 0)
    above *= _is_hidden(house, lintels[-1], lintels[-1] + above * step)
    upper = np.concatenate(rows[1:] or rows)  # shops keep to no bays
    lintel = float(lintels[-1] + above * step)
    return Grid(int(storeys + above), complete, _bays(house, boxes[upper]), pitch, lintel)


def group_spans(lows: Array, highs: Array) -> list[Array]:
    """The indices of the spans (N,) that line up, group by group in rising order.

    Spans of a typical length found the groups, so that a long one does not join two.
    """
    lengths = highs - lows
    groups: list[list[int]] = []
    for index in np.argsort(abs(lengths - np.median(lengths))) if len(lengths) else ():
        heads = [group[0] for group in groups]
        shared = np.minimum(highs[heads], highs[index]) - np.maximum(lows[heads], lows[index])
        shares = shared / np.minimum(lengths[heads], lengths[index])
        if shares.max(initial=0) >= SAME_LINE:
            groups[shares.argmax()].append(index)
        else:
            groups.append([index])
    return sorted(map(np.array, groups), key=lambda group: (lows + highs)[group].mean())


def seen_foot(house: Elevation) -> float | None:
    """The height at which the wall meets the ground, if the photo shows that."""
    scene, lower = house.scene, house.profile[0]
    grounds = np.array([s.outline for s in scene.surfaces if s.kind == "ground"], object)
    points, near = shapely.points(house.pixels(lower)), EDGE_PIXELS * max(scene.photo.size)
    stands = shapely.dwithin(grounds[:, None], points, near).any(axis=0)
    return float(np.median(lower[stands, 1])) if stands.mean() >= EDGE_SHARE else None


def seen_top(house: Elevation) -> float | None:
    """The height of the wall's upper edge, if that is not the photo's."""
    upper = house.profile[1]
    free = ~at_frame(house, upper)
    if free.mean() < EDGE_SHARE:
        return None
    top = float(np.median(upper[free, 1]))
    higher = np.r_[house.boxes[:, 1], upper[~free, 1] - LEVEL_METRES]
    return None if (higher > top).any() else top


def at_frame(house: Elevation, uv: Array) -> Array:
    """(N,) which points (N, 2) of the elevation are on the photo's border."""
    pixels, size = house.pixels(uv), np.array(house.scene.photo.size)
    return np.asarray(np.minimum(pixels, size - pixels).min(axis=1) < EDGE_PIXELS * size.max())


def _in_attic(house: Elevation, boxes: Array) -> bool:
    """Whether a row is of dormers: beside its windows, the wall ends below their tops."""
    upper = house.profile[1]
    apart = abs(upper[:, :1] - boxes[:, ::2].mean(axis=1)) / (boxes[:, 2] - boxes[:, 0])
    beside = (apart.min(axis=1) > 0.5) & (apart.min(axis=1) < BESIDE)
    lower = (upper[:, 1] < np.median(boxes[:, 3])) & ~at_frame(house, upper)
    return bool(lower[beside].sum() > ATTIC_SHARE * beside.sum())


def _lintels(boxes: Array, rows: list[Array]) -> Array:
    """Doors, shops and windows of one storey differ less in their tops than in their sills."""
    return np.array([np.median(boxes[row, 3]) for row in rows])


def _pitch(boxes: Array, rows: list[Array], usual: float) -> float | None:
    """The spacing of well-filled rows, if it is near what the windows' height suggests."""
    full = [row for row in rows if 2 * len(row) >= max(map(len, rows))]
    gaps = np.diff(_lintels(boxes, full))
    gaps = gaps[(gaps > 0.55 * usual) & (gaps < 1.6 * usual)]
    return float(np.median(gaps)) if len(gaps) else None


def _main_rows(boxes: Array, rows: list[Array], step: float, foot: float | None) -> list[Array]:
    """The rows that are storeys of their own."""
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    lintels = _lintels(boxes, rows)
    kept: list[int] = []
    for index in np.argsort([-areas[row].sum() for row in rows]):
        cellar = foot is not None and lintels[index] - foot < CELLAR_TOP * step
        if not kept or (
            not cellar and abs(lintels[kept] - lintels[index]).min() > LEAST_SPACING * step
        ):
            kept.append(index)
    return [rows[index] for index in sorted(kept, key=lintels.__getitem__)]


def _bays(house: Elevation, boxes: Array) -> int:
    """The columns, with those that regular spacing puts behind something in front."""
    middles = [boxes[column][:, ::2].mean() for column in group_spans(boxes[:, 0], boxes[:, 2])]
    gaps, count = np.diff(middles), len(middles)
    for left, gap in zip(middles, gaps, strict=False):
        missing = round(gap / np.median(gaps)) - 1
        between = shapely.box(left, boxes[:, 1].min(), left + gap, boxes[:, 3].max())
        count += missing * (
            missing > 0 and (between & house.hidden).area > HIDDEN_SHARE * between.area
        )
    return int(count)


def _is_hidden(house: Elevation, bottom: float, top: float) -> bool:
    u0, _, u1, _ = house.region.bounds
    band = house.region & shapely.box(u0, bottom, u1, top)
    return bool(top > bottom and (band & house.hidden).area > HIDDEN_SHARE * band.area)

"""Street plans: where the houses stand, seen from above, with the camera at the origin."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit

Layout = Literal[
    "corridor", "corner", "frontal", "oblique", "setbacks", "angled", "bay", "tower", "crescent"
]
TownLayout = Layout | Literal["crossing"]
ARC_STEP_DEG = 4.0


@dataclass(frozen=True, eq=False)
class Plot:
    """A house's footprint."""

    outline: Array  # (N, 2) anticlockwise, from the left end of the front
    front: int = 2  # how many of those points are the front's: more than 2 sample a curve
    free: bool = False  # whether its sides have windows too
    garden: float = 0.0  # metres from the front to a garden wall before it


Row = Callable[[Generator, Array, Array, float], list[Plot]]  # as `_row`


def heading(degrees: float | Array) -> Array:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def _row(rng: Generator, start: Array, end: Array, setback: float) -> list[Plot]:
    """Houses from the left end of a row to its right end, as seen from the street."""
    length, along = float(np.linalg.norm(end - start)), unit(end - start)
    back = np.array([-along[1], along[0]])
    widths = rng.uniform(7.5, 17, max(round(length / rng.uniform(11, 16)), 1))
    cuts = np.r_[0, np.cumsum(widths)] * length / widths.sum()
    plots = []
    for number in range(len(widths)):
        inset = setback * rng.uniform(0.5, 1) * (number % 2)
        a, b = (start + cut * along + inset * back for cut in cuts[number : number + 2])
        depth = back * rng.uniform(9, 12)
        garden = inset if rng.random() < 0.6 else 0.0
        plots.append(Plot(np.array([a, b, b + depth, a + depth]), 2, setback > 0, garden))
    return plots


def arc(
    centre: Array, radius: float, start_deg: float, end_deg: float, step_deg: float = ARC_STEP_DEG
) -> Array:
    steps = int(abs(end_deg - start_deg) / step_deg) + 2
    return np.asarray(centre + radius * heading(np.linspace(start_deg, end_deg, steps)).T)


def _corridor(rng: Generator, row: Row, reach: float) -> list[Plot]:
    left, right = rng.uniform(5.5, 12, 2) * (-1, 1) * reach**0.5
    far = rng.uniform(45, 100) * reach**0.5
    plots = row(rng, np.array([left, -6]), np.array([left, far]), 0)
    plots += row(rng, np.array([right, far]), np.array([right, -6]), 0)
    if rng.random() < 0.75:
        plots += row(rng, np.array([-35, far + 14]), np.array([35, far + 14]), 0)
    return plots


def _crossing(rng: Generator, row: Row) -> list[Plot]:
    """Two streets that cross ahead of the origin, with houses on both sides of each."""
    half, ahead, plots = rng.uniform(6, 11), rng.uniform(0, 35), []
    for quarter in range(4):
        u, v = heading(90 * quarter), heading(90 * quarter + 90)
        corner = half * (u + v) + (0, ahead)
        houses = row(rng, corner, corner + 70 * u, 0)
        behind = max(float(((plot.outline - corner) @ v).max()) for plot in houses)
        plots += houses + row(rng, corner + (behind + 55) * v, corner + behind * v, 0)
    return plots


def _corner(rng: Generator, row: Row, distance: float, angle_deg: float) -> list[Plot]:
    corner = np.array([rng.uniform(-0.15, 0.15) * distance, distance * 0.9])
    turn = (180 - angle_deg) * rng.uniform(0.3, 0.7)
    right, left = heading(turn), heading(turn + angle_deg)
    a, b = right * rng.uniform(12, 17), left * rng.uniform(12, 17)
    house = Plot(corner + np.array([0 * a, a, a + b, b]), free=True)
    gap = 11 * max(np.cos(np.radians(angle_deg)), 0)  # lest a sharp corner's rows cut each other
    plots = row(rng, corner + a + gap * right, corner + a + 40 * right, 0)
    return [house, *plots, *row(rng, corner + b + 40 * left, corner + b + gap * left, 0)]


def _curved(rng: Generator, row: Row, layout: Layout, distance: float) -> list[Plot]:
    middle = np.array([0.0, distance])
    if layout == "crescent":
        radius, half = distance * rng.uniform(0.9, 1.5), rng.uniform(45, 65)
        front = arc(middle - (0, radius), radius, 90 + half, 90 - half)
        back = arc(middle - (0, radius), radius + 10, 90 - half, 90 + half)[::3]
        return [Plot(np.vstack([front, back]), len(front))]
    radius = distance * rng.uniform(0.25, 0.42)
    half = 180.0 if layout == "tower" else rng.uniform(50, 80)
    front = arc(middle + np.array([0, radius * 0.7]), radius, 270 - half, 270 + half)
    if layout == "tower":
        behind = distance + 1.7 * radius + 5
        houses = row(rng, np.array([-55, behind]), np.array([55, behind]), 0)
        return [Plot(front, len(front)), *houses]
    left, right, aside, back = front[0], front[-1], np.array([36, 0]), np.array([0, 10])
    bay = Plot(np.vstack([front, right + back, left + back]), len(front))
    return [bay, *row(rng, left - aside, left, 0), *row(rng, right, right + aside, 0)]


def draw_plan(
    rng: Generator, layout: TownLayout, reach: float, yaw_deg: float | None, row: Row = _row
) -> list[Plot]:
    """The plots of a layout, `reach` times as far away as usual and turned anticlockwise."""
    distance, side = rng.uniform(17, 30) * reach, rng.choice([-1, 1])
    yaw = rng.uniform(-12, 12)
    if layout == "corridor":
        plots, yaw = _corridor(rng, row, reach), rng.normal(0, 12)
    elif layout == "crossing":
        plots = _crossing(rng, row)
    elif layout in ("corner", "angled"):
        bend = rng.uniform(20, 50) if side > 0 else -rng.uniform(15, 28)
        plots = _corner(rng, row, distance, 90 + bend * (layout == "angled"))
    elif layout in ("bay", "tower", "crescent"):
        plots = _curved(rng, row, layout, distance)
    else:
        turn = {"frontal": (0, 8), "oblique": (25, 58), "setbacks": (15, 45)}[layout]
        yaw = side * rng.uniform(*turn)
        ahead = distance * np.cos(np.radians(yaw))
        setback = rng.uniform(3, 6) * (layout == "setbacks")
        plots = row(rng, np.array([-65, ahead]), np.array([65, ahead]), setback)
    cos, sin = heading(yaw if yaw_deg is None else yaw_deg)
    return [replace(plot, outline=plot.outline @ [[cos, sin], [-sin, cos]]) for plot in plots]

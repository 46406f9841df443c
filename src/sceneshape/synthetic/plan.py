"""Street plans: where the houses stand, seen from above, with the camera at the origin."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit

Layout = Literal[
    "corridor", "corner", "frontal", "oblique", "setbacks", "angled", "bay", "tower", "crescent"
]
ARC_STEP_DEG = 4.0


@dataclass(frozen=True, eq=False)
class Plot:
    """A house's footprint."""

    outline: Array  # (N, 2) anticlockwise, from the left end of the front
    front: int = 2  # how many of those points are the front's: more than 2 sample a curve
    free: bool = False  # whether its sides have windows too
    garden: float = 0.0  # metres from the front to a garden wall before it


def _heading(degrees: float) -> Array:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def _row(rng: Generator, start: Array, end: Array, setback: float = 0.0) -> list[Plot]:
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


def _arc(centre: Array, radius: float, start_deg: float, end_deg: float) -> Array:
    steps = int(abs(end_deg - start_deg) / ARC_STEP_DEG) + 2
    return np.asarray(centre + radius * _heading(np.linspace(start_deg, end_deg, steps)).T)  # type: ignore[arg-type]


def _corridor(rng: Generator, reach: float) -> list[Plot]:
    left, right = rng.uniform(5.5, 12, 2) * (-1, 1) * reach**0.5
    far = rng.uniform(45, 100) * reach**0.5
    plots = _row(rng, np.array([left, -6]), np.array([left, far]))
    plots += _row(rng, np.array([right, far]), np.array([right, -6]))
    if rng.random() < 0.75:
        plots += _row(rng, np.array([-35, far + 14]), np.array([35, far + 14]))
    return plots


def _corner(rng: Generator, distance: float, angle_deg: float) -> list[Plot]:
    corner = np.array([rng.uniform(-0.15, 0.15) * distance, distance * 0.9])
    turn = (180 - angle_deg) * rng.uniform(0.3, 0.7)
    right, left = _heading(turn), _heading(turn + angle_deg)
    a, b = right * rng.uniform(12, 17), left * rng.uniform(12, 17)
    house = Plot(corner + np.array([0 * a, a, a + b, b]), free=True)
    gap = 11 * max(np.cos(np.radians(angle_deg)), 0)  # lest a sharp corner's rows cut each other
    plots = _row(rng, corner + a + gap * right, corner + a + 40 * right)
    return [house, *plots, *_row(rng, corner + b + 40 * left, corner + b + gap * left)]


def _curved(rng: Generator, layout: Layout, distance: float) -> list[Plot]:
    middle = np.array([0.0, distance])
    if layout == "crescent":
        radius, half = distance * rng.uniform(0.9, 1.5), rng.uniform(45, 65)
        front = _arc(middle - (0, radius), radius, 90 + half, 90 - half)
        back = _arc(middle - (0, radius), radius + 10, 90 - half, 90 + half)[::3]
        return [Plot(np.vstack([front, back]), len(front))]
    radius = distance * rng.uniform(0.25, 0.42)
    half = 180.0 if layout == "tower" else rng.uniform(50, 80)
    front = _arc(middle + np.array([0, radius * 0.7]), radius, 270 - half, 270 + half)
    if layout == "tower":
        behind = distance + 1.7 * radius + 5
        row = _row(rng, np.array([-55, behind]), np.array([55, behind]))
        return [Plot(front, len(front)), *row]
    left, right, aside, back = front[0], front[-1], np.array([36, 0]), np.array([0, 10])
    bay = Plot(np.vstack([front, right + back, left + back]), len(front))
    return [bay, *_row(rng, left - aside, left), *_row(rng, right, right + aside)]


def draw_plan(rng: Generator, layout: Layout, reach: float, yaw_deg: float | None) -> list[Plot]:
    """The plots of a layout, `reach` times as far away as usual and turned anticlockwise."""
    distance, side = rng.uniform(17, 30) * reach, rng.choice([-1, 1])
    yaw = rng.uniform(-12, 12)
    if layout == "corridor":
        plots, yaw = _corridor(rng, reach), rng.normal(0, 12)
    elif layout in ("corner", "angled"):
        bend = rng.uniform(20, 50) if side > 0 else -rng.uniform(15, 28)
        plots = _corner(rng, distance, 90 + bend * (layout == "angled"))
    elif layout in ("bay", "tower", "crescent"):
        plots = _curved(rng, layout, distance)
    else:
        turn = {"frontal": (0, 8), "oblique": (25, 58), "setbacks": (15, 45)}[layout]
        yaw = side * rng.uniform(*turn)
        ahead = distance * np.cos(np.radians(yaw))
        setback = rng.uniform(3, 6) * (layout == "setbacks")
        plots = _row(rng, np.array([-65, ahead]), np.array([65, ahead]), setback)
    cos, sin = _heading(yaw if yaw_deg is None else yaw_deg)
    return [replace(plot, outline=plot.outline @ [[cos, sin], [-sin, cos]]) for plot in plots]

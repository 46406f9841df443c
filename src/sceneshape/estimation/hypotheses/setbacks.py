"""Where a wall steps forward or back without turning, so that no side of the step is seen.

Its windows give a small step away. Across it, their heights above the horizon and their sizes all
change by one factor, the ratio of the two distances. A large one parts two buildings, and shows in
the skyline.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import nearness
from sceneshape.estimation.hypotheses.columns import Columns
from sceneshape.estimation.lattice import BOTTOM, LEFT, RIGHT, TOP, Lattice
from sceneshape.estimation.lens import Lens
from sceneshape.perception.percept import Region

LEAST_STEP = 0.035  # share of the distance
SAME_STEP = 0.05
FEWEST_VOTES = 3  # a row has one, or two if its elements are aligned
FITS, FAILS = 2.5, 4.0  # standard deviations
ROW_NOISE = 0.7  # pixels, beside that of the elements
# Between two buildings, the logarithms of the least ratios of their tops, feet and windows.
TOP_STEP, FOOT_STEP, WINDOW_STEP = 0.25, 0.2, 0.3
NARROWEST, COMPARED = 4, 14  # columns: of a building, and on either side of a step


def setbacks(
    lattice: Lattice, lens: Lens, azimuth: float, inside: Array
) -> list[tuple[float, float]]:
    """The ranges of bearing in which a flat wall steps. `inside` (N,) marks its elements."""
    links = lattice.across[inside[lattice.across].all(axis=1)]
    bearings, rises = lens.polar(lattice.sides[links])  # (links, 2, 4)
    near = nearness(azimuth, bearings)
    first, second = (rises / near)[..., [TOP, BOTTOM]].transpose(1, 0, 2)
    alike = lattice.alike(links)
    noise = np.where(alike, lattice.noise[links].max(axis=1), lattice.loose[links].max(axis=1))
    noise = np.hypot(1.4 * noise, ROW_NOISE) / lens.focal / near[:, 0, TOP]
    ratios = (first * second).sum(axis=1) / np.maximum((first * first).sum(axis=1), 1e-12)
    level, scaled = (
        np.linalg.norm(second - r * first, axis=1) / noise for r in (1, ratios[:, None])
    )
    stepped = (level > FAILS) & (scaled < FITS) & (abs(ratios - 1) > LEAST_STEP)
    # A row near the horizon stays level whatever the wall does.
    flush = (level < FITS) & (np.linalg.norm(first, axis=1) * 2 * LEAST_STEP > FAILS * noise)

    starts, stops = bearings[:, 0, RIGHT], bearings[:, 1, LEFT]
    found: list[tuple[float, float]] = []
    for link in np.flatnonzero(stepped):
        crossing = (starts < stops[link]) & (stops > starts[link])
        agreeing = crossing & stepped & (abs(ratios - ratios[link]) < SAME_STEP)
        start, stop = starts[agreeing].max(initial=-np.inf), stops[agreeing].min(initial=np.inf)
        new = all(stop < before or start > after for before, after in found)
        votes = agreeing.sum() + (agreeing & alike).sum() - 2 * (crossing & flush).sum()
        if new and start < stop and votes >= FEWEST_VOTES:
            found.append((start, stop))
    return sorted(found)


def building_ends(
    lattice: Lattice, columns: Columns, azimuth: float, span: tuple[float, float]
) -> list[int]:
    """The columns, within a flat wall's bearings, at which a nearer or a further building starts.

    There the skyline steps, no row of windows crosses, and the feet or the windows agree that the
    taller side is the nearer.
    """
    own = np.flatnonzero((columns.bearings > span[0]) & (columns.bearings < span[1]))
    if len(own) < 2 * NARROWEST:
        return []

    tops = np.log(np.maximum(columns.top[own], 0.02) / nearness(azimuth, columns.bearings[own]))
    levels = np.median(sliding_window_view(tops, NARROWEST), axis=1)
    rises = levels[NARROWEST:] - levels[:-NARROWEST]
    sharpness = np.diff(tops)[NARROWEST - 1 : len(tops) - NARROWEST] * np.sign(rises)

    lens, cell = columns.lens, columns.cells.step[1] / columns.camera.focal
    bearings, feet = lens.polar(columns.cells.contacts.between((Region.WALL,), (Region.GROUND,)))
    feet = np.log((np.maximum(-feet, 0) + 2 * cell) / nearness(azimuth, bearings))
    places, sides = lens.polar(lattice.sides)
    spans = abs(sides[:, TOP] - sides[:, BOTTOM]) + 1e-9
    heights = np.log(spans / nearness(azimuth, places[:, TOP]))
    places = columns.index(places[:, TOP])
    cues = (columns.index(bearings), feet, FOOT_STEP), (places, heights, WINDOW_STEP)

    found: list[int] = []
    for step in sorted(np.flatnonzero(abs(rises) > TOP_STEP), key=lambda i: -sharpness[i]):
        column, (starts, stops) = int(own[step + NARROWEST]), places[lattice.across].T
        crowded = any(abs(column - other) < NARROWEST for other in found)
        if crowded or ((starts < column) & (stops >= column)).any():
            continue
        for at, values, least in cues:
            left = values[(at < column) & (at >= max(column - COMPARED, own[0]))]
            right = values[(at >= column) & (at <= min(column + COMPARED, own[-1]))]
            if min(len(left), len(right)) >= 2:
                if (np.median(right) - np.median(left)) * np.sign(rises[step]) > least:
                    found.append(column)
                break
    return found

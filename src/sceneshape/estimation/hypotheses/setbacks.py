"""Where a wall steps forward or back without turning, so that no side of the step is seen.

Its windows give a small step away. Across it, their heights above the horizon and their sizes all
change by one factor, the ratio of the two distances.
"""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import nearness
from sceneshape.estimation.lattice import BOTTOM, LEFT, RIGHT, TOP, Lattice
from sceneshape.estimation.lens import Lens

LEAST_STEP = 0.035  # share of the distance
SAME_STEP = 0.05
FEWEST_VOTES = 3  # a row has one, or two if its elements are aligned
FITS, FAILS = 2.5, 4.0  # standard deviations
ROW_NOISE = 0.7  # pixels, beside that of the elements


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

"""Where the openings of a town's house lie: punched windows, ribbons, shops and garages."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from sceneshape.synthetic.design import Design, Opening, snap

PIER = 0.25  # metres: the least wall between two openings


def fenestrate(
    rng: Generator,
    design: Design,
    width: float,
    storeys: int,
    floor: float,
    ground: Callable[[float], float],
    gable: float,
) -> list[Opening]:
    """As `Design.openings`, for a wall with a triangular gable that is `gable` metres high."""
    wide, high = design.window
    features = design.features
    bays = min(max(round(width / design.bay), 1), int(width / (wide + PIER)))
    if not bays or not storeys:
        return []
    step = max(width / bays * rng.uniform(0.9, 1) ** (2 / bays), wide + PIER)
    middles = width / 2 + (np.arange(bays) - (bays - 1) / 2) * step
    if "pairs" in features:
        middles += (-1) ** np.arange(bays) * (step - wide - PIER) / 2 * (bays % 2 == 0)
    entrance, garage = rng.permutation(max(min(bays, 8), 2))[:2]
    blank = rng.random(bays) < design.blank
    uneven = rng.choice([0.6, 1, 1, 1.5], bays) if "uneven" in features else np.ones(bays)
    found = []

    def add(kind: str, middle: float, w: float, y: float, h: float, storey: int) -> None:
        x, y = snap(middle - w / 2), snap(y)
        found.append(Opening(kind, x, y, x + snap(w), y + snap(h), storey))

    room = wide if "pairs" in features else step - PIER
    for bay, middle in enumerate(middles.tolist()):
        w = min(wide * uneven[bay], room)
        if design.door and bay % 8 == entrance and rng.random() < 0.75:
            leaf = min(0.45 * design.door, 2.1, room)
            add("door", middle, leaf, ground(middle) + 0.1, design.door, 0)
        elif bay == garage % bays and "garage" in features and room > 2.4:
            add("door", middle, min(room, 3), ground(middle) + 0.05, 2.15, 0)
        elif "shops" in features:
            add("shop", middle, max(room - 0.2, w), floor + 0.4, design.ground_storey - 1.35, 0)
        elif not blank[bay]:
            add("window", middle, w, floor + design.sill, high, 0)
        for storey in range(1, storeys * (not blank[bay] and "ribbons" not in features)):
            low = 0.62 if "attic" in features and storey == storeys - 1 > 1 else 1
            add("window", middle, w, floor + design.floor(storey) + design.sill, high * low, storey)
    if "ribbons" in features:
        runs, pier = max(round(width / rng.uniform(5, 22)), 1), rng.uniform(0.3, 1)
        for storey, run in np.ndindex(storeys - 1, runs):
            y = floor + design.floor(storey + 1) + design.sill
            add("window", (run + 0.5) * width / runs, width / runs - pier, y, high, storey + 1)
    if gable > 2.6 and width > 4 and rng.random() < 0.7:
        y = floor + design.floor(storeys) + 0.7
        add("window", width / 2, min(wide, 1.1), y, min(high, 0.3 * gable), storeys)
    return found

"""What a town's fronts have besides their openings: pilasters, panels, signs and graffiti."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from sceneshape.synthetic.design import PAINTS, PLASTERS, Design, Opening
from sceneshape.synthetic.paint import Sheet, dim, noise, shaded, tint

SIGNS = ((200, 40, 36), (236, 200, 50), (30, 80, 170), (240, 240, 236), (30, 130, 80), (24, 24, 26))


def paint_masonry(
    rng: Generator,
    design: Design,
    sheet: Sheet,
    openings: list[Opening],
    floor: float,
    storeys: int,
) -> None:
    """Paint what lies under the openings."""
    features = design.features
    first, top = floor + design.ground_storey, floor + design.floor(storeys)
    if "socle" in features:
        sheet.box(0, 0, sheet.width, first, tint(rng, PLASTERS + PAINTS))
    if "stripes" in features:
        for y in np.arange(floor, top, design.storey / rng.integers(1, 6)).tolist():
            sheet.box(0, y, sheet.width, y + 0.2, design.trim)
    columns = sorted({(o.x0, o.x1) for o in openings if o.storey == 1})
    if "pilasters" in features:
        for (_, left), (right, _) in pairwise(columns):
            middle, half = (left + right) / 2, min(0.11 * design.storey, (right - left) / 5)
            sheet.shade(middle - half, first, middle + half + 0.1, top, 0.72)
            sheet.box(middle - half, first, middle + half, top, design.trim)
    if "strips" in features:
        colour = tint(rng, PLASTERS + PAINTS)
        for left, right in columns[:: rng.integers(1, 4)]:
            sheet.box(left - 0.1, first, right + 0.1, top, colour)
    if "quoins" in features:
        for row, y in enumerate(np.arange(0, top - 0.3, 0.4).tolist()):
            reach = 0.35 + 0.25 * (row % 2)
            sheet.box(0, y, reach, y + 0.36, design.trim)
            sheet.box(sheet.width - reach, y, sheet.width, y + 0.36, design.trim)
    if "pediments" in features:
        for _, x0, y0, x1, y1, storey in openings:
            if 0 < storey < min(storeys, 3):
                roof = np.array(
                    [(x0 - 0.3, y1 + 0.3), (x1 + 0.3, y1 + 0.3), ((x0 + x1) / 2, y1 + 0.7)]
                )
                sheet.polygon(roof - (0, 0.1), dim(design.wall, 0.6))
                sheet.polygon(roof, design.trim)
                sheet.shade(x0, y0 - 0.65, x1, y0 - 0.2, 0.86)
    if "dentils" in features:
        for x in np.arange(0.1, sheet.width, 0.5).tolist():
            sheet.shade(x, top - 0.55, x + 0.22, top - 0.1, 0.66)


def paint_fittings(
    rng: Generator, design: Design, sheet: Sheet, openings: list[Opening], floor: float
) -> None:
    """Paint what lies over the openings or between them."""
    features, blind = design.features, tint(rng, (*PLASTERS[:3], design.paint))
    for (kind, x0, y0, x1, y1, _), chance in zip(openings, rng.random(len(openings)), strict=True):
        if kind == "window" and "blinds" in features and chance < 0.55:
            low = y0 + max(2 * chance - 0.5, 0) * (y1 - y0)
            sheet.box(x0 + 0.05, low, x1 - 0.05, y1 - 0.05, dim(blind, 0.85))
            slats = sheet.image[sheet.window(x0 + 0.05, low, x1 - 0.05, y1 - 0.05)]
            slats[:: max(round(0.1 * sheet.density), 2)] = dim(blind, 0.68)
        if kind == "window" and "coolers" in features and chance > 0.8:
            sheet.box(x1 - 0.7, y0 - 0.75, x1 + 0.1, y0 - 0.2, (214, 214, 208))
            sheet.oval(x1 - 0.42, y0 - 0.48, 0.2, 0.2, (96, 96, 96))
        if kind == "shop" and chance < 0.4:
            sheet.box(x0, y1 + 0.1, x1, y1 + 0.8, tint(rng, SIGNS))
            strokes = rng.integers(0, 3, (int((x1 - x0) / 0.4), 5, 2)) * (0.12, 0.2)
            strokes[..., 0] += 0.36 * np.arange(len(strokes))[:, None]
            sheet.lines(strokes + np.array([x0 + 0.15, y1 + 0.25]), 0.07, tint(rng, SIGNS))
    if "graffiti" in features:
        for x in rng.uniform(0, sheet.width, rng.integers(1, 5)).tolist():
            scrawl = rng.normal((0.08, 0), 0.22, (12, 2)).cumsum(axis=0) * (1, 0.6)
            sheet.line(scrawl + np.array([x, floor + 1]), 0.05, tint(rng, SIGNS))
    if "grime" in features:
        cells = (sheet.height / 3, sheet.width / 1.2)
        dirt = noise(rng, (int(sheet.height * 8) + 2, int(sheet.width * 8) + 2), cells, 4)
        sheet.image = shaded(sheet.image, np.minimum(1.02 - 0.09 * dirt, 1.03))

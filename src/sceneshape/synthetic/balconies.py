"""Balconies that stand out from a wall."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array
from sceneshape.perception.percept import Region
from sceneshape.synthetic.design import PAINTS, Design, Opening
from sceneshape.synthetic.fences import draw_railing
from sceneshape.synthetic.fronts import IRON
from sceneshape.synthetic.paint import dim, pick, tint
from sceneshape.synthetic.stage import BOX, UP, Stage, Thing

GROUP = -4
SLAB, RAILING = 0.18, 1.0  # heights in metres
MOST = 20  # on one wall: with more, each storey's are joined into one


def draw_balconies(
    stage: Stage,
    rng: Generator,
    design: Design,
    wall: int,
    corner: Array,
    along: Array,
    openings: list[Opening],
) -> None:
    """Put balconies under some windows of a flat wall, given its bottom left corner."""
    upper = [o for o in openings if o.kind == "window" and o.storey]
    columns = sorted({opening.x0 for opening in upper})
    step, storey_step = pick(rng, (1, 2, 2, 3, 4)), pick(rng, (1, 1, 1, 2, 3))
    columns = columns[len(columns) // 2 % step :: step]
    chosen = [o for o in upper if o.x0 in columns and (o.storey - 1) % storey_step == 0]
    spans = [(o.x0 - 0.4, o.x1 + 0.4, o.y0 - design.sill) for o in chosen]
    if len(spans) > MOST or rng.random() < 0.25:
        levels = sorted({y for _, _, y in spans})
        rows = [np.array([span for span in spans if span[2] == y]) for y in levels]
        spans = [(row[:, 0].min(), row[:, 1].max(), row[0, 2]) for row in rows]
    normal, reach = np.cross(along, UP), rng.uniform(0.5, 1.5)
    panel = tint(rng, (design.wall, design.trim, design.trim, (130, 156, 164), *PAINTS[:3]))
    colour = IRON if design.balcony == "bars" else panel
    for x0, x1, y in spans:
        start = corner + x0 * along + (y - SLAB) * UP + reach * normal
        across, back, _ = edges = np.array([(x1 - x0) * along, -reach * normal, SLAB * UP])
        hull = start + BOX @ [across, back, (SLAB + RAILING) * UP]
        stage.shadows.cast(hull[[0, 4, 6, 2]])
        if not stage.canvas.in_view(hull):
            continue
        owner = stage.add_flat(Region.WALL, corner, normal, wall)
        samples = stage.box(start, edges, owner, (design.trim, design.trim, dim(design.trim, 0.6)))
        for offset, side in ((0, across), (0, back), (across, back)):
            foot = start + offset + SLAB * UP
            samples += draw_railing(stage, owner, foot, side, RAILING, design.balcony, colour)
        size = (x1 - x0, SLAB + RAILING)
        stage.things.append(
            Thing("balcony", owner, GROUP, hull, None, hull.mean(axis=0), normal, size, 0, samples)
        )

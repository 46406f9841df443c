"""Drawing a whole building, and the plain houses of a street that is not varied."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import unit
from sceneshape.synthetic.buildings import PARAPET, Block, Building, Roof, ridge
from sceneshape.synthetic.design import Design
from sceneshape.synthetic.paint import dim, pick, tint
from sceneshape.synthetic.plan import Plot
from sceneshape.synthetic.roofs import COVERINGS, draw_slope, draw_top, slopes
from sceneshape.synthetic.stage import Stage, Terrain, at_height
from sceneshape.synthetic.walls import Mason

# "fronted" is a gable roof whose gable faces the street.
ROOFS = ("flat", "flat", "gable", "gable", "gable", "fronted", "hip", "mansard", "mansard")


def draw_building(stage: Stage, rng: Generator, building: Building, id: int) -> None:
    """Draw a building that is given in the level frame."""
    first = len(stage.canvas.owners)
    streams = [rng] if len(building.blocks) == 1 else rng.spawn(len(building.blocks))
    for block, own in zip(building.blocks, streams, strict=True):
        _draw_block(stage, own, block, tuple(b for b in building.blocks if b is not block))
    stage.building_faces[id] = slice(first, len(stage.canvas.owners))


def _draw_block(stage: Stage, rng: Generator, block: Block, others: tuple[Block, ...]) -> None:
    plot, outline = block.plot, block.plot.outline
    mason = Mason(stage, rng, block.design, block.storeys, block.floor, block.eaves, others)
    top = at_height(block.roof.top, block.eaves + block.roof.rise)
    if plot.front > 2:
        mason.wall(outline[: plot.front], glazed=True)
    for i, slope in enumerate(slopes(block)):
        ends = [i, (i + 1) % len(outline)]
        if (plot.front == 2 or i >= plot.front - 1) and not np.allclose(*outline[ends]):
            gabled = slope is None and block.roof.kind != "flat"
            mason.wall(outline[ends], plot.free or i == 0, top[ends] if gabled else None)
        if slope is not None:
            draw_slope(stage, rng, block, slope)
    draw_top(stage, rng, block)


def plain_house(rng: Generator, terrain: Terrain, plot: Plot, storeys: int) -> Building:
    design, outline = Design.draw(rng), plot.outline
    floor = float(terrain.lift(outline if plot.free else outline[: plot.front])[:, 2].max())
    storeys += 3 * (design.material == "glass")
    kind = "flat" if plot.front > 2 or design.material == "glass" else pick(rng, ROOFS)
    covering = pick(
        rng, ("slates", "sheets") if kind == "mansard" else ("tiles", "tiles", "slates")
    )
    roof = Roof("flat", outline, 0.0, covering, tint(rng, COVERINGS[covering]))
    if kind != "flat":
        width, depth = np.linalg.norm(outline[[1, 3]] - outline[0], axis=1).tolist()
        slope = np.tan(np.radians(rng.uniform(33, 52)))
        u, v, rise = {
            "gable": (0, 0.5, slope * depth / 2),
            "fronted": (0.5, 0, min(slope * width / 2, 6)),
            "hip": (min(depth / width / 2, 0.45), 0.5, slope * depth / 2),
            "mansard": (1.3 / width * plot.free, 1.3 / depth, rng.uniform(2.6, 3.6)),
        }[kind]
        kind = "gable" if kind == "fronted" else kind
        roof = replace(roof, kind=kind, top=ridge(outline, u, v), rise=rise)
    block = Block(plot, design, storeys, floor, floor + design.floor(storeys) + PARAPET, roof)
    return Building((block,), float(terrain.lift(outline)[:, 2].mean()))


def draw_garden_wall(stage: Stage, rng: Generator, house: Block) -> None:
    outline, design = house.plot.outline, house.design
    ends = outline[:2] + house.plot.garden * unit(outline[0] - outline[3])
    masonry = replace(design, wall=dim(design.wall, 0.85), features=frozenset())
    height = stage.terrain.lift(ends)[:, 2].max() + rng.uniform(1, 2)
    Mason(stage, rng, masonry, 0, height - 1.2, height).wall(ends, glazed=False)

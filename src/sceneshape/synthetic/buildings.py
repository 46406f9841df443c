"""Buildings as plain data: blocks with level eaves, each under a roof."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.synthetic.design import Design
from sceneshape.synthetic.paint import Colour
from sceneshape.synthetic.plan import Plot

PARAPET = 0.35  # metres of wall above the top storey


@dataclass(frozen=True, eq=False)
class Roof:
    kind: str  # flat, shed, gable, hip, mansard or cone
    top: Array  # (N, 2) for each corner of the block, the point of the ridge above it
    rise: float  # metres from the eaves to the ridge
    covering: str
    colour: Colour
    overhang: float = 0.0  # metres past the walls, at the eaves
    verge: float = 0.0  # and at a gable
    dormer_step: float = 0.0  # metres between dormers; 0 for none
    chimneys: int = 0


@dataclass(frozen=True, eq=False)
class Block:
    plot: Plot
    design: Design
    storeys: int
    floor: float  # the heights of the ground floor and of the eaves
    eaves: float
    roof: Roof


@dataclass(frozen=True, eq=False)
class Building:
    """A main block, then its bays, wings and turrets. Its measures are the main block's."""

    blocks: tuple[Block, ...]
    base: float  # the mean height of the ground round it

    @cached_property
    def footprint(self) -> shapely.Polygon:
        outlines = [shapely.Polygon(block.plot.outline).buffer(0) for block in self.blocks]
        return shapely.union_all(outlines)

    @property
    def height_m(self) -> float:
        """From the base to the eaves, or to a parapet's top."""
        return self.blocks[0].eaves - self.base

    @property
    def ridge_m(self) -> float:
        return self.height_m + self.blocks[0].roof.rise

    @property
    def storeys(self) -> int:
        return self.blocks[0].storeys

    @property
    def roof(self) -> str:
        return self.blocks[0].roof.kind

    def moved(self, place: Callable[[Array], Array], lift: float) -> Building:
        """The same building in a frame where plan points are `place`d and heights gain `lift`."""
        blocks = (
            replace(
                block,
                plot=replace(block.plot, outline=place(block.plot.outline)),
                floor=block.floor + lift,
                eaves=block.eaves + lift,
                roof=replace(block.roof, top=place(block.roof.top)),
            )
            for block in self.blocks
        )
        return Building(tuple(blocks), self.base + lift)


def ridge(outline: Array, u: float, v: float) -> Array:
    """A roof's top (4, 2), drawn in from a parallelogram by shares of its width and depth."""
    a, b, _, d = outline
    return np.asarray(
        a + np.array([[u, v], [1 - u, v], [1 - u, 1 - v], [u, 1 - v]]) @ [b - a, d - a]
    )

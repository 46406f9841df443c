"""The design of a house front, and where its openings lie.

A front is measured in metres from its bottom left corner.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sceneshape.core.sizes import HEIGHTS, STOREY
from sceneshape.synthetic.paint import Colour, pick, tint

GRID = 0.05  # metres: openings lie on this grid, and so on the borders of texels
PLASTERS = (
    (232, 218, 186), (226, 196, 140), (222, 222, 214), (216, 166, 134), (176, 194, 200),
    (236, 230, 214), (190, 200, 172), (208, 150, 128), (186, 182, 174), (228, 204, 176),
)  # fmt: skip
MATERIALS = {
    "plaster": PLASTERS,
    "brick": ((158, 88, 66), (134, 76, 62), (178, 116, 82), (190, 164, 120), (104, 72, 62)),
    "stone": ((208, 194, 166), (176, 170, 158), (196, 172, 138), (150, 146, 140)),
    "glass": ((150, 156, 162), (62, 68, 76), (204, 206, 204)),
}
TRIMS = ((240, 238, 230), (232, 224, 204), (206, 200, 188))
FRAMES = ((240, 240, 236),) * 4 + ((84, 58, 40), (52, 54, 58), (170, 172, 174))
PAINTS = ((52, 92, 70), (62, 86, 124), (120, 44, 40), (96, 66, 44), (44, 46, 52), (150, 160, 160))


class Opening(NamedTuple):
    kind: str  # "window", "shop" or "door"
    x0: float
    y0: float
    x1: float
    y1: float
    storey: int


def snap(metres: float) -> float:
    return round(metres / GRID) * GRID


@dataclass(frozen=True)
class Design:
    """What the fronts of one house share."""

    material: str
    wall: Colour
    trim: Colour
    frame: Colour
    paint: Colour  # of doors, shutters and signs
    storey: float  # metres
    ground_storey: float
    bay: float
    window: tuple[float, float]  # width and height
    sill: float
    door: float  # its height; 0 for a block without one
    panes: tuple[int, int]  # across and up
    recess: float
    surround: float  # the width of the trim around a window
    features: frozenset[str]
    varied: bool = False  # whether it is a town's, with free fenestration and ornaments
    gloss: float = 0.0  # the share of the sky that its glass mirrors; 0 leaves it to chance
    glass: Colour = (1, 1, 1)  # the gains of its tint
    blank: float = 0.0  # the share of bays without openings
    balcony: str = ""  # the railing of balconies that stand out from the wall, if it has any

    @classmethod
    def draw(cls, rng: Generator) -> Design:
        material = pick(rng, ("plaster",) * 7 + ("brick",) * 3 + ("stone",) * 3 + ("glass",))
        storey = snap(np.clip(STOREY.metres * rng.lognormal(0, 0.11), 2.7, 4.4))
        height = np.clip(
            HEIGHTS["window"].metres * rng.lognormal(0, 0.14) * storey / 3.2, 1, storey - 1
        )
        width = np.clip(height * rng.lognormal(-0.42, 0.22), 0.75, 2.3)
        chances = {"arches": 0.15, "shutters": 0.3 * (width < 1.3), "balconies": 0.22, "shops": 0.4}
        chances |= {"bands": 0.55, "lintels": 0.4, "rustication": 0.4, "pipe": 0.5}
        features = frozenset(name for name, chance in chances.items() if rng.random() < chance)
        bay = max(width + rng.uniform(0.9, 1.9), 2.2 * width * ("shutters" in features))
        sill, recess = min(0.95, storey - height - 0.55), rng.uniform(0.06, 0.24)
        surround = pick(rng, (0, 0, 0.1, 0.15, 0.2))
        panes = pick(rng, ((2, 1), (2, 2), (2, 2), (2, 3), (1, 2), (3, 2), (1, 1), (3, 4)))
        if material == "glass":
            bay, features, panes = rng.uniform(1.5, 2.8), features & {"shops"}, (1, 1)
            width, height, sill, recess, surround = bay - 0.25, storey - 0.9, 0.6, 0.04, 0
        ground = snap(storey + rng.uniform(0.1, 0.5) + 0.4 * ("shops" in features))
        door = snap(np.clip(HEIGHTS["door"].metres * rng.lognormal(0, 0.1), 2, ground - 0.5))
        wall, trim, frame, paint = (
            tint(rng, palette, 0.05) for palette in (MATERIALS[material], TRIMS, FRAMES, PAINTS)
        )
        window = snap(width), snap(height)
        return cls(
            material, wall, trim, frame, paint, storey, ground, snap(bay), window, snap(sill),
            door, panes, recess, surround, features,
        )  # fmt: skip

    def floor(self, storey: int) -> float:
        """The height of a storey's floor above the ground floor."""
        return self.ground_storey + (storey - 1) * self.storey if storey else 0.0

    def openings(
        self,
        rng: Generator,
        width: float,
        storeys: int,
        floor: float,
        ground: Callable[[float], float],
    ) -> list[Opening]:
        """The openings of a front, given the heights of its floor and of the ground along it."""
        bays = int((width - 0.3) / self.bay)
        wide, high = self.window
        entrance = int(rng.integers(6))
        found = []
        for bay in range(bays):
            middle = width / 2 + (bay - (bays - 1) / 2) * self.bay
            for storey in range(storeys):
                kind, w, y, h = "window", wide, floor + self.floor(storey) + self.sill, high
                if storey == 0 and bay % 6 == entrance % bays:
                    kind, y = "door", snap(ground(middle) + 0.1)
                    w, h = snap(self.door / 2), self.door
                elif storey == 0 and "shops" in self.features:
                    kind, w, y, h = "shop", self.bay - 0.5, floor + 0.5, self.ground_storey - 1.5
                x = snap(middle - w / 2)
                found.append(Opening(kind, x, y, x + w, y + h, storey))
        return found

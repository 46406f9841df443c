"""What a sheet is made of. Coordinates are metres at full size, with y up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array

Align = Literal["left", "centre", "right"]

LETTERING = 1.8  # millimetres on paper: the height of ordinary capitals
LETTER_WIDTH = 0.8  # of a digit, as a share of that height
DASHES = (1.4, 0.8)  # millimetres drawn and left out
TICK, GAP = 1.6, 0.7  # millimetres: a dimension's stroke, and the space under its text


class Layer(NamedTuple):
    weight: float  # millimetres
    ink: str = "#000000"
    fill: str | None = None  # of its closed lines


LAYERS = {  # in the order of drawing
    "ROOFS": Layer(0.25, fill="#e4e1dd"),
    "BEYOND": Layer(0.18, "#555555"),  # other walls of the building, with their openings
    "WALLS": Layer(0.5, fill="#fbf9f4"),
    "LEVELS": Layer(0.13, "#8a8a8a"),
    "WINDOWS": Layer(0.25, fill="#dbe8f1"),
    "DOORS": Layer(0.25, fill="#e7d9c6"),
    "INSTALLATIONS": Layer(0.25),  # balconies and dormers
    "GROUND": Layer(0.7),
    "PLAN": Layer(0.5),
    "PLAN-DETAIL": Layer(0.18, "#555555"),
    "DIMENSIONS": Layer(0.13),
    "SHEET": Layer(0.18),
    "TEXT": Layer(0.18),
}


class Line(NamedTuple):
    layer: str
    points: Array  # (N, 2)
    closed: bool = False
    dashed: bool = False
    holes: tuple[Array, ...] = ()


class Text(NamedTuple):
    text: str
    at: Array  # (2,) on its baseline
    size: float = LETTERING  # millimetres on paper
    align: Align = "left"
    angle_deg: float = 0.0
    layer: str = "TEXT"


class Dimension(NamedTuple):
    """The distance between two points, on a line that lies `offset` metres to their left."""

    start: Array
    end: Array
    offset: float
    note: str = ""  # follows the number


@dataclass(eq=False)
class Sheet:
    name: str  # "elevation-03"
    scale: int  # 100 for 1:100
    size: tuple[float, float]  # millimetres
    corner: Array  # (2,) where the paper's bottom left lies
    lines: list[Line] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    dimensions: list[Dimension] = field(default_factory=list)

    @property
    def mm(self) -> float:
        """The metres that a millimetre on paper stands for."""
        return self.scale / 1000

    def paper(self, points: ArrayLike) -> Array:
        """The coordinates of points (..., 2) in millimetres from the paper's bottom left."""
        return np.asarray(self.corner + self.mm * np.asarray(points))

    def line(self, layer: str, points: ArrayLike, dashed: bool = False) -> None:
        self.lines.append(Line(layer, np.asarray(points, float), dashed=dashed))

    def shape(self, layer: str, shape: shapely.Geometry, dashed: bool = False) -> None:
        for polygon in shapely.get_parts(shape):
            outer, *holes = (shapely.get_coordinates(r)[:-1] for r in shapely.get_rings(polygon))
            self.lines.append(Line(layer, outer, True, dashed, tuple(holes)))

    def text(
        self, text: str, at: ArrayLike, size: float = LETTERING, align: Align = "left"
    ) -> None:
        self.texts.append(Text(text, np.asarray(at, float), size, align))

"""The flat polygons of which solids and the ground are made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from sceneshape.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Face:
    kind: Literal["wall", "roof", "floor", "ground"]
    surface: int  # the id of its wall, roof or ground; a floor has that of its block's roof
    normal: Array  # (3,) outward, in the world
    ring: Array  # (N, 3) anticlockwise from outside; the first point is not repeated
    holes: tuple[Array, ...] = ()  # courtyards, clockwise

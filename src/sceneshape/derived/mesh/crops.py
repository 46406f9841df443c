"""The tiles and colours of parts that have no flat picture."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.atlas import Tile
from sceneshape.derived.texturing.sources import Sight, Source, skylike, typical

BARK = Tile.plain(np.array([82, 70, 58]))
GREY, TWIGS = np.full(3, 128.0), np.array([115.0, 105, 90])


def crop_tile(source: Source, part: int, porous: bool) -> tuple[Tile, Array, Array, Array]:
    """The box round a part: its tile, its corner and size in the photo, and its colour."""
    low, high = np.reshape(source.scene.parts[part].outline.bounds, (2, 2))
    size, colour = np.maximum(high - low, 1), part_colour(source, part, porous)
    sight = Sight(source, part, lambda at: low + at * size, size, size.prod())
    return Tile.of([sight], colour, porous), low, size, colour


def part_colour(source: Source, part: int, porous: bool = False) -> Array:
    colours = source.colours([part])
    colour = typical(colours[~skylike(colours)] if porous else colours)
    return (TWIGS if porous else GREY) if colour is None else colour

"""A facade seen straight on, without what stands before it."""

from __future__ import annotations

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.outlines import fill
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.texturing.sources import plain_colour, sights_of, source_of
from sceneshape.derived.texturing.walls import PLASTER, clean_wall, opening_boxes

OUTSIDE, FILLED = 128, 255  # the mask's values; it is 0 where the photo shows the wall


def facade_picture(wall: Elevation, pixels_per_metre: float) -> tuple[Array, Array]:
    """The (H, W, 3) picture from the top left of its region's bounds, and its (H, W) mask.

    It is black where there is no wall, and where the photo ends.
    """
    left, bottom, right, top = wall.region.bounds
    size = np.ceil(np.array([right - left, top - bottom]) * pixels_per_metre)
    metres, sources, id = size / pixels_per_metre, [source_of(wall.scene)], wall.surface.id

    def points(at: Array) -> Array:
        return wall.scene.pose.to_world(wall.chart.points((left, top) + at * metres * (1, -1)))

    bounds = left, top - metres[1], left + metres[0], top
    boxes = opening_boxes([opening.box for opening in wall.openings], bounds)
    plain = plain_colour(sources, [id])
    sights, (width, height) = sights_of(sources, id, points), size.astype(int).tolist()
    pixels, seen = clean_wall(
        sights, width, height, metres, boxes, PLASTER if plain is None else plain
    )
    inside = np.zeros_like(seen)
    fill(
        inside,
        shapely.transform(wall.region, lambda uv: (uv - (left, top)) * (1, -1)),
        1,
        (pixels_per_metre,) * 2,
    )
    pixels *= inside[..., None]
    return pixels, np.where(inside, np.uint8(FILLED) - seen, np.uint8(OUTSIDE))

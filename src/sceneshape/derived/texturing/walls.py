"""A wall's picture: rectified, and without what stands before it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.texturing.filling import banded, paint, shrunk
from sceneshape.derived.texturing.repeats import fill_from_repeats
from sceneshape.derived.texturing.sources import (
    Mapping,
    Sight,
    Source,
    mosaic,
    plain_colour,
    sights_of,
    source_of,
)
from sceneshape.model.building import Building
from sceneshape.model.opening import Box
from sceneshape.model.wall import Wall

PLASTER = np.array([190.0, 185, 175])  # if no wall is seen
GLASS = (55, 62, 70)
SURROUND = 0.25  # metres round an opening that are copied with it
TWIN = 0.15  # the share by which the sides of two openings of one kind may differ
WHOLE = 0.9  # an opening of which this share is seen can stand for its twins
LEAST_SEEN = 2500  # pixels of a picture: fewer hold no repeats worth copying
LEAST_GAP = 0.01  # the share of a picture under which what is hidden needs no repeats


@dataclass(frozen=True, eq=False)
class WallPicture:
    pixels: Array  # (H, W, 3) uint8 RGB
    filled: Array  # (H, W) bool: true where no photo shows the wall, so that the picture is a guess
    bounds: Box  # in the wall's own coordinates


def wall_picture(
    scenes: Sequence[Reconstruction],
    building: Building,
    wall: Wall,
    pixels_per_metre: float,
    bounds: Box | None = None,
) -> WallPicture:
    """A wall of the site that the scenes share, or the part of it within `bounds`.

    The photo that shows it best comes first, and the others show what that hides. The rest is
    filled from the wall's own repeats, or else with its plain material. The bounds grow to the
    right and downward to whole pixels.
    """
    sources = [source_of(scene) for scene in scenes]
    left, bottom, right, top = bounds or wall_bounds(building, wall)
    width, height = (
        max(int(np.ceil(side * pixels_per_metre - 1e-6)), 1)
        for side in (right - left, top - bottom)
    )
    bounds = left, top - height / pixels_per_metre, left + width / pixels_per_metre, top
    sights = sights_of(sources, wall.id, wall_points(building, wall, bounds))
    plain = wall_colour(sources, building, wall)
    boxes = opening_boxes([opening.box for opening in wall.openings], bounds)
    pixels, seen = clean_wall(
        sights, width, height, np.subtract(bounds[2:], bounds[:2]), boxes, plain
    )
    return WallPicture(pixels, seen == 0, bounds)


def wall_bounds(building: Building, wall: Wall) -> Box:
    """The box round a whole wall, with its gable."""
    block = next(block for block in building.blocks if wall in block.walls)
    tops = block.top(wall.path) if wall.turn else block.profile(wall.start, wall.end)[:, 2]
    return 0.0, block.base, wall.length, float(tops.max())


def wall_points(building: Building, wall: Wall, bounds: Box, offset: float = 0.0) -> Mapping:
    """The world's points of a picture of `bounds`, which stands `offset` metres before a wall."""
    left, bottom, right, top = bounds

    def points(at: Array) -> Array:
        uv = (left, top) + at * (right - left, bottom - top)
        places = building.points(wall, uv)
        places[..., :2] += offset * wall.normals(uv[..., 0]) if offset else 0
        return places

    if wall.turn:
        return points
    corner, *ends = points(np.array([[0, 0], [1, 0], [0, 1.0]]))
    return lambda at: corner + at @ (ends - corner)


def wall_colour(sources: Sequence[Source], building: Building, wall: Wall | None = None) -> Array:
    """The plain material of a wall. If it is not seen, that of its building, or of the street."""
    street = [each for other in sources[0].scene.buildings for each in other.walls]
    for walls in ([wall] if wall else [], building.walls, street):
        if (colour := plain_colour(sources, [each.id for each in walls])) is not None:
            return colour
    return PLASTER


def opening_boxes(boxes: Sequence[Box], bounds: Box) -> Array:
    """Boxes of a wall as (N, 4) x0, y0, x1, y1 in a picture of `bounds`, from 0 to 1."""
    left, bottom, right, top = bounds
    corners = np.reshape(boxes, (-1, 4))[:, [0, 3, 2, 1]] - (left, top) * 2
    return np.asarray(corners / ((right - left, bottom - top) * 2))


def clean_wall(
    sights: Sequence[Sight], width: int, height: int, metres: Array, boxes: Array, plain: Array
) -> tuple[Array, Array]:
    """A picture `metres` wide and high with `opening_boxes`, and the uint8 mask of what is seen."""
    if sights:
        image, seen = mosaic(sights, width, height)
    else:
        image, seen = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.uint8)
    hidden = seen.size - cv2.countNonZero(seen)
    if not hidden:
        return image, seen
    boxes = np.rint(boxes * ((width, height) * 2)).astype(int)
    blank = seen.copy()
    for x0, y0, x1, y1 in boxes.clip(0).tolist():
        blank[y0:y1, x0:x1] = 0
    smooth = banded(*shrunk(image, blank), plain)
    paint(image, ~seen, smooth)
    known = seen.copy()
    _copy_twins(image, known, boxes, (SURROUND * np.divide((width, height), metres)).astype(int))
    if hidden > LEAST_GAP * seen.size and seen.size - hidden > LEAST_SEEN:
        fill_from_repeats(image, known, smooth, metres)
    return image, seen


def _copy_twins(image: Array, known: Array, boxes: Array, margin: Array) -> None:
    """Paint each hidden opening as the nearest of its size that is seen, or else plain."""
    limits = np.tile(known.shape[::-1], 2)
    inside = boxes.clip(0, limits)
    x0, y0, x1, y1 = inside.T
    counts = [np.count_nonzero(known[b:d, a:c]) for a, b, c, d in inside.tolist()]
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    shares = counts / sizes.prod(axis=1)
    for row in np.flatnonzero((shares < WHOLE) & (x1 > x0) & (y1 > y0)):
        twins = np.flatnonzero((shares >= WHOLE) & (abs(sizes / sizes[row] - 1) < TWIN).all(axis=1))
        if not len(twins):
            own = np.s_[y0[row] : y1[row], x0[row] : x1[row]]
            image[own][known[own] == 0] = (
                cv2.mean(image[own], known[own])[:3] if shares[row] else GLASS
            )
            known[own] |= np.uint8(0 if shares[row] else 255)  # repeats may do better
            continue
        offsets = (boxes[twins] - boxes[row]).reshape(-1, 2, 2).sum(axis=1) // 2
        offset = offsets[(abs(offsets) @ [1, 3] + (1 - shares[twins]) * 10 * limits[0]).argmin()]
        low = np.maximum(inside[row, :2] - margin, np.maximum(-offset, 0))
        high = np.minimum(inside[row, 2:] + margin, limits[:2] - np.maximum(offset, 0))
        if (high > low).all():
            to, of = (
                np.s_[y : y + high[1] - low[1], x : x + high[0] - low[0]]
                for x, y in (low, low + offset)
            )
            cv2.copyTo(image[of].copy(), np.asarray(known[of] & ~known[to], np.uint8), image[to])
            known[to] |= known[of]

"""A wall's picture: rectified, and without what stands before it."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.filling import banded, paint, shrunk, upright
from sceneshape.derived.texturing.remnants import without_remnants
from sceneshape.derived.texturing.repeats import fill_from_repeats
from sceneshape.derived.texturing.sources import (
    Mapping,
    Sight,
    Source,
    mosaic,
    plain_colour,
)
from sceneshape.model.building import Building
from sceneshape.model.opening import Box
from sceneshape.model.wall import Wall

PLASTER = np.array([190.0, 185, 175])  # if no wall is seen
GLASS = (55, 62, 70)
SURROUND = 0.1  # of its size, round an opening, that is copied with it
WHOLE = 0.9  # an opening of which this share is seen can stand for others
TWINS = 3  # so many of those, of one size, are compared
LOOK_SIDE = 8  # pixels of the pictures that are compared
HIDDEN = 0.35  # and one of which less is seen may need them
PAINTED = 0.5  # of its twin's contrast with the wall: with this much, an opening has been painted
PIERS = 0.5  # metres over which what is upright fades, below the last row that is seen
LEAST_SEEN = 2500  # pixels of a picture: fewer hold no repeats worth copying
COVER_SIDE = 128  # at most, of the picture in which the colours before a wall are counted
MOST_GUESSED = 1 << 20  # pixels: a larger picture is filled from a smaller copy
LEAST_GAP = 0.01  # the share of a picture under which what is hidden needs no repeats


def wall_bounds(building: Building, wall: Wall) -> Box:
    """The box round a whole wall, with its gable."""
    block = building.block_of(wall)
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
    if cv2.countNonZero(seen) == seen.size:
        return image, seen
    step = -(-max(width, height) // COVER_SIDE)
    size = -(-width // step), -(-height // step)
    covered = sights[0].covered(*size) if sights else seen[:1, :1]
    erased = sights[0].erased(*size) if sights else seen[:1, :1]
    factor = int(np.ceil((seen.size / MOST_GUESSED) ** 0.5))
    if factor == 1:
        return image, _fill(image, seen, covered, erased, metres, boxes, plain)
    size = -(-width // factor), -(-height // factor)
    small, whole = cv2.resize(image, size), (cv2.resize(seen, size) == 255) * np.uint8(255)
    remnants = whole & ~_fill(small, whole, covered, erased, metres, boxes, plain)
    seen &= ~cv2.resize(remnants, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    paint(image, ~seen, small)
    return image, seen


def _fill(
    image: Array,
    seen: Array,
    covered: Array,
    erased: Array,
    metres: Array,
    boxes: Array,
    plain: Array,
) -> Array:
    """Paint what `seen` lacks, and the remnants beside it. Returns the mask of what is left.

    `covered` and `erased` are small masks. What was erased is plain wall.
    """
    seen = without_remnants(image, seen, covered)
    (height, width), hidden = seen.shape, seen.size - cv2.countNonZero(seen)
    boxes = np.rint(boxes * ((width, height) * 2)).astype(int)
    blank = seen.copy()
    for x0, y0, x1, y1 in boxes.clip(0).tolist():
        blank[y0:y1, x0:x1] = 0
    smooth = banded(*shrunk(image, blank), plain)
    paint(image, ~seen, upright(*shrunk(image, seen), smooth, PIERS * len(smooth) / metres[1]))
    sure = seen
    if hidden > LEAST_GAP * seen.size and seen.size - hidden > LEAST_SEEN:
        sure = fill_from_repeats(image, seen, smooth, metres)
    if erased.any():
        paint(
            image,
            cv2.resize(erased, (width, height), interpolation=cv2.INTER_NEAREST) & ~seen,
            smooth,
        )
    _paint_openings(image, seen, sure, boxes.clip(0, (width, height) * 2), smooth)
    return seen


def _paint_openings(image: Array, seen: Array, sure: Array, boxes: Array, smooth: Array) -> None:
    """Paint each hidden opening that no repeat gave whole, as a seen one like it, or as glass.

    `sure` is `seen` with what the repeats gave.
    """
    boxes = boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
    sizes, limits = boxes[:, 2:] - boxes[:, :2], np.array(seen.shape[::-1])
    shares = [cv2.countNonZero(seen[_within(box)]) for box in boxes] / sizes.prod(axis=1)
    cells = ((boxes[:, :2] + sizes / 2) / limits * smooth.shape[1::-1]).astype(int)
    twins = np.flatnonzero(shares >= WHOLE)

    def contrast(row: int) -> float:
        wall = smooth[cells[row, 1], cells[row, 0]]
        return float(abs(image[_within(boxes[row])][::2, ::2] - wall).mean())

    for row in np.flatnonzero(shares < HIDDEN).tolist():
        own = _within(boxes[row])
        if not len(twins):
            if not shares[row]:
                image[own] = GLASS
            continue
        apart = abs(boxes[twins] - boxes[row])[:, :2] / limits @ [0.1, 0.3]
        unlike = abs(np.log(sizes[twins] / sizes[row])).sum(axis=1) + apart
        kind = twins[np.argsort(unlike)]
        kind = kind[abs(sizes[kind] - sizes[kind[0]]).max(axis=1) <= 1][:TWINS]
        twin = kind[_most_usual(image, boxes[kind])]
        whole = cv2.countNonZero(sure[own]) >= WHOLE * sizes[row].prod()
        if not whole or contrast(row) < PAINTED * contrast(twin):
            to, of = (
                _within((boxes[k] + SURROUND * np.r_[-sizes[k], sizes[k]]).round().clip(0))
                for k in (row, twin)
            )
            cv2.copyTo(cv2.resize(image[of], seen[to].shape[::-1]), ~seen[to], image[to])


def _most_usual(image: Array, boxes: Array) -> int:
    """Which of the boxes looks most like the others: a sign may pass for one window of a kind."""
    crops, size = (image[_within(box)] for box in boxes), (LOOK_SIDE, LOOK_SIDE)
    looks = np.array([cv2.resize(crop, size, interpolation=cv2.INTER_AREA) for crop in crops], int)
    return int(abs(looks[:, None] - looks).sum(axis=(1, 2, 3, 4)).argmin())


def _within(box: Array) -> tuple[slice, slice]:
    x0, y0, x1, y1 = map(int, box)
    return np.s_[y0:y1, x0:x1]

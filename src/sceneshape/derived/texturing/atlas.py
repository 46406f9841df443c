"""The model's one texture: all its tiles, on shelves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.filling import fill_smoothly
from sceneshape.derived.texturing.leaves import leaves_only
from sceneshape.derived.texturing.sources import Sight, mosaic

SOURCE_SIDE = 2560  # the photo is halved until it is no larger
ATLAS_SIDE = 4096  # the largest texture that every viewer takes
ATLAS_OVER_PHOTO = 3.0  # the most texels for each pixel
MARGIN = 4  # texels round a tile that repeat its edge. Sizes are multiples of it


@dataclass(frozen=True, eq=False)
class Tile:
    """A rectangle of texture, with coordinates from (0, 0) at its top left to (1, 1)."""

    size: Array  # (2,) its width and height at the photo's resolution
    paint: Callable[[int, int], Array]  # its (H, W, 3) uint8 picture, given a width and a height

    @classmethod
    def plain(cls, colour: Array) -> Tile:
        return cls(np.ones(2), lambda width, height: np.full((height, width, 3), colour, np.uint8))

    @classmethod
    def of(cls, sights: Sequence[Sight], plain: Array, porous: bool = False) -> Tile:
        """What the sights show, without the sky if it is `porous`. The rest fades to `plain`."""

        def paint(width: int, height: int) -> Array:
            image, seen = mosaic(sights, width, height)
            if porous:
                return leaves_only(image, seen, plain)
            fill_smoothly(image, seen, plain)
            return image

        return cls(sights[0].size, paint) if sights else cls.plain(plain)


def paint_atlas(
    tiles: Sequence[Tile], photo_sizes: Sequence[tuple[int, int]]
) -> tuple[Array, dict[Tile, Array]]:
    """The (H, W, 3) RGB texture, and each tile's (x, y, width, height) in it as shares."""
    shrink = 2 ** max(np.ceil(np.log2(np.max(photo_sizes) / SOURCE_SIDE)), 0)
    wanted = np.reshape([tile.size for tile in tiles], (-1, 2)) / shrink
    budget = ATLAS_OVER_PHOTO * np.prod(photo_sizes, axis=1).sum() / shrink**2
    corners, sizes, extent = _pack(wanted, min(budget, 0.8 * ATLAS_SIDE**2))
    atlas = np.zeros((extent[1], extent[0], 3), np.uint8)
    for tile, (x, y), (w, h) in zip(tiles, corners.tolist(), sizes.tolist(), strict=True):
        picture = tile.paint(w - 2 * MARGIN, h - 2 * MARGIN)
        place = atlas[y : y + h, x : x + w]
        cv2.copyMakeBorder(picture, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE, place)
    places = np.hstack([corners + MARGIN, sizes - 2 * MARGIN]) / np.tile(extent, 2)
    return atlas, dict(zip(tiles, places, strict=True))


def _pack(wanted: Array, budget: float) -> tuple[Array, Array, Array]:
    """Corners and sizes (N, 2), margins included, on shelves; and the size (2,) of the whole."""
    scale = min(np.sqrt(budget / max(wanted.prod(axis=1).sum(), 1)), 1)
    while True:
        inner = np.ceil(np.clip(wanted * scale, 1, ATLAS_SIDE - 2 * MARGIN) / MARGIN).astype(int)
        sizes = MARGIN * (inner + 2)
        width = max(sizes[:, 0].max(initial=MARGIN), int(1.2 * np.sqrt(sizes.prod(axis=1).sum())))
        corners, x, y, shelf = np.zeros_like(sizes), 0, 0, MARGIN
        for index in np.argsort(-sizes[:, 1], kind="stable"):
            if x + sizes[index, 0] > min(width, ATLAS_SIDE):
                x, y, shelf = 0, y + shelf, MARGIN
            corners[index] = x, y
            x, shelf = x + sizes[index, 0], max(shelf, sizes[index, 1])
        if y + shelf <= ATLAS_SIDE:
            return corners, sizes, (corners + sizes).max(axis=0, initial=MARGIN)
        scale *= 0.9

"""The model's one texture: every tile, cut from the photo, with what is hidden filled in."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.outlines import fill
from sceneshape.derived.mesh_sheets import Tile
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.warping import STEP, look_up, resample, sample_grid
from sceneshape.model.surface import Surface

SOURCE_SIDE = 2560  # the photo is halved until it is no larger
ATLAS_SIDE = 4096  # the largest texture that every viewer takes
ATLAS_OVER_PHOTO = 3.0  # the most texels for each pixel
MASK_SIDE = 512
FRINGE = 0.006  # share of the photo's long side by which an object may spill over its outline
LEAST_KNOWN = 0.1  # with less seen than this share of what is hidden, a tile's fill is plain
GREY = 128.0


def paint_atlas(
    scene: Reconstruction, tiles: Mapping[Tile, int]
) -> tuple[Array, dict[Tile, Array]]:
    """The (H, W, 3) RGB texture, and each tile's (x, y, width, height) in it as shares.

    `tiles` gives each tile's index in ``scene.parts``.
    """
    width, height = scene.photo.size
    halvings = max(int(np.ceil(np.log2(max(width, height) / SOURCE_SIDE))), 0)
    source = scene.photo.resized(max(width >> halvings, 1), max(height >> halvings, 1))
    wanted = np.reshape([tile.size for tile in tiles], (-1, 2)) / 2**halvings
    corners, sizes, extent = _pack(wanted, ATLAS_OVER_PHOTO * source[..., 0].size)

    painter = _Painter(scene, source)
    atlas = np.zeros((extent[1], extent[0], 3), np.uint8)
    for (tile, part), (x, y), (w, h) in zip(tiles.items(), corners, sizes, strict=True):
        atlas[y : y + h, x : x + w] = painter.paint(tile, part, w, h)
    places = np.hstack([corners + STEP, sizes - 2 * STEP]) / np.tile(extent, 2)
    return atlas, dict(zip(tiles, places, strict=True))


def _pack(wanted: Array, budget: float) -> tuple[Array, Array, Array]:
    """Corners and sizes (N, 2), margins included, on shelves; and the size (2,) of the whole."""
    scale = min(np.sqrt(budget / max(wanted.prod(axis=1).sum(), 1)), 1)
    while True:
        sizes = STEP * (np.ceil(np.clip(wanted * scale, 1, ATLAS_SIDE - 2 * STEP) / STEP) + 2)
        sizes = sizes.astype(int)
        width = max(sizes[:, 0].max(initial=STEP), int(1.2 * np.sqrt(sizes.prod(axis=1).sum())))
        corners, x, y, shelf = np.zeros_like(sizes), 0, 0, STEP
        for index in np.argsort(-sizes[:, 1], kind="stable"):
            if x + sizes[index, 0] > min(width, ATLAS_SIDE):
                x, y, shelf = 0, y + shelf, STEP
            corners[index] = x, y
            x, shelf = x + sizes[index, 0], max(shelf, sizes[index, 1])
        if y + shelf <= ATLAS_SIDE:
            return corners, sizes, (corners + sizes).max(axis=0, initial=STEP)
        scale *= 0.9


class _Painter:
    """Knows which part each pixel shows, and what covers it."""

    def __init__(self, scene: Reconstruction, source: Array) -> None:
        self.source, self.photo_size = source, scene.photo.size
        size = scene.fitted_size(MASK_SIDE)
        self.small = scene.photo.resized(*size)
        self.scale = (size[0] / scene.photo.size[0], size[1] / scene.photo.size[1])
        self.owner, cover = np.full((2, *size[::-1]), -1, np.int16)
        for index, part in enumerate(scene.parts):
            fill(self.owner, part.outline, index, self.scale)
            if not isinstance(part, Surface) or part.kind == "other":
                fill(cover, part.outline, index, self.scale)
        for thing in scene.objects:  # a hidden wall takes its colour from wall, not from glass
            if thing.accepted and thing.geometry is None:
                fill(self.owner, shapely.box(*thing.box), -1, self.scale)
        reach = 2 * round(FRINGE * max(size)) + 1
        grown = cv2.dilate(cover, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
        inner = cv2.erode(self.owner, np.ones((3, 3))) == cv2.dilate(self.owner, np.ones((3, 3)))
        self.labels = np.dstack([np.where(inner, self.owner, -1), grown]) + 1  # 0 for none

    def colour(self, part: int) -> Array:
        """The (3,) typical colour of what is seen of a part."""
        seen = self.small[self.owner == part]
        return np.median(seen[:: len(seen) // 500 + 1], axis=0) if len(seen) else np.full(3, GREY)

    def paint(self, tile: Tile, part: int, width: int, height: int) -> Array:
        if tile.pixels is None:
            return self.colour(part)
        grid = sample_grid(tile.pixels, width, height, STEP, margin=STEP)
        image = resample(self.source, grid, STEP, self.photo_size, cv2.BORDER_REPLICATE)
        cells = grid[1:-1, 1:-1] * np.array(self.scale, np.float32) - np.float32(0.5)
        labels = look_up(self.labels, cells, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT) - 1
        hidden = labels[..., 1] > part
        if hidden.any():
            known = (labels[..., 0] == part) & ~hidden
            colours = look_up(self.small, cells, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
            filled = (
                _continued(colours, known)
                if known.sum() > LEAST_KNOWN * hidden.sum()
                else np.tile(self.colour(part), (1, 1, 1))
            )
            mask = cv2.resize(hidden.astype(np.uint8) * 255, (width, height)) > 127
            patch = cv2.resize(filled.clip(0, 255).astype(np.uint8), (width, height))
            cv2.copyTo(patch, mask.view(np.uint8), image)
        return image


def _continued(colours: Array, known: Array) -> Array:
    """Colours (h, w, 3) in which rows, such as plinths and cornices, go on through the unknown."""
    weights = known.astype(np.float32)[..., None]
    weighted = np.dstack([colours * weights, weights])
    rows = _spread(cv2.reduce(weighted, 1, cv2.REDUCE_AVG))
    weighted[..., :3] -= rows * weights
    return np.asarray(rows + _spread(weighted))


def _spread(weighted: Array) -> Array:
    """Values (h, w, 3) everywhere, from values times weights with the weights as a last channel.

    Where the weights are low, the next coarser level of a pyramid makes up the rest.
    """
    height, width = weighted.shape[:2]
    values, weights = weighted[..., :3], weighted[..., 3:]
    if height == width == 1:
        return np.asarray(values / weights)
    half = cv2.resize(weighted, (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_AREA)
    coarser = cv2.resize(_spread(half), (width, height))
    sure = np.maximum(weights, 0.25)
    return np.asarray(values / sure + coarser * (1 - weights / sure))

"""Cells and their depths as a form and an outline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.core.forms import Relief
from sceneshape.core.outlines import trace
from sceneshape.estimation.cells import grown, nearest
from sceneshape.estimation.free.priors import Depth, pooled

MOST_NODES = 4000  # of all reliefs together, which keeps the mesh small
LEAST_SPACING, BLURRED_SPACING = 1.3, 6.0  # cells between nodes: for a user's map, and a guess
LEAST_CORE = 20  # cells
LEAST_ISLAND = 6  # cells, and as many for a hole


@dataclass(frozen=True, eq=False)
class Piece:
    """Some cells of the grid."""

    window: tuple[slice, slice]  # rows and columns that hold them
    mask: Array  # within the window
    core: Array  # those of them whose depth is their own, and not blurred with a neighbour's
    step: Array  # (2,) a cell's width and height in pixels

    @classmethod
    def of(cls, mask: Array, step: Array) -> Piece:
        """All cells of a mask of the whole grid, which has some."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        window = np.s_[y : y + height, x : x + width]
        return cls(window, mask[window], mask[window], step)

    @property
    def corner(self) -> Array:
        return np.array([self.window[1].start, self.window[0].start])

    @property
    def divisible(self) -> bool:
        """Whether each of its halves would have a core."""
        return all(np.count_nonzero(half.core) >= LEAST_CORE for half in self.halves())

    def halves(self) -> Iterator[Piece]:
        """The left and the right one."""
        (rows, columns), width = self.window, self.mask.shape[1]
        for start, stop in ((0, width // 2), (width // 2, width)):
            window = rows, slice(columns.start + start, columns.start + stop)
            yield Piece(window, self.mask[:, start:stop], self.core[:, start:stop], self.step)

    def spread(self, allowed: Array) -> Piece:
        """With the cells next to it that a mask of the whole grid allows."""
        rows, columns = (
            slice(max(span.start - 1, 0), min(span.stop + 1, size))
            for span, size in zip(self.window, allowed.shape, strict=True)
        )
        mask, core = np.zeros((2, *allowed[rows, columns].shape), bool)
        (x, y), (height, width) = self.corner - (columns.start, rows.start), self.mask.shape
        mask[y : y + height, x : x + width], core[y : y + height, x : x + width] = (
            self.mask,
            self.core,
        )
        return Piece((rows, columns), mask | grown(mask) & allowed[rows, columns], core, self.step)

    def outline(self) -> MultiPolygon:
        ends = (self.corner + np.array([(0, 0), self.mask.shape[::-1]])) * self.step
        return trace(self.mask, tuple(ends.ravel()), LEAST_ISLAND)


def relief(piece: Piece, depth: Depth, camera: Camera, leafy: bool = False) -> Relief:
    """Leaves face the camera, unless the depth is sharp enough to tell their slopes."""
    least = LEAST_SPACING if depth.sharp else BLURRED_SPACING
    spacing = max(np.sqrt(np.count_nonzero(depth.standing) / MOST_NODES), least)
    size = np.array(piece.mask.shape[::-1])
    logs, shares = pooled(
        depth.logs[piece.window], piece.core, max(round(1.5 * max(size) / spacing), 1)
    )
    shrink = np.divide(logs.shape[::-1], size)
    logs = nearest(logs, shares > 0)[0]
    logs = cv2.GaussianBlur(logs, (0, 0), spacing * shrink[0] / 4, borderType=cv2.BORDER_REPLICATE)

    rays = camera.rays((piece.corner + FLAT_PARTS * size) * piece.step)[:, :2]
    low, high, counts = rays.min(axis=0), rays.max(axis=0), np.ceil(size / spacing).astype(int) + 1
    grid = np.ones((counts[1], counts[0], 3))
    grid[..., :2] = low + np.indices(counts).T * ((high - low) / (counts - 1))
    places = ((camera.project(grid) / piece.step - piece.corner) * shrink - 0.5).astype(np.float32)
    nodes = cv2.remap(logs, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    depths, level = np.exp(nodes.astype(float)).round(3).clip(1e-3), camera.level[:2]
    facing = -unit(level @ grid.mean(axis=(0, 1))) @ level if leafy and not depth.sharp else None
    return Relief((*low.tolist(), *high.tolist()), depths, facing)

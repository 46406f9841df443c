"""Cells and their depths as a form and an outline."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Relief
from sceneshape.core.outlines import polygons, trace
from sceneshape.estimation.free.priors import Depth

MOST_NODES = 4000  # of all reliefs together, which keeps the mesh small
SHARP_SPACING, BLURRED_SPACING = 1.3, 5.0  # cells between nodes, at least
LEAST_ISLAND = 4  # cells


@dataclass(frozen=True, eq=False)
class Piece:
    """Some cells of the grid."""

    window: tuple[slice, slice]  # rows and columns that hold them
    mask: Array  # within the window
    core: Array  # those of them whose depth is their own, and not blurred with a neighbour's
    step: Array  # (2,) a cell's width and height in pixels

    @property
    def corner(self) -> Array:
        return np.array([self.window[1].start, self.window[0].start])

    def pixels(self, mask: Array) -> Array:
        """(n, 2) the centres of some cells of the window."""
        return np.asarray((np.argwhere(mask)[:, ::-1] + self.corner + 0.5) * self.step)

    def outline(self) -> MultiPolygon:
        bounds = np.r_[self.corner, self.corner + self.mask.shape[::-1]] * np.tile(self.step, 2)
        return polygons(trace(self.mask, tuple(bounds)), LEAST_ISLAND * self.step.prod())


def nearest(values: Array, known: Array) -> tuple[Array, Array]:
    """At each cell (h, w), the value of the nearest known cell, and the distance to it."""
    distances, labels = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known].take(np.asarray(labels, int) - 1), distances


def relief(piece: Piece, depth: Depth, camera: Camera) -> Relief:
    least = SHARP_SPACING if depth.sharp else BLURRED_SPACING
    spacing = max(np.sqrt(np.count_nonzero(depth.standing) / MOST_NODES), least)
    logs = nearest(depth.logs[piece.window], piece.core)[0]
    logs = cv2.GaussianBlur(logs, (0, 0), spacing / 3, borderType=cv2.BORDER_REPLICATE)

    shares = np.array([[x, y] for x in (0, 0.5, 1) for y in (0, 0.5, 1)])
    rays = camera.rays((piece.corner + shares * logs.shape[::-1]) * piece.step)[:, :2]
    low, high = rays.min(axis=0), rays.max(axis=0)
    counts = np.ceil(np.divide(logs.shape[::-1], spacing)).astype(int) + 1
    xs, ys = np.meshgrid(*map(np.linspace, low, high, counts))
    pixels = camera.project(np.stack([xs, ys, np.ones_like(xs)], axis=-1))
    places = (pixels / piece.step - piece.corner - 0.5).astype(np.float32)
    nodes = cv2.remap(logs, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return Relief((*low.tolist(), *high.tolist()), np.exp(nodes.astype(float)))

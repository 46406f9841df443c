"""What `label_shape` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.photo import Photo
from sceneshape.shape.curvature import Shape, merge_saddles

Source = Literal["photo", "depth", "normals"]


@dataclass(frozen=True, eq=False)
class ShapeMap:
    """A photo's surfaces, named by how they bend. Both grids cover the whole photo evenly."""

    photo: Photo
    source: Source  # what the labels come from
    label_grid: Array  # (h, w) uint8 values of `Shape`
    segment_grid: Array  # (h, w) int32 superpixel numbers; -1 where there is no label
    probabilities: Array  # (S, 8) of labels 1 to 8; from measured geometry, shares of the area
    mask: Array | None = None  # (H, W) bool: nothing outside it is labelled
    camera: Camera | None = None  # with which measured geometry was read

    @cached_property
    def labels(self) -> Array:
        """(H, W) uint8 values of `Shape`, at the photo's size."""
        return self._enlarged(self.label_grid)

    @property
    def six_labels(self) -> Array:
        """`labels` with the three saddles merged into the value 6."""
        return merge_saddles(self.labels)

    @cached_property
    def segments(self) -> Array:
        """(H, W) int32 rows of `probabilities`, at the photo's size; -1 where there is no label."""
        return self._enlarged(self.segment_grid + 1) - 1

    def _enlarged(self, grid: Array) -> Array:
        full = cv2.resize(grid, self.photo.size, interpolation=cv2.INTER_NEAREST_EXACT)
        return full if self.mask is None else np.asarray(full * self.mask)


def likeliest(probabilities: Array) -> Array:
    """The labels (S,) for probabilities (S, 8). The three saddles first compete as one."""
    others, saddles = np.split(probabilities, [Shape.SADDLE_RIDGE - 1], axis=1)
    is_saddle = saddles.sum(axis=1) > others.max(axis=1)
    saddle = saddles.argmax(axis=1) + Shape.SADDLE_RIDGE
    return np.asarray(np.where(is_saddle, saddle, others.argmax(axis=1) + 1), np.uint8)

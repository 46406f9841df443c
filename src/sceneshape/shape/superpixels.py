"""A photo's superpixels, and the graph of features that the CRF labels."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.choices import Superpixels
from sceneshape.core.photo import Photo
from sceneshape.perception.segments import adjacency, connect, segment, segment_means
from sceneshape.shape.crf import Graph
from sceneshape.shape.curvature import LABEL_COUNT
from sceneshape.shape.features import describe, kernelize
from sceneshape.shape.ncuts import normalized_cuts

GRID_LENGTH = 320  # cells along the photo's long side
SEGMENT_AREA = 25  # cells
SEGMENTERS = {"slic": segment, "ncuts": normalized_cuts}


def grid_size(photo: Photo, length: int = GRID_LENGTH) -> tuple[int, int]:
    """The columns and rows of a grid with `length` cells along the photo's long side."""
    columns, rows = (max(round(side * length / max(photo.size)), 2) for side in photo.size)
    return columns, rows


@dataclass(frozen=True, eq=False)
class Segmentation:
    pixels: Array  # (h, w, 3) the photo on the working grid
    everywhere: Array  # (h, w) segment numbers, each wholly inside or outside the labelled part
    chosen: Array  # (S,) the segments inside

    @classmethod
    def of(cls, photo: Photo, method: Superpixels, inside: Array | None = None) -> Segmentation:
        """Superpixels that do not cross the border of `inside`, a bool grid of `grid_size`."""
        pixels = photo.resized(*grid_size(photo))
        labels = SEGMENTERS[method](pixels, max(pixels.size // 3 // SEGMENT_AREA, 1))
        if inside is None:
            return cls(pixels, labels, np.arange(labels.max() + 1))
        labels = connect(2 * labels + inside, pixels, 0)
        return cls(pixels, labels, np.unique(labels[inside]))

    @property
    def segments(self) -> Array:
        """(h, w) int32 places in `chosen`; -1 outside."""
        places = np.full(self.everywhere.max() + 1, -1, np.int32)
        places[self.chosen] = np.arange(len(self.chosen))
        return np.asarray(places[self.everywhere])

    def means(self, values: Array) -> Array:
        """Each chosen segment's mean (S, C) of a grid (rows, columns, C) of any size."""
        fitted = cv2.resize(values, self.everywhere.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return np.asarray(segment_means(self.everywhere, fitted)[self.chosen])

    def shares(self, labels: Array) -> Array:
        """Each chosen segment's share (S, 8) of each label, among its labelled cells (h, w)."""
        counts = self.means(np.eye(LABEL_COUNT + 1, dtype=np.float32)[labels])[:, 1:]
        return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9))

    def graph(self, scores: Array | None) -> Graph:
        """The poster's 666 kernelized features, after the head's 8 `scores` if they are given."""
        features = kernelize(describe(self.pixels, self.everywhere)[self.chosen])
        if scores is not None:
            features = np.hstack([self.means(scores), features], dtype=np.float32)
        return Graph(features, adjacency(self.segments)[0])

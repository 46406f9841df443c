"""The photo as a coarse grid of regions, and the places where one region rests on another."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.outlines import trace
from sceneshape.perception.percept import Region

IGNORED = len(Region)  # the label of cells that the user masked
SMALLEST_SKY = 30  # cells: less is a reflection, or a gap between leaves
IN_FRONT = (*tuple(Region)[Region.VEGETATION :], IGNORED)  # what may hide a wall


@dataclass(frozen=True, eq=False)
class Contacts:
    """Points where, going down a column of cells, one region gives way to another."""

    pixels: Array  # (N, 2)
    above: Array  # (N,) labels; the frame's edges count as IGNORED
    below: Array  # (N,)

    def between(self, above: tuple[int, ...], below: tuple[int, ...]) -> Array:
        """The pixels (n, 2) of the contacts between these kinds of region."""
        return np.asarray(self.pixels[among(self.above, above) & among(self.below, below)])


@dataclass(frozen=True, eq=False)
class Cells:
    probabilities: Array  # (h, w, len(Region)); all zero where ignored
    size: tuple[int, int]  # of the photo

    @cached_property
    def labels(self) -> Array:
        """(h, w) the likeliest region, or IGNORED."""
        smooth: Array = cv2.GaussianBlur(self.probabilities, (3, 3), 0.7)
        # Roof and wall differ by texture alone, so their border needs a wider look.
        roofs = cv2.GaussianBlur(smooth[..., Region.ROOF] - smooth[..., Region.WALL], (0, 0), 1.5)
        smooth[..., Region.WALL] += smooth[..., Region.ROOF]
        smooth[..., Region.ROOF] = 0
        sky = (smooth[..., Region.SKY] > 0.4).view(np.uint8)
        gaps: Array = cv2.connectedComponents(sky, connectivity=4)[1]
        smooth[..., Region.SKY] *= (np.bincount(gaps.ravel()) >= SMALLEST_SKY)[gaps]
        labels = smooth.argmax(axis=-1).astype(np.uint8)
        roofs = ((labels == Region.WALL) & (roofs > 0)).view(np.uint8)
        # A thinner strip is a gable's verge or a cornice.
        labels[cv2.morphologyEx(roofs, cv2.MORPH_OPEN, np.ones((5, 3))) > 0] = Region.ROOF
        labels[self.probabilities @ np.ones(len(Region), np.float32) == 0] = IGNORED
        return np.asarray(labels)

    @property
    def step(self) -> Array:
        """A cell's width and height in pixels."""
        return np.asarray(np.divide(self.size, self.probabilities.shape[1::-1]))

    def centres(self, mask: Array) -> Array:
        """The pixels (n, 2) at the centres of the cells in a mask."""
        return np.asarray((np.argwhere(mask)[:, ::-1] + 0.5) * self.step)

    def mask(self, *labels: int) -> Array:
        return among(self.labels, labels)

    def outline(self, mask: Array) -> MultiPolygon:
        return trace(mask, (0, 0, *self.size))

    def at(self, pixels: Array) -> Array:
        """The probabilities (..., len(Region)) under pixels (..., 2)."""
        return lookup(self.probabilities, pixels, self.size)

    @cached_property
    def contacts(self) -> Contacts:
        labels = np.pad(self.labels, ((1, 1), (0, 0)), constant_values=IGNORED)
        rows, columns = np.nonzero(labels[:-1] != labels[1:])
        above, below = labels[rows, columns], labels[rows + 1, columns]
        # Between two known cells, the border is where the two regions are equally likely.
        known = np.flatnonzero((above != IGNORED) & (below != IGNORED))
        r, c, a, b, p = rows[known], columns[known], above[known], below[known], self.probabilities
        lead, lag = p[r - 1, c, a] - p[r - 1, c, b], p[r, c, b] - p[r, c, a]
        y = rows.astype(float)
        y[known] += np.clip(lead / np.maximum(lead + lag, 1e-6), 0, 1) - 0.5
        return Contacts(np.stack([columns + 0.5, y], axis=1) * self.step, above, below)


def among(labels: Array, wanted: tuple[int, ...]) -> Array:
    """Which uint8 labels are one of those wanted."""
    bits = np.uint16(sum(1 << label for label in set(wanted)))
    return np.asarray(bits >> labels & 1, bool)


def grown(mask: Array, cells: int = 1) -> Array:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((3, 3)), iterations=cells) > 0)


def nearest(values: Array, known: Array) -> tuple[Array, Array]:
    """At each cell (h, w), the value of the nearest known cell, and the distance to it."""
    distances, labels = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known].take(np.asarray(labels, int) - 1), distances

"""Find things of an example's kind from the backbone's descriptors, however they differ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.photo import Photo
from sceneshape.perception.backbone import BLOCKS, PATCH, WIDTH, patch_features, patch_grid

BLOCK_WEIGHTS = (0.4, 0.7, 1.0)  # deeper blocks say more about what a thing is
PLACE_WAVES, PLACE_DIRECTIONS = 8, 24
WANTED_PATCHES = 4.0  # along an example's side
ZOOM_GAIN = 1.35  # the least magnification that earns a second pass of the backbone
ZOOM_PATCHES = 2200  # the most that it may take
WIDENINGS = 3  # rounds in which what resembles the example is added to it
CROWDED = 0.73  # the resemblance of an example's least similar side
LEAST_SPOT = 0.45
AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
PARTS = 6  # directions of the descriptors that tell an object's parts from each other
PART_WEIGHT = 0.8
CELLS, RING = 6, 1  # samples along an object's side, and beyond it
SIZES = 1.2 ** np.arange(-6, 7)
SQUEEZES = (0.6, 0.78, 1.0, 1.28, 1.65)
ODDNESS = 0.07  # of the score, for each squared natural logarithm of size or of proportion
LEAST_PATCHES = 1.7  # along an object's side


@dataclass(frozen=True, eq=False)
class Descriptors:
    """The backbone's descriptors of a part of the photo, made comparable with each other."""

    grid: Array  # (rows, columns, D) of unit length
    bounds: Array  # (4,) the box that they cover

    @classmethod
    def of(cls, features: Array, bounds: ArrayLike) -> Descriptors:
        """The blocks are weighted, and what says where a patch is, is taken out."""
        flat = features.reshape(-1, features.shape[-1])
        flat, places = flat * np.array(BLOCK_WEIGHTS, np.float32).repeat(WIDTH), _places()
        grid = unit(flat - flat @ places.T @ places).reshape(features.shape)
        return cls(grid, np.asarray(bounds))

    @cached_property
    def centred(self) -> Array:
        """(rows * columns, D) with most of what they all share taken out."""
        flat = self.grid.reshape(-1, self.grid.shape[-1])
        return unit(flat - 0.7 * flat.mean(axis=0))

    def pooled(self, boxes: Array) -> Array:
        """The unit mean descriptors (N, D) of the patches that boxes cover."""
        return unit(self._totals(boxes))

    def blending(self, boxes: Array) -> Array:
        """(N,) the cosines between what boxes hold and what lies around them: low for a thing."""
        reach = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1, keepdims=True)) * (-1, -1, 1, 1)
        own, wider = self._totals(boxes), self._totals(boxes + 1.2 * reach)
        return np.asarray(np.vecdot(unit(own), unit(wider - own)))

    @cached_property
    def _sums(self) -> Array:
        """The summed-area table. Adding whole lines is much quicker than `cumsum`."""
        sums = np.pad(self.grid, ((1, 0), (1, 0), (0, 0)))
        for lines in (sums, sums.swapaxes(0, 1)):
            for before, line in pairwise(lines):
                line += before
        return sums

    def _totals(self, boxes: Array) -> Array:
        counts, sums, bounds = np.array(self.grid.shape[1::-1]), self._sums, self.bounds
        cells = (boxes.reshape(-1, 2, 2) - bounds[:2]) / (bounds[2:] - bounds[:2]) * counts
        low = np.rint(cells[:, 0] - 0.1).clip(0, counts - 1).astype(int)
        high = np.rint(cells[:, 1] + 0.1).clip(low + 1, counts).astype(int)
        (x0, y0), (x1, y1) = low.T, high.T
        return np.asarray(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0])


@dataclass(frozen=True, eq=False)
class Likeness:
    """How much each patch of a part of the photo is of the example's kind, and which part of it."""

    descriptors: Descriptors
    maps: Array  # (rows, columns, 1 + PARTS) float32; the first is about 1 on the kind, else 0
    example: Array  # (4,)

    @classmethod
    def of(cls, descriptors: Descriptors, example: Array) -> Likeness:
        (rows, columns, _), features = descriptors.grid.shape, descriptors.centred
        half = np.tile((example[2:] - example[:2]) / 2, 2) * (-1, -1, 1, 1)
        core, inner, outer = (
            _cover(example + g * half, descriptors.bounds, (rows, columns)) for g in (-0.4, 0, 1)
        )
        # The corners of a box show what surrounds the object: count what is unlike that.
        ring = np.maximum(outer - 4 * inner, 0)
        similar = features @ (unit(core @ features) - unit(ring @ features))
        weights = inner**2 * np.exp(3 * similar) + np.float32(1e-12)
        own = query = unit(weights @ features)
        for _ in range(WIDENINGS):
            likeness = features @ query
            top, floor = np.average(likeness, weights=weights), np.quantile(likeness, 0.3)
            likeness = (likeness - floor) / max(top - floor, 1e-3)
            query = unit(0.4 * own + unit(np.clip(likeness - 0.45, 0, 0.25) @ features))
        likeness = np.clip((likeness - 0.3) / 0.5, 0, 1)

        members = np.argsort(-weights)[: max(int(np.count_nonzero(inner > 0.2)), 1)][:200]
        mean = weights @ features / weights.sum()
        spread = (features[members] - mean) * np.sqrt(weights[members, None] / weights.sum())
        directions = np.linalg.svd(spread, full_matrices=False)[2][:PARTS]
        parts = features @ directions.T - mean @ directions.T
        parts *= PART_WEIGHT / max(
            np.sqrt(np.average((parts**2).sum(axis=1), weights=weights)), 0.2
        )
        maps = np.c_[likeness, parts * likeness[:, None]].astype(np.float32)
        return cls(descriptors, maps.reshape(rows, columns, -1), example)

    @property
    def bounds(self) -> Array:
        return self.descriptors.bounds

    @property
    def patch(self) -> float:
        """A patch's side in the photo's pixels."""
        return float(np.sqrt(np.prod(self.bounds[2:] - self.bounds[:2]) / self.maps[..., 0].size))

    def zoomed(self, photo: Photo) -> Likeness | None:
        """The same from a closer look at where the kind occurs, if the example needs one."""
        side = np.sqrt(np.prod(self.example[2:] - self.example[:2]))
        cell = (self.bounds[2:] - self.bounds[:2]) / self.maps.shape[1::-1]
        places = (np.argwhere(self.maps[..., 0] > 0.4)[:, ::-1] + 0.5) * cell + self.bounds[:2]
        places, border = np.vstack([places, self.example.reshape(2, 2)]), side + self.patch
        bounds = np.r_[places.min(axis=0) - border, places.max(axis=0) + border]
        x0, y0, x1, y1 = bounds = np.rint(bounds.clip(0, photo.size * 2)).astype(int)
        area = (x1 - x0) * (y1 - y0)
        patches = int(min(area * (WANTED_PATCHES / side) ** 2, ZOOM_PATCHES))
        if patches < area * (ZOOM_GAIN / self.patch) ** 2 or patches < 16:
            return None
        columns, rows = patch_grid(x1 - x0, y1 - y0, patches)
        pixels = Photo(photo.pixels[y0:y1, x0:x1]).resized(columns * PATCH, rows * PATCH)
        return Likeness.of(Descriptors.of(patch_features(pixels, BLOCKS), bounds), self.example)

    def resemblance(self, boxes: Array, others: Array | None = None) -> Array:
        """(N,) the cosines between what boxes hold and what others, or the example, do."""
        others = self.example[None] if others is None else others
        return np.asarray(np.vecdot(*map(self.descriptors.pooled, (boxes, others))))

    def within(self, boxes: Array) -> Array:
        """(N,) the mean likeness in the middle of boxes, as a share of the example's."""
        boxes = np.vstack([self.example, boxes])
        shares = np.linspace(0.2, 0.8, 4)
        xs, ys = (
            boxes[:, i, None] + shares * (boxes[:, i + 2] - boxes[:, i])[:, None] for i in (0, 1)
        )
        means = self._read(np.tile(xs, 4), ys.repeat(4, axis=1), 1).mean(axis=(1, 2))
        return np.asarray(means[1:] / max(means[0], 1e-3))

    @property
    def crowded(self) -> bool:
        """Whether the example's kind goes on to all four sides of it, as in a tiling."""
        steps = np.tile([[1, 0], [-1, 0], [0, 1], [0, -1]], 2)
        sides = self.example + steps * np.tile(self.example[2:] - self.example[:2], 2)
        return bool(self.resemblance(sides).min() > CROWDED)

    def spots(self) -> Array:
        """Boxes (N, 4) of the example's size about the peaks of the likeness."""
        smooth = cv2.GaussianBlur(cv2.resize(self.maps[..., 0], None, fx=4, fy=4), (0, 0), 2)
        peaks = (smooth > LEAST_SPOT) & (smooth > cv2.dilate(smooth, AROUND))
        cell = (self.bounds[2:] - self.bounds[:2]) / smooth.shape[::-1]
        centres = self.bounds[:2] + (np.argwhere(peaks)[:, ::-1] + 0.5) * cell
        half = (self.example[2:] - self.example[:2]) / 2
        return np.hstack([centres - half, centres + half])

    def search(self, least: float, quick: bool = False) -> tuple[Array, Array]:
        """Boxes (N, 4) that score at least `least`, best first, and their scores. They overlap.

        A `quick` search tries fewer proportions.
        """
        size, count = self.example[2:] - self.example[:2], CELLS + 2 * RING
        shares = (np.arange(count) + 0.5 - RING) / CELLS
        xs, ys = self.example[:2, None] + size[:, None] * shares
        pattern = self._read(*np.meshgrid(xs, ys))
        found = [np.zeros((0, 5))]
        for scale in SIZES[SIZES * np.sqrt(size.prod()) > LEAST_PATCHES * self.patch]:
            for squeeze in SQUEEZES[1:-1] if quick else SQUEEZES:
                step = size * scale * np.array([squeeze, 1 / squeeze]) ** 0.5 / CELLS
                low, high = self.bounds[:2] - 2 * step, self.bounds[2:] + 2 * step
                xs, ys = (np.arange(*span) for span in zip(low, high, step, strict=True))
                if min(len(xs), len(ys)) < count:
                    continue
                scores = _dice(self._read(*np.meshgrid(xs, ys)), pattern)
                scores -= ODDNESS * (np.log(scale) * (np.log(scale) - 0.7) + np.log(squeeze) ** 2)
                peaks = (scores > least) & (scores >= cv2.dilate(scores, np.ones((3, 3), np.uint8)))
                rows, columns = np.nonzero(peaks)
                corners = np.c_[xs[columns], ys[rows]] + (RING - 0.5) * step
                found.append(np.c_[corners, corners + CELLS * step, scores[peaks]])
        table = np.concatenate(found)
        table = table[np.argsort(-table[:, 4])]
        return table[:, :4], table[:, 4]

    def _read(self, xs: Array, ys: Array, channels: int = 1 + PARTS) -> Array:
        """The first maps (h, w, channels) at pixels (h, w); they fade to 0 outside their bounds."""
        scale = self.maps.shape[1::-1] / (self.bounds[2:] - self.bounds[:2])
        x, y = (
            ((v - self.bounds[i]) * scale[i] - 0.5).astype(np.float32)
            for i, v in enumerate((xs, ys))
        )
        maps = cv2.split(self.maps[..., :channels])
        return np.stack([cv2.remap(values, x, y, cv2.INTER_LINEAR) for values in maps], axis=-1)


@cache
def _places() -> Array:
    """Orthonormal directions (K, D) along which descriptors drift across a picture of noise."""
    side = 16
    pixels = np.random.default_rng(0).integers(96, 160, (side * PATCH, side * PATCH, 3), np.uint8)
    waves = np.cos(np.outer(np.arange(PLACE_WAVES), np.arange(side) + 0.5) * np.pi / side)
    trends = np.kron(waves, waves)[1:] @ patch_features(pixels, BLOCKS).reshape(side * side, -1)
    directions = np.zeros((len(BLOCKS), PLACE_DIRECTIONS, len(BLOCKS), WIDTH), np.float32)
    for block, values in enumerate(np.split(trends, len(BLOCKS), axis=1)):
        directions[block, :, block] = np.linalg.svd(values, full_matrices=False)[2][
            :PLACE_DIRECTIONS
        ]
    return directions.reshape(-1, len(BLOCKS) * WIDTH)


def _cover(box: Array, bounds: Array, shape: tuple[int, int]) -> Array:
    """The share (rows * columns,) of each patch that a box covers."""
    shares = []
    for axis, count in ((1, shape[0]), (0, shape[1])):
        edges = np.linspace(bounds[axis], bounds[axis + 2], count + 1)
        shares.append(np.diff(edges.clip(box[axis], box[axis + 2])) / np.diff(edges))
    return np.outer(*shares).ravel().astype(np.float32)


def _dice(view: Array, pattern: Array) -> Array:
    """At each place of a pattern in a view: twice their product over the sum of their squares."""
    count = len(pattern)
    product = sum(
        cv2.matchTemplate(a, b, cv2.TM_CCORR)
        for a, b in zip(cv2.split(view), cv2.split(pattern), strict=True)
    )
    energy = cv2.boxFilter(
        np.vecdot(view, view), -1, (count, count), anchor=(0, 0), normalize=False
    )
    return np.asarray(2 * product / (energy[: 1 - count, : 1 - count] + (pattern**2).sum() + 1e-6))

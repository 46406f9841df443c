"""Elements as affine frames, and their alignment to a template.

A frame (2, 3) maps the square from (-1, -1) to (1, 1) onto an element, in pixels.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import FLAT_PARTS

MARGIN = 0.3  # of an element's shorter half side: how much of its surroundings is compared
FINE_SAMPLES, COARSE_SAMPLES = 26, 13  # along a side of a square element with its margin
SHADING = 0.2  # share of a patch over which brightness is averaged and taken away
FLATNESS = 0.6  # grey levels: a patch with less contrast than this correlates with nothing
STEPS = (6, 6)  # of Gauss-Newton, on the coarse and on the fine template
DAMPING = 0.01  # of the mean curvature: keeps a frame still where its pattern does not hold it
CHROMA = 0.35  # the weight of colour differences against brightness
OPPONENTS = np.array([[0.3, 0.59, 0.11], [CHROMA, -CHROMA, 0], [CHROMA / 2, CHROMA / 2, -CHROMA]])


def frames_of_parts(parts: Array) -> Array:
    """The frames (N, 2, 3) that fit flat parts (N, 8, 2) best."""
    return np.asarray(
        parts.swapaxes(1, 2) @ np.linalg.pinv(np.c_[2 * FLAT_PARTS - 1, np.ones(8)]).T
    )


def parts_of_frames(frames: Array) -> Array:
    return np.asarray(np.c_[2 * FLAT_PARTS - 1, np.ones(8)] @ frames.swapaxes(1, 2))


def frames_of_boxes(boxes: Array) -> Array:
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.concatenate([np.eye(2) * halves[:, None], (boxes[:, :2] + halves)[..., None]], axis=2)


def boxes_of_frames(frames: Array) -> Array:
    """Boxes (N, 4) of elements that are taken to be halfway between round and square."""
    halves = np.linalg.norm(frames[..., :2], ord=1.6, axis=2)
    return np.hstack([frames[..., 2] - halves, frames[..., 2] + halves])


def frame_radii(frames: Array) -> Array:
    """(N,) half the side of a square with each frame's area."""
    return np.asarray(np.sqrt(abs(np.linalg.det(frames[..., :2]))))


class Pyramid:
    """A picture's brightness and colour at halved sizes, read through frames without aliasing."""

    def __init__(self, pixels: Array) -> None:
        self.size = pixels.shape[1::-1]
        self.levels = [
            cv2.GaussianBlur(cv2.transform(pixels.astype(np.float32), OPPONENTS), (3, 3), 0.5)
        ]
        while min(self.levels[-1].shape[:2]) > 8:
            self.levels.append(cv2.pyrDown(self.levels[-1]))

    def read(self, frames: Array, xs: Array, ys: Array) -> tuple[Array, Array]:
        """Patches (N, len(ys), len(xs), 3) at even steps of frames, and where they are inside."""
        grid = np.stack(np.broadcast_arrays(xs, ys[:, None], 1.0)).reshape(3, -1)
        places = frames.astype(np.float32) @ grid.astype(np.float32) - 0.5
        steps = frame_radii(frames) * np.sqrt((xs[1] - xs[0]) * (ys[1] - ys[0]))
        levels = np.log2(np.clip(1.2 * steps, 1, 2 ** (len(self.levels) - 1))).astype(int)
        patches = np.empty((len(frames), len(ys), len(xs), 3), np.float32)
        for level in np.unique(levels).tolist():
            x, y = places[levels == level].swapaxes(0, 1).reshape(2, -1, len(xs)) / 2**level
            found = [
                cv2.remap(
                    self.levels[level],
                    x[rows],
                    y[rows],
                    cv2.INTER_LINEAR,
                    None,
                    cv2.BORDER_REPLICATE,
                )
                for rows in (slice(first, first + 30000) for first in range(0, len(x), 30000))
            ]  # OpenCV takes no more rows at once
            patches[levels == level] = np.concatenate(found).reshape(-1, *patches.shape[1:])
        x, y = places[:, 0], places[:, 1]
        inside = (x > -0.5) & (y > -0.5) & (x < self.size[0] - 0.5) & (y < self.size[1] - 0.5)
        return patches, inside.reshape(*patches.shape[:3], 1)


@dataclass(frozen=True, eq=False)
class Template:
    """What elements look like: patches (rows, columns, 3) on a grid of frame coordinates."""

    pyramid: Pyramid
    xs: Array
    ys: Array
    frames: Array  # (N, 2, 3) of the elements whose mean it is

    @classmethod
    def of(cls, pyramid: Pyramid, frames: Array, samples: int = FINE_SAMPLES) -> Template:
        halves = np.linalg.norm(frames[0, :, :2], axis=0)
        reach = 1 + MARGIN * np.sqrt(halves.min() / halves)
        counts = np.rint(samples * (halves / halves[::-1]).clip(1 / 16, 16) ** 0.25).astype(int)
        xs, ys = (np.linspace(-r, r, count) for r, count in zip(reach, counts, strict=True))
        return cls(pyramid, xs, ys, frames)

    @cached_property
    def picture(self) -> Array:
        patches = self.pyramid.read(self.frames, self.xs, self.ys)[0]
        return np.asarray(
            (patches / self._lengths(self._details(patches))[:, None, None, None]).mean(axis=0)
        )

    def looks(self, frames: Array) -> Array:
        """Patches (N, rows, columns, 3) whose products with each other are correlations."""
        details = self._details(self.pyramid.read(frames, self.xs, self.ys)[0])
        return np.asarray(details / self._lengths(details)[:, None, None, None])

    def correlations(self, frames: Array) -> Array:
        """(N,) how well the parts of frames that are in the picture match, from -1 to 1."""
        return self._compare(frames)[1]

    def align(self, frames: Array, steps: int) -> Array:
        """Frames (N, 2, 3) moved toward their best match by inverse compositional steps."""
        frames, moving = frames.copy(), np.arange(len(frames))
        for _ in range(steps):
            if not len(moving):
                break
            change = (self._compare(frames[moving])[0] @ self._descent).clip(-0.25, 0.25)
            change = change.reshape(-1, 2, 3)
            linear = frames[moving, :, :2] @ np.linalg.inv(np.eye(2) + change[..., :2])
            frames[moving, :, 2] -= (linear @ change[..., 2:])[..., 0]
            frames[moving, :, :2] = linear
            moving = moving[abs(change).max(axis=(1, 2)) > 1e-3]
        return frames

    @cached_property
    def _filters(self) -> tuple[Array, Array, Array]:
        """Matrices that blur down and across a patch, and weights that fade out over its margin."""
        mirrored = cv2.BORDER_REFLECT
        down, across = (
            cv2.GaussianBlur(np.eye(n, dtype=np.float32), (1, 0), 0, None, SHADING * n, mirrored)
            for n in (len(self.ys), len(self.xs))
        )
        fades = [np.interp(abs(v), [1, v[-1]], [1, 0.4]) for v in (self.ys, self.xs)]
        weights = np.outer(*fades).astype(np.float32)[..., None]
        return down, np.kron(across.T, np.eye(3, dtype=np.float32)), weights

    def _details(self, patches: Array) -> Array:
        """Patches (N, rows, columns, 3) without their shading."""
        down, across, weights = self._filters
        rows = patches.reshape(*patches.shape[:2], -1)
        return np.asarray((rows - down @ (rows @ across)).reshape(patches.shape) * weights)

    @staticmethod
    def _lengths(details: Array) -> Array:
        flat = details.reshape(len(details), -1)
        return np.asarray(np.sqrt(np.vecdot(flat, flat) + FLATNESS**2 * flat.shape[1] / 3))

    @cached_property
    def _pattern(self) -> tuple[Array, float]:
        """The picture's details at unit length, and the length that they had."""
        details = self._details(self.picture[None])[0]
        length = max(float(np.linalg.norm(details)), 1e-6)
        return details / length, length

    def _compare(self, frames: Array) -> tuple[Array, Array]:
        """Each patch's difference (N, samples) from the pattern, and its correlation with it."""
        patches, inside = self.pyramid.read(frames, self.xs, self.ys)
        details = (self._details(patches) * inside).reshape(len(frames), -1)
        pattern = (self._pattern[0] * inside).reshape(len(frames), -1)
        lengths, shares = self._lengths(details), np.sqrt(np.vecdot(pattern, pattern)) + 1e-6
        correlations = np.vecdot(details, pattern) / lengths / shares
        gains = shares / lengths / np.maximum(correlations, 0.6)
        return details * gains[:, None] - pattern, correlations

    @cached_property
    def _descent(self) -> Array:
        """The matrix (samples, 6) from a difference to the change of frame that explains it."""
        pattern, length = self._pattern
        dy, dx = np.gradient(self.picture / length, self.ys, self.xs, axis=(0, 1))
        levers = self.xs[:, None], self.ys[:, None, None], np.ones(1)
        slopes = self._details(np.array([d * lever for d in (dx, dy) for lever in levers]))
        slopes = slopes.reshape(6, -1)
        slopes -= np.outer(slopes @ pattern.ravel(), pattern)
        curvature = slopes @ slopes.T
        curvature += np.eye(6) * (DAMPING * np.trace(curvature) / 6 + 1e-9)
        return np.asarray(np.linalg.solve(curvature, slopes).T, np.float32)


def square_looks(pyramid: Pyramid, frames: Array) -> Array:
    """Small square patches (N, side, side, 3) of frames, whose products are correlations."""
    return Template.of(pyramid, np.eye(2, 3)[None], COARSE_SAMPLES).looks(frames)


class Aligner:
    """Coarse-to-fine alignment to the mean look of some elements."""

    def __init__(self, pyramid: Pyramid, frames: Array) -> None:
        self.coarse = Template.of(pyramid, frames, COARSE_SAMPLES)
        self.fine = Template.of(pyramid, frames)

    def __call__(self, starts: Array) -> tuple[Array, Array]:
        """The aligned frames (N, 2, 3) for N >= 1 starts, and their correlations (N,)."""
        frames = self.fine.align(self.coarse.align(starts, STEPS[0]), STEPS[1])
        return frames, self.fine.correlations(frames)

"""The patch aligner: affine, inverse-compositional Lucas-Kanade (Baker and Matthews 2004).

Patches are read through frames (see `frames`), and are compared without their shading and their
contrast, so that a copy in the shade matches one in the sun.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.frames import frame_radii

FLATNESS = 0.6  # grey levels: a patch with less contrast than this correlates with nothing
LARGEST_CHANGE = 0.25  # of a frame's half size, in one step
SETTLED = 3e-3  # a smaller change ends the alignment


class Pyramid:
    """An image (h, w) or (h, w, C) at halved sizes, read through frames without aliasing."""

    def __init__(self, image: Array) -> None:
        self.size = image.shape[1::-1]
        self._levels = [image]

    def read(self, frames: Array, xs: Array, ys: Array) -> tuple[Array, Array]:
        """Patches (N, len(ys), len(xs), C) at even steps of frames, and where they are inside."""
        points = np.ones((3, len(ys), len(xs)), np.float32)
        points[0], points[1] = xs, ys[:, None]
        x, y = frames.astype(np.float32).swapaxes(0, 1) @ points.reshape(3, -1) - 0.5
        steps = frame_radii(frames) * np.sqrt((xs[1] - xs[0]) * (ys[1] - ys[0]))
        levels = np.log2(np.clip(1.2 * steps, 1, max(min(self.size) / 4, 1))).astype(int)
        channels = np.atleast_3d(self._levels[0]).shape[2]
        patches = np.empty((len(frames), len(ys), len(xs), channels), np.float32)
        width = len(xs) if len(frames) == 1 else x.shape[1]  # OpenCV's maps have short sides
        for level in np.unique(levels).tolist():
            rows = levels == level
            u, v = (each[rows].reshape(-1, width) / 2**level for each in (x, y))
            found = cv2.remap(
                self._level(level), u, v, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
            patches[rows] = found.reshape(-1, *patches.shape[1:])
        inside = (x > -0.5) & (y > -0.5) & (x < self.size[0] - 0.5) & (y < self.size[1] - 0.5)
        return patches, inside

    def _level(self, level: int) -> Array:
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        return self._levels[level]


@dataclass(frozen=True)
class Grid:
    """Where in a frame a patch is sampled, and how it is compared."""

    counts: tuple[int, int]  # columns and rows
    reach: tuple[float, float]  # of the outermost samples; beyond 1 lies the element's margin
    shading: float  # the share of a patch over which brightness is averaged and taken away
    blur: float = 0.0  # the share over which it is smoothed
    fade: float = 0.4  # the weight of the outermost samples
    damping: float = 0.01  # of a step, against the mean curvature: it holds a frame on a stripe

    @cached_property
    def xs(self) -> Array:
        return np.linspace(-self.reach[0], self.reach[0], self.counts[0], dtype=np.float32)

    @cached_property
    def ys(self) -> Array:
        return np.linspace(-self.reach[1], self.reach[1], self.counts[1], dtype=np.float32)

    @cached_property
    def weights(self) -> Array:
        """(rows, columns) 1 on the element, fading over its margin."""
        fades = [np.interp(abs(v), [1, v[-1]], [1, self.fade]) for v in (self.ys, self.xs)]
        return np.asarray(np.outer(*fades), np.float32)

    def details(self, patches: Array) -> Array:
        """Patches (N, rows, columns, C) without their shading, flattened."""
        count, rows, columns, channels = patches.shape
        lines = patches.reshape(count, rows, columns * channels)

        def smoothed(values: Array, share: float) -> Array:
            across = _smoothing(columns, share, channels).T
            along = (values.reshape(count * rows, len(across)) @ across).reshape(values.shape)
            return np.asarray(_smoothing(rows, share, 1) @ along)

        lines = lines - smoothed(lines, self.shading)
        lines = smoothed(lines, self.blur) if self.blur else lines
        lines *= self.weights.repeat(channels, axis=1)
        return np.asarray(lines.reshape(count, rows * columns * channels))

    def looks(self, patches: Array) -> Array:
        """Details (N, samples) whose products with each other are correlations."""
        details = self.details(patches)
        return np.asarray(details / self.contrast(details)[:, None])

    def contrast(self, details: Array) -> Array:
        """(N,) the lengths of details, with a floor for blank patches."""
        return np.asarray(np.sqrt(np.vecdot(details, details) + FLATNESS**2 * self.weights.size))


@dataclass(frozen=True, eq=False)
class Template:
    """What patches are aligned to: one picture for all, or one for each kind of patch."""

    grid: Grid
    pictures: Array  # (K, rows, columns, C)

    @classmethod
    def mean(cls, grid: Grid, patches: Array, members: Array | None = None) -> Template:
        """The mean of all patches at one contrast, or of each kind's `members` (K, N)."""
        shares = np.ones((1, len(patches))) if members is None else members
        shares = (shares / grid.contrast(grid.details(patches))).astype(np.float32)
        pictures = shares @ patches.reshape(len(patches), -1)
        return cls(grid, pictures.reshape(-1, *patches.shape[1:]))

    def compare(
        self, patches: Array, inside: Array | None = None, kinds: Array | slice = slice(None)
    ) -> tuple[Array, Array]:
        """The changes (N, 2, 3) that take the template to each patch, and the correlations (N,).

        Only the samples `inside` (N, rows * columns) count. `kinds` (N,) picks the pictures.
        """
        details, patterns = self.grid.details(patches), self._patterns[0][kinds]
        if inside is not None and not inside.all():
            inside = inside.repeat(patches.shape[-1], axis=1)
            details, patterns = details * inside, patterns * inside
        lengths, shares = self.grid.contrast(details), np.sqrt(np.vecdot(patterns, patterns)) + 1e-6
        correlations = np.vecdot(details, patterns) / lengths / shares
        details *= (shares / lengths / np.maximum(correlations, 0.6))[:, None]
        changes = self._descent[kinds] @ (details - patterns)[..., None]
        return changes.reshape(-1, 2, 3).clip(-LARGEST_CHANGE, LARGEST_CHANGE), correlations

    def correlations(self, pyramid: Pyramid, frames: Array) -> Array:
        """(N,) how well the parts of frames that are in the picture match, from -1 to 1."""
        return self.compare(*pyramid.read(frames, self.grid.xs, self.grid.ys))[1]

    def align(self, pyramid: Pyramid, frames: Array, steps: int) -> Array:
        """Frames (N, 2, 3) moved toward their best match with the one picture."""
        frames, moving = frames.copy(), np.arange(len(frames))
        for _ in range(steps):
            if not len(moving):
                break
            changes = self.compare(*pyramid.read(frames[moving], self.grid.xs, self.grid.ys))[0]
            frames[moving] = undone(frames[moving], changes)
            moving = moving[abs(changes).max(axis=(1, 2)) > SETTLED]
        return frames

    @cached_property
    def _patterns(self) -> tuple[Array, Array]:
        """The pictures' details (K, samples) at unit length, and the lengths (K, 1) they had."""
        details = self.grid.details(self.pictures)
        lengths = np.maximum(np.linalg.norm(details, axis=1, keepdims=True), 1e-6)
        return details / lengths, lengths

    @cached_property
    def _descent(self) -> Array:
        """(K, 6, samples) from a patch's difference to the change that explains it."""
        (patterns, lengths), xs, ys = self._patterns, self.grid.xs, self.grid.ys
        dy, dx = np.gradient(self.pictures, ys[1] - ys[0], xs[1] - xs[0], axis=(1, 2))
        levers = xs[:, None], ys[:, None, None], np.float32(1)
        slopes = np.stack([d * lever for d in (dx, dy) for lever in levers], axis=1)
        slopes = self.grid.details(slopes.reshape(-1, *dx.shape[1:])).reshape(len(dx), 6, -1)
        slopes /= lengths[..., None]
        slopes -= (slopes @ patterns[..., None]) * patterns[:, None]  # contrast is free
        curvatures = slopes @ slopes.swapaxes(1, 2)
        floors = self.grid.damping * np.trace(curvatures, axis1=1, axis2=2) / 6 + 1e-9
        inverses = np.linalg.inv(curvatures + np.eye(6) * floors[:, None, None])
        return np.asarray(inverses.astype(np.float32) @ slopes)


def undone(frames: Array, changes: Array) -> Array:
    """Frames (N, 2, 3) composed with the inverses of the changes that `Template.compare` found."""
    linear = frames[..., :2] @ np.linalg.inv(np.eye(2) + changes[..., :2])
    return np.concatenate([linear, frames[..., 2:] - linear @ changes[..., 2:]], axis=2)


@lru_cache(maxsize=64)
def _smoothing(samples: int, share: float, channels: int) -> Array:
    """The matrix that blurs a line of samples, whose channels are interleaved."""
    eye = np.eye(samples, dtype=np.float32)
    matrix = cv2.GaussianBlur(eye, (1, 0), 0, None, share * samples, cv2.BORDER_REFLECT)
    return np.kron(matrix, np.eye(channels, dtype=np.float32))

"""How elements of no known class are compared: in colour, first coarsely and then finely."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.patches import Grid, Pyramid, Template

MARGIN = 0.3  # of an element's shorter half side: how much of its surroundings is compared
FINE_SAMPLES, COARSE_SAMPLES = 26, 13  # along a side of a square element with its margin
SHADING = 0.2
COARSE_STEPS, FINE_STEPS = 6, 4
HOPELESS = 0.45  # a lower correlation with the coarse template is not worth the fine one
CHROMA = 0.35  # the weight of colour differences against brightness
OPPONENTS = np.array([[0.3, 0.59, 0.11], [CHROMA, -CHROMA, 0], [CHROMA / 2, CHROMA / 2, -CHROMA]])
SQUARE = Grid((COARSE_SAMPLES, COARSE_SAMPLES), (1 + MARGIN, 1 + MARGIN), SHADING)


def colour_pyramid(pixels: Array) -> Pyramid:
    """An RGB picture as its brightness and two colour differences."""
    opponents = cv2.transform(pixels.astype(np.float32), OPPONENTS)
    return Pyramid(cv2.GaussianBlur(opponents, (3, 3), 0.5))


def square_looks(pyramid: Pyramid, frames: Array) -> Array:
    """Small square patches (N, side, side, 3) of frames, whose products are correlations."""
    patches = pyramid.read(frames, SQUARE.xs, SQUARE.ys)[0]
    return SQUARE.looks(patches).reshape(patches.shape)


def mean_look(pyramid: Pyramid, frames: Array, samples: int = FINE_SAMPLES) -> Template:
    """The template of some frames (N, 2, 3), on a grid with the first one's proportions."""
    halves = np.linalg.norm(frames[0, :, :2], axis=0)
    reach = 1 + MARGIN * np.sqrt(halves.min() / halves)
    counts = np.rint(samples * (halves / halves[::-1]).clip(1 / 16, 16) ** 0.25).astype(int)
    grid = Grid(tuple(counts.tolist()), tuple(reach.tolist()), SHADING)
    return Template.mean(grid, pyramid.read(frames, grid.xs, grid.ys)[0])


class Look:
    """The mean look of some elements, to which further ones are aligned."""

    def __init__(self, pyramid: Pyramid, frames: Array) -> None:
        self.pyramid = pyramid
        self.coarse = mean_look(pyramid, frames, COARSE_SAMPLES)
        self.fine = mean_look(pyramid, frames)

    def align(self, starts: Array) -> tuple[Array, Array]:
        """The aligned frames (N, 2, 3) for N >= 1 starts, and their correlations (N,)."""
        frames = self.coarse.align(self.pyramid, starts, COARSE_STEPS)
        correlations = self.coarse.correlations(self.pyramid, frames)
        if (close := correlations > HOPELESS).any():
            frames[close] = self.fine.align(self.pyramid, frames[close], FINE_STEPS)
            correlations[close] = self.fine.correlations(self.pyramid, frames[close])
        return frames, correlations

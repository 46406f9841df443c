"""Painting in metres, and the noise and materials that everything is made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.synthetic.raster import SHIFT, fixed_point

T = TypeVar("T")
Colour = tuple[float, ...]


def pick(rng: Generator, choices: Sequence[T]) -> T:
    """One of the choices; repeat a choice to make it likelier."""
    return choices[int(rng.integers(len(choices)))]


def tint(rng: Generator, palette: Sequence[Colour], spread: float = 0.08) -> Colour:
    """A colour near one of the palette's."""
    return tuple((pick(rng, palette) * rng.normal(rng.normal(1, spread), spread / 6, 3)).tolist())


def dim(colour: Colour, factor: float) -> Colour:
    return tuple(channel * factor for channel in colour)


def noise(
    rng: Generator, shape: tuple[int, ...], cells: tuple[float, float], octaves: int
) -> Array:
    """Float32 fractal noise of about unit spread, with `cells` blobs down and across."""
    total: Array = np.zeros((2, 2), np.float32)
    for octave in range(octaves):
        rows, columns = (int(min(c * 2**octave, s)) + 2 for c, s in zip(cells, shape, strict=False))
        total = cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC)
        total += (rng.random((rows, columns), np.float32) - 0.5) * (3.2 * 0.62**octave)
    return cv2.resize(total, shape[1::-1])


def shaded(image: Array, gain: Array) -> Array:
    """An image (h, w, 3) uint8 times a gain from 0 to 2, which is stretched over it."""
    grey = cv2.resize(cv2.convertScaleAbs(gain, alpha=128), image.shape[1::-1])
    return cv2.multiply(image, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), scale=1 / 128)


def courses(
    rng: Generator, shape: tuple[int, ...], block: tuple[int, int], joint: float, spread: float
) -> Array:
    """The gain (h, w) of staggered bricks, stones or tiles, each `block` texels high and wide."""
    high, wide = max(block[0], 2), max(block[1], 2)
    rows, columns = shape[0] // high + 1, shape[1] // wide + 2
    gain = rng.normal(1, spread, (rows, columns)).astype(np.float32).repeat(wide, axis=1)
    gain[:, ::wide] = (1 + joint) / 2
    gain[1::2] = np.roll(gain[1::2], wide // 2, axis=1)
    gain = gain.repeat(high, axis=0)
    gain[::high] = joint
    return gain[: shape[0], : shape[1]]


class Sheet:
    """An image addressed in metres from its bottom left corner, with y up."""

    def __init__(self, width: float, height: float, density: float, colour: Colour) -> None:
        columns, rows = max(round(width * density), 1), max(round(height * density), 1)
        self.image = np.empty((rows, columns, len(colour)), np.uint8)
        cv2.rectangle(self.image, (0, 0), (columns, rows), colour, cv2.FILLED)
        self.width, self.height, self.density = width, height, density
        self._sx, self._sy = columns / width, rows / height

    def window(self, x0: float, y0: float, x1: float, y1: float) -> tuple[slice, slice]:
        """The texels of a rectangle; a thin one gets one texel."""
        left, top = round(x0 * self._sx), round((self.height - y1) * self._sy)
        right = max(round(x1 * self._sx), left + 1, 0)
        bottom = max(round((self.height - y0) * self._sy), top + 1, 0)
        return slice(max(top, 0), bottom), slice(max(left, 0), right)

    def box(self, x0: float, y0: float, x1: float, y1: float, colour: Colour) -> None:
        if x1 > x0 and y1 > y0:
            rows, columns = self.window(x0, y0, x1, y1)
            corners = (columns.start, rows.start), (columns.stop - 1, rows.stop - 1)
            cv2.rectangle(self.image, *corners, colour, cv2.FILLED)

    def shade(self, x0: float, y0: float, x1: float, y1: float, factor: float) -> None:
        texels = self.image[self.window(x0, y0, x1, y1)]
        if x1 > x0 and y1 > y0 and texels.size:
            cv2.convertScaleAbs(texels, texels, factor)

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.image, [self._texels(points)], colour, shift=SHIFT)

    def line(self, points: ArrayLike, width: float, colour: Colour) -> None:
        self.lines(np.asarray(points)[None], width, colour)

    def lines(self, points: Array, width: float, colour: Colour) -> None:
        """Paint polylines (N, K, 2)."""
        thickness = max(round(width * self.density), 1)
        cv2.polylines(self.image, [*self._texels(points)], False, colour, thickness, shift=SHIFT)

    def oval(self, x: float, y: float, rx: float, ry: float, colour: Colour) -> None:
        turn = np.linspace(0, 2 * np.pi, 20)
        self.polygon(np.stack([x + rx * np.cos(turn), y + ry * np.sin(turn)], axis=1), colour)

    def _texels(self, points: ArrayLike) -> Array:
        flipped = np.asarray(points) * (self._sx, -self._sy)
        return fixed_point(flipped + np.array([-0.5, self.height * self._sy - 0.5]))

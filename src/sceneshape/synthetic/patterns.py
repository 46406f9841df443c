"""Random paint for solids and backgrounds, so that colour says nothing about shape."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array
from sceneshape.synthetic.solids import noise

KINDS = ("blotches", "grain", "stripes", "print", "print", "tiles")  # print is twice as common


def _colour(rng: Generator) -> Array:
    """An RGB colour (3,) from 0 to 255, more often dull than vivid."""
    tint = rng.normal(0, rng.choice([4, 25, 55]), 3)
    return np.asarray(np.clip(rng.uniform(70, 235) + tint, 15, 255), np.float32)


def pattern(rng: Generator, size: int, plain: float = 0.3) -> Array:
    """A (size, size, 3) uint8 picture: one colour with the chance `plain`, else one of `KINDS`."""
    base, other = _colour(rng), _colour(rng)
    kind = "plain" if rng.random() < plain else rng.choice(KINDS)
    share: Array = np.zeros((size, size), np.float32)
    if kind == "blotches":
        cells = int(rng.integers(3, 24))
        share = 0.5 + noise(rng, (cells, cells), size) * rng.choice([0.25, 8])
    elif kind == "grain":
        other, streaks = base * rng.uniform(0.4, 0.85), rng.choice([1, 1, 12])
        share += 0.5 + sum(noise(rng, (n // streaks + 2, n), size) for n in (12, 50, 140)) * 0.17
    elif kind == "stripes":
        waves = np.sin(np.linspace(0, 1, size)[:, None] * rng.uniform(15, 150, 2)) > rng.random()
        share = (waves[:, :1] * 0.6 + waves[:, 1] * rng.choice([0, 0.4])).astype(np.float32)
    mixed = base + np.clip(share, 0, 1)[..., None] * (other - base)
    picture = mixed.astype(np.uint8)
    if kind in ("print", "tiles"):
        _draw(rng, picture)
    if kind == "tiles":
        repeats = int(rng.integers(3, 12))
        tile = cv2.resize(picture, (size // repeats + 1,) * 2, interpolation=cv2.INTER_AREA)
        picture = np.tile(tile, (repeats, repeats, 1))[:size, :size]
    return np.ascontiguousarray(picture.swapaxes(0, 1) if rng.random() < 0.3 else picture)


def _draw(rng: Generator, picture: Array) -> None:
    """Add letters, discs, patches and lines."""
    size, inks = len(picture), [(_colour(rng) * rng.uniform(0.3, 1)).tolist() for _ in range(4)]
    for mark in rng.choice(rng.integers(4, size=2), rng.integers(5, 45)):
        ink, place = inks[rng.integers(len(inks))], rng.integers(size, size=2)
        reach = size * rng.uniform(0.02, 0.14)
        path = (place + rng.normal(0, reach, (5, 2)).cumsum(axis=0)).astype(np.int32)
        if mark == 0:
            word = "".join(rng.choice(list(string.ascii_letters), 7))
            cv2.putText(picture, word, place.tolist(), 0, reach / 30, ink, int(rng.integers(1, 4)))
        elif mark == 1:
            cv2.circle(picture, place.tolist(), int(reach), ink, int(rng.choice([-1, 2])))
        elif mark == 2:
            cv2.fillPoly(picture, [path], ink)
        else:
            cv2.polylines(picture, [path], False, ink, int(rng.integers(1, 3)))


def backdrop(rng: Generator, size: int) -> Array:
    """A (size, size, 3) uint8 background, unevenly lit and perhaps out of focus."""
    light = rng.uniform(0.2, 1) * np.exp(0.15 * noise(rng, (3, 3), size))
    blurred = cv2.GaussianBlur(pattern(rng, size), (0, 0), rng.uniform(0.5, 3))
    return np.asarray(np.clip(blurred * light[..., None], 0, 255), np.uint8)

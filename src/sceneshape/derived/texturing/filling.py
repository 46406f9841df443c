"""Smooth colour for the parts of a picture that are not seen."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array

SMOOTH_CELLS = 3500  # of the small picture in which a fill is worked out
FADE_LEVELS = 4  # a fill fades to plain within two to this power of those cells
KNOWN = 60  # of 255: the share of a cell that must be seen
FADE = 0.02  # the share of known cells round a place at which its fill is half plain


def shrunk(image: Array, mask: Array, size: tuple[int, int] | None = None) -> tuple[Array, Array]:
    """What a uint8 mask shows of a picture, small and as float32, and the cells that show it."""
    height, width = mask.shape
    scale = min((SMOOTH_CELLS / mask.size) ** 0.5, 1)
    size = size or (max(round(width * scale), 1), max(round(height * scale), 1))
    twice = (2 * size[0], 2 * size[1])  # a halving is far quicker than any other averaging
    picked = cv2.resize(mask, twice, interpolation=cv2.INTER_NEAREST_EXACT)
    sampled = cv2.copyTo(cv2.resize(image, twice), picked)
    small, covered = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (sampled, picked))
    return small * (255 / np.maximum(covered, 1).astype(np.float32))[..., None], covered > KNOWN


def fill_smoothly(image: Array, seen: Array, plain: Array) -> None:
    """Paint what the uint8 mask `seen` lacks: as its surroundings, and farther out in `plain`."""
    if cv2.countNonZero(seen) < seen.size:
        colours, known = shrunk(image, seen)
        paint(image, ~seen, plain + spread(colours - plain.astype(np.float32), known))


def paint(image: Array, mask: Array, colours: Array) -> None:
    """Copy a small picture, enlarged to the image, into it where the uint8 mask is set."""
    cv2.copyTo(cv2.resize(colours.clip(0, 255).astype(np.uint8), mask.shape[::-1]), mask, image)


def banded(colours: Array, known: Array, plain: Array) -> Array:
    """Colours (h, w, 3) in which rows, such as plinths and cornices, go on through the unknown."""
    weights = known.astype(np.float32)[..., None]
    offsets = colours - plain.astype(np.float32)
    rows = _spread(
        cv2.reduce(np.dstack([offsets * weights, weights]), 1, cv2.REDUCE_AVG),
        FADE_LEVELS + 1,
    )
    columns = np.flatnonzero(known.any(axis=0))  # bands reach about as far again as they are seen
    gaps = abs(np.arange(known.shape[1])[:, None] - columns).min(axis=1, initial=known.size)
    rows = rows * np.exp(-((gaps / (len(columns) + 1)) ** 2), dtype=np.float32)[:, None]
    return np.asarray(plain + rows + spread(offsets - rows, known), np.float32)


def upright(colours: Array, known: Array, plain: Array, reach: float) -> Array:
    """`plain` (h, w, 3), in which piers and shop windows go on into rows that are hardly seen.

    They fade over about `reach` cells.
    """
    rows, weights = np.arange(len(known), dtype=np.float32), known.astype(np.float32)[..., None]
    fading = np.exp(-abs(rows[:, None] - rows) / np.float32(reach))
    offsets = (fading @ ((colours - plain) * weights).reshape(len(rows), -1)).reshape(plain.shape)
    offsets /= (fading @ weights[..., 0] + 0.1 * fading.sum(axis=1).max())[..., None]
    return np.asarray(plain + offsets * (1 - 3 * weights.mean(axis=1, keepdims=True)).clip(0))


def spread(values: Array, known: Array) -> Array:
    """Float32 values (h, w, 3) continued from where they are known, and fading to 0."""
    weights = known.astype(np.float32)[..., None]
    return _spread(np.dstack([values * weights, weights]))


def _spread(weighted: Array, levels: int = FADE_LEVELS) -> Array:
    """Push-pull on values times weights, with the weights as a last channel.

    Where the weights are low, the next coarser level of a pyramid makes up the rest.
    """
    height, width = weighted.shape[:2]
    values, weights = weighted[..., :3], weighted[..., 3:]
    if not levels:
        return np.asarray(values / (weights + np.float32(FADE)))
    half = cv2.resize(weighted, (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_AREA)
    coarser = cv2.resize(_spread(half, levels - 1), (width, height))
    sure = np.maximum(weights, 0.25)
    return np.asarray(values / sure + coarser * (1 - weights / sure))

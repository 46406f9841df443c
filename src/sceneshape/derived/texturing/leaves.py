"""The picture of a crown without the sky that shows through it."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.texturing.filling import fill_smoothly
from sceneshape.derived.texturing.sources import skylike, typical

SAMPLES = 24  # along the picture's longer side, from which its colours are taken
LEAFY = 0.7  # the share of a crown, the least blue, that gives the colour of its leaves
LIGHT = 55.0  # levels by which the leaves that replace the sky are brighter than the others


def leaves_only(image: Array, seen: Array, plain: Array) -> Array:
    """A picture (H, W, 3) with the sky, and what the uint8 mask `seen` lacks, filled in.

    Most gaps between leaves are smaller than a pixel. A pixel's blue says how much of it is sky.
    """
    sky, step = skylike(image), max(seen.shape) // SAMPLES + 1
    few = np.s_[::step, ::step]
    behind, crown = typical(image[few][sky[few]]), image[few][(seen[few] > 0) & ~sky[few]]
    fill_smoothly(image, seen * ~sky, plain)
    if behind is None or not len(crown):
        return image
    leaf = crown[np.argsort(crown[:, 2])][: int(LEAFY * len(crown)) + 1].mean(axis=0)
    shares = np.clip((np.arange(256) - leaf[2]) / max(behind[2] - leaf[2], 1), 0, 1)
    paler = (behind + behind.max()) / 2  # or grey branches would turn orange
    lit = leaf * (1 + LIGHT / max(leaf.mean(), LIGHT / 2))
    excess = np.outer(shares, (paler - lit).clip(0)).astype(np.uint8)
    return cv2.subtract(image, cv2.LUT(cv2.merge([image[..., 2]] * 3), excess[None]))

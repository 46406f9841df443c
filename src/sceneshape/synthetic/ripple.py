"""A true depth map, spoiled the way that a depth network would return it."""

import numpy as np

from sceneshape.core.arrays import Array

WAVES = 3
CYCLES = 0.5, 2.5  # the range of a wave's periods over the long side


def rippled(depth: Array, rng: np.random.Generator, share: float = 0.1) -> Array:
    """`depth` (H, W) times a smooth field that strays from 1 by up to `share`."""
    y, x = np.indices(depth.shape, np.float32) / max(depth.shape)
    waves = zip(rng.uniform(*CYCLES, WAVES), *rng.uniform(0, 2 * np.pi, (2, WAVES)), strict=True)
    field = np.sum(
        [np.sin(2 * np.pi * n * (x * np.cos(a) + y * np.sin(a)) + phase) for n, a, phase in waves],
        axis=0,
    )
    return np.asarray(depth * (1 + share * field / abs(field).max()), np.float32)


def network_disparity(depth: Array, rng: np.random.Generator) -> Array:
    """The rippled inverse of `depth` (H, W; NaN for sky), with an unknown scale and shift."""
    inverse = np.nan_to_num(1 / rippled(depth, rng))
    return np.asarray(rng.uniform(1, 500) * (inverse + rng.uniform(-1, 1) * np.median(inverse)))

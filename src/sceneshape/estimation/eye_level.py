"""How high the camera is, from points of the ground whose distances are roughly known."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.sizes import CAMERA_HEIGHT
from sceneshape.estimation.solver import cauchy

HEIGHTS = np.geomspace(0.3, 150, 70)  # metres
HAND_HELD = 0.85  # the share of photos; the others' heights are spread over a factor of e**4
STANDING_SIGMA = 0.15  # of the range of a car or a person, by its size


def height_costs(
    drops: Array, ranges: Array, sigmas: Array | float, weights: Array, blur: float
) -> Array:
    """Chi squared (..., heights), with the prior, for each of the HEIGHTS.

    `drops` (..., n) are the angles of n points below the ground's horizon, good to `blur` radians,
    and `ranges` (n,) their distances in metres, good to the shares `sigmas`.
    """
    wanted = HEIGHTS[:, None] / ranges
    misses = (drops[..., None, :] - wanted) / np.hypot(sigmas * wanted, blur)
    sigma = CAMERA_HEIGHT.shared_sigma
    offsets = np.log(HEIGHTS / CAMERA_HEIGHT.metres) / sigma
    usual = HAND_HELD * np.exp(-(offsets**2) / 2) / (np.sqrt(2 * np.pi) * sigma)
    other = (1 - HAND_HELD) / 4 * np.minimum(HEIGHTS / 2, 1) ** 2
    return np.asarray(cauchy(misses, 2.0)[0] @ weights - 2 * np.log(usual + other))

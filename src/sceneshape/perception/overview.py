"""What can be said of a photo as a whole: which way is up, its kind of picture, and its lens."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.percept import KINDS

SHIPPED = Path(__file__).parents[1] / "weights"
TURNS = 4


def summary(context: Array, token: Array) -> Array:
    """The class token, the context's mean and its trends down, across and outward, and a 1."""
    down, across = np.meshgrid(*(np.linspace(-1, 1, n) for n in context.shape[:2]), indexing="ij")
    outward = down**2 + across**2
    trends = np.stack([np.ones_like(down), 2 * down, 2 * across, 2 * (outward - outward.mean())])
    moments = trends.reshape(4, -1).astype(np.float32) @ context.reshape(down.size, -1) / down.size
    return np.concatenate([token, moments.ravel(), [1]], dtype=np.float32)


def overview(context: Array, token: Array) -> tuple[Array, dict[str, float], float]:
    """The `upright`, `kind` and `lens` of a `Percept`."""
    whole = summary(context, token)
    odds = np.exp((_weights("overview") @ whole).clip(-60, 60))
    turns, kinds = (own / own.sum() for own in np.split(odds, [TURNS]))
    lens = float(np.exp(_weights("lens") @ whole))
    return turns, dict(zip(KINDS, kinds.tolist(), strict=True)), lens


@cache
def _weights(name: str) -> Array:
    return np.asarray(np.load(SHIPPED / f"{name}.npy"), np.float32)

"""What can be said of a photo as a whole: which way is up, its kind, its lens and its framing."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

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


def overview(context: Array, token: Array) -> dict[str, Any]:
    """The `upright`, `kind`, `lens` and `corner_odds` of a `Percept`."""
    whole = summary(context, token)
    odds, framings = (np.exp((_weights(n) @ whole).clip(-60, 60)) for n in ("overview", "framing"))
    turns, kinds = (own / own.sum() for own in np.split(odds, [TURNS]))
    return {
        "upright": turns,
        "kind": dict(zip(KINDS, kinds.tolist(), strict=True)),
        "lens": float(np.exp(_weights("lens") @ whole)),
        "corner_odds": framings[1:].astype(float) / framings[0],
    }


@cache
def _weights(name: str) -> Array:
    return np.asarray(np.load(SHIPPED / f"{name}.npy"), np.float32)

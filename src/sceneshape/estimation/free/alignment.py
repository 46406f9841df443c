"""Brings another model's depth map to the metres of the measured surfaces.

The map's values are modelled as ``gain * g * (1 + ripple(x, y)) + shift``, where ``g`` is the true
depth or its inverse, and the ripple is a smooth field with a Gaussian prior.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError
from sceneshape.options import DepthKind

LEAST_KNOWN = 0.02  # share of the photo that the known depths must cover
FARTHEST_KNOWN = 150.0  # metres: near the horizon neither depth means much
WORST_ERROR = 0.08  # median share by which an aligned map may miss them
SPARSE = 0.2  # a map with values at under this share of its pixels holds measured points
SAMPLES = 2000
INDEPENDENT_SAMPLES = 400  # what the samples are worth, since a network's errors are correlated
RIPPLE_SIGMA = 0.08  # share of the depth
RIPPLE_SPACING = 0.1  # between the ripple's bumps, as a share of the long side
TOLERANCES = (0.2, 0.12, 0.08, 0.05, 0.04, 0.03)  # of the robust loss, step by step
BEHIND_COST = 1.5  # things stand in front of walls, and hardly ever behind them
SHIFT_COST = 5.0  # a shift must lower the cost by this much
SHIFT_RANGE = 1.3  # the far surfaces' depth over the near ones' that it takes to tell a shift
TRIAL_LINES = 128


@dataclass(frozen=True, eq=False)
class Alignment:
    depth: Array  # (h, w) metres; infinite where the map has no value
    error: float  # the median share by which it still misses the surfaces
    knows_shift: bool  # False where the surfaces are all at one depth

    @property
    def fits(self) -> bool:
        return self.error <= WORST_ERROR


def resampled(depth: Array, photo_size: tuple[int, int], size: tuple[int, int]) -> Array:
    """A map of the whole photo at another width and height, with NaN for its gaps."""
    if (depth.shape[1] - depth.shape[0]) * (photo_size[0] - photo_size[1]) < 0:
        sizes = (*depth.shape[::-1], *photo_size)
        raise InputError(
            "the depth map is {} x {}, but the upright photo is {} x {}".format(*sizes)
        )
    values = cv2.resize(depth.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where((values == 0) | np.isinf(values), np.float32("nan"), values)


def align_depth(values: Array, known: Array, kind: DepthKind | None) -> Alignment | None:
    """Align `values` (h, w) to the depths `known` (h, w). Both are NaN where they have none.

    With no `kind`, the best of the kinds is taken. A metric map keeps its zero, but not its unit.
    Returns None if the two share too little of the photo.
    """
    rng = np.random.default_rng(0)
    both = np.flatnonzero(np.isfinite(values) & (known < FARTHEST_KNOWN))
    if len(both) < LEAST_KNOWN * values.size:
        return None
    samples = np.unravel_index(rng.choice(both, SAMPLES), values.shape)
    near, far = np.percentile(known[samples], (5, 95))
    spread = bool(far > SHIFT_RANGE * near)
    powers = {None: (1, -1), "metric": (1,), "relative": (1,), "inverse": (-1,)}[kind]
    shifts = (False, True) if spread and kind != "metric" else (False,)

    fits = [_Fit(values, known, samples, power, shifted) for power in powers for shifted in shifts]
    best = min(fits, key=lambda fit: fit.cost)
    depth = best.depth(values)
    error = np.median(np.minimum(abs(depth[samples] / known[samples] - 1), 1))
    return Alignment(depth, float(error), spread or kind == "metric")


class _Fit:
    """One model, fitted by reweighted least squares with a loss that narrows."""

    def __init__(
        self, values: Array, known: Array, samples: tuple[Array, ...], power: int, shifted: bool
    ) -> None:
        self.power = power
        self.down, self.across = (_bumps(side, max(values.shape)) for side in values.shape)
        v, g = values[samples].astype(float), known[samples].astype(float) ** power
        bumps = self.down[samples[0], :, None] * self.across[samples[1], None, :]
        self.gain, self.shift = _line(v, g, shifted)

        # The unknowns are corrections to that line, so that residuals are shares of the depth.
        target = (v - self.shift) / (self.gain * g) - 1
        design = np.column_stack([1 + 0 * g, shifted * np.median(g) / g, bumps.reshape(len(g), -1)])
        prior = np.r_[1.0, 1.0, np.full(design.shape[1] - 2, RIPPLE_SIGMA**-2)]
        self.terms, self.unit, residuals = 0 * prior, float(np.median(g)), target
        for tolerance in TOLERANCES:
            weights = (1 + (residuals / tolerance) ** 2) ** -2 / tolerance**2
            weighted = design.T * (weights * INDEPENDENT_SAMPLES / len(g))
            self.terms = np.linalg.solve(weighted @ design + np.diag(prior), weighted @ target)
            residuals = target - design @ self.terms
        squares = (residuals / TOLERANCES[-1]) ** 2
        losses = squares / (1 + squares) * np.where(residuals * power > 0, BEHIND_COST, 1)
        penalty = prior @ self.terms**2 + shifted * SHIFT_COST
        self.cost = float(INDEPENDENT_SAMPLES * losses.mean() + penalty)

    def depth(self, values: Array) -> Array:
        ripple = self.down @ self.terms[2:].reshape(self.down.shape[1], -1) @ self.across.T
        g = (values - self.shift) / self.gain - self.terms[1] * self.unit
        g /= np.maximum(1 + self.terms[0] + ripple, 0.1)
        return np.where(g > 1e-9, np.fmax(g, 1e-9) ** self.power, np.inf)


def _line(v: Array, g: Array, shifted: bool) -> tuple[float, float]:
    """The gain and the shift that most samples agree with, among lines through pairs of them."""
    order = np.argsort(g)
    i, j = np.arange(TRIAL_LINES), order[np.arange(TRIAL_LINES) * len(g) // TRIAL_LINES]
    gains = (v[i] - v[j]) / (g[i] - g[j] + 1e-12) if shifted else v[i] / g[i]
    gains = np.where(gains == 0, 1e-12, gains)
    shifts = (v[i] - gains * g[i]) * shifted
    misses = abs((v - shifts[:, None]) / (gains[:, None] * g) - 1)
    best = np.minimum(misses, TOLERANCES[0]).sum(axis=1).argmin()
    return float(gains[best]), float(shifts[best])


def _bumps(cells: int, long_side: int) -> Array:
    """(cells, n) Gaussians along one axis whose squares add up to 1."""
    position = np.arange(cells) / (RIPPLE_SPACING * long_side)
    bumps = np.exp(-0.5 * (position[:, None] - np.arange(-1, position[-1] + 2)) ** 2)
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))

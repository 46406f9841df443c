"""Robust least squares over small factors, with relations that may or may not hold.

A term is a function of a few unknowns for each of its ``n`` observations. It gets each unknown as
an array (batch, n) or (batch, 1) and returns residuals, in standard deviations, as (batch, n) or
(batch, m, n). The batch holds the finite differences, so one call gives the whole Jacobian.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array

Function = Callable[..., Array]
Unknowns = Sequence[Array | int]

DIFFERENCE = 1e-6
LARGEST_STEP = 0.5  # unknowns are angles in radians and logarithms, so one limit suits all
SETTLED = 0.3  # a step that lowers the cost (chi squared) by less than this ends the search
SURE = 0.85
GAUSSIAN = 1e6  # a tail so far out that the loss is quadratic


@dataclass(frozen=True)
class Term:
    function: Function
    unknowns: Unknowns
    tail: float  # the Cauchy loss's scale, in standard deviations
    weights: Array | float


@dataclass(frozen=True)
class Relation:
    """That ``gap = 0``, which may or may not be so."""

    gap: Function  # with one result
    sigma: float  # how exactly it holds, if it does
    likely: float  # the probability that it does, beforehand
    spread: float  # the width of the range that the gap has otherwise
    unaided_by: int | None = None  # an unknown whose freedom does not count in its favour
    hedged: bool = False  # whether to go part of the way while unsure, or else to decide


class Problem:
    """Unknowns with priors, and the terms that observe them."""

    def __init__(self) -> None:
        self.values = np.zeros(0)
        self._means, self._sigmas, self._tails = np.zeros(0), np.zeros(0), np.zeros(0)
        self._held = np.zeros(0, bool)
        self._terms: list[Term] = []
        self._settled = np.zeros(0), np.zeros(0), np.zeros((0, 0))  # values, gradient, Hessian
        self._doubts: list[Array] = []
        self._step, self._covariance = np.zeros(0), np.zeros((0, 0))

    def add(
        self,
        start: ArrayLike,
        sigma: ArrayLike,
        mean: ArrayLike | None = None,
        tail: ArrayLike = GAUSSIAN,
    ) -> Array:
        """Add unknowns with a prior about `mean` (or `start`), and return their indices.

        A `sigma` of zero makes a constant.
        """
        start = np.atleast_1d(np.asarray(start, float))
        count, first = len(start), len(self.values)
        self.values = np.append(self.values, start)
        self._means = np.append(self._means, start if mean is None else np.full(count, mean))
        self._sigmas = np.append(self._sigmas, np.full(count, sigma))
        self._tails = np.append(self._tails, np.full(count, tail))
        self._held = np.append(self._held, self._sigmas[first:] == 0)
        return np.arange(first, len(self.values))

    def observe(
        self,
        function: Function,
        unknowns: Unknowns,
        tail: float = GAUSSIAN,
        weights: Array | float = 1.0,
    ) -> None:
        """Add a term, unless it has no observations."""
        if all(np.size(index) for index in unknowns):
            self._terms.append(Term(function, unknowns, tail, weights))

    def solve(self, steps: int) -> None:
        """Take up to `steps` reweighted Gauss-Newton steps, and update the covariance."""
        best, last = np.inf, np.zeros_like(self.values)
        for taken in range(steps + 1):
            cost, gradient, hessian = self._linearise()
            if not cost < best:  # overshot: go half way back
                last /= 2
                self.values -= last
                continue
            best = cost
            self._covariance = _invert(hessian, self._sigmas > 0)
            free = _invert(hessian, ~self._held) if self._pinned else self._covariance
            self._step = -free @ gradient
            if taken == steps or -self._step @ gradient < SETTLED:
                return
            last = self._step * min(1.0, LARGEST_STEP / abs(self._step).max())
            self.values += last
        self._step = np.zeros_like(self.values)

    def suppose(self, relation: Relation, unknowns: Unknowns) -> bool:
        """Add a relation between unknowns as far as the evidence makes it probable.

        Returns whether it was taken as true. The chance that it is not stays in the covariance.
        Call `solve` before a run of these, and after it.
        """
        value, slopes = self._differentiate(relation.gap, unknowns)
        slope, sigma = slopes[0], relation.sigma
        expected, shift = value[0] + slope @ self._step, self._covariance @ slope
        leeway = self._variance(slope, relation.unaided_by) + sigma**2
        holds = relation.likely * _density(expected, leeway)
        fails = (1 - relation.likely) * _density(
            expected, leeway + relation.spread**2 / (2 * np.pi)
        )
        chance = holds / (holds + fails)
        taken = chance > (SURE if relation.hedged else 0.5)
        if not taken and not (relation.hedged and chance > 1 - SURE):
            return False
        if not taken:  # so loose that it closes the gap by its chance
            sigma = np.sqrt(leeway / chance - leeway + sigma**2)
        variance = slope @ shift + sigma**2
        self._step = self._step - shift * expected / variance
        self._covariance = self._covariance - np.outer(shift, shift) / variance
        self._doubts.append(shift * np.sqrt(taken * (1 - chance) / variance))
        self.observe(lambda *values: relation.gap(*values) / sigma, unknowns)
        return bool(taken)

    def settle(self) -> None:
        """Replace the terms so far by their quadratic about the present values: it is quicker."""
        self._settled = self.values.copy(), *self._sum_terms()[1:]
        self._terms = []

    def hold(self, index: int, value: float) -> None:
        """Pin an unknown to a value. Its uncertainty still counts in the covariance."""
        self.values[index], self._held[index] = value, True

    def hold_insignificant(
        self, indices: Array, sigmas: float, unaided_by: int | None = None
    ) -> None:
        """Pin to zero those unknowns that lie within so many standard deviations of it."""
        for index in indices:
            if self.values[index] ** 2 <= sigmas**2 * self._variance(
                np.eye(len(self.values))[index], unaided_by
            ):
                self.hold(index, 0.0)

    def covariance(self, *quantities: tuple[Function, Unknowns]) -> Array:
        """The covariance (n, n) of the n results of some functions at the solution."""
        slopes = np.vstack([self._differentiate(*quantity)[1] for quantity in quantities])
        doubts = np.reshape([slopes[:, : len(d)] @ d for d in self._doubts], (-1, len(slopes))).T
        return np.asarray(slopes @ self._covariance @ slopes.T + doubts @ doubts.T)

    def sigma(self, function: Function, unknowns: Unknowns) -> Array:
        """The standard deviations (n,) of a function's results."""
        return np.asarray(np.sqrt(np.maximum(np.diag(self.covariance((function, unknowns))), 0)))

    def _variance(self, slope: Array, known: int | None) -> float:
        """Of a linear function of the unknowns, if one of them were known."""
        shift = self._covariance @ slope
        if known is None or not self._covariance[known, known]:
            return float(slope @ shift)
        return max(float(slope @ shift - shift[known] ** 2 / self._covariance[known, known]), 0.0)

    @property
    def _pinned(self) -> bool:
        return bool((self._held & (self._sigmas > 0)).any())

    def _differentiate(self, function: Function, unknowns: Unknowns) -> tuple[Array, Array]:
        """A function's flattened results (N,) and their Jacobian (N, all unknowns)."""
        nudges = DIFFERENCE * np.eye(len(unknowns) + 1)[1:, :, None]
        results = function(*(self.values[i] + n for i, n in zip(unknowns, nudges, strict=True)))
        results = results.reshape(len(results), -1, results.shape[-1])
        jacobian = np.zeros((*results.shape[1:], len(self.values)))
        rows = np.arange(results.shape[-1])
        for index, slope in zip(unknowns, (results[1:] - results[0]) / DIFFERENCE, strict=True):
            jacobian[:, rows if np.ndim(index) else slice(None), index] += slope
        return results[0].ravel(), jacobian.reshape(-1, len(self.values))

    def _linearise(self) -> tuple[float, Array, Array]:
        """The cost, and half of its gradient and of its Hessian."""
        scale = 1 / np.where(self._sigmas > 0, self._sigmas, 1)
        residuals = (self.values - self._means) * scale
        losses, trust = cauchy(residuals, self._tails)
        cost, gradient, hessian = self._sum_terms()
        gradient += trust * residuals * scale
        return cost + losses.sum(), gradient, hessian + np.diag(trust * scale**2)

    def _sum_terms(self) -> tuple[float, Array, Array]:
        centre, slope, curvature = self._settled
        offset, since = self.values[: len(centre)] - centre, (0, len(self.values) - len(centre))
        cost = offset @ (2 * slope + curvature @ offset)
        gradient, hessian = np.pad(slope + curvature @ offset, since), np.pad(curvature, since)
        for term in self._terms:
            residuals, jacobian = self._differentiate(term.function, term.unknowns)
            weights = np.tile(term.weights, len(residuals) // np.size(term.weights))
            losses, trust = cauchy(residuals, term.tail)
            root = np.sqrt(weights * trust)
            jacobian *= root[:, None]
            cost += weights @ losses
            gradient += (residuals * root) @ jacobian
            hessian += jacobian.T @ jacobian
        return float(cost), gradient, hessian


def cauchy(residuals: Array, tail: Array | float) -> tuple[Array, Array]:
    """Each residual's loss, and its weight in the next step."""
    ratio = (residuals / tail) ** 2
    return tail**2 * np.log1p(ratio), 1 / (1 + ratio)


def _invert(hessian: Array, free: Array) -> Array:
    inverse = np.zeros_like(hessian)
    inverse[np.ix_(free, free)] = np.linalg.inv(hessian[np.ix_(free, free)])
    return inverse


def _density(value: float, variance: float) -> float:
    """Student's t with four degrees of freedom: a fit's errors have long tails."""
    return float(0.375 / np.sqrt(variance) * (1 + value**2 / variance / 4) ** -2.5)

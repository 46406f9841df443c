"""Robust least squares over named variables and factors, with relations that may or may not hold.

A factor gives residuals in standard deviations: see `linearisation` for its form. As in iSAM2
(Kaess et al., 2012), it is linearised again only once its unknowns have moved. Until then a step
costs a few matrix products.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.estimation.linearisation import Function, Linearisation, Variables, linearise
from sceneshape.estimation.variable import Variable

log = logging.getLogger(__name__)

T = TypeVar("T")

# Unknowns are angles in radians and logarithms, so one limit suits all.
LARGEST_STEP, LINEAR_WITHIN = 0.5, 0.03
SETTLED = 0.3  # chi squared
SURE = 0.85
GAUSSIAN = 1e6  # a tail so far out that the loss is quadratic


@dataclass(frozen=True, eq=False)
class Factor:
    name: str
    residuals: Function
    variables: Variables
    tail: float  # the Cauchy loss's scale, in standard deviations
    weights: Array | float


@dataclass(frozen=True)
class Relation:
    """That ``gap = 0``, which may or may not be so."""

    name: str
    gap: Function  # with one result
    sigma: float  # how exactly it holds, if it does
    likely: float  # the probability that it does, beforehand
    spread: float  # the width of the range that the gap has otherwise
    unaided_by: Variable[Array] | None = None  # one whose freedom does not count in its favour
    hedged: bool = False  # whether to go part of the way while unsure, or else to decide


class Problem:
    """Unknowns with priors, and the factors that observe them."""

    def __init__(self) -> None:
        self.variables: dict[str, Variable[Array]] = {}
        self.factors: list[Factor] = []
        self.cost = 0.0  # chi squared after the last `solve`
        self.relation_odds = 0.0  # what the relations that were supposed add to the log evidence
        self._values = np.zeros(0)
        self._means, self._sigmas, self._tails = np.zeros(0), np.zeros(0), np.zeros(0)
        self._held = np.zeros(0, bool)
        self._settled = np.zeros(0), np.zeros(0), np.zeros((0, 0))  # values, gradient, Hessian
        self._linear: dict[Factor, Linearisation] = {}
        self._doubts: list[Array] = []
        self._step, self._covariance = np.zeros(0), np.zeros((0, 0))

    def add(
        self,
        name: str,
        start: ArrayLike,
        sigma: ArrayLike,
        mean: ArrayLike | None = None,
        tail: ArrayLike = GAUSSIAN,
    ) -> Variable[Array]:
        """Add one unknown, or a row of them, with a prior about `mean` or else about `start`.

        A `sigma` of zero makes a constant.
        """
        start = np.asarray(start, float)
        count, first = start.size, len(self._values)
        self._values = np.append(self._values, start)
        self._means = np.append(self._means, start if mean is None else np.full(count, mean))
        self._sigmas = np.append(self._sigmas, np.full(count, sigma))
        self._tails = np.append(self._tails, np.full(count, tail))
        self._held = np.append(self._held, self._sigmas[first:] == 0)
        slot = first + np.arange(count).reshape(start.shape)
        self.variables[name] = Variable((slot,), np.asarray)
        return self.variables[name]

    def observe(
        self,
        name: str,
        residuals: Function,
        tail: float = GAUSSIAN,
        weights: Array | float = 1.0,
        **variables: Variable[Any],
    ) -> None:
        """Add a factor, unless it has no observations."""
        if all(slot.size for variable in variables.values() for slot in variable.slots):
            self.factors.append(Factor(name, residuals, variables, tail, weights))

    def remove(self, name: str) -> None:
        """Take away the factors of this name."""
        self.factors = [factor for factor in self.factors if factor.name != name]

    def value(self, variable: Variable[T]) -> T:
        """A variable as now estimated."""
        return variable.build(*(self._values[slot] for slot in variable.slots))

    def solve(self, steps: int, settled: float = SETTLED) -> None:
        """Take up to `steps` reweighted Gauss-Newton steps, and update the covariance.

        A step that lowers the cost by less than `settled` is the last.
        """
        self.cost, last, best = np.inf, np.zeros_like(self._values), None
        for taken in range(steps + 1):
            cost, gradient, hessian = self._quadratic()
            self._step = np.zeros_like(self._values)
            if not cost < self.cost:  # overshot: go half way back
                last /= 2
                self._values -= last
                continue
            self.cost, best, free = cost, hessian, np.flatnonzero(~self._held)
            self._step[free] = np.linalg.solve(hessian.take(free, 0).take(free, 1), -gradient[free])
            if taken == steps:
                break
            last = self._step / max(1.0, abs(self._step).max() / LARGEST_STEP)
            self._values += last
            if -self._step @ gradient < settled:
                self._step = np.zeros_like(self._values)
                break
        if best is not None:
            self._covariance = _invert(best, self._sigmas > 0)

    def suppose(self, relation: Relation, /, **variables: Variable[Any]) -> bool:
        """Add a relation as far as the evidence makes it probable.

        Returns whether it was taken as true. The chance that it is not stays in the covariance.
        Call `solve` before a run of these, and after it.
        """
        value, slopes = self._dense(relation.gap, variables)
        slope, sigma = slopes[0], relation.sigma
        expected, shift = value[0] + slope @ self._step, self._covariance @ slope
        leeway = self._variance(slope, relation.unaided_by) + sigma**2
        holds = relation.likely * _density(expected, leeway)
        otherwise = leeway + relation.spread**2 / (2 * np.pi)
        either = holds + (1 - relation.likely) * _density(expected, otherwise)
        chance = holds / either
        self.relation_odds += float(np.log(either * relation.spread))
        taken = chance > (SURE if relation.hedged else 0.5)
        log.debug("%s: a gap of %.3f, so a chance of %.2f", relation.name, expected, chance)
        if not taken and not (relation.hedged and chance > 1 - SURE):
            return False
        if not taken:  # variance inflated so that the update is `chance` times the full one
            sigma = np.sqrt(leeway / chance - leeway + sigma**2)
        variance = slope @ shift + sigma**2
        self._step = self._step - shift * expected / variance
        self._covariance = self._covariance - np.outer(shift, shift) / variance
        self._doubts.append(shift * np.sqrt(taken * (1 - chance) / variance))
        self.factors.append(
            Factor(relation.name, lambda **own: relation.gap(**own) / sigma, variables, GAUSSIAN, 1)
        )
        return bool(taken)

    def settle(self) -> None:
        """Replace the factors so far by their quadratic about the present values: it is quicker."""
        self._settled = self._values.copy(), *self._sum_factors()[1:]
        self.factors = []

    def hold(self, variable: Variable[Array], value: ArrayLike | None = None) -> None:
        """Pin unknowns, by default where they are. Their uncertainty stays in the covariance."""
        self._held[variable.slots[0]] = True
        if value is not None:
            self._values[variable.slots[0]] = value

    def make_constant(self, variable: Variable[Array]) -> None:
        """Pin unknowns and forget their uncertainty, which saves their derivatives."""
        self._held[variable.slots[0]], self._sigmas[variable.slots[0]] = True, 0.0

    def hold_insignificant(
        self, variable: Variable[Array], sigmas: float, unaided_by: Variable[Array] | None = None
    ) -> None:
        """Pin to their priors' means the unknowns within so many standard deviations of them."""
        for index in np.ravel(variable.slots[0]):
            variance = self._variance(np.arange(len(self._values)) == index, unaided_by)
            if (self._values[index] - self._means[index]) ** 2 <= sigmas**2 * variance:
                self._values[index], self._held[index] = self._means[index], True

    def covariance(self, function: Function, **variables: Variable[Any]) -> Array:
        """The covariance (n, n) of a function's n results at the solution."""
        slopes = self._dense(function, variables)[1]
        doubts = np.reshape([slopes[:, : len(d)] @ d for d in self._doubts], (-1, len(slopes))).T
        return np.asarray(slopes @ self._covariance @ slopes.T + doubts @ doubts.T)

    def sigma(self, variable: Variable[Array], unaided_by: Variable[Array] | None = None) -> Array:
        """The standard deviation of one unknown, or those of a row, if another one were known."""
        slot = variable.slots[0]
        variances = self._covariance[slot, slot]
        if unaided_by is None:
            variances = variances + sum(
                np.pad(d, (0, len(self._values) - len(d)))[slot] ** 2 for d in self._doubts
            )
        elif own := self._covariance[unaided_by.slots[0], unaided_by.slots[0]]:
            variances = variances - self._covariance[slot, unaided_by.slots[0]] ** 2 / own
        return np.asarray(np.sqrt(np.maximum(variances, 0)))

    def log_evidence(self, together: float = 1.0) -> float:
        """Laplace's approximation, by which rival problems on the same observations are compared.

        `together` is how many of the factors' residuals count as one, as they share errors.
        """
        free = self._sigmas > 0
        offsets = (self._values - self._means)[free] / self._sigmas[free]
        priors = cauchy(offsets, self._tails[free])[0].sum()
        volume = np.linalg.slogdet(self._covariance[np.ix_(free, free)])[1] / 2
        fit = priors + (self.cost - priors) / together
        return float(volume - np.log(self._sigmas[free]).sum() - fit / 2)

    def _variance(self, slope: Array, known: Variable[Array] | None) -> float:
        """Of a linear function of the unknowns, if one of them were known."""
        shift = self._covariance @ slope
        own = 0.0 if known is None else self._covariance[known.slots[0], known.slots[0]]
        explained = shift[known.slots[0]] ** 2 / own if known is not None and own else 0.0
        return max(float(slope @ shift - explained), 0.0)

    def _dense(self, function: Function, variables: Variables) -> tuple[Array, Array]:
        """A function's results (N,), and their Jacobian with a column for every unknown."""
        linear = linearise(function, variables, self._values, self._sigmas > 0)
        return linear.results, linear.dense(len(self._values))

    def _residuals(self, factor: Factor) -> tuple[Array, Linearisation]:
        if linear := self._linear.get(factor):
            moved = self._values[linear.used] - linear.about
            if abs(moved).max(initial=0) < LINEAR_WITHIN:
                return linear.results + linear.jacobian @ moved, linear
        linear = linearise(factor.residuals, factor.variables, self._values, self._sigmas > 0)
        self._linear[factor] = linear
        return linear.results, linear

    def _quadratic(self) -> tuple[float, Array, Array]:
        """The cost, and half of its gradient and of its Hessian."""
        scale = 1 / np.where(self._sigmas > 0, self._sigmas, 1)
        residuals = (self._values - self._means) * scale
        losses, trust = cauchy(residuals, self._tails)
        cost, gradient, hessian = self._sum_factors()
        gradient += trust * residuals * scale
        return cost + losses.sum(), gradient, hessian + np.diag(trust * scale**2)

    def _sum_factors(self) -> tuple[float, Array, Array]:
        centre, slope, curvature = self._settled
        count, offset = len(centre), self._values[: len(centre)] - centre
        cost = offset @ (2 * slope + curvature @ offset)
        gradient, hessian = np.zeros(len(self._values)), np.zeros((len(self._values),) * 2)
        gradient[:count], hessian[:count, :count] = slope + curvature @ offset, curvature
        for factor in self.factors:
            residuals, linear = self._residuals(factor)
            losses, trust = cauchy(residuals.reshape(-1, np.size(factor.weights)), factor.tail)
            weighted = linear.jacobian.T * (factor.weights * trust).ravel()
            cost += (factor.weights * losses).sum()
            gradient[linear.used] += weighted @ residuals
            hessian[linear.used[:, None], linear.used] += weighted @ linear.jacobian
        return float(cost), gradient, hessian


def cauchy(residuals: Array, tail: Array | float) -> tuple[Array, Array]:
    """Each residual's loss, and its weight in the next step."""
    ratio = (residuals / tail) ** 2
    return tail**2 * np.log1p(ratio), 1 / (1 + ratio)


def _invert(hessian: Array, free: Array) -> Array:
    """The inverse of its `free` rows and columns, and zero elsewhere."""
    inverse, rows = np.zeros_like(hessian), np.flatnonzero(free)
    inverse[rows[:, None], rows] = np.linalg.inv(hessian[rows[:, None], rows])
    return inverse


def _density(value: float, variance: float) -> float:
    """Student's t with four degrees of freedom: a fit's errors have long tails."""
    return float(0.375 / np.sqrt(variance) * (1 + value**2 / variance / 4) ** -2.5)

"""A `Problem` with thousands of points, of which no factor ties one to another.

Its normal equations are sparse. Each step eliminates the points by the Schur complement (Triggs
et al., 2000), so that time and memory grow only as the number of observations.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from sceneshape.core.arrays import Array
from sceneshape.estimation.linearisation import differences
from sceneshape.estimation.solver import LARGEST_STEP, SETTLED, Problem, cauchy
from sceneshape.estimation.variable import Variable


class SparseProblem(Problem):
    """`sigma` works for all unknowns but the points. `suppose` and `hold` are not supported."""

    def add_points(self, start: Array, sigma: float) -> Variable[Array]:
        """Add the points (N, 3), once and after all other unknowns. They arrive as (3, ...)."""
        slots = self.add("points", start.ravel(), sigma).slots[0].reshape(-1, 3).T
        return Variable(tuple(slots), lambda *axes: np.array(axes))

    def solve(self, steps: int, settled: float = SETTLED) -> None:
        self.cost, last = np.inf, np.zeros_like(self._values)
        for _ in range(steps):
            cost, residuals, jacobian = self._weighted()
            if not cost < self.cost:  # overshot: go half way back
                last /= 2
                self._values -= last
                continue
            self.cost, gradient = cost, jacobian.T @ residuals
            last = self._eliminated(jacobian, gradient)
            last /= max(1.0, abs(last[: len(self._covariance)]).max() / LARGEST_STEP)
            self._values += last
            if -last @ gradient < settled:
                break

    def _weighted(self) -> tuple[float, Array, Any]:
        """The cost, and the reweighted residuals with their Jacobian. The priors come first."""
        free, count = self._sigmas > 0, len(self._values)
        scale = 1 / np.where(free, self._sigmas, 1)
        offsets = (self._values - self._means) * scale * free
        losses, trust = cauchy(offsets, self._tails)
        cost, residuals = losses.sum(), [offsets * np.sqrt(trust)]
        blocks = [sparse.diags_array(scale * np.sqrt(trust), format="csr")]
        for factor in self.factors:
            results, slots, slopes = differences(
                factor.residuals, factor.variables, self._values, free
            )
            losses, trust = cauchy(results, factor.tail)
            roots = np.sqrt(factor.weights * trust)
            cost += (factor.weights * losses).sum()
            residuals.append((results * roots).ravel())
            columns = np.stack([np.broadcast_to(slot, results.shape) for slot in slots], axis=-1)
            entries = np.moveaxis(slopes * roots, 0, -1) * free[columns]
            starts = len(slots) * np.arange(results.size + 1)
            rows = entries.ravel(), columns.ravel(), starts
            blocks.append(sparse.csr_array(rows, shape=(results.size, count)))
        return float(cost), np.concatenate(residuals), sparse.vstack(blocks, format="csr")

    def _eliminated(self, jacobian: Any, gradient: Array) -> Array:
        """The Gauss-Newton step. The covariance of all but the points is a by-product."""
        first = len(self._values) - len(self.variables["points"])
        others, points = jacobian[:, :first], jacobian[:, first:]
        inverse = (points.T @ points).tobsr((3, 3))  # block diagonal
        inverse.data = np.linalg.inv(inverse.data)
        coupling = points.T @ others
        follow = inverse.tocsr() @ coupling  # how the points move with the other unknowns
        free = self._sigmas[:first] > 0
        schur = (others.T @ others - coupling.T @ follow).toarray()
        self._covariance = np.linalg.inv(schur) * np.outer(free, free)
        step = self._covariance @ (follow.T @ gradient[first:] - gradient[:first])
        return np.concatenate([step, -(inverse @ gradient[first:]) - follow @ step])

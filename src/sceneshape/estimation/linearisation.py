"""A function of a problem's variables as a linear one, by finite differences.

The function takes the variables by keyword, for each of its ``n`` observations. Each number of a
variable arrives as an array (batch, n) or (batch, 1), and the function returns (batch, n) or
(batch, m, n). The batch holds the differences, so one call gives the whole Jacobian.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.variable import Variable

Function = Callable[..., Array]
Variables = Mapping[str, Variable[Any]]

DIFFERENCE = 1e-6


@dataclass(frozen=True, eq=False)
class Linearisation:
    used: Array  # (K,) the indices of the unknowns that the function depends on
    about: Array  # (K,) their values
    results: Array  # (N,) the function's, there
    jacobian: Array  # (N, K)

    def dense(self, count: int) -> Array:
        """The Jacobian with a column for each of `count` unknowns."""
        slopes = np.zeros((len(self.results), count))
        slopes[:, self.used] = self.jacobian
        return slopes


def differences(
    function: Function, variables: Variables, values: Array, free: Array
) -> tuple[Array, list[Array], Array]:
    """A function's results (m, n), the k slots that hold unknowns, and its slopes (k, m, n).

    `values` are all the problem's numbers, of which the `free` ones are unknowns.
    """
    slots = [slot for variable in variables.values() for slot in variable.slots]
    moves = [bool(np.count_nonzero(free[slot])) for slot in slots]
    moving = [slot for slot, own in zip(slots, moves, strict=True) if own]
    nudges = DIFFERENCE * np.eye(len(moving) + 1)[..., None]
    nudges[0] = 0
    own_nudges = iter(nudges[1:])
    numbers = (
        values[slot] + (next(own_nudges) if own else nudges[0])
        for slot, own in zip(slots, moves, strict=True)
    )
    results = function(
        **{name: own.build(*islice(numbers, len(own.slots))) for name, own in variables.items()}
    )
    results = results.reshape(len(results), -1, results.shape[-1])
    return results[0], moving, (results[1:] - results[0]) / DIFFERENCE


def linearise(
    function: Function, variables: Variables, values: Array, free: Array
) -> Linearisation:
    """The same as a matrix."""
    results, moving, slopes = differences(function, variables, values, free)
    used = np.zeros(len(values), bool)
    for slot in moving:
        used[slot] = True
    columns, rows = used.cumsum() - 1, np.arange(results.shape[-1])
    jacobian = np.zeros((np.count_nonzero(used), *results.shape))
    for slot, slope in zip(moving, slopes, strict=True):
        if slot.ndim:
            jacobian[columns[slot], :, rows] += slope.T
        else:
            jacobian[columns[slot]] += slope
    jacobian = jacobian.reshape(len(jacobian), results.size).T
    return Linearisation(np.flatnonzero(used), values[used], results.ravel(), jacobian)

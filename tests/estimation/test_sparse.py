import tracemalloc

import numpy as np
import pytest

from sceneshape.estimation.solver import Problem
from sceneshape.estimation.sparse import SparseProblem
from sceneshape.estimation.variable import joint


def surveyed(problem, count):
    """Points that four stations see, each with a shift and a scale of its own."""
    rng = np.random.default_rng(0)
    true = rng.normal(size=(count, 3))
    shifts = problem.add("shifts", np.zeros(4), [0, 1, 1, 1])
    scales = problem.add("scales", np.zeros(4), [0, 1, 1, 1])
    start = true + rng.normal(0, 0.05, true.shape)
    if isinstance(problem, SparseProblem):
        points = problem.add_points(start, 10.0)
        rows_of = points.__getitem__
    else:
        axes = [problem.add(str(axis), start[:, axis], 10.0) for axis in range(3)]

        def rows_of(rows):
            return joint(lambda *own: np.array(own), *(axis[rows] for axis in axes))

    for station in range(4):
        rows = np.flatnonzero(rng.random(count) < 0.7)
        seen = true[rows].T * np.exp(0.1 * station) + 0.05 * station
        seen += rng.normal(0, 0.01, seen.shape)

        def residuals(point, shift, scale, seen=seen):
            return (np.moveaxis(point * np.exp(scale) + shift, 0, 1) - seen) / 0.01

        own = {"point": rows_of(rows), "shift": shifts[station], "scale": scales[station]}
        problem.observe("points", residuals, 3.0, 0.5, **own)
    problem.solve(30, 1e-6)
    return np.array([(problem.value(own), problem.sigma(own)) for own in (shifts, scales)])


def test_it_agrees_with_the_dense_solver():
    assert surveyed(SparseProblem(), 40) == pytest.approx(surveyed(Problem(), 40), rel=0.02)


def test_memory_grows_only_as_the_points():
    tracemalloc.start()
    scales = surveyed(SparseProblem(), 5000)[1, 0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scales == pytest.approx([0, 0.1, 0.2, 0.3], abs=1e-3)
    assert peak < 50e6  # a dense Hessian would take 1.8 GB

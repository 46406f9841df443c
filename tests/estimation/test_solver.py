import numpy as np
import pytest

from sceneshape.estimation.solver import GAUSSIAN, Problem, Relation


def line_problem(y, x, tail=GAUSSIAN):
    problem = Problem()
    unknowns = problem.add([0, 0], 1e4)
    problem.observe(lambda a, b: (a * x + b - y) / 0.1, list(unknowns), tail)
    return problem, unknowns


@pytest.mark.parametrize("seed", range(3))
def test_matches_linear_least_squares_and_its_covariance(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=30)
    y = 0.7 * x - 0.2 + rng.normal(0, 0.1, 30)
    problem, unknowns = line_problem(y, x)
    problem.solve(10)
    design = np.c_[x, np.ones(30)]
    assert problem.values == pytest.approx(np.linalg.lstsq(design, y)[0], abs=1e-4)
    expected = np.linalg.inv(design.T @ design) * 0.01
    assert problem.covariance((lambda v: v, [unknowns])) == pytest.approx(expected, rel=1e-3)


def test_outliers_do_not_pull():
    x = np.linspace(-1, 1, 40)
    y = 0.5 * x
    y[:8] += 5
    problem, _ = line_problem(y, x, tail=1.5)
    problem.solve(20)
    assert problem.values == pytest.approx([0.5, 0], abs=0.03)  # plain squares give -1.9, 1


def test_a_constant_stays_and_has_no_variance():
    problem = Problem()
    a, b = problem.add([1, 0], [0, 10])
    problem.observe(lambda a, b: (a + b - 1.4) / 0.01, [a, b])
    problem.solve(5)
    assert problem.values == pytest.approx([1, 0.4], abs=1e-3)
    assert problem.sigma(lambda a: a, [a]) == 0


@pytest.mark.parametrize(("gap", "holds"), [(0.02, True), (0.5, False)])
def test_a_relation_is_taken_only_where_the_evidence_allows(gap, holds):
    problem = Problem()
    a, b = problem.add([0, gap], 0.03)
    problem.solve(1)
    assert problem.suppose(Relation(lambda a, b: a - b, 0.001, 0.7, 1.5), [a, b]) is holds
    problem.solve(3)
    assert problem.values[b] - problem.values[a] == pytest.approx(0 if holds else gap, abs=0.001)
    assert problem.sigma(lambda a, b: a - b, [a, b]) > 0.005  # the doubt about it remains


def test_a_hedged_relation_goes_part_of_the_way():
    problem = Problem()
    a, b = problem.add([0, 0.2], 0.07)
    problem.solve(1)
    assert not problem.suppose(Relation(lambda a, b: a - b, 0.001, 0.5, 0.8, hedged=True), [a, b])
    problem.solve(3)
    assert 0.05 < problem.values[b] - problem.values[a] < 0.15


def test_a_held_unknown_keeps_its_uncertainty():
    problem = Problem()
    small, large = unknowns = problem.add([0.05, 0.9], 0.1)
    problem.solve(1)
    problem.hold_insignificant(unknowns, 2.0)
    problem.solve(2)
    assert problem.values[[small, large]] == pytest.approx([0, 0.9])
    assert problem.sigma(lambda v: v, [small]) == pytest.approx(0.1)


def test_settling_changes_nothing_in_a_linear_problem():
    x = np.linspace(-1, 1, 9)
    results = []
    for settle in (False, True):
        problem, (a, _) = line_problem(0.3 * x + 0.1, x)
        if settle:
            problem.settle()
        c = problem.add(0, 1)[0]
        problem.observe(lambda a, c: (a + c - 0.5) / 0.05, [a, c])
        problem.solve(10)
        results.append(problem.values)
    assert results[0] == pytest.approx(results[1], abs=1e-4)

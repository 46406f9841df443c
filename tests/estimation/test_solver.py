import numpy as np
import pytest

from sceneshape.estimation.solver import GAUSSIAN, Problem, Relation
from sceneshape.estimation.variable import joint


def line_problem(y, x, tail=GAUSSIAN):
    problem = Problem()
    line = problem.add("line", [0, 0], 1e4)
    problem.observe("points", lambda a, b: (a * x + b - y) / 0.1, tail, a=line[0], b=line[1])
    return problem, line


@pytest.mark.parametrize("seed", range(3))
def test_matches_linear_least_squares_and_its_covariance(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=30)
    y = 0.7 * x - 0.2 + rng.normal(0, 0.1, 30)
    problem, line = line_problem(y, x)
    problem.solve(10)
    design = np.c_[x, np.ones(30)]
    assert problem.value(line) == pytest.approx(np.linalg.lstsq(design, y)[0], abs=1e-4)
    expected = np.linalg.inv(design.T @ design) * 0.01
    assert problem.covariance(lambda v: v, v=line) == pytest.approx(expected, rel=1e-3)


def test_outliers_do_not_pull():
    x = np.linspace(-1, 1, 40)
    y = 0.5 * x
    y[:8] += 5
    problem, line = line_problem(y, x, tail=1.5)
    problem.solve(20)
    assert problem.value(line) == pytest.approx([0.5, 0], abs=0.03)  # plain squares give -1.9, 1


def test_a_constant_stays_and_has_no_variance():
    problem = Problem()
    a, b = problem.add("a", 1, 0), problem.add("b", 0, 10)
    problem.observe("sum", lambda a, b: (a + b - 1.4) / 0.01, a=a, b=b)
    problem.solve(5)
    assert (problem.value(a), problem.value(b)) == pytest.approx([1, 0.4], abs=1e-3)
    assert problem.sigma(a) == 0


def test_a_factor_gets_a_joint_variable_as_one_value_and_can_be_removed():
    problem = Problem()
    point = joint(lambda x, y: x + 1j * y, problem.add("x", 0, 1), problem.add("y", 0, 1))

    def offsets(point):
        return np.stack([point.real - 0.3, point.imag + 0.4], axis=1) / 1e-3

    problem.observe("place", offsets, point=point)
    problem.solve(5)
    assert problem.value(point) == pytest.approx(0.3 - 0.4j, abs=1e-4)
    problem.remove("place")
    problem.solve(5)
    assert problem.value(problem.variables["y"]) == pytest.approx(0, abs=0.45)
    assert problem.sigma(problem.variables["y"]) == pytest.approx(1)


@pytest.mark.parametrize(("gap", "holds"), [(0.02, True), (0.5, False)])
def test_a_relation_is_taken_only_where_the_evidence_allows(gap, holds):
    problem = Problem()
    pair = problem.add("pair", [0, gap], 0.03)
    problem.solve(1)
    same = Relation("same", lambda a, b: a - b, 0.001, 0.7, 1.5)
    assert problem.suppose(same, a=pair[0], b=pair[1]) is holds
    problem.solve(3)
    assert np.diff(problem.value(pair)) == pytest.approx(0 if holds else gap, abs=0.001)
    assert problem.covariance(same.gap, a=pair[0], b=pair[1]) > 0.005**2  # the doubt remains


def test_a_hedged_relation_goes_part_of_the_way():
    problem = Problem()
    pair = problem.add("pair", [0, 0.2], 0.07)
    problem.solve(1)
    same = Relation("same", lambda a, b: a - b, 0.001, 0.5, 0.8, hedged=True)
    assert not problem.suppose(same, a=pair[0], b=pair[1])
    problem.solve(3)
    assert 0.05 < np.diff(problem.value(pair)) < 0.15


@pytest.mark.parametrize("mean", [0, 0.1])
def test_an_unknown_that_is_held_at_its_priors_mean_keeps_its_uncertainty(mean):
    problem = Problem()
    pair = problem.add("pair", [0.05, 0.9], 1e3, mean)
    problem.observe("seen", lambda pair: (pair - [0.05, 0.9]) / 0.1, pair=pair)
    problem.solve(1)
    problem.hold_insignificant(pair, 2.0)
    problem.solve(2)
    assert problem.value(pair) == pytest.approx([mean, 0.9])
    assert problem.sigma(pair[0]) == pytest.approx(0.1)


@pytest.mark.parametrize(("y", "wide_wins"), [(0.05, False), (1.0, True)])
def test_the_evidence_prefers_a_narrow_prior_unless_the_data_refutes_it(y, wide_wins):
    odds = []
    for sigma in (0.1, 2.0):
        problem = Problem()
        problem.observe("y", lambda x: (x - y) / 0.01, x=problem.add("x", 0.0, sigma))
        problem.solve(9)
        odds.append(problem.log_evidence())
    assert (odds[1] > odds[0]) == wide_wins


def test_settling_changes_nothing_in_a_linear_problem():
    x = np.linspace(-1, 1, 9)
    results = []
    for settle in (False, True):
        problem, line = line_problem(0.3 * x + 0.1, x)
        if settle:
            problem.settle()
        c = problem.add("c", 0, 1)
        problem.observe("sum", lambda a, c: (a + c - 0.5) / 0.05, a=line[0], c=c)
        problem.solve(10)
        results.append([*problem.value(line), float(problem.value(c))])
    assert results[0] == pytest.approx(results[1], abs=1e-4)

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, xlogy

from sceneshape.shape.crf import Crf, Graph, log_likelihood

LABELS = 3
TREE = [(0, 1), (1, 2), (1, 3), (3, 4), (3, 5)]
LOOPS = [*TREE, (0, 2), (4, 5), (2, 5)]
EXACTLY = {"tolerance": 1e-13, "rounds": 2000}


def problem(edges, coupling, seed=0):
    rng = np.random.default_rng(seed)
    pairs = rng.normal(0, coupling, (LABELS, LABELS))
    graph = Graph(rng.normal(size=(6, 4)), np.array(edges, int).reshape(-1, 2))
    return Crf(rng.normal(0, 0.6, (4, LABELS)), pairs + pairs.T), graph


def brute_force(crf, graph):
    """Every labelling's log-probability, the node and summed pair marginals, and log Z."""
    states = np.array(list(product(range(LABELS), repeat=6)))
    scores = (graph.features @ crf.weights)[np.arange(6), states].sum(axis=1)
    starts, ends = states[:, graph.edges[:, 0]], states[:, graph.edges[:, 1]]
    scores += crf.compatibility[starts, ends].sum(axis=1)
    log_z, hot = logsumexp(scores), np.eye(LABELS)
    chance = np.exp(scores - log_z)
    pairs = np.einsum("s,sea,seb->ab", chance, hot[starts], hot[ends])
    return scores - log_z, np.einsum("s,sna->na", chance, hot[states]), pairs, log_z


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("edges", "coupling", "error"),
    [([], 1, 1e-9), (TREE[:2], 1, 1e-9), (TREE, 1, 1e-9), (LOOPS, 0.2, 0.03)],
)
def test_beliefs_against_brute_force(edges, coupling, error, seed):
    crf, graph = problem(edges, coupling, seed)
    _, nodes, pairs, log_z = brute_force(crf, graph)
    beliefs = crf.infer(graph, **EXACTLY)
    assert beliefs.nodes == pytest.approx(nodes, abs=error)
    assert beliefs.pairs == pytest.approx(pairs, abs=error * 3)
    assert beliefs.log_z == pytest.approx(log_z, abs=error)


def test_log_z_is_minus_the_bethe_free_energy_on_loops():
    crf, graph = problem(LOOPS, 0.6)
    beliefs = crf.infer(graph, **EXACTLY)
    nodes, degrees = beliefs.nodes, np.bincount(graph.edges.ravel())
    energy = -(nodes * (graph.features @ crf.weights)).sum()
    energy -= (degrees - 1) @ xlogy(nodes, nodes).sum(axis=1)
    for (i, j), to_j, to_i in zip(LOOPS, *np.split(beliefs.messages, 2), strict=True):
        joint = np.outer(nodes[i] / to_i, nodes[j] / to_j) * np.exp(crf.compatibility)
        joint /= joint.sum()
        energy += (xlogy(joint, joint) - joint * crf.compatibility).sum()
    assert beliefs.log_z == pytest.approx(-energy)


def test_likelihood_is_exact_on_a_tree():
    crf, graph = problem(TREE, 1)
    labels = (2, 0, 1, 1, 0, 2)
    truth = np.eye(LABELS)[list(labels)]
    value, _ = log_likelihood(crf, graph, truth, crf.infer(graph, **EXACTLY))
    assert value == pytest.approx(brute_force(crf, graph)[0].reshape([LABELS] * 6)[labels])


@pytest.mark.parametrize("edges", [TREE, LOOPS])
@pytest.mark.parametrize("moves_pairs", [False, True])
def test_gradient_against_finite_differences(edges, moves_pairs):
    crf, graph = problem(edges, 0.4)
    truth = np.random.default_rng(1).dirichlet(np.ones(LABELS), 6)
    direction, _ = problem(edges, 1, seed=2)
    weights, pairs = direction.weights * (not moves_pairs), direction.compatibility * moves_pairs

    def at(step):
        moved = Crf(crf.weights + step * weights, crf.compatibility + step * pairs)
        return log_likelihood(moved, graph, truth, moved.infer(graph, **EXACTLY))

    gradient = at(0)[1]
    slope = (gradient.weights * weights).sum() + (gradient.compatibility * pairs).sum()
    assert slope == pytest.approx((at(1e-5)[0] - at(-1e-5)[0]) / 2e-5, rel=1e-5)
    assert gradient.compatibility == pytest.approx(gradient.compatibility.T)


def test_extreme_evidence_stays_finite_in_single_precision():
    crf, graph = problem(LOOPS, 2)
    beliefs = crf.infer(Graph(graph.features.astype(np.float32) * 1e3, graph.edges))
    assert beliefs.nodes.sum(axis=1) == pytest.approx(1)
    assert np.isfinite(beliefs.log_z)

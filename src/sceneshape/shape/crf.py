"""A conditional random field over a graph, with loopy belief propagation.

``p(X | F) = exp(sum_i w[x_i] . F_i + sum_ij v[x_i, x_j]) / Z``, with `v` symmetric.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from sceneshape.core.arrays import Array

DAMPING = 0.3  # share of the old message that an update keeps
TOLERANCE = 1e-3  # the largest change of a message at which propagation has converged
MOST_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class Graph:
    features: Array  # (N, D); their precision is that of all that is computed from them
    edges: Array  # (E, 2) node numbers, each pair once

    @cached_property
    def inbox(self) -> sparse.csr_array:
        """The (N, 2E) matrix that sums messages by receiver: to each edge's end, then its start."""
        receivers = self.edges[:, ::-1].T.ravel()
        ones, count = np.ones(len(receivers), self.features.dtype), len(receivers)
        return sparse.csr_array((ones, (receivers, np.arange(count))), (len(self.features), count))


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Exact on a tree, and the Bethe approximation elsewhere."""

    nodes: Array  # (N, K) marginals
    pairs: Array  # (K, K) the edges' joint marginals, summed over the edges
    log_z: float  # minus the Bethe free energy
    messages: Array  # (2E, K), from which a similar problem converges sooner


@dataclass(frozen=True, eq=False)
class Crf:
    weights: Array  # (D, K) unary weights of each label
    compatibility: Array  # (K, K) symmetric

    def infer(
        self,
        graph: Graph,
        messages: Array | None = None,
        tolerance: float = TOLERANCE,
        rounds: int = MOST_ROUNDS,
    ) -> Beliefs:
        """Belief propagation with parallel, damped updates, from `messages` if given."""
        precision, count = graph.features.dtype, len(graph.edges)
        unary = graph.features @ self.weights.astype(precision)
        coupling = np.exp(self.compatibility).astype(precision)
        senders = graph.edges.T.ravel()
        if messages is None:
            messages = np.full((2 * count, len(coupling)), 1 / len(coupling), precision)

        def gather(messages: Array) -> tuple[Array, Array, Array]:
            """Node beliefs, their log norms, and each sender's belief without its receiver."""
            logs = unary + graph.inbox @ np.log(messages)
            highest = logs.max(axis=1, keepdims=True)
            nodes = np.exp(logs - highest)
            sums = _sums(nodes)
            nodes /= sums
            cavity = nodes.take(senders, axis=0) / np.roll(messages, count, axis=0)
            return nodes, np.log(sums) + highest, cavity

        nodes, log_norms, cavity = gather(messages)
        for _ in range(rounds):
            sent = cavity @ coupling
            change = sent / _sums(sent) - messages
            messages = messages + (1 - DAMPING) * change
            nodes, log_norms, cavity = gather(messages)
            if abs(change).max(initial=0) < tolerance:
                break

        # With b_ij = cavity_i * coupling * cavity_j / norm_ij, the energy and entropy terms of the
        # Bethe free energy cancel at a fixed point down to the norms of the nodes and the edges.
        starts, ends = cavity[:count], cavity[count:]
        edge_norms = _sums(starts @ coupling * ends)
        log_z = log_norms.sum(dtype=float) + np.log(edge_norms).sum(dtype=float)
        return Beliefs(nodes, (starts / edge_norms).T @ ends * coupling, float(log_z), messages)


def _sums(rows: Array) -> Array:
    """Row sums (N, 1), as a product, which is several times as quick for short rows."""
    return np.asarray(rows @ np.ones((rows.shape[1], 1), rows.dtype))


def log_likelihood(crf: Crf, graph: Graph, truth: Array, beliefs: Beliefs) -> tuple[float, Crf]:
    """The Bethe log-likelihood of labels, and its gradient, given the graph's `beliefs`.

    `truth` (N, K) holds each node's share of each label: one-hot where the label is certain.
    The gradient's compatibility is symmetric, so a step along it keeps `v` symmetric.
    """
    together = truth[graph.edges[:, 0]].T @ truth[graph.edges[:, 1]]
    unary = graph.features @ crf.weights.astype(graph.features.dtype)
    score = (unary * truth).sum(dtype=float) + (together * crf.compatibility).sum()
    surplus = together - beliefs.pairs
    gradient = Crf(graph.features.T @ (truth - beliefs.nodes), (surplus + surplus.T) / 2)
    return float(score - beliefs.log_z), gradient

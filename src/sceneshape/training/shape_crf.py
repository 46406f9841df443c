"""Fitting the shape CRF by conditional maximum likelihood."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from sceneshape.core.arrays import Array
from sceneshape.core.photo import Photo
from sceneshape.shape.crf import Crf, Graph, log_likelihood
from sceneshape.shape.curvature import LABEL_COUNT
from sceneshape.shape.measured import grid_rays, label_normals, resize_normals
from sceneshape.shape.model import head_scores
from sceneshape.shape.superpixels import Segmentation, grid_size
from sceneshape.synthetic.still_life import Measured

Labelled = tuple[Graph, Array]  # with each node's share (N, 8) of each label
TRUST = 0.7  # the prior's weight on a label's own score: the head is surer than it should be
# Precisions of the priors. They are stiff because the data is a few scenes, however many nodes, and
# unchecked compatibilities smooth the head's narrow valleys and saddles away.
SCORE_STIFFNESS, KERNEL_STIFFNESS, PAIR_STIFFNESS = 30.0, 1.0, 2.0
ITERATIONS = 50
ROUNDS = 12  # of belief propagation for each step, which starts from the last step's messages


def labelled_graph(example: Measured, session: Any | None) -> Labelled:
    """The graph over a picture's measured part, with the scores of a head if there is one."""
    photo = Photo(example.pixels)
    size = grid_size(photo)
    normals = resize_normals(example.normals, size)
    labels = label_normals(normals, grid_rays(example.camera, size), max(size))
    parts = Segmentation.of(photo, "slic")
    covered = parts.means((labels > 0).astype(np.float32))[:, 0] > 0.5
    parts = Segmentation(parts.pixels, parts.everywhere, parts.chosen[covered])
    return parts.graph(session and head_scores(session, photo)), parts.shares(labels)


def fit_head_crf(examples: Sequence[Labelled], pairwise: bool) -> Crf:
    """The default model's CRF, which trusts the head's scores until the data says otherwise."""
    stiffness = np.full(examples[0][0].features.shape[1], KERNEL_STIFFNESS, float)
    stiffness[:LABEL_COUNT] = SCORE_STIFFNESS
    trust = np.eye(len(stiffness), LABEL_COUNT) * TRUST
    return fit_crf(examples, stiffness, PAIR_STIFFNESS if pairwise else None, trust)


def fit_crf(
    examples: Sequence[Labelled],
    stiffness: Array,
    pair_stiffness: float | None,
    centre: Array | float = 0.0,
) -> Crf:
    """The CRF with the highest mean Bethe log-likelihood per node, under Gaussian priors.

    `stiffness` (D,) is the precision of each feature's weights and `pair_stiffness` that of the
    compatibilities; None leaves the pairwise term out. `centre` (D, 8) is the weights' mean.
    """
    starts = np.cumsum([0, *(len(truth) for _, truth in examples)])
    edges = np.concatenate(
        [g.edges + start for (g, _), start in zip(examples, starts, strict=False)]
    )
    graph = Graph(
        np.concatenate([g.features for g, _ in examples]),
        edges[: 0 if pair_stiffness is None else None],
    )
    truth = np.concatenate([truth for _, truth in examples]).astype(graph.features.dtype)

    # The optimizer's coordinates are whitened, since the kernel's columns are strongly correlated.
    moments = (graph.features.T @ graph.features).astype(float) / len(truth)
    spread, axes = np.linalg.eigh(moments / LABEL_COUNT + np.diag(stiffness))
    whitening, pair_prior = axes / np.sqrt(spread), pair_stiffness or 0.0
    messages = None

    def unpack(vector: Array) -> Crf:
        rows = vector.reshape(-1, LABEL_COUNT)
        return Crf(centre + whitening @ rows[LABEL_COUNT:], rows[:LABEL_COUNT])

    def cost(vector: Array) -> tuple[float, Array]:
        nonlocal messages
        crf = unpack(vector)
        beliefs = crf.infer(graph, messages, rounds=ROUNDS)
        messages = beliefs.messages
        value, slope = log_likelihood(crf, graph, truth, beliefs)
        offset = crf.weights - centre
        pull, pair_pull = stiffness[:, None] * offset, pair_prior * crf.compatibility
        penalty = ((pull * offset).sum() + (pair_pull * crf.compatibility).sum()) / 2
        rows = [
            pair_pull - slope.compatibility / len(truth),
            whitening.T @ (pull - slope.weights / len(truth)),
        ]
        return penalty - value / len(truth), np.concatenate(rows).ravel()

    start = np.zeros((LABEL_COUNT + len(stiffness)) * LABEL_COUNT)
    limits = {"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS, "ftol": 1e-5}
    return unpack(minimize(cost, start, jac=True, method="L-BFGS-B", options=limits).x)

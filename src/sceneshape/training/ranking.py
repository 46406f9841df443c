"""Boosted trees that correct the detector's log odds by what the scene says of a candidate."""

from __future__ import annotations

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

from sceneshape.core.arrays import Array
from sceneshape.textures.trees import Trees
from sceneshape.training.searn import exported

TREES, DEPTH, RATE = 80, 4, 0.1
LEAST_LEAF = 40  # examples
COLUMN_SHARE = 0.3  # that each split may choose from
DAMPING = 10.0  # added to a leaf's curvature
SAMPLING = 5.0  # an example is drawn with this many times its curvature as its probability


def learn_ranking(table: Array, hits: Array, weights: Array) -> Trees:
    """Newton boosting of the logistic loss, from the log odds in the first column of `table`."""
    weights = weights / weights.mean()
    table, rng = table.astype(np.float32), np.random.default_rng(0)
    odds, parts = table[:, 0].astype(float), []
    for number in range(TREES):
        chances = expit(odds)
        slopes, curvatures = weights * (hits - chances), weights * (chances * (1 - chances) + 1e-4)
        shares = np.minimum(SAMPLING * np.maximum(curvatures, abs(slopes) / 4), 0.6)
        drawn = rng.random(len(hits)) < shares
        learner = DecisionTreeRegressor(
            max_depth=DEPTH,
            min_samples_leaf=LEAST_LEAF,
            max_features=COLUMN_SHARE,
            random_state=number,
        )
        learner.fit(table[drawn], (slopes / curvatures)[drawn], (curvatures / shares)[drawn])
        leaves, count = learner.apply(table), learner.tree_.node_count
        steps = np.bincount(leaves, slopes, count) / (
            np.bincount(leaves, curvatures, count) + DAMPING
        )
        odds += RATE * steps[leaves]
        parts.append(exported(learner.tree_, steps))
    return Trees.weighted(parts, np.full(TREES, RATE))

"""Algorithm 1 of the paper: learning the sequential labeler's policy by SEARN."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from sceneshape.core.arrays import Array
from sceneshape.textures.labeler import Pool
from sceneshape.textures.sequence import State, run
from sceneshape.textures.trees import Trees
from sceneshape.training.texture_truth import Teacher, Truth

BETA = 0.1
CLASSIFIERS = 10
LESSONS_A_ROUND = 150  # drawn anew for each classifier
EXAMPLES_A_ROUND = 25_000
DEPTH = 9
LEAST_LEAF = 25  # examples
PRUNING = 4e-4  # the cost of a leaf, in the entropy that it must save

Classifier = TypeVar("Classifier", bound=Callable[[Array], Array])  # from descriptors to votes
Learner = Callable[[Array, Array], Classifier]  # from descriptors and the gains of accepting


@dataclass(frozen=True, eq=False)
class Lesson:
    """One pass over one photo."""

    pool: Pool
    truth: Truth
    rendered: bool = False
    final: bool = True  # with a scene, and with all candidates

    @cached_property
    def teacher(self) -> Teacher:
        return Teacher.of(self.pool.found, self.truth)


def learn_tree(table: Array, gains: Array) -> Trees:
    """A pruned tree whose leaves hold the share of the costs that speaks for accepting."""
    learner = DecisionTreeClassifier(
        criterion="entropy",
        max_depth=DEPTH,
        min_samples_leaf=LEAST_LEAF,
        ccp_alpha=PRUNING,
        random_state=0,
    )
    tree = learner.fit(table, gains > 0, sample_weight=abs(gains)).tree_
    return exported(tree, tree.value[:, 0] @ learner.classes_)


def exported(tree: Any, values: Array) -> Trees:
    """One of scikit-learn's trees, with these values (M,) at its nodes."""
    leaves = tree.children_left < 0
    children = np.where(leaves, np.arange(len(leaves)), [tree.children_left, tree.children_right])
    return Trees(
        roots=np.zeros(1, int),
        columns=tree.feature * ~leaves,
        thresholds=tree.threshold.astype(np.float32),
        children=children.T.copy(),
        values=values.astype(np.float32),
    )


def shares(count: int) -> Array:
    """The weights of the initial policy and of `count` later ones, by equation (1)."""
    return np.array([(1 - BETA) ** count, *(BETA * (1 - BETA) ** np.arange(count)[::-1])])


def searn(
    lessons: Sequence[Lesson], learn: Learner[Classifier], rng: np.random.Generator
) -> tuple[list[Classifier], Array]:
    """The learned classifiers, and their weights once the initial policy is dropped."""
    learned: list[Classifier] = []
    for _ in range(CLASSIFIERS):
        drawn = rng.permutation(len(lessons))[:LESSONS_A_ROUND]
        visited = [pair for k in drawn for pair in _roll_in(lessons[k], learned, rng)]
        table, gains = (np.concatenate(column) for column in zip(*visited, strict=True))
        kept = rng.permutation(np.flatnonzero(gains))[:EXAMPLES_A_ROUND]
        learned.append(learn(table[kept], gains[kept]))
    weights = shares(CLASSIFIERS)[1:]
    return learned, weights / weights.sum()


def _roll_in(
    lesson: Lesson, learned: Sequence[Callable[[Array], Array]], rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """The descriptors that the mixed policy meets, each with the gain of accepting it."""
    visited, limits = [], shares(len(learned)).cumsum()[:-1]

    def mixed(state: State, rows: Array) -> Array:
        table, gains = state.table[rows], lesson.teacher.gains(state, rows)
        visited.append((table, gains))
        if drawn := int(np.searchsorted(limits, rng.random())):
            return learned[drawn - 1](table)
        # The initial policy follows the truth, and the detector where that is silent.
        scores = lesson.pool.found.scores[rows]
        return np.where(gains == 0, scores**2, (gains > 0) * (1 + scores) / 2)

    run(State(lesson.pool.descriptors), mixed, lesson.pool.rules)
    return visited

"""Step 2 of the paper: which candidates are real, and which of them repeat together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_WALLS, Detections, Labelling
from sceneshape.core.photo import Photo
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.perception.percept import Percept
from sceneshape.textures.descriptors import REACH, STRONG, Descriptors, describe, log_odds
from sceneshape.textures.model import Model, load_model
from sceneshape.textures.placement import impossible, place
from sceneshape.textures.rescoring import evidence, traits
from sceneshape.textures.sequence import Rules, State, run
from sceneshape.textures.snapping import shifted, suggestions

IMPOSSIBLE = 0.1  # what is left of the score of something that cannot be real
FAINT = 0.14  # the detector's score under which a candidate is rejected unexamined
FAINT_SHARE = 0.1  # of such a score: about how often it is right, where scores are probabilities
UNLIKELY, LIKELY = 0.15, 0.4  # final scores that overrule the votes
APART = 0.3  # the most that a box so accepted shares with another
HIGHEST_SCORE = 0.9999  # 1 is for annotations

# The rule for what the trees have not learned.
ALONE, IN_COMPANY = log_odds(np.array([0.5, 0.3]))
SAME_OBJECT = 0.45  # overlap
LEAST_AFFINITY, MOST_BEND = 0.2, 0.15  # between two neighbours on a wall
MOST_GROWTH = np.log(2.2)  # in height, between any others


@dataclass(frozen=True, eq=False)
class Pool:
    """At least one candidate, with all that labelling reads of them."""

    found: Detections
    size: tuple[int, int]  # of the photo
    descriptors: Descriptors
    rules: Rules
    possible: Array  # (N,) bool: see `placement.impossible`
    detected: Array  # (N,) bool: the others are proposals or annotations

    @classmethod
    def of(
        cls, found: Detections, photo: Photo, percept: Percept, scene: Reconstruction | None
    ) -> Pool:
        placement = place(found, photo.size, percept, scene)
        certain = found.scores >= 1
        possible = certain | ~impossible(found, placement)
        rules = Rules(possible & (found.scores >= STRONG), certain, np.zeros(len(found), int))
        descriptors = describe(found, photo, percept, placement)
        return cls(found, photo.size, descriptors, rules, possible, _detected(found, percept))


def examined(candidates: Detections, percept: Percept) -> Array:
    """(N,) bool: all but the detector's faint boxes, which are about half of them."""
    return np.asarray((candidates.scores >= FAINT) | ~_detected(candidates, percept))


def _detected(candidates: Detections, percept: Percept) -> Array:
    return np.isin(candidates.scores, percept.candidates.scores)


def label_textures(
    candidates: Detections,
    photo: Photo,
    percept: Percept,
    scene: Reconstruction | None,
    model: Model | Path | None = None,
    order: Sequence[str] = (),
) -> Labelling:
    """Decide about each candidate, and correct its box and score. Its parts stay as they were seen.

    `scene` is that of the pass before, if there was one. A score of exactly 1 marks an annotation,
    which is accepted as it is. `order` forces the textures of these classes to be found first.
    """
    model = model if isinstance(model, Model) else load_model(model)
    rows, tuned = examined(candidates, percept), np.isin(candidates.classes, list(model.tunings))
    boxes, scores = candidates.boxes.astype(float), candidates.scores * FAINT_SHARE**tuned
    accepted, textures = np.zeros(len(rows), bool), np.full(len(rows), -1)
    if rows.any():
        own = _decided(Pool.of(candidates[rows], photo, percept, scene), model, order)
        boxes[rows], scores[rows] = own.detections.boxes, own.detections.scores
        accepted[rows], textures[rows] = own.accepted, own.textures
    return Labelling(replace(candidates, boxes=boxes, scores=scores), accepted, textures)


def _decided(pool: Pool, model: Model, order: Sequence[str]) -> Labelling:
    candidates = pool.found
    for turn, name in enumerate(order):
        pool.rules.turns[candidates.classes == name] = turn - len(order)
    state = labelled(pool, model)
    boxes, table = snapped(pool, model, state)
    scores, ranked = candidates.scores.astype(float), np.zeros(len(candidates), bool)
    for name, tuning in model.tunings.items():
        rows = (candidates.classes == name) & ~pool.rules.certain
        odds = table[rows, : len(tuning.scoring)] @ tuning.scoring
        if tuning.ranking:
            odds += tuning.ranking(table[rows])
            ranked |= rows
        scores[rows] = HIGHEST_SCORE * (1 + np.tanh(odds / 2)) / 2
    scores[~pool.possible] *= IMPOSSIBLE
    # The final score sees the finished textures, so where it is clear it overrules the votes.
    textures = np.where(ranked & (scores < UNLIKELY), -1, state.textures)
    alone = np.maximum(state.column("scene_inside"), state.column("scene_around")) < APART
    accepted = (textures >= 0) | (ranked & alone & (scores > LIKELY))
    return Labelling(replace(candidates, boxes=boxes, scores=scores), accepted, _numbered(textures))


def first_labels(
    candidates: Detections, photo: Photo, percept: Percept, model: Model | Path | None = None
) -> Labelling:
    """The labels from which the first scene is built: of the likelier candidates alone."""
    return label_textures(candidates[candidates.scores >= STRONG], photo, percept, None, model)


def labelled(pool: Pool, model: Model) -> State:
    """The finished state of the sequential labelling."""
    found = pool.found
    learned = np.isin(found.classes, model.classes) & (found.poses >= 0) & ~pool.rules.certain
    on_walls = np.isin(found.classes, ON_WALLS)

    def policy(state: State, rows: Array) -> Array:
        votes = model.votes(state.table[rows])
        if learned[rows].all():
            return votes
        return np.where(learned[rows], votes, _ruled_votes(state, rows, on_walls[rows]))

    state = State(pool.descriptors)
    run(state, policy, pool.rules)
    return state


def snapped(pool: Pool, model: Model, state: State) -> tuple[Array, Array]:
    """The corrected boxes (N, 4), and the evidence for each, followed by its traits."""
    found, shifts = pool.found, np.zeros((len(pool.found), 4))
    suggested = suggestions(pool.descriptors, found.scores)
    for name, tuning in model.tunings.items():
        rows = (found.classes == name) & ~pool.rules.certain
        shifts[rows] = (suggested[rows] * tuning.snapping).sum(axis=2)
    # No side leaves the photo, unless it had before.
    low, high = np.minimum(found.boxes, 0), np.maximum(found.boxes, pool.size * 2)
    boxes = shifted(found.boxes, shifts).clip(low, high)
    more = traits(pool.descriptors, state, found, pool.size, pool.detected)
    return boxes, np.hstack([evidence(pool.descriptors, state, boxes, shifts), more])


def _ruled_votes(state: State, rows: Array, on_walls: Array) -> Array:
    """Votes for other classes, for annotations, and for boxes that come without parts."""
    confidence, affinity = state.column("confidence", rows), state.column("member_affinity", rows)
    alike = np.where(
        on_walls,
        (affinity > LEAST_AFFINITY) & (state.column("member_bend", rows) < MOST_BEND),
        (state.column("member_height_ratio", rows) < MOST_GROWTH)
        & (state.column("member_distance", rows) < REACH),
    )
    wanted = alike & (confidence >= IN_COMPANY) if state.members else confidence >= ALONE
    wanted &= state.column("scene_overlap", rows) < SAME_OBJECT
    return np.asarray(wanted * (1 + affinity) / 2)


def _numbered(groups: Array) -> Array:
    """Groups (N,) of two or more, numbered from 0 in their order; all else is -1."""
    ids, inverse, counts = np.unique(groups, return_inverse=True, return_counts=True)
    kept = (ids >= 0) & (counts > 1)
    return np.where(kept, np.cumsum(kept) - 1, -1)[inverse]

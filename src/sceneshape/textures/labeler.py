"""Step 2 of the paper: which candidates are real, and which of them repeat together."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from sceneshape.arrays import Array
from sceneshape.detections import Detections, Labelling
from sceneshape.perception.percept import Percept
from sceneshape.photo import Photo
from sceneshape.scene import Scene
from sceneshape.textures.descriptors import describe, log_odds
from sceneshape.textures.placement import impossible, place
from sceneshape.textures.sequence import Rules, State, run

ALONE, IN_COMPANY = log_odds(np.array([0.5, 0.3]))


def untrained_votes(state: State, rows: Array) -> Array:
    confidence = state.column("confidence", rows)
    affinity = state.column("texture_affinity", rows)
    joins = (
        (affinity > 0.2) & (confidence >= IN_COMPANY) & (state.column("member_bend", rows) < 0.15)
    )
    wanted = np.where(state.column("members", rows) > 0, joins, confidence >= ALONE)
    return np.asarray(
        (wanted & (state.column("scene_overlap", rows) < 0.4)) * (0.6 + 0.4 * affinity)
    )


def label_textures(
    candidates: Detections,
    photo: Photo,
    percept: Percept,
    scene: Scene | None,
    model: Path | None = None,
) -> Labelling:
    """Decide about each candidate. `scene` is that of the pass before, if there was one."""
    if not len(candidates):
        return Labelling(candidates, np.zeros(0, bool), np.zeros(0, int))
    placement = place(candidates, photo.size, percept, scene)
    certain = candidates.scores >= 1
    allowed = certain | ~impossible(candidates, placement)
    state = State(describe(candidates, photo, percept, placement))
    run(state, untrained_votes, Rules(allowed, certain, np.zeros(len(candidates), int)))
    accepted = state.textures >= 0
    scores = np.where(allowed, candidates.scores, 0.1 * candidates.scores)
    return Labelling(replace(candidates, scores=scores), accepted, number_textures(state.textures))


def number_textures(groups: Array) -> Array:
    """Groups (N,) of two or more, numbered from 0 in their order; all else is -1."""
    ids, inverse, counts = np.unique(groups, return_inverse=True, return_counts=True)
    kept = (ids >= 0) & (counts > 1)
    return np.where(kept, np.cumsum(kept) - 1, -1)[inverse]

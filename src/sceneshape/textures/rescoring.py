"""The evidence for each candidate once labelling is done, which training weighs into a score.

The trees' votes are too coarse to rank by, and were cast before each texture was complete.
"""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.textures.descriptors import UNKNOWN, Descriptors, log_odds, overlaps
from sceneshape.textures.sequence import State

OWN = ("y", "ground_beneath", "region_car", "region_person", "best_column")
OWN_WEIGHT = 0.1  # of a candidate's own score among its twins'
SIBLING = 0.1  # affinity


def evidence(descriptors: Descriptors, state: State, boxes: Array, shifts: Array) -> Array:
    """(N, E) for a finished `state` and the `boxes` after their `shifts`.

    The columns are the detector's confidence, the context times the detector's doubt, that doubt,
    and 1. So the context has little say about a sure candidate, such as a lone shop window.
    """
    own, relations = descriptors.own, descriptors.relations
    confidence, scores, odds = own["confidence"], relations["score"], log_odds(relations["score"])
    better = confidence[descriptors.neighbours] > confidence[:, None]
    twins = relations["twin"] ** 3
    stature = np.where(own["stature"] > UNKNOWN, own["stature"], 0)
    repeats = overlaps(boxes, descriptors.neighbours)["overlap"] * descriptors.joinable
    context = [
        *(own[name] for name in OWN),
        own["best_row"] * own["best_column"],
        state.column("scene_row"),
        state.column("scene_column"),
        *(np.log1p((relations[name] * scores).sum(axis=1)) for name in ("column", "twin")),
        ((twins * odds).sum(axis=1) + OWN_WEIGHT * confidence) / (twins.sum(axis=1) + OWN_WEIGHT),
        (relations["meaning"] * scores * (relations["affinity"] > SIBLING)).max(axis=1),
        *((r * better).max(axis=1) for r in (repeats, relations["inside"], relations["around"])),
        stature,
        abs(stature),
        np.linalg.norm(shifts, axis=1),
    ]
    doubt = 1 - 1 / (1 + np.exp(-confidence)) ** 2
    return np.column_stack([confidence, *(context * doubt), doubt, np.ones(len(boxes))])

"""The evidence for each candidate once labelling is done, which training weighs into a score.

The trees' votes are too coarse to rank by, and were cast before each texture was complete.
"""

import numpy as np

from sceneshape.core.arrays import Array, median
from sceneshape.core.detections import Detections
from sceneshape.textures.descriptors import POOLED, UNKNOWN, Descriptors, log_odds, overlaps
from sceneshape.textures.sequence import State

OWN = ("y", "ground_beneath", "region_car", "region_person", "best_column")
OWN_WEIGHT = 0.1  # of a candidate's own score among its twins'
SIBLING = 0.1  # affinity
SURE = 0.5  # the score from which a candidate counts for what is usual in its photo
# Nothing that tells one kind of photo from another: the trees would learn each source's habits.
TRAITS = (
    *("cut", "on_wall"),
    *(f"region_{name}" for name in ("sky", "ground", "wall", "roof", "vegetation")),
    *(f"best_{name}" for name in POOLED[:4]),
    *(f"scene_{name}" for name in POOLED),
)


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


def traits(
    descriptors: Descriptors,
    state: State,
    found: Detections,
    size: tuple[int, int],
    detected: Array,
) -> Array:
    """(N, T) what the ranking trees read beside the `evidence`. Proposals are not `detected`."""
    relations, sizes = descriptors.relations, np.maximum(found.sizes, 1)
    scores, boxes = relations["score"], found.boxes
    unusual = np.zeros((len(found), 2))
    for name in np.unique(found.classes[found.scores > SURE]):
        rows = found.classes == name
        sure = rows & (found.scores > SURE)
        unusual[rows] = np.log(sizes[rows] / median(sizes[sure]))
    columns = [
        *(state.column(name) for name in TRAITS),
        *unusual.T,
        detected,
        boxes[:, 1] / sizes[:, 1],
        np.minimum(boxes[:, 0], size[0] - boxes[:, 2]) / sizes[:, 0],
        np.bincount(state.textures + 1)[state.textures + 1] * (state.textures >= 0),
        *((relations[name] * scores).max(axis=1) for name in ("overlap", "inside", "covered")),
        *((relations[name] * scores).sum(axis=1) for name in ("around", "row", "column")),
    ]
    return np.column_stack(columns)

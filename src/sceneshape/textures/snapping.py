"""Better boxes from the texture: each moves toward its row, its column and its siblings' look.

A shift is (right, down) as shares of the box's size, then the logarithms of its growth in width
and height. Several are suggested for each box, and training finds how far to follow each.
"""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.patches import Grid, Template
from sceneshape.textures.appearance import CELLS, SURROUND
from sceneshape.textures.descriptors import REACH, Descriptors, bell

TOLERANCES = (0.25, 0.5)  # how far siblings differ, in shifts: a strict and a lax suggestion
THUMBNAIL_REACH = (1 + 2 * SURROUND) * (1 - 1 / CELLS)
THUMBNAIL = Grid((CELLS, CELLS), (THUMBNAIL_REACH, THUMBNAIL_REACH), shading=1, fade=1, damping=0.4)
MOST_SHIFT = 0.4
LEAST_TRUST = 0.25  # a box is aligned only if its look-alikes have this share of the weight


def suggestions(descriptors: Descriptors, scores: Array) -> Array:
    """(N, 4, S) shifts that the neighbours suggest, each weighted by its score."""
    relations = descriptors.relations
    right, down, wider, taller = (relations[n] for n in ("right", "down", "wider", "taller"))
    say = relations["score"] ** 2 * descriptors.joinable * (1 - relations["on_top"])
    say = say / (1 + (relations["distance"] / REACH) ** 2)
    own_say = scores**2 + 1e-6

    def pull(weights: Array, shifts: Array) -> Array:
        return np.asarray((weights * shifts).sum(axis=1) / (weights.sum(axis=1) + own_say))

    shifts = []
    for tolerance in TOLERANCES:
        alike = say * bell(np.hypot(wider, taller), tolerance)
        column, row = alike * bell(right, 0.8 * tolerance), alike * bell(down, 0.8 * tolerance)
        shifts.append(
            [pull(column, right), pull(row, down), pull(column, wider), pull(row, taller)]
        )
        shifts.append([0 * scores, 0 * scores, pull(row, wider), pull(column, taller)])
    twins = alike * np.maximum(relations["pattern"], 0) ** 2
    trust, aligned = pull(twins, np.ones(1)), np.zeros((len(scores), 4))
    if len(rows := np.flatnonzero(trust > LEAST_TRUST)):
        aligned[rows] = _alignment(descriptors, rows, twins[rows]) * trust[rows, None]
    shifts.append(list(aligned.T))
    return np.transpose(shifts)


def _alignment(descriptors: Descriptors, rows: Array, weights: Array) -> Array:
    """(n, 4) the shift that aligns a row's thumbnail with the weighted mean of its neighbours'."""
    own, others = descriptors.patterns[rows], descriptors.patterns[descriptors.neighbours[rows]]
    wanted = ((weights / weights.sum(axis=1, keepdims=True))[:, None] @ others)[:, 0]
    own, wanted = (255 * each.reshape(-1, CELLS, CELLS, 1) for each in (own, wanted))
    halfway = Template(THUMBNAIL, (own + wanted) / 2)
    changes = halfway.compare(wanted)[0] - halfway.compare(own)[0]
    return np.column_stack([changes[:, :, 2] / 2, changes[:, 0, 0], changes[:, 1, 1]])


def shifts_between(boxes: Array, targets: Array) -> Array:
    """The shifts (N, 4) that turn boxes into their targets."""
    sizes, wanted = boxes[:, 2:] - boxes[:, :2], targets[:, 2:] - targets[:, :2]
    moves = (targets[:, :2] + wanted / 2 - boxes[:, :2] - sizes / 2) / sizes
    return np.column_stack([moves, np.log(wanted / sizes)])


def shifted(boxes: Array, shifts: Array) -> Array:
    """Boxes (N, 4) after their shifts (N, 4)."""
    sizes, shifts = boxes[:, 2:] - boxes[:, :2], shifts.clip(-MOST_SHIFT, MOST_SHIFT)
    moves, growth = shifts[:, :2] * sizes, np.expm1(shifts[:, 2:]) * sizes / 2
    return np.asarray(boxes + np.column_stack([moves - growth, moves + growth]))

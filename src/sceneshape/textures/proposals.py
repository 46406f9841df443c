"""A second look at each rectified wall, where its lattice expects a window that it lacks."""

from __future__ import annotations

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections, Labelling, box_overlaps
from sceneshape.core.photo import Photo
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.facades.grouping import leader_groups
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.perception.percept import Percept, Region
from sceneshape.textures.appearance import concordance, thumbnails
from sceneshape.textures.placement import cells_at

IN_LINE = 0.5  # of the longer one: what two windows of a row or a column share across it
FARTHEST = 8.0  # sizes between two neighbours
KNOWN = 0.55  # overlap with a candidate, or with another place, that makes a place nothing new
LEAST_SIDE = 2.0  # pixels
MOST_PLACES = 1500
LEAST_LIKENESS = 0.15  # with the windows that predict a place
LEAST_SCORE, BEST_SCORE, A_VOTE = 0.03, 0.8, 0.005
OPEN_SPACE = 0.5  # probability of sky or ground from which no window is sought
HIDDEN = 0.5  # probability that something stands before a place


def propose(
    photo: Photo, percept: Percept, labelling: Labelling, pool: Detections, scene: Reconstruction
) -> Detections:
    """Candidates that the `pool` lacks, scored by how much they look like their neighbours."""
    members = labelling.detections[labelling.accepted & (labelling.detections.classes == "window")]
    known = pool[pool.classes == "window"]
    expected = [np.zeros((0, 8, 2))], [np.zeros((0, 2), int)]
    for surface in (surface for surface in scene.surfaces if surface.kind == "wall"):
        if len(rows := np.flatnonzero(shapely.contains_xy(surface.outline, members.centres))) > 1:
            wall = Elevation.of(scene, surface)
            places, models = _expected(wall.between(members.parts[rows]))
            parts = wall.parts(places)
            inside = shapely.contains_xy(surface.outline, parts.mean(axis=1))
            expected[0].append(parts[inside])
            expected[1].append(rows[models[inside]])
    parts, models = (np.concatenate(column) for column in expected)
    whole = np.column_stack([parts.min(axis=1), parts.max(axis=1)])
    boxes, centres = whole.clip(0, photo.size * 2), parts.mean(axis=1)
    regions = cells_at(percept.regions, centres, photo.size)
    new = (boxes[:, 2:] - boxes[:, :2] > LEAST_SIDE).all(axis=1)
    new &= regions[:, Region.SKY] + regions[:, Region.GROUND] < OPEN_SPACE
    for others in (members, known):  # most places are members, which are few
        new[new] = box_overlaps(boxes[new], others.boxes).max(axis=1, initial=0) < KNOWN
    rows = np.flatnonzero(new)[:: new.sum() // MOST_PLACES + 1]
    if not len(rows):
        return Detections.empty()

    pictures = thumbnails(photo.pixels, np.vstack([members.boxes, whole[rows]]))
    likeness = concordance(pictures[len(members) :, None], pictures[models[rows]]).max(axis=1)
    hidden = regions[rows, Region.VEGETATION :].sum(axis=1) > HIDDEN
    rows, likeness = (x[(likeness > LEAST_LIKENESS) | hidden] for x in (rows, likeness))
    # Several neighbours may predict one place. The best look stands for it.
    places = leader_groups(box_overlaps(boxes[rows], boxes[rows]) - KNOWN, np.ones(len(rows)))
    order = np.argsort(-likeness, kind="stable")
    _, firsts, votes = np.unique(places[order], return_index=True, return_counts=True)
    rows, likeness = rows[order[firsts]], likeness[order[firsts]]
    scores = LEAST_SCORE + BEST_SCORE * likeness.clip(0) ** 2 * votes / (votes + 1) + A_VOTE * votes
    found = Detections(np.full(len(rows), "window"), boxes[rows], scores, 0 * rows, parts[rows])
    return found[(likeness > LEAST_LIKENESS) | (votes > 1)]


def _expected(boxes: Array) -> tuple[Array, Array]:
    """The places (P, 4) that windows (N, 4) on a wall predict, and the two (P, 2) nearest to each.

    With a window C and its neighbours A in its row and B in its column, they are the next step
    2A - C, the middle of a wide gap (A + C) / 2, and the fourth corner A + B - C.
    """
    own, sizes = np.arange(len(boxes)), np.maximum(boxes[:, 2:] - boxes[:, :2], 1e-6)
    beside, above = _neighbours(boxes, sizes, 0), _neighbours(boxes, sizes, 1)
    places, models = [], []
    for axis, pair in enumerate((beside, above)):
        for other in pair:
            a, c = other[other >= 0], own[other >= 0]
            step = np.tile((boxes[a] - boxes[c]).reshape(-1, 2, 2).mean(axis=1), 2)
            wide = step[:, axis] > 1.1 * (sizes[a, axis] + sizes[c, axis])
            places += [boxes[a] + step, ((boxes[a] + boxes[c]) / 2)[wide]]
            models += [np.column_stack([a, c]), np.column_stack([a, c])[wide]]
    for across in beside:
        for up in above:
            a, b, c = (rows[(across >= 0) & (up >= 0)] for rows in (across, up, own))
            # The column gives its width and the row its height. C takes out the wall's error.
            shift = (
                (boxes[b] - boxes[c])[:, ::2].mean(axis=1),
                (boxes[a] - boxes[c])[:, 1::2].mean(axis=1),
            )
            mixed = np.where([True, False] * 2, boxes[a], boxes[b])
            places.append(mixed + np.tile(np.transpose(shift), 2))
            models.append(np.column_stack([a, b]))
    return np.concatenate(places), np.concatenate(models)


def _neighbours(boxes: Array, sizes: Array, axis: int) -> list[Array]:
    """Each box's (N,) next one forward and backward along an axis, or -1."""
    low, high, size = boxes[:, 1 - axis], boxes[:, 3 - axis], sizes[:, 1 - axis]
    shared = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    middles = boxes[:, axis] + sizes[:, axis] / 2
    steps = (middles - middles[:, None]) / sizes[:, axis, None]
    near = (shared > IN_LINE * np.maximum(size[:, None], size)) & (abs(steps) < FARTHEST)
    costs = [np.where(near & (way * steps > 0.5), abs(steps), np.inf) for way in (1, -1)]
    return [np.where(np.isfinite(cost.min(axis=1)), cost.argmin(axis=1), -1) for cost in costs]

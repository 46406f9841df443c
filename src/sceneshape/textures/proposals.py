"""A second look at each rectified wall, where its lattice expects a window that it lacks."""

from __future__ import annotations

import numpy as np
import shapely

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.detections import Detections, Labelling, box_overlaps
from sceneshape.core.photo import Photo
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.facades.grouping import leader_groups
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.perception.percept import Percept, Region
from sceneshape.textures.appearance import concordance, thumbnails
from sceneshape.textures.labeler import examined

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
    known = pool[(pool.classes == "window") & examined(pool, percept)]
    parts, models = _expected_parts(members, scene)
    whole = np.column_stack([parts.min(axis=1), parts.max(axis=1)])
    boxes, centres = whole.clip(0, photo.size * 2), parts.mean(axis=1)
    regions = lookup(percept.regions, centres, photo.size)
    new = (boxes[:, 2:] - boxes[:, :2] > LEAST_SIDE).all(axis=1)
    new &= regions[:, Region.SKY] + regions[:, Region.GROUND] < OPEN_SPACE
    new[_taken(boxes, np.vstack([members.boxes, known.boxes]))] = False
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


def _taken(places: Array, boxes: Array) -> Array:
    """The rows of the places (P, 4) that one of the boxes (N, 4) has already."""
    place, box = shapely.STRtree(shapely.box(*boxes.T)).query(shapely.box(*places.T))
    a, b = places[place], boxes[box]
    shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).prod(axis=1)
    areas = (a[:, 2:] - a[:, :2]).prod(axis=1) + (b[:, 2:] - b[:, :2]).prod(axis=1)
    return np.asarray(place[shared >= KNOWN * (areas - shared)])


def _expected_parts(members: Detections, scene: Reconstruction) -> tuple[Array, Array]:
    """The parts (P, 8, 2) of the windows that the lattices expect, and their models (P, 2)."""
    walls, hosts, boxes = [], np.full(len(members), -1), np.zeros((len(members), 4))
    centres = members.centres
    for surface in (surface for surface in scene.surfaces if surface.kind == "wall"):
        if len(rows := np.flatnonzero(shapely.contains_xy(surface.outline, centres))) > 1:
            walls.append(Elevation.of(scene, surface))
            hosts[rows], boxes[rows] = len(walls) - 1, walls[-1].between(members.parts[rows])
    if not walls:
        return np.zeros((0, 8, 2)), np.zeros((0, 2), int)
    places, models = _expected(boxes, hosts)
    parts, inside = np.zeros((len(places), 8, 2)), np.zeros(len(places), bool)
    for host, wall in enumerate(walls):
        rows = np.flatnonzero(hosts[models[:, 0]] == host)
        parts[rows] = own = wall.parts(places[rows])
        inside[rows] = shapely.contains_xy(wall.surface.outline, (own[:, 0] + own[:, 4]) / 2)
    return parts[inside], models[inside]


def _expected(boxes: Array, walls: Array) -> tuple[Array, Array]:
    """The places (P, 4) that windows (N, 4) on walls predict, and the two (P, 2) nearest to each.

    With a window C and its neighbours A in its row and B in its column, they are the next step
    2A - C, the middle of a wide gap (A + C) / 2, and the fourth corner A + B - C.
    """
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 1e-6)
    centres, together = boxes[:, :2] + sizes / 2, (walls[:, None] == walls) & (walls >= 0)
    nexts = np.array([_neighbours(boxes, sizes, together, axis) for axis in (0, 1)])

    axis, way, c = np.nonzero(nexts >= 0)
    a = nexts[axis, way, c]
    steps, pairs = centres[a] - centres[c], np.column_stack([a, c])
    wide = centres[a, axis] - centres[c, axis] > 1.1 * (sizes[a, axis] + sizes[c, axis])
    places = [boxes[a] + steps[:, [0, 1, 0, 1]], ((boxes[a] + boxes[c]) / 2)[wide]]

    across, up, c = np.nonzero((nexts[0, :, None] >= 0) & (nexts[1] >= 0))
    a, b = nexts[0, across, c], nexts[1, up, c]
    # The column gives its width and the row its height. C takes out the wall's error.
    shifts = np.column_stack([centres[b, 0], centres[a, 1]]) - centres[c]
    places.append(np.where([True, False] * 2, boxes[a], boxes[b]) + shifts[:, [0, 1, 0, 1]])
    return np.concatenate(places), np.concatenate([pairs, pairs[wide], np.column_stack([a, b])])


def _neighbours(boxes: Array, sizes: Array, together: Array, axis: int) -> Array:
    """(2, N) each box's next one on its wall, forward and backward along an axis, or -1."""
    low, high, size = boxes[:, 1 - axis], boxes[:, 3 - axis], sizes[:, 1 - axis]
    own, other = np.nonzero(together & (high[:, None] > low) & (low[:, None] < high))
    shared = np.minimum(high[own], high[other]) - np.maximum(low[own], low[other])
    middles = boxes[:, axis] + sizes[:, axis] / 2
    steps = (middles[other] - middles[own]) / sizes[own, axis]
    near = shared > IN_LINE * np.maximum(size[own], size[other])
    pairs = np.flatnonzero(near & (abs(steps) > 0.5) & (abs(steps) < FARTHEST))
    pairs = pairs[np.argsort(-abs(steps[pairs]))]  # the nearest is written last
    nexts = np.full((2, len(boxes)), -1)
    nexts[(steps[pairs] < 0).astype(int), own[pairs]] = other[pairs]
    return nexts

"""From the detected windows and doors to regular openings, and back into the photo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sceneshape.core.arrays import Array, median
from sceneshape.core.detections import box_intersections
from sceneshape.derived.facades.elevation import Elevation, stacked_boxes
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.facades.regularity import regularised
from sceneshape.model.opening import Opening
from sceneshape.model.view import SceneObject
from sceneshape.perception.registration import QUICK, align, edge_offsets, grey_pyramid

MATCHES = (0.6, 0.85)  # correlations between which an alignment goes from ignored to followed
# Of a width and a height: as shares of them, and in pixels.
BOX_NOISE, ALIGNED_NOISE = (np.array([0.07, 0.04]), 1.0), (np.array([0.04, 0.03]), 0.4)
BOX_SHARE = 0.5  # of its opening's move that a detection's box follows: the two err independently
SAME_PLACE = 0.5  # of the smaller one's area: two openings that share more cannot both be there


def fitted_openings(walls: Sequence[Elevation]) -> list[Elevation]:
    """The walls with their openings aligned to their look-alikes, and made regular."""
    walls = [replace(wall, openings=_apart(wall)) for wall in walls]
    whole = [replace(w, openings=tuple(o for o in w.openings if not o.cut)) for w in walls]
    whole = [wall for wall in whole if wall.openings]
    if not whole:
        return walls
    openings = [opening for wall in whole for opening in wall.openings]
    hosts = np.repeat(np.arange(len(whole)), [len(wall.openings) for wall in whole])
    boxes, noise = _measured(whole, hosts)
    doors = np.array([opening.kind == "door" for opening in openings])
    buildings = np.array([wall.surface.building for wall in whole])[hosts]

    fitted: dict[int, Opening] = {}
    for building in np.unique(buildings):
        rows = np.flatnonzero(buildings == building)
        found, types = regularised(boxes[rows], noise[rows], hosts[rows], doors[rows])
        for row, box, number in zip(rows.tolist(), found.tolist(), types.tolist(), strict=True):
            fitted[openings[row].id] = replace(openings[row], box=tuple(box), type=number)
    walls = [replace(w, openings=tuple(fitted.get(o.id, o) for o in w.openings)) for w in walls]
    return [replace(wall, openings=_apart(wall)) for wall in walls]


def _measured(walls: list[Elevation], hosts: Array) -> tuple[Array, Array]:
    """The boxes (N, 4) of the openings by the pixels, and the noise (N, 2) of their sizes."""
    scene, boxes = walls[0].scene, stacked_boxes(walls)
    pyramid, sizes = grey_pyramid(scene.photo.pixels), np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    drawn = np.array([[scene.objects[o.id].score >= 1] for wall in walls for o in wall.openings])

    def corners(boxes: Array) -> Array:
        return np.concatenate([w.parts(boxes[hosts == k])[:, ::2] for k, w in enumerate(walls)])

    aligned = align(pyramid, corners(boxes), QUICK)
    middles = (aligned.corners + np.roll(aligned.corners, -1, axis=1)) / 2
    parts = np.stack([aligned.corners, middles], axis=2).reshape(-1, 8, 2)
    found = np.concatenate([wall.between(parts[hosts == k]) for k, wall in enumerate(walls)])
    # The detector sees only about half of the difference between an odd window and its neighbours.
    # The alignment sees all of it, but only within a kind, and only where it matches well.
    moves = (found - boxes) / sizes
    for kind in np.unique(aligned.kinds):
        moves[aligned.kinds == kind] -= median(moves[aligned.kinds == kind])
    trust = np.interp(aligned.match, MATCHES, (0, 1))[:, None]
    boxes = boxes + trust * moves * sizes
    boxes += ~drawn * edge_offsets(pyramid, corners(boxes)) * (-1, -1, 1, 1) * sizes

    spans = np.maximum(np.linalg.norm(middles[:, [1, 2]] - middles[:, [3, 0]], axis=-1), 0.5)
    loose, tight = (np.hypot(share, pixels / spans) for share, pixels in (BOX_NOISE, ALIGNED_NOISE))
    return boxes, sizes[:, :2] * (loose + (tight - loose) * np.maximum(trust, drawn))


def _apart(wall: Elevation) -> tuple[Opening, ...]:
    """Without the rivals of surer openings. One that is cut back leaves its type."""
    if np.count_nonzero(box_intersections(wall.boxes, wall.boxes)) <= len(wall.boxes):
        return wall.openings
    scores = np.array([wall.scene.objects[opening.id].score for opening in wall.openings])
    kept = unrivalled(wall.boxes, scores)
    boxes = map(tuple, parted(wall.boxes[kept]).tolist())
    return tuple(
        own if own.box == box else replace(own, box=box, type=None)
        for own, box in zip(compress(wall.openings, kept), boxes, strict=True)
    )


def unrivalled(boxes: Array, scores: Array) -> Array:
    """(N,) which boxes (N, 4) have a place that no surer one takes."""
    order = np.argsort(-scores, kind="stable")
    shared, kept = box_intersections(boxes[order], boxes[order]), np.ones(len(boxes), bool)
    clash = shared > SAME_PLACE * np.minimum.outer(shared.diagonal(), shared.diagonal())
    for worse, better in order[np.argwhere(np.tril(clash, -1))]:
        kept[worse] &= not kept[better]
    return kept


def parted(boxes: Array) -> Array:
    """Boxes (N, 4), of which any two that overlap are cut back to the middle of what they share."""
    boxes = boxes.copy()
    for pair in np.argwhere(np.tril(box_intersections(boxes, boxes), -1)):
        low, high = boxes[pair, :2].max(axis=0), boxes[pair, 2:].min(axis=0)
        if (low < high).all():
            axis = ((high - low) / (boxes[pair, 2:] - boxes[pair, :2]).min(axis=0)).argmin()
            first, second = pair[boxes[pair, axis].argsort()]
            boxes[first, 2 + axis] = boxes[second, axis] = (low + high)[axis] / 2
    return boxes


def moved_objects(
    scene: Reconstruction, seen: Sequence[Elevation], fitted: Sequence[Elevation]
) -> tuple[SceneObject, ...]:
    """The objects, moved as their openings were. Those that are no opening now are rejected."""
    objects = list(scene.objects)
    for before, after in zip(seen, fitted, strict=True):
        kept = {opening.id for opening in after.openings}
        for index in (opening.id for opening in before.openings if opening.id not in kept):
            objects[index] = replace(objects[index], accepted=False, texture=None)
        if not kept:
            continue
        boxes, old = after.boxes, before.boxes[[opening.id in kept for opening in before.openings]]
        old, new = after.parts(np.vstack([old, boxes])).reshape(2, -1, 8, 2)
        shifts, sizes = _bounds(new) - _bounds(old), boxes[:, 2:] - boxes[:, :2]
        centres = after.chart.points((boxes[:, :2] + boxes[:, 2:]) / 2)
        for row, opening in enumerate(after.openings):
            thing = objects[opening.id]
            changes = {"position": centres[row], "size": sizes[row]}
            if thing.score < 1:  # an annotation stays as it was drawn
                changes |= {"box": thing.box + BOX_SHARE * shifts[row], "parts": new[row]}
            objects[opening.id] = replace(thing, **changes)
    return tuple(objects)


def _bounds(parts: Array) -> Array:
    return np.column_stack([parts.min(axis=1), parts.max(axis=1)])

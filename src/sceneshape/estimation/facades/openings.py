"""From the detected windows and doors to regular openings, and back into the photo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely

from sceneshape.core.arrays import Array, median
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
    return [replace(w, openings=tuple(fitted.get(o.id, o) for o in w.openings)) for w in walls]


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
    if len(wall.openings) < 2:
        return wall.openings
    scores = np.array([wall.scene.objects[opening.id].score for opening in wall.openings])
    return tuple(compress(wall.openings, unrivalled(wall.boxes, scores)))


def unrivalled(boxes: Array, scores: Array) -> Array:
    """(N,) which boxes (N, 4) have a place that no surer one takes."""
    shapes = shapely.box(*boxes.T)
    worse, better = shapely.STRtree(shapes).query(shapes)
    worse, better = (rows[scores[worse] < scores[better]] for rows in (worse, better))
    shared = shapely.area(shapely.intersection(shapes[worse], shapes[better]))
    clash = shared > SAME_PLACE * np.minimum(*shapely.area(shapes[np.array([worse, better])]))
    kept = np.ones(len(boxes), bool)
    for pair in sorted(np.flatnonzero(clash), key=lambda pair: -scores[worse[pair]]):
        kept[worse[pair]] &= not kept[better[pair]]
    return kept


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

"""Which openings and balconies the photos bear out. Without a vote, each photo adds its errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.detections import box_overlaps
from sceneshape.derived.facades.elevation import foreground
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.building import Building
from sceneshape.model.opening import Installation, Opening, boxes_of
from sceneshape.model.wall import Wall

OUTVOTED = 2  # photos that may miss a part for each that finds it
AS_SHARP = 0.5  # the share of a finder's pixels to the metre with which a photo should find it too


def borne_out(
    building: Building, wall: Wall, seen: Sequence[Wall], scenes: Sequence[Reconstruction]
) -> Wall:
    """A merged wall without what most photos show as bare wall. `seen` is each photo's own."""
    openings = _kept(building, wall, wall.openings, [own.openings for own in seen], scenes)
    others = _kept(building, wall, wall.installations, [own.installations for own in seen], scenes)
    return replace(
        wall,
        openings=tuple(wall.openings[row] for row in openings),
        installations=tuple(wall.installations[row] for row in others),
    )


def density(wall: Wall, along: Array | float, scene: Reconstruction) -> Array:
    """The pixels that a metre along the wall has in a photo, at these places."""
    offsets = scene.pose.position[:2] - wall.at(along)
    square_on = abs(np.vecdot(offsets, wall.normals(along)))
    return np.asarray(scene.camera.focal * square_on / np.vecdot(offsets, offsets))


def _kept(
    building: Building,
    wall: Wall,
    parts: Sequence[Opening | Installation],
    seen: Sequence[Sequence[Opening | Installation]],
    scenes: Sequence[Reconstruction],
) -> list[int]:
    if not parts:
        return []
    boxes = boxes_of(parts)
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    points = building.points(wall, middles)
    found = np.array([(box_overlaps(boxes, boxes_of(own)) > 0).any(axis=1) for own in seen])
    shown, added = np.stack([_in_photo(wall, points, scene) for scene in scenes], axis=1)
    densities = np.array([density(wall, middles[:, 0], scene) for scene in scenes])
    missed = shown & ~found & (densities > AS_SHARP * (densities * found).max(axis=0))
    agreed = missed.sum(axis=0) <= OUTVOTED * found.sum(axis=0)
    return [int(row) for row in np.flatnonzero(agreed | (added & found).any(axis=0))]


def _in_photo(wall: Wall, points: Array, scene: Reconstruction) -> Array:
    """(2, N) which points of a wall are in plain sight, and which lie in a box that a hint adds."""
    outline = next((own.outline for own in scene.surfaces if own.id == wall.id), None)
    if outline is None:
        return np.zeros((2, len(points)), bool)
    pixels = scene.camera.sight(scene.pose.to_camera(points))
    shown = shapely.contains_xy(outline, pixels) & ~shapely.contains_xy(foreground(scene), pixels)
    boxes = np.reshape([added.box for added in scene.hints.add], (-1, 2, 1, 2))
    added = ((boxes[:, 0] < pixels) & (pixels < boxes[:, 1])).all(axis=-1).any(axis=0)
    return np.array([shown, added])

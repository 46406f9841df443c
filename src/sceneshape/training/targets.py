"""What the heads should answer at each point of a view."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_WALLS, Detections
from sceneshape.perception import heads
from sceneshape.training.examples import ANYTHING, HOSTS
from sceneshape.training.views import SIDE, View

SIZES = {4: (0, 40), 8: (26, 110), 16: (70, np.inf)}  # of the objects that each stride finds
CORE = 0.22  # of a box's sides: how far from its centre a point may be to answer for it
SURROUNDINGS = 0.7  # the same, for the points that surely hold no other object of its class
# The weight of a counter-example where objects of the class may be unlabelled.
DOUBTS = {"door": 0.05, "car": 0.08, "person": 0.08, "tree": 0.08, "dormer": 0.2, "balcony": 0.02}
RARITIES = {"person": 2.5, "car": 2.2, "tree": 2.0, "door": 2.5, "dormer": 2.0}  # a window's is 1


@cache
def _points() -> tuple[Array, Array, Array, Array]:
    """Centres, strides, the limits of their objects' sizes, and their cells in the regions."""
    centres, strides = heads.points(SIDE, SIDE)
    cells = (centres // heads.REGION_STRIDE).astype(int) @ [1, SIDE // heads.REGION_STRIDE]
    return centres, strides, np.array([SIZES[int(stride)] for stride in strides]), cells


def targets(view: View, classes: Sequence[str]) -> dict[str, Array]:
    """The weights (P, classes) of the counter-examples, and a row for each answering point."""
    centres, strides, limits, cells = _points()
    regions = view.regions.ravel()[cells]
    against = np.empty((len(centres), len(classes)), np.float32)
    for index, name in enumerate(classes):
        possible = regions & HOSTS.get(name, ANYTHING) > 0
        doubt = np.where(regions == ANYTHING, 0, DOUBTS.get(name, 0))
        against[:, index] = 1 if name in view.labelled else np.where(possible, doubt, 1)

    objects = view.objects[np.argsort(-view.objects.sizes.prod(axis=1))]  # small ones win
    kinds = np.array([classes.index(name) for name in objects.classes], int)
    for row, near in enumerate(_near(objects, SURROUNDINGS)):
        against[near, kinds[row]] = 1
    for name, near in zip(view.crowds.classes, _near(view.crowds, 0.5), strict=True):
        against[near, classes.index(name)] = 0
    owners = np.full(len(centres), -1)
    for row, near in enumerate(_near(objects, CORE)):
        size = objects.sizes[row].prod() ** 0.5
        owners[near[(limits[near, 0] <= size) & (size < limits[near, 1])]] = row

    points = np.flatnonzero(owners >= 0)
    rows = owners[points]
    own, middle, sides = objects[rows], objects.centres[rows], objects.sizes[rows]
    parts, unit = (own.parts - middle[:, None]) / sides[:, None], heads.BOX_UNIT * strides[points]
    rarities = np.array([RARITIES.get(name, 1) for name in classes], np.float32)
    return {
        "against": against * rarities,
        "points": points,
        "kinds": kinds[rows],
        "weights": np.bincount(rows)[rows] ** -0.5 * rarities[kinds[rows]],
        "boxes": np.hstack([middle - centres[points], sides]) / unit[:, None],
        "parts": parts.clip(-2, 2),
        "cornered": (own.poses >= 0) & np.isin(own.classes, ON_WALLS),
        "poses": np.where(own.classes == "car", own.poses, -1),
    }


def _near(objects: Detections, reach: float) -> list[Array]:
    """For each box, the points within `reach` times its sides of its centre, and the nearest."""
    found: list[list[Array]] = [[] for _ in objects.boxes]
    first = 0
    for stride in heads.STRIDES:
        side = SIDE // stride
        grid = first + np.arange(side * side).reshape(side, side)
        middle, half = (
            objects.centres / stride - 0.5,
            np.maximum(reach * objects.sizes / stride, 0.6),
        )
        low, high = np.ceil(middle - half).clip(0).astype(int), (middle + half + 1).astype(int)
        for own, (x0, y0), (x1, y1) in zip(found, low, high, strict=True):
            own.append(grid[y0:y1, x0:x1].ravel())
        first += side * side
    return [np.concatenate(own) for own in found]

"""The buildings as the network sees them in the photo, before any geometry."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.cells import nearest
from sceneshape.perception.buildings import separate_buildings
from sceneshape.perception.percept import Percept

USUAL_ROOFS = np.array([0.4, 0.01, 0.3, 0.15, 0.04, 0.1])  # shares of the ROOF_KINDS
CLOSE = 0.8  # a grouping is in doubt if its threshold, changed by this factor, would change it
DOUBTS = ["it may be more than one building", "it may be a part of its neighbour"]
USUAL_SHARE = 0.15  # of the belief about a roof, which is left to those shares


@dataclass(frozen=True, eq=False)
class Instances:
    """They are numbered from left to right. No hint changes them, so these ids survive a refit."""

    owners: Array  # the building at or nearest to each cell of the regions' grid
    roofs: Array  # (buildings, len(ROOF_KINDS)) probabilities
    storeys: Array  # (buildings,) the expected count
    reasons: Array  # (buildings,) why each may be no whole building, or "ok"

    def __len__(self) -> int:
        return len(self.roofs)


def find_instances(percept: Percept) -> Instances:
    """There is always at least one."""
    grouping = separate_buildings(percept)
    numbers = grouping.numbers
    if not numbers.any():
        numbers = np.ones_like(numbers)
    built = numbers > 0
    used, ids = np.unique(numbers[built], return_inverse=True)
    counts = np.bincount(ids)
    order = np.argsort(np.bincount(ids, np.nonzero(built)[1]) / counts)
    ids, used = np.argsort(order)[ids], used[order]
    members = (ids == np.arange(len(counts))[:, None]) / np.bincount(ids)[:, None]

    def means(grid: Array) -> Array:
        return np.asarray(members @ cv2.resize(grid, built.shape[::-1])[built])

    labels = np.zeros(built.shape, np.int16)
    labels[built] = ids
    owners, size = nearest(labels, built)[0], percept.regions.shape[1::-1]
    storeys = means(percept.storeys)
    return Instances(
        cv2.resize(owners, size, interpolation=cv2.INTER_NEAREST_EXACT),
        (1 - USUAL_SHARE) * means(percept.roofs) + USUAL_SHARE * USUAL_ROOFS,
        storeys @ np.arange(1, storeys.shape[1] + 1),
        np.select([grouping.within > CLOSE, CLOSE * grouping.beside < 1], DOUBTS, "ok")[used],
    )

"""A training photo with whatever is known about it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.perception.percept import FIRST_REGIONS, Region


def any_of(*regions: Region) -> int:
    """The set of these regions, with one bit for each."""
    return sum(1 << region for region in regions)


ANYTHING = any_of(*FIRST_REGIONS)
BUILDING = any_of(Region.WALL, Region.ROOF)
# An object can only be where one of these regions is.
HOSTS = {
    "window": BUILDING,
    "door": any_of(Region.WALL),
    "car": any_of(Region.CAR),
    "tree": any_of(Region.VEGETATION),
    "person": any_of(Region.PERSON),
}


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    pixels: Array  # (H, W, 3) uint8
    objects: Detections  # pose -1 where only the box is known
    crowds: Detections  # neither examples nor counter-examples of their class
    labelled: tuple[str, ...]  # the classes that are boxed throughout
    regions: Array  # (H, W) uint8: the set of regions that each pixel may be
    normals: Array | None = None  # (h, w, 3) camera frame, over the whole photo; 0 is unknown
    rectified: bool = False  # one plane, seen square on
    focal: float | None = None  # pixels
    weight: float = 1.0  # how often it is drawn, beside the others of its source


def draw(shape: tuple[int, ...], polygons: list[Array]) -> Array:
    """A mask (H, W) of the union of polygons (n, 2)."""
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.rint(polygon - 0.5).astype(np.int32)], 1)
    return mask > 0


def as_corners(polygon: Array) -> Array:
    """A quadrilateral's corners (4, 2), clockwise from the top left."""
    if cv2.contourArea(polygon.astype(np.float32), oriented=True) < 0:
        polygon = polygon[::-1]

    def uprightness(corners: Array) -> float:
        sides = corners[[2, 3]] - corners[[1, 0]]
        return float((sides[:, 1] / (np.hypot(*sides.T) + 1e-9)).sum())

    return max((np.roll(polygon, shift, axis=0) for shift in range(4)), key=uprightness)

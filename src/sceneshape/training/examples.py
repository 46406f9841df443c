"""A training photo with whatever is known about it."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.detections import CLASSES, Detections
from sceneshape.perception.percept import BUILDING_PARTS, Region


def any_of(*regions: Region) -> int:
    """The set of these regions, with one bit for each."""
    return sum(1 << region for region in regions)


ALL_CLASSES = (*CLASSES, *BUILDING_PARTS)
ANYTHING = any_of(*Region)
BUILDING = any_of(Region.WALL, Region.ROOF)
# An object can only be where one of these regions is.
HOSTS = {
    "window": BUILDING,
    "door": any_of(Region.WALL),
    "car": any_of(Region.CAR),
    "tree": any_of(Region.VEGETATION),
    "person": any_of(Region.PERSON),
    **dict.fromkeys(BUILDING_PARTS, BUILDING),
}
# A face is FACES times its building's number, from 1, plus its own: the roof, a wall's plane from
# 1 to 14, or a wall whose plane is not known.
FACES, ROOF_FACE, ANY_WALL = 16, 0, 15
EXAMPLE_SUFFIX = ".example.npz"


@dataclass(frozen=True, eq=False)
class Example:
    """Each map covers the whole photo, whatever its own size."""

    name: str
    pixels: Array  # (H, W, 3) uint8
    objects: Detections  # pose -1 where only the box is known
    crowds: Detections  # neither examples nor counter-examples of their class
    labelled: tuple[str, ...]  # the classes that are boxed throughout
    regions: Array  # (H, W) uint16: the set of regions that each pixel may be
    normals: Array | None = None  # (h, w, 3) camera frame; 0 is unknown
    rectified: bool = False  # one plane, seen square on
    focal: float | None = None  # pixels
    weight: float = 1.0  # how often it is drawn, beside the others of its source
    faces: Array | None = None  # (h, w) uint16: the face that is seen, or 0
    # (B + 1, 2) by each building's number: its index in ROOFS and its storeys; -1 is unknown
    buildings: Array = field(default_factory=lambda: np.full((1, 2), -1))
    pixel_size: Array | None = None  # (h, w) log metres for each pixel of the photo; NaN is unknown
    # (N, 5) a wall's face, and the ends of one of its level edges in pixels
    level_edges: Array = field(default_factory=lambda: np.zeros((0, 5)))

    def save(self, path: Path) -> None:
        arrays = {key: value for key, value in vars(self).items() if value is not None}
        for key in ("objects", "crowds"):
            arrays |= {f"{key}.{name}": value for name, value in vars(arrays.pop(key)).items()}
        np.savez(stream := io.BytesIO(), **arrays)
        write_atomically(path, stream.getvalue())

    @classmethod
    def load(cls, path: Path) -> Example:
        with np.load(path) as file:
            own: dict[str, Any] = {k: x if x.ndim else x.item() for k, x in file.items()}
        for key in ("objects", "crowds"):
            own[key] = Detections(*(own.pop(f"{key}.{f.name}") for f in fields(Detections)))
        own["labelled"] = tuple(own["labelled"].tolist())
        return cls(**own)


def wall_face(building: Array | int, plane: Array | int) -> Array:
    """The face of a building's wall, from any whole number that tells its planes apart."""
    return np.asarray(FACES * building + 1 + plane % (ANY_WALL - 1), np.uint16)


def resampled(labels: Array, size: Sequence[int]) -> Array:
    """A map of labels at another width and height."""
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)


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

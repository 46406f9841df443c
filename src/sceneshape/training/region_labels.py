"""Examples from photos with a region class for each pixel, as in LabelMeFacade."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.inputs.files import reading
from sceneshape.perception.heads import parts_from_corners
from sceneshape.perception.percept import Region
from sceneshape.training.examples import ANYTHING, BUILDING, Example, any_of, as_corners

LABELS_SUFFIX = ".labels.png"
LEAST_PIXELS = 24
QUADRILATERAL_FILL = 0.85  # of its four-cornered hull, for a patch to be one whole window
WINDOW_ASPECTS = (0.35, 8.0)  # height over width: a flatter patch is a shop or a row
TREE_ASPECTS = (0.8, 3.5)
TREE_FILLS = (0.3, 0.8)  # of the box: less is a lamp post and more a hedge
TREE_LEAST_HEIGHT = 0.06  # of the photo's height
LAWN_TOP = 0.5  # of the photo's height: flat vegetation wholly below this may be the ground
ROOF_SHARE = 0.6  # of a building's height in the photo: a roof is never lower


class Label(IntEnum):
    UNKNOWN = 0
    BUILDING = 1
    CAR = 2
    DOOR = 3
    PAVEMENT = 4
    ROAD = 5
    SKY = 6
    VEGETATION = 7
    WINDOW = 8


REGIONS = {
    Label.UNKNOWN: ANYTHING,
    Label.BUILDING: BUILDING,
    Label.CAR: any_of(Region.CAR, Region.THING),
    Label.DOOR: any_of(Region.WALL),
    Label.PAVEMENT: any_of(Region.GROUND),
    Label.ROAD: any_of(Region.GROUND),
    Label.SKY: any_of(Region.SKY),
    Label.VEGETATION: any_of(Region.VEGETATION),
    Label.WINDOW: any_of(Region.WALL),
}


def region_example(photo: Path, pixels: Array) -> Example:
    """The regions, and the windows, doors and single trees that can be told from them."""
    with reading(path := photo.with_suffix(LABELS_SUFFIX)), Image.open(path) as image:
        labels = np.asarray(image.resize(pixels.shape[1::-1], Image.Resampling.NEAREST))
        if labels.ndim != 2 or labels.max() > max(Label):
            raise InputError(f"labels must be palette indices from 0 to {max(Label)}")
    regions = np.array([REGIONS[label] for label in Label], np.uint16)[labels]
    building = np.isin(labels, (Label.BUILDING, Label.DOOR, Label.WINDOW))
    regions[building & _under_the_roof(labels, building)] = any_of(Region.WALL)

    objects = crowds = Detections.empty()
    for label in (Label.WINDOW, Label.DOOR):
        for box, mask in _patches(labels == label):
            found = Detections.from_boxes([label.name.lower()], box)
            if (corners := _whole_window(mask)) is None:
                crowds += found
            else:
                found.parts[:], found.poses[:] = parts_from_corners(corners[None] + box[:2]), 0
                objects += found
    for box, mask in _patches(labels == Label.VEGETATION):
        if _is_one_tree(mask, len(labels)):
            objects += Detections.from_boxes(["tree"], box)
        elif box[1] > LAWN_TOP * len(labels) and mask.shape[1] > 1.5 * len(mask):
            regions[box[1] : box[3], box[0] : box[2]][mask] |= any_of(Region.GROUND)
    return Example(photo.name, pixels, objects, crowds, (), regions)


def _under_the_roof(labels: Array, building: Array) -> Array:
    """Where a building must be wall: low in its column, or below a window."""
    rows = np.arange(len(labels))[:, None]
    top, bottom = building.argmax(axis=0), len(labels) - building[::-1].argmax(axis=0)
    low = rows > bottom - ROOF_SHARE * (bottom - top)
    return np.asarray(low | np.maximum.accumulate(labels == Label.WINDOW, axis=0))


def _patches(mask: Array) -> Iterator[tuple[Array, Array]]:
    """The box of each connected patch, and the patch's mask within it."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    for number, (x, y, width, height, area) in enumerate(stats[1:], start=1):
        if area >= LEAST_PIXELS:
            own = numbers[y : y + height, x : x + width] == number
            yield np.array([x, y, x + width, y + height]), own


def _whole_window(mask: Array) -> Array | None:
    """A patch's corners (4, 2), if it has the shape of one window."""
    cells = np.argwhere(mask)[:, None, ::-1] + [[0, 0], [1, 0], [1, 1], [0, 1]]
    hull = cv2.convexHull(cells.reshape(-1, 2).astype(np.float32))
    corners = np.asarray(cv2.approxPolyN(hull, 4)).reshape(-1, 2)
    fill = mask.sum() / cv2.contourArea(corners)
    if fill < QUADRILATERAL_FILL or not _within(len(mask) / mask.shape[1], WINDOW_ASPECTS):
        return None
    return as_corners(corners.clip(0, mask.shape[::-1]))


def _is_one_tree(mask: Array, photo_height: int) -> bool:
    """Whether a patch is one crown, tall enough, that narrows toward its foot."""
    height, width = mask.shape
    return bool(
        height > TREE_LEAST_HEIGHT * photo_height
        and _within(height / width, TREE_ASPECTS)
        and _within(mask.mean(), TREE_FILLS)
        and mask[-1 - height // 10 :].mean() < mask.mean() * 2 / 3
    )


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]

"""Detected objects in the image, before anything is known about their place in the world."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.rows import Rows

CLASSES = ("window", "car", "tree", "person", "door")
ON_WALLS = ("window", "door")
ON_GROUND = ("car", "tree", "person")
CAR_POSES = 6
OTHER_NAMES = {
    **{name + ending: name for name in CLASSES for ending in ("", "s")},
    **dict.fromkeys(("people", "pedestrian", "pedestrians"), "person"),
}

# The 8 parts of anything but a car, in a unit square with y down: corners at the even indices,
# clockwise from the top left, and edge midpoints between them.
FLAT_PARTS = np.array([[0, 0], [0.5, 0], [1, 0], [1, 0.5], [1, 1], [0.5, 1], [0, 1], [0, 0.5]])

# A car's 8 parts, the corners of its 3D box, as shares of its (length, width, height) along
# (forward, left, up) from the bottom centre: front left, front right, rear right, rear left on
# the ground, then the same on top.
CAR_PARTS = np.array(
    [[x, y, z] for z in (0, 1) for x, y in ((0.5, 0.5), (0.5, -0.5), (-0.5, -0.5), (-0.5, 0.5))]
)


@dataclass(frozen=True, eq=False)
class Detections(Rows):
    """Parallel arrays with one row an object, in the photo's pixels. Index it to filter it.

    A car's pose ``k`` says that it heads ``60 * k`` degrees clockwise (seen from above) from the
    line of sight: 0 shows its rear and 3 its front. Other classes have the one pose 0.
    """

    classes: Array  # (N,) str
    boxes: Array  # (N, 4) x0, y0, x1, y1
    scores: Array  # (N,) from 0 to 1
    poses: Array  # (N,) int; -1 where the detector gave a box alone, and `parts` are the box's
    parts: Array  # (N, 8, 2)

    @classmethod
    def from_boxes(
        cls, classes: Sequence[str] | Array, boxes: ArrayLike, scores: ArrayLike = 1.0
    ) -> Detections:
        """Detections of which only class, box and score are known."""
        boxes = np.asarray(boxes, float).reshape(-1, 4)
        parts = boxes[:, None, :2] + FLAT_PARTS * (boxes[:, None, 2:] - boxes[:, None, :2])
        scores = np.zeros(len(boxes)) + np.asarray(scores, float)
        names = np.vectorize(class_name, [object])(classes).astype(str)
        return cls(names, boxes, scores, np.full(len(boxes), -1), parts)

    @classmethod
    def empty(cls) -> Detections:
        return cls.from_boxes([], [])

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def centres(self) -> Array:
        """(N, 2) centres of the boxes."""
        return np.asarray((self.boxes[:, :2] + self.boxes[:, 2:]) / 2)

    @property
    def feet(self) -> Array:
        """(N, 2) midpoints of the boxes' lower sides."""
        return np.stack([self.centres[:, 0], self.boxes[:, 3]], axis=1)

    @property
    def sizes(self) -> Array:
        """(N, 2) widths and heights of the boxes."""
        return np.asarray(self.boxes[:, 2:] - self.boxes[:, :2])


@dataclass(frozen=True, eq=False)
class Labelling:
    """What was decided about each detection."""

    detections: Detections  # with the scores after scene reasoning
    accepted: Array  # (N,) bool: part of the scene
    textures: Array  # (N,) int: the texture's number, or -1 for none

    def with_rejected(self, others: Detections) -> Labelling:
        """Followed by detections that are no part of the scene, with their own scores."""
        added = (0, len(others))
        textures = np.pad(self.textures, added, constant_values=-1)
        return Labelling(self.detections + others, np.pad(self.accepted, added), textures)


def class_name(name: object) -> str:
    """Our name for a class that we know, however it is typed, and any other as it is."""
    word = unicodedata.normalize("NFKC", str(name)).casefold().strip(" .")
    return OTHER_NAMES.get(word, str(name).strip())


def box_intersections(a: Array, b: Array) -> Array:
    """The areas (N, M) that boxes (N, 4) and (M, 4) have in common."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def box_overlaps(a: Array, b: Array) -> Array:
    """Intersection over union (N, M) between boxes (N, 4) and (M, 4)."""
    shared = box_intersections(a, b)
    area_a, area_b = ((x[:, 2] - x[:, 0]) * (x[:, 3] - x[:, 1]) for x in (a, b))
    return np.asarray(shared / np.maximum(area_a[:, None] + area_b - shared, 1e-9))

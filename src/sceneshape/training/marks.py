"""Sparse labels that were made by looking at photos. labels/README.md gives their format."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.perception.percept import ROOFS
from sceneshape.training.examples import wall_face

LONG_SIDE = 1000  # of a photo, in the file's coordinates
BORDER = 0.004  # of the long side: an edge so near the photo's own is no edge of the wall
UPRIGHT = 0.3  # the most that an upright edge leans
CROWDS = {"tree": ("trees",), "window": ("windows", "far"), "door": ("windows", "far")}


@dataclass
class MarkedBuilding:
    roof: int  # its index in ROOFS; -1 is unknown
    storeys: int  # -1 is unknown
    walls: list[Array] = field(default_factory=list)  # a polygon for each plane
    roofs: list[Array] = field(default_factory=list)


@dataclass
class Marks:
    """One photo's. Shapes are (n, 2) shares of its long side: points, boxes or polygons."""

    buildings: list[MarkedBuilding] = field(default_factory=list)
    shapes: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    complete: tuple[str, ...] = ()  # the classes that are boxed throughout
    kind: str = "outdoor"
    validation: bool = False
    focal: float | None = None  # as a share of the long side

    def boxes(self, name: str, side: float) -> Detections:
        """The boxes around the shapes of a class, in a photo with this long side."""
        boxes = [np.r_[s.min(axis=0), s.max(axis=0)] * side for s in self.shapes[name]]
        found = Detections.from_boxes([name] * len(boxes), boxes)
        return found[(found.sizes > 0).all(axis=1)]

    def objects(self, name: str, side: float) -> tuple[Detections, Detections]:
        """A class's single objects, and the boxes in which it is not judged."""
        crowds = [box for word in CROWDS.get(name, ()) for box in self.boxes(word, side).boxes]
        return self.boxes(name, side), Detections.from_boxes([name] * len(crowds), crowds)


def level_edges(marks: Marks, size: Array) -> Array:
    """`Example.level_edges`, for a photo of this width and height.

    They join a wall's upright sides, or the photo's border: a gable's gives the line of its eaves.
    """
    rows = []
    for number, building in enumerate(marks.buildings, start=1):
        for plane, wall in enumerate(building.walls):
            starts = wall * size.max()
            ends = np.roll(starts, -1, axis=0)
            middles, (across, down) = (starts + ends) / 2, abs(ends - starts).T
            outer = np.minimum(middles, size - middles).min(axis=1) < BORDER * size.max()
            sides = np.flatnonzero(outer | (across <= UPRIGHT * down))
            rows += [
                (wall_face(number, plane), *ends[first], *starts[second])
                for first, second in zip(sides, np.roll(sides, -1), strict=True)
                if first != second and (ends[first] != starts[second]).any()
            ]
    return np.array(rows, float).reshape(-1, 5)


def polygon(shape: Array) -> Array:
    """A box as its four corners; a polygon as it is."""
    return shape[[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]] if len(shape) == 2 else shape


def read_marks(path: Path) -> dict[str, Marks]:
    """Each photo's marks, by its folder's name and its own, as in ``osv5m/123.jpg``."""
    photos: dict[str, Marks] = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        word, _, rest = line.strip().partition(" ")
        try:
            if word == "photo":
                marks = photos[rest] = Marks()
            elif word and word != "#":
                _add(marks, word, rest)
        except (ValueError, IndexError, KeyError, UnboundLocalError) as error:
            raise InputError(f"{path}: cannot read line {number}: {line}") from error
    return photos


def _add(marks: Marks, word: str, rest: str) -> None:
    if word == "building":
        facts = dict(fact.split("=") for fact in rest.split())
        roof = -1 if facts["roof"] == "?" else ROOFS.index(facts["roof"])
        marks.buildings.append(MarkedBuilding(roof, int(facts["storeys"].replace("?", "-1"))))
    elif word == "complete":
        marks.complete = tuple(rest.split())
    elif word == "kind":
        marks.kind = rest
    elif word == "focal":
        marks.focal = float(rest) / LONG_SIDE
    elif word == "validation":
        marks.validation = True
    else:
        texts = (text.replace(",", " ").split() for text in rest.split(";"))
        shapes = [np.array(text, float).reshape(-1, 2) / LONG_SIDE for text in texts if text]
        if word in ("wall", "roof"):
            getattr(marks.buildings[-1], f"{word}s").extend(map(polygon, shapes))
        else:
            marks.shapes[word] += shapes

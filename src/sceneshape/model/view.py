"""A photo, its posed camera, and what was perceived in it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.forms import Form
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose, Similarity
from sceneshape.perception.percept import Percept

OUTDOOR = "outdoor"
OTHER_KINDS = {
    "interior": "an interior or a still life",
    "document": "a document or a drawing",
    "aerial": "an aerial view",
    "fisheye": "a fisheye view",
    "sweep": "a sweep panorama",
}


def unfit_reason(kind: str) -> str:
    """Why nothing in a picture of this kind is usable; empty for an ordinary outdoor photo."""
    return f"the photo looks like {OTHER_KINDS[kind]}" if kind in OTHER_KINDS else ""


@dataclass(frozen=True, eq=False)
class SceneObject:
    """A detection, placed in the camera frame."""

    class_name: str
    box: Array  # (4,) x0, y0, x1, y1
    score: float  # after scene reasoning
    accepted: bool  # whether it is part of the scene
    texture: int | None
    pose: int
    parts: Array  # (8, 2) pixels: see `sceneshape.core.detections`
    position: Array  # (3,) the centre of what lies on a wall, the foot of what stands
    normal: Array  # (3,)
    size: Array  # (2,) width and height in metres; a car's width is its length
    surface: int | None  # what it lies or stands on
    geometry: Form | None = None  # with `outline`, only for an accepted object that stands free
    outline: MultiPolygon = field(default_factory=MultiPolygon)

    def scaled(self, factor: float) -> SceneObject:
        form = self.geometry and self.geometry.scaled(factor)
        return replace(
            self, position=self.position * factor, size=self.size * factor, geometry=form
        )


@dataclass(frozen=True)
class Texture:
    """Objects of one kind that repeat over one surface."""

    id: int
    class_name: str
    surface: int | None


@dataclass(frozen=True, eq=False)
class View:
    """`percept` and `lines` are computed once, and serve every refit. They are not stored.

    They are those of the photo after `turns` quarter turns, which set it upright.
    """

    photo: Photo
    camera: Camera
    pose: Pose
    candidates: Detections = field(default_factory=Detections.empty)  # before scene reasoning
    objects: tuple[SceneObject, ...] = ()
    textures: tuple[Texture, ...] = ()
    ignored: MultiPolygon = field(default_factory=MultiPolygon)  # pixels that hold no evidence
    sky: MultiPolygon = field(default_factory=MultiPolygon)  # as perceived: no texture shows it
    id: int = 0
    percept: Percept | None = None  # as the network gave it, without the user's corrections
    lines: Array = field(default_factory=lambda: np.zeros((0, 2, 2)))  # ends of line segments
    turns: int = 0
    kind: str = OUTDOOR  # or one of OTHER_KINDS

    def moved(self, move: Similarity) -> View:
        objects = self.objects
        if move.scale != 1:
            objects = tuple(thing.scaled(move.scale) for thing in objects)
        return replace(self, pose=self.pose.moved(move), objects=objects)

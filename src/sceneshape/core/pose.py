"""Where a camera stands in the world, and moves of the whole world.

The world frame has Z against gravity, in metres. `sceneshape.core.camera` defines the others.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit

Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # for glTF and OBJ


@dataclass(frozen=True, eq=False)
class Pose:
    """``world = rotation @ camera + position``, from OpenCV's camera frame."""

    rotation: Array  # (3, 3)
    position: Array = field(default_factory=lambda: np.zeros(3))

    def to_world(self, points: ArrayLike) -> Array:
        """Camera-frame points (..., 3) in the world."""
        return np.asarray(np.asarray(points) @ self.rotation.T + self.position)

    def to_camera(self, points: ArrayLike) -> Array:
        """World points (..., 3) in the camera frame."""
        return np.asarray((np.asarray(points) - self.position) @ self.rotation)

    @property
    def matrix(self) -> Array:
        """The (4, 4) matrix from the camera frame to the world."""
        return np.vstack([np.column_stack([self.rotation, self.position]), [0, 0, 0, 1]])

    @property
    def opengl_matrix(self) -> Array:
        """The same for a camera that looks along its -Z with +Y up, as in Blender."""
        return np.asarray(self.matrix * [1, -1, -1, 1])

    @property
    def from_level(self) -> Similarity:
        """The move to the world from the level frame: the camera's own, turned upright."""
        return Similarity(-float(np.arctan2(*self.rotation[:2, 2])), self.position)

    def moved(self, move: Similarity) -> Pose:
        return Pose(move.rotation @ self.rotation, move.points(self.position))


@dataclass(frozen=True, eq=False)
class Similarity:
    """A move that keeps Z up: ``moved = scale * rotation @ point + shift``."""

    turn: float = 0.0  # radians, anticlockwise from above
    shift: Array = field(default_factory=lambda: np.zeros(3))
    scale: float = 1.0

    @property
    def rotation(self) -> Array:
        cosine, sine = np.cos(self.turn), np.sin(self.turn)
        return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])

    def points(self, points: ArrayLike) -> Array:
        """Points (..., 3), or points in plan (..., 2), after the move."""
        points = np.asarray(points, float)
        axes = points.shape[-1]
        return np.asarray(self.scale * points @ self.rotation[:axes, :axes].T + self.shift[:axes])

    @property
    def inverse(self) -> Similarity:
        back = Similarity(-self.turn, scale=1 / self.scale)
        return Similarity(back.turn, -back.points(self.shift), back.scale)

    def then(self, other: Similarity) -> Similarity:
        """This move followed by another."""
        return Similarity(
            self.turn + other.turn, other.points(self.shift), self.scale * other.scale
        )

    def height(self, z: float) -> float:
        return float(self.scale * z + self.shift[2])


def quaternion(rotation: Array) -> list[float]:
    """The x, y, z and w of a (3, 3) rotation. SciPy's module for this is slow to import."""
    turn = cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel()
    half = np.linalg.norm(turn) / 2
    return [*(unit(turn) * np.sin(half)).tolist(), float(np.cos(half))]

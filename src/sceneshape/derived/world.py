"""The world frame that every export shares, and how far the exported world reaches.

X runs along the main wall, to the right as seen from its front, Y runs into it, and Z is against
gravity. The origin is at the wall's foot, or at the pixel that the user chose.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.forms import FAR
from sceneshape.derived.lengths import part_at, point_on
from sceneshape.maps import Evidence, Layout
from sceneshape.scene import Scene, Surface

Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # for glTF and OBJ

MEASURED_WEIGHT = 4.0  # a measured wall is the main one, unless another is this many times larger
RECEDING = 1.5  # the origin goes to a wall's right end if the left is this many times farther
LEAST_REACH = 60.0  # metres
REACH_MARGIN = 1.5  # the world goes on to this multiple of the depth of nearly all that stands
REACH_OVER_MEDIAN = 4.0  # and to this multiple of the median depth, for views from high up
SURVEY_SIDE = 96  # pixels along the long side of the maps that the reach is read from


@dataclass(frozen=True, eq=False)
class World:
    rotation: Array  # (3, 3) whose rows are the world's axes in the camera frame
    origin: Array  # (3,) in the camera frame
    wall: int | None  # the id of the main wall
    reach: float  # the depth in metres beyond which models and point clouds are cut off

    def points(self, points: ArrayLike) -> Array:
        """Camera-frame points (..., 3) in the world."""
        return np.asarray((np.asarray(points) - self.origin) @ self.rotation.T)

    @property
    def eye(self) -> Array:
        """(3,) the camera's position in the world."""
        return self.points(np.zeros(3))

    @property
    def camera_to_world(self) -> Array:
        """The (4, 4) pose of a camera that looks along its -Z with +Y up, as in Blender."""
        pose = np.eye(4)
        pose[:3] = np.column_stack([self.rotation * [1, -1, -1], self.eye])
        return pose


def quaternion(rotation: Array) -> list[float]:
    """The x, y, z and w of a (3, 3) rotation. SciPy's module for this is slow to import."""
    turn = cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel()
    half = np.linalg.norm(turn) / 2
    return [*(unit(turn) * np.sin(half)).tolist(), float(np.cos(half))]


def find_world(scene: Scene) -> World:
    """The scene's world. With no wall, X is the camera's right and the origin is below it."""
    level, reach = scene.camera.level, _reach(scene)
    up = level[2]
    walls = [s for s in scene.surfaces if s.kind == "wall" and not s.outline.is_empty]
    wall = max(walls, key=_prominence, default=None)
    along = level[0] if wall is None else unit(np.cross(up, wall.normal))
    along = along if along.any() else level[0]
    rotation = np.stack([along, np.cross(up, along), up])

    chosen = part_at(scene, scene.origin) if scene.origin else None
    if scene.origin and chosen:
        origin = point_on(scene, chosen, scene.origin)[0]
    elif wall:
        origin = _foot(scene, wall, rotation, reach)
    else:
        origin = ground_under(scene, np.zeros(3))
    return World(rotation, origin, wall.id if wall else None, reach)


def ground_under(scene: Scene, point: Array) -> Array:
    """The ground's point straight below or above a point; the point itself if there is no ground.

    The ground is continued as a plane from where it is seen nearest to that place.
    """
    camera = scene.camera
    grounds = [s for s in scene.surfaces if s.kind == "ground" and not s.outline.is_empty]
    for _ in range(2 if grounds else 0):
        pixel = camera.project(point) if point[2] > 0.1 else (camera.width / 2, camera.height)
        target = shapely.Point(pixel)
        ground = min(grounds, key=lambda surface: surface.outline.distance(target))
        seen, normal = point_on(
            scene, ground, shapely.shortest_line(ground.outline, target).coords[0]
        )
        if seen[2] < FAR and normal @ camera.up > 0.5:
            point = point + camera.up * (normal @ (seen - point)) / (normal @ camera.up)
    return point


def _prominence(wall: Surface) -> float:
    return float(wall.outline.area) * (MEASURED_WEIGHT if wall.evidence == Evidence.MEASURED else 1)


def _foot(scene: Scene, wall: Surface, rotation: Array, reach: float) -> Array:
    """The ground below the wall's left end, or with no ground the height of its lowest point."""
    points = point_on(scene, wall, shapely.get_coordinates(wall.outline))[0]
    points = points[points[:, 2] <= max(reach, points[:, 2].min())]
    x, _, z = rotation @ points.T
    left, right = points[x.argmin()], points[x.argmax()]
    end = right if left[2] > RECEDING * right[2] else left
    return ground_under(scene, end + rotation[2] * (z.min() - rotation[2] @ end))


def _reach(scene: Scene) -> float:
    maps = scene.maps_at(*fitted_size(scene, SURVEY_SIDE))
    seen = maps.depth < FAR
    standing = maps.depth[seen & (maps.layout != Layout.GROUND)]
    reach = max(
        LEAST_REACH,
        REACH_MARGIN * np.percentile(standing, 98) if standing.size else 0,
        REACH_OVER_MEDIAN * np.median(maps.depth[seen]) if seen.any() else 0,
    )
    return float(min(reach, 0.99 * FAR))


def fitted_size(scene: Scene, long_side: int) -> tuple[int, int]:
    """The photo's width and height, shrunk if need be so that neither exceeds `long_side`."""
    width, height = scene.photo.size
    scale = min(long_side / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)

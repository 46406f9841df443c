"""The world frame that every export shares, and how far the exported world reaches.

X runs along the main wall, to the right as seen from its front, Y runs into it, and Z is against
gravity. The origin is at the wall's foot, or at the pixel that the user chose.
"""

from __future__ import annotations

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.forms import FAR
from sceneshape.core.pose import Similarity
from sceneshape.derived.lengths import part_at, point_on
from sceneshape.derived.maps import Layout
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.model.surface import Surface, prominence

RECEDING = 1.5  # the origin goes to a wall's right end if the left is this many times farther
LEAST_REACH = 60.0  # metres
REACH_MARGIN = 1.5  # the world goes on to this multiple of the depth of nearly all that stands
REACH_OVER_MEDIAN = 4.0  # and to this multiple of the median depth, for views from high up
SURVEY_SIDE = 96  # pixels along the long side of the maps that the reach is read from


def main_wall(scene: Reconstruction) -> Surface | None:
    walls = [s for s in scene.surfaces if s.kind == "wall" and not s.outline.is_empty]
    return max(walls, key=lambda s: prominence(s.outline.area, s.evidence.known), default=None)


def to_world_frame(scene: Reconstruction) -> Similarity:
    """The move into that frame. With no wall, X is the camera's right and the origin below it."""
    wall, pose = main_wall(scene), scene.pose
    x, y, _ = pose.rotation @ (wall.normal if wall else -scene.camera.level[1])
    turn = Similarity(-np.arctan2(x, -y))
    chosen = part_at(scene, scene.origin) if scene.origin else None
    if scene.origin and chosen:
        origin = point_on(scene, chosen, scene.origin)[0]
    else:
        origin = _foot(scene, wall) if wall else ground_under(scene, np.zeros(3))
    return Similarity(turn.turn, -turn.points(pose.to_world(origin)))


def scale_between(scene: Reconstruction, moved: Reconstruction) -> float:
    """The factor by which a fitted scene has been scaled."""
    assert scene.site.ground and moved.site.ground, "a fitted site has a ground"
    return moved.site.ground.reach / scene.site.ground.reach


def ground_under(scene: Reconstruction, point: Array) -> Array:
    """The ground straight below or above a camera-frame point, or the point if none is in sight."""
    camera, pose = scene.camera, scene.pose
    if scene.site.ground and scene.site.ground.seen:
        return pose.to_camera(scene.site.ground.under(pose.to_world(point)))
    # Free surfaces are continued as a plane from where they are seen nearest to that place.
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


def _foot(scene: Reconstruction, wall: Surface) -> Array:
    """The ground below the wall's left end, or with no ground the height of its lowest point."""
    points, up = point_on(scene, wall, shapely.get_coordinates(wall.outline))[0], scene.camera.up
    points = points[points[:, 2] <= max(FAR / 2, points[:, 2].min())]
    along = points @ np.cross(up, wall.normal)
    left, right = points[along.argmin()], points[along.argmax()]
    end = right if left[2] > RECEDING * right[2] else left
    return ground_under(scene, end + up * ((points @ up).min() - up @ end))


@once
def reach(scene: Reconstruction) -> float:
    """The depth in metres beyond which models and point clouds are cut off."""
    raster = scene.raster(*scene.fitted_size(SURVEY_SIDE))
    depth = raster.depth()
    seen = depth < FAR
    standing = depth[seen & (raster.layout() != Layout.GROUND)]
    metres = max(
        LEAST_REACH,
        REACH_MARGIN * np.percentile(standing, 98) if standing.size else 0,
        REACH_OVER_MEDIAN * np.median(depth[seen]) if seen.any() else 0,
    )
    return float(min(metres, 0.99 * FAR))

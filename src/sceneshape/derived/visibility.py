"""Which part of each face a camera sees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.charts import homogeneous, pixel_region, ray_region
from sceneshape.core.outlines import clip_convex, polygons
from sceneshape.core.pose import Pose
from sceneshape.model.face import Face

NEAR = 1e-3  # of a face's distance: what is nearer to the image plane is cut off
SAME_DEPTH = 1e-7  # as a share
ALL_RAYS = np.array([[-99.0, -99, 1], [99, -99, 1], [99, 99, 1], [-99, 99, 1]])
GRID = 1e-10  # to which rays are rounded: without it, overlays fail on edges that nearly coincide
LEAST_PIXELS = 0.5  # of a piece of outline


def visible_outlines(
    faces: Iterable[Face], camera: Camera, pose: Pose, frame: shapely.Polygon
) -> dict[int, MultiPolygon]:
    """The pixels in `frame` at which each surface is the nearest, by the surfaces' ids."""
    window = ray_region(MultiPolygon([frame]), camera)
    ids, outlines, planes = [], [], []
    for face in faces:
        distance = face.normal @ (pose.position - face.ring[0])
        if distance > SAME_DEPTH:
            rings = [pose.to_camera(ring) for ring in (face.ring, *face.holes)]
            rings = [clip_convex(ring, ring[:, 2] - NEAR * distance) for ring in rings]
            if len(rings[0]) > 2:
                outer, *holes = (ring[:, :2] / ring[:, 2:] for ring in rings if len(ring) > 2)
                ids.append(face.surface)
                outlines.append(shapely.Polygon(outer, holes))
                planes.append(-face.normal @ pose.rotation / distance)
    if not ids:
        return {}
    shapes = shapely.make_valid(outlines, method="structure", keep_collapsed=False)
    shapes = np.array([_areal(shape) for shape in shapely.intersection(shapes, window)])
    shapes = _uncovered(shapes, np.array(planes), camera)
    pieces = defaultdict(list)
    for id, shape in zip(ids, shapes, strict=True):
        pieces[id].append(shape)
    seen = {
        id: pixel_region(_merged(own, camera), camera, LEAST_PIXELS) for id, own in pieces.items()
    }
    return {id: outline for id, outline in seen.items() if not outline.is_empty}


def _uncovered(shapes: Array, planes: Array, camera: Camera) -> Array:
    """Each region of rays, less what the others hide. A face's inverse depth is ``plane @ ray``."""
    first, second = shapely.STRtree(shapes).query(shapes)
    first, second = first[first < second], second[first < second]
    shared = shapely.intersection(shapes[first], shapes[second])
    overlap = shapely.area(shared) * camera.focal**2 > LEAST_PIXELS / 100
    seen = shapes.copy()
    for one, other, both in zip(first[overlap], second[overlap], shared[overlap], strict=True):
        lead = planes[one] * (1 + SAME_DEPTH) - planes[other]  # positive where `one` is nearer
        leads = homogeneous(shapely.get_coordinates(both)) @ lead
        for front, behind, sign in ((one, other, 1), (other, one, -1)):
            if (sign * leads).max() <= 0 or seen[behind].is_empty:
                continue
            cover = shapes[front]
            if (sign * leads).min() < 0:
                half = shapely.Polygon(clip_convex(ALL_RAYS, sign * ALL_RAYS @ lead)[:, :2])
                cover = _areal(shapely.intersection(cover, half, grid_size=GRID))
            seen[behind] = _areal(shapely.difference(seen[behind], cover, grid_size=GRID))
    return seen


def _areal(shape: shapely.Geometry) -> shapely.Geometry:
    """A shape without the lines and points that an overlay may leave, on which the next fails."""
    return shape if isinstance(shape, shapely.Polygon | MultiPolygon) else polygons(shape)


def _merged(pieces: list[shapely.Geometry], camera: Camera) -> shapely.Geometry:
    """Neighbouring faces of one surface as one region, with no crack between them."""
    if len(pieces) == 1:
        return pieces[0]
    grown = shapely.buffer(pieces, 1e-3 / camera.focal, quad_segs=1, join_style="bevel")
    return shapely.union_all(grown).simplify(1e-2 / camera.focal)

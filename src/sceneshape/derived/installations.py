"""Balconies and dormers as the flat faces that one camera sees, for the maps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import clip_convex, polygons
from sceneshape.derived.maps import Layout, Patch, facing
from sceneshape.derived.solid.building import SLAB, balcony_depth, built_balconies, dormer_cheeks
from sceneshape.derived.solid.fitting import beside, built_dormers
from sceneshape.model.building import Building
from sceneshape.model.opening import Installation
from sceneshape.model.surface import Surface
from sceneshape.model.view import View
from sceneshape.model.wall import Wall

NEAR = 0.1  # metres: what is nearer to the image plane is cut off
SAME_DEPTH = 1e-3  # as a share
UP = np.array([0, 0, 1.0])

Side = tuple[Array, Array]  # the outward normal (3,), and the corners (N, 3) above the foot


class _Face(NamedTuple):
    carrier: int  # the id of a surface of its building
    part: Installation
    front: Array  # (3,) the normal of its wall, in the camera frame
    plane: Plane
    corners: Array  # (N, 3) in the camera frame


def installation_patches(
    buildings: Sequence[Building], solids: Sequence[Surface], view: View
) -> list[tuple[int, Patch]]:
    """Each with the id of the surface that it counts as, and in front of those before it.

    `solids` are the walls, roofs and ground that are in sight.
    """
    groups = [faces for each in buildings for faces in _faces(each, solids, view) if faces]
    groups.sort(key=lambda own: -float(np.linalg.norm(own[-1].corners.mean(axis=0))))
    faces = [face for own in groups for face in own]
    if not faces:
        return []
    rightward, nothing = view.camera.rightward, shapely.MultiPolygon()
    patches = []
    for face, outline in zip(faces, _outlines(faces, solids, view), strict=True):
        if not outline.is_empty:
            level = abs(face.plane.normal @ view.pose.rotation[2]) > 0.5
            layout = Layout(int(facing(face.front, rightward))) if level else None
            patch = Patch(face.plane, outline, layout, face.part.evidence, nothing)
            patches.append((face.carrier, patch))
    return patches


def _faces(building: Building, solids: Sequence[Surface], view: View) -> Iterator[list[_Face]]:
    """For each installation, those that are turned to the camera."""
    pose, lift = view.pose, building.foot * UP
    seen, eye = [each.id for each in solids if each.building == building.id], pose.position - lift
    for block in building.blocks if seen else ():
        for wall in (wall for wall in block.walls if wall.installations):
            parts = [(wall.id, part, _balcony(wall, part, eye)) for part in built_balconies(wall)]
            for part in built_dormers(block, wall):
                sides = _dormer(wall, part, *dormer_cheeks(block, wall, part))
                parts.append((block.roof.id, part, sides))
            for id, part, sides in parts:
                carrier = next(each for each in (id, wall.id, *seen) if each in seen)
                front = wall.normals((part.box[0] + part.box[2]) / 2) @ pose.rotation[:2]
                faces = []
                for normal, corners in sides:
                    if (distance := float(normal @ (eye - corners[0]))) > 0:
                        corners = pose.to_camera(corners + lift)
                        corners = clip_convex(corners, corners[:, 2] - NEAR)
                        plane = Plane(normal @ pose.rotation, distance)
                        faces += [_Face(carrier, part, front, plane, corners)] * (len(corners) > 2)
                yield faces


def _upright(start: Array, end: Array, lows: Sequence[float] | Array, top: float) -> Side:
    (x0, y0), (x1, y1) = start.tolist(), end.tolist()
    corners = np.array([(x0, y0, lows[0]), (x1, y1, lows[1]), (x1, y1, top), (x0, y0, top)])
    return np.array([y1 - y0, x0 - x1, 0]) / np.hypot(x1 - x0, y1 - y0), corners


def _level(plan: Array, height: float) -> Array:
    return np.column_stack([plan, np.full(len(plan), height)])


def _balcony(wall: Wall, balcony: Installation, eye: Array) -> Iterator[Side]:
    """Its inside comes first, if the eye is above it."""
    left, bottom, right, top = balcony.box
    back, front = (beside(wall, left, right, offset) for offset in (0, balcony_depth(balcony)))
    rail, plan = [back[0], *front, back[-1]], np.vstack([front, back[::-1]])
    if eye[2] > top:
        yield UP, _level(plan, bottom + SLAB)
        yield from (_upright(b, a, (bottom + SLAB,) * 2, top) for a, b in pairwise(rail))
    yield -UP, _level(plan, bottom)
    yield from (_upright(a, b, (bottom, bottom), top) for a, b in pairwise(rail))


def _dormer(wall: Wall, dormer: Installation, offsets: Array, roofs: Array) -> Iterator[Side]:
    """What of it is above the roof. See `dormer_cheeks` for `offsets` and `roofs`."""
    left, _, right, top = dormer.box
    ends, high = np.array([left, right]), max(top, roofs.max()) + 1
    plan = wall.at(ends) + wall.normals(ends) * offsets[:, None, None]
    sides = [_upright(plan[0, 0], plan[0, 1], roofs[0], high)]
    for side, (start, end) in enumerate([(-1, 0), (0, -1)]):
        normal = _upright(plan[start, side], plan[end, side], (0, 0), high)[0]
        foot = np.column_stack([plan[:, side], roofs[:, side]])
        sides.append((normal, np.vstack([foot, _level(plan[[-1, 0], side], high)])))
    yield UP, _level(plan[[0, 0, -1, -1], [0, 1, 1, 0]], top)
    for normal, corners in sides[::-1]:
        if len(corners := clip_convex(corners, top - corners[:, 2])):
            yield normal, corners


def _outlines(faces: Sequence[_Face], solids: Sequence[Surface], view: View) -> Array:
    """The pixels of each face, without those at which a solid is nearer."""
    camera, counts = view.camera, [len(face.corners) for face in faces]
    corners, owner = np.vstack([f.corners for f in faces]), np.arange(len(faces)).repeat(counts)
    shapes = shapely.polygons(shapely.linearrings(camera.sight(corners), indices=owner))
    crossed = ~shapely.is_valid(shapes)  # those that are seen edge-on
    shapes[crossed] = [polygons(shapely.make_valid(shape)) for shape in shapes[crossed]]
    frame = shapely.box(*view.photo.content)
    beyond = ~shapely.covers(frame, shapes)
    shapes[beyond] = [polygons(shape & frame) for shape in shapes[beyond]]
    for solid in solids:
        if not (met := shapely.intersects(solid.outline, shapes)).any():
            continue
        depths = solid.geometry.intersect(corners / corners[:, 2:])[0]
        for row in np.unique(owner[met[owner] & (depths < (1 - SAME_DEPTH) * corners[:, 2])]):
            if (shared := shapes[row] & solid.outline).area:
                ray = camera.rays(shared.point_on_surface().coords[0])
                if solid.geometry.intersect(ray)[0] < faces[row].plane.intersect(ray)[0]:
                    shapes[row] = polygons(shapes[row] - solid.outline)
    return np.asarray(shapes)

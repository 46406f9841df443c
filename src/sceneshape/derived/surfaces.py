"""The site's solids and its ground as the surfaces that one camera sees."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Extrusion, Facets, Form, Plane
from sceneshape.core.outlines import hull_of, polygons
from sceneshape.core.pose import Pose
from sceneshape.derived.visibility import visible_outlines
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import GROUND_ID, Ground
from sceneshape.model.surface import Surface
from sceneshape.model.wall import Wall

GROUND_REACHES = 40.0  # the ground is drawn to this many times its `reach`: nearly to the horizon
SUPPORT_MARGIN = 0.01  # of the photo's width, round the lines that measured a wall
ROOF_SIGMA_DEG, ROOF_DISTANCE_SIGMA = 10.0, 0.08


def solid_surfaces(
    buildings: tuple[Building, ...],
    ground: Ground | None,
    camera: Camera,
    pose: Pose,
    frame: tuple[int, int, int, int],
) -> tuple[Surface, ...]:
    """The ground, the walls and the roofs that are in sight within the box `frame`.

    Ground of which nothing was seen is left out.
    """
    return _surfaces(_Solids(buildings), ground, camera, pose, frame)


class _Solids:
    """Buildings that compare equal if they differ only in their openings and their figures."""

    def __init__(self, buildings: tuple[Building, ...]) -> None:
        self.buildings = buildings
        self._key = tuple(
            (each.id, each.foot, block.eaves, block.base, block.roof, *map(_bare, block.walls))
            for each in buildings
            for block in each.blocks
        )

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Solids) and self._key == other._key


def _bare(wall: Wall) -> tuple[object, ...]:
    arrays = (own.tobytes() for own in (wall.start, wall.end, wall.lines))
    return wall.id, wall.turn, wall.evidence, wall.normal_sigma_deg, wall.distance_sigma, *arrays


@lru_cache(maxsize=4)  # a site gains openings, things and free surfaces while its solids stay
def _surfaces(
    solids: _Solids,
    ground: Ground | None,
    camera: Camera,
    pose: Pose,
    frame: tuple[int, int, int, int],
) -> tuple[Surface, ...]:
    faces = chain.from_iterable(building.faces(pose.position) for building in solids.buildings)
    if ground and ground.seen:
        faces = chain(faces, ground.faces(GROUND_REACHES * ground.reach))
    outlines, found = visible_outlines(faces, camera, pose, shapely.box(*frame)), []
    if ground and GROUND_ID in outlines:
        found.append(_ground_surface(ground, outlines[GROUND_ID], camera, pose))
    for building in solids.buildings:
        for block in building.blocks:
            found += _block_surfaces(building, block, outlines, camera, pose)
    order = ("ground", "wall", "roof")
    return tuple(sorted(found, key=lambda s: (order.index(s.kind), -s.outline.area)))


def mean_normal(form: Form, outline: MultiPolygon, camera: Camera) -> Array:
    """A form's normal, averaged over its outline."""
    if isinstance(form, Plane):
        return form.normal
    samples = np.linspace(outline.bounds[:2], outline.bounds[2:], 9)[1:-1]
    return unit(form.intersect(camera.rays(samples))[1].mean(axis=0))


def ground_form(ground: Ground, pose: Pose) -> Plane | Extrusion:
    """The ground in a camera's frame. The far side of a crest is out of sight."""
    aside = unit(np.append(ground.axes[1], ground.across)) @ pose.rotation
    points = ground.section(GROUND_REACHES * ground.reach)
    if ground.curve:
        points = np.vstack([ground.under(pose.position), points])
        offsets = points - pose.position
        ahead = offsets[:, :2] @ ground.axes[0]
        in_front = np.r_[True, ahead[1:] > ahead[0] + 1e-6]
        rises = np.arctan2(offsets[:, 2], ahead)[in_front]
        points = points[in_front][: max(rises.argmax(), 1) + 1]
    points = pose.to_camera(points)
    if len(points) > 2:
        return Extrusion(aside, points)
    return Plane.through(points[0], np.cross(aside, points[-1] - points[0]))


def wall_form(wall: Wall, pose: Pose) -> Plane | Extrusion:
    """The part of a wall that faces a camera, in that camera's frame."""
    path, up = wall.path, pose.rotation[2]
    steps, offsets = np.diff(path, axis=0), pose.position[:2] - path[:-1]
    facing = np.flatnonzero(steps[:, 1] * offsets[:, 0] - steps[:, 0] * offsets[:, 1] > 0)
    run = max(np.split(facing, 1 + np.flatnonzero(np.diff(facing) > 1)), key=len)
    path = path[run[0] : run[-1] + 2] if len(run) else path
    points = pose.to_camera(np.insert(path, 2, pose.position[2], axis=1))
    if len(points) > 2:
        return Extrusion(up, points)
    return Plane.through(points[0], np.cross(points[1] - points[0], up))


def _block_surfaces(
    building: Building, block: Block, outlines: dict[int, MultiPolygon], camera: Camera, pose: Pose
) -> Iterator[Surface]:
    for wall in block.walls:
        if outline := outlines.get(wall.id):
            form, support = wall_form(wall, pose), MultiPolygon()
            if wall.evidence == Evidence.GIVEN:
                support = outline
            elif wall.evidence == Evidence.MEASURED:
                hull = hull_of(camera.sight(pose.to_camera(wall.lines.reshape(-1, 3))))
                margin = SUPPORT_MARGIN * camera.width
                support = polygons(hull.buffer(margin, quad_segs=1) & outline)
            yield Surface(
                wall.id, "wall", form, outline, mean_normal(form, outline, camera),
                wall.normal_sigma_deg, Evidence.MEASURED if wall.evidence.known else wall.evidence,
                support, wall.distance_sigma, _shape(wall.turn), building=building.id,
            )  # fmt: skip
    if outline := outlines.get(block.roof.id):
        normals = np.column_stack([-block.planes[:, :2], np.ones(len(block.planes))])
        heights = normals @ pose.position - building.foot - block.planes[:, 2]
        heights, normals = heights / np.linalg.norm(normals, axis=1), unit(normals) @ pose.rotation
        if (seen := heights > 0).any():
            roof = Facets(normals[seen], heights[seen])
            least = min(wall.distance_sigma for wall in block.walls)
            assumed = block.roof.evidence == Evidence.ASSUMED
            yield Surface(
                block.roof.id, "roof", roof, outline, mean_normal(roof, outline, camera),
                ROOF_SIGMA_DEG, Evidence.ASSUMED if assumed else Evidence.INFERRED,
                distance_sigma=float(np.hypot(least, ROOF_DISTANCE_SIGMA)), building=building.id,
            )  # fmt: skip


def _ground_surface(ground: Ground, outline: MultiPolygon, camera: Camera, pose: Pose) -> Surface:
    form, support = ground_form(ground, pose), MultiPolygon()
    if ground.evidence.known:
        corners = ground.under(shapely.get_coordinates(ground.seen))
        hull = hull_of(camera.sight(pose.to_camera(corners)))
        support = polygons(hull & outline)
    return Surface(
        GROUND_ID, "ground", form, outline, mean_normal(form, outline, camera),
        ground.normal_sigma_deg, Evidence.MEASURED if ground.evidence.known else ground.evidence,
        support, ground.distance_sigma, _shape(-ground.curve),
        gradient_percent=ground.gradient_percent,
    )  # fmt: skip


def _shape(convexity: float) -> str:
    return "ridge" if convexity > 0 else "valley" if convexity < 0 else "flat"

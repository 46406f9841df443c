"""Roofs: planes that rise from their walls' eaves. A gable shows their pitch, or it is assumed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Plane
from sceneshape.core.outlines import polygons
from sceneshape.derived.wedges import wedge
from sceneshape.estimation.arcs import GRAZING
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.structure import Wall

USUAL_SLOPE, GABLE_SLOPES = np.tan(np.radians(42)), np.tan(np.radians([22, 65]))
# From the eaves to the ridge in plan: metres, and a share of the wall's distance. A gable may show
# half as much again. A roof that is seen nearly edge-on would otherwise stretch without end.
DEEPEST, DEEPEST_SHARE = 6.0, 0.4
LEAST_VIEW = 0.2  # by which a roof's slope exceeds that of the line of sight to its top
FACE_TURN = np.radians(30)  # a round wall's roof gets a face for each such turn
SQUARE = 0.5  # the largest cosine between a gable's wall and the wall under the eaves
BELOW_EAVES = 0.1  # the share of a roof's outline that hangs lower
STOREY_APART = 2.0  # metres between the eaves of two pieces that are not one roof


@dataclass(frozen=True, eq=False)
class Roof:
    wall: Wall
    bearing: float  # at which it follows the wall
    outline: MultiPolygon
    slope: float | None = None  # that a gable shows

    @property
    def normal(self) -> Array:
        """The wall's, in the level frame."""
        return self.wall.normals(np.array(self.bearing))

    @property
    def distance(self) -> float:
        bearing = np.array(self.bearing)
        return float(-self.normal @ level_points(bearing, 0, self.wall.ranges(bearing)))

    def on_wall(self, camera: Camera) -> tuple[Array, Array]:
        """Where points of the outline would lie on the wall: metres to the right, and up."""
        pixels = shapely.get_coordinates(self.outline.segmentize(camera.width / 100))
        points = level_points(*Lens(camera).polar(pixels))
        points *= self.distance / np.maximum(-points @ self.normal, GRAZING)[:, None]
        return points @ np.cross([0, 0, 1], self.normal), points[:, 2]

    def eaves(self, camera: Camera) -> float:
        return float(np.quantile(self.on_wall(camera)[1], BELOW_EAVES))

    def plane(self, camera: Camera) -> Plane:
        eaves, top = np.quantile(self.on_wall(camera)[1], (BELOW_EAVES, 1))
        depth = min(DEEPEST, DEEPEST_SHARE * self.distance) * (1.5 if self.slope else 1)
        least = top / self.distance + max((top - eaves) / depth, LEAST_VIEW)
        sloped = self.normal * max(self.slope or USUAL_SLOPE, least) + [0, 0, 1]
        point = -self.normal * self.distance + [0, 0, eaves]
        return Plane.through(point @ camera.level, sloped @ camera.level)


def find_roofs(walls: Sequence[Wall], above: Sequence[MultiPolygon], camera: Camera) -> list[Roof]:
    """The roofs in the outlines that are seen over each wall."""
    roofs = [
        roof
        for wall, outline in zip(walls, above, strict=True)
        for face in _faces(wall, outline, camera)
        for roof in _by_eaves(face, camera)
    ]
    for roof in list(roofs):
        if roof in roofs and (slope := _verge(roof, camera)):
            reach = roof.outline.buffer(0.002 * camera.width, quad_segs=1)
            for other in roofs:
                if abs(other.normal @ roof.normal) < SQUARE and other.outline.intersects(reach):
                    whole = polygons(other.outline | (reach - other.outline))
                    roofs = [own for own in roofs if own not in (roof, other)]
                    roofs.append(replace(other, outline=whole, slope=slope))
                    break
    return roofs


def _faces(wall: Wall, outline: MultiPolygon, camera: Camera) -> Iterator[Roof]:
    ends = wall.normals(np.array([wall.start, wall.stop]))
    count = 1 + int(np.arccos(np.clip(ends[0] @ ends[1], -1, 1)) / FACE_TURN)
    for bearings in map(np.array, pairwise(np.linspace(wall.start, wall.stop, count + 1))):
        face = outline & wedge(camera, bearings, np.full(2, -9.0)) if count > 1 else outline
        if not (face := polygons(face)).is_empty:
            yield Roof(wall, float(bearings.mean()), face)


def _by_eaves(roof: Roof, camera: Camera) -> list[Roof]:
    """One roof for each level of eaves, such as those of a porch and of the house."""
    pieces = np.array(roof.outline.geoms)
    eaves = np.array([replace(roof, outline=MultiPolygon([p])).eaves(camera) for p in pieces])
    order = np.argsort(eaves)
    levels = np.split(pieces[order], 1 + np.flatnonzero(np.diff(eaves[order]) > STOREY_APART))
    return [replace(roof, outline=MultiPolygon(list(level))) for level in levels]


def _verge(roof: Roof, camera: Camera) -> float | None:
    """The slope of a roof's lower edge, if that is the edge of a gable and no eaves."""
    along, up = roof.on_wall(camera)
    thirds = np.searchsorted(np.linspace(along.min(), along.max(), 4)[1:-1], along)
    lowest = [np.where(thirds == third, up, np.inf).argmin() for third in range(3)]
    slopes = np.diff(up[lowest]) / np.maximum(np.diff(along[lowest]), 1e-9)
    slope = abs(up[lowest[2]] - up[lowest[0]]) / max(along[lowest[2]] - along[lowest[0]], 1e-9)
    steady = slopes[0] * slopes[1] > 0 and abs(slopes).min() > GABLE_SLOPES[0] / 2
    return float(slope) if steady and GABLE_SLOPES[0] < slope < GABLE_SLOPES[1] else None

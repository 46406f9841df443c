"""What a photo shows of its buildings, in the form that is compared with a map.

A photo knows its angles far better than its distances, so each wall is kept as a fan of rays. The
frame is the level one: the camera at the origin, and Y along its heading. Bearings are radians
clockwise from Y.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.place import Place
from sceneshape.core.pose import Similarity
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.facades.measure import Facade, measure_facades
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.warping import look_up, pixels_of
from sceneshape.model.building import UNSURE, Building
from sceneshape.model.ground import Ground
from sceneshape.model.roof import Roof
from sceneshape.model.view import unfit_reason
from sceneshape.perception.percept import Region

RAY_SPACING = np.radians(2.5)
FEWEST_RAYS, MOST_RAYS = 2, 16  # on one wall
END_IN_SIGHT = 0.02  # share of a wall's length within which its end counts as seen
BELOW_EAVES = 0.97  # share of the height at which a wall's top is looked for
SKY_SIDE = 64  # pixels along the long side of the map that the sky is read from
SKYLINE_STEPS = np.radians([1, 0.1])  # of the bearing and of the elevation
ABOVE = 8  # such steps up from a wall's top, at which sky or roof must be
SKY_SPACING = np.radians(4)


@dataclass(frozen=True, eq=False)
class SeenWall:
    building: int
    points: Array  # (N, 2) at even steps of the bearing
    facings: Array  # (N,) the bearing of its outward normal at each
    tops: Array  # (N,) 1 where the eaves above are in plain sight, less if hidden, else 0
    width: float  # radians
    ends: Array  # (2, 2) its left and right corner, each NaN unless it is seen
    facing_sigma: float  # radians
    distance_sigma: float  # as a share, without the error of the scale
    eaves: float  # metres above the camera
    foot: float
    storeys: int | None
    storeys_counted: bool
    roof: Roof
    rise: float  # metres from the eaves to the ridge
    window_to_wall: float | None
    window_to_wall_sigma: float | None

    def moved(self, move: Similarity) -> SeenWall:
        return replace(
            self,
            points=move.points(self.points),
            facings=self.facings - move.turn,
            ends=move.points(self.ends),
            eaves=move.height(self.eaves),
            foot=move.height(self.foot),
        )


@dataclass(frozen=True, eq=False)
class Sighting:
    place: Place
    walls: tuple[SeenWall, ...]
    sky: Array  # (M, 2) bearings, and the rise over the run of the lowest sky at each
    ground: Ground | None
    scale_sigma: float
    focal_sigma: float
    yaw_deg: float = 0.0  # of a panorama's view
    unfit: str = ""  # why the picture cannot be measured
    # (K, 2) bearings, and the rise over the run at which the network sees walls end, as eaves do
    skyline: Array = field(default_factory=lambda: np.zeros((0, 2)))

    @property
    def heading_deg(self) -> float:
        """As stated, or else from the centre of its panorama."""
        return self.yaw_deg if self.place.heading_deg is None else self.place.heading_deg


def bearings(points: Array) -> Array:
    return np.asarray(np.arctan2(points[..., 0], points[..., 1]))


def sighting_of(scene: Reconstruction) -> Sighting:
    camera, to_level = scene.camera, scene.pose.from_level.inverse
    buildings = {building.id: building.moved(to_level) for building in scene.buildings}
    walls = (
        _seen_wall(facade, buildings[facade.building])
        for facade in measure_facades(scene)
        if facade.building is not None
    )
    ground = scene.site.ground and replace(scene.site.ground, seen=shapely.MultiPolygon())
    return Sighting(
        scene.photo.place,
        tuple(wall for wall in walls if wall),
        _sky(scene),
        ground and ground.moved(to_level),
        camera.scale_sigma,
        camera.focal_sigma,
        scene.photo.yaw_deg,
        unfit_reason(scene.view.kind),
        _skyline(scene),
    )


def _seen_wall(facade: Facade, building: Building) -> SeenWall | None:
    block, wall = next((b, w) for b in building.blocks for w in b.walls if w.id == facade.surface)
    span = np.clip(facade.elevation.span, 0, wall.length)
    u = np.linspace(span[0], span[1], 64)
    turned = np.maximum.accumulate(np.unwrap(bearings(wall.at(u))))
    if (width := float(turned[-1] - turned[0])) < 1e-3:
        return None
    count = int(np.clip(round(width / RAY_SPACING), FEWEST_RAYS, MOST_RAYS))
    u = np.interp(turned[0] + width * (np.arange(count) + 0.5) / count, turned, u)
    in_sight = abs(span - (0, wall.length)) < END_IN_SIGHT * wall.length
    return SeenWall(
        building.id,
        wall.at(u),
        bearings(wall.normals(u)),
        _tops(facade.elevation, u),
        width,
        np.where(in_sight[:, None] & (not wall.turn), [wall.start, wall.end], np.nan),
        float(np.radians(wall.normal_sigma_deg)),
        wall.distance_sigma,
        building.foot + block.eaves,
        building.foot,
        len(facade.levels_m) or None,
        building.storeys_evidence != Evidence.ASSUMED and UNSURE not in building.reason,
        block.roof,
        block.ridge - block.eaves,
        facade.window_to_wall,
        facade.window_to_wall_sigma,
    )


def _tops(wall: Elevation, u: Array) -> Array:
    plain, behind = wall.sight(np.column_stack([u, np.full(len(u), BELOW_EAVES * wall.eaves)]))
    return np.asarray(wall.top_seen * (plain + 0.2 * behind))


def _sky(scene: Reconstruction) -> Array:
    size = scene.fitted_size(SKY_SIDE)
    rows, columns = np.nonzero(scene.raster(*size).owner < 0)
    pixels = (np.column_stack([columns, rows]) + 0.5) * scene.photo.size / size
    pixels = pixels[~shapely.contains_xy(scene.view.ignored, *pixels.T)]
    rays = scene.camera.rays(pixels) @ scene.camera.level.T
    rises = rays[:, 2] / np.maximum(np.hypot(rays[:, 0], rays[:, 1]), 1e-3)
    sectors = np.rint(bearings(rays) / SKY_SPACING)
    lowest = [np.where(sectors == each, rises, np.inf).argmin() for each in np.unique(sectors)]
    return np.column_stack([bearings(rays[lowest]), rises[lowest]])


def _skyline(scene: Reconstruction) -> Array:
    if not scene.view.percept:
        return np.zeros((0, 2))
    regions = np.rot90(scene.view.percept.regions, -scene.view.turns)
    open_above = regions[..., Region.SKY] + regions[..., Region.ROOF]
    across, up = np.arange(-1.1, 1.1, SKYLINE_STEPS[0]), np.arange(1, 0, -SKYLINE_STEPS[1])
    rays = np.dstack(np.broadcast_arrays(np.sin(across), np.cos(across), np.tan(up)[:, None]))
    pixels = pixels_of(scene.camera, rays @ scene.camera.level)
    places = (pixels * regions.shape[1::-1] / scene.photo.size - 0.5).astype(np.float32)
    chances = np.dstack([regions[..., Region.WALL], open_above])
    wall, free = np.moveaxis(look_up(chances, places, cv2.INTER_LINEAR, 0), -1, 0)
    tops, columns = (wall > 0.5).argmax(axis=0), np.arange(len(across))
    seen = (tops >= ABOVE) & (free[tops - ABOVE, columns] > 0.5)
    seen &= ~shapely.contains_xy(scene.view.ignored, *pixels[tops, columns].T)
    return np.column_stack([across[seen], np.tan(up[tops[seen]] + SKYLINE_STEPS[1] / 2)])

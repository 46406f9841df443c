"""What an urban analyst wants to know of each facade, with error bars."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.sizes import STOREY
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.facades.grid import HEAD, Grid, at_frame, read_grid
from sceneshape.derived.facades.houses import split_houses
from sceneshape.derived.facades.shops import shop_fronts
from sceneshape.derived.lengths import Measurement, length_between
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.world import ground_under

LEAST_PHOTO_SHARE = 0.003  # a smaller wall without windows is not listed
GABLE_FILL = 0.8  # blank wall above the top storey is a gable if it fills less of its rectangle
OUTLINE_SIGMA = 0.005  # of a wall's edge, as a share of the photo's long side
BOX_SIGMA = 0.05  # of a window's width or height, as a share: all of one kind err alike
MISSED_GLAZING = 0.02  # share of a wall that may be glass which was not found

# A facade is usable within these limits.
LEAST_WINDOWS = 2
LEAST_METRES = 3.0
STOREY_METRES = (1.8, 9.0)
MOST_HIDDEN = 0.4
MOST_ANGLE_DEG = 70.0
LEAST_PIXELS_PER_METRE = 6.0


@dataclass(frozen=True)
class Window:
    object: int  # the index in ``scene.objects``
    left_m: float  # from the left edge of the rectified image
    top_m: float  # from its top edge
    width_m: float
    width_sigma_m: float
    height_m: float
    height_sigma_m: float


@dataclass(frozen=True, eq=False)
class Facade:
    """One house's front. Each ``sigma`` is one standard deviation; None means unknown."""

    id: int
    surface: int
    usable: bool
    reason: str  # why it is not usable, or "ok"
    width_m: float  # of what is in the photo, along the wall
    width_sigma_m: float
    height_m: float
    height_sigma_m: float
    storeys: int | None
    storeys_lower_bound: bool
    storey_height_m: float | None
    storey_height_sigma_m: float | None
    bays: int | None
    window_to_wall: float | None
    window_to_wall_sigma: float | None
    distance_m: float  # level, from the camera to the middle of the ground line
    distance_sigma_m: float
    hidden_share: float
    cut_by_frame: bool
    view_angle_deg: float  # 0 is straight on
    pixels_per_metre: float  # of the photo, at the middle, in the coarser direction
    azimuth_deg: float  # of the normal, to the right of facing the camera
    azimuth_sigma_deg: float
    windows: tuple[Window, ...]
    ground_line: Array  # (N, 3) in the camera frame, from left to right
    outline: MultiPolygon  # pixels
    counted: MultiPolygon  # the part of the elevation that `window_to_wall` refers to
    elevation: Elevation  # ``elevation.image(pixels_per_metre)`` is the rectified picture

    def __repr__(self) -> str:
        storeys = f"{'≥' * self.storeys_lower_bound}{self.storeys or 0} storeys"
        size = f"{self.width_m:.1f} x {self.height_m:.1f} m"
        return f"<Facade {self.id}: {size}, {storeys}, {len(self.windows)} windows, {self.reason}>"


@once
def measure_facades(scene: Reconstruction) -> tuple[Facade, ...]:
    """The facades of all walls, from left to right in the photo."""
    walls = [Elevation.of(scene, s) for s in scene.surfaces if s.kind == "wall" and s.outline]
    least = LEAST_PHOTO_SHARE * np.prod(scene.photo.size)
    houses = [house for wall in walls if wall.region for house in split_houses(wall)]
    houses = [house for house in houses if house.glazed.any() or house.outline().area >= least]
    houses.sort(key=lambda house: house.pixels(np.array(house.region.centroid.coords[0]))[0])
    return tuple(_measure(house, id) for id, house in enumerate(houses))


def _measure(whole: Elevation, id: int) -> Facade:
    scene, wall, camera = whole.scene, whole.wall, whole.scene.camera
    grid = read_grid(whole)
    house = _below_gable(whole, grid)
    lower, upper = house.profile
    middle = np.array(house.region.centroid.coords[0])
    density = house.density(middle[None])[0]
    blur = OUTLINE_SIGMA * max(scene.photo.size) / density  # metres, along and up

    left, _, right, _ = house.region.bounds
    bottom, top = np.median(lower[:, 1]), np.median(upper[:, 1])
    width = _length(house, (left, middle[1]), (right, middle[1]), blur[0])
    height = _length(house, (middle[0], bottom), (middle[0], top), blur[1])
    line = _ground_line(house, left, right, bottom)
    centre = house.chart.points(np.array([(left + right) / 2, middle[1]]))
    offset = (camera.level @ centre)[:2]
    distance = float(np.linalg.norm(offset))
    stretch = camera.focal_sigma * (offset[1] / distance) ** 2

    windows = _windows(house, whole.region.bounds)
    ratio, ratio_sigma = _window_to_wall(house, grid, blur / [width.metres, height.metres])
    normal = house.chart.normals(middle)
    angle = float(np.degrees(np.arccos(np.minimum(-normal @ unit(house.chart.points(middle)), 1))))
    hidden = max(1 - house.visible.area / house.region.area, 0.0)
    faults = {
        "the wall's direction was not measured": wall.evidence != Evidence.MEASURED,
        f"fewer than {LEAST_WINDOWS} windows": len(windows) < LEAST_WINDOWS,
        "its storeys' height is implausible": not _plausible(grid, height.metres),
        "too little of it is in the photo": min(width.metres, height.metres) < LEAST_METRES,
        f"over {MOST_HIDDEN:.0%} is hidden": hidden > MOST_HIDDEN,
        f"seen at over {MOST_ANGLE_DEG:g} degrees": angle > MOST_ANGLE_DEG,
        f"under {LEAST_PIXELS_PER_METRE:g} pixels per metre": density.min()
        < LEAST_PIXELS_PER_METRE,
    }
    reason = "; ".join(fault for fault, holds in faults.items() if holds)
    return Facade(
        id=id,
        surface=wall.id,
        usable=not reason,
        reason=reason or "ok",
        width_m=width.metres,
        width_sigma_m=width.sigma,
        height_m=height.metres,
        height_sigma_m=height.sigma,
        storeys=grid.storeys,
        storeys_lower_bound=not grid.complete,
        storey_height_m=grid.pitch,
        storey_height_sigma_m=grid.pitch
        and _length(house, middle, np.add(middle, (0, grid.pitch)), 0).sigma,
        bays=grid.bays,
        window_to_wall=ratio,
        window_to_wall_sigma=ratio_sigma,
        distance_m=distance,
        distance_sigma_m=distance * math.hypot(camera.scale_sigma, wall.distance_sigma, stretch),
        hidden_share=hidden,
        cut_by_frame=bool(at_frame(whole, shapely.get_coordinates(whole.region)).any()),
        view_angle_deg=angle,
        pixels_per_metre=float(density.min()),
        azimuth_deg=float(camera.azimuth_deg(normal)),
        azimuth_sigma_deg=wall.normal_sigma_deg,
        windows=windows,
        ground_line=line,
        outline=whole.outline(),
        counted=house.visible,
        elevation=whole,
    )


def _plausible(grid: Grid, height: float) -> bool:
    low, high = STOREY_METRES
    return not grid.storeys or ((grid.pitch or np.inf) > low and height / grid.storeys < high)


def _below_gable(house: Elevation, grid: Grid) -> Elevation:
    if grid.lintel is None:
        return house
    eaves = grid.lintel + HEAD * (grid.pitch or STOREY.metres)
    rises = np.maximum(house.profile[1][:, 1] - eaves, 0)
    below = house.within(-np.inf, np.inf, eaves)
    return below if below.region and rises.mean() < GABLE_FILL * rises.max() else house


def _length(house: Elevation, start: ArrayLike, end: ArrayLike, blur: float) -> Measurement:
    """The metres along the wall between two of its points, each `blur` metres uncertain."""
    ends = np.array([start, end], float)
    chord = length_between(house.scene, (house.wall, house.wall), house.chart.points(ends))
    metres = float(np.linalg.norm(ends[1] - ends[0]))
    return Measurement(
        metres, math.hypot(chord.sigma * metres / max(chord.metres, 1e-9), blur, blur)
    )


def _windows(house: Elevation, bounds: tuple[float, ...]) -> tuple[Window, ...]:
    middle = np.array(house.region.centroid.coords[0])
    along, up = (_length(house, middle, middle + metre, BOX_SIGMA).sigma for metre in np.eye(2))
    windows = []
    for index, box in zip(house.objects[house.glazed], house.boxes[house.glazed], strict=True):
        u0, v0, u1, v1 = box.tolist()
        place, width, height = (u0 - bounds[0], bounds[3] - v1), u1 - u0, v1 - v0
        windows.append(Window(int(index), *place, width, along * width, height, up * height))
    return tuple(windows)


def _window_to_wall(
    house: Elevation, grid: Grid, edge_shares: Array
) -> tuple[float | None, float | None]:
    """The share of windows and shops in the wall that is seen, and its standard deviation.

    Its errors are those of the wall's edges, of the boxes, and of each window's being one at all.
    """
    coarse = house.density(np.array(house.region.centroid.coords)).min() < LEAST_PIXELS_PER_METRE
    if house.visible.is_empty or (coarse and not house.glazed.any()):
        return None, None
    panes = shapely.intersection(shapely.box(*house.boxes[house.glazed].T), house.visible)
    shops = (shop_fronts(house, grid.pitch or STOREY.metres) & house.visible).area
    ratio = (shapely.union_all(panes).area + shops) / house.visible.area
    scores = np.array([house.scene.objects[i].score for i in house.objects[house.glazed]]).clip(
        0, 1
    )
    doubts = shapely.area(panes) / house.visible.area * np.sqrt(scores * (1 - scores))
    edges = ratio * np.sqrt(2) * np.r_[edge_shares, BOX_SIGMA, BOX_SIGMA]
    return ratio, math.hypot(*edges, *doubts, shops / house.visible.area / 2, MISSED_GLAZING)


def _ground_line(house: Elevation, left: float, right: float, bottom: float) -> Array:
    corners = house.chart.stations[1:-1]
    u = np.r_[left, corners[(left < corners) & (corners < right)], right]
    points = house.chart.points(np.column_stack([u, np.full_like(u, bottom)]))
    return np.array([ground_under(house.scene, point) for point in points])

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
from sceneshape.core.outlines import polygons
from sceneshape.core.sizes import STOREY
from sceneshape.derived.facades.elevation import Elevation, accepted_openings, at_frame
from sceneshape.derived.facades.grouping import group_spans
from sceneshape.derived.facades.storeys import SURE, count_storeys, read_rows
from sceneshape.derived.lengths import Measurement, length_between
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.world import ground_under
from sceneshape.model.building import UNSURE
from sceneshape.model.opening import Opening
from sceneshape.model.view import unfit_reason

LEAST_PHOTO_SHARE = 0.003  # a smaller wall without windows is not listed
OUTLINE_SIGMA = 0.005  # of a wall's edge, as a share of the photo's long side
BOX_SIGMA = 0.05  # of a window's width or height, as a share: all of one kind err alike
DOUBTFUL = 0.3  # the detector's score from which a box that is no opening may be glazing
MISSED_GLAZING = 0.02  # share of a wall that may be glass which was not found

# A facade is usable within these limits.
LEAST_WINDOWS = 2
STOREY_METRES = (2.0, 9.0)
MOST_HIDDEN = 0.4
MOST_ANGLE_DEG = 70.0
LEAST_PIXELS = 20.0  # for the height of a storey


@dataclass(frozen=True)
class FacadeOpening:
    """A window or a door."""

    id: int  # of the site's opening
    object: int | None  # the index in ``scene.objects``, if it was detected
    left_m: float  # from the left edge of the rectified image
    top_m: float  # from its top edge
    sill_m: float  # from the ground at the building's foot
    lintel_m: float
    width_m: float
    width_sigma_m: float
    height_m: float
    height_sigma_m: float
    storey: int | None  # 0 is the ground floor; None in a gable or a cellar
    type: int | None  # shared, within a building, by openings of one kind and size
    cut: bool  # by the photo's frame


@dataclass(frozen=True, eq=False)
class Facade:
    """One seen wall. Each ``sigma`` is one standard deviation; None means unknown."""

    id: int
    surface: int
    building: int | None  # None for a wall that is part of no solid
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
    levels_m: tuple[float, ...]  # each storey's floor, from the ground
    windows: tuple[FacadeOpening, ...]
    doors: tuple[FacadeOpening, ...]
    inferred_windows: tuple[FacadeOpening, ...]  # where its rows go on behind something
    ground_line: Array  # (N, 3) in the camera frame, from left to right
    outline: MultiPolygon  # pixels
    counted: MultiPolygon  # the part of the elevation that `window_to_wall` refers to
    elevation: Elevation

    def __repr__(self) -> str:
        storeys = f"{'≥' * self.storeys_lower_bound}{self.storeys or 0} storeys"
        size = f"{self.width_m:.1f} x {self.height_m:.1f} m"
        return f"<Facade {self.id}: {size}, {storeys}, {len(self.windows)} windows, {self.reason}>"


@once
def measure_facades(scene: Reconstruction) -> tuple[Facade, ...]:
    """A facade for each wall in sight, from left to right in the photo."""
    walls = [Elevation.of(scene, s) for s in scene.surfaces if s.kind == "wall" and s.outline]
    least = LEAST_PHOTO_SHARE * np.prod(scene.photo.size)
    walls = [w for w in walls if (w.openings or w.surface.outline.area >= least) and w.region]
    walls.sort(
        key=lambda wall: wall.surface.outline.centroid.coords[0] @ scene.camera.rightward[:2]
    )
    return tuple(_measure(wall, id) for id, wall in enumerate(walls))


def _measure(wall: Elevation, id: int) -> Facade:
    scene, surface, camera = wall.scene, wall.surface, wall.scene.camera
    left, low, right, high = wall.region.bounds
    region = _without_blank_gable(wall)
    clear, middle = polygons(region - wall.hidden), np.array(region.centroid.coords[0])
    visible, hidden = polygons(clear - wall.sky), max(1 - clear.area / region.area, 0.0)
    density = wall.density(middle[None])[0]
    blur = OUTLINE_SIGMA * max(scene.photo.size) / density  # metres, along and up

    bottom, top = 0.0 if wall.foot_seen else low, min(high, wall.eaves)
    bottom, top = (bottom, top) if bottom < top else (low, high)
    width = _length(wall, (left, middle[1]), (right, middle[1]), blur[0])
    height = _length(wall, (middle[0], bottom), (middle[0], top), blur[1])
    offset = (camera.level @ wall.chart.points(np.array([(left + right) / 2, middle[1]])))[:2]
    distance = float(np.linalg.norm(offset))
    stretch = camera.focal_sigma * (offset[1] / distance) ** 2

    levels, doubt = _levels(wall)
    pitch = float(np.median(np.diff(levels) if levels[1:] else wall.eaves)) if levels else None
    listed, whole = _listed(wall, levels, middle), wall.top_seen and wall.foot_seen
    windows = listed["window"]
    shown = [each.storey for each in windows + listed["door"] if each.storey is not None]
    shown += [0] * wall.foot_seen + [len(levels) - 1] * wall.top_seen
    storeys = max(shown) - min(shown) + 1 if levels and shown else 0
    coarse = density.min() * (pitch or STOREY.metres) < LEAST_PIXELS
    known = visible and (windows or not coarse)
    ratio = _window_to_wall(wall, visible, blur / [width.metres, height.metres]) if known else None
    normal = wall.chart.normals(middle)
    angle = float(np.degrees(np.arccos(np.minimum(-normal @ unit(wall.chart.points(middle)), 1))))
    faults = {
        "the wall's direction was not measured": surface.evidence != Evidence.MEASURED,
        "too few windows": len(windows) < max(LEAST_WINDOWS, storeys),
        doubt: whole and bool(doubt and windows),
        "its storeys' height is implausible": pitch
        and not STOREY_METRES[0] < pitch < STOREY_METRES[1],
        "too little of it is in the photo": min(width.metres, height.metres) < 0.8 * (pitch or 0),
        f"over {MOST_HIDDEN:.0%} is hidden": hidden > MOST_HIDDEN,
        f"seen at over {MOST_ANGLE_DEG:g} degrees": angle > MOST_ANGLE_DEG,
        f"under {LEAST_PIXELS:g} pixels a storey": coarse,
    }
    reason = "; ".join(fault for fault, holds in faults.items() if holds)
    reason = unfit_reason(scene.view.kind) or reason
    return Facade(
        id=id,
        surface=surface.id,
        building=surface.building,
        usable=not reason,
        reason=reason or "ok",
        width_m=width.metres,
        width_sigma_m=width.sigma,
        height_m=height.metres,
        height_sigma_m=height.sigma,
        storeys=storeys or None,
        storeys_lower_bound=not whole,
        storey_height_m=pitch,
        storey_height_sigma_m=pitch
        and _length(wall, middle, np.add(middle, (0, pitch)), blur[1] / len(levels)).sigma,
        bays=_bays(wall, levels),
        window_to_wall=ratio and ratio[0],
        window_to_wall_sigma=ratio and ratio[1],
        distance_m=distance,
        distance_sigma_m=distance * math.hypot(camera.scale_sigma, surface.distance_sigma, stretch),
        hidden_share=hidden,
        cut_by_frame=bool(at_frame(scene, shapely.get_coordinates(surface.outline)).any()),
        view_angle_deg=angle,
        pixels_per_metre=float(density.min()),
        azimuth_deg=float(camera.azimuth_deg(normal)),
        azimuth_sigma_deg=surface.normal_sigma_deg,
        levels_m=levels,
        windows=tuple(windows),
        doors=tuple(listed["door"]),
        inferred_windows=tuple(listed["inferred"]),
        ground_line=_ground_line(wall, left, right),
        outline=surface.outline,
        counted=visible,
        elevation=wall,
    )


def _levels(wall: Elevation) -> tuple[tuple[float, ...], str]:
    """The floors behind a wall, and what speaks against their number, if anything does."""
    building = wall.building
    if building is None:
        found = count_storeys(read_rows([wall], wall.eaves, wall.top_seen))
        levels = found.levels if wall.glazed.any() else ()
        return levels, UNSURE * (found.confidence < SURE)
    if not building.levels:
        return (), UNSURE
    # A wing or a tower has the floors of its building, up to its own eaves.
    pitch = building.height_m / len(building.levels)
    above = np.arange(building.height_m, wall.eaves, pitch).tolist()
    floors = np.array([*building.levels, *above])
    kept = np.r_[True, floors[1:] + pitch / 2 < wall.eaves] | (wall.eaves == building.height_m)
    return tuple(floors[kept].tolist()), "" if building.usable else building.reason


def _without_blank_gable(wall: Elevation) -> MultiPolygon:
    if (wall.boxes[wall.glazed, 1::2].mean(axis=1) > wall.eaves).any():
        return wall.region
    left, low, right, _ = wall.region.bounds
    return (
        polygons(wall.region & shapely.box(left, low, right, max(wall.eaves, low))) or wall.region
    )


def _length(wall: Elevation, start: ArrayLike, end: ArrayLike, blur: float) -> Measurement:
    """The metres along the wall between two of its points, each `blur` metres uncertain."""
    ends = np.array([start, end], float)
    chord = length_between(wall.scene, (wall.surface, wall.surface), wall.chart.points(ends))
    metres = float(np.linalg.norm(ends[1] - ends[0]))
    return Measurement(
        metres, math.hypot(chord.sigma * metres / max(chord.metres, 1e-9), blur, blur)
    )


def _listed(
    wall: Elevation, levels: tuple[float, ...], middle: Array
) -> dict[str, list[FacadeOpening]]:
    """Its openings as "window", "door" and "inferred"."""
    found: dict[str, list[FacadeOpening]] = {"window": [], "door": [], "inferred": []}
    if not wall.openings:
        return found
    along, up = (_length(wall, middle, middle + metre, BOX_SIGMA).sigma for metre in np.eye(2))
    first, _, _, high = wall.region.bounds
    storeys = np.searchsorted([*levels, wall.eaves], wall.boxes[:, 1::2].mean(axis=1)) - 1
    for opening, storey in zip(wall.openings, storeys.tolist(), strict=True):
        (left, sill, _, lintel), width, height = opening.box, opening.width, opening.height
        found["inferred" if opening.evidence == Evidence.INFERRED else opening.kind].append(
            FacadeOpening(
                opening.id, _object(wall, opening), left - first, high - lintel, sill, lintel,
                width, along * width, height, up * height,
                storey if 0 <= storey < len(levels) else None, opening.type, opening.cut,
            )
        )  # fmt: skip
    return found


def _object(wall: Elevation, opening: Opening) -> int | None:
    objects = wall.scene.objects
    detected = opening.id < len(objects) and objects[opening.id].class_name == opening.kind
    return opening.id if detected else None


def _bays(wall: Elevation, levels: tuple[float, ...]) -> int | None:
    """The columns of openings below the eaves. Shops keep to none, so upper storeys come first."""
    if not wall.glazed.any():
        return None
    middles = wall.boxes[:, 1::2].mean(axis=1)
    below = middles < wall.eaves
    upper = below & (middles > (*levels, np.inf, np.inf)[1])
    boxes = wall.boxes[upper if upper.any() else below]
    return len(group_spans(boxes[:, 0], boxes[:, 2])) or None


def _window_to_wall(
    wall: Elevation, visible: MultiPolygon, edge_shares: Array
) -> tuple[float, float]:
    """The share of windows in the wall that is seen, and its standard deviation.

    Its errors are those of the wall's edges, of the boxes, and of each window's being one at all.
    """
    panes = shapely.box(*wall.boxes[wall.glazed].T)
    shapely.prepare(visible)
    cut = ~shapely.covers(visible, panes)
    panes[cut] = shapely.intersection(panes[cut], visible)
    shares = shapely.area(panes) / visible.area
    glazing = shapely.union_all(panes)
    doubtful = ((_other_glazing(wall) & visible) - glazing).area / visible.area
    ratio = glazing.area / visible.area + doubtful / 2  # it is as likely as not
    indices = [_object(wall, opening) for opening in wall.openings if opening.kind == "window"]
    scores = np.clip([1 if i is None else wall.scene.objects[i].score for i in indices], 0, 1)
    edges = ratio * np.sqrt(2) * np.r_[edge_shares, BOX_SIGMA, BOX_SIGMA]
    return ratio, math.hypot(
        *edges, *(shares * np.sqrt(scores * (1 - scores))), doubtful / 2, MISSED_GLAZING
    )


def _other_glazing(wall: Elevation) -> shapely.Geometry:
    """Glass that the detector sees but cannot part into windows: shop fronts, ribbons and bays."""
    scene, found = wall.scene, wall.scene.candidates
    found = found[(found.classes == "window") & (found.scores >= DOUBTFUL)]
    found = found[shapely.contains_xy(wall.surface.outline, found.centres)]
    found = found[
        ~shapely.intersects(shapely.box(*found.boxes.T), shapely.MultiPoint(scene.hints.remove))
    ]
    # What was accepted counts through its opening alone, which the user may have changed.
    taken = [thing.parts for thing in accepted_openings(scene).get(wall.surface.id, {}).values()]
    seen, known = (
        shapely.union_all(shapely.box(*wall.between(parts).T)) if len(parts) else MultiPolygon()
        for parts in (found.parts, np.array(taken))
    )
    return seen - known


def _ground_line(wall: Elevation, left: float, right: float) -> Array:
    corners = wall.chart.stations[1:-1]
    u = np.r_[left, corners[(left < corners) & (corners < right)], right]
    points = wall.chart.points(np.column_stack([u, 0 * u]))
    return np.array([ground_under(wall.scene, point) for point in points])

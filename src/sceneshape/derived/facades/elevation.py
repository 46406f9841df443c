"""A wall laid flat: metres along it to the right, and metres above its foot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.bars import picture_hull
from sceneshape.core.charts import Chart, ray_region
from sceneshape.core.detections import FLAT_PARTS, ON_WALLS
from sceneshape.core.forms import FAR, Facets, Plane, Relief
from sceneshape.core.outlines import polygons
from sceneshape.derived.lengths import pivot_of
from sceneshape.derived.reconstruction import Reconstruction, once
from sceneshape.derived.warping import pixels_of
from sceneshape.derived.world import ground_under, reach
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Opening, boxes_of
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject
from sceneshape.model.wall import Wall

PROFILE_SAMPLES = 40
SETTLED = 0.2  # pixels between a box and the picture of its rectangle
MARGIN_SIDE = 320  # pixels of the copy of the photo in which margins are sought
EDGE_SHARE = 0.15  # of a wall's width along which its top or its foot must be in the photo
EDGE_PIXELS = 0.004  # share of the photo's long side within which something touches the frame


@dataclass(frozen=True, eq=False)
class Elevation:
    """A building's wall keeps its own coordinates. A free wall's start at its left foot."""

    scene: Reconstruction
    surface: Surface
    chart: Chart
    eaves: float
    top_seen: bool
    openings: tuple[Opening, ...]
    building: Building | None = None

    @classmethod
    def of(cls, scene: Reconstruction, surface: Surface) -> Elevation:
        for building in scene.buildings:
            for block in building.blocks if building.id == surface.building else ():
                for wall in block.walls:
                    if wall.id == surface.id:
                        return _built(scene, surface, building, block, wall)
        return _free(scene, surface)

    @cached_property
    def boxes(self) -> Array:
        """(N, 4) the left, bottom, right and top of its openings."""
        return boxes_of(self.openings)

    @cached_property
    def glazed(self) -> Array:
        """(N,) which of the openings are windows."""
        return np.array([opening.kind == "window" for opening in self.openings], bool)

    @cached_property
    def region(self) -> MultiPolygon:
        """All of it that is in the photo, also behind objects."""
        return self._unrolled(polygons(self.surface.outline & _picture(self.scene)))

    @cached_property
    def hidden(self) -> MultiPolygon:
        """Where something stands in front."""
        return self._unrolled(polygons(foreground(self.scene) & self.surface.outline))

    @cached_property
    def sky(self) -> MultiPolygon:
        """Where the solid is larger than the building."""
        return self._unrolled(polygons(self.scene.view.sky & self.surface.outline))

    @cached_property
    def span(self) -> tuple[float, float]:
        """The first and the last ``u`` in the photo."""
        u = self.locate(shapely.get_coordinates(self.surface.outline))[:, 0]
        return float(u.min()), float(u.max())

    @cached_property
    def foot_seen(self) -> bool:
        """Whether its foot is in the photo, if only behind something."""
        feet = np.column_stack([self.stations(PROFILE_SAMPLES), np.zeros(PROFILE_SAMPLES)])
        grounded = any(surface.kind == "ground" for surface in self.scene.surfaces)
        return grounded and bool((~at_frame(self.scene, self.pixels(feet))).mean() >= EDGE_SHARE)

    def stations(self, count: int) -> Array:
        """So many ``u``, spread evenly over what is in the photo."""
        left, right = self.span
        return np.asarray(left + (right - left) * (np.arange(count) + 0.5) / count)

    def pixels(self, uv: Array) -> Array:
        """Where points (..., 2) of the elevation are in the photo."""
        return pixels_of(self.scene.camera, self.chart.points(uv))

    def locate(self, pixels: Array) -> Array:
        """The points (..., 2) of the elevation at pixels (..., 2)."""
        return self.chart.locate(self.scene.camera.rays(pixels))

    def density(self, uv: Array) -> Array:
        """The photo's pixels per metre (N, 2), along and up, at points (N, 2)."""
        return self.chart.density(self.scene.camera, uv)

    def sight(self, uv: Array) -> tuple[Array, Array]:
        """Which points (..., 2) of it the photo shows, and which are behind something."""
        pixels = self.pixels(uv)
        framed = shapely.contains_xy(self.surface.outline, pixels[..., 0], pixels[..., 1])
        covered = shapely.contains_xy(foreground(self.scene), pixels[..., 0], pixels[..., 1])
        return framed & ~covered, framed & covered

    def parts(self, boxes: Array) -> Array:
        """The pixels (N, 8, 2) of the corners and the sides' middles of boxes (N, 4) on it."""
        return self.pixels(
            boxes[:, None, [0, 3]] + FLAT_PARTS * (boxes[:, None, [2, 1]] - boxes[:, None, [0, 3]])
        )

    def rectangles(self, parts: Array, boxes: Array) -> Array:
        """The boxes (N, 4) on it that the photo shows with about these parts and in these boxes.

        The parts (N, 8, 2) are only a start, since a box may come without its own.
        """
        found = np.zeros((0, 4))
        for _ in range(3):
            parts = self.parts(found) if len(found) else parts
            low, high = parts.min(axis=1, keepdims=True), parts.max(axis=1, keepdims=True)
            if len(found) and abs(np.hstack([low[:, 0], high[:, 0]]) - boxes).max() < SETTLED:
                break
            shares = (parts - low) / np.maximum(high - low, 1e-6)
            found = self.between(
                boxes[:, None, :2] + shares * (boxes[:, None, 2:] - boxes[:, None, :2])
            )
        return found

    def between(self, parts: Array) -> Array:
        """The boxes (N, 4) on it between the sides of parts (N, 8, 2) in the photo."""
        # Three of the eight parts lie on each side, of which the middle one counts.
        return np.sort(self.locate(parts), axis=1)[:, [1, -2]].reshape(-1, 4)

    def detected(self, objects: dict[int, SceneObject]) -> tuple[Opening, ...]:
        """Windows and doors, by their index in ``scene.objects``, as openings in it."""
        if not objects:
            return ()
        boxes = np.array([thing.box for thing in objects.values()])
        found = self.rectangles(np.array([thing.parts for thing in objects.values()]), boxes)
        cut = at_frame(self.scene, boxes.reshape(-1, 2, 2)).max(axis=1)
        return tuple(
            Opening(index, "door" if thing.class_name == "door" else "window", box, cut=is_cut)
            for (index, thing), box, is_cut in zip(
                objects.items(), map(tuple, found.tolist()), cut.tolist(), strict=True
            )
            if box[0] < box[2] and box[1] < box[3]
        )

    def _unrolled(self, outline: MultiPolygon) -> MultiPolygon:
        far = FAR if self.building else reach(self.scene)
        return self.chart.unroll(ray_region(outline, self.scene.camera), far)


@once
def foreground(scene: Reconstruction) -> shapely.Geometry:
    """The pixels of what may stand before a wall, and of what the user masked."""
    outlines = [thing.outline for thing in scene.objects if thing.geometry]
    outlines += [surface.outline for surface in scene.surfaces if surface.kind == "other"]
    union = shapely.union_all(shapely.make_valid([*outlines, scene.view.ignored]))
    shapely.prepare(union)
    return union


@once
def accepted_openings(scene: Reconstruction) -> dict[int | None, dict[int, SceneObject]]:
    """The accepted windows and doors on each surface, by their index in ``scene.objects``."""
    found: dict[int | None, dict[int, SceneObject]] = {}
    for index, thing in enumerate(scene.objects):
        if thing.accepted and thing.class_name in ON_WALLS:
            found.setdefault(thing.surface, {})[index] = thing
    return found


@once
def _picture(scene: Reconstruction) -> shapely.Geometry:
    """The photo without its plain margins, over which a solid may go on."""
    hull = picture_hull(scene.photo.reduced(MARGIN_SIDE))
    return (
        shapely.box(*scene.photo.content)
        if hull is None
        else shapely.Polygon(hull * scene.photo.size)
    )


def at_frame(scene: Reconstruction, pixels: Array) -> Array:
    """Which pixels (..., 2) are on the photo's border, or beyond it."""
    x0, y0, x1, y1 = scene.photo.content
    margins = np.minimum(pixels - (x0, y0), (x1, y1) - pixels).min(axis=-1)
    return np.asarray(margins < EDGE_PIXELS * max(scene.photo.size))


def _chart(scene: Reconstruction, surface: Surface) -> Chart:
    form = surface.geometry
    if isinstance(form, Relief | Facets):
        form = Plane.through(pivot_of(scene, surface), surface.normal)
    return Chart.of(form, scene.camera.up)


def _built(
    scene: Reconstruction, surface: Surface, building: Building, block: Block, wall: Wall
) -> Elevation:
    chart = _chart(scene, surface)
    start = scene.pose.to_world(chart.path[0])
    chart = chart.from_origin(-float(wall.locate(start)), building.foot - float(start[2]))
    dormers = [part for part in wall.installations if part.kind == "dormer"]
    openings = tuple(o for o in wall.openings if not any(dormer.holds(o) for dormer in dormers))
    seen = block.eaves_evidence.known
    return Elevation(scene, surface, chart, block.eaves, seen, openings, building)


def _free(scene: Reconstruction, surface: Surface) -> Elevation:
    """A wall that belongs to no solid has its foot and its eaves read off its outline."""
    rough = Elevation(scene, surface, _chart(scene, surface), 0.0, False, ())
    if rough.region.is_empty:
        return rough
    left, low, right, high = rough.region.bounds
    u = left + (right - left) * np.linspace(0.002, 0.998, PROFILE_SAMPLES)
    plumbs = shapely.linestrings(np.column_stack([u, u]), np.tile([low, high], (len(u), 1)))
    spans = shapely.bounds(shapely.intersection(plumbs, rough.region))
    spans = np.nan_to_num(spans, nan=0) + np.isnan(spans) * [0, low, 0, high]
    lowest = rough.chart.points(np.array([(left + right) / 2, np.median(spans[:, 1])]))
    foot = float((ground_under(scene, lowest) - rough.chart.path[0]) @ rough.chart.axis)
    tops, free = spans[:, 3], ~at_frame(scene, rough.pixels(np.column_stack([u, spans[:, 3]])))
    seen = bool(free.mean() >= EDGE_SHARE and np.median(tops[free]) >= np.median(tops))
    # Under a gable, the eaves are at the wall's ends.
    ends = tops[[0, -1]][free[[0, -1]]]
    eaves = min(np.median(tops[free]), max(ends, default=high)) if seen else high
    wall = replace(rough, chart=rough.chart.from_origin(left, foot))
    openings = wall.detected(accepted_openings(scene).get(surface.id, {}))
    return replace(wall, eaves=float(eaves - foot), top_seen=seen, openings=openings)


def stacked_boxes(walls: Sequence[Elevation]) -> Array:
    """(N, 4) the boxes of the openings in several walls."""
    return np.concatenate([np.zeros((0, 4)), *(wall.boxes for wall in walls)])

"""A wall, or one house of it, laid flat: metres along the wall to the right, and metres up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.charts import Chart, ray_region
from sceneshape.core.detections import ON_WALLS
from sceneshape.core.forms import Facets, Plane, Relief
from sceneshape.core.outlines import polygons
from sceneshape.derived.lengths import pivot_of
from sceneshape.derived.openings import openings_of
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.warping import pixels_of, warp_photo
from sceneshape.derived.world import reach
from sceneshape.model.surface import Surface

PROFILE_SAMPLES = 40
INSIDE_SHARE = 0.25  # of an opening that must lie in the wall's outline
BENT_METRES = 1.0  # the length of the pieces in which an edge is drawn into the photo


@dataclass(frozen=True, eq=False)
class Elevation:
    scene: Reconstruction
    wall: Surface
    chart: Chart
    region: MultiPolygon  # all of it that is in the photo, also behind objects
    hidden: MultiPolygon  # where something stands in front
    objects: Array  # (N,) its windows and doors, as indices into ``scene.objects``
    boxes: Array  # (N, 4) their left, bottom, right and top

    @classmethod
    def of(cls, scene: Reconstruction, wall: Surface) -> Elevation:
        camera, form, far = scene.camera, wall.geometry, reach(scene)
        if isinstance(form, Relief | Facets):
            form = Plane.through(pivot_of(scene, wall), wall.normal)
        chart = Chart.of(form, camera.up)
        standing = [
            p.outline for p in scene.parts if not isinstance(p, Surface) or p.kind == "other"
        ]
        cover = shapely.union_all(shapely.intersection(shapely.make_valid(standing), wall.outline))
        region, hidden = (chart.unroll(ray_region(o, camera), far) for o in (wall.outline, cover))
        openings = {
            index: shape.bounds
            for index, shape in openings_of(scene, wall, chart).items()
            if scene.objects[index].class_name in ON_WALLS
            and (shape & region).area > INSIDE_SHARE * shape.area
        }
        boxes = np.reshape(list(openings.values()), (-1, 4))
        return cls(scene, wall, chart, region, hidden, np.array(list(openings), int), boxes)

    def within(self, left: float, right: float, top: float = np.inf) -> Elevation:
        """The part between two verticals, and below a height."""
        u0, v0, u1, v1 = self.region.bounds
        frame = shapely.box(max(left, u0), v0, min(right, u1), min(top, v1))
        middles = (self.boxes[:, 0] + self.boxes[:, 2]) / 2
        kept = (left <= middles) & (middles < right)
        region = polygons(self.region & frame)
        return replace(self, region=region, objects=self.objects[kept], boxes=self.boxes[kept])

    @cached_property
    def visible(self) -> MultiPolygon:
        return polygons(self.region - self.hidden)

    @cached_property
    def glazed(self) -> Array:
        """(N,) which of the openings are windows."""
        return np.array([self.scene.objects[i].class_name == "window" for i in self.objects], bool)

    @cached_property
    def profile(self) -> tuple[Array, Array]:
        """Points (N, 2) along the lower edge, and those above them on the upper edge."""
        u0, v0, u1, v1 = self.region.bounds
        u = u0 + (u1 - u0) * (np.arange(PROFILE_SAMPLES) + 0.5) / PROFILE_SAMPLES
        lines = shapely.linestrings(np.column_stack([u, u]), np.tile([v0, v1], (len(u), 1)))
        spans = shapely.bounds(shapely.intersection(lines, self.region))
        spans = spans[~np.isnan(spans[:, 0])]
        return (
            (spans[:, :2], spans[:, 2:])
            if len(spans)
            else (np.array([[u0, v0]]), np.array([[u0, v1]]))
        )

    def pixels(self, uv: Array) -> Array:
        """Where points (..., 2) of the elevation are in the photo."""
        return pixels_of(self.scene.camera, self.chart.points(uv))

    def density(self, uv: Array) -> Array:
        """The photo's pixels per metre (N, 2), along and up, at points (N, 2)."""
        return self.chart.density(self.scene.camera, uv)

    def outline(self) -> MultiPolygon:
        """The region in the photo's pixels."""
        drawn = shapely.transform(self.region.segmentize(BENT_METRES), self.pixels)
        return polygons(shapely.make_valid(drawn.simplify(0.25)))

    def image(self, pixels_per_metre: float) -> Array:
        """The rectified (H, W, 3) picture, from the top left of the region's bounds."""
        u0, v0, u1, v1 = self.region.bounds
        size = np.ceil(np.array([u1 - u0, v1 - v0]) * pixels_per_metre)
        extent = size * [1, -1] / pixels_per_metre
        coarsest = self.density(np.concatenate(self.profile)).min()
        return warp_photo(
            self.scene,
            lambda at: self.chart.points((u0, v1) + at * extent),
            int(size[0]),
            int(size[1]),
            shrink=max(coarsest / pixels_per_metre, 1),
        )

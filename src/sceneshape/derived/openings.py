"""Windows, doors and whatever else lies in a surface, as polygons in the surface's chart."""

from __future__ import annotations

import numpy as np
import shapely
from shapely import Polygon

from sceneshape.core.charts import Chart
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.surface import Surface


def openings_of(scene: Reconstruction, surface: Surface, chart: Chart) -> dict[int, Polygon]:
    """The accepted objects that lie in a surface, by their index in ``scene.objects``.

    In a wall they are upright rectangles. Elsewhere they keep their four corners.
    """
    members = {
        index: thing
        for index, thing in enumerate(scene.objects)
        if thing.accepted and thing.surface == surface.id and thing.geometry is None
    }
    parts = np.reshape([thing.parts for thing in members.values()], (-1, 8, 2))
    flat = chart.locate(scene.camera.rays(parts))
    if surface.kind == "wall":
        # Three of the eight parts lie on each side. Of a plain box around a slanted window, the
        # middle one is the mean of a corner that is right and one that is too far out.
        low, high = np.sort(flat, axis=1)[:, [1, -2]].swapaxes(0, 1)
        shapes = shapely.box(*low.T, *high.T)
    else:
        shapes = shapely.convex_hull(shapely.multipoints(flat[:, ::2]))
    return {index: shape for index, shape in zip(members, shapes, strict=True) if shape.area > 0}

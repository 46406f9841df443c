"""What else of a building shows in the elevation of one flat wall: roofs, wings and bays."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
import shapely

from sceneshape.core.outlines import polygons
from sceneshape.derived.quantities import joined, plain_solid
from sceneshape.derived.solid.shell import Label
from sceneshape.model.building import Building
from sceneshape.model.wall import Wall

EDGE_ON = 0.02  # the cosine below which a face shows no area
MOST_SLOPES = 12  # a roof with more is curved, and is drawn without the lines between them
SLIVER = 0.01  # square metres


def faces_in_sight(building: Building, wall: Wall) -> dict[Label, shapely.MultiPolygon]:
    """The parts of its walls and roofs that no other hides, in the wall's coordinates."""
    x, y = wall.normals(0)
    axes = np.array([[-y, x, 0], [0, 0, 1], [x, y, 0]])  # along, up, and toward the viewer
    solid = plain_solid(building)
    points = (solid.vertices - [*wall.start, building.foot]) @ axes.T
    labels, shapes, planes = [], [], []
    for label, normal, (outer, *holes) in solid.faces():
        a, b, c = turned = axes @ normal
        if c > EDGE_ON:
            shape = shapely.Polygon(points[outer, :2], [points[hole, :2] for hole in holes])
            labels.append(label)
            shapes.append(polygons(shapely.make_valid(shape)))
            planes.append(np.array([-a, -b, turned @ points[outer[0]]]) / c)
    seen = list(shapes)
    pairs = shapely.STRtree(shapes).query(shapes, "intersects").T if shapes else ()
    for far, near in pairs:
        shared = polygons(shapes[far] & shapes[near], SLIVER)
        if shared and (planes[near] - planes[far]) @ [*shared.point_on_surface().coords[0], 1] > 0:
            seen[far] = polygons(seen[far] - shapes[near])
    pieces = defaultdict(list)
    rounded = {block.roof.id for block in building.blocks if len(block.planes) > MOST_SLOPES}
    for row, (label, shape) in enumerate(zip(labels, seen, strict=True)):
        own_slope = label.kind == "roof" and label.surface not in rounded
        pieces[label._replace(part=row) if own_slope else label].append(shape)
    return {label: polygons(joined(parts), SLIVER) for label, parts in pieces.items()}

"""Triangles on a form, inside an outline."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.charts import GRID, Chart, homogeneous
from sceneshape.core.forms import Form
from sceneshape.derived.solid.shell import area_vectors
from sceneshape.derived.texturing.sources import SHARPNESS
from sceneshape.derived.warping import pixels_of

TILE_DEPTH_RATIO = 1.8  # a tile has one resolution, so a receding surface is cut into several
LEAST_STRIP = 0.02  # metres between two cuts
JUMP_RATIO = 1.15  # a triangle bridges a depth jump if its depths differ by this factor
JUMP_SLANT_DEG = 86.0  # and it is seen this nearly edge-on
LYING = 0.7  # the upward part of the normal of a triangle that may be seen edge-on: the ground's
NO_OPENING = -1


@dataclass(frozen=True, eq=False)
class Sheet:
    """Loose triangles that share a rectified picture, anticlockwise from the front."""

    triangles: Array  # (M, 3, 3) in the camera frame
    uv: Array  # (M, 3, 2) in the picture
    openings: Array  # (M,) the key of the opening that each triangle is part of, or NO_OPENING
    corner: Array  # (2,) the picture's top left in the chart
    extent: Array  # (2,) and the way from there to its bottom right
    size: Array  # (2,) its width and height at the photo's resolution
    pixels: Callable[[Array], Array]  # the photo's, at the picture's coordinates


def charted_sheets(
    chart: Chart,
    flat: MultiPolygon,
    camera: Camera,
    openings: Mapping[int, Polygon],
) -> list[Sheet]:
    """The fewest triangles for a region of a chart, with a rectified texture.

    `openings` are polygons in the chart that get triangles of their own.
    """
    if flat.is_empty:
        return []
    u0, v0, u1, v1 = flat.bounds
    borders = _tile_borders(chart, flat)
    corners = chart.stations[1:-1]
    corners = corners[(u0 < corners) & (corners < u1)]
    borders[1:-1] = [_nearest(corners, border) for border in borders[1:-1]]
    edges = np.unique(np.r_[borders, corners])
    strips = shapely.box(edges[:-1], v0 - 1, edges[1:], v1 + 1)

    holes = np.array(list(openings.values()), object)
    shapes = np.r_[[flat - shapely.union_all(holes)], shapely.intersection(holes, flat)]
    corners_uv, shape = _triangulate(shapes, strips)
    keys = np.array([NO_OPENING, *openings])[shape]
    middles = corners_uv[..., 0].mean(axis=1)
    sheets = []
    for start, end in pairwise(borders):
        if (own := (start <= middles) & (middles < end)).any():
            sheets.append(_charted_sheet(chart, camera, corners_uv[own], keys[own]))
    return sheets


def _charted_sheet(chart: Chart, camera: Camera, uv: Array, openings: Array) -> Sheet:
    low, high = uv.min(axis=(0, 1)), uv.max(axis=(0, 1))
    corner, extent = np.array([low[0], high[1]]), (high - low) * [1, -1]

    def pixels(at: Array) -> Array:
        return pixels_of(camera, chart.points(corner + at * extent))

    density = chart.density(camera, uv.reshape(-1, 2))
    size = abs(extent) * np.maximum(SHARPNESS * density.max(axis=0), density.min(axis=0))
    return Sheet(chart.points(uv), (uv - corner) / extent, openings, corner, extent, size, pixels)


def _tile_borders(chart: Chart, flat: MultiPolygon) -> Array:
    """Values of u, from end to end, between which the distance changes by an equal factor."""
    u0, _, u1, _ = flat.bounds
    u = np.linspace(u0, u1, 257)
    outline = chart.points(shapely.get_coordinates(flat))
    nearest = outline[outline[:, 2].argmin()]
    depths = chart.points(np.column_stack([u, np.full_like(u, nearest @ chart.axis)]))[:, 2]
    change = np.r_[0, abs(np.diff(np.log(np.maximum(depths, max(nearest[2], GRID))))).cumsum()]
    count = int(change[-1] / np.log(TILE_DEPTH_RATIO)) + 1
    return np.hstack([u0, np.interp(change[-1] * np.arange(1, count) / count, change, u), u1])


def _nearest(corners: Array, border: float) -> float:
    near = corners[abs(corners - border) < LEAST_STRIP]
    return float(near[0] if len(near) else border)


def gridded_triangles(
    form: Form, region: MultiPolygon, camera: Camera, cell: float, far: float
) -> Array:
    """Triangles (M, 3, 3) about `cell` pixels across, on any form, for a region of rays.

    None bridges a depth jump.
    """
    if region.is_empty:
        return np.zeros((0, 3, 3))
    x0, y0, x1, y1 = region.bounds
    xs, ys = (
        np.linspace(low, high, int((high - low) * camera.focal / cell) + 2)
        for low, high in ((x0, x1), (y0, y1))
    )
    cells = shapely.box(xs[:-1], ys[:-1, None], xs[1:], ys[1:, None]).ravel()
    rays = homogeneous(_triangulate(np.array([region]), cells)[0][:, ::-1])
    depths = form.intersect(rays)[0]
    triangles = rays * depths[..., None]
    normals = unit(area_vectors(triangles))
    slant = -(normals * unit(triangles[:, 0])).sum(axis=1)
    edge_on = (slant < np.cos(np.radians(JUMP_SLANT_DEG))) & (normals @ camera.up < LYING)
    jumps = edge_on & (depths.max(axis=1) > JUMP_RATIO * depths.min(axis=1))
    return np.asarray(triangles[~jumps & (depths.max(axis=1) <= far)])


def _triangulate(shapes: Array, cells: Array) -> tuple[Array, Array]:
    """Triangles (M, 3, 2) of positive area that cross no cell's border, and the shape of each."""
    shape, cell = shapely.STRtree(cells).query(shapes, predicate="intersects")
    pieces = cells[cell]
    shapely.prepare(shapes)
    cut = ~shapely.contains_properly(shapes[shape], pieces)
    pieces[cut] = shapely.intersection(shapes[shape[cut]], pieces[cut])
    parts, piece = shapely.get_parts(pieces, return_index=True)
    solid = shapely.area(parts) > 0
    triangulated = shapely.constrained_delaunay_triangles(parts[solid])
    corners = shapely.get_coordinates(triangulated).reshape(-1, 4, 2)[:, :3]
    owners = shape[piece[solid]].repeat(shapely.get_num_geometries(triangulated))
    a, b = (corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T
    areas = a[0] * b[1] - a[1] * b[0]
    corners = np.where(areas[:, None, None] > 0, corners, corners[:, ::-1])
    real = abs(areas) > GRID**2
    return corners[real], owners[real]

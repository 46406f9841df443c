"""Between masks and outlines, which are Shapely multipolygons in the photo's pixels."""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array

SUBPIXEL_BITS = 4
DECIMALS = 3  # of a traced outline, which keeps its files short


def polygons(geometry: shapely.Geometry, least_area: float = 0.0) -> MultiPolygon:
    """The polygons of any geometry that are larger than `least_area`."""
    parts = shapely.get_parts(geometry)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    parts = parts[shapely.area(parts) > least_area]
    return shapely.multipolygons(parts) if len(parts) else MultiPolygon()


def hull_of(points: Array) -> shapely.Geometry:
    """The convex hull of points (N, 2)."""
    return shapely.linestrings(np.concatenate([points, points[:1]])).convex_hull


def trace(
    mask: Array, bounds: tuple[float, float, float, float], least_cells: float = 0.0
) -> MultiPolygon:
    """The outline of a mask that covers the box `bounds`, good to about one of its cells.

    Islands and holes of up to `least_cells` are left out.
    """
    if not mask.any():
        return MultiPolygon()
    # Contours run through cell centres. Doubling the mask and growing it by one puts them on the
    # borders of the original cells.
    doubled = cv2.resize(mask.astype(np.uint8), None, None, 2, 2, cv2.INTER_NEAREST)
    doubled = cv2.copyMakeBorder(doubled, 0, 1, 0, 1, cv2.BORDER_CONSTANT)
    grown = cv2.dilate(doubled, np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    large = (contour for contour in contours if cv2.contourArea(contour) >= 4 * least_cells)
    rings = [ring for each in large if len(ring := cv2.approxPolyDP(each, 2.0, True)) > 2]
    if not rings:
        return MultiPolygon()
    cell = np.subtract(bounds[2:], bounds[:2]) / mask.shape[::-1] / 2
    owners = np.arange(len(rings)).repeat([len(ring) for ring in rings])
    points = (np.concatenate(rings)[:, 0] * cell + bounds[:2]).round(DECIMALS)
    closed = shapely.linearrings(points, indices=owners)
    crossed: MultiPolygon = shapely.multipolygons(shapely.polygons(closed))
    # The even-odd rule of `make_valid` turns inner rings into holes.
    return crossed if crossed.is_valid else polygons(shapely.make_valid(crossed))


def fill(
    canvas: Array, outline: shapely.Geometry, value: int, scale: tuple[float, float] = (1.0, 1.0)
) -> None:
    """Set the cells of `canvas` that an outline, multiplied by `scale`, covers or touches."""
    fill_rings(canvas, rings_of(outline), int(value), scale)


def rings_of(outline: shapely.Geometry) -> list[Array]:
    """The points (N, 2) of each outer and inner ring."""
    if outline.is_empty:
        return []
    rings = shapely.get_parts(outline.boundary)
    points, ends = shapely.get_coordinates(rings), shapely.get_num_points(rings).cumsum().tolist()
    return [points[start:end] for start, end in pairwise([0, *ends])]


def fill_rings(
    canvas: Array, rings: list[Array], value: float | list[float], scale: tuple[float, float]
) -> None:
    """As `fill`, for an outline's rings and a value for each of the canvas's channels."""
    if rings:
        factor, half = np.multiply(scale, 2**SUBPIXEL_BITS), 2 ** (SUBPIXEL_BITS - 1)
        points = [np.rint(ring * factor - half).astype(np.int32) for ring in rings]
        cv2.fillPoly(canvas, points, value, shift=SUBPIXEL_BITS)


def clip_convex(polygon: Array, side: Array) -> Array:
    """The part of a convex polygon (N, 3) where a linear function, `side` (N,), is not negative."""
    if side.min(initial=0) >= 0:
        return polygon
    kept = []
    for i in range(len(polygon)):
        if side[i - 1] * side[i] < 0:
            kept.append(polygon[i] + (polygon[i - 1] - polygon[i]) / (1 - side[i - 1] / side[i]))
        if side[i] >= 0:
            kept.append(polygon[i])
    return np.reshape(kept, (-1, 3))

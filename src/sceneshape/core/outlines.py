"""Between masks and outlines, which are Shapely multipolygons in the photo's pixels."""

from __future__ import annotations

import cv2
import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array

SUBPIXEL_BITS = 4


def polygons(geometry: shapely.Geometry, least_area: float = 0.0) -> MultiPolygon:
    """The polygons of any geometry that are larger than `least_area`."""
    parts = shapely.get_parts(geometry)
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        parts = shapely.get_parts(parts)
    parts = parts[shapely.area(parts) > least_area]
    return shapely.multipolygons(parts) if len(parts) else MultiPolygon()


def trace(mask: Array, bounds: tuple[float, float, float, float]) -> MultiPolygon:
    """The outline of a mask that covers the box `bounds`, good to about one of its cells."""
    # Contours run through cell centres. Doubling the mask and growing it by one puts them on the
    # borders of the original cells.
    doubled = np.pad(mask.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1), (0, 1))
    grown = cv2.dilate(doubled, np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cell = np.subtract(bounds[2:], bounds[:2]) / mask.shape[::-1] / 2
    rings = [cv2.approxPolyDP(contour, 2.0, True)[:, 0] * cell + bounds[:2] for contour in contours]
    crossed = MultiPolygon([shapely.Polygon(ring) for ring in rings if len(ring) > 2])
    return polygons(shapely.make_valid(crossed))  # its even-odd rule turns inner rings into holes


def fill(
    canvas: Array, outline: shapely.Geometry, value: int, scale: tuple[float, float] = (1.0, 1.0)
) -> None:
    """Set the cells of `canvas` that an outline, multiplied by `scale`, covers or touches."""
    if outline.is_empty:
        return
    rings = [
        np.rint((shapely.get_coordinates(ring) * scale - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
        for ring in shapely.get_rings(shapely.get_parts(outline))
    ]
    cv2.fillPoly(canvas, rings, int(value), shift=SUBPIXEL_BITS)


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

"""Points in a photo, as users write them."""

from typing import Any

import numpy as np
import shapely

from sceneshape.core.errors import InputError
from sceneshape.core.outlines import polygons

Point = tuple[float, float]
Line = tuple[Point, Point]

SHORTEST_PX = 2.0  # anything smaller is a slip of the hand, or not in pixels


def read_points(value: Any, name: str, form: str, count: int | None) -> tuple[Point, ...]:
    """`count` points, or with None three or more, from numbers that are flat or in pairs."""
    numbers = np.array(value, object)
    if (
        numbers.ndim <= 2
        and all(
            isinstance(n, int | float | np.number) and type(n) is not bool for n in numbers.flat
        )
        and all(abs(n) < 1e9 for n in numbers.flat)
        and numbers.shape[1:] in ((), (2,))
        and (numbers.size == 2 * count if count else numbers.size >= 6 and numbers.size % 2 == 0)
    ):
        return tuple((float(x), float(y)) for x, y in numbers.reshape(-1, 2))
    raise InputError(f"{name} must be {form} in pixels, not {value!r:.60}")


def read_point(value: Any, name: str) -> Point:
    return read_points(value, name, "a point [x, y]", 1)[0]


def read_line(value: Any, name: str) -> Line:
    a, b = read_points(value, name, "a line [x0, y0, x1, y1]", 2)
    if np.hypot(a[0] - b[0], a[1] - b[1]) < SHORTEST_PX:
        raise InputError(f"{name} is under {SHORTEST_PX:g} pixels long; give its ends in pixels")
    return a, b


def read_polygon(value: Any, name: str) -> tuple[Point, ...]:
    corners = read_points(value, name, "three or more corners [[x, y], ...]", None)
    if enclosed(corners).area < SHORTEST_PX**2:
        raise InputError(f"{name} encloses no area; give its corners in pixels")
    return corners


def read_metres(value: Any, name: str) -> float:
    number = isinstance(value, int | float | np.number) and type(value) is not bool
    if not (number and 0 < value < 1e9):
        raise InputError(f"{name} needs a positive number of metres, not {value!r:.60}")
    return float(value)


def enclosed(corners: tuple[Point, ...]) -> shapely.MultiPolygon:
    """The region inside a ring of corners, which may cross itself."""
    return polygons(shapely.make_valid(shapely.Polygon(corners)))

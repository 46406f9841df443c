"""A wall in plan: a straight line or an arc of a circle, as seen from the camera.

A wall is given at the bearing `anchor` by the `azimuth` of its normal (0 faces straight back,
positive faces right) and by its `bend`: its curvature times its range there, positive if convex.
All are radians in the level frame, and all broadcast.
"""

import numpy as np

from sceneshape.core.arrays import Array

Value = Array | float

GRAZING = 0.03  # the cosine of the flattest angle at which a wall is seen


def incidence_sine(azimuth: Value, bend: Value, anchor: Value, bearing: Value) -> Array:
    """The sine of the angle between the normal and the line of sight; beyond 1 the ray misses."""
    return np.asarray(np.sin(azimuth + bearing) + bend * np.sin(bearing - anchor))


def nearness(azimuth: Value, bearing: Value) -> Array:
    """A flat wall's distance over its range along a bearing."""
    return np.asarray(np.maximum(np.cos(azimuth + bearing), GRAZING))


def local_azimuth(azimuth: Value, bend: Value, anchor: Value, bearing: Value) -> Array:
    """The normal's azimuth where a bearing meets the wall."""
    if not np.any(bend):
        return np.asarray(azimuth + 0 * bearing)
    sine = np.clip(incidence_sine(azimuth, bend, anchor, bearing), -0.9999, 0.9999)
    return np.where(bend == 0, azimuth, np.arcsin(sine) - bearing)


def relative_range(
    azimuth: Value, bend: Value, anchor: Value, curved: Value, bearing: Value
) -> Array:
    """The range along a bearing, over the wall's distance.

    A flat wall's distance is the shortest one. A `curved` wall's is its range at the anchor.
    """
    sine = incidence_sine(azimuth, bend, anchor, bearing)
    closing = np.cos(azimuth + bearing) + bend * np.cos(bearing - anchor)
    closing = abs(closing + np.sqrt(np.maximum(1 - sine * sine, 1e-4)))
    reach = np.where(curved, abs(2 * np.cos(azimuth + anchor) + bend), 2.0)
    return np.asarray(np.maximum(reach, 2 * GRAZING) / np.maximum(closing, 2 * GRAZING))


def reanchored(azimuth: float, bend: float, anchor: float, bearing: float) -> tuple[float, float]:
    """The azimuth and the bend of the same arc, anchored at another bearing."""
    incidence = np.arcsin(np.clip(incidence_sine(azimuth, bend, anchor, bearing), -0.99, 0.99))
    rate = np.cos(azimuth + bearing) + bend * np.cos(bearing - anchor)
    return float(incidence - bearing), float(rate - np.cos(incidence))


def wrapped(angle: Value) -> Array:
    """An angle between -pi and pi."""
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)

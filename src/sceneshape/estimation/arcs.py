"""A wall in plan: a straight line or an arc of a circle, as seen from the camera."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array

Value = Array | float

GRAZING = 0.03  # the cosine of the flattest angle at which a wall is seen


@dataclass(frozen=True, eq=False)
class Arc:
    """Angles are radians in the level frame. The fields may be batches: they broadcast."""

    azimuth: Value  # of its normal at the anchor: 0 faces straight back, positive faces right
    bend: Value = 0.0  # its curvature times its range at the anchor; positive if convex
    anchor: Value = 0.0  # a bearing
    curved: Array | bool = False  # how `distance` is meant; such a wall may still have no bend
    distance: Value = 1.0  # a flat wall's shortest, or a curved wall's range at the anchor

    def incidence_sine(self, bearing: Value) -> Array:
        """Of the angle between the normal and the line of sight; beyond 1 the ray misses."""
        return np.asarray(
            np.sin(self.azimuth + bearing) + self.bend * np.sin(bearing - self.anchor)
        )

    def azimuth_at(self, bearing: Value) -> Array:
        """The normal's azimuth where a bearing meets the wall."""
        if not np.any(self.bend):
            return np.asarray(self.azimuth + 0 * bearing)
        sine = np.clip(self.incidence_sine(bearing), -0.9999, 0.9999)
        return np.where(self.bend == 0, self.azimuth, np.arcsin(sine) - bearing)

    def range(self, bearing: Value) -> Array:
        """The level distance to the wall along a bearing."""
        if not np.any(self.curved):
            return np.asarray(self.distance / nearness(self.azimuth, bearing))
        sine = self.incidence_sine(bearing)
        closing = abs(self._closing(bearing) + np.sqrt(np.maximum(1 - sine * sine, 1e-4)))
        reach = np.where(self.curved, abs(2 * np.cos(self.azimuth + self.anchor) + self.bend), 2.0)
        ratio = np.maximum(reach, 2 * GRAZING) / np.maximum(closing, 2 * GRAZING)
        return np.asarray(self.distance * ratio)

    def anchored(self, bearing: float) -> Arc:
        """The same shape, anchored at another bearing."""
        incidence = np.arcsin(np.clip(self.incidence_sine(bearing), -0.99, 0.99))
        bend = float(self._closing(bearing) - np.cos(incidence))
        return Arc(float(incidence - bearing), bend, bearing, curved=True)

    def _closing(self, bearing: Value) -> Array:
        """The derivative of `incidence_sine` by the bearing."""
        return np.asarray(
            np.cos(self.azimuth + bearing) + self.bend * np.cos(bearing - self.anchor)
        )


def nearness(azimuth: Value, bearing: Value) -> Array:
    """A flat wall's distance over its range along a bearing."""
    return np.asarray(np.maximum(np.cos(azimuth + bearing), GRAZING))


def wrapped(angle: Value) -> Array:
    """An angle between -pi and pi."""
    return np.asarray(angle - 2 * np.pi * np.rint(angle / (2 * np.pi)))

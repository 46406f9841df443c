"""The ground as unknowns of a fit: in the level frame, one unit below the camera."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Value
from sceneshape.model.ground import ground_rise

FARTHEST = 120.0  # camera heights: beyond this, a pixel's error is larger than the distance


@dataclass(frozen=True, eq=False)
class Slopes:
    """The fields are those of `sceneshape.model.ground.Ground`. The slopes may be batches."""

    heading: float
    reach: float
    along: Value = 0.0
    across: Value = 0.0
    curve: Value = 0.0

    def height(self, bearing: Value, distance: Value) -> Array:
        """The ground's Z at this bearing and range."""
        ahead, aside = (distance * f(bearing - self.heading) for f in (np.cos, np.sin))
        return ground_rise(ahead, aside, self.along, self.across, self.curve, self.reach) - 1

    def slope(self, bearing: Value, ahead: Value = 0.0) -> Array:
        """The rise per metre toward a bearing, at some distance along the street."""
        along = self.along + self.curve * np.clip(ahead / self.reach, 0, 1)
        turn = bearing - self.heading
        return np.asarray(along * np.cos(turn) + self.across * np.sin(turn))

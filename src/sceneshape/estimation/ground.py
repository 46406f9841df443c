"""The ground: a plane that may climb and lean, and may curve over a crest or through a dip."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Value
from sceneshape.model.ground import ground_rise

FARTHEST = 120.0  # camera heights: beyond this, a pixel's error is larger than the distance


@dataclass(frozen=True, eq=False)
class Ground:
    """In the level frame. Slopes and heights may be batches, as in a fit."""

    heading: float  # the street's bearing
    reach: float  # how far along the street it may curve; beyond, it runs straight
    along: Value = 0.0  # the slope along the street, below the camera
    across: Value = 0.0  # the slope to the street's right
    curve: Value = 0.0  # what the slope along the street gains over `reach`

    def height(self, bearing: Value, distance: Value) -> Array:
        """The ground's Z at this bearing and range."""
        ahead = distance * np.cos(bearing - self.heading)
        aside = distance * np.sin(bearing - self.heading)
        shape = self.along, self.across, self.curve, self.reach
        return ground_rise(ahead, aside, *shape) - 1

    def slope(self, bearing: Value, ahead: Value = 0.0) -> Array:
        """The rise per metre toward a bearing, at some distance along the street."""
        along = self.along + self.curve * np.clip(ahead / self.reach, 0, 1)
        turn = bearing - self.heading
        return np.asarray(along * np.cos(turn) + self.across * np.sin(turn))

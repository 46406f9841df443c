"""Roofs. Each is the lowest of a few planes that rise from the eaves."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.choices import RoofKind as RoofKind
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity

ROOF_KINDS: tuple[RoofKind, ...] = get_args(RoofKind)

UPPER_SLOPE = np.tan(np.radians(12))  # of a mansard, above its curb
ALONG = np.cos(np.radians(50))  # a side within this angle of the ridge has eaves, not a gable


@dataclass(frozen=True)
class Roof:
    id: int  # unique among the site's surfaces
    kind: RoofKind = "flat"
    pitch_deg: float = 0.0
    # The way that a slope faces, in radians anticlockwise from X. The sides across it are gables.
    # With None every side slopes, as on a hip roof, a cone or a free-standing mansard.
    facing: float | None = None
    rise: float | None = None  # metres above the eaves at which the slopes end in a deck or a curb
    evidence: Evidence = Evidence.ASSUMED

    def planes(self, runs: Array) -> Array:
        """The planes (P, 3) over an outline with these `inward_runs`.

        The roof's height above the eaves is ``min(planes @ (x, y, 1))``.
        """
        if self.kind == "flat":
            return np.zeros((1, 3))
        if self.facing is not None:
            toward = runs @ [-math.cos(self.facing), -math.sin(self.facing), 0]
            sloped = (abs(toward) > ALONG) & (self.kind != "shed")
            sloped[toward.argmax()] = True
            runs = runs[sloped]
        slope = math.tan(math.radians(self.pitch_deg))
        if self.rise is None:
            return np.asarray(slope * runs)
        curb = self.rise * np.array([0, 0, 1.0])
        upper = curb + UPPER_SLOPE * (runs - curb / slope) if self.kind == "mansard" else curb
        return np.vstack([slope * runs, upper])

    def moved(self, move: Similarity) -> Roof:
        facing = None if self.facing is None else self.facing + move.turn
        return replace(self, facing=facing, rise=self.rise and self.rise * move.scale)


def inward_runs(hull: Array) -> Array:
    """Rows (N, 3) whose product with (x, y, 1) is the metres in from each side of a convex
    anticlockwise outline (N, 2)."""
    inward = unit(np.roll(hull, -1, axis=0) - hull)[:, ::-1] * (-1, 1)
    return np.column_stack([inward, -np.vecdot(inward, hull)])

"""The ground: a plane that may climb and lean, and may curve over a crest or through a dip."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.model.face import Face

GROUND_ID = 0  # among the site's surfaces
STRIPS = 10  # flat pieces that stand for a curve


@dataclass(frozen=True, eq=False)
class Ground:
    """It has no edge: it goes on under and round everything."""

    origin: Array  # (3,) one of its points, at which a curve starts
    heading: float = 0.0  # of the street, in radians clockwise from Y
    along: float = 0.0  # the slope along the street, at the origin
    across: float = 0.0  # the slope to the street's right
    curve: float = 0.0  # what the slope along the street gains over `reach`
    reach: float = 30.0  # metres; beyond, it runs straight
    evidence: Evidence = Evidence.ASSUMED
    normal_sigma_deg: float = 3.0
    distance_sigma: float = 0.0  # of the camera's height, as a share, without that of the scale
    seen: shapely.MultiPolygon = field(default_factory=shapely.MultiPolygon)  # in plan

    @property
    def axes(self) -> Array:
        """(2, 2) the directions in plan along the street and to its right."""
        sine, cosine = np.sin(self.heading), np.cos(self.heading)
        return np.array([[sine, cosine], [cosine, -sine]])

    @property
    def gradient_percent(self) -> float:
        """The rise along the street, in its nearer part."""
        return 100 * (self.along + self.curve / 4)

    def height(self, points: ArrayLike) -> Array:
        """Its Z (...) under points (..., 2 or 3)."""
        offsets = np.asarray(points)[..., :2] - self.origin[:2]
        ahead, aside = np.moveaxis(offsets @ self.axes.T, -1, 0)
        shape = self.along, self.across, self.curve, self.reach
        return np.asarray(self.origin[2] + ground_rise(ahead, aside, *shape))

    def under(self, points: ArrayLike) -> Array:
        """Its points (..., 3) under points (..., 2 or 3)."""
        plan = np.asarray(points, float)[..., :2]
        return np.concatenate([plan, self.height(plan)[..., None]], axis=-1)

    def section(self, radius: float) -> Array:
        """(N, 3) the points along the street, to `radius` either way, between which it is flat."""
        curved = np.linspace(0, min(self.reach, 0.9 * radius), STRIPS + 1 if self.curve else 0)
        return self.under(self.origin[:2] + np.outer([-radius, *curved, radius], self.axes[0]))

    def faces(self, radius: float) -> Iterator[Face]:
        """Its faces in a square that reaches `radius` metres from the origin."""
        right = radius * np.append(self.axes[1], self.across)
        for near, far in pairwise(self.section(radius)):
            ring = np.array([near - right, near + right, far + right, far - right])
            yield Face("ground", GROUND_ID, unit(np.cross(right, far - near)), ring)

    def moved(self, move: Similarity) -> Ground:
        return replace(
            self,
            origin=move.points(self.origin),
            heading=self.heading - move.turn,
            reach=self.reach * move.scale,
            seen=shapely.transform(self.seen, move.points),
        )


def ground_rise(
    ahead: Array,
    aside: Array,
    along: Array | float,
    across: Array | float,
    curve: Array | float,
    reach: float,
) -> Array:
    """The ground's height over its origin. All of these broadcast, as a fit needs."""
    bent = np.clip(ahead, 0, reach)
    return np.asarray(along * ahead + across * aside + curve * bent * (ahead - bent / 2) / reach)

"""One side of a block: a line or an arc in plan."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, stacked
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.model.opening import Installation, Opening

FACET = np.radians(6.0)  # the most that an arc turns between the flat pieces that stand for it


@dataclass(frozen=True, eq=False)
class Wall:
    """It runs from left to right as seen from outside. ``u`` is the metres along it."""

    id: int  # unique among the site's surfaces
    start: Array  # (2,) in the world
    end: Array  # (2,)
    turn: float = 0.0  # radians through which an arc turns; positive if it is convex
    evidence: Evidence = Evidence.ASSUMED  # for its direction and place
    length_evidence: Evidence = Evidence.ASSUMED  # MEASURED if both of its ends are seen
    normal_sigma_deg: float = 20.0
    distance_sigma: float = 0.3  # as a share of its distance, without the error of the scale
    lines: Array = field(default_factory=lambda: np.zeros((0, 2, 3)))  # that measured it
    openings: tuple[Opening, ...] = ()
    installations: tuple[Installation, ...] = ()

    @cached_property
    def length(self) -> float:
        chord = math.dist(self.start, self.end)
        return chord * self.turn / 2 / math.sin(self.turn / 2) if self.turn else chord

    @property
    def parts(self) -> tuple[Opening | Installation, ...]:
        return *self.openings, *self.installations

    @cached_property
    def heading(self) -> float:
        """The direction of its chord, anticlockwise from X."""
        x, y = self.end - self.start
        return float(np.arctan2(y, x))

    @cached_property
    def path(self) -> Array:
        """(N, 2) the ends of its flat pieces, which are equally long."""
        if not self.turn:
            return np.array([self.start, self.end])
        count = int(abs(self.turn) / FACET) + 1
        return np.vstack([self.at(np.arange(count) * self.length / count), self.end])

    def at(self, u: ArrayLike) -> Array:
        """The points in plan (..., 2) at these places along it."""
        if not self.turn:
            return np.asarray(
                self.start + np.multiply.outer(u, (self.end - self.start) / self.length)
            )
        turned = self.turn * np.asarray(u) / self.length
        chord = u * np.sinc(turned / (2 * np.pi))
        heading = self.heading + (turned - self.turn) / 2
        return np.asarray(
            self.start + np.stack([np.cos(heading), np.sin(heading)], -1) * chord[..., None]
        )

    def normals(self, u: ArrayLike) -> Array:
        """The outward normals in plan (..., 2) at these places."""
        heading = self.heading + self.turn * (np.asarray(u) / self.length - 0.5)
        return stacked(np.sin(heading), -np.cos(heading))

    def locate(self, points: ArrayLike) -> Array:
        """The ``u`` (...) nearest to points (..., 2 or 3), on the wall continued past its ends."""
        middle = self.length / 2
        offsets, normal = np.asarray(points)[..., :2] - self.at(middle), self.normals(middle)
        along = offsets @ [-normal[1], normal[0]]
        if not self.turn:
            return np.asarray(middle + along)
        curvature = self.turn / self.length
        turned = np.arctan2(along * curvature, 1 + offsets @ normal * curvature)
        return np.asarray(middle + turned / curvature)

    def moved(self, move: Similarity) -> Wall:
        return replace(
            self,
            start=move.points(self.start),
            end=move.points(self.end),
            lines=move.points(self.lines.reshape(-1, 2, 3)),
            openings=tuple(opening.scaled(move.scale) for opening in self.openings),
            installations=tuple(each.scaled(move.scale) for each in self.installations),
        )

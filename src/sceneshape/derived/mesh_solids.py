"""The unseen side of what stands free.

It is a guess. It lies along the rays behind the seen side, so it never shows from the camera.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.charts import GRID, Chart
from sceneshape.core.forms import Extrusion, Form
from sceneshape.core.sizes import CAR_WIDTH
from sceneshape.derived.mesh_sheets import NO_OPENING, Sheet, Tile

LEAST_THICKNESS = 0.05  # metres
RIM_SHARE = 0.08  # of the largest ball's radius, that even a trunk or a leg is given
ROUNDNESS = 1.6  # a rounded thing's thickness, over the radius of the ball that fits its outline


@dataclass(frozen=True, eq=False)
class Footprint:
    """The upright box that a car fills."""

    axes: Array  # (2, 3) level: along the side that is seen best, and away from it
    low: Array  # (2,) its bounds along the axes
    high: Array

    @classmethod
    def of(cls, form: Form, seen: Array, length: float, up: Array) -> Footprint:
        """The box behind the form's corners, or else behind the seen points (N, 3)."""
        corners = form.points if isinstance(form, Extrusion) else seen
        sides = np.diff(corners - np.outer(corners @ up, up), axis=0)
        along = unit(sides[np.linalg.norm(sides, axis=1).argmax()])
        away = np.cross(up, along)
        axes = np.stack([along, away * np.sign(np.median(corners @ away))])
        low, extent = (corners @ axes.T).min(axis=0), np.ptp(corners @ axes.T, axis=0)
        shows_side = extent[0] > (length + CAR_WIDTH) / 2
        extent[1] = max(extent[1], CAR_WIDTH if shows_side else length)
        return cls(axes, low, low + extent)

    def far_cuts(self, chart: Chart) -> list[float]:
        """The u at which the far corners lie behind the front."""
        corners = np.array([[self.low[0], self.high[1]], self.high]) @ self.axes
        return list(chart.locate(corners[corners[:, 2] > 0])[:, 0])

    def behind(self, points: Array) -> Array:
        """Where the rays through points (..., 3) leave the box."""
        speeds = points @ self.axes.T
        exits = np.where(speeds > 0, self.high, -self.low) / np.maximum(abs(speeds), GRID)
        least = 1 + LEAST_THICKNESS / points[..., 2]
        return np.asarray(points * np.maximum(exits.min(axis=-1), least)[..., None])


@dataclass(frozen=True, eq=False)
class Balls:
    """The balls that fit a tree's or a person's outline: it is thick where it is wide."""

    centres: Array  # (N, 2) the (x, y) of rays
    radii: Array  # (N,) in the same units

    @classmethod
    def of(cls, front: Sheet) -> Balls:
        points, rim = weld(front.triangles)[0], _rim(front.triangles)[:, 0]
        centres = points[:, :2] / points[:, 2:]
        return cls(centres, np.sqrt(_squared_gaps(centres, rim[:, :2] / rim[:, 2:]).min(axis=1)))

    def behind(self, points: Array) -> Array:
        """Where the rays through points (..., 3) leave the solid."""
        rays = (points[..., :2] / points[..., 2:]).reshape(-1, 2)
        heights = np.sqrt((self.radii**2 - _squared_gaps(rays, self.centres)).max(axis=1).clip(0))
        heights = np.hypot(
            heights, RIM_SHARE * self.radii.max() + LEAST_THICKNESS / points[..., 2].ravel()
        )
        return np.asarray(points * (1 + ROUNDNESS * heights.reshape(*points.shape[:-1], 1)))


def closed(front: list[Sheet], solid: Footprint | Balls) -> list[Sheet]:
    """The front, a far side that repeats its picture, and a band of plain colour between them."""
    near = _rim(np.concatenate([sheet.triangles for sheet in front]))
    band = np.hstack([near, solid.behind(near)])[:, [[1, 0, 2], [1, 2, 3]]].reshape(-1, 3, 3)
    plain = np.full((len(band), 3, 2), 0.5), Tile(np.ones(2), None)
    backs = [
        replace(s, triangles=solid.behind(s.triangles[:, ::-1]), uv=s.uv[:, ::-1]) for s in front
    ]
    return [*front, *backs, Sheet(band, *plain, np.full(len(band), NO_OPENING))]


def _squared_gaps(a: Array, b: Array) -> Array:
    return np.asarray((a[:, :1] - b[:, 0]) ** 2 + (a[:, 1:] - b[:, 1]) ** 2)


def weld(corners: Array) -> tuple[Array, Array]:
    """The distinct rows (N, D) of triangles' corners (M, 3, D), and (M, 3) indices into them."""
    rows = corners.reshape(-1, corners.shape[-1])
    cells = np.rint(rows / GRID).astype(np.int64)
    keys = cells.view(f"V{cells.strides[0]}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], index.reshape(-1, 3)


def _rim(triangles: Array) -> Array:
    """The edges (E, 2, 3) that only one triangle has, in its direction."""
    points, faces = weld(triangles)
    edges = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2)
    shared = np.isin(edges @ [len(points), 1], edges @ [1, len(points)])
    return np.asarray(points[edges[~shared]])

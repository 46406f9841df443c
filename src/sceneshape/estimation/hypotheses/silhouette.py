"""How well a solid's silhouette explains the network's regions.

The regions are resampled by bearing and elevation. An upright solid then covers one run of cells in
each column, wall below and roof above, so that running sums score a candidate by a few look-ups.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.hypotheses.fronts import Front
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.structure import Structure
from sceneshape.perception.percept import Region

COLUMNS, ROWS = 224, 144
MARGIN = 0.15  # radians round the buildings, in which a solid could overshoot
MOST_COLUMNS = 36  # that one solid is scored in
CLEAR = 1.06  # what is this many times as far as a solid lies beyond it
CONFUSION = 0.25  # what a roof cell is worth to a wall, and a wall cell to a roof
UNSEEN = -0.03  # what a hidden cell is worth: of two solids that fit, the smaller wins
WHOLE = 120.0  # log odds for covering all of a large wall: its cells do not err independently
CELLS_A_NAT = 6.0  # and how many cells make one unit of log odds on a small one
ALONG_RAY = np.linspace(0, 1, 9)  # where a roof is sampled, between its front and its back


class RegionGrid:
    """The regions on a grid (ROWS, COLUMNS) of rising elevation and bearing."""

    def __init__(self, structure: Structure, cells: Cells, owners: Array) -> None:
        """`owners` (h, w) is the building at each wall or roof cell, and near it."""
        camera, built = structure.camera, cells.centres(cells.mask(Region.WALL, Region.ROOF))[::3]
        bearings, rises = Lens(camera).polar(built)
        low, high = np.arctan([rises.min(), rises.max()])
        self.bearings = np.linspace(bearings.min() - MARGIN, bearings.max() + MARGIN, COLUMNS)
        self._across = np.array([np.cos(self.bearings), -np.sin(self.bearings)])
        self.elevations = np.linspace(low - 0.01, min(high + MARGIN, 1.55), ROWS)
        rays = level_points(self.bearings, np.tan(self.elevations)[:, None]) @ camera.level
        pixels = camera.sight(rays.astype(np.float32))
        x, y = cv2.split((pixels / cells.step - 0.5).astype(np.float32))
        wanted = cells.probabilities.take([Region.SKY, Region.WALL, Region.ROOF], axis=-1)
        regions = cv2.remap(wanted, x, y, cv2.INTER_LINEAR)
        self.sky, self.wall, self.roof = cv2.split(regions)
        self.owners = cv2.remap(owners.astype(np.int16), x, y, cv2.INTER_NEAREST)
        self.sectors = structure.partition.locate(pixels.reshape(-1, 2)).reshape(ROWS, COLUMNS)
        each = [self.spans(wall.path, closed=False)[0] for wall in structure.walls]
        ranges = np.nan_to_num([*each, np.full(COLUMNS, np.nan)], nan=np.inf).astype(np.float32)
        buildings = np.array([sector.building for sector in structure.partition.sectors] + [-1])
        # A roof that the network gave to a building with no wall is that of the wall below it.
        stray = ~np.isin(self.owners, buildings) & (self.roof > self.wall) & (self.sectors >= 0)
        self.owners[stray] = buildings[self.sectors[stray]]
        # A building that has no wall of its own here is seen over the one that has.
        self.ranges = np.where(
            buildings[self.sectors] == self.owners, ranges[self.sectors, np.arange(COLUMNS)], np.inf
        )
        cell = cells.step.prod() / camera.focal**2
        self.cells_each = np.diff(self.bearings[:2])[0] * np.diff(self.elevations[:2])[0] / cell

    def spans(self, outline: Array, closed: bool = True) -> tuple[Array, Array]:
        """The ranges (COLUMNS,) at which each bearing enters and leaves an outline, or NaN."""
        ends = np.concatenate([outline, outline[:1]]) if closed else outline
        sides = ends @ self._across  # how far each corner lies to the right of each bearing
        areas = ends[:-1, :1] * ends[1:, 1:] - ends[:-1, 1:] * ends[1:, :1]
        ranges = areas / (sides[:-1] - sides[1:] + 1e-12)
        ranges[(sides[:-1] * sides[1:] > 0) | (ranges <= 0)] = np.nan
        return np.fmin.reduce(ranges), np.fmax.reduce(ranges)

    def showing(self, front: Front) -> Array:
        """The cells in a front's sectors."""
        return np.asarray(np.logical_or.reduce([self.sectors == own for own in front.sectors]))

    def target(self, front: Front) -> Target:
        """What the block behind a front should cover."""
        near = self.spans(front.path, closed=False)[0]
        seen = np.isfinite(near)
        ours, mine = self.owners == front.building, self.showing(front)
        for other in front.cut_off:
            ours &= np.isnan(self.spans(other.path, closed=False)[0])
        # Its roof may be seen beside its front, and so may a side that was given no wall.
        wall, roof = self.wall * (ours & mine), self.roof * (ours & (mine | ~seen))
        others = (self.wall - wall) * ~(ours & (self.sectors < 0)) + self.roof - roof
        weight = min(WHOLE / max(float(wall.sum()), 1.0), self.cells_each / CELLS_A_NAT)
        near = np.interp(self.bearings, self.bearings[seen], near[seen]) if seen.any() else near
        return Target(self, wall, roof, others, near, weight)


@dataclass(frozen=True, eq=False)
class Target:
    grid: RegionGrid
    wall: Array  # (ROWS, COLUMNS) the probability that a cell shows the block's walls
    roof: Array  # that it shows its roof
    others: Array  # and that it shows another wall or roof
    near: Array  # (COLUMNS,) the range of the block's front
    weight: float  # from sums over cells to log odds

    def behind(self, outline: Array) -> Target:
        """The same for a whole footprint, whose unseen sides may go on behind other walls."""
        return replace(self, near=np.fmax(self.grid.spans(outline)[0], self.near))

    @cached_property
    def outside(self) -> Array:
        """The probability that a cell shows what lies beyond the block, which must not cover it."""
        return self._beyond(slice(None), self.near)

    def _beyond(self, columns: Array | slice, near: Array) -> Array:
        behind = self.grid.ranges[:, columns] > CLEAR * near.astype(np.float32)
        return np.asarray(self.grid.sky[:, columns] + self.others[:, columns] * behind)

    @cached_property
    def as_wall(self) -> Array:
        """What each cell is worth if a wall covers it."""
        return np.asarray(self.wall + CONFUSION * self.roof + self._against)

    @cached_property
    def as_roof(self) -> Array:
        return np.asarray(self.roof + CONFUSION * self.wall + self._against)

    @cached_property
    def _against(self) -> Array:
        return np.asarray(UNSEEN * (1 - self.wall - self.roof - self.outside) - self.outside)

    def flat_odds(self, outline: Array, eaves: Array) -> Array:
        """The log odds (E,) of a flat-roofed solid over an outline, with eaves at these Z (E,)."""
        near = self.grid.spans(outline)[0]
        columns = np.flatnonzero(np.isfinite(near))
        sums = self._summed(self.as_wall[:, columns], eaves[:, None] / near[columns])
        return np.asarray(self.weight * sums.sum(axis=-1))

    def plan_odds(self, outline: Array, eaves: float) -> float:
        """The same for comparing footprints: out of sight, any one is as good as another."""
        near = self.grid.spans(outline)[0]
        columns = np.flatnonzero(np.isfinite(near))
        values = self.wall[:, columns] - self._beyond(columns, near[columns])
        return float(self.weight * self._summed(values, eaves / near[columns]).sum())

    def odds(self, outline: Array, roofs: Sequence[Array], eaves: Array) -> tuple[Array, Array]:
        """The log odds (R, E, K) in K columns, for each roof's planes and each Z of the eaves,
        (E,) or (R, E).

        Also returns the point in plan (K, 2) at which each column meets the solid.
        """
        near, far = self.grid.spans(outline)
        columns = np.flatnonzero(np.isfinite(near))
        stride = len(columns) // MOST_COLUMNS + 1
        columns = columns[stride // 2 :: stride]
        ranges = near[columns] + (far - near)[columns] * ALONG_RAY[:, None]
        points = level_points(self.grid.bearings[columns], 0.0, ranges)
        points[..., 2] = 1
        firsts = np.cumsum([0, *map(len, roofs[:-1])])
        heights = np.minimum.reduceat(np.concatenate(roofs) @ points.reshape(-1, 3).T, firsts)
        heights = heights.reshape(len(roofs), *ranges.shape).transpose(1, 0, 2)[:, :, None]
        rises = np.add(heights, eaves[..., None], dtype=np.float32)
        rises /= ranges[:, None, None].astype(np.float32)
        as_roof = self.as_roof[:, columns]
        walls = self._summed(self.as_wall[:, columns] - as_roof, rises[0])
        whole = self._summed(as_roof, rises.max(axis=0))
        return self.weight * stride * (walls + whole), points[0, :, :2]

    def gain_of_wall(self, path: Array, eaves: float, tops: Callable[[Array], Array]) -> Array:
        """The log odds (...) that a wall gains if it goes on above its eaves.

        `tops` gives the Z (..., K) that it reaches over points in plan (K, 2).
        """
        near = self.grid.spans(path, closed=False)[0]
        columns = np.flatnonzero(np.isfinite(near))[::2]
        points = level_points(self.grid.bearings[columns], 0.0, near[columns])[:, :2]
        values = self.wall[:, columns] - self.roof[:, columns] - self.outside[:, columns]
        high, low = (
            self._summed(values, np.asarray(z / near[columns])) for z in (tops(points), eaves)
        )
        return np.asarray(2 * self.weight * (high - low).sum(axis=-1))

    def end_seen(self, end: Array, side: int, eaves: float) -> bool:
        """Whether the photo shows what lies beyond a front's left (-1) or right (1) end in plan."""
        column = np.searchsorted(self.grid.bearings, np.arctan2(*end)) + side * np.arange(1, 4)
        column = column.clip(0, COLUMNS - 1)
        below = np.arange(ROWS) < self._rows(np.array(eaves / np.hypot(*end)))
        return bool(self.outside[below][:, column].sum(axis=0).mean() > 2)

    def top_seen(self, outline: Array, eaves: float) -> tuple[float, float]:
        """The shares of a solid's columns that show what is above its walls, and also their top."""
        near = self.grid.spans(outline)[0]
        columns = np.flatnonzero(np.isfinite(near) & (self.wall > 0.5).any(axis=0))
        rows = np.arange(ROWS)[:, None] - self._rows(eaves / near[columns])
        above = ((self.roof[:, columns] + self.outside[:, columns]) * (rows > 0)).sum(axis=0) > 2
        below = (self.wall[:, columns] * ((rows < 0) & (rows > -4))).max(axis=0, initial=0) > 0.4
        return above.sum() / max(len(columns), 1), (above & below).sum() / max(len(columns), 1)

    def _rows(self, rises: Array) -> Array:
        first, second = self.grid.elevations[:2].astype(rises.dtype)
        return np.asarray((np.arctan(rises) - first) / (second - first) + 0.5)

    def _summed(self, values: Array, rises: Array) -> Array:
        """The sums of `values` (ROWS, K), from the bottom up to the rises (..., K)."""
        places = self._rows(rises).clip(0, ROWS - 1e-3)
        rows = np.floor(places)
        index: Array = rows.astype(np.intp) * values.shape[1] + np.arange(values.shape[1])
        above = values.take(index) * (rows + 1 - places)
        return np.asarray(values.cumsum(axis=0).take(index) - above)

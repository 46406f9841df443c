"""Splitting the buildings into walls, each of which covers a range of bearings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.hypotheses.columns import Columns
from sceneshape.estimation.hypotheses.setbacks import building_ends, setbacks
from sceneshape.estimation.hypotheses.wall_search import IMPOSSIBLE, WallSearch, runs
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.observations import Observations
from sceneshape.hints import Hints
from sceneshape.perception.percept import Region

TURN, CORNER_DISCOUNT = 7.0, 4.0  # log odds that a new wall costs, and less at a clear corner
MEET_UNDER_ONE_SKYLINE, MEET_OTHERWISE = 0.97, 0.5
SILHOUETTE = 0.93  # the sine of the incidence at which a curved wall is seen edge-on
SKYLINE_STEP = 0.12  # of the skyline's rise
LEAST_BUILT = 0.002  # of the photo
OPEN_COLUMN = 0.004  # a column with less building than this share of its height has none
LONGEST_HIDDEN = 0.3  # radians of bearing over which a wall is carried on behind something


@dataclass(frozen=True)
class Sector:
    """The bearings that one wall covers, and its rough shape (see `arcs`)."""

    start: float
    stop: float
    azimuth: float
    bend: float = 0.0
    raised: bool = False  # seen above another wall
    building: int = 0
    direction: int = 0  # the first sector of those that are parallel to it by construction

    @property
    def anchor(self) -> float:
        return (self.start + self.stop) / 2

    @property
    def arc(self) -> Arc:
        return Arc(self.azimuth, self.bend, self.anchor, self.bend != 0)

    def edge_on(self, bearing: float) -> bool:
        """Whether this is a round wall that turns out of sight there."""
        sine = self.arc.incidence_sine(bearing)
        return bool(self.bend > 0 and abs(sine) > SILHOUETTE)


@dataclass(frozen=True)
class Corner:
    """Where one sector stops and another starts. The walls meet there, or one passes behind."""

    left: int
    right: int
    likely: float  # that they meet


@dataclass(frozen=True, eq=False)
class Partition:
    camera: Camera  # whose bearings these are
    sectors: tuple[Sector, ...]  # the raised ones last; each kind from left to right
    divide: Array  # (2, n) bearings, and the rises above which the raised sectors are seen
    corners: tuple[Corner, ...] = ()
    middle: float = 0.0  # a rise at which the walls are seen

    def locate(self, pixels: Array) -> Array:
        """The sector (n,) of each pixel (n, 2), or -1."""
        bearings, rises = Lens(self.camera).polar(pixels)
        found = np.full(len(pixels), -1)
        for i, sector in enumerate(self.sectors):
            inside = (bearings >= sector.start) & (bearings < sector.stop)
            found[
                inside & (rises > np.interp(bearings, *self.divide)) if sector.raised else inside
            ] = i
        return found

    def arcs(self, walls: ArrayLike) -> Arc:
        """The shapes of the sectors `walls` (n,), at a distance of 1."""
        shapes = np.reshape([(s.azimuth, s.bend, s.anchor) for s in self.sectors], (-1, 3))
        azimuth, bend, anchor = shapes[np.asarray(walls)].T
        return Arc(azimuth, bend, anchor, bend != 0)

    def stretch(self, pixels: Array, walls: Array) -> Array:
        """The ranges of pixels (n, 2) on the sectors `walls` (n,), over their distances."""
        return self.arcs(walls).range(Lens(self.camera).polar(pixels)[0])

    def pixels(self, bearings: Array) -> Array:
        """Pixels (n, 2) at these bearings, on the walls."""
        return self.camera.sight(level_points(bearings, self.middle) @ self.camera.level)


def partition_walls(seen: Observations, camera: Camera, directions: Array) -> Partition:
    """The walls that best explain the edges."""
    cells, edges, lattice, hints = seen.cells, seen.linked_edges, seen.lattice, seen.options.hints
    facing, pixels = seen.percept.facing, seen.pixels
    if cells.mask(Region.WALL, Region.ROOF).mean() < LEAST_BUILT:
        return Partition(camera, (), np.zeros((2, 0)))
    columns = Columns(cells, camera)
    cornerness, borders = columns.cornerness(edges, pixels, lattice.elements)
    empty = columns.built < OPEN_COLUMN
    turns = np.where(empty | np.roll(empty, 1), 1.0, TURN - CORNER_DISCOUNT * cornerness)
    splits, divides = _drawn_splits(hints, columns)
    for bearing in splits:
        border = int(abs(columns.borders[:-1] - bearing).argmin())
        turns[border], borders[border] = -IMPOSSIBLE, bearing
    for ends in columns.index(columns.lens.polar(np.reshape(hints.join, (-1, 2, 2)))[0]):
        turns[max(ends.min() - 1, 1) : ends.max() + 3] = IMPOSSIBLE
    breaks = (turns < 0) | (_gaps(columns, empty) & (turns < IMPOSSIBLE))

    table = WallSearch(columns, directions, columns.votes(edges, facing, lattice.elements))
    if len(divides):
        tiers = table.divided(turns, divides.min(axis=0))
    else:
        tiers = table.stacked(turns)
        if np.isfinite(roofed := columns.roofs_between()).any():
            tiers = max(tiers, table.divided(turns, roofed), key=lambda tiers: tiers.score)
    low, high, divide = tiers.low, tiers.high, tiers.divide
    borders = np.append(borders, columns.borders[-1])
    under = divide >= columns.top
    sectors = _sectors(low, breaks, empty, columns, borders)
    bearings = columns.lens.polar(lattice.centres)[0]
    for sector in (sector for sector in sectors if not sector.bend):
        inside = (bearings > sector.start) & (bearings < sector.stop)
        for start, stop in setbacks(lattice, columns.lens, sector.azimuth, inside):
            between = (borders[:-1] > start) & (borders[:-1] < stop) & (turns < IMPOSSIBLE)
            breaks[np.where(between, turns, np.inf).argmin()] |= between.any()
        ends = building_ends(lattice, columns, sector.azimuth, (sector.start, sector.stop))
        breaks[ends] |= turns[ends] < IMPOSSIBLE
    sectors = _sectors(low, breaks, empty, columns, borders)
    raised = _sectors(high, breaks | (under != np.roll(under, 1)), empty | under, columns, borders)
    sectors += [replace(sector, raised=True) for sector in raised]
    sectors = [replace(sector, direction=index) for index, sector in enumerate(sectors)]
    return Partition(
        camera,
        tuple(sectors),
        np.array([columns.bearings, divide])[:, ~under],
        _corners(sectors, columns, under),
        columns.middle,
    )


def _drawn_splits(hints: Hints, columns: Columns) -> tuple[Array, Array]:
    """The bearings of the user's upright splits, and the others' rises (n, count)."""
    lines = np.reshape(hints.split, (-1, 2, 2))
    bearings, rises = columns.lens.polar(lines)
    upright = abs(np.diff(bearings))[:, 0] < abs(np.diff(np.arctan(rises)))[:, 0] / 2
    divides = [
        np.interp(columns.bearings, np.sort(ends), rise[np.argsort(ends)], np.inf, np.inf)
        for ends, rise in zip(bearings[~upright], rises[~upright], strict=True)
    ]
    return bearings[upright].mean(axis=1), np.reshape(divides, (-1, columns.count))


def _gaps(columns: Columns, empty: Array) -> Array:
    """The columns at which a gap starts that no wall crosses: an open one, or a long one."""
    starts, hidden = np.zeros(columns.count, bool), columns.hidden()
    for first, stop in runs(empty != np.roll(empty, 1)):
        long = columns.borders[stop] - columns.borders[first] > LONGEST_HIDDEN
        starts[first] = empty[first] and (long or hidden[first:stop].mean() < 0.7)
    return starts


def _sectors(
    walls: Array, breaks: Array, empty: Array, columns: Columns, borders: Array
) -> list[Sector]:
    """The runs of columns (count, 3) that show one wall, less the empty columns at their ends."""
    sectors: list[Sector] = []
    for first, stop in runs(breaks | (walls != np.roll(walls, 1, axis=0)).any(axis=1)):
        filled = first + np.flatnonzero(~empty[first:stop])
        if not len(filled):
            continue
        first, stop = filled[0], filled[-1] + 1
        azimuth, bend, anchor = walls[first]
        sector = Sector(borders[first], borders[stop], azimuth)
        if bend:
            arc = Arc(azimuth, bend, anchor).anchored(sector.anchor)
            sector = replace(sector, azimuth=float(arc.azimuth), bend=float(arc.bend))
        sectors.append(sector)
    return sectors


def _corners(sectors: list[Sector], columns: Columns, single: Array) -> tuple[Corner, ...]:
    """Every pair of sectors that touch, the likeliest to meet first.

    `single` marks the columns with no raised wall.
    """
    corners = []
    for (i, left), (j, right) in permutations(enumerate(sectors), 2):
        if left.stop == right.start and not (left.edge_on(left.stop) or right.edge_on(left.stop)):
            column = int(abs(columns.borders - left.stop).argmin())
            sides = np.clip([column - 2, column + 1], 0, columns.count - 1)
            tops = np.nan_to_num(columns.top[sides], neginf=0)
            level = abs(tops[0] - tops[1]) < SKYLINE_STEP * max(abs(tops).max(), 0.05)
            topmost = (single[[column - 1, column]] | [left.raised, right.raised]).all()
            stepped = left.azimuth == right.azimuth and left.raised == right.raised
            corners.append(
                Corner(
                    i,
                    j,
                    MEET_UNDER_ONE_SKYLINE if level and topmost and not stepped else MEET_OTHERWISE,
                )
            )
    return tuple(sorted(corners, key=lambda corner: -corner.likely))

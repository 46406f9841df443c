"""Splitting the buildings into walls, each of which covers a range of bearings."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.hypotheses.columns import OPEN_COLUMN, Columns
from sceneshape.estimation.hypotheses.owners import lower_owners, tops_before_others, upper_owners
from sceneshape.estimation.hypotheses.setbacks import setbacks
from sceneshape.estimation.hypotheses.wall_search import IMPOSSIBLE, WallSearch, runs
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.observations import Observations
from sceneshape.hints import Hints
from sceneshape.perception.percept import Region

log = logging.getLogger(__name__)

TURN, CORNER_DISCOUNT = 10.0, 3.0  # log odds that a new wall costs, and less at a clear corner
PERCEIVED_DISCOUNT, LEAST_TURN = 7.0, 1.0  # less again where the network sees one; and the least
# The probability that two walls meet where they touch in the photo. Of one building: at a corner,
# at a step and elsewhere. Of two buildings: in one direction, and in two.
MEET_AT_A_CORNER, MEET_AT_A_STEP, MEET_IN_ONE = 0.97, 0.5, 0.6
MEET_IN_A_TERRACE, MEET_AS_STRANGERS = 0.8, 0.25
SILHOUETTE = 0.93  # the sine of the incidence at which a curved wall is seen edge-on
SKYLINE_STEP = 0.12  # of the skyline's rise
SAME_CORNER = 5  # columns within which a wall and one that is seen above may end at one corner
OFF_CORNER = 10.0  # what a change of building costs more where the wall does not change
LEAST_BUILT = 0.002  # of the photo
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
    drawn: bool = False  # whether it starts at a split that the user drew
    setback: float = 0.0  # of a raised wall: the share of its range that a roof before it takes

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
            if sector.raised:
                inside &= rises > np.interp(bearings, *self.divide)
            found[inside] = i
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
    """The walls that best explain the edges, given the azimuths of the main `directions`."""
    if seen.cells.mask(Region.WALL, Region.ROOF).mean() < LEAST_BUILT:
        return Partition(camera, (), np.zeros((2, 0)))
    columns, edges, lattice = Columns(seen.cells, camera), seen.linked_edges, seen.lattice
    cornerness, borders = columns.cornerness(edges, seen.pixels, lattice.elements)
    perceived, empty = columns.perceived(seen.percept.borders), columns.built < OPEN_COLUMN
    turns = TURN - CORNER_DISCOUNT * cornerness - PERCEIVED_DISCOUNT * perceived.max(axis=1)
    turns = np.where(empty | np.roll(empty, 1), LEAST_TURN, np.maximum(turns, LEAST_TURN))
    splits, divides = _drawn_splits(seen.options.hints, columns)
    for bearing in splits:
        border = int(abs(columns.borders[:-1] - bearing).argmin())
        turns[border], borders[border] = -IMPOSSIBLE, bearing
    joins = np.reshape(seen.options.hints.join, (-1, 2, 2))
    for ends in columns.index(columns.lens.polar(joins)[0]):
        turns[max(ends.min() - 1, 1) : ends.max() + 3] = IMPOSSIBLE
    borders = columns.outer_borders(np.append(borders, columns.borders[-1]))

    lower = lower_owners(columns, seen.instances, turns)
    divide = tops_before_others(columns, seen.instances, lower)
    divide = np.minimum(divide, divides.min(axis=0) if len(divides) else columns.roofs_between())
    votes = columns.votes(edges, seen.percept.facing, lattice.elements)
    search = WallSearch(columns, directions, votes)
    # One wall is above another over a roof, over another building or as the user drew it, and
    # elsewhere if the edges say so.
    tiers = search.stacked(turns)
    if np.isfinite(divide).any():
        tiers = search.divided(
            turns, np.where(np.isfinite(divide) | (len(divides) > 0), divide, tiers.divide)
        )
    under = tiers.divide >= columns.top
    # Walls and buildings should change at the same places.
    lower = lower_owners(columns, seen.instances, _cheaper_at(turns, _changes(tiers.low)))
    upper = upper_owners(
        columns, seen.instances, _cheaper_at(turns, _changes(tiers.high)), tiers.divide
    )

    breaks = (turns < 0) | (_gaps(columns, empty) & (turns < IMPOSSIBLE))
    bearings = columns.lens.polar(lattice.centres)[0]
    for sector in _sectors(tiers.low, lower, breaks, empty, borders):
        inside = (bearings > sector.start) & (bearings < sector.stop) & (not sector.bend)
        for start, stop in setbacks(lattice, columns.lens, sector.azimuth, inside):
            between = (borders[:-1] > start) & (borders[:-1] < stop) & (turns < IMPOSSIBLE)
            breaks[np.where(between, turns, np.inf).argmin()] |= between.any()
    low = _sectors(tiers.low, lower, breaks, empty, borders)
    high = _sectors(tiers.high, upper, breaks | _changes(under), empty | under, borders)
    high = [
        _joined_below(sector, low, SAME_CORNER * np.diff(columns.bearings[:2])[0])
        for sector in high
    ]
    roofs = columns.roof_runs(tiers.divide)
    sectors = low + [
        replace(
            s,
            raised=True,
            direction=s.direction + len(low),
            setback=float(np.median(roofs[(borders[:-1] >= s.start) & (borders[:-1] < s.stop)])),
        )
        for s in high
    ]
    sectors = [replace(s, drawn=bool(np.isin(s.start, splits))) for s in sectors]
    for sector in sectors:
        log.debug("%s", sector)
    divide = np.array([columns.bearings, tiers.divide])[:, ~under]
    corners = _corners(sectors, columns, under, perceived)
    return Partition(camera, tuple(sectors), divide, corners, columns.middle)


def _changes(values: Array) -> Array:
    """Which columns differ from the one before."""
    return np.asarray((values != np.roll(values, 1, axis=0)).reshape(len(values), -1).any(axis=1))


def _cheaper_at(turns: Array, columns: Array) -> Array:
    return np.where(columns, np.minimum(turns, 0), turns + OFF_CORNER)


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
    walls: Array, owners: Array, breaks: Array, empty: Array, borders: Array
) -> list[Sector]:
    """The runs of columns that show one wall (count, 3) of one building, less empty ones at their
    ends. Neighbours in a terrace, which the search found as one flat wall, share its direction."""
    sectors: list[Sector] = []
    directions: dict[int, int] = {}
    whole = np.cumsum(breaks | _changes(walls))
    for first, stop in runs(_changes(whole) | _changes(owners)):
        filled = first + np.flatnonzero(~empty[first:stop])
        if not len(filled):
            continue
        azimuth, bend, anchor = walls[first]
        start, end = borders[filled[0]], borders[filled[-1] + 1]
        if end <= start:
            continue
        direction = len(sectors) if bend else directions.setdefault(whole[first], len(sectors))
        if bend:
            arc = Arc(azimuth, bend, anchor).anchored((start + end) / 2)
            azimuth, bend = arc.azimuth, arc.bend
        sectors.append(Sector(start, end, azimuth, bend, False, int(owners[first]), direction))
    return sectors


def _joined_below(raised: Sector, low: list[Sector], reach: float) -> Sector:
    """A side wall that is seen over a lower neighbour starts at the corner of its own front."""
    for front in low:
        if front.building == raised.building and np.cos(front.azimuth - raised.azimuth) < 0.9:
            if abs(front.stop - raised.start) < reach and front.stop < raised.anchor:
                raised = replace(raised, start=front.stop)
            if abs(front.start - raised.stop) < reach and front.start > raised.anchor:
                raised = replace(raised, stop=front.start)
    return raised


def _corners(
    sectors: list[Sector], columns: Columns, single: Array, perceived: Array
) -> tuple[Corner, ...]:
    """Every pair of sectors that touch, the likeliest to meet first.

    `single` marks the columns with no raised wall, and `perceived` is from `Columns.perceived`.
    """
    corners = []
    for (i, left), (j, right) in permutations(enumerate(sectors), 2):
        if left.stop == right.start and not (left.edge_on(left.stop) or right.edge_on(left.stop)):
            column = int(abs(columns.borders - left.stop).argmin())
            sides = np.clip([column - 2, column + 1], 0, columns.count - 1)
            tops = np.nan_to_num(columns.top[sides], neginf=0)
            level = abs(tops[0] - tops[1]) < SKYLINE_STEP * max(abs(tops).max(), 0.05)
            topmost = (single[[column - 1, column]] | [left.raised, right.raised]).all()
            if left.building != right.building:
                likely = (
                    MEET_IN_A_TERRACE if left.direction == right.direction else MEET_AS_STRANGERS
                )
            elif left.azimuth == right.azimuth and left.raised == right.raised:
                likely = MEET_AT_A_STEP
            else:
                convex = 0 < right.azimuth - left.azimuth < np.pi
                corner = max(float(level and topmost), perceived[column, 1], 0.8 * convex)
                likely = MEET_IN_ONE + corner * (MEET_AT_A_CORNER - MEET_IN_ONE)
            corners.append(Corner(i, j, likely))
    return tuple(sorted(corners, key=lambda corner: -corner.likely))

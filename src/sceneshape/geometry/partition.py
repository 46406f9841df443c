"""Splitting the buildings into walls: the best sequence of walls across the columns.

Each column takes one state: a flat wall of some azimuth, an arc of some circle, or one wall seen
above another. A change of state costs evidence, less so at what looks like a corner, and curves
and stacks cost more than planes. So a wall comes out flat unless the photo says otherwise.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from sceneshape.arrays import Array
from sceneshape.camera import Camera
from sceneshape.geometry.arcs import GRAZING, incidence_sine, wrapped
from sceneshape.geometry.calibration import Calibration
from sceneshape.geometry.cells import Cells
from sceneshape.geometry.columns import AZIMUTHS, BANDS, Columns
from sceneshape.geometry.edges import Edges
from sceneshape.geometry.lattice import Lattice
from sceneshape.geometry.lens import Lens, level_points
from sceneshape.geometry.wedges import pixels_of, wedge
from sceneshape.hints import Hints
from sceneshape.perception.percept import Region

# Costs, in log odds.
TURN, CORNER_DISCOUNT = 9.0, 5.0
NEW_DIRECTION = 8.0  # of a wall that is neither along nor square to a main direction
CURVE, STACK = 30.0, 35.0
FORESHORTENING = 0.05  # per column: a wall seen edge-on fills few columns
IMPOSSIBLE = 1e3

LEAST_BUILT = 0.002  # of the photo
OPEN_COLUMN = 0.004  # a column with less building than this share of its height has none
LONGEST_HIDDEN = 0.3  # radians of bearing over which a wall is carried on behind something
CONVEX_BENDS = (0.25, 0.5, 0.8, 1.2, 1.7, 2.3, 3.0, 4.0, 5.5, 7.5)
CONCAVE_BENDS = (-0.25, -0.5, -0.8, -1.2, -1.7, -2.6, -3.5)
ARC_STEP = 0.07  # between neighbouring arcs, in the sine of the incidence


@dataclass(frozen=True)
class Sector:
    """The bearings that one wall covers, and its rough shape (see `arcs`)."""

    start: float
    stop: float
    azimuth: float
    bend: float = 0.0
    raised: bool = False  # seen above another wall
    continues: float = 0.0  # the probability that it starts where the sector before it stops

    @property
    def anchor(self) -> float:
        return (self.start + self.stop) / 2


@dataclass(frozen=True, eq=False)
class Partition:
    camera: Camera  # whose bearings these are
    sectors: tuple[Sector, ...]  # the raised ones last; each kind from left to right
    above: shapely.Geometry  # the pixels that belong to raised sectors
    middle: float = 0.0  # a rise at which the walls are seen

    def locate(self, pixels: Array) -> Array:
        """The sector (n,) of each pixel (n, 2), or -1."""
        bearings = Lens(self.camera).polar(pixels)[0]
        raised = shapely.contains_xy(self.above, pixels)
        found = np.full(len(pixels), -1)
        for i, sector in enumerate(self.sectors):
            inside = (bearings >= sector.start) & (bearings < sector.stop)
            found[inside & (raised == sector.raised)] = i
        return found

    def pixels(self, bearings: Array) -> Array:
        """Pixels (n, 2) at these bearings, on the walls."""
        return pixels_of(self.camera, level_points(bearings, np.array(self.middle)))


def partition_walls(
    calibration: Calibration,
    cells: Cells,
    edges: Edges,
    lattice: Lattice,
    facing: Array,
    pixels: Array,
    hints: Hints,
) -> Partition:
    """The walls that best explain the edges. `pixels` is the photo at any size."""
    camera = calibration.camera
    if cells.mask(Region.WALL, Region.ROOF).mean() < LEAST_BUILT:
        return Partition(camera, (), shapely.Polygon())
    columns = Columns(cells, camera)
    cornerness, borders = columns.cornerness(edges, pixels, lattice.elements)
    empty = columns.built < OPEN_COLUMN
    turns = np.where(empty | np.roll(empty, 1), 1.0, TURN - CORNER_DISCOUNT * cornerness)
    splits, divides = _drawn_splits(hints, columns)
    for bearing in splits:
        border = int(abs(columns.borders[:-1] - bearing).argmin())
        turns[border], borders[border] = -IMPOSSIBLE, bearing
    for ends in columns.index(columns.lens.polar(np.reshape(hints.join, (-1, 2, 2)))[0]):
        turns[ends.min() + 1 : ends.max() + 1] = IMPOSSIBLE
    breaks = (turns < 0) | (_gaps(columns, empty) & (turns < IMPOSSIBLE))

    table = _Table(columns, calibration.azimuths, edges, facing, lattice)
    if len(divides):
        divide = divides.min(axis=0)
        low, high = (table.walls(turns, divide, raised) for raised in (False, True))
    else:
        low, high, divide = table.stacked_walls(turns)
    borders = np.append(borders, columns.borders[-1])
    under = divide >= columns.top
    sectors = _sectors(low, breaks, empty, columns, borders)
    raised = _sectors(high, breaks | (under != np.roll(under, 1)), empty | under, columns, borders)
    above = [
        wedge(camera, bearings, np.interp(bearings, columns.bearings[~under], divide[~under]))
        for bearings in (np.linspace(sector.start, sector.stop, 12) for sector in raised)
    ]
    sectors += [replace(sector, raised=True) for sector in raised]
    return Partition(camera, tuple(sectors), shapely.union_all(above), columns.middle)


class _Table:
    """The log odds of every state in every column. A wall is a row of azimuth, bend and anchor."""

    def __init__(
        self, columns: Columns, directions: Array, edges: Edges, facing: Array, lattice: Lattice
    ) -> None:
        self.columns = columns
        self._support, self._shares, self._bands = columns.votes(edges)
        self._leanings = columns.leanings(facing, lattice.elements)
        cosines = np.cos(AZIMUTHS[:, None] + columns.bearings)
        seen = FORESHORTENING * np.log(np.maximum(cosines, GRAZING)) * (columns.wall > 0)
        self._visible = np.where(cosines > GRAZING, seen, -IMPOSSIBLE / 10)
        usual = np.concatenate(
            [directions, directions[:2] + np.pi / 2, [0] * (not len(directions))]
        )
        self._usual = np.unique(_nearest_azimuth(np.concatenate([usual, usual + np.pi])))
        self._usual = self._usual[self._visible[self._usual].max(axis=1) > -1]

    def walls(self, turns: Array, divide: Array, raised: bool) -> Array:
        """Each column's wall (count, 3), from the evidence on one side of the rises `divide`."""
        inside = (np.arange(BANDS)[:, None] > self.columns.band(divide)) == raised
        walls, odds, costs = self._single(inside)
        return np.asarray(walls[_best_path(odds, costs, turns)])

    def stacked_walls(self, turns: Array) -> tuple[Array, Array, Array]:
        """Each column's lower and upper wall, and the rise between them: infinite if none."""
        columns, usual = self.columns, self._usual
        walls, odds, costs = self._single(np.ones((BANDS, columns.count), bool))
        banded = np.stack(
            [self._odds(usual, np.eye(BANDS, dtype=bool)[b, :, None]) for b in range(BANDS)]
        )
        below = np.cumsum(banded, axis=0)
        # The lower wall's top is level, so its rise follows the wall's distance.
        nearness = np.maximum(np.cos(AZIMUTHS[usual, None] + columns.bearings), GRAZING)
        tops = np.tan(columns.band_borders[2:-2, None, None]) / np.median(nearness, axis=1)[:, None]
        rises = tops * nearness  # (levels, usual, count)
        bands, at = np.maximum(columns.band(rises) - 1, 0), np.arange(columns.count)
        lower = below[bands, np.arange(len(usual))[:, None], at] + self._visible[usual]
        upper = (below[-1] - below + self._visible[usual]).transpose(0, 2, 1)[bands, at]
        stacks = (lower[..., None] + upper).transpose(0, 1, 3, 2).reshape(-1, columns.count)
        path = _best_path(
            np.vstack([odds, stacks]), np.append(costs, np.full(len(stacks), STACK)), turns
        )
        stacked = path >= len(walls)
        level, low, high = np.unravel_index(
            np.maximum(path - len(walls), 0), (len(rises), *[len(usual)] * 2)
        )
        divide = np.where(stacked, rises[level, low, at], np.inf)
        return walls[np.where(stacked, usual[low], path)], walls[usual[high]], divide

    def _odds(self, azimuths: Array, inside: Array) -> Array:
        """(azimuths, count) from the evidence in the bands and columns that are `inside`."""
        inside = np.broadcast_to(inside, self._leanings.shape[:2])
        rows = inside.any(axis=1)[self._bands]
        lines = self._support[azimuths][:, rows] @ (self._shares[rows] * inside[self._bands[rows]])
        normals = np.stack([np.sin(AZIMUTHS[azimuths]), -np.cos(AZIMUTHS[azimuths])], axis=1)
        return np.asarray(lines + normals @ (self._leanings * inside[..., None]).sum(axis=0).T)

    def _single(self, inside: Array) -> tuple[Array, Array, Array]:
        """The flat walls and arcs (S, 3), their odds (S, count) and their costs (S,)."""
        bearings = self.columns.bearings
        flat = (self._odds(np.arange(len(AZIMUTHS)), inside) + self._visible).astype(np.float32)
        arcs = _arcs(bearings)
        sines = incidence_sine(*arcs.T[..., None].astype(np.float32), bearings.astype(np.float32))
        local = _nearest_azimuth(np.arcsin(np.clip(sines, -1, 1)) - bearings.astype(np.float32))
        blurred = cv2.blur(cv2.dilate(flat, np.ones((3, 1))), (1, 3))  # the arcs are a coarse grid
        curved = np.where(abs(sines) < 1, blurred[local, np.arange(len(bearings))], -IMPOSSIBLE)
        costs = np.full(len(flat) + len(arcs), CURVE)
        costs[: len(flat)], costs[self._usual] = NEW_DIRECTION, 0
        planes = np.column_stack([AZIMUTHS, np.zeros((len(AZIMUTHS), 2))])
        return np.vstack([planes, arcs]), np.vstack([flat, curved]), costs


def _nearest_azimuth(angles: Array) -> Array:
    return np.asarray(np.rint(np.degrees(angles) + 180).astype(np.int32) % len(AZIMUTHS))


def _arcs(bearings: Array) -> Array:
    """Arcs (n, 3) of all sizes and places, each anchored where it faces the camera."""
    arcs = []
    for bend in (*CONVEX_BENDS, *CONCAVE_BENDS):
        rate = abs(1 + bend)  # of the incidence's sine, by bearing
        margin = np.arcsin(min(0.8 / rate, 1))
        first, last = bearings[0] - margin, bearings[-1] + margin
        anchors = np.linspace(first, last, int((last - first) * rate / ARC_STEP) + 2)
        arcs.append(np.stack([-anchors, np.full(len(anchors), bend), anchors], axis=1))
    return np.vstack(arcs)


def _best_path(odds: Array, costs: Array, turns: Array) -> Array:
    """Viterbi's search: each column's state, where entering one costs `costs` plus `turns`."""
    odds = np.ascontiguousarray(odds.T)
    totals = odds[0] - costs
    leaders, entered = np.zeros(len(odds), int), np.zeros(odds.shape, bool)
    for column in range(1, len(odds)):
        leaders[column] = leader = totals.argmax()
        fresh = totals[leader] - turns[column] - costs
        entered[column] = fresh > totals
        totals = np.maximum(totals, fresh) + odds[column]
    path = np.full(len(odds), totals.argmax())
    for column in range(len(odds) - 1, 0, -1):
        path[column - 1] = leaders[column] if entered[column, path[column]] else path[column]
    return path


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


def _runs(starts: Array) -> list[tuple[int, int]]:
    """The runs of columns, from first to one past last, that begin where `starts` is set."""
    edges = np.unique([0, *np.flatnonzero(starts), len(starts)]).tolist()
    return list(zip(edges, edges[1:], strict=False))


def _gaps(columns: Columns, empty: Array) -> Array:
    """The columns at which a gap starts that no wall crosses: an open one, or a long one."""
    starts, hidden = np.zeros(columns.count, bool), columns.hidden()
    for first, stop in _runs(empty != np.roll(empty, 1)):
        long = columns.borders[stop] - columns.borders[first] > LONGEST_HIDDEN
        starts[first] = empty[first] and (long or hidden[first:stop].mean() < 0.7)
    return starts


def _sectors(
    walls: Array, breaks: Array, empty: Array, columns: Columns, borders: Array
) -> list[Sector]:
    """The runs of columns (count, 3) that show one wall, less the empty columns at their ends."""
    sectors: list[Sector] = []
    for first, stop in _runs(breaks | (walls != np.roll(walls, 1, axis=0)).any(axis=1)):
        filled = first + np.flatnonzero(~empty[first:stop])
        if not len(filled):
            continue
        first, stop = filled[0], filled[-1] + 1
        sector = Sector(borders[first], borders[stop], walls[first, 0])
        if bend := walls[first, 1]:  # move the arc's anchor to the sector's middle
            anchor, turn = walls[first, 2], sector.anchor - walls[first, 2]
            incidence = np.arcsin(np.clip((1 + bend) * np.sin(turn), -0.99, 0.99))
            azimuth = float(wrapped(incidence - anchor - turn))
            sector = replace(
                sector, azimuth=azimuth, bend=(1 + bend) * np.cos(turn) - np.cos(incidence)
            )
        if sectors and sectors[-1].stop == sector.start:
            left, right = columns.top[max(first - 2, 0)], columns.top[min(first + 1, stop - 1)]
            step = abs(left - right) / max(abs(left), abs(right), 0.05)
            sector = replace(sector, continues=0.93 if step < 0.12 else 0.6)
        sectors.append(sector)
    return sectors

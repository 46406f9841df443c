"""A vector file of footprints, of which only the part near the photos is read."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from pyproj import Geod, Transformer

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError
from sceneshape.core.outlines import polygons
from sceneshape.survey.habits import USUAL, Habits
from sceneshape.survey.layers import PARQUET, GdalLayer, ParquetLayer

Position = tuple[float, float]  # longitude and latitude

REACH = 250.0  # metres from a photo within which footprints are read
EARTH = Geod(ellps="WGS84")
WGS84 = "EPSG:4326"
NOWHERE = shapely.box(-2e9, -2e9, -1e9, -1e9)


def offsets(position: Position, longitudes: ArrayLike, latitudes: ArrayLike) -> Array:
    """The metres east and north (..., 2) of places from a position."""
    x0, y0, x1, y1 = np.broadcast_arrays(*position, longitudes, latitudes)
    azimuths, _, metres = EARTH.inv(x0, y0, x1, y1)
    return np.stack(
        [metres * np.sin(np.radians(azimuths)), metres * np.cos(np.radians(azimuths))], -1
    )


def displaced(position: Any, metres: ArrayLike) -> Position:
    """The inverse, for one place."""
    (x, y), (east, north) = position, np.asarray(metres)
    longitude, latitude, _ = EARTH.fwd(
        x, y, np.degrees(np.arctan2(east, north)), np.hypot(east, north)
    )
    return float(longitude), float(latitude)


@dataclass(frozen=True, eq=False)
class Nearby:
    """The footprints round a photo, in metres east and north of its stated position."""

    position: Position
    ids: list[str]
    shapes: Array
    key: str = ""  # of these, and of the code
    habits: Habits = USUAL  # of the survey, once they are known
    believed: bool | None = None  # whether the survey's join takes the photo, once that is known


@dataclass(frozen=True, eq=False)
class Footprints:
    """In the order of their file, and in its map frame."""

    file: FootprintFile
    ids: list[Any]
    shapes: Array  # valid multipolygons
    attributes: dict[str, Array]  # the file's own columns, each a masked array
    dropped: int  # features that may be near the photos, and whose geometry has no area

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    def near(self, position: Position) -> Array:
        """The rows of those round a position, in order."""
        return np.sort(self._tree.query(self.file.surroundings([position])[0]))

    def around(self, rows: Array, position: Position) -> Nearby:
        def local(xy: Array) -> Array:
            return offsets(position, *self.file.to_degrees.transform(xy[:, 0], xy[:, 1]))

        ids = [str(self.ids[row]) for row in rows]
        return Nearby(position, ids, shapely.transform(self.shapes[rows], local))

    def key(self, rows: Array) -> str:
        """It changes when any of these does."""
        names = ascii([self.file.crs.srs, *(self.ids[row] for row in rows)]).encode()
        return hashlib.sha256(b"".join([names, *shapely.to_wkb(self.shapes[rows])])).hexdigest()


class FootprintFile:
    """Opening it checks all that can be known without the photos."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._last: tuple[set[Position], Footprints] | None = None
        if not path.exists():
            raise InputError(f"{path}: no such file")
        self.layer = (
            ParquetLayer(self.path) if path.suffix.lower() in PARQUET else GdalLayer(self.path)
        )
        if not self.layer.count:
            raise InputError(f"{path.name} holds no footprints")
        self.bounds, crs = self.layer.bounds, self.layer.crs and self.layer.crs.to_2d()
        if not crs or not crs.geodetic_crs or crs.name.startswith("Undefined"):
            raise InputError(
                f"{path.name} has no map frame (CRS): give it its own, as with the .prj file of a"
                " shapefile or with `ogr2ogr -a_srs EPSG:...`"
            )
        self.crs = crs
        if crs.is_geographic and self.bounds and max(map(abs, self.bounds)) > 360:
            raise InputError(
                f"{path.name} names no map frame (CRS) or the wrong one: it is read as degrees,"
                " which its coordinates are not. Give it its own with `ogr2ogr -a_srs EPSG:...`"
            )
        self.to_degrees = Transformer.from_crs(self.crs, WGS84, always_xy=True)

    def read(self, positions: list[Position]) -> Footprints:
        """The footprints near any of these. A file is slow to read, so the last answer is kept."""
        if self._last is None or self._last[0] != set(positions):
            self._last = set(positions), self._read(positions)
        return self._last[1]

    def _read(self, positions: list[Position]) -> Footprints:
        boxes = self.surroundings(positions)
        mask = shapely.union_all(boxes[~shapely.is_missing(boxes)])
        fids, shapes, columns = self.layer.read(mask if mask.area else NOWHERE)
        missing = shapely.is_missing(shapes)
        repaired = ~shapely.is_valid(shapes)
        shapes[repaired] = shapely.make_valid(shapes[repaired], method="structure")
        mixed = shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON
        shapes[mixed] = [polygons(shape) for shape in shapes[mixed]]
        rows = np.argsort(fids, kind="stable")
        rows = rows[shapely.area(shapes[rows]) > 0]
        if positions and not len(rows):
            raise self._no_overlap(positions, found=int((~missing).sum()))
        attributes = {name: column[rows] for name, column in columns.items()}
        dropped = len(fids) - len(rows) + self.layer.shapeless()
        return Footprints(
            self, self._ids(fids[rows], attributes), shapes[rows], attributes, dropped
        )

    def surroundings(self, positions: list[Position]) -> Array:
        """A box in the file's frame round each position, or None where it has no such place."""
        x, y = np.reshape(positions, (-1, 2)).repeat(8, axis=0).T
        azimuths = np.tile(np.arange(8) * 45.0, len(positions))
        ring = EARTH.fwd(x, y, azimuths, np.full(len(azimuths), REACH))[:2]
        points = np.reshape(self.to_degrees.transform(*ring, direction="INVERSE"), (2, -1, 8))
        points[~np.isfinite(points)] = np.nan
        return np.asarray(shapely.box(*points.min(axis=2), *points.max(axis=2)))

    def _ids(self, fids: Array, attributes: dict[str, Array]) -> list[Any]:
        """The attribute ``id``, and where that is missing the row's number from 0."""
        if self.layer.fids_are_ids:
            return list(fids.tolist())
        column = next((own for name, own in attributes.items() if name.lower() == "id"), None)
        ids = [None] * len(fids) if column is None else attributes.get("id", column).tolist()
        if None not in ids:
            return ids
        numbers = self.layer.row_numbers(fids).tolist()
        kind = str if any(isinstance(id, str) for id in ids) else int
        return [kind(n) if id is None else id for id, n in zip(ids, numbers, strict=True)]

    def _no_overlap(self, positions: list[Position], found: int = 0) -> InputError:
        name, (longitude, latitude) = self.path.name, positions[0]
        if found:
            return InputError(f"{name} holds no polygons near the photos")
        x0, y0, x1, y1 = self.bounds or (0, 0, 0, 0)
        extent = shapely.box(x0, y0, x1, y1)
        if not shapely.intersects(extent, boxes := self.surroundings(positions)).any():
            turned = self.surroundings([(y, x) for x, y in positions if abs(x) <= 90])
            if shapely.intersects(shapely.box(y0, x0, y1, x1), boxes).any():
                return InputError(
                    f"{name} meets the photos only with its axes swapped: x must be the longitude"
                    " or easting. If that is so, the photos' latitude and longitude are swapped"
                )
            if shapely.intersects(extent, turned).any():
                return InputError(
                    f"{name} meets the photos only with their latitude and longitude swapped"
                )
        x, y = self.to_degrees.transform((x0 + x1) / 2, (y0 + y1) / 2)
        return InputError(
            f"{name} does not overlap the photos: no footprint is within {REACH:.0f} m of any."
            f" One photo is at latitude {latitude:.4f}, longitude {longitude:.4f}, and the file's"
            f" middle at {y:.4f}, {x:.4f}"
        )

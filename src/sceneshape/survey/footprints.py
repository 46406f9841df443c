"""A vector file of footprints, of which only the part near the photos is read."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyproj import CRS, Geod, Transformer

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError
from sceneshape.core.outlines import polygons

Position = tuple[float, float]  # longitude and latitude

REACH = 250.0  # metres from a photo within which footprints are read
EARTH = Geod(ellps="WGS84")
WGS84 = "EPSG:4326"


@dataclass(frozen=True, eq=False)
class Footprints:
    """In the order of their file, and in its map frame."""

    file: FootprintFile
    ids: list[Any]
    shapes: Array  # valid multipolygons
    attributes: dict[str, Array]  # the file's own columns, each a masked array

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    def near(self, position: Position) -> Array:
        """The rows of those round a position, in order."""
        return np.sort(self._tree.query(self.file.surroundings([position])[0]))

    def around(self, rows: Array, position: Position) -> Array:
        """Some of them in metres east and north of a position."""

        def local(xy: Array) -> Array:
            degrees = self.file.to_degrees.transform(xy[:, 0], xy[:, 1])
            x, y = np.full((len(xy), 2), position).T
            azimuth, _, metres = EARTH.inv(x, y, *degrees)
            azimuth = np.radians(azimuth)
            return np.column_stack([metres * np.sin(azimuth), metres * np.cos(azimuth)])

        return np.asarray(shapely.transform(self.shapes[rows], local))


class FootprintFile:
    """Opening it checks all that can be known without the photos."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        if not path.exists():
            raise InputError(f"{path}: no such file")
        with self._reading():
            self.layer = self._choose_layer(pyogrio.list_layers(self.path).tolist())
            self.info = pyogrio.read_info(self.path, layer=self.layer, force_total_bounds=True)
        if not self.info["features"]:
            raise InputError(f"{path.name} holds no footprints")
        self.bounds = self.info["total_bounds"]
        crs = CRS(self.info["crs"]).to_2d() if self.info["crs"] else None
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

    def check_overlap(self, positions: Iterable[Position]) -> None:
        """Refuse photos that all lie off the file's extent. It stops at the first that does not."""
        if not self.bounds:
            return
        extent, seen = shapely.box(*self.bounds), []
        for position in positions:
            if extent.intersects(self.surroundings([position])[0]):
                return
            seen.append(position)
        if seen:
            raise self._no_overlap(seen)

    def read(self, positions: list[Position]) -> Footprints:
        """The footprints near any of these."""
        boxes = self.surroundings(positions)
        mask = shapely.union_all(boxes[~shapely.is_missing(boxes)])
        where = "building IS NOT NULL" if self.info["driver"] == "OSM" else None
        with self._reading():
            meta, fids, geometry, columns = pyogrio.raw.read(
                self.path,
                layer=self.layer,
                mask=mask if mask.area else shapely.box(-2e9, -2e9, -1e9, -1e9),
                where=where,
                force_2d=True,
                return_fids=True,
                datetime_as_string=True,
            )
            shapes = shapely.from_wkb(geometry, on_invalid="fix")
        repaired = ~shapely.is_valid(shapes)
        shapes[repaired] = shapely.make_valid(shapes[repaired], method="structure")
        mixed = shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON
        shapes[mixed] = [polygons(shape) for shape in shapes[mixed]]
        rows = np.argsort(fids, kind="stable")
        rows = rows[shapely.area(shapes[rows]) > 0]
        if positions and not len(rows):
            raise self._no_overlap(positions, found=len(fids))
        attributes = {
            str(name): _masked(column[rows], dtype)
            for name, column, dtype in zip(meta["fields"], columns, meta["dtypes"], strict=True)
        }
        return Footprints(self, self._ids(fids[rows], attributes), shapes[rows], attributes)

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
        if self.info["fid_column"].lower() == "id" or self.info["driver"] == "OSM":
            return list(fids.tolist())
        column = next((own for name, own in attributes.items() if name.lower() == "id"), None)
        ids = [None] * len(fids) if column is None else attributes.get("id", column).tolist()
        if None not in ids:
            return ids
        with self._reading():
            nothing: dict[str, Any] = {"columns": [], "read_geometry": False}
            every = pyogrio.raw.read(self.path, layer=self.layer, return_fids=True, **nothing)[1]
        order = np.argsort(every)
        numbers = order[np.searchsorted(every, fids, sorter=order)].tolist()
        kind = str if any(isinstance(id, str) for id in ids) else int
        return [kind(n) if id is None else id for id, n in zip(ids, numbers, strict=True)]

    def _choose_layer(self, layers: list[list[str]]) -> str:
        """The one that can hold polygons, or among several the one that is named for buildings."""
        others = ("Point", "Line")
        names = [name for name, kind in layers if kind and not any(k in kind for k in others)]
        names = [name for name in names if name != "other_relations"]  # of OpenStreetMap
        named = [n for n in names if any(word in n.lower() for word in ("building", "footprint"))]
        if not names:
            raise InputError(f"{self.path.name} holds no polygons")
        if len(named or names) > 1:
            raise InputError(
                f"{self.path.name} has the layers {', '.join(names)}: save the footprints alone,"
                " as with `ogr2ogr footprints.gpkg FILE LAYER`"
            )
        return (named or names)[0]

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

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """GDAL warns of open rings and repeated ids, which are ordinary input."""
        errors = pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeError
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except errors as error:
            cause = str(error).replace(str(self.path), self.path.name).partition(";")[0]
            raise InputError(
                f"{self.path.name} cannot be read as a vector file: {cause}"
            ) from error


def _masked(column: Array, dtype: str) -> Array:
    """A column with its empty cells masked. Integers with gaps arrive as floats."""
    if column.dtype.kind == "O":
        cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in column]
        text = [cell if cell is None else str(cell) for cell in cells]
        return np.ma.masked_array(np.array(text, object), [cell is None for cell in cells])
    empty = ~np.isfinite(column) if column.dtype.kind == "f" else np.zeros(len(column), bool)
    return np.ma.masked_array(np.where(empty, 0, column).astype(dtype), empty)

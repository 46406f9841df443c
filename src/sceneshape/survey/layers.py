"""A layer of polygons in a file: any that GDAL reads, or GeoParquet, which pyogrio's GDAL lacks."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError

PARQUET = (".parquet", ".geoparquet")
BATCH = 20_000  # rows of a Parquet file that are in memory at once
MOST_SEARCHED = 100_000  # features, for those without geometry: it takes one more pass

Features = tuple[Array, Array, dict[str, Array]]  # their ids in the file, shapes, masked columns


class GdalLayer:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path):
            self._name = self._choose_layer(pyogrio.list_layers(path).tolist())
            info = pyogrio.read_info(path, layer=self._name, force_total_bounds=True)
        self.count, self.bounds = info["features"], info["total_bounds"]
        self.crs = CRS(info["crs"]) if info["crs"] else None
        self._where = "building IS NOT NULL" if info["driver"] == "OSM" else None
        self.fids_are_ids = info["fid_column"].lower() == "id" or info["driver"] == "OSM"
        # GDAL makes a GeoJSON feature's integer id its fid, and a string its attribute.
        self.fids_are_ids |= info["driver"].startswith("GeoJSON") and not any(
            name.lower() == "id" for name in info["fields"]
        )

    def read(self, mask: shapely.Geometry) -> Features:
        with _reading(self.path):
            meta, fids, geometry, columns = pyogrio.raw.read(
                self.path,
                layer=self._name,
                mask=mask,
                where=self._where,
                force_2d=True,
                return_fids=True,
                datetime_as_string=True,
            )
            shapes = shapely.from_wkb(geometry, on_invalid="fix")
        columns = map(_masked, columns, meta["dtypes"])
        return fids, shapes, dict(zip(map(str, meta["fields"]), columns, strict=True))

    def row_numbers(self, fids: Array) -> Array:
        nothing: dict[str, Any] = {"columns": [], "read_geometry": False}
        with _reading(self.path):
            every = pyogrio.raw.read(self.path, layer=self._name, return_fids=True, **nothing)[1]
        order = np.argsort(every)
        return np.asarray(order[np.searchsorted(every, fids, sorter=order)])

    def shapeless(self) -> int:
        """How many features have no geometry that can be read. A large file is not searched."""
        if not 0 < self.count <= MOST_SEARCHED:
            return 0
        with _reading(self.path):
            geometry = pyogrio.raw.read(self.path, layer=self._name, columns=[])[2]
        return sum(own is None for own in geometry)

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


class ParquetLayer:
    fids_are_ids = False

    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        self.path = path
        with _reading(path, OSError, ValueError, CRSError):
            stored = parquet.read_metadata(path)
            geo = json.loads((stored.metadata or {}).get(b"geo", "{}"))
            self._geometries, self._column = geo.get("columns", {}), geo.get("primary_column")
            own = self._geometries.get(self._column, {})
            crs = own.get("crs", "OGC:CRS84")
            self.count, self.crs = stored.num_rows, CRS(crs) if crs else None
        if own.get("encoding") != "WKB":
            raise InputError(f"{path.name} is not GeoParquet with its geometries as WKB")
        corners = np.reshape(own.get("bbox", []), (2, -1))
        self.bounds = tuple(corners[:, :2].ravel().tolist())

    def read(self, mask: shapely.Geometry) -> Features:
        import pyarrow
        from pyarrow import parquet

        shapely.prepare(mask)
        near, shapes, batches = [], [], []
        with _reading(self.path, OSError, ValueError), parquet.ParquetFile(self.path) as file:
            for batch in file.iter_batches(BATCH):
                own = shapely.from_wkb(batch[self._column].to_pylist(), on_invalid="fix")
                near.append(
                    shapely.intersects(mask, shapely.envelope(own)) | shapely.is_missing(own)
                )
                shapes.append(shapely.force_2d(own[near[-1]]))
                batches.append(batch.filter(near[-1]))
        table, columns = pyarrow.Table.from_batches(batches), dict[str, Array]()
        for name in (name for name in table.column_names if name not in self._geometries):
            cells, kind = table[name].to_pylist(), table[name].type
            plain = (
                kind == pyarrow.bool_()
                or pyarrow.types.is_integer(kind)
                or pyarrow.types.is_floating(kind)
            )
            empty = [cell is None or cell != cell for cell in cells]
            if plain:
                values = np.array(
                    [cell or 0 for cell in cells],
                    np.result_type(*{type(cell) for cell in cells if cell is not None}, bool),
                )
            else:
                values = np.array([cell if cell is None else str(cell) for cell in cells], object)
            columns[name] = np.ma.masked_array(values, empty)
        return np.flatnonzero(np.concatenate(near)), np.concatenate(shapes), columns

    def row_numbers(self, fids: Array) -> Array:
        return fids

    def shapeless(self) -> int:
        """None beyond those that `read` returns."""
        return 0


@contextmanager
def _reading(path: Path, *others: type[Exception]) -> Iterator[None]:
    """GDAL warns of open rings and repeated ids, which are ordinary input."""
    errors = pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, UnicodeError, *others
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except errors as error:
        cause = str(error).replace(str(path), path.name).partition(";")[0]
        raise InputError(f"{path.name} cannot be read as a vector file: {cause}") from error


def _masked(column: Array, dtype: str) -> Array:
    """A column with its empty cells masked. Integers with gaps arrive as floats."""
    if column.dtype.kind == "O":
        cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in column]
        text = [cell if cell is None else str(cell) for cell in cells]
        return np.ma.masked_array(np.array(text, object), [cell is None for cell in cells])
    empty = ~np.isfinite(column) if column.dtype.kind == "f" else np.zeros(len(column), bool)
    return np.ma.masked_array(np.where(empty, 0, column).astype(dtype), empty)

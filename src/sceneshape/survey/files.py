"""``buildings.csv``, ``.gpkg`` and ``.city.json``, and ``cameras.csv``."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyproj import CRS, Proj, Transformer

from sceneshape.core.map_frame import utm_epsg
from sceneshape.core.pose import Similarity
from sceneshape.exports import Files
from sceneshape.exports.cityjson import CityModel
from sceneshape.exports.table import csv_bytes
from sceneshape.survey.join import Join
from sceneshape.survey.solids import surveyed_building
from sceneshape.survey.tables import (
    BUILDING_COLUMNS,
    Table,
    building_table,
    camera_table,
    own_columns,
)

TRUE_SCALE = 0.01  # the most that a map frame may stretch lengths, for solids to stand in it
POLAR = {True: 32661, False: 32761}  # the frames beyond UTM, by whether it is the north


def survey_files(join: Join) -> Files:
    buildings, cameras = building_table(join), camera_table(join)
    return {
        "buildings.csv": csv_bytes(_rows(buildings), list(buildings)),
        "buildings.gpkg": _geopackage(join, buildings),
        "buildings.city.json": _city_model(join, buildings),
        "cameras.csv": csv_bytes(_rows(cameras), list(cameras)),
    }


def _rows(table: Table) -> Iterator[dict[str, Any]]:
    return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))


def _geopackage(join: Join, table: Table) -> bytes:
    """The footprints as they are in their own map frame."""
    footprints = join.footprints
    types: dict[str, Any] = {"id": type(next(iter(table["id"]), 0))} | BUILDING_COLUMNS
    types |= {name: footprints.attributes[own].dtype for name, own in own_columns(join).items()}
    columns, masks = [], []
    for name, cells in table.items():
        kind = object if types[name] is str else types[name]
        text = kind == np.dtype(object)
        empty = np.array([cell is None for cell in cells], bool)
        cells = [_storable(c) if isinstance(c, str) else c if text else c or 0 for c in cells]
        columns.append(np.array(cells, kind))
        masks.append(None if text else empty)
    file = BytesIO()
    pyogrio.raw.write(
        file,
        shapely.to_wkb(footprints.shapes[list(join.buildings)]),
        columns,
        list(table),
        field_mask=masks,
        layer="buildings",
        driver="GPKG",
        geometry_type="MultiPolygon",
        crs=footprints.file.crs.to_wkt(),
        promote_to_multi=True,
        dataset_options={"VERSION": "1.3"},  # older GIS programs warn of 1.4
    )
    return file.getvalue()


def _storable(text: str) -> str:
    """A file's name may hold bytes that are no Unicode."""
    return text.encode(errors="replace").decode()


def _city_model(join: Join, table: Table) -> bytes:
    file, shapes = join.footprints.file, join.footprints.shapes[list(join.buildings)]
    if not len(shapes):
        return CityModel(None).encode("buildings")
    middles = shapely.get_coordinates(shapely.centroid(shapes))
    longitudes, latitudes = file.to_degrees.transform(*middles.T)
    middle = np.argsort(longitudes)[len(shapes) // 2]
    epsg = _metric_frame(file.crs, float(longitudes[middle]), float(latitudes[middle]))
    to_map = Transformer.from_crs(file.crs, epsg, always_xy=True).transform
    shapes = shapely.transform(shapes, to_map, interleaved=False)
    norths = np.radians(Proj(epsg).get_factors(longitudes, latitudes).meridian_convergence)
    city = CityModel(epsg, level_of_detail="2")
    for number, (row, merged) in enumerate(zip(_rows(table), join.buildings.values(), strict=True)):
        origin = np.array(shapes[number].bounds[:2])
        local = shapely.transform(shapes[number], lambda xy, origin=origin: xy - origin)
        name = str(row["id"])
        while name in city.objects:
            name += f"-{number}"
        cells = {k: _storable(v) if isinstance(v, str) else v for k, v in row.items()}
        building = surveyed_building(local, merged, float(norths[number]))
        city.add(name, building, cells, Similarity(shift=np.append(origin, 0)))
    return city.encode("buildings")


def _metric_frame(crs: CRS, longitude: float, latitude: float) -> int:
    """The footprints' own frame if it is in true metres, and else the place's UTM zone."""
    if crs.is_projected and crs.axis_info[0].unit_name == "metre" and (own := crs.to_epsg()):
        stretch = Proj(own).get_factors(longitude, latitude).areal_scale
        if abs(np.sqrt(stretch) - 1) < TRUE_SCALE:
            return own
    return utm_epsg(latitude, longitude) or POLAR[latitude > 0]

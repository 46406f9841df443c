"""A join as tables: a row for each building, and one for each photo."""

from __future__ import annotations

from typing import Any

import numpy as np

from sceneshape.survey.footprints import displaced
from sceneshape.survey.join import Join, PlacedPhoto
from sceneshape.survey.merging import SIDES, Estimate, Merged

Table = dict[str, list[Any]]  # by column; None is an empty cell

RATIOS = ("window_to_wall", *(f"window_to_wall_{side}" for side in SIDES))
BUILDING_COLUMNS: dict[str, type] = {
    **{"usable": bool, "reason": str, "height_m": float, "height_sigma_m": float},
    **{"storeys": int, "roof": str, "window_to_wall": float, "photos": int},
    **{"height_spread_m": float, "ridge_m": float, "storeys_sigma": float, "storeys_spread": float},
    **{"storeys_evidence": str, "roof_evidence": str, "roof_agreement": float},
    **{
        f"{ratio}{part}": int if part == "_photos" else float
        for ratio in RATIOS
        for part in ("", "_sigma", "_photos", "_spread")
    },
    "photo_names": str,
}
CAMERA_COLUMNS = """
    photo joined reason buildings latitude longitude heading_deg position_sigma_m heading_sigma_deg
    moved_m turned_deg scale
""".split()  # noqa: SIM905
RESERVED = ("id", "fid", "geom", "geometry")  # of the GeoPackage and of geopandas


def building_table(join: Join) -> Table:
    """The footprints' own columns come last. A name that is taken gains ``footprint_``."""
    rows, footprints = list(join.buildings), join.footprints
    cells = [_building(merged) for merged in join.buildings.values()]
    table: Table = {"id": [footprints.ids[row] for row in rows]}
    table |= {name: [_rounded(own.get(name)) for own in cells] for name in BUILDING_COLUMNS}
    return table | {
        name: footprints.attributes[own][rows].tolist() for name, own in own_columns(join).items()
    }


def own_columns(join: Join) -> dict[str, str]:
    """The footprints' column for each name in the table."""
    names: dict[str, str] = {}
    for own in join.footprints.attributes:
        name = own
        while name.lower() in {*RESERVED, *BUILDING_COLUMNS, *map(str.lower, names)}:
            name = f"footprint_{name}"
        if own.lower() != "id" or name != f"footprint_{own}" or _differs(join, own):
            names[name] = own
    return names


def camera_table(join: Join) -> Table:
    cells = [_camera(photo) for photo in join.photos]
    return {name: [own.get(name) for own in cells] for name in CAMERA_COLUMNS}


def _differs(join: Join, column: str) -> bool:
    cells = zip(join.footprints.attributes[column].tolist(), join.footprints.ids, strict=True)
    return any(cell not in (None, id) for cell, id in cells)


def _rounded(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value


def _building(merged: Merged) -> dict[str, object]:
    row: dict[str, object] = {"usable": merged.reason == "ok", "reason": merged.reason}
    row |= {"photos": len(merged.photos), "photo_names": "; ".join(merged.photos)}
    if merged.height and merged.storeys and merged.roof:
        row |= {
            "height_m": merged.height.value,
            "height_sigma_m": merged.height.sigma,
            "height_spread_m": merged.height.spread,
            "ridge_m": merged.height.value + merged.roof.rise,
            "storeys": int(merged.storeys.value),
            "storeys_sigma": merged.storeys.sigma,
            "storeys_spread": merged.storeys.spread,
            "storeys_evidence": "measured" if merged.storeys_counted else "inferred",
            "roof": merged.roof.roof.kind,
            "roof_evidence": merged.roof.roof.evidence.name.lower(),
            "roof_agreement": merged.roof_agreement,
        }
    estimates = merged.window_to_wall, *map(merged.sides.get, SIDES)
    for name, estimate in zip(RATIOS, estimates, strict=True):
        if estimate:
            names = name, *(f"{name}_{part}" for part in Estimate._fields[1:])
            row |= dict(zip(names, estimate, strict=True))
    return row


def _camera(photo: PlacedPhoto) -> dict[str, object]:
    row: dict[str, object] = {"photo": photo.name, "joined": photo.reason == "ok"}
    row |= {"reason": photo.reason, "buildings": len({r.footprint for r in photo.joined.readings})}
    if photo.reason != "ok":
        return row
    place, joined = photo.place, photo.joined
    moved = float(np.hypot(joined.east, joined.north))
    longitude, latitude = displaced((place.longitude, place.latitude), (joined.east, joined.north))
    figures = {
        "heading_deg": ((place.heading_deg or 0) + joined.turn_deg) % 360,
        "position_sigma_m": joined.position_sigma,
        "heading_sigma_deg": joined.turn_sigma_deg,
        "moved_m": moved,
        "turned_deg": None if place.heading_deg is None else joined.turn_deg,
        "scale": float(np.mean(joined.scales)),
    }
    row |= {"latitude": round(latitude, 7), "longitude": round(longitude, 7)}
    return row | {name: _rounded(value) for name, value in figures.items()}

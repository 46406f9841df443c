"""Buildings as CityJSON 2.0: solids whose faces are walls, roofs, windows and doors."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.pose import Similarity
from sceneshape.derived.project import NO_BUILDING, Project
from sceneshape.derived.quantities import opening_types
from sceneshape.derived.solid.building import installation_solids
from sceneshape.derived.solid.polygons import Shell, building_shells, shells_of
from sceneshape.derived.solid.shell import SolidFace
from sceneshape.exports import Files
from sceneshape.model.building import Building

Record = dict[str, Any]

STEP = 0.001  # metres: vertices are whole multiples of this


def cityjson_files(project: Project) -> Files:
    placed = project.placement
    city = CityModel(placed.epsg if placed else None)
    for building in project.site.buildings:
        attributes = _attributes(building) | {"scale_sigma": round(project.scale_sigma, 4)}
        city.add(f"building-{building.id}", building, attributes, placed.to_map if placed else None)
    return {"scene.city.json": city.encode(project.title)}


class CityModel:
    def __init__(self, epsg: int | None, level_of_detail: str = "3") -> None:
        self.epsg, self.level_of_detail = epsg, level_of_detail
        self.objects: dict[str, Record] = {}
        self.vertices: dict[tuple[int, ...], int] = {}

    def add(
        self,
        name: str,
        building: Building | None,
        attributes: Mapping[str, object],
        to_map: Similarity | None = None,
    ) -> None:
        """Blocks that do not touch are parts of it. Balconies and dormers are installations."""
        move = to_map or Similarity()
        self.objects[name] = {"type": "Building", "attributes": dict(attributes)}
        if building is None:
            return
        vertices, pieces = building_shells(building)
        shells = [self._solid(building, move.points(vertices), piece) for piece in pieces]
        children = [("BuildingPart", shell) for shell in shells if len(shells) > 1]
        if len(shells) == 1:
            self.objects[name]["geometry"] = shells
        for solid in installation_solids(building):
            for piece in shells_of(solid):
                shell = self._solid(building, move.points(solid.vertices), piece)
                children.append(("BuildingInstallation", shell))
        for number, (kind, shell) in enumerate(children):
            child = f"{name}-{kind.removeprefix('Building').lower()}-{number}"
            self.objects[child] = {"type": kind, "parents": [name], "geometry": [shell]}
            self.objects[name].setdefault("children", []).append(child)

    def encode(self, title: str) -> bytes:
        vertices = np.array(list(self.vertices), np.int64).reshape(-1, 3)
        metadata: Record = {"title": title if self.objects else f"{title}: {NO_BUILDING}"}
        if self.epsg:
            metadata["referenceSystem"] = f"https://www.opengis.net/def/crs/EPSG/0/{self.epsg}"
        low = vertices.min(axis=0) if self.vertices else np.zeros(3, int)
        if self.vertices:
            extent = np.r_[low, vertices.max(axis=0)] * STEP
            metadata["geographicalExtent"] = extent.round(3).tolist()
        document = {
            "type": "CityJSON",
            "version": "2.0",
            "transform": {"scale": [STEP] * 3, "translate": (low * STEP).round(3).tolist()},
            "metadata": metadata,
            "CityObjects": self.objects,
            "vertices": (vertices - low).tolist(),
        }
        return json.dumps(
            document, separators=(",", ":"), allow_nan=False, ensure_ascii=False
        ).encode()

    def _solid(self, building: Building, vertices: Array, faces: Shell) -> Record:
        points = np.rint(vertices / STEP).astype(np.int64).tolist()
        shell = [[[self._row(tuple(points[i])) for i in ring] for ring in f.rings] for f in faces]
        return {
            "type": "Solid",
            "lod": self.level_of_detail,
            "boundaries": [shell],
            "semantics": _semantics(building, faces),
        }

    def _row(self, point: tuple[int, ...]) -> int:
        return self.vertices.setdefault(point, len(self.vertices))


def _attributes(building: Building) -> Record:
    block = building.blocks[0]
    return {
        "usable": building.usable,
        "reason": building.reason,
        "height_m": round(building.height_m, 3),
        "height_sigma_m": round(building.height_sigma_m, 3),
        "height_evidence": block.eaves_evidence.name.lower(),
        "ridge_m": round(building.ridge_m, 3),
        "storeys": building.storeys,
        "roof": building.roof,
    } | ({} if building.footprint_id is None else {"footprint_id": building.footprint_id})


def _semantics(building: Building, faces: Iterable[SolidFace]) -> Record:
    """One semantic surface for each wall, roof, floor and opening. Reveals are of their wall."""
    evidence = {wall.id: wall.evidence for wall in building.walls}
    evidence |= {block.roof.id: block.roof.evidence for block in building.blocks}
    openings = {opening.id: opening for opening in building.openings}
    raised = {block.roof.id for block in building.blocks if block.base > 0.5}
    surfaces: list[Record] = []
    rows: dict[tuple[str, int], int] = {}

    def row(kind: str, id: int, **attributes: object) -> int:
        if (kind, id) not in rows:
            rows[kind, id] = len(surfaces)
            surfaces.append({"type": kind, "id": id, **attributes})
        return rows[kind, id]

    values = []
    for (kind, id, part), normal, _ in faces:
        known = evidence[id].name.lower()
        if kind in ("balcony", "dormer"):
            top = "RoofSurface" if kind == "dormer" else "OuterFloorSurface"
            name = ("OuterCeilingSurface", "WallSurface", top)[round(normal[2]) + 1]
            values.append(row(name, id))
        elif kind == "floor":
            values.append(row("OuterCeilingSurface" if id in raised else "GroundSurface", id))
        elif kind in ("window", "door") and part is not None:
            opening, wall = openings[part], row("WallSurface", id, evidence=known)
            own = {"evidence": opening.evidence.name.lower(), "cut": opening.cut, "parent": wall}
            values.append(row(kind.title(), part, mark=opening_types(building)[part].mark, **own))
            if values[-1] not in surfaces[wall].setdefault("children", []):
                surfaces[wall]["children"].append(values[-1])
        else:
            name = "RoofSurface" if kind == "roof" else "WallSurface"
            values.append(row(name, id, evidence=known))
    return {"surfaces": surfaces, "values": [values]}

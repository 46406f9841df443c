"""Buildings as IFC4: storeys, walls with openings, windows and doors of their types, and roofs."""

from __future__ import annotations

import hashlib
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import ifcopenshell
import ifcopenshell.guid
import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.derived.project import NO_BUILDING, Project
from sceneshape.derived.quantities import opening_types, plain_solid, wall_areas
from sceneshape.derived.solid.building import installation_solids
from sceneshape.exports import Files
from sceneshape.exports.ifc_geometry import Entity, Geometry
from sceneshape.model.block import SAME_POINT, Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Opening
from sceneshape.model.wall import Wall

# Thicknesses in metres. No photo shows them.
WALL, SLAB, COVERING, PANE = 0.3, 0.2, 0.05, 0.05
CLEARANCE = 0.05  # metres by which a void reaches out of its wall
PROUD = 0.02  # metres by which a dormer's pane stands before the back of its recess
UNITS = {"LENGTH": "METRE", "AREA": "SQUARE_METRE", "VOLUME": "CUBIC_METRE", "PLANEANGLE": "RADIAN"}
VALUES = {bool: "IfcBoolean", int: "IfcInteger", float: "IfcReal", str: "IfcText"}
ROOFS = {"cone": "PAVILION_ROOF"}  # the others have our names
LONGEST_NAME = 255


def ifc_files(project: Project) -> Files:
    model = _Model(project)
    buildings = [_Builder(model, building).add() for building in project.site.buildings]
    model.aggregate(model.site, buildings)
    return {"scene.ifc": model.file.to_string().encode()}


class _Model:
    """The file with its project and site. The same project gives the same GlobalIds."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.file: Any = ifcopenshell.file(schema="IFC4")
        self.file.header.file_name.name = "scene.ifc"
        self.file.header.file_name.originating_system = "sceneshape"
        self.file.header.file_description.description = ("ViewDefinition [DesignTransferView]",)
        self.new = self.file.create_entity
        self.geometry = Geometry(self.file, project.turn_to_north)
        self.seed = hashlib.md5(project.title.encode(), usedforsecurity=False)
        for building in project.site.buildings:
            self.seed.update(building.footprint.wkb + np.float64(building.height_m).tobytes())
        units = [self.new("IfcSIUnit", None, f"{k}UNIT", None, name) for k, name in UNITS.items()]
        root = self.root(
            "IfcProject",
            project.title[:LONGEST_NAME],
            Description=project.scale_note if project.site.buildings else NO_BUILDING,
            RepresentationContexts=[self.geometry.context],
            UnitsInContext=self.new("IfcUnitAssignment", units),
        )
        self.site = self.root("IfcSite", "Site", ObjectPlacement=self.geometry.placement(None))
        self.aggregate(root, [self.site])

    def root(self, kind: str, name: str | None = None, **attributes: object) -> Entity:
        self.seed.update(kind.encode())
        id = ifcopenshell.guid.compress(self.seed.hexdigest())
        return self.new(kind, GlobalId=id, Name=name, **attributes)

    def aggregate(self, whole: Entity, parts: Sequence[Entity]) -> None:
        if parts:
            self.root("IfcRelAggregates", RelatingObject=whole, RelatedObjects=parts)

    def describe(self, product: Entity, name: str = "sceneshape", /, **values: object) -> None:
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        properties = [
            self.new("IfcPropertySingleValue", key, None, self.new(VALUES[type(value)], value))
            for key, value in plain.items()
            if value is not None
        ]
        self.define(product, self.root("IfcPropertySet", name, HasProperties=properties))

    def define(self, product: Entity, definition: Entity) -> None:
        self.root(
            "IfcRelDefinesByProperties",
            RelatedObjects=[product],
            RelatingPropertyDefinition=definition,
        )


class _Builder:
    """Adds one building. Its frame is the world's, raised to the building's foot."""

    def __init__(self, model: _Model, building: Building) -> None:
        self.model, self.building, self.geometry = model, building, model.geometry
        self.levels = building.levels or (0.0,)
        place = self.geometry.placement(model.site, (0, 0, building.foot))
        self.entity = model.root("IfcBuilding", f"building-{building.id}", ObjectPlacement=place)
        self.storeys = [
            model.root(
                "IfcBuildingStorey",
                f"Floor {number}" if number else "Ground floor",
                ObjectPlacement=self.geometry.placement(self.entity, (0, 0, level)),
                Elevation=float(level),
            )
            for number, level in enumerate(self.levels)
        ]
        self.contents: dict[int, list[Entity]] = defaultdict(list)
        self.typed: dict[tuple[str, str], list[Entity]] = defaultdict(list)

    def add(self) -> Entity:
        model, building = self.model, self.building
        model.describe(self.entity, "Pset_BuildingCommon", NumberOfStoreys=len(self.levels))
        model.describe(
            self.entity,
            Usable=building.usable,
            Reason=building.reason,
            Height=float(building.height_m),
            HeightSigma=float(building.height_sigma_m),
            HeightEvidence=building.blocks[0].eaves_evidence.name.lower(),
            StoreysEvidence=building.storeys_evidence.name.lower(),
            ScaleSigma=float(model.project.scale_sigma),
        )
        for block in building.blocks:
            for wall in block.walls:
                self._wall(block, wall)
            self._roof(block)
        self._floors()
        self._installations()
        model.aggregate(self.entity, self.storeys)
        for storey, elements in self.contents.items():
            contained = {"RelatedElements": elements, "RelatingStructure": self.storeys[storey]}
            model.root("IfcRelContainedInSpatialStructure", **contained)
        for (kind, mark), members in self.typed.items():
            operation = "OperationType" if kind == "door" else "PartitioningType"
            own = {"PredefinedType": kind.upper(), operation: "NOTDEFINED"}
            shared = model.root(f"Ifc{kind.title()}Type", f"B{building.id} {mark}", **own)
            model.root("IfcRelDefinesByType", RelatedObjects=members, RelatingType=shared)
        return self.entity

    def _element(
        self,
        kind: str,
        name: str,
        height: float,
        items: Sequence[Entity],
        evidence: Evidence = Evidence.INFERRED,
        frame: Similarity | None = None,
        **values: object,
    ) -> Entity:
        """An element of the storey at a height, whose `items` are in `frame`."""
        storey, frame = max(bisect(self.levels, height + SLAB) - 1, 0), frame or Similarity()
        origin = frame.shift - (0, 0, self.levels[storey])
        place = self.geometry.placement(self.storeys[storey], origin, frame.rotation[:, 0])
        shape = self.geometry.shape(items)
        element = self.model.root(kind, name, ObjectPlacement=place, Representation=shape)
        self.model.describe(element, Evidence=evidence.name.lower(), **values)
        self.contents[storey].append(element)
        return element

    def _wall(self, block: Block, wall: Wall) -> None:
        """Extrude a wall's plan up to the roof, in a frame with x along its chord and y inward."""
        model, building = self.model, self.building
        areas = wall_areas(building, wall, model.project.site.ground)
        frame = Similarity(wall.heading, np.append(wall.start, 0))
        top = np.vstack([block.profile(*piece) for piece in pairwise(wall.path)])
        plan = _in_frame(frame, _wall_plan(block, wall))
        items = self.geometry.prisms(plan, block.base, top[:, 2].max())
        host = None
        if items and areas.gross:
            if np.ptp(top[:, 2]) > 1e-3:
                middles = np.insert((top[1:, :2] + top[:-1, :2]) / 2, 2, 1, axis=1)
                planes = block.planes[np.unique((middles @ block.planes.T).argmin(axis=1))]
                slopes = planes[:, :2] @ frame.rotation[:2, :2]
                planes = np.column_stack([slopes, planes @ [*wall.start, 1]])
                items = [self.geometry.below(item, planes) for item in items]
            numbers = [n for n, id in model.project.facades.items() if id == wall.id]
            values = {
                "LengthEvidence": wall.length_evidence.name.lower(),
                "ThicknessEvidence": "assumed",
                "Elevation": min(numbers, default=None),
            }
            name = f"wall-{wall.id}"
            host = self._element("IfcWall", name, block.base, items, wall.evidence, frame, **values)
            model.describe(host, "Pset_WallCommon", IsExternal=True)
            quantities = [
                model.new("IfcQuantityLength", "Length", LengthValue=wall.length),
                model.new("IfcQuantityArea", "GrossSideArea", AreaValue=areas.gross),
                model.new("IfcQuantityArea", "NetSideArea", AreaValue=max(areas.net, 0.0)),
            ]
            name = "Qto_WallBaseQuantities"
            model.define(host, model.root("IfcElementQuantity", name, Quantities=quantities))
        for opening in wall.openings:
            if min(opening.width, opening.height) > 0.01:
                inside = areas.outline.intersects(shapely.box(*opening.box).centroid)
                self._opening(wall, opening, host if inside else None, frame)

    def _opening(self, wall: Wall, opening: Opening, host: Entity, wall_frame: Similarity) -> None:
        """A pane, and a void in its wall. That of a dormer is in no wall."""
        model, (left, bottom, right, top) = self.model, opening.box
        middle = (left + right) / 2
        dormers = [d for d in wall.installations if d.kind == "dormer" and host is None]
        offset = next((d.offset + PROUD for d in dormers if d.holds(opening)), 0.0)
        start, end = wall.at(np.array([left, right])) + offset * wall.normals(middle)
        (x, y), width = end - start, float(np.hypot(*(end - start)))
        frame = Similarity(np.arctan2(y, x), np.append(start, bottom))
        depth = min(opening.reveal, WALL - PANE)
        pane = self.geometry.prisms(shapely.box(0, depth, width, depth + PANE), 0, top - bottom)
        kind, mark = opening.kind, opening_types(self.building)[opening.id].mark
        name, height = f"{kind}-{opening.id}", bottom + min(opening.height / 2, 1)
        filling = self._element(
            f"Ifc{kind.title()}", name, height, pane, opening.evidence, frame, Cut=opening.cut
        )
        filling.OverallWidth, filling.OverallHeight = float(opening.width), float(opening.height)
        filling.Tag = mark
        self.typed[kind, mark].append(filling)
        if host is not None:
            clear = CLEARANCE + abs(wall.turn) / wall.length * width**2 / 4
            void = self.geometry.prisms(
                shapely.box(0, -clear, width, WALL + clear), 0, top - bottom
            )
            back = wall_frame.rotation.T
            origin, along = back @ (frame.shift - wall_frame.shift), back @ frame.rotation[:, 0]
            hole = model.root(
                "IfcOpeningElement",
                f"opening-{opening.id}",
                ObjectPlacement=self.geometry.placement(host, origin, along),
                Representation=self.geometry.shape(void),
                PredefinedType="OPENING",
            )
            model.root(
                "IfcRelVoidsElement", RelatingBuildingElement=host, RelatedOpeningElement=hole
            )
            model.root(
                "IfcRelFillsElement", RelatingOpeningElement=hole, RelatedBuildingElement=filling
            )

    def _roof(self, block: Block) -> None:
        solid, roof = plain_solid(self.building), block.roof
        vertices = solid.vertices - (0, 0, self.building.foot)
        faces = [face for face in solid.faces() if face.label[:2] == ("roof", roof.id)]
        if items := [
            self.geometry.covering(vertices, f, COVERING) for f in faces if f.normal[2] > 0.01
        ]:
            element = self._element(
                "IfcRoof", f"roof-{roof.id}", block.eaves - 1, items, roof.evidence
            )
            element.PredefinedType = ROOFS.get(roof.kind, f"{roof.kind.upper()}_ROOF")

    def _installations(self) -> None:
        """A balcony is of the storey that its railing's top is in."""
        parts = {part.id: part for wall in self.building.walls for part in wall.installations}
        for solid in installation_solids(self.building):
            part = parts[solid.labels[solid.face.min()].part or 0]
            items = [self.geometry.mesh(solid.vertices - (0, 0, self.building.foot), solid)]
            name, kind = f"{part.kind}-{part.id}", "IfcBuildingElementProxy"
            self._element(kind, name, part.box[3], items, part.evidence).ObjectType = part.kind

    def _floors(self) -> None:
        for number, level in enumerate(self.levels):
            blocks = [b for b in self.building.blocks if b.base - 1 < level < b.eaves - SLAB]
            plan = shapely.union_all([b.footprint for b in blocks]).buffer(
                -WALL, join_style="mitre"
            )
            if items := self.geometry.prisms(plan, level - SLAB, level):
                slab = self._element("IfcSlab", f"floor-{number}", level, items, Evidence.ASSUMED)
                slab.PredefinedType = "FLOOR" if number else "BASESLAB"


def _in_frame(frame: Similarity, plan: shapely.Geometry) -> shapely.Geometry:
    return shapely.transform(plan, lambda xy: (xy - frame.shift[:2]) @ frame.rotation[:2, :2])


def _wall_plan(block: Block, wall: Wall) -> shapely.Geometry:
    """The strip behind a wall's face, mitred with its neighbours."""
    before = min(block.walls, key=lambda other: np.hypot(*(other.end - wall.start)))
    after = min(block.walls, key=lambda other: np.hypot(*(other.start - wall.end)))
    sides = np.diff([before.path[-2], *wall.path, after.path[1]], axis=0)
    inward: Array = sides[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*sides.T), SAME_POINT)[:, None]
    bend = np.maximum(1 + np.vecdot(inward[1:], inward[:-1]), 0.2)  # sharp corners are cut short
    inner = wall.path + WALL * (inward[1:] + inward[:-1]) / bend[:, None]
    strip = shapely.Polygon([*wall.path, *inner[::-1]])
    return strip if strip.is_valid else shapely.make_valid(strip) & block.footprint

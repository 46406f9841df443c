"""The solids of an IFC file, and the placements that they stand in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array, unit
from sceneshape.core.outlines import polygons
from sceneshape.derived.solid.shell import Solid, SolidFace

Entity = Any  # ifcopenshell makes its classes from the schema when it runs

UP = (0.0, 0.0, 1.0)
DECIMALS = 6


class Geometry:
    def __init__(self, file: Any, turn_to_north: float | None) -> None:
        self.new = file.create_entity
        turn = turn_to_north
        north = None if turn is None else self.direction((np.sin(turn), np.cos(turn)))
        self.context = self.new(
            "IfcGeometricRepresentationContext", None, "Model", 3, 1e-5, self.axes(), north
        )
        self.body = self.new(
            "IfcGeometricRepresentationSubContext",
            "Body",
            "Model",
            ParentContext=self.context,
            TargetView="MODEL_VIEW",
        )

    def point(self, point: ArrayLike) -> Entity:
        return self.new("IfcCartesianPoint", np.asarray(point, float).round(DECIMALS).tolist())

    def direction(self, vector: ArrayLike) -> Entity:
        return self.new("IfcDirection", np.asarray(vector, float).tolist())

    def axes(
        self, origin: ArrayLike = (0, 0, 0), x: ArrayLike = (1, 0, 0), z: ArrayLike = UP
    ) -> Entity:
        return self.new(
            "IfcAxis2Placement3D", self.point(origin), self.direction(z), self.direction(x)
        )

    def placement(
        self, parent: Entity, origin: ArrayLike = (0, 0, 0), x: ArrayLike = (1, 0, 0)
    ) -> Entity:
        """A frame inside that of a parent, which is a product or None."""
        return self.new(
            "IfcLocalPlacement", parent and parent.ObjectPlacement, self.axes(origin, x)
        )

    def shape(self, items: Sequence[Entity]) -> Entity:
        kinds = {"IfcBooleanClippingResult": "Clipping", "IfcTriangulatedFaceSet": "Tessellation"}
        kind = kinds.get(items[0].is_a(), "SweptSolid")
        body = self.new("IfcShapeRepresentation", self.body, "Body", kind, items)
        return self.new("IfcProductDefinitionShape", Representations=[body])

    def prisms(self, plan: shapely.Geometry, bottom: float, top: float) -> list[Entity]:
        """One upright prism for each polygon."""
        return [
            self._extrusion(polygon, self.axes((0, 0, bottom)), UP, top - bottom)
            for polygon in shapely.get_parts(polygons(plan, 1e-6))
        ]

    def below(self, solid: Entity, planes: Iterable[Array]) -> Entity:
        """The part of a solid under planes ``z = a x + b y + c``."""
        for a, b, c in planes:
            axes = self.axes((0, 0, c), unit([1, 0, a]), unit([-a, -b, 1]))
            above = self.new("IfcHalfSpaceSolid", self.new("IfcPlane", axes), False)
            solid = self.new("IfcBooleanClippingResult", "DIFFERENCE", solid, above)
        return solid

    def covering(self, vertices: Array, face: SolidFace, thickness: float) -> Entity:
        """A face that looks up, raised into a slab."""
        x = unit([face.normal[2], 0, -face.normal[0]])
        frame = np.array([x, np.cross(face.normal, x), face.normal])
        origin = vertices[face.rings[0][0]]
        outer, *holes = ((vertices[ring] - origin) @ frame[:2].T for ring in face.rings)
        axes = self.axes(origin, x, face.normal)
        return self._extrusion(shapely.Polygon(outer, holes), axes, frame[:, 2], thickness)

    def mesh(self, vertices: Array, solid: Solid) -> Entity:
        points = self.new("IfcCartesianPointList3D", vertices.round(DECIMALS).tolist())
        return self.new(
            "IfcTriangulatedFaceSet", points, None, True, (solid.triangles + 1).tolist()
        )

    def _extrusion(
        self, polygon: shapely.Polygon, axes: Entity, direction: ArrayLike, depth: float
    ) -> Entity:
        curves = []
        for ring in shapely.get_rings(shapely.remove_repeated_points(polygon, 1e-4)):
            points = [self.point(point) for point in shapely.get_coordinates(ring)[:-1]]
            curves.append(self.new("IfcPolyline", [*points, points[0]]))
        if curves[1:]:
            profile = self.new(
                "IfcArbitraryProfileDefWithVoids", "AREA", None, curves[0], curves[1:]
            )
        else:
            profile = self.new("IfcArbitraryClosedProfileDef", "AREA", None, curves[0])
        return self.new(
            "IfcExtrudedAreaSolid", profile, axes, self.direction(direction), float(depth)
        )

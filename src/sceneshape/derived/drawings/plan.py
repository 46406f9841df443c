"""The site from above: on a sheet of its own, and small on each elevation."""

from __future__ import annotations

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.outlines import polygons
from sceneshape.core.pose import Similarity
from sceneshape.derived.drawings.frame import Table, key_plan_box, new_sheet
from sceneshape.derived.drawings.sheet import Dimension, Sheet, Text
from sceneshape.derived.project import NO_BUILDING, Project
from sceneshape.derived.quantities import joined, plain_solid, wall_areas
from sceneshape.model.building import Building
from sceneshape.model.wall import Wall

MARKER = 7.5  # millimetres on paper that the number of an elevation takes
SHORTEST_WALL = 12.0  # millimetres on paper that a wall needs for a dimension


def plan_sheet(project: Project) -> Sheet:
    """Its x and y are the world's."""
    buildings = project.site.buildings
    bounds = shapely.total_bounds([b.footprint for b in buildings] or [shapely.box(0, 0, 10, 10)])
    sheet = new_sheet(project, "plan", "Plan", bounds, _tables(project))
    if not buildings:
        sheet.text(NO_BUILDING, (5, 5), 3.5, "centre")
    for building in buildings:
        _draw_building(sheet, building)
    markers: list[Array] = []
    for number, _, wall in project.numbered_walls():
        out = wall.normals(wall.length / 2) * sheet.mm
        at = wall.at(wall.length / 2) + 13 * out
        while any(np.linalg.norm(at - other) < MARKER * sheet.mm for other in markers):
            at = at + MARKER * out
        markers.append(at)
        _draw_marker(sheet, f"{number:02}", at, -out)
        if wall.length > SHORTEST_WALL * sheet.mm and not wall.turn:
            note = "" if wall.length_evidence.known else f" {wall.length_evidence.name.lower()}"
            room = wall.length > 2 * SHORTEST_WALL * sheet.mm
            if room or not note:
                sheet.dimensions.append(Dimension(wall.start, wall.end, -6 * sheet.mm, note))
    _draw_north(sheet, project, key_plan_box(sheet).mean(axis=0), 14)
    return sheet


def draw_key_plan(sheet: Sheet, project: Project, building: Building, wall: Wall) -> None:
    """The building among its neighbours, and an arrow at the wall that the sheet shows."""
    box, mm = key_plan_box(sheet), sheet.mm
    low, high = np.reshape(building.footprint.bounds, (2, 2))
    scale = float(((box[1] - box[0] - 18 * mm) / (high - low)).min())
    move = Similarity(shift=np.append(box.mean(axis=0) - scale * (low + high) / 2, 0), scale=scale)
    window = shapely.box(*box[0] + (12 * mm, 0), *box[1] - (12 * mm, 0))
    for other in project.site.buildings:
        outline = shapely.transform(other.footprint.boundary, move.points)
        for piece in shapely.get_parts(outline if other is building else outline & window):
            if piece.length:
                sheet.line("PLAN-DETAIL", shapely.get_coordinates(piece), other is not building)
    sheet.line("PLAN", move.points(wall.path))
    out = wall.normals(wall.length / 2) * mm
    at = move.points(wall.at(wall.length / 2)) + 6 * out
    _draw_marker(sheet, sheet.name.rpartition("-")[2], at, -out)
    sheet.text("KEY PLAN", (box[0, 0], box[1, 1] - 2.2 * mm), 2.2)
    _draw_north(sheet, project, box[1] - (5 * mm, 9 * mm), 4)


def _draw_building(sheet: Sheet, building: Building) -> None:
    solid = plain_solid(building)
    for block in building.blocks:
        slopes = [
            shapely.Polygon(solid.vertices[face.rings[0], :2])
            for face in solid.faces()
            if face.label[:2] == ("roof", block.roof.id)
        ]
        if slopes and len(block.planes) > 1:
            edges = shapely.union_all(shapely.boundary(slopes), grid_size=1e-3)
            inner = shapely.line_merge(edges & joined(slopes).buffer(-0.02))
            for edge in shapely.get_parts(inner):
                if edge.length:
                    points = shapely.get_coordinates(edge)
                    sheet.line("PLAN-DETAIL", points, not block.roof.evidence.known)
        taller = [other.footprint for other in building.blocks if other.eaves > block.eaves]
        covered = shapely.union_all(taller).buffer(-0.01)
        for wall in block.walls:
            for piece in shapely.get_parts(shapely.LineString(wall.path) - covered):
                if piece.length:
                    sheet.line("PLAN", shapely.get_coordinates(piece), not wall.evidence.known)
            _draw_openings(sheet, wall)
    at = polygons(building.footprint).point_on_surface().coords[0]
    sheet.texts.append(Text(f"B{building.id}", np.add(at, (0, sheet.mm)), 2.5, "centre"))


def _draw_openings(sheet: Sheet, wall: Wall) -> None:
    """Those of the lowest row, as recesses."""
    lowest = min((opening.box[3] for opening in wall.openings), default=0)
    for opening in wall.openings:
        if opening.box[1] < lowest:
            u = np.array(opening.box)[[0, 0, 2, 2]]
            depths = np.array([0, 1, 1, 0])[:, None] * max(opening.reveal, 0.8 * sheet.mm)
            points = wall.at(u) - wall.normals(u) * depths
            sheet.line("PLAN-DETAIL", points, not opening.evidence.known)


def _draw_marker(sheet: Sheet, label: str, at: Array, toward: Array) -> None:
    """A number in a circle, with a point in the direction of view."""
    across = toward[::-1] * (1, -1)
    circle = shapely.Point(at).buffer(2.8 * sheet.mm, quad_segs=8)
    point = shapely.Polygon([at + 4.6 * toward, at + 2.3 * across, at - 2.3 * across])
    sheet.shape("SHEET", circle | point)
    sheet.text(label, at - (0, 0.9 * sheet.mm), align="centre")


def _draw_north(sheet: Sheet, project: Project, at: Array, millimetres: float) -> None:
    if project.turn_to_north is not None:
        move = Similarity(-project.turn_to_north, np.append(at, 0), millimetres * sheet.mm)
        arrow = move.points([(0, 1), (0.4, -0.8), (0, -0.4), (-0.4, -0.8)])
        sheet.shape("SHEET", shapely.Polygon(arrow))
        tip = move.points((0, 1 + 2.5 / millimetres))
        sheet.text("N", tip - (0, 0.9 * sheet.mm), align="centre")


def _tables(project: Project) -> list[Table]:
    site, buildings, walls = project.site, [], []
    for building in site.buildings:
        height = f"{building.height_m:.1f} ±{building.height_sigma_m:.1f}"
        if not building.blocks[0].eaves_evidence.known:
            height = f"({building.height_m:.1f})"
        storeys = _bracketed(building.storeys or "?", building.storeys_evidence.known)
        roof = _bracketed(building.roof, building.blocks[0].roof.evidence.known)
        buildings.append([f"B{building.id}", height, storeys, roof])
    for number, building, wall in project.numbered_walls():
        areas = wall_areas(building, wall, site.ground)
        whole = wall.length_evidence.known and building.blocks[0].eaves_evidence.known
        sizes = [_bracketed(f"{area:.1f}", whole) for area in (areas.gross, areas.net)]
        walls.append([f"{number:02}", f"B{building.id}", str(len(wall.openings)), *sizes])
    return [
        Table(
            "Buildings",
            [(0, "left"), (36, "right"), (56, "right"), (66, "left")],
            buildings,
            ("Building", "Height", "Storeys", "Roof"),
        ),
        Table(
            "Elevations",
            [(0, "left"), (16, "left"), (48, "right"), (70, "right"), (92, "right")],
            walls,
            ("Sheet", "Building", "Openings", "Gross m²", "Net m²"),
            "What is in brackets is not measured.",
        ),
    ]


def _bracketed(value: object, known: bool) -> str:
    return f"{value}" if known else f"({value})"

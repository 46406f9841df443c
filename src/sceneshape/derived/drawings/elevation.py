"""The sheet of one wall: its elevation with dimensions, and the schedule of its openings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import polygons
from sceneshape.derived.drawings.frame import Columns, Table, new_sheet
from sceneshape.derived.drawings.plan import draw_key_plan
from sceneshape.derived.drawings.projection import SLIVER, faces_in_sight
from sceneshape.derived.drawings.sheet import LETTER_WIDTH, LETTERING, Dimension, Sheet, Text
from sceneshape.derived.project import Project
from sceneshape.derived.quantities import WallAreas, ground_line, opening_types, wall_areas
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.opening import Opening, boxes_of
from sceneshape.model.wall import Wall

STEP = 8.0  # millimetres on paper between a drawing and its lines of dimensions
SHORTEST = 4.5 * LETTER_WIDTH * LETTERING  # millimetres: a dimension with room for its number
SAME_SILL = 0.15  # metres
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def elevation_sheet(project: Project, number: int, building: Building, wall: Wall) -> Sheet:
    """Its x is the metres along the wall, and its y those above the building's foot."""
    block = building.block_of(wall)
    areas = wall_areas(building, wall, project.site.ground)
    others = _other_parts(project, building, wall, areas.outline)
    boxes = [shapely.box(*part.box) for part in wall.parts]
    frame = shapely.box(0, 0, wall.length, block.eaves)
    bounds = shapely.total_bounds([frame, areas.outline, *boxes, *(each[1] for each in others)])
    tables = [_schedule(building, wall.openings), _areas(project, building, wall, areas)]
    title = f"Elevation {number:02}" + ", unrolled" * bool(wall.turn)
    if project.turn_to_north is not None:
        bearing = np.pi - wall.heading - project.turn_to_north
        title += f", {COMPASS[round(bearing / (np.pi / 4)) % 8]}"
    sheet = new_sheet(project, f"elevation-{number:02}", title, bounds, tables)

    for layer, shape, known in others:
        sheet.shape(layer, shape, dashed=not known)
    _draw_outline(sheet, areas.outline, block, wall)
    ground = project.site.ground
    beyond = max(-bounds[0], bounds[2] - wall.length) + 4 * sheet.mm
    line = ground_line(building, wall, ground, beyond)
    line = shapely.clip_by_rect(
        shapely.LineString(line), bounds[0] - 4 * sheet.mm, -1e4, bounds[2] + 4 * sheet.mm, 1e4
    )
    sheet.line("GROUND", shapely.get_coordinates(line), not (ground and ground.evidence.known))
    for part in wall.installations:
        sheet.shape("INSTALLATIONS", shapely.box(*part.box), not part.evidence.known)
    for opening in wall.openings:
        _draw_opening(sheet, opening, opening_types(building)[opening.id].mark)
    _draw_levels(sheet, building, block, wall, bounds)
    _draw_dimensions(sheet, project, building, block, wall, bounds)
    draw_key_plan(sheet, project, building, wall)
    return sheet


def _other_parts(
    project: Project, building: Building, wall: Wall, outline: shapely.Geometry
) -> list[tuple[str, shapely.Geometry, bool]]:
    """The layer and shape of the roofs and walls that show round it, and if each is measured."""
    if wall.turn:
        return []
    line = ground_line(building, wall, project.site.ground, building.footprint.length)
    earth = shapely.Polygon([*line, (line[-1, 0], -1e4), (line[0, 0], -1e4)])
    roofs = {block.roof.id: block for block in building.blocks}
    walls = {each.id: (each, block) for block in building.blocks for each in block.walls}
    parts = []
    for label, face in faces_in_sight(building, wall).items():
        shape = polygons((face - outline - earth).simplify(1e-3), SLIVER * face.length)
        if label.kind == "roof":
            parts.append(("ROOFS", shape, roofs[label.surface].roof.evidence.known))
        elif label.kind == "wall" and label.surface != wall.id:
            other, block = walls[label.surface]
            parts.append(("BEYOND", shape, other.evidence.known and block.eaves_evidence.known))
            for opening in other.openings:
                left, right = wall.locate(other.at(np.array(opening.box[::2])))
                box = shapely.box(left, opening.box[1], right, opening.box[3])
                parts.append(("BEYOND", polygons(box & shape, SLIVER), opening.evidence.known))
    return [part for part in parts if part[1]]


def _draw_outline(sheet: Sheet, outline: shapely.Geometry, block: Block, wall: Wall) -> None:
    """One closed line. If that is dashed, the edges that were measured are drawn over it."""
    edges = []
    for polygon in shapely.get_parts(shapely.orient_polygons(outline)):
        for start, end in pairwise(shapely.get_coordinates(polygon.exterior)):
            run = unit(end - start)[0]
            if run < 0.01:  # the ground line draws the bottom
                gable = max(start[1], end[1]) > block.eaves + 0.01
                top = block.roof.evidence if gable else block.eaves_evidence
                edges.append(([start, end], (top if run < -0.01 else wall.length_evidence).known))
    measured = [edge for edge, known in edges if known and wall.evidence.known]
    sheet.shape("WALLS", outline, dashed=len(measured) < len(edges))
    for edge in measured if len(measured) < len(edges) else ():
        sheet.line("WALLS", edge)


def _draw_opening(sheet: Sheet, opening: Opening, mark: str) -> None:
    layer = "DOORS" if opening.kind == "door" else "WINDOWS"
    sheet.shape(layer, shapely.box(*opening.box), dashed=not opening.evidence.known)
    middle = np.reshape(opening.box, (2, 2)).mean(axis=0)
    size = float(np.clip(opening.width / sheet.mm / (len(mark) + 1), 1.2, LETTERING))
    sheet.text(mark, middle - (0, size * sheet.mm / 2), size, "centre")
    if opening.cut:
        sheet.text("cut", middle - (0, 2 * size * sheet.mm), size, "centre")


def _floors(building: Building, block: Block) -> list[float]:
    return [level for level in building.levels if 0.5 < level < block.eaves - 0.5]


def _draw_levels(sheet: Sheet, building: Building, block: Block, wall: Wall, bounds: Array) -> None:
    """A marker at the right for the foot, each floor, the eaves and the ridge."""
    floors, mm = _floors(building, block), sheet.mm
    levels = {0.0: "foot", block.eaves: "top" if block.roof.kind == "flat" else "eaves"}
    levels |= {level: f"floor {n + 1}" for n, level in enumerate(floors)}
    if block.eaves + 0.01 < block.ridge < bounds[3] + 0.01:
        levels[block.ridge] = "ridge"
    x, last = bounds[2] + (STEP + 3) * mm, -np.inf
    for level, name in sorted(levels.items()):
        start = 0 if level in floors else wall.length
        sheet.line("LEVELS", [(start, level), (x + 15 * mm, level)], dashed=True)
        if level - last > 2 * LETTERING * mm:
            marker = np.array([(0, 0), (1.2, 2), (-1.2, 2)]) * mm + (x, level)
            sheet.shape("DIMENSIONS", shapely.Polygon(marker))
            at = np.array([x + 2 * mm, level + 0.6 * mm])
            sheet.texts.append(Text(f"{level:+.2f} {name}", at, 1.6, layer="DIMENSIONS"))
            last = level


def _draw_dimensions(
    sheet: Sheet, project: Project, building: Building, block: Block, wall: Wall, bounds: Array
) -> None:
    """Below: the fullest row and the length. Left: storeys and height. Right: a column."""
    (left, bottom, right, _), step = bounds, STEP * sheet.mm
    boxes = boxes_of(o for o in wall.openings if not o.cut)
    boxes = boxes[(boxes[:, 0] > 0) & (boxes[:, 2] < wall.length) & (boxes[:, 3] < block.eaves)]

    def chain(places: Iterable[float], end: float, axis: int, at: float, offset: float) -> bool:
        kept = [0.0]
        for place in sorted(places):
            if min(place - kept[-1], end - place) >= SHORTEST * sheet.mm:
                kept.append(place)
        points = np.insert(np.array([*kept, end])[:, None], 1 - axis, at, axis=1)
        sheet.dimensions += [Dimension(*ends, offset) for ends in pairwise(points) if kept[1:]]
        return len(kept) > 1

    rows = 1 + chain(_fullest(boxes, 1)[:, ::2].ravel(), wall.length, 0, bottom, -step)
    columns = 1 + chain(_floors(building, block), block.eaves, 1, left, step)
    chain(_fullest(boxes, 0)[:, 1::2].ravel(), block.eaves, 1, right, -step)
    length_sigma = wall.length * np.hypot(project.scale_sigma, wall.distance_sigma)
    height_sigma = building.height_sigma_m * block.eaves / building.height_m
    ends = np.array([[(0, bottom), (wall.length, bottom)], [(left, 0), (left, block.eaves)]])
    sheet.dimensions += [
        Dimension(ends[0, 0], ends[0, 1], -rows * step, _note(wall.length_evidence, length_sigma)),
        Dimension(
            ends[1, 0], ends[1, 1], columns * step, _note(block.eaves_evidence, height_sigma)
        ),
    ]


def _note(evidence: Evidence, sigma: float) -> str:
    return f" ±{sigma:.2f}" if evidence == Evidence.MEASURED else f" {evidence.name.lower()}"


def _fullest(boxes: Array, axis: int) -> Array:
    """The most boxes (N, 4) that one line crosses: a row for axis 1, and a column for axis 0."""
    low, high = boxes[:, axis], boxes[:, axis + 2]
    middles = (low + high)[:, None] / 2
    crossed = (low < middles) & (middles < high)
    return np.asarray(boxes[crossed[crossed.sum(axis=1).argmax()]]) if len(boxes) else boxes


def _schedule(building: Building, openings: Sequence[Opening]) -> Table:
    members = defaultdict(list)
    for opening in openings:
        members[opening_types(building)[opening.id]].append(opening)
    rows = []
    for kind in sorted(members, key=lambda kind: (kind.mark[0] == "D", int(kind.mark[1:]))):
        own = members[kind]
        inferred, cut = sum(not o.evidence.known for o in own), sum(o.cut for o in own)
        notes = [f"{n} {word}" for n, word in ((inferred, "inferred"), (cut, "cut")) if n]
        size = "≥ " * kind.cut + f"{kind.width:.2f} \N{MULTIPLICATION SIGN} {kind.height:.2f}"
        rows.append([kind.mark, str(len(own)), size, _sills(own), ", ".join(notes)])
    note = "Sills are heights above the foot." if rows else "No window or door was found."
    if any(opening.cut for opening in openings):
        note += " A cut opening goes on past the photo's edge or the wall's."
    header = ("Type", "Count", "Width, height", "Sills", "") if rows else ()
    columns: Columns = (0, "left"), (16, "right"), (37, "right"), (40, "left"), (92, "right")
    return Table("Schedule", columns, rows, header, note)


def _sills(openings: Sequence[Opening]) -> str:
    sills = np.sort([opening.box[1] for opening in openings])
    rows = np.split(sills, 1 + np.flatnonzero(np.diff(sills) > SAME_SILL))
    heights = [f"{np.median(row):z.2f}" for row in rows]
    return (
        ", ".join(heights) if len(rows) < 5 else f"{heights[0]} to {heights[-1]}, {len(rows)} rows"
    )


def _areas(project: Project, building: Building, wall: Wall, areas: WallAreas) -> Table:
    share = 2 * np.hypot(project.scale_sigma, wall.distance_sigma)
    named = {
        "Gross wall": areas.gross,
        "Windows": areas.windows,
        "Doors": areas.doors,
        "Net wall": areas.net,
    }
    rows = [[name, f"{area:.1f} m²", f"±{share * area:.1f}"] for name, area in named.items()]
    whole = wall.length_evidence.known and building.blocks[0].eaves_evidence.known
    note = "" if whole else "The outline is partly assumed, and so are the wall's areas."
    columns: Columns = (0, "left"), (50, "right"), (64, "right")
    return Table(f"Areas, building {building.id}", columns, rows, note=note)

"""A small, editable, textured mesh, from a scene's forms and outlines."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from sceneshape.core.arrays import Array
from sceneshape.core.charts import Chart, ray_region
from sceneshape.core.forms import Facets, Relief
from sceneshape.derived.mesh_sheets import (
    NO_OPENING,
    Sheet,
    Tile,
    charted_sheets,
    gridded_sheet,
    simplified,
)
from sceneshape.derived.mesh_solids import Balls, Footprint, closed, weld
from sceneshape.derived.mesh_texture import paint_atlas
from sceneshape.derived.openings import openings_of
from sceneshape.derived.reconstruction import Part, Reconstruction, once
from sceneshape.derived.world import reach
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject

OUTLINE_TOLERANCE = 0.002  # share of the photo's long side by which an outline is straightened
SMALL_PART_TOLERANCE = 0.04  # but by no more than this share of the part's own size
RELIEF_CELLS = 72  # along the photo's long side
OBJECT_CELLS = 10  # across a rounded object, unless they would be smaller than a relief's
LEAST_OBJECT_CELLS = 3


@dataclass(frozen=True, eq=False)
class Node:
    """One surface or object. A window is a node that fills a hole in its wall."""

    name: str  # such as "wall-3", with the surface's id, or "car-12", with the object's index
    surface: int | None  # the id of the surface that this is or lies in
    object: int | None  # the index in ``scene.objects``
    vertices: Array  # (N, 3) in the world frame
    uv: Array  # (N, 2) with (0, 0) at the texture's top left
    faces: Array  # (M, 3) counter-clockwise from the front


@dataclass(frozen=True, eq=False)
class Mesh:
    nodes: tuple[Node, ...]  # each surface before its windows
    texture: Array  # (H, W, 3) uint8 sRGB


@once
def build_mesh(scene: Reconstruction) -> Mesh:
    """The mesh of all that is nearer than ``reach(scene)``."""
    sheets = [_sheets(scene, part) for part in scene.parts]
    tiles = {sheet.tile: index for index, own in enumerate(sheets) for sheet in own}
    texture, places = paint_atlas(scene, tiles)
    nodes = [
        node
        for part, own in zip(scene.parts, sheets, strict=True)
        if own
        for node in _nodes(scene, part, own, places)
    ]
    return Mesh(tuple(nodes), texture)


def _sheets(scene: Reconstruction, part: Part) -> list[Sheet]:
    camera, far, form = scene.camera, reach(scene), part.geometry
    assert form is not None, "only objects with a geometry are parts of a scene"
    long_side = max(scene.photo.size)
    across = float(np.sqrt(part.outline.area))
    tolerance = min(OUTLINE_TOLERANCE * long_side, SMALL_PART_TOLERANCE * across)
    region = simplified(ray_region(part.outline, camera), tolerance / camera.focal)
    cell = long_side / RELIEF_CELLS

    if _is_round(part):
        cell = min(max(across / OBJECT_CELLS, cell), across / LEAST_OBJECT_CELLS)
        front = gridded_sheet(form, region, camera, cell, far)
        return closed(front, Balls.of(front[0])) if front else []
    if isinstance(form, Relief | Facets):
        return gridded_sheet(form, region, camera, cell, far)
    chart = Chart.of(form, camera.up)
    flat = chart.unroll(region, far)
    if isinstance(part, Surface):
        return charted_sheets(chart, flat, camera, _apart(openings_of(scene, part, chart)))
    if flat.is_empty:
        return []
    ends = chart.points(np.reshape(flat.bounds, (2, 2)))
    footprint = Footprint.of(form, ends, part.size[0], camera.up)
    front = charted_sheets(chart, flat, camera, {}, footprint.far_cuts(chart))
    return closed(front, footprint) if front else []


def _is_round(part: Part) -> bool:
    return isinstance(part, SceneObject) and (
        part.class_name != "car" or isinstance(part.geometry, Relief)
    )


def _apart(openings: dict[int, Polygon]) -> dict[int, Polygon]:
    """The polygons, each without what those before it cover."""
    keys, shapes = list(openings), np.array(list(openings.values()), object)
    apart = dict(openings)
    for later, earlier in shapely.STRtree(shapes).query(shapes, predicate="intersects").T:
        if earlier < later:
            apart[keys[later]] -= shapes[earlier]
    return apart


def _nodes(
    scene: Reconstruction, part: Part, sheets: list[Sheet], places: dict[Tile, Array]
) -> list[Node]:
    points = scene.pose.to_world(np.concatenate([sheet.triangles for sheet in sheets]))
    uv = np.concatenate([places[s.tile][:2] + s.uv * places[s.tile][2:] for s in sheets])
    corners = np.concatenate([points, uv], axis=-1)
    openings = np.concatenate([sheet.openings for sheet in sheets])
    surface = part.id if isinstance(part, Surface) else None
    nodes = []
    for key in np.unique(openings).tolist():
        if key == NO_OPENING and isinstance(part, Surface):
            index, name = None, f"{'vegetation' if part.porous else part.kind}-{part.id}"
        else:
            index = scene.objects.index(part) if key == NO_OPENING else key
            name = f"{re.sub(r'[^A-Za-z0-9]+', '_', scene.objects[index].class_name)}-{index}"
        rows, faces = weld(corners[openings == key])
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        if len(faces):
            nodes.append(Node(name, surface, index, rows[:, :3], rows[:, 3:], faces))
    return nodes

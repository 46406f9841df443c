"""What no solid explains: sheets, fences and blocks, and rounded solids for unknown objects."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from sceneshape.core.arrays import Array
from sceneshape.core.charts import GRID, Chart, ray_region
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Facets, Relief
from sceneshape.core.outlines import hull_of, polygons
from sceneshape.derived.mesh.crops import crop_tile, part_colour
from sceneshape.derived.mesh.foliage import foliage_pieces
from sceneshape.derived.mesh.nodes import Piece, Role, weld
from sceneshape.derived.mesh.sheets import NO_OPENING, Sheet, charted_sheets, gridded_triangles
from sceneshape.derived.openings import openings_of
from sceneshape.derived.solid.shell import area_vectors
from sceneshape.derived.texturing.atlas import Tile
from sceneshape.derived.texturing.sources import Sight, Source
from sceneshape.derived.texturing.walls import clean_wall
from sceneshape.derived.world import reach
from sceneshape.model.ground import Ground
from sceneshape.model.surface import Surface

OUTLINE_TOLERANCE = 0.002  # share of the photo's long side by which an outline is straightened
SMALL_PART_TOLERANCE = 0.04  # but by no more than this share of the part's own size
SCRAP = 0.025  # share of the photo's long side: a loose piece under such a square is left out
RELIEF_CELLS = 48  # along the photo's long side
OBJECT_CELLS = 10  # across a rounded object, unless they would be smaller than a relief's
LEAST_OBJECT_CELLS = 3
LEAST_THICKNESS = 0.05  # metres
RIM_SHARE = 0.08  # the least thickness, as a share of the radius of the largest inner circle
ROUNDNESS = 1.6  # a rounded thing's thickness, over that radius
FENCE_THICKNESS = 0.15  # metres
FENCE_PERCENT = 60  # a fence's height is this percentile of the heights along its outline
DIP = 0.65  # where the outline is under this share of that height, the fence dips with it
MOST_THICKNESS = 8.0  # metres, of a block
LOWER_PART = 0.4  # of a block's height: what starts within this goes on down to the ground
BEHIND = 0.2  # metres by which a block on a building stands back, so that the wall hides its stem


def surface_pieces(source: Source, surface: Surface) -> list[Piece]:
    """A free surface, as far as the scene's reach, with the objects that lie in it."""
    scene, form = source.scene, surface.geometry
    if surface.id not in source.surfaces or surface.body == "none":
        return []
    if surface.porous:
        return foliage_pieces(source, surface, Role("vegetation", surface.evidence, surface.id))
    part, camera, side = source.surfaces[surface.id], scene.camera, max(scene.photo.size)
    scrap = (SCRAP * side / camera.focal) ** 2
    region = polygons(_region(source, surface.outline), scrap)
    if region.is_empty:
        return []
    role = Role(surface.kind, surface.evidence, surface.id)
    if isinstance(form, Relief | Facets):
        triangles = gridded_triangles(form, region, camera, side / RELIEF_CELLS, reach(scene))
        points, faces = _without_scraps(*_welded(triangles), scrap)
        return [_cropped_piece(source, part, points, faces, role)] if len(faces) else []
    chart = Chart.of(form, camera.up)
    flat = chart.unroll(region, reach(scene))
    if surface.body != "sheet" and scene.site.ground and not flat.is_empty:
        return _standing_pieces(source, surface, role, chart, flat)
    openings = openings_of(scene, surface, chart)
    sheets = charted_sheets(chart, flat, camera, _apart(openings))
    return [_charted_piece(source, part, role, sheet, openings) for sheet in sheets]


def _standing_pieces(
    source: Source, surface: Surface, role: Role, chart: Chart, flat: MultiPolygon
) -> list[Piece]:
    """A region of an upright plane as the front of a closed solid that reaches the ground."""
    scene, part, ground = source.scene, source.surfaces[surface.id], source.scene.site.ground
    assert ground
    left, bottom, right, top = flat.bounds
    ends = scene.pose.to_world(chart.points(np.array([[left, 0], [right, 0]])))
    base = np.column_stack([[left, right], ground.height(ends) - ends[:, 2]])
    back = -scene.pose.rotation @ surface.normal
    shape, thickness = (_fence if surface.body == "fence" else _block)(flat, base)
    above = Polygon([*base, (right, top + 1), (left, top + 1)])
    shape = polygons(shapely.make_valid(shape) & shapely.make_valid(above))
    sheets = charted_sheets(chart, shape, scene.camera, {})
    if not sheets:
        return []
    shift = back * BEHIND * (bottom > base[:, 1].max() + 1)
    fronts = [_charted_piece(source, part, role, sheet, {}) for sheet in sheets]
    fronts = [replace(each, vertices=each.vertices + shift) for each in fronts]
    backs = [
        replace(each, vertices=each.vertices + back * thickness, faces=each.faces[:, ::-1])
        for each in fronts
    ]
    points, faces = _welded(np.vstack([each.vertices[each.faces] for each in fronts]))
    rim = _band(_rim(faces, len(points)), len(points))
    plain = Tile.plain(part_colour(source, part))
    sides = Piece.plain(np.vstack([points, points + back * thickness]), rim, plain, role)
    return [*fronts, *backs, sides]


def _fence(flat: MultiPolygon, base: Array) -> tuple[shapely.Geometry, float]:
    """Its front and its thickness. `base` (2, 2) is the ground under the region's ends."""
    left, bottom, right, top = flat.bounds
    stations = np.linspace(left, right, 17)[1::2]
    posts = shapely.intersection(flat, shapely.box(stations, bottom, stations + GRID, top))
    heights = shapely.bounds(posts)[:, 3] - np.interp(stations, *base.T)
    level = np.percentile([*heights[~np.isnan(heights)], 0], FENCE_PERCENT)
    heights = np.where(heights < DIP * level, heights, level).clip(GRID)
    us = np.r_[left, stations, right]
    ridge = np.column_stack([us, np.interp(us, *base.T) + np.pad(heights, 1, "edge")])
    return Polygon([*base, *ridge[::-1]]).simplify(GRID), FENCE_THICKNESS


def _block(flat: MultiPolygon, base: Array) -> tuple[shapely.Geometry, float]:
    """As `_fence`, for the region itself with a stem under each of its lower parts."""
    left, bottom, right, top = flat.bounds
    lower = flat & shapely.box(left, bottom, right, bottom + LOWER_PART * (top - bottom))
    shapes = [flat]
    for points in map(shapely.get_coordinates, shapely.get_parts(lower)):
        under = np.column_stack([points[:, 0], np.interp(points[:, 0], *base.T)])
        shapes.append(hull_of(np.vstack([points, under])))
    thickness = 2 * flat.area / flat.length  # a pole's width, and half a square's
    return shapely.union_all(shapes).simplify(0.02 * flat.area**0.5), min(thickness, MOST_THICKNESS)


def rounded_pieces(source: Source, part: int, role: Role, ground: Ground | None) -> list[Piece]:
    """An object as a solid with its own outline, which stands on the ground."""
    scene, seen = source.scene, source.scene.parts[part]
    assert seen.geometry is not None, "only objects with a geometry are parts of a scene"
    across, finest = float(np.sqrt(seen.outline.area)), max(scene.photo.size) / RELIEF_CELLS
    cell = min(max(across / OBJECT_CELLS, finest), across / LEAST_OBJECT_CELLS)
    region = _region(source, seen.outline)
    front, faces = _welded(
        gridded_triangles(seen.geometry, region, scene.camera, cell, reach(scene))
    )
    if not len(faces):
        return []
    piece = _cropped_piece(source, part, *_thickened(front, faces), role)
    if ground:
        gap = (piece.vertices[:, 2] - ground.height(piece.vertices)).min()
        piece = replace(piece, vertices=piece.vertices - (0, 0, gap))
    return [piece]


def _region(source: Source, outline: MultiPolygon) -> MultiPolygon:
    """An outline as rays, with few corners, and without the specks that those cannot resolve."""
    camera, long_side = source.scene.camera, max(source.scene.photo.size)
    pixels = min(OUTLINE_TOLERANCE * long_side, SMALL_PART_TOLERANCE * np.sqrt(outline.area))
    tolerance = pixels / camera.focal
    return polygons(ray_region(outline, camera).simplify(tolerance), (2 * tolerance) ** 2)


def _welded(corners: Array) -> tuple[Array, Array]:
    rows, faces = weld(corners)
    return rows, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def _without_scraps(points: Array, faces: Array, least_area: float) -> tuple[Array, Array]:
    """The connected pieces that cover enough of the rays."""
    piece, before = np.arange(len(points)), np.arange(0)
    while not np.array_equal(piece, before):
        before = piece.copy()
        np.minimum.at(piece, faces.ravel(), piece[faces].min(axis=1).repeat(3))
        piece = piece[piece]
    areas = abs(area_vectors((points / points[:, 2:])[faces])[:, 2]) / 2
    owner = piece[faces[:, 0]]
    used, faces = np.unique(
        faces[np.bincount(owner, areas)[owner] > least_area], return_inverse=True
    )
    return points[used], faces.reshape(-1, 3)


def _cropped_piece(source: Source, part: int, points: Array, faces: Array, role: Role) -> Piece:
    """Camera-frame triangles that are small enough to show the photo unrectified."""
    tile, low, size, _ = crop_tile(source, part, porous=False)
    uv = (source.scene.camera.project(points) - low) / size
    return Piece(source.scene.pose.to_world(points), uv, faces, tile, [role])


def _charted_piece(
    source: Source, part: int, role: Role, sheet: Sheet, openings: dict[int, Polygon]
) -> Piece:
    scene, plain = source.scene, part_colour(source, part)
    sights = [Sight(source, part, sheet.pixels, sheet.size, sheet.size.prod())]
    tile = Tile.of(sights, plain)
    if role.kind == "wall":
        boxes = np.reshape([shape.bounds for shape in openings.values()], (-1, 4))[:, [0, 3, 2, 1]]
        boxes = (boxes - np.tile(sheet.corner, 2)) / np.tile(sheet.extent, 2)
        metres = abs(sheet.extent)
        tile = Tile(sheet.size, lambda w, h: clean_wall(sights, w, h, metres, boxes, plain)[0])
    keys, own = np.unique(sheet.openings, return_inverse=True)
    roles = [
        role
        if key == NO_OPENING
        else Role(scene.objects[key].class_name, Evidence.MEASURED, role.surface, key)
        for key in keys.tolist()
    ]
    rows, faces = weld(np.concatenate([sheet.triangles, sheet.uv], axis=-1))
    real = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Piece(scene.pose.to_world(rows[:, :3]), rows[:, 3:], faces[real], tile, roles, own[real])


def _apart(openings: dict[int, Polygon]) -> dict[int, Polygon]:
    """The polygons, each without what those before it cover."""
    keys, shapes = list(openings), np.array(list(openings.values()), object)
    apart = dict(openings)
    for later, earlier in shapely.STRtree(shapes).query(shapes, predicate="intersects").T:
        if earlier < later:
            apart[keys[later]] -= shapes[earlier]
    return apart


def _thickened(front: Array, faces: Array) -> tuple[Array, Array]:
    """A camera-frame sheet as a closed solid that is thickest far from its rim, as a ball is.

    Its far side lies along the rays behind the seen one, so it never shows from the camera.
    """
    count = len(front)
    rim = _rim(faces, count)
    rays = (front[:, :2] @ [1, 1j] / front[:, 2]).astype(np.complex64)
    gaps = abs(rays[:, None] - rays[rim[:, 0]]).min(axis=1)
    least = RIM_SHARE * gaps.max() + LEAST_THICKNESS / front[:, 2]
    heights = np.hypot(np.sqrt(gaps * (2 * gaps.max() - gaps)), least)
    points = np.vstack([front, front * (1 + ROUNDNESS * heights[:, None])])
    return points, np.vstack([faces, faces[:, ::-1] + count, _band(rim, count)])


def _rim(faces: Array, count: int) -> Array:
    """The edges (N, 2) that only one of the faces has. `count` is that of their vertices."""
    edges = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2)
    return np.asarray(edges[~np.isin(edges @ [count, 1], edges @ [1, count], kind="sort")])


def _band(rim: Array, count: int) -> Array:
    """The faces between a rim and its copy, whose vertices come `count` later."""
    return np.hstack([rim, rim + count])[:, [[1, 0, 2], [1, 2, 3]]].reshape(-1, 3)

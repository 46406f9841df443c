"""What no solid explains: sheets, and rounded solids for vegetation and unknown objects."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from sceneshape.core.arrays import Array
from sceneshape.core.charts import Chart, ray_region
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Facets, Relief
from sceneshape.core.outlines import polygons
from sceneshape.derived.mesh import figures
from sceneshape.derived.mesh.nodes import Piece, Role, weld
from sceneshape.derived.mesh.sheets import NO_OPENING, Sheet, charted_sheets, gridded_triangles
from sceneshape.derived.openings import openings_of
from sceneshape.derived.rays import cast
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.solid.shell import area_vectors
from sceneshape.derived.texturing.atlas import Tile
from sceneshape.derived.texturing.sources import Sight, Source, skylike, typical
from sceneshape.derived.texturing.walls import clean_wall
from sceneshape.derived.world import reach
from sceneshape.model.ground import Ground
from sceneshape.model.surface import Surface

OUTLINE_TOLERANCE = 0.002  # share of the photo's long side by which an outline is straightened
SMALL_PART_TOLERANCE = 0.04  # but by no more than this share of the part's own size
SCRAP = 0.025  # share of the photo's long side: a loose piece under such a square is left out
HOVERING_SCRAP = 0.08  # and one that touches neither the ground nor a building
TOUCHING = 1.5  # metres
RELIEF_CELLS = 48  # along the photo's long side
OBJECT_CELLS = 10  # across a rounded object, unless they would be smaller than a relief's
LEAST_OBJECT_CELLS = 3
LEAST_THICKNESS = 0.05  # metres
RIM_SHARE = 0.08  # of the radius of the ball that fits an outline, that even a leg is given
ROUNDNESS = 1.6  # a rounded thing's thickness, over that radius
BARK = Tile.plain(np.array([82, 70, 58]))
GREY, TWIGS = np.full(3, 128.0), np.array([115.0, 105, 90])


def surface_pieces(source: Source, surface: Surface) -> list[Piece]:
    """A free surface, as far as the scene's reach, with the objects that lie in it."""
    scene, form = source.scene, surface.geometry
    if surface.id not in source.surfaces:
        return []
    part, camera, side = source.surfaces[surface.id], scene.camera, max(scene.photo.size)
    scrap = (SCRAP * side / camera.focal) ** 2
    region = polygons(_region(source, surface.outline), scrap)
    if region.is_empty:
        return []
    role = Role("vegetation" if surface.porous else surface.kind, surface.evidence, surface.id)
    if surface.porous or isinstance(form, Relief | Facets):
        triangles = gridded_triangles(form, region, camera, side / RELIEF_CELLS, reach(scene))
        points, faces = _without_scraps(*_welded(triangles), scrap)
        if not len(faces):
            return []
        points, faces = _thickened(points, faces) if surface.porous else (points, faces)
        pieces = [_cropped_piece(source, part, points, faces, role)]
    else:
        chart = Chart.of(form, camera.up)
        openings, flat = openings_of(scene, surface, chart), chart.unroll(region, reach(scene))
        sheets = charted_sheets(chart, flat, camera, _apart(openings))
        pieces = [_charted_piece(source, part, role, sheet, openings) for sheet in sheets]
    return _supported(scene, surface, pieces) if pieces and surface.kind == "other" else pieces


def _supported(scene: Reconstruction, surface: Surface, pieces: list[Piece]) -> list[Piece]:
    """What hovers gets a trunk if it is a crown whose foot is hidden, or goes if it is small."""
    ground, points = scene.site.ground, np.vstack([piece.vertices for piece in pieces])
    if not ground or not ground.seen or (points[:, 2] - ground.height(points)).min() < TOUCHING:
        return pieces
    middle, large = points.mean(axis=0), (HOVERING_SCRAP * max(scene.photo.size)) ** 2
    foot = ground.under(middle)
    below = scene.pose.to_camera([(foot + points[points[:, 2].argmin()]) / 2])
    before = [each for each in scene.surfaces if each is not surface]
    if (
        surface.porous
        and cast(before, scene.camera, scene.camera.sight(below)).depths < below[:, 2]
    ):
        trunk = figures.trunk(middle[2] - foot[2], figures.TRUNK * np.ptp(points, axis=0).max())
        return [*pieces, Piece.plain(trunk.vertices + foot, trunk.faces, BARK, pieces[0].roles[0])]
    plan = shapely.multipoints(points[:, :2]).convex_hull
    held = any(plan.distance(each.footprint) < TOUCHING for each in scene.buildings)
    return pieces if (held and not surface.porous) or surface.outline.area > large else []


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


def crop_tile(source: Source, part: int, porous: bool) -> tuple[Tile, Array, Array, Array]:
    """The box round a part: its tile, its corner and size in the photo, and its colour."""
    low, high = np.reshape(source.scene.parts[part].outline.bounds, (2, 2))
    size, colour = np.maximum(high - low, 1), _colour(source, part, porous)
    sight = Sight(source, part, lambda at: low + at * size, size, size.prod())
    return Tile.of([sight], colour, porous), low, size, colour


def _colour(source: Source, part: int, porous: bool = False) -> Array:
    colours = source.colours([part])
    colour = typical(colours[~skylike(colours)] if porous else colours)
    return (TWIGS if porous else GREY) if colour is None else colour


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
    tile, low, size, _ = crop_tile(source, part, role.kind == "vegetation")
    uv = (source.scene.camera.project(points) - low) / size
    return Piece(source.scene.pose.to_world(points), uv, faces, tile, [role])


def _charted_piece(
    source: Source, part: int, role: Role, sheet: Sheet, openings: dict[int, Polygon]
) -> Piece:
    scene, plain = source.scene, _colour(source, part)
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
    edges, count = np.stack([faces, np.roll(faces, -1, axis=1)], axis=-1).reshape(-1, 2), len(front)
    rim = edges[~np.isin(edges @ [count, 1], edges @ [1, count], kind="sort")]
    rays = (front[:, :2] @ [1, 1j] / front[:, 2]).astype(np.complex64)
    gaps = abs(rays[:, None] - rays[rim[:, 0]]).min(axis=1)
    least = RIM_SHARE * gaps.max() + LEAST_THICKNESS / front[:, 2]
    heights = np.hypot(np.sqrt(gaps * (2 * gaps.max() - gaps)), least)
    band = np.hstack([rim, rim + count])[:, [[1, 0, 2], [1, 2, 3]]].reshape(-1, 3)
    points = np.vstack([front, front * (1 + ROUNDNESS * heights[:, None])])
    return points, np.vstack([faces, faces[:, ::-1] + count, band])

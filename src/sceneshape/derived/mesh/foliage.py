"""Vegetation that is no single tree, as clumps that fill its outline and reach the ground."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.outlines import fill
from sceneshape.derived.mesh import figures
from sceneshape.derived.mesh.crops import BARK, crop_tile
from sceneshape.derived.mesh.nodes import Piece, Role
from sceneshape.derived.texturing.sources import Source
from sceneshape.derived.world import reach
from sceneshape.model.ground import Ground
from sceneshape.model.surface import Surface

SIDE = 200  # cells along the photo's long side, in which discs are fitted to an outline
LEAST_RADIUS = 2.0  # such cells
MOST_CLUMPS = 40
APART = 1.0  # in a disc's radii: the least distance from its centre to a later disc's
GROWTH = 1.2  # of a clump over its disc, so that neighbours close up
TOUCHING = 1.3  # of the sum of their radii, within which two clumps are of one plant
BUSH = 2.0  # metres: a clump that starts lower than this, or than its radius, goes on to the ground
STEEPEST_BUSH = 5.0  # its height over its radius
LEAST_CROWN = 1.0, 0.14  # the radius of a clump that gets a trunk: in metres, and of its height


def foliage_pieces(source: Source, surface: Surface, role: Role) -> list[Piece]:
    """Low clumps are bushes, high ones share a trunk, and a twig in the air is left out."""
    scene, ground = source.scene, source.scene.site.known_ground
    pixels, radii = _discs(surface.outline, scene.photo.size)
    rays = scene.camera.rays(pixels)
    depths = surface.geometry.intersect(rays)[0]
    radii = GROWTH * radii * depths / scene.camera.focal
    # The surface is the clumps' seen side.
    centres = scene.pose.to_world(rays * depths[:, None] + unit(rays) * radii[:, None] / 2)
    free = depths < reach(scene)
    for building in scene.buildings:
        free &= ~shapely.contains_xy(building.footprint, centres[:, :2])
    centres, radii = centres[free], radii[free]
    halves, trunks = np.repeat(radii[:, None], 3, axis=1), []
    if ground:
        kept = np.zeros(len(radii), bool)
        for plant in _plants(centres, radii):
            if (trunk := _support(centres, halves, plant, ground)) is not None:
                kept |= plant
                trunks += trunk
        centres, halves = centres[kept], halves[kept]
    if not len(centres):
        return []
    ball = figures.ball()
    lumps = np.random.default_rng(0).uniform(-1, 1, (len(centres), len(ball.vertices), 1))
    points = centres[:, None] + ball.vertices * halves[:, None] * (
        1 + figures.LUMPS * lumps * (1, 1, 0)
    )
    tile, low, size, _ = crop_tile(source, source.surfaces[surface.id], porous=True)
    uv = crown_uv(source, points, centres[:, None], halves[:, None], low, size)
    faces = ball.faces + len(ball.vertices) * np.arange(len(centres))[:, None, None]
    leaves = Piece(points.reshape(-1, 3), uv.reshape(-1, 2), faces.reshape(-1, 3), tile, [role])
    return [leaves, *(Piece.plain(each.vertices, each.faces, BARK, role) for each in trunks)]


def crown_uv(
    source: Source, points: Array, centres: Array, halves: Array, low: Array, size: Array
) -> Array:
    """The places (..., 2) in a box of the photo at which points of a crown take their colour.

    So that no side is streaked, the picture is spread by the angle from the line of sight, not by
    that angle's sine, and is mirrored beyond the box. The angle is taken as if the crown, whose
    half sizes are `halves` (..., 3), were a ball.
    """
    offsets, sight = (
        (points - centres) / halves,
        unit((centres - source.scene.pose.position) / halves),
    )
    along = np.vecdot(offsets, sight)[..., None]
    across = offsets - along * sight
    angles = np.arctan2(np.linalg.norm(across, axis=-1, keepdims=True), abs(along))
    uv = (source.pixels(centres + halves * across * 0.6 / np.sinc(angles / np.pi)) - low) / size
    return np.asarray(1 - abs(uv % 2 - 1))


def _discs(outline: shapely.MultiPolygon, size: tuple[int, int]) -> tuple[Array, Array]:
    """The centres (n, 2) and radii (n,) in pixels of discs within an outline, the largest first.

    The photo's frame does not bound them.
    """
    cell = max(size) / SIDE
    mask = np.zeros((round(size[1] / cell) or 1, round(size[0] / cell) or 1), np.uint8)
    fill(mask, outline, 1, (1 / cell, 1 / cell))
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    room = np.minimum(cv2.distanceTransform(closed, cv2.DIST_L2, 3), SIDE / 4)
    discs: list[tuple[float, float, float]] = []
    while len(discs) < MOST_CLUMPS:
        _, radius, _, (x, y) = cv2.minMaxLoc(room)
        if radius < LEAST_RADIUS:
            break
        discs.append((x + 0.5, y + 0.5, radius))
        cv2.circle(room, (x, y), round(APART * radius) + 1, 0, cv2.FILLED)
    found = np.reshape(discs, (-1, 3)) * cell
    return found[:, :2], found[:, 2]


def _plants(centres: Array, radii: Array) -> Iterator[Array]:
    """Masks (n,) of the groups of clumps that touch."""
    gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)
    joined = np.linalg.matrix_power(gaps < TOUCHING * (radii[:, None] + radii), MOST_CLUMPS)
    return (row for first, row in enumerate(joined) if row.argmax() == first)


def _support(
    centres: Array, halves: Array, plant: Array, ground: Ground
) -> list[figures.Figure] | None:
    """Stretch a plant's low clumps to the ground, or else give its trunk. None if it is a twig."""
    floors, radii = ground.height(centres), halves[:, 0]
    tops = centres[:, 2] + radii - floors
    low = plant & (tops - 2 * radii < np.maximum(BUSH, radii)) & (tops < STEEPEST_BUSH * radii)
    if low.any():
        halves[low, 2] = np.maximum(0.55 * tops, radii)[low]  # its round end goes into the ground
        centres[low, 2] = (floors + tops - halves[:, 2])[low]
        return []
    main = plant.argmax()
    if radii[main] < max(LEAST_CROWN[0], LEAST_CROWN[1] * tops[main]):
        return None
    trunk = figures.trunk(tops[main] - radii[main], figures.TRUNK * tops[plant].max())
    return [
        figures.Figure(trunk.vertices + ground.under(centres[main]), trunk.faces, trunk.materials)
    ]

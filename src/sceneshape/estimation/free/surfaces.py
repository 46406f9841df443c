"""What no solid and no object explains: fences, vegetation, spires, far buildings, unknown things.

Each piece stands upright, along or across the street where that fits: the network's depth is too
blurred to give a shape. Vegetation has no plane, and is a smooth relief. A user's depth map is
sharp, and gives reliefs for all.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Form, Plane
from sceneshape.core.outlines import fill
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.cells import Cells, grown, nearest
from sceneshape.estimation.free.backdrop import Backdrop
from sceneshape.estimation.free.pieces import LEAST_CORE, Piece, relief
from sceneshape.estimation.free.planes import upright_planes
from sceneshape.estimation.free.priors import AROUND, UNKNOWN_SIGMA, Depth, beyond_jumps
from sceneshape.estimation.things.standing import street_heading
from sceneshape.model.surface import Body, Surface
from sceneshape.perception.percept import Region

log = logging.getLogger(__name__)

FRINGE = 2  # cells beside a building or a thing, within which what its outline misses is its own
REACH, FRINGE_REACH = 10, 4  # cells from its core within which a piece takes in others
HIDDEN_BY = 0.1  # of log depth: what is this much nearer hides a piece's lower part
ALOFT = 1.0  # metres above the ground, from which a piece does not stand on it
LEAST_HEIGHT = 0.4  # metres
STRIP = 2.5  # the length of a strip over its width
ON_BUILDING = 0.7  # the share of a piece's columns that end on a building that it stands on
PROMINENT = 0.02  # of the photo: so large a piece is in the mesh, whatever holds it up
ON_WALL = 0.2  # of log depth
NORMAL_SIGMA_DEG = 25.0


def free_surfaces(
    scene: Reconstruction, cells: Cells, backdrop: Backdrop, depth: Depth
) -> tuple[Surface, ...]:
    """Surfaces of the kind ``other`` for what the scene's parts leave, in the level frame."""
    taken, camera = np.zeros_like(cells.labels), scene.camera
    others = [each.outline for each in scene.site.free_surfaces if each.kind == "other"]
    for outline in others + [each.outline for each in scene.objects if each.geometry]:
        fill(taken, outline, 1, tuple(1 / cells.step))
    mask = depth.standing & (taken == 0)
    fringe = cells.mask(Region.WALL, Region.ROOF, Region.GROUND) & grown(backdrop.upright, FRINGE)
    fringe |= cells.mask(Region.CAR, Region.PERSON) & grown(taken, FRINGE)
    cores = mask & ~beyond_jumps(depth.logs, mask) if depth.sharp else _cores(mask & ~fringe, cells)
    beside = dict.fromkeys((Region.CAR, Region.PERSON), grown(taken))
    beside[Region.WALL] = grown(backdrop.upright)
    surfaces, left, heading = [], mask & ~backdrop.upright, street_heading(scene)
    for piece in _pieces(cores, mask, fringe, cells):
        leafy = (region := _region(piece, cells)) == Region.VEGETATION
        if depth.sharp or leafy:
            surfaces += _surface(piece, relief(piece, depth, camera, leafy), depth, camera, leafy)
        elif region in beside and _is_strip(piece, beside[region]):
            continue
        else:
            surfaces += _planar(piece, region, heading, scene, cells, backdrop, depth)
        left[piece.window] &= ~piece.mask
    if left.any() and not depth.sharp:
        surfaces += _slivers(left, camera, cells, backdrop, depth)
    log.debug("%d free surfaces cover %.0f%% of the photo", len(surfaces), 100 * mask.mean())
    ids = count(scene.site.next_surface_id)
    return tuple(replace(surface, id=next(ids)) for surface in surfaces)


def _planar(
    whole: Piece,
    region: Region,
    heading: float,
    scene: Reconstruction,
    cells: Cells,
    backdrop: Backdrop,
    depth: Depth,
) -> Iterator[Surface]:
    camera, alike = scene.camera, cells.mask(region)
    for part, plane in upright_planes(whole, depth, camera, heading, region):
        piece = _continued_down(part, alike, depth, backdrop)
        body = _body(piece, plane, region, scene, backdrop)
        if body == "none" and _is_on_wall(piece, depth, backdrop):
            continue
        if body == "none" and np.count_nonzero(part.mask) > PROMINENT * alike.size:
            body = "block"
        yield from (replace(each, body=body) for each in _surface(piece, plane, depth, camera))


def _slivers(
    mask: Array, camera: Camera, cells: Cells, backdrop: Backdrop, depth: Depth
) -> list[Surface]:
    """One surface for all that is too thin to be a piece."""
    # What a building's outline misses, such as eaves, is as far away as that building.
    if (upright := backdrop.upright[::2, ::2]).any():
        y, x = np.nonzero(mask & cells.mask(Region.WALL, Region.ROOF))
        logs, gaps = (each[y // 2, x // 2] for each in nearest(backdrop.logs[::2, ::2], upright))
        depth = replace(depth, logs=depth.logs.copy())
        depth.logs[y, x] = np.where(2 * gaps < REACH, logs, depth.logs[y, x])
    piece = Piece.of(mask, cells.step)
    found = _surface(piece, relief(piece, depth, camera), depth, camera)
    return [replace(surface, body="none") for surface in found]


def _region(piece: Piece, cells: Cells) -> Region:
    """The commonest one in it. Roofs count as walls."""
    region = Region(int(np.bincount(cells.labels[piece.window][piece.core]).argmax()))
    return Region.WALL if region == Region.ROOF else region


def _is_strip(piece: Piece, beside: Array) -> bool:
    """Whether a piece runs along a solid, so that it is only the error of that solid's outline."""
    length, area = np.count_nonzero(beside[piece.window] & piece.mask), np.count_nonzero(piece.mask)
    return bool(area < length * min(length / STRIP, REACH))


def _surface(
    piece: Piece, form: Form, depth: Depth, camera: Camera, leafy: bool = False
) -> list[Surface]:
    """The piece's surface, unless it is too thin to have an outline."""
    # Outlines are simplified one by one, so neighbours overlap, lest the sky show between them.
    if not (outline := piece.spread(depth.standing).outline()):
        return []
    sigma = float(np.mean(depth.sigmas[piece.window][piece.core] ** -2) ** -0.5)
    evidence = Evidence.INFERRED if sigma < UNKNOWN_SIGMA / 2 else Evidence.ASSUMED
    flat = form if isinstance(form, Plane) else None
    normal = flat.normal if flat else -unit(camera.rays(outline.centroid.coords[0]))
    surface = Surface(-1, "other", form, outline, normal, NORMAL_SIGMA_DEG, evidence)
    return [replace(surface, distance_sigma=sigma, shape="flat" if flat else "none", porous=leafy)]


def _continued_down(piece: Piece, alike: Array, depth: Depth, backdrop: Backdrop) -> Piece:
    """The piece going on down behind what is nearer, and through what is `alike` and as near."""
    (rows, columns), own = piece.window, depth.logs[piece.window][piece.core].mean()
    below = np.s_[rows.start :, columns]
    hidden = depth.standing[below] & (
        depth.logs[below] < own + HIDDEN_BY * np.where(alike[below], 1, -1)
    )
    mask, core = np.zeros((2, *hidden.shape), bool)
    mask[: len(piece.mask)], core[: len(piece.mask)] = piece.mask, piece.core
    numbers = np.arange(1, len(mask) + 1, dtype=np.int16)[:, None]
    ends = ~(mask | hidden & (backdrop.logs[below] > own))
    mask = np.maximum.accumulate(numbers * mask) > np.maximum.accumulate(numbers * ends)
    height = int(np.flatnonzero(mask.any(axis=1))[-1]) + 1
    window = np.s_[rows.start : rows.start + height, columns]
    return Piece(window, mask[:height], core[:height], piece.step)


def _body(
    piece: Piece, plane: Plane, region: int, scene: Reconstruction, backdrop: Backdrop
) -> Body:
    """Only what stands is in the mesh: on the ground, or on a building as a spire does."""
    ground, height = scene.site.known_ground, len(piece.mask)
    if not ground:
        return "sheet"
    columns = np.flatnonzero(piece.mask.any(axis=0))
    below = piece.corner[1] + height - piece.mask[::-1, columns].argmax(axis=0)
    columns += piece.corner[0]
    rays = scene.camera.rays(np.column_stack([columns + 0.5, below]) * piece.step)
    depths = plane.intersect(rays)[0]
    feet = scene.pose.to_world(rays * depths[:, None])
    under = np.minimum(below, len(backdrop.usable) - 1), columns
    unseen = (below == len(backdrop.usable)) | ~backdrop.usable[under]
    lowest = (feet[:, 2] - ground.height(feet)).min()
    metres = height * piece.step[1] * depths.max() / scene.camera.focal
    if region == Region.GROUND or lowest + metres < LEAST_HEIGHT:
        return "none"
    if lowest < ALOFT or unseen.mean() > 0.5:
        return "fence" if region == Region.FENCE else "block"
    on_building = region == Region.WALL and backdrop.upright[under].mean() > ON_BUILDING
    return "block" if on_building else "none"


def _is_on_wall(piece: Piece, depth: Depth, backdrop: Backdrop) -> bool:
    """Whether a piece hangs close before a wall, as a sign does, and may pass for part of it."""
    close = backdrop.logs[piece.window] - depth.logs[piece.window] < ON_WALL
    return bool((close & backdrop.upright[piece.window])[piece.core].mean() > 0.5)


def _cores(mask: Array, cells: Cells) -> Array:
    """The cells of a mask whose neighbours are all of their own kind."""
    kinds = np.where(cells.mask(Region.ROOF), np.uint8(Region.WALL), cells.labels) * mask
    return np.asarray((kinds > 0) & (cv2.erode(kinds, AROUND) == cv2.dilate(kinds, AROUND)))


def _pieces(cores: Array, mask: Array, fringe: Array, cells: Cells) -> Iterator[Piece]:
    """Each large core, with the cells of the mask that are near it."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8), connectivity=4)
    large = stats[:, cv2.CC_STAT_AREA] >= LEAST_CORE
    large[0] = False
    if not large.any():
        return
    owners, distances = nearest(labels, large[np.asarray(labels, int)])
    owners *= mask & (distances <= np.where(fringe, FRINGE_REACH, REACH))
    for label in np.flatnonzero(large):
        x, y, width, height, _ = stats[label]
        left, top = max(x - REACH, 0), max(y - REACH, 0)
        around = owners[top : y + height + REACH, left : x + width + REACH] == label
        x, y, width, height = cv2.boundingRect(around.view(np.uint8))
        window = np.s_[top + y : top + y + height, left + x : left + x + width]
        yield Piece(window, owners[window] == label, labels[window] == label, cells.step)

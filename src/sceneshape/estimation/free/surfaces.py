"""What no solid and no object explains: fences, vegetation, spires, far buildings, unknown things.

Each piece stands upright, along or across the street where that fits: the network's depth is too
blurred to give a shape. A user's depth map is sharp, and gives reliefs.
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
from sceneshape.estimation.cells import Cells, grown
from sceneshape.estimation.free.backdrop import Backdrop
from sceneshape.estimation.free.pieces import LEAST_CORE, Piece, nearest, relief
from sceneshape.estimation.free.planes import upright_planes
from sceneshape.estimation.free.priors import AROUND, UNKNOWN_SIGMA, Depth, beyond_jumps
from sceneshape.estimation.things.standing import street_heading
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Region

log = logging.getLogger(__name__)

FRINGE = 2  # cells beside a building or a thing, within which what its outline misses is its own
REACH, FRINGE_REACH = 10, 4  # cells from its core within which a piece takes in others
LAYER = 0.7  # of log depth: a piece of vegetation spans no more
HIDDEN_BY = 0.1  # of log depth: what is this much nearer hides a piece's lower part
ALOFT, LEAST_ALOFT = 1.0, 150  # what hangs these metres above the ground needs so many cells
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
    if depth.sharp:
        cores = mask & ~beyond_jumps(depth.logs, mask)
    else:
        cores = _cores(mask & ~fringe, cells, depth)
    ids, heading, surfaces = count(scene.site.next_surface_id), street_heading(scene), []
    for whole in _pieces(cores, mask, fringe, cells):
        region = int(np.bincount(cells.labels[whole.window][whole.core]).argmax())
        leafy = region == Region.VEGETATION
        if depth.sharp:
            surfaces += _surface(whole, relief(whole, depth, camera), depth, camera, leafy)
            continue
        for piece, plane in upright_planes(whole, depth, camera, heading, region):
            piece = _continued_down(piece, depth, backdrop)
            if not _is_scrap(piece, plane, scene, backdrop):
                surfaces += _surface(piece, plane, depth, camera, leafy)
    log.debug("%d free surfaces cover %.0f%% of the photo", len(surfaces), 100 * mask.mean())
    return tuple(replace(surface, id=next(ids)) for surface in surfaces)


def _surface(piece: Piece, form: Form, depth: Depth, camera: Camera, leafy: bool) -> list[Surface]:
    """The piece's surface, unless it is too thin to have an outline."""
    if not (outline := piece.outline()):
        return []
    sigma = float(np.mean(depth.sigmas[piece.window][piece.core] ** -2) ** -0.5)
    evidence = Evidence.INFERRED if sigma < UNKNOWN_SIGMA / 2 else Evidence.ASSUMED
    flat = form if isinstance(form, Plane) else None
    normal = flat.normal if flat else -unit(camera.rays(outline.centroid.coords[0]))
    shape = "flat" if flat and not leafy else "none"
    surface = Surface(-1, "other", form, outline, normal, NORMAL_SIGMA_DEG, evidence)
    return [replace(surface, distance_sigma=sigma, shape=shape, porous=leafy)]


def _continued_down(piece: Piece, depth: Depth, backdrop: Backdrop) -> Piece:
    """The piece going on down behind what stands before it, so that it does not hang."""
    (rows, columns), own = piece.window, depth.logs[piece.window][piece.core].mean()
    below = np.s_[rows.start :, columns]
    hidden = depth.standing[below] & (depth.logs[below] < own - HIDDEN_BY)
    mask, core = np.zeros((2, *hidden.shape), bool)
    mask[: len(piece.mask)], core[: len(piece.mask)] = piece.mask, piece.core
    numbers = np.arange(1, len(mask) + 1, dtype=np.int16)[:, None]
    ends = ~(mask | hidden & (backdrop.logs[below] > own))
    mask = np.maximum.accumulate(numbers * mask) > np.maximum.accumulate(numbers * ends)
    height = int(np.flatnonzero(mask.any(axis=1))[-1]) + 1
    window = np.s_[rows.start : rows.start + height, columns]
    return Piece(window, mask[:height], core[:height], piece.step)


def _is_scrap(piece: Piece, plane: Plane, scene: Reconstruction, backdrop: Backdrop) -> bool:
    """Whether a piece is small and hangs before a wall, as a sign or a branch does."""
    before_wall = backdrop.upright[piece.window][piece.mask]
    if not scene.site.ground or len(before_wall) >= LEAST_ALOFT or before_wall.mean() < 0.5:
        return False
    lowest = piece.corner + np.array([piece.mask[-1].argmax(), len(piece.mask)])
    ray = scene.camera.rays(lowest * piece.step)
    foot = scene.pose.to_world(ray * plane.intersect(ray)[0])
    return bool(foot[2] - scene.site.ground.height(foot) > ALOFT)


def _cores(mask: Array, cells: Cells, depth: Depth) -> Array:
    """The cells of a mask whose neighbours are all of their own kind, and layer."""
    layers = np.floor(depth.logs / LAYER).astype(np.int32).clip(-8, 20).astype(np.uint8) + 32
    kinds = np.where(cells.mask(Region.VEGETATION), layers, cells.labels)
    kinds[cells.mask(Region.ROOF)] = Region.WALL
    kinds *= mask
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

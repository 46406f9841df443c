"""Fills what the measured walls and ground do not cover from another model's depth map."""

from __future__ import annotations

from dataclasses import replace
from itertools import count

import cv2
import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Relief
from sceneshape.core.outlines import trace
from sceneshape.derived.lengths import OBJECT_DISTANCE_SIGMA, OBJECT_NORMAL_SIGMA_DEG
from sceneshape.derived.maps import Layout, Maps
from sceneshape.derived.reconstruction import Part, Reconstruction
from sceneshape.estimation.depth_settling import is_loose, settled
from sceneshape.estimation.free.alignment import align_depth
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject
from sceneshape.options import DepthKind

SIDE = 448  # pixels along the long side of the maps; areas and widths below are in them
LEAST_KNOWN = 0.02  # share of the photo that walls and ground must cover
FARTHEST_KNOWN = 150.0  # metres: near the horizon neither depth means much
WORST_ERROR = 0.08  # median share by which an aligned map may miss the surfaces
CLEARANCE = 0.07  # share of its depth by which a thing stands clear of what is behind it
CLEARANCE_ERRORS = 6.0  # and at least this many times the alignment's error
SKY_CLEARANCE = 2.0  # networks give the sky any depth; things are this many times nearer
BARE_PERCENT = 70  # things may hide this much of a wall
STEP = 0.05  # share of the depth by which neighbouring pixels of one thing may differ
EDGE_WIDTH = 5  # over which a network blurs, or misplaces, an edge
LEAST_EDGE = 0.4  # share of a new thing's border at which the depth must jump
LEAST_AREA = 30
LEAST_SHARE = (
    0.1  # of a known part's pixels that must be a thing in the map, for it to be that part
)
MOVED = 0.25  # a log ratio of depths beyond which an object's own place was wrong
RELIEF_CELLS = 4000  # in all, which keeps the mesh small
SMALLEST_CELL = 2.0


def fill_depth(
    scene: Reconstruction, depth: Array, kind: DepthKind | None = None
) -> Reconstruction:
    """The scene with reliefs for its trees, cars and whatever else stands before its walls.

    `depth` (h, w) covers the whole photo, at any size; 0 and NaN are gaps. Measured walls and
    the ground stay as they are. A map that does not fit them is left out, with a warning.
    """
    if (depth.shape[1] - depth.shape[0]) * (scene.camera.width - scene.camera.height) < 0:
        sizes = (*depth.shape[::-1], *scene.photo.size)
        raise InputError(
            "the depth map is {} x {}, but the upright photo is {} x {}".format(*sizes)
        )
    size = scene.fitted_size(SIDE)
    values = cv2.resize(depth.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    values[(values == 0) | np.isinf(values)] = np.nan

    seen = scene.maps_at(*size)
    free, loose = (
        np.array([*map(f, scene.parts), False])[seen.owner] for f in (_is_free, is_loose)
    )
    known = ~free & (seen.depth < FARTHEST_KNOWN) & np.isfinite(values)
    measured = known & ~loose & (seen.evidence != Evidence.ASSUMED)
    known = measured if measured.mean() >= LEAST_KNOWN else known
    if known.mean() < LEAST_KNOWN:
        return _warned(scene, "was not used: it covers too little wall or ground to be aligned")
    aligned = align_depth(values, np.where(known, seen.depth, np.nan), kind)
    if not aligned or not aligned.fits:
        return _warned(scene, f"was not used: it does not fit the walls as {kind or 'any'} depth")

    if loose.any() and known is measured:
        scene = settled(scene, seen, aligned.depth)
        seen = scene.maps_at(*size)
    clearance = max(CLEARANCE, CLEARANCE_ERRORS * aligned.error)
    logs = np.log(np.minimum(aligned.depth, FAR)).astype(np.float32)
    backdrop = _backdrop(scene, logs, free)
    things = _things(logs, backdrop, seen, free, clearance)
    filled = _with_reliefs(scene, seen, logs, things, abs(logs - backdrop) < clearance)
    if not aligned.knows_shift:
        return _warned(filled, "is assumed to have no shift: the walls are all at one distance")
    return filled


def _is_free(part: Part) -> bool:
    """Whether a part's form is a guess, which the map may replace."""
    if isinstance(part, SceneObject):
        return True
    return part.kind == "other" and part.evidence != Evidence.MEASURED


def _warned(scene: Reconstruction, text: str) -> Reconstruction:
    return replace(scene, warnings=(*scene.warnings, f"The depth map {text}."))


def _backdrop(scene: Reconstruction, logs: Array, free: Array) -> Array:
    """The log depth (h, w) of the walls, the ground and the sky, with nothing before them."""
    fixed = tuple(surface for surface in scene.site.free_surfaces if not _is_free(surface))
    bare = scene.updated(free_surfaces=fixed, objects=()).maps_at(*logs.shape[::-1])
    backdrop = np.log(bare.depth)
    backdrop[bare.owner < 0] = np.log(FAR)
    for index in np.unique(bare.owner[~free]):
        # Where the map has a whole wall nearer, that wall must not turn into a thing.
        own = bare.owner == index
        backdrop[own] += min(np.percentile((logs - backdrop)[own & ~free], BARE_PERCENT), 0)
    return np.where(bare.owner < 0, backdrop - np.float32(np.log(SKY_CLEARANCE)), backdrop)


def _things(logs: Array, backdrop: Array, seen: Maps, free: Array, clearance: float) -> Array:
    """Labels (h, w), from 1, of the pieces of continuous log depth before the backdrop."""
    window = np.ones((EDGE_WIDTH, EDGE_WIDTH), np.uint8)
    clear = logs < cv2.erode(backdrop, window) - clearance
    # Feet and wheels are hardly clear of the ground, so a known part keeps what agrees with it.
    agrees = abs(logs - np.log(seen.depth)) < 2 * clearance
    pieces = _pieces(logs, clear | free & (agrees | (logs < backdrop - clearance)))

    # A wall that the map merely bends differently drifts away from it, with no jump.
    jumps = cv2.dilate(logs, window) - logs > 0.75 * clearance
    border = pieces != ndimage.minimum_filter(pieces, 3)

    def total(mask: Array) -> Array:
        return np.bincount(pieces[mask], minlength=pieces.max() + 1)

    area = total(pieces > 0)
    real = (total(border & jumps) > LEAST_EDGE * total(border)) | (total(free) > area / 2)
    return np.where((real & (area >= LEAST_AREA))[pieces], pieces, 0)


def _pieces(logs: Array, mask: Array) -> Array:
    """Labels (h, w), from 1, of the parts of a mask that no depth jump crosses."""
    index = np.cumsum(mask).reshape(mask.shape) - 1
    links = []
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        linked = mask[a] & mask[b] & (abs(logs[a] - logs[b]) < STEP)
        links.append([index[a][linked], index[b][linked]])
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(mask.sum() + 1,) * 2)
    return np.where(mask, connected_components(graph, directed=False)[1][index] + 1, 0)


def _with_reliefs(
    scene: Reconstruction, seen: Maps, logs: Array, things: Array, bare: Array
) -> Reconstruction:
    """Give each piece to the parts that it mostly is, or else to a new surface.

    `bare` (h, w) is where the map shows the backdrop.
    """
    claims: dict[int, list[int]] = {}
    changed: dict[Part, Part | None] = {}
    for index, part in enumerate(scene.parts):
        if _is_free(part):
            own = seen.owner == index
            counts = np.bincount(things[own & ((things > 0) | ~bare)], minlength=2)
            if counts[1:].sum() > max(LEAST_SHARE * own.sum(), counts[0]):
                claims.setdefault(int(counts[1:].argmax()) + 1, []).append(index)
            elif isinstance(part, Surface) and counts[0] < own.sum() / 2:
                changed[part] = None  # a shadow, a lawn or a poster that was taken for a thing

    cell = max(np.sqrt(np.count_nonzero(things) / RELIEF_CELLS), SMALLEST_CELL)
    ids = count(scene.site.next_surface_id)
    added: list[Surface] = []
    for label, box in enumerate(ndimage.find_objects(things), 1):
        if box is None:
            continue
        piece, claimed = things[box] == label, claims.get(label, [])
        owners = seen.owner[box]
        if claimed:  # touching cars or trees share a piece
            owners = _spread(owners, piece & np.isin(owners, claimed))
        for owner in claimed or [-1]:
            mask = piece & (owners == owner) if claimed else piece
            relief, outline = _relief(scene.camera, logs, box, mask, cell)
            if outline.is_empty:
                continue
            if not claimed:
                porous = bool((seen.layout[box][mask] == Layout.POROUS).mean() > 0.5)
                added.append(_surface(next(ids), scene.camera, relief, outline, porous))
            else:
                own = mask & (seen.owner[box] == owner)
                moved = float(np.median(logs[box][own] - np.log(seen.depth[box][own])))
                part = scene.parts[owner]
                changed[part] = _reshaped(part, scene.camera, relief, outline, moved)
    surfaces = [changed.get(surface, surface) for surface in scene.site.free_surfaces]
    objects = [changed.get(thing, thing) for thing in scene.objects]
    return scene.updated(
        free_surfaces=(*(each for each in surfaces if isinstance(each, Surface)), *added),
        objects=tuple(each for each in objects if isinstance(each, SceneObject)),
    )


def _spread(values: Array, mask: Array) -> Array:
    """`values`, with the nearest one inside the mask wherever the mask is not."""
    nearest = ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return np.asarray(values[tuple(nearest)])


def _relief(
    camera: Camera, logs: Array, box: tuple[slice, slice], mask: Array, cell: float
) -> tuple[Relief, MultiPolygon]:
    """The form and the outline of the pixels `mask` within the `box` of the map."""
    scale = np.array([camera.width, camera.height]) / logs.shape[::-1]
    start = np.array([box[1].start, box[0].start])
    x0, y0, x1, y1 = np.r_[start, start + mask.shape[::-1]] * np.tile(scale, 2)
    outline = trace(mask, (x0, y0, x1, y1))

    cells = np.argwhere(mask)[:, ::-1] + start + 0.5
    rays = camera.rays(cells * scale)[:, :2]
    pixel = scale[0] / camera.focal
    low, high = rays.min(axis=0) - pixel, rays.max(axis=0) + pixel
    columns, rows = np.ceil((high - low) / (cell * pixel)).astype(int) + 1
    xs, ys = np.meshgrid(np.linspace(low[0], high[0], columns), np.linspace(low[1], high[1], rows))
    places = camera.project(np.stack([xs, ys, np.ones_like(xs)], axis=-1)) / scale - start - 0.5
    smooth = ndimage.gaussian_filter(_spread(logs[box], mask), cell / 3, mode="nearest")
    grid = ndimage.map_coordinates(smooth, places.T[::-1], order=1, mode="nearest").T
    return Relief((low[0], low[1], high[0], high[1]), np.exp(grid.astype(float))), outline


def _surface(id: int, camera: Camera, form: Relief, outline: MultiPolygon, porous: bool) -> Surface:
    toward = -unit(camera.rays(outline.centroid.coords[0]))
    return Surface(
        id,
        "other",
        form,
        outline,
        normal=toward,
        normal_sigma_deg=OBJECT_NORMAL_SIGMA_DEG,
        evidence=Evidence.INFERRED,
        distance_sigma=OBJECT_DISTANCE_SIGMA,
        shape="none",
        porous=porous,
    )


def _reshaped(
    part: Part, camera: Camera, form: Relief, outline: MultiPolygon, moved: float
) -> Part:
    if isinstance(part, Surface):
        return _surface(part.id, camera, form, outline, part.porous)
    factor = np.exp(moved) if abs(moved) > MOVED else 1.0
    position, size = part.position * factor, part.size * factor
    return replace(part, geometry=form, outline=outline, position=position, size=size)

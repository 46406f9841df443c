"""What no wall, roof, ground or object accounts for: hedges, woods, parked things, far hills.

As in the paper, these regions take their shape from their boundaries. Each stands upright on the
line where it meets the ground, and that distance diffuses sideways to where the line is hidden.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Extrusion
from sceneshape.core.outlines import fill, trace
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.surfaces import mean_normal
from sceneshape.estimation.cells import IGNORED, Cells, grown
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.placement import ground_ranges
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Region

SMALLEST = 12  # cells
SMOOTHING = 7  # columns
JUMP = 0.35  # in the logarithm of the range, between neighbouring columns: two separate things
LONG = 3.0  # times its height: what is wider than this is a row of things, and may recede
POINT_EVERY = 15  # columns
USUAL_RANGE = 25.0  # metres, to something that touches nothing
TALLEST = 15.0  # metres
CLEARANCE = 0.9  # of the range of the wall behind
SIGMA_DEG, DISTANCE_SIGMAS = 35.0, {Evidence.INFERRED: 0.2, Evidence.ASSUMED: 0.6}


def remaining_surfaces(scene: Reconstruction, cells: Cells) -> list[Surface]:
    """Surfaces of the kind ``other``, numbered after the given ones."""
    surfaces, objects = scene.surfaces, scene.objects
    scale = (1 / cells.step[0], 1 / cells.step[1])
    built, taken = np.full(cells.labels.shape, -1, np.int32), np.zeros_like(cells.labels)
    for surface in surfaces:
        fill(built, surface.outline, surface.id, scale)
    for thing in objects:
        fill(taken, thing.outline, 1, scale)
    upright = np.isin(built, [surface.id for surface in surfaces if surface.kind != "ground"])
    porous = cells.mask(Region.VEGETATION) & (taken == 0)
    # Wall that reaches below its own foot is something in front of it.
    solid = cells.mask(Region.CAR, Region.PERSON) | cells.mask(Region.WALL, Region.ROOF) & ~upright
    solid = grown(~grown(~solid | (taken > 0)))
    solid |= (built < 0) & (taken == 0) & ~cells.mask(Region.SKY, Region.VEGETATION, IGNORED)

    found: list[Surface] = []
    for mask, is_porous in ((porous, True), (solid, False)):
        _, parts, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
        for part in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] >= SMALLEST):
            own = parts == part
            behind = [scene.surface(i) for i in np.unique(built[own & upright])]
            for surface in _pieces(own, scene, cells, behind, built):
                found.append(
                    replace(surface, id=scene.site.next_surface_id + len(found), porous=is_porous)
                )
    return found


def _pieces(
    mask: Array, scene: Reconstruction, cells: Cells, behind: list[Surface], built: Array
) -> list[Surface]:
    """One connected region as upright sheets, cut wherever its distance jumps."""
    camera, height = scene.camera, mask.shape[0]
    columns = np.flatnonzero(mask.any(axis=0))
    lowest = height - mask[::-1, columns].argmax(axis=0)  # the row below each column's last cell
    feet = np.stack([columns + 0.5, lowest], axis=1) * cells.step
    farthest = ground_ranges(scene, feet)
    rays = camera.rays(feet)
    for wall in behind:
        covers = (mask & (built == wall.id)).any(axis=0)[columns]
        reach = wall.geometry.intersect(rays)[0] * np.linalg.norm(rays @ camera.level[:2].T, axis=1)
        farthest = np.where(covers, np.minimum(farthest, CLEARANCE * reach), farthest)
    under = cells.labels[np.minimum(lowest, height - 1), columns]
    touches = (under == Region.GROUND) | (lowest == height)
    guess = np.full(len(columns), np.log(USUAL_RANGE))
    if touches.any():
        guess = np.interp(columns, columns[touches], np.log(farthest[touches]))
    # A foot near the horizon says little. The height of a tree then says more.
    tops = np.stack([columns + 0.5, mask[:, columns].argmax(axis=0)], axis=1) * cells.step
    lens = Lens(camera)
    foot_bearings, foot_rises = lens.polar(feet)
    spans = lens.polar(tops)[1] - foot_rises
    farthest = np.minimum(farthest, TALLEST / np.maximum(spans, 1e-3))
    ranges = np.pad(np.minimum(guess, np.log(farthest)), SMOOTHING // 2, "edge")
    ranges = np.median(np.lib.stride_tricks.sliding_window_view(ranges, SMOOTHING), axis=1)

    if (
        len(columns) < LONG * mask.any(axis=1).sum()
        and not cells.mask(Region.VEGETATION)[mask].any()
    ):
        ranges[:] = np.quantile(ranges, 0.25)  # a single thing, which stands on its nearest part

    pieces, spread = [], grown(mask) & ~cells.mask(Region.SKY, Region.GROUND, Region.WALL) | mask
    for run in np.split(np.arange(len(columns)), 1 + np.flatnonzero(abs(np.diff(ranges)) > JUMP)):
        first, stop = max(columns[run[0]] - 1, 0), min(columns[run[-1]] + 2, mask.shape[1])
        rows = np.flatnonzero(spread[:, first:stop].any(axis=1))
        bounds = np.array([first, rows[0], stop, rows[-1] + 1]) * np.tile(cells.step, 2)
        outline = trace(spread[rows[0] : rows[-1] + 1, first:stop], tuple(bounds))
        if outline.is_empty:
            continue
        # The sheet reaches over every bearing of its outline, level with its ends beyond its foot.
        corners = bounds[[[0, 1], [2, 1], [0, 3], [2, 3]]]
        limits, bearings = lens.polar(corners)[0], foot_bearings[run]
        around = np.linspace(limits.min(), limits.max(), len(run) // POINT_EVERY + 2)
        order = np.argsort(bearings)
        # Near the horizon a cell's height is many metres, so the foot's ripples are only noise.
        even = cv2.blur(ranges[run][None], (POINT_EVERY, 1), borderType=cv2.BORDER_REPLICATE)[0]
        distances = np.exp(np.interp(around, bearings[order], even[order]))
        form = Extrusion(camera.up, level_points(around, 0 * around, distances) @ camera.level)
        evidence = Evidence.INFERRED if touches[run].any() else Evidence.ASSUMED
        normal, sigma = mean_normal(form, outline, camera), DISTANCE_SIGMAS[evidence]
        pieces.append(
            Surface(-1, "other", form, outline, normal, SIGMA_DEG, evidence, distance_sigma=sigma)
        )
    return pieces

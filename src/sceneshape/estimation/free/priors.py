"""Depth priors in the scene's metres: the network's guess, or the user's depth map."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import FAR
from sceneshape.estimation.free.alignment import LEAST_KNOWN, SPARSE, align_depth
from sceneshape.estimation.free.backdrop import Backdrop
from sceneshape.estimation.free.diffusion import diffuse, pairs
from sceneshape.options import DepthKind

USUAL_DEPTH = 25.0  # metres, to what nothing places
UNKNOWN_SIGMA = 1.0  # of a log depth that says nothing
DRIFT_SIDE = 24  # cells along the long side of the grid on which the network's drift is found
DRIFT_REACH = 6.0  # such cells, over which it is remembered
BARE_SIGMA = 0.1  # of the network's log depth against a measured surface, without that drift

LOOSE_SIGMA = 0.15  # a surface whose distance is less certain was not measured
LEAST_MAP_SIGMA = 0.02
CLEARANCE = 0.07  # share of its depth by which a thing stands clear of what is behind it
CLEARANCE_ERRORS = 6.0  # and at least this many times the alignment's error
SKY_CLEARANCE = 2.0  # networks give the sky any depth; things are this many times nearer
BARE_PERCENT = 70  # things may hide this much of a wall
JUMP = 0.08  # in log depth, between neighbouring cells of two things
LEAST_EDGE = 0.4  # share of a new thing's border at which the depth must jump
LEAST_CLEAR = 0.1  # share of a recognised thing that must stand clear
AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Depth:
    """The depth of what stands before the solids. All are grids (h, w) of cells."""

    logs: Array
    sigmas: Array
    standing: Array  # where something does
    sharp: bool = False  # whether it has true edges and detail, as a user's map does
    warnings: tuple[str, ...] = ()


def learned_depth(pixel_size: Array, camera: Camera, backdrop: Backdrop) -> Depth:
    """`Percept.pixel_size`, less its error on the bare solids, which diffuses to the rest."""
    shape = backdrop.logs.shape
    if pixel_size[..., 1].min() >= UNKNOWN_SIGMA:  # as from a detector with no such head
        ones = np.ones(shape, np.float32)
        return Depth(ones * float(np.log(USUAL_DEPTH)), ones * UNKNOWN_SIGMA, backdrop.standing)
    logs, sigmas = (np.asarray(cv2.resize(each, shape[::-1])) for each in cv2.split(pixel_size))
    logs = logs + float(np.log(camera.focal))
    logs = _drifted(logs, backdrop.logs, backdrop.bare, sigmas**2 + backdrop.sigmas**2)
    return Depth(logs, sigmas, backdrop.standing)


def _drifted(logs: Array, targets: Array, known: Array, variances: Array) -> Array:
    """Log depths (h, w) plus the smooth field that takes them to the targets that are known."""
    if not known.any():
        return logs
    errors = targets - logs
    samples = errors[known]
    offset = np.median(samples[:: len(samples) // 1000 + 1])
    errors -= offset
    # An outlier loses its weight.
    errors, weights = pooled(errors, known * BARE_SIGMA**2 / (variances + errors**2), DRIFT_SIDE)
    total = weights + DRIFT_REACH**-2
    drift = diffuse(errors * weights / total, total, pairs(np.ones(total.shape))[0])
    return np.asarray(logs + offset + cv2.resize(drift.astype(np.float32), logs.shape[::-1]))


def pooled(values: Array, weights: Array, long_side: int) -> tuple[Array, Array]:
    """The weighted means of values (h, w), and the mean weights, on a coarser grid."""
    step = max(round(max(values.shape) / long_side), 1)
    size = [max(round(side / step), 1) for side in values.shape[::-1]]
    sums, weights = (
        cv2.resize(each.astype(np.float32, copy=False), size, interpolation=cv2.INTER_AREA)
        for each in (values * weights, weights)
    )
    return sums / np.maximum(weights, 1e-12), weights


def with_depth_map(
    prior: Depth, values: Array, kind: DepthKind | None, backdrop: Backdrop
) -> Depth:
    """The user's map (h, w) in the place of the prior, except in its gaps (NaN).

    A map that does not fit the solids is left out, with a warning.
    """

    def warned(depth: Depth, text: str) -> Depth:
        return replace(depth, warnings=(f"The depth map {text}.",))

    measured = backdrop.bare & (backdrop.sigmas <= LOOSE_SIGMA)
    known = measured if (measured & np.isfinite(values)).mean() > LEAST_KNOWN else backdrop.bare
    aligned = align_depth(values, np.where(known, np.exp(backdrop.logs), np.nan), kind)
    if aligned is None:
        return warned(prior, "was not used: it covers too little wall or ground to be aligned")
    if not aligned.fits:
        return warned(prior, f"was not used: it does not fit the walls as {kind or 'any'} depth")
    logs, gaps = np.log(np.minimum(aligned.depth, FAR)).astype(np.float32), np.isnan(values)
    if gaps.mean() > 1 - SPARSE:  # measured points show no edges, but they correct the prior
        variances = np.float32(1 - gaps.mean()) * prior.sigmas**2
        return replace(prior, logs=_drifted(prior.logs, logs, prior.standing & ~gaps, variances))
    standing = _standing(logs, gaps, backdrop, max(CLEARANCE, CLEARANCE_ERRORS * aligned.error))
    depth = Depth(
        np.where(gaps, prior.logs, logs),
        np.where(gaps, prior.sigmas, max(aligned.error, LEAST_MAP_SIGMA)),
        np.where(gaps, prior.standing, standing),
        sharp=True,
    )
    if not aligned.knows_shift:
        return warned(depth, "is assumed to have no shift: the walls are all at one distance")
    return depth


def beyond_jumps(logs: Array, mask: Array) -> Array:
    """The cells of a mask that lie just behind another of its cells: without them, it parts."""
    return np.asarray(mask & (logs - cv2.erode(np.where(mask, logs, np.inf), AROUND) > JUMP))


def _standing(logs: Array, gaps: Array, backdrop: Backdrop, clearance: float) -> Array:
    """Where a map shows something before the solids, whether the regions do or not."""
    behind = np.where(backdrop.surfaces < 0, np.float32(np.log(FAR / SKY_CLEARANCE)), backdrop.logs)
    bare = backdrop.bare & ~gaps
    for index in np.unique(backdrop.surfaces[bare]):
        # Where the map has a whole wall nearer, that wall must not turn into a thing.
        own = backdrop.surfaces == index
        behind[own] += min(np.percentile((logs - behind)[own & bare], BARE_PERCENT), 0)
    clear = logs < cv2.erode(behind, AROUND, iterations=2) - clearance
    # Feet and wheels are hardly clear of the ground, so the regions vouch for them.
    mask = (clear | backdrop.standing & (logs < behind + clearance)) & backdrop.usable
    cores = (mask & ~beyond_jumps(logs, mask)).view(np.uint8)
    count, pieces = cv2.connectedComponents(cores, connectivity=4)

    def total(where: Array) -> Array:
        return np.bincount(pieces[where], minlength=count)

    # A wall that the map merely bends differently drifts away from it, with no jump.
    border = cv2.erode(cores, AROUND) < cores
    jumps = cv2.dilate(logs, AROUND, iterations=2) - logs > 0.75 * clearance
    area = total(mask)
    new = total(border & jumps) > LEAST_EDGE * total(border)
    real = (new | (total(backdrop.standing) > area / 2)) & (total(clear) > LEAST_CLEAR * area)
    real[0] = False
    return np.asarray(real[np.asarray(pieces, int)] | mask & (cores == 0) & clear)

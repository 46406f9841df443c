"""Sub-pixel alignment of repeated elements to each other, in the full-resolution pixels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.perception.frames import parts_of_frames
from sceneshape.perception.patches import Grid, Pyramid, Template, undone

# The margin is wide, since frames and sills repeat best. Reflections, curtains and shade differ
# from one window to the next, so only fine detail is compared.
FINE = Grid((24, 24), (1.44, 1.44), shading=2 / 24, fade=0.7, damping=0.04)
COARSE = replace(FINE, blur=1.3 / 24)  # enough to forgive the detector's corners
Rounds = tuple[tuple[Grid, int], ...]  # each makes new templates, and takes so many steps to them
EXACT: Rounds = ((COARSE, 1),) * 3 + ((FINE, 1),) * 5
QUICK: Rounds = ((COARSE, 3), (FINE, 2))
NEIGHBOURLY, REACH = 0.5, 6.0  # a correlation's bonus for being near, and its reach in sizes
NEAR, ALIKE = 0.45, 0.7  # correlations, before alignment: to be tried as a kind, to count for it
MATCHED = 0.45  # correlation with its kind's mean, after alignment, that an element needs
MOST_KINDS, MOST_SEEDS = 12, 200
MOST_DRIFT = 0.3  # of its size: an element whose side moves further has locked on to something else

# In half sizes from an element's middle.
PROFILE = np.linspace(-1.25, 1.25, 36, dtype=np.float32)  # where its edges are sought
INNER, EDGE_PRIOR = 0.65, 0.06  # how far along a side they are, and how far off it
DARK = 10.0  # grey levels under which contrast is mostly noise

CORNERS = FLAT_PARTS[::2] - 0.5


@dataclass(frozen=True, eq=False)
class Alignment:
    corners: Array  # (N, 4, 2): within a kind, the same four points of each element
    kinds: Array  # (N,) elements that look the same share a number; -1 matched nothing
    noise: Array  # (N,) pixels by which the corners may be off
    match: Array  # (N,) correlation with the others of its kind, or 0


def detector_noise(corners: Array) -> Array:
    """The pixels (N,) by which a detector's corners (N, 4, 2) are usually off."""
    return np.asarray(0.04 * _sizes(corners) + 0.7)


def grey_pyramid(pixels: Array) -> Pyramid:
    return Pyramid(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def align(pyramid: Pyramid, corners: Array, rounds: Rounds = EXACT) -> Alignment:
    """Sort quadrilaterals (N, 4, 2) in a grey pyramid into kinds, and align those of each kind."""
    none = np.zeros(len(corners), int)
    unaligned = Alignment(corners, none - 1, detector_noise(corners), none)
    if len(corners) < 2:
        return unaligned
    frames = _frames(corners)
    patches = pyramid.read(frames, FINE.xs, FINE.ys)[0]
    kinds, seeds = _kinds(COARSE.looks(patches), corners)
    if not len(seeds):
        return unaligned
    members = kinds == np.arange(len(seeds))[:, None]
    for grid, steps in rounds:
        template = Template.mean(grid, patches, members)
        for _ in range(steps):
            changes = template.compare(patches, kinds=kinds)[0]
            frames = undone(frames, changes * (kinds >= 0)[:, None, None])
            patches = pyramid.read(frames, FINE.xs, FINE.ys)[0]

    # An element is part of its kind's mean, so it is compared with the mean of the others.
    looks = FINE.looks(patches)
    match = np.vecdot(unit((members @ looks)[kinds] - looks), looks)
    moved = parts_of_frames(frames)[:, ::2]
    shifts = moved - corners
    side_shifts = (shifts + np.roll(shifts, 1, axis=1)) / 2
    drift = abs(side_shifts).max(axis=1) / np.maximum(np.ptp(corners, axis=1), 1)
    good = (kinds >= 0) & (match > MATCHED) & (drift.max(axis=1) < MOST_DRIFT)
    good &= np.bincount(kinds[good], minlength=len(seeds))[kinds] > 1
    noise = 0.1 + np.sqrt(np.maximum(1 - match, 0)) * (0.3 + 0.015 * _sizes(corners))
    return Alignment(
        np.where(good[:, None, None], moved, corners),
        np.where(good, kinds, -1),
        np.where(good, noise, unaligned.noise),
        match * good,
    )


def edge_offsets(pyramid: Pyramid, corners: Array) -> Array:
    """(N, 4) how far outside the left, bottom, right and top of each quadrilateral an edge lies.

    As shares of its size. Each is the mean place of the contrast, under a prior about the side.
    """
    patches = np.log(pyramid.read(_frames(corners), PROFILE, PROFILE)[0][..., 0] + DARK)
    inner, places = abs(PROFILE) < INNER, (PROFILE[1:] + PROFILE[:-1]) / 2
    profiles = np.stack([patches[:, inner].mean(axis=1), patches[..., inner].mean(axis=2)[:, ::-1]])
    outward = np.column_stack([-places, places]) - 1
    priors, contrasts = np.exp(-0.5 * (outward / EDGE_PRIOR) ** 2), np.diff(profiles) ** 2 + 1e-4
    offsets = contrasts @ (priors * outward) / (contrasts @ priors) / 2
    return np.asarray(offsets.transpose(1, 2, 0).reshape(-1, 4))


def _frames(corners: Array) -> Array:
    return np.asarray(affine_maps(corners)[:, :2] * (0.5, 0.5, 1))


def affine_maps(corners: Array) -> Array:
    """The maps (N, 3, 3) that take a centred unit square nearest to these corners (N, 4, 2)."""
    maps = np.tile(np.eye(3), (len(corners), 1, 1))
    maps[:, :2, :2] = np.einsum("nki,kj->nij", corners, CORNERS)
    maps[:, :2, 2] = corners.mean(axis=1)
    return maps


def _sizes(corners: Array) -> Array:
    return np.asarray(np.sqrt(np.prod(np.ptp(corners, axis=1), axis=1)))


def _kinds(patches: Array, corners: Array) -> tuple[Array, Array]:
    """Each patch's kind or -1, and each kind's most typical patch."""
    tried = np.unique(np.linspace(0, len(patches) - 1, MOST_SEEDS).astype(int))
    likeness = patches[tried] @ patches.T
    centres = corners.mean(axis=1)
    apart = np.linalg.norm(centres[tried, None] - centres, axis=-1) / (_sizes(corners) + 1e-9)
    likeness = likeness + NEIGHBOURLY * np.exp(-apart / REACH)
    gains = np.maximum(likeness - NEAR, 0) ** 2
    gains[np.arange(len(tried)), tried] = 0
    chosen: list[int] = []
    while len(chosen) < MOST_KINDS and gains.any():
        chosen.append(best := int(gains.sum(axis=1).argmax()))
        taken = likeness[best] > min(ALIKE, NEAR + np.sqrt(gains[best].max()) - 1e-3)
        gains[:, taken], gains[taken[tried]], gains[best] = 0, 0, 0
    if not chosen:
        return np.full(len(patches), -1), tried[:0]
    alike = likeness[chosen]
    return np.where(alike.max(axis=0) > NEAR, alike.argmax(axis=0), -1), tried[chosen]

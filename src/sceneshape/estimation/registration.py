"""Sub-pixel alignment of repeated elements to each other, in the full-resolution pixels."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import FLAT_PARTS

PATCH = 24  # samples a side
MARGIN = 0.25  # of the element's size: its frame and sill are what repeats best
STEPS, COARSE_STEPS = 8, 3
NEIGHBOURLY, REACH = 0.5, 6.0  # a correlation's bonus for being near, and its reach in sizes
SHADING = 2.0  # samples: what varies more slowly is left out
BLUR = 1.3  # samples: enough to forgive the detector's corners
NEAR, ALIKE = 0.45, 0.7  # correlations, before alignment: to be tried as a kind, to count for it
MATCHED = 0.45  # correlation with its kind's mean, after alignment, that an element needs
MOST_KINDS, MOST_SEEDS = 12, 200
MOST_DRIFT = 0.3  # of its size: an element whose side moves further has locked on to something else

CORNERS = FLAT_PARTS[::2] - 0.5
_AXIS = (np.arange(PATCH) + 0.5 - PATCH / 2) / PATCH * (1 + 2 * MARGIN)
_GRID = np.stack([*np.meshgrid(_AXIS, _AXIS), np.ones((PATCH, PATCH))]).reshape(3, -1)
_TAPER = np.outer(*[np.hanning(PATCH + 6)[3:-3] ** 0.15] * 2).ravel().astype(np.float32)


@dataclass(frozen=True, eq=False)
class Alignment:
    corners: Array  # (N, 4, 2): within a kind, the same four points of each element
    kinds: Array  # (N,) elements that look the same share a number; -1 matched nothing
    noise: Array  # (N,) pixels by which the corners may be off


def detector_noise(corners: Array) -> Array:
    """The pixels (N,) by which a detector's corners (N, 4, 2) are usually off."""
    return np.asarray(0.04 * _sizes(corners) + 0.7)


def align(pixels: Array, corners: Array) -> Alignment:
    """Sort quadrilaterals (N, 4, 2) in an RGB image into kinds, and align those of each kind."""
    unaligned = Alignment(corners, np.full(len(corners), -1), detector_noise(corners))
    if len(corners) < 2:
        return unaligned
    sampler, warps = _Sampler(pixels, corners), affine_maps(corners)
    patches = sampler.patches(warps)
    kinds, seeds = _kinds(unit(_blurred(patches, BLUR)), corners)
    if not len(seeds):
        return unaligned
    members = np.eye(len(seeds), dtype=np.float32)[kinds].T * (kinds >= 0)
    for step in range(STEPS):
        seen = unit(_blurred(patches, BLUR)) if step < COARSE_STEPS else patches
        warps = warps @ _correction(unit(members @ seen), kinds, seen)
        patches = sampler.patches(warps)

    # An element is part of its kind's mean, so it is compared with the mean of the others.
    match = np.einsum("np,np->n", unit((members @ patches)[kinds] - patches), patches)
    moved = (warps[:, :2] @ np.vstack([CORNERS.T, np.ones(4)])).transpose(0, 2, 1)
    shifts = moved - corners
    drift = (
        abs(shifts + np.roll(shifts, 1, axis=1)).max(axis=1)
        / 2
        / np.maximum(np.ptp(corners, axis=1), 1)
    )
    good = (kinds >= 0) & (match > MATCHED) & (drift.max(axis=1) < MOST_DRIFT)
    good &= np.bincount(kinds[good], minlength=len(seeds))[kinds] > 1
    noise = 0.1 + np.sqrt(np.maximum(1 - match, 0)) * (0.3 + 0.015 * _sizes(corners))
    return Alignment(
        np.where(good[:, None, None], moved, corners),
        np.where(good, kinds, -1),
        np.where(good, noise, unaligned.noise),
    )


def affine_maps(corners: Array) -> Array:
    """The maps (N, 3, 3) that take a centred unit square nearest to these corners (N, 4, 2)."""
    maps = np.tile(np.eye(3), (len(corners), 1, 1))
    maps[:, :2, :2] = np.einsum("nki,kj->nij", corners, CORNERS)
    maps[:, :2, 2] = corners.mean(axis=1)
    return maps


def _sizes(corners: Array) -> Array:
    return np.asarray(np.sqrt(np.prod(np.ptp(corners, axis=1), axis=1)))


class _Sampler:
    """Cuts patches, each from the level of a pyramid at which it does not alias."""

    def __init__(self, pixels: Array, corners: Array) -> None:
        stride = np.ptp(corners, axis=1).mean(axis=1) * (1 + 2 * MARGIN) / PATCH
        self._levels = np.floor(np.log2(np.maximum(stride, 1)) + 0.3).astype(int)
        self._pyramid = [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)]
        for _ in range(self._levels.max()):
            self._pyramid.append(cv2.pyrDown(self._pyramid[-1]))

    def patches(self, warps: Array) -> Array:
        """(N, PATCH**2) grey values, tapered, with zero mean and unit length."""
        points = warps[:, :2].astype(np.float32) @ _GRID.astype(np.float32) - 0.5
        patches = np.empty((len(warps), PATCH**2), np.float32)
        for level in np.unique(self._levels):
            rows = self._levels == level
            x, y = (points[rows, axis] / np.float32(2**level) for axis in (0, 1))
            image = self._pyramid[level]
            patches[rows] = cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        # Reflections, curtains and shade differ from one to the next; edges and bars do not.
        return unit((patches - _blurred(patches, SHADING)) * _TAPER)


def _blurred(patches: Array, sigma: float) -> Array:
    kernel = np.exp(-(((np.arange(PATCH) - np.arange(PATCH)[:, None]) / sigma) ** 2) / 2)
    kernel = (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)
    return np.asarray(
        (kernel @ patches.reshape(-1, PATCH, PATCH) @ kernel.T).reshape(patches.shape)
    )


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


def _correction(templates: Array, kinds: Array, patches: Array) -> Array:
    """One inverse-compositional Lucas-Kanade step: the affine maps (N, 3, 3) to apply first."""
    plain = (templates / _TAPER).reshape(-1, PATCH, PATCH)
    slopes = np.stack(np.gradient(plain, _AXIS[1] - _AXIS[0], axis=(2, 1)), axis=1)
    slopes = slopes.reshape(len(templates), 2, 1, -1) * _TAPER
    steepest = (slopes * _GRID).reshape(len(templates), 6, -1)
    steepest -= (steepest @ templates[..., None]) * templates[:, None]  # contrast is free
    hessians = steepest @ steepest.transpose(0, 2, 1)
    hessians += np.eye(6) * (0.002 * np.trace(hessians, axis1=1, axis2=2)[:, None, None] + 1e-9)
    solvers = np.linalg.solve(hessians, steepest).astype(np.float32)
    steps = (patches @ solvers.reshape(-1, PATCH**2).T).reshape(len(patches), -1, 6)
    steps = steps[np.arange(len(patches)), kinds] * (kinds >= 0)[:, None]
    maps = np.tile(np.eye(3), (len(patches), 1, 1))
    maps[:, :2] -= np.clip(steps, -0.1, 0.1).reshape(-1, 2, 3)
    return maps

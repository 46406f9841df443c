"""Solids modelled as if in clay: blobs, and figurines of animals and people."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import ndimage

from sceneshape.core.arrays import Array, unit
from sceneshape.synthetic.paint import pick
from sceneshape.synthetic.solids import Solid, triangles

FINE, COARSE = 72, 44  # cells along each side of the grid
AIR = 0.2  # distances from the surface are kept up to this
MIRROR = np.array([-1, 1, 1])


def level_surface(field: Array) -> Solid:
    """The surface where a (n, n, n) field, positive at its sides, is zero, in units of cells."""
    inside, quads = field < 0, []
    for axis, (u, v) in enumerate(np.eye(3, dtype=int)[[[1, 2], [2, 0], [0, 1]]]):
        crossings = np.argwhere(np.diff(inside, axis=axis))
        quads.append(crossings[:, None] - [0 * u, u, u + v, v])
    corners = np.ravel_multi_index(tuple(np.concatenate(quads).reshape(-1, 3).T), field.shape)
    cells, faces = np.unique(corners, return_inverse=True)
    points = np.array(np.unravel_index(cells, field.shape)) + 0.5
    gradient = np.gradient(field)
    for _ in range(2):  # Newton steps from the cells' centres onto the surface
        value, *slope = (ndimage.map_coordinates(f, points, order=1) for f in (field, *gradient))
        points -= np.clip(value * slope / (np.square(slope).sum(axis=0) + 1e-12), -0.6, 0.6)
    return Solid(points.T, triangles(faces.reshape(-1, 4)), unit(np.transpose(slope)))


class Clay:
    """The signed distance to a surface, on a grid over the cube from -1 to 1."""

    def __init__(self, cells: int) -> None:
        self.line = np.linspace(-1, 1, cells, dtype=np.float32)
        self.field = np.full((cells,) * 3, AIR, np.float32)

    def add(
        self,
        start: Array,
        end: Array,
        radii: tuple[float, float],
        blend: float,
        squash: ArrayLike = (1, 1, 1),
        carve: bool = False,
    ) -> None:
        """Melt in, or carve out, a tapering limb that is thinned by `squash` along each axis."""
        margin = max(radii) + AIR
        low, high = np.searchsorted(
            self.line, [np.minimum(start, end) - margin, np.maximum(start, end) + margin]
        )
        window = tuple(map(slice, low, high))
        scales = np.asarray(squash, float)
        x, y, z = np.ix_(
            *(
                (self.line[w] - float(a)) * float(s)
                for w, a, s in zip(window, start, scales, strict=True)
            )
        )
        u, v, w = ((end - start) * scales).tolist()
        along = np.clip((x * u + y * v + z * w) / (u * u + v * v + w * w + 1e-9), 0, 1)
        part = np.sqrt((x - along * u) ** 2 + (y - along * v) ** 2 + (z - along * w) ** 2)
        part -= float(radii[0]) + float(radii[1] - radii[0]) * along
        old, blend = self.field[window] * (-1 if carve else 1), float(blend)
        overlap = np.maximum(blend - abs(old - part), 0)
        new = np.minimum(old, part) - overlap * overlap / (4 * blend)
        self.field[window] = np.minimum(-new, AIR) if carve else new

    def surface_toward(self, inner: Array, direction: Array) -> Array:
        """Where a ray from a point inside leaves the solid."""
        points = inner + np.outer(np.linspace(0, 1.5, 60), unit(direction))
        cells = np.searchsorted(self.line, points.clip(-1, 0.999))
        return np.asarray(points[np.argmax(self.field[tuple(cells.T)] > 0)])

    def dent(self, rng: Generator, inner: Array, direction: Array, radius: float) -> None:
        """Press a thumb into the surface."""
        centre = self.surface_toward(inner, direction) + unit(direction) * radius * rng.uniform(
            0.3, 0.75
        )
        end = centre + rng.normal(0, 0.2 * radius, 3)
        self.add(centre, end, (radius, radius), rng.uniform(0.02, 0.12), carve=True)

    def noise(self, rng: Generator, cells: tuple[int, int, int]) -> Array:
        bumps: Array = rng.standard_normal(cells, "f4")
        for count in cells:
            size = (count, len(self.line))
            stretch = cv2.resize(np.eye(count, dtype="f4"), size, interpolation=cv2.INTER_CUBIC)
            bumps = np.tensordot(bumps, stretch, (0, 1))
        return bumps

    def finish(self, rng: Generator, roughness: float) -> Solid:
        """The solid, with swellings and perhaps the folds of a robe or of muscles."""
        for cells in (5, 10, 20):
            self.field += self.noise(rng, (cells,) * 3) * (roughness / cells * rng.random() ** 2)
        if rng.random() < 2.5 * roughness:
            folds = self.noise(rng, pick(rng, ((12, 4, 12), (7, 7, 7), (10, 10, 10), (5, 12, 5))))
            self.field -= (np.minimum(abs(folds), 1) - 0.5) * rng.uniform(0.015, 0.05)
        return level_surface(np.pad(self.field, 1, constant_values=0.1)).fitted()


def blob(rng: Generator) -> Solid:
    """A few lumps with dents in them: a fruit, a root, a stone."""
    clay, middle = Clay(COARSE), np.zeros(3)
    radius, reach = rng.uniform(0.4, 0.6), rng.normal(0, 0.12, 3)
    clay.add(-reach, reach, (radius, radius * rng.uniform(0.6, 1)), 0.01)
    for _ in range(pick(rng, (0, 0, 1, 2, 4, 7))):
        out, small = unit(rng.normal(size=3)), radius * rng.uniform(0.3, 0.7)
        end = out * rng.uniform(0.4, 0.9 - small)
        clay.add(0.7 * end, end, (small, small * rng.uniform(0.6, 1)), rng.uniform(0.05, 0.2))
    for _ in range(pick(rng, (0, 1, 3, 6))):
        clay.dent(rng, middle, rng.normal((0, 0, 0.8), 0.7), rng.uniform(0.12, 0.4))
    return clay.finish(rng, pick(rng, (0.04, 0.15, 0.3)))


def figurine(rng: Generator) -> Solid:
    """An animal or a person that faces +Z: on all fours, sitting or standing."""
    clay, blend = Clay(FINE), rng.uniform(0.03, 0.15)
    lean, girth = pick(rng, (0.0, 0.1, 0.6, 1.3, 1.5)), rng.uniform(0.2, 0.42)
    spine = np.array([0, np.cos(lean), np.sin(lean)]) * rng.uniform(0.12, 0.32)
    hips, chest = np.array([0, -0.15, -0.1]) + np.outer([-1, 1], spine)
    clay.add(hips, chest, (girth, girth * rng.uniform(0.65, 1.1)), 0.01, rng.uniform(1, 1.25, 3))
    skull = rng.uniform(0.16, 0.36)
    head = chest + unit(spine + np.array([0, 0.08, 0])) * (girth + skull) * rng.uniform(0.6, 1)
    head = np.clip(head + rng.normal(0, 0.03, 3), skull - 0.85, 0.85 - skull)
    clay.add(chest, head, (0.55 * skull,) * 2, blend)
    clay.add(head, head + rng.normal(0, 0.02, 3), (skull, skull), blend, rng.uniform(1, 1.25, 3))
    snout = head + skull * np.array([rng.normal(0, 0.15), -0.25, rng.uniform(0.5, 1.4)])
    clay.add(head, snout, (0.6 * skull, skull * rng.uniform(0.2, 0.5)), blend / 2)

    ear, ear_size = unit(rng.uniform((0.5, 0.2, -0.2), (1, 1, 0.1))), skull * rng.uniform(0.3, 0.65)
    hollow, bulging, ears = rng.random(3) < (0.75, 0.5, 0.75)
    for side in (1, MIRROR):
        if ears:
            root = clay.surface_toward(head, ear * side)
            tip = root + ear * side * ear_size * 0.9
            clay.add(root, tip, (ear_size, 0.75 * ear_size), 0.04, (1, 1, 1.5))
            if hollow:
                cup = (root + 2 * tip) / 3 + (0, 0, 0.75 * ear_size)
                clay.add(cup, cup, (0.7 * ear_size,) * 2, 0.03, carve=True)
        gaze = np.array([0.5, 0.3, 0.8]) * side
        if bulging:
            eye = clay.surface_toward(head, gaze) - 0.1 * skull * gaze
            clay.add(eye, eye, (0.27 * skull,) * 2, 0.03)
        else:
            clay.dent(rng, head, gaze, 0.35 * skull)

    posed = pick(rng, (0.02, 0.3))
    for joint in (hips, chest):
        thick = girth * rng.uniform(0.28, 0.6)
        bones = unit(rng.normal([[0.4, -0.6, 0.3], [0, -0.6, 0.3], [0, -0.1, 1]], 0.4))
        bones *= rng.uniform((0.15, 0.15, 0.05), (0.35, 0.35, 0.15))[:, None]
        for side in (1, MIRROR):
            start = joint + np.array([0.65 * girth, -0.1 * girth, 0]) * side
            _limb(clay, start, bones * side * rng.normal(1, posed, (3, 3)), thick, blend)
    if rng.random() < 0.6:
        bones = unit(rng.normal((0, 0.1, -0.6), 0.5, (3, 3))) * rng.uniform(0.1, 0.3)
        _limb(clay, hips - (0, 0, 0.7 * girth), bones, girth * rng.uniform(0.25, 0.7), blend)
    for _ in range(pick(rng, (0, 1, 3, 8))):  # what it wears or carries
        spot = clay.surface_toward(pick(rng, (hips, chest)), rng.normal(size=3))
        size = rng.uniform(0.05, 0.17)
        clay.add(
            spot, spot + rng.normal(0, 0.1, 3), (size, 0.8 * size), blend / 2, rng.uniform(1, 2, 3)
        )
    for _ in range(pick(rng, (0, 0, 2, 5))):
        clay.dent(rng, pick(rng, (hips, chest)), rng.normal(size=3), rng.uniform(0.1, 0.25))
    if rng.random() < 0.2:
        base = np.array([0, hips[1] - girth, 0])
        clay.add(base, base, (rng.uniform(0.45, 0.7),) * 2, 0.05, (1, 3, 1))
    return clay.finish(rng, 0.17)


def _limb(clay: Clay, start: Array, bones: Array, thick: float, blend: float) -> None:
    for bone, taper in zip(bones, (0.75, 0.8, 1.1), strict=True):
        end = np.clip(start + bone, thick - 0.93, 0.93 - thick)
        thinner = max(thick * taper, 0.055)
        clay.add(start, end, (thick, thinner), blend)
        start, thick, blend = end, thinner, 0.03

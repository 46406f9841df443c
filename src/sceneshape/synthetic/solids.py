"""Generated solids: vessels, boxes, rings and sheets, as smooth triangle meshes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy import interpolate, ndimage

from sceneshape.core.arrays import Array, unit

RINGS = 48  # vertices around a solid of revolution


@dataclass(frozen=True, eq=False)
class Solid:
    """A mesh with +Y up. Either side of a face may be seen."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    normals: Array  # (V, 3)
    uv: Array | None = None  # (V, 2) from 0 to 1, with (0, 0) at the texture's top left
    texture: Array | None = None  # (h, w, 3) uint8 RGB

    @classmethod
    def smooth(cls, vertices: Array, faces: Array) -> Solid:
        """The mesh with normals averaged over the faces around each vertex."""
        a, b, c = vertices[faces.T]
        crossed = np.cross(b - a, c - a).repeat(3, axis=0)
        sums = [np.bincount(faces.ravel(), axis, len(vertices)) for axis in crossed.T]
        return cls(vertices, faces, unit(np.stack(sums, axis=1)))

    @classmethod
    def from_grid(cls, points: Array, closed: bool = False) -> Solid:
        """The surface through points (rows, columns, 3); `closed` joins each row's ends."""
        index = np.arange(points.size // 3).reshape(points.shape[:2])
        index = np.hstack([index, index[:, :1]]) if closed else index
        quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1)
        return cls.smooth(points.reshape(-1, 3), triangles(quads))

    def moved(self, matrix: Array, shift: Array | float = 0.0) -> Solid:
        """The mesh under the affine map ``matrix @ vertex + shift``."""
        normals = unit(self.normals @ np.linalg.inv(matrix))
        return replace(self, vertices=self.vertices @ matrix.T + shift, normals=normals)

    def fitted(self) -> Solid:
        """The mesh centred and scaled to reach from -1 to 1 along its longest side."""
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        scale = 2 / (high - low).max()
        return self.moved(np.eye(3) * scale, -(low + high) / 2 * scale)


def triangles(quads: Array) -> Array:
    return quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def noise(rng: Generator, cells: tuple[int, int], size: int) -> Array:
    """Smooth (size, size) noise of about unit deviation, with (rows, columns) independent cells."""
    return cv2.resize(rng.standard_normal(cells, "f4"), (size, size), interpolation=cv2.INTER_CUBIC)


def lathe(profile: Array, squareness: float = 2.0) -> Solid:
    """A profile (N, 2) of radius and height, turned about Y along a superellipse."""
    angles = np.arange(RINGS) * 2 * np.pi / RINGS
    ring = np.stack([np.cos(angles), np.sin(angles)])
    x, z = ring / np.linalg.norm(ring, squareness, axis=0)
    radius, height = profile.T[..., None]
    return Solid.from_grid(np.dstack([radius * x, height + 0 * x, radius * z]), closed=True)


def _rounded(corners: Array, sigma: float) -> Array:
    """A polyline (N, 2) resampled evenly, with corners rounded over `sigma` samples."""
    run = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    even = [np.interp(np.linspace(0, run[-1], 64), run, axis) for axis in corners.T]
    return np.asarray(ndimage.gaussian_filter1d(np.transpose(even), sigma, axis=0, mode="nearest"))


def vessel(rng: Generator) -> Solid:
    """A can, cone, bottle or vase, closed or hollow."""
    knots = rng.choice([2, 2, 3, 4, 6])
    radii = rng.uniform(0.4, 0.8) * np.exp(rng.normal(0, rng.choice([0.02, 0.15, 0.4]), knots))
    side = np.stack([radii, np.linspace(0, rng.uniform(0.8, 2.6), knots)], axis=1)
    side = _rounded(side, 32 / knots) if knots > 2 else side
    inner = [(side * [0.9, 0.93] + [0, 0.07 * side[-1, 1]])[::-1]] if rng.random() < 0.5 else []
    wall = np.concatenate([side, *inner])
    profile = np.concatenate([[[0, wall[0, 1]]], wall, [[0, wall[-1, 1]]]])
    return lathe(_rounded(profile, 0.6), rng.choice([2, 2, 2, 4])).fitted()


def bowl(rng: Generator) -> Solid:
    """A bowl or a dish, with or without a brim."""
    angles = np.linspace(0, rng.uniform(0.9, 1.7), 16)
    outer = np.stack([np.sin(angles), -np.cos(angles) * rng.uniform(0.5, 1.1)], axis=1)
    brim = outer[-1:] + np.array([rng.choice([0.02, 0.02, 0.25]), 0.02])
    inner = (outer - [0, outer[-1, 1]]) * rng.uniform(0.82, 0.96) + [0, brim[0, 1]]
    return lathe(_rounded(np.concatenate([outer, brim, inner[::-1]]), 0.7)).fitted()


def ring(rng: Generator) -> Solid:
    """A torus, from a thin hoop to a ball with a dimple at each pole."""
    angles, girth = np.linspace(0, 2 * np.pi, 32), rng.choice([0.25, 0.45, 0.7, 3.0, 30.0])
    profile = np.stack([np.maximum(1 + girth * np.cos(angles), 0), girth * np.sin(angles)], axis=1)
    return lathe(profile).fitted()


def box(rng: Generator) -> Solid:
    """A box, board or bar with slightly rounded edges."""
    half, bevel = np.exp(rng.uniform(-1.8, 0, 3)), rng.choice([0.01, 0.02, 0.08])
    turns = (np.arange(4)[:, None] + np.linspace(0, 1, 3)) * np.pi / 2
    # A small sphere whose eight octants are pulled apart to the box's corners.
    normals = _sphere(turns.ravel())
    corners = np.sign(_sphere(turns[:, 1].repeat(3))) * half + bevel * normals
    capped = np.concatenate([corners[:1] * [0, 1, 0], corners, corners[-1:] * [0, 1, 0]])
    normals = np.concatenate([normals[:1], normals, normals[-1:]]).reshape(-1, 3)
    return replace(Solid.from_grid(capped, closed=True), normals=normals).fitted()


def _sphere(angles: Array) -> Array:
    """Unit vectors (N / 2, N, 3) at N longitudes, whose first half are also the colatitudes."""
    around, down = np.meshgrid(angles, angles[: len(angles) // 2])
    return np.dstack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])


def sheet(rng: Generator, size: int = 72) -> Solid:
    """Draped cloth, crumpled paper, a pouch or a dented panel, standing in the XY plane."""
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    relief, kind = np.zeros((size, size)), rng.integers(7)
    if kind == 0:  # folds that hang
        for cells in (7, 16):
            relief += (
                noise(rng, (int(rng.integers(2, 5)), cells), size) * rng.uniform(0.1, 0.6) / cells
            )
    elif kind == 1:  # swellings and hollows
        for cells in (4, 8, 14):
            relief += noise(rng, (cells, cells), size) * rng.uniform(0, 0.45) / cells
    elif kind in (2, 3):  # facets between points that are pushed in and out
        points = rng.uniform(-1.4, 1.4, (rng.integers(20, 110), 2))
        heights = rng.normal(0, rng.uniform(0.25, 0.7) / len(points) ** 0.5, len(points))
        relief = interpolate.griddata(points, heights, (x, y), fill_value=0)
        relief = ndimage.gaussian_filter(relief, rng.uniform(0.3, 1.5))
    elif kind == 4:  # a filled middle, and wrinkles round it
        filled = np.clip((1 - (1.2 * x) ** 2).clip(0) * (1 - (1.2 * y) ** 2), 0, None)
        relief = rng.uniform(0.08, 0.35) * filled ** rng.uniform(0.7, 1.5)
        for grid in ((3, 9), (9, 3), (6, 6)):
            relief += abs(noise(rng, grid, size)) * rng.normal(0, 0.035) * (1.3 - filled)
    else:  # creases
        for _ in range(rng.integers(5, 28)):
            (a, b), angle = rng.uniform(-1, 1, 2), rng.uniform(0, np.pi)
            across = abs((x - a) * np.cos(angle) + (y - b) * np.sin(angle))
            tent = 1 - np.hypot(x - a, y - b) / rng.uniform(0.6, 2) - across / rng.uniform(0.2, 0.8)
            relief += np.maximum(tent, 0) * rng.normal(0, 0.11)
    relief += rng.normal(0, 0.1) * x * x * (rng.random() < 0.4)
    return Solid.from_grid(np.dstack([x, y, relief]))


def plane(size: int = 16) -> Solid:
    """A square from -1 to 1 in the XY plane, in pieces so that unseen parts can be dropped."""
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    return Solid.from_grid(np.dstack([x, y, 0 * x]))

"""Rays of all photos with what each photo shows along them, by which any solid can be scored.

A ray through a grid cell knows the network's regions, and the wall that its photo found there
alone. A ray through a matched point knows that point's depth.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.rows import Rows
from sceneshape.derived.rays import cast
from sceneshape.estimation.hypotheses.silhouette import CONFUSION, UNSEEN
from sceneshape.model.block import Block
from sceneshape.model.ground import Ground
from sceneshape.perception.percept import Region
from sceneshape.together.planes import RANGE_ERROR, THICKNESS
from sceneshape.together.sightings import Sighting

CELLS, MOST_CELLS = 6000, 60_000  # of one photo, and of all
POINT_WEIGHT = 3e-4  # that of a whole photo's cells is 1
MOST_POINTS = 1500  # of one photo
SAME_DIRECTION = np.radians(12)
FARTHER = 1.4  # what a photo alone puts so many times farther off is another building
REVEAL = 0.5  # metres that a point may lie behind its wall


@dataclass(frozen=True, eq=False)
class Strikes(Rows):
    """Where rays first meet solids."""

    depths: Array  # (N,) infinite for none
    normals: Array  # (N, 2) of a wall in plan; zero for a roof

    def before(self, other: Strikes) -> Strikes:
        first = self.depths < other.depths
        normals = np.where(first[:, None], self.normals, other.normals)
        return Strikes(np.minimum(self.depths, other.depths), normals)


@dataclass(frozen=True, eq=False)
class Probes(Rows):
    eyes: Array  # (N, 3)
    rays: Array  # (N, 3) in the world, of depth 1
    ground: Array  # (N,) the depth at which each meets it
    weights: Array
    matched: Array  # (N,) whether it is a point's
    depths: Array  # (N,) of that point, or of the photo's own solid, or NaN
    normals: Array  # (N, 2) of the photo's own wall, or zero
    regions: Array  # (N, 3) the chances of a wall, of a roof, and of sky or ground

    @classmethod
    def of(cls, sightings: Sequence[Sighting], ground: Ground) -> Probes:
        cells = min(CELLS, MOST_CELLS // len(sightings))
        parts = [_probes(own, ground, cells) for own in sightings]
        return sum(parts[1:], parts[0])

    @property
    def nothing(self) -> Strikes:
        return Strikes(np.full(len(self.rays), np.inf), np.zeros((len(self.rays), 2)))

    def strike(self, block: Block, foot: float) -> Strikes:
        (x, y, z), (dx, dy, dz) = self.eyes.T, self.rays.T
        with np.errstate(divide="ignore", invalid="ignore"):
            # Each ray is under all of the roof's planes between two depths.
            a, b, c = block.planes.T[..., None]
            clear, closing = a * x + b * y + c + foot - z, a * dx + b * dy - dz
            crossings = -clear / closing
            enters = np.where(closing > 0, crossings, 0).max(axis=0, initial=0)
            leaves = np.where(closing < 0, crossings, np.inf).min(axis=0)
            leaves = np.minimum(leaves, self.ground)

            starts, ends = np.array([p for w in block.walls for p in pairwise(w.path)]).swapaxes(
                0, 1
            )
            (ex, ey), (sx, sy) = (ends - starts).T[..., None], starts.T[..., None]
            slants = dx * ey - dy * ex
            depths = ((sx - x) * ey - (sy - y) * ex) / slants
            along = ((sx - x) * dy - (sy - y) * dx) / slants
        met = (slants < 0) & (along >= 0) & (along <= 1) & (depths > enters) & (depths < leaves)
        if block.base > 0:
            met &= z + depths * dz > foot + block.base
        depths = np.where(met, depths, np.inf)
        normals = np.hstack([ey, -ex]) / np.hypot(ex, ey)
        depths, normals = depths.min(axis=0), normals[depths.argmin(axis=0)]
        rows = np.flatnonzero((enters > 0) & (enters < np.minimum(leaves, depths)))
        plan = self.eyes[rows, :2] + enters[rows, None] * self.rays[rows, :2]
        rows = rows[shapely.contains_xy(block.footprint, *plan.T)]
        depths[rows], normals[rows] = enters[rows], 0
        return Strikes(depths, normals)

    def gains(self, strikes: Strikes) -> Array:
        """How well each ray bears out what it strikes."""
        struck = np.isfinite(strikes.depths)
        depths, (wall, roof, empty) = np.where(struck, strikes.depths, 1), self.regions.T
        sigmas = 2 * (THICKNESS + RANGE_ERROR * self.depths)
        behind = self.depths - depths
        of_point = np.exp(-((behind / sigmas) ** 2)) - (behind > REVEAL + 2 * sigmas)

        cosines = np.einsum("ij,ij->i", strikes.normals, self.normals)
        agrees = np.where(self.normals.any(axis=1), np.exp((cosines - 1) / SAME_DIRECTION**2), 0.5)
        upright = strikes.normals.any(axis=1)
        built = np.where(
            upright, wall * (1 + agrees) / 2 + CONFUSION * roof, roof + CONFUSION * wall
        )
        built = np.where(self.depths > FARTHER * depths, 0, built)
        of_cell = built - empty + UNSEEN * (1 - wall - roof - empty)
        return np.asarray(struck * self.weights * np.where(self.matched, of_point, of_cell))


def _probes(sighting: Sighting, ground: Ground, cells: int) -> Probes:
    scene, size = sighting.scene, sighting.scene.photo.size
    assert scene.view.percept
    step = np.sqrt(np.prod(size) / cells)
    grid = np.mgrid[: size[0] : step, : size[1] : step].reshape(2, -1).T
    grid = grid + step * np.random.default_rng(0).random(grid.shape)  # or walls move in whole cells
    grid = grid[~shapely.contains_xy(scene.view.ignored, *grid.T) & (grid < size).all(axis=1)]
    few = slice(None, None, len(sighting.points) // MOST_POINTS + 1)
    pixels = np.vstack([grid, sighting.pixels[few]])
    matched = np.arange(len(pixels)) >= len(grid)

    walls = [own for own in scene.surfaces if own.kind == "wall" and own.evidence.known]
    hits = cast(walls, scene.camera, pixels)
    depths = hits.depths.copy()
    depths[matched] = scene.pose.to_camera(sighting.points[few])[:, 2]
    rays, eye = scene.camera.rays(pixels) @ scene.pose.rotation.T, sighting.eye
    above = eye[2] - ground.height(eye)
    sinking = above - (eye[2] + rays[:, 2] - ground.height(eye + rays))
    chances = lookup(scene.view.percept.regions, pixels, size)
    empty = chances[:, Region.SKY] + chances[:, Region.GROUND]
    return Probes(
        np.tile(eye, (len(pixels), 1)),
        rays,
        max(above, 0.1) / np.maximum(sinking, 1e-9),
        np.where(matched, POINT_WEIGHT, 1 / cells),
        matched,
        depths,
        (hits.normals @ scene.pose.rotation.T)[:, :2],
        np.column_stack([chances[:, Region.WALL], chances[:, Region.ROOF], empty]),
    )

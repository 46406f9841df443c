"""Where each candidate would be in the scene, and whether it can be there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from sceneshape.core.arrays import Array, cross, lookup, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import ON_GROUND, ON_WALLS, Detections
from sceneshape.core.forms import FAR
from sceneshape.core.sizes import HEIGHTS
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Percept, Region

SPOTS = np.array([[x, y] for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8)])  # within a box
SURE = 0.8  # a region's probability from which it can rule an object out
HORIZON_MARGIN_DEG = 2.0  # the least doubt about the horizon when a height is called impossible
GIANT_SIGMAS = 6.5  # of a height prior: a person of 3.2 m, a car of 3.1 m
WITNESS_SCORE = 0.5  # candidates from this score up vouch for the scene's scale
BORDER = 0.01  # a box within this share of the photo's edge is cut by it


@dataclass(frozen=True, eq=False)
class Placement:
    """One row a candidate. Lengths in metres are NaN where the scene does not give them."""

    axes: Array  # (N, 2, 2) unit image directions of the object's own right and down, as rows
    extents: Array  # (N, 2) pixels along them
    metres: Array  # (N, 2) the same extents in the scene
    least_height: Array  # (N,) metres, of what stands, with the horizon as favourable as can be
    walls: Array  # (N,) id of the wall behind a candidate that may lie on one, or -1
    grounded: Array  # (N,) bool: its foot, or the centre of what does not stand, is on the ground
    regions: Array  # (N, len(Region)) mean probabilities inside the box
    beneath: Array  # (N, len(Region)) the same just below it
    cut: Array  # (N,) bool: by the photo's edge


def place(
    found: Detections, size: tuple[int, int], percept: Percept, scene: Reconstruction | None
) -> Placement:
    """Place candidates by their own parts, and by the scene's surfaces where there are any."""
    count, sizes = len(found), np.maximum(found.sizes, 1e-3)
    spans = found.parts[:, [3, 5]] - found.parts[:, [7, 1]]
    boxed = (found.classes == "car") | (spans[:, [0, 1], [0, 1]] <= 0).any(axis=1)
    spans[boxed] = sizes[boxed, None] * np.eye(2)
    spots = found.boxes[:, None, :2] + SPOTS * sizes[:, None]
    margin = BORDER * np.array(size)
    placement = Placement(
        axes=unit(spans),
        extents=np.linalg.norm(spans, axis=2),
        metres=np.full((count, 2), np.nan),
        least_height=np.full(count, np.nan),
        walls=np.full(count, -1),
        grounded=np.zeros(count, bool),
        regions=lookup(percept.regions, spots, size).mean(axis=1),
        beneath=lookup(percept.regions, spots[:, 2::3] + sizes[:, None] * [0, 0.4], size).mean(1),
        cut=((found.boxes[:, :2] < margin) | (found.boxes[:, 2:] > size - margin)).any(axis=1),
    )
    if scene is None:
        return placement

    stands = np.isin(found.classes, ON_GROUND)
    anchors = found.centres + stands[:, None] * sizes * [0, 0.5]
    inside = np.clip(anchors, margin, size - margin)
    rays, walls = scene.camera.rays(anchors), np.full(count, -1)
    depths, normals = np.ones(count), np.zeros((count, 3))
    for surface in (surface for surface in scene.surfaces if surface.kind in ("ground", "wall")):
        on = shapely.contains_xy(surface.outline, inside)
        if surface.kind == "ground":
            placement.grounded[on] = True
            if len(rows := np.flatnonzero(on & stands)):
                _stand(placement, rows, rays[rows], surface, scene.camera)
        elif len(rows := np.flatnonzero(on & ~stands)):
            walls[rows] = surface.id
            depths[rows], normals[rows] = surface.geometry.intersect(rays[rows])
    _hang(placement, walls, rays, depths, normals, scene.camera)
    return placement


def _hang(
    placement: Placement, walls: Array, rays: Array, depths: Array, normals: Array, camera: Camera
) -> None:
    """Take axes and sizes from the walls (N,) that the rays meet; -1 is for none."""
    directions = np.stack([unit(cross(camera.up, normals)), 0 * normals - camera.up], axis=1)
    steps = directions[..., :2] - directions[..., 2:] * rays[:, None, :2]
    seen = (walls >= 0) & (depths < FAR) & (steps[:, 0, 0] > 0) & (steps[:, 1, 1] > 0)
    pixels_a_metre = np.linalg.norm(steps[seen], axis=2) * camera.focal / depths[seen, None]
    placement.walls[seen] = walls[seen]
    placement.axes[seen] = unit(steps[seen])
    placement.metres[seen] = placement.extents[seen] / pixels_a_metre


def _stand(placement: Placement, rows: Array, rays: Array, ground: Surface, camera: Camera) -> None:
    """Take the sizes of these rows from the ground, which the rays to their feet meet."""
    depths, normals = ground.geometry.intersect(rays)
    metres = placement.extents[rows] * depths[:, None] / camera.focal
    depression = np.maximum(-(unit(rays) * normals).sum(axis=1), 0)
    doubt = np.radians(max(HORIZON_MARGIN_DEG, 2 * ground.normal_sigma_deg))
    placement.metres[rows] = metres
    placement.least_height[rows] = metres[:, 1] * depression / (depression + doubt)


def statures(found: Detections, heights: Array) -> Array:
    """How many deviations heights (N,) in metres lie above their class's; NaN where unknown."""
    deviations = np.full(len(found), np.nan)
    for name, prior in HEIGHTS.items():
        rows = (found.classes == name) & (heights > 0)
        deviations[rows] = np.log(heights[rows] / prior.metres) / prior.sigma
    return deviations


def impossible(found: Detections, placement: Placement) -> Array:
    """(N,) bool: what floats in the sky, lies on the road, or is a giant."""
    stands, hangs = np.isin(found.classes, ON_GROUND), np.isin(found.classes, ON_WALLS)
    floats = (stands | hangs) & (placement.beneath[:, Region.SKY] > SURE)
    fallen = hangs & placement.grounded & (placement.regions[:, Region.GROUND] > SURE)

    # Where most objects come out too tall it is the scene that is wrong, as in a photo from a
    # balcony, so each is also compared with the sure ones.
    stature = statures(found, placement.least_height)
    whole = ~placement.cut & np.isfinite(stature)
    witnesses = stature[whole & (found.scores >= WITNESS_SCORE)]
    bias = max(np.median(witnesses), 0) if len(witnesses) > 2 else 0
    giant = whole & (placement.beneath[:, Region.GROUND] > SURE) & (stature - bias > GIANT_SIGMAS)
    return np.asarray(floats | fallen | giant)

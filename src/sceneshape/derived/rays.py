"""What a camera sees at some pixels. For whole grids, `Reconstruction.maps_at` is quicker."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.forms import FAR
from sceneshape.model.surface import Surface


@dataclass(frozen=True, eq=False)
class Hits:
    surfaces: Array  # (N,) their ids; -1 for none
    depths: Array  # (N,) NaN for none
    normals: Array  # (N, 3) zero for none
    on_ground: Array  # (N,) bool


def cast(surfaces: Iterable[Surface], camera: Camera, pixels: Array) -> Hits:
    """The nearest of the surfaces at each pixel (N, 2). One off the frame counts as on its edge."""
    rays, count = camera.rays(pixels), len(pixels)
    within = np.clip(pixels, 0.01, (camera.width - 0.01, camera.height - 0.01))
    hits = Hits(np.full(count, -1), np.full(count, np.nan), 0 * rays, np.zeros(count, bool))
    for surface in surfaces:
        rows = np.flatnonzero(shapely.contains_xy(surface.outline, within))
        if len(rows):
            depths, normals = surface.geometry.intersect(rays[rows])
            nearer = depths < np.fmin(hits.depths[rows], FAR)
            rows = rows[nearer]
            hits.surfaces[rows], hits.on_ground[rows] = surface.id, surface.kind == "ground"
            hits.depths[rows], hits.normals[rows] = depths[nearer], normals[nearer]
    return hits

"""The site's solids on the grid of cells, and the cells that they do not explain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR
from sceneshape.core.outlines import fill
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.cells import IGNORED, Cells
from sceneshape.perception.percept import Region

STANDING = (Region.VEGETATION, Region.CAR, Region.PERSON, Region.FENCE, Region.THING)
ASSUMED_SIGMA = 0.3  # the least share by which an assumed surface's distance may be off


@dataclass(frozen=True, eq=False)
class Backdrop:
    """All are grids (h, w) of cells."""

    surfaces: Array  # the index in ``scene.surfaces``; -1 for none
    logs: Array  # its log depth; that of FAR for none
    sigmas: Array  # the error of that
    upright: Array  # where it is a wall or a roof
    bare: Array  # where the photo shows it, by the regions
    standing: Array  # where the photo shows something else, other than sky
    usable: Array  # where the photo holds evidence


def draw_backdrop(scene: Reconstruction, cells: Cells) -> Backdrop:
    """For a scene that has no objects yet."""
    raster, surfaces = scene.raster(*cells.labels.shape[::-1]), scene.surfaces
    owner = np.array([*(surfaces.index(part) for part in scene.parts), -1]).take(raster.owner)
    sigmas = [
        max(each.distance_sigma, ASSUMED_SIGMA * (each.evidence == Evidence.ASSUMED))
        for each in surfaces
    ]
    upright = np.array([*(each.kind != "ground" for each in surfaces), False]).take(owner)
    depth = np.fmin(raster.depth(), FAR)
    x0, y0, x1, y1 = np.rint(scene.photo.content / np.tile(cells.step, 2)).astype(int)
    usable = np.zeros_like(upright)
    usable[y0:y1, x0:x1] = ~cells.mask(IGNORED, Region.OWN_VEHICLE)[y0:y1, x0:x1]
    built, ground = cells.mask(Region.WALL, Region.ROOF), cells.mask(Region.GROUND)
    # A wall that shows where the site has none is a spire, a far building or a garden wall.
    standing = cells.mask(*STANDING) | built & ~upright | ground & (owner < 0)
    masked = np.zeros(upright.shape, np.uint8)  # also what an edit has taken from a building
    fill(masked, scene.view.ignored, 1, tuple(1 / cells.step))
    standing &= masked == 0
    bare = np.where(upright, built, ground) & (depth < FAR)
    return Backdrop(
        owner, np.log(depth), np.array([*sigmas, 1], np.float32).take(owner), upright,
        bare & usable, standing & usable, usable,
    )  # fmt: skip

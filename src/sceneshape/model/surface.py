"""A surface as one photo shows it: a form in that camera's frame, and an outline in its pixels."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from shapely import MultiPolygon

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Form

SurfaceKind = Literal["wall", "ground", "roof", "other"]
# What the mesh makes of a free surface that is not porous: the surface itself, a level-topped
# panel, a solid that stands behind it, or nothing.
Body = Literal["sheet", "fence", "block", "none"]


@dataclass(frozen=True, eq=False)
class Surface:
    """A wall, a roof, the ground, or something else, such as a hedge or a row of solar panels.

    Those of buildings and of the ground are derived from the site. A *free* surface is one that no
    solid explains, and the site stores it as it is.

    The outlines of walls, roofs and the ground do not overlap, and they go on behind whatever
    stands in front: objects, and surfaces of the kind ``other``. What no outline covers is sky.
    """

    id: int
    kind: SurfaceKind
    geometry: Form
    outline: MultiPolygon  # pixels
    normal: Array  # (3,) toward the camera; a curved surface's mean
    normal_sigma_deg: float  # standard deviation of the normal along its least certain axis
    evidence: Evidence  # MEASURED holds inside `support` only; the rest of it is then INFERRED
    support: MultiPolygon = field(default_factory=MultiPolygon)  # pixels
    distance_sigma: float = 0.0  # as a share of its distance, without the camera's `scale_sigma`
    shape: str = "flat"  # a curvature label: "ridge" for a bay, "valley" for a crescent
    porous: bool = False  # vegetation
    gradient_percent: float | None = None  # the ground's rise away from the camera
    building: int | None = None  # the id of the building whose wall or roof it is
    view: int = 0  # the id of the view whose frame and pixels these are
    body: Body = "sheet"


def prominence(area: float, measured: bool) -> float:
    """The main wall is the one for which this is largest, given its area in the photo."""
    return area * (4.0 if measured else 1.0)

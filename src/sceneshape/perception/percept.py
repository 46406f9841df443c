"""What one pass of the network says about a photo."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections

BUILDING_PARTS = ("dormer", "balcony")  # candidates that are evidence for a building's shape
BORDERS = ("buildings", "corner", "eaves")  # between two buildings, two walls of one, wall and top
ROOFS = ("flat", "shed", "gable", "hip", "mansard", "cone")
MOST_STOREYS = 12
KINDS = ("outdoor", "interior", "document", "aerial", "fisheye", "sweep")
CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])  # of a photo, across and down


class Region(IntEnum):
    SKY = 0
    GROUND = 1
    WALL = 2  # with its windows and doors
    ROOF = 3
    VEGETATION = 4
    CAR = 5
    PERSON = 6
    FENCE = 7  # also gates, railings and garden walls
    THING = 8  # any other thing that stands there, large vehicles too
    OWN_VEHICLE = 9  # the camera's own


FIRST_REGIONS = tuple(Region)[: Region.FENCE]  # those that a labeler of format 1 reads


def _everywhere(*values: float) -> Array:
    return np.array([[values]], np.float32)


@dataclass(frozen=True, eq=False)
class Percept:
    """Each grid covers the whole photo evenly, whatever its own size.

    Grids of (rows, columns) have one cell for each of the backbone's patches, about 35 by 26.
    The defaults say nothing.
    """

    candidates: Detections  # at a low threshold, after non-maximum suppression
    regions: Array  # (8 rows, 8 columns, len(Region)) float32 probabilities
    descriptors: Array  # (rows, columns, D) float32 backbone features of the patches
    facing: Array  # (2 rows, 2 columns, 3) guessed camera-frame normals, the longer the surer
    # (2 rows, 2 columns, E) an embedding: the wall and roof cells of one building lie within
    # about 0.5 of their mean, and the means of two buildings 2 or more apart
    buildings: Array = field(default_factory=partial(_everywhere, 0))
    # (4 rows, 4 columns, len(BORDERS)) the probability of each
    borders: Array = field(default_factory=partial(_everywhere, *[0] * len(BORDERS)))
    # (rows, columns, len(ROOFS)) probabilities, for the cell's building
    roofs: Array = field(default_factory=partial(_everywhere, *[1 / len(ROOFS)] * len(ROOFS)))
    # (rows, columns, MOST_STOREYS) probabilities that it has 1, 2, ... 12 or more storeys
    storeys: Array = field(default_factory=partial(_everywhere, *[1 / MOST_STOREYS] * MOST_STOREYS))
    # (2 rows, 2 columns, 2) mean and standard deviation of log(depth / focal length), which is
    # the log of the metres that one pixel of the full photo covers
    pixel_size: Array = field(default_factory=partial(_everywhere, -3, 10))
    # (4,) probabilities that `np.rot90(photo, k)` is upright
    upright: Array = field(default_factory=lambda: np.eye(4)[0])
    # the probability of each of KINDS
    kind: dict[str, float] = field(
        default_factory=lambda: {k: float(k == "outdoor") for k in KINDS}
    )
    lens: float | None = None  # a guess of the focal length, over the root of the photo's area
    # (4,) how many times likelier the photo looks as each of another one's CORNERS than as whole
    corner_odds: Array = field(default_factory=lambda: np.ones(len(CORNERS)))

    @property
    def ignored(self) -> Array:
        """The cells of `regions` that have none, since they were masked."""
        return np.asarray(self.regions @ np.ones(len(Region), np.float32) == 0)

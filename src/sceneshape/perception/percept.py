"""What one pass of the network says about a photo."""

from dataclasses import dataclass
from enum import IntEnum

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections


class Region(IntEnum):
    SKY = 0
    GROUND = 1
    WALL = 2  # with its windows and doors
    ROOF = 3
    VEGETATION = 4
    CAR = 5
    PERSON = 6
    FENCE = 7  # with gates, railings and garden walls
    THING = 8  # anything else that stands there: a lorry, a pole, a bin
    OWN_VEHICLE = 9  # the bonnet or roof of the car that carries the camera


FIRST_REGIONS = tuple(Region)[: Region.FENCE]  # all that a detector of format 1 knows


@dataclass(frozen=True, eq=False)
class Percept:
    """Each grid covers the whole photo evenly, whatever its own size."""

    candidates: Detections  # at a low threshold, after non-maximum suppression
    regions: Array  # (h, w, len(Region)) float32 probabilities, about a 256-cell-wide grid
    descriptors: Array  # (rows, columns, D) float32 backbone features of the patches
    facing: Array  # (rows, columns, 3) guessed camera-frame normals, the longer the surer

"""The result of the joint fit: the camera, the seen stretches of wall, and the ground."""

from __future__ import annotations

from dataclasses import dataclass

from sceneshape.core.camera import Camera
from sceneshape.estimation.partition import Corner, Partition
from sceneshape.model.ground import Ground
from sceneshape.model.wall import Wall


@dataclass(frozen=True, eq=False)
class Structure:
    """In the level frame, in metres."""

    camera: Camera
    partition: Partition
    walls: tuple[Wall, ...]  # one for each of the partition's sectors, with its index as id
    corners: tuple[Corner, ...]  # at which walls meet
    ground: Ground

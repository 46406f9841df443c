"""What stands on the ground: a car, a person, a tree."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sceneshape.core.arrays import Array
from sceneshape.core.pose import Similarity


@dataclass(frozen=True, eq=False)
class Thing:
    id: int  # unique among things and openings; the index in ``scene.objects`` if it was detected
    class_name: str
    position: Array  # (3,) the middle of its foot, in the world
    size: Array  # (3,) metres: along its heading, across it, and up
    heading: float = 0.0  # radians anticlockwise from X

    def moved(self, move: Similarity) -> Thing:
        return replace(
            self,
            position=move.points(self.position),
            size=self.size * move.scale,
            heading=self.heading + move.turn,
        )

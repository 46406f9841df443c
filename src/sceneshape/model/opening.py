"""What a wall carries: windows and doors in it, and balconies and dormers on it.

A box is (left, bottom, right, top): metres along the wall from its start, and metres above the
building's foot.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence

Box = tuple[float, float, float, float]

PIER = 0.02  # metres of wall that are left between two openings, and at a wall's edges


@dataclass(frozen=True)
class Opening:
    id: int  # unique in the site; the index in ``scene.objects`` if it was detected
    kind: Literal["window", "door"]
    box: Box
    evidence: Evidence = Evidence.MEASURED  # INFERRED where a row goes on behind something
    reveal: float = 0.15  # metres that it lies behind the wall's face; always assumed
    type: int | None = None  # shared, within a building, by openings of one kind and size
    cut: bool = False  # by the photo's frame or its wall's end, so that it is larger than its box

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    def overlaps(self, other: Opening) -> bool:
        a, b = self.box, other.box
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def scaled(self, factor: float) -> Opening:
        return replace(self, box=_scaled(self.box, factor), reveal=self.reveal * factor)


@dataclass(frozen=True)
class Installation:
    """A balcony or a dormer, by its front. It reaches back to the wall, or into the roof."""

    id: int  # as for an opening
    kind: Literal["balcony", "dormer"]
    box: Box
    offset: float  # metres that its front stands before the wall; negative for a dormer
    evidence: Evidence = Evidence.INFERRED

    def holds(self, opening: Opening) -> bool:
        """Whether an opening's middle lies in its box."""
        left, bottom, right, top = self.box
        u, v = opening.box[0] + opening.width / 2, opening.box[1] + opening.height / 2
        return left < u < right and bottom < v < top

    def scaled(self, factor: float) -> Installation:
        return replace(self, box=_scaled(self.box, factor), offset=self.offset * factor)


def boxes_of(parts: Iterable[Opening | Installation]) -> Array:
    """(N, 4), also when there are none."""
    return np.array([part.box for part in parts], float).reshape(-1, 4)


def _scaled(box: Box, factor: float) -> Box:
    left, bottom, right, top = (side * factor for side in box)
    return left, bottom, right, top

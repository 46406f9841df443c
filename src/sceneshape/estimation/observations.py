"""All that the joint fit is given."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import Edges
from sceneshape.estimation.hypotheses.instances import Instances
from sceneshape.estimation.lattice import Lattice
from sceneshape.options import Options
from sceneshape.perception.percept import Percept


@dataclass(frozen=True, eq=False)
class Observations:
    percept: Percept  # with the user's corrections
    cells: Cells
    instances: Instances
    pixels: Array  # the photo, at any size
    edges: Edges  # detected lines, the sides of windows, and the user's lines
    lattice: Lattice
    standing: Detections  # accepted cars, people and trees
    options: Options

    @cached_property
    def linked_edges(self) -> Edges:
        """With the edges that rows and columns of windows make."""
        return self.edges + self.lattice.edges()

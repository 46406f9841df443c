"""Which cells are one building."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.structure import Structure

USUAL_ROOFS = np.array([0.4, 0.02, 0.3, 0.15, 0.05, 0.08])  # shares of the ROOF_KINDS


@dataclass(frozen=True, eq=False)
class Instances:
    owners: Array  # (h, w) the building at or nearest to each cell
    roofs: Array  # (buildings, len(ROOF_KINDS)) probabilities


def joined_instances(structure: Structure, cells: Cells) -> tuple[Structure, Instances]:
    """Walls that meet are one building."""
    partition = structure.partition
    groups = np.arange(len(partition.sectors))
    for corner in structure.corners:
        groups[groups == groups[corner.right]] = groups[corner.left]
    groups = np.unique(groups, return_inverse=True)[1]
    sectors = (replace(s, building=int(g)) for s, g in zip(partition.sectors, groups, strict=True))
    everywhere = np.ones(cells.labels.shape, bool)
    owners = np.append(groups, -1)[partition.locate(cells.centres(everywhere))]
    instances = Instances(owners.reshape(everywhere.shape), np.tile(USUAL_ROOFS, (len(groups), 1)))
    return replace(structure, partition=replace(partition, sectors=tuple(sectors))), instances

"""Which building each column of bearing shows, and which other one is seen above it."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.hypotheses.columns import Columns
from sceneshape.estimation.hypotheses.instances import Instances
from sceneshape.estimation.hypotheses.wall_search import best_path

CHANGE_COST = 0.2  # of a change of building, as a share of the cost of a turn, in columns
LEAST_SHARE = 0.2  # of a column's building cells, for the lowest building in it to own it
LEAST_ABOVE, NARROWEST = 0.04, 5  # share of the photo's height, and columns, of a building above


def lower_owners(columns: Columns, instances: Instances, turns: Array) -> Array:
    """The building (count,) that stands in front in each column: the one that is seen lowest."""
    owners = columns.of_cells(instances.owners)
    counts = _sums(columns, owners, len(instances), np.ones(len(owners)))
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    rises = _sums(columns, owners, len(instances), columns.rises) / np.maximum(counts, 1)
    lowest = np.where(shares > LEAST_SHARE, rises, np.inf).argmin(axis=0)
    odds = np.where(np.arange(len(instances))[:, None] == lowest, 1.0, shares / 2) * (shares > 0)
    return best_path(odds, np.zeros(len(instances)), CHANGE_COST * turns.clip(0))


def tops_before_others(columns: Columns, instances: Instances, lower: Array) -> Array:
    """The rise (count,) of the lower building's top where another is seen over it, or infinity."""
    own = columns.of_cells(instances.owners) == lower[columns.column]
    tops = np.full(columns.count, -np.inf)
    np.maximum.at(tops, columns.column[own], columns.rises[own])
    above = columns.is_wall & (columns.rises > tops[columns.column])
    seen = (columns.sum(columns.column, above) > LEAST_ABOVE * columns.cells_each) & np.isfinite(
        tops
    )
    seen = cv2.morphologyEx(seen.view(np.uint8)[None], cv2.MORPH_OPEN, np.ones((1, NARROWEST)))
    return np.where(seen[0] > 0, tops, np.inf)


def upper_owners(columns: Columns, instances: Instances, turns: Array, divide: Array) -> Array:
    """The building (count,) that is seen above the rises `divide`."""
    above = columns.is_wall & (columns.rises > divide[columns.column])
    counts = _sums(columns, columns.of_cells(instances.owners), len(instances), above)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return best_path(shares, np.zeros(len(instances)), CHANGE_COST * turns.clip(0))


def _sums(columns: Columns, owners: Array, count: int, values: Array) -> Array:
    """(buildings, columns) the sums of the building cells' values."""
    places = owners.astype(int) * columns.count + columns.column
    return np.bincount(places, values, count * columns.count).reshape(count, -1)

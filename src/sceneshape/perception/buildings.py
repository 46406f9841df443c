"""Which wall and roof cells are one building."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.percept import BORDERS, Percept, Region

SAMPLES = 160  # cells that are clustered; each other one follows the likest sample near it
NEIGHBOURS = 3
DISTANCE_COST = 0.04  # of each border cell between a cell and such a sample
LINE_STEPS = 32  # places on the line between two samples at which a border is looked for
BORDER_COST = 1.0  # of a certain border between two cells, in the embedding's units
APART = 1.6  # the mean cost from which two groups of cells are two buildings
LEAST_SAMPLES = 2  # of a building
SUBSTANTIAL = 0.2  # share of a building from which a part, or a neighbour, changes what it is


@dataclass(frozen=True, eq=False)
class Grouping:
    numbers: Array  # each cell's building on the grid of `percept.buildings`, from 1; else 0
    # By number, as shares of the cost at which two buildings are told apart:
    within: Array  # the highest between two of its own parts
    beside: Array  # the lowest to a neighbour


def separate_buildings(percept: Percept) -> Grouping:
    """Group the wall and roof cells.

    Two cells are the less alike the further apart their embeddings are, and the likelier a border
    on the line between them is (the intervening contours of Leung and Malik, 1998). Groups are
    joined by average linkage, so a building stays one behind a tree.
    """
    size = percept.buildings.shape[1::-1]
    regions = percept.regions[..., Region.WALL] + percept.regions[..., Region.ROOF]
    built = cv2.resize(regions, size, interpolation=cv2.INTER_AREA) > 0.5
    cells, embedding = np.argwhere(built), percept.buildings[built]
    numbers = built.astype(np.int32)
    if len(cells) <= NEIGHBOURS:
        return Grouping(numbers, np.zeros(2), np.full(2, np.inf))
    borders = np.ascontiguousarray(percept.borders[..., BORDERS.index("buildings")])
    places = ((cells + 0.5) * borders.shape / built.shape - 0.5)[:, ::-1].astype(np.float32)

    # Samples are evenly spread, and lie off the borders, where a cell could be of either side.
    clear = np.flatnonzero(_crossed(borders, places, places, 1) < 0.5)
    clear = clear if len(clear) > NEIGHBOURS else np.arange(len(cells))
    samples = clear[np.unique((np.arange(SAMPLES) * 0.618034 % 1 * len(clear)).astype(int))]
    first, second = np.triu_indices(len(samples), 1)
    crossed = np.zeros((len(samples),) * 2, np.float32)
    crossed[first, second] = _crossed(
        borders, places[samples[first]], places[samples[second]], LINE_STEPS
    )
    apart = _distances(embedding, embedding[samples])
    groups, within, beside = _average_linkage(apart[samples] + BORDER_COST * (crossed + crossed.T))
    counts = np.bincount(groups)
    kept = counts[groups] >= min(LEAST_SAMPLES, counts.max())
    samples, (leaders, groups) = samples[kept], np.unique(groups[kept], return_inverse=True)

    costs = apart[:, kept] + DISTANCE_COST * _distances(places, places[samples])
    rows, best, least = (
        np.arange(len(cells)),
        np.zeros(len(cells), int),
        np.full(len(cells), np.inf),
    )
    for _ in range(min(NEIGHBOURS, len(samples))):
        own = costs.argmin(axis=1)
        cost = costs[rows, own] + BORDER_COST * _crossed(borders, places, places[samples[own]], 8)
        best, least = np.where(cost < least, own, best), np.minimum(cost, least)
        costs[rows, own] = np.inf
    numbers[built] = groups[best] + 1
    return Grouping(numbers, *(np.append(0, own[leaders] / APART) for own in (within, beside)))


def _distances(a: Array, b: Array) -> Array:
    return np.asarray(
        np.sqrt(abs((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T))
    )


def _average_linkage(costs: Array) -> tuple[Array, Array, Array]:
    """Each row's group, after joining the two likest groups until all are `APART`.

    Also returns, by group, the highest cost at which it took in a substantial part, and the lowest
    at which it would take in another.
    """
    groups, sizes, within = np.arange(len(costs)), np.ones(len(costs)), np.zeros(len(costs))
    np.fill_diagonal(costs, np.inf)
    while True:
        a, b = divmod(int(costs.argmin()), len(costs))
        if costs[a, b] > APART:
            beside = np.where(sizes > SUBSTANTIAL * (sizes + sizes[:, None]), costs, np.inf)
            return groups, within, beside.min(axis=1)
        smaller, larger = sorted((a, b), key=sizes.__getitem__)
        large = sizes[smaller] > SUBSTANTIAL * (sizes[a] + sizes[b])
        within[a] = costs[a, b] if large else within[larger]
        costs[a] = costs[:, a] = (sizes[a] * costs[a] + sizes[b] * costs[b]) / (sizes[a] + sizes[b])
        costs[b] = costs[:, b] = np.inf
        groups[groups == b], sizes[a] = a, sizes[a] + sizes[b]


def _crossed(borders: Array, starts: Array, ends: Array, steps: int) -> Array:
    """The highest probability of a border on each line between points (N, 2)."""
    shares = np.linspace(0, 1, steps, dtype=np.float32)
    mixes = np.column_stack([1 - shares, shares])
    xs, ys = (mixes @ np.array([starts[:, axis], ends[:, axis]]) for axis in (0, 1))
    return np.asarray(cv2.remap(borders, xs, ys, cv2.INTER_NEAREST).max(axis=0))

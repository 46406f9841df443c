import numpy as np
import pytest

from sceneshape.core.detections import Detections
from sceneshape.perception.buildings import separate_buildings
from sceneshape.perception.percept import Percept, Region


def percept_of(labels, embedding, borders):
    regions = np.eye(len(Region), dtype=np.float32)[labels].repeat(4, 0).repeat(4, 1)
    return Percept(Detections.empty(), regions, regions, regions, embedding, borders)


def test_the_embedding_or_a_border_parts_buildings_and_a_tree_does_not():
    labels = np.full((40, 60), Region.WALL)
    labels[:10], labels[10:, 8:12] = Region.SKY, Region.VEGETATION
    embedding = np.random.default_rng(0).normal(0, 0.05, (40, 60, 8)).astype(np.float32)
    embedding[:, 20:, 0] += 2.5
    embedding[:, 40:, 1] += 1.0  # too little without the border
    borders = np.zeros((80, 120, 3), np.float32)
    assert separate_buildings(percept_of(labels, embedding, borders)).numbers.max() == 2
    borders[:, 78:82, 0] = 0.95
    numbers = separate_buildings(percept_of(labels, embedding, borders)).numbers
    assert ((numbers > 0) == (labels == Region.WALL)).all()
    parts = [set(part.ravel()) - {0} for part in np.split(numbers, [20, 40], axis=1)]
    assert sorted(map(sorted, parts)) == [[1], [2], [3]]


@pytest.mark.parametrize("cells", [0, 1, 4])
def test_a_few_cells_are_one_building(cells):
    labels = np.zeros((4, 4), int)
    labels[0, :cells] = Region.WALL
    percept = percept_of(labels, np.zeros((4, 4, 8), "f4"), np.zeros((8, 8, 3), "f4"))
    assert (separate_buildings(percept).numbers == (labels > 0)).all()

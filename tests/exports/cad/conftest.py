"""Buildings of known sizes, for the drawings and the building models."""

from dataclasses import replace

import numpy as np
import pytest

from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.derived.project import Project
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Installation, Opening
from sceneshape.model.roof import Roof
from sceneshape.model.site import Site
from sceneshape.model.wall import Wall

SEEN = Evidence.MEASURED


def block(x0, y0, x1, y1, eaves, roof, **front):
    corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)
    walls = [Wall(roof.id + 1 + i, corners[i], corners[(i + 1) % 4]) for i in range(4)]
    walls[0] = replace(walls[0], evidence=SEEN, length_evidence=SEEN, distance_sigma=0, **front)
    return Block(tuple(walls), eaves, roof, eaves_evidence=SEEN)


@pytest.fixture(scope="session")
def house():
    """A gable front of 12 x 6 m under a 30° roof, with 7 windows of 1.2 x 1.6 m and a door."""
    boxes = [(x, z, x + 1.2, z + 1.6) for z in (0.9, 3.9) for x in (1, 4, 7, 10)]
    openings = [Opening(id, "window", box, type=0) for id, box in enumerate(boxes)]
    openings[1] = Opening(1, "door", (4, 0, 5.2, 2.5), type=1)
    openings[2] = replace(openings[2], evidence=Evidence.INFERRED)
    openings[7] = replace(openings[7], box=(10, 3.9, 10.6, 5.5), cut=True)
    main = block(0, 0, 12, 8, 6, Roof(10, "gable", 30, 0.0, None, SEEN), openings=tuple(openings))
    building = Building(0, 0.0, (main,), 0.3, (0.0, 3.0), SEEN)
    site = Site((building,), Ground(np.zeros(3), evidence=SEEN))
    return Project(site, "house.jpg", 0.05, "objects", {3: 11}, np.radians(90))


@pytest.fixture(scope="session")
def street():
    """A hip roof with a wing, a dormer, a balcony and a detached shed, and a bow front."""
    windows = [(1, 1, 2, 2.5), (1, 4, 2, 5.5), (7, 4, 8, 5.5), (3.2, 7, 4.3, 7.9)]
    parts = (
        Installation(20, "dormer", (3, 6.8, 4.5, 8.1), -0.8),
        Installation(21, "balcony", (0.5, 3.2, 2.5, 4.2), 1.0),
    )
    front = tuple(Opening(id, "window", box) for id, box in enumerate(windows))
    blocks = (
        block(0, 0, 12, 8, 6, Roof(10, "hip", 45), openings=front, installations=parts),
        block(6, -3, 10, 1, 3, Roof(20), openings=(Opening(5, "door", (1, 0, 2, 2.1)),)),
        block(0, 10, 3, 13, 2.5, Roof(30, "shed", 15, 0.0)),
    )
    bowed = tuple(Opening(6 + i, "window", (x, 1, x + 1.5, 3)) for i, x in enumerate((1, 4, 7)))
    bow = block(14, 0, 24, 9, 7, Roof(40, "mansard", 65, None, 2.0), turn=1.0, openings=bowed)
    buildings = Building(0, 0.0, blocks, 0.2, (0.0, 3.0)), Building(1, 0.0, (bow,), reason="far")
    site = Site(buildings).moved(Similarity(0.7, np.array([31.0, -17, 2])))
    return Project(site, "street.jpg", 0.02, "given", {0: 11, 1: 21, 2: 41})


@pytest.fixture(scope="session")
def awkward_name():
    return "<script>&\"'%%d \\U+0041 ^J Łódź 東京"

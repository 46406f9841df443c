"""The extents of buildings and things. A width runs along the front, and a depth square to it."""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import CAR_PARTS
from sceneshape.core.pose import Similarity
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.thing import Thing
from sceneshape.model.wall import Wall


def front_of(building: Building) -> Wall:
    """The wall of its main block that most lines measured."""
    return max(building.blocks[0].walls, key=lambda wall: len(wall.lines))


def axes_of(building: Building) -> Array:
    """(2, 2) the directions in plan along its front, and from there into the building."""
    heading = front_of(building).heading
    return np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]])


def extent_of(building: Building) -> Array:
    """(2, 2) its least and its greatest coordinates on those axes."""
    places = np.vstack([wall.path for wall in building.walls]) @ axes_of(building).T
    return np.array([places.min(axis=0), places.max(axis=0)])


def size_of(building: Building) -> Array:
    """(2,) its width and its depth."""
    return np.asarray(np.diff(extent_of(building), axis=0)[0])


def ridge_points(block: Block) -> Array:
    """(N, 2) the places in plan of a block's highest corners."""
    corners = np.vstack([face.ring for face in block.faces() if face.kind == "roof"])
    return np.unique(corners[corners[:, 2] > block.ridge - 1e-3, :2].round(6), axis=0)


def thing_corners(thing: Thing) -> Array:
    """(8, 3) the corners of a thing's box in the world: four on the ground, and those above."""
    return Similarity(thing.heading, thing.position).points(CAR_PARTS * thing.size)

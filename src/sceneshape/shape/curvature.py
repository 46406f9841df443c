"""Besl and Jain's eight surface types, from the signs of mean and Gaussian curvature."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array

CYLINDER_RATIO = 0.3  # a principal curvature under this share of the other counts as zero
MINIMAL_RATIO = 0.15  # a saddle is minimal when |H| is under this share of the larger curvature


class Shape(IntEnum):
    """The values of ``shape.png``."""

    NONE = 0
    FLAT = 1
    PEAK = 2
    PIT = 3
    RIDGE = 4
    VALLEY = 5
    SADDLE_RIDGE = 6
    SADDLE_VALLEY = 7
    MINIMAL = 8


NAMES = tuple(shape.name.lower().replace("_", " ") for shape in Shape)  # indexed by label
LABEL_COUNT = len(Shape) - 1


def classify(k1: ArrayLike, k2: ArrayLike, zero: ArrayLike) -> Array:
    """The `Shape` values (...) uint8 of principal curvatures (...), given in either order.

    A curvature is positive where the surface bulges toward the viewer. The surface is flat where
    both are smaller than `zero`, which is in their unit. NaN gives `Shape.NONE`.

    >>> NAMES[classify(1 / 8, 0, zero=0.01)]
    'ridge'
    """
    k1, k2 = np.asarray(k1), np.asarray(k2)
    mean, major = (k1 + k2) / 2, np.maximum(abs(k1), abs(k2))
    convex = mean > 0
    cases: list[tuple[Array, Array | Shape]] = [
        (np.isnan(mean), Shape.NONE),
        ((major < zero) | (major == 0), Shape.FLAT),
        (
            np.minimum(abs(k1), abs(k2)) < CYLINDER_RATIO * major,
            np.where(convex, Shape.RIDGE, Shape.VALLEY),
        ),
        (k1 * k2 > 0, np.where(convex, Shape.PEAK, Shape.PIT)),
        (abs(mean) < MINIMAL_RATIO * major, Shape.MINIMAL),
    ]
    saddle = np.where(convex, Shape.SADDLE_RIDGE, Shape.SADDLE_VALLEY)
    conditions, labels = zip(*cases, strict=True)
    return np.asarray(np.select(conditions, labels, saddle), np.uint8)


def merge_saddles(labels: Array) -> Array:
    """The six-label form, in which `Shape.SADDLE_RIDGE` stands for every saddle."""
    return np.asarray(np.minimum(labels, int(Shape.SADDLE_RIDGE)))

"""What a network that makes no mistakes would perceive, to try the geometry on its own."""

from __future__ import annotations

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.perception.percept import KINDS, MOST_STOREYS, ROOFS, Percept, Region

CELL = 3  # pixels
NO_DEPTH_SIGMA = 100.0


def exact_percept(
    pixels: Array,
    regions: Array,
    buildings: Array,
    planes: Array,
    found: Detections,
    pixel_size: Array | None = None,
) -> Percept:
    """From maps, of any one size, of the true regions, buildings and planes of walls.

    A region of -1 is ignored.

    It guesses no normals, roofs or storeys, and depth only from a given `pixel_size`.
    """
    columns, rows = (side // (8 * CELL) for side in pixels.shape[1::-1])

    def shares(labels: Array, count: int, cells: int) -> Array:
        size = cells * columns, cells * rows
        planes = ((labels == label).astype(np.float32) for label in range(count))
        return np.dstack(
            [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes]
        )

    def changes(labels: Array) -> Array:
        """The cells in which one wall's label follows another's, from left to right."""
        walled = (regions[:, 1:] == Region.WALL) & (regions[:, :-1] == Region.WALL)
        steps = (walled & (labels[:, 1:] != labels[:, :-1])).astype(np.float32)
        counts = cv2.resize(steps, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA)
        return np.asarray(np.minimum(counts * steps.shape[1] / (4 * columns), 1))

    def even(count: int) -> Array:
        return np.full((rows, columns, count), 1 / count, np.float32)

    numbers = np.unique(np.append(buildings, 0), return_inverse=True)[1][:-1].reshape(
        buildings.shape
    )
    owners = shares(numbers - 1, max(numbers.max(), 2), 2)
    border = changes(buildings)
    sizes = np.full((2 * rows, 2 * columns, 2), (-3, NO_DEPTH_SIGMA))
    if pixel_size is not None:
        own = cv2.resize(pixel_size, (2 * columns, 2 * rows), interpolation=cv2.INTER_NEAREST_EXACT)
        sizes = np.dstack([np.nan_to_num(own), np.where(np.isnan(own), NO_DEPTH_SIGMA, 0.05)])
    return Percept(
        candidates=found,
        regions=shares(regions, len(Region), 8),
        descriptors=cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA).astype(
            np.float32
        ),
        facing=np.zeros((rows, columns, 3), np.float32),
        buildings=2 * np.eye(owners.shape[-1], dtype=np.float32)[owners.argmax(axis=-1)],
        borders=np.dstack([border, changes(planes) * (1 - border), 0 * border]),
        roofs=even(len(ROOFS)),
        storeys=even(MOST_STOREYS),
        pixel_size=sizes.astype(np.float32),
        upright=np.eye(4)[0],
        kind={kind: float(kind == "outdoor") for kind in KINDS},
    )

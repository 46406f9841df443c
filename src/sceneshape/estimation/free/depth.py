"""The depth of all that stands before the solids: a prior's gradients, anchored where it touches.

As in the paper, a region takes its place from its boundary. Each thing rests on the ground, or on
a building as a spire does, and the prior's error there diffuses through the rest of it.
"""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.free.backdrop import Backdrop
from sceneshape.estimation.free.diffusion import diffuse, pairs
from sceneshape.estimation.free.priors import Depth, pooled
from sceneshape.perception.percept import Region

SIDE = 48  # cells along the long side of the grid on which the error diffuses
STEP_SIGMAS = 0.015, 0.04  # of the error's change from such a cell to the next, down and across
EDGE = 0.1  # a step in the prior's log depth that halves a link
CONTACT_SIGMA = 0.03  # of the log depth at a contact, if its place in the photo were exact
CONTACT_CELLS = 1.0  # by which that place may be off
ON_ROOF_SIGMA = 0.1  # of the log depth of what rises from a building, against that building's edge
CLEARANCE = 0.03  # in log depth, before a wall


def anchored(prior: Depth, backdrop: Backdrop, cells: Cells) -> Depth:
    """The prior, moved to its contacts with the solids, and nowhere behind them."""
    standing = prior.standing
    rows, columns, logs, sigmas = _contacts(standing, backdrop, cells)
    errors, weights = np.zeros((2, *standing.shape), np.float32)
    errors[rows, columns] = misses = logs - prior.logs[rows, columns]
    # A contact that the prior contradicts is an overlap, such as a crown before the far road.
    sigmas = sigmas * (1 + (misses / prior.sigmas[rows, columns] / 2) ** 2)
    weights[rows, columns] = sigmas**-2 * max(standing.shape) / SIDE  # a line, among areas
    errors, weights = pooled(errors, weights, SIDE)
    means, shares = pooled(prior.logs, standing, SIDE)
    # The prior's errors go together, so a whole line of cells weighs as one guess.
    total = weights + pooled(prior.logs, standing / prior.sigmas**2, SIDE)[1] / SIDE**0.5
    down, across = (
        np.minimum(first, second) / (1 + ((a - b) / EDGE) ** 2) / sigma**2 + 1e-3
        for first, second, a, b, sigma in zip(
            *pairs(shares), *pairs(means), STEP_SIGMAS, strict=True
        )
    )
    shift = diffuse(errors * weights / np.maximum(total, 1e-9), total, (down, across))
    moved = prior.logs + cv2.resize(shift.astype(np.float32), standing.shape[::-1])
    limits = backdrop.logs - np.float32(CLEARANCE) * backdrop.upright
    doubts = prior.sigmas.copy()
    doubts[rows, columns] = np.minimum(sigmas, doubts[rows, columns])
    return replace(prior, logs=np.minimum(moved, limits), sigmas=doubts)


def _contacts(
    standing: Array, backdrop: Backdrop, cells: Cells
) -> tuple[Array, Array, Array, Array]:
    """The rows and columns of cells that rest on a solid, its log depth there, and its error."""
    built = cells.mask(Region.WALL, Region.ROOF)[:-1]
    rests = standing[:-1] & ~standing[1:] & backdrop.bare[1:] & (built | ~backdrop.upright[1:])
    rows, columns = np.nonzero(rests)
    own, below = backdrop.logs[rows, columns], backdrop.logs[rows + 1, columns]
    on_roof = backdrop.upright[rows + 1, columns]
    # Toward the horizon, the ground's depth changes ever more from one cell to the next.
    further = backdrop.logs[np.minimum(rows + 2, len(standing) - 1), columns]
    slopes = np.maximum(abs(below - further), abs(own - below) * ~backdrop.upright[rows, columns])
    logs = np.where(on_roof, below, below + abs(below - further) / 2)
    sigmas = np.where(on_roof, ON_ROOF_SIGMA, np.hypot(CONTACT_SIGMA, CONTACT_CELLS * slopes))
    return rows, columns, logs, sigmas

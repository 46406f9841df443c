"""The depth of all that stands before the solids: a prior's gradients, anchored where it touches.

As in the paper, a region takes its place from its boundary. Each thing rests on the ground, or on
a building as a spire does, and the prior's error there diffuses through the rest of it. Things are
also upright, which a network's blurred depth forgets: each is about as far away as its foot.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.free.backdrop import Backdrop
from sceneshape.estimation.free.diffusion import diffuse, pairs
from sceneshape.estimation.free.priors import Depth, pooled
from sceneshape.perception.percept import Region

SIDE = 32  # cells along the long side of the grid on which the error diffuses
STEP_SIGMAS = 0.015, 0.04  # of the error's change from such a cell to the next, down and across
EDGE = 0.1  # a step in the prior's log depth that halves a link
CONTACT_SIGMA = 0.03  # of the log depth at a contact, if its place in the photo were exact
CONTACT_CELLS = 1.0  # by which that place may be off
ON_ROOF_SIGMA = 0.1  # of the log depth of what rises from a building, against that building's edge
CLEARANCE = 0.03  # in log depth, before a wall
BEHIND_ROOF = 6.0  # metres from a building's outline to a crown that shows above it, at least

# The log of a cell's range over that of the foot below it: its mean and standard deviation.
OWN_FOOT, OWN_LEAVES = (0.0, 0.1), (0.0, 0.35)
OVER_FENCE, OVER_OTHER = (0.12, 0.25), (0.25, 0.6)
FOOT_CELLS = 2  # above a contact, where the regions no longer blur with the ground


@dataclass(frozen=True, eq=False)
class _Contacts:
    """The cells (n,) that rest on a solid."""

    rows: Array
    columns: Array
    logs: Array  # the solid's log depth there
    sigmas: Array


def anchored(prior: Depth, backdrop: Backdrop, cells: Cells, camera: Camera) -> Depth:
    """The prior, moved to its contacts with the solids, and nowhere behind them."""
    contacts = _contacts(prior.standing, backdrop, cells)
    at = contacts.rows, contacts.columns
    # A contact that the prior contradicts is an overlap, such as a crown before the far road.
    misses = contacts.logs - prior.logs[at]
    sigmas = contacts.sigmas * (1 + (misses / prior.sigmas[at] / 2) ** 2)
    logs = prior.logs + _diffused(prior, at, misses, sigmas)
    if not prior.sharp:
        _set_upright(logs, prior, contacts, cells, camera)
        _set_behind_roofs(logs, backdrop, cells)
    limits = backdrop.logs - np.float32(CLEARANCE) * backdrop.upright
    doubts = prior.sigmas.copy()
    doubts[at] = np.minimum(sigmas, doubts[at])
    return replace(prior, logs=np.minimum(logs, limits), sigmas=doubts)


def _diffused(prior: Depth, at: tuple[Array, Array], misses: Array, sigmas: Array) -> Array:
    """The prior's error (h, w), from that at some cells."""
    standing = prior.standing
    errors, weights = np.zeros((2, *standing.shape), np.float32)
    errors[at], weights[at] = misses, sigmas**-2 * max(standing.shape) / SIDE  # a line, among areas
    errors, weights = pooled(errors, weights, SIDE)
    means, shares = pooled(prior.logs, standing, SIDE)
    # The prior's errors go together, so a whole line of cells weighs as one guess.
    total = weights + pooled(prior.sigmas**-2, standing, SIDE)[0] * shares / SIDE**0.5
    down, across = (
        np.minimum(first, second) / (1 + ((a - b) / EDGE) ** 2) / sigma**2 + 1e-3
        for first, second, a, b, sigma in zip(
            *pairs(shares), *pairs(means), STEP_SIGMAS, strict=True
        )
    )
    shift = diffuse(errors * weights / np.maximum(total, 1e-9), total, (down, across))
    return cv2.resize(shift.astype(np.float32), standing.shape[::-1])


def _set_upright(
    logs: Array, prior: Depth, contacts: _Contacts, cells: Cells, camera: Camera
) -> None:
    """Draw the log depth of each standing cell toward the range of the contact below it."""
    y, x, foot = _above(contacts.rows, contacts.columns, prior.standing)
    own = cells.labels[y, x]
    low = cells.labels[np.maximum(contacts.rows - FOOT_CELLS, 0), contacts.columns][foot]
    same = (own == low) | (contacts.rows[foot] - y < FOOT_CELLS)
    case = np.where(same, own == Region.VEGETATION, 2 + (low != Region.FENCE))
    offsets, spreads = np.array([OWN_FOOT, OWN_LEAVES, OVER_FENCE, OVER_OTHER]).T[:, case]
    ranges = _log_ranges(cells, camera)
    upright = (contacts.logs + ranges[contacts.rows, contacts.columns])[foot] - ranges[y, x]
    misses, guess = upright + offsets - logs[y, x], prior.sigmas[y, x] ** 2
    # What the prior has much nearer than the contact hangs before it.
    hanging = (1 + np.maximum(misses, 0) ** 2 / guess / 4) ** 2
    logs[y, x] += misses * guess / (guess + (spreads**2 + contacts.sigmas[foot] ** 2) * hanging)


def _set_behind_roofs(logs: Array, backdrop: Backdrop, cells: Cells) -> None:
    """Leaves that end at a building's outline are hidden by it."""
    leaves = cells.mask(Region.VEGETATION) & ~backdrop.upright
    rows, columns = np.nonzero(leaves[: -FOOT_CELLS - 1] & backdrop.upright[1:-FOOT_CELLS])
    hides = backdrop.bare[rows + 1 + FOOT_CELLS, columns]
    rows, columns = rows[hides], columns[hides]
    y, x, edge = _above(rows, columns, leaves)
    least = np.log(np.exp(backdrop.logs[rows + 1, columns]) + BEHIND_ROOF)
    logs[y, x] = np.maximum(logs[y, x], least[edge])


def _above(rows: Array, columns: Array, mask: Array) -> tuple[Array, Array, Array]:
    """The cells of a mask that rise without a gap from some of its cells, and from which."""
    numbers = np.arange(len(mask), dtype=np.int16)[:, None]
    gaps = np.maximum.accumulate(np.where(mask, np.int16(-1), numbers))
    counts = rows - gaps[rows, columns]
    start = np.arange(len(rows)).repeat(counts)
    steps = np.arange(len(start)) - (counts.cumsum() - counts)[start]
    return rows[start] - steps, columns[start], start


def _log_ranges(cells: Cells, camera: Camera) -> Array:
    """(h, w) the log of the level distance to what lies at a depth of 1."""
    shares = (np.indices((SIDE, SIDE)).T + 0.5) / SIDE
    level = camera.rays(shares * cells.size) @ camera.level[:2].T
    logs = np.log(np.linalg.norm(level, axis=-1).clip(1e-3), dtype=np.float32)
    return np.asarray(cv2.resize(logs, cells.labels.shape[::-1]))


def _contacts(standing: Array, backdrop: Backdrop, cells: Cells) -> _Contacts:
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
    return _Contacts(rows, columns, logs, sigmas)

"""Whether a wide photo is a sweep: a picture on a cylinder, where level lines are sine curves."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import Edges, line_edges

LEAST_ASPECT = 2.0
SPANS = np.radians([110, 150, 200, 280])  # of the sweeps that are tried
HORIZONS = np.linspace(0.2, 0.95, 26)  # down the photo
AZIMUTHS = np.radians(np.arange(0, 180, 2.0))
SLACK = np.radians(1.2)  # of an edge's direction, for the steps between those
VOTERS, DIRECTIONS = 150, 3
EDGES_ERR_TOGETHER = 4.0  # so many count as one


def sweep_odds(lines: Array, cells: Cells) -> float:
    """The log odds that the lines (N, 2, 2) on walls give to a cylinder against a flat picture."""
    width, height = cells.size
    if width < LEAST_ASPECT * height:
        return 0.0
    edges = line_edges(lines, cells)
    dx, dy = abs(edges.ends[:, 1] - edges.ends[:, 0]).T
    edges = edges[edges.strongest(edges.on_wall * (dy < 2 * dx), VOTERS)]
    x, below = edges.middles[:, 0] / width - 0.5, edges.middles[:, 1] - HORIZONS[:, None] * height
    below, azimuths = (below[:, None] / width).astype(np.float32), AZIMUTHS[:, None]
    # A level line runs toward its vanishing point, or along ``below = a sin(bearing - azimuth)``.
    flat = _explained(edges, x * np.cos(azimuths) - np.sin(azimuths) / 2, below, np.cos(azimuths))
    bent = (
        _explained(edges, np.sin(span * x - azimuths), below, span * np.cos(span * x - azimuths))
        for span in SPANS
    )
    return (max(bent) - flat) / EDGES_ERR_TOGETHER


def _explained(edges: Edges, across: Array, below: Array, slant: Array) -> float:
    """The support of the best DIRECTIONS. Their edges should run `across` by `below * slant`."""
    across, down = across.astype(np.float32), below * slant.astype(np.float32)
    dx, dy = unit(edges.ends[:, 1] - edges.ends[:, 0]).T.astype(np.float32)
    sigmas = np.hypot(edges.sigmas, SLACK, dtype=np.float32)
    misfits = ((dx * down - dy * across) / sigmas) ** 2 / (across**2 + down**2 + 1e-12)
    gains = np.vstack(np.maximum(-np.log(sigmas) - misfits / 2, 0))
    left, total = np.ones(len(edges), np.float32), 0.0
    for _ in range(DIRECTIONS):
        best = gains[(gains @ left).argmax()]
        total, left = total + float(best @ left), left * (best == 0)
    return total

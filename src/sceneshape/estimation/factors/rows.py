"""The windows of a row share one top, one sill and one width: each, less the row's mean, is 0."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.factors.lines import are_level
from sceneshape.estimation.lattice import BOTTOM, LEFT, RIGHT, TOP, Lattice, chains
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.unknowns import Unknowns, on_wall

WIDTH_NOISE = 0.02  # share: a recess hides more of a window the more it is seen from the side
BUILT_TO = 0.004  # of a window's size: how exactly builders place it


def observe_rows(unknowns: Unknowns, lattice: Lattice) -> tuple[Array, Array]:
    """Add the rows. Returns the lines (n, 2, 2) along their tops and sills, and the walls (n,)."""
    walls = unknowns.partition.locate(lattice.centres)
    links = lattice.across[walls[lattice.across].min(axis=1) >= 0]
    links = links[walls[links[:, 0]] == walls[links[:, 1]]]
    for side in (TOP, BOTTOM):
        links = links[are_level(unknowns, lattice.link_edges(links, side), walls[links[:, 0]])]
    alike = lattice.alike(links)
    for own, aligned in ((links[alike], True), (links[~alike], False)):
        _observe(unknowns, lattice, walls, own, aligned)
    lines = np.concatenate([lattice.sides[links, side] for side in (TOP, BOTTOM)])
    return lines, np.tile(walls[links[:, 0]], 2)


def _observe(
    unknowns: Unknowns, lattice: Lattice, walls: Array, links: Array, aligned: bool
) -> None:
    members = np.unique(links)
    rows = np.unique(chains(links, len(walls))[members], return_inverse=True)[1]
    order = np.argsort(rows, kind="stable")
    members, rows = members[order], rows[order]
    firsts, counts = np.unique(rows, return_index=True, return_counts=True)[1:]
    sides = lattice.sides[members]
    widths, heights = (np.linalg.norm(sides[:, a] - sides[:, a - 2], axis=1) for a in (LEFT, TOP))
    noise = np.hypot((lattice.noise if aligned else lattice.loose)[members], BUILT_TO * heights)
    width_sigma = np.hypot(1.5 * noise / (widths + 1e-9), WIDTH_NOISE if aligned else 1.0)
    points = sides.transpose(1, 0, 2)[:, None]

    def apart(values: Array) -> Array:
        means = np.add.reduceat(values, firsts, axis=-1) / counts
        return np.asarray(values - means[..., rows])

    def residuals(lens: Lens, wall: Arc) -> Array:
        u, r, z = on_wall(lens, wall, points)
        square = r[LEFT] ** 2 + r[RIGHT] ** 2 - 2 * r[LEFT] * r[RIGHT] * np.cos(u[RIGHT] - u[LEFT])
        sigma = noise / heights * (abs(z[TOP] - z[BOTTOM]) + 1e-9)
        width = apart(np.log(square + 1e-12) / 2) / width_sigma
        return np.stack([apart(z[TOP]) / sigma, apart(z[BOTTOM]) / sigma, width], axis=1)

    shapes = unknowns.shapes(walls[members])
    unknowns.problem.observe("rows of windows", residuals, 2.0, lens=unknowns.lens, wall=shapes)

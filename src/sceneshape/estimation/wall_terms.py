"""What the photo says about the walls: their edges, their textures and their corners."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.calibration import EDGE_TAIL, SLACK, fit_weights, is_vertical
from sceneshape.estimation.edges import INLIER, Edges, Sighted
from sceneshape.estimation.lattice import BOTTOM, LEFT, RIGHT, TOP, Lattice, chains
from sceneshape.estimation.model import Model, WallView
from sceneshape.estimation.partition import Corner
from sceneshape.estimation.solver import Relation

MOST_EDGES = 450
CURVED_SLACK = np.radians(2.0)  # the partition's arcs are coarse, and their edges are chords
WIDTH_NOISE = 0.02  # share: a recess hides more of a window the more it is seen from the side
BUILT_TO = 0.004  # of a window's size: how exactly builders place it
CORNER_SIGMA, CORNER_BEARING_SIGMA = 0.004, 0.003
SAME_SIZE_SIGMA, SAME_SIZE_LIKELY = 0.025, 0.6
FEWEST_ALIKE = 2
MOST_SHARED = 8  # kinds of window that are compared between walls


def _misfits(view: WallView, edges: Edges) -> Array:
    sighted = Sighted(edges, view.lens)
    return sighted.level_misfit(view.azimuth_at(view.lens.polar_of(sighted.x, sighted.y)[0]))


def _are_level(model: Model, edges: Edges, walls: Array) -> Array:
    """Which edges run level along their walls (n,), as now estimated."""
    on = model.on_walls(walls)
    view = on.view(*(model.problem.values[i] for i in on.unknowns))
    slack = np.where(view.curved, CURVED_SLACK, SLACK)
    return np.asarray(abs(_misfits(view, edges)) < INLIER + 2 * slack / edges.sigmas)


def observe_edges(model: Model, edges: Edges) -> tuple[Array, Array]:
    """Add the walls' horizontal edges. Returns them as ends (n, 2, 2), with their walls (n,)."""
    walls = model.partition.locate(edges.middles)
    usable = (walls >= 0) & (edges.on_wall > 0.05) & ~is_vertical(edges, model.camera, SLACK)
    edges, walls = edges[usable], walls[usable]
    # Every wall keeps its best edges, however many the others have.
    weights = edges.on_wall * _are_level(model, edges, walls)
    shares = np.bincount(walls, weights > 0, len(model.azimuths))[walls]
    chosen = edges.strongest(weights * np.maximum(50 / np.maximum(shares, 1), 1), MOST_EDGES)
    edges, on = edges[chosen], model.on_walls(walls[chosen])
    model.problem.observe(
        lambda *values: _misfits(on.view(*values, values[0]), edges),
        on.unknowns[:-1],  # directions do not depend on the distance
        EDGE_TAIL,
        fit_weights(edges.on_wall),
    )
    return edges.ends, walls[chosen]


def observe_textures(model: Model, lattice: Lattice) -> Array:
    """Add what repeats: a row's elements share one shape and height, a column's one bearing.

    Returns which elements (N,) are in a row.
    """
    walls = model.partition.locate(lattice.centres)
    across = lattice.across[walls[lattice.across].min(axis=1) >= 0]
    across = across[walls[across[:, 0]] == walls[across[:, 1]]]
    for side in (TOP, BOTTOM):
        across = across[_are_level(model, lattice.link_edges(across, side), walls[across[:, 0]])]
    alike = lattice.alike(across)
    for links, aligned in ((across[alike], True), (across[~alike], False)):
        _observe_rows(model, lattice, walls, links, aligned)
    return np.isin(np.arange(len(walls)), across)


def _observe_rows(
    model: Model, lattice: Lattice, walls: Array, links: Array, aligned: bool
) -> None:
    members = np.unique(links)
    rows = np.unique(chains(links, len(walls))[members], return_inverse=True)[1]
    order = np.argsort(rows, kind="stable")
    members, rows = members[order], rows[order]
    firsts, counts = np.unique(rows, return_index=True, return_counts=True)[1:]
    sides, on = lattice.sides[members], model.on_walls(walls[members])
    widths, heights = (np.linalg.norm(sides[:, a] - sides[:, a - 2], axis=1) for a in (LEFT, TOP))
    noise = lattice.noise[members] if aligned else lattice.loose[members]
    noise = np.hypot(noise, BUILT_TO * heights)

    def apart(values: Array) -> Array:
        """Each value less its row's mean: the row's own shape is solved for in passing."""
        means = np.add.reduceat(values, firsts, axis=-1) / counts
        return np.asarray(values - means[..., rows])

    def residuals(*values: Array) -> Array:
        view = on.view(*values, 0 * values[0])
        top, bottom = (view.locate(sides[:, side])[2] for side in (TOP, BOTTOM))
        (u0, r0, _), (u1, r1, _) = (view.locate(sides[:, side]) for side in (LEFT, RIGHT))
        width = np.log(r0 * r0 + r1 * r1 - 2 * r0 * r1 * np.cos(u1 - u0) + 1e-12) / 2
        sigmas_per_unit = heights / noise / (abs(top - bottom) + 1e-9)
        width_sigma = np.hypot(1.5 * noise / (widths + 1e-9), WIDTH_NOISE if aligned else 1.0)
        parts = apart(top) * sigmas_per_unit, apart(bottom) * sigmas_per_unit
        return np.stack([*parts, apart(width) / width_sigma], axis=1)

    model.problem.observe(residuals, on.unknowns[:-1], 2.0)


def suppose_corner(model: Model, corner: Corner) -> bool:
    """Make two walls meet where they touch in the photo, if they probably do."""
    left, right = (model.partition.sectors[wall] for wall in (corner.left, corner.right))
    pixel, pair = (
        model.partition.pixels(np.array([left.stop])),
        model.on_pairs([corner.left], [corner.right]),
    )

    def gap(*values: Array) -> Array:
        one, other = (view.locate(pixel)[1] for view in pair.views(*values))
        return np.asarray(np.log(one / other))

    slants = np.tan([sector.azimuth + left.stop for sector in (left, right)])
    sigma = np.hypot(CORNER_SIGMA, CORNER_BEARING_SIGMA * min(np.ptp(slants), 20))
    return model.problem.suppose(
        Relation(gap, sigma, corner.likely, 0.8, hedged=True), pair.unknowns
    )


def suppose_same_sizes(model: Model, lattice: Lattice) -> None:
    """Give windows that look the same on two walls one height: it sets the walls' distances."""
    walls = model.partition.locate(lattice.centres)
    known = np.flatnonzero((walls >= 0) & (lattice.kinds >= 0))
    keys = np.stack([lattice.kinds[known], walls[known]], axis=1)
    groups = [known[(keys == key).all(axis=1)] for key in np.unique(keys, axis=0)]
    pairs = [
        (a, b)
        for a, b in combinations([group for group in groups if len(group) >= FEWEST_ALIKE], 2)
        if lattice.kinds[a[0]] == lattice.kinds[b[0]]
    ]
    for pair in sorted(pairs, key=lambda pair: -min(map(len, pair)))[:MOST_SHARED]:
        _suppose_same_size(
            model, [lattice.sides[group] for group in pair], walls[[pair[0][0], pair[1][0]]]
        )


def _suppose_same_size(model: Model, sides: list[Array], walls: Array) -> None:
    pair = model.on_pairs(walls[:1], walls[1:])

    def gap(*values: Array) -> Array:
        one, other = (
            np.median(view.height(own[:, TOP], own[:, BOTTOM]), axis=1, keepdims=True)
            for view, own in zip(pair.views(*values), sides, strict=True)
        )
        return np.asarray(one - other)

    model.problem.suppose(
        Relation(gap, SAME_SIZE_SIGMA, SAME_SIZE_LIKELY, 0.8, hedged=True), pair.unknowns
    )

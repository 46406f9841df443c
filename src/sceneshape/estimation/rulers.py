"""Metres, from things whose sizes are known: cars, people, doors, windows and storeys."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.sizes import GRANDEUR_SIGMA
from sceneshape.estimation.arcs import nearness
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.lattice import BOTTOM, TOP, Lattice
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.model import Model
from sceneshape.estimation.partition import Partition
from sceneshape.estimation.spans import SIZES, Rulers, standing_rulers
from sceneshape.hints import Hints
from sceneshape.perception.lines import working_pixel
from sceneshape.perception.percept import Region

BOX_NOISE = 1.5  # working pixels
LENGTH_SIGMA = 0.01
UNEVEN = 0.012  # share of the range by which real ground strays from the fitted form


def find_rulers(
    standing: Detections, lattice: Lattice, cells: Cells, partition: Partition
) -> Rulers:
    """Each car and person that is seen whole, and each wall's typical window, door and storey."""
    lens = Lens(partition.camera)
    spans = standing_rulers(standing, cells)
    rows = list(zip(spans.names, spans.tops, spans.bottoms, spans.walls, spans.counts, strict=True))

    windows = lattice.elements.classes == "window"
    storeys = lattice.upward[windows[lattice.upward].all(axis=1)]
    names = np.concatenate([lattice.elements.classes, np.full(len(storeys), "storey")])
    tops = np.vstack([lattice.sides[:, TOP], lattice.centres[storeys[:, 1]]])
    bottoms = np.vstack([lattice.sides[:, BOTTOM], lattice.centres[storeys[:, 0]]])
    walls = partition.locate(tops)
    bearings, rises = lens.polar(tops)
    spanned = rises - lens.polar(bottoms)[1]
    for wall in np.unique(walls[walls >= 0]):
        heights = spanned / nearness(partition.sectors[wall].azimuth, bearings)
        for name in np.unique(names[walls == wall]):
            own = np.flatnonzero((walls == wall) & (names == name))
            typical = own[np.argsort(heights[own])[len(own) // 2]]
            rows.append((name, tops[typical], bottoms[typical], wall, len(own)))
    name, top, bottom, wall, count = zip(*rows, strict=True) if rows else [()] * 5
    tops, bottoms = (np.reshape(pixels, (-1, 2)) for pixels in (top, bottom))
    return Rulers(np.array(name, str), tops, bottoms, np.array(wall, int), np.array(count, float))


def observe_rulers(model: Model, rulers: Rulers) -> None:
    """Add the rulers. Those of one name share an unknown: how that size differs in this place."""
    names, which = np.unique(rulers.names, return_inverse=True)
    local = model.problem.add(np.zeros(len(names)), [SIZES[n].shared_sigma for n in names])[which]
    sigmas = np.array([SIZES[name].sigma for name in rulers.names])
    pixel = BOX_NOISE * working_pixel((model.prior.camera.width, model.prior.camera.height))
    sigmas = np.hypot(sigmas, pixel / (np.linalg.norm(rulers.tops - rulers.bottoms, axis=1) + 1e-9))
    stands, hangs = rulers.walls < 0, rulers.walls >= 0
    blur = np.hypot(pixel / model.camera.focal, UNEVEN)

    def standing(*values: Array) -> Array:
        lens, ground = model.prior.lens(*values[:6]), model.ground(*values[6:9])
        distance = rulers.ranges(lens)[:, stands] * np.exp(values[10] - values[9])
        bearing, rise = lens.polar(rulers.bottoms[stands])
        floor = ground.height(bearing, distance)
        drop = np.maximum(distance * (ground.slope(bearing) - rise), 0)
        noise = np.hypot(sigmas[stands] * (1 + drop) / 2, blur * distance)
        return np.asarray((distance * rise - floor) / noise)

    unknowns = [*model.lens, *model.slopes, model.scale, local[stands]]
    model.problem.observe(standing, unknowns, 2.0)

    on = model.on_walls(rulers.walls[hangs])
    # The typical one of several is a surer measure of its building's, but buildings differ.
    surety = np.sqrt(np.minimum(rulers.counts[hangs], 4) / 4)

    def hanging(*values: Array) -> Array:
        height = on.view(*values).height(rulers.tops[hangs], rulers.bottoms[hangs])
        excess = height + values[9] - values[10] - values[11] - np.log(rulers.metres[hangs])
        return np.asarray(
            excess * np.maximum(surety, 0.9 * (rulers.names[hangs] == "door")) / sigmas[hangs]
        )

    grandeur = model.problem.add(0, GRANDEUR_SIGMA)[0]
    model.problem.observe(hanging, [*on.unknowns, model.scale, local[hangs], grandeur], 2.0)


def observe_lengths(model: Model, hints: Hints, cells: Cells) -> None:
    """Add how the user's lengths on walls compare with each other. They set the scale later."""
    ends = np.reshape([length.line for length in hints.lengths], (-1, 2, 2))
    walls = model.partition.locate(ends.reshape(-1, 2)).reshape(-1, 2)
    usable = ((walls >= 0) & (cells.at(ends)[..., Region.GROUND] < 0.8)).all(axis=1)
    if usable.sum() < 2:
        return
    metres = np.array([length.metres for length in hints.lengths])[usable]
    ends, pair = ends[usable], model.on_pairs(*walls[usable].T)

    def residuals(*v: Array) -> Array:
        first, second = pair.views(*v)
        (u0, r0, z0), (u1, r1, z1) = first.locate(ends[:, 0]), second.locate(ends[:, 1])
        square = r0 * r0 + r1 * r1 - 2 * r0 * r1 * np.cos(u1 - u0) + (z1 - z0) ** 2
        return np.asarray((np.log(square + 1e-12) / 2 + v[12] - np.log(metres)) / LENGTH_SIGMA)

    scale = model.problem.add(model.problem.values[model.scale], 10.0)[0]
    model.problem.observe(residuals, [*pair.unknowns, scale])

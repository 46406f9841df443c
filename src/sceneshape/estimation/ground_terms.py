"""What the photo says about the ground: lines along it, and the feet of the walls."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import nearness
from sceneshape.estimation.calibration import EDGE_TAIL, SLACK, fit_weights
from sceneshape.estimation.cells import IGNORED, IN_FRONT, Cells
from sceneshape.estimation.edges import INLIER, Edges, Sighted
from sceneshape.estimation.ground import FARTHEST, Ground
from sceneshape.estimation.lattice import BOTTOM, Lattice
from sceneshape.estimation.lens import FOCAL, Lens
from sceneshape.estimation.model import Model
from sceneshape.estimation.partition import Partition
from sceneshape.perception.percept import Region

CHANCE = 0.15  # of the lines on the ground: so many point any one way by chance
FEWEST_EDGES, MOST_EDGES = 4, 120
ACROSS = np.radians(8)
ROAD_SLACK = np.radians(0.8)  # kerbs and markings are less straight than buildings
FOOT_SAMPLES = 8  # for each wall
FOOT_STEP = 0.07  # camera heights: kerbs and doorsteps raise a wall's foot
FOOT_CELLS = 0.8  # the error of a region's border
STEEP = 0.14  # a slope beyond which streets soon become rare
EXACT, ABOVE, BELOW = 0, 1, -1


@dataclass(frozen=True, eq=False)
class Feet:
    """Pixels that are at, above or below the line where their wall meets the ground."""

    pixels: Array  # (n, 2)
    walls: Array  # (n,)
    sides: Array  # (n,) EXACT, ABOVE or BELOW
    weights: Array  # (n,)


def find_feet(cells: Cells, lattice: Lattice, partition: Partition) -> Feet:
    """Sample each wall's foot. Where it is hidden, it lies between the lowest wall that is seen
    and the foot of what hides it. It always lies below the wall's windows."""
    contacts, lens = cells.contacts, Lens(partition.camera)
    hiding = tuple(label for label in IN_FRONT if label != IGNORED)
    found = []
    for side, pixels in (
        (EXACT, contacts.between((Region.WALL,), (Region.GROUND,))),
        (ABOVE, contacts.between((Region.WALL,), IN_FRONT)),
        (BELOW, contacts.between(hiding, (Region.GROUND,))),
    ):
        walls, (bearings, rises) = partition.locate(pixels), lens.polar(pixels)
        for wall in np.unique(walls[walls >= 0]):
            own = np.flatnonzero(walls == wall)
            count = int(np.clip(len(own) // 4, 1, FOOT_SAMPLES if side == EXACT else 4))
            for part in np.array_split(own[np.argsort(bearings[own])], count):
                typical = part[np.argsort(rises[part])[int(len(part) * (0.5 - 0.3 * side))]]
                weight = min(len(part) / 8, 1.0) * min(4 / count, 1.0)  # neighbours err together
                found.append([*pixels[typical], wall, side, weight])
    sills = lattice.sides[lattice.elements.classes == "window", BOTTOM]
    walls, (bearings, rises) = partition.locate(sills), lens.polar(sills)
    for wall in np.unique(walls[walls >= 0]):
        own = np.flatnonzero((walls == wall) & (rises < 0))
        heights = rises[own] / nearness(partition.sectors[wall].azimuth, bearings[own])
        lowest = own[np.argsort(heights)[:FOOT_SAMPLES]]
        found += [[*sills[row], wall, ABOVE, 1.0] for row in lowest]
    table = np.reshape(found, (-1, 5))
    return Feet(table[:, :2], table[:, 2].astype(int), table[:, 3], table[:, 4])


def ground_tops(cells: Cells) -> Array:
    """A few pixels (n, 2) along the far edge of the ground."""
    pixels = cells.contacts.between(tuple(Region), (Region.GROUND,))
    parts = np.array_split(pixels[np.argsort(pixels[:, 0])], 8) if len(pixels) >= 8 else []
    return np.reshape([part[np.argsort(part[:, 1])[len(part) // 10]] for part in parts], (-1, 2))


def observe_ground_edges(model: Model, edges: Edges, azimuths: Array) -> tuple[Array, Array]:
    """Add the lines on the ground that run along one of the main directions (J,).

    Returns the unknown azimuths of the directions that have such lines, and how many each has.
    """
    edges = edges[edges.strongest(edges.on_ground, 2 * MOST_EDGES)]
    edges = replace(edges, sigmas=np.hypot(edges.sigmas, ROAD_SLACK))
    lens, ground = Lens(model.camera), model.ground()
    bearings, rises = lens.polar(edges.middles)
    ranges = 1 / np.maximum(ground.slope(bearings) - rises, 1 / FARTHEST)
    ahead = ranges * np.cos(bearings - ground.heading)

    def misfits(sighted: Sighted, ground: Ground, azimuth: Array, ahead: Array) -> Array:
        return sighted.level_misfit(azimuth, ground.slope(np.pi / 2 - azimuth, ahead))

    table = abs(misfits(Sighted(edges, lens), ground, azimuths[:, None], ahead))
    fits = table < INLIER + 2 * SLACK / edges.sigmas
    # A line across a direction, near the horizon, passes by its vanishing point too.
    crosses = abs(misfits(Sighted(edges, lens), ground, azimuths[:, None] + np.pi / 2, ahead))
    fits &= (crosses * edges.sigmas > ACROSS) | (abs(np.cos(azimuths[:, None])) > np.sqrt(0.5))
    fits &= (fits @ edges.on_ground >= np.maximum(FEWEST_EDGES, CHANCE * edges.on_ground.sum()))[
        :, None
    ]
    chosen = np.flatnonzero(fits.any(axis=0))[:MOST_EDGES]
    used, which, counts = np.unique(
        fits.argmax(axis=0)[chosen] if len(chosen) else chosen,
        return_inverse=True,
        return_counts=True,
    )
    directions, edges, ahead = model.problem.add(azimuths[used], 2.0), edges[chosen], ahead[chosen]

    def residuals(*v: Array) -> Array:
        # A longer lens would flatten any slope, and must get no credit for that.
        along = v[6] * np.exp(v[FOCAL][0] - v[FOCAL])
        sighted = Sighted(edges, model.prior.lens(*v[:6]))
        return misfits(sighted, model.ground(along, *v[7:9]), v[9], ahead)

    model.problem.observe(
        residuals,
        [*model.lens, *model.slopes, directions[which]],
        EDGE_TAIL,
        0.5 * fit_weights(edges.on_ground),
    )
    return directions, counts


def observe_feet(model: Model, feet: Feet, cells: Cells) -> None:
    """Add that the walls stand on the ground."""
    on = model.on_walls(feet.walls)
    blur = FOOT_CELLS * cells.step[1] / model.camera.focal

    def residuals(*values: Array) -> Array:
        bearing, distance, height = on.view(*values).locate(feet.pixels)
        gap = height - model.ground(*values[9:12]).height(bearing, distance)
        misses = gap / np.hypot(FOOT_STEP, blur * distance) - values[12]
        return np.where(misses * feet.sides > 0, 0, misses)

    # Shade, steps or a row of bicycles shift the whole of one wall's foot.
    shifts = model.problem.add(np.zeros(len(model.azimuths)), 1.0, tail=1.5)[feet.walls]
    model.problem.observe(residuals, [*on.unknowns, *model.slopes, shifts], 2.0, feet.weights)


def observe_horizon(model: Model, cells: Cells) -> None:
    """Add that all of the ground is seen below its own horizon, and is no cliff."""
    model.problem.observe(lambda slope: (slope / STEEP) ** 2, [model.slopes[:2]])
    tops = ground_tops(cells)
    if not len(tops):
        return
    blur = 1.5 * cells.step[1] / model.camera.focal

    def residuals(*values: Array) -> Array:
        bearing, rise = model.prior.lens(*values[:6]).polar(tops)
        ground = model.ground(*values[6:])
        horizon = np.maximum(*(ground.height(bearing, r) / r for r in (ground.reach, FARTHEST)))
        return np.asarray(np.maximum(rise - horizon, 0) / blur)

    model.problem.observe(residuals, [*model.lens, *model.slopes], 4.0)

"""What the photo says about the ground: lines along it, and the feet of the walls."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sceneshape.arrays import Array
from sceneshape.geometry.arcs import wrapped
from sceneshape.geometry.calibration import EDGE_TAIL, SLACK, Calibration, fit_weights
from sceneshape.geometry.cells import IGNORED, IN_FRONT, Cells
from sceneshape.geometry.edges import INLIER, Edges, Sighted
from sceneshape.geometry.ground import FARTHEST, Ground
from sceneshape.geometry.lens import Lens
from sceneshape.geometry.model import Model
from sceneshape.geometry.partition import Partition
from sceneshape.perception.percept import Region

SLOPE_SIGMAS = (0.012, 0.01, 0.008)  # along, across and curve: most streets are nearly level
SLOPE_TAIL = 1.5
RISES = np.linspace(-0.25, 0.25, 51)
STREET_WITHIN = np.radians(60)  # of straight ahead
FEWEST_EDGES, MOST_EDGES = 4, 120
ROAD_SLACK = np.radians(0.8)  # kerbs and markings are less straight than buildings
FOOT_SAMPLES = 8  # for each wall
FOOT_STEP = 0.07  # camera heights: kerbs and doorsteps raise a wall's foot
FOOT_CELLS = 0.8  # the error of a region's border
EXACT, ABOVE, BELOW = 0, 1, -1


@dataclass(frozen=True, eq=False)
class Feet:
    """Pixels that are at, above or below the line where their wall meets the ground."""

    pixels: Array  # (n, 2)
    walls: Array  # (n,)
    sides: Array  # (n,) EXACT, ABOVE or BELOW
    weights: Array  # (n,)


def find_feet(cells: Cells, partition: Partition) -> Feet:
    """Sample each wall's foot. Where it is hidden, it lies between the lowest wall that is seen
    and the foot of what hides it."""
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
    table = np.reshape(found, (-1, 5))
    return Feet(table[:, :2], table[:, 2].astype(int), table[:, 3], table[:, 4])


def first_ground(calibration: Calibration, edges: Edges, cells: Cells) -> Ground:
    """The street's heading, and the slope at which most lines on the ground run along it."""
    lens = Lens(calibration.camera)
    headings = wrapped(2 * (np.pi / 2 - calibration.azimuths)) / 2
    headings = headings[abs(headings) < STREET_WITHIN]
    heading, along = (float(headings[0]) if len(headings) else 0.0), 0.0
    if len(headings):
        edges = edges[edges.strongest(edges.on_ground, MOST_EDGES)]
        sighted = Sighted(edges, lens)
        misfits = sighted.level_misfit(np.array(np.pi / 2 - heading), RISES[:, None])
        odds = sighted.support(misfits, ROAD_SLACK) @ edges.on_ground
        along = float(RISES[(odds - 3 * np.log1p((RISES / 0.02) ** 2)).argmax()])
    bearings, rises = lens.polar(cells.contacts.between(tuple(Region), (Region.GROUND,)))
    drops = along * np.cos(bearings - heading) - rises
    reach = 1 / np.clip(np.quantile(drops, 0.1), 1 / 50, 1 / 5) if len(drops) else 20.0
    return Ground(heading, float(reach), along)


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
    fits &= fits.sum(axis=1, keepdims=True) >= FEWEST_EDGES
    chosen = np.flatnonzero(fits.any(axis=0))[:MOST_EDGES]
    used, which, counts = np.unique(
        fits.argmax(axis=0)[chosen] if len(chosen) else chosen,
        return_inverse=True,
        return_counts=True,
    )
    directions, edges, ahead = model.problem.add(azimuths[used], 2.0), edges[chosen], ahead[chosen]
    model.problem.observe(
        lambda *v: misfits(
            Sighted(edges, model.prior.lens(*v[:6])), model.ground(*v[6:9]), v[9], ahead
        ),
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
        gap = height - model.ground(*values[9:]).height(bearing, distance)
        return np.where(gap * feet.sides > 0, 0, gap / np.hypot(FOOT_STEP, blur * distance))

    model.problem.observe(residuals, [*on.unknowns, *model.slopes], 2.0, feet.weights)


def observe_horizon(model: Model, cells: Cells) -> None:
    """Add that all of the ground is seen below its own horizon."""
    pixels = cells.contacts.between(tuple(Region), (Region.GROUND,))
    if not len(pixels):
        return
    parts = np.array_split(pixels[np.argsort(pixels[:, 0])], min(len(pixels), 8))
    tops = np.array([part[np.argsort(part[:, 1])[len(part) // 10]] for part in parts])
    blur = 1.5 * cells.step[1] / model.camera.focal

    def residuals(*values: Array) -> Array:
        bearing, rise = model.prior.lens(*values[:6]).polar(tops)
        ground = model.ground(*values[6:])
        horizon = np.maximum(*(ground.height(bearing, r) / r for r in (ground.reach, FARTHEST)))
        return np.asarray(np.maximum(rise - horizon, 0) / blur)

    model.problem.observe(residuals, [*model.lens, *model.slopes], 2.0)

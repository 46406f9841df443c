"""Walls stand on the ground, and the ground lies below its own horizon."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.cells import IGNORED, IN_FRONT, Cells
from sceneshape.estimation.hypotheses.partition import Partition
from sceneshape.estimation.lattice import BOTTOM, Lattice
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.slopes import Slopes
from sceneshape.estimation.unknowns import Unknowns, on_wall
from sceneshape.perception.percept import Region

MOST_SAMPLES = 20  # of one kind, for each wall
CELLS_EACH, MOST_WEIGHT = 8.0, 4.0  # neighbouring cells err together: so many count as one
FOOT_STEP = 0.07  # camera heights: kerbs and doorsteps raise a wall's foot
FOOT_CELLS = 0.8  # the error of a region's border
SHIFT_TAIL = 4.0  # standard deviations: with a heavier tail, the scale jumps between feet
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
    contacts, found = cells.contacts, []
    hiding = tuple(label for label in IN_FRONT if label not in (IGNORED, Region.OWN_VEHICLE))
    sills = lattice.sides[lattice.elements.classes == "window", BOTTOM]
    for side, pixels, cells_each in (
        (EXACT, contacts.between((Region.WALL,), (Region.GROUND,)), CELLS_EACH),
        (ABOVE, contacts.between((Region.WALL,), IN_FRONT), CELLS_EACH),
        (BELOW, contacts.between(hiding, (Region.GROUND,)), 2 * CELLS_EACH),
        (ABOVE, sills[Lens(partition.camera).polar(sills)[1] < 0], 1.0),
    ):
        pixels = pixels[np.argsort(pixels[:, 0], kind="stable")]
        walls = partition.locate(pixels)
        for wall in np.unique(walls[walls >= 0]):
            own = pixels[walls == wall]
            chosen = own[:: len(own) // MOST_SAMPLES + 1]
            weight = min(len(own) / cells_each, MOST_WEIGHT) / len(chosen)
            found.append(np.column_stack([chosen, np.tile([wall, side, weight], (len(chosen), 1))]))
    table = np.vstack([np.zeros((0, 5)), *found])
    return Feet(table[:, :2], table[:, 2].astype(int), table[:, 3], table[:, 4])


def far_edge(cells: Cells) -> Array:
    """The pixels (n, 2) at which the street's ground ends.

    Land that shows above a building is the far country, which does not follow the street's slope.
    """
    pixels = cells.contacts.between(tuple(Region), (Region.GROUND,))
    built = cells.mask(Region.WALL, Region.ROOF)
    lowest = (built * np.arange(len(built))[:, None]).max(axis=0)
    x, y = (pixels / cells.step).T
    return np.asarray(pixels[y >= lowest[x.astype(int)]])


def ground_tops(cells: Cells) -> Array:
    """A few high pixels (n, 2) along that edge."""
    pixels = far_edge(cells)
    parts = np.array_split(pixels[np.argsort(pixels[:, 0])], 8) if len(pixels) >= 8 else []
    return np.reshape([part[np.argsort(part[:, 1])[len(part) // 10]] for part in parts], (-1, 2))


def observe_feet(unknowns: Unknowns, feet: Feet, cells: Cells) -> None:
    """``height on the wall - height of the ground - the wall's shift = 0``, or one side of it."""
    blur = FOOT_CELLS * cells.step[1] / unknowns.camera.focal

    def residuals(lens: Lens, wall: Arc, ground: Slopes, shift: Array) -> Array:
        bearing, distance, height = on_wall(lens, wall, feet.pixels)
        gap = height - ground.height(bearing, distance)
        misses = gap / np.hypot(FOOT_STEP, blur * distance) - shift
        return np.where(misses * feet.sides > 0, 0, misses)

    # Shade, steps or a row of bicycles shift the whole of one wall's foot.
    shifts = unknowns.problem.add(
        "shifts of feet", np.zeros(len(unknowns.azimuths)), 1.0, tail=SHIFT_TAIL
    )
    unknowns.problem.observe(
        "feet",
        residuals,
        2.0,
        feet.weights,
        lens=unknowns.lens,
        wall=unknowns.walls(feet.walls),
        ground=unknowns.ground,
        shift=shifts[feet.walls],
    )


def observe_horizon(unknowns: Unknowns, cells: Cells) -> None:
    """``max(rise of the ground's far edge - rise of its horizon, 0) = 0``, and it is no cliff."""
    problem, tops = unknowns.problem, ground_tops(cells)
    problem.observe("no cliff", lambda slope: (slope / STEEP) ** 2, slope=unknowns.slopes[:2])
    blur = 1.5 * cells.step[1] / unknowns.camera.focal

    def residuals(lens: Lens, ground: Slopes) -> Array:
        bearing, rise = lens.polar(tops)
        crest = ground.height(bearing, ground.reach) / ground.reach
        horizon = np.maximum(crest, ground.slope(bearing, ground.reach))
        return np.asarray(np.maximum(rise - horizon, 0) / blur)

    if len(tops):
        problem.observe("horizon", residuals, 4.0, lens=unknowns.lens, ground=unknowns.ground)

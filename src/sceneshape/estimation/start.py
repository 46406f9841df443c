"""Where the joint fit starts: a search for the street's slope and the camera's height.

Seen from the photo alone, a low camera over falling ground looks like a high one over level
ground. The fit cannot cross between such explanations, so they are all compared here.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.sizes import CAMERA_HEIGHT
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.calibration import Calibration
from sceneshape.estimation.edges import Edges, Sighted
from sceneshape.estimation.eye_level import HEIGHTS, STANDING_SIGMA, height_costs
from sceneshape.estimation.ground import FARTHEST, Ground
from sceneshape.estimation.ground_terms import (
    ABOVE,
    ACROSS,
    BELOW,
    EXACT,
    ROAD_SLACK,
    STEEP,
    Feet,
    ground_tops,
)
from sceneshape.estimation.lattice import BOTTOM, Lattice
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.model import Model, Observations
from sceneshape.estimation.partition import Partition
from sceneshape.estimation.solver import Problem, cauchy
from sceneshape.estimation.spans import Rulers
from sceneshape.perception.percept import Region

SLOPES = np.linspace(-0.25, 0.25, 101)
STREET_WITHIN = np.radians(65)  # of straight ahead
SLOPE_SIGMAS, SLOPE_TAIL = (0.012, 0.008, 0.006), 1.5  # along, across and curve
HAND_HELD_RANGE = (0.7, 3.0)  # metres
USUAL_DISTANCE = 20.0  # metres to a wall of which nothing is known
RULED_SIGMA, FOOT_SIGMA = 0.3, 0.008  # a share of the range from a wall's rulers; radians
AZIMUTH_SIGMA, BEND_SIGMA, DISTANCE_SIGMA, SCALE_SIGMA = 2.0, 3.0, 0.8, 1.0  # about the start


def behind_fences(feet: Feet, rulers: Rulers, lattice: Lattice, partition: Partition) -> Feet:
    """The feet, of which those that belong to something in front of their walls are BELOW.

    By its rulers, such a wall would reach far down, and yet none of its windows is seen below.
    """
    lens, ruled = Lens(partition.camera), _ruled_distances(rulers, partition)

    def heights(pixels: Array, walls: Array) -> Array:
        return np.asarray(ruled[walls] * partition.stretch(pixels, walls) * lens.polar(pixels)[1])

    sills = lattice.sides[:, BOTTOM]
    sills = sills[partition.locate(sills) >= 0]
    walls, lowest = partition.locate(sills), np.zeros(len(partition.sectors))
    np.fmin.at(lowest, walls, heights(sills, walls))
    deep = heights(feet.pixels, feet.walls) < -HAND_HELD_RANGE[1]
    fenced = deep & (feet.sides == EXACT) & (lowest[feet.walls] > -CAMERA_HEIGHT.metres)
    return replace(feet, sides=np.where(fenced, BELOW, feet.sides))


def _ruled_distances(rulers: Rulers, partition: Partition) -> Array:
    """Each wall's distance in metres by its rulers, or NaN."""
    hung = rulers.walls >= 0
    walls, ranges = rulers.walls[hung], rulers.ranges(Lens(partition.camera))[hung]
    each = ranges / partition.stretch(rulers.bottoms[hung], walls)
    return np.array([_median(each[walls == wall]) for wall in range(len(partition.sectors))])


def start_model(
    seen: Observations, calibration: Calibration, partition: Partition, feet: Feet, rulers: Rulers
) -> Model:
    """The unknowns, at values from the walls' feet, the rulers and the lines on the ground."""
    lens, sectors, stretch = Lens(partition.camera), partition.sectors, partition.stretch
    ruled, stands = _ruled_distances(rulers, partition), rulers.walls < 0
    known = (feet.sides == EXACT) & np.isfinite(ruled[feet.walls])
    pixels, walls, weights = feet.pixels[known], feet.walls[known], feet.weights[known]
    street, height = _street(
        seen,
        calibration,
        np.vstack([rulers.bottoms[stands], pixels]),
        np.append(rulers.ranges(lens)[stands], ruled[walls] * stretch(pixels, walls)),
        np.repeat([STANDING_SIGMA, RULED_SIGMA], [stands.sum(), known.sum()]),
        np.append(np.ones(stands.sum()), weights / np.bincount(walls, weights)[walls]),
    )

    bearings, rises = lens.polar(feet.pixels)
    drops = np.maximum(street.slope(bearings) - rises, 1 / FARTHEST)
    footed = -np.log(drops * stretch(feet.pixels, feet.walls))
    starts = []
    for wall, sector in enumerate(sectors):
        exact, near, far = ((feet.walls == wall) & (feet.sides == s) for s in (EXACT, BELOW, ABOVE))
        middle = stretch(partition.pixels(np.array([sector.anchor])), np.array([wall]))[0]
        usual = USUAL_DISTANCE * (1 + sector.raised) / middle
        start, sigma = (ruled[wall], RULED_SIGMA) if ruled[wall] > 0 else (usual, DISTANCE_SIGMA)
        start = np.log(start / height)
        if exact.any():
            trust = sigma**2 / (sigma**2 + (FOOT_SIGMA / np.median(drops[exact])) ** 2)
            start += trust * (np.median(footed[exact]) - start)
        else:
            start = np.fmax(start, _median(footed[near]) + 0.1)
        starts.append(np.fmin(start, _median(footed[far])))

    problem, usual_height = Problem(), np.log(CAMERA_HEIGHT.metres)
    hand_held = HAND_HELD_RANGE[0] < height < HAND_HELD_RANGE[1]
    prior = (CAMERA_HEIGHT.shared_sigma, usual_height, 2.5) if hand_held else (SCALE_SIGMA,)
    bends = np.array([sector.bend for sector in sectors])
    return Model(
        problem,
        seen.prior,
        partition,
        street,
        seen.prior.add_to(problem, partition.camera),
        problem.add([sector.azimuth for sector in sectors], AZIMUTH_SIGMA),
        problem.add(bends, BEND_SIGMA * (bends != 0)),
        problem.add(np.array(starts), DISTANCE_SIGMA),
        problem.add(np.array([street.along, 0, 0]), SLOPE_SIGMAS, 0, SLOPE_TAIL),
        int(problem.add(np.log(height), *prior)[0]),
    )


def _median(values: Array) -> float:
    return float(np.median(values)) if len(values) else np.nan


def _street(
    seen: Observations,
    calibration: Calibration,
    pixels: Array,
    ranges: Array,
    sigmas: Array,
    weights: Array,
) -> tuple[Ground, float]:
    """The likeliest ground, in camera heights, and that height in metres.

    `pixels` (n, 2) are points of the ground whose `ranges` are roughly known in metres.
    """
    lens = Lens(calibration.camera)
    heading, odds = _lines_along(seen.edges, lens, calibration.azimuths)
    costs = cauchy(SLOPES / SLOPE_SIGMAS[0], SLOPE_TAIL)[0] + (SLOPES / STEEP) ** 4 - odds

    bearings, rises = lens.polar(ground_tops(seen.cells))
    floating = np.maximum(rises - SLOPES[:, None] * np.cos(bearings - heading), 0)
    costs += cauchy(floating / (2 * FOOT_SIGMA), 4.0)[0].sum(axis=1)

    bearings, rises = lens.polar(pixels)
    drops = SLOPES[:, None] * np.cos(bearings - heading) - rises
    table = costs[:, None] + height_costs(drops, ranges, sigmas, weights, FOOT_SIGMA)
    slope, height = np.unravel_index(table.argmin(), table.shape)

    bearings, rises = lens.polar(seen.cells.contacts.between(tuple(Region), (Region.GROUND,)))
    drops = SLOPES[slope] * np.cos(bearings - heading) - rises
    reach = 1 / np.clip(np.quantile(drops, 0.1), 1 / 50, 1 / 5) if len(drops) else 20.0
    return Ground(heading, float(reach), float(SLOPES[slope])), float(HEIGHTS[height])


def _lines_along(edges: Edges, lens: Lens, azimuths: Array) -> tuple[float, Array]:
    """The street's heading, and the log odds of each of the SLOPES from the lines on it."""
    headings = wrapped(2 * (np.pi / 2 - azimuths)) / 2
    ahead = abs(headings) < STREET_WITHIN
    if not ahead.any():
        return 0.0, np.zeros(len(SLOPES))
    heading = float(headings[ahead][0])
    edges = edges[edges.strongest(edges.on_ground, 150)]
    sighted = Sighted(edges, lens)
    # A line across the street, near the horizon, passes by the street's vanishing point too.
    across = abs(sighted.level_misfit(np.array(-heading))) * edges.sigmas < ACROSS
    misfits = sighted.level_misfit(np.array(np.pi / 2 - heading), SLOPES[:, None])
    support = sighted.support(misfits, ROAD_SLACK) * edges.on_ground * ~across
    # Any one line fits some slope, and one that fits many says little of each.
    support = np.maximum(support - 2 * support.mean(axis=0), 0)
    odds = support.sum(axis=1) - support.max(axis=1, initial=0)
    return heading, odds / np.sqrt(1 + odds.max() / 10)

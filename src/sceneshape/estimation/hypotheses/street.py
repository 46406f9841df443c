"""Where the joint fit starts: a search for the street's slope and the camera's height.

Seen from the photo alone, a low camera over falling ground looks like a high one over level
ground. The fit cannot cross between such explanations, so they are all compared here.
"""

from __future__ import annotations

import logging

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.sizes import CAMERA_HEIGHT
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.calibration import Calibration
from sceneshape.estimation.edges import Edges, Sighted
from sceneshape.estimation.eye_level import HEIGHTS, STANDING_SIGMA, height_costs
from sceneshape.estimation.factors.feet import (
    ABOVE,
    BELOW,
    EXACT,
    STEEP,
    Feet,
    far_edge,
    ground_tops,
)
from sceneshape.estimation.factors.lines import ACROSS, ROAD_SLACK
from sceneshape.estimation.hypotheses.partition import Partition
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.observations import Observations
from sceneshape.estimation.rulers import SIZES, Rulers
from sceneshape.estimation.slopes import FARTHEST, Slopes
from sceneshape.estimation.solver import Problem, cauchy
from sceneshape.estimation.unknowns import Unknowns

log = logging.getLogger(__name__)

SLOPES = np.linspace(-0.25, 0.25, 101)
STREET_WITHIN = np.radians(65)  # of straight ahead
SLOPE_SIGMAS, SLOPE_TAIL = (0.012, 0.008, 0.006), 1.5  # along, across and curve
HAND_HELD_RANGE = (0.7, 3.0)  # metres
USUAL_DISTANCE = 20.0  # metres to a wall of which nothing is known
RULED_SIGMA, FOOT_SIGMA = 0.3, 0.008  # a share of the range from a wall's rulers; radians
AZIMUTH_SIGMA, BEND_SIGMA, DISTANCE_SIGMA, SCALE_SIGMA = 2.0, 3.0, 4.0, 1.0  # about the start


def initial_unknowns(
    seen: Observations,
    calibration: Calibration,
    partition: Partition,
    feet: Feet,
    standing: Rulers,
    hanging: Rulers,
) -> Unknowns:
    """The unknowns, at values from the walls' feet, the rulers and the lines on the ground."""
    lens, sectors, stretch = Lens(partition.camera), partition.sectors, partition.stretch
    ruled = _ruled_distances(hanging, partition)
    known = (feet.sides == EXACT) & np.isfinite(ruled[feet.walls])
    pixels, walls, weights = feet.pixels[known], feet.walls[known], feet.weights[known]
    street, height = _street(
        seen,
        calibration,
        np.vstack([standing.bottoms, pixels]),
        np.append(standing.ranges(lens), ruled[walls] * stretch(pixels, walls)),
        np.repeat([STANDING_SIGMA, RULED_SIGMA], [len(standing.names), known.sum()]),
        np.append(standing.weights, weights / np.bincount(walls, weights)[walls]),
    )
    log.debug("the street rises by %.1f%%, %.1f m below the camera", 100 * street.along, height)

    bearings, rises = lens.polar(feet.pixels)
    drops = np.maximum(street.slope(bearings) - rises, 1 / FARTHEST)
    footed = -np.log(drops * stretch(feet.pixels, feet.walls))
    starts = []
    for wall, sector in enumerate(sectors):
        exact, near, far = ((feet.walls == wall) & (feet.sides == s) for s in (EXACT, BELOW, ABOVE))
        usual = USUAL_DISTANCE * (1 + sector.raised) / sector.arc.range(sector.anchor)
        start, sigma = (ruled[wall], RULED_SIGMA) if ruled[wall] > 0 else (usual, DISTANCE_SIGMA)
        start = np.log(start / height)
        if exact.any():
            trust = sigma**2 / (sigma**2 + (FOOT_SIGMA / np.median(drops[exact])) ** 2)
            start += trust * (np.median(footed[exact]) - start)
        else:
            start = np.fmax(start, _median(footed[near]) + 0.1)
        starts.append(np.fmin(start, _median(footed[far])))

    hand_held = HAND_HELD_RANGE[0] < height < HAND_HELD_RANGE[1]
    eye_level = CAMERA_HEIGHT.shared_sigma, np.log(CAMERA_HEIGHT.metres), 2.5
    problem, arcs = Problem(), partition.arcs(np.arange(len(sectors)))
    directions, shared = np.unique([sector.direction for sector in sectors], True, True)[1:]
    return Unknowns(
        problem,
        partition,
        calibration.prior.add_to(problem, partition.camera),
        problem.add("azimuths", np.asarray(arcs.azimuth)[directions], AZIMUTH_SIGMA)[shared],
        problem.add("bends", arcs.bend, BEND_SIGMA * arcs.curved, 0),
        problem.add("log distances", np.array(starts), DISTANCE_SIGMA),
        street,
        problem.add("slopes", np.array([street.along, 0, 0]), SLOPE_SIGMAS, 0, SLOPE_TAIL),
        problem.add("log scale", np.log(height), *(eye_level if hand_held else (SCALE_SIGMA,))),
    )


def _ruled_distances(rulers: Rulers, partition: Partition) -> Array:
    """Each wall's distance in metres by its rulers, or NaN."""
    rulers = rulers[partition.locate(rulers.tops) >= 0]
    walls, count = partition.locate(rulers.tops), len(partition.sectors)
    logs = np.log(rulers.ranges(Lens(partition.camera)) / partition.stretch(rulers.bottoms, walls))
    weights = rulers.weights / np.array([SIZES[name].sigma for name in rulers.names])
    totals = np.bincount(walls, weights, count)
    return np.asarray(
        np.exp(np.bincount(walls, weights * logs, count) / np.where(totals, totals, np.nan))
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
) -> tuple[Slopes, float]:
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

    bearings, rises = lens.polar(far_edge(seen.cells))
    drops = SLOPES[slope] * np.cos(bearings - heading) - rises
    reach = 1 / np.clip(np.quantile(drops, 0.1), 1 / 50, 1 / 5) if len(drops) else 20.0
    return Slopes(heading, float(reach), float(SLOPES[slope])), float(HEIGHTS[height])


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
    support = (
        sighted.level_support(np.array(np.pi / 2 - heading), ROAD_SLACK, SLOPES)
        * edges.on_ground
        * ~across
    )
    # Any one line fits some slope, and one that fits many says little of each.
    support = np.maximum(support - 2 * support.mean(axis=0), 0)
    odds = support.sum(axis=1) - support.max(axis=1, initial=0)
    return heading, odds / np.sqrt(1 + odds.max() / 10)

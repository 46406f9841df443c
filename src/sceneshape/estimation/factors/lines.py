"""Straight edges point at vanishing points: ``sin(angle to the point) / sigma = 0``."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.edges import INLIER, SLACK, Edges, Sighted, is_vertical
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.slopes import FARTHEST, Slopes
from sceneshape.estimation.solver import Problem
from sceneshape.estimation.unknowns import Unknowns
from sceneshape.estimation.variable import Variable

TAIL = 1.5
MOST_VERTICALS, MOST_ON_WALLS, MOST_ON_GROUND = 300, 450, 120
CURVED_SLACK = np.radians(2.0)  # the partition's arcs are coarse, and their edges are chords
ROAD_SLACK = np.radians(0.8)  # kerbs and markings are less straight than buildings
CHANCE = 0.15  # of the lines on the ground: so many point any one way by chance
FEWEST_ON_GROUND = 4
ACROSS = np.radians(8)  # a line this near to running across a direction says nothing of it


def fit_weights(weights: Array) -> Array:
    """Weights for a fit, where length already counts through the sigmas. Hints keep their lead."""
    return np.maximum(np.minimum(weights, 1.0), weights / 4)


def observe_verticals(
    problem: Problem, lens: Variable[Lens], edges: Edges, start: Camera, slack: float = 0.0
) -> None:
    """Add the edges that are vertical as seen by the camera `start`."""
    edges = edges[edges.strongest(edges.upright * is_vertical(edges, start, slack), MOST_VERTICALS)]

    def residuals(lens: Lens) -> Array:
        return Sighted(edges, lens).vertical_misfit()

    if len(edges):
        problem.observe("vertical lines", residuals, TAIL, fit_weights(edges.upright), lens=lens)


def observe_directions(
    problem: Problem, lens: Variable[Lens], azimuths: Variable[Array], edges: Edges, slack: float
) -> Array:
    """Add the edges that run along level directions. Returns how many on walls each has."""
    if not len(azimuths):
        return np.zeros(0)
    sighted = Sighted(edges, problem.value(lens))
    misfits = abs(sighted.level_misfit(problem.value(azimuths)[:, None]))
    fits = misfits.min(axis=0) < INLIER + 3 * slack / edges.sigmas
    edges, nearest = edges[fits], misfits.argmin(axis=0)[fits]

    def residuals(lens: Lens, azimuth: Array) -> Array:
        return Sighted(edges, lens).level_misfit(azimuth)

    weights = fit_weights(np.maximum(edges.on_wall, 0.1 * edges.on_ground))
    problem.observe("level lines", residuals, TAIL, weights, lens=lens, azimuth=azimuths[nearest])
    return np.bincount(nearest, edges.on_wall > 0.5, len(azimuths))


def are_level(unknowns: Unknowns, edges: Edges, walls: Array) -> Array:
    """Which edges run level along their walls (n,), as now estimated."""
    lens = unknowns.problem.value(unknowns.lens)
    wall = unknowns.problem.value(unknowns.shapes(walls))
    slack = np.where(wall.curved, CURVED_SLACK, SLACK)
    return np.asarray(abs(_misfits(edges, lens, wall)) < INLIER + 2 * slack / edges.sigmas)


def observe_wall_lines(unknowns: Unknowns, edges: Edges) -> tuple[Array, Array]:
    """Add the walls' level edges. Returns them as ends (n, 2, 2), with their walls (n,)."""
    walls = unknowns.partition.locate(edges.middles)
    usable = (walls >= 0) & (edges.on_wall > 0.05) & ~is_vertical(edges, unknowns.camera, SLACK)
    edges, walls = edges[usable], walls[usable]
    # Every wall keeps its best edges, however many the others have.
    weights = edges.on_wall * are_level(unknowns, edges, walls)
    shares = np.bincount(walls, weights > 0, len(unknowns.azimuths))[walls]
    chosen = edges.strongest(weights * np.maximum(50 / np.maximum(shares, 1), 1), MOST_ON_WALLS)
    edges, walls = edges[chosen], walls[chosen]
    unknowns.problem.observe(
        "lines on walls",
        lambda lens, wall: _misfits(edges, lens, wall),
        TAIL,
        fit_weights(edges.on_wall),
        lens=unknowns.lens,
        wall=unknowns.shapes(walls),
    )
    return edges.ends, walls


def _misfits(edges: Edges, lens: Lens, wall: Arc) -> Array:
    sighted = Sighted(edges, lens)
    if not np.any(wall.curved):
        return sighted.level_misfit(np.asarray(wall.azimuth))
    return sighted.level_misfit(wall.azimuth_at(lens.polar_of(sighted.x, sighted.y)[0]))


def observe_ground_lines(
    unknowns: Unknowns, edges: Edges, azimuths: Array
) -> tuple[Variable[Array], Array]:
    """Add the lines on the ground that run along one of the main directions (J,).

    Returns the azimuths of the directions that have such lines, and how many each has.
    """
    problem = unknowns.problem
    edges = edges[edges.strongest(edges.on_ground, 2 * MOST_ON_GROUND)]
    edges = replace(edges, sigmas=np.hypot(edges.sigmas, ROAD_SLACK))
    lens, ground = problem.value(unknowns.lens), problem.value(unknowns.ground)
    bearings, rises = lens.polar(edges.middles)
    ranges = 1 / np.maximum(ground.slope(bearings) - rises, 1 / FARTHEST)
    ahead = ranges * np.cos(bearings - ground.heading)

    def misfits(lens: Lens, ground: Slopes, azimuth: Array) -> Array:
        return Sighted(edges, lens).level_misfit(azimuth, ground.slope(np.pi / 2 - azimuth, ahead))

    fits = abs(misfits(lens, ground, azimuths[:, None])) < INLIER + 2 * SLACK / edges.sigmas
    # A line across a direction, near the horizon, passes by its vanishing point too.
    crosses = abs(misfits(lens, ground, azimuths[:, None] + np.pi / 2))
    fits &= (crosses * edges.sigmas > ACROSS) | (abs(np.cos(azimuths[:, None])) > np.sqrt(0.5))
    fits[fits @ edges.on_ground < max(FEWEST_ON_GROUND, CHANCE * edges.on_ground.sum())] = False
    chosen = np.flatnonzero(fits.any(axis=0))[:MOST_ON_GROUND]
    along = fits.argmax(axis=0)[chosen] if len(chosen) else chosen
    used, which, counts = np.unique(along, return_inverse=True, return_counts=True)
    directions = problem.add("road azimuths", azimuths[used], 2.0)
    edges, ahead = edges[chosen], ahead[chosen]

    def residuals(lens: Lens, ground: Slopes, azimuth: Array) -> Array:
        # A longer lens would flatten any slope, and must get no credit for that.
        return misfits(
            lens, replace(ground, along=ground.along * lens.focal[0] / lens.focal), azimuth
        )

    problem.observe(
        "lines on the ground",
        residuals,
        TAIL,
        0.5 * fit_weights(edges.on_ground),
        lens=unknowns.lens,
        ground=unknowns.ground,
        azimuth=directions[which],
    )
    return directions, counts

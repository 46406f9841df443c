"""The joint fit: camera, walls, ground and scale from all the evidence at once."""

from __future__ import annotations

import logging

import numpy as np

from sceneshape.core.exif import TAG_SIGMA
from sceneshape.estimation.calibration import Calibration
from sceneshape.estimation.factors import angles, depth, feet, lines, neighbours, sizes
from sceneshape.estimation.factors.cars import observe_cars
from sceneshape.estimation.factors.lengths import observe_lengths
from sceneshape.estimation.factors.rows import observe_rows
from sceneshape.estimation.hypotheses.partition import Partition
from sceneshape.estimation.hypotheses.street import initial_unknowns
from sceneshape.estimation.observations import Observations
from sceneshape.estimation.rulers import standing_rulers, wall_rulers
from sceneshape.estimation.structure import Directions, Structure, read_structure
from sceneshape.estimation.unknowns import Unknowns

log = logging.getLogger(__name__)

GUESS_SIGMA = 0.35  # radians: of the azimuth that the partition gave a wall
LEAST_TURN = np.radians(10)  # along a wall: less than this is the lens, or settling
# Weak evidence for a focal length is mostly the model's own error. At this sigma it counts half.
HALF_TRUSTED_FOCAL = 0.2
CONVERGED = 0.01  # chi squared: the scale is so loose that 0.3 would leave it 8% short
LENS_SIGNIFICANT, CURVE_SIGNIFICANT = 1.5, 3.5  # standard deviations


def fit_structure(seen: Observations, calibration: Calibration, partition: Partition) -> Structure:
    """Refine the first camera and walls against everything that was observed.

    The evidence for directions enters first. That for distances follows, on the same unknowns.
    """
    cells, lattice, options = seen.cells, seen.lattice, seen.options
    standing, hanging = standing_rulers(seen.standing, cells), wall_rulers(lattice)
    footing = feet.find_feet(cells, lattice, partition)
    unknowns = initial_unknowns(seen, calibration, partition, footing, standing, hanging)
    problem = unknowns.problem
    directions = _fit_directions(unknowns, seen, calibration)

    feet.observe_feet(unknowns, footing, cells)
    feet.observe_horizon(unknowns, cells)
    sizes.observe_standing(unknowns, standing)
    sizes.observe_on_walls(unknowns, hanging)
    neighbours.observe_order(unknowns)
    depth.observe_depth(unknowns, depth.learned_depth(seen.percept.pixel_size, cells.size), cells)
    problem.solve(4)
    if options.depth is not None and (
        given := depth.given_depth(unknowns, options.depth, options.depth_kind, cells)
    ):
        problem.remove("learned depth")
        depth.observe_depth(unknowns, given, cells)
        problem.solve(4)
    for corner in partition.corners:
        neighbours.suppose_corner(unknowns, corner)
    neighbours.suppose_same_sizes(unknowns, lattice)
    problem.hold_insignificant(unknowns.slopes[2], CURVE_SIGNIFICANT, unknowns.optics.log_focal)
    problem.solve(12, CONVERGED)
    joined = tuple(corner for corner in partition.corners if neighbours.meet(unknowns, corner))

    grounded = (
        directions.road_lines
        + footing.weights @ (footing.sides == feet.EXACT)
        + len(standing.names)
    )
    ruled = bool(len(standing.names) or (partition.locate(hanging.tops) >= 0).any())
    return read_structure(unknowns, directions, joined, cells, grounded >= 3, ruled)


def _fit_directions(unknowns: Unknowns, seen: Observations, calibration: Calibration) -> Directions:
    problem, optics, lattice = unknowns.problem, unknowns.optics, seen.lattice
    sectors = unknowns.partition.sectors
    verticals = seen.edges + lattice.link_edges(lattice.upward, None)
    lines.observe_verticals(problem, unknowns.lens, verticals, calibration.camera)
    level, lined = lines.observe_wall_lines(unknowns, seen.edges)
    rows, rowed = observe_rows(unknowns, lattice)
    roads, road_counts = lines.observe_ground_lines(unknowns, seen.edges, calibration.azimuths)
    observe_cars(unknowns, seen.standing)
    observe_lengths(unknowns, seen.options.hints, seen.cells)
    optics.observe_whole_frame(problem)
    guessed = problem.value(unknowns.azimuths)
    problem.observe(
        "guess", lambda azimuth: (azimuth - guessed) / GUESS_SIGMA, azimuth=unknowns.azimuths
    )
    problem.solve(2)
    own_sigmas = problem.sigma(unknowns.azimuths, unaided_by=optics.log_focal)

    # Directions are tied to each other from the best supported down. Lines on the ground may be
    # shadows, so only their commonest direction is trusted, as the street's.
    supports, owners = np.concatenate([level, rows]), np.append(lined, rowed)
    shared = np.array([sector.direction for sector in sectors], int)
    counts = np.bincount(shared[owners], minlength=len(sectors))
    flat = [i for i in np.unique(shared) if not sectors[i].bend]
    street = max(3 * angles.TRUSTED_EDGES, road_counts.max(initial=0))
    ranked = [(counts[i], counts[i] >= angles.TRUSTED_EDGES, unknowns.azimuths[i]) for i in flat]
    ranked += [(count / 4, count >= street, roads[i]) for i, count in enumerate(road_counts)]
    ranked.sort(key=lambda row: -row[0])
    exif = angles.suppose_exif(problem, optics)
    tied = angles.suppose_squares(problem, [azimuth for _, trusted, azimuth in ranked if trusted])
    problem.solve(3)

    # The focal length stays as it is now. Left loose, it would make up for whatever is supposed or
    # pinned next, and the priors on distances would drag it along.
    prior, focal_sigma = optics.prior, float(problem.sigma(optics.log_focal))
    usual, found = np.log(prior.camera.focal), problem.value(optics.log_focal)
    focal = usual + (found - usual) / (1 + (focal_sigma / HALF_TRUSTED_FOCAL) ** 4)
    sure = exif and prior.exif_sigma <= TAG_SIGMA
    problem.hold(optics.log_focal, np.log(prior.exif_focal or 1) if sure else focal)
    log.debug("focal length %.0f px ± %.0f%%", unknowns.camera.focal, 100 * focal_sigma)
    problem.solve(2)
    angles.suppose_angles(problem, optics, [azimuth for *_, azimuth in ranked], tied)
    problem.solve(2)
    _pin_insignificant(unknowns)
    problem.solve(2)
    problem.settle()
    directions = Directions(
        exif,
        float(np.hypot(focal_sigma, calibration.focal_doubt)),
        problem.sigma(unknowns.azimuths),
        own_sigmas,
        [supports[owners == wall] for wall in range(len(sectors))],
        int(road_counts.sum()),
    )
    problem.make_constant(optics.centre[0])
    problem.make_constant(optics.k1)
    return directions


def _pin_insignificant(unknowns: Unknowns) -> None:
    """Leave what is not significant out of the result. It stays in the error bars."""
    problem, optics = unknowns.problem, unknowns.optics
    problem.hold_insignificant(optics.centre, LENS_SIGNIFICANT)
    problem.hold_insignificant(optics.k1, LENS_SIGNIFICANT)
    problem.hold_insignificant(unknowns.bends, CURVE_SIGNIFICANT, optics.log_focal)
    for wall, sector in enumerate(unknowns.partition.sectors):
        bend, slant = unknowns.bends[wall], max(np.cos(sector.azimuth + sector.anchor), 0.1)
        if abs(problem.value(bend)) * (sector.stop - sector.start) / slant < LEAST_TURN:
            problem.hold(bend, 0.0)

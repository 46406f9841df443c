"""The joint fit: camera, walls, ground and scale from all the evidence at once."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera, FocalSource
from sceneshape.core.evidence import Evidence
from sceneshape.core.exif import TAG_SIGMA
from sceneshape.core.outlines import polygons
from sceneshape.core.pose import Pose
from sceneshape.derived.surfaces import ground_form
from sceneshape.estimation import ground_terms, wall_terms
from sceneshape.estimation.arcs import incidence_sine, local_azimuth, relative_range
from sceneshape.estimation.calibration import Calibration, observe_verticals
from sceneshape.estimation.car_terms import observe_cars
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.ground_terms import EXACT
from sceneshape.estimation.lens import (
    CENTRE_X,
    CENTRE_Y,
    FOCAL,
    K1,
    PITCH,
    ROLL,
    Lens,
    level_points,
)
from sceneshape.estimation.model import Model, Observations
from sceneshape.estimation.partition import Corner, Partition
from sceneshape.estimation.relations import (
    TRUSTED_EDGES,
    suppose_angles,
    suppose_exif,
    suppose_squares,
)
from sceneshape.estimation.rulers import find_rulers, observe_lengths, observe_rulers
from sceneshape.estimation.spans import Rulers
from sceneshape.estimation.start import behind_fences, start_model
from sceneshape.estimation.structure import Structure
from sceneshape.model.ground import Ground
from sceneshape.model.wall import Wall
from sceneshape.perception.percept import Region

FEWEST_POINTS = 6  # of support, for a wall to count as measured
MEASURED_DEG, INFERRED_DEG = 5.0, 12.0  # the largest normal sigmas that earn these names
GUESS_SIGMA = 0.35  # of the azimuth of a wall that has next to no edges
LEAST_TURN = np.radians(10)  # along a wall: less than this is the lens, or settling
FREE_FOCAL = 0.16  # a focal length less certain than this is assumed
# Weak evidence for a focal length is mostly the model's own error. At this sigma it counts half.
HALF_TRUSTED_FOCAL = 0.2
LENS_SIGNIFICANT, CURVE_SIGNIFICANT = 1.5, 3.5  # standard deviations

# What the fit's own covariance leaves out: errors that all edges of a photo share.
FOCAL_FLOOR, NORMAL_FLOOR_DEG, UP_FLOOR_DEG, INFLATION = 0.02, 0.5, 0.2, 1.3


def fit_structure(seen: Observations, calibration: Calibration, partition: Partition) -> Structure:
    """Refine the first camera and walls against everything that was observed.

    The evidence for directions enters first. That for distances follows, on the same unknowns.
    """
    rulers = find_rulers(seen.standing, seen.lattice, seen.cells, partition)
    feet = ground_terms.find_feet(seen.cells, seen.lattice, partition)
    feet = behind_fences(feet, rulers, seen.lattice, partition)
    model = start_model(seen, calibration, partition, feet, rulers)
    problem = model.problem
    directions = _fit_directions(model, seen, calibration)

    ground_terms.observe_feet(model, feet, seen.cells)
    ground_terms.observe_horizon(model, seen.cells)
    observe_rulers(model, rulers)
    problem.solve(4)
    joined = tuple(c for c in partition.corners if wall_terms.suppose_corner(model, c))
    wall_terms.suppose_same_sizes(model, seen.lattice)
    problem.hold_insignificant(model.slopes[2:], CURVE_SIGNIFICANT, model.lens[FOCAL])
    problem.solve(8)

    sloped = directions.road_edges + (feet.sides == EXACT).sum() + (rulers.walls < 0).sum() >= 3
    return _structure(
        model, _camera(model, directions, rulers), directions, joined, bool(sloped), seen.cells
    )


@dataclass(frozen=True, eq=False)
class _Directions:
    """What the evidence for directions says beyond the unknowns' values."""

    exif: bool  # whether the EXIF focal length was taken
    focal_sigma: float
    azimuth_sigmas: Array  # (walls,)
    supports: list[Array]  # each wall's pixels (n, 2) that measured it
    road_edges: int


def _fit_directions(model: Model, seen: Observations, calibration: Calibration) -> _Directions:
    problem, lattice, count = model.problem, seen.lattice, len(model.azimuths)
    verticals = seen.edges + lattice.link_edges(lattice.upward, None)
    observe_verticals(problem, model.lens, seen.prior, verticals, calibration.camera, 0.0)
    lines, lined = wall_terms.observe_edges(model, seen.edges)
    in_rows = wall_terms.observe_textures(model, lattice)
    roads, road_counts = ground_terms.observe_ground_edges(model, seen.edges, calibration.azimuths)
    observe_cars(model, seen.standing)
    observe_lengths(model, seen.hints, seen.cells)
    points = np.vstack(
        [lines.reshape(-1, 2), lattice.sides[in_rows][:, [3, 1, 0, 2]].reshape(-1, 2)]
    )
    rowed = model.partition.locate(lattice.centres[in_rows])
    owners = np.append(lined.repeat(2), rowed.repeat(4))
    strengths = np.bincount(owners, minlength=count)
    unlined = model.azimuths[strengths < FEWEST_POINTS]
    guessed = problem.values[unlined]
    problem.observe(lambda azimuth: (azimuth - guessed) / GUESS_SIGMA, [unlined])

    problem.solve(2)
    exif = suppose_exif(problem, model.lens, seen.prior)
    curved = np.array([sector.bend != 0 for sector in model.partition.sectors], bool)
    order = np.argsort(-np.append(strengths, road_counts / 2), kind="stable")
    order = order[~np.pad(curved, (0, len(roads)))[order]]
    # Lines on the ground may be shadows, so only the commonest direction is taken for the street's.
    street = road_counts >= max(3 * TRUSTED_EDGES, road_counts.max(initial=0))
    trusted = np.append(strengths >= 2 * TRUSTED_EDGES, street)
    azimuths = np.append(model.azimuths, roads)[order]
    tied = suppose_squares(problem, azimuths[trusted[order]])
    problem.solve(3)
    focal_sigma = float(problem.sigma(lambda value: value, [model.lens[FOCAL]])[0])
    # The focal length stays as it is now. Left loose, it would make up for whatever is supposed or
    # pinned next, and the priors on distances would drag it along.
    usual, found = np.log(seen.prior.camera.focal), problem.values[model.lens[FOCAL]]
    focal = usual + (found - usual) / (1 + (focal_sigma / HALF_TRUSTED_FOCAL) ** 4)
    sure = exif and seen.prior.exif_sigma <= TAG_SIGMA
    problem.hold(model.lens[FOCAL], np.log(seen.prior.exif_focal or 1) if sure else focal)
    problem.solve(2)
    suppose_angles(problem, model.lens, azimuths, tied)
    problem.solve(2)
    _pin_insignificant(model)
    problem.solve(2)
    problem.settle()
    for index in model.lens[[CENTRE_X, K1]]:
        problem.hold(index, problem.values[index])
    sigmas = problem.sigma(lambda value: value, [model.azimuths]) if count else np.zeros(0)
    supports = [points[owners == wall] for wall in range(count)]
    return _Directions(exif, focal_sigma, sigmas, supports, int(road_counts.sum()))


def _pin_insignificant(model: Model) -> None:
    """Leave what is not significant out of the result. It stays in the error bars."""
    problem = model.problem
    problem.hold_insignificant(model.lens[[CENTRE_X, CENTRE_Y, K1]], LENS_SIGNIFICANT)
    problem.hold_insignificant(model.bends, CURVE_SIGNIFICANT, model.lens[FOCAL])
    for bend, sector in zip(model.bends, model.partition.sectors, strict=True):
        slant = max(np.cos(sector.azimuth + sector.anchor), 0.1)
        if abs(problem.values[bend]) * (sector.stop - sector.start) / slant < LEAST_TURN:
            problem.hold(bend, 0.0)


def _camera(model: Model, directions: _Directions, rulers: Rulers) -> Camera:
    sigmas = INFLATION * model.problem.sigma(lambda value: value, [model.lens])
    sigmas[FOCAL] = INFLATION * directions.focal_sigma
    given = not model.prior.sigmas[FOCAL]
    source: FocalSource = "assumed" if sigmas[FOCAL] > FREE_FOCAL else "estimated"
    up_sigma = np.degrees(max(sigmas[PITCH], sigmas[ROLL]))
    return replace(
        model.camera,
        focal_source="given" if given else "exif" if directions.exif else source,
        focal_sigma=0.0 if given else float(np.hypot(sigmas[FOCAL], FOCAL_FLOOR)),
        up_sigma_deg=float(np.hypot(up_sigma, UP_FLOOR_DEG)) if up_sigma else 0.0,
        scale_source="objects" if len(rulers.names) else "assumed",
    )


def _structure(
    model: Model,
    camera: Camera,
    directions: _Directions,
    joined: tuple[Corner, ...],
    ground_measured: bool,
    cells: Cells,
) -> Structure:
    """The solution in metres, with its error bars."""
    problem, partition = model.problem, model.partition
    values, count = problem.values, len(partition.sectors)
    height = float(np.exp(values[model.scale]))
    limits = partition.pixels(np.reshape([(s.start, s.stop) for s in partition.sectors], -1))
    limits = Lens(camera).polar(limits)[0].reshape(-1, 2)

    distance_sigmas = np.zeros(count)
    scale_sigma = height_sigma = float(problem.sigma(lambda s: s, [model.scale])[0])
    if count:
        on = model.on_walls(np.arange(count))
        middles = partition.pixels(np.array([sector.anchor for sector in partition.sectors]))
        main = int(
            np.argmax([len(points) for points in directions.supports] + np.diff(limits)[:, 0])
        )

        def log_ranges(*v: Array) -> Array:
            """Of each wall's metres per pixel."""
            return np.asarray(np.log(on.view(*v).locate(middles)[1]) + v[9] - v[0])

        covariance = problem.covariance(
            (log_ranges, [*on.unknowns, model.scale]), (lambda scale: scale, [model.scale])
        )
        variances = np.diag(covariance)
        distance_sigmas = np.sqrt(np.maximum(variances + variances[main] - 2 * covariance[main], 0))
        scale_sigma, height_sigma = float(np.sqrt(variances[main])), float(distance_sigmas[-1])

    camera = replace(camera, scale_sigma=scale_sigma)
    walls = tuple(
        _wall(model, i, camera, limits[i], directions, float(distance_sigmas[i]))
        for i in range(count)
    )
    slope_sigma = problem.sigma(lambda a, p: a - p, [model.slopes[:2], model.lens[[PITCH, ROLL]]])
    sigma = float(np.hypot(np.degrees(slope_sigma.max()) * INFLATION, NORMAL_FLOOR_DEG))
    measured = ground_measured and sigma <= MEASURED_DEG
    ground = Ground(
        np.array([0, 0, -height]), model.street.heading, *values[model.slopes].tolist(),
        model.street.reach * height, Evidence.MEASURED if measured else Evidence.ASSUMED, sigma,
        height_sigma if count else 0.0,
    )  # fmt: skip
    pose, seen = Pose(camera.level), cells.outline(cells.mask(Region.GROUND)).convex_hull
    rays = camera.rays(shapely.get_coordinates(seen))
    plan = pose.to_world(rays * ground_form(ground, pose).intersect(rays)[0][:, None])[:, :2]
    ground = replace(ground, seen=polygons(shapely.multipoints(plan).convex_hull))
    return Structure(camera, partition, walls, joined, ground)


def _wall(
    model: Model,
    index: int,
    camera: Camera,
    limits: Array,
    directions: _Directions,
    distance_sigma: float,
) -> Wall:
    sector, values = model.partition.sectors[index], model.problem.values
    shape = values[model.azimuths[index]], values[model.bends[index]], sector.anchor
    distance = np.exp(values[model.scale] + values[model.distances[index]])

    def points(bearings: Array, rises: Array | float) -> Array:
        return level_points(
            bearings, rises, distance * relative_range(*shape, sector.bend != 0, bearings)
        )

    bearings = np.linspace(*limits, 200)
    met = abs(incidence_sine(*shape, bearings)) < 0.998
    met &= (np.cos(shape[0] + bearings) > 0) | (sector.bend != 0)
    ends = (bearings[met] if met.sum() > 1 else bearings)[[0, -1]]
    start, end = points(ends, 0.0)[:, :2]
    turn = float(np.diff(local_azimuth(*shape, ends))[0])
    sigma, support = (
        _normal_sigma(directions.azimuth_sigmas[index], camera),
        directions.supports[index],
    )
    evidence = Evidence.INFERRED if sigma <= INFERRED_DEG else Evidence.ASSUMED
    if camera.focal_source == "assumed" and sigma > MEASURED_DEG:
        evidence = Evidence.ASSUMED
    if sigma <= MEASURED_DEG and len(support) >= FEWEST_POINTS:
        evidence = Evidence.MEASURED
    lines = points(*Lens(camera).polar(support)).reshape(-1, 2, 3)
    return Wall(index, start, end, turn, evidence, Evidence.MEASURED, sigma, distance_sigma, lines)


def _normal_sigma(azimuth_sigma: float, camera: Camera) -> float:
    return math.hypot(np.degrees(azimuth_sigma) * INFLATION, camera.up_sigma_deg, NORMAL_FLOOR_DEG)

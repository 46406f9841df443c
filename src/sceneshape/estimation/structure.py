"""The result of the joint fit, in metres and with error bars from its covariance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera, FocalSource
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import hull_of, polygons
from sceneshape.core.pose import Pose
from sceneshape.derived.surfaces import ground_form
from sceneshape.estimation.arcs import GRAZING, Arc
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.hypotheses.partition import Corner, Partition
from sceneshape.estimation.lens import FOCAL, Lens, level_points
from sceneshape.estimation.unknowns import Unknowns, on_wall
from sceneshape.model.ground import Ground
from sceneshape.model.surface import prominence
from sceneshape.model.wall import Wall
from sceneshape.perception.percept import Region

FREE_FOCAL = 0.16  # a focal length less certain than this is assumed
MEASURED_DEG, INFERRED_DEG = 5.0, 12.0  # the largest normal sigmas that earn these names
FEWEST_LINES = 3  # of its own, for a wall to count as measured
LONG_WALL, LENGTH_SIGMA = 20.0, 0.6  # metres, and the sigma of the log of a greater length
END_SIGMA = 0.01  # radians: of the bearing at which a wall ends
# What the fit's own covariance leaves out: errors that all observations in a photo share.
FOCAL_FLOOR, NORMAL_FLOOR_DEG, UP_FLOOR_DEG, INFLATION = 0.02, 0.5, 0.2, 1.3


@dataclass(frozen=True, eq=False)
class Structure:
    """The camera, the seen stretches of wall, and the ground, in the level frame."""

    camera: Camera
    partition: Partition
    walls: tuple[Wall, ...]  # one for each of the partition's sectors, with its index as id
    corners: tuple[Corner, ...]  # at which walls meet
    ground: Ground


@dataclass(frozen=True, eq=False)
class Directions:
    """What the evidence for directions says beyond the unknowns' values."""

    exif: bool  # whether the EXIF focal length was taken
    focal_sigma: float
    azimuth_sigmas: Array  # (walls,)
    own_sigmas: Array  # (walls,) the same from each wall's own lines, for a known lens
    lines: list[Array]  # each wall's (n, 2, 2), in pixels
    road_lines: int


def read_structure(
    unknowns: Unknowns,
    directions: Directions,
    joined: tuple[Corner, ...],
    cells: Cells,
    grounded: bool,
    ruled: bool,
) -> Structure:
    """`grounded` says whether anything told the ground's slope, and `ruled` the scale."""
    camera, partition = _camera(unknowns, directions), unknowns.partition
    walls = [_wall(unknowns, index, camera, directions) for index in range(len(partition.sectors))]
    scale_sigma, height_sigma = float(unknowns.problem.sigma(unknowns.log_scale)), 0.0
    if walls:
        areas = np.bincount(
            partition.locate(cells.centres(cells.mask(Region.WALL))[::4]) + 1,
            minlength=len(walls) + 1,
        )[1:]
        main = max(walls, key=lambda wall: prominence(areas[wall.id], wall.evidence.known))
        scale_sigma, (*sigmas, height_sigma) = _distance_sigmas(unknowns, main.id)
        walls = [replace(wall, distance_sigma=sigmas[wall.id]) for wall in walls]
    camera = replace(
        camera, scale_sigma=INFLATION * scale_sigma, scale_source="objects" if ruled else "assumed"
    )
    ground = replace(_ground(unknowns, camera, cells, grounded), distance_sigma=height_sigma)
    return Structure(camera, partition, tuple(walls), joined, ground)


def _camera(unknowns: Unknowns, directions: Directions) -> Camera:
    focal_sigma = INFLATION * directions.focal_sigma
    up_sigma = INFLATION * np.degrees(unknowns.problem.sigma(unknowns.optics.tilt).max())
    given = not unknowns.optics.prior.sigmas[FOCAL]
    source: FocalSource = "assumed" if focal_sigma > FREE_FOCAL else "estimated"
    return replace(
        unknowns.camera,
        focal_source="given" if given else "exif" if directions.exif else source,
        focal_sigma=0.0 if given else math.hypot(focal_sigma, FOCAL_FLOOR),
        up_sigma_deg=math.hypot(up_sigma, UP_FLOOR_DEG) if up_sigma else 0.0,
    )


def _distance_sigmas(unknowns: Unknowns, main: int) -> tuple[float, list[float]]:
    """The error of the main wall's metres, and beside it that of each wall and of the ground."""
    partition = unknowns.partition
    middles = partition.pixels(np.array([sector.anchor for sector in partition.sectors] + [0.0]))
    walls = np.append(np.arange(len(partition.sectors)), main)
    is_wall = np.arange(len(walls)) < len(partition.sectors)

    def log_sizes(lens: Lens, wall: Arc, log_scale: Array) -> Array:
        """Of a pixel in the middle of each wall, and last of the camera's height."""
        return np.asarray(
            np.log(on_wall(lens, wall, middles)[1] / lens.focal) * is_wall + log_scale
        )

    covariance = unknowns.problem.covariance(
        log_sizes, lens=unknowns.lens, wall=unknowns.walls(walls), log_scale=unknowns.log_scale
    )
    variances = np.diag(covariance)
    apart = np.sqrt(np.maximum(variances + variances[main] - 2 * covariance[main], 0))
    return float(np.sqrt(variances[main])), apart.tolist()


def _wall(unknowns: Unknowns, index: int, camera: Camera, directions: Directions) -> Wall:
    problem, partition, lens = unknowns.problem, unknowns.partition, Lens(camera)
    arc, height = problem.value(unknowns.walls(index)), np.exp(problem.value(unknowns.log_scale))

    def points(bearings: Array, rises: Array | float) -> Array:
        return level_points(bearings, rises, height * arc.range(bearings))

    sector = partition.sectors[index]
    limits = lens.polar(partition.pixels(np.array([sector.start, sector.stop])))[0]
    bearings = np.linspace(limits[0], limits[1], 200)
    met = (abs(arc.incidence_sine(bearings)) < 1) & (
        np.cos(arc.azimuth_at(bearings) + bearings) > GRAZING
    )
    ends = _likely_ends(bearings[met] if met.sum() > 1 else bearings, lambda at: points(at, 0.0))
    start, end = points(ends, 0.0)[:, :2]

    spread = np.degrees(directions.azimuth_sigmas[index]) * INFLATION
    sigma = math.hypot(spread, camera.up_sigma_deg, NORMAL_FLOOR_DEG)
    lines = directions.lines[index]
    own = len(lines) >= FEWEST_LINES and np.degrees(directions.own_sigmas[index]) <= MEASURED_DEG
    evidence = Evidence.MEASURED if own else Evidence.INFERRED
    if sigma > MEASURED_DEG:
        inferred = sigma <= INFERRED_DEG and camera.focal_source != "assumed"
        evidence = Evidence.INFERRED if inferred else Evidence.ASSUMED
    turn = float(np.diff(arc.azimuth_at(ends))[0])
    lines = points(*lens.polar(lines))
    return Wall(index, start, end, turn, evidence, Evidence.MEASURED, sigma, lines=lines)


def _likely_ends(bearings: Array, points: Callable[[Array], Array]) -> Array:
    """The bearings (2,) of a wall's ends. Seen edge-on, a pixel more would add many metres to it,
    so its far end is weighed against the usual length."""
    plan = points(bearings)
    near = 0 if np.hypot(*plan[0, :2]) < np.hypot(*plan[-1, :2]) else -1
    lengths = np.linalg.norm(plan - plan[near], axis=1)
    excess = np.log(np.maximum(lengths / LONG_WALL, 1)) / LENGTH_SIGMA
    far = int(np.argmin(((bearings - bearings[-1 - near]) / END_SIGMA) ** 2 + excess**2))
    return np.sort(bearings[[near, far]])


def _ground(unknowns: Unknowns, camera: Camera, cells: Cells, grounded: bool) -> Ground:
    problem, street = unknowns.problem, unknowns.street
    height = float(np.exp(problem.value(unknowns.log_scale)))
    variances = problem.covariance(
        lambda slope, tilt: slope - tilt, slope=unknowns.slopes[:2], tilt=unknowns.optics.tilt
    )
    sigma = math.hypot(np.degrees(np.sqrt(variances.max())) * INFLATION, NORMAL_FLOOR_DEG)
    evidence = Evidence.MEASURED if grounded and sigma <= MEASURED_DEG else Evidence.ASSUMED
    along, across, curve = problem.value(unknowns.slopes).tolist()
    origin, reach = np.array([0, 0, -height]), street.reach * height
    ground = Ground(origin, street.heading, along, across, curve, reach, evidence, sigma)
    pose, seen = Pose(camera.level), cells.outline(cells.mask(Region.GROUND)).convex_hull
    rays = camera.rays(shapely.get_coordinates(seen))
    plan = pose.to_world(rays * ground_form(ground, pose).intersect(rays)[0][:, None])[:, :2]
    return replace(ground, seen=polygons(hull_of(plan)))

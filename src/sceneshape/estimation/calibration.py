"""A first camera from edges: the zenith, then the horizon, then the lens that explains both."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array, lookup, median, unit
from sceneshape.core.camera import Camera, up_from_angles
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import SLACK, Edges, Sighted, is_vertical
from sceneshape.estimation.eye_level import STANDING_SIGMA, height_costs
from sceneshape.estimation.factors.angles import TRUSTED_EDGES, suppose_exif, suppose_squares
from sceneshape.estimation.factors.lines import observe_directions, observe_verticals
from sceneshape.estimation.lens import (
    CENTRE_X,
    CENTRE_Y,
    FOCAL,
    PITCH,
    ROLL,
    TAILS,
    CameraPrior,
    Lens,
    parameters,
)
from sceneshape.estimation.observations import Observations
from sceneshape.estimation.rulers import Rulers, standing_rulers
from sceneshape.estimation.solver import Problem
from sceneshape.perception.percept import Region

log = logging.getLogger(__name__)

PAIRED = 28  # the strongest edges, whose crossings are the candidate vanishing points
VOTERS = 300
MOST_ROLL, MOST_PITCH = np.radians(35), np.radians(75)
PITCHES = np.radians(np.arange(-60.0, 61.0, 3.0))  # tried without roll, whatever the edges
AZIMUTHS = np.radians(np.arange(-90.0, 90.0, 1.0))
LEAST_SUPPORT = 14.0  # log odds that a horizontal direction needs
MOST_DIRECTIONS = 5
GROUND_SHARE = 0.6  # a ground line's say in the horizon: the ground may slope
HORIZON_SLACK = 0.025  # radians: the ground may slope
FLOATING = 3000.0  # the cost of a whole photo a radian on the wrong side of the horizon
STRAIGHTENED = 3.0  # the cost of supposing a shift lens, or an edit that does the same
STRIPS, STRIP_SATURATION = 12, 8.0
GUESS_SIGMA = 0.1  # radians by which the network's normals of walls lean together
LEAST_OUTDOORS = 0.02  # share of sky and ground, without which no shift can be told from junk
CHANCE = 0.5
CROPPED = {False: 0.3, True: 0.8}  # the odds of a crop off centre, by whether its shape is odd
LOOKS, FITS = 1.5, 0.25  # weights of the network's and the edges' log odds, from validation photos
EDGES_ERR_TOGETHER = 4.0  # so many count as one when rival cameras are compared


@dataclass(frozen=True, eq=False)
class Calibration:
    prior: CameraPrior  # the one that was given, or its form for straightened verticals
    camera: Camera
    azimuths: Array  # (J,) of walls that would run along each horizontal direction; best first
    focal_doubt: float = 0.0  # what a rival camera adds to the focal length's sigma, as a share


@dataclass(frozen=True, eq=False)
class _Rival:
    calibration: Calibration
    odds: float  # its log evidence
    focal_sigma: float


def calibrate(seen: Observations, given: CameraPrior) -> Calibration:
    """The camera and the scene's main horizontal directions. With no edges, the prior."""
    camera, prior, edges, cells = given.camera, given, seen.linked_edges, seen.cells
    if prior.sigmas[PITCH]:
        walls = cells.centres(cells.mask(Region.WALL))[::16]
        camera, pitch_sigma = _zenith(edges, lookup(seen.percept.facing, walls, cells.size), prior)
        standing = standing_rulers(seen.standing, cells)
        camera, prior = _horizon(edges, cells, standing, prior, camera, pitch_sigma)
    azimuths, _ = _directions(_horizontals(edges, camera), camera, MOST_DIRECTIONS)
    rough = _refined(edges, Calibration(prior, camera, azimuths), SLACK).calibration
    whole = _refined(edges, rough, 0.0)
    if not prior.sigmas[[FOCAL, CENTRE_X]].all() or prior.exif_focal:
        return whole.calibration
    cropped = _refined(edges, replace(rough, prior=given.cropped_anywhere()), 0.0)
    return _whole_or_cropped(whole, cropped, given)


def _whole_or_cropped(whole: _Rival, cropped: _Rival, given: CameraPrior) -> Calibration:
    """The same edges also fit a photo that was cut from a corner of another, with another lens.

    Such a photo is told by its lens, its roll, its right angles and what it shows.
    """
    lead = LOOKS * np.log(given.corner_odds.mean()) + FITS * (cropped.odds - whole.odds)
    chance = float(1 / (1 + np.exp(-np.clip(lead, -30, 30)) / CROPPED[given.cropped]))
    log.debug("the photo was cropped off centre, with a chance of %.2f", chance)
    chosen, other = (cropped, whole) if chance > 0.5 else (whole, cropped)
    ratio = other.calibration.camera.focal / chosen.calibration.camera.focal
    doubt = np.sqrt(min(chance, 1 - chance)) * np.hypot(np.log(ratio), other.focal_sigma)
    return replace(chosen.calibration, focal_doubt=float(doubt))


def _refined(edges: Edges, start: Calibration, slack: float) -> _Rival:
    """The camera and directions fitted to the edges that lie within `slack` of them."""
    problem = Problem()
    optics = start.prior.add_to(problem, start.camera)
    azimuths = problem.add("azimuths", start.azimuths, 1.0)
    observe_verticals(problem, optics.lens, edges, start.camera, slack)
    level = _horizontals(edges, start.camera)
    counts = observe_directions(problem, optics.lens, azimuths, level, slack)
    problem.solve(4)
    odds = problem.log_evidence(EDGES_ERR_TOGETHER)
    if not slack:
        suppose_exif(problem, optics)
        if len(counts) > 1 and counts[:2].min() >= 2 * TRUSTED_EDGES:
            suppose_squares(problem, [azimuths[0], azimuths[1]])
        problem.solve(4)
    found = Calibration(start.prior, optics.camera(problem), problem.value(azimuths))
    return _Rival(found, odds + problem.relation_odds, float(problem.sigma(optics.log_focal)))


def _level_weights(edges: Edges) -> Array:
    return np.maximum(edges.on_wall, GROUND_SHARE * edges.on_ground, dtype=np.float32)


def _horizontals(edges: Edges, camera: Camera) -> Edges:
    """The strongest edges that may be horizontal."""
    standing = is_vertical(edges, camera, 2 * SLACK) & (edges.upright > edges.on_ground)
    return edges[edges.strongest(_level_weights(edges) * ~standing, VOTERS)]


def _crossings(edges: Edges, camera: Camera) -> Array:
    """The camera-frame directions (M, 3) in which pairs of edges meet."""
    rays = camera.rays(edges.ends)
    planes = unit(np.cross(rays[:, 0], rays[:, 1]))
    first, second = np.triu_indices(len(planes), 1)
    crossings = np.cross(planes[first], planes[second])
    return unit(crossings[np.linalg.norm(crossings, axis=1) > 1e-3])


def _prior_cost(prior: CameraPrior, which: int, value: Array) -> Array:
    """The negative log prior of one of the camera's unknowns."""
    offset = (value - parameters(prior.camera)[which]) / max(prior.sigmas[which], 1e-6)
    return np.asarray(TAILS[which] ** 2 / 2 * np.log1p((offset / TAILS[which]) ** 2))


def _doubt(odds: Array) -> float:
    """How much more a prior must weigh against these summed odds, which gain this by chance."""
    return 1 + CHANCE * float(np.sqrt(odds.max()))


def _zenith(edges: Edges, guesses: Array, prior: CameraPrior) -> tuple[Camera, float]:
    """The prior's camera, turned to fit the verticals, and the sigma of its pitch.

    `guesses` (n, 3) are the network's for the normals of walls, which are level.
    """
    dx, dy = abs(edges.ends[:, 1] - edges.ends[:, 0]).T
    steep = edges[edges.strongest(edges.upright * (dy > dx), VOTERS)]
    crossings = _crossings(steep[np.arange(len(steep))[:PAIRED]], prior.camera)
    ups = np.vstack([up_from_angles(PITCHES, 0.0), crossings])
    ups *= np.where(ups[:, 1:2] > 0, -1, 1)
    pitch, roll = np.arcsin(ups[:, 2]), np.arctan2(ups[:, 0], -ups[:, 1])
    sighted = Sighted(steep, Lens(prior.camera))
    support = sighted.support(ups, SLACK) * steep.upright
    # Verticals are all over a photo. The steep horizontals of one wall are only in their strip.
    strips = np.clip(steep.middles[:, 0] * STRIPS // prior.camera.width, 0, STRIPS - 1)
    support = support @ (strips[:, None] == np.arange(STRIPS))
    scores = (support / np.sqrt(1 + support / STRIP_SATURATION)).sum(axis=1)
    leaning = (
        np.vecdot(ups @ (guesses.T @ guesses), ups) / max(len(guesses), 1) / (2 * GUESS_SIGMA**2)
    )
    scores -= _doubt(scores) * (
        leaning + _prior_cost(prior, PITCH, pitch) + _prior_cost(prior, ROLL, roll)
    )
    best = np.argmax(np.where((abs(roll) < MOST_ROLL) & (abs(pitch) < MOST_PITCH), scores, -np.inf))

    values = parameters(prior.camera)
    values[[PITCH, ROLL]] = pitch[best], roll[best]
    start = prior.camera_at(values)
    turning = CameraPrior(prior.camera, prior.sigmas * np.isin(np.arange(6), (PITCH, ROLL)))
    problem = Problem()
    optics = turning.add_to(problem, start)
    observe_verticals(problem, optics.lens, edges, start, SLACK)
    problem.solve(3)
    return prior.camera_at(problem.value(optics.values)), float(problem.sigma(optics.tilt[0]))


def _horizon(
    edges: Edges,
    cells: Cells,
    standing: Rulers,
    prior: CameraPrior,
    upright: Camera,
    pitch_sigma: float,
) -> tuple[Camera, CameraPrior]:
    """The camera, with its prior, that fits the zenith and the best vanishing points."""
    level = _horizontals(edges, upright)
    roll = np.radians(upright.roll_deg)
    skyward = np.array([np.sin(roll), -np.cos(roll)])
    points = _crossings(level[np.arange(len(level))[:PAIRED]], upright)
    points = points[abs(points[:, 2]) > 0.15]  # those far to the side say little of the horizon
    sighted = Sighted(level, Lens(upright))
    support = sighted.support(points, SLACK)
    support *= _level_weights(level)
    heights = [-np.tan(np.radians(upright.pitch_deg))]
    for _ in range(min(MOST_DIRECTIONS, len(points))):
        best = support.sum(axis=1).argmax()
        heights.append(points[best, :2] @ skyward / points[best, 2])
        support = support * (support[best] == 0)

    if len(standing.names):  # from the street, the horizon passes by people's heads
        heights.append(np.median(upright.rays(standing.tops)[:, :2] @ skyward))

    heights = [
        h for i, h in enumerate(heights) if not np.isclose(h, heights[:i], 0, SLACK / 2).any()
    ]
    outdoors = cells.mask(Region.SKY, Region.GROUND).mean() > LEAST_OUTDOORS
    cameras, priors, costs = zip(
        *(_explain(prior, upright, pitch_sigma, h, outdoors) for h in heights), strict=True
    )
    odds = np.array([_directions(level, camera, 3)[1] for camera in cameras])
    against = np.add(costs, [_misplacement(cells, standing, camera) for camera in cameras])
    best = int(np.argmax(odds - _doubt(odds) * against))
    return cameras[best], priors[best]


def _misplacement(cells: Cells, standing: Rulers, camera: Camera) -> float:
    """The cost of a camera's horizon: for ground above it, sky below it, and odd sizes."""
    lens, labels = Lens(camera), cells.labels[::4, ::4].ravel()
    rows, columns = np.indices(cells.labels.shape)[:, ::4, ::4].reshape(2, -1)
    rises = lens.polar((np.stack([columns, rows], axis=1) + 0.5) * cells.step)[1]
    beyond = rises * (labels == Region.GROUND) - rises * (labels == Region.SKY) - HORIZON_SLACK
    drops, ranges = -lens.polar(standing.bottoms)[1], standing.ranges(lens)
    sizes = height_costs(drops, ranges, STANDING_SIGMA, standing.weights, HORIZON_SLACK).min() / 2
    return float(FLOATING * np.clip(beyond, 0, 0.1).mean() + sizes)


def _explain(
    prior: CameraPrior, upright: Camera, pitch_sigma: float, horizon: float, outdoors: bool
) -> tuple[Camera, CameraPrior, float]:
    """A horizon as that of a tilted camera, or of straightened verticals, with the cost."""
    camera, cost = _lens_for(prior, upright, pitch_sigma, horizon)
    if prior.sigmas[CENTRE_Y] and outdoors:
        straightened = prior.straightened()
        level, level_cost = _lens_for(straightened, upright, pitch_sigma, horizon)
        if level_cost + STRAIGHTENED < cost:
            return level, straightened, level_cost + STRAIGHTENED
    return camera, prior, cost


def _lens_for(
    prior: CameraPrior, upright: Camera, pitch_sigma: float, horizon: float
) -> tuple[Camera, float]:
    """The likeliest camera with this horizon and the zenith of `upright`, and its cost.

    Lengths run from the principal point of `upright` toward the zenith, in its focal lengths.
    """
    values = parameters(upright)
    zoom = np.exp(np.linspace(-1.2, 1.8, 61) * bool(prior.sigmas[FOCAL]))[:, None]
    shift = np.append(np.linspace(-1, 1, 41) ** 3 * 0.6, np.clip(horizon, -1, 1))
    shift = shift * bool(prior.sigmas[CENTRE_Y])
    pitch = np.arctan2(shift - horizon, zoom)
    seen = np.arctan(np.tan(pitch) / (shift * np.tan(pitch) + zoom))  # as `upright` would see it
    misfit = (seen - values[PITCH]) / np.hypot(1.5 * pitch_sigma, 0.005)
    offsets = np.outer([np.sin(values[ROLL]), -np.cos(values[ROLL])], shift * upright.focal)
    centre = values[[CENTRE_X, CENTRE_Y], None] + offsets / [[upright.width], [upright.height]]
    focal = values[FOCAL] + np.log(zoom)
    costs = 4.5 * np.log1p(misfit**2 / 9)
    costs += _prior_cost(prior, FOCAL, focal) + _prior_cost(prior, CENTRE_Y, centre[1])
    costs += _prior_cost(prior, PITCH, pitch)
    costs[:, abs(centre[1] - values[CENTRE_Y]) > 0.5] = np.inf  # out of the frame
    row, column = np.unravel_index(costs.argmin(), costs.shape)
    values[[FOCAL, PITCH]] = focal[row, 0], pitch[row, column]
    values[[CENTRE_X, CENTRE_Y]] = centre[:, column]
    return prior.camera_at(values), float(costs.min())


def _directions(level: Edges, camera: Camera, count: int) -> tuple[Array, float]:
    """The azimuths that explain the most edges, one after another, and their total support."""
    sighted = Sighted(level, Lens(camera))
    support = sighted.level_support(AZIMUTHS, SLACK)
    support *= _level_weights(level)
    # An edge near the horizon fits every direction, and so speaks for none.
    gains = np.maximum(support - support.mean(axis=0), 0)
    azimuths, explained = [], np.zeros(len(level))
    for _ in range(count):
        totals = gains.sum(axis=1)
        best = totals.argmax()
        if totals[best] < max(LEAST_SUPPORT, 2.5 * float(median(totals))):
            break
        azimuths.append(AZIMUTHS[best])
        explained = np.maximum(explained, support[best])
        gains = gains * (support[best] == 0)
    return np.array(azimuths), float(explained.sum())

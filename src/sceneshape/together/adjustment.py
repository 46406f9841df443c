"""Bundle adjustment with straight lines: the points, poses, lenses and gravity in one problem.

    point:     its projection = the pixel at which a photo shows it
    vertical:  a line points at the vanishing point of the one gravity
    level:     a wall's lines point at one point of the horizon

Points alone leave the focal length loose where the photos are few or all look one way, and they
know no gravity. The views of a panorama share one pose.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera, level_rotation, level_rows
from sceneshape.core.pose import Pose, Similarity
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import SLACK, hint_edges, line_edges
from sceneshape.estimation.factors.lines import observe_directions, observe_verticals
from sceneshape.estimation.lens import CENTRE_X, CENTRE_Y, FOCAL, K1, Lens, LensUnknowns
from sceneshape.estimation.sparse import SparseProblem
from sceneshape.estimation.variable import Variable, joint
from sceneshape.together.bundles import Bundle, Station
from sceneshape.together.lenses import SharedLens, mount, seen_through
from sceneshape.together.matching import matched_scale

PIXEL_SIGMA, TAIL = 0.5, 2.0  # the former at the size at which photos are matched
INDEPENDENT_POINTS = 100  # of a photo: more share the errors of the lens's model
LINE_WEIGHT = 0.2  # the photos show the same edges, and the lens's prior rests on them too
DRIFT = 0.003  # of one photo's focal length and centre, as focusing and stabilisers move them
TILT_SIGMA = np.radians(3)  # of the gravity that the single views gave
SLACKS = (3 * SLACK, SLACK)  # by which lines are chosen in each round
STEPS = 8
SAME_DIRECTION = np.radians(4)
LEAST_FOCAL_SIGMA, LEAST_UP_SIGMA_DEG = 0.005, 0.1


def adjusted(
    bundle: Bundle,
    scenes: Sequence[Reconstruction],
    lenses: Sequence[SharedLens],
    shots: Sequence[int],
) -> Bundle:
    """`scenes` are the single views in their level frames. Those of one shot have one pose."""
    for slack in SLACKS:
        bundle = _round(bundle, scenes, lenses, shots, slack)
    return bundle


def _round(
    bundle: Bundle,
    scenes: Sequence[Reconstruction],
    lenses: Sequence[SharedLens],
    shots: Sequence[int],
    slack: float,
) -> Bundle:
    offsets = np.vstack([own.points - own.pose.position for own in bundle.values()])
    unit = np.median(np.linalg.norm(offsets, axis=1))  # so that lengths are of the size of angles
    problem, lens_of = SparseProblem(), dict[int, LensUnknowns]()
    poses: dict[int, Variable[Array]] = {}
    for lens in lenses:
        if used := [number for number in lens.photos if number in bundle]:
            lens_of |= dict.fromkeys(used, lens.prior.add_to(problem, bundle[used[0]].camera))
    for number, station in bundle.items():
        if shots[number] not in poses:
            angles = _angles(station.pose.rotation @ mount(scenes[number].photo).T)
            sigmas = [TILT_SIGMA, TILT_SIGMA, *[float(bool(poses))] * 4]  # the first is the origin
            start = [*angles, *station.pose.position / unit]
            poses[shots[number]] = problem.add(f"pose {shots[number]}", start, sigmas)
    views, drifts = {}, {}
    for number, station in bundle.items():
        scene, pose, values = scenes[number], poses[shots[number]], lens_of[number].values
        free = lens_of[number].prior.sigmas[[FOCAL, CENTRE_X, CENTRE_Y]] > 0
        drifts[number] = drift = problem.add(f"drift {number}", np.zeros(3), DRIFT * free, 0, TAIL)
        focal, x, y = (
            joint(np.add, values[i], drift[k]) for k, i in enumerate((FOCAL, CENTRE_X, CENTRE_Y))
        )
        own = focal, pose[0], pose[1], x, y, values[K1]
        views[number] = joint(partial(_lens, station.camera, mount(scene.photo)), *own)
        _observe_lines(problem, views[number], scene, station.camera, slack)

    tracks = np.concatenate([station.tracks for station in bundle.values()])
    tracks, firsts = np.unique(tracks, return_index=True)
    known = np.vstack([station.points for station in bundle.values()])[firsts]
    points = problem.add_points(known / unit, 10.0)
    seen = {number: points[np.searchsorted(tracks, own.tracks)] for number, own in bundle.items()}
    for number, station in bundle.items():
        problem.observe(
            "points",
            partial(_reprojection, station, mount(scenes[number].photo)),
            TAIL,
            INDEPENDENT_POINTS / max(len(station.tracks), INDEPENDENT_POINTS),
            lens=views[number],
            pose=joint(lambda *own: own, *(poses[shots[number]][i] for i in range(6))),
            point=seen[number],
        )
    problem.solve(STEPS)

    found = {}
    for number, station in bundle.items():
        pitch, roll, turn, *position = problem.value(pose := poses[shots[number]])
        rotation = Similarity(turn).rotation @ level_rotation(pitch, roll)
        rotation = rotation @ mount(scenes[number].photo)
        tilt = np.hypot(np.degrees(problem.sigma(pose[:2]).max()), LEAST_UP_SIGMA_DEG)
        camera = _camera(problem, lens_of[number], problem.value(drifts[number]))
        camera = replace(camera, up=rotation[2], up_sigma_deg=tilt)
        found[number] = replace(
            station,
            camera=camera,
            pose=Pose(rotation, unit * np.array(position)),
            points=unit * problem.value(seen[number]).T,
        )
    return found


def _angles(rotation: Array) -> tuple[float, float, float]:
    """The pitch, the roll, and the turn about Z that make up a rotation to the world."""
    pitch, roll = _tilt(*rotation[2])
    x, y, _ = rotation @ level_rotation(pitch, roll)[0]
    return float(pitch), float(roll), float(np.arctan2(y, x))


def _tilt(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
    return np.arcsin(z), np.arctan2(x, -y)


def _lens(
    camera: Camera, mounted: Array, focal: Array, pitch: Array, roll: Array, *rest: Array
) -> Lens:
    """That of a view, from the pitch and the roll of its shot."""
    up = np.tensordot(mounted.T, level_rows(pitch, roll)[2], 1)
    return Lens(camera, focal, *_tilt(*up), *rest)


def _reprojection(
    station: Station, mounted: Array, lens: Lens, pose: tuple[Array, ...], point: Array
) -> Array:
    pitch, roll, turn, *position = pose
    east, north, up = point - np.array(position)
    cosine, sine, rows = np.cos(turn), np.sin(turn), level_rows(pitch, roll)
    level = cosine * east + sine * north, cosine * north - sine * east, up
    axes = [sum(row[i] * own for row, own in zip(rows, level, strict=True)) for i in range(3)]
    x, y, z = np.tensordot(mounted.T, np.array(axes), 1)
    errors = np.array([x, y]) / np.maximum(z, 1e-3) - lens.flat(station.pixels)
    errors *= lens.focal * matched_scale(station.camera) / PIXEL_SIGMA
    return np.asarray(errors.swapaxes(0, 1))


def _observe_lines(
    problem: SparseProblem,
    lens: Variable[Lens],
    scene: Reconstruction,
    camera: Camera,
    slack: float,
) -> None:
    assert scene.view.percept
    edges = line_edges(scene.view.lines, Cells(scene.view.percept.regions, scene.photo.size))
    edges += hint_edges(scene.hints, scene.photo.size)
    first = len(problem.factors)
    observe_verticals(problem, lens, edges, camera, slack)
    headings: list[float] = []
    walls = [wall for building in scene.buildings for wall in building.walls]
    for wall in sorted(walls, key=lambda wall: wall.normal_sigma_deg):
        new = (abs(wrapped(2 * (wall.heading - np.array(headings)))) > 2 * SAME_DIRECTION).all()
        headings += [wall.heading] * bool(new and len(wall.lines) and not wall.turn)
    along = np.column_stack([np.cos(headings), np.sin(headings)]) @ scene.camera.level[:2]
    x, y, _ = camera.level @ seen_through(along, scene.camera, camera).T
    azimuths = problem.add("azimuths", np.arctan2(y, x), 1.0)
    observe_directions(problem, lens, azimuths, edges[edges.on_wall > 0.05], slack)
    problem.factors[first:] = [
        replace(own, weights=LINE_WEIGHT * own.weights) for own in problem.factors[first:]
    ]


def _camera(problem: SparseProblem, lens: LensUnknowns, drift: Array) -> Camera:
    values = problem.value(lens.values)
    values[[FOCAL, CENTRE_X, CENTRE_Y]] += drift
    camera, sigma = lens.prior.camera_at(values), float(problem.sigma(lens.log_focal))
    if sigma < lens.prior.sigmas[FOCAL] / 2:
        camera = replace(camera, focal_source="estimated")
    return replace(camera, focal_sigma=sigma and float(np.hypot(sigma, LEAST_FOCAL_SIGMA)))

"""What one photo says of each footprint that it shows.

The map gives the distance and the photo the angle: height = distance * rise + the camera's height.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.arrays import Array, weighted_median
from sceneshape.derived.sightings import SKYLINE_STEPS, Sighting
from sceneshape.estimation.arcs import wrapped
from sceneshape.model.roof import Roof
from sceneshape.survey.adjustment import Adjusted, adjust, cast_from, matches
from sceneshape.survey.habits import USUAL, Habits
from sceneshape.survey.matching import MAP_SIGMA, Poses, Rays
from sceneshape.survey.search import GOOD_FIT, SLACK, likely_poses
from sceneshape.survey.skylines import LEVEL, RISE_SIGMA, Top, skyline_tops
from sceneshape.survey.street import NOTHING, Hits, Street

LIKELY, SURE = 0.25, 0.6  # chances from which a ray counts for a footprint, and a match is usable
LEAST_METRES = 4.0  # of a footprint's walls that must be seen, unless that is half of one
EAVES_SIGMA = 0.04  # of where the eaves were found in the photo, as a share of the height
ROOF_SIGMAS = {False: 0.1, True: 0.4}  # shares of the roof's rise; a shed may be a step in height
FUSED_SIGMA = 0.08  # share of the height, where one block of the photo spans several footprints
FOOT_SIGMA, SLOPE_SIGMA = 0.4, 0.008  # metres, and their growth with the distance
LOOSEST_OUTLINE = 0.15  # the largest error of a height from the skyline, as a share
SLOPE_SEEN = 50.0  # metres, beyond which a photo's slope of the ground is not carried on
HIGH_UP = 6.0  # metres above a building's foot
MAPPED = 0.4  # the share of a seen wall that must meet footprints, or it is a far skyline
AMBIGUOUS = "another footprint fits equally well"
UNPLACED = "its photos fit the map nearly as well in another way"
UNTOPPED = "its top may be hidden"
TOPPED = 0.55  # the chance that eaves are right where the network sees no wall end
SAME_HEIGHT, EYE = 0.15, 2.0  # as a share; the metres of a wall below the camera, about


@dataclass(frozen=True)
class Glazing:
    """The window-to-wall ratio of one seen wall."""

    bearing_deg: float  # that it faces
    ratio: float
    sigma: float
    metres: float  # of the wall that are seen


@dataclass(frozen=True)
class Reading:
    footprint: int
    reason: str  # why its height is not usable, or "ok"
    height: float | None
    height_sigma: float | None
    storeys: int | None
    storeys_counted: bool
    roof: Roof  # turned onto the map
    rise: float
    glazing: tuple[Glazing, ...]
    view: int = 0  # of the photo
    buildings: tuple[int, ...] = ()  # the ids of its scene's on the footprint, the widest first
    stretch: float = 1.0  # how many times farther the map has them, after the view's scale
    chance: float = 1.0  # that the height is the footprint's own, and no gross error
    doubt: str = UNPLACED  # the likeliest cause of one


@dataclass(frozen=True)
class Joined:
    """One photo against the map. Shifts are from its stated position and heading."""

    readings: tuple[Reading, ...] = ()
    east: float = 0.0
    north: float = 0.0
    turn_deg: float = 0.0
    position_sigma: float | None = None
    turn_sigma_deg: float | None = None
    scales: tuple[float, ...] = ()  # by which the lengths of each view's scene are to be multiplied
    scale_sigmas: tuple[float, ...] = ()
    unfit: str = ""  # why its picture cannot be measured
    odds: tuple[float, ...] = ()  # these two are those of its `Search`, row by row
    near_best: tuple[float, ...] = ()

    def good(self, habits: Habits) -> bool:
        """Whether the photo fits this part of the map far better than by chance."""
        return bool(self.odds and habits.chances.ravel() @ self.odds > GOOD_FIT)

    def chance(self, habits: Habits) -> float:
        """That the camera stood and looked about as it was fitted."""
        return float(np.average(self.near_best, weights=habits.chances.ravel() * self.odds))


def join_photo(sightings: Sequence[Sighting], shapes: Array, habits: Habits = USUAL) -> Joined:
    """The views are those of one photo, and `shapes` are in metres east and north of it."""
    used = [number for number, own in enumerate(sightings) if own.walls and not own.unfit]
    views = [Rays.of(sightings[number]) for number in used]
    if not views or not len(shapes):
        return Joined(unfit=sightings[0].unfit)
    street = Street.of(shapes)
    rivals, chances, odds, near_best = likely_poses(views, street, habits)
    pose = adjust(views, street, rivals)
    readings: list[Reading] = []
    for number, view in enumerate(views):
        own = {r.footprint: r for r in _readings(view, number, street, pose, rivals, chances)}
        known = {id: r.height for id, r in own.items() if r.reason == "ok" and r.height}
        for top in skyline_tops(view.sighting, street, pose, known):
            if reading := _from_skyline(top, view.sighting, pose, own.get(top.footprint)):
                chance = float(chances @ _same_top(top, street, pose, rivals))
                if chance > SURE:
                    own[top.footprint] = replace(reading, chance=chance, doubt=UNPLACED)
        readings += (replace(reading, view=used[number]) for reading in own.values())
    offsets = np.column_stack([rivals.positions - pose.position, rivals.turns - pose.turn])
    offsets[:, 2] = np.sin(offsets[:, 2] / 2) * 2
    east, north, turn = np.maximum(np.diag(pose.covariance), chances @ offsets**2)
    scales, sigmas = np.full(len(sightings), pose.log_scales.mean()), np.ones(len(sightings))
    scales[used], sigmas[used] = pose.log_scales, pose.scale_sigmas
    return Joined(
        tuple(readings),
        float(pose.position[0]),
        float(pose.position[1]),
        float(np.degrees(wrapped(np.asarray(pose.turn)))),
        float(np.sqrt((east + north) / 2)),
        float(np.degrees(np.sqrt(turn))),
        tuple(np.exp(scales).tolist()),
        tuple(sigmas.tolist()),
        odds=tuple(odds.ravel().tolist()),
        near_best=tuple(near_best.ravel().tolist()),
    )


def _same_top(top: Top, street: Street, pose: Adjusted, rivals: Poses) -> Array:
    """(P,) in which poses that stretch of the skyline is this footprint's, and as far away."""

    def distances(poses: Poses) -> Array:
        walls, far, _ = cast_from(poses, top.bearings - pose.turn, street)
        own = (walls >= 0) & (street.owners[walls] == top.footprint)
        return np.asarray(np.where(own, far, NOTHING).min(axis=-1))

    alike = _alike(top.rise * distances(rivals) / distances(pose.poses), top.rise)
    return np.asarray(alike.mean(axis=1) > 0.5)


def _alike(rises: Array, rise: float) -> Array:
    """Whether tops at so many metres above the camera are about as high as another."""
    return np.asarray(abs(rises - rise) < SAME_HEIGHT * (abs(rise) + EYE))


def _from_skyline(
    top: Top, sighting: Sighting, pose: Adjusted, before: Reading | None
) -> Reading | None:
    """From the skyline alone. It keeps what an earlier reading knew of the same footprint."""
    height = top.rise + (-float(sighting.ground.height([0, 0])) if sighting.ground else 0)
    errors = (
        _moved(pose, top.facing, top.bearing, top.distance) * top.rise,
        LEVEL * height,
        np.hypot(RISE_SIGMA, SLOPE_SIGMA) * top.distance,
        sighting.focal_sigma * height / 2,
    )
    if (sigma := float(np.linalg.norm(errors))) > LOOSEST_OUTLINE * height:
        return None
    if before and before.reason != AMBIGUOUS:
        return replace(
            before, reason="ok", height=height, height_sigma=sigma, storeys_counted=False
        )
    return Reading(top.footprint, "ok", height, sigma, None, False, Roof(-1), 0.0, ())


def _moved(pose: Adjusted, facing: float, bearing: float, distance: float) -> float:
    """The error of a mapped wall's distance along a bearing, as a share."""
    incidence = facing - bearing
    slopes = np.array([np.sin(facing), np.cos(facing), -distance * np.sin(incidence)])
    metres = np.sqrt(slopes @ pose.covariance @ slopes + MAP_SIGMA**2)
    return float(metres / (distance * max(-np.cos(incidence), 0.1)))


def _readings(
    rays: Rays, view: int, street: Street, pose: Adjusted, rivals: Poses, chances: Array
) -> Iterator[Reading]:
    hits, shares = matches(rays, view, street, pose.poses, 0.0)
    rival_hits, rival_shares = matches(rays, view, street, rivals, SLACK)
    mapped = np.bincount(rays.walls, shares[0].sum(axis=-1) > LIKELY) / np.bincount(rays.walls)
    shares *= (mapped > MAPPED)[rays.walls, None]
    buildings = np.array([wall.building for wall in rays.sighting.walls])[rays.walls]
    members = (buildings[:, None] == np.unique(buildings)) * rays.widths[:, None]
    owners, rival_owners = street.owners[hits.walls[0]], street.owners[rival_hits.walls]
    slopes = np.array([wall.eaves for wall in rays.sighting.walls])[rays.walls] / rays.distances
    rises, rival_rises = (slopes[:, None] * each.distances for each in (hits, rival_hits))
    for footprint in np.unique(owners[shares[0] > LIKELY]).tolist():
        own = shares[0] * (owners == footprint)
        own = own * (own.sum(axis=1, keepdims=True) > LIKELY)
        if not own.any():
            continue
        leader = (widths := own.sum(axis=1) @ members).argmax()
        on_it = (widths > members.sum(axis=0) / 2) | (widths == widths[leader])
        own *= members[:, leader, None] > 0

        # How surely is it this footprint in the other likely poses?
        others = rival_shares * (rival_owners == footprint)
        along = others.sum(axis=-1)
        masses, cover = along @ members, (along > LIKELY) @ members[:, leader]
        purity = np.minimum(masses[:, leader] / np.maximum(cover, 1e-9), 1)
        enough = cover > 0.5 * own.any(axis=1) @ members[:, leader]
        same = purity * enough * (masses[:, leader] > 0.7 * masses.max(axis=1))
        rise = weighted_median(rises.ravel(), (own * rays.widths[:, None]).ravel())
        as_high = (others * _alike(rival_rises, rise)).sum(axis=-1) @ rays.widths
        chance = float(chances @ (same * (2 * as_high > along @ rays.widths)))
        layer, rows = own.argmax(axis=1), np.arange(len(own))
        best = Hits(*(column[0, rows, layer] for column in hits))
        reading = _measured(rays, view, street, pose, best, own.sum(axis=1))
        ids = np.unique(buildings)[[leader, *np.flatnonzero(on_it)]].tolist()
        reading = replace(reading, buildings=tuple(dict.fromkeys(ids)))
        doubt = UNPLACED if chance <= reading.chance else UNTOPPED
        reading = replace(reading, chance=chance * reading.chance, doubt=doubt)
        yield reading if chances @ same > SURE else replace(reading, reason=AMBIGUOUS)


def _measured(
    rays: Rays, view: int, street: Street, pose: Adjusted, hits: Hits, shares: Array
) -> Reading:
    """From the rays that have a share in a footprint, and the wall of it that each meets."""
    sighting, scale, ray = rays.sighting, np.exp(pose.log_scales[view]), np.flatnonzero(shares)
    walls = [sighting.walls[row] for row in rays.walls[ray]]
    mapped, distances = hits.walls[ray], hits.distances[ray].astype(float)
    stretch = distances / rays.distances[ray]
    eaves, feet = np.array([(wall.eaves, wall.foot) for wall in walls]).T
    unseen = np.zeros(len(feet))  # the error of a foot beyond the ground that is seen
    if feet.max() * scale < -HIGH_UP:  # from above, the foot too is known by its angle
        feet = feet * stretch / scale
    elif sighting.ground:
        points = np.vstack([wall.points for wall in sighting.walls])[ray]
        carried = sighting.ground.height(points * (stretch / scale)[:, None])
        nearer = np.minimum(SLOPE_SEEN / distances, 1) * stretch / scale
        feet = sighting.ground.height(points * nearer[:, None])
        unseen = abs(carried - feet) * scale / 2
    heights = eaves * stretch - feet * scale
    incidence = street.facings[mapped] - rays.bearings[ray] - pose.turn
    metres = rays.widths[ray] * distances / np.maximum(-np.cos(incidence), 0.1)
    tops = np.concatenate([wall.tops for wall in sighting.walls])[ray]
    weights = (shares * rays.widths)[ray] * np.maximum(heights, 0.1) * (tops if tops.any() else 1)
    middle = np.where(weights, abs(heights - weighted_median(heights, weights)), np.inf).argmin()
    height, wall, distance = float(heights[middle]), walls[middle], distances[middle]

    facing = street.facings[mapped[middle]]
    moved = _moved(pose, facing, facing - incidence[middle], distance)
    block_width = sum(each.width for each in sighting.walls if each.roof.id == wall.roof.id)
    deviations = abs(heights - height)
    errors = (
        min(moved, rays.distance_sigmas[ray[middle]] * 2)
        * max(eaves[middle] * stretch[middle], height / 2),
        EAVES_SIGMA * height,
        ROOF_SIGMAS[wall.roof.kind == "shed"] * wall.rise * stretch[middle],
        FUSED_SIGMA * height * np.sqrt(max(1 - rays.widths[ray].sum() / block_width, 0)),
        sighting.focal_sigma * height / 2,
        weighted_median(deviations, weights),
        np.hypot(FOOT_SIGMA, SLOPE_SIGMA * distance),
        unseen[middle],
    )
    length = np.hypot(*(street.ends - street.starts)[mapped].T).max()
    higher = (tops == 0) & (heights > (1 + 3 * EAVES_SIGMA) * height)  # and cut off by the frame
    topped = bool(rays.widths[ray] @ (tops > 0) > rays.widths[ray] @ higher) and height > 0
    faults = {
        "its top is not seen": not topped,
        "too little of it is seen": metres.sum() < min(LEAST_METRES, length / 2),
        "its height is implausible": height < 2,
    }
    apart = abs(sighting.skyline[:, 0] + rays.heading - rays.bearings[ray, None])
    ended = not apart.size or apart.min() < SKYLINE_STEPS[0]
    glazing = []
    for row in np.unique(rays.walls[ray]):
        seen, own = sighting.walls[row], rays.walls[ray] == row
        if seen.window_to_wall is not None and seen.window_to_wall_sigma is not None:
            bearing = np.degrees(street.facings[mapped[own][metres[own].argmax()]]) % 360
            ratio, sigma = seen.window_to_wall, seen.window_to_wall_sigma
            glazing.append(Glazing(float(bearing), ratio, sigma, float(metres[own].sum())))
    turned = wall.roof.facing
    return Reading(
        int(street.owners[mapped[0]]),
        "; ".join(fault for fault, holds in faults.items() if holds) or "ok",
        height if topped else None,
        float(np.linalg.norm(errors)) if topped else None,
        wall.storeys,
        wall.storeys_counted,
        replace(
            wall.roof,
            facing=None if turned is None else turned - rays.heading - pose.turn,
            rise=wall.roof.rise and float(wall.roof.rise * stretch[middle]),
        ),
        float(wall.rise * stretch[middle]),
        tuple(glazing),
        stretch=float(stretch[middle] / scale),
        chance=1.0 if ended else TOPPED,
    )

"""Photos that are too far apart for a bundle, joined by a facade that both show.

Two rectified images of one wall differ by a scale and a shift alone, so that few matches fix the
move between the two photos' frames.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.pose import Similarity
from sceneshape.derived.rays import cast
from sceneshape.model.wall import Wall
from sceneshape.together.matching import Features, Matches
from sceneshape.together.sightings import Sighting

FEWEST_MATCHES = 16  # at different places
CLEAR_LEAD = 2.0  # over any rival, such as the same windows one bay along
TOLERANCE = 0.008  # of a point's distance from the farther camera
LEAST_SPREAD = 0.04  # of that distance, along the wall and up it: a sign or a poster has less
SCALES = (0.5, 2.0)  # both frames are in about metres
TRIALS = 400

Group = dict[int, Sighting]  # by the photo's number, in one frame


@dataclass(frozen=True, eq=False)
class _Link:
    move: Similarity  # of the photo that is joined
    photos: tuple[int, int]  # that which stays, and that which is joined
    points: Array  # (N, 3) that both see, in the frame that stays


def linked(groups: Sequence[Group], features: Sequence[Features], matches: Matches) -> Group:
    """The largest group that can be made by joining groups."""
    groups, done = sorted(groups, key=len, reverse=True), []
    while groups:
        main = fresh = groups.pop(0)
        while fresh:
            tried, fresh = fresh, {}
            for other in list(groups):
                links = _links(tried, other, features, matches)
                if link := max(links, key=lambda link: len(link.points), default=None):
                    groups = [group for group in groups if group is not other]
                    fresh |= {number: own.moved(link.move) for number, own in other.items()}
                    main = main | {number: fresh[number] for number in other}
                    for number in link.photos:
                        points = np.vstack([main[number].points, link.points])
                        main[number] = replace(main[number], points=points)
        done.append(main)
    return max(done, key=len)


def _links(
    ours: Mapping[int, Sighting], theirs: Group, features: Sequence[Features], matches: Matches
) -> Iterator[_Link]:
    for i, j in product(ours, theirs):
        pairs = matches[i, j] if i < j else matches[j, i][:, ::-1]
        if len(pairs) < FEWEST_MATCHES:
            continue
        ids, points = _lifted(ours[i], features[i].pixels[pairs[:, 0]])
        other_ids, other_points = _lifted(theirs[j], features[j].pixels[pairs[:, 1]])
        for (id, wall), (other_id, other) in product(_walls(ours[i]), _walls(theirs[j])):
            rows = (ids == id) & (other_ids == other_id)
            if rows.sum() >= FEWEST_MATCHES:
                pairs_of = (points[rows], ours[i].eye), (other_points[rows], theirs[j].eye)
                distance = max(np.median(np.linalg.norm(p - eye, axis=1)) for p, eye in pairs_of)
                found = _overlaid(wall, points[rows], other, other_points[rows], float(distance))
                if found:
                    yield _Link(found[0], (i, j), points[rows][found[1]])


def _walls(sighting: Sighting) -> list[tuple[int, Wall]]:
    walls = (wall for building in sighting.scene.buildings for wall in building.walls)
    return [(wall.id, wall) for wall in walls if wall.evidence.known and not wall.turn]


def _lifted(sighting: Sighting, pixels: Array) -> tuple[Array, Array]:
    """The ids of the surfaces at these pixels, and the points in the world."""
    scene = sighting.scene
    hits = cast(scene.surfaces, scene.camera, pixels)
    return hits.surfaces, scene.pose.to_world(scene.camera.rays(pixels) * hits.depths[:, None])


def _overlaid(
    wall: Wall, points: Array, other: Wall, other_points: Array, distance: float
) -> tuple[Similarity, Array] | None:
    """The move that lays the other wall on this one, and the matches that agree with it."""
    ours = np.column_stack([wall.locate(points), points[:, 2]])
    theirs = np.column_stack([other.locate(other_points), other_points[:, 2]])
    tolerance = TOLERANCE * distance
    a, b = np.random.default_rng(0).integers(len(ours), size=(2, TRIALS))
    steps = theirs[a] - theirs[b]
    scales = (np.vecdot(ours[a] - ours[b], steps) / np.vecdot(steps, steps).clip(1e-9)).clip(
        *SCALES
    )
    misses = ours - ours[a, None] - scales[:, None, None] * (theirs - theirs[a, None])
    agree = np.linalg.norm(misses, axis=-1) < tolerance
    rows = agree[agree.sum(axis=1).argmax()]
    apart = np.linalg.norm(misses[agree.sum(axis=1).argmax()], axis=-1) > 4 * tolerance
    rival = (agree & apart).sum(axis=1).max()
    places = len(np.unique((ours[rows] // tolerance), axis=0))
    if places < FEWEST_MATCHES or rows.sum() < CLEAR_LEAD * rival:
        return None
    if ours[rows].std(axis=0).min() < LEAST_SPREAD * distance:
        return None
    here, there = (own[rows] - own[rows].mean(axis=0) for own in (ours, theirs))
    turn = Similarity(wall.heading - other.heading, scale=(here * there).sum() / (there**2).sum())
    shift = points[rows].mean(axis=0) - turn.points(other_points[rows].mean(axis=0))
    return replace(turn, shift=shift), rows

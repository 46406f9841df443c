"""Photos that are too far apart for a bundle, joined by a facade that both show.

Two rectified images of one wall differ by a scale and a shift alone, so that few matches fix the
move between the two photos' frames. Where the wall is too regular or too distant for points to
match, its windows are matched instead.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.pose import Similarity
from sceneshape.derived.rays import cast
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.model.wall import Wall
from sceneshape.together.doubts import FIRM, MOST_SIGMAS, misfit
from sceneshape.together.grids import (
    Grid,
    find_grids,
    paired_windows,
)
from sceneshape.together.matching import Features, Matches
from sceneshape.together.sightings import Group, Sighting

FEWEST_MATCHES = 16  # at different places
CLEAR_LEAD = 2.0  # over any rival, such as the same windows one bay along
TOLERANCE = 0.008  # of a point's distance from the farther camera
LEAST_SPREAD = 0.04  # of that distance, along the wall and up it: a sign or a poster has less
SCALES = (0.5, 2.0)  # both frames are in about metres
TRIALS = 400


@dataclass(frozen=True, eq=False)
class _Link:
    move: Similarity  # of the photo that is joined
    photos: tuple[int, int]  # that which stays, and that which is joined
    points: Array  # (N, 3) that both see, in the frame that stays


def linked(
    groups: Sequence[Group],
    features: Sequence[Features],
    matches: Matches,
    furnished: Sequence[Reconstruction],
) -> Group:
    """The largest group that can be made by joining groups. `furnished` have the windows."""
    grids = cache(lambda number: list(find_grids(furnished[number])))

    def links(ours: Group, theirs: Group) -> Iterator[_Link]:
        for i, j in product(ours, theirs):
            pairs = matches.get((min(i, j), max(i, j)), np.zeros((0, 2), int))
            first, second = pairs.T if i < j else pairs.T[::-1]
            pixels = features[i].pixels[first], features[j].pixels[second]
            found = list(_by_points(ours[i], theirs[j], *pixels))
            for move, points in found or _by_windows(ours[i], theirs[j], grids(i), grids(j)):
                if len(points) >= FIRM or misfit([ours[i]], [theirs[j].moved(move)]) < MOST_SIGMAS:
                    yield _Link(move, (i, j), points)

    groups, done = sorted(groups, key=len, reverse=True), []
    while groups:
        main = fresh = groups.pop(0)
        offered: list[_Link] = []
        while offered := [
            *(link for link in offered if link.photos[1] not in main),
            *(link for other in groups for link in links(fresh, other)),
        ]:
            link = max(offered, key=lambda link: len(link.points))  # a false one has few
            other = groups.pop([link.photos[1] in group for group in groups].index(True))
            fresh = {number: own.moved(link.move) for number, own in other.items()}
            main = main | fresh
            for number in link.photos:
                points = np.vstack([main[number].points, link.points])
                main[number] = replace(main[number], points=points)
        done.append(main)
    return max(done, key=len)


def _by_points(
    ours: Sighting, theirs: Sighting, pixels: Array, other_pixels: Array
) -> Iterator[tuple[Similarity, Array]]:
    """Each move of their frame that lays one of their walls on ours, with the matches' points."""
    if len(pixels) < FEWEST_MATCHES:
        return
    (ids, points), (other_ids, other_points) = _lifted(ours, pixels), _lifted(theirs, other_pixels)
    for wall, other in product(_walls(ours).values(), _walls(theirs).values()):
        rows = np.flatnonzero((ids == wall.id) & (other_ids == other.id))
        if len(rows) >= FEWEST_MATCHES:
            offsets = points[rows] - ours.eye, other_points[rows] - theirs.eye
            distance = np.median(np.linalg.norm(offsets, axis=-1), axis=1).max()
            flat = _flat(wall, points[rows]), _flat(other, other_points[rows])
            if len(rows := rows[_agreeing(*flat, distance)]):
                yield _overlay(wall, points[rows], other, other_points[rows]), points[rows]


def _by_windows(
    ours: Sighting, theirs: Sighting, grids: list[Grid], other_grids: list[Grid]
) -> Iterator[tuple[Similarity, Array]]:
    """The same from the walls' grids of windows."""
    for grid, other_grid in product(grids, other_grids):
        wall, other = _walls(ours).get(grid.wall), _walls(theirs).get(other_grid.wall)
        if wall and other and (pairs := paired_windows(grid, other_grid)) is not None:
            points = ours.frame.points(grid.points[pairs[:, 0]])
            other_points = theirs.frame.points(other_grid.points[pairs[:, 1]])
            yield _overlay(wall, points, other, other_points), points


def _walls(sighting: Sighting) -> dict[int, Wall]:
    walls = (wall for building in sighting.scene.buildings for wall in building.walls)
    return {wall.id: wall for wall in walls if wall.evidence.known and not wall.turn}


def _lifted(sighting: Sighting, pixels: Array) -> tuple[Array, Array]:
    """The ids of the surfaces at these pixels, and the points in the world."""
    scene = sighting.scene
    hits = cast(scene.surfaces, scene.camera, pixels)
    return hits.surfaces, scene.pose.to_world(scene.camera.rays(pixels) * hits.depths[:, None])


def _flat(wall: Wall, points: Array) -> Array:
    return np.column_stack([wall.locate(points), points[:, 2]])


def _agreeing(ours: Array, theirs: Array, distance: float) -> Array:
    """Which matches (N, 2) differ by one scale and shift. None, unless that is beyond doubt."""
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
    clear = places >= FEWEST_MATCHES and rows.sum() >= CLEAR_LEAD * rival
    return np.asarray(rows & (clear and ours[rows].std(axis=0).min() > LEAST_SPREAD * distance))


def _overlay(wall: Wall, points: Array, other: Wall, other_points: Array) -> Similarity:
    """The move that lays the other wall's points on this one's."""
    here, there = (
        own - own.mean(axis=0) for own in map(_flat, (wall, other), (points, other_points))
    )
    turn = Similarity(wall.heading - other.heading, scale=(here * there).sum() / (there**2).sum())
    return replace(turn, shift=points.mean(axis=0) - turn.points(other_points.mean(axis=0)))

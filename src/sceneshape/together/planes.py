"""The upright planes that the photos' walls share, each fitted to all of its points and lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.solver import Problem
from sceneshape.model.wall import Wall
from sceneshape.together.sightings import FEWEST_POINTS, Sighting

THICKNESS, RANGE_ERROR = 0.1, 0.005  # a point's distance from its wall: metres, plus this share
LEAST_SHARE = 0.2  # of a wall's points, for a plane to be one of that wall's
INDEPENDENT_POINTS = 40  # reveals and cornices err alike, so more points than this tell no more
# Times the support that another direction needs against a wall's own, by whether lines measured it.
OWN_DIRECTION = {False: 1.3, True: 2.0}
MOST_SLANT = np.cos(np.radians(85))
SLIGHT_TURN = np.radians(20)  # a wall that one photo bends by less is flat, if its points are
TRIALS = 150
BINS, SWITCH_COST = 24, 0.12  # of a wall's bearings; as a share of the wall's whole support


@dataclass(eq=False)
class WallPlane:
    """The points in plan with ``normal @ point = offset``."""

    normal: Array  # (2,) outward
    offset: float
    sigma_deg: float = 0.0
    members: list[tuple[SeenWall, Array]] = field(default_factory=list)  # and their rows

    @classmethod
    def of(cls, wall: Wall) -> WallPlane:
        """That of a wall's chord."""
        normal = wall.normals(wall.length / 2)
        return cls(normal, float(normal @ wall.start))

    @property
    def support(self) -> int:
        return sum(int(rows.sum()) for _, rows in self.members)

    def crossing(self, other: WallPlane) -> Array | None:
        """The point in plan where two planes meet, unless they are nearly parallel."""
        normals = np.array([self.normal, other.normal])
        if abs(np.linalg.det(normals)) < 0.1:
            return None
        return np.linalg.solve(normals, [self.offset, other.offset])

    def holds(self, seen: SeenWall) -> Array:
        """Which of a wall's points lie in it, as seen from its front."""
        facing = unit(seen.eye - seen.plan) @ self.normal > MOST_SLANT
        return np.asarray(facing & (abs(seen.plan @ self.normal - self.offset) < seen.tolerances))

    def nearest(self, points: Array) -> Array:
        return np.asarray(points - (points @ self.normal - self.offset)[..., None] * self.normal)

    def stretch(self, eye: Array, points: Array) -> Array:
        """By how much the rays from an eye to points in plan must be lengthened to end in it."""
        slants = np.minimum((points - eye) @ self.normal, -1e-9)
        return np.asarray((self.offset - eye @ self.normal) / slants)


@dataclass(frozen=True, eq=False)
class SeenWall:
    """A flat wall of one photo, with the points that the photo shows in it."""

    wall: Wall
    eye: Array  # (2,)
    points: Array  # (N, 3)

    @property
    def plan(self) -> Array:
        return self.points[:, :2]

    @property
    def tolerances(self) -> Array:
        return np.asarray(THICKNESS + RANGE_ERROR * np.hypot(*(self.plan - self.eye).T))


@dataclass(frozen=True, eq=False)
class Stretch:
    """The part of a photo's wall that lies in one plane."""

    plane: WallPlane
    start: Array  # (2,) points of the photo's own wall, which give its bearings
    end: Array
    points: Array  # (N, 3) that support it


def find_stretches(sightings: Sequence[Sighting]) -> list[dict[int, list[Stretch]]]:
    """For each photo, by the id of each wall that has points: its stretches from left to right."""
    seen = [
        [
            SeenWall(replace(wall, turn=0.0), own.eye[:2], points)
            for building in own.scene.buildings
            for wall in building.walls
            if abs(wall.turn) < SLIGHT_TURN and len(points := own.on_wall(wall.id)) >= FEWEST_POINTS
        ]
        for own in sightings
    ]
    planes: list[WallPlane] = []
    rng = np.random.default_rng(0)
    for wall in sorted((wall for own in seen for wall in own), key=lambda wall: -len(wall.points)):
        _assign(wall, planes, rng)
    return [
        {wall.wall.id: found for wall in own if (found := list(_stretches(wall, planes)))}
        for own in seen
    ]


def _assign(seen: SeenWall, planes: list[WallPlane], rng: np.random.Generator) -> None:
    """Give a wall's points to the planes that are known, or else to new ones."""
    left = np.ones(len(seen.points), bool)
    while left.sum() >= (least := max(FEWEST_POINTS, LEAST_SHARE * len(left))):
        new, support = _best_plane(seen, left, rng)
        known = max(planes, key=lambda plane: (plane.holds(seen) & left).sum(), default=new)
        plane = known if (known.holds(seen) & left).sum() >= 0.7 * support else new
        if (rows := plane.holds(seen) & left).sum() < least:
            return
        planes += [plane] * (plane is new)
        plane.members.append((seen, rows))
        _refit(plane)
        left &= ~rows & ~plane.holds(seen)


def _best_plane(seen: SeenWall, left: Array, rng: np.random.Generator) -> tuple[WallPlane, int]:
    """RANSAC: the planes through one point in the wall's own direction, and through two."""
    plan, tolerances = seen.plan[left], seen.tolerances[left]
    first, second = plan[rng.integers(len(plan), size=(2, TRIALS))]
    normals = unit((second - first)[:, ::-1] * (1, -1))
    own = np.arange(TRIALS) < TRIALS // 3
    normals[own] = seen.wall.normals(0.0)
    slants = np.vecdot(normals, unit(seen.eye - first))
    normals *= np.sign(slants)[:, None]
    offsets = np.vecdot(normals, first)
    counts = (abs(normals @ plan.T - offsets[:, None]) < tolerances).sum(axis=1)
    best = (
        counts
        * np.where(own, OWN_DIRECTION[seen.wall.evidence.known], 1)
        * (abs(slants) > MOST_SLANT)
    ).argmax()
    return WallPlane(normals[best], float(offsets[best])), int(counts[best])


def _refit(plane: WallPlane) -> None:
    """``normal(azimuth) @ (point - middle) = shift``, and ``azimuth =`` that of the lines."""
    plan = np.vstack([seen.plan[rows] for seen, rows in plane.members])
    sigmas = np.concatenate([seen.tolerances[rows] for seen, rows in plane.members]) / 2
    middle, start = plan.mean(axis=0), np.arctan2(plane.normal[1], plane.normal[0])
    problem = Problem()
    azimuth = problem.add("azimuth", start, 1.0)
    shift = problem.add("shift", plane.offset - middle @ plane.normal, 10.0)
    x, y = (plan - middle).T

    def points(azimuth: Array, shift: Array) -> Array:
        return np.asarray((np.cos(azimuth) * x + np.sin(azimuth) * y - shift) / sigmas)

    weight = min(INDEPENDENT_POINTS / len(plan), 1)
    problem.observe("points", points, 1.0, weight, azimuth=azimuth, shift=shift)
    if walls := [seen.wall for seen, _ in plane.members if seen.wall.evidence.known]:
        turns = np.array([wall.heading for wall in walls]) - np.pi / 2 - start
        found = start + wrapped(turns)
        errors = np.radians(np.hypot([wall.normal_sigma_deg for wall in walls], 0.5))
        problem.observe("lines", lambda azimuth: (azimuth - found) / errors, 2.0, azimuth=azimuth)
    problem.solve(8)
    angle = problem.value(azimuth)
    plane.normal = np.array([np.cos(angle), np.sin(angle)])
    plane.offset = float(middle @ plane.normal + problem.value(shift))
    plane.sigma_deg = float(np.degrees(np.hypot(problem.sigma(azimuth), np.radians(0.5))))


def _stretches(seen: SeenWall, planes: Sequence[WallPlane]) -> Iterator[Stretch]:
    """The cheapest run of planes along a wall, by Viterbi over its bearings."""
    own = [plane for plane in planes if any(wall is seen for wall, _ in plane.members)]
    if not own:
        return
    wall, held = seen.wall, np.array([plane.holds(seen) for plane in own])
    itself = WallPlane.of(wall)
    crossings = seen.eye + itself.stretch(seen.eye, seen.plan)[:, None] * (seen.plan - seen.eye)
    places = wall.locate(crossings).clip(0, wall.length)
    edges = np.quantile(places, np.linspace(0, 1, BINS + 1))
    votes = np.array([np.histogram(places[rows], edges)[0] for rows in held]).T
    cost = max(SWITCH_COST * held.any(axis=0).sum(), FEWEST_POINTS)
    totals, routes = np.zeros(len(own)), []
    for row in votes:
        switch = totals < totals.max() - cost
        routes.append(np.where(switch, totals.argmax(), np.arange(len(own))))
        totals = np.maximum(totals, totals.max() - cost) + row
    labels = [int(totals.argmax())]
    for route in routes[:0:-1]:
        labels.insert(0, int(route[labels[0]]))
    firsts = np.flatnonzero(np.diff(labels, prepend=-1))
    bounds = [0.0, *edges[firsts[1:]], wall.length]
    for first, start, end in zip(firsts, bounds, bounds[1:], strict=False):
        rows = held[labels[first]] & (places >= start) & (places <= end)
        if rows.any():
            yield Stretch(own[labels[first]], wall.at(start), wall.at(end), seen.points[rows])

"""Where cars, people and trees stand: on the ground, outside the buildings and clear of each other.

Each is tried at many ranges along its line of sight. A range costs by how far the foot then misses
the ground, how unusual the height is, and how far the depth prior is. All is in the level frame.
"""

from __future__ import annotations

import logging
from dataclasses import dataclass

import numpy as np
import shapely

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.sizes import CAR_WIDTH, HEIGHTS
from sceneshape.derived.rays import cast
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import main_wall
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.elements import CAR_SIZE, car_offsets, car_poses
from sceneshape.estimation.free.priors import Depth
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.rulers import CAR_TOP_BEHIND, on_open_ground
from sceneshape.estimation.solver import cauchy
from sceneshape.perception.percept import Region

log = logging.getLogger(__name__)

REGIONS = {"car": Region.CAR, "person": Region.PERSON, "tree": Region.VEGETATION}
RANGES = np.geomspace(1, 300, 286)  # metres, in steps of 2%
FOOT_SIGMA = 0.004, 0.03  # of a foot's rise: in radians, and as a share of the box's height
HIDDEN_FOOT = 0.5  # of the box's height, by which a hidden foot may lie below it
UNDER, ORDER_SIGMA = 4, 0.06  # cells from a box's foot, and the error of the log depth there
TAIL = 3.0  # standard deviations beyond which a foot or the prior loses its say
CAR_DEPTH = 0.7  # metres from a car's nearest corner to the middle of what is seen of it
MOST_ODD = 2.0  # standard deviations by which a height may differ from the usual one
CAR_SCALES = 0.85, 1.2  # of the usual footprint
STEM = 0.4  # metres across a person or a trunk, on the ground
ROOM = 0.9  # of a footprint, which nothing else may enter
MOST_COST = 16.0  # chi squared that a thing may pay for a free place
POSE_SIGMA = np.radians(20)  # the error of a heading from the detected parts
ASPECT_SIGMAS = 0.15, 0.35  # of a box that is wider than its car, and narrower, as if partly hidden
ASKEW_COST = 4.0  # chi squared, for a car that is neither along the street nor square to it
OWN_VOTES = 0.5  # for each of those ways, beside the other cars'


@dataclass(frozen=True, eq=False)
class Stands:
    """One row for each detection."""

    feet: Array  # (n, 3) the middle of the footprint, on the ground
    sizes: Array  # (n, 3) along the heading, across it, and up
    headings: Array  # (n,) bearings
    corners: Array  # (n, 4, 2) of the footprint
    placed: Array  # (n,) bool: it was wanted, and has a free place


def street_heading(scene: Reconstruction) -> float:
    """The bearing along or across which cars and fences line up."""
    wall = main_wall(scene)
    if wall and wall.shape == "flat" and wall.evidence == Evidence.MEASURED:
        return -float(np.radians(scene.camera.azimuth_deg(wall.normal)))
    return scene.site.ground.heading if scene.site.ground else 0.0


def stand(
    found: Detections, wanted: Array, scene: Reconstruction, cells: Cells, depth: Depth
) -> Stands:
    """Places for detections of the classes in `REGIONS`. Only those `wanted` (n,) take up room."""
    assert scene.site.ground, "a fitted site has a ground"
    boxes = _Boxes(found, scene, cells)
    costs = boxes.costs(depth)
    best, rows = costs.argmin(axis=1), np.arange(len(found))
    plans = shapely.polygons(boxes.corners(rows, RANGES[best], ROOM))
    taken, placed = [building.footprint for building in scene.buildings], wanted.copy()
    # The nearest are seen best, so they choose first.
    for row in rows[wanted][np.argsort(best[wanted], kind="stable")]:
        if shapely.intersects(plans[row], taken).any():
            order = np.argsort(costs[row])
            order = order[costs[row, order] < costs[row, best[row]] + MOST_COST]
            tried = shapely.polygons(boxes.corners(np.full(len(order), row), RANGES[order], ROOM))
            free = np.ones(len(order), bool)
            free[shapely.STRtree(tried).query(taken, "intersects")[1]] = False
            if not free.any():
                log.debug("the %s at %s has no free place", found.classes[row], found.boxes[row])
                placed[row] = False
                continue
            best[row], plans[row] = order[free.argmax()], tried[free.argmax()]
        taken.append(plans[row])

    corners = boxes.corners(rows, RANGES[best])
    feet = scene.site.ground.under(corners.mean(axis=1))
    sides = np.linalg.norm(corners[:, [1, 0]] - corners[:, [2, 1]], axis=2)
    widths = (boxes.slopes[:, 1] - boxes.slopes[:, 0]) * feet[:, 1] * np.cos(boxes.bearings)
    sides = np.where(boxes.cars[:, None], sides, abs(widths)[:, None])
    heights = boxes.heights(RANGES[best], feet[:, 2])
    return Stands(feet, np.column_stack([sides, heights]), boxes.headings, corners, placed)


class _Boxes:
    """Detections as bearings and rises, in arrays (n,)."""

    def __init__(self, found: Detections, scene: Reconstruction, cells: Cells) -> None:
        self._found, self._scene, self._cells = found, scene, cells
        (x0, y0, x1, y1), (x, y) = found.boxes.T, found.centres.T
        middles = np.stack([[x, y1], [x, y0], [x0, y], [x1, y]]).transpose(0, 2, 1)
        bearings, rises = Lens(scene.camera).polar(middles)
        self.bearings, self._bottoms, self._tops = bearings[0], rises[0], rises[1]
        self._spans = np.maximum(self._tops - self._bottoms, 1e-4)
        self.slopes = np.tan(bearings[2:].T)  # (n, 2) X over Y at the left and the right side
        left, top, right, bottom = scene.photo.content
        self._cut_sides = np.stack([x0 - left, right - x1], axis=1) < cells.step[0]
        self._cut_top, self._cut_foot = y0 - top < cells.step[1], bottom - y1 < cells.step[1]
        self.cars = found.classes == "car"
        self._behind = np.where(self._tops > 0, *CAR_TOP_BEHIND) * self.cars
        self._usual, self._sigmas = np.array(
            [[HEIGHTS[name].metres, HEIGHTS[name].sigma] for name in found.classes]
        ).T
        self._foot_sigmas = np.hypot(FOOT_SIGMA[0], FOOT_SIGMA[1] * self._spans)
        self.headings = self.bearings + np.pi / 2
        aspects = (bearings[3] - bearings[2]) / self._spans
        aspects[self._cut_foot] = np.nan
        rows = self.bearings, aspects, self._cut_sides.any(axis=1)
        self.headings[self.cars] = _car_headings(
            scene, found[self.cars], *(each[self.cars] for each in rows)
        )
        sizes = np.where(self.cars[:, None], CAR_SIZE, STEM)
        self._offsets = car_offsets(self.headings, sizes)[:, :4, :2]

    def costs(self, depth: Depth) -> Array:
        """(n, len(RANGES)) chi squared, if the lowest point were at each range."""
        found, camera, ground = self._found, self._scene.camera, self._scene.site.ground
        cells = self._cells
        assert ground
        ranges, sights = RANGES[:, None], level_points(self.bearings, 0.0)
        floor = ground.height(ranges[..., None] * sights)
        least = self._least_depths(depth)
        seen = (on_open_ground(found, cells) > 0.5) & ~self._cut_foot
        seen &= np.isinf(least) | (found.classes != "tree")
        hovers = self._bottoms - floor / ranges
        # Nothing shows below its own foot, but a tree's box also takes in the bushes before it.
        sunk = (hovers < 0) & (found.classes != "tree")
        sigmas = np.where(sunk | seen, self._foot_sigmas, HIDDEN_FOOT * self._spans)
        costs = _robust(hovers / sigmas)

        base = np.where(self._cut_foot, floor, self._bottoms * ranges)
        heights = np.maximum(self._tops * (ranges + self._behind) - base, 0.01)
        odd = np.log(heights / self._usual) / self._sigmas
        costs += np.where(self._cut_top, np.maximum(odd, 0), odd) ** 2

        rays = camera.rays(found.centres)
        per_range = 1 / np.maximum(np.linalg.norm(rays @ camera.level[:2].T, axis=1), 1e-3)
        logs, sigmas = seen_depths(found, cells, depth)
        depths = np.log((ranges + CAR_DEPTH * self.cars) * per_range)
        costs += _robust((depths - logs) / sigmas)

        costs += _robust(np.maximum(least - depths, 0) / ORDER_SIGMA)

        walls = cast((s for s in self._scene.surfaces if s.kind != "ground"), camera, found.centres)
        return np.asarray(costs + 1e3 * (ranges * per_range > walls.depths)).T

    def _least_depths(self, depth: Depth) -> Array:
        """(n,) the log depth behind what stands at each foot, if that is of another kind."""
        found, cells = self._found, self._cells
        rows = found.boxes[:, 3] + np.array([[-UNDER], [UNDER]]) * cells.step[1]
        at = np.stack(np.broadcast_arrays(found.centres[:, 0], rows), axis=-1)
        standing, labels, logs = (
            lookup(grid, at, cells.size) for grid in (depth.standing, cells.labels, depth.logs)
        )
        hides = standing & (labels != [REGIONS[name] for name in found.classes]) & ~self._cut_foot
        hides[0] &= found.classes == "tree"  # between legs or wheels, one sees what is behind
        behind = np.log(np.exp(logs) + CAR_WIDTH * (labels == Region.CAR))
        return np.asarray(np.where(hides, behind, -np.inf).max(axis=0))

    def corners(self, rows: Array, ranges: Array, share: float = 1.0) -> Array:
        """The footprints (m, 4, 2) of some rows (m,), with their nearest points at these ranges.

        A car is sized and shifted so that its outermost corners touch the sides of its box.
        """
        offsets, slopes, cut = self._offsets[rows], self.slopes[rows], self._cut_sides[rows]
        feet, cars = level_points(self.bearings[rows], 0.0, ranges)[:, :2], self.cars[rows]
        back = -offsets[..., 1].min(axis=1, keepdims=True)
        beside = offsets[:, None, :, 0] - slopes[..., None] * (offsets[..., 1] + back)[:, None]
        reaches = np.stack([beside[:, 0].min(axis=1), beside[:, 1].max(axis=1)], axis=1)
        edges = slopes * feet[:, 1:]
        scales = np.clip(np.diff(edges) / np.maximum(np.diff(reaches), 1e-3), *CAR_SCALES)
        scales[cut.any(axis=1) | self._cut_foot[rows] | ~cars] = 1
        weights = 1.001 - cut
        xs = np.average(edges - scales * reaches, axis=1, weights=weights, keepdims=True)
        centres = np.where(cars[:, None], np.hstack([xs, feet[:, 1:] + scales * back]), feet)
        return np.asarray(centres[:, None] + offsets * (share * scales)[..., None])

    def heights(self, ranges: Array, floors: Array) -> Array:
        """From the ground to each top, drawn toward the usual height as far as that is unsure."""
        seen = np.maximum(self._tops * (ranges + self._behind) - floors, 0.01)
        noise = self._foot_sigmas * ranges / self._usual
        odd = np.log(seen / self._usual) * self._sigmas**2 / (self._sigmas**2 + noise**2)
        limit = MOST_ODD * self._sigmas
        return np.asarray(self._usual * np.exp(np.clip(odd, -limit * ~self._cut_top, limit)))


def seen_depths(found: Detections, cells: Cells, depth: Depth) -> tuple[Array, Array]:
    """The median log depth (n,) over what each box shows of its class, and its error (n,)."""
    shares = (np.indices((5, 5)).reshape(2, -1).T + 0.5) / 5
    pixels = found.boxes[:, None, :2] + shares * found.sizes[:, None]
    labels, logs, sigmas, standing = (
        lookup(grid, pixels, cells.size)
        for grid in (cells.labels, depth.logs, depth.sigmas, depth.standing)
    )
    own = standing & (labels == np.array([[REGIONS[name]] for name in found.classes]))
    shown = own.any(axis=1)
    order = np.argsort(np.where(own, logs, np.inf), axis=1)
    middle = np.arange(len(found)), order[np.arange(len(found)), own.sum(axis=1) // 2]
    return logs[middle], np.where(shown, np.median(sigmas, axis=1), np.inf)


def _car_headings(
    scene: Reconstruction, cars: Detections, sights: Array, aspects: Array, cut: Array
) -> Array:
    """Along the street, square to it, or askew: as the parts, the box and the other cars suggest.

    `sights` are the cars' bearings, and `aspects` their boxes' widths over heights, or NaN. A box
    that the frame has `cut` may be narrower than its car.
    """
    ground, street = scene.site.ground, street_heading(scene)
    assert ground
    posed = cars.poses >= 0
    own = np.where(posed, car_poses(cars, scene.camera)[1], ground.heading)
    rivals = np.column_stack([np.full((len(cars), 2), (street, street + np.pi / 2)), own])
    turns = (rivals - own[:, None] + np.pi / 2) % np.pi - np.pi / 2
    costs = _robust(turns / np.where(posed, POSE_SIGMA, 2 * POSE_SIGMA)[:, None])
    seen = rivals - sights[:, None]
    widths = CAR_SIZE[0] * abs(np.sin(seen)) + CAR_SIZE[1] * abs(np.cos(seen))
    wider = np.nan_to_num(np.log(aspects[:, None] * CAR_SIZE[2] / widths))
    costs += _robust(wider / np.where(wider > 0, *ASPECT_SIGMAS)) * ((wider > 0) | ~cut[:, None])
    # Cars park alike, so each has a vote on the two ways.
    votes = np.exp((costs[:, :2].min(axis=1, keepdims=True) - costs[:, :2]) / 2)
    votes *= (cars.scores > 0.5)[:, None] / votes.sum(axis=1, keepdims=True)
    others = votes.sum(axis=0) - votes + OWN_VOTES
    costs[:, :2] -= 2 * np.log(others / others.sum(axis=1, keepdims=True))
    costs[:, 2] += ASKEW_COST
    return np.asarray(own + turns[np.arange(len(cars)), costs.argmin(axis=1)])


def _robust(misses: Array) -> Array:
    return cauchy(misses, TAIL)[0]

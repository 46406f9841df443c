"""The fitted walls and ground as surfaces with outlines, and the roofs above the walls."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import astuple, replace
from itertools import pairwise

import cv2
import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.forms import Form
from sceneshape.core.outlines import polygons
from sceneshape.derived.wedges import pixels_of, wedge
from sceneshape.estimation.cells import IN_FRONT, Cells
from sceneshape.estimation.lens import level_points
from sceneshape.estimation.roofs import Roof, find_roofs
from sceneshape.estimation.structure import FEWEST_POINTS, Structure, Wall
from sceneshape.maps import Evidence
from sceneshape.perception.percept import Region
from sceneshape.scene import Surface, SurfaceKind
from sceneshape.shape.curvature import NAMES, classify

MEASURED_DEG, INFERRED_DEG = 5.0, 12.0  # the largest normal sigmas that earn these names
CORNER_SHIFT = 0.012  # radians by which a corner may move, to where its two walls really meet
PARALLEL = np.radians(2.0)
ROOF_SIGMA_DEG, ROOF_DISTANCE_SIGMA = 15.0, 0.08
SMALLEST = 6  # cells in a piece of outline


def structure_surfaces(structure: Structure, cells: Cells) -> list[Surface]:
    """The ground, the walls and the roofs, numbered in that order."""
    camera, least = structure.camera, SMALLEST * cells.step.prod()
    solid, hidden = ~cells.mask(Region.SKY), cells.mask(*IN_FRONT)
    # Each region is traced a little into its neighbours, so that no crack opens between them.
    roofs = cells.outline(cells.mask(Region.ROOF) | (grown(cells.mask(Region.ROOF)) & hidden))
    seen = cells.outline(grown(cells.mask(Region.WALL)) & solid) - roofs
    behind = cells.outline(grown(hidden, 2) & solid | grown(cells.mask(Region.WALL), 3) & solid)

    above: list[MultiPolygon] = []
    outlines: dict[int, list[MultiPolygon]] = defaultdict(list)
    walls = _with_true_corners(structure)
    for wall, whole in zip(walls, _wholes(structure), strict=True):
        bearings = np.linspace(wall.start, wall.stop, 24)
        ranges = wall.ranges(bearings)
        rises = structure.ground.height(bearings, ranges) / ranges
        sector = wedge(camera, bearings, rises)
        sector = polygons(sector & structure.above if wall.raised else sector - structure.above)
        own = polygons(seen & sector, least)
        if not own.is_empty:
            foot = pixels_of(camera, level_points(bearings, rises))
            hull = shapely.multipoints(np.vstack([shapely.get_coordinates(own), foot])).convex_hull
            outlines[whole].append(own | polygons(polygons(hull & sector) & behind) - roofs)
        above.append(polygons(roofs & sector, least))
    found = [_roof_surface(roof, camera) for roof in find_roofs(walls, above, camera)]
    for whole, pieces in outlines.items():
        if not (own := polygons(shapely.union_all(pieces), least)).is_empty:
            found.append(_wall_surface(walls[whole], own, camera))

    built = shapely.union_all([surface.outline for surface in found])
    below = cells.outline(solid) - _above_horizon(structure)
    if cells.mask(Region.GROUND).any() and not (floor := polygons(below - built, least)).is_empty:
        found.append(_ground_surface(structure, floor, cells))
    order = ("ground", "wall", "roof")
    found.sort(key=lambda surface: (order.index(surface.kind), -surface.outline.area))
    return [replace(surface, id=number) for number, surface in enumerate(found)]


def grown(mask: Array, cells: int = 1) -> Array:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((3, 3)), iterations=cells) > 0)


def make_surface(
    kind: SurfaceKind, form: Form, outline: MultiPolygon, camera: Camera, sigma_deg: float
) -> Surface:
    """An assumed surface, not yet numbered, whose normal is the mean over its outline."""
    corners = shapely.get_coordinates(outline)
    samples = np.linspace(corners.min(axis=0), corners.max(axis=0), 9)[1:-1]
    normal = unit(form.intersect(camera.rays(samples))[1].mean(axis=0))
    return Surface(-1, kind, form, outline, normal, sigma_deg, Evidence.ASSUMED)


def _wholes(structure: Structure) -> Array:
    """For each wall, the wall that it is part of: one that passes behind a porch is one wall."""
    walls = structure.walls
    wholes, strengths = np.arange(len(walls)), np.array([len(wall.support) for wall in walls])
    for corner in structure.corners:
        left, right = walls[corner.left], walls[corner.right]
        flush = abs(left.azimuth - right.azimuth) < PARALLEL and not left.bend and not right.bend
        if flush and left.raised != right.raised:
            weaker, stronger = sorted(
                wholes[[corner.left, corner.right]], key=strengths.__getitem__
            )
            wholes[wholes == weaker] = stronger
    return wholes


def _with_true_corners(structure: Structure) -> list[Wall]:
    moved = list(structure.walls)
    for left, right, _ in map(astuple, structure.corners):
        first, second = moved[left], moved[right]
        if (
            first.raised
            or second.raised
            or any(w.raised and first.stop in (w.start, w.stop) for w in moved)
        ):
            continue  # the border of `structure.above` runs here
        reach = min(CORNER_SHIFT, (first.stop - first.start) / 3, (second.stop - second.start) / 3)
        bearings = second.start + np.array([-reach, reach])
        before, after = np.log(first.ranges(bearings) / second.ranges(bearings))
        if before * after < 0:
            corner = bearings[0] + 2 * reach * before / (before - after)
            moved[left], moved[right] = replace(first, stop=corner), replace(second, start=corner)
    return moved


def _wall_surface(wall: Wall, outline: MultiPolygon, camera: Camera) -> Surface:
    sigma = wall.normal_sigma_deg
    measured = sigma <= MEASURED_DEG and len(wall.support) >= FEWEST_POINTS
    guessed = Evidence.INFERRED if sigma <= INFERRED_DEG else Evidence.ASSUMED
    if camera.focal_source == "assumed" and sigma > MEASURED_DEG:
        guessed = Evidence.ASSUMED
    hull = shapely.multipoints(wall.support).convex_hull.buffer(0.01 * camera.width, quad_segs=1)
    return replace(
        make_surface("wall", wall.form(camera), outline, camera, sigma),
        evidence=Evidence.MEASURED if measured else guessed,
        support=polygons(hull & outline) if measured else MultiPolygon(),
        distance_sigma=wall.distance_sigma,
        shape=NAMES[classify(wall.bend, 0.0, 0.0)],
    )


def _roof_surface(roof: Roof, camera: Camera) -> Surface:
    sigma = max(ROOF_SIGMA_DEG, roof.wall.normal_sigma_deg)
    return replace(
        make_surface("roof", roof.plane(camera), roof.outline, camera, sigma),
        evidence=Evidence.INFERRED if roof.slope else Evidence.ASSUMED,
        distance_sigma=float(np.hypot(roof.wall.distance_sigma, ROOF_DISTANCE_SIGMA)),
    )


def _above_horizon(structure: Structure) -> shapely.Geometry:
    """The pixels whose rays pass over the ground."""
    quarters = np.linspace(-np.pi, np.pi, 5)
    spans = [np.linspace(first - 0.01, last + 0.01, 24) for first, last in pairwise(quarters)]
    looks_down = structure.camera.pitch_deg < -30 or structure.camera.pitch_deg > 30
    spans = spans if looks_down else spans[1:3]
    return shapely.union_all(
        [wedge(structure.camera, s, structure.ground.horizon(s)) for s in spans]
    )


def _ground_surface(structure: Structure, outline: MultiPolygon, cells: Cells) -> Surface:
    camera, ground, sigma = structure.camera, structure.ground, structure.ground_sigma_deg
    measured = structure.ground_measured and sigma <= MEASURED_DEG
    seen = cells.outline(cells.mask(Region.GROUND))
    return replace(
        make_surface("ground", ground.form(camera), outline, camera, sigma),
        evidence=Evidence.MEASURED if measured else Evidence.ASSUMED,
        support=polygons(seen & outline) if measured else MultiPolygon(),
        distance_sigma=structure.height_sigma,
        shape=NAMES[classify(-ground.curve, 0.0, 0.0)],
        gradient_percent=100 * float(ground.slope(ground.heading, ground.reach / 4)),
    )

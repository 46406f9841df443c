"""Textures of objects of no known class, and the surfaces that they lie on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import Extrusion, Form, Plane
from sceneshape.core.outlines import polygons
from sceneshape.derived.rays import Hits, cast
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.things import thing_of
from sceneshape.estimation.repeats.sheets import (
    LEAST_ELEMENTS,
    Fit,
    fit_elements,
    group_elements,
)
from sceneshape.estimation.things.objects import Placed, flat_sizes
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject, Texture
from sceneshape.perception.frames import frames_of_boxes, frames_of_parts
from sceneshape.perception.repeats.matching import POSSIBLE

SURE = 0.5  # the score from which an object is accepted alone
ALIGNED_SHARE = 0.35  # of the whole elements: with fewer aligned ones, only the boxes are used
AMPLE = 100  # aligned elements that are enough in any case
MEASURED_DEG = 9.0  # a normal that is less certain is no measurement
SAME_DEG = 1.5  # normals that differ by this, and by their errors, are those of one surface
MOST = 0.6  # the share of a texture that must lie over a surface to belong to it
ASSUMED_DEPTH = 10.0  # metres, where nothing lies behind
BORROWED_SIGMA, ASSUMED_SIGMA = 0.3, 1.0  # of a distance taken from what lies behind, and of that
LOW = 0.5  # of its width: a copy that looks lower than this is taken to lie flat
ARC_POINTS = 49
MAX_BEARING_DEG = 85.0  # to either side, about a cylinder's axis: the limit of an `Extrusion`


@dataclass(frozen=True, eq=False)
class _Group:
    """The elements of one texture."""

    rows: Array  # of the detections
    host: Surface
    stands: bool  # on it, or else they lie in it


def place_repeats(found: Detections, scene: Reconstruction) -> Placed:
    """Objects of unknown classes, their textures, and new surfaces under them.

    A texture joins the wall, roof or ground behind it if its own fit agrees with that. Otherwise
    it gets a surface of the kind ``other``, as far away as what lies behind it allows. A fit that
    measures nothing never overrules the scene. `found` has been through `aligned`.
    """
    if not len(found):
        return Placed()
    ids, groups = count(scene.site.next_surface_id), []
    for name in dict.fromkeys(found.classes.tolist()):
        rows = np.flatnonzero((found.classes == name) & (found.scores >= POSSIBLE))
        groups += [replace(g, rows=rows[g.rows]) for g in _groups(found[rows], scene, ids)]
    textures = tuple(
        Texture(id, str(found.classes[group.rows[0]]), group.host.id)
        for id, group in enumerate(groups, len(scene.textures))
    )
    objects = _objects(found, scene, dict(zip(textures, groups, strict=True)))
    things = (
        thing_of(id, seen, scene.view)
        for id, seen in enumerate(objects, len(scene.objects))
        if seen.geometry
    )
    new = (group.host for group in groups if group.host not in scene.surfaces)
    return Placed(objects, textures, tuple(things), tuple(new))


def _groups(found: Detections, scene: Reconstruction, ids: Iterator[int]) -> Iterator[_Group]:
    """The textures of one class. New surfaces take the next `ids`."""
    rows, frames, exact = measurable(found, scene.photo.size)
    free, behind = np.ones(len(found), bool), _behind(scene, found.centres)
    for own, fit in group_elements(frames, scene.camera, lambda at: _guess(scene, at), exact):
        fitted = found[rows[own]]
        if fit.inliers.sum() < LEAST_ELEMENTS:
            continue
        gap = _spacing(fitted[fit.inliers])
        support = _cover(fitted[fit.inliers], gap)
        members = free & shapely.dwithin(support, shapely.points(found.centres), gap)
        members[np.delete(rows, own)] = False
        if members.sum() < 2:
            continue
        feet, ground, stands = fitted.feet, None, _stands(fit, fitted)
        if stands and _behind(scene, feet).on_ground.mean() >= MOST:
            standing = fit_elements(frames[own], scene.camera, _guess(scene, feet), exact)
            ground = _host(scene, standing, feet)
        host = ground or _host(scene, fit, fitted.centres)
        backed = members & (behind.surfaces >= 0)
        if host is None and not _measures(fit) and backed.sum() > MOST * members.sum():
            # The elements know no better than the scene: they are sorted by what they lie over.
            for id in np.unique(behind.surfaces[backed]):
                over = np.flatnonzero(members & (behind.surfaces == id))
                if len(over) > 1:
                    yield _Group(over, scene.surface(id), stands and behind.on_ground[over[0]])
                    free[over] = False
            continue
        if host is None:
            same = np.array_equal(np.flatnonzero(members), rows[own][fit.inliers])
            cover = support if same else _cover(found[members], gap)
            host = _new_surface(next(ids), scene, fit, cover, support)
        yield _Group(np.flatnonzero(members), host, ground is not None)
        free &= ~members


def _objects(
    found: Detections, scene: Reconstruction, groups: dict[Texture, _Group]
) -> tuple[SceneObject, ...]:
    """One with no texture stands on the ground if its foot is there, or lies on what is behind."""
    camera, stands = scene.camera, _behind(scene, found.feet).on_ground
    for group in groups.values():
        stands[group.rows] = group.stands
    pixels = np.where(stands[:, None], found.feet, found.centres)
    hits, rays, textures = _behind(scene, pixels), camera.rays(pixels), np.full(len(found), -1)
    hosts, depths = hits.surfaces, np.nan_to_num(hits.depths, nan=ASSUMED_DEPTH)
    normals = np.where(hosts[:, None] < 0, [0, 0, -1.0], hits.normals)
    for texture, group in groups.items():
        textures[group.rows], hosts[group.rows] = texture.id, group.host.id
        depths[group.rows], normals[group.rows] = group.host.geometry.intersect(rays[group.rows])
    upright = -unit(1.1 * rays - np.outer(rays @ camera.up, camera.up))  # never edge-on from above
    positions, normals = rays * depths[:, None], np.where(stands[:, None], upright, normals)
    sizes = flat_sizes(found, positions, normals, camera)

    def placed(i: int) -> SceneObject:
        texture, host = (None if id < 0 else int(id) for id in (textures[i], hosts[i]))
        seen = SceneObject(
            str(found.classes[i]), found.boxes[i], float(found.scores[i]),
            texture is not None or bool(found.scores[i] >= SURE), texture, int(found.poses[i]),
            found.parts[i], positions[i], normals[i], sizes[i], host,
        )  # fmt: skip
        if not (seen.accepted and stands[i]):
            return seen
        rounding = 0.3 * float(np.min(seen.box[2:] - seen.box[:2]))
        outline = polygons(shapely.box(*seen.box).buffer(-rounding).buffer(rounding, quad_segs=3))
        return replace(seen, geometry=Plane.through(seen.position, seen.normal), outline=outline)

    return tuple(map(placed, range(len(found))))


def _behind(scene: Reconstruction, pixels: Array) -> Hits:
    return cast(scene.surfaces, scene.camera, pixels)


def _main(hits: Hits) -> Array:
    """Which rays meet the surface that most of them meet, if there is one."""
    ids, counts = np.unique_counts(hits.surfaces)
    main = hits.surfaces == ids[counts.argmax()]
    return np.asarray(main & (hits.surfaces >= 0) & (main.mean() >= MOST))


def _guess(scene: Reconstruction, pixels: Array) -> Array:
    """The likeliest normal at pixels: that of what is there, else an upright one."""
    behind, camera = _behind(scene, pixels), scene.camera
    if (main := _main(behind)).any():
        return unit(behind.normals[main].mean(axis=0))
    ray = camera.rays(pixels.mean(axis=0))
    return -unit(ray - (ray @ camera.up) * camera.up)


def measurable(found: Detections, size: tuple[int, int]) -> tuple[Array, Array, bool]:
    """The rows to fit a surface to, their frames, and whether those are aligned or mere boxes."""
    clearance = np.minimum(found.boxes[:, :2], size - found.boxes[:, 2:]).min(axis=1)
    whole = np.flatnonzero((clearance > 1) & (found.sizes.min(axis=1) > 0))
    copied = whole[found.poses[whole] == 0]
    if len(copied) >= max(min(ALIGNED_SHARE * len(whole), AMPLE), LEAST_ELEMENTS):
        return copied, frames_of_parts(found.parts[copied]), True
    return whole, frames_of_boxes(found.boxes[whole]), False


def _measures(fit: Fit) -> bool:
    return bool(np.degrees(fit.sigma_rad) < MEASURED_DEG)


def _stands(fit: Fit, found: Detections) -> bool:
    """Whether the elements would stand on the ground, unlike marks that are painted on it."""
    width, height = np.median(found.sizes, axis=0)
    return fit.solid and (fit.stance == "loose" or height > LOW * width)


def _sigma_deg(fit: Fit, camera: Camera, normals: Array) -> float:
    """The fit's error with the focal length's: the tangent of a slant is proportional to that."""
    swing = np.sqrt(np.mean(normals[:, 2] ** 2 * (1 - normals[:, 2] ** 2).clip(0)))
    return float(np.degrees(np.hypot(fit.sigma_rad, swing * camera.focal_sigma)))


def _host(scene: Reconstruction, fit: Fit, pixels: Array) -> Surface | None:
    """The surface at most of the pixels, if the fit agrees with it and knows no better."""
    behind = _behind(scene, pixels)
    if not (over := _main(behind)).any():
        return None
    surface = scene.surface(behind.surfaces[over][0])
    normals = fit.sheet.intersect(scene.camera.rays(pixels[over]))[1]
    angle = np.degrees(np.arccos(np.vecdot(normals, behind.normals[over]).clip(-1, 1))).mean()
    sigma = np.degrees(fit.sigma_rad)
    better = _measures(fit) and surface.evidence != Evidence.MEASURED and not fit.solid
    return None if better or angle > np.hypot(SAME_DEG, 2.5 * sigma) else surface


def _spacing(found: Detections) -> float:
    """The pixels between neighbours, where they lie furthest apart."""
    distances = np.linalg.norm(found.centres[:, None] - found.centres, axis=2)
    return float(
        max(np.quantile(np.sort(distances, axis=1)[:, 2], 0.8), np.median(found.sizes) / 2)
    )


def _cover(found: Detections, gap: float) -> shapely.Geometry:
    """The elements and the gaps between them."""
    union = shapely.union_all(shapely.convex_hull(shapely.multipoints(found.parts)))
    closed = union.buffer(1.5 * gap, quad_segs=2).buffer(-1.4 * gap, quad_segs=2)
    return shapely.union(closed, union).simplify(1.0)


def _new_surface(
    id: int, scene: Reconstruction, fit: Fit, cover: shapely.Geometry, support: shapely.Geometry
) -> Surface:
    camera = scene.camera
    frame = shapely.box(0, 0, camera.width, camera.height)
    outline = polygons(cover & frame)
    border = shapely.get_coordinates(shapely.segmentize(outline, np.sqrt(outline.area) / 8))
    rays = camera.rays(border)
    form: Form = _arc(fit, rays) if fit.curved else Plane.through(fit.sheet.point, fit.sheet.normal)
    depths, normals = form.intersect(rays)
    room = _behind(scene, border).depths / depths
    borrowed = bool(np.isfinite(room).any())
    form = form.scaled(0.99 * float(np.nanquantile(room, 0.05)) if borrowed else ASSUMED_DEPTH)
    sigma = _sigma_deg(fit, camera, normals)
    measured = _measures(fit)
    shape = "flat" if not fit.curved else "ridge" if fit.sheet.curvature[0] > 0 else "valley"
    return Surface(
        id, "other", form, outline, unit(normals.mean(axis=0)), sigma,
        Evidence.MEASURED if measured else Evidence.ASSUMED,
        polygons(support & outline) if measured else MultiPolygon(),
        BORROWED_SIGMA if borrowed else ASSUMED_SIGMA, shape,
    )  # fmt: skip


def _arc(fit: Fit, rays: Array) -> Extrusion:
    """The part of a fitted cylinder that rays (N, 3) meet, in even steps of its normal."""
    sheet = fit.sheet
    aside = np.cross(sheet.axis, sheet.normal)
    normals = sheet.intersect(rays)[1]
    turns = np.arctan2(normals @ aside, normals @ sheet.normal)
    turns = np.linspace(turns.min(), turns.max(), ARC_POINTS)[:, None]
    normals = np.cos(turns) * sheet.normal + np.sin(turns) * aside
    points = sheet.point + (normals - sheet.normal) / sheet.curvature
    across = unit(points - np.outer(points @ sheet.axis, sheet.axis))
    seen = np.vecdot(normals, across) < -0.02
    seen &= across @ across[ARC_POINTS // 2] > np.cos(np.radians(MAX_BEARING_DEG))
    return Extrusion(
        sheet.axis, points[seen] if seen.sum() > 1 else sheet.point + np.outer([0, 1e-2], aside)
    )

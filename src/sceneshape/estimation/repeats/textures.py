"""Textures of objects of no known class, and the surfaces that they lie on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Extrusion, Form, Plane
from sceneshape.core.outlines import polygons
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.repeats.sheets import (
    EXPLAINED,
    LEAST_ELEMENTS,
    MARGIN,
    Fit,
    fit_elements,
    group_elements,
)
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject, Texture
from sceneshape.perception.frames import frames_of_boxes, frames_of_parts
from sceneshape.perception.repeats.matching import aligned

SURE, POSSIBLE = 0.5, 0.3  # scores from which an object is accepted alone, and in a texture
ALIGNED_SHARE = 0.35  # of the whole elements: with fewer aligned ones, only the boxes are used
AMPLE = 100  # aligned elements that are enough in any case
MEASURED_DEG = 9.0  # a normal that is less certain is no measurement
SAME_DEG = 1.5  # normals that differ by this, and by their errors, are those of one surface
MOST = 0.6  # the share of a texture that must lie over a surface to belong to it
ASSUMED_DEPTH = 10.0  # metres, where nothing lies behind
BORROWED_SIGMA, ASSUMED_SIGMA = 0.3, 1.0  # of a distance taken from what lies behind, and of that
LOW = 0.5  # of its width: a copy that looks lower than this is taken to lie flat
LEAST_FOR_FOCAL = 12  # copies
LENS_STEPS = (0.45, 0.25, 0.12)  # between the logarithms of the focal lengths that are compared
FOCAL_FLOOR = 0.03  # of the focal length: the affine model is no better
MAP_SIDE = 200
ARC_POINTS = 49
MAX_BEARING_DEG = 85.0  # to either side, about a cylinder's axis: the limit of an `Extrusion`


@dataclass(frozen=True, eq=False)
class _Behind:
    """What the walls, roofs and ground show at some pixels."""

    surfaces: Array  # (N,) their ids; -1 for none
    depths: Array  # (N,) NaN for none
    normals: Array  # (N, 3)

    @property
    def main(self) -> int | None:
        """The surface that most of them show, if one does."""
        ids, counts = np.unique(self.surfaces, return_counts=True)
        best = counts.argmax()
        return int(ids[best]) if ids[best] >= 0 and counts[best] >= MOST * counts.sum() else None


class _Background:
    def __init__(self, scene: Reconstruction) -> None:
        built = tuple(surface for surface in scene.site.free_surfaces if surface.kind != "other")
        self.scene = scene.updated(objects=(), free_surfaces=built)
        self._maps = self.scene.maps_at(*scene.fitted_size(MAP_SIDE))
        self._ids = np.array(
            [*(part.id for part in self.scene.parts if isinstance(part, Surface)), -1]
        )

    def at(self, pixels: Array) -> _Behind:
        size = np.array(self._maps.owner.shape[::-1])
        x, y = (pixels * size / self.scene.photo.size).astype(int).clip(0, size - 1).T
        ids, rays = self._ids[self._maps.owner[y, x]], self.scene.camera.rays(pixels)
        depths, normals = np.full(len(ids), np.nan), np.zeros((len(ids), 3))
        for id in np.unique(ids[ids >= 0]):
            depths[ids == id], normals[ids == id] = self.scene.surface(id).geometry.intersect(
                rays[ids == id]
            )
        return _Behind(ids, np.where(depths < FAR, depths, np.nan), normals)

    def guess(self, pixels: Array) -> Array:
        """The likeliest normal at pixels: that of what is there, else an upright one."""
        behind, camera = self.at(pixels), self.scene.camera
        if behind.main is not None:
            return unit(behind.normals[behind.surfaces == behind.main].mean(axis=0))
        ray = camera.rays(pixels.mean(axis=0))
        return -unit(ray - (ray @ camera.up) * camera.up)

    def is_ground(self, id: int | None) -> bool:
        return id is not None and self.scene.surface(id).kind == "ground"


def add_free_textures(scene: Reconstruction, detections: Detections) -> Reconstruction:
    """The scene with objects of unknown classes, their textures and the surfaces under them.

    A texture joins the wall, roof or ground behind it if its own fit agrees with that. Otherwise
    it gets a surface of the kind ``other``, as far away as what lies behind it allows. A fit that
    measures nothing never overrules the scene.
    """
    if not len(detections):
        return scene
    background = _Background(scene)
    unlisted = ~np.isin(detections.classes, scene.candidates.classes)
    scene = scene.updated(candidates=scene.candidates + detections[unlisted])
    for name in dict.fromkeys(detections.classes.tolist()):
        found = detections[detections.classes == name]
        likely = found.scores >= POSSIBLE
        scene = _add_class(scene, background, aligned(scene.photo, found[likely]))
        scene = scene.updated(objects=(*scene.objects, *_lone(background, found[~likely])))
    return scene


def focal_of_copies(found: Detections, size: tuple[int, int]) -> tuple[float, float] | None:
    """The focal length in pixels and its error as a share, if aligned copies determine it.

    Those round a cylinder do, and those that lie turned on a plane. Upright ones on a plane do not.
    """
    _, frames, exact = _measurable(found, size)
    if not exact or len(frames) < LEAST_FOR_FOCAL:
        return None

    def fit(lens: float) -> Fit:
        camera = Camera.from_angles(*size, max(size) * np.exp(lens))
        return fit_elements(frames[:AMPLE], camera, np.array([0, 0, -1.0]), aligned=True)

    lens = 0.0  # the logarithm of the focal length over the long side
    for step in LENS_STEPS:
        shorter, middle, longer = (fit(lens + offset) for offset in (-step, 0, step))
        bend = (shorter.cost + longer.cost - 2 * middle.cost) / step**2
        slope = (longer.cost - shorter.cost) / (2 * step)
        if max(abs(slope) * step, bend * step**2) < MARGIN:
            return None
        lens -= float(np.clip(slope / max(bend, 1e-9), -1.5 * step, 1.5 * step))
    if bend <= 0 or abs(slope / bend) > step or middle.scatter > EXPLAINED:
        return None
    return float(max(size) * np.exp(lens)), float(np.hypot(np.sqrt(2 / bend), FOCAL_FLOOR))


def _add_class(scene: Reconstruction, background: _Background, found: Detections) -> Reconstruction:
    rows, frames, exact = _measurable(found, scene.photo.size)
    free = np.ones(len(found), bool)
    for own, fit in group_elements(frames, scene.camera, background.guess, exact):
        fitted = found[rows[own]]
        if fit.inliers.sum() < LEAST_ELEMENTS:
            continue
        gap = _spacing(fitted[fit.inliers])
        support = _cover(fitted[fit.inliers], gap)
        members = free & shapely.dwithin(support, shapely.points(found.centres), gap)
        members[np.delete(rows, own)] = False
        if members.sum() < 2:
            continue
        feet, ground = _feet(fitted), None
        if _stands(fit, fitted) and background.is_ground(background.at(feet).main):
            standing = fit_elements(frames[own], scene.camera, background.guess(feet), exact)
            ground = _host(background, standing, feet)
        host = ground or _host(background, fit, fitted.centres)
        behind = background.at(found.centres).surfaces
        if host is None and not _measures(fit) and (behind[members] >= 0).mean() > MOST:
            # The elements know no better than the scene: they are sorted by what they lie over.
            for id, count in zip(*np.unique_counts(behind[members & (behind >= 0)]), strict=True):
                if count > 1:
                    over = members & (behind == id)
                    stands = _stands(fit, fitted) and background.is_ground(id)
                    scene = _with_texture(scene, found[over], scene.surface(id), stands)
                    free &= ~over
            continue
        if host is None:
            id = scene.site.next_surface_id
            host = _new_surface(id, background, fit, _cover(found[members], gap), support)
            scene = scene.updated(
                free_surfaces=(*_uncovered(scene.site.free_surfaces, host.outline), host)
            )
        scene = _with_texture(scene, found[members], host, stands=ground is not None)
        free &= ~members
    return scene.updated(objects=(*scene.objects, *_lone(background, found[free])))


def _measurable(found: Detections, size: tuple[int, int]) -> tuple[Array, Array, bool]:
    """The rows to fit a surface to, their frames, and whether those are aligned or mere boxes."""
    clearance = np.minimum(found.boxes[:, :2], size - found.boxes[:, 2:]).min(axis=1)
    whole = np.flatnonzero((clearance > 1) & (found.sizes.min(axis=1) > 0))
    copied = whole[found.poses[whole] == 0]
    if len(copied) >= max(min(ALIGNED_SHARE * len(whole), AMPLE), LEAST_ELEMENTS):
        return copied, frames_of_parts(found.parts[copied]), True
    return whole, frames_of_boxes(found.boxes[whole]), False


def _with_texture(
    scene: Reconstruction, members: Detections, host: Surface, stands: bool
) -> Reconstruction:
    id = max((texture.id for texture in scene.textures), default=-1) + 1
    placed = [
        _placed(scene.camera, members[[row]], host.geometry, stands, host.id, id)
        for row in range(len(members))
    ]
    texture = Texture(id, str(members.classes[0]), host.id)
    return scene.updated(objects=(*scene.objects, *placed), textures=(*scene.textures, texture))


def _measures(fit: Fit) -> bool:
    return bool(np.degrees(fit.sigma_rad) < MEASURED_DEG)


def _stands(fit: Fit, found: Detections) -> bool:
    """Whether the elements would stand on the ground, unlike marks that are painted on it."""
    width, height = np.median(found.sizes, axis=0)
    return fit.solid and (fit.stance == "loose" or height > LOW * width)


def _feet(found: Detections) -> Array:
    return np.stack([found.centres[:, 0], found.boxes[:, 3]], axis=1)


def _sigma_deg(fit: Fit, camera: Camera, normals: Array) -> float:
    """The fit's error with the focal length's: the tangent of a slant is proportional to that."""
    swing = np.sqrt(np.mean(normals[:, 2] ** 2 * (1 - normals[:, 2] ** 2).clip(0)))
    return float(np.degrees(np.hypot(fit.sigma_rad, swing * camera.focal_sigma)))


def _host(background: _Background, fit: Fit, pixels: Array) -> Surface | None:
    """The surface at most of the pixels, if the fit agrees with it and knows no better."""
    behind = background.at(pixels)
    if behind.main is None:
        return None
    surface, over = background.scene.surface(behind.main), behind.surfaces == behind.main
    normals = fit.sheet.intersect(background.scene.camera.rays(pixels[over]))[1]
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
    closed = union.buffer(1.5 * gap, quad_segs=4).buffer(-1.4 * gap, quad_segs=4)
    return shapely.union(closed, union).simplify(1.0)


def _uncovered(surfaces: tuple[Surface, ...], outline: MultiPolygon) -> list[Surface]:
    """The surfaces, with the guessed ones that stand free giving way to an outline."""
    return [
        replace(surface, outline=polygons(surface.outline - outline))
        if surface.kind == "other" and surface.evidence != Evidence.MEASURED
        else surface
        for surface in surfaces
    ]


def _new_surface(
    id: int, background: _Background, fit: Fit, cover: shapely.Geometry, support: shapely.Geometry
) -> Surface:
    camera = background.scene.camera
    frame = shapely.box(0, 0, camera.width, camera.height)
    outline = polygons(cover & frame)
    border = shapely.get_coordinates(shapely.segmentize(outline, np.sqrt(outline.area) / 8))
    rays = camera.rays(border)
    form: Form = _arc(fit, rays) if fit.curved else Plane.through(fit.sheet.point, fit.sheet.normal)
    depths, normals = form.intersect(rays)
    room = background.at(border).depths / depths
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


def _lone(background: _Background, found: Detections) -> list[SceneObject]:
    """Objects with no texture: on the ground if their feet are, else on what lies behind them."""
    scene, placed = background.scene, []
    beneath, behind = background.at(_feet(found)), background.at(found.centres)
    for row in range(len(found)):
        stands = beneath.surfaces[row] >= 0 and background.is_ground(int(beneath.surfaces[row]))
        id = int((beneath if stands else behind).surfaces[row])
        form = (
            scene.surface(id).geometry if id >= 0 else Plane(np.array([0, 0, -1.0]), ASSUMED_DEPTH)
        )
        placed.append(
            _placed(scene.camera, found[[row]], form, bool(stands), id if id >= 0 else None, None)
        )
    return placed


def _placed(
    camera: Camera,
    one: Detections,
    form: Form,
    stands: bool,
    surface: int | None,
    texture: int | None,
) -> SceneObject:
    """An object that lies in a form, or stands on it and faces the camera."""
    ray = camera.rays((_feet(one) if stands else one.centres)[0])
    depth, normal = form.intersect(ray)
    position, box, score = depth * ray, one.boxes[0], float(one.scores[0])
    if stands:
        normal = -unit(ray - (ray @ camera.up) * camera.up + 0.1 * ray)
    own = Plane.through(position, normal)
    rays = camera.rays(one.parts[0, 1::2])
    top, right, bottom, left = rays * own.intersect(rays)[0][:, None]
    size = np.linalg.norm([right - left, bottom - top], axis=1)
    accepted = texture is not None or score >= SURE
    placed = SceneObject(
        str(one.classes[0]), box, score, accepted, texture, int(one.poses[0]), one.parts[0],
        position, np.array(normal), size, surface,
    )  # fmt: skip
    if not (accepted and stands):
        return placed
    rounding = 0.3 * float(one.sizes.min())
    outline = shapely.box(*box).buffer(-rounding).buffer(rounding, quad_segs=3)
    return replace(placed, geometry=own, outline=polygons(outline))

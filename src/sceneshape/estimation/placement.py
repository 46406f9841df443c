"""Each detection's place in the scene: on the wall behind it, or standing on the ground."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import ON_GROUND, Detections, Labelling
from sceneshape.core.forms import Extrusion, Form, Plane
from sceneshape.core.outlines import polygons, trace
from sceneshape.core.sizes import HEIGHTS
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.surfaces import ground_form
from sceneshape.derived.world import main_wall
from sceneshape.estimation.arcs import wrapped
from sceneshape.estimation.cells import Cells, grown
from sceneshape.estimation.elements import CAR_SIZE, car_offsets, car_poses
from sceneshape.estimation.ground import FARTHEST
from sceneshape.estimation.lens import Lens, level_points
from sceneshape.estimation.spans import on_open_ground, standing_spans
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject, Texture
from sceneshape.perception.percept import Region

REGIONS = {"car": Region.CAR, "person": Region.PERSON, "tree": Region.VEGETATION}
FOOT_NOISE = 0.004  # radians by which a foot is off the fitted ground
CUT_OFF = 0.8  # of the ground's range at the frame's edge, for what stands below the frame
CLEARANCE = 0.95  # of the range of the wall behind
LEAST_COVER = 0.2  # of its box: with less of its region, a car or a person is drawn as an ellipse
PARKED_WITHIN = np.radians(25)  # the error of a heading from the detected parts
NEAREST_CORNER = 1.0  # metres of depth
USUAL_DEPTH = 20.0  # metres, for what lies on nothing


def place_objects(
    labelling: Labelling, scene: Reconstruction, cells: Cells
) -> tuple[list[SceneObject], list[Texture]]:
    """An object for each detection, in their order, and their textures: one to a surface."""
    found, camera, surfaces = labelling.detections, scene.camera, list(scene.surfaces)
    hosts, positions, normals = _on_surfaces(found.centres, surfaces, camera)
    sizes = _sizes_on(found, positions, normals, camera)
    forms: dict[int, Form] = {}
    rows = np.flatnonzero(np.isin(found.classes, ON_GROUND))
    if len(rows):
        upright = np.isin(hosts[rows], [s.id for s in surfaces if s.kind != "ground"])
        limits = np.linalg.norm(positions[rows] @ camera.level[:2].T, axis=1)
        stood = _stand(found[rows], np.where(upright, CLEARANCE * limits, np.inf), scene, cells)
        positions[rows], normals[rows], sizes[rows], plans = stood
        hosts[rows] = next((s.id for s in surfaces if s.kind == "ground"), -1)
        for row, plan in zip(rows.tolist(), plans, strict=True):
            if labelling.accepted[row]:
                flat = Plane.through(positions[row], normals[row])
                forms[row] = _sides(plan, camera) if found.classes[row] == "car" else flat

    groups = list(zip(labelling.textures.tolist(), hosts.tolist(), strict=True))
    keys, firsts, counts = np.unique(np.reshape(groups, (-1, 2)), True, False, True, axis=0)
    kept = (keys[:, 0] >= 0) & (counts > 1)
    numbers = {tuple(key): number for number, key in enumerate(keys[kept].tolist())}
    surface_ids = [None if host < 0 else host for host in hosts.tolist()]
    textures = [
        Texture(n, str(found.classes[i]), surface_ids[i]) for n, i in enumerate(firsts[kept])
    ]
    objects = [
        SceneObject(
            str(found.classes[i]),
            found.boxes[i],
            float(found.scores[i]),
            bool(labelling.accepted[i]),
            numbers.get(groups[i]),
            int(found.poses[i]),
            found.parts[i],
            positions[i],
            normals[i],
            sizes[i],
            surface_ids[i],
            outline=NOWHERE,
        )
        for i in range(len(found))
    ]
    for row, form in forms.items():
        if not (outline := _outline(objects[row], cells)).is_empty:
            objects[row] = replace(objects[row], geometry=form, outline=outline)
    return objects, textures


NOWHERE = shapely.MultiPolygon()


def _on_surfaces(
    pixels: Array, surfaces: list[Surface], camera: Camera
) -> tuple[Array, Array, Array]:
    """The surface (n,) at each pixel or -1, and the point (n, 3) and normal (n, 3) there."""
    rays = camera.rays(pixels)
    hosts, depths, normals = np.full(len(rays), -1), np.full(len(rays), USUAL_DEPTH), -unit(rays)
    for surface in surfaces:
        inside = shapely.contains_xy(surface.outline, pixels)
        hosts[inside] = surface.id
        depths[inside], normals[inside] = surface.geometry.intersect(rays[inside])
    return hosts, rays * depths[:, None], normals


def _sizes_on(found: Detections, positions: Array, normals: Array, camera: Camera) -> Array:
    """The widths and heights (n, 2) of flat things, measured between their sides' midpoints."""
    rays = camera.rays(found.parts[:, 1::2])
    slants = np.minimum(np.einsum("nki,ni->nk", rays, normals), -0.02)
    points = rays * (np.einsum("ni,ni->n", positions, normals)[:, None] / slants)[..., None]
    return np.asarray(np.linalg.norm(points[:, [1, 0]] - points[:, [3, 2]], axis=-1))


def _stand(
    found: Detections, limits: Array, scene: Reconstruction, cells: Cells
) -> tuple[Array, Array, Array, Array]:
    """Feet (n, 3), normals (n, 3), sizes (n, 2) and, for cars, corners in plan (n, 4, 3).

    An object's range weighs where its foot meets the ground against how large it looks.
    """
    camera, lens, ground = scene.camera, Lens(scene.camera), scene.site.ground
    assert ground, "a fitted site has a ground"
    spans = standing_spans(found)
    by_size, by_foot = spans.ranges(lens), ground_ranges(scene, spans.bottoms)
    size_variance = np.array([HEIGHTS[name].sigma for name in found.classes]) ** 2
    foot_variance = (FOOT_NOISE * by_foot / -ground.origin[2]) ** 2 + 0.03**2
    trust = on_open_ground(found, cells) * size_variance / (size_variance + foot_variance)
    ranges = np.minimum(by_foot**trust * by_size ** (1 - trust), by_foot / (1 - 0.5 * trust))
    cut = found.boxes[:, 3] > camera.height - cells.step[1]
    ranges = np.minimum(np.where(cut, np.minimum(by_size, CUT_OFF * by_foot), ranges), limits)

    bearings, rises = lens.polar(spans.bottoms)
    feet = level_points(bearings, rises, ranges)
    normals = -level_points(bearings, 0 * rises)
    depths = feet @ camera.level[:, 2]
    heights = spans.metres * ranges / by_size
    sizes = np.stack([found.sizes[:, 0] * depths / camera.focal, heights], axis=1)

    cars = np.flatnonzero(found.classes == "car")
    centres, headings = car_poses(found[cars], camera)
    # A box alone has no pose: such a car is taken to run along the street.
    posed = found.poses[cars] >= 0
    headings = _parked(np.where(posed, headings, ground.heading), scene)
    centres = np.where(posed[:, None], centres, feet[cars] - normals[cars] * CAR_SIZE[1])
    corners = centres[:, None] + car_offsets(headings)[:, :4]
    nearest = (corners @ camera.level[:, 2]).min(axis=1)
    # A car that the frame cuts may come out partly behind the camera. It moves back along its ray.
    back = feet[cars] * (np.maximum(NEAREST_CORNER - nearest, 0) / depths[cars])[:, None]
    centres, corners = centres + back, corners + back[:, None]
    factors = np.clip(depths[cars] / np.maximum(nearest, NEAREST_CORNER), 0.6, 1.6)
    plans = np.zeros((len(found), 4, 3))
    plans[cars], feet[cars] = corners * factors[:, None, None], centres * factors[:, None]
    sizes[cars] = CAR_SIZE[[0, 2]] * factors[:, None]
    faces = unit(plans[cars] + np.roll(plans[cars], 1, axis=1) - 2 * feet[cars, None])
    shown = np.einsum("nki,ni->nk", faces, normals[cars]).argmax(axis=1)
    normals[cars] = faces[np.arange(len(cars)), shown]
    feet[:, 2] = ground.height(feet)
    return feet @ camera.level, normals @ camera.level, sizes, plans


def ground_ranges(scene: Reconstruction, pixels: Array) -> Array:
    """The horizontal range (n,) of the ground at pixels (n, 2), at most FARTHEST."""
    ground, rays = scene.site.ground, scene.camera.rays(pixels)
    assert ground, "a fitted site has a ground"
    depths = ground_form(ground, scene.pose).intersect(rays)[0]
    ranges = depths * np.linalg.norm(rays @ scene.camera.level[:2].T, axis=-1)
    return np.asarray(np.minimum(ranges, -FARTHEST * ground.origin[2]))


def _parked(headings: Array, scene: Reconstruction) -> Array:
    """Headings, turned along or square to the main wall where they are about so."""
    if (main := main_wall(scene)) is None:
        return headings
    offsets = wrapped(4 * (headings + np.radians(scene.camera.azimuth_deg(main.normal)))) / 4
    return np.asarray(headings - offsets * (abs(offsets) < PARKED_WITHIN) * (main.shape == "flat"))


def _sides(plan: Array, camera: Camera) -> Extrusion:
    """The sides of a car that face the camera, from its level-frame corners (4, 3).

    A short piece square to the line of sight ends them, for pixels just beyond the corners.
    """
    bearings, ranges = np.arctan2(plan[:, 0], plan[:, 1]), np.hypot(plan[:, 0], plan[:, 1])
    seen = np.unique([bearings.argmin(), ranges.argmin(), bearings.argmax()])
    seen = seen[np.argsort(bearings[seen])]
    around = np.concatenate(
        [bearings[seen[:1]] - 0.002, bearings[seen], bearings[seen[-1:]] + 0.002]
    )
    distances = np.pad(ranges[seen], 1, "edge")
    points = level_points(around, plan[0, 2] / distances, distances)
    return Extrusion(camera.up, points @ camera.level, smooth=False)


def _outline(thing: SceneObject, cells: Cells) -> shapely.MultiPolygon:
    """The part of an object's box that its region covers."""
    first = np.maximum(np.floor(thing.box[:2] / cells.step).astype(int), 0)
    stop = np.maximum(np.ceil(thing.box[2:] / cells.step).astype(int), first + 1)
    labels = cells.labels[first[1] : stop[1], first[0] : stop[0]]
    own = labels == REGIONS[thing.class_name]
    if own.size and (own.mean() >= LEAST_COVER or thing.class_name == "tree"):
        bounds = np.concatenate([first, first + own.shape[::-1]]) * np.tile(cells.step, 2)
        return trace(own | grown(own) & (labels >= Region.VEGETATION), tuple(bounds))
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    ellipse = shapely.Polygon((thing.box[:2] * (1 - circle) + thing.box[2:] * (1 + circle)) / 2)
    return polygons(ellipse & shapely.box(0, 0, *cells.size))

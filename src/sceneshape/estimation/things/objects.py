"""An object for each detection of a known class, and a thing for each that stands."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import ON_GROUND, Detections, Labelling
from sceneshape.core.forms import Extrusion, Form, Plane
from sceneshape.core.outlines import polygons
from sceneshape.derived.rays import cast
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.cells import Cells, grown
from sceneshape.estimation.free.pieces import Piece, relief
from sceneshape.estimation.free.priors import USUAL_DEPTH, Depth
from sceneshape.estimation.lens import level_points
from sceneshape.estimation.things.standing import REGIONS, Stands, seen_depths, stand
from sceneshape.model.surface import Surface
from sceneshape.model.thing import Thing
from sceneshape.model.view import SceneObject, Texture
from sceneshape.perception.percept import Region

LEAST_COVER = 0.2  # of its box: with less of its region, a car or a person is drawn as an ellipse
LEEWAY = 0.1  # of log depth, beyond a thing's own length, within which a cell is of it
NOWHERE = shapely.MultiPolygon()


@dataclass(frozen=True, eq=False)
class Placed:
    """What a stage adds to a scene. Its ids follow those that the scene has."""

    objects: tuple[SceneObject, ...] = ()
    textures: tuple[Texture, ...] = ()
    things: tuple[Thing, ...] = ()
    surfaces: tuple[Surface, ...] = ()

    def added_to(self, scene: Reconstruction) -> Reconstruction:
        return scene.updated(
            objects=scene.objects + self.objects,
            textures=scene.textures + self.textures,
            things=scene.site.things + self.things,
            free_surfaces=scene.site.free_surfaces + self.surfaces,
        )


def place_objects(
    labelling: Labelling, scene: Reconstruction, cells: Cells, depth: Depth
) -> Placed:
    """The first objects of a scene in the level frame, in the order of the detections."""
    found, camera = labelling.detections, scene.camera
    hits, rays = cast(scene.surfaces, camera, found.centres), camera.rays(found.centres)
    hosts, positions = hits.surfaces, rays * np.nan_to_num(hits.depths, nan=USUAL_DEPTH)[:, None]
    normals = np.where(hosts[:, None] < 0, -unit(rays), hits.normals)
    sizes = flat_sizes(found, positions, normals, camera)
    shown: dict[int, tuple[Form, shapely.MultiPolygon]] = {}
    things = []
    if len(rows := np.flatnonzero(np.isin(found.classes, ON_GROUND))):
        stands = stand(found[rows], labelling.accepted[rows], scene, cells, depth)
        hosts[rows] = next((s.id for s in scene.surfaces if s.kind == "ground"), -1)
        positions[rows], sizes[rows] = stands.feet @ camera.level, stands.sizes[:, ::2]
        normals[rows] = _facing(stands) @ camera.level[:2]
        logs = seen_depths(found[rows], cells, depth)[0]
        for index in np.flatnonzero(stands.placed):
            row = int(rows[index])
            name, foot, size = str(found.classes[row]), stands.feet[index], stands.sizes[index]
            piece = _cells_of(name, found.boxes[row], logs[index], size[0], cells, depth)
            if outline := piece.outline() if piece else _ellipse(name, found.boxes[row], cells):
                form: Form = Plane.through(positions[row], normals[row])
                if piece and depth.sharp:
                    form = relief(piece, depth, camera)
                elif name == "car":
                    form = _sides(stands.corners[index], camera)
                shown[row] = form, outline
                things.append(Thing(row, name, foot, size, np.pi / 2 - stands.headings[index]))

    surfaces = [None if host < 0 else host for host in hosts.tolist()]
    numbers, textures = _textures(labelling, surfaces)
    columns = (
        found.classes.tolist(), found.boxes, found.scores.tolist(), labelling.accepted.tolist(),
        numbers, found.poses.tolist(), found.parts, positions, normals, sizes, surfaces,
    )  # fmt: skip
    objects = tuple(
        SceneObject(*own, *shown.get(row, (None, NOWHERE)))
        for row, own in enumerate(zip(*columns, strict=True))
    )
    return Placed(objects, textures, tuple(things))


def flat_sizes(found: Detections, positions: Array, normals: Array, camera: Camera) -> Array:
    """The widths and heights (n, 2) of flat things, measured between their sides' midpoints."""
    rays = camera.rays(found.parts[:, 1::2])
    slants = np.minimum(np.einsum("nki,ni->nk", rays, normals), -0.02)
    points = rays * (np.einsum("ni,ni->n", positions, normals)[:, None] / slants)[..., None]
    return np.asarray(np.linalg.norm(points[:, [1, 0]] - points[:, [3, 2]], axis=-1))


def _textures(
    labelling: Labelling, surfaces: list[int | None]
) -> tuple[list[int | None], tuple[Texture, ...]]:
    """Each detection's texture, and the textures: the labeler's, split by surface."""
    members: dict[tuple[int, int | None], list[int]] = {}
    for row in np.flatnonzero(labelling.textures >= 0).tolist():
        members.setdefault((labelling.textures[row], surfaces[row]), []).append(row)
    groups = [members[key] for key in sorted(members, key=lambda key: key[0])]
    groups = [rows for rows in groups if len(rows) > 1]
    numbers = {row: number for number, rows in enumerate(groups) for row in rows}
    classes = labelling.detections.classes
    textures = (
        Texture(n, str(classes[rows[0]]), surfaces[rows[0]]) for n, rows in enumerate(groups)
    )
    return [numbers.get(row) for row in range(len(surfaces))], tuple(textures)


def _facing(stands: Stands) -> Array:
    """(n, 2) the normal of the side of each footprint that faces the camera most."""
    feet = stands.feet[:, None, :2]
    sides = unit(stands.corners + np.roll(stands.corners, 1, axis=1) - 2 * feet)
    return np.asarray(sides[np.arange(len(sides)), np.vecdot(sides, feet).argmin(axis=1)])


def _sides(corners: Array, camera: Camera) -> Extrusion:
    """The sides of a car that face the camera, from its corners in plan (4, 2).

    A short piece square to the line of sight ends them, for pixels just beyond the corners.
    """
    bearings, ranges = np.arctan2(*corners.T), np.hypot(*corners.T)
    seen = np.unique([bearings.argmin(), ranges.argmin(), bearings.argmax()])
    seen = seen[np.argsort(bearings[seen])]
    around = np.r_[bearings[seen[0]] - 0.002, bearings[seen], bearings[seen[-1]] + 0.002]
    points = level_points(around, 0.0, ranges[np.r_[seen[0], seen, seen[-1]]])
    return Extrusion(camera.up, points @ camera.level, smooth=False)


def _cells_of(
    name: str, box: Array, log_depth: float, length: float, cells: Cells, depth: Depth
) -> Piece | None:
    """The cells about an object's box that show it, unless they are too few."""
    x0, y0, x1, y1 = np.maximum(
        np.rint(box / np.tile(cells.step, 2)) + np.repeat([-1, 1], 2), 0
    ).astype(int)
    window = np.s_[y0:y1, x0:x1]
    labels, standing = cells.labels[window], depth.standing[window]
    own = standing if depth.sharp else standing & (labels == REGIONS[name])
    if depth.sharp or name == "tree":  # its box also holds what is before and behind it
        leeway = np.log1p(length / np.exp(log_depth)) + LEEWAY
        own = own & (abs(depth.logs[window] - log_depth) < leeway)
    if not own.any() or (own.mean() < LEAST_COVER and name != "tree"):
        return None
    piece = Piece(window, own, own, cells.step)
    if depth.sharp:
        return piece
    return replace(piece, mask=own | grown(own) & standing & (labels >= Region.VEGETATION))


def _ellipse(name: str, box: Array, cells: Cells) -> shapely.MultiPolygon:
    """For a car or a person that the regions missed."""
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    circle = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    ellipse = shapely.Polygon((box[:2] * (1 - circle) + box[2:] * (1 + circle)) / 2)
    return NOWHERE if name == "tree" else polygons(ellipse & shapely.box(0, 0, *cells.size))

"""A rendered street and its exact truth, each part of which is worked out when first asked for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from shapely import MultiPolygon

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import ON_WALLS, Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR, Extrusion, Plane
from sceneshape.core.outlines import trace
from sceneshape.core.photo import Photo
from sceneshape.core.pose import Pose
from sceneshape.derived.things import things_of
from sceneshape.derived.world import to_world_frame
from sceneshape.model.ground import GROUND_ID
from sceneshape.model.site import Site
from sceneshape.model.surface import Surface, SurfaceKind
from sceneshape.model.view import SceneObject, Texture, View
from sceneshape.perception.percept import Region
from sceneshape.scene import Scene
from sceneshape.synthetic.buildings import Building
from sceneshape.synthetic.raster import SAMPLES, SKY
from sceneshape.synthetic.stage import GROUND, Stage, Thing
from sceneshape.synthetic.true_site import CARRIED, furnished, true_buildings, true_ground

MIN_VISIBLE = 0.25  # an object of which less is seen is left out of `scene` and of textures
MIN_FACING = 0.02  # cosine below which an opening is edge-on or turned away
KINDS: dict[Region, SurfaceKind] = {
    Region.GROUND: "ground",
    Region.WALL: "wall",
    Region.ROOF: "roof",
}


@dataclass(frozen=True, eq=False)
class TrueObjects:
    """Every object of which something is seen, as parallel arrays in the camera frame."""

    detections: Detections  # boxes go on behind what hides them, but end at the frame; parts go on
    visible: Array  # (N,) the share that is neither hidden nor out of the frame
    textures: Array  # (N,) int; -1 for one that is alone or barely seen
    surfaces: Array  # (N,) int: what it lies in or stands on
    positions: Array  # (N, 3)
    normals: Array  # (N, 3)
    sizes: Array  # (N, 2) metres, as in `SceneObject`

    def __len__(self) -> int:
        return len(self.visible)


@dataclass(frozen=True, eq=False)
class TrueFacade:
    """One house's wall with openings. The measurements are of all of it, seen or not."""

    surface: int  # shared with its neighbours in the same plane
    storeys: int
    bays: int
    width: float  # metres
    height: float  # from the mean ground to the eaves
    window_to_wall: float  # with shop glazing, without doors, and of the wall below the eaves
    corners: Array  # (4, 3) in the camera frame, clockwise from the top left
    objects: Array  # rows of `TrueObjects`
    visible: float  # the mean share that is seen of its openings


@dataclass(frozen=True, eq=False)
class RenderedStreet:
    pixels: Array  # (H, W, 3) uint8 RGB
    layout: str
    _stage: Stage
    _bare: Array  # the face at each pixel before any free object was drawn
    buildings: tuple[Building, ...]  # by id, in the world frame, whether seen or not

    @property
    def camera(self) -> Camera:
        return self._stage.camera

    @property
    def camera_height(self) -> float:
        return self._stage.terrain.camera_height

    @property
    def gradient_percent(self) -> float:
        """The ground's rise away from the camera, before any crest."""
        return self._stage.terrain.gradient_percent

    @property
    def world_from_camera(self) -> Array:
        """The (4, 4) pose of the camera in the world, whose Z is up."""
        terrain, pose = self._stage.terrain, np.eye(4)
        pose[:3] = np.c_[self.camera.level, [*terrain.position, terrain.eye]]
        pose[:2, :3] = terrain.turn @ pose[:2, :3]
        return pose

    @cached_property
    def photo(self) -> Photo:
        return Photo(self.pixels, "street")

    @cached_property
    def owners(self) -> Array:
        """(H, W) int: the id of the surface that is seen, 0 for sky, or a free object's number."""
        return np.array(self._stage.canvas.owners, np.int32).take(self._faces)

    @cached_property
    def regions(self) -> Array:
        """(H, W) uint8 values of `Region`."""
        return np.array([body.region for body in self._stage.bodies], np.uint8).take(self.owners)

    @cached_property
    def building_map(self) -> Array:
        """(H, W) int32: the id + 1 of the building that is seen, else 0."""
        numbers = np.zeros(len(self._stage.canvas.owners), np.int32)
        for building, faces in self._stage.building_faces.items():
            numbers[faces] = building + 1
        return numbers.take(self._faces)

    @cached_property
    def plane_map(self) -> Array:
        """(H, W) int32: the number of the wall's plane or curve, with its balconies; else 0.

        Neighbours whose fronts are flush share a number.
        """
        bodies = enumerate(self._stage.bodies)
        numbers = [(body.host or n) * (body.region == Region.WALL) for n, body in bodies]
        return np.array(numbers, np.int32).take(self.owners)

    @cached_property
    def depth(self) -> Array:
        """(H, W) float32 z-depth in metres; NaN for sky."""
        canvas = self._stage.canvas
        nearness = np.einsum("hwi,hwi->hw", self._planes.take(self._faces, axis=0), self._rays)
        # Some of a car's facets are edge-on: keep to the depths that they were drawn at.
        drawn = canvas.through_lens(canvas.reduce(canvas.nearness))
        nearness = np.where(
            self.regions == Region.CAR, nearness.clip(0.97 * drawn, 1.03 * drawn), nearness
        )
        return np.where(self.owners == SKY, np.float32("nan"), 1 / np.maximum(nearness, 1 / FAR))

    @cached_property
    def normals(self) -> Array:
        """(H, W, 3) float32 camera-frame normals; NaN for sky. A balcony has its wall's."""
        bodies, normals = self._stage.bodies, -unit(self._planes)
        for face, owner in enumerate(self._stage.canvas.owners):
            body = bodies[owner]
            if body.host and body.region == Region.WALL and isinstance(body.form, Plane):
                normals[face] = body.form.normal
        normals = normals.take(self._faces, axis=0)
        for owner, body in enumerate(self._stage.bodies):
            if isinstance(body.form, Extrusion) and body.form.smooth:
                own = self.owners == owner
                normals[own] = body.form.intersect(self._rays[own])[1]
        normals[self.owners == SKY] = np.nan
        return normals

    @cached_property
    def objects(self) -> TrueObjects:
        rows = np.flatnonzero(self._visible)
        things, visible = [self._stage.things[row] for row in rows], self._visible[rows]
        names = [thing.class_name for thing in things]
        whole = Detections.from_boxes(names, self._boxes[rows])
        parts = whole.parts.copy()
        for row, thing in enumerate(things):
            if thing.parts is not None:
                parts[row] = self._project(thing.parts)
        poses = np.array([thing.pose for thing in things], int)
        boxes = whole.boxes.clip(0, self.photo.size * 2)
        groups, clear = np.array([thing.group for thing in things], int), visible >= MIN_VISIBLE
        found, counts = np.unique(groups[clear], return_counts=True)
        repeated = found[counts > 1]
        textures = np.where(
            clear & np.isin(groups, repeated), np.searchsorted(repeated, groups), -1
        )
        return TrueObjects(
            replace(whole, boxes=boxes, poses=poses, parts=parts),
            visible,
            textures,
            np.array([self._host(thing) for thing in things], int),
            np.reshape([thing.position for thing in things], (-1, 3)) @ self.camera.level,
            np.reshape([thing.normal for thing in things], (-1, 3)) @ self.camera.level,
            np.reshape([thing.size for thing in things], (-1, 2)),
        )

    @cached_property
    def facades(self) -> tuple[TrueFacade, ...]:
        """The facades of which an opening is seen."""
        rows, found = np.flatnonzero(self._visible), []
        for front in self._stage.fronts:
            own = np.flatnonzero(np.isin(rows, front.things))
            if len(own):
                corners = front.foot[[0, -1, -1, 0]]
                corners[:2, 2] = front.top
                height = float(front.top - front.foot[:, 2].mean())
                measures = front.storeys, front.bays, front.width, height, front.window_to_wall
                visible = float(self._visible[front.things].mean())
                found.append(
                    TrueFacade(front.owner, *measures, corners @ self.camera.level, own, visible)
                )
        return tuple(found)

    @cached_property
    def surfaces(self) -> tuple[Surface, ...]:
        """The ground and each plane or curve of the walls and roofs, by their ids in `owners`."""
        canvas = self._stage.canvas
        bare = np.array(canvas.owners, np.int32).take(canvas.through_lens(self._bare))
        return tuple(self._surface(int(o), bare == o) for o in np.unique(bare) if o != SKY)

    @cached_property
    def scene(self) -> Scene:
        """The scene that a perfect reconstruction would give, with the buildings that are seen.

        They have their ids, and no overhangs or chimneys. Hidden openings are there, as inferred.
        """
        stage, truth = self._stage, self.objects
        pose = Pose(self.world_from_camera[:3, :3], self.world_from_camera[:3, 3])
        clear = np.flatnonzero(self._visible >= MIN_VISIBLE)
        order = [*clear, *np.flatnonzero(self._visible < MIN_VISIBLE)]
        things = {id: stage.things[row] for id, row in enumerate(order)}
        ground, drawn = true_ground(stage.terrain), np.unique(self._bare)
        houses = {
            id: self.buildings[id]
            for id, faces in sorted(stage.building_faces.items())
            if ((faces.start <= drawn) & (drawn < faces.stop)).any()
        }
        level = Pose(pose.rotation @ self.camera.level.T, pose.position)
        buildings = true_buildings(houses, ground, pose.position)
        buildings, hosts = furnished(buildings, things, level, len(clear))
        site = Site(buildings, ground)
        free = self._free_surfaces(site.next_surface_id)
        found = truth.detections[truth.visible >= MIN_VISIBLE]
        scene = Scene(View(self.photo, self.camera, pose, found), replace(site, free_surfaces=free))

        ids, objects, textures = {surface.id for surface in scene.surfaces}, [], {}
        for id, row in enumerate(np.flatnonzero(truth.visible >= MIN_VISIBLE)):
            name, owner, texture = things[id].class_name, things[id].owner, int(truth.textures[row])
            host = hosts.get(id) if name in CARRIED else GROUND_ID
            placed = SceneObject(
                name, found.boxes[id], 1.0, True, texture if texture >= 0 else None,
                int(found.poses[id]), found.parts[id], truth.positions[row], truth.normals[row],
                truth.sizes[row], host if host in ids else None,
            )  # fmt: skip
            if name not in CARRIED:
                form = stage.bodies[owner].form
                placed = replace(placed, geometry=form, outline=self._outline(self.owners == owner))
            objects.append(placed)
            if texture >= 0:
                textures[texture] = Texture(texture, name, placed.surface)
        sky = self._outline(self.owners == SKY)
        kinds = tuple(textures[id] for id in sorted(textures))
        scene = scene.updated(objects=tuple(objects), textures=kinds, sky=sky)
        scene = scene.updated(things=things_of(scene.view))
        return scene.moved(to_world_frame(scene))

    @cached_property
    def sheets(self) -> Scene:
        """`scene` as free surfaces alone, as a stored scene of format 1 is."""
        surfaces = tuple(replace(surface, building=None) for surface in self.scene.surfaces)
        return self.scene.updated(buildings=(), ground=None, free_surfaces=surfaces)

    def _free_surfaces(self, first_id: int) -> tuple[Surface, ...]:
        """What is neither a building, the ground nor an object: hedges, fences, lorries, hills."""
        stage, loose = self._stage, np.where(self.building_map == 0, self.owners, SKY)
        known = {thing.owner for thing in stage.things if thing.class_name not in CARRIED}
        owners = sorted(set(np.unique(loose).tolist()) - known - {SKY, GROUND})
        surfaces = (self._surface(owner, loose == owner) for owner in owners)
        outlined = (surface for surface in surfaces if surface.outline)
        return tuple(replace(s, id=id, kind="other") for id, s in enumerate(outlined, first_id))

    def _surface(self, owner: int, mask: Array) -> Surface:
        body, outline = self._stage.bodies[owner], self._outline(mask)
        assert body.form is not None
        normal = unit(body.form.intersect(self._rays[mask])[1].mean(axis=0, dtype=float))
        gradient = self.gradient_percent if owner == GROUND else None
        kind, porous = KINDS.get(body.region, "other"), body.region == Region.VEGETATION
        return Surface(
            owner, kind, body.form, outline, normal, 0.0, Evidence.MEASURED, outline,
            shape=body.shape, porous=porous, gradient_percent=gradient,
        )  # fmt: skip

    def _host(self, thing: Thing) -> int:
        body = self._stage.bodies[thing.owner]
        return body.host or (thing.owner if thing.class_name in ON_WALLS else GROUND)

    def _outline(self, mask: Array) -> MultiPolygon:
        return trace(mask, (0, 0, *self.photo.size))

    def _project(self, points: Array) -> Array:
        """Pixels (..., 2) of level-frame points. Distortion is continued gently past the frame."""
        camera, seen = self.camera, points @ self.camera.level
        flat = seen[..., :2] / np.maximum(seen[..., 2:], 1e-3)
        limit = 1.2 * (camera.rays([[0, 0], self.photo.size])[:, :2] ** 2).sum(axis=1).max()
        bend = 1 + camera.k1 * np.minimum((flat**2).sum(axis=-1, keepdims=True), limit)
        return np.asarray(flat * bend * camera.focal + camera.centre)

    @cached_property
    def _faces(self) -> Array:
        canvas = self._stage.canvas
        return canvas.through_lens(canvas.reduce(canvas.faces))

    @cached_property
    def _planes(self) -> Array:
        return np.asarray(np.array(self._stage.canvas.planes) @ self.camera.level, np.float32)

    @cached_property
    def _rays(self) -> Array:
        xs, ys = (np.arange(side, dtype=np.float32) + 0.5 for side in self.photo.size)
        return self.camera.rays(np.stack(np.meshgrid(xs, ys), axis=-1))

    @cached_property
    def _boxes(self) -> Array:
        hulls = [thing.hull for thing in self._stage.things]
        if not hulls:
            return np.zeros((0, 4))
        pixels, starts = self._project(np.vstack(hulls)), np.cumsum([0, *map(len, hulls[:-1])])
        return np.hstack([np.minimum.reduceat(pixels, starts), np.maximum.reduceat(pixels, starts)])

    @cached_property
    def _visible(self) -> Array:
        """The visible share of each of the stage's things."""
        things, size, boxes = self._stage.things, self.photo.size, self._boxes
        areas = [(b[:, 2:] - b[:, :2]).prod(axis=1) for b in (boxes.clip(0, size * 2), boxes)]
        framed = areas[0] / np.maximum(areas[1], 1e-9)
        canvas = self._stage.canvas
        drawn = np.array(canvas.owners).take(canvas.reduce(canvas.faces))
        counts = np.bincount(drawn.ravel(), minlength=len(self._stage.bodies)) * SAMPLES**2
        visible = np.array(
            [min(counts[t.owner] / t.samples, 1) if t.samples else 0.0 for t in things]
        )
        visible *= framed
        rows = [
            row for row, thing in enumerate(things)
            if thing.class_name in ON_WALLS and thing.normal @ unit(thing.position) < -MIN_FACING
        ]  # fmt: skip
        if rows:
            corners = np.array([things[row].hull[[0, 2, 6]] for row in rows])
            u, v = (np.mgrid[:5, :5].reshape(2, -1) + 0.5) / 5
            pixels = self._project(np.stack([1 - u - v, u, v], axis=1) @ corners)
            inside = ((pixels >= 0) & (pixels < size)).all(axis=-1)
            x, y = np.moveaxis(pixels.clip(0, np.subtract(size, 1)).astype(int), -1, 0)
            own = self.owners[y, x] == np.array([[things[row].owner] for row in rows])
            visible[rows] = (inside & own).mean(axis=1)
        return visible

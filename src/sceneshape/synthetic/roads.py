"""The ground: road, pavements, kerbs and markings, and what stands on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import shapely
import shapely.affinity
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.core.forms import Extrusion, Form
from sceneshape.core.sizes import HEIGHTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.cars import draw_car
from sceneshape.synthetic.figures import LEAVES, draw_bush, draw_person, draw_tree
from sceneshape.synthetic.paint import Colour, dim, noise, shaded, tint
from sceneshape.synthetic.plan import Plot
from sceneshape.synthetic.raster import SHIFT, SKY, fixed_point, polygon_normals
from sceneshape.synthetic.stage import EXTENT, GROUND, Body, Stage

ASPHALTS = ((92, 92, 95), (112, 110, 108), (78, 79, 84), (124, 118, 110))
PAVINGS = ((164, 160, 152), (150, 148, 146), (176, 164, 146), (150, 128, 116))
LAWNS = ((92, 122, 58), (112, 132, 66), (76, 104, 56), (136, 136, 84))
# Metres of depth before the camera that are kept free of each.
CLEARANCE = {"car": 5.5, "tree": 9.0, "bush": 8.0, "person": 4.0, "thing": 2.5, "lorry": 8.0}
MAX_DISTANCE = 85.0  # metres beyond which nothing is placed, for a focal length of one image side


class Street:
    """The open space between the houses."""

    def __init__(self, stage: Stage, rng: Generator, plots: Sequence[Plot]) -> None:
        """`plots` are in the world frame, and all else in the level frame."""
        self.stage = stage
        self.pavement = rng.uniform(2.2, 3.6)
        self.road = rng.uniform(8.5, 13)
        self.lawn = rng.random() < 0.55  # beyond the road and its far pavement
        footprints = shapely.union_all([shapely.Polygon(p.outline).buffer(0.01) for p in plots])
        closed = footprints.buffer(4, join_style="mitre").buffer(-4, join_style="mitre")
        gardens = [
            shapely.LineString(p.outline[:2]).buffer(p.garden, cap_style="flat")
            for p in plots
            if p.garden
        ]
        self._world_blocks = shapely.union_all([closed, *gardens]).simplify(0.02)
        self.blocks = shapely.transform(self._world_blocks, stage.terrain.to_level)
        self.patches: list[tuple[shapely.Geometry, Colour]] = []  # painted over all the rest
        self.taken: list[tuple[Array, float]] = []

    def along(self, offset: float, step: float) -> Iterator[tuple[Array, Array]]:
        """Places (2,) and directions (2,), `step` apart on the line `offset` from the houses."""
        for ring in shapely.get_rings(
            shapely.get_parts(self._world_blocks.buffer(offset, quad_segs=6))
        ):
            stations = np.arange(0, ring.length - step, step)
            before, after = (
                shapely.get_coordinates(shapely.line_interpolate_point(ring, stations + shift))
                for shift in (0, 0.2)
            )
            before, after = map(self.stage.terrain.to_level, (before, after))
            yield from zip(before, unit(after - before), strict=True)

    def draw_ground(self, rng: Generator) -> None:
        """Draw the ground, which must come before anything else."""
        stage, canvas, profile = self.stage, self.stage.canvas, self.stage.terrain.profile
        left, right = (np.insert(profile, 0, x, axis=1) for x in (-EXTENT, EXTENT))
        for edge in (left, right):
            edge[:, :2] = stage.terrain.to_level(edge[:, :2])
        strips = np.stack([left[:-1], right[:-1], right[1:], left[1:]], axis=1)
        normals = polygon_normals(strips)
        facing = np.flatnonzero((normals * strips[:, 0]).sum(axis=1) < 0)
        first, seen = facing[0], facing[-1] + 1
        form: Form = stage.plane(left[0], normals[0])
        if seen > 1:
            points = stage.terrain.lift(np.outer([7.9, *profile[1 : seen + 1, 0]], (0, 1)))
            form = Extrusion(stage.camera.level[0], points @ stage.camera.level)
        bend = stage.terrain.crest_percent
        stage.add(
            Body(Region.GROUND, form, "flat" if seen < 2 else "ridge" if bend > 0 else "valley")
        )
        for strip in strips[first:seen]:
            canvas.draw(strip, GROUND)
        on_ground = canvas.faces != SKY
        if not on_ground.any():
            return
        plan: Array = canvas.rays()[..., :2] / canvas.reduce(canvas.nearness)[..., None]
        near = plan[..., 1].min(initial=100, where=canvas.reduce(on_ground))
        ahead = shapely.box(-300, min(0.9 * near, 1.1 * near), 300, EXTENT)
        unhidden = shapely.Polygon(
            np.array([left[first], right[first], right[seen], left[seen]])[:, :2]
        )
        picture = self._markings(rng, ahead & unhidden, normals[0])
        grain = 5 / np.maximum(plan[..., 1], 4)
        plan = cv2.transform(plan, np.c_[stage.terrain.turn, stage.terrain.position])
        wear = np.zeros(plan.shape[:2], np.float32)
        for cells, gain in ((plan * 9, 1.0), (plan * 70, grain)):
            field = noise(rng, (256, 256), (6, 6), 6) + 0.6 * noise(rng, (256, 256), (256, 256), 1)
            x, y = cv2.split(cells)
            wear += gain * cv2.remap(field, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        picture = shaded(picture, 1 + rng.uniform(0.025, 0.05) * wear)
        cv2.copyTo(picture, on_ground.view(np.uint8), canvas.colours)

    def _markings(self, rng: Generator, seen: shapely.Polygon, normal: Array) -> Array:
        """The road and everything that is painted on it, as the canvas sees them."""
        stage, kerb = self.stage, self.pavement
        picture, light = np.empty_like(stage.canvas.colours), stage.weather.light(normal)

        def lay(shape: shapely.Geometry, colour: Colour, lift: float = 0.0) -> None:
            clipped = shapely.clip_by_rect(shape, *seen.bounds)
            if stage.terrain.crest_percent:
                if stage.terrain.heading_deg:
                    clipped = shapely.make_valid(clipped, method="structure") & seen
                clipped = shapely.segmentize(clipped, 2)
            plan, ring = shapely.get_coordinates(
                shapely.get_rings(shapely.get_parts(clipped)), return_index=True
            )
            if len(plan):
                outline = fixed_point(
                    stage.canvas.project(stage.terrain.lift(plan) + np.array([0, 0, lift]))
                )
                rings = np.split(outline, np.flatnonzero(np.diff(ring)) + 1)
                cv2.fillPoly(picture, rings, (light * colour).tolist(), shift=SHIFT)

        def dashes(
            offset: float, step: float, length: float, width: float, within: float
        ) -> shapely.Geometry:
            marks = np.array([*self.along(offset, step)])
            marks = marks[np.hypot(*marks[:, 0].T) < within]
            along, across = marks[:, 1] * length / 2, marks[:, 1, ::-1] * (-width / 2, width / 2)
            corners = np.stack([along + across, along - across, -along - across, across - along], 1)
            return shapely.multipolygons(shapely.polygons(marks[:, :1] + corners))

        asphalt = tint(rng, ASPHALTS)
        paving = tint(rng, PAVINGS)
        white = tint(rng, [(205, 205, 198)])
        cv2.rectangle(picture, (0, 0), picture.shape[1::-1], (light * asphalt).tolist(), cv2.FILLED)
        if rng.random() < 0.75:
            lay(dashes(kerb + self.road / 2, 6, 2.6, 0.13, 60), white)
        if rng.random() < 0.5:
            lay(self.blocks.buffer(kerb + 2.3), white)
            lay(self.blocks.buffer(kerb + 2.2), dim(asphalt, 0.96))
        beyond = seen.buffer(50).difference(self.blocks.buffer(kerb + self.road, quad_segs=16))
        lay(beyond, dim(paving, 0.6))
        lay(beyond, dim(paving, 1.12), 0.1)
        lay(beyond.buffer(-0.18), paving, 0.1)
        if self.lawn:
            lay(beyond.buffer(-rng.uniform(0.3, 2.5)), tint(rng, LAWNS), 0.1)
        else:
            joints = shapely.multilinestrings(
                [[(x, -40), (x, 40)] for x in np.arange(-20, 20, 0.8)]
            )
            joints = shapely.affinity.rotate(
                joints.buffer(0.008, cap_style="flat"), rng.uniform(0, 90)
            )
            for angle in (0, 90):
                grid = shapely.affinity.rotate(joints, angle)
                grid = shapely.transform(grid, stage.terrain.to_level)
                lay(beyond.buffer(-0.18).intersection(grid), dim(paving, 0.86), 0.1)
        lay(self.blocks.buffer(kerb + 0.3), dim(asphalt, 0.86))
        lay(self.blocks.buffer(kerb), dim(paving, 0.6))
        lay(self.blocks.buffer(kerb), dim(paving, 1.12), 0.1)
        lay(self.blocks.buffer(kerb - 0.18), paving, 0.1)
        lay(dashes(kerb / 2, 1.2, 0.015, kerb, 25), dim(paving, 0.86), 0.1)
        lay(self.blocks.buffer(0.25), dim(paving, 0.8))
        for shape, colour in self.patches:
            lay(shape, colour)
        return picture

    def populate(
        self,
        rng: Generator,
        cars: float,
        trees: float,
        people: float,
        species: str = "round",
        tallness: float = 1,
    ) -> None:
        """Fill those shares of the places for parked cars, trees and people."""
        stage, kerb = self.stage, self.pavement
        lanes = (1.15, 5.7, cars), (3.6, 9, cars / 6), (self.road - 1.2, 9, cars / 6)
        for offset, step, share in lanes:
            for place, direction in self.along(kerb + offset, step):
                (own,) = rng.spawn(1)
                place = place + direction * own.uniform(-0.35, 0.35)
                if own.random() < share and self.claim("car", place, 1.2):
                    draw_car(stage, own, place, unit(direction + own.normal(0, 0.015, 2)))
        height, leaf = HEIGHTS["tree"].metres * rng.lognormal(0, 0.2) * tallness, tint(rng, LEAVES)
        for place, _ in self.along(kerb - 0.4, rng.uniform(9, 14)):
            (own,) = rng.spawn(1)
            if own.random() < trees and self.claim("tree", place, 0.4):
                own_height = height * own.lognormal(0, 0.1)
                draw_tree(stage, own, place, own_height, tint(own, [leaf]), species)
        for place, _ in (*self.along(0.5, 3), *self.along(kerb + self.road + 3, 4)):
            (own,) = rng.spawn(1)
            if own.random() < 0.12 * trees * self.lawn and self.claim("bush", place, 0.8):
                draw_bush(stage, own, place)
        for place, _ in (*self.along(kerb / 2, 2), *self.along(kerb + self.road + 1, 7)):
            (own,) = rng.spawn(1)
            place = place + own.uniform(-0.5, 0.5, 2)
            if own.random() < people and self.claim("person", place, 0.3):
                draw_person(stage, own, place)

    def claim(self, name: str, place: Array, radius: float) -> bool:
        """Take a place, if it is free, in view and not behind the houses."""
        stage, camera = self.stage, self.stage.camera
        x, _, depth = stage.terrain.lift(place) @ camera.level
        reach = MAX_DISTANCE * max(camera.focal / max(camera.width, camera.height), 1)
        half_view = max(camera.centre[0], camera.width - camera.centre[0]) / camera.focal
        if not CLEARANCE[name] < depth < reach or abs(x) > 1.1 * half_view * depth + 2.5:
            return False
        if any(np.hypot(*(place - other)) < radius + extent for other, extent in self.taken):
            return False
        if self.blocks.intersects(shapely.LineString([(0, 0), place])):
            return False
        self.taken.append((place, radius))
        return True

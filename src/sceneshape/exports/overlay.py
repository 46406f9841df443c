"""A scene drawn over its photo, for a notebook or a paper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import SUBPIXEL_BITS
from sceneshape.core.pose import Similarity
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports.images import Colour
from sceneshape.model.building import Building

LAYERS = ("buildings", "edges", "openings", "objects", "labels")
SIDES = (64, 8000)  # the least and the most pixels of the picture's long side

BUILDING_COLOURS = (
    (255, 159, 28), (46, 170, 255), (255, 92, 138), (20, 200, 160), (170, 125, 255), (240, 215, 50),
)  # fmt: skip
CLASS_COLOURS = {"window": (255, 255, 255), "door": (255, 236, 110), "tree": (130, 235, 110)}
OTHER_COLOUR, INK = (110, 240, 255), (20, 22, 30)
TINT = 0.3  # a building's opacity
LIGHT = np.array([-0.6, -0.6, -0.53])  # toward it, in the camera frame
CREASE = np.cos(np.radians(15))  # faces that meet at a smaller angle are one curved surface
DEPTH_MARGIN = 1.03  # a point this much behind the nearest surface is still in sight
STEP_DEG = 0.35  # the length of a dash, in the view
LEAST_LABELLED = 0.008  # of the picture


def draw_scene(
    scene: Reconstruction, long_side: int = 1600, layers: Iterable[str] | str = LAYERS
) -> Image.Image:
    """The photo, `long_side` pixels long, with the chosen `LAYERS` on it."""
    layers = {name.strip() for name in (layers.split(",") if isinstance(layers, str) else layers)}
    if unknown := sorted(layers - set(LAYERS)):
        raise InputError(f"there is no layer {unknown[0]!r}: choose from {', '.join(LAYERS)}")
    if not SIDES[0] <= long_side <= SIDES[1]:
        raise InputError(f"long_side must be from {SIDES[0]} to {SIDES[1]} pixels")
    canvas = _Canvas(scene, long_side)
    if "buildings" in layers:
        canvas.tint()
    for building in scene.buildings if "openings" in layers else ():
        canvas.openings(building)
    for building in scene.buildings if "edges" in layers else ():
        canvas.edges(building)
    if "objects" in layers:
        canvas.objects()
    picture = Image.fromarray(canvas.pixels)
    if "labels" in layers:
        _label(picture, scene.buildings, canvas.numbers)
    return picture


class _Canvas:
    def __init__(self, scene: Reconstruction, long_side: int) -> None:
        self.scene, self.scale = scene, long_side / max(scene.photo.size)
        width, height = (max(round(side * self.scale), 1) for side in scene.photo.size)
        self.pixels = scene.photo.resized(width, height).copy()
        self.maps = scene.maps_at(width, height)
        self.numbers = scene.building_numbers(self.maps)
        self.pen = max(long_side / 800, 1)
        self.farthest = cv2.dilate(np.nan_to_num(self.maps.depth, nan=1e9), np.ones((5, 5)))

    def tint(self) -> None:
        """Each building in its colour, shaded so that its faces can be told apart."""
        inside = self.numbers > 0
        colours = np.array(BUILDING_COLOURS)[(self.numbers[inside] - 1) % len(BUILDING_COLOURS)]
        shade = 0.85 + 0.3 * np.nan_to_num(self.maps.normals[inside]) @ LIGHT
        mixed = (1 - TINT) * self.pixels[inside] + TINT * colours * shade[:, None]
        self.pixels[inside] = mixed.clip(0, 255)

    def edges(self, building: Building) -> None:
        """Solid where they are in sight, and dashed behind it or behind an object."""
        if not (self.numbers == building.id + 1).any():
            return
        lines, dashes = [], []
        for edge in _creases(building):
            points, ahead, seen = self._along(*edge)
            steps = np.stack([points[:-1], points[1:]], axis=1)
            solid = seen[:-1] & seen[1:]
            own = self._unobstructed(points, building)
            lines += list(steps[solid])
            dashes += list(steps[::2][(ahead[:-1] & ahead[1:] & ~solid & own[1:])[::2]])
        self._stroke(dashes, _colour(building), 0.5, opacity=0.6, halo=False)
        self._stroke(lines, _colour(building), 1.4)

    def openings(self, building: Building) -> None:
        """Faint where they are inferred or hidden."""
        groups: dict[tuple[str, bool], list[Array]] = {}
        for wall in building.walls:
            for opening in wall.openings:
                left, bottom, right, top = opening.box
                ring = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
                corners, middle = building.points(wall, ring), (left + right) / 2
                pixels, ahead, seen = self._project(corners)
                facing = wall.normals(middle) @ (self.scene.pose.position[:2] - wall.at(middle)) > 0
                if facing and ahead.all() and self._unobstructed(pixels, building).any():
                    plain = bool(seen.any()) and opening.evidence != Evidence.INFERRED
                    groups.setdefault((opening.kind, plain), []).append(pixels)
        for (kind, plain), rings in groups.items():
            self._stroke(rings, CLASS_COLOURS[kind], 0.7, 1 if plain else 0.45, halo=plain)

    def objects(self) -> None:
        """A car as its box in the world, and any other object by its outline in the photo."""
        scene, groups = self.scene, dict[str, list[Array]]()
        cars = {thing.id: thing for thing in scene.site.things if thing.class_name == "car"}
        for car in cars.values():
            unit_box = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))
            corners = Similarity(car.heading, car.position).points(unit_box * car.size)
            pixels, ahead, _ = self._project(corners)
            pairs = np.argwhere(np.triu((unit_box[:, None] != unit_box).sum(axis=-1) == 1))
            groups.setdefault("car", []).extend(pixels[pairs[ahead[pairs].all(axis=1)]])
        openings = {opening.id for building in scene.buildings for opening in building.openings}
        for index, seen in enumerate(scene.objects):
            if seen.accepted and index not in cars and index not in openings:
                shape = _brackets(seen.box) if seen.geometry else [seen.parts[[0, 2, 4, 6, 0]]]
                groups.setdefault(seen.class_name, []).extend(s * self.scale for s in shape)
        for name, lines in groups.items():
            self._stroke(lines, CLASS_COLOURS.get(name, OTHER_COLOUR), 0.8)

    def _project(self, points: Array) -> tuple[Array, Array, Array]:
        """The pixels of world points, which of them are before the camera, and which in sight."""
        points = self.scene.pose.to_camera(points)
        pixels = self.scene.camera.sight(points) * self.scale
        ahead = points[:, 2] > 0.1 * np.linalg.norm(points, axis=1)
        return pixels, ahead, ahead & (points[:, 2] < DEPTH_MARGIN * _at(self.farthest, pixels))

    def _unobstructed(self, pixels: Array, building: Building) -> Array:
        """Whether no other building is seen at these pixels."""
        return np.isin(_at(self.numbers, pixels), (0, building.id + 1))

    def _along(self, start: Array, end: Array) -> tuple[Array, Array, Array]:
        """`_project` of points on an edge that are about evenly far apart in the view."""
        offsets = np.array([start, end]) - self.scene.pose.position
        ranges = np.linalg.norm(offsets, axis=1).clip(1e-6)
        angle = np.degrees(np.arccos((offsets[0] @ offsets[1] / ranges.prod()).clip(-1, 1)))
        even = np.linspace(0, 1, int(angle / STEP_DEG) + 2)
        shares = even * ranges[0] / (even * ranges[0] + (1 - even) * ranges[1])
        return self._project(start + shares[:, None] * (end - start))

    def _stroke(
        self,
        lines: list[Array],
        colour: Colour,
        width: float,
        opacity: float = 1,
        halo: bool = True,
    ) -> None:
        fixed = [np.rint((line - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32) for line in lines]
        strokes = [(INK, width + 1, 0.35)] * halo + [(colour, width, opacity)]
        for ink, pens, alpha in strokes if fixed else ():
            layer, thickness = self.pixels.copy(), max(round(pens * self.pen), 1)
            cv2.polylines(layer, fixed, False, ink, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
            self.pixels = cv2.addWeighted(layer, alpha, self.pixels, 1 - alpha, 0)


def _at(image: Array, pixels: Array) -> Array:
    x, y = pixels.astype(int).clip(0, np.subtract(image.shape[::-1], 1)).T
    return np.asarray(image[y, x])


def _colour(building: Building) -> Colour:
    return BUILDING_COLOURS[building.id % len(BUILDING_COLOURS)]


def _creases(building: Building) -> Iterator[Array]:
    """The edges (2, 3) of a building's blocks, without those between the facets of a curve."""
    edges: dict[bytes, tuple[Array, list[Array]]] = {}
    for face in building.faces():
        for ring in (face.ring, *face.holes):
            for edge in np.stack([ring, np.roll(ring, -1, axis=0)], axis=1):
                key = np.rint(edge.sum(axis=0) * 1e3).astype(int).tobytes()
                edges.setdefault(key, (edge, []))[1].append(face.normal)
    for edge, normals in edges.values():
        if len(normals) != 2 or normals[0] @ normals[1] < CREASE:
            yield edge


def _brackets(box: Array) -> list[Array]:
    """The four corners of a box, as short hooks."""
    arm = 0.25 * min(box[2:] - box[:2])
    return [
        np.array([[x + arm * dx, y], [x, y], [x, y + arm * dy]])
        for (x, dx), (y, dy) in product(((box[0], 1), (box[2], -1)), ((box[1], 1), (box[3], -1)))
    ]


def _label(picture: Image.Image, buildings: tuple[Building, ...], numbers: Array) -> None:
    """Each usable building's height and storeys, well inside it. Larger buildings go first."""
    pen, size = ImageDraw.Draw(picture, "RGBA"), max(max(picture.size) / 70, 9)
    font, taken = ImageFont.load_default(size), list[Array]()
    masks = {building: numbers == building.id + 1 for building in buildings if building.usable}
    for building in sorted(masks, key=lambda building: -masks[building].sum()):
        text = f"{building.height_m:.1f} ± {building.height_sigma_m:.1f} m"
        if building.storeys:
            text += f", {building.storeys} storey{'s' * (building.storeys > 1)}"
        room = cv2.distanceTransform(np.pad(masks[building], 1).astype(np.uint8), cv2.DIST_L2, 3)
        half = np.array([pen.textlength(text, font) / 2 + 0.7 * size, 0.85 * size])
        middle = np.clip(
            np.unravel_index(room.argmax(), room.shape)[::-1], half, picture.size - half
        )
        box = np.array([middle - half, middle + half])
        covered = any((box[0] < other[1]).all() and (other[0] < box[1]).all() for other in taken)
        if masks[building].mean() > LEAST_LABELLED and not covered:
            border = round(size / 10)
            pen.rounded_rectangle(
                box.ravel().tolist(), size, (*INK, 215), _colour(building), border
            )
            pen.text(middle.tolist(), text, "white", font, anchor="mm")
            taken.append(box)

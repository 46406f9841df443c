"""What can be laid over the photo, with legends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import cv2
import numpy as np

from sceneshape.app.drawing import Drawn, css, drawn, image_address, path
from sceneshape.app.wording import counted
from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR
from sceneshape.derived.maps import Layout, Maps
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports.images import Colour, jpeg, palette_png
from sceneshape.exports.maps import EVIDENCE_COLOURS, LAYOUT_COLOURS, normal_colours
from sceneshape.exports.shape import SHAPE_COLOURS
from sceneshape.model.surface import Surface
from sceneshape.shape.curvature import NAMES

Legend = Sequence[tuple[str, str]]  # CSS colours and what they mean

CLASS_COLOURS = (
    *("#ffd60a", "#22d3ee", "#ff6b9d", "#7bf04a", "#ff9f1c"),
    *("#b79cff", "#4d9fff", "#ff5a4f", "#2ee6a8", "#f0abfc"),
)
MAPS_SIDE = 800  # pixels
PLANT_COLOUR = (120, 130, 110)
SKY = ("#000000", "sky")
CURVES = {"ridge": "curves outward", "valley": "curves inward"}
NEEDLES = 30  # along the photo's long side
NEEDLE_COLOURS = "#ffd60a", "#ffffff"  # the needle and its disc
DISC = np.exp(2j * np.pi * np.arange(10) / 10)  # a unit circle, as complex numbers
RAMP_STOPS = 5
LAYOUT_NAMES: dict[int, str] = {
    Layout.GROUND: "ground",
    Layout.LEFT: "faces left",
    Layout.FRONTAL: "faces the camera",
    Layout.RIGHT: "faces right",
    Layout.POROUS: "plants",
    Layout.SOLID: "cars, people and the like",
    Layout.SKY: "sky",
}
EVIDENCE_NAMES: dict[int, str] = {
    Evidence.MEASURED: "measured",
    Evidence.INFERRED: "estimated from what is near",
    Evidence.ASSUMED: "guessed",
    Evidence.NONE: "sky",
}
FACINGS = {"left": (-1, 0, 0), "the camera": (0, 0, -1), "right": (1, 0, 0), "up": (0, -1, 0)}


@dataclass(frozen=True)
class Layer:
    name: str
    note: str
    legend: Legend = ()
    image: str | None = None  # over the whole photo
    shapes: Sequence[Drawn] = ()  # in the photo's pixels
    ramp: Legend = ()  # evenly spaced stops


def photo_layers(scene: Reconstruction) -> list[Layer]:
    maps = scene.reduced_maps(MAPS_SIDE)
    return [
        _objects(scene),
        _needles(scene, maps),
        _normals(maps),
        _depth(maps),
        _labels("Layout", "", maps.layout, LAYOUT_COLOURS, LAYOUT_NAMES),
        _shapes(scene, maps),
        _labels("Certainty", _coverage(maps), maps.evidence, EVIDENCE_COLOURS, EVIDENCE_NAMES),
    ]


def _coverage(maps: Maps) -> str:
    counts = np.bincount(maps.evidence[::2, ::2].ravel(), minlength=len(Evidence))[1:]
    share = counts[0] / max(counts.sum(), 1)
    return f"Sky aside, {share:.0%} of the photo is measured."


def _objects(scene: Reconstruction) -> Layer:
    groups: dict[str, list[Array]] = {}
    for thing in scene.objects:
        if thing.accepted:  # a car's parts are not its outline, so it gets its box
            box = thing.box[:2] + FLAT_PARTS[::2] * (thing.box[2:] - thing.box[:2])
            corners = box if thing.class_name == "car" else thing.parts[::2]
            groups.setdefault(thing.class_name, []).append(corners)
    colours = dict(zip(groups, cycle(CLASS_COLOURS)))
    shapes = [drawn(path(groups[name], closed=True), colours[name], "tinted") for name in groups]
    legend = [(colours[name], counted(len(groups[name]), name)) for name in groups]
    note = "What was recognised in the photo." if shapes else "Nothing was recognised."
    return Layer("Objects", note, legend, shapes=shapes)


def _needles(scene: Reconstruction, maps: Maps) -> Layer:
    height, width = maps.depth.shape
    step, scale = max(max(height, width) // NEEDLES, 1), scene.camera.width / width
    rows, columns = np.mgrid[step // 2 : height : step, step // 2 : width : step].reshape(2, -1)
    seen = maps.depth[rows, columns] < FAR
    normals = maps.normals[rows, columns][seen].astype(float)
    rays = scene.camera.rays((np.column_stack([columns, rows])[seen] + 0.5) * scale)

    size = step * scale / scene.camera.focal
    across = unit(np.cross(normals, np.eye(3)[abs(normals).argmin(axis=1)]))[:, None]
    along = np.cross(normals[:, None], across)
    rims = rays[:, None] + 0.3 * size * (DISC.real[:, None] * across + DISC.imag[:, None] * along)
    needles = np.stack([rays, rays + 0.55 * size * normals], axis=1)
    shapes = [
        drawn(path(scene.camera.project(rims), closed=True), NEEDLE_COLOURS[1], "tinted thin"),
        drawn(path(scene.camera.project(needles)), NEEDLE_COLOURS[0]),
    ]
    legend = list(
        zip(NEEDLE_COLOURS, ("the way that it faces", "a disc on the surface"), strict=True)
    )
    return Layer("Directions", "", legend, shapes=shapes)


def _normals(maps: Maps) -> Layer:
    colours = normal_colours(np.array([list(FACINGS.values())], np.float32))[0]
    legend = [(css(colour), f"faces {way}") for colour, way in zip(colours, FACINGS, strict=True)]
    image = image_address(jpeg(normal_colours(maps.normals)), "jpeg")
    return Layer("Facing", "Mixed colours lie between these.", [*legend, SKY], image)


def _depth(maps: Maps) -> Layer:
    logs = np.log(maps.depth)
    sample = logs[::4, ::4][maps.depth[::4, ::4] < FAR]
    near, far = np.percentile(sample, (0.5, 98)) if sample.size else (0.0, 1.0)
    far = max(far, near + 0.1)
    levels = np.nan_to_num(np.clip((far - logs) / (far - near), 0, 1) * 254 + 1.5).astype(np.uint8)
    table = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_VIRIDIS)[0]
    colours = {level: (r, g, b) for level, (b, g, r) in enumerate(table.tolist()) if level}
    stops = np.linspace((255, near), (1, far), RAMP_STOPS)
    ramp = [(css(colours[int(at)]), f"{np.exp(log):.{int(log < 3)}f} m") for at, log in stops]
    image = image_address(palette_png(levels, colours), "png")
    return Layer("Distance", "Ahead of the camera.", [SKY], image, ramp=ramp)


def _shapes(scene: Reconstruction, maps: Maps) -> Layer:
    """Only what is built has a shape that the scene knows."""
    other, sky = len(NAMES), len(NAMES) + 1
    own = (
        NAMES.index(part.shape) if isinstance(part, Surface) and not part.porous else other
        for part in scene.parts
    )
    labels = np.array([*own, sky], np.uint8)[maps.owner]
    names = {label: CURVES.get(name, name) for label, name in enumerate(NAMES) if label}
    names |= {0: "unknown", other: "plants and things", sky: "sky"}
    return _labels("Curves", "", labels, {**SHAPE_COLOURS, other: PLANT_COLOUR}, names)


def _labels(
    name: str, note: str, labels: Array, colours: Mapping[int, Colour], names: Mapping[int, str]
) -> Layer:
    present = np.bincount(labels.ravel(), minlength=256) > 0
    black = (0, 0, 0)
    legend = [(css(colours.get(label, black)), names[label]) for label in names if present[label]]
    return Layer(name, note, legend, image_address(palette_png(labels, colours), "png"))

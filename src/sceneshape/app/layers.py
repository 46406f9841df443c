"""What can be laid over the photo, with legends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import cv2
import numpy as np

from sceneshape.app.drawing import Drawn, css, drawn, image_address, path
from sceneshape.app.wording import name_of, tally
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
from sceneshape.model.view import SceneObject
from sceneshape.shape.curvature import NAMES

Legend = Sequence[tuple[str, str]]  # CSS colours and what they mean

TEXTURE_COLOURS = (
    *("#ffd60a", "#22d3ee", "#ff6b9d", "#7bf04a", "#ff9f1c"),
    *("#b79cff", "#4d9fff", "#ff5a4f", "#2ee6a8", "#f0abfc"),
)
ALONE_COLOUR = "#ffffff"
LISTED_TEXTURES = 4  # in the legend: the largest
NEEDLES = 30  # along the photo's long side
NEEDLE_COLOURS = "#ffd60a", "#ffffff"  # the needle and its disc
DISC = np.exp(2j * np.pi * np.arange(10) / 10)  # a unit circle, as complex numbers
RAMP_STOPS = 5
LAYOUT_NAMES: dict[int, str] = {
    Layout.GROUND: "ground",
    Layout.LEFT: "faces left",
    Layout.FRONTAL: "faces the camera",
    Layout.RIGHT: "faces right",
    Layout.POROUS: "porous",
    Layout.SOLID: "solid",
    Layout.SKY: "sky",
}
EVIDENCE_NAMES: dict[int, str] = {
    Evidence.MEASURED: "measured",
    Evidence.INFERRED: "inferred from neighbours",
    Evidence.ASSUMED: "assumed",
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


def photo_layers(scene: Reconstruction, maps: Maps) -> list[Layer]:
    """All layers. `maps` may have any size."""
    layout = "What each pixel is. Porous means foliage; solid means cars, people and the like."
    evidence = "Where the geometry rests on objects and lines in the photo, and where it does not."
    return [
        Layer("Photo", "Scroll or pinch to zoom, and drag to move."),
        _objects(scene),
        _needles(scene, maps),
        _normals(maps),
        _depth(maps),
        _labels("Layout", layout, maps.layout, LAYOUT_COLOURS, LAYOUT_NAMES),
        _shapes(scene, maps),
        _labels("Evidence", evidence, maps.evidence, EVIDENCE_COLOURS, EVIDENCE_NAMES),
    ]


def objects_path(objects: Sequence[SceneObject]) -> str:
    """The corners of objects in the photo; a car's parts are not its outline, so its box."""

    def corners(thing: SceneObject) -> Array:
        box = thing.box[:2] + FLAT_PARTS[::2] * (thing.box[2:] - thing.box[:2])
        return np.asarray(box if thing.class_name == "car" else thing.parts[::2])

    return path(map(corners, objects), closed=True)


def _objects(scene: Reconstruction) -> Layer:
    groups: dict[int | None, list[SceneObject]] = {}
    for thing in scene.objects:
        if thing.accepted:
            groups.setdefault(thing.texture, []).append(thing)
    alone = groups.pop(None, [])
    textures = sorted(groups.values(), key=len, reverse=True)
    shapes, legend = [], []
    for members, colour in zip(textures, cycle(TEXTURE_COLOURS)):
        carrier = members[0].surface
        place = "" if carrier is None else f" on {name_of(scene.surface(carrier))}"
        shapes.append(drawn(objects_path(members), colour, "tinted"))
        legend.append((colour, tally(thing.class_name for thing in members) + place))
    if len(legend) > LISTED_TEXTURES + 1:
        mixed = f"conic-gradient({', '.join(TEXTURE_COLOURS[LISTED_TEXTURES:])})"
        legend[LISTED_TEXTURES:] = [(mixed, f"{len(legend) - LISTED_TEXTURES} more textures")]
    if alone:
        shapes.append(drawn(objects_path(alone), ALONE_COLOUR, "thin"))
        legend.append((ALONE_COLOUR, f"{len(alone)} alone"))
    note = "Each colour is a texture: objects that repeat, and so are rulers."
    return Layer("Objects", note if shapes else "No objects were found.", legend, shapes=shapes)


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
        zip(NEEDLE_COLOURS, ("the normal", "a disc that lies on the surface"), strict=True)
    )
    return Layer("Needles", "Each needle stands upright on its surface.", legend, shapes=shapes)


def _normals(maps: Maps) -> Layer:
    colours = normal_colours(np.array([list(FACINGS.values())], np.float32))[0]
    legend = [(css(colour), f"faces {way}") for colour, way in zip(colours, FACINGS, strict=True)]
    image = image_address(jpeg(normal_colours(maps.normals)), "jpeg")
    return Layer("Normals", "The way that each surface faces. The sky is black.", legend, image)


def _depth(maps: Maps) -> Layer:
    logs = np.log(maps.depth)
    sample = logs[::4, ::4][maps.depth[::4, ::4] < FAR]
    near, far = np.percentile(sample, (0.5, 98)) if sample.size else (0.0, 1.0)
    far = max(far, near + 0.1)
    levels = np.nan_to_num(np.clip((far - logs) / (far - near), 0, 1) * 254 + 1.5).astype(np.uint8)
    table = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_VIRIDIS)[
        0, :, ::-1
    ]
    colours = {level: (r, g, b) for level, (r, g, b) in enumerate(table.tolist()) if level}
    stops = np.linspace((255, near), (1, far), RAMP_STOPS)
    ramp = [(css(colours[int(at)]), f"{np.exp(log):.{int(log < 3)}f} m") for at, log in stops]
    image = image_address(palette_png(levels, colours), "png")
    return Layer("Depth", "Metres ahead of the camera. The sky is black.", (), image, ramp=ramp)


def _shapes(scene: Reconstruction, maps: Maps) -> Layer:
    names = [part.shape if isinstance(part, Surface) else NAMES[0] for part in scene.parts]
    labels = np.array([*map(NAMES.index, names), 0], np.uint8)[maps.owner]
    note = (
        "How each surface bends. A ridge bulges, like a bay; a valley is hollow, like a crescent."
    )
    return _labels("Shape", note, labels, SHAPE_COLOURS, dict(enumerate(NAMES)))


def _labels(
    name: str, note: str, labels: Array, colours: Mapping[int, Colour], names: Mapping[int, str]
) -> Layer:
    present = np.bincount(labels[::2, ::2].ravel(), minlength=256) > 0
    black = (0, 0, 0)
    legend = [(css(colours.get(label, black)), names[label]) for label in names if present[label]]
    return Layer(name, note, legend, image_address(palette_png(labels, colours), "png"))

"""Trees and people, as upright cut-outs that face the camera."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.core.sizes import HEIGHTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.paint import Colour, Sheet, dim, noise, tint
from sceneshape.synthetic.raster import Picture
from sceneshape.synthetic.stage import UP, Stage, Thing

GROUPS = {"tree": -2, "person": -3}
REGIONS = {"person": Region.PERSON, "thing": Region.THING}
SPREADS = {"round": 1, "wide": 1.5, "slender": 0.45, "conifer": 0.75, "bare": 1}  # relative widths
LEAVES = (
    (92, 132, 52),
    (72, 112, 50),
    (116, 142, 58),
    (84, 120, 66),
    (64, 100, 52),
    (168, 136, 52),
)
SKINS = ((226, 182, 152), (198, 148, 112), (148, 102, 72), (98, 66, 48))
HAIRS = ((34, 28, 24), (34, 28, 24), (86, 58, 36), (176, 146, 92), (160, 158, 154))
TOPS = ((36, 38, 46), (170, 44, 44), (52, 78, 132), (224, 222, 214), (96, 108, 76), (190, 156, 96))
TROUSERS = ((44, 58, 88), (30, 30, 34), (70, 92, 128), (140, 126, 102), (74, 74, 78))
BUSH_HEIGHT = 2.5  # metres up to which a plant is a bush: it has no trunk, and is no object


def _paint_tree(
    rng: Generator,
    width: float,
    height: float,
    density: float,
    leaf: Colour,
    sun: float,
    conifer: bool = False,
) -> Array:
    """A tree or a bush, lit from the right (`sun` 1) or the left (-1)."""
    bark = (*tint(rng, [(84, 70, 56)]), 255)
    sheet = Sheet(width, height, density, (*dim(leaf, 0.5), 0))
    clear = min(0.3 * height, 2.6) if height > BUSH_HEIGHT else -0.5 * height
    middle = np.array([width / 2, (height + clear) / 2])
    radii = np.array([width, height - clear]) / 2
    clumps = unit(rng.normal(size=(46, 3))) * rng.uniform(0.3, 1, (46, 1)) ** 0.4 * 0.76
    clumps[:, 0] *= 1 - 0.25 * clumps[:, 1]
    if conifer:
        clumps[:, 1] = np.linspace(-0.95, 0.8, len(clumps))
        clumps[:, 0] = rng.uniform(-0.44, 0.44, len(clumps)) * (0.8 - clumps[:, 1])
    fork, girth = np.array([width / 2 + rng.normal(0, 0.06), clear]), 0.036 * height
    sheet.line(np.array([(width / 2, 0), fork]), girth, bark)
    sheet.line(
        [(width / 2 - sun * girth / 3, 0), fork - (sun * girth / 3, 0)],
        girth / 3,
        (*dim(bark[:3], 0.6), 255),
    )
    for tip in middle + clumps[:9, :2] * radii:
        sheet.line([fork, (fork + tip) / 2 + rng.normal(0, 0.2, 2), tip], girth / 3, bark)
    offsets = unit(rng.normal(size=(46, 340, 3))) * rng.uniform(0.35, 1.1, (46, 340, 1))
    leaves = (clumps[:, None] + 0.22 * offsets * (1.1, 0.8, 1)).reshape(-1, 3)
    toward = unit([0.6 * sun, 0.75, 0.3])
    gain = (
        0.7 + 0.3 * offsets.reshape(-1, 3) @ toward + 0.32 * leaves @ toward + 0.14 * leaves[:, 2]
    )
    gain = np.clip(gain + rng.normal(0, 0.1, len(gain)), 0.18, 1.5)[:, None]
    colours = np.c_[
        np.clip(leaf * gain ** np.array([1.25, 1.05, 0.9]), 0, 255), np.full(len(gain), 255)
    ]
    order = np.argsort(leaves[:, 2])
    rows, columns = sheet.image.shape[:2]
    spots = ((middle + leaves[order, :2] * radii) * (density, -density) + (0, rows)).astype(int)
    reach = max(0.009 * width * density, 0.8)
    blot = np.argwhere(np.hypot(*np.ogrid[-9:10, -9:10]) <= reach) - 9
    x, y = (spots[:, None] + blot).reshape(-1, 2).clip(0, (columns - 1, rows - 1)).T
    packed = colours[order].astype(np.uint8).view(np.uint32)
    sheet.image.view(np.uint32)[y, x] = packed.repeat(len(blot), axis=0)
    return sheet.image


def _paint_bare_tree(rng: Generator, height: float, density: float) -> Array:
    """Boughs that fork into ever thinner twigs."""
    bark = tint(rng, [(74, 62, 52), (52, 46, 42), (120, 108, 92)])
    sheet = Sheet(1.1 * height, height, density, (*bark, 0))
    tips, angles = np.array([[sheet.width / 2, 0.0]]), np.zeros(1)
    length, girth, spread = height * rng.uniform(0.22, 0.3), 0.036 * height, rng.uniform(0.3, 0.55)
    for level in range(8):
        steps = length * rng.uniform(0.7, 1.15, (len(tips), 1))
        ends = tips + steps * np.stack([np.sin(angles), np.cos(angles)], axis=1)
        if girth * density > 0.12:
            sheet.lines(np.stack([tips, ends], axis=1), girth, (*dim(bark, 1 + 0.06 * level), 255))
        forks = rng.choice([2, 2, 3], len(tips))
        tips, angles = ends.repeat(forks, axis=0), 0.88 * angles.repeat(forks)
        angles += spread * (rng.normal(0, 0.5, len(tips)) + (-1) ** np.arange(len(tips)))
        length, girth = length * 0.73, girth * 0.6
    return sheet.image


def _paint_person(rng: Generator, density: float) -> Array:
    """A walker, in shares of their height, on a sheet 0.6 wide."""
    skin, hair, top, trousers = ((*tint(rng, p, 0.1), 255) for p in (SKINS, HAIRS, TOPS, TROUSERS))
    sheet = Sheet(0.6, 1, density, (60, 56, 56, 0))
    profile, way = rng.random() < 0.5, rng.choice([-1, 1])
    stride = rng.uniform(0.04, 0.15) if profile else 0.012
    shoulder, hip = (0.068, 0.012) if profile else (0.108, 0.046)

    def darker(colour: Colour, factor: float) -> Colour:
        return (*dim(colour[:3], factor), 255)

    def arm(side: int, shade: float) -> None:
        x = 0.3 + (0 if profile else side * shoulder)
        swing = -side * stride * 0.7 if profile else side * 0.02
        hand = (x + swing + 0.02 * way * profile, 0.49)
        sheet.oval(hand[0], 0.46, 0.017, 0.028, darker(skin, shade))
        sheet.line([(x, 0.79), (x + 0.6 * swing, 0.64), hand], 0.048, darker(top, shade))

    arm(-1, 0.7)
    for side, shade in ((-1, 0.75), (1, 1.0)):
        x = 0.3 + side * hip
        knee = (x + side * stride * 0.5 + 0.02 * way * profile, 0.28)
        ankle = (x + side * stride, 0.045)
        sheet.line([(x, 0.5), knee], 0.082, darker(trousers, shade))
        sheet.line([knee, ankle], 0.058, darker(trousers, shade))
        sheet.oval(
            ankle[0] + 0.02 * way * profile, 0.02, 0.03 + 0.025 * profile, 0.021, (28, 26, 26, 255)
        )
    sheet.box(0.28, 0.8, 0.322, 0.89, darker(skin, 0.8))
    hem = rng.uniform(0.38, 0.52)
    half = np.array(
        [(0.03, 0.845), (shoulder, 0.81), (shoulder * 0.86, 0.62), (shoulder * 0.92, hem)]
    )
    sheet.polygon(np.vstack([half, half[::-1] * (-1, 1)]) + np.array([0.3, 0]), top)
    arm(1, 0.86)
    if rng.random() < 0.35:
        sheet.oval(0.3 - way * 0.085, rng.uniform(0.45, 0.7), 0.045, 0.075, (*tint(rng, TOPS), 255))
    sheet.oval(0.3, 0.94, 0.05, 0.06, hair)
    if profile or rng.random() < 0.6:
        sheet.oval(0.3 + 0.016 * way * profile, 0.915, 0.039, 0.049, skin)
    folds = 1 + 0.08 * noise(rng, sheet.image.shape, (9, 9), 2)
    folds *= np.linspace(1 - 0.4 * way, 1 + 0.4 * way, folds.shape[1])
    sheet.image[..., :3] = np.clip(sheet.image[..., :3] * folds[..., None], 0, 255)
    return sheet.image


def stand(stage: Stage, name: str, image: Array, foot: Array, height: float) -> None:
    """Draw a cut-out, scaled so that it stands on `foot` and its top is at `height`."""
    outline = cv2.convexHull(cv2.findNonZero(image[..., 3])).reshape(-1, 2) + 0.5
    normal = -unit(foot * (1, 1, 0))
    texel = height / (len(image) - outline[:, 1].min() + 0.5)
    right, (rows, columns) = np.cross(UP, normal) * texel, image.shape[:2]
    across, down = right * columns, -rows * texel * UP
    origin = foot - down - across / 2
    owner = stage.add_flat(REGIONS.get(name, Region.VEGETATION), foot, normal)
    polygon = origin + np.array([down, down + across, across, 0 * down])
    light = stage.weather.skylight + 0.62 * stage.weather.sunlight
    samples = stage.canvas.draw(polygon, owner, Picture(lambda: image, origin, across, down), light)
    if name not in GROUPS:
        return
    hull = origin + outline @ [right, -texel * UP]
    size = (float(np.ptp(outline[:, 0]) + 1) * texel, height)
    stage.things.append(
        Thing(name, owner, GROUPS[name], hull, None, foot, normal, size, 0, samples)
    )


def draw_tree(
    stage: Stage, rng: Generator, place: Array, height: float, leaf: Colour, kind: str = "round"
) -> None:
    """Draw a tree of a kind: one of `SPREADS`."""
    foot, width = stage.terrain.lift(place), height * rng.uniform(0.55, 0.78) * SPREADS[kind]
    clumps = unit(rng.normal(size=(30, 1, 3))) * (0.36 * width, 0.36 * width, 0.26 * height)
    blobs = foot + 0.64 * height * UP + clumps + rng.normal(0, 0.045 * width, (30, 8, 3))
    trunk = foot + np.array([[0.1, 0, 0], [-0.1, 0.1, 0], [0, 0, height / 2]])
    stage.shadows.cast_blobs(
        [trunk] if kind == "bare" else [trunk, *blobs], foot[2] + 0.42 * height
    )
    density = min(1.6 * stage.camera.focal / np.linalg.norm(place), 600 / height)
    sun = float(np.sign(stage.weather.sun[0]))
    if kind == "bare":
        image = _paint_bare_tree(rng, height, density)
    else:
        image = _paint_tree(rng, width, height, density, leaf, sun, kind == "conifer")
    stand(stage, "tree", image, foot, height)


def draw_woods(stage: Stage, rng: Generator, places: Array, leaf: Colour) -> None:
    """Draw masses of trees, too far away to be told apart, at places (N, 2)."""
    images = [_paint_tree(rng, width, 2, 45, tint(rng, [leaf]), 1) for width in (4.5, 7)]
    heights = rng.uniform(6, 18, len(places))
    for number, (foot, height) in enumerate(zip(stage.terrain.lift(places), heights, strict=True)):
        if foot[1] > 40 and stage.canvas.in_view(foot + np.array([[-20, 0, 0], [20, 0, height]])):
            stand(stage, "wood", images[number % 2], foot, height)


def draw_bush(stage: Stage, rng: Generator, place: Array) -> None:
    height = rng.uniform(0.8, 1.9)
    density = min(1.6 * stage.camera.focal / float(np.linalg.norm(place)), 200)
    sun = float(np.sign(stage.weather.sun[0]))
    image = _paint_tree(
        rng, height * rng.uniform(1.4, 2.6), height, density, tint(rng, LEAVES), sun
    )
    stand(stage, "bush", image, stage.terrain.lift(place), height)


def draw_person(stage: Stage, rng: Generator, place: Array) -> None:
    foot, height = stage.terrain.lift(place), HEIGHTS["person"].metres * rng.lognormal(0, 0.055)
    column = np.array([(x, y, z) for x in (-0.13, 0.13) for y in (-0.1, 0.1) for z in (0, height)])
    stage.shadows.cast_blobs([foot + column], foot[2] + 0.45)
    density = np.clip(2 * height * stage.camera.focal / np.linalg.norm(place), 90, 500)
    stand(stage, "person", _paint_person(rng, density), foot, height)

"""Lorries, buses, tractors and street furniture: things that have a region but no class."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.perception.percept import Region
from sceneshape.synthetic.cars import GLASS, RUBBER, darken_beneath
from sceneshape.synthetic.figures import stand
from sceneshape.synthetic.ornaments import SIGNS
from sceneshape.synthetic.paint import Colour, Sheet, dim, noise, pick, shaded, tint
from sceneshape.synthetic.roads import Street
from sceneshape.synthetic.stage import BOX, Stage

METALS = ((60, 64, 66), (130, 134, 136), (40, 62, 50), (96, 78, 60), (176, 178, 176))
LIVERIES = (*SIGNS, (236, 236, 232), (236, 236, 232), (220, 120, 30))
# Of each kind, in metres: its width, its boxes (rear, front, bottom, top, whether glazed) and its
# axles (place, radius of the wheels).
BODIES = {
    "lorry": (2.5, ((-4, 2, 1, 3.6, 0), (2.15, 4, 0.5, 2.9, 1)), ((-2.4, 0.5), (2.9, 0.5))),
    "bus": (2.5, ((-5.8, 5.8, 0.35, 3.1, 1),), ((-2.9, 0.48), (3.3, 0.48))),
    "van": (
        2.0,
        ((-2.8, 0.8, 0.3, 2.4, 0), (0.8, 2, 0.3, 2.25, 1), (2, 2.8, 0.3, 1.25, 0)),
        ((-1.7, 0.36), (1.9, 0.36)),
    ),
    "tractor": (1.8, ((-1.5, 0, 0.9, 2.7, 1), (0, 2, 0.8, 1.7, 0)), ((-0.9, 0.85), (1.4, 0.55))),
    "skip": (1.8, ((-1.8, 1.8, 0, 1.3, 0),), ()),
    "kiosk": (1.5, ((-1.3, 1.3, 0, 2.5, 1),), ()),
    "container": (0.9, ((-0.65, 0.65, 0.1, 1.25, 0),), ((-0.45, 0.1), (0.45, 0.1))),
    "bin": (0.55, ((-0.28, 0.28, 0, 1.0, 0),), ()),
    "bench": (0.5, ((-0.9, 0.9, 0.38, 0.5, 0), (-0.8, -0.7, 0, 0.4, 0), (0.7, 0.8, 0, 0.4, 0)), ()),
}
HEIGHTS = {
    "lamp": 7.0,
    "sign": 2.9,
    "lights": 3.4,
    "bollard": 0.95,
    "bicycle": 1.05,
    "parasol": 2.5,
}


def draw_clutter(street: Street, rng: Generator, lorries: float, furniture: float) -> None:
    """Fill those shares of the places for large vehicles and for street furniture."""
    stage, kerb = street.stage, street.pavement
    for place, direction in (*street.along(kerb + 1.3, 17), *street.along(kerb + 4.2, 23)):
        (own,) = rng.spawn(1)
        kind = pick(own, ("lorry", "lorry", "bus", "bus", "van", "van", "van", "tractor", "skip"))
        if own.random() < lorries and street.claim("lorry", place, 4.5):
            _draw_body(stage, own, kind, place, direction * own.choice([-1, 1]))
    kinds = [*HEIGHTS, "lamp", "lamp", "sign", "bollard", "kiosk", "container", "bin", "bench"]
    for place, direction in (
        *street.along(kerb - 0.6, 5),
        *street.along(kerb + street.road + 1, 9),
    ):
        (own,) = rng.spawn(1)
        kind = pick(own, kinds)
        if own.random() < furniture and street.claim("thing", place, 0.3):
            if kind in BODIES:
                _draw_body(stage, own, kind, place, direction)
            else:
                height = HEIGHTS[kind] * own.lognormal(0, 0.12)
                density = np.clip(2 * stage.camera.focal / np.hypot(*place), 12, 120)
                image = _paint_furniture(
                    own, kind, Sheet(2.6, HEIGHTS[kind], density, (70, 70, 70, 0))
                )
                stand(stage, "thing", image, stage.terrain.lift(place), height)


def _draw_body(stage: Stage, rng: Generator, kind: str, place: Array, heading: Array) -> None:
    width, boxes, axles = BODIES[kind]
    foot, axes = stage.terrain.stance(place, heading)
    axes = axes * rng.lognormal(0, 0.06)
    colour = tint(rng, LIVERIES if width > 1.6 else METALS + SIGNS[2:5])
    owner = stage.add_flat(Region.THING, foot, -unit(foot * (1, 1, 0)))
    for (rear, front, bottom, top, glazed), own in zip(boxes, rng.spawn(len(boxes)), strict=True):
        corner = foot + np.array([rear, -width / 2, bottom]) @ axes
        edges = axes * np.array([[front - rear], [width], [top - bottom]])
        hull = corner + BOX @ edges
        darken_beneath(stage, hull[[0, 4, 6, 2]] - bottom * axes[2])
        stage.shadows.cast_blobs([hull], foot[2] + 0.45)
        end, side = (
            _paint_side(own, Sheet(length, top - bottom, 30, colour), colour, bool(glazed))
            for length in (width, front - rear)
        )
        stage.box(
            corner, edges, owner, (partial(np.asarray, end), partial(np.asarray, side), colour)
        )
    turn = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    circle = np.stack([np.cos(turn), np.sin(turn)], axis=1) @ axes[::2]
    near = -np.sign(axes[1] @ foot)
    for x, radius in axles:
        tyre = foot + np.array([x - 0.7 * radius, -width / 2 + 0.02, 0]) @ axes
        edges = axes * np.array([[1.4 * radius], [width - 0.04], [radius]])
        stage.box(tyre + 0.15 * edges[2], edges, owner, [RUBBER] * 3)
        for share, out, tone in ((1, 0.02, RUBBER), (0.5, 0.04, (150, 152, 154))):
            hub = foot + np.array([x, near * (width / 2 + out), radius]) @ axes
            stage.fill(hub + share * radius * circle[:: -int(near)], owner, tone)


def _paint_side(rng: Generator, sheet: Sheet, colour: Colour, glazed: bool) -> Array:
    width, height = sheet.width, sheet.height
    sheet.box(0, 0, width, 0.12 * height, dim(colour, 0.35))
    sheet.box(0, 0.24 * height, width, rng.uniform(0.24, 0.36) * height, tint(rng, LIVERIES))
    if glazed:
        panes = max(round(width / 1.8), 1)
        for x in np.arange(panes) * width / panes:
            glass = dim(GLASS, rng.uniform(1, 3.5))
            sheet.box(x + 0.08, 0.46 * height, x + width / panes - 0.08, 0.88 * height, glass)
    elif width > 2:
        strokes = rng.integers(0, 3, (int(width * 1.2), 5, 2)) * (0.16, 0.1 * height)
        strokes[..., 0] += 0.5 * np.arange(len(strokes))[:, None]
        sheet.lines(strokes + np.array([0.2 * width, 0.5 * height]), 0.08, tint(rng, SIGNS))
    return shaded(sheet.image, 1 + 0.05 * noise(rng, (24, 24), (3, 3), 3))


def _paint_furniture(rng: Generator, kind: str, sheet: Sheet) -> Array:
    metal, bright = (*tint(rng, METALS), 255), (*tint(rng, SIGNS), 255)
    x, top, way = sheet.width / 2, sheet.height, pick(rng, (-1, 1))
    if kind == "bicycle":
        turn = np.linspace(0, 2 * np.pi, 16)
        for hub in (x - 0.55, x + 0.55):
            sheet.line(
                np.c_[hub + 0.33 * np.cos(turn), 0.35 + 0.33 * np.sin(turn)], 0.04, (*RUBBER, 255)
            )
        frame = [(-0.55, 0.35), (-0.1, 0.3), (0.38, 0.8), (-0.25, 0.8), (-0.55, 0.35), (-0.25, 0.8),
                 (-0.3, 0.95), (-0.1, 0.3), (0.38, 0.8), (0.55, 0.35), (0.32, 1.02)]  # fmt: skip
        sheet.line(np.array(frame) * (way, 1) + (x, 0), 0.04, bright)
        return sheet.image
    thickness = {"lamp": 0.13, "bollard": 0.12, "lights": 0.11}.get(kind, 0.06)
    sheet.box(x - thickness / 2, 0, x + thickness / 2, top - 0.1, metal)
    if kind == "lamp":
        sheet.line([(x, top - 0.4), (x + 0.4 * way, top - 0.1), (x + way, top - 0.1)], 0.07, metal)
        sheet.oval(x + 0.95 * way, top - 0.14, 0.32, 0.1, metal)
    elif kind == "sign" and way > 0:
        sheet.oval(x, top - 0.35, 0.35, 0.35, bright)
        sheet.oval(x, top - 0.35, 0.24, rng.choice([0.06, 0.24]), (236, 236, 232, 255))
    elif kind == "sign":
        half, high = rng.uniform(0.25, 0.8, 2)
        sheet.box(x - half, top - high - 0.2, x + half, top, bright)
        sheet.box(x - half / 2, top - high, x + half / 2, top - 0.2, (*tint(rng, SIGNS), 255))
    elif kind == "lights":
        sheet.box(x - 0.18, top - 0.95, x + 0.18, top, (*RUBBER, 255))
        sheet.oval(x, top - 0.47 + 0.3 * way, 0.1, 0.1, (140 + 100 * way, 130 - 90 * way, 60, 255))
    elif kind == "parasol":
        sheet.polygon(
            [(0, top - 0.6), (0, top - 0.45), (x, top), (2 * x, top - 0.45), (2 * x, top - 0.6)],
            bright,
        )
    return sheet.image

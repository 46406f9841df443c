"""Cars: a lofted body with glass, wheels and lamps."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import CAR_PARTS, CAR_POSES
from sceneshape.core.sizes import CAR_LENGTH, CAR_WIDTH, HEIGHTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.paint import Colour, dim, pick, tint
from sceneshape.synthetic.raster import SHIFT, fixed_point, polygon_normals
from sceneshape.synthetic.stage import GROUND, Body, Stage, Thing

GROUP = -1
PAINTS = (
    (226, 228, 228), (168, 172, 178), (168, 172, 178), (96, 100, 106), (26, 27, 31), (26, 27, 31),
    (160, 28, 30), (30, 58, 120), (40, 76, 62), (226, 228, 228), (92, 132, 170), (196, 160, 60),
)  # fmt: skip
GLASS, RUBBER = (20, 26, 30), (22, 22, 23)
# Along the length from the tail: the foot of the rear screen, the roof's two ends and the foot of
# the windscreen; then the waist as a share of the height, and the relative length and height.
BODIES = (
    (0.15, 0.30, 0.57, 0.73, 0.65, 1.07, 0.94),  # saloon
    (0.035, 0.16, 0.56, 0.75, 0.63, 0.94, 0.97),  # hatchback
    (0.03, 0.11, 0.57, 0.72, 0.63, 1.06, 0.98),  # estate
    (0.03, 0.10, 0.58, 0.73, 0.63, 1.04, 1.11),  # off-roader
)
WHEEL_RADIUS = 0.32


def _loft(shape: tuple[float, ...]) -> tuple[Array, Array]:
    """Quadrilaterals (N, 4, 3) of a body in the unit box, and which are paint, glass or trim."""
    tail, back, front, scuttle, waist = shape[:5]
    pillar = back + 0.48 * (front - back)
    x = np.array([
        0, 0.008, 0.022, tail, (tail + back) / 2, back, back + 0.04, pillar - 0.012, pillar + 0.012,
        front - 0.04, front, (front + scuttle) / 2, scuttle, 0.84, 0.93, 0.975, 0.994, 1,
    ])  # fmt: skip
    belt = waist * np.interp(
        x, [0, 0.022, 0.2, scuttle, 0.93, 0.975, 1], [0.8, 1, 1.02, 0.97, 0.86, 0.77, 0.62]
    )
    cabin = np.r_[[0] * 4, 0.56, 0.94, 0.98, 1, 1, 0.98, 0.93, 0.52, [0] * 6]
    half = 0.5 * np.interp(
        x, [0, 0.008, 0.03, 0.15, 0.84, 0.93, 0.975, 1], [0.8, 0.88, 0.95, 1, 1, 0.96, 0.88, 0.72]
    )
    low = np.interp(x, [0, 0.1, 0.9, 1], [0.22, 0.13, 0.12, 0.16])
    roof = belt + 0.04 + cabin * (0.96 - belt)
    tuck = 0.93 - 0.19 * cabin
    flanks = [np.full(len(x), share) for share in (0.94, 0.985, 1, 0.99, 0.94)]
    widths = half * np.array([*flanks, tuck, tuck - 0.08, 0.4 * tuck, 0 * x])
    sides = [low + share * (belt - low) for share in (0, 0.16, 0.55, 0.82, 1)]
    heights = np.array(
        [*sides, np.maximum(roof - 0.06, belt + 0.005), roof - 0.022, roof - 0.004, roof]
    )
    right = np.stack([np.broadcast_to(x - 0.5, widths.shape), -widths, heights], axis=-1)
    ring = np.concatenate([right, right[-2::-1] * (1, -1, 1)])
    ends = ring[:, [0, -1]] * (1, 0, 1)
    ring = np.concatenate([ends[:, :1], ring, ends[:, 1:]], axis=1)
    quads = np.stack([ring[:-1, :-1], ring[:-1, 1:], ring[1:, 1:], ring[1:, :-1]], axis=2)
    materials = np.zeros((8, len(x) + 1), int)
    materials[4, 5:13] = materials[6:, 4:6] = materials[6:, 11:13] = 1
    materials[0], materials[4, 8] = 2, 2
    materials[2, 1:3] = materials[3, 1:4] = 3
    materials[3, 16:18] = materials[4:6, 16:18] = 4
    return quads.reshape(-1, 4, 3), np.vstack([materials, materials[::-1]]).ravel()


def _fittings(size: Array, paint: Colour, waist: float) -> list[tuple[Array, Colour]]:
    """Polygons of 12 corners, in metres from the bottom centre, that lie over the body."""
    length, width, height = size
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.pi / 12
    circle = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    slab = np.sign(circle) * abs(circle) ** 0.25
    found: list[tuple[Array, Colour]] = []

    def add(shape: Array, colour: Colour, axis: int, offset: float) -> None:
        points = np.insert(shape, axis, offset, axis=1)
        found.append((points if (offset > 0) == (axis == 0) else points[::-1], colour))

    for side in (-width / 2, width / 2):
        for x in (-0.12 * length, 0.2 * length):
            seam = slab * (0.006, 0.2 * height) + (x + 0.15, 0.41 * height)
            add(seam, dim(paint, 0.5), 1, side)
            add(slab * (0.08, 0.015) + (x - 0.6, 0.86 * waist * height), dim(paint, 0.55), 1, side)
        for x in (-0.3 * length, 0.31 * length):
            hub = np.array([x, WHEEL_RADIUS])
            add(np.maximum(circle * 0.39 + hub, (-9, 0.2)), (8, 8, 9), 1, side)
            for inset in (0.88, 0.94, 1):
                add(circle * WHEEL_RADIUS * 1.03 + hub, RUBBER, 1, side * inset)
            add(circle * 0.21 + hub, (176, 178, 182), 1, side)
            for spoke in circle[::2]:
                add(circle * 0.04 + hub + 0.125 * spoke, (50, 50, 54), 1, side)
    for end, level in ((length / 2, 0.3 * height), (-length / 2, 0.42 * height)):
        add(slab * (0.3 * width, 0.06) + (0, 0.23 * height), RUBBER, 0, end)
        if end > 0:
            add(slab * (0.2 * width, 0.06) + (0, 0.39 * height), RUBBER, 0, end)
        add(slab * (0.25, 0.055) + (0, level), (226, 226, 214), 0, end)
        for side in (-0.33 * width, 0.33 * width):
            lamp = (236, 238, 232) if end > 0 else (170, 20, 18)
            add(
                slab * (0.15, 0.06) + (side, (0.44 if end > 0 else 0.53) * height),
                lamp,
                0,
                end - 0.07 * np.sign(end),
            )
    return found


def _shade(stage: Stage, polygons: Array, colours: Array, gloss: Array | float) -> Array:
    """Lit colours (N, 3), with the sky and the street mirrored in them."""
    normals, view = polygon_normals(polygons), unit(polygons.mean(axis=1))
    slant = (normals * view).sum(axis=1)
    rise = view[:, 2] - 2 * slant * normals[:, 2]
    mirrored = np.interp(rise, [-0.1, 0.1, 0.45], [0.15, 0.45, 1])[:, None] * stage.weather.horizon
    share = (gloss * (0.2 + 0.5 * (1 + slant) ** 3))[:, None]
    return np.asarray(colours * stage.weather.light(normals) * (1 - share) + mirrored * share)


def draw_car(stage: Stage, rng: Generator, place: Array, heading: Array) -> None:
    """Draw a car at a place (2,) in plan, heading along a unit vector (2,)."""
    shape, paint = pick(rng, BODIES), tint(rng, PAINTS)
    usual = [CAR_LENGTH * shape[5], CAR_WIDTH, HEIGHTS["car"].metres * shape[6]]
    size = usual * rng.lognormal(rng.normal(0, 0.025), 0.02, 3)
    foot, axes = stage.terrain.stance(place, heading)

    quads, materials = _loft(shape)
    body = quads * size @ axes + foot
    palette = np.array([paint, GLASS, dim(paint, 0.35), (150, 22, 20), (214, 218, 220)])
    colours = _shade(
        stage, body, palette[materials], np.array([0.8, 1.25, 0.2, 0.4, 0.4])[materials]
    )
    order = np.argsort(-np.linalg.norm(body.mean(axis=1), axis=1))
    order = order[(polygon_normals(body) * body[:, 0]).sum(axis=1)[order] < 0]
    shapes, tones = zip(*_fittings(size, paint, shape[4]), strict=True)
    fittings = np.array(shapes) @ axes + foot
    facing = (polygon_normals(fittings) * fittings[:, 0]).sum(axis=1) < 0
    tyres = np.array([tone == RUBBER for tone in tones]) & (np.ptp(shapes, axis=1)[:, 2] > 0.5)
    far = fittings[tyres & ~facing, ::-1]
    lit = _shade(stage, fittings, np.array(tones), 0.1)
    colours = np.vstack([lit[tyres & ~facing], colours[order], lit[facing]])

    corners = CAR_PARTS * size @ axes + foot
    hull = np.vstack([body.reshape(-1, 3)[::4], fittings[tyres].reshape(-1, 3)])
    owner = stage.add(Body(Region.CAR, stage.upright(_near_side(corners[:4, :2]), smooth=False)))
    darken_beneath(stage, corners[:4])
    stage.shadows.cast_blobs([hull], foot[2] + 0.55)
    polygons = [group for group in (far, body[order], fittings[facing]) if len(group)]
    samples = stage.canvas.draw_solid(polygons, colours, owner)
    turn = np.arctan2(heading[0], heading[1]) - np.arctan2(place[0], place[1])
    pose = round(turn / (2 * np.pi) * CAR_POSES) % CAR_POSES
    side = -np.sign(axes[1] @ foot) * axes[1]
    extent = (size[0], size[2])
    stage.things.append(
        Thing("car", owner, GROUP, hull, corners, foot, side, extent, pose, samples)
    )


def _near_side(corners: Array) -> Array:
    """The two or three of a clockwise rectangle's corners (4, 2) whose sides face the camera."""
    following = np.roll(corners, -1, axis=0)
    seen = corners[:, 0] * following[:, 1] > corners[:, 1] * following[:, 0]
    first = int(np.argmax(seen & ~np.roll(seen, 1)))
    return np.roll(corners, -first, axis=0)[: seen.sum() + 1]


def darken_beneath(stage: Stage, corners: Array) -> None:
    """The soft shade that a car throws on the road whatever the weather."""
    canvas, middle = stage.canvas, corners.mean(axis=0)
    outlines = canvas.project(
        middle + np.linspace(1.16, 0.9, 6)[:, None, None] * (corners - middle)
    )
    rows, columns = window = canvas.window(outlines[0])
    below = canvas.colours[window]
    if below.size:
        gain = np.full(below.shape, 255, np.uint8)
        for step, outline in enumerate(fixed_point(outlines - (columns.start, rows.start))):
            cv2.fillConvexPoly(gain, outline, (228 - 33 * step,) * 3, shift=SHIFT)
        on_ground = np.equal(canvas.owners, GROUND).take(canvas.faces[window])
        cv2.copyTo(cv2.multiply(below, gain, scale=1 / 255), on_ground.view(np.uint8), below)

"""Rendered solids with exact normals, under varied light, paint and background.

The world has +Y up and the floor at y = 0; the camera looks toward -Z.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.perception.heads import grid_centres
from sceneshape.synthetic import clay, solids
from sceneshape.synthetic.paint import pick
from sceneshape.synthetic.patterns import backdrop, pattern
from sceneshape.synthetic.solids import Solid
from sceneshape.synthetic.zbuffer import interpolate, rasterize

GENERATORS: dict[Callable[[Generator], Solid], tuple[float, float]] = {
    # how often each is used alone, and in a group
    clay.figurine: (0.52, 0.08),
    clay.blob: (0.10, 0.16),
    solids.vessel: (0.09, 0.19),
    solids.bowl: (0.06, 0.10),
    solids.ring: (0.02, 0.04),
    solids.box: (0.03, 0.36),
    solids.sheet: (0.18, 0.07),
}
ALONE = 0.72  # the share of pictures that show one solid
SCANNED_SHARES = (0.1, 0.3)  # of the solids alone and in groups, where there are scans
TEXTURE_SIDE = 256
SHADOW_SIDE = 200
NEAREST = 0.5  # faces nearer to the camera are dropped
OCCLUSION = 0.05  # a step in depth of this share of the image's width is marked unknown
GAMMA = 2.2


@dataclass(frozen=True, eq=False)
class Measured:
    """A picture with its geometry, in the camera frame."""

    pixels: Array  # (h, w, 3) uint8 RGB
    normals: Array  # (h, w, 3) toward the camera; zero where unknown, and along occluding edges
    camera: Camera


def render_still_life(rng: Generator, size: int, scans: Sequence[Solid] = ()) -> Measured:
    """A square picture of one solid, or of several in a room's corner, generated or scanned."""
    alone = rng.random() < ALONE
    if alone:
        things = [_standing(_choose(rng, scans, False), 1.0, 0.0, 0.0)]
        target = things[0].vertices.max(axis=0) * [0, 0.5, 0]
        bulk = float(np.linalg.norm(things[0].vertices - target, axis=1).mean())
        reach = rng.uniform(0.9, 1.3) * bulk**0.45
    else:
        places = rng.uniform([0.35, -2, -1.3], [1.25, 2, 1.2], (rng.integers(2, 10), 3))
        things = [_standing(_choose(rng, scans, True), *place) for place in places]
        for number in np.flatnonzero(rng.random(len(things)) < 0.3):  # as if on a shelf or a pile
            things[number] = things[number].moved(np.eye(3), np.array([0, rng.uniform(0.5, 2), 0]))
        target, reach = np.array([0, rng.uniform(0.6, 1.4), 0]), rng.uniform(1.2, 2.2)
    if not alone or rng.random() < 0.2:
        things += _room(rng)

    distance = reach * rng.uniform(3, 14 if alone else 5.5)
    camera = Camera.from_angles(size, size, size / 2 * distance / reach)
    angles = [rng.normal(0, 15), rng.triangular(-3, 10, 40 if alone else 35), rng.normal(0, 4)]
    turn = np.diag([1, -1, -1]) @ Rotation.from_euler("yxz", angles, degrees=True).as_matrix()
    shift = np.array([*rng.normal(0, 0.06 * reach, 2), distance]) - turn @ target
    things = [_painted(rng, thing).moved(turn, shift) for thing in things]
    return photograph(things, camera, rng, OCCLUSION * (2 if alone else 1))


def _choose(rng: Generator, scans: Sequence[Solid], in_group: bool) -> Solid:
    """A solid of about unit radius, stretched and turned."""
    if scans and rng.random() < SCANNED_SHARES[in_group]:
        solid, spread = pick(rng, scans).fitted(), [180, rng.choice([0, 90]), 0]
    else:
        shares = [each[in_group] for each in GENERATORS.values()]
        generator = list(GENERATORS)[rng.choice(len(shares), p=shares)]
        solid, tumble = generator(rng), rng.choice([0, 15, 80])
        spreads: dict[object, list[float]] = {
            solids.sheet: [30, 30, pick(rng, (15, 15, 180))],
            clay.figurine: [100, 15, tumble / 2],
            clay.blob: [40, 30, 180],
            solids.box: [45, tumble / 4, tumble / 4],
        }
        spread = spreads.get(generator, [180, 0, tumble])
        if generator in (solids.bowl, solids.ring):
            solid = solid.moved(Rotation.from_euler("x", rng.uniform(0, 1.2)).as_matrix())
            spread = [30, 0, 20]
    turn = Rotation.from_euler("YXZ", rng.uniform(-1, 1, 3) * spread, degrees=True).as_matrix()
    return solid.moved(turn * np.exp(rng.normal(0, 0.12, 3))).fitted()


def _standing(solid: Solid, radius: float, x: float, z: float) -> Solid:
    return solid.moved(np.eye(3) * radius, np.array([x, -solid.vertices[:, 1].min() * radius, z]))


def _room(rng: Generator) -> list[Solid]:
    """A floor, a wall or a curtain behind, and perhaps a wall at the side."""
    wall, back = solids.plane(), rng.uniform(1.2, 2.5)
    level, side = (Rotation.from_euler(axis, np.pi / 2).as_matrix() for axis in "xy")
    room = [wall.moved(level * 5)]
    if rng.random() < 0.3:
        room.append(solids.sheet(rng).moved(np.eye(3) * 3, np.array([0, 1.5, -back])))
        back += 1.5
    room.append(wall.moved(np.eye(3) * 5, np.array([0, 2, -back])))
    if rng.random() < 0.3:
        room.append(wall.moved(side * 3, np.array([rng.choice([-2, 2]), 2, -2])))
    return room


def _painted(rng: Generator, solid: Solid) -> Solid:
    """A scan with its own texture, mostly, or the solid with a pattern projected onto it."""
    if solid.texture is not None and rng.random() < 0.7:
        return solid
    centred = solid.fitted().vertices
    axes = np.linalg.svd(centred[:: len(centred) // 200 + 1], full_matrices=False)[2]
    ahead = unit(axes[2] * np.sign(axes[2, 2]) + np.array([0.2, 0.3, 0.8]))
    right = unit(np.cross([0, 1, 0], ahead))
    zoom = rng.uniform(0.3, 0.7) * max(np.ptp(solid.vertices, axis=0).max() / 3, 1)
    uv = centred @ np.transpose([right, np.cross(right, ahead)]) * zoom + 0.5
    return replace(solid, uv=uv, texture=pattern(rng, TEXTURE_SIDE, plain=0.45))


def photograph(
    things: Sequence[Solid], camera: Camera, rng: Generator, occlusion: float = OCCLUSION
) -> Measured:
    """Solids in the frame of a square camera, under random lights. Those without paint are grey."""
    size = camera.width
    vertices = np.concatenate([thing.vertices for thing in things])
    starts = np.cumsum([0, *(len(thing.vertices) for thing in things)])
    faces = np.concatenate([t.faces + start for t, start in zip(things, starts, strict=False)])
    faces = faces[(vertices[faces, 2] > NEAREST).all(axis=1)]
    vertices[:, 2] = np.maximum(vertices[:, 2], NEAREST)
    shown, weights = rasterize(camera.project(vertices), 1 / vertices[:, 2], faces, size)
    seen, corners = shown >= 0, faces.take(shown, axis=0)
    weights /= vertices[:, 2].astype(np.float32)[corners]
    depth = np.where(seen, 1 / np.maximum(np.einsum("hwk->hw", weights), 1e-6), 0)
    weights *= depth[..., None]

    rays = camera.rays(grid_centres(size, size, 1))
    columns = [np.c_[t.normals, t.vertices[:, :2] if t.uv is None else t.uv] for t in things]
    blended = interpolate(np.concatenate(columns), corners, weights)
    normals = unit(blended[..., :3])
    normals *= -np.sign(np.einsum("hwi,hwi->hw", normals, rays))[..., None]
    paint = np.full((size, size, 3), 200, np.uint8)
    for thing, start, end in zip(things, starts, starts[1:], strict=False):
        if thing.texture is not None:
            places = blended[..., 3:] * np.array(thing.texture.shape[1::-1], np.float32) - 0.5
            colours = cv2.remap(
                thing.texture,
                places[..., 0],
                places[..., 1],
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REFLECT,
            )
            own = (corners[..., 0] >= start) & (corners[..., 0] < end)
            cv2.copyTo(colours, own.view(np.uint8), paint)

    width = float(np.median(depth[seen])) * size / camera.focal if seen.any() else 1.0
    points = rays * depth[..., None]
    radiance = _shade(rng, vertices, faces, points, _roughened(rng, normals), paint, width)
    exposure = rng.triangular(0.1, 0.8, 1.15) / max(
        float(np.quantile(radiance[::4, ::4], 0.99)), 1e-3
    )
    pixels = (255 * np.clip(radiance * exposure, 0, 1) ** (1 / GAMMA)).astype(np.uint8)
    behind = backdrop(rng, size) * np.uint8(rng.random() < 0.55)
    cv2.copyTo(behind, (~seen).view(np.uint8), pixels)
    steps = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    normals *= (seen & (steps < occlusion * width))[..., None]
    return Measured(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.55, 0.9)), normals, camera)


def _roughened(rng: Generator, normals: Array) -> Array:
    """Often, the normals with grain or engraved lines that are too fine to change any label."""
    size, kind = len(normals), rng.integers(5)
    if kind > 1:
        return normals
    rows, columns = rng.integers(25, 110, 2) if kind else rng.integers(5, 22, 2)
    relief = solids.noise(rng, (int(rows), int(columns)), size)
    relief = relief if kind else np.minimum(abs(relief), rng.uniform(0.1, 0.3))
    relief *= np.clip(solids.noise(rng, (4, 4), size) + rng.random(), 0, 1)
    down, across = np.gradient(relief * (rng.uniform(0.2, 0.9) * size / (rows + columns)))
    return unit(normals + np.dstack([across, down, 0 * down]).astype(np.float32))


def _shade(
    rng: Generator,
    vertices: Array,
    faces: Array,
    points: Array,
    normals: Array,
    paint: Array,
    width: float,
) -> Array:
    """Radiance (h, w, 3) of the points seen, in a picture that is `width` units wide."""
    size, depth = len(points), points[..., 2]
    far = np.where(depth > 0, depth, depth.max())
    hollow = sum(  # light from all around reaches less into what lies deeper than its surroundings
        np.clip((far - cv2.stackBlur(far, (span, span))) / (width * span / size), 0, 0.5)
        for span in (size // 24 | 1, size // 8 | 1, size // 4 | 1)
    )
    sky = unit(rng.normal([0, -1, -0.8], 0.4)).astype(np.float32)
    ambient = rng.choice([0.01, 0.04, 0.15, 0.5, 1.5]) * (0.6 + 0.4 * normals @ sky)
    diffuse = ambient * np.exp(-rng.uniform(0.5, 1.5) * np.asarray(hollow))
    gloss, sharpness = rng.choice([0, 0, 0.03, 0.1, 0.3, 1]), np.exp(rng.uniform(2, 5.5))
    shine = np.zeros_like(depth)
    for strength in (1.0, rng.uniform(0.1, 0.7))[: rng.integers(1, 3)]:
        light = unit(rng.normal([0, -0.3, -1], [0.65, 0.45, 0.15])).astype(np.float32)
        lit = _unshadowed(vertices, faces, points + normals * (0.015 * width), light, width)
        lit = strength * cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.003, 0.015) * size)
        direct = lit * np.maximum(normals @ light, 0) * (depth > 0)
        bounced = cv2.stackBlur(direct, (size // 6 | 1,) * 2) * (0.3 + np.asarray(hollow))
        diffuse += direct + rng.uniform(0, 0.4) * bounced
        halfway = unit(light - np.array([0, 0, 1], np.float32))
        shine += lit * gloss * np.exp(sharpness * (normals @ halfway - 1))
    albedo = (np.linspace(0, 1, 256, dtype=np.float32) ** GAMMA)[paint]
    return np.asarray(albedo * diffuse.astype(np.float32)[..., None] + shine[..., None])


def _unshadowed(vertices: Array, faces: Array, points: Array, light: Array, width: float) -> Array:
    """1 at the points (h, w, 3) that a distant lamp in the direction `light` reaches, else 0."""
    across = unit(np.cross(light, [1, 0, 0]))
    axes = np.transpose([across, np.cross(light, across)]) * SHADOW_SIDE / (1.6 * width)
    offset = (
        SHADOW_SIDE / 2 - np.array([0, 0, np.median(points[points[..., 2] > 0][::50, 2])]) @ axes
    )
    shown, weights = rasterize(vertices @ axes + offset, vertices @ light, faces, SHADOW_SIDE)
    tops = interpolate((vertices @ light)[:, None], faces.take(shown, axis=0), weights)[..., 0]
    tops[shown < 0] = lowest = float((vertices @ light).min())
    places = (points @ axes + offset - 0.5).astype(np.float32)
    above = cv2.remap(tops, places[..., 0], places[..., 1], cv2.INTER_NEAREST, borderValue=lowest)
    return np.asarray(points @ light > above - 0.01 * width, np.float32)

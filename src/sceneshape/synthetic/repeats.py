"""Planes and cylinders that are covered with made-up objects, with exact truth."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.photo import Photo
from sceneshape.synthetic.paint import Sheet, noise, shaded
from sceneshape.synthetic.raster import SAMPLES, Canvas, Picture, polygon_normals

Shape = Literal["plane", "convex", "concave"]
DISTANCE = 10.0  # metres to the middle of the surface
TEXELS = 96  # along an object's longer side
STRIPS = 60  # flat pieces of a cylinder
MAX_SLANT_DEG = 70.0  # an object that is seen more steeply need not be found


@dataclass(frozen=True, eq=False)
class RenderedRepeats:
    """Each array has a row for every object whose centre is in the picture."""

    photo: Photo
    camera: Camera
    boxes: Array  # (N, 4)
    centres: Array  # (N, 2) pixels
    normals: Array  # (N, 3) of the surface there, in the camera frame
    clear: Array  # (N,) bool: wholly in the frame, and not seen too steeply


def _motif(rng: Generator, ground: Array) -> Array:
    """An RGBA picture of a lumpy or square thing with a few marks on it."""

    def colour(unlike: Array) -> tuple[float, ...]:
        choices = rng.uniform(10, 245, (3, 3))
        return (*choices[abs(choices - unlike).sum(axis=1).argmax()].tolist(), 255)

    body = colour(ground)
    sheet = Sheet(2, 2, TEXELS / 2, (*body[:3], 0))
    turn = np.linspace(0, 2 * np.pi, int(rng.choice([4, 5, 7, 12, 40])), endpoint=False) + np.pi / 4
    radii = 1 + rng.uniform(0, 0.35) * np.sin(rng.integers(2, 7) * turn + rng.uniform(0, 6))
    outline = np.stack([radii * np.cos(turn), radii * np.sin(turn)], axis=1)
    sheet.polygon(2 * (outline - outline.min(axis=0)) / np.ptp(outline, axis=0), body)
    for _ in range(rng.integers(1, 5)):
        points, mark = rng.uniform(0.45, 1.55, (3, 2)), colour(np.array(body[:3]))
        if rng.random() < 0.5:
            sheet.line(points, rng.uniform(0.08, 0.2), mark)
        else:
            (x, y), (rx, ry) = points[0], rng.uniform(0.12, 0.36, 2)
            sheet.oval(x, y, rx, ry, mark)
    return sheet.image


def _cover(
    rng: Generator, extent: Array, side: float, turn_deg: float, spread: float
) -> tuple[Array, Array]:
    """A picture of a surface, and its objects' outlines (N, K, 2) in metres from its top left."""
    ground, density = rng.uniform(50, 215, 3), min(TEXELS / side, 2400 / extent.max())
    image = Sheet(extent[0], extent[1], density, tuple(ground.tolist())).image
    image = shaded(image, 1 + rng.uniform(0.02, 0.08) * noise(rng, image.shape, (12, 12), 6))
    size = side * np.minimum(rng.lognormal(0, 0.3) ** np.array([1, -1]), 1)
    step = size * rng.uniform(1.3, 1.9) + side * np.sin(np.radians(min(turn_deg, 45))) * 0.6
    stagger, jitter = rng.choice([0, 0.5]), rng.choice([0, 0.4]) * (step - size * 1.15)
    kind, other = _motif(rng, ground), _motif(rng, ground)
    hull = cv2.convexHull(cv2.findNonZero(kind[..., 3])).reshape(-1, 2)
    scale, outlines = np.array(image.shape[1::-1]) / extent, []
    for column, row in np.ndindex(*((extent - side) // step).astype(int)):
        centre = (np.array([column + stagger * (row % 2 - 0.5), row]) + 0.5) * step + side / 2
        centre += rng.uniform(-1, 1, 2) * jitter
        angle, chance = np.radians(rng.uniform(-turn_deg, turn_deg)), rng.random()
        turned = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turned * size / TEXELS * rng.lognormal(0, spread)
        outline = centre + (hull - (TEXELS - 1) / 2) @ linear.T
        if chance < 0.05 or (outline < 0).any() or (outline > extent).any():
            continue
        x0, y0 = np.maximum((centre - side) * scale, 0).astype(int)
        below = image[y0 : y0 + int(2 * side * density), x0 : x0 + int(2 * side * density)]
        shift = (centre - linear.sum(axis=1) * (TEXELS - 1) / 2) * scale - 0.5 - (x0, y0)
        warp = np.c_[linear * scale[:, None], shift]
        sprite = cv2.warpAffine(other if chance < 0.12 else kind, warp, below.shape[1::-1])
        alpha = sprite[..., 3:] / np.float32(255)
        below[:] = np.clip(
            below * (1 - alpha) + sprite[..., :3] * alpha * rng.normal(1, 0.06), 0, 255
        )
        if chance >= 0.12:
            outlines.append(np.vstack([centre, outline]))
    return image, np.array(outlines)


def render_repeats(
    seed: int,
    shape: Shape,
    *,
    turn_deg: float = 0,
    spread: float = 0,
) -> RenderedRepeats:
    """A surface of any orientation with copies of one object, some gaps and a few strangers.

    Each copy is turned by up to `turn_deg`, and its size varies by the share `spread`.
    """
    rng, size = np.random.default_rng(seed), (640, 480)
    camera = Camera.from_angles(*size, max(size) * rng.uniform(0.7, 1.3))
    view = DISTANCE * max(size) / camera.focal
    extent, side = view * rng.uniform(0.75, 1.1, 2), view * rng.uniform(0.05, 0.085)
    half_turn = {"plane": 1e-6, "convex": rng.uniform(0.7, 1.5), "concave": -rng.uniform(0.5, 0.9)}
    curvature, tilt = 2 * half_turn[shape] / extent[0], rng.uniform(0, 2 * np.pi)
    slant = np.radians(rng.uniform(5, 60 if shape == "plane" else 30))
    spin = rng.normal(0, 0.15) + (rng.random() < 0.3) * np.pi / 2
    pose = Rotation.from_rotvec(slant * np.array([np.cos(tilt), 0, np.sin(tilt)]))
    rotation = (pose * Rotation.from_rotvec([0, spin, 0])).as_matrix()

    def place(flat: Array) -> Array:
        """Level-frame points (..., 3) at places (..., 2) of the picture."""
        angle = (flat[..., 0] - extent[0] / 2) * curvature
        bent = [
            np.sin(angle) / curvature,
            (1 - np.cos(angle)) / curvature,
            extent[1] / 2 - flat[..., 1],
        ]
        return np.asarray(np.stack(bent, axis=-1) @ rotation.T + (0, DISTANCE, 0))

    image, outlines = _cover(rng, extent, side, turn_deg, spread)
    canvas, sun = Canvas(camera), unit(rng.normal((0, -1, 0.5), 0.4))
    backdrop = Sheet(
        canvas.size[0], canvas.size[1], SAMPLES, tuple(rng.uniform(60, 200, 3).tolist())
    ).image
    canvas.colours = shaded(backdrop, 1 + 0.2 * noise(rng, backdrop.shape, (4, 5), 6))
    cuts = np.linspace(0, extent[0], 2 if shape == "plane" else STRIPS + 1)
    for left, right in pairwise(cuts):
        strip = place(np.array([[left, extent[1]], [right, extent[1]], [right, 0], [left, 0]]))
        along = (strip[1] - strip[0]) / (right - left)
        picture = Picture(
            lambda: image, strip[3] - left * along, extent[0] * along, strip[0] - strip[3]
        )
        light = 0.7 + 0.35 * max(float(polygon_normals(strip) @ sun), 0)
        canvas.draw(strip, 1, picture, np.full(3, light))
    pixels = canvas.reduce(canvas.colours) + rng.normal(0, 2, (*size[::-1], 3))

    points = place(outlines) @ camera.level
    corner = np.array([[0, 0], [0, 1e-3], [1e-3, 0]])
    normals = polygon_normals(place(outlines[:, :1] + corner)) @ camera.level
    seen, facing = camera.project(points), -(normals * unit(points[:, 0])).sum(axis=1)
    inside = np.asarray(((seen > 0) & (seen < size) & (points[..., 2:] > 0)).all(axis=-1))
    rows = inside[:, 0] & (facing > 0)
    boxes = np.hstack([seen.min(axis=1), seen.max(axis=1)]).clip(0, size * 2)
    clear = inside.all(axis=1) & (facing > np.cos(np.radians(MAX_SLANT_DEG)))
    photo = Photo(pixels.clip(0, 255).astype(np.uint8), "repeats")
    return RenderedRepeats(photo, camera, boxes[rows], seen[rows, 0], normals[rows], clear[rows])

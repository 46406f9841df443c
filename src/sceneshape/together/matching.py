"""Points that two photos share: SIFT on each photo, and on its walls as seen square on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.warping import warp_photo

LONG_SIDE = 1024  # pixels at which a photo is matched
MOST_FEATURES = 3000  # of a photo, and again of its walls
CONTRAST = 0.02
MOST_WALLS, LEAST_WALL = 5, 0.01  # the latter is a share of the photo
DEPTH_RANGE = 4.0  # a wall is rectified to this multiple of its nearest distance
RATIO = 0.8  # Lowe's: of the distances to the nearest descriptor and to the next

Matches = dict[tuple[int, int], Array]  # (M, 2) rows of `Features.pixels`, for each pair of photos


@dataclass(frozen=True, eq=False)
class Features:
    pixels: Array  # (N, 2) in the full photo: first those of the photo, then those of its walls
    plain: Array  # (P, 128) unit descriptors
    rectified: Array  # (N - P, 128)


def matched_scale(camera: Camera) -> float:
    """By which a photo is shrunk for matching."""
    return min(LONG_SIDE / max(camera.width, camera.height), 1.0)


def find_features(scene: Reconstruction) -> Features:
    grey = cv2.cvtColor(scene.photo.reduced(LONG_SIDE), cv2.COLOR_RGB2GRAY)
    places, plain = _sift(grey, MOST_FEATURES, upright=False)
    walls = [s for s in scene.surfaces if s.kind == "wall" and s.outline]
    walls = sorted(walls, key=lambda wall: -wall.outline.area)[:MOST_WALLS]
    walls = [wall for wall in walls if wall.outline.area > LEAST_WALL * np.prod(scene.photo.size)]
    area = sum(wall.outline.area for wall in walls)
    found = [
        _on_wall(Elevation.of(scene, wall), int(MOST_FEATURES * wall.outline.area / area) + 1)
        for wall in walls
    ]
    pixels = [places * scene.photo.size / grey.shape[::-1], *(own for own, _ in found)]
    return Features(np.vstack(pixels), plain, np.vstack([plain[:0], *(own for _, own in found)]))


def match_all(features: Sequence[Features], shots: Sequence[int]) -> Matches:
    """The likely matches between the views of different shots, before geometry checks them."""
    matches = {}
    for (i, a), (j, b) in combinations(enumerate(features), 2):
        if shots[i] == shots[j]:
            continue
        on_walls = _nearest(a.rectified, b.rectified) + np.array([len(a.plain), len(b.plain)])
        matches[i, j] = np.vstack([_nearest(a.plain, b.plain), on_walls])
    return matches


def _on_wall(wall: Elevation, count: int) -> tuple[Array, Array]:
    """The features of a wall's rectified image, which looks the same from every side."""
    scene, nothing = wall.scene, (np.zeros((0, 2)), np.zeros((0, 128), np.float32))
    if wall.region.is_empty:
        return nothing
    left, bottom, right, top = wall.region.bounds
    along = np.column_stack([np.linspace(left, right, 50), np.full(50, (bottom + top) / 2)])
    ranges = np.linalg.norm(wall.chart.points(along), axis=1)
    left, right = along[ranges < DEPTH_RANGE * ranges.min(), 0][[0, -1]]
    corner, extent = np.array([left, top]), np.array([right - left, bottom - top])
    shrink = 1 / matched_scale(scene.camera)
    density = np.sqrt(1.5 * wall.surface.outline.area / max(abs(extent.prod()), 1e-6)) / shrink
    width, height = (abs(extent) * density).clip(0, 2 * LONG_SIDE).astype(int).tolist()
    if min(width, height) < 32:
        return nothing
    image = warp_photo(
        scene, lambda at: wall.chart.points(corner + at * extent), width, height, shrink
    )
    places, descriptors = _sift(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), count, upright=True)
    pixels = wall.pixels(corner + places / (width, height) * extent)
    inside = shapely.contains_xy(wall.surface.outline.buffer(-2 * shrink), pixels)
    return pixels[inside], descriptors[inside]


def _sift(grey: Array, count: int, upright: bool) -> tuple[Array, Array]:
    """Places (N, 2) and RootSIFT descriptors. Upright ones tell a sill from a lintel."""
    sift = cv2.SIFT.create(count, contrastThreshold=CONTRAST, enable_precise_upscale=True)
    if upright:
        points = list({(point.pt, point.size): point for point in sift.detect(grey)}.values())
        for point in points:
            point.angle = 0
        found, values = sift.compute(grey, points)
    else:
        found, values = sift.detectAndCompute(grey, None)
    if not found:
        return np.zeros((0, 2)), np.zeros((0, 128), np.float32)
    descriptors = np.sqrt(values / values.sum(axis=1, keepdims=True).clip(1))
    return np.array([point.pt for point in found]) + 0.5, descriptors


def _nearest(a: Array, b: Array) -> Array:
    """The pairs (M, 2) of descriptors that are each other's nearest, and clearly so."""
    if min(len(a), len(b)) < 2:
        return np.zeros((0, 2), int)
    likeness = a @ b.T
    rows, columns = np.arange(len(a)), likeness.argmax(axis=1)
    best = likeness[rows, columns]
    mutual = best >= likeness.max(axis=0)[columns]
    likeness[rows, columns] = 0
    clear = 1 - best < RATIO**2 * (1 - likeness.max(axis=1))
    return np.asarray(np.column_stack([rows, columns])[mutual & clear])

"""Sky, sun, shadows and haze."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.synthetic.paint import noise
from sceneshape.synthetic.raster import SHIFT, SKY, Canvas, fixed_point, polygon_normals

SHADOW_CELLS = 768  # along each side of the shadow map
SHADOW_RANGE = 96.0  # metres along each side of it
SHADOW_BIAS = 0.3  # metres by which a point is lifted off its surface before it is looked up
WEATHERS = ("sunny", "sunny", "sunny", "sunny", "overcast", "overcast", "overcast", "dusk")
LIGHTS = {  # the gains of the sun and of the sky, and the cloud cover
    "sunny": ((0.58, 0.52, 0.40), (0.62, 0.65, 0.72), 0.35),
    "overcast": ((0.1, 0.1, 0.09), (0.86, 0.87, 0.9), 0.8),
    "hazy": ((0.14, 0.13, 0.11), (0.9, 0.91, 0.93), 0.9),
    "dusk": ((0.2, 0.12, 0.05), (0.4, 0.41, 0.5), 0.3),
}
SKIES = {  # the colours of the zenith, the horizon and the clouds
    "sunny": ((72, 128, 205), (196, 217, 236), (246, 247, 250)),
    "overcast": ((190, 200, 215), (230, 233, 236), (236, 237, 240)),
    "hazy": ((222, 227, 233), (232, 234, 236), (234, 235, 238)),
    "dusk": ((44, 62, 112), (226, 176, 140), (150, 128, 140)),
}


@dataclass(frozen=True, eq=False)
class Weather:
    sun: Array  # (3,) unit, toward it, in the level frame
    sunlight: Array  # (3,) gains of the colour channels
    skylight: Array
    zenith: Array  # (3,) colours
    horizon: Array
    cloud: Array
    cover: float  # from 0 to 1
    visibility: float  # metres
    lit_share: float  # of the windows

    @classmethod
    def draw(cls, rng: Generator, kind: str, sun_deg: float) -> Weather:
        """Weather of a kind, with the sun `sun_deg` clockwise from straight ahead."""
        height, bearing = rng.uniform(0.55, 1.0), np.radians(sun_deg)
        sun = unit([np.sin(bearing), np.cos(bearing), np.tan(height)])
        sunlight, skylight, cover = LIGHTS[kind]
        zenith, horizon, cloud = SKIES[kind]
        gain = rng.normal(rng.uniform(0.92, 1.06), 0.008, 3)
        colours = (gain * colour for colour in (sunlight, skylight, zenith, horizon, cloud))
        sunlit, skylit, top, bottom, clouds = colours
        cover += rng.uniform(-0.25, 0.25)
        lit = 0.4 if kind == "dusk" else 0.01
        visibility = rng.uniform(450, 2000) * (0.3 if kind == "hazy" else 1)
        return cls(sun, sunlit, skylit, top, bottom, clouds, cover, visibility, lit)

    def light(self, normals: Array) -> Array:
        """The gains (..., 3) of unshadowed surfaces with normals (..., 3)."""
        direct = np.maximum(normals @ self.sun, 0)[..., None]
        around = 0.95 + 0.1 * normals[..., 2:] + 0.1 * (normals @ self.sun)[..., None]
        return np.asarray(self.skylight * around + self.sunlight * direct)

    def sky(self, rng: Generator, canvas: Canvas) -> Array:
        """The sky behind every sample of a canvas."""
        rays = unit(canvas.rays(step=3))
        rise = abs(rays[..., 2:])
        colours = self.zenith + (self.horizon - self.zenith) * np.exp(-3.5 * rise)
        overhead = (rays[..., :2] / (rise + 0.22) * 54 + 256).astype(np.float32)
        field = noise(rng, (512, 512), (13, 13), 6)
        density = cv2.remap(field, overhead[..., 0], overhead[..., 1], cv2.INTER_LINEAR)[..., None]
        density = density + 3.2 * (self.cover - 0.5)
        clouds = self.cloud * (1 - 0.07 * np.clip(density - 0.7, 0, 2.5))
        colours += (clouds - colours) * np.clip(density * 0.9, 0, 1) * np.minimum(rise * 9, 1)
        return np.asarray(cv2.resize(cv2.convertScaleAbs(colours), canvas.faces.shape[::-1]))


class Shadows:
    """For each sunbeam, the height of the highest thing that stops it."""

    def __init__(self, sun: Array) -> None:
        scale = SHADOW_CELLS / SHADOW_RANGE
        self.matrix = np.hstack([np.eye(2), -sun[:2, None] / sun[2]]) * scale
        self.offset = np.array([0.5, 0.15]) * SHADOW_CELLS
        self.heights = np.full((SHADOW_CELLS, SHADOW_CELLS), -1e3, np.float32)

    def cast(self, polygon: Array) -> None:
        """Add a flat convex polygon (K, 3)."""
        cells = polygon @ self.matrix.T + self.offset
        x0, y0 = np.clip(cells.min(axis=0), 0, SHADOW_CELLS).astype(int)
        x1, y1 = np.clip(cells.max(axis=0) + 2, 0, SHADOW_CELLS).astype(int)
        heights = self.heights[y0:y1, x0:x1]
        if not heights.size or abs(polygon_normals(polygon) @ np.cross(*self.matrix)) < 1e-3:
            return
        mask = np.zeros(heights.shape, np.uint8)
        cv2.fillConvexPoly(mask, fixed_point(cells - (x0, y0)), 1, shift=SHIFT)
        a, b, c = np.linalg.lstsq(np.c_[cells, np.ones(len(cells))], polygon[:, 2])[0]
        plane = np.minimum(
            a * np.arange(x0, x1) + (b * np.arange(y0, y1) + c)[:, None], polygon[:, 2].max()
        )
        np.maximum(heights, plane, out=heights, where=mask.view(bool))

    def cast_blobs(self, blobs: Sequence[Array], below: float) -> None:
        """Add the hulls of point sets (K, 3), which darken only what lies under `below`."""
        mask = np.zeros(self.heights.shape, np.uint8)
        for blob in blobs:
            hull = cv2.convexHull(fixed_point(blob @ self.matrix.T + self.offset))
            cv2.fillConvexPoly(mask, hull, 1, shift=SHIFT)
        x, y, width, height = cv2.boundingRect(mask)
        window = slice(y, y + height), slice(x, x + width)
        np.maximum(self.heights[window], below, out=self.heights[window], where=mask[window] > 0)

    def darkness(self, points: Array) -> Array:
        """1 where float32 points (h, w, 3) lie in shadow, else 0."""
        x, y = cv2.split(cv2.transform(points, np.c_[self.matrix, self.offset]))
        heights = cv2.remap(self.heights, x, y, cv2.INTER_NEAREST, borderValue=(-1e3,))
        return np.asarray(heights > points[..., 2], np.float32)


def develop(rng: Generator, canvas: Canvas, weather: Weather, shadows: Shadows) -> Array:
    """The finished photo (H, W, 3) uint8: shadows, haze, the lens and a little sensor noise."""
    faces = np.ascontiguousarray(canvas.reduce(canvas.faces))
    depth = 1 / canvas.reduce(canvas.nearness)
    normals = -unit(np.array(canvas.planes))
    points: Array = cv2.multiply(canvas.rays(), cv2.merge([depth] * 3))
    points += (SHADOW_BIAS * normals).astype(np.float32).take(faces, axis=0)
    direct = weather.sunlight * np.maximum(normals @ weather.sun, 0)[:, None]
    loss = (direct / weather.light(normals)).astype(np.float32).take(faces, axis=0)
    loss = cv2.multiply(loss, cv2.merge([cv2.blur(shadows.darkness(points), (3, 3))] * 3))
    colours = canvas.reduce(canvas.colours).astype(np.float32)
    colours *= 1 - cv2.GaussianBlur(loss, (3, 3), 0.6)
    haze = np.minimum(depth / float(weather.visibility), 0.6) * (faces != SKY)
    haze = cv2.merge([cv2.GaussianBlur(haze, (3, 3), 0.6)] * 3)
    colours += cv2.multiply(haze, (*weather.horizon.tolist(), 0)) - colours * haze
    colours += cv2.merge([rng.random(depth.shape, np.float32) * rng.uniform(1, 5)] * 3)
    return canvas.through_lens(cv2.convertScaleAbs(colours))

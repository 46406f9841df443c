"""A small depth-buffer rasteriser. Points are in the camera's level frame, in metres."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.forms import FAR
from sceneshape.core.outlines import clip_convex

SAMPLES = 2  # along each side of a pixel
SHIFT = 4  # bits of a drawn vertex that lie below the pixel
DEPTH_RATIO = 1.6  # a polygon is cut until one reduction of its picture suits all of it
SEAM = 0.01  # samples by which neighbouring polygons overlap, so that no gap opens
SKY = 0  # the face, and the owner, of what nothing covers

Window = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Picture:
    """An image stretched over a parallelogram, and painted only if some of it is seen."""

    paint: Callable[[], Array]  # (h, w, 3) uint8, or (h, w, 4) for a cut-out
    origin: Array  # (3,) the top left corner
    across: Array  # (3,) the top edge
    down: Array  # (3,) the left edge


def polygon_normals(polygons: Array) -> Array:
    """Unit normals (..., 3) of polygons (..., K, 3), to the side that sees them anticlockwise."""
    a = polygons - polygons[..., :1, :]
    products = np.einsum("...ki,...kj->...ij", a[..., :-1, :], a[..., 1:, :])
    return unit((products - products.swapaxes(-1, -2))[..., [1, 2, 0], [2, 0, 1]])


def fixed_point(pixels: Array) -> Array:
    """Vertices as OpenCV's drawing functions take them with ``shift=SHIFT``."""
    return np.asarray(np.rint(np.clip(pixels, -3e4, 3e4) * 2**SHIFT), np.int32)


def _inside(outline: Array, xs: Array, ys: Array) -> Array:
    """Which samples (len(ys), len(xs)) lie in a convex outline. OpenCV would fill its rim too."""
    (x0, y0), (x1, y1) = outline.T[..., None], np.roll(outline, 1, axis=0).T[..., None]
    crosses = (y0 <= ys) != (y1 <= ys)
    x = (x0 + (x1 - x0) * (ys - y0) / np.where(crosses, y1 - y0, 1)).astype(np.float32)
    left, right = x.min(0, where=crosses, initial=np.inf), x.max(0, where=crosses, initial=-np.inf)
    return np.asarray((xs >= left[:, None] - SEAM) & (xs <= right[:, None] + SEAM))


class Canvas:
    """An undistorted, supersampled view that remembers which plane each sample shows."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        size = np.array([camera.width, camera.height])
        corners = camera.rays(np.outer([0, 1], size))[:, :2] * camera.focal + camera.centre
        self.margin = int(np.ceil(max(0, *-corners[0], *(corners[1] - size)) - 1e-6))
        self.size = tuple(int(side) for side in size + 2 * self.margin)  # in whole pixels
        centre = (camera.centre[0] + self.margin, camera.centre[1] + self.margin)
        self.pinhole = replace(camera, centre=centre, k1=0.0).K @ camera.level.T
        width, height = (side * SAMPLES for side in self.size)
        self.matrix = np.array([[SAMPLES, 0, -0.5], [0, SAMPLES, -0.5], [0, 0, 1]]) @ self.pinhole
        self.inverse = np.linalg.inv(self.matrix)
        self.frustum = np.array([[1, 0, 1], [-1, 0, width], [0, 1, 1], [0, -1, height]])
        self.colours = np.zeros((height, width, 3), np.uint8)
        self.nearness = np.full((height, width), 1 / FAR, np.float32)
        self.faces = np.full((height, width), SKY, np.int32)
        self.planes = [np.zeros(3)]  # of each face: the points with ``plane . point = 1``
        self.owners = [SKY]  # of each face

    def project(self, points: Array) -> Array:
        """The samples (..., 2) at which points (..., 3) are seen."""
        projected = points @ self.matrix.T
        return np.asarray(projected[..., :2] / np.maximum(projected[..., 2:], 1e-3))

    def rays(self, step: int = 1) -> Array:
        """Float32 rays (h, w, 3) of unit depth, through one of each `step` whole pixels."""
        x, y = (np.linspace(0, s, 2 * (s // step) + 1, dtype=np.float32)[1::2] for s in self.size)
        pixels = cv2.merge([*np.meshgrid(x, y)])
        return np.asarray(cv2.transform(pixels, np.linalg.inv(self.pinhole)))

    def in_view(self, points: Array) -> bool:
        """False if the hull of points (K, 3) lies wholly beyond one side of the frame."""
        return bool((points @ self.matrix.T @ self.frustum.T > 0).any(axis=0).all())

    def draw(
        self, polygon: Array, owner: int, picture: Picture | None = None, light: Array | None = None
    ) -> int:
        """Draw a convex polygon (K, 3) if it faces the camera.

        `light` (3,) multiplies its picture, or is its colour if it has none. Returns how many
        samples it covers, hidden or not.
        """
        normal = polygon_normals(polygon)
        if normal @ polygon[0] > -1e-6:
            return 0
        projected = polygon @ self.matrix.T
        for side in self.frustum:
            projected = clip_convex(projected, projected @ side)
            if len(projected) < 3:
                return 0
        self.planes.append(normal / (normal @ polygon[0]))
        self.owners.append(owner)
        return self._fill(projected, picture, light)

    def draw_solid(self, polygons: Sequence[Array], colours: Array, owner: int) -> int:
        """Draw plain polygons, each over those before it, as one body.

        Each array (N, K, 3) holds polygons that face the camera. Returns the samples covered.
        """
        outlines = [self.project(group) for group in polygons]
        window = self.window(np.concatenate([outline.reshape(-1, 2) for outline in outlines]))
        rows, columns = window
        if rows.start >= rows.stop or columns.start >= columns.stop:
            return 0
        index = np.full(self.faces[window].shape, -1, np.int32)
        painted = np.zeros((*index.shape, 3), np.uint8)
        corner = (columns.start, rows.start)
        flat = [outline for group in outlines for outline in fixed_point(group - corner)]
        for number, (outline, colour) in enumerate(zip(flat, colours.tolist(), strict=True)):
            cv2.fillConvexPoly(index, outline, number, shift=SHIFT)
            cv2.fillConvexPoly(painted, outline, colour, shift=SHIFT)
        normals = np.concatenate([polygon_normals(group) for group in polygons])
        centres = np.concatenate([group.mean(axis=1) for group in polygons])
        planes = normals / np.minimum((normals * centres).sum(axis=1, keepdims=True), -1e-6)
        nearness = (1 / (centres @ self.matrix[2])).astype(np.float32).take(index)
        seen = (index >= 0) & (nearness > self.nearness[window])
        self._write(window, seen, nearness, index + len(self.planes), painted)
        self.planes += list(planes)
        self.owners += [owner] * len(planes)
        return int(np.count_nonzero(index >= 0))

    def reduce(self, samples: Array) -> Array:
        """One value for each whole pixel of the undistorted view."""
        if samples.dtype == np.uint8:
            return cv2.resize(samples, self.size, interpolation=cv2.INTER_AREA)
        return samples[SAMPLES // 2 :: SAMPLES, SAMPLES // 2 :: SAMPLES]

    def through_lens(self, view: Array) -> Array:
        """A reduced picture (uint8) or map (any other type), with the lens's distortion."""
        camera = self.camera
        if not camera.k1:
            return view
        xs, ys = (np.arange(side, dtype=np.float32) + 0.5 for side in (camera.width, camera.height))
        rays = camera.rays(np.stack(np.meshgrid(xs, ys), axis=-1))
        x, y = (
            rays[..., i] * float(camera.focal) + float(camera.centre[i] + self.margin - 0.5)
            for i in (0, 1)
        )
        if view.dtype == np.uint8:
            return cv2.remap(view, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        found = cv2.remap(
            view.astype(np.float32), x, y, cv2.INTER_NEAREST, None, cv2.BORDER_REFLECT
        )
        return found.astype(view.dtype)

    def window(self, outline: Array) -> Window:
        size = self.faces.shape[::-1]
        x0, y0 = np.clip(outline.min(axis=0), 0, size).astype(int).tolist()
        x1, y1 = np.clip(outline.max(axis=0) + 2, 0, size).astype(int).tolist()
        return slice(y0, y1), slice(x0, x1)

    def _fill(self, projected: Array, picture: Picture | None, light: Array | None) -> int:
        depths = projected[:, 2]
        if picture and depths.max() > DEPTH_RATIO * depths.min() > 0:
            side = depths - np.sqrt(depths.max() * depths.min())
            return sum(self._fill(clip_convex(projected, s), picture, light) for s in (side, -side))
        outline = projected[:, :2] / projected[:, 2:]
        rows, columns = window = self.window(outline)
        a, b, c = (self.planes[-1] @ self.inverse).tolist()
        xs, ys = (np.arange(s.start, s.stop, dtype=np.float32) for s in (columns, rows))
        nearness = (a * xs + c) + (b * ys)[:, None]
        covered = _inside(outline, xs, ys)
        seen = covered & (nearness > self.nearness[window])
        if not seen.any():
            return 0
        colours = None
        if picture:
            colours = self._warp(picture, projected, window, light)
            if colours.shape[2] == 4:
                covered &= colours[..., 3] > 127
                seen &= covered
                colours = cv2.cvtColor(colours, cv2.COLOR_RGBA2RGB)
        elif light is not None:
            colours = np.empty((*seen.shape, 3), np.uint8)
            cv2.rectangle(colours, (0, 0), seen.shape[::-1], light.tolist(), cv2.FILLED)
        self._write(window, seen, nearness, len(self.planes) - 1, colours)
        return int(np.count_nonzero(covered))

    def _warp(
        self, picture: Picture, projected: Array, window: Window, light: Array | None
    ) -> Array:
        """The picture as the window sees it, first shrunk along each axis against aliasing."""
        image = picture.paint()
        size = np.array(image.shape[1::-1])
        axes = [picture.across / size[0], picture.down / size[1], picture.origin]
        to_samples = self.matrix @ np.stack(axes, axis=1)
        texels = np.linalg.solve(to_samples, projected.T).T[:, :2]
        low = np.clip(texels.min(axis=0) - 2, 0, size - 1).astype(int)
        high = np.clip(texels.max(axis=0) + 3, low + 1, size).astype(int)
        image = image[low[1] : high[1], low[0] : high[0]]
        middle = projected.mean(axis=0)
        pixel, depth = middle[:2] / middle[2], middle[2]
        steps = (to_samples[:2, :2] - np.outer(pixel, to_samples[2, :2])) / depth
        shrink = np.clip(1 / np.hypot(*steps).clip(1e-6) + 0.3, 1, high - low).astype(int)
        if shrink.max() > 1:
            reduced = ((high - low) // shrink).tolist()
            image = cv2.resize(image, reduced, interpolation=cv2.INTER_AREA)
        if light is not None:
            image = cv2.multiply(image, (*light.tolist(), 1.0))
        sx, sy = (high - low) / image.shape[1::-1]
        crop = np.array([[sx, 0, low[0] + sx / 2], [0, sy, low[1] + sy / 2], [0, 0, 1]])
        rows, columns = window
        shift = np.array([[1, 0, -columns.start], [0, 1, -rows.start], [0, 0, 1]])
        extent = (columns.stop - columns.start, rows.stop - rows.start)
        return cv2.warpPerspective(
            image, shift @ to_samples @ crop, extent, borderMode=cv2.BORDER_REPLICATE
        )

    def _write(
        self, window: Window, seen: Array, nearness: Array, face: Array | int, colours: Array | None
    ) -> None:
        np.copyto(self.nearness[window], nearness, where=seen)
        np.copyto(self.faces[window], face, where=seen)
        if colours is not None:
            cv2.copyTo(colours, seen.view(np.uint8), self.colours[window])

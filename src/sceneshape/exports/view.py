"""The camera for programs that know neither a principal point nor distortion."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.warping import warp_photo
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg

NEGLIGIBLE_PIXELS = 0.5
LARGEST_GROWTH = 2.0  # of a backplate's long side over the photo's; beyond it, it is scaled down
SENSOR_MM = 36.0
TARGET_DISTANCE = 10.0  # metres, where the origin is no farther ahead than 1 m


def plain_camera(camera: Camera) -> Camera:
    """A centred pinhole with the same axes that sees all of the photo.

    It has the photo's size if and only if it matches the photo.
    """
    size = np.array([camera.width, camera.height])
    border = np.array([[x, y] for x in (0, 0.5, 1) for y in (0, 0.5, 1)]) * size
    offsets = camera.rays(border)[:, :2] * camera.focal
    focal = camera.focal
    if abs(offsets + size / 2 - border).max() > NEGLIGIBLE_PIXELS:
        needed = 2 * abs(offsets).max(axis=0)
        scale = min(LARGEST_GROWTH * size.max() / needed.max(), 1)
        size, focal = np.maximum(np.ceil(needed * scale), size + 1).astype(int), focal * scale
    width, height = size.tolist()
    centre = (width / 2, height / 2)
    return replace(camera, width=width, height=height, focal=focal, centre=centre, k1=0.0)


def seen_through(scene: Reconstruction, view: Camera) -> Array:
    """The photo's pixels as a camera with the same axes sees them; black outside the photo."""
    size = (view.width, view.height)
    return warp_photo(scene, lambda at: view.rays(at * size), *size)


def view_files(scene: Reconstruction) -> Files:
    """``camera.txt``, and ``backplate.jpg`` if the photo does not match the plain camera."""
    view = plain_camera(scene.camera)
    if (view.width, view.height) == scene.photo.size:
        return {"camera.txt": _description(scene, view, "scene-photo")}
    plate = jpeg(seen_through(scene, view), spent=True)
    return {"backplate.jpg": plate, "camera.txt": _description(scene, view, "backplate.jpg")}


def _description(scene: Reconstruction, view: Camera, image: str) -> bytes:
    world, origin = scene.pose, scene.pose.to_camera(np.zeros(3))
    ahead = origin[2] if origin[2] > 1 else TARGET_DISTANCE
    vectors = {
        "eye": world.position,
        "target": world.to_world([0, 0, ahead]),
        "up": -world.rotation[:, 1],
    }
    lines = [
        "# Metres. X runs along the main wall, Y into it, and Z up.",
        f"image: {image}",
        f"size_px: {view.width} {view.height}",
        f"lens_mm: {SENSOR_MM * view.focal / view.width:.3f}",
        f"sensor_width_mm: {SENSOR_MM:g}",
        f"horizontal_fov_deg: {view.fov_deg:.4f}",
        f"vertical_fov_deg: {np.degrees(vertical_fov(view)):.4f}",
        *(f"{name}: {x:.5f} {y:.5f} {z:.5f}" for name, (x, y, z) in vectors.items()),
    ]
    return ("\n".join(lines) + "\n").encode()


def vertical_fov(view: Camera) -> float:
    """In radians."""
    return float(2 * np.arctan(view.height / 2 / view.focal))

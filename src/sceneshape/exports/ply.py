"""``scene.ply``: coloured points with normals, in the world frame."""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import reach
from sceneshape.exports import Files

CLOUD_SIDE = 1280  # at most this many points along the photo's long side
POINT = np.dtype([("place", "<f4", 3), ("normal", "<f4", 3), ("colour", "u1", 3)])


def ply_files(scene: Reconstruction) -> Files:
    return {"scene.ply": ply(sample_points(scene, CLOUD_SIDE)[1])}


def ply(points: Array) -> bytes:
    """The file for records of the type `POINT`."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment Metres. X runs along the main wall and Z is up.",
        f"element vertex {len(points)}",
        *(f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")),
        *(f"property uchar {name}" for name in ("red", "green", "blue")),
        "end_header\n",
    ]
    return "\n".join(header).encode() + points.tobytes()


def sample_points(scene: Reconstruction, long_side: int) -> tuple[Array, Array]:
    """Pixels (N, 2) on a grid, and the (N,) records of type `POINT` that they show."""
    size, maps = scene.fitted_size(long_side), scene.reduced_maps(long_side)
    near = maps.depth <= reach(scene)
    pixels = (np.argwhere(near)[:, ::-1] + 0.5) * np.divide(scene.photo.size, size)
    points = np.empty(len(pixels), POINT)
    points["place"] = scene.pose.to_world(scene.camera.rays(pixels) * maps.depth[near][:, None])
    points["normal"] = maps.normals[near] @ scene.pose.rotation.T
    points["colour"] = scene.photo.resized(*size)[near]
    return pixels, points

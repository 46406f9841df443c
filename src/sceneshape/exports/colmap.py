"""``colmap/``: a COLMAP text model of one image, in the world frame, with a sparse cloud."""

import re
from pathlib import PurePath

from sceneshape.core.pose import quaternion
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg
from sceneshape.exports.ply import sample_points

CLOUD_SIDE = 64  # points along the photo's long side


def colmap_files(scene: Reconstruction) -> Files:
    camera, world = scene.camera, scene.pose
    if camera.k1:
        model, lens = "SIMPLE_RADIAL", [camera.focal, *camera.centre, camera.k1]
    else:
        model, lens = "PINHOLE", [camera.focal, camera.focal, *camera.centre]
    x, y, z, w = quaternion(world.rotation.T)
    # COLMAP cuts a name at its first space, and does not turn a photo upright: it gets a copy.
    name = re.sub(r"[^\w.+=-]", "_", PurePath(scene.photo.name).stem) + ".jpg"

    pixels, points = sample_points(scene, CLOUD_SIDE)
    seen = (f"{u:.3f} {v:.3f} {index + 1}" for index, (u, v) in enumerate(pixels))
    texts = {
        "cameras": _line(1, model, camera.width, camera.height, *lens),
        "images": _line(1, w, x, y, z, *world.to_camera((0, 0, 0)), 1, name) + _line(*seen),
        "points3D": "".join(
            _line(index + 1, *point["place"], *point["colour"], 0, 1, index)
            for index, point in enumerate(points)
        ),
    }
    files = {f"colmap/{kind}.txt": text.encode() for kind, text in texts.items()}
    return files | {f"colmap/images/{name}": jpeg(scene.photo.pixels)}


def _line(*values: object) -> str:
    return " ".join(map(str, values)) + "\n"

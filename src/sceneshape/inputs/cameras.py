"""A known camera, from an fSpy project, a COLMAP model or an earlier ``scene.json``."""

import os
import struct
from pathlib import Path
from typing import Any

import numpy as np

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.inputs.colmap import colmap_camera, colmap_files
from sceneshape.inputs.files import parse_json, read_limited, reading, require_proportions
from sceneshape.options import KnownCamera

FSPY_HEADER = struct.Struct("<4sIII")  # "fspy", version, JSON bytes, image bytes
FSPY_VERSION = 1
SCENE_FORMATS = (1, 2)
MOST_MEGABYTES = 500
UPRIGHT_DEG = 60.0  # a project whose Z is further from the photo's top may have another axis up


def camera_files(path: Path) -> list[Path]:
    """The files that `read_camera` may read for a path."""
    model = colmap_files(path)
    return [path / "scene.json", *([model, model.with_stem("images")] if model else [])]


def read_camera(path: str | os.PathLike[str], name: str, size: tuple[int, int]) -> KnownCamera:
    """The camera for a photo of `size` (width, height), which may be a resized copy.

    `name`, the photo's path or file name, chooses among the images of a COLMAP model.
    """
    path = Path(path)
    if (path / "scene.json").is_file():
        path /= "scene.json"
    model = colmap_files(path)
    with reading(model or path):
        try:
            if model:
                known = KnownCamera(colmap_camera(model, name, size), knows_up=False)
            elif path.suffix.lower() == ".fspy":
                known = _from_fspy(read_limited(path, MOST_MEGABYTES))
            elif path.suffix.lower() == ".json":
                known = _from_scene(parse_json(read_limited(path, MOST_MEGABYTES)))
            else:
                path.stat()
                raise InputError("not a .fspy project, a COLMAP model or a scene.json")
        except KeyError as error:
            raise InputError(f"no camera in it: {error} is missing") from error
        except (AttributeError, TypeError, IndexError, ZeroDivisionError) as error:
            raise InputError("its camera is malformed") from error
        camera = known.camera
        numbers = [camera.focal, camera.k1, *camera.centre, *camera.up]
        if not np.isfinite(numbers).all() or min(camera.focal, camera.width, camera.height) <= 0:
            raise InputError(
                "its camera needs finite numbers, and a positive size and focal length"
            )
        require_proportions("the camera", (camera.width, camera.height), size)
        return KnownCamera(camera.resized(*size), known.knows_up)


def _from_fspy(data: bytes) -> KnownCamera:
    if len(data) < FSPY_HEADER.size or not data.startswith(b"fspy"):
        raise InputError("not an fSpy project")
    _, version, length, _ = FSPY_HEADER.unpack_from(data)
    if version != FSPY_VERSION:
        raise InputError(f"an fSpy project of version {version}; only {FSPY_VERSION} is known")
    solved = parse_json(data[FSPY_HEADER.size :][:length]).get("cameraParameters")
    if not solved or None in (solved.get("horizontalFieldOfView"), solved.get("cameraTransform")):
        raise InputError("fSpy found no camera; finish the calibration and save again")
    width, height, point = solved["imageWidth"], solved["imageHeight"], solved["principalPoint"]
    half = max(width, height) / 2
    focal = half / float(np.tan(solved["horizontalFieldOfView"] / 2))
    centre = width / 2 + point["x"] * half, height / 2 - point["y"] * half
    up = unit(np.array(solved["cameraTransform"]["rows"], float)[2, :3] * [1, -1, -1])
    # fSpy lets Z point down, or lie level. Then gravity is left to the photo.
    knows_up = bool(-up[1] > np.cos(np.radians(UPRIGHT_DEG)))
    return KnownCamera(Camera(width, height, focal, centre, up), knows_up)


def _from_scene(scene: Any) -> KnownCamera:
    size, camera = scene["image"], scene["camera"]
    if (version := scene.get("format", 1)) not in SCENE_FORMATS:
        raise InputError(f"a scene of format {version!r}; upgrade sceneshape to read it")
    K, up = np.array(camera["K"], float), np.array(camera.get("up") or [0, -1, 0], float)
    if K.shape != (3, 3) or up.shape != (3,) or not up.any():
        raise InputError('its camera needs a 3 x 3 "K" and a direction "up" of three numbers')
    centre, k1 = (float(K[0, 2]), float(K[1, 2])), float(camera.get("k1") or 0)
    lens = Camera(size["width"], size["height"], float(K[0, 0] + K[1, 1]) / 2, centre, unit(up), k1)
    return KnownCamera(lens, knows_up=bool(camera.get("up")))

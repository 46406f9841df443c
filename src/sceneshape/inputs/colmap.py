"""The lenses of a COLMAP model, text or binary. Its poses say nothing of gravity or metres."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np

from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.inputs.files import same_proportions

# The models in the order of their binary ids, with their parameters. Wide lenses have a count only.
MODELS: dict[str, str | int] = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "f fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "f fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": 8,
    "FULL_OPENCV": "f fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    "FOV": 5,
    "SIMPLE_RADIAL_FISHEYE": 4,
    "RADIAL_FISHEYE": 5,
    "THIN_PRISM_FISHEYE": 12,
    "RAD_TAN_THIN_PRISM_FISHEYE": 16,
    "SIMPLE_DIVISION": "f cx cy division",
    "DIVISION": "f fy cx cy division",
    "SIMPLE_FISHEYE": 3,
    "FISHEYE": 4,
    "EUCM": 6,
    "EQUIRECTANGULAR": 2,
}
SQUARE_PIXELS = 0.02  # share by which the two focal lengths may differ
CENTRED = 0.01  # share of the long side within which a principal point counts as the centre
POINT = re.compile(r"([-+.\de]+\s+){2}-?\d+(\s|$)")  # X Y ID in images.txt
POINT_BYTES = 24  # of each image point in images.bin


@dataclass(frozen=True)
class _Lens:
    model: str
    width: int
    height: int
    parameters: tuple[float, ...]


def colmap_files(path: Path) -> Path | None:
    """The cameras file of the model that `path` is, is a file of, or holds in ``sparse``."""
    if path.stem in ("cameras", "images", "points3D") and path.suffix in (".txt", ".bin"):
        return path.with_stem("cameras")
    folders = (path / inner for inner in ("", "0", "sparse", "sparse/0", "colmap"))
    files = (folder / name for folder in folders for name in ("cameras.bin", "cameras.txt"))
    return next((file for file in files if file.is_file()), None)


def colmap_camera(cameras: Path, name: str, size: tuple[int, int]) -> Camera:
    """The camera of the photo with this path or name, or else the model's only camera."""
    lenses, lens_ids = _model(cameras, cameras.stat().st_mtime_ns)
    ids = {lens_ids[image] for image in best_named(lens_ids, name)} or set(lenses)
    if missing := ids - set(lenses):
        raise InputError(f"the images use camera {min(missing)}, which the model lacks")
    found = {lenses[each] for each in ids}
    if len(found) != 1:
        raise InputError(f"{len(found)} cameras, and no single image named {name!r} to choose one")
    camera = _camera(found.pop())
    turned = camera.height, camera.width
    if not same_proportions(turned[::-1], size) and same_proportions(turned, size):
        # COLMAP works on the stored pixels, which the photo's EXIF orientation turns.
        offset = np.subtract(camera.centre[::-1], np.divide(turned, 2))
        if np.hypot(*offset) > CENTRED * max(turned):
            raise InputError("the camera is off-centre and made for the photo turned on its side")
        return replace(camera, width=turned[0], height=turned[1], centre=camera.centre[::-1])
    return camera


def best_named(images: Iterable[str], name: str) -> set[str]:
    """The images whose paths end most like `name`, whatever their extensions."""

    def backward(text: str) -> list[str]:
        path = PurePosixPath(text.replace("\\", "/").replace(" ", "_"))
        return [path.name if path.suffix[1:].isdigit() else path.stem, *reversed(path.parent.parts)]

    wanted, shared = backward(name), {}
    for image in images:
        if (parts := backward(image))[0] == wanted[0]:
            shared[image] = sum(a == b for a, b in zip(parts, wanted, strict=False))
    return {image for image, count in shared.items() if count == max(shared.values())}


def _camera(lens: _Lens) -> Camera:
    names = MODELS.get(lens.model)
    if not isinstance(names, str):
        raise InputError(f"the lens model {lens.model} is not supported; undistort the photo first")
    if len(lens.parameters) != len(names.split()):
        raise InputError(f"a {lens.model} camera needs the parameters {names}")
    p = dict(zip(names.split(), lens.parameters, strict=True))
    fx, fy = p["f"], p.get("fy", p["f"])
    if not (fx > 0 and abs(fy / fx - 1) <= SQUARE_PIXELS):
        raise InputError(f"the focal lengths {fx:g} and {fy:g} must be positive and about equal")
    gain, k1 = one_radial_term(np.hypot(lens.width, lens.height) / (fx + fy), p)
    return Camera(lens.width, lens.height, (fx + fy) / 2 * gain, (p["cx"], p["cy"]), k1=k1)


def one_radial_term(corner: float, terms: Mapping[str, float]) -> tuple[float, float]:
    """The focal length's factor and the k1 that stand in for a whole distortion curve.

    `corner` is the radius out to which they fit, in focal lengths. `MODELS` names the `terms`.
    """
    k1, k2, k3, k4, k5, k6 = (terms.get(f"k{number}", 0.0) for number in range(1, 7))
    r = np.linspace(0, corner, 32)
    s = r * r
    curve = r * (1 + s * (k1 + s * (k2 + s * k3))) / (1 + s * (k4 + s * (k5 + s * k6)))
    r = r / (1 + terms.get("division", 0.0) * s)  # that model maps distorted radii to true ones
    gain, cubic = np.linalg.lstsq(np.stack([r, r**3], axis=1), curve, rcond=None)[0].round(12)
    return float(gain), float(cubic / gain)


@lru_cache(maxsize=1)
def _model(cameras: Path, _modified: int) -> tuple[dict[int, _Lens], dict[str, int]]:
    """Lenses by id, and their ids by image name. A run's photos share one reading."""
    images, binary = cameras.with_stem("images"), cameras.suffix == ".bin"
    lenses = (_binary_lenses if binary else _text_lenses)(cameras)
    return lenses, (_binary_images if binary else _text_images)(images) if images.exists() else {}


def _text_lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig") as file:
        lines = enumerate(map(str.strip, file), 1)
        yield from ((number, line) for number, line in lines if line[:1] not in ("", "#"))


def _text_lenses(path: Path) -> dict[int, _Lens]:
    lenses = {}
    for number, line in _text_lines(path):
        try:
            id, model, width, height, *rest = line.split()
            lenses[int(id)] = _Lens(model, int(width), int(height), tuple(map(float, rest)))
        except ValueError as error:
            raise InputError(f"line {number} is not ID MODEL WIDTH HEIGHT PARAMETERS") from error
    return lenses


def _text_images(path: Path) -> dict[str, int]:
    # An image's line has its name where a line of image points has its fourth point.
    rows = (line.split(maxsplit=9) for _, line in _text_lines(path))
    return {row[9]: int(row[8]) for row in rows if len(row) == 10 and not POINT.match(row[9])}


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    data = file.read(size := struct.calcsize(layout))
    if len(data) < size:
        raise InputError(f"{Path(file.name).name} is cut short")
    return struct.unpack(layout, data)


def _binary_lenses(path: Path) -> dict[int, _Lens]:
    lenses, models = {}, dict(enumerate(MODELS))
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "<Q")):
            id, model, width, height = _unpack(file, "<IiQQ")
            if model not in models:
                raise InputError(f"the lens model {model} is unknown; undistort the photos first")
            names = MODELS[models[model]]
            count = len(names.split()) if isinstance(names, str) else names
            lenses[id] = _Lens(models[model], width, height, _unpack(file, f"<{count}d"))
    return lenses


def _binary_images(path: Path) -> dict[str, int]:
    lens_ids = {}
    with path.open("rb") as file:
        for _ in range(*_unpack(file, "<Q")):
            *_, lens_id = _unpack(file, "<I7dI")
            name = b"".join(iter(lambda: _unpack(file, "c")[0], b"\0"))
            lens_ids[name.decode()] = lens_id
            file.seek(POINT_BYTES * _unpack(file, "<Q")[0], 1)
    return lens_ids

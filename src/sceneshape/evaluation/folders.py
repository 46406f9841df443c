"""The files of one photo: its truth, and its result."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sceneshape.core.arrays import Array
from sceneshape.core.decoding import PHOTO_SUFFIXES, open_image
from sceneshape.core.errors import InputError
from sceneshape.exports import SCENE_FILE
from sceneshape.inputs.depth import read_depth
from sceneshape.inputs.files import parse_json, reading, require_proportions
from sceneshape.inputs.normals import read_normals
from sceneshape.training.sources import validation_names

MAPS = (".normal", ".depth", ".labels", ".regions")  # what the stem of a truth map ends in
DEPTH_ENDINGS = ("depth.png", "depth.tiff", "depth.tif", "depth.npy", "depth.pfm")


def scored_photos(folder: Path) -> list[Path]:
    """Those that the folder's ``validation.txt`` lists, or else all of its photos."""
    if listed := validation_names(folder) - {""}:
        return [folder / name for name in sorted(listed)]
    images = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in PHOTO_SUFFIXES)
    return [path for path in images if not path.stem.endswith(MAPS) and path.name[0] != "."]


@dataclass(frozen=True)
class Truth:
    """What lies beside a photo. Each part is None or empty where there is no file for it."""

    photo: Path

    def file(self, ending: str) -> Path:
        return self.photo.with_suffix(f".{ending}")

    @cached_property
    def notes(self) -> dict[str, Any]:
        return _json_object(self.file("json"))

    @property
    def place(self) -> str:
        return str(self.notes.get("scene", self.photo.stem))

    @cached_property
    def normals(self) -> Array | None:
        """(H, W, 3) in the camera frame; zero where unknown."""
        path = self.file("normal.png")
        return read_normals(path) if path.exists() else None

    @cached_property
    def depth(self) -> Array | None:
        """(H, W) z-depth; zero where unknown."""
        for path in filter(Path.exists, map(self.file, DEPTH_ENDINGS)):
            depth = np.nan_to_num(read_depth(path).astype(float), posinf=0).clip(0)
            return np.asarray(depth * self.notes.get("depth_unit", 1))
        return None

    def indices(self, ending: str) -> Array | None:
        if not (path := self.file(ending)).exists():
            return None
        if (values := np.asarray(open_image(path))).ndim != 2:
            raise InputError(f"{path}: it must hold one number a pixel, and not colours")
        return values


@dataclass(frozen=True)
class Result:
    """A photo's result folder. One that is missing estimates nothing."""

    folder: Path

    @cached_property
    def scene(self) -> dict[str, Any]:
        return _json_object(self.folder / SCENE_FILE)

    def map(self, name: str, shape: tuple[int, ...]) -> Array:
        """A map at the size of the truth, whose array has this shape. Zero is no estimate."""
        path, size = self.folder / name, (shape[1], shape[0])
        if not path.exists():
            if self.scene:
                raise InputError(f"{self.folder} has no {name}: reconstruct with --outputs maps")
            return np.zeros(shape, np.uint8)
        image = open_image(path)
        require_proportions(f"the truth for {path}", size, image.size)
        return np.asarray(image.resize(size, Image.Resampling.NEAREST))


def _json_object(path: Path) -> dict[str, Any]:
    with reading(path):
        content = parse_json(path.read_bytes()) if path.exists() else {}
        if not isinstance(content, dict):
            raise InputError("it must hold a JSON object")
    return content

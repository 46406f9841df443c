"""Photos with measured geometry, and meshes, read from folders."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.decoding import picture_size
from sceneshape.core.errors import InputError
from sceneshape.core.photo import read_photo
from sceneshape.inputs.depth import read_depth
from sceneshape.inputs.files import parse_json, reading, require_proportions
from sceneshape.inputs.normals import read_normals
from sceneshape.shape.labelling import measuring_camera
from sceneshape.shape.measured import grid_normals
from sceneshape.synthetic.solids import Solid
from sceneshape.synthetic.still_life import Measured
from sceneshape.training.sources import validation_names

ENDINGS = ("normal.png", "depth.png", "depth.tiff", "depth.npy", "depth.pfm")  # best first
LONG_SIDE = 640  # pixels kept of a larger photo
DISTANT_FOCAL = 50  # in photo lengths: stands for an orthographic view


@dataclass(frozen=True)
class Example:
    photo: Path
    geometry: Path  # a normal map or a depth map
    scene: str  # photos of one object or arrangement share it
    K: Array | None
    orthographic: bool  # its notes give K as null

    @property
    def files(self) -> list[Path]:
        notes = self.photo.with_suffix(".json")
        return [path for path in (self.photo, self.geometry, notes) if path.exists()]

    def read(self) -> Measured:
        """The photo, reduced if it is large, with its normals."""
        photo = read_photo(self.photo)
        camera = measuring_camera(photo, None)
        if self.K is not None:
            camera = Camera(*photo.size, self.K[0, 0], (self.K[0, 2], self.K[1, 2]))
        elif self.orthographic:
            camera = measuring_camera(photo, DISTANT_FOCAL * max(photo.size))
        geometry = (read_depth if ".depth." in self.geometry.name else read_normals)(self.geometry)
        require_proportions(str(self.geometry), geometry.shape[1::-1], photo.size)
        pixels = photo.reduced(LONG_SIDE)
        size = pixels.shape[1], pixels.shape[0]
        normals = grid_normals(geometry, camera, size)
        if not normals.any():
            raise InputError(f"{self.geometry}: it holds no measured surface")
        return Measured(pixels, normals, camera.resized(*size))


def find_examples(folders: Sequence[Path]) -> list[Example]:
    """The photos that have an ``ID.normal.png`` or an ``ID.depth.*``, but for validation photos."""
    examples = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        left_out = validation_names(folder)
        files = {path.name: path for path in sorted(folder.iterdir())}
        for photo in files.values():
            found = [files[name] for end in ENDINGS if (name := f"{photo.stem}.{end}") in files]
            if found and photo.name not in left_out and any(picture_size(photo)):
                examples.append(_example(photo, found[0]))
    return examples


def _example(photo: Path, geometry: Path) -> Example:
    path = photo.with_suffix(".json")
    with reading(path):
        notes = parse_json(path.read_bytes()) if path.exists() else {}
        if not isinstance(notes, dict) or np.shape(notes.get("K") or np.eye(3)) != (3, 3):
            raise InputError('it must be an object whose "K", if any, is a 3 x 3 matrix')
        K = np.array(notes["K"], float) if notes.get("K") else None
    return Example(photo, geometry, str(notes.get("scene", photo.stem)), K, "K" in notes)


def find_scans(folders: Sequence[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.glob("*.glb"))]


def read_scan(path: Path) -> Solid:
    """A mesh with +Y up, and its base-colour texture if it has one."""
    with reading(path):
        mesh = trimesh.load_mesh(path, process=False)
    solid = (np.array(mesh.vertices), np.array(mesh.faces), np.array(mesh.vertex_normals))
    image = getattr(getattr(mesh.visual, "material", None), "baseColorTexture", None)
    uv = getattr(mesh.visual, "uv", None)
    if image is None or uv is None:
        return Solid(*solid)
    return Solid(*solid, uv * [1, -1] + [0, 1], np.asarray(image.convert("RGB")))

"""A measured normal map."""

import os
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.errors import InputError
from sceneshape.core.photo import read_photo
from sceneshape.inputs.files import reading

UNIT_TOLERANCE = 0.25  # a vector whose length is further from 1 is a background colour


def read_normals(path: str | os.PathLike[str]) -> Array:
    """The `normal_array` of an image whose colours are ``(n + 1) / 2``."""
    colours = read_photo(path, "perspective").pixels
    with reading(Path(path)):
        return normal_array(colours / np.float32(127.5) - 1)


def normal_array(values: Array) -> Array:
    """Vectors (h, w, 3) as camera-frame normals; zero where they are not of unit length.

    Normals face the viewer, which tells OpenGL's axes (y up) from OpenCV's (y down).
    """
    if values.ndim != 3 or values.shape[2] != 3:
        raise InputError(f"a normal map must be (h, w, 3) numbers, not {values.shape}")
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    known = abs(np.linalg.norm(values, axis=2, keepdims=True) - 1) < UNIT_TOLERANCE
    if not known.any():
        raise InputError("the normal map holds no unit vectors")
    normals: Array = unit(values) * known
    below = (np.arange(len(normals)) - len(normals) / 2) / max(normals.shape)  # a ray's y
    if below @ normals[..., 1].sum(axis=1) + normals[..., 2].sum() > 0:
        normals[..., 1:] *= -1
    return normals

"""Another model's depth map."""

import os
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.decoding import open_image
from sceneshape.core.errors import InputError
from sceneshape.inputs.files import reading

NUMPY_SUFFIXES = (".npy", ".npz")


def read_depth(path: str | os.PathLike[str]) -> Array:
    """The (h, w) float32 values of a .npy, .npz, TIFF, PFM or grey PNG file, in its own units."""
    path = Path(path)
    image = None if path.suffix.lower() in NUMPY_SUFFIXES else open_image(path)
    with reading(path):
        if image is None:
            return depth_array(_stored_array(path))
        grey = len(image.getbands()) == 1 and image.mode != "P"
        return depth_array(np.asarray(image if grey else image.convert("RGB")))


def depth_array(values: Array) -> Array:
    """A depth map as (h, w) float32, without a network's batch and channel axes."""
    values = np.squeeze(values)
    if values.ndim == 3 and values.shape[2] == 3:
        if np.ptp(values, axis=2).any():
            raise InputError("the depth map is in colour; save the model's raw values instead")
        values = values[..., 0]
    if values.ndim != 2 or values.dtype.kind not in "fiu":
        raise InputError(f"a depth map must be (h, w) numbers, not {values.shape} {values.dtype}")
    return values.astype(np.float32)


def _stored_array(path: Path) -> Array:
    with path.open("rb") as file:
        try:
            stored = np.load(file)
        except (EOFError, BadZipFile, ValueError) as error:
            raise InputError("not a whole NumPy file of numbers") from error
        if isinstance(stored, np.ndarray):
            return stored
        if "depth" not in stored and len(stored) != 1:
            raise InputError(f'none of its arrays is named "depth": {", ".join(stored)}')
        return np.asarray(stored["depth" if "depth" in stored else stored.files[0]])

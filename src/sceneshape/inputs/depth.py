"""Another model's depth map."""

import os
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.decoding import MAX_MEGAPIXELS, check_size, picture_size
from sceneshape.core.errors import InputError
from sceneshape.inputs.files import read_limited, reading

NUMPY_SUFFIXES = (".npy", ".npz")
MOST_MEGABYTES = 8 * MAX_MEGAPIXELS  # of numbers, also once they are unpacked


def read_depth(path: str | os.PathLike[str]) -> Array:
    """The (h, w) float32 values of a .npy, .npz, TIFF, PFM or grey PNG file, in its own units."""
    path = Path(path)
    with reading(path):
        if path.suffix.lower() in NUMPY_SUFFIXES:
            return depth_array(_stored_array(path))
        check_size(*picture_size(path), "the depth map")
        data = np.frombuffer(read_limited(path, MOST_MEGABYTES), np.uint8)
        values = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
        if values is None:
            raise InputError("not an image that can be read: save it as .npy, TIFF, PFM or PNG")
        return depth_array(values[..., :3] if values.ndim == 3 else values)


def depth_array(values: Array) -> Array:
    """A depth map as (h, w) float32, without a network's batch and channel axes."""
    values = np.squeeze(values)
    if values.ndim == 3 and values.shape[2] == 3:
        if (np.ptp(values, axis=2) > 0).any():
            raise InputError("the depth map is in colour; save the model's raw values instead")
        values = values[..., 0]
    if values.ndim != 2 or values.dtype.kind not in "fiu":
        raise InputError(f"a depth map must be (h, w) numbers, not {values.shape} {values.dtype}")
    return values.astype(np.float32)


def _stored_array(path: Path) -> Array:
    size = path.stat().st_size
    if is_zipfile(path):
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MOST_MEGABYTES * 1e6:
        raise InputError(f"its arrays are too large: the limit is {MOST_MEGABYTES:,} MB")
    with path.open("rb") as file:
        try:
            stored = np.load(file)
        except (EOFError, BadZipFile, MemoryError, ValueError) as error:
            raise InputError("not a whole NumPy file of numbers") from error
        if isinstance(stored, np.ndarray):
            return stored
        if "depth" not in stored and len(stored) != 1:
            raise InputError(f'none of its arrays is named "depth": {", ".join(stored)}')
        return np.asarray(stored["depth" if "depth" in stored else stored.files[0]])

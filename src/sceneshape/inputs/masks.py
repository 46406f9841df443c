"""Masks: images that mark a part of a photo."""

import os
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from sceneshape.core.arrays import Array
from sceneshape.core.decoding import lenient_pillow, open_image
from sceneshape.core.errors import InputError
from sceneshape.inputs.files import reading, require_proportions


def read_mask(path: str | os.PathLike[str]) -> Array:
    """The (h, w) marked pixels: the bright ones, or the opaque ones where some are transparent."""
    stored = open_image(path)
    with reading(Path(path)), lenient_pillow():
        image = ImageOps.exif_transpose(stored)
        if image.has_transparency_data:
            alpha = np.asarray(image.convert("RGBA").getchannel("A"))
            if alpha.min() < alpha.max() / 2:
                return np.asarray(alpha > alpha.max() / 2)
        # Brightness is relative, so that labels 0 and 1 read as 0 and 255 do.
        deep = image.mode.startswith(("I", "F"))
        levels = np.asarray(image) if deep else np.asarray(image.convert("RGB")).max(axis=-1)
        return np.asarray(levels > levels.max() / 2)


def fit_mask(mask: str | os.PathLike[str] | Array, width: int, height: int) -> Array:
    """A mask of any size, or its file, as (height, width) bool. It must have these proportions."""
    mask = read_mask(mask) if isinstance(mask, str | os.PathLike) else np.asarray(mask)
    if mask.ndim != 2 or not mask.size:
        raise InputError(f"a mask must have the shape (height, width), not {mask.shape}")
    require_proportions("the mask", mask.shape[::-1], (width, height))
    marked = (mask != 0).astype(np.uint8)
    return np.asarray(
        cv2.resize(marked, (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    )

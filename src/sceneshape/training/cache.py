"""Results that are costly to compute from an image, kept on disk under the hash of its pixels."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically


def cached(
    folder: Path, kind: str, pixels: Array, compute: Callable[[Array], Sequence[Array]]
) -> list[Array]:
    """The arrays of `compute(pixels)`. `kind` tells one computation from another."""
    digest = hashlib.sha1(np.ascontiguousarray(pixels).data, usedforsecurity=False).hexdigest()
    if not (path := folder / f"{digest}.{kind}").exists():
        stream = io.BytesIO()
        for array in compute(pixels):
            np.save(stream, array)
        write_atomically(path, stream.getvalue())
    arrays = []
    with path.open("rb") as file:
        while file.peek(1):
            arrays.append(np.load(file))
    return arrays

"""The array type of every signature. Docstrings give shapes and units."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def unit(vectors: ArrayLike) -> Array:
    """Vectors (..., n) scaled to length 1; a zero vector stays zero."""
    vectors = np.asarray(vectors)
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12))

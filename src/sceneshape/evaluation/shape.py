"""Qualitative shape labels against those that true normals imply."""

import numpy as np
from scipy import ndimage

from sceneshape.core.arrays import Array
from sceneshape.evaluation.figures import Figures
from sceneshape.evaluation.folders import Result, Truth
from sceneshape.shape.curvature import merge_saddles
from sceneshape.shape.measured import label_normals

SHAPE_FILE = "shape.png"
LABELS = ("flat", "peak", "pit", "ridge", "valley", "saddle")
LEAST_SHARE = 0.02  # of a photo's labelled pixels, for a label's recall to count


def true_labels(truth: Truth) -> Array | None:
    """The six labels at half size; 0 is not scored. With no ``K`` the view is orthographic."""
    if truth.normals is None:
        return None
    known = ndimage.minimum_filter(truth.normals.any(axis=-1), 2)[::2, ::2]
    rows, columns = 2 * np.indices(known.shape)
    inverse = np.linalg.inv(truth.notes["K"]) if truth.notes.get("K") else np.diag([0, 0, 1])
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ inverse.T
    normals = truth.normals[::2, ::2] * known[..., None]
    return merge_saddles(label_normals(normals, rays, max(known.shape)))


def shape_figures(true: Array | None, result: Result) -> Figures:
    if true is None or not true.any():
        return {}
    right = (merge_saddles(result.map(SHAPE_FILE, true.shape)) == true)[true > 0]
    labels = true[true > 0]
    figures = {"shape_accuracy": float(right.mean())}
    for label, name in enumerate(LABELS, start=1):
        if (labels == label).mean() > LEAST_SHARE:
            figures[f"recall_{name}"] = float(right[labels == label].mean())
    return figures

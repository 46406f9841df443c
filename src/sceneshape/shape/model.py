"""The trained shape model: a head whose scores feed a CRF, in one file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.photo import Photo
from sceneshape.perception.backbone import PATCH
from sceneshape.perception.trained import load_trained
from sceneshape.shape.crf import Crf, Graph
from sceneshape.shape.curvature import LABEL_COUNT
from sceneshape.shape.head import BLOCKS, FEATURE_STEPS, LENGTH, backbone_features, shading
from sceneshape.shape.superpixels import grid_size

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights" / "shape.onnx"
# Flat and ridge crowd the rarer labels out. On scenes held out of training, these odds for labels 1
# to 8 even out all recalls but the pit's, for about two points of accuracy.
ODDS = np.array([1, 1.5, 2, 1, 2, 1.45, 1.45, 1.45])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    session: Any
    about: dict[str, Any]  # what training recorded

    @classmethod
    def load(cls, path: Path | None = None) -> ShapeModel:
        """A file from `sceneshape train shape`, or else the shipped one."""
        return cls(*load_trained(path or SHIPPED, "shape", FORMAT, BLOCKS))

    def crf(self, terms: Literal["unary", "pairwise"] = "pairwise") -> Crf:
        """The CRF, or one that was fitted to the same data without the pairwise term."""
        return Crf(**{name: np.array(values) for name, values in self.about[terms].items()})


def label_probabilities(crf: Crf, graph: Graph) -> Array:
    """The CRF's marginals (S, 8), under a prior that is more even than the training data's."""
    weighted = crf.infer(graph).nodes * ODDS
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def head_scores(session: Any, photo: Photo) -> Array:
    """The head's log-probabilities (rows, columns, 8), less their mean, over the whole photo."""
    pixels = photo.resized(*(side * PATCH for side in grid_size(photo, LENGTH)))
    grids = {
        "features": backbone_features(pixels) / np.float32(FEATURE_STEPS),
        "shading": shading(pixels),
    }
    inputs = {name: grid.transpose(2, 0, 1)[None] for name, grid in grids.items()}
    scores = session.run(None, inputs)[0][0, :LABEL_COUNT].transpose(1, 2, 0)
    return np.ascontiguousarray(scores - scores.mean(axis=2, keepdims=True))

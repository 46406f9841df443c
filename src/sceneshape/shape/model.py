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
# Flat and ridge crowd the rarer labels out. These odds of labels 1 to 8 favour the rare ones, for a
# model that holds no odds of its own.
ODDS = np.array([1, 1.5, 2, 1, 2, 1.45, 1.45, 1.45])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    session: Any
    about: dict[str, Any]  # what training recorded

    @classmethod
    def load(cls, path: Path | None = None) -> ShapeModel:
        """A file from `sceneshape train shape`, or else the shipped one."""
        return cls(*load_trained(path or SHIPPED, "shape", FORMAT, BLOCKS))

    @property
    def odds(self) -> Array:
        return np.array(self.about.get("odds", ODDS))

    def crf(self, terms: Literal["unary", "pairwise"] = "pairwise") -> Crf:
        """The CRF, or one that was fitted to the same data without the pairwise term."""
        return Crf(**{name: np.array(values) for name, values in self.about[terms].items()})


def label_probabilities(crf: Crf, graph: Graph, odds: Array = ODDS) -> Array:
    """The CRF's marginals (S, 8), under a prior that is more even than the training data's."""
    weighted = crf.infer(graph).nodes * odds
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def head_scores(session: Any, photo: Photo) -> Array:
    """The head's log-probabilities (rows, columns, 8), less their mean, over the whole photo.

    They are the mean of the photo's and its mirror image's.
    """
    pixels = photo.resized(*(side * PATCH for side in grid_size(photo, LENGTH)))
    mirrored = _scores(session, np.ascontiguousarray(pixels[:, ::-1]))
    return np.asarray((_scores(session, pixels) + mirrored[:, ::-1]) / 2)


def _scores(session: Any, pixels: Array) -> Array:
    grids = {
        "features": backbone_features(pixels) / np.float32(FEATURE_STEPS),
        "shading": shading(pixels),
    }
    inputs = {name: grid.transpose(2, 0, 1)[None] for name, grid in grids.items()}
    scores = session.run(None, inputs)[0][0, :LABEL_COUNT].transpose(1, 2, 0)
    return np.ascontiguousarray(scores - scores.mean(axis=2, keepdims=True))

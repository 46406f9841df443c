"""The trained detector: its file, one pass over an image, and the objects that it proposes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_WALLS, Detections
from sceneshape.perception import heads
from sceneshape.perception.backbone import BLOCKS, features_and_context, patch_features
from sceneshape.perception.overview import overview
from sceneshape.perception.percept import Percept
from sceneshape.perception.trained import load_trained

SHIPPED = Path(__file__).parents[1] / "weights" / "detector.onnx"
LEAST_SCORE = 0.08
SAME_OBJECT = 0.45  # boxes of a class that overlap by more than this
LEAST_SIDE = 1.0  # pixels of the heads' input


@dataclass(frozen=True, eq=False)
class Model:
    session: Any
    about: dict[str, Any]  # what training recorded: classes, backbone, input size, data

    @property
    def boxed(self) -> list[str]:
        """The classes that its user's folders taught it. Rendered streets teach it further ones."""
        return list(self.about.get("boxed" if self.about["format"] > 1 else "classes", ()))

    def look(self, pixels: Array) -> Percept:
        """One pass over RGB uint8 pixels whose sides are multiples of 16, in their coordinates."""
        features, context, token = features_and_context(heads.backbone_pixels(pixels))
        found, maps = self._run(pixels, features=features, context=context)
        fields: dict[str, Any] = maps | overview(context, token)
        return Percept(found, descriptors=features, **fields)

    def candidates(self, pixels: Array) -> Detections:
        """The candidates of such a pass, which are all that is taken from a model of format 1."""
        if self.about["format"] > 1:
            return self.look(pixels).candidates
        features = patch_features(heads.backbone_pixels(pixels), heads.FIRST_BLOCKS)
        return self._run(pixels, features=features)[0]

    def _run(self, pixels: Array, **inputs: Array) -> tuple[Detections, dict[str, Array]]:
        height, width = pixels.shape[:2]
        places = heads.patch_places(width, height, np.array([width, height]) / 2)
        inputs |= {"pixels": pixels, "places": places}
        results = self.session.run(None, {name: value[None] for name, value in inputs.items()})
        maps = {o.name: x[0] for o, x in zip(self.session.get_outputs(), results, strict=True)}
        scores, geometry = maps.pop("scores"), maps.pop("geometry")
        return decode(scores, geometry, self.about["classes"], (width, height)), maps


def load_model(path: Path | None = None) -> Model:
    """A file from `sceneshape train detector`, or else the shipped one. It is read once."""
    path = Path(path or SHIPPED)
    return Model(*load_trained(path, "detector", heads.FORMAT, BLOCKS, heads.FIRST_BLOCKS))


def decode(scores: Array, geometry: Array, names: list[str], size: tuple[int, int]) -> Detections:
    """The objects in the heads' scores (P, classes) and geometry (P, 66) for an image's size."""
    rows, kinds = np.nonzero(scores >= LEAST_SCORE)
    centres, strides = (values[rows] for values in heads.points(*size))
    offsets, units = geometry[rows, heads.BOX].astype(float), heads.BOX_UNIT * strides[:, None]
    centres, sides = centres + offsets[:, :2] * units, np.exp(offsets[:, 2:].clip(-5, 5)) * units
    boxes = np.hstack([centres - sides / 2, centres + sides / 2]).clip(0, size * 2)
    seen = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= LEAST_SIDE
    kept = survivors(boxes, scores[rows, kinds] * seen, kinds)

    rows, kinds, centres, sides = rows[kept], kinds[kept], centres[kept, None], sides[kept, None]
    found = Detections.from_boxes(np.array(names)[kinds], boxes[kept], scores[rows, kinds])
    geometry, flat, car = geometry[rows], np.isin(found.classes, ON_WALLS), found.classes == "car"
    corners = heads.UNIT_CORNERS + geometry[:, heads.CORNERS].reshape(-1, 4, 2)
    poses, car_corners = _car_poses(geometry)
    found.parts[flat] = heads.parts_from_corners(centres + sides * corners)[flat]
    found.parts[car] = (centres + sides * car_corners)[car]
    return replace(found, poses=np.where(car, poses, 0))


def survivors(boxes: Array, scores: Array, kinds: Array) -> Array:
    """The rows that non-maximum suppression keeps within each kind, best first."""
    rectangles: Any = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = [np.empty(0, int)]
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        best = cv2.dnn.NMSBoxes(rectangles[rows], scores[rows].tolist(), 0.0, SAME_OBJECT)
        kept.append(rows[np.asarray(best, int)])
    rows = np.concatenate(kept)
    return rows[np.argsort(-scores[rows], kind="stable")]


def _car_poses(geometry: Array) -> tuple[Array, Array]:
    """Poses (N,) and parts (N, 8, 2). The axis is settled first: it is surer than the front."""
    each = np.arange(len(geometry))
    odds = np.exp(geometry[:, heads.POSE].astype(float)).reshape(-1, 2, heads.CAR_AXES)
    axes = odds.sum(axis=1).argmax(axis=1)
    turned = odds[each, 1, axes] > odds[each, 0, axes]
    parts = geometry[:, heads.CAR_CORNERS].reshape(-1, heads.CAR_AXES, 8, 2)[each, axes]
    parts[turned] = parts[turned][:, heads.CAR_TURNED]
    return axes + heads.CAR_AXES * turned, parts

"""From a photo to candidate objects, regions, descriptors and guessed normals."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.detections import Detections
from sceneshape.perception import heads
from sceneshape.perception.backbone import patch_grid
from sceneshape.perception.detector import load_model
from sceneshape.perception.percept import Percept
from sceneshape.photo import Photo


def perceive(photo: Photo, model: Path | None = None) -> Percept:
    """What the shipped detector, or one from `sceneshape train detector`, sees in a photo."""
    detector = load_model(model)
    size = np.multiply(patch_grid(*photo.size, detector.about["patches"]), heads.CELL)
    percept = detector.look(photo.resized(*size.tolist()))
    return replace(percept, candidates=_moved(percept.candidates, photo.size / size))


def _moved(found: Detections, scale: ArrayLike, shift: ArrayLike = 0) -> Detections:
    boxes = (found.boxes.reshape(-1, 2, 2) + shift) * scale
    return replace(found, boxes=boxes.reshape(-1, 4), parts=(found.parts + shift) * scale)

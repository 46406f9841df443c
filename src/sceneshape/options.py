"""What a caller can tell `reconstruct`, beyond the photo."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sceneshape.arrays import Array
from sceneshape.camera import Camera
from sceneshape.detections import Detections
from sceneshape.hints import Hints

Detector = Callable[[Array], Detections]  # from upright (H, W, 3) uint8 RGB pixels
Cues = Literal["all", "lines", "textures", "elements"]
DepthKind = Literal["metric", "relative", "inverse"]


@dataclass(frozen=True, eq=False)
class KnownCamera:
    """A camera from another tool, or from an earlier run."""

    camera: Camera
    knows_up: bool = True  # a COLMAP model's world has no gravity


@dataclass(frozen=True, eq=False)
class Options:
    focal_px: float | None = None
    fov: float | None = None  # horizontal, in degrees
    k1: float | None = None
    camera: KnownCamera | None = None
    camera_height: float | None = None  # metres above the ground
    reference: tuple[float, float, float, float, float] | None = None  # x0, y0, x1, y1, metres
    detections: Detections | None = None  # in place of the detector's
    detector: Detector | None = None  # the same, as a function
    model: Path | None = None  # a file from `sceneshape train detector`
    labeler: Path | None = None  # a file from `sceneshape train labeler`
    like: tuple[float, float, float, float] | None = None  # one example of what repeats
    hints: Hints = field(default_factory=Hints)
    ignore: Array | None = None  # (h, w) bool over the whole photo: True holds no evidence
    depth: Array | None = None  # (h, w) over the whole photo, from another model
    depth_kind: DepthKind | None = None  # None: whichever fits the measured surfaces
    cues: Cues = "all"

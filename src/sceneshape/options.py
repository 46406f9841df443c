"""What a caller can tell `reconstruct`, beyond the photo. Every value is checked here."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.choices import Cues as Cues
from sceneshape.core.choices import DepthKind as DepthKind
from sceneshape.core.choices import check_choice
from sceneshape.core.detections import Detections
from sceneshape.core.errors import InputError
from sceneshape.core.points import SHORTEST_PX
from sceneshape.hints import Hints

Detector = Callable[[Array], Detections]  # from upright (H, W, 3) uint8 RGB pixels

FOV_DEG = (0.5, 170.0)
RANGES = {  # by option: what it is, its least and greatest value, and its unit
    "focal_px": ("the focal length", 10.0, 1e6, " pixels"),
    "fov": ("the field of view", *FOV_DEG, " degrees"),
    "k1": ("the distortion k1", -1.0, 1.0, ""),
    "camera_height": ("the camera's height", 0.01, 1e4, " metres"),
}
REFERENCE_METRES = (0.001, 1e5)
EXCLUSIVE = {  # each group's options say the same thing, so that only one may be given
    "the focal length": ("focal_px", "fov", "camera"),
    "the distortion": ("k1", "camera"),
    "the scale": ("camera_height", "reference"),
    "the geometry": ("depth", "normals"),  # of `label_shape`
    "the detections": ("detections", "detector", "model"),
}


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

    def __post_init__(self) -> None:
        for name, value in checked_values(vars(self)).items():
            object.__setattr__(self, name, value)
        for name, kind in _KINDS.items():
            value = getattr(self, name)
            if value is not None and not isinstance(value, kind):
                wanted = f"a path or of the type {kind.__name__}"
                raise InputError(f"{name} must be {wanted}, not {type(value).__name__}")

    def check_fits(self, width: int, height: int) -> None:
        """Refuse what is impossible for a photo of this size."""
        for name, points in (("like", self.like), ("reference", self.reference)):
            for x, y in np.reshape((points or ())[:4], (-1, 2)):
                if not (0 <= x <= width and 0 <= y <= height):
                    raise InputError(
                        f"{name} has the point ({x:g}, {y:g}), outside the {width} x {height} photo"
                    )
        if self.focal_px is not None:
            fov = math.degrees(2 * math.atan(width / 2 / self.focal_px))
            if not FOV_DEG[0] <= fov <= FOV_DEG[1]:
                raise InputError(
                    f"a focal length of {self.focal_px:g} pixels gives this photo a field of view"
                    f" of {fov:.1f} degrees: give it in pixels, not in millimetres"
                )


_KINDS = {
    "camera": KnownCamera,
    "detections": Detections,
    "hints": Hints,
    "ignore": np.ndarray,
    "depth": np.ndarray,
}


def checked_values(options: dict[str, Any]) -> dict[str, Any]:
    """The options that are not None, in their proper types, if they are possible and agree.

    It reads no file and needs no photo, so that a whole run can be refused before it starts.
    """
    given = {name: value for name, value in options.items() if value is not None}
    for what, names in EXCLUSIVE.items():
        if len(both := [name for name in names if name in given]) > 1:
            raise InputError(f"{both[0]} and {both[1]} both give {what}: use one of them")
    for name in RANGES.keys() & given.keys():
        given[name] = in_range(given[name], *RANGES[name])
    for name in {"model", "labeler"} & given.keys():
        if not (isinstance(given[name], str | os.PathLike) and Path(given[name]).is_file()):
            raise InputError(f"the {name} must be a file, and {given[name]} is none")
        given[name] = Path(given[name])
    if "like" in given:
        x0, y0, x1, y1 = given["like"] = _numbers("like", given["like"], "X0,Y0,X1,Y1")
        if min(x1 - x0, y1 - y0) < SHORTEST_PX:
            raise InputError(
                "like must run from a box's top left corner to its bottom right,"
                f" at least {SHORTEST_PX:g} pixels each way"
            )
    if "reference" in given:
        numbers = given["reference"] = _numbers("reference", given["reference"], "X0,Y0,X1,Y1,M")
        in_range(numbers[4], "the reference length", *REFERENCE_METRES, " metres")
        if math.dist(numbers[:2], numbers[2:4]) < SHORTEST_PX:
            raise InputError(f"the reference's two points are under {SHORTEST_PX:g} pixels apart")
    if "depth_kind" in given:
        check_choice("the depth's kind", given["depth_kind"], DepthKind)
        if "depth" not in given:
            raise InputError("the depth's kind is given without a depth map")
    if "cues" in given:
        check_choice("cues", given["cues"], Cues)
    if "detector" in given and not callable(given["detector"]):
        raise InputError("detector must be a function; pass a trained detector's file as model")
    return given


def in_range(value: object, what: str, least: float, greatest: float, unit: str) -> float:
    if isinstance(value, bool) or not (
        isinstance(value, Real) and least <= float(value) <= greatest
    ):
        raise InputError(f"{what} must be from {least:g} to {greatest:.0f}{unit}, not {value!r}")
    return float(value)


def _numbers(name: str, value: Any, form: str) -> tuple[float, ...]:
    """Pixel coordinates and lengths, from a sequence or from text with commas."""
    try:
        numbers = tuple(map(float, value.split(",") if isinstance(value, str) else value))
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != len(form.split(",")) or not all(0 <= n < math.inf for n in numbers):
        raise InputError(f"{name} must be {form}, numbers that are not negative, not {value!r:.60}")
    return numbers

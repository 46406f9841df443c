"""The focal length from aligned copies of one element."""

from __future__ import annotations

import numpy as np

from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.estimation.repeats.sheets import EXPLAINED, MARGIN, Fit, fit_elements
from sceneshape.estimation.repeats.textures import AMPLE, measurable

LEAST_FOR_FOCAL = 12  # copies
LENS_STEPS = (0.45, 0.25, 0.12)  # between the logarithms of the focal lengths that are compared
FOCAL_FLOOR = 0.03  # of the focal length: the affine model is no better


def focal_of_copies(found: Detections, size: tuple[int, int]) -> tuple[float, float] | None:
    """The focal length in pixels and its error as a share, if aligned copies determine it.

    Those round a cylinder do, and those that lie turned on a plane. Upright ones on a plane do not.
    """
    _, frames, exact = measurable(found, size)
    if not exact or len(frames) < LEAST_FOR_FOCAL:
        return None

    def fit(lens: float) -> Fit:
        camera = Camera.from_angles(*size, max(size) * np.exp(lens))
        return fit_elements(frames[:AMPLE], camera, np.array([0, 0, -1.0]), aligned=True)

    lens = 0.0  # the logarithm of the focal length over the long side
    for step in LENS_STEPS:
        shorter, middle, longer = (fit(lens + offset) for offset in (-step, 0, step))
        bend = (shorter.cost + longer.cost - 2 * middle.cost) / step**2
        slope = (longer.cost - shorter.cost) / (2 * step)
        if max(abs(slope) * step, bend * step**2) < MARGIN:
            return None
        lens -= float(np.clip(slope / max(bend, 1e-9), -1.5 * step, 1.5 * step))
    if bend <= 0 or abs(slope / bend) > step or middle.scatter > EXPLAINED:
        return None
    return float(max(size) * np.exp(lens)), float(np.hypot(np.sqrt(2 / bend), FOCAL_FLOOR))

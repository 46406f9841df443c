"""A check of what the user gave against what the photo then showed."""

from __future__ import annotations

import numpy as np

from sceneshape.core.errors import InputError
from sceneshape.core.sizes import HEIGHTS
from sceneshape.derived.reconstruction import Reconstruction

HIGH_METRES = 20.0  # only from here up can a camera's height be meant as centimetres
GIANT = 10.0  # times their usual size: halfway to the 100 that centimetres would give


def check_camera_height(scene: Reconstruction, metres: float | None) -> None:
    """Refuse a height that makes giants of the things in the photo. A drone's does not."""
    if metres is None or metres < HIGH_METRES:
        return
    known = [thing for thing in scene.objects if thing.accepted and thing.class_name in HEIGHTS]
    ratios = [thing.size[1] / HEIGHTS[thing.class_name].metres for thing in known]
    if ratios and (ratio := np.median(ratios)) > GIANT:
        raise InputError(
            f"a camera height of {metres:g} m makes things {ratio:.0f} times their usual size:"
            f" is it in centimetres? Then give {metres / 100:g}"
        )

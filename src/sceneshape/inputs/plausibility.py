"""A check of what the user gave against what the photo then showed."""

from __future__ import annotations

import numpy as np

from sceneshape.core.errors import InputError
from sceneshape.core.sizes import HEIGHTS
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.edits import Scale
from sceneshape.options import Options

HIGH_METRES = 20.0  # only from here up can a height or a length be meant as centimetres
GIANT = 10.0  # times their usual size: halfway to the 100 that centimetres would give


def check_given_metres(scene: Reconstruction, options: Options) -> None:
    """Refuse metres that make giants of the things in the photo. A drone's height does not."""
    lengths = [length.metres for length in options.hints.lengths]
    lengths += [edit.metres for edit in options.hints.edits if isinstance(edit, Scale)]
    lengths += [options.reference[4]] if options.reference else []
    given = [(metres, "length") for metres in lengths]
    metres, name = max([(options.camera_height or 0, "camera height"), *given])
    if metres < HIGH_METRES:
        return
    known = [thing for thing in scene.objects if thing.accepted and thing.class_name in HEIGHTS]
    ratios = [thing.size[1] / HEIGHTS[thing.class_name].metres for thing in known]
    if ratios and (ratio := np.median(ratios)) > GIANT:
        raise InputError(
            f"a {name} of {metres:g} m makes things {ratio:.0f} times their usual size:"
            f" is it in centimetres? Then give {metres / 100:g}"
        )

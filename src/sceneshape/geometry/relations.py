"""What is probably so, and is used only where the photo does not speak against it."""

import numpy as np

from sceneshape.arrays import Array
from sceneshape.geometry.lens import FOCAL, CameraPrior
from sceneshape.geometry.solver import Problem

EXIF_SIGMA = 0.04  # the tag is rounded to a millimetre, and lenses breathe
EXIF_TRUE, CROPPED_EXIF_TRUE = 0.95, 0.3
SQUARE_SIGMA, SQUARE_LIKELY = np.radians(1.0), 0.7
PARALLEL_SIGMA, PARALLEL_LIKELY = np.radians(0.7), 0.7
REFERENCE_WALLS = 3  # each direction is compared with this many of the strongest


def suppose_exif(problem: Problem, lens: Array, prior: CameraPrior) -> bool:
    """Whether the EXIF focal length fits the photo. If so, it is now part of the problem."""
    if prior.exif_focal is None:
        return False
    tagged = np.log(prior.exif_focal)
    likely = CROPPED_EXIF_TRUE if prior.cropped else EXIF_TRUE
    return problem.suppose(lambda f: f - tagged, [lens[FOCAL]], EXIF_SIGMA, likely, 1.0)


def suppose_angles(problem: Problem, azimuths: Array) -> Array:
    """Tie each direction, strongest first, to a stronger one that is parallel or square to it.

    Returns for each whether it was tied.
    """
    tied = np.zeros(len(azimuths), bool)
    for i, azimuth in enumerate(azimuths):
        for other in azimuths[:i][~tied[:i]][:REFERENCE_WALLS]:
            quarters = np.rint((problem.values[azimuth] - problem.values[other]) / (np.pi / 2))
            square = (SQUARE_SIGMA, SQUARE_LIKELY)
            sigma, likely = square if quarters % 2 else (PARALLEL_SIGMA, PARALLEL_LIKELY)

            def gap(a: Array, b: Array, angle: float = quarters * np.pi / 2) -> Array:
                return np.asarray(a - b - angle)

            if tied[i] or problem.suppose(gap, [azimuth, other], sigma, likely, np.pi / 2):
                tied[i] = True
    return tied

"""What is probably so, and is used only where the photo does not speak against it."""

import numpy as np

from sceneshape.arrays import Array
from sceneshape.geometry.lens import FOCAL, CameraPrior
from sceneshape.geometry.solver import Problem, Relation

EXIF_SIGMA = 0.04  # the tag is rounded to a millimetre, and lenses breathe
EXIF_TRUE, CROPPED_EXIF_TRUE = 0.95, 0.3
SQUARE_SIGMA, PARALLEL_SIGMA, LIKELY = np.radians(1.0), np.radians(0.7), 0.7
TRUSTED_EDGES = 6  # a direction with fewer may be chance
REFERENCE_WALLS = 3  # each direction is compared with this many of the strongest


def suppose_exif(problem: Problem, lens: Array, prior: CameraPrior) -> bool:
    """Whether the EXIF focal length fits the photo. If so, it is now part of the problem."""
    if prior.exif_focal is None:
        return False
    tagged = np.log(prior.exif_focal)
    likely = CROPPED_EXIF_TRUE if prior.cropped else EXIF_TRUE
    return problem.suppose(Relation(lambda f: f - tagged, EXIF_SIGMA, likely, 1.0), [lens[FOCAL]])


def suppose_angles(problem: Problem, lens: Array, azimuths: Array, trusted: Array) -> None:
    """Tie each direction, strongest first, to a stronger one that is parallel or square to it.

    Only a square corner between two `trusted` directions may argue for another focal length: a
    lens long or short enough would make any two directions parallel.
    """
    tied = np.zeros(len(azimuths), bool)
    for i, azimuth in enumerate(azimuths):
        for j in np.flatnonzero(~tied[:i])[:REFERENCE_WALLS]:
            quarters = np.rint(
                (problem.values[azimuth] - problem.values[azimuths[j]]) / (np.pi / 2)
            )
            square = quarters % 2 == 1

            def gap(a: Array, b: Array, angle: float = quarters * np.pi / 2) -> Array:
                return np.asarray(a - b - angle)

            sigma = SQUARE_SIGMA if square else PARALLEL_SIGMA
            fixed = None if square and trusted[i] and trusted[j] else lens[FOCAL]
            relation = Relation(gap, sigma, LIKELY, np.pi / 2, fixed)
            tied[i] = problem.suppose(relation, [azimuth, azimuths[j]])
            if tied[i]:
                break

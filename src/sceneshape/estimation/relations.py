"""What is probably so, and is used only where the photo does not speak against it."""

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.lens import FOCAL, CameraPrior
from sceneshape.estimation.solver import Problem, Relation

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
    relation = Relation(lambda f: f - tagged, prior.exif_sigma, likely, 1.0)
    return problem.suppose(relation, [lens[FOCAL]])


def suppose_squares(problem: Problem, azimuths: Array) -> list[int]:
    """Tie trusted directions, strongest first, to stronger ones that are square to them.

    This may argue for another focal length. Returns the unknowns that were tied.
    """
    return _tie(problem, azimuths, [], None)


def suppose_angles(problem: Problem, lens: Array, azimuths: Array, tied: list[int]) -> None:
    """Tie each further direction to a stronger one that is parallel or square to it.

    The focal length must be held by now: a lens long or short enough would make any two
    directions parallel.
    """
    _tie(problem, azimuths, tied, lens[FOCAL])


def _tie(problem: Problem, azimuths: Array, tied: list[int], focal: int | None) -> list[int]:
    tied = list(tied)
    for place, azimuth in enumerate(azimuths):
        stronger = [other for other in azimuths[:place] if other not in tied]
        for other in () if azimuth in tied else stronger[:REFERENCE_WALLS]:
            quarters = np.rint((problem.values[azimuth] - problem.values[other]) / (np.pi / 2))
            square = quarters % 2 == 1

            def gap(a: Array, b: Array, angle: float = quarters * np.pi / 2) -> Array:
                return np.asarray(a - b - angle)

            sigma = SQUARE_SIGMA if square else PARALLEL_SIGMA
            relation = Relation(gap, sigma, LIKELY, np.pi / 2, focal)
            if (square or focal is not None) and problem.suppose(relation, [azimuth, other]):
                tied.append(azimuth)
                break
    return tied

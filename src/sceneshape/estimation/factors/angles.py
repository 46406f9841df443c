"""What is probably so, and is used only where the photo does not speak against it."""

from collections.abc import Sequence

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.lens import LensUnknowns
from sceneshape.estimation.solver import Problem, Relation
from sceneshape.estimation.variable import Variable

EXIF_TRUE, CROPPED_EXIF_TRUE = 0.95, 0.3
SQUARE_SIGMA, PARALLEL_SIGMA, LIKELY = np.radians(1.0), np.radians(0.7), 0.7
TRUSTED_EDGES = 6  # a direction with fewer may be chance
REFERENCE_WALLS = 3  # each direction is compared with this many of the strongest

Azimuth = Variable[Array]


def suppose_exif(problem: Problem, optics: LensUnknowns) -> bool:
    """``log(focal length / tagged focal length) = 0``, if that fits the photo."""
    prior = optics.prior
    if prior.exif_focal is None:
        return False
    tagged, likely = np.log(prior.exif_focal), CROPPED_EXIF_TRUE if prior.cropped else EXIF_TRUE
    relation = Relation(
        "EXIF is right", lambda focal: focal - tagged, prior.exif_sigma, likely, 1.0
    )
    return problem.suppose(relation, focal=optics.log_focal)


def suppose_squares(problem: Problem, azimuths: Sequence[Azimuth]) -> list[Azimuth]:
    """Tie trusted directions, strongest first, to stronger ones that are square to them.

    This may argue for another focal length. Returns those that were tied.
    """
    return _tie(problem, azimuths, [], None)


def suppose_angles(
    problem: Problem, optics: LensUnknowns, azimuths: Sequence[Azimuth], tied: list[Azimuth]
) -> None:
    """Tie each further direction to a stronger one that is parallel or square to it.

    The focal length must be held by now: a lens long or short enough would make any two
    directions parallel.
    """
    _tie(problem, azimuths, tied, optics.log_focal)


def _tie(
    problem: Problem,
    azimuths: Sequence[Azimuth],
    tied: list[Azimuth],
    focal: Variable[Array] | None,
) -> list[Azimuth]:
    """``one - other - quarter turns = 0``."""
    tied = list(tied)
    for place, azimuth in enumerate(azimuths):
        stronger = [other for other in azimuths[:place] if other not in tied]
        for other in () if azimuth in tied else stronger[:REFERENCE_WALLS]:
            quarters = np.rint((problem.value(azimuth) - problem.value(other)) / (np.pi / 2))
            square = quarters % 2 == 1

            def gap(one: Array, other: Array, angle: float = quarters * np.pi / 2) -> Array:
                return np.asarray(one - other - angle)

            name, sigma = ("square", SQUARE_SIGMA) if square else ("parallel", PARALLEL_SIGMA)
            relation = Relation(
                f"direction {place} is {name}", gap, sigma, LIKELY, np.pi / 2, focal
            )
            if (square or focal is not None) and problem.suppose(
                relation, one=azimuth, other=other
            ):
                tied.append(azimuth)
                break
    return tied

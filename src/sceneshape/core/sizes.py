"""How large things are: the priors that turn objects into rulers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    """A log-normal length. Both deviations are shares of it."""

    metres: float
    sigma: float  # between individuals, with the error of a detected box
    shared_sigma: float  # between places; it does not average out over the objects of one photo


HEIGHTS = {
    "car": Size(1.53, 0.11, 0.04),
    "person": Size(1.68, 0.10, 0.04),
    "door": Size(2.35, 0.20, 0.12),
    "window": Size(1.65, 0.25, 0.2),
    "tree": Size(7.0, 0.5, 0.4),
}
STOREY = Size(3.3, 0.10, 0.12)
CAMERA_HEIGHT = Size(1.65, 0.0, 0.15)  # of a photo from the street, which not every photo is
CAR_LENGTH = 4.2
CAR_WIDTH = 1.75

"""Metres, from things whose sizes are known: cars, people, doors, windows and storeys."""

from __future__ import annotations

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.lens import Lens
from sceneshape.estimation.rulers import SIZES, Rulers
from sceneshape.estimation.slopes import Slopes
from sceneshape.estimation.unknowns import Unknowns, log_height
from sceneshape.estimation.variable import Variable
from sceneshape.perception.lines import working_pixel

BOX_NOISE = 1.5  # working pixels
UNEVEN = 0.012  # share of the range by which real ground strays from the fitted form
MOST_ON_WALLS, ON_WALLS_TAIL = 160, 4.0
NEIGHBOURHOOD = 0.25  # of the photo's width: rulers this near are probably on one building
ENOUGH = 3.0  # rulers of one name, which tell their building's size as well as any number
# Storeys, windows and doors are large or small together. They cannot be much smaller than usual,
# but a palace's are twice as large: log grandeur = SPREAD * (exp(SKEW * z) - 1), with z ~ N(0, 1).
GRANDEUR_SPREAD, GRANDEUR_SKEW = 0.25, 0.6


def observe_standing(unknowns: Unknowns, rulers: Rulers) -> None:
    """A car or a person, at the range that its size gives, has its foot on the ground."""
    sigmas = _sigmas(unknowns, rulers)
    blur = np.hypot(_pixel(unknowns) / unknowns.camera.focal, UNEVEN)

    def residuals(lens: Lens, ground: Slopes, log_scale: Array, local: Array) -> Array:
        distance = rulers.ranges(lens) * np.exp(local - log_scale)
        bearing, rise = lens.polar(rulers.bottoms)
        drop = np.maximum(distance * (ground.slope(bearing) - rise), 0)
        noise = np.hypot(sigmas * (1 + drop) / 2, blur * distance)
        return np.asarray((distance * rise - ground.height(bearing, distance)) / noise)

    unknowns.problem.observe(
        "cars and people",
        residuals,
        2.0,
        rulers.weights,
        lens=unknowns.lens,
        ground=unknowns.ground,
        log_scale=unknowns.log_scale,
        local=_local_sizes(unknowns, rulers, "standing"),
    )


def observe_on_walls(unknowns: Unknowns, rulers: Rulers) -> None:
    """``log height + log scale = log usual size + local size + log grandeur``."""
    rulers = rulers[unknowns.partition.locate(rulers.tops) >= 0]
    rulers = rulers[np.arange(0, len(rulers.names), len(rulers.names) // MOST_ON_WALLS + 1)]
    walls, sigmas = unknowns.partition.locate(rulers.tops), _sigmas(unknowns, rulers)
    weights = _shared_weights(rulers, unknowns.camera.width)
    usual = np.log(rulers.metres)

    def residuals(lens: Lens, wall: Arc, log_scale: Array, local: Array, grand: Array) -> Array:
        size = usual + local + GRANDEUR_SPREAD * np.expm1(GRANDEUR_SKEW * grand)
        height = log_height(lens, wall, rulers.tops, rulers.bottoms)
        return np.asarray((height + log_scale - size) / sigmas)

    unknowns.problem.observe(
        "windows, doors and storeys",
        residuals,
        ON_WALLS_TAIL,
        weights,
        lens=unknowns.lens,
        wall=unknowns.walls(walls),
        log_scale=unknowns.log_scale,
        local=_local_sizes(unknowns, rulers, "on walls"),
        grand=unknowns.problem.add("grandeur", 0.0, 1.0),
    )


def _shared_weights(rulers: Rulers, width: int) -> Array:
    """Neighbours of one name share the weight of one, the larger in the photo having more of it.

    What differs most between rulers is their building. The walls are not asked which those are,
    since a wall that is split in two would then count twice.
    """
    x, pixels = rulers.tops[:, 0], np.linalg.norm(rulers.tops - rulers.bottoms, axis=1) + 1e-9
    near = np.exp(-(((x[:, None] - x) / (NEIGHBOURHOOD * width)) ** 2) / 2)
    counts = (near * (rulers.names[:, None] == rulers.names)) @ (rulers.weights * pixels) / pixels
    enough = np.where(rulers.names == "door", 1.2, ENOUGH)
    return np.asarray(rulers.weights / np.maximum(counts, enough))


def _local_sizes(unknowns: Unknowns, rulers: Rulers, where: str) -> Variable[Array]:
    """For each ruler, the log of how the size of its kind differs in this place."""
    names, which = np.unique(rulers.names, return_inverse=True)
    sigmas = [SIZES[name].shared_sigma for name in names]
    return unknowns.problem.add(f"local sizes, {where}", np.zeros(len(names)), sigmas)[which]


def _sigmas(unknowns: Unknowns, rulers: Rulers) -> Array:
    blurs = _pixel(unknowns) / (np.linalg.norm(rulers.tops - rulers.bottoms, axis=1) + 1e-9)
    return np.asarray(np.hypot([SIZES[name].sigma for name in rulers.names], blurs))


def _pixel(unknowns: Unknowns) -> float:
    camera = unknowns.partition.camera
    return BOX_NOISE * working_pixel((camera.width, camera.height))

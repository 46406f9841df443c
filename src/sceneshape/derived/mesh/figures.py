"""The forms of cars, people and trees. They are typical ones: only their sizes are measured.

Each fills the box from (-0.5, -0.5, 0) to (0.5, 0.5, 1), with x along its heading.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from sceneshape.core.arrays import Array

OWN, GLASS, TYRE, BARK = range(4)  # materials

# A car's sections from rear to front: x, the heights of its underside, waist and top, half widths.
CAR = np.array([
    [-0.50, 0.26, 0.44, 0.48, 0.42, 0.38],
    [-0.48, 0.16, 0.60, 0.64, 0.47, 0.40],
    [-0.43, 0.13, 0.62, 0.67, 0.49, 0.41],
    [-0.29, 0.13, 0.62, 0.97, 0.49, 0.36],
    [-0.11, 0.13, 0.61, 1.00, 0.49, 0.37],
    [0.07, 0.13, 0.60, 0.97, 0.49, 0.36],
    [0.24, 0.13, 0.58, 0.64, 0.49, 0.41],
    [0.45, 0.14, 0.47, 0.53, 0.46, 0.38],
    [0.50, 0.22, 0.36, 0.41, 0.38, 0.32],
])  # fmt: skip
AXLES, WHEEL = (-0.30, 0.31), (0.076, 0.21)  # and a wheel's radius, along the car and up

# Rings of a height and two radii: across the shoulders, and from back to chest.
LEG = [(0, 0.11, 0.2), (0.05, 0.09, 0.1), (0.28, 0.13, 0.13), (0.5, 0.17, 0.18)]
ARM = [(0.44, 0.05, 0.06), (0.62, 0.08, 0.09), (0.81, 0.09, 0.1)]
TORSO = [
    (0.46, 0.33, 0.2), (0.62, 0.3, 0.2), (0.8, 0.39, 0.22), (0.84, 0.26, 0.14), (0.865, 0.1, 0.1),
    (0.9, 0.15, 0.17), (0.96, 0.16, 0.18), (1, 0.08, 0.09),
]  # fmt: skip
TRUNK = 0.018  # its radius, as a share of the tree's height
CROWN_SIDES = 10
LUMPS = 0.09  # the share by which a crown's radius varies


@dataclass(frozen=True, eq=False)
class Figure:
    """Closed shells, which may reach into each other."""

    vertices: Array  # (N, 3)
    faces: Array  # (M, 3)
    materials: Array  # (M,)

    @classmethod
    def loft(cls, rings: Array, material: int = OWN) -> Figure:
        """A tube through convex rings (R, K, 3), which run anticlockwise about its direction."""
        count, sides = rings.shape[:2]
        index = np.arange(count * sides).reshape(count, sides)
        after = np.roll(index, -1, axis=1)
        quads = np.stack([index[:-1], after[:-1], after[1:], index[1:]], axis=-1)
        fan = np.column_stack([np.zeros(sides - 2, int), index[0, 1:-1], index[0, 2:]])
        tube = quads[..., [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
        faces = np.vstack([tube, fan[:, ::-1], fan + index[-1, 0]])
        return cls(rings.reshape(-1, 3), faces, np.full(len(faces), material))

    @classmethod
    def join(cls, figures: Sequence[Figure]) -> Figure:
        starts = np.cumsum([0, *(len(each.vertices) for each in figures)])
        return cls(
            np.vstack([each.vertices for each in figures]),
            np.vstack([each.faces + start for each, start in zip(figures, starts, strict=False)]),
            np.concatenate([each.materials for each in figures]),
        )


@cache
def car() -> Figure:
    x, under, waist, top, wide, narrow = CAR.T
    y, z = [-wide, wide, wide, narrow, -narrow, -wide], [under, under, waist, top, top, waist]
    body = Figure.loft(np.array([[x] * 6, y, z]).T)
    panels = body.materials[: 12 * (len(CAR) - 1)].reshape(-1, 6, 2)
    panels[2:6, [2, 4]] = panels[[2, 5], 3] = GLASS
    panels[:, 0] = TYRE
    angles = np.arange(12) * np.pi / 6
    tyre = np.column_stack([WHEEL[0] * np.sin(angles), 0 * angles, WHEEL[1] * (1 + np.cos(angles))])
    wheels = [
        Figure.loft(tyre + np.array([[[axle, y, 0]], [[axle, y + 0.13, 0]]]), TYRE)
        for axle in AXLES
        for y in (-0.5, 0.37)
    ]
    return Figure.join([body, *wheels])


@cache
def person() -> Figure:
    parts = [(TORSO, 0), (LEG, -0.16), (LEG, 0.16), (ARM, -0.41), (ARM, 0.41)]
    return Figure.join(
        [Figure.loft(_rings(np.array(part), 6) + np.array([x, 0, 0])) for part, x in parts]
    )


@cache
def box() -> Figure:
    corners = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    return Figure.loft(np.array([np.insert(corners, 2, z, axis=1) for z in (0, 1)]))


@cache
def ball() -> Figure:
    """Unlike the others, it has the radius 1 about the origin."""
    angles = np.radians([-72, -36, 0, 36, 72])
    profile = np.column_stack([np.sin(angles) / np.sin(angles[-1]), *[np.cos(angles)] * 2])
    return Figure.loft(_rings(profile, 8, twisted=True))


def tree(base: float, widest: float, radius: float, seed: int) -> Figure:
    """A crown that starts at the height `base` and is widest at another, on a trunk of a radius."""
    below, above = np.array([0, 0.35, 1]), np.array([0.3, 0.6, 0.85, 1])
    heights = np.r_[base + below * (widest - base), widest + above * (1 - widest)]
    # A crown that is widest low down is pointed, as a conifer's is.
    pointed = np.clip(2 - 4 * (widest - base) / (1 - base), 0, 1)
    upper = (1 - pointed) * np.array([0.94, 0.77, 0.48, 0.16]) + pointed * (1.04 - above)
    radii = 0.5 * np.r_[0.35, 0.8, 1, upper]
    crown = _rings(np.column_stack([heights, radii, radii]), CROWN_SIDES, twisted=True)
    lumps = np.random.default_rng(seed).uniform(-1, 1, crown.shape)
    crown[..., :2] *= 1 + LUMPS * lumps[..., :1]
    crown[1:-1, :, 2] += 0.1 * (widest - base) * lumps[1:-1, :, 2]
    return Figure.join([Figure.loft(crown), trunk(widest, radius)])


def trunk(height: float, radius: float) -> Figure:
    profile = np.array([(0, 1.3, 1.3), (0.15, 1, 1), (1, 0.7, 0.7)]) * (height, radius, radius)
    return Figure.loft(_rings(profile, 6), BARK)


def _rings(profile: Array, sides: int, twisted: bool = False) -> Array:
    """Level ellipses (R, sides, 3) from rows of a height and two radii."""
    steps = np.arange(sides) - twisted * np.arange(len(profile))[:, None] / 2
    z, a, b = profile.T[..., None]
    angles = steps * 2 * np.pi / sides
    return np.stack([a * np.cos(angles), b * np.sin(angles), z + 0 * angles], axis=-1)

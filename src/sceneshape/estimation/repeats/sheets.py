"""The plane or cylinder over which copies of one element would look as they do.

The surface passes through the point at depth 1 on the elements' mean ray: their sizes tell its
shape, but not its distance. Elements are affine frames (see `perception.frames`) among the rays.
Each rival explanation is fitted with its own noise, and the one with most evidence is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sceneshape.core.arrays import Array, cross, unit
from sceneshape.core.camera import Camera
from sceneshape.estimation.solver import Problem, cauchy
from sceneshape.estimation.variable import joint

# flat: in the surface, as tiles are. tilted: parallel to each other, as seats or solar panels are.
# round: alike from all sides. loose: only their heights are alike.
Stance = Literal["flat", "tilted", "round", "loose"]

TAIL = 2.5  # standard deviations beyond which an element loses its weight
OUTLIER = 5.0  # and beyond which it is not on the surface
FLOOR = 0.06  # pixels: no edge of an aligned element is better known
LOOSE_FLOOR = 0.06  # nor is a box's height, as a share of it
GUESSED_RAD = 0.6  # how well a normal is known before any element is seen
MODEL_ERROR_RAD = 0.005  # of taking an element's distortion to be affine
MISFIT = 0.9  # radians for each unit of scatter: elements that fit badly err together
FEW = 15  # elements: with fewer, the fit itself hides much of that scatter
LEAST_ELEMENTS, LEAST_TILTED, LEAST_CURVED = 3, 6, 7  # for a plane, for a tilt, for a cylinder
MARGIN = 12.0  # chi squared that an explanation must gain for each further unknown
MARGIN_EACH = 1.2  # and for each element, since their errors are not independent
LEAST_SPLIT = 5  # elements on each of two surfaces
SPLIT_GAIN = 3.0  # chi squared for each element that two surfaces must gain over one
EXPLAINED = 0.015  # the scatter of proportions below which no second surface is sought
START_TURN_RAD = 0.4  # of a first cylinder's normal, from the middle to the farthest element
RISING_RAD = 0.5  # the tilt from which an element stands on its surface
TRIAL_ELEMENTS = 32  # on which the first cylinders are tried
LEAST_TURN_RAD = 0.2  # of a cylinder's normal across the elements


@dataclass(frozen=True, eq=False)
class Sheet:
    """A cylinder, or a plane. Its arrays may have leading axes, which broadcast with the rays'."""

    point: Array  # (3,)
    normal: Array  # (3,) there, toward the camera
    axis: Array  # (3,) along which it is straight
    curvature: Array  # (1,) positive if it bulges toward the camera

    def intersect(self, rays: Array) -> tuple[Array, Array]:
        """Depths (..., 1) and normals (..., 3). A ray that misses gets those of the silhouette."""
        r, p = (v - _dot(v, self.axis) * self.axis for v in (rays, self.point))
        a, b = self.curvature * _dot(r, r) / 2, _dot(self.normal - self.curvature * p, r)
        c = self.curvature * _dot(p, p) / 2 - _dot(self.normal, p)
        divisor = np.sqrt(np.maximum(b * b - 4 * a * c, 1e-6)) - b
        depth = np.clip(2 * c / np.where(abs(divisor) < 1e-9, 1e-9, divisor), 1e-2, 1e2)
        return depth, unit(self.normal + self.curvature * (depth * r - p))


@dataclass(frozen=True, eq=False)
class Fit:
    sheet: Sheet
    stance: Stance
    solid: bool  # whether the elements rise well out of the surface
    values: Array  # the unknowns of `_Model.predict`
    cost: float  # twice the negative logarithm of the evidence
    inliers: Array  # (N,) bool
    scatter: float  # of proportions (heights, if loose) about the prediction, as a share
    sigma_rad: float  # of the normals along their least certain axis, given the focal length

    @property
    def curved(self) -> bool:
        return bool(self.sheet.curvature[0])


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.vecdot(a, b)[..., None])


def _measures(long: Array, short: Array) -> Array:
    """Size, proportion, corner angle and heading, from complex half sides (batch, N)."""
    first, ratio = np.log(long), np.log(short / long)
    return np.stack([first.real, ratio.real, ratio.imag, first.imag], axis=1)


@dataclass(frozen=True, eq=False)
class _Model:
    rays: Array  # (N, 3) through the elements' centres
    sides: Array  # (2, N) complex: their longer and their shorter half side
    camera: Camera
    guess: Array  # (3,) the normal that is expected

    @cached_property
    def basis(self) -> Array:
        """Rows: right, down, and back along the mean ray."""
        back = -unit(self.rays.mean(axis=0))
        right = unit(cross(back, np.array([0, 1, 0])))
        return np.array([right, cross(right, back), back])

    def facing(self, x: Array, y: Array) -> Array:
        """The normal (..., 3) at stereographic coordinates (...) about the mean ray."""
        return unit(np.stack([x, y, 1 - (x * x + y * y) / 4], axis=-1) @ self.basis)

    def coordinates(self, normal: Array) -> Array:
        x, y, z = self.basis @ normal
        return np.asarray(2 * np.array([x, y]) / (1 + max(z, 0)))

    def tangent(self, normal: Array) -> Array:
        """The direction in a plane that is seen as downward."""
        _, down, back = self.basis
        return unit(down - _dot(down, normal) / (1 + _dot(back, normal)) * (normal + back))

    def sheet(self, x: Array, y: Array, spin: Array, curvature: Array) -> Sheet:
        normal = self.facing(x, y)
        down = self.tangent(normal)
        axis = down * np.cos(spin)[..., None] + cross(normal, down) * np.sin(spin)[..., None]
        return Sheet(self.rays.mean(axis=0), normal, axis, curvature[..., None])

    def errors(self, stance: Stance, *values: Array) -> Array:
        """Measured less predicted `_measures` (batch, 4, N), for unknowns (batch, 1)."""
        x, y, spin, curvature, tilt_x, tilt_y, size, proportion, corner, heading = values
        sheet = self.sheet(x, y, spin, curvature)
        depth, normal = sheet.intersect(self.rays)
        down = sheet.axis
        if stance == "tilted":
            normal = self.facing(tilt_x, tilt_y)
            down = self.tangent(normal)
        elif stance != "flat":
            normal = -unit(self.rays)
            down = self.tangent(normal)
        centres = self.rays[:, 0] + 1j * self.rays[:, 1]
        u, v = (
            (t[..., 0] + 1j * t[..., 1] - centres * t[..., 2]) / depth[..., 0]
            for t in (cross(normal, down), down)
        )
        # Elements may be turned in their plane: each is predicted at the heading that it shows.
        long = self.sides[0]
        spread = (u.conj() * v).imag
        turn = np.arctan2((u.conj() * long).imag * spread, (long.conj() * v).imag * spread)
        first = (u * np.cos(turn) + v * np.sin(turn)) * np.exp(size)
        second = (u * np.cos(turn + corner) + v * np.sin(turn + corner)) * np.exp(size + proportion)
        errors = _measures(long / first, self.sides[1] / second)
        errors[:, 3] = (
            np.angle(np.exp(1j * (turn - heading))) * abs(spread) / abs(first / np.exp(size)) ** 2
        )
        return errors[:, :1] if stance == "loose" else errors

    def start(
        self, stance: Stance, x: float, y: float, spin: float = 0, curvature: float = 0
    ) -> Array:
        """Unknowns with this surface, and the element that suits it."""
        values = np.array([x, y, spin, curvature, 0, 0, 0, 0, 0, 0.0])
        values[8:] = (
            np.median(np.angle(self.sides[1] / self.sides[0])),
            np.angle(self.sides[0].sum()) + spin,
        )
        for _ in range(3):
            errors = np.median(self.errors(stance, *values[:, None, None])[0], axis=1)
            values[6 : 6 + len(errors)] += errors * (1, 1, 0.7, 0.7)[: len(errors)]
        return values

    def fit(self, stance: Stance, start: Array, rounds: int = 3) -> Fit:
        pixels = abs(self.sides).min(axis=0) * self.camera.focal
        relative = (np.median(pixels) / pixels) ** 0.5
        floor = LOOSE_FLOOR if stance == "loose" else FLOOR / np.median(pixels)
        curved, tilted, shaped = bool(start[3]), stance == "tilted", stance != "loose"
        problem, trial = Problem(), rounds == 1  # a trial only ranks a start
        rows = (
            problem.add("normal", start[:2], GUESSED_RAD, self.coordinates(self.guess), tail=1.5),
            problem.add("curvature", start[2:4], np.array([10, 100]) * curved),
            problem.add("facing", start[4:6], GUESSED_RAD * tilted, 0),
            problem.add("element", start[6:], np.array([1, shaped, shaped, shaped]) * 10),
        )
        each = [row[index] for row in rows for index in range(len(row))]
        unknowns, surface = joint(lambda *numbers: numbers, *each), joint(self.sheet, *each[:4])
        noise = np.ones((4 if shaped else 1, 1))
        problem.observe(
            "copies", lambda own: self.errors(stance, *own) / relative / noise, TAIL, own=unknowns
        )
        count, free = len(pixels), 2 + 2 * curved + 2 * tilted

        def estimate_noise() -> Array:
            values = np.array(problem.value(unknowns))
            errors = self.errors(stance, *values[:, None, None])[0] / relative
            spread = 1.48 * np.median(abs(errors), axis=1, keepdims=True)
            clipped = np.minimum(abs(errors), 3 * spread)
            freedom = max(count - 1 - free / len(noise), 0.5)
            noise[:] = np.hypot(np.sqrt((clipped**2).sum(axis=1, keepdims=True) / freedom), floor)
            return np.asarray(errors / noise)

        for _ in range(rounds):
            estimate_noise()
            problem.solve(3 if trial else 5)
        errors = estimate_noise()
        cost = cauchy(errors, TAIL)[0].sum() + 2 * np.log(noise * relative).sum()
        cost += (MARGIN + MARGIN_EACH * count / 2) * (
            2 * curved + 2 * tilted + (stance == "round") / 4
        )

        def normal_at(ray: Array) -> Array:
            return problem.covariance(lambda sheet: sheet.intersect(ray)[1][:, 0], sheet=surface)

        probes = self.rays[:: max(count // 6, 1)] if curved else self.rays[:1]
        variance = 1 if trial else np.mean([np.linalg.eigvalsh(normal_at(r))[-1] for r in probes])
        values = np.array(problem.value(unknowns))
        sheet = self.sheet(*values[:4])
        inliers = abs(errors).max(axis=0) < OUTLIER
        scatter = float(noise[int(shaped), 0])
        misfit = MISFIT * scatter * np.hypot(1, FEW / count)
        sigma = float(np.sqrt(variance + MODEL_ERROR_RAD**2 + misfit**2))
        lean = self.facing(*values[4:6]) @ sheet.normal if tilted else stance == "flat"
        solid = bool(lean < np.cos(RISING_RAD))
        return Fit(sheet, stance, solid, values, float(cost), inliers, scatter, sigma)


def fit_elements(
    frames: Array, camera: Camera, guess: Array, aligned: bool, plane: Stance | None = None
) -> Fit:
    """The best explanation of N >= 3 frames (N, 2, 3) in pixels.

    `guess` is the normal to fall back on along whatever the elements leave open, as one row of
    them leaves the turn about itself. If they are not `aligned`, only their heights count.
    With `plane`, only a plane is tried, on which they lie flat or have that stance.
    """
    centres = frames[..., 2]
    ends = [
        camera.rays(centres + frames[..., i]) - camera.rays(centres - frames[..., i])
        for i in (0, 1)
    ]
    sides = np.array([end[:, 0] + 1j * end[:, 1] for end in ends]) / 2
    if not aligned or np.median(abs(sides[1] / sides[0])) > 1:
        sides = sides[::-1]
    model = _Model(camera.rays(centres), sides, camera, guess)
    if not aligned:
        return model.fit("loose", model.start("loose", *_plane_of_sizes(model, abs(sides[0]))))

    areas = abs((sides[0].conj() * sides[1]).imag)
    flat = model.fit("flat", model.start("flat", *_plane_of_sizes(model, areas ** (1 / 3))))
    solid = _plane_of_sizes(model, areas**0.5)
    stances: list[Stance] = ["round", "tilted"] if len(frames) >= LEAST_TILTED else ["round"]
    fits = [flat, *(model.fit(s, model.start(s, *solid)) for s in stances if plane in (None, s))]
    if not plane and len(frames) >= LEAST_CURVED:
        best = min(fits, key=lambda fit: fit.cost)
        fits += _cylinders(model, "flat", flat.values[:2], model.coordinates(guess))
        if best.stance == "round":
            fits += _cylinders(model, "round", best.values[:2])
    return min(fits, key=lambda fit: fit.cost)


def _cylinders(model: _Model, stance: Stance, *normals: Array) -> list[Fit]:
    """The best cylinder near some planes' coordinates (2,), unless it is all but flat."""
    reach = max(np.linalg.norm(model.rays - model.rays.mean(axis=0), axis=1).max(), 1e-3)
    starts = [(normals[0], np.pi / 3), (normals[0], -np.pi / 3), *((xy, 0) for xy in normals)]
    rows = slice(None, None, -(-len(model.rays) // TRIAL_ELEMENTS))
    few = replace(model, rays=model.rays[rows], sides=model.sides[:, rows])
    tries = [
        few.fit(stance, few.start(stance, x, y, spin, bend / reach), rounds=1)
        for (x, y), spin in starts
        for bend in (-START_TURN_RAD, START_TURN_RAD)
    ]
    bent = model.fit(stance, min(tries, key=lambda fit: fit.cost).values, rounds=4)
    seen = bent.sheet.intersect(model.rays[bent.inliers])[1]
    return [bent] if (seen @ seen.T).min(initial=1) < np.cos(LEAST_TURN_RAD) else []


def group_elements(
    frames: Array, camera: Camera, guess: Callable[[Array], Array], aligned: bool, splits: int = 2
) -> list[tuple[Array, Fit]]:
    """The rows of each surface that frames lie on, with its fit. `guess` takes pixels (N, 2)."""

    def fit(rows: Array, plane: Stance | None = None) -> Fit:
        return fit_elements(frames[rows], camera, guess(frames[rows, :, 2]), aligned, plane)

    if len(frames) < LEAST_ELEMENTS:
        return []
    rows = np.arange(len(frames))
    whole = fit(rows)
    settled = whole.scatter < EXPLAINED and (~whole.inliers).sum() < LEAST_SPLIT
    if settled or not aligned or not splits or len(frames) < 2 * LEAST_SPLIT:
        return [(rows, whole)]
    # Two surfaces show their elements in two shapes, and lie apart in the picture.
    sides = frames[:, 0, :2] + 1j * frames[:, 1, :2]
    shapes = np.log(sides[:, 0] / sides[:, 1])
    places = frames[..., 2] / frames[..., 2].std(axis=0).max()
    shapes = (shapes - shapes.mean()) / max(shapes.std(), 1e-6)
    ways = [_halves(np.c_[shapes.real, shapes.imag, weight * places]) for weight in (0.4, 4)]
    best: list[Array] = []
    least = whole.cost - 2 * MARGIN - SPLIT_GAIN * len(frames)
    for first in np.unique(ways, axis=0):
        a, b = fit(rows[first], whole.stance), fit(rows[~first], whole.stance)
        if a.cost + b.cost < least and a.sheet.normal @ b.sheet.normal < np.cos(LEAST_TURN_RAD):
            best, least = [rows[first], rows[~first]], a.cost + b.cost
    return [
        (half[own], part)
        for half in best
        for own, part in group_elements(frames[half], camera, guess, aligned, splits - 1)
    ] or [(rows, whole)]


def _halves(features: Array) -> Array:
    """Which rows (N, K) lie before the best cut across the direction in which they spread most."""
    centred = features - features.mean(axis=0)
    along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    order, counts = np.argsort(along), np.arange(LEAST_SPLIT, len(along) - LEAST_SPLIT + 1)
    between = np.cumsum(along[order])[counts - 1] ** 2 / (counts * (len(along) - counts))
    return np.asarray(np.argsort(order) < counts[between.argmax()])


def _plane_of_sizes(model: _Model, nearness: Array) -> Array:
    """The coordinates of the normal of the plane over which `nearness` (N,) is inverse depth."""
    middle = model.rays.mean(axis=0)
    offsets, gains = model.rays[:, :2] - middle[:2], nearness / nearness.mean() - 1
    spread = offsets.T @ offsets
    slope = np.linalg.solve(
        spread + np.eye(2) * (0.01 * np.trace(spread) + 1e-12), offsets.T @ gains
    )
    return model.coordinates(-unit([*slope, 1 - slope @ middle[:2]]))

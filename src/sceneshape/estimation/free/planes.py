"""Upright planes through the depths of a piece."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.core.forms import Plane
from sceneshape.estimation.free.pieces import Piece
from sceneshape.estimation.free.priors import Depth
from sceneshape.perception.percept import Region

SAMPLES = 200  # cells that a plane is fitted to
FLAT = 0.1  # of log depth: a plane may stray this far from them before its piece is halved
MOST_HALVINGS = 3
# A network flattens what recedes, so a plane must fit clearly better to leave the street's
# directions: by this much of log depth, and by this share.
GAIN, SHARE = 0.05, 0.4
# The least cosine between a plane's normal and a ray that meets it. Only what is built runs on at
# a grazing angle: a row of bins or of people goes back in steps.
SLANTS = {Region.FENCE: 0.03, Region.WALL: 0.03, Region.THING: 0.2}
LOOSE_SLANT = 0.6
SLENDER = 0.6  # of its height: a narrower piece is a pole, whose foot gives no line


def upright_planes(
    piece: Piece, depth: Depth, camera: Camera, heading: float, region: Region
) -> Iterator[tuple[Piece, Plane]]:
    """One plane, or one for each part of the piece. `heading` is the street's bearing."""
    sine, cosine = np.sin(heading), np.cos(heading)
    street = np.array([[cosine, -sine], [sine, cosine]])
    # A fence runs on. So does a wall or a lorry, if the line of its foot shows that.
    wide = piece.mask.shape[1] > SLENDER * len(piece.mask)
    footed = wide and _foot(piece, depth).any(axis=0).mean() > 0.5
    slant = SLANTS.get(region, LOOSE_SLANT) if footed or region == Region.FENCE else LOOSE_SLANT
    waiting = [(piece, np.zeros(2), MOST_HALVINGS)]
    while waiting:
        piece, reluctances, halvings = waiting.pop()
        away, distance, stray = _fit(piece, depth, camera, street, reluctances, slant)
        height, width = piece.mask.shape
        # A small, squat piece is likelier one thing with an uneven foot than several.
        limit = FLAT * (2 if width < min(2 * height, depth.logs.shape[1] / 4) else 1)
        if halvings and stray > limit and 2 * width > height and piece.divisible:
            # A short part says little of its direction, and keeps that of the whole.
            reluctances = 1 - (street @ away) ** 2
            waiting += [(half, reluctances, halvings - 1) for half in piece.halves()]
        else:
            yield piece, Plane(-away @ camera.level[:2], distance)


def _fit(
    piece: Piece, depth: Depth, camera: Camera, street: Array, reluctances: Array, slant: float
) -> tuple[Array, float, float]:
    """The best plane's normal in plan, away from the camera; its distance; and how far it strays.

    The rivals face the two `street` directions, face the camera, or are free.
    """
    sigmas, logs = depth.sigmas[piece.window], depth.logs[piece.window]
    foot = _foot(piece, depth)
    (body, stride), (line, _) = _sample(piece.core & ~foot), _sample(foot)
    y, x = np.hstack([body, line])
    cells = np.vstack([np.column_stack([x, y]) + 0.5, FLAT_PARTS * foot.shape[::-1]])
    rays = camera.rays((cells + piece.corner) * piece.step) @ camera.level[:2].T
    rays, border = rays[: len(x)], rays[len(x) :]
    logs, weights = logs[y, x], sigmas[y, x] ** -2
    # The foot of what is built gives its line, and a column of guessed cells weighs as one.
    weights[: body.shape[1]] *= stride / (len(foot) if slant < LOOSE_SLANT else 1)
    weights /= weights.sum()

    points = rays * np.exp(logs)[:, None]
    free = np.linalg.solve(points.T * weights @ points + 1e-9 * np.eye(2), weights @ points)
    aways = unit(np.vstack([street, rays.sum(axis=0), free]))
    aways *= np.where(aways @ aways[2] < 0, -1, 1)[:, None]
    offsets = logs + np.log(np.maximum(aways @ rays.T, 1e-3))  # each plane's log distance
    distances = offsets @ weights
    strays = np.sqrt((offsets - distances[:, None]) ** 2 @ weights)
    costs = strays + (GAIN + SHARE * strays) * np.append(reluctances, (0.5, 1))
    edge_on = (aways @ unit(border).T).min(axis=1) < slant
    edge_on[2] = False
    best = np.where(edge_on, np.inf, costs).argmin()
    return aways[best], float(np.exp(distances[best])), float(strays[best])


def _foot(piece: Piece, depth: Depth) -> Array:
    """The cells that a contact has placed."""
    sigmas = depth.sigmas[piece.window]
    return np.asarray(piece.mask & (sigmas < sigmas[piece.core].mean() / 2))


def _sample(mask: Array) -> tuple[Array, int]:
    """The rows and columns (2, n) of some of a mask's cells, and how many each stands for."""
    cells = np.array(np.nonzero(mask))
    stride = cells.shape[1] // SAMPLES + 1
    return cells[:, ::stride], stride

"""The ground: one sheet under and round everything, on a grid that is finer near the camera."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.derived.mesh.nodes import Piece, Role
from sceneshape.derived.texturing.atlas import Tile
from sceneshape.derived.texturing.filling import paint, shrunk, spread
from sceneshape.derived.texturing.sources import (
    SHARPNESS,
    Mapping,
    Sight,
    Source,
    daylit,
    mosaic,
    plain_colour,
    seen_cells,
    sights_of,
)
from sceneshape.derived.warping import sample_grid
from sceneshape.derived.world import reach
from sceneshape.model.ground import GROUND_ID, Ground

ASPHALT = np.array([120.0, 120, 118])
MARGIN = 10.0  # metres of ground round what stands on it
LINES = 2.5 * 2.0 ** np.arange(9)  # metres from the camera
LEAST_STEP = 0.5  # metres between two lines
PROBES = 4  # along each cell of the grid
LEAST_TEXELS = 16  # along a cell
MOST_TEXELS = 2.5  # for each pixel that shows the ground
GRAZING = 0.04  # the camera's height over the distance, under which the photo gives only streaks
FILL_SIZE = (64, 48)
FADE = 3.0  # metres over which the seen ground fades into plain colour


def ground_piece(sources: Sequence[Source], ground: Ground, standing: Sequence[Piece]) -> Piece:
    """Each row and column of the grid has as many texels as the photos have pixels for it."""
    pose = sources[0].scene.pose
    ahead = unit(pose.rotation[:2, 2] - pose.rotation[:2, 1])  # also for a view straight down
    ahead = ground.axes[0] if ground.curve or not ahead.any() else ahead
    axes = np.array([[ahead[1], -ahead[0]], -ahead])  # to the right, and down the picture
    plan = [piece.vertices[:, :2] for piece in standing] + [_seen(s) for s in sources]
    flat = (np.vstack(plan) - pose.position[:2]) @ axes.T
    low, high = flat.min(axis=0) - MARGIN, flat.max(axis=0) + MARGIN
    bends = (ground.section(1e4)[:, :2] - pose.position[:2]) @ axes[1]
    lines = [_lines(low[0], high[0], []), _lines(low[1], high[1], bends)]

    def mapping(shares: Sequence[Array]) -> Mapping:
        """The ground's points, if the lines lie at these shares of a picture's sides."""

        def points(at: Array) -> Array:
            flat = [_extended(at[..., i], shares[i], lines[i]) for i in (0, 1)]
            return ground.under(pose.position[:2] + np.stack(flat, axis=-1) @ axes)

        return points

    texels = _texels(sources, mapping([np.linspace(0, 1, len(each)) for each in lines]), lines)
    shares = [np.r_[0, each.cumsum()] / each.sum() for each in texels]
    size = np.array([each.sum() for each in texels])
    sights = sights_of(sources, GROUND_ID, mapping(shares))
    size *= min((MOST_TEXELS * sum(each.area for each in sights) / size.prod()) ** 0.5, 1)
    sights = [replace(each, size=size.clip(FILL_SIZE)) for each in sights]
    plain = plain_colour(sources, [GROUND_ID])
    uv = np.stack(np.meshgrid(*shares), axis=-1)
    index = np.arange(uv[..., 0].size).reshape(uv.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    return Piece(
        mapping(shares)(uv).reshape(-1, 3),
        uv.reshape(-1, 2),
        quads[..., [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3),
        _tile(sights, mapping(shares), ASPHALT if plain is None else daylit(plain)),
        [Role("ground", ground.evidence, GROUND_ID)],
    )


def _tile(sights: Sequence[Sight], points: Mapping, plain: Array) -> Tile:
    """As `Tile.of`, with a fade that is as long in the coarse cells as in the fine ones."""

    def painted(width: int, height: int) -> Array:
        image, seen = mosaic(sights, width, height)
        plan = sample_grid(points, *FILL_SIZE, 1)[1:-1, 1:-1]
        sharp = np.any([_slopes(sight.source, plan) > GRAZING for sight in sights], axis=0)
        seen *= cv2.resize(sharp.view(np.uint8), (width, height))
        colours, known = shrunk(image, seen, FILL_SIZE)
        places = plan[..., 0] + np.complex64(1j) * plan[..., 1]
        rim = known & (cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
        gaps = np.zeros(known.shape, np.float32)
        gaps[~known] = abs(places[~known, None] - places[rim]).min(axis=1, initial=np.inf)
        gaps += np.abs(np.gradient(places)).max(axis=0) / 2  # or colours streak along long cells
        nearby = spread(colours - plain.astype(np.float32), known)
        paint(image, ~seen, plain + nearby * np.exp(-gaps / FADE)[..., None])
        return image

    return Tile(sights[0].size, painted) if sights else Tile.plain(plain)


def _slopes(source: Source, points: Array) -> Array:
    """A camera's height above the ground, over its distance from points (..., 3)."""
    eye, ground = source.scene.pose.position, source.scene.site.ground
    assert ground
    return np.asarray((eye[2] - ground.height(eye)) / np.linalg.norm(points - eye, axis=-1))


def _seen(source: Source) -> Array:
    """Points in plan (N, 2) that span a camera and the ground that it sees within reach."""
    scene = source.scene
    if GROUND_ID not in source.surfaces:
        return scene.pose.position[None, :2]
    surface = scene.surface(GROUND_ID)
    rays = scene.camera.rays(np.array(surface.outline.convex_hull.exterior.coords))
    depths = np.minimum(surface.geometry.intersect(rays)[0], reach(scene))
    return scene.pose.to_world(np.vstack([rays * depths[:, None], np.zeros(3)]))[:, :2]


def _lines(low: float, high: float, bends: Sequence[float] | Array) -> Array:
    lines = np.r_[low, high, [bend for bend in bends if low < bend < high]]
    extra = np.r_[-LINES, LINES]
    clear = abs(extra[:, None] - lines).min(axis=1) > LEAST_STEP
    return np.unique(np.r_[lines, extra[clear & (low < extra) & (extra < high)]])


def _extended(x: Array, xs: Array, ys: Array) -> Array:
    """As `np.interp`, but going on past the ends."""
    return np.asarray(np.interp(x, xs, ys) + (x - x.clip(xs[0], xs[-1])) * (ys[-1] - ys[0]))


def _pixels(source: Source, points: Mapping, at: Array) -> Array:
    return source.pixels(points(at))


def _texels(sources: Sequence[Source], points: Mapping, lines: list[Array]) -> list[Array]:
    """The texels of each column and each row, given a picture in which all are equally large."""
    columns, rows = (len(each) - 1 for each in lines)
    texels = [np.full(columns, float(LEAST_TEXELS)), np.full(rows, float(LEAST_TEXELS))]
    for source in (source for source in sources if GROUND_ID in source.surfaces):
        grid = sample_grid(partial(_pixels, source, points), PROBES * columns, PROBES * rows, 1)
        seen, *steps, _ = seen_cells(source, source.surfaces[GROUND_ID], grid)
        counts = seen.reshape(rows, PROBES, columns, PROBES).sum(axis=(1, 3))
        for axis, step in enumerate(steps):
            lengths = np.linalg.norm(step, axis=-1) * seen
            means = lengths.reshape(rows, PROBES, columns, PROBES).sum(axis=(1, 3)) / counts.clip(1)
            texels[axis] = np.maximum(texels[axis], SHARPNESS * PROBES * means.max(axis=axis))
    return texels

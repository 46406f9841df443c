"""The same grid of windows in two photos that are too far apart for their points to match.

A regular grid fits its neighbour, the far side of the house, and itself one bay along. So the grid
only pairs the windows. What decides is whether paired windows differ from the rest of their row in
the same way, by their curtains, signs, pipes and stains.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.warping import look_up
from sceneshape.model.opening import boxes_of
from sceneshape.together.matching import LONG_SIDE, matched_scale

FEWEST_WINDOWS, MOST_WINDOWS = 6, 60
NARROWEST = 6.0  # pixels, at the size at which photos are matched
SIDE, FINER, SURROUND = 10, 3, 1.7  # a patch's cells, their samples, and its size in windows
NEAR = 0.5  # of a window's width and height: the most that a pair's middles lie apart
MOST_STRETCH = 1.35  # of one grid along the wall, against its height
ALIKE = 0.6  # correlation of the paired windows' patches
SURE, CLEAR_LEAD = 5.5, 1.5  # standard deviations above chance, and above any other pairing


@dataclass(frozen=True, eq=False)
class Grid:
    """The whole windows that a photo shows in one flat wall."""

    wall: int
    middles: Array  # (N, 2) metres along the wall and up it
    sizes: Array  # (N, 2)
    points: Array  # (N, 3) the middles in the scene's world frame
    patches: Array  # (N, D) unit vectors: each window with its surround
    marks: Array  # (N, D) the same, less the mean of its row


def find_grids(scene: Reconstruction) -> Iterator[Grid]:
    scale, image = matched_scale(scene.camera), scene.photo.reduced(LONG_SIDE)
    steps = SURROUND * ((np.arange(SIDE * FINER) + 0.5) / (SIDE * FINER) - 0.5)
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1)
    for surface in scene.surfaces:
        if surface.kind != "wall" or surface.building is None or not surface.outline:
            continue
        wall = Elevation.of(scene, surface)
        boxes = boxes_of(o for o in wall.openings if o.evidence.known and not o.cut)
        if len(boxes) < FEWEST_WINDOWS:
            continue
        middles, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        widths = (wall.density(middles) * sizes).min(axis=1) * scale * wall.sight(middles)[0]
        rows = np.argsort(-widths)[: min((widths > NARROWEST).sum(), MOST_WINDOWS)]
        if len(rows) < FEWEST_WINDOWS:
            continue
        middles, sizes = middles[rows], sizes[rows]
        places = wall.pixels(middles[:, None, None] + offsets * sizes[:, None, None]) * scale - 0.5
        samples = look_up(image, np.concatenate(places).astype(np.float32), cv2.INTER_LINEAR)
        cells = samples.reshape(-1, SIDE, FINER, SIDE, FINER, 3).mean(axis=(2, 4))
        logs = np.log(cells + 20)  # so that exposure and shade only add to them
        patches = unit((logs - logs.mean(axis=(1, 2), keepdims=True)).reshape(len(rows), -1))
        mates = abs(middles[:, None, 1] - middles[:, 1]) < NEAR * sizes[:, 1]
        marks = unit(patches - mates @ patches / mates.sum(axis=1, keepdims=True))
        points = scene.pose.to_world(wall.chart.points(middles))
        yield Grid(surface.id, middles, sizes, points, patches, marks)


def paired_windows(ours: Grid, theirs: Grid) -> Array | None:
    """The rows (M, 2) of the same windows in both, if they pair in one way only."""
    likeness, evidence = ours.patches @ theirs.patches.T, ours.marks @ theirs.marks.T
    evidence /= max(evidence.std(), 1e-6)
    seeds = np.argsort(-(evidence * (likeness > ALIKE)), axis=None)[: 2 * MOST_WINDOWS]
    found = {}
    for a, b in zip(*np.unravel_index(seeds, likeness.shape), strict=True):
        if likeness[a, b] > ALIKE and (pairs := _grown(ours, theirs, a, b)) is not None:
            found[pairs.tobytes()] = evidence[*pairs.T].sum() / np.sqrt(len(pairs)), pairs
    if not found:
        return None
    score, best = max(found.values(), key=lambda own: own[0])
    taken = set(map(tuple, best))
    rival = max((s for s, own in found.values() if taken.isdisjoint(map(tuple, own))), default=0)
    sure = score > max(SURE, rival + CLEAR_LEAD) and likeness[*best.T].mean() > ALIKE
    return best if sure else None


def _grown(ours: Grid, theirs: Grid, a: np.intp, b: np.intp) -> Array | None:
    """The pairs that follow from one. Each axis has its own scale, since a lens may be wrong."""
    here, there = ours.middles - ours.middles[a], theirs.middles - theirs.middles[b]
    scales = np.full(2, np.sqrt(ours.sizes[a].prod() / theirs.sizes[b].prod()))
    shift, start, lever = np.zeros(2), scales, ours.sizes[a] ** 2
    for reach in (3, 6, np.inf, np.inf):  # in windows
        apart = abs(here[:, None] - shift - scales * there) / ours.sizes[:, None]
        apart = np.maximum(apart[..., 0], apart[..., 1])
        rows = np.flatnonzero(
            (apart.min(axis=1) < NEAR) & (abs(here) < reach * ours.sizes[a]).all(1)
        )
        if not len(rows):
            return None
        columns = apart[rows].argmin(axis=1)
        x, y = (own - own.mean(axis=0) for own in (there[columns], here[rows]))
        scales = ((x * y).sum(axis=0) + lever * start) / ((x * x).sum(axis=0) + lever)
        shift = (here[rows] - scales * there[columns]).mean(axis=0)
    spread = (np.ptp(here[rows], axis=0) > ours.sizes[a]).all()
    even = scales.max() < MOST_STRETCH * scales.min()
    enough = len(np.unique(columns)) >= FEWEST_WINDOWS
    return np.column_stack([rows, columns]) if spread and even and enough else None

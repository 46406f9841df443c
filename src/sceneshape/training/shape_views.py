"""Square training views for the shape head: warped, repainted, labelled, and with features."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from sceneshape.core.arrays import Array, unit
from sceneshape.perception.backbone import PATCH, WIDTH
from sceneshape.perception.heads import grid_centres
from sceneshape.shape.curvature import Shape, merge_saddles
from sceneshape.shape.head import BLOCKS, CELLS, LENGTH, backbone_features
from sceneshape.shape.measured import (
    SCALE,
    extend_labels,
    grid_rays,
    is_known,
    label_normals,
    resize_normals,
    smooth_within,
)
from sceneshape.synthetic.patterns import backdrop, pattern
from sceneshape.synthetic.still_life import Measured

PATCHES = 24  # along a view's side; the whole photo would be LENGTH long
SIDE = PATCHES * PATCH
GRID = PATCHES * CELLS
DARK = 70  # where the unmeasured part of a photo is darker than this, it is a backdrop
BACKDROP_CELLS = 6  # further than this from the object, a backdrop is taught as flat
RECALL_WEIGHT = 0.25  # of each label's recall, against accuracy
LEAST_SHARE = 0.02  # a rarer label is favoured no further

VIEW = np.dtype(
    [
        ("pixels", np.uint8, (SIDE, SIDE, 3)),
        ("features", np.int8, (PATCHES, PATCHES, WIDTH * len(BLOCKS))),
        ("labels", np.uint8, (GRID, GRID)),
        ("guesses", np.uint8, (GRID, GRID)),  # the labels, carried out to the edges
        ("normals", np.float16, (GRID, GRID, 3)),  # smoothed; zero where unknown or a backdrop
    ]
)


def rendered_view(render: Measured, rng: Generator) -> Array:
    """The `VIEW` of a picture that is `SIDE` pixels square."""
    rays = grid_rays(render.camera, (GRID, GRID))
    return _view(_develop(render.pixels, rng), render.normals, rays, has_backdrop=True)


def photo_view(photo: Measured, rng: Generator) -> Array:
    """A random `VIEW` of a photo, as if the scene had been turned, mirrored and stretched."""
    known = is_known(photo.normals)
    alone = bool(known.mean() < 0.75 and np.median(photo.pixels[~known]) < DARK)
    angle = rng.normal(0, 0.5 if alone and rng.random() < 0.5 else 0.08)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    bend = turn * np.exp(rng.normal(0, 0.1, 2)) * [rng.choice([-1, 1]), 1]
    zoom = np.exp(rng.uniform(-0.4, 0.25) if alone else rng.uniform(-0.1, 0.55))
    scale = zoom * LENGTH * PATCH / max(known.shape)
    places = np.argwhere(known)[:, ::-1]
    slack = np.maximum(np.ptp(places, axis=0) - SIDE / scale, 0.1 * SIDE / scale)
    centre = places.mean(axis=0) + rng.uniform(-0.5, 0.5, 2) * slack
    warp = np.c_[scale * bend, SIDE / 2 - scale * bend @ centre]

    sharp = cv2.GaussianBlur(photo.pixels, (0, 0), max(0.35 / scale, 0.1))
    pixels = cv2.warpAffine(sharp, warp, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    normals = cv2.warpAffine(photo.normals, warp, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    normals[..., :2] = normals[..., :2] @ np.linalg.inv(bend)
    cells = grid_centres(GRID, GRID, 1) * SIDE / GRID
    rays = photo.camera.rays((cells - warp[:, 2]) @ np.linalg.inv(warp[:, :2]).T)
    rays[..., :2] = rays[..., :2] @ bend.T

    if alone:
        cover = ndimage.binary_fill_holes(is_known(normals)).astype(np.float32)
        cover = cv2.blur(cover, (3, 3))[..., None]
        if rng.random() < 0.35:
            paint = pattern(rng, SIDE, plain=0)
            pixels = pixels * (1 + cover * rng.uniform(0.4, 1) * (paint / paint.max() - 1))
        if rng.random() < 0.5:
            pixels = pixels * cover + backdrop(rng, SIDE) * (1 - cover)
    if rng.random() < 0.4:
        pixels = pixels[..., rng.permutation(3)]
    return _view(_develop(pixels.astype(np.uint8), rng), unit(normals), rays, alone)


def label_odds(views: Sequence[Path]) -> Array:
    """The weights (8,) under which the likeliest label does best by accuracy and recall together.

    For accuracy + RECALL_WEIGHT * the sum of recalls, a label's is 1 + RECALL_WEIGHT / its share.
    The three saddles count as one label.
    """
    counts = np.zeros(Shape.SADDLE_RIDGE + 1)
    for path in views:
        view = np.load(path, mmap_mode="r")
        labels = merge_saddles(view["labels"][view["normals"][..., 2] != 0])
        counts += np.bincount(labels, minlength=len(counts)) / max(int(np.count_nonzero(labels)), 1)
    shares = counts[merge_saddles(np.arange(1, len(Shape)))] / max(float(counts[1:].sum()), 1)
    odds = 1 + RECALL_WEIGHT / np.maximum(shares, LEAST_SHARE)
    return np.asarray(odds / odds.min())


def _out_to_edges(labels: Array, known: Array) -> Array:
    """The labels, carried over the margins along the edges, where curvature is unreliable."""
    has_backdrop = labels[~known].any()
    beyond = has_backdrop & ~ndimage.binary_closing(known, iterations=2, border_value=True)
    return np.where(beyond, np.uint8(Shape.FLAT), extend_labels(labels * known, known))


def _develop(pixels: Array, rng: Generator) -> Array:
    """The pixels as another camera might give them: white balance, tone curve and noise."""
    gains = np.exp(rng.normal(0, 0.13) + rng.normal(0, 0.05, 3))
    curves = 255 * gains * np.linspace(0, 1, 256)[:, None, None] ** np.exp(rng.normal(0, 0.17))
    toned = cv2.LUT(np.ascontiguousarray(pixels), curves.astype(np.float32))
    if rng.random() < 0.12:
        toned = toned.mean(axis=2, keepdims=True).repeat(3, axis=2)
    grain = rng.standard_normal((SIDE, SIDE, 1), np.float32) * 3 * rng.random() ** 2
    return np.asarray(np.clip(toned + grain + 0.5, 0, 255), np.uint8)


def _view(pixels: Array, normals: Array, rays: Array, has_backdrop: bool) -> Array:
    normals = resize_normals(normals, (GRID, GRID))
    labels = label_normals(normals, rays, LENGTH * CELLS)
    if has_backdrop:
        labels[ndimage.distance_transform_edt(~is_known(normals)) > BACKDROP_CELLS] = Shape.FLAT
    smoothed = unit(smooth_within(normals, is_known(normals), SCALE * LENGTH * CELLS))
    guesses = _out_to_edges(labels, is_known(normals))
    return np.array((pixels, backbone_features(pixels), labels, guesses, smoothed), VIEW)

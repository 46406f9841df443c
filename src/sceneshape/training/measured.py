"""Labels that sceneshape itself gives real photos: normals, depth, and windows seen enlarged."""

from __future__ import annotations

import zlib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.camera import Camera
from sceneshape.core.detections import Detections
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import Photo
from sceneshape.derived.maps import Layout
from sceneshape.options import Options
from sceneshape.perception.backbone import patch_grid
from sceneshape.perception.detector import load_model
from sceneshape.perception.heads import CELL
from sceneshape.perception.perceive import moved
from sceneshape.perception.percept import Region
from sceneshape.pipeline import interpret, observe
from sceneshape.training.cache import cached
from sceneshape.training.examples import Example, any_of, resampled
from sceneshape.training.rendered import LARGEST_PIXEL

STEP = 4  # pixels
ENLARGED_PATCHES = 2500
SURE_SCORE = 0.33
MARK_SIGMA, EDGE_SLOPE = 0.003, 0.04  # radians, of a marked point and of a level edge's slope
STRAY_EDGE = 0.004  # the likelihood of an edge that is not level, against one that fits
CONTRADICTED = 0.04  # of the best fit to a wall's edges
SURE_GUESS = 0.88  # the length of the mean of the normals that fit them
SURFACES = (Layout.GROUND, Layout.LEFT, Layout.FRONTAL, Layout.RIGHT)


def with_measurements(example: Example, model: Path | None, cache: Path) -> Example:
    """The example with its depth and the normals of its measured walls and ground. Cached.

    If its walls are marked but none of its windows, it gets the surest of those too.
    """
    kind = f"measured-{zlib.crc32(example.level_edges.tobytes())}"
    normals, sizes = cached(cache, kind, example.pixels, lambda _: _measure(example, model))
    marked = {*example.labelled, *example.objects.classes}
    if "window" not in marked and example.faces is not None and example.faces.any():
        (boxes,) = cached(cache, "windows", example.pixels, lambda x: [_windows(Photo(x), model)])
        windows = Detections.from_boxes(["window"] * len(boxes), boxes)
        example = replace(example, objects=example.objects + windows)
    return replace(example, normals=normals, pixel_size=sizes)


def _windows(photo: Photo, model: Path | None) -> Array:
    size = np.multiply(patch_grid(*photo.size, ENLARGED_PATCHES), CELL)
    found = load_model(model).candidates(photo.resized(*size.tolist()))
    found = found[(found.classes == "window") & (found.scores > SURE_SCORE)]
    return moved(found, photo.size / size).boxes


def _measure(example: Example, model: Path | None) -> list[Array]:
    photo = Photo(example.pixels)
    scene = interpret(observe(photo, model), Options(focal_px=example.focal), passes=1)
    percept = scene.view.percept
    assert percept
    size = photo.size[0] // STEP, photo.size[1] // STEP
    maps = scene.maps_at(*size)
    seen = np.uint16(1) << cv2.resize(percept.regions, size).argmax(axis=-1).astype(np.uint16)
    seen &= resampled(example.regions, size)
    kind = np.where(maps.layout == Layout.GROUND, any_of(Region.GROUND), any_of(Region.WALL))
    known = (maps.evidence == Evidence.MEASURED) & np.isin(maps.layout, SURFACES) & (seen == kind)
    sizes = (maps.depth / scene.camera.focal).astype(np.float32)
    placed = (seen & ~np.uint16(any_of(Region.SKY, Region.OWN_VEHICLE)) > 0) & (
        sizes < LARGEST_PIXEL
    )
    normals = np.where(known[..., None], maps.normals, np.float32(0))
    if example.faces is not None:
        faces = resampled(example.faces, size)
        for face in np.unique(example.level_edges[:, 0]):
            edges = example.level_edges[example.level_edges[:, 0] == face, 1:].reshape(-1, 2, 2)
            normals[faces == face] = checked_normals(normals[faces == face], edges, scene.camera)
    return [normals, np.log(np.where(placed, sizes, np.float32("nan")))]


def checked_normals(measured: Array, edges: Array, camera: Camera) -> Array:
    """A marked wall's normals (n, 3), of which 0 is unknown, given its level edges (m, 2, 2).

    A narrow side wall is often measured as a part of the front. Where the edges contradict a
    normal they replace it, or else the network would learn to miss such walls too.
    """
    ends = unit(camera.rays(edges))
    middles = unit(ends.sum(axis=1))
    turns = np.radians(np.arange(0, 360, 2))
    normals = np.c_[np.cos(turns), np.sin(turns)] @ camera.level[:2]
    along = np.cross(normals, camera.level[2])
    misses = np.vecdot(unit(np.cross(middles, along[:, None])), ends[:, 0])
    sigmas = MARK_SIGMA + EDGE_SLOPE * np.linalg.norm(ends[:, 0] - middles, axis=1)
    fits = (STRAY_EDGE + np.exp(-((misses / sigmas) ** 2) / 2)).prod(axis=1)
    fits *= (-normals @ middles.mean(axis=0)).clip(0) ** 0.25  # a wall that is seen faces us
    guess = fits @ normals / fits.sum()
    fitting = fits[(measured @ normals.T).argmax(axis=1)] > CONTRADICTED * fits.max()
    kept = fitting & measured.any(axis=1)
    return np.where(kept[:, None], measured, unit(guess) * (np.linalg.norm(guess) > SURE_GUESS))

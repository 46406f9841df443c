"""Labels that sceneshape itself gives real photos: normals, depth, and windows seen enlarged."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from sceneshape.core.arrays import Array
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
SURFACES = (Layout.GROUND, Layout.LEFT, Layout.FRONTAL, Layout.RIGHT)


def with_measurements(example: Example, model: Path | None, cache: Path) -> Example:
    """The example with its depth and the normals of its measured walls and ground. Cached.

    If its walls are marked but none of its windows, it gets the surest of those too.
    """
    normals, sizes = cached(cache, "measured", example.pixels, lambda _: _measure(example, model))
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
    return [normals, np.log(np.where(placed, sizes, np.float32("nan")))]

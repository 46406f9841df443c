"""Model-labelled normals for real photos: those that sceneshape itself measures in them."""

from __future__ import annotations

import hashlib
import io
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import Photo
from sceneshape.derived.maps import Layout
from sceneshape.options import Options
from sceneshape.perception.percept import Region
from sceneshape.pipeline import interpret, observe
from sceneshape.training.examples import Example, any_of

STEP = 8  # pixels
SURFACES = (Layout.GROUND, Layout.LEFT, Layout.FRONTAL, Layout.RIGHT)


def with_measured_normals(example: Example, model: Path | None, cache: Path) -> Example:
    """The example with the normals of its measured walls and ground, which are cached."""
    if example.normals is not None:
        return example
    digest = hashlib.sha1(example.pixels.tobytes(), usedforsecurity=False).hexdigest()
    if not (path := cache / f"{digest}.normals.npy").exists():
        np.save(stream := io.BytesIO(), _measure(example, model))
        write_atomically(path, stream.getvalue())
    return replace(example, normals=np.load(path))


def _measure(example: Example, model: Path | None) -> Array:
    photo = Photo(example.pixels)
    scene = interpret(observe(photo, model), Options(focal_px=example.focal), passes=1)
    percept = scene.view.percept
    assert percept
    size = photo.size[0] // STEP, photo.size[1] // STEP
    maps = scene.maps_at(*size)
    seen = np.uint8(1) << cv2.resize(percept.regions, size).argmax(axis=-1).astype(np.uint8)
    seen &= cv2.resize(example.regions, size, interpolation=cv2.INTER_NEAREST_EXACT)
    kind = np.where(maps.layout == Layout.GROUND, any_of(Region.GROUND), any_of(Region.WALL))
    known = (maps.evidence == Evidence.MEASURED) & np.isin(maps.layout, SURFACES) & (seen == kind)
    return np.where(known[..., None], maps.normals, np.float32(0))

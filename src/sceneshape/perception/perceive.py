"""From a photo to all that the network sees in it."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_GROUND, Detections
from sceneshape.core.photo import Photo
from sceneshape.perception.backbone import patch_grid
from sceneshape.perception.detector import Model, load_model, survivors
from sceneshape.perception.heads import CELL, REGION_STRIDE, grid_centres
from sceneshape.perception.percept import Percept, Region

# Where many things are too small for the first pass and the photo has pixels to spare, that part
# is looked at again, enlarged, in tiles. Lengths are pixels of the first pass.
SMALL = 14.0  # a box's root area
SMALL_SCORE = 0.25
MANY_SMALL = 80  # fewer are the far end of an ordinary street
SMALL_A_TILE = 60  # so many small candidates pay for one tile
MOST_TILES = 12
ENLARGED = 20.0  # the root area to which the typical small box is brought
ZOOMS = (1.6, 3.5)
OVERLAP = 28.0  # of tiles, which therefore answer for boxes up to this size
TILE_GROWTH = 1.15  # a tile may have this many times the first pass's patches
# Windows may be too small even to be noticed, so the barest stretch of wall gets a glance.
SURE_SCORE = 0.5
PROBE_ZOOM = 2.2
PROBE_SIDE = 80.0
PROBE_SMALL = 8


def perceive(photo: Photo, model: Path | None = None) -> Percept:
    """What the shipped detector, or one from `sceneshape train detector`, sees in a photo.

    A detector of format 1 gives the candidates of its classes, and the shipped one all the rest.
    """
    detector = load_model(model)
    size = np.multiply(patch_grid(*photo.size, detector.about["patches"]), CELL)
    pixels = photo.resized(*size.tolist())
    if detector.about["format"] > 1:
        percept = detector.look(pixels)
    else:
        percept = load_model().look(pixels)
        others = percept.candidates[~np.isin(percept.candidates.classes, detector.about["classes"])]
        percept = replace(percept, candidates=detector.candidates(pixels) + others)
    found = moved(_look_again(detector, photo, size, percept), photo.size / size)
    shift = np.array([np.log(size.prod() / np.prod(photo.size)) / 2, 0], np.float32)
    return replace(percept, candidates=found, pixel_size=percept.pixel_size + shift)


def _look_again(detector: Model, photo: Photo, size: Array, percept: Percept) -> Detections:
    """The first pass's candidates, with the small ones replaced by a closer look's."""
    found, zoom = percept.candidates, min(ZOOMS[1], *(photo.size / size))
    if zoom < ZOOMS[0]:
        return found
    small = _small(found)
    spots = small.centres
    if len(small) < MANY_SMALL and zoom >= PROBE_ZOOM:
        bare, glimpsed = _glance(detector, photo, size, percept, zoom)
        if len(glimpsed) >= PROBE_SMALL:
            small, spots = glimpsed, np.vstack([spots, bare])
    if len(spots) < MANY_SMALL:
        return found
    zoom = min(zoom, max(ENLARGED / np.median(small.sizes.prod(axis=1)) ** 0.5, ZOOMS[0]))
    most = min(-(-len(spots) // SMALL_A_TILE), MOST_TILES)
    spots = np.vstack([spots, _small(found, 0).centres])  # the faint ones need the look most
    low, high = np.percentile(spots, (2, 98), axis=0) + np.array([[-2], [2]]) * OVERLAP
    low, high = low.clip(0, size), high.clip(0, size)
    while zoom >= ZOOMS[0] and len(tiles := _tiles(low, high, size.prod() / zoom**2)) > most:
        zoom *= 0.95
    if zoom < ZOOMS[0]:
        return found

    for start, stop in tiles:
        closer = _look_at(detector, photo, size, zoom, start, stop)
        # Each tile answers for the centres in its own part, so it never sees them cut.
        own = start + (start > 0) * OVERLAP / 2, stop - (stop < size - 1) * OVERLAP / 2
        found = found[~_answers(found, *own, SMALL)] + closer[_answers(closer, *own, np.inf)]
    return found[survivors(found.boxes, found.scores, found.classes)]


def _small(found: Detections, score: float = SMALL_SCORE) -> Detections:
    is_small = (found.sizes.prod(axis=1) < SMALL**2) & ~np.isin(found.classes, ON_GROUND)
    return found[is_small & (found.scores >= score)]


def _glance(
    detector: Model, photo: Photo, size: Array, percept: Percept, zoom: float
) -> tuple[Array, Detections]:
    """The patches (N, 2) of seemingly bare wall, and the small things in its middle."""
    step = CELL // REGION_STRIDE
    bare = percept.regions[step // 2 :: step, step // 2 :: step].argmax(axis=-1) == Region.WALL
    sure = percept.candidates[percept.candidates.scores >= SURE_SCORE]
    for x0, y0, x1, y1 in (sure.boxes // CELL).astype(int):
        bare[y0 : y1 + 1, x0 : x1 + 1] = False
    depths = cv2.distanceTransform(np.pad(bare, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    centres = grid_centres(size[0], size[1], CELL)
    if depths.max() * CELL < PROBE_SIDE / 2:
        return centres[bare], Detections.empty()
    start = (centres.reshape(-1, 2)[depths.argmax()] - PROBE_SIDE / 2).clip(0)
    return centres[bare], _small(_look_at(detector, photo, size, zoom, start, start + PROBE_SIDE))


def _look_at(
    detector: Model, photo: Photo, size: Array, zoom: float, start: Array, stop: Array
) -> Detections:
    """The candidates in a rectangle of the first pass, which is cut from the photo and enlarged."""
    scale = photo.size / size
    x0, y0 = low = (start * scale).astype(int)
    x1, y1 = high = np.minimum(np.ceil(stop * scale), photo.size).astype(int)
    sides = np.ceil((high - low) / scale * zoom / CELL).astype(int).clip(2) * CELL
    found = detector.candidates(Photo(photo.pixels[y0:y1, x0:x1]).resized(*sides.tolist()))
    return moved(found, (high - low) / sides / scale, low * sides / (high - low))


def _tiles(low: Array, high: Array, area: float) -> list[tuple[Array, Array]]:
    """The fewest overlapping tiles, of about `area` at most, that cover a rectangle."""
    counts, span = np.ones(2, int), high - low - OVERLAP
    while (span / counts + OVERLAP).prod() > TILE_GROWTH * area:
        counts[np.argmax(span / counts)] += 1
    starts = [low + span / counts * index for index in product(*map(range, counts))]
    return [(start, start + span / counts + OVERLAP) for start in starts]


def _answers(found: Detections, low: Array, high: Array, size: float) -> Array:
    """Which boxes under `size` and within `OVERLAP` have their centres in a rectangle."""
    inside = ((found.centres >= low) & (found.centres < high)).all(axis=1)
    return np.asarray(
        inside & (found.sizes.prod(axis=1) < size**2) & (found.sizes <= OVERLAP).all(1)
    )


def moved(
    found: Detections, scale: Array | float, shift: Array | tuple[int, int] = (0, 0)
) -> Detections:
    """The detections shifted and then scaled."""
    boxes = (found.boxes.reshape(-1, 2, 2) + shift) * scale
    return replace(found, boxes=boxes.reshape(-1, 4), parts=(found.parts + shift) * scale)

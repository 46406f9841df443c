"""What was perceived, with the user's corrections."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
import shapely

from sceneshape.core.arrays import Array, lookup
from sceneshape.core.detections import ON_WALLS, Detections, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.outlines import fill, polygons
from sceneshape.core.photo import Photo
from sceneshape.hints import Hints
from sceneshape.options import Options
from sceneshape.perception.percept import Percept, Region

MOST_BOXES = 5000
SAME_OBJECT = 0.5  # overlap
LIKELY = 0.3  # the score from which a candidate is what the user saw and wants removed


def corrected(percept: Percept, photo: Photo, options: Options) -> Percept:
    """With the user's own detections, and no regions in what is ignored or is the own vehicle."""
    candidates = percept.candidates
    if options.detections is not None or options.detector:
        given = options.detector(photo.pixels) if options.detector else options.detections
        if not isinstance(given, Detections):
            raise InputError(f"the detector must return Detections, not {type(given).__name__}")
        check_detections(given, photo.size)
        candidates = _with_parts(given[given.sizes.all(axis=1)], candidates)
    rows, columns = percept.regions.shape[:2]
    ignored = np.zeros((rows, columns), np.uint8)
    if options.ignore is not None:
        mask = options.ignore.astype(np.uint8) * 255
        ignored = (cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_AREA) > 64).view("u1")
    ignored |= percept.regions[..., Region.OWN_VEHICLE] > 0.5
    for corners in options.hints.ignore:
        region = polygons(shapely.make_valid(shapely.Polygon(corners)))
        fill(ignored, region, 1, (columns / photo.size[0], rows / photo.size[1]))
    regions = percept.regions * (ignored == 0)[..., None] if ignored.any() else percept.regions
    return replace(percept, candidates=candidates, regions=regions)


def allowed(found: Detections, percept: Percept, photo: Photo, hints: Hints) -> Detections:
    """The detections that are not ignored, removed by a hint or replaced by an added object."""
    keep = lookup(percept.regions, found.centres, photo.size).any(axis=1)
    for point in hints.remove:
        keep &= ~_meant(found, np.array(point))
    added = added_objects(hints)
    twins = (box_overlaps(found.boxes, added.boxes) > SAME_OBJECT) & (
        found.classes[:, None] == added.classes
    )
    return found[keep & ~twins.any(axis=1)]


def added_objects(hints: Hints) -> Detections:
    """The objects that the user added, which are certain."""
    return Detections.from_boxes([a.class_name for a in hints.add], [a.box for a in hints.add])


def check_detections(given: Detections, size: tuple[int, int]) -> None:
    """Refuse the user's detections if one of them is malformed, and name it."""
    if given.classes.shape != (len(given),):
        raise InputError(f"the detections need a list of {len(given)} classes, one for each box")
    if len(given) > MOST_BOXES:
        raise InputError(
            f"{len(given):,} boxes are too many for one photo: the limit is {MOST_BOXES:,}"
        )
    if len(given) and given.boxes.max() < 2:
        raise InputError(
            "the boxes lie between 0 and 1: multiply them by the photo's width and height"
        )
    starts, ends = given.boxes[:, :2], given.boxes[:, 2:]
    needs = {
        "finite numbers": np.isfinite(given.boxes).all(axis=1),
        "the order x0, y0, x1, y1, with x0 < x1 and y0 < y1": (starts <= ends).all(axis=1),
        "to lie in the photo": ((starts < size) & (ends > 0)).all(axis=1),
        "a score from 0 to 1": (given.scores >= 0) & (given.scores <= 1),
    }
    for need, met in needs.items():
        for row in np.flatnonzero(~met):
            box = ", ".join(f"{number:g}" for number in given.boxes[row])
            raise InputError(f"detection {row} ({given.classes[row]} at {box}) needs {need}")


def _meant(found: Detections, point: Array) -> Array:
    """The smallest likely box at a point, and every box that could take its place."""
    holds = ((found.boxes[:, :2] <= point) & (point <= found.boxes[:, 2:])).all(axis=1)
    if not holds.any():
        return np.asarray(holds)
    rank = np.lexsort([found.sizes.prod(axis=1), found.scores < LIKELY, ~holds])
    return np.asarray(holds & (box_overlaps(found.boxes, found.boxes[rank[:1]])[:, 0] > 0.2))


def _with_parts(given: Detections, own: Detections) -> Detections:
    """Plain boxes get the pose and parts of the detector's own box, where it has one."""
    if not len(own) or not len(given):
        return given
    overlaps = box_overlaps(given.boxes, own.boxes) * (given.classes[:, None] == own.classes)
    twins = own[overlaps.argmax(axis=1)]
    takes = (overlaps.max(axis=1) > SAME_OBJECT) & (given.poses < 0)
    takes &= np.isin(given.classes, (*ON_WALLS, "car"))
    stretch = (given.sizes / np.maximum(twins.sizes, 1e-9))[:, None]
    parts = (twins.parts - twins.centres[:, None]) * stretch + given.centres[:, None]
    return replace(
        given,
        poses=np.where(takes, twins.poses, given.poses),
        parts=np.where(takes[:, None, None], parts, given.parts),
    )

"""Objects of no known class: those like an example, or whatever repeats.

Copies of one design are found in the pixels and aligned: they have the pose 0, and parts that are
the example's, carried over. Things that only share a kind are found from the descriptors, and
have a box alone.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections, box_intersections, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.perception.frames import (
    boxes_of_frames,
    frame_radii,
    frames_of_boxes,
    frames_of_parts,
    parts_of_frames,
)
from sceneshape.perception.patches import Pyramid
from sceneshape.perception.percept import Percept
from sceneshape.perception.repeats.copies import find_copies, irregularity, suppress
from sceneshape.perception.repeats.kinds import Descriptors, Likeness
from sceneshape.perception.repeats.looks import Look, colour_pyramid, square_looks
from sceneshape.perception.repeats.motifs import APART, Motif, propose_motifs

WORKING_SIDE = 1280  # pixels
LEAST_EXAMPLE = 4.0  # pixels along each side, at that size
LEAST_CONTRAST = 0.5  # the length of an example's look, which is 0 for a blank one and at most 1
KIND_DOUBT = 0.7  # the further correlation that a copy needs where nothing of its kind is seen
# Three reasons to believe that something is of the kind, each from none at all to a full one.
LIKE_KIND, LIKE_EXAMPLE, LIKE_NEIGHBOUR = (0, 0.8), (0.4, 0.7), (0.6, 0.9)
LEAST_KIND = 0.65  # the score from which something is of the example's kind
SURE_KIND = 0.8  # the same among copies, where it must also have their size
SIZE_RATIO = 1.35
LEAST_LOOK = 0.25  # and this much correlation with them
SURE_COPY = 0.8  # correlation; chance reaches 0.75 with a simple shape
LIKELY_COPY = 0.7  # with one example, and not yet with the mean of many
COPIED_SHARE = 0.3  # of the things of a kind: with so many sure copies, the kind is one design
ALL_COPIED = 0.75  # and with so many, the rest are not of it
SHARED_AREA = 0.4  # of the smaller of two boxes, above which they show one object
SAME_OBJECT = 0.5  # their overlap, for the same
PIECE = 0.3  # of an area
STRANGER = 0.22  # correlation below the median copy's
POSSIBLE = 0.3  # the score from which an object may be part of a texture
MAX_BOXES = 1500  # that are compared with each other
MOTIFS = 3  # designs, and kinds, that discovery proposes
SEARCHED = 2  # kinds for which it searches the photo
PEERS, ALIKE_PEERS = 10, 2  # blobs that are aligned to a design, and how many must be copies
LEAST_REPEATS = 5
# The usual stretch between neighbours above which so many copies are chance matches.
IRREGULAR = (LEAST_REPEATS, 10), (0.24, 0.32)
FAIR_COPY = 0.65  # the correlation from which a copy counts for half, as a worn brick does
SURE_ALIKE, SAME_KIND = 0.72, 0.6  # the score and the resemblance that a discovered kind needs


def find_like(photo: Photo, percept: Percept, box: ArrayLike) -> Detections:
    """Objects like the one in a box (x0, y0, x1, y1), that one first, of the class ``example``."""
    example = np.asarray(box, float).clip(0, photo.size * 2)
    pyramid = colour_pyramid(photo.reduced(WORKING_SIDE))
    numbers = ",".join(f"{value:g}" for value in np.ravel(box))
    if not (example[2:] - example[:2]).min() >= LEAST_EXAMPLE * photo.size[0] / pyramid.size[0]:
        width, height = photo.size
        raise InputError(f"the example {numbers} is too small or off the {width}x{height} photo")
    frame = frames_of_boxes(example[None]) * pyramid.size[0] / photo.size[0]
    if np.linalg.norm(square_looks(pyramid, frame)) < LEAST_CONTRAST:
        raise InputError(f"the example {numbers} shows nothing but one even colour")
    likeness = Likeness.of(Descriptors.of(percept.descriptors, (0, 0, *photo.size)), example)
    found = _match("example", photo, pyramid, likeness)
    if not _one_design(found) and (closer := likeness.zoomed(photo)):
        found = _match("example", photo, pyramid, closer)
    found.boxes[0] = example
    return found


def discover(photo: Photo, percept: Percept) -> Detections:
    """The most prominent thing that repeats, if any does. The class is ``repeat``."""
    pyramid = colour_pyramid(photo.reduced(WORKING_SIDE))
    descriptors = Descriptors.of(percept.descriptors, (0, 0, *photo.size))
    designs, kinds = propose_motifs(photo, pyramid, descriptors, MOTIFS)
    for motif in (m for m in designs if _has_copies(m, photo, pyramid)):
        found = _match("repeat", photo, pyramid, Likeness.of(descriptors, motif.box), motif.peers)
        if _regular(found):
            return found
    for motif in kinds[:SEARCHED]:
        likeness = Likeness.of(descriptors, motif.box)
        kin = _kin("repeat", photo, likeness, quick=True)
        found = kin[_distinct(kin.boxes, kin.boxes[:0])]
        if _stand_apart(found, likeness):
            return found
    return Detections.empty()


def _has_copies(motif: Motif, photo: Photo, pyramid: Pyramid) -> bool:
    """Whether a few of the blobs that resemble a design are copies of it."""
    scale = np.divide(photo.size, pyramid.size)[:, None]
    frames = frames_of_boxes(np.vstack([motif.box, motif.peers[:PEERS]])) / scale
    correlations = Look(pyramid, frames[:1]).align(frames)[1][1:]
    return bool(np.count_nonzero(correlations >= LIKELY_COPY) >= ALIKE_PEERS)


def _regular(found: Detections) -> bool:
    """Whether there are enough copies, and chance cannot have made them."""
    fair = found[(found.scores >= FAIR_COPY) & (found.poses == 0)]
    sure = fair[fair.scores >= SURE_COPY]
    return any(
        count >= LEAST_REPEATS
        and irregularity(frames_of_parts(copies.parts)) < np.interp(count, *IRREGULAR)
        for copies, count in ((sure, len(sure)), (fair, (len(sure) + len(fair)) / 2 - 1))
    )


def _stand_apart(found: Detections, likeness: Likeness) -> bool:
    """Whether a kind has enough sure members, and they are no mere pieces of a material."""
    sure = found[(found.scores >= SURE_ALIKE) & (likeness.resemblance(found.boxes) > SAME_KIND)]
    blends = likeness.descriptors.blending(sure.boxes)
    return bool(len(sure) >= LEAST_REPEATS and np.median(blends) < APART)


def _kin(name: str, photo: Photo, likeness: Likeness, quick: bool) -> Detections:
    """The things of the example's kind, best first. They overlap."""
    boxes, scores = (values[:MAX_BOXES] for values in likeness.search(LEAST_KIND, quick))
    return Detections.from_boxes(
        [name] * len(boxes), boxes.clip(0, photo.size * 2), scores.clip(0, 0.99)
    )


def _match(
    name: str, photo: Photo, pyramid: Pyramid, likeness: Likeness, peers: Array | None = None
) -> Detections:
    """The example's copies, and the other things of its kind as far as it is not one design.

    Given the boxes of some `peers` to start from, the search is the quick one.
    """
    scale, quick = np.divide(photo.size, pyramid.size)[:, None], peers is not None
    kin = _kin(name, photo, likeness, quick)
    hints = kin[_distinct(kin.boxes, likeness.example[None])]
    starts = hints.boxes if peers is None else np.vstack([peers, hints.boxes])
    starts = starts[_distinct(starts, likeness.example[None])]
    copies = _copies(name, photo, pyramid, likeness, starts, quick)
    sure = copies[copies.scores >= SURE_COPY]
    tiled = likeness.crowded and len(copies) >= LEAST_REPEATS
    if tiled or len(sure) > max(ALL_COPIED * len(hints), LEAST_REPEATS):
        return copies  # descriptors cannot tell where one element of a tiling ends
    if len(sure) >= LEAST_REPEATS or len(sure) - 1 > max(COPIED_SHARE * len(hints), 2):
        nearest = np.linalg.norm(kin.centres[:, None] - copies.centres, axis=2).argmin(axis=1)
        ratios = abs(np.log(kin.sizes / copies.sizes[nearest])).mean(axis=1)
        kin = kin[(kin.scores >= SURE_KIND) & (ratios < np.log(SIZE_RATIO))]
        looks = square_looks(pyramid, frames_of_boxes((sure + kin).boxes) / scale)
        kin = kin[np.tensordot(looks[len(sure) :], looks[: len(sure)].mean(axis=0), 3) > LEAST_LOOK]
    else:
        confirmed = box_overlaps(sure.boxes, hints.boxes).max(axis=1, initial=0) > SAME_OBJECT
        confirmed[0] = True  # the example
        copies = sure[confirmed]
    return copies + kin[_distinct(kin.boxes, copies.boxes)]


def _copies(
    name: str, photo: Photo, pyramid: Pyramid, likeness: Likeness, hints: Array, quick: bool
) -> Detections:
    """The example's copies, in whatever the descriptors allow to be of its kind."""
    scale = np.divide(photo.size, pyramid.size)[:, None]

    def doubt(frames: Array, nearest: Array) -> Array:
        own, beside = (boxes_of_frames(each * scale) for each in (frames, nearest))
        beliefs = [
            np.interp(likeness.within(own), LIKE_KIND, (0, 1)),
            np.interp(likeness.resemblance(own), LIKE_EXAMPLE, (0, 1)),
            np.interp(likeness.resemblance(own, beside), LIKE_NEIGHBOUR, (0, 0.9)),
        ]
        return np.asarray(KIND_DOUBT * (1 - np.max(beliefs, axis=0)))

    starts = (frames_of_boxes(b) / scale for b in (likeness.example[None], hints, likeness.spots()))
    example, places, spots = starts
    frames, correlations = find_copies(pyramid, example[0], places, None if quick else spots, doubt)
    boxes, parts = boxes_of_frames(frames * scale), parts_of_frames(frames * scale)
    copies = Detections.from_boxes([name] * len(boxes), boxes.clip(0, photo.size * 2), correlations)
    copies = replace(copies, poses=np.zeros(len(boxes), int), parts=parts)
    return copies[correlations >= np.median(correlations) - STRANGER]


def _one_design(found: Detections) -> bool:
    """Whether enough of what was found are sure copies."""
    sure = np.count_nonzero((found.poses == 0) & (found.scores >= SURE_COPY))
    return bool(sure >= max(LEAST_REPEATS, len(found) / 2))


def aligned(photo: Photo, found: Detections) -> Detections:
    """Plain boxes, with the pose 0 and aligned parts where they hold copies within their class."""
    poses, parts = found.poses.copy(), found.parts.astype(float)
    for name in np.unique(found.classes):
        rows = (found.classes == name) & (found.scores >= POSSIBLE)
        own = _aligned(photo, found[rows])
        poses[rows], parts[rows] = own.poses, own.parts
    return replace(found, poses=poses, parts=parts)


def _aligned(photo: Photo, found: Detections) -> Detections:
    plain = Detections.from_boxes(found.classes, found.boxes, found.scores)
    if len(found) < 2 or not np.allclose(found.parts, plain.parts):
        return found
    pyramid = colour_pyramid(photo.reduced(WORKING_SIDE))
    scale = np.divide(photo.size, pyramid.size)[:, None]
    starts = frames_of_boxes(found.boxes) / scale
    looks = square_looks(pyramid, starts).reshape(len(found), -1)
    typical = np.maximum(looks @ looks[:MAX_BOXES].T, 0).sum(axis=1) * frame_radii(starts) ** 0.25

    def overlaps(frames: Array) -> Array:
        return box_overlaps(found.boxes, boxes_of_frames(frames * scale))

    def doubt(frames: Array, _: Array) -> Array:
        return np.asarray(overlaps(frames).max(axis=0) < SAME_OBJECT, float)

    frames, correlations = find_copies(pyramid, starts[typical.argmax()], starts, starts[:0], doubt)
    shared = overlaps(frames) * (correlations >= SURE_COPY)
    copied = shared.max(axis=1) > SAME_OBJECT
    parts = parts_of_frames(frames * scale)[shared.argmax(axis=1)]
    return replace(
        found,
        poses=np.where(copied, 0, -1),
        parts=np.where(copied[:, None, None], parts, found.parts),
    )


def _shared(a: Array, b: Array) -> Array:
    """(N, M) the common area of boxes, as a share of the smaller one's."""
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (a, b)]
    return np.asarray(box_intersections(a, b) / np.minimum(areas[0][:, None], areas[1]))


def _distinct(boxes: Array, taken: Array) -> Array:
    """The rows of boxes, best first, that show neither a taken object nor a better one."""
    rows = np.flatnonzero(_shared(boxes, taken).sum(axis=1) < SHARED_AREA)
    own, sizes = boxes[rows], boxes[rows, 2:] - boxes[rows, :2]
    # A much smaller box that reaches into a better one is a piece of it.
    smaller = sizes.prod(axis=1) < PIECE * sizes.prod(axis=1)[:, None]
    return np.asarray(
        rows[suppress(_shared(own, own) > np.where(smaller, SHARED_AREA / 3, SHARED_AREA))]
    )

"""Guess which things repeat in a photo: blobs that many other blobs resemble."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import box_overlaps
from sceneshape.core.photo import Photo
from sceneshape.perception.frames import frames_of_boxes
from sceneshape.perception.patches import Pyramid
from sceneshape.perception.repeats.copies import suppress
from sceneshape.perception.repeats.kinds import Descriptors
from sceneshape.perception.repeats.looks import OPPONENTS, square_looks

SIDE = 340  # pixels of the picture in which blobs are sought
AREAS = (29, 8700)  # of a blob there
MAX_ASPECT = 9.0
MAX_BLOBS = 450
CLUSTERS = 8  # of descriptors, whose connected pieces are blobs too, but too vague for a design
MAX_SIZE_RATIO = 2.0  # along either side, between blobs that resemble each other
NESTED = 0.3  # the overlap above which two blobs are of one thing
APART = 0.7  # the resemblance to its surroundings below which a thing stands apart
LEAST_KIND_SIDE = 0.035  # of the photo's
LEAST_SUPPORT = 1.5  # the resemblances to a blob, summed
LEAST_ROUNDNESS = 0.12  # of a blob's gradients: a piece of an edge or a stripe has none


@dataclass(frozen=True, eq=False)
class Motif:
    box: Array  # (4,)
    peers: Array  # (n, 4) the boxes of the blobs that resemble it, the likest first


def propose_motifs(
    photo: Photo, pyramid: Pyramid, descriptors: Descriptors, most: int
) -> tuple[list[Motif], list[Motif]]:
    """Up to `most` designs that seem to repeat, and as many kinds. The likeliest comes first."""
    sharp = _usable(_stable_regions(photo.reduced(SIDE)), photo.size)
    boxes = np.vstack([sharp, _usable(_descriptor_regions(descriptors.grid), photo.size)])
    if not len(boxes):
        return [], []
    frames = frames_of_boxes(boxes) * np.divide(pyramid.size, photo.size)[:, None]
    looks, kinds = square_looks(pyramid, frames), descriptors.pooled(boxes)
    flat = looks.reshape(len(boxes), -1)
    logs, overlaps = np.log(boxes[:, 2:] - boxes[:, :2]), box_overlaps(boxes, boxes)
    votes = np.clip((kinds @ kinds.T - 0.5) / 0.3, 0, 1) * (overlaps < 0.1)
    for side in logs.T:
        votes *= abs(side[:, None] - side) < np.log(MAX_SIZE_RATIO)
    sides = np.exp(logs.mean(axis=1)) * (_roundness(looks) > LEAST_ROUNDNESS)
    alike = np.clip((flat @ flat.T - 0.4) / 0.45, 0, 1)
    apart = descriptors.blending(boxes) < APART
    apart &= sides > LEAST_KIND_SIDE * max(photo.size)
    designs = _best_supported(
        boxes, votes * alike, overlaps, sides * (np.arange(len(boxes)) < len(sharp)), most
    )
    return designs, _best_supported(boxes, votes * apart, overlaps, sides * apart, most)


def _usable(shares: Array, size: tuple[int, int]) -> Array:
    """In pixels, the largest boxes that are whole, compact and different from each other."""
    boxes = shares[(shares[:, :2].min(axis=1) > 0) & (shares[:, 2:].max(axis=1) < 1)] * (size * 2)
    sides = boxes[:, 2:] - boxes[:, :2]
    order = np.argsort(-sides.prod(axis=1))
    compact = sides.max(axis=1) < MAX_ASPECT * sides.min(axis=1)
    boxes = boxes[order[compact[order]]][: 2 * MAX_BLOBS].astype(np.float32)
    return np.asarray(boxes[suppress(box_overlaps(boxes, boxes) > 0.7)][:MAX_BLOBS])


def _best_supported(
    boxes: Array, votes: Array, overlaps: Array, sides: Array, most: int
) -> list[Motif]:
    """The large blobs that get most votes (N, N), each from another family."""
    resemblances = votes
    nested = (votes > 0).astype(np.float32) @ (overlaps > NESTED).astype(np.float32)
    votes = votes / np.maximum(nested, 1)  # blobs of one thing share a vote
    support = votes.sum(axis=1)
    merit = support**0.7 * sides * (support > LEAST_SUPPORT)
    chosen: list[Motif] = []
    while len(chosen) < most and merit.max() > 0:
        best = merit.argmax()
        family = votes[best] > 0.05
        peers = np.argsort(-resemblances[best])[: np.count_nonzero(family)]
        chosen.append(Motif(boxes[best].astype(float), boxes[peers].astype(float)))
        family[best] = True
        merit *= overlaps[family].max(axis=0) < NESTED
        merit *= votes[:, family].sum(axis=1) < support / 2
    return chosen


def _stable_regions(pixels: Array) -> Array:
    """Boxes (N, 4), as shares of the picture, of light, dark or coloured regions."""
    boxes = [np.zeros((0, 4))]
    if min(pixels.shape[:2]) > 8:
        detector = cv2.MSER.create(3, *AREAS, 0.3)
        for channel in cv2.split(cv2.transform(pixels, np.c_[OPPONENTS, [0, 128, 128]])):
            boxes.append(np.reshape(detector.detectRegions(channel)[1], (-1, 4)))
    return _as_shares(np.vstack(boxes), pixels.shape)


def _descriptor_regions(descriptors: Array) -> Array:
    """The same for regions whose descriptors are alike."""
    flat = unit(descriptors - descriptors.mean(axis=(0, 1))).reshape(-1, descriptors.shape[-1])
    centres = flat[:: max(len(flat) // 2, 1)][:1]
    for _ in range(CLUSTERS - 1):  # each new centre is the patch least like those before
        centres = np.vstack([centres, flat[(flat @ centres.T).max(axis=1).argmin()]])
    for _ in range(5):
        centres = unit(
            np.eye(CLUSTERS, dtype=np.float32)[(flat @ centres.T).argmax(axis=1)].T @ flat
        )
    fits = cv2.resize((flat @ centres.T).reshape(*descriptors.shape[:2], -1), None, fx=4, fy=4)
    masks = fits.argmax(axis=2) == np.arange(CLUSTERS)[:, None, None]
    stats = np.vstack([cv2.connectedComponentsWithStats(m.astype(np.uint8))[2][1:] for m in masks])
    return _as_shares(
        stats[(stats[:, 4] >= 16) & (stats[:, 4] < masks[0].size / 10), :4], fits.shape
    )


def _as_shares(rectangles: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(
        np.c_[rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]] / (shape[1::-1] * 2)
    )


def _roundness(patches: Array) -> Array:
    """(N,) from 0 where the gradients of patches (N, h, w, 3) have one direction to 1."""
    gradients = (
        np.array(np.gradient(patches, axis=(1, 2))).swapaxes(0, 1).reshape(len(patches), 2, -1)
    )
    weak, strong = np.linalg.eigvalsh(gradients @ gradients.swapaxes(1, 2)).T
    return np.asarray(weak / np.maximum(strong, 1e-9))

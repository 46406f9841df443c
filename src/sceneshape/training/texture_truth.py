"""What the labeler should decide: true textures, and the cost of each choice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_WALLS, Detections, box_overlaps
from sceneshape.textures.sequence import State

HIT = 0.5  # overlap from which a candidate is a true object
IN_CROWD = 0.5  # share of a candidate's area
# Two true boxes of a class are of one texture within these limits, on a wall and elsewhere.
REACH = (6.0, 6.0)  # sizes apart
WIDTH_RATIO = (1.4, 4.0)
HEIGHT_RATIO = (1.35, 2.2)
BEND = 0.12  # radians between the level edges of two windows on one wall


@dataclass(frozen=True, eq=False)
class Truth:
    objects: Detections
    links: Array  # (M, M) bool: of one texture. Its chains make up the textures
    crowds: Detections  # neither examples nor counter-examples of their class
    labelled: tuple[str, ...]  # the classes that are boxed throughout


def derive_links(objects: Detections) -> Array:
    """(M, M) bool: which true objects are near, alike in size and turned the same way."""
    free = (~np.isin(objects.classes, ON_WALLS)).astype(int)[:, None]
    spans = objects.parts[:, [3, 5]] - objects.parts[:, [7, 1]]
    sizes = np.maximum(np.linalg.norm(spans, axis=2), 1e-3)
    slopes = np.arctan2(spans[:, 0, 1], spans[:, 0, 0])
    steps = (objects.centres[:, None] - objects.centres) * 2 / (sizes[:, None] + sizes)
    ratios = np.exp(abs(np.log(sizes[:, None] / sizes)))
    return np.asarray(
        (objects.classes[:, None] == objects.classes)
        & (np.linalg.norm(steps, axis=2) < np.take(REACH, free))
        & (ratios[..., 0] < np.take(WIDTH_RATIO, free))
        & (ratios[..., 1] < np.take(HEIGHT_RATIO, free))
        & (free.astype(bool) | (abs(slopes[:, None] - slopes) < BEND))
    )


@dataclass(frozen=True, eq=False)
class Teacher:
    """The truth about N candidates.

    A labelling's loss is ``1 - overlap`` for each accepted candidate, where a second one on a true
    object and one in the wrong texture overlap nothing, plus 1 for each true object that is missed.
    """

    elements: Array  # (N,) the true object that each one is, or -1
    overlaps: Array  # (N,) with it
    judged: Array  # (N,) bool: the truth says whether it is real
    links: Array  # (M + 1, M + 1), with a last row and column of False for "none"

    @classmethod
    def of(cls, found: Detections, truth: Truth) -> Teacher:
        overlaps = box_overlaps(found.boxes, truth.objects.boxes)
        overlaps = overlaps * (found.classes[:, None] == truth.objects.classes)
        overlaps = np.pad(overlaps, ((0, 0), (0, 1)))
        hit = overlaps.max(axis=1) >= HIT
        crowds = truth.crowds.boxes
        sides = np.minimum(found.boxes[:, None, 2:], crowds[:, 2:])
        sides = (sides - np.maximum(found.boxes[:, None, :2], crowds[:, :2])).clip(0)
        crowded = sides.prod(axis=2) >= IN_CROWD * found.sizes.prod(axis=1)[:, None]
        crowded = (crowded & (found.classes[:, None] == truth.crowds.classes)).any(axis=1)
        judged = hit | (np.isin(found.classes, truth.labelled) & ~crowded)
        elements = np.where(hit, overlaps.argmax(axis=1), -1)
        return cls(elements, overlaps.max(axis=1) * hit, judged, np.pad(truth.links, (0, 1)))

    def gains(self, state: State, rows: Array) -> Array:
        """By how much accepting each row now would lower the loss; 0 where nobody knows."""
        elements, accepted = self.elements[rows], state.textures >= 0
        best = np.zeros(len(self.links))
        np.maximum.at(best, self.elements[~accepted], self.overlaps[~accepted])
        best[self.elements[accepted]] = 0
        fits = (elements >= 0) & (best[elements] > 0)
        known = self.judged[rows]
        if state.members:
            members = self.elements[state.members]
            fits &= self.links[members][:, elements].any(axis=0)
            known = known & ((members >= 0).any() | (elements < 0))
        # Rejected, a true object costs 1, or what a rival for it would cost.
        rivalled = self.overlaps[rows] < best[elements]
        gains = self.overlaps[rows] - rivalled * best[elements]
        return np.asarray(np.where(fits, gains, -1) * known)

    def hits(self, scores: Array) -> Array:
        """(N,) bool: the best-scored candidate on each true object."""
        order = np.argsort(-scores, kind="stable")
        firsts = order[np.unique(self.elements[order], return_index=True)[1]]
        return np.isin(np.arange(len(scores)), firsts) & (self.elements >= 0)

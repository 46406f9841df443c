"""Detections against true boxes, by the rules of PASCAL VOC."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections, box_intersections, box_overlaps
from sceneshape.evaluation.figures import Evaluation, Figures
from sceneshape.evaluation.folders import Result
from sceneshape.inputs.coco import CocoImage

LEAST_OVERLAP = 0.5  # intersection over union


@dataclass(frozen=True, eq=False)
class Matches:
    """One class in one photo."""

    scores: Array  # (N,) of the detections that count
    hits: Array  # (N,) whether each is the first on a true box
    total: int  # true boxes

    @classmethod
    def of(
        cls,
        name: str,
        found: Detections,
        true: Detections,
        crowds: Detections,
        min_height: float = 0,
    ) -> Matches:
        """A false box does not count if it is low, or lies half in a crowd or a low true box."""
        found, true, crowds = (own[own.classes == name] for own in (found, true, crowds))
        found = found[np.argsort(-found.scores, kind="stable")]
        low = true.sizes[:, 1] < min_height - 1e-9
        true, ignored = true[~low], (crowds + true[low]).boxes
        overlaps = np.pad(box_overlaps(found.boxes, true.boxes), ((0, 0), (0, 1)))
        nearest = np.where(overlaps.max(axis=1) >= LEAST_OVERLAP, overlaps.argmax(axis=1), -1)
        hits = np.zeros(len(found), bool)
        hits[np.unique(nearest, return_index=True)[1]] = True
        inside = box_intersections(found.boxes, ignored).max(axis=1, initial=0)
        excused = inside >= LEAST_OVERLAP * found.sizes.prod(axis=1).clip(1e-9)
        counts = (nearest >= 0) | ~(excused | (found.sizes[:, 1] < min_height))
        return cls(found.scores[counts], (hits & (nearest >= 0))[counts], len(true))


def average_precision(photos: Sequence[Matches]) -> float:
    """The area under the precision-recall curve's envelope."""
    order = np.argsort(-np.concatenate([own.scores for own in photos]), kind="stable")
    hits = np.concatenate([own.hits for own in photos])[order]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope @ hits / sum(own.total for own in photos))


def box_figures(photos: Mapping[str, tuple[CocoImage, Result]], min_height: float) -> Evaluation:
    """For each class: AP after and before scene reasoning, and how right the accepted are."""
    classes: dict[str, list[list[Matches]]] = {}
    cases: dict[str, Figures] = {}
    for stem, (image, result) in photos.items():
        objects = result.scene.get("objects", [])
        accepted = [row for row in objects if row.get("accepted")]
        stages = [_read(rows) for rows in (objects, result.scene.get("candidates", []), accepted)]
        mistakes = 0
        for name in image.labelled:
            own = [Matches.of(name, s, image.objects, image.crowds, min_height) for s in stages]
            classes.setdefault(name, []).append(own)
            mistakes += own[-1].total + len(own[-1].hits) - 2 * int(own[-1].hits.sum())
        cases[stem] = {"box_mistakes": mistakes}
    figures: Figures = {}
    for name, rows in classes.items():
        final, first, kept = zip(*rows, strict=True)
        if total := sum(own.total for own in final):
            hits = np.concatenate([own.hits for own in kept])
            figures[f"boxes_{name}"] = total
            figures[f"ap_{name}"] = average_precision(final)
            figures[f"detector_ap_{name}"] = average_precision(first)
            figures[f"precision_{name}"] = float(hits.sum() / max(len(hits), 1))
            figures[f"recall_{name}"] = float(hits.sum() / total)
    return Evaluation(figures, cases)


def _read(rows: list[dict[str, Any]]) -> Detections:
    classes, boxes, scores = ([row[key] for row in rows] for key in ("class", "box", "score"))
    return Detections.from_boxes(classes, boxes, scores)

"""A folder of results against a folder of truth. The files that are there decide the figures."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sceneshape.core.errors import InputError
from sceneshape.evaluation.boxes import box_figures
from sceneshape.evaluation.buildings import building_figures, table_figures
from sceneshape.evaluation.figures import Evaluation, Figures, pooled, pooled_by_place
from sceneshape.evaluation.folders import Result, Truth, scored_photos
from sceneshape.evaluation.geometry import geometry_figures
from sceneshape.evaluation.shape import SHAPE_FILE, shape_figures, true_labels
from sceneshape.exports import SCENE_FILE
from sceneshape.inputs.coco import ANNOTATIONS, read_coco

TRUE_TABLE, TABLE = "truth.csv", "buildings.csv"


def evaluate(
    truth: str | os.PathLike[str], results: str | os.PathLike[str], min_height: float = 0
) -> Evaluation:
    """Score what ``reconstruct`` or ``shape`` wrote into `results` against a folder of truth.

    A photo with no result, or a pixel with no estimate, counts as wrong. Boxes that are lower
    than `min_height` pixels are not scored.
    """
    truth, out = Path(truth), Path(results)
    for folder in (truth, out):
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
    if (truth / TRUE_TABLE).exists():
        return table_figures(truth / TRUE_TABLE, out / TABLE)
    photos = scored_photos(truth)
    if not photos:
        raise InputError(f"{truth} holds neither photos nor a {TRUE_TABLE}")
    present = {
        name: sum((out / photo.stem / name).exists() for photo in photos)
        for name in (SCENE_FILE, SHAPE_FILE)
    }
    if not any(present.values()):
        raise InputError(
            f"{out} holds no result for the photos of {truth}, such as {photos[0].stem}"
        )
    found = _photo_figures(photos, out, bool(present[SCENE_FILE]), bool(present[SHAPE_FILE]))
    if present[SCENE_FILE] and (truth / ANNOTATIONS).exists():
        coco = read_coco(truth / ANNOTATIONS)
        boxed = {p.stem: (own, Result(out / p.stem)) for p in photos if (own := coco.find(p))}
        boxes = box_figures(boxed, min_height)
        cases = {stem: own | boxes.cases.get(stem, {}) for stem, own in found.cases.items()}
        found = Evaluation(found.figures | boxes.figures, cases)
    if not found.figures:
        raise InputError(f"{truth} holds no truth for these results: see docs/evaluation.md")
    counts: Figures = {"photos": len(photos), "missing": len(photos) - max(present.values())}
    return Evaluation(counts | found.figures, found.cases)


def _photo_figures(photos: list[Path], out: Path, scenes: bool, shapes: bool) -> Evaluation:
    cases, places, buildings = {}, [], []
    for photo in photos:
        truth, result = Truth(photo), Result(out / photo.stem)
        with _well_formed(truth):
            figures = geometry_figures(truth, result) if scenes else {}
            figures |= shape_figures(true_labels(truth), result) if shapes else {}
            rows = building_figures(truth, result) if scenes else []
        cases[photo.stem] = figures | pooled(rows)
        places.append((truth.place, figures))
        buildings += rows
    count: Figures = {"buildings": len(buildings)} if buildings else {}
    return Evaluation(pooled_by_place(places) | count | pooled(buildings), cases)


@contextmanager
def _well_formed(truth: Truth) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fault = f"{truth.photo}: its truth is not as docs/evaluation.md describes it ({error})"
        raise InputError(fault) from error

"""Training the labeler, on what a detector finds in photos that it has not seen."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.detections import CLASSES, box_overlaps
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.estimation.builder import SceneBuilder
from sceneshape.inputs.coco import ANNOTATIONS
from sceneshape.options import Options
from sceneshape.perception import detector as detectors
from sceneshape.perception.percept import BUILDING_PARTS
from sceneshape.pipeline import observe
from sceneshape.synthetic.street import render_street
from sceneshape.textures.labeler import Pool, examined, first_labels, labelled, snapped
from sceneshape.textures.model import Model, Tuning
from sceneshape.textures.proposals import propose
from sceneshape.textures.snapping import shifts_between, suggestions
from sceneshape.textures.trees import Trees
from sceneshape.training.examples import EXAMPLE_SUFFIX, Example
from sceneshape.training.ranking import learn_ranking
from sceneshape.training.rendered import LEAST_VISIBLE
from sceneshape.training.searn import Lesson, learn_tree, searn
from sceneshape.training.sources import is_held_out, read_folder
from sceneshape.training.texture_truth import Teacher, Truth, derive_links
from sceneshape.training.views import View, random_view

Progress = Callable[[str], None]

UNTRAINED = Model((), lambda table: np.zeros(len(table)), {})  # labels everything by rule
FIRST_SEED = 50_000  # of the rendered streets: far from the tests' and the detector's
MOST_PICTURES = 800  # photos and their turned views together
MOST_VIEWS = 4  # of one photo
FEWEST_TO_VOTE = 30  # detected true objects of a class, counted once for each lesson
FEWEST_TO_TUNE = 1500  # the same, in last passes over photos. Fewer would spoil the ranking
NEARLY, LIKELY = 0.35, 0.25  # overlap and score from which a box is worth moving onto a true one
OUTLIER = 0.1  # a shift's error from which it counts linearly
RIDGE = 1.0
FEW = 3.0  # objects in a photo


def train_labeler(
    folders: Sequence[Path],
    out: Path,
    detector: Path | None = None,
    streets: int = 40,
    seed: int = 0,
    progress: Progress = lambda line: None,
) -> None:
    """Train a labeler on COCO folders and rendered streets, and write it to `out`.

    Of a folder that the detector was trained on, only the quarter that it held out is used.
    """
    if streets < 0:
        raise InputError("training needs 0 or more rendered streets")
    about = detectors.load_model(detector).about
    sources = [unseen_examples(folder, about) for folder in folders]
    photos = [example for source in sources for example in source]
    lessons = gather_lessons(photos, detector, streets, progress)
    progress(f"learning from {len(lessons)} passes")
    model = fit_labeler(lessons, np.random.default_rng(seed))
    data = {"data": [folder.resolve().name for folder in folders], "photos": [*map(len, sources)]}
    record = {key: about[key] for key in ("blocks", "patches")} | data
    write_atomically(out, model.file(**record, streets=streets, seed=seed))


def unseen_examples(folder: Path, about: dict[str, Any]) -> list[Example]:
    """The training photos of a COCO folder that the detector with this record has not seen."""
    if not (folder / ANNOTATIONS).exists() and not any(folder.glob(f"*{EXAMPLE_SUFFIX}")):
        raise InputError(f"{folder}: has no {ANNOTATIONS}")
    seen = folder.resolve().name in about["data"]
    if seen and not about.get("hold_out"):
        raise InputError(
            f"{folder}: the detector was trained on a folder of this name, so the labeler would "
            "learn to trust it; give a --detector from `sceneshape train detector --hold-out`"
        )
    return [example for example in read_folder(folder) if not seen or is_held_out(example.name)]


def gather_lessons(
    photos: Sequence[Example], detector: Path | None, streets: int, progress: Progress
) -> list[Lesson]:
    """A pass without a scene and a pass with one, over each picture."""
    lessons = []
    for count, (photo, truth, rendered) in enumerate(_pictures(photos, streets), start=1):
        view = observe(photo, detector)
        percept = view.percept
        assert percept
        if len(found := percept.candidates[~np.isin(percept.candidates.classes, BUILDING_PARTS)]):
            labelling = first_labels(found, photo, percept, UNTRAINED)
            scene = SceneBuilder(view, percept, Options()).sketch(labelling)
            more = found + propose(photo, percept, labelling, found, scene)
            passes = (labelling.detections, None), (more[examined(more, percept)], scene)
            lessons += [
                Lesson(Pool.of(own, photo, percept, known), truth, rendered, known is not None)
                for own, known in passes
                if len(own)
            ]
        if count % 50 == 0:
            progress(f"reconstructed {count} pictures")
    return lessons


def _pictures(photos: Sequence[Example], streets: int) -> Iterator[tuple[Photo, Truth, bool]]:
    """Each photo, some views of it, and the rendered streets, with whether it is rendered."""
    views = min(MOST_PICTURES // max(len(photos), 1) - 1, MOST_VIEWS)
    for example in photos[:: len(photos) // MOST_PICTURES + 1]:
        seeds = ([zlib.crc32(example.name.encode()), view] for view in range(views))
        turned = [random_view(example, np.random.default_rng(seed)) for seed in seeds]
        shown: list[Example | View] = [example, *turned]
        for own in shown:
            truth = Truth(own.objects, derive_links(own.objects), own.crowds, own.labelled)
            yield Photo(own.pixels), truth, False
    for number in range(streets):
        street = render_street(FIRST_SEED + number, None)
        found, clear = street.objects.detections, street.objects.visible >= LEAST_VISIBLE
        textures = street.objects.textures[clear]
        links = (textures[:, None] == textures) & (textures >= 0)
        yield street.photo, Truth(found[clear], links, found[~clear], CLASSES), True


def fit_labeler(lessons: Sequence[Lesson], rng: np.random.Generator) -> Model:
    """The trees, and the tuning of each class that has enough real examples."""
    classes = _classes(lessons, FEWEST_TO_VOTE)
    if not classes:
        raise InputError("the detector finds too few of the boxed objects: give more photos")
    return tuned(Model(classes, Trees.weighted(*searn(lessons, learn_tree, rng)), {}), lessons)


def tuned(model: Model, lessons: Sequence[Lesson]) -> Model:
    """The model with tunings for its own votes."""
    real = [lesson for lesson in lessons if lesson.final and not lesson.rendered]
    names = _classes(real, FEWEST_TO_TUNE)
    if not names:
        return model
    model = replace(model, tunings={n: Tuning(_snapping(real, n), np.ones(1)) for n in names})
    columns = []
    for lesson in real:
        found = lesson.pool.found
        boxes, table = snapped(lesson.pool, model, labelled(lesson.pool, model))
        teacher = Teacher.of(replace(found, boxes=boxes), lesson.truth)
        # Each photo weighs about the same, so that those with many windows do not rule.
        weights = 1 / (FEW + (found.classes[:, None] == found.classes) @ found.scores)
        own = table, teacher.hits(found.scores), weights, found.classes
        columns.append([column[teacher.judged] for column in own])
    *examples, classes = (np.concatenate(column) for column in zip(*columns, strict=True))
    tunings = {
        name: replace(tuning, ranking=learn_ranking(*(x[classes == name] for x in examples)))
        for name, tuning in model.tunings.items()
    }
    return replace(model, tunings=tunings)


def _classes(lessons: Sequence[Lesson], fewest: int) -> tuple[str, ...]:
    counts: Counter[str] = Counter()
    for lesson in lessons:
        found = lesson.pool.found
        counts.update(found.classes[lesson.teacher.hits(found.scores)].tolist())
    return tuple(sorted(name for name, count in counts.items() if count >= fewest))


def _snapping(lessons: Sequence[Lesson], name: str) -> Array:
    """The weights (4, S) that best move each true box's best candidate onto it."""
    suggested, wanted = [], []
    for lesson in lessons:
        found, objects = lesson.pool.found, lesson.truth.objects
        boxes = objects.boxes[objects.classes == name]
        claims = (
            (box_overlaps(boxes, found.boxes) > NEARLY) * (found.classes == name) * found.scores
        )
        claimed = claims.max(axis=1) > LIKELY
        rows = claims.argmax(axis=1)[claimed]
        suggested.append(suggestions(lesson.pool.descriptors, found.scores)[rows])
        wanted.append(shifts_between(found.boxes[rows], boxes[claimed]))
    pairs = zip(np.concatenate(suggested).swapaxes(0, 1), np.concatenate(wanted).T, strict=True)
    return np.array([_robust_fit(*pair) for pair in pairs])


def _robust_fit(table: Array, wanted: Array) -> Array:
    trust = np.ones(len(table))
    for _ in range(5):
        weighted = table.T * trust
        weights = np.linalg.solve(
            weighted @ table + RIDGE * np.eye(len(weighted)), weighted @ wanted
        )
        trust = 1 / np.maximum(abs(wanted - table @ weights) / OUTLIER, 1)
    return np.asarray(weights)

"""The detector's own figures: ``python -m benchmarks.detection DATA SCORER``.

Average precision before any scene reasoning, on the validation photos of each folder in
``DATA/boxes`` and on the marked places that were set aside, and how often a photo's way up or kind
is mistaken. `--detr` adds facebook/detr-resnet-50's cars and people, and needs torch.
"""

import argparse
import json
import runpy
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sceneshape.core.detections import Detections
from sceneshape.core.photo import Photo, read_photo
from sceneshape.inputs.coco import ANNOTATIONS, read_coco
from sceneshape.perception.perceive import moved, perceive
from sceneshape.perception.percept import Percept
from sceneshape.training.marks import read_marks

TALL = 40  # pixels
MOSAIC_SOURCE = "cmp_facade"
MOSAIC_SIDES = (2, 3, 4)  # photos
MOSAIC_CELL = 640  # pixels
MARKS = Path(__file__).parents[1] / "labels" / "marks.txt"
OUTDOOR = ("streets", "facades", "driving", "cameras", "boxes/cmp_facade", "boxes/spb_facades")
Looker = Callable[[Photo], Percept]
Detector = Callable[[Photo], Detections]


def source_figures(scorer: dict[str, Any], folder: Path, detect: Detector) -> dict[str, float]:
    """Each class's average precision, also for tall boxes alone, and the CPU seconds a photo."""
    seconds = []
    with tempfile.TemporaryDirectory() as name:
        for path in scorer["scored_photos"](folder):
            photo, start = read_photo(path, "perspective"), time.process_time()
            found = detect(photo)
            seconds.append(time.process_time() - start)
            columns = found.classes.tolist(), found.boxes.tolist(), found.scores.tolist()
            rows = [
                dict(zip(("class", "box", "score"), row, strict=True))
                for row in zip(*columns, strict=True)
            ]
            (out := Path(name) / path.stem).mkdir()
            (out / "scene.json").write_text(json.dumps({"candidates": rows}))
        figures = {
            key.removeprefix("detector_ap_") + (f" >= {height} px" if height else ""): value
            for height in (0, TALL)
            for key, value in scorer["score"](folder, Path(name), 0, height).items()
            if key.startswith("detector_ap_")
        }
    return figures | {"CPU s": float(np.median(seconds))}


def mosaic_figures(
    scorer: dict[str, Any], folder: Path, detect: Detector, side: int
) -> dict[str, float]:
    """Validation photos side by side in one large photo, which has a tower's many small windows."""
    coco = read_coco(folder / ANNOTATIONS)
    pixels = np.full((side * MOSAIC_CELL, side * MOSAIC_CELL, 3), 128, np.uint8)
    true = ignored = Detections.empty()
    for index, path in enumerate(scorer["scored_photos"](folder)[: side * side]):
        own, image = read_photo(path, "perspective").pixels, coco.find(path)
        y, x = np.multiply(divmod(index, side), MOSAIC_CELL)
        pixels[y : y + own.shape[0], x : x + own.shape[1]] = own
        true += moved(image.objects, 1.0, (x, y))
        ignored += moved(image.crowds, 1.0, (x, y))
    start, found = time.process_time(), detect(Photo(pixels))
    seconds, precision = (
        time.process_time() - start,
        precision_of(scorer, "window", [(found, true, ignored)]),
    )
    small = moved(detect(Photo(Photo(pixels).reduced(MOSAIC_CELL))), float(side))
    reduced = precision_of(scorer, "window", [(small, true, ignored)])
    return {"window": precision, "CPU s": seconds, f"window at {MOSAIC_CELL} px": reduced}


def precision_of(
    scorer: dict[str, Any], name: str, cases: list[tuple[Detections, Detections, Detections]]
) -> float:
    """A class's average precision over photos, each with its found, true and ignored boxes."""
    rows, truth = [], {}
    for number, case in enumerate(cases):
        found, true, ignored = (own[own.classes == name] for own in case)
        rows += [(score, number, box) for score, box in zip(found.scores, found.boxes, strict=True)]
        truth[number] = np.c_[(true + ignored).boxes, [0] * len(true) + [1] * len(ignored)]
    count = sum((boxes[:, 4] == 0).sum() for boxes in truth.values())
    return scorer["average_precision"](scorer["match"](rows, truth, 0), count)


def marked_figures(scorer: dict[str, Any], data: Path, look: Looker) -> dict[str, float]:
    """Average precision against the marks, in the places that were set aside."""
    cases = defaultdict(list)
    for name, marks in read_marks(MARKS).items():
        if marks.validation:
            photo = read_photo(data / "open" / name, "perspective")
            found = look(photo).candidates
            for word in marks.complete:
                cases[word].append((found, *marks.objects(word, max(photo.size))))
    return {word: precision_of(scorer, word, own) for word, own in sorted(cases.items())}


def overview_figures(scorer: dict[str, Any], data: Path, look: Looker) -> dict[str, float]:
    """Counts of false alarms on outdoor photos, and of turned copies that are set upright."""
    counts: Counter[str] = Counter()
    paths = [path for name in OUTDOOR for path in scorer["scored_photos"](data / name)]
    for number, path in enumerate(paths):
        photo, turns = read_photo(path, "perspective"), 1 + number % 3
        seen, turned = look(photo), look(Photo(np.rot90(photo.pixels, -turns).copy()))
        counts["photos"] += 1
        counts["wrongly turned"] += seen.upright.argmax() != 0
        counts["not outdoor"] += seen.kind["outdoor"] < 0.5
        counts["set upright"] += turned.upright.argmax() == turns
    return dict(counts)


def show(title: str, figures: dict[str, float]) -> None:
    print(f"| {title} |", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--model", type=Path, help="in place of the shipped detector")
    parser.add_argument("--detr", action="store_true")
    arguments = parser.parse_args()
    scorer, boxes = runpy.run_path(str(arguments.scorer)), arguments.data / "boxes"
    look = partial(perceive, model=arguments.model)

    def detect(photo: Photo) -> Detections:
        return look(photo).candidates

    for folder in sorted(boxes.iterdir()):
        show(folder.name, source_figures(scorer, folder, detect))
    show("places set aside", marked_figures(scorer, arguments.data, look))
    for side in MOSAIC_SIDES:
        show(f"{side} x {side} photos", mosaic_figures(scorer, boxes / MOSAIC_SOURCE, detect, side))
    show("the whole photo", overview_figures(scorer, arguments.data, look))
    if arguments.detr:
        from sceneshape.training.teacher import TAUGHT, Teacher

        teacher = Teacher(short_side=800)
        for name in ("coco_street", "hslu_facades"):
            figures = source_figures(scorer, boxes / name, lambda photo: teacher(photo.pixels))
            show(
                f"DETR, {name}",
                {k: v for k, v in figures.items() if k.startswith((*TAUGHT, "CPU"))},
            )


if __name__ == "__main__":
    main()

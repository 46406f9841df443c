"""The detector's own figures: ``python -m benchmarks.detection DATA SCORER``.

Average precision on the validation photos of each folder in ``DATA/boxes``, before any scene
reasoning. `--detr` adds facebook/detr-resnet-50's cars and people, and `--without SOURCE` a
detector that is trained here, from scratch, on everything but that folder. Both need torch.
"""

import argparse
import json
import runpy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sceneshape.core.detections import Detections
from sceneshape.core.photo import Photo, read_photo
from sceneshape.inputs.coco import ANNOTATIONS, read_coco
from sceneshape.perception.perceive import perceive

TALL = 40  # pixels
MOSAIC_SOURCE = "cmp_facade"
MOSAIC_SIDES = (2, 3, 4)  # photos
MOSAIC_CELL = 640  # pixels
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
    truth = []
    for index, path in enumerate(scorer["scored_photos"](folder)[: side * side]):
        own, image = read_photo(path, "perspective").pixels, coco.find(path)
        y, x = np.multiply(divmod(index, side), MOSAIC_CELL)
        pixels[y : y + own.shape[0], x : x + own.shape[1]] = own
        for ignored, marks in enumerate((image.objects, image.crowds)):
            truth += [
                [*box, ignored] for box in marks.boxes[marks.classes == "window"] + (x, y) * 2
            ]
    start, found = time.process_time(), detect(Photo(pixels))
    seconds, found = time.process_time() - start, found[found.classes == "window"]
    rows = [(score, 0, box) for score, box in zip(found.scores, found.boxes, strict=True)]
    count = sum(not row[4] for row in truth)
    precision = scorer["average_precision"](scorer["match"](rows, {0: np.array(truth)}, 0), count)
    return {"windows": count, "window": precision, "CPU s": seconds}


def trained_without(source: str, arguments: argparse.Namespace) -> Path:
    from sceneshape.training.detector import Recipe, train_detector

    data, out = arguments.data, arguments.out / f"without-{source}.onnx"
    folders = [data / "streets", *sorted((data / "boxes").iterdir()), data / "carposes"]
    folders = [folder for folder in folders if folder.name != source]
    rectified = [folder for folder in folders if folder.name == "cmp_facade"]
    recipe = Recipe(arguments.steps, 60, rectified, arguments.labels, cache=arguments.cache)
    train_detector(folders, out, recipe, print)
    return out


def show(title: str, figures: dict[str, float]) -> None:
    print(f"| {title} |", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("scorer", type=Path)
    parser.add_argument("--model", type=Path, help="in place of the shipped detector")
    parser.add_argument("--detr", action="store_true")
    parser.add_argument("--without", metavar="SOURCE")
    parser.add_argument("--steps", type=int, default=700, help="of that training")
    parser.add_argument("--labels", type=Path, action="append", default=[], help="for it")
    parser.add_argument("--cache", type=Path, help="for its features")
    parser.add_argument("--out", type=Path, default=Path("out"), help="for its model")
    arguments = parser.parse_args()
    scorer, boxes = runpy.run_path(str(arguments.scorer)), arguments.data / "boxes"
    model = trained_without(arguments.without, arguments) if arguments.without else arguments.model

    def detect(photo: Photo) -> Detections:
        return perceive(photo, model).candidates

    for folder in sorted(boxes.iterdir()):
        unseen = " (unseen)" if folder.name == arguments.without else ""
        show(folder.name + unseen, source_figures(scorer, folder, detect))
    for side in () if arguments.without else MOSAIC_SIDES:
        show(f"{side} x {side} photos", mosaic_figures(scorer, boxes / MOSAIC_SOURCE, detect, side))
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

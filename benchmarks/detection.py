"""The detector's own figures: ``python -m benchmarks.detection DATA``.

Average precision before any scene reasoning, on the validation photos of each folder in
``DATA/boxes`` and on the marked places that were set aside, and how often a photo's way up or kind
is mistaken. `--detr` adds facebook/detr-resnet-50's cars and people, and needs torch.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scoring import parser
from sceneshape.core.detections import Detections
from sceneshape.core.photo import Photo, read_photo
from sceneshape.evaluation.boxes import Matches, average_precision
from sceneshape.evaluation.folders import Truth, scored_photos
from sceneshape.inputs.coco import ANNOTATIONS, read_coco
from sceneshape.perception.perceive import moved, perceive
from sceneshape.perception.percept import Percept
from sceneshape.training.marks import read_marks

TALL = 40  # pixels
FEWEST = 20  # true boxes, for a figure
MOSAIC_SIDES = (2, 3)  # photos
MOSAIC_CELL = 640  # pixels
MARKS = Path(__file__).parents[1] / "labels" / "marks.txt"
OUTDOOR = ("streets", "facades", "driving", "cameras", "boxes/cmp_facade", "boxes/spb_facades")
Looker = Callable[[Photo], Percept]
Detector = Callable[[Photo], Detections]
Case = tuple[str, Detections, Detections, Detections]  # a class; found, true and ignored boxes


def precisions(cases: Iterable[Case], heights: tuple[int, ...] = (0,)) -> dict[str, float]:
    matches = defaultdict(list)
    for case in cases:
        for height in heights:
            matches[case[0] + f" >= {height} px" * bool(height)].append(Matches.of(*case, height))
    enough = (item for item in matches.items() if sum(own.total for own in item[1]) >= FEWEST)
    return {name: average_precision(own) for name, own in sorted(enough)}


def source_figures(folder: Path, detect: Detector) -> dict[str, float]:
    """Each class's average precision, also for tall boxes alone, and the CPU seconds a photo."""
    coco, cases, seconds = read_coco(folder / ANNOTATIONS), [], []
    for path in scored_photos(folder):
        photo, image, start = read_photo(path, "perspective"), coco.find(path), time.process_time()
        found = detect(photo)
        seconds.append(time.process_time() - start)
        cases += [(name, found, image.objects, image.crowds) for name in image.labelled]
    return precisions(cases, (0, TALL)) | {"CPU s": float(np.median(seconds))}


def marked_figures(data: Path, detect: Detector) -> dict[str, float]:
    """Average precision against the marks, in the places that were set aside."""
    cases = []
    for name, marks in read_marks(MARKS).items():
        if marks.validation:
            found = detect(photo := read_photo(data / "open" / name, "perspective"))
            cases += [(own, found, *marks.objects(own, max(photo.size))) for own in marks.complete]
    return precisions(cases)


def mosaic_figures(folder: Path, detect: Detector, side: int) -> dict[str, float]:
    """Photos side by side, which have a tower's many windows: at full size, and shrunk to one."""
    coco = read_coco(folder / ANNOTATIONS)
    pixels = np.full((side * MOSAIC_CELL, side * MOSAIC_CELL, 3), 128, np.uint8)
    true = ignored = Detections.empty()
    for index, path in enumerate(scored_photos(folder)[: side * side]):
        own, image = read_photo(path, "perspective").pixels, coco.find(path)
        y, x = np.multiply(divmod(index, side), MOSAIC_CELL)
        pixels[y : y + own.shape[0], x : x + own.shape[1]] = own
        true += moved(image.objects, 1.0, (x, y))
        ignored += moved(image.crowds, 1.0, (x, y))
    shrunk = moved(detect(Photo(Photo(pixels).reduced(MOSAIC_CELL))), float(side))
    return {
        name: precisions([("window", found, true, ignored)])["window"]
        for name, found in (("full size", detect(Photo(pixels))), ("shrunk", shrunk))
    }


def overview_figures(data: Path, look: Looker) -> dict[str, float]:
    """Counts of false alarms on outdoor photos, and of turned copies that are set upright."""
    counts: Counter[str] = Counter()
    for number, path in enumerate(path for name in OUTDOOR for path in scored_photos(data / name)):
        photo, turns = read_photo(path, "perspective"), 1 + number % 3
        seen, turned = look(photo), look(Photo(np.rot90(photo.pixels, -turns).copy()))
        counts["photos"] += 1
        counts["wrongly turned"] += seen.upright.argmax() != 0
        counts["not outdoor"] += seen.kind["outdoor"] < 0.5
        counts["set upright"] += turned.upright.argmax() == turns
    return dict(counts)


def depth_figures(folder: Path, look: Looker) -> dict[str, float]:
    """Means over photos of the guessed depth's error, its sigma and its 90% interval's hits."""
    rows = []
    for truth in map(Truth, scored_photos(folder)):
        known, guess = truth.depth > 0, look(read_photo(truth.photo, "perspective")).pixel_size
        means, sigmas = cv2.resize(guess, known.shape[::-1])[known].T
        errors = abs(means - np.log(truth.depth[known] / truth.notes["K"][0][0]))
        rows.append([np.median(errors), np.median(sigmas), np.mean(errors < 1.645 * sigmas)])
    return dict(zip(("error", "sigma", "held"), np.mean(rows, axis=0), strict=True))


def show(title: str, figures: dict[str, float]) -> None:
    print(f"| {title} |", ", ".join(f"{name} {value:.3g}" for name, value in figures.items()), "|")


def main() -> None:
    options = parser(__doc__.splitlines()[0])
    options.add_argument("--model", type=Path, help="in place of the shipped detector")
    options.add_argument("--detr", action="store_true")
    arguments = options.parse_args()
    boxes, look = arguments.data / "boxes", partial(perceive, model=arguments.model)

    def detect(photo: Photo) -> Detections:
        return look(photo).candidates

    for folder in sorted(boxes.iterdir()):
        show(folder.name, source_figures(folder, detect))
    show("places set aside", marked_figures(arguments.data, detect))
    for side in MOSAIC_SIDES:
        show(f"{side} x {side} photos", mosaic_figures(boxes / "cmp_facade", detect, side))
    show("the whole photo", overview_figures(arguments.data, look))
    for name in ("driving", "metric"):
        show(f"log depth on {name}", depth_figures(arguments.data / name, look))
    if arguments.detr:
        from sceneshape.training.teacher import Teacher

        teacher = Teacher(short_side=800)
        show("DETR", source_figures(boxes / "coco_street", lambda photo: teacher(photo.pixels)))


if __name__ == "__main__":
    main()

"""Turn sparse marks into training examples, with SAM 2.1 and DINOv2 Base. Needs `transformers`.

python -m sceneshape.training.labelling FOLDER... --marks FILE --labels FILE -o OUT
"""

from __future__ import annotations

import argparse
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections, box_intersections, box_overlaps
from sceneshape.core.photo import read_photo
from sceneshape.inputs.coco import ANNOTATIONS, Coco, read_coco
from sceneshape.perception.backbone import cache_folder
from sceneshape.training.cache import cached
from sceneshape.training.examples import ALL_CLASSES, ANYTHING, EXAMPLE_SUFFIX, Example
from sceneshape.training.marks import Marks, level_edges, read_marks
from sceneshape.training.outliner import Describer, Outliner
from sceneshape.training.sources import LONG_SIDE, read_folder, with_labels
from sceneshape.training.spreading import fit_probe, gather, spread

REFLECTED, OWN_OVERLAP = 0.95, 0.25  # of a box within a window, and with the own vehicle
LEAST_WEIGHT, MOST_WEIGHT = 0.6, 2.5  # of a marked photo, by its number of buildings

_outliner, _describer = cache(Outliner), cache(Describer)


def label_folders(
    folders: Sequence[Path],
    marks: dict[str, Marks],
    labels: Sequence[Coco],
    out: Path,
    store: Path,
    progress: Callable[[str], None] = lambda line: None,
) -> None:
    """Write each folder's examples to a folder of its name in `out`. `store` is a cache."""
    marked = []
    for folder in folders:
        (target := out / folder.name).mkdir(parents=True, exist_ok=True)
        aside = []
        for example in _examples(folder):
            own, path = marks.get(f"{folder.name}/{example.name}"), target / example.name
            for coco in labels:
                example = with_labels(example, coco)
            if own is None and (folder / ANNOTATIONS).exists():
                example.save(path.with_suffix(EXAMPLE_SUFFIX))
            elif own and own.kind == "outdoor":
                example = with_marked_geometry(with_marked_boxes(example, own), own)
                evidence = gather(example, own, partial(_outline, example.pixels, store))
                (features,) = cached(store, "base", example.pixels, lambda x: [_describer()(x)])
                marked.append((path, example, evidence, features))
                aside += [example.name] * own.validation
        (target / "validation.txt").write_text("\n".join(aside), encoding="utf-8")
        progress(f"outlined {folder}")
    probe = fit_probe([row[3] for row in marked], [row[2].seeds() for row in marked])
    for path, example, evidence, features in marked:
        regions, faces = spread(example, evidence, probe(features))
        facts = [(-1, -1), *((b.roof, b.storeys) for b in evidence.marks.buildings)]
        weight = min(LEAST_WEIGHT + 0.4 * (len(facts) - 1), MOST_WEIGHT)
        example = replace(example, regions=regions, faces=faces, buildings=np.array(facts))
        replace(example, weight=weight).save(path.with_suffix(EXAMPLE_SUFFIX))
    progress(f"spread the marks of {len(marked)} photos")


def _examples(folder: Path) -> Iterator[Example]:
    if (folder / ANNOTATIONS).exists():
        yield from read_folder(folder)
        return
    for path in sorted(folder.glob("*.jpg")):
        pixels, none = read_photo(path, "perspective").reduced(LONG_SIDE), Detections.empty()
        yield Example(path.name, pixels, none, none, (), np.full(pixels.shape[:2], ANYTHING, "u2"))


def with_marked_boxes(example: Example, marks: Marks) -> Example:
    """The example with the marks' boxes, for the classes that it does not label itself."""
    side, objects, crowds = max(example.regions.shape), example.objects, example.crowds
    boxed = {*example.labelled, *objects.classes}
    names = [name for name in ALL_CLASSES if name not in boxed]
    for name in names:
        single, many = marks.objects(name, side)
        objects, crowds = objects + single, crowds + many
    vans = marks.boxes("vehicle", side).boxes  # which may pass for cars
    crowds += Detections.from_boxes(["car"] * len(vans), vans)
    labelled = (*example.labelled, *(name for name in names if name in marks.complete))
    # A teacher takes the camera's own car, and reflections in windows, for cars and people.
    hosts = marks.boxes("own", side) + objects[objects.classes == "window"]
    objects, crowds = (own[~_within(own, hosts)] for own in (objects, crowds))
    return replace(example, objects=objects, crowds=crowds, labelled=labelled)


def with_marked_geometry(example: Example, marks: Marks) -> Example:
    size = np.array(example.regions.shape[::-1])
    focal = marks.focal and marks.focal * size.max()
    return replace(example, focal=focal, level_edges=level_edges(marks, size))


def _within(found: Detections, hosts: Detections) -> Array:
    """Which are cars or people that lie within a window, or are much like the own vehicle."""
    shared = box_intersections(found.boxes, hosts.boxes)
    inside = shared > REFLECTED * found.sizes.prod(axis=1)[:, None]
    alike = box_overlaps(found.boxes, hosts.boxes) > OWN_OVERLAP
    false = np.where(hosts.classes == "own", alike, inside).any(axis=1)
    return np.asarray(false & np.isin(found.classes, ("car", "person")))


def _outline(pixels: Array, store: Path, prompts: Array) -> Array:
    def compute(pixels: Array) -> list[Array]:
        embedding = cached(store, "sam", pixels, _outliner().embed)
        return [_outliner().outline(embedding, prompts).astype(np.float16)]

    return cached(store, f"masks-{zlib.crc32(prompts.tobytes())}", pixels, compute)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--marks", type=Path, required=True)
    parser.add_argument("--labels", type=Path, action="append", default=[], help="COCO boxes")
    parser.add_argument("--cache", type=Path, default=cache_folder() / "teachers")
    parser.add_argument("-o", "--out", type=Path, required=True)
    given = parser.parse_args()
    labels = [read_coco(path) for path in given.labels]
    label_folders(given.folders, read_marks(given.marks), labels, given.out, given.cache, print)


if __name__ == "__main__":
    main()

"""Qualitative shape on the validation objects: ``python -m benchmarks.shape OBJECTS``.

The poster's CRF is fitted here to the training photos; the other rows use the shipped model, or
`--model`. CPU seconds are medians for a photo, warm, without the writing of files.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.scoring import set_figures
from benchmarks.timing import heading, row
from sceneshape.core.arrays import Array
from sceneshape.core.photo import Photo, read_photo
from sceneshape.evaluation.folders import Result, Truth, scored_photos
from sceneshape.evaluation.shape import LABELS, shape_figures, true_labels
from sceneshape.inputs.normals import read_normals
from sceneshape.shape.crf import Crf
from sceneshape.shape.labelling import label_shape
from sceneshape.shape.model import ODDS, ShapeModel, head_scores, label_probabilities
from sceneshape.shape.result import likeliest
from sceneshape.shape.superpixels import Segmentation
from sceneshape.training.shape_crf import fit_crf, labelled_graph
from sceneshape.training.shape_data import find_examples

POSTER_STIFFNESS, POSTER_PAIR_STIFFNESS = 0.01, 0.1  # the best on held-out training scenes
CLUTTER = "middlebury_piano.jpg"  # a validation photo, put behind the objects that stand alone
TRAINED = ("middlebury", "ycbv")  # the sources that the shipped model learned from
Labeller = Callable[[Path], Array]


def figures(truths: dict[Path, Array], label: Labeller) -> list[str]:
    seconds, rows = [], []
    with tempfile.TemporaryDirectory() as name:
        for path, true in truths.items():
            start = time.process_time()
            labels = label(path)
            seconds.append(time.process_time() - start)
            (out := Path(name) / path.stem).mkdir()
            Image.fromarray(labels).save(out / "shape.png")
            rows.append((path, shape_figures(true, Result(out))))
    scores = set_figures(rows)
    names = ["shape_accuracy", *(f"recall_{label}" for label in LABELS)]
    return [*(f"{scores[name]:.3f}" for name in names), f"{np.median(seconds):.2f}"]


def with_crf(crf: Crf, session: Any = None, odds: Array = ODDS) -> Labeller:
    def label(path: Path) -> Array:
        photo = read_photo(path)
        parts = Segmentation.of(photo, "slic")
        graph = parts.graph(session and head_scores(session, photo))
        return likeliest(label_probabilities(crf, graph, odds))[parts.segments]

    return label


def before_clutter(path: Path) -> Photo:
    """The photo with a room in the place of its backdrop, unless it shows a whole scene."""
    photo = read_photo(path)
    if path.name.startswith("middlebury"):
        return photo
    known = ndimage.binary_fill_holes(read_normals(path.with_suffix(".normal.png")).any(axis=2))
    room = read_photo(path.with_name(CLUTTER)).resized(*photo.size)
    return replace(photo, pixels=np.where(known[..., None], photo.pixels, room))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    folder, file = arguments.objects, arguments.model
    truths = {path: true_labels(Truth(path)) for path in scored_photos(folder)}

    model = ShapeModel.load(file)
    graphs = [labelled_graph(example.read(), None) for example in find_examples([folder])]
    stiffness = np.full(graphs[0][0].features.shape[1], POSTER_STIFFNESS)
    rows: dict[str, Labeller] = {
        "poster's features, no pairwise term": with_crf(fit_crf(graphs, stiffness, None)),
        "poster's features": with_crf(fit_crf(graphs, stiffness, POSTER_PAIR_STIFFNESS)),
        "default, no pairwise term": with_crf(model.crf("unary"), model.session, model.odds),
        "default": lambda path: label_shape(path, model=file).labels,
        "default, Normalized Cuts": lambda path: (
            label_shape(path, model=file, superpixels="ncuts").labels
        ),
        "default, a room as backdrop": lambda path: (
            label_shape(before_clutter(path), model=file).labels
        ),
    }
    heading("Model", "Accuracy", *LABELS, "CPU s")
    for name, label in rows.items():
        row(name, *figures(truths, label))
    others = [path for path in sorted(folder.glob("*.jpg")) if not path.name.startswith(TRAINED)]
    unseen = {path: true_labels(Truth(path)) for path in others if path not in truths}
    row("default, on the other unseen photos", *figures(unseen, rows["default"]))


if __name__ == "__main__":
    main()

"""What scene reasoning adds to the detector: ``python -m benchmarks.reasoning DATA``.

Detection figures on the validation photos of each folder in ``DATA/boxes``, and the error of the
normals on ``DATA/driving``, for the product and for each of the paper's variants of it.
`--held-out DETECTOR` adds the linear SVM, which is trained here as the trees were.
"""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from sceneshape import pipeline
from sceneshape.core.arrays import Array
from sceneshape.core.detections import CLASSES, Detections
from sceneshape.core.photo import read_photo
from sceneshape.evaluation.folders import scored_photos
from sceneshape.evaluation.scoring import evaluate
from sceneshape.exports import write_outputs
from sceneshape.model.view import View
from sceneshape.options import Options
from sceneshape.perception.detector import load_model as load_detector
from sceneshape.scene import Scene
from sceneshape.textures.labeler import first_labels, label_textures
from sceneshape.textures.model import Model, load_model
from sceneshape.textures.proposals import propose

PRODUCT = "closed loop"
ORDERS = (
    ("car", "window", "tree", "person"),
    ("car", "window", "person", "tree"),
    ("window", "car", "person", "tree"),
)
FEWEST_BOXES = 20  # of a class, for its figures to be shown
NORMALS = "driving"
STREETS = 40  # as in `train_labeler`


@dataclass(frozen=True)
class Variant:
    model: Model
    passes: int = pipeline.MOST_PASSES
    order: tuple[str, ...] = ()
    proposes: bool = True

    def interpret(self, view: View) -> Scene:
        def label(*arguments):
            return label_textures(*arguments[:4], self.model, self.order)

        proposer = propose if self.proposes else lambda *_: Detections.empty()
        first = partial(first_labels, model=self.model)
        stages = {"label_textures": label, "propose": proposer}
        stages["first_labels"] = lambda *a: (
            first(*a[:3]) if self.passes > 1 else label(*a[:3], None)
        )
        with patch.multiple(pipeline, **stages):
            return pipeline.interpret(view, Options(), self.passes)


def learn_svm(table: Array, gains: Array) -> Callable[[Array], Array]:
    """A linear SVM whose margins are turned into votes by Platt's scaling."""
    from scipy.special import expit
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    means, units = table.mean(axis=0), table.std(axis=0) + 1e-3
    svm = LinearSVC(C=0.01, dual=False).fit((table - means) / units, gains > 0, abs(gains))
    weights = svm.coef_[0] / units
    platt = LogisticRegression().fit((table @ weights)[:, None], gains > 0, abs(gains))
    return lambda rows: expit(rows @ weights * platt.coef_[0, 0] + platt.intercept_[0])


def svm_model(trees: Model, folders: list[Path], detector: Path) -> Model:
    from sceneshape.training import labeler
    from sceneshape.training.searn import searn

    about = load_detector(detector).about
    photos = [example for folder in folders for example in labeler.unseen_examples(folder, about)]
    lessons = labeler.gather_lessons(photos, detector, STREETS, lambda line: None)
    machines, weights = searn(lessons, learn_svm, np.random.default_rng(0))

    def votes(table: Array) -> Array:
        return weights @ [machine(table) for machine in machines]

    return labeler.tuned(replace(trees, votes=votes), lessons)


def variants(model: Model) -> dict[str, Variant]:
    unmoved = {name: replace(own, snapping=0 * own.snapping) for name, own in model.tunings.items()}
    return {
        PRODUCT: Variant(model),
        "one pass": Variant(model, passes=1),
        "no proposals": Variant(model, proposes=False),
        "boxes not moved": Variant(replace(model, tunings=unmoved)),
        **{", ".join(order): Variant(model, order=order) for order in ORDERS},
    }


def figures(folder: Path, chosen: dict[str, Variant], detector: Path | None) -> dict:
    """Each variant's figures on one folder. A photo is perceived once for all of them."""
    outputs = ("maps",) if folder.name == NORMALS else ()
    with tempfile.TemporaryDirectory() as out:
        for path in scored_photos(folder):
            photo = read_photo(path, "perspective")
            view = pipeline.observe(photo, detector)
            for name, variant in chosen.items():
                scene = variant.interpret(view)
                write_outputs(scene, Path(out, name, path.stem), outputs)
        return {name: evaluate(folder, Path(out, name)).figures for name in chosen}


def table(heads: list[str], rows: list[list]) -> None:
    for row in [heads, ["---"] * len(heads), *rows]:
        print("|", " | ".join(f"{x:.3f}" if isinstance(x, float) else x for x in row), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="in place of the shipped detector")
    parser.add_argument("--labeler", type=Path, help="in place of the shipped labeler")
    parser.add_argument("--held-out", type=Path, help="the detector that the labeler learned from")
    parser.add_argument("--quick", action="store_true", help="the product's detection figures only")
    arguments = parser.parse_args()
    folders, model = sorted((arguments.data / "boxes").iterdir()), load_model(arguments.labeler)
    chosen = {PRODUCT: Variant(model)} if arguments.quick else variants(model)
    if arguments.held_out:
        chosen["linear SVM"] = Variant(svm_model(model, folders, arguments.held_out))
    measure = partial(figures, chosen=chosen, detector=arguments.model)
    results = {folder.name: measure(folder) for folder in folders}

    scored = [
        (s, c)
        for c in CLASSES
        for s in results
        if results[s][PRODUCT].get(f"boxes_{c}", 0) >= FEWEST_BOXES
    ]
    keys = ("detector_ap", "ap", "precision", "recall")
    rows = [[c, s, *(results[s][PRODUCT][f"{key}_{c}"] for key in keys)] for s, c in scored]
    table(["Class", "Source", "Detector AP", "Final AP", "Precision", "Recall"], rows)
    if arguments.quick:
        return

    sources = [source for source, name in scored if name == "window"]
    normals, rows = measure(arguments.data / NORMALS), []
    for name in chosen:
        own = [results[source][name] for source in sources]
        means = [float(np.mean([f[f"{key}_window"] for f in own])) for key in keys[2:]]
        errors = [normals[name][key] for key in ("normal_distance", "wall_distance")]
        rows.append([name, *(f["ap_window"] for f in own), *means, *errors])
    table(["Variant", *sources, "Precision", "Recall", "Normal distance", "Wall distance"], rows)


if __name__ == "__main__":
    main()

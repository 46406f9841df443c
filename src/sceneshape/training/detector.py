"""Training the detector: boxes, parts, regions and normals at once, on cached features."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sceneshape.core.arrays import Array
from sceneshape.core.errors import InputError
from sceneshape.inputs.coco import read_coco
from sceneshape.perception import heads
from sceneshape.perception.backbone import BLOCKS, GRAPH_VERSION, cache_folder, features_and_context
from sceneshape.perception.detector import load_model
from sceneshape.training.cache import cached
from sceneshape.training.examples import ALL_CLASSES, Example
from sceneshape.training.losses import losses
from sceneshape.training.measured import with_measurements
from sceneshape.training.mosaics import mosaics
from sceneshape.training.neighbours import neighbours
from sceneshape.training.network import (
    FEATURE_LIMIT,
    OUTPUT_LAYERS,
    Network,
    has_fast_bfloat16,
    load_weights,
    save_network,
)
from sceneshape.training.pasting import pasted
from sceneshape.training.rendered import rendered_examples
from sceneshape.training.sources import as_rectified, read_folder, with_labels, with_shops
from sceneshape.training.views import View, random_view

BATCH = 8
MATRIX_RATE = 0.003  # Muon, for the hidden layers
OTHER_RATE = 0.002  # AdamW, for the rest
DECAY = 0.03
WARM_UP_STEPS = 30
NORM_STEPS = 30
SAVE_EVERY = 100  # steps
VIEW_USES = 4  # how often a run sees each cached view, on average
BOXES_POWER = 0.25  # a folder counts for more by this power of its boxes a photo
RECTIFIED_WEIGHT = 2.0
MOSAICS = 3  # for each rectified facade
PASTED = 250  # photos
MADE_WEIGHT = 1.5  # of each source that is made here
FEATURE_STEP = FEATURE_LIMIT / 128


@dataclass(frozen=True)
class Recipe:
    """How a detector is trained, beyond its folders."""

    steps: int = 4000
    rendered: int = 200  # streets
    rectified: Sequence[Path] = ()  # those of the folders whose photos are facades seen square on
    shops: Sequence[Path] = ()  # those in which the windows that are marked to ignore are shops
    labels: Sequence[Path] = ()  # COCO files with further classes for the folders' photos
    start: Path | None = None  # a trained detector to go on from
    blend: float = 0.0  # the share of its weights in the result, which then forgets less
    measured: int = 0  # photos whose normals and depth `start` or the shipped one is to measure
    hold_out: bool = False  # leave a quarter of each COCO folder unseen, for the labeler
    cache: Path | None = None  # for the backbone's features: 1.3 MB a step
    seed: int = 0


def train_detector(
    folders: Sequence[Path],
    out: Path,
    recipe: Recipe | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> None:
    """Train a detector and write it to `out`, also every 100 steps on the way.

    The same call after an interruption goes on from the last of those.
    """
    recipe = recipe or Recipe()
    if recipe.steps < 1 or recipe.rendered < 0:
        raise InputError("training needs at least 1 step, and 0 or more rendered streets")
    if not 0 <= recipe.blend < 1 or (recipe.blend and not recipe.start):
        raise InputError("--blend is a share from 0 to under 1, and needs --start")
    if recipe.start and load_model(recipe.start).about["format"] < heads.FORMAT:
        raise InputError(
            f"{recipe.start}: a detector from sceneshape 0.1 can be used, but not trained further;"
            " train on its folders with `--start shipped`"
        )
    cache = recipe.cache or cache_folder() / "features"
    sources, shares = _read_sources(folders, recipe, cache, progress)
    given = sources[:-1] if recipe.rendered else sources  # the rendered streets come last
    boxed = {str(name) for own in given for e in own for name in (e.objects + e.crowds).classes}
    torch.manual_seed(recipe.seed)
    network = Network([*ALL_CLASSES, *sorted(boxed - set(ALL_CLASSES))])
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    notes = {
        "data": [folder.name for folder in folders],
        "photos": [len(own) for own in sources],
        "hold_out": recipe.hold_out,
        "run": zlib.crc32(repr((folders, recipe)).encode()),
    }
    if recipe.start:
        load_weights(network, recipe.start, load_model(recipe.start).about["classes"])
    start, first = deepcopy(network), _resume(network, out, notes)
    take_step = _optimizer(network)
    examples = [example for own in sources for example in own]
    chances = np.concatenate(
        [share * _chances(own) for own, share in zip(sources, shares, strict=True)]
    )
    variants = np.ceil(chances * recipe.steps * BATCH / VIEW_USES).astype(int)

    def losses_at(step: int) -> dict[str, torch.Tensor]:
        rng = np.random.default_rng([recipe.seed, step])
        # Evenly spaced draws give each batch nearly the same mix, which batch norm needs.
        drawn = np.searchsorted(
            chances.cumsum()[:-1], (np.arange(BATCH) + rng.random(BATCH)) / BATCH
        )
        views = [_view(examples[row], int(rng.integers(variants[row]))) for row in drawn]
        return losses(network, views, *_features(views, cache))

    totals: Counter[str] = Counter()
    for step in range(first, recipe.steps):
        terms = losses_at(step)
        torch.stack(list(terms.values())).sum().backward()  # type: ignore[no-untyped-call]
        left = 1 - step / recipe.steps
        take_step(min((step - first + 1) / WARM_UP_STEPS, 1.0, 1.2 * left))
        totals.update({name: term.item() for name, term in terms.items()} | {"steps": 1})
        if recipe.blend and step + 1 == recipe.steps:
            _blend(network, start, recipe.blend, losses_at)
        if (step + 1) % SAVE_EVERY == 0 or step + 1 == recipe.steps:
            save_network(network, out, **notes, boxed=sorted(boxed), step=step + 1)
            means = ", ".join(f"{name} {totals[name] / totals['steps']:.3f}" for name in terms)
            progress(f"step {step + 1} of {recipe.steps}: {means}")
            totals.clear()


def _read_sources(
    folders: Sequence[Path], recipe: Recipe, cache: Path, progress: Callable[[str], None]
) -> tuple[list[list[Example]], Array]:
    """The examples of each source, and its share of the views: small sources count for more."""
    labels = [read_coco(path) for path in recipe.labels]
    rectified, shops = ([f.resolve() for f in own] for own in (recipe.rectified, recipe.shops))
    sources, weights = [], []
    for folder in dict.fromkeys(path.resolve() for path in [*folders, *rectified, *shops]):
        examples = read_folder(folder, recipe.hold_out)
        if folder in shops:
            examples = list(map(with_shops, examples))
        for coco in labels:
            examples = [with_labels(example, coco) for example in examples]
        sources.append(list(map(as_rectified, examples)) if folder in rectified else examples)
        boxes = sum(len(e.objects) for e in examples if e.labelled) / len(examples)
        weights.append(RECTIFIED_WEIGHT if folder in rectified else max(boxes, 1) ** BOXES_POWER)
        progress(f"{folder}: {len(examples)} training photos")
    lacking = [(own, row) for own in sources for row, e in enumerate(own) if e.normals is None]
    lacking.sort(key=lambda place: -place[0][place[1]].weight)
    if lacking := lacking[: recipe.measured]:
        progress(f"measuring {len(lacking)} photos")
    for own, row in lacking:
        own[row] = with_measurements(own[row], recipe.start, cache)
    facades = [example for own in sources for example in own if example.rectified]
    photos = [example for own in sources for example in own]
    made = mosaics(facades, MOSAICS * len(facades)), pasted(photos, PASTED), neighbours(photos)
    for examples in filter(None, made):
        sources.append(examples)
        weights.append(MADE_WEIGHT)
    if recipe.rendered:
        progress(f"rendering {recipe.rendered} streets")
        sources.append(rendered_examples(recipe.rendered))
        weights.append(MADE_WEIGHT)
    if not sources:
        raise InputError("nothing to train on: give a folder")
    shares = np.sqrt([sum(example.weight for example in own) for own in sources]) * weights
    return sources, shares / shares.sum()


def _resume(network: Network, out: Path, notes: dict[str, Any]) -> int:
    """Load this run's last checkpoint, if it has one, and return the next step."""
    about = load_model(out).about if out.exists() else {}  # refuses to replace any other file
    if all(about.get(key) == value for key, value in notes.items()):
        load_weights(network, out, about["classes"])
        return int(about["step"])
    return 0


@torch.no_grad()
def _blend(network: Network, start: Network, share: float, run: Callable[[int], object]) -> None:
    """Average the weights with those at the start (Wortsman et al., 2022).

    The batch norms' statistics are then gathered afresh, as `run` passes over each step's views.
    """
    for weight, before in zip(network.parameters(), start.parameters(), strict=True):
        weight.lerp_(before, share)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_running_stats()
            layer.momentum = None
    for step in range(NORM_STEPS):
        run(step)


def _optimizer(network: Network) -> Callable[[float], None]:
    """A function that takes one step, at a share of the full learning rates."""
    named = dict(network.named_parameters())
    outer = (*OUTPUT_LAYERS, "places")
    hidden = {n: p for n, p in named.items() if p.ndim > 1 and not n.startswith(outer)}

    def as_matrix(x: torch.Tensor) -> torch.Tensor:
        return x.movedim(1, -1).reshape(len(x), -1)  # a view, for a channels-last kernel

    matrices = [as_matrix(weight.detach()) for weight in hidden.values()]
    muon = torch.optim.Muon(matrices, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw")
    others = [weight for name, weight in named.items() if name not in hidden]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True)

    rates: list[tuple[torch.optim.Optimizer, float]] = [(muon, MATRIX_RATE), (adam, OTHER_RATE)]

    def take_step(share: float) -> None:
        for matrix, weight in zip(matrices, hidden.values(), strict=True):
            matrix.grad = None if weight.grad is None else as_matrix(weight.grad)
        for optimizer, rate in rates:
            optimizer.param_groups[0]["lr"] = rate * share
            optimizer.step()
        network.zero_grad()

    return take_step


def _chances(examples: list[Example]) -> Array:
    """How likely each of a source's photos is drawn: more so with people, who are rare."""
    people = np.array([(example.objects.classes == "person").sum() for example in examples])
    weights = [example.weight for example in examples] * (1 + np.sqrt(people) / 2)
    return np.asarray(weights / weights.sum())


def _view(example: Example, variant: int) -> View:
    return random_view(example, np.random.default_rng([zlib.crc32(example.name.encode()), variant]))


def _features(views: list[View], cache: Path) -> list[torch.Tensor]:
    """The backbone's features and context (B, rows, columns, D), which are cached as int8."""

    def compute(pixels: Array) -> list[Array]:
        found = features_and_context(heads.backbone_pixels(pixels))[:2]
        return [np.rint(x / FEATURE_STEP).clip(-127, 127).astype(np.int8) for x in found]

    name = "-".join(map(str, (*BLOCKS, f"v{GRAPH_VERSION}")))
    each = [cached(cache, name, view.pixels, compute) for view in views]
    kind = torch.bfloat16 if has_fast_bfloat16() else torch.float32
    return [torch.from_numpy(np.stack(x)).to(kind) * FEATURE_STEP for x in zip(*each, strict=True)]

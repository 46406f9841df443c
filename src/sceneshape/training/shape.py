"""`sceneshape train shape`: cache views, train the head, fit the CRF on what it has not seen."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache as remembered
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from safetensors.torch import load, save

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.errors import InputError
from sceneshape.perception.backbone import PATCH
from sceneshape.perception.runtime import open_session, thread_count
from sceneshape.shape.crf import Crf
from sceneshape.shape.head import LENGTH
from sceneshape.synthetic.solids import Solid
from sceneshape.synthetic.still_life import render_still_life
from sceneshape.training.shape_crf import fit_head_crf, labelled_graph
from sceneshape.training.shape_data import Example, find_examples, find_scans, read_scan
from sceneshape.training.shape_head import Head, fit_head, head_file
from sceneshape.training.shape_views import SIDE, VIEW, label_odds, photo_view, rendered_view

Progress = Callable[[str], None]

HEADS = 2  # trained apart, and averaged
MOST_VIEWS = 40  # of one scene
VIEWS_PER_STEP = 0.24  # of all scenes together, as far as MOST_VIEWS allows
HELD_OUT_EVERY = 3  # one scene in this many is kept from the head until the CRF is fitted
STAGES = {  # each one's steps, as a share of `steps`, and its learning rate
    "first": (0.88, 8e-3),  # without the held-out scenes
    "all": (0.12, 1.5e-3),
}
CRF_PHOTOS = 60  # at most
CRF_RENDERS = 30  # fresh ones, which bring the CRF the figurines and hollows that photos lack


def train_shape(
    folders: Sequence[Path],
    out: Path,
    *,
    renders: int = 3600,
    steps: int = 4800,
    seed: int = 0,
    cache: Path | None = None,
    progress: Progress = lambda message: None,
) -> None:
    """Write a model trained on the folders' photos and on `renders` pictures of solids.

    The solids are generated, or are the folders' ``.glb`` meshes. A `cache` folder keeps the views
    (1.3 MB each) and each stage's weights, so that an interrupted run goes on from there.
    """
    examples, scan_files = find_examples(folders), find_scans(folders)
    if not examples and not (scan_files and renders):
        raise InputError(
            "no training data: give ID.jpg with ID.normal.png or ID.depth.png, or .glb meshes"
        )
    torch.set_num_threads(thread_count())
    torch.manual_seed(seed)
    scans = [read_scan(path) for path in scan_files]
    scenes = sorted({example.scene for example in examples})
    held_out = scenes[1::HELD_OUT_EVERY]

    with ExitStack() as stack:
        folder = cache or Path(stack.enter_context(TemporaryDirectory()))
        count = min(round(steps * VIEWS_PER_STEP / max(len(scenes), 1)) or 1, MOST_VIEWS)
        views = {}
        for scene in scenes:
            progress(f"views of {scene}")
            views[scene] = _scene_views(
                [e for e in examples if e.scene == scene], count, seed, folder
            )
        rendered = _rendered_views(scans, _checksum(scan_files), renders, seed, folder, progress)

        seen = rendered + [view for s in scenes if s not in held_out for view in views[s]]
        everything = seen + [view for scene in held_out for view in views[scene]]
        key = zlib.crc32(repr(([view.name for view in everything], steps)).encode())
        heads = [Head() for _ in range(HEADS)]

        def train(stage: str, views: list[Path]) -> None:
            share, rate = STAGES[stage]
            for number, head in enumerate(heads):
                if (path := folder / f"{key:08x}-{number}-{stage}.safetensors").exists():
                    head.load_state_dict(load(path.read_bytes()))
                else:
                    fit_head(head, views, round(steps * share), rate, progress)
                    weights = {k: v.contiguous() for k, v in head.state_dict().items()}
                    write_atomically(path, save(weights))
                head.eval()

        train("first", seen)
        progress(f"CRF: on {len(held_out)} scenes that the head has not seen")
        session, rng = open_session(head_file(heads)), np.random.default_rng([seed, renders])
        unseen = [example for example in examples if example.scene in held_out]
        pictures = [unseen[i].read() for i in rng.permutation(len(unseen))[:CRF_PHOTOS]]
        pictures += [render_still_life(rng, LENGTH * PATCH, scans) for _ in range(CRF_RENDERS)]
        graphs = [labelled_graph(picture, session) for picture in pictures]
        crfs = {
            "pairwise": _record(fit_head_crf(graphs, True)),
            "unary": _record(fit_head_crf(graphs, False)),
        }

        train("all", everything)
        odds = label_odds(everything).round(3).tolist()
    data = {"photos": len(examples), "meshes": len(scans), "renders": renders}
    write_atomically(out, head_file(heads, data=data, steps=steps, seed=seed, odds=odds, **crfs))


def _record(crf: Crf) -> dict[str, list[list[float]]]:
    return {name: values.round(6).tolist() for name, values in asdict(crf).items()}


def _checksum(paths: Iterable[Path]) -> int:
    """Names a view by what it was made from, so that a cache never serves a stale one."""
    total = VIEW.itemsize
    for path in paths:
        total = zlib.crc32(path.read_bytes(), total)
    return total


def _store(path: Path, view: Array) -> None:
    stream = BytesIO()
    np.save(stream, view)
    write_atomically(path, stream.getvalue())


def _scene_views(examples: list[Example], count: int, seed: int, folder: Path) -> list[Path]:
    scene = zlib.crc32(examples[0].scene.encode())
    key = _checksum(path for example in examples for path in example.files)
    paths = [folder / f"photo-{key:08x}-{seed}-{number}.npy" for number in range(count)]
    read = remembered(lambda number: examples[number].read())
    for number, path in enumerate(paths):
        if not path.exists():
            rng = np.random.default_rng([seed, scene, number])
            _store(path, photo_view(read(number % len(examples)), rng))
    return paths


def _rendered_views(
    scans: list[Solid], key: int, count: int, seed: int, folder: Path, progress: Progress
) -> list[Path]:
    paths = [folder / f"render-{key:08x}-{seed}-{number}.npy" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            rng = np.random.default_rng([seed, number])
            _store(path, rendered_view(render_still_life(rng, SIDE, scans), rng))
            if number % 100 == 0:
                progress(f"render {number + 1} of {count}")
    return paths

"""`--like` and discovery on rendered planes and cylinders of made-up objects.

python -m benchmarks.repeats [--scenes N] [--seed FIRST] [--no-focal]
"""

from __future__ import annotations

import argparse
import time

import numpy as np

import sceneshape
from sceneshape.core.detections import box_overlaps
from sceneshape.perception.perceive import perceive
from sceneshape.perception.repeats.matching import discover
from sceneshape.scene import Scene
from sceneshape.synthetic.repeats import RenderedRepeats, Shape, render_repeats

SHAPES: tuple[Shape, ...] = ("plane", "convex", "concave")
VARIATIONS = {"exact copies": (0, 0), "turned 15°, sizes 5%": (15, 0.05), "turned freely": (180, 0)}
HEADER = (
    "Search", "Objects", "Found", "Right", "Normal, mean", "Normal, median", "Within 3°",
    "Right shape", "In 90% interval", "CPU s",
)  # fmt: skip
INTERVAL = 2.15  # standard deviations that hold 90% of errors with two equal components


def figures(truth: RenderedRepeats, scene: Scene, name: str, shape: Shape) -> list[float]:
    """Recall, precision, the normals' error, and whether the shape and the error bar are right."""
    found = [thing for thing in scene.objects if thing.accepted and thing.class_name == name]
    hits = box_overlaps(truth.boxes, np.reshape([thing.box for thing in found], (-1, 4))) >= 0.5
    x, y = truth.centres[truth.clear].astype(int).T
    cosines = np.nan_to_num(np.vecdot(scene.normals[y, x], truth.normals[truth.clear]))
    error = float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean())
    ids = [thing.surface for thing in found if thing.surface is not None]
    surface = scene.surface(max(ids, key=ids.count)) if ids else None
    expected = {"plane": "flat", "convex": "ridge", "concave": "valley"}[shape]
    return [
        hits[truth.clear].any(axis=1).mean(),
        hits.any(axis=1).sum() / max(len(found), 1),
        error,
        bool(surface and surface.shape == expected),
        bool(surface and error < INTERVAL * surface.normal_sigma_deg),
    ]


def measure(seed: int, variation: str, search: str, known_focal: bool) -> list[float]:
    shape, (turn, spread) = SHAPES[seed % len(SHAPES)], VARIATIONS[variation]
    truth = render_repeats(seed, shape, turn_deg=turn, spread=spread)
    example = np.random.default_rng(seed).choice(truth.boxes[truth.clear])
    photo, focal = truth.photo, truth.camera.focal if known_focal else None
    percept = perceive(photo) if search == "repeat" else None
    start = time.process_time()
    if percept:  # asked for outright, since the detector takes many of these objects for windows
        scene = sceneshape.reconstruct(photo, detections=discover(photo, percept), focal_px=focal)
    else:
        scene = sceneshape.reconstruct(photo, like=tuple(example.tolist()), focal_px=focal)
    seconds = time.process_time() - start
    return [*figures(truth, scene, search, shape), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=18, help="for each row")
    parser.add_argument("--seed", type=int, default=6000)
    parser.add_argument("--no-focal", action="store_true", help="withhold the focal length")
    arguments = parser.parse_args()
    print("| " + " | ".join(HEADER) + " |\n" + "|---" * len(HEADER) + "|")
    rows = [*(("example", variation) for variation in VARIATIONS), ("repeat", "exact copies")]
    for number, (search, variation) in enumerate(rows):
        seeds = arguments.seed + number * arguments.scenes + np.arange(arguments.scenes)
        results = [measure(int(seed), variation, search, not arguments.no_focal) for seed in seeds]
        recall, precision, errors, shapes, held, seconds = np.array(results).T
        print(
            f"| {'`--like`' if search == 'example' else 'discovery'} | {variation} "
            f"| {recall.mean():.1%} | {precision.mean():.1%} | {errors.mean():.2f}° "
            f"| {np.median(errors):.2f}° | {np.mean(errors <= 3):.0%} | {shapes.mean():.0%} "
            f"| {held.mean():.0%} | {np.median(seconds):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

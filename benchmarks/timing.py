"""What the speed and scale benchmarks share: their photos, and processes held to a few cores.

They need Linux, which lets a process choose its cores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from sceneshape.synthetic.street import render_street

COMMAND = (sys.executable, "-m", "sceneshape")
SMALL = (683, 512)
GRAIN = 3  # levels of noise on an enlarged photo, which would otherwise compress too well


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    gigabytes: float  # the peak of the largest process
    output: str


def parser(description: str, parts) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--photos", type=Path, help="JPEGs of streets; by default, rendered ones")
    return parser


def run_parts(settings: argparse.Namespace, parts) -> None:
    """Give each chosen part an empty folder."""
    for part in settings.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](settings, Path(folder))


def write_photos(folder: Path, source: Path | None, count: int, size=SMALL) -> list[Path]:
    """JPEGs of one size: from photos spread evenly over `source`, or of rendered streets."""
    folder.mkdir(parents=True, exist_ok=True)
    files = sorted(source.glob("*.jpg")) if source else []
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        if files:
            image = Image.open(files[number * len(files) // count]).convert("RGB")
        else:
            image = Image.fromarray(render_street(number, SMALL).pixels)
        pixels = np.array(ImageOps.fit(image, size))
        if size[0] > 2 * image.width:
            np.minimum(pixels, 255 - 2 * GRAIN, out=pixels)
            pixels += np.random.default_rng(0).integers(0, 2 * GRAIN, pixels.shape, np.uint8)
        Image.fromarray(pixels).save(path, quality=92)
    return paths


def start(argv, cores: int, **options) -> subprocess.Popen:
    """A process on so many cores, which chooses its own numbers of threads."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if len(allowed) < cores:
        sys.exit(f"this benchmark needs {cores} cores")
    environment = {name: value for name, value in os.environ.items() if "_THREADS" not in name}
    return subprocess.Popen(
        argv, env=environment, preexec_fn=lambda: os.sched_setaffinity(0, allowed), **options
    )


def measure(argv, cores: int) -> Cost:
    timed = [sys.executable, "-m", "benchmarks.stopwatch", *argv]
    with start(timed, cores, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        output, figures = run.stdout.read().rstrip().rsplit("\n", 1)
    if run.returncode:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{output}")
    return Cost(*map(float, figures.split()), output)


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)

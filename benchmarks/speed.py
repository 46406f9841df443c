"""Time and memory beside Depth Anything V2 Small, and of every other feature.

python -m benchmarks.peer PEER      # once, where torch and transformers are installed
python -m benchmarks.speed --peer PEER [--photos FOLDER] [--parts targets features tower]
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import sceneshape
from benchmarks import peer
from benchmarks.timing import (
    COMMAND,
    SMALL,
    Cost,
    heading,
    measure,
    parser,
    row,
    run_parts,
    write_photos,
)
from sceneshape.exports import OUTPUTS, write_outputs

SIZES = {"small": SMALL, "12mp": (4000, 3000), "48mp": (8000, 6000)}
TOWERS = ((10, 12), (20, 25), (40, 50))  # bays and storeys


def warm(call: str, paths: list[Path], cores: int = 2, **arguments) -> Cost:
    """The median cost of a Python call, and the peak memory of the process that makes it."""
    argv = [sys.executable, "-m", "benchmarks.warm", call, json.dumps(arguments), *paths]
    cost = measure(argv, cores)
    seconds, cpu_seconds = map(float, cost.output.split()[-2:])
    return replace(cost, seconds=seconds, cpu_seconds=cpu_seconds)


def command(name: str, photo: Path, cores: int = 2, **arguments) -> Cost:
    flags = [f"--{option}={value}" for option, value in arguments.items()]
    with tempfile.TemporaryDirectory() as out:
        return measure([*COMMAND, name, photo, "-o", out, *flags], cores)


def middle(costs) -> Cost:
    ordered = sorted(costs, key=lambda cost: cost.seconds)
    return ordered[len(ordered) // 2]


def targets(settings, folder: Path) -> None:
    if not settings.peer:
        sys.exit("the targets need --peer, a folder from `python -m benchmarks.peer FOLDER`")
    repeats = settings.repeats
    small = write_photos(folder / "small", settings.photos, 4 * repeats)
    large = write_photos(folder / "12mp", settings.photos, repeats, SIZES["12mp"])
    huge = write_photos(folder / "48mp", settings.photos, 1, SIZES["48mp"])
    exact, quantized = ([settings.peer / name] * 2 * repeats for name in peer.FILES.values())
    jobs = {
        "peer, float32": lambda n: warm("peer", exact, n),
        "peer, int8": lambda n: warm("peer", quantized, n),
        "`reconstruct`, warm, 683x512, to maps": lambda n: warm("maps", small, n),
        "12 megapixels, default outputs written": lambda n: warm("files", large, n),
        "48 megapixels, default outputs written": lambda n: warm("files", huge, n),
        "the command, 683x512": lambda n: middle(
            command("reconstruct", photo, n) for photo in small[::4]
        ),
        "`sceneshape --help`": lambda n: middle(measure([*COMMAND, "--help"], n) for _ in large),
        "`import sceneshape`": lambda n: middle(
            measure([sys.executable, "-c", "import sceneshape"], n) for _ in large
        ),
    }
    heading("Job", "Cores", "Seconds", "Times the peer's", "CPU seconds", "GB")
    for cores in settings.cores:
        first = None
        for name, job in jobs.items():
            cost = job(cores)
            first = first or cost
            share = cost.seconds / first.seconds
            row(name, cores, cost.seconds, share, cost.cpu_seconds, cost.gigabytes)


def features(settings, folder: Path) -> None:
    heading("Feature", "Photo", "Python, warm: s", "CPU s", "Command: s", "CPU s", "GB")
    for size in settings.sizes:
        width, height = SIZES[size]
        [photo] = write_photos(folder / size, settings.photos, 1, (width, height))
        [sphere] = write_photos(folder / "360", settings.photos, 1, (2 * width, width))
        scene = sceneshape.reconstruct(photo)
        write_outputs(scene, folder / "own", ["coco"])
        np.save(folder / "depth.npy", 1 / scene.maps_at(*SMALL).depth)
        box = max(scene.objects, key=lambda thing: thing.score).box.clip(0, (width, height) * 2)
        given = {
            "like": ",".join(map(str, box)),
            "detections": str(folder / "own/coco.json"),
            "depth": str(folder / "depth.npy"),
        }
        cases = {  # the Python call, the command, and the arguments of both
            "default": ("maps", "reconstruct", {}),
            **{f"`--{n}`": ("maps", "reconstruct", {n: value}) for n, value in given.items()},
            **{f"output `{n}`": ("export", "reconstruct", {"outputs": n}) for n in OUTPUTS},
            "`shape`": ("shape", "shape", {}),
            "`shape`, Normalized Cuts": ("shape", "shape", {"superpixels": "ncuts"}),
        }
        for name, (call, verb, arguments) in cases.items():
            costs = warm(call, [photo], **arguments), command(verb, photo, **arguments)
            _feature_row(name, f"{width}x{height}", *costs)
        whole = command("reconstruct", sphere, projection="equirectangular")
        _feature_row("panorama, 4 views", f"{2 * width}x{width}", warm("panorama", [sphere]), whole)


def _feature_row(name: str, size: str, called: Cost, run: Cost) -> None:
    row(name, size, called.seconds, called.cpu_seconds, run.seconds, run.cpu_seconds, run.gigabytes)


def tower(settings, folder: Path) -> None:
    heading("Windows given", "Python, warm: s", "Command: s", "CPU s", "CPU ms a window", "GB")
    for bays, storeys in TOWERS:
        photo, boxes = write_tower(folder, bays, storeys)
        called = warm("maps", [photo], detections=str(boxes))
        run = command("reconstruct", photo, detections=boxes)
        each = 1000 * run.cpu_seconds / (bays * storeys)
        row(bays * storeys, called.seconds, run.seconds, run.cpu_seconds, each, run.gigabytes)


def write_tower(folder: Path, bays: int, storeys: int) -> tuple[Path, Path]:
    """A 1500x2000 photo of a grid of windows seen from below, and their COCO boxes."""
    grid = np.float32([[0, 0], [bays, 0], [bays, storeys], [0, storeys]])
    seen = np.float32([[330, 100], [1150, 260], [1400, 1850], [120, 1900]])
    to_photo = cv2.getPerspectiveTransform(grid, seen)
    pixels = np.full((2000, 1500, 3), (150, 190, 235), np.uint8)
    pixels[1800:] = 95
    cv2.fillConvexPoly(pixels, seen.astype(np.int32), (190, 175, 155))
    window = np.float32([[0.2, 0.2], [0.8, 0.2], [0.8, 0.8], [0.2, 0.8]])
    results = []
    for cell in np.ndindex(bays, storeys):
        [corners] = cv2.perspectiveTransform((window + cell)[None], to_photo)
        cv2.fillConvexPoly(pixels, np.int32(16 * (corners - 0.5)), (40, 50, 65), cv2.LINE_AA, 4)
        box = [*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()]
        results.append({"image_id": "tower", "category_name": "window", "bbox": box, "score": 0.9})
    Image.fromarray(pixels).save(folder / "tower.jpg", quality=92)
    (folder / "tower.json").write_text(json.dumps(results))
    return folder / "tower.jpg", folder / "tower.json"


PARTS = {"targets": targets, "features": features, "tower": tower}


def main() -> None:
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--peer", type=Path, help="a folder from benchmarks.peer")
    arguments.add_argument("--cores", nargs="+", type=int, default=[1, 2], help="for the targets")
    arguments.add_argument("--repeats", type=int, default=3, help="for the targets")
    arguments.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "12mp"])
    run_parts(arguments.parse_args(), PARTS)


if __name__ == "__main__":
    main()

"""The time, memory and errors of a long walk: ``python -m benchmarks.walk FOLDER``.

The photos are rendered along one side of a street, with errors in their GPS, and enlarged.
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.footprints import stated
from sceneshape.core.camera import Camera
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town

CAMERA = Camera.from_angles(1024, 768, 740, 14)
STEP = 1.5  # metres


def write_walk(folder: Path, places: np.ndarray, width: int) -> None:
    (folder / "photos").mkdir(parents=True)
    town = draw_town(5, district="old town", layout="corridor", yaw_deg=0, outskirts=0)
    rng, rows = np.random.default_rng(0), [("photo", "latitude", "longitude")]
    for number, place in enumerate(places):
        pixels = render_town(town, CAMERA, tuple(place), rng.uniform(25, 70), 1.6, bare=True).pixels
        photo = Image.fromarray(pixels).resize((width, width * 3 // 4))
        photo.save(folder / "photos" / f"{number:02}.jpg", quality=92)
        fix = stated(rng, place, 0)
        rows.append((f"{number:02}.jpg", fix.latitude, fix.longitude))
    with (folder / "photos.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def main(folder: Path, photos: int, width: int) -> None:
    places = np.column_stack([np.sin(np.arange(photos)) - 2, STEP * np.arange(photos)])
    if not folder.exists():
        write_walk(folder, places, width)
    command = ["reconstruct", "photos", "--together", "--metadata", "photos.csv"]
    subprocess.run([sys.executable, "-m", "sceneshape", *command], cwd=folder, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 1e6:.1f} GB")

    scenes = [json.loads(path.read_bytes()) for path in sorted(folder.glob("out/*/scene.json"))]
    joined = [not any("not connect" in text for text in own["warnings"]) for own in scenes]
    cameras = [own["camera"] for own, kept in zip(scenes, joined, strict=True) if kept]
    found = np.array([camera["world_from_camera"] for camera in cameras])[:, :2, 3] @ (1, 1j)
    true = places[joined] @ (1, 1j)
    slope, offset = np.polyfit(found, true, 1)
    focal = np.median([camera["focal"] for camera in cameras]) / width * CAMERA.width
    print(f"{sum(joined)} joined, at most {abs(slope * found + offset - true).max():.2f} m off")
    source, sigma = cameras[0]["scale_source"], cameras[0]["scale_sigma"]
    print(f"scale {1 / abs(slope):.3f} ± {sigma:.3f} ({source}), focal {focal / CAMERA.focal:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the photos that it makes, and the results")
    parser.add_argument("--photos", type=int, default=50)
    parser.add_argument("--width", type=int, default=4000)
    main(**vars(parser.parse_args()))

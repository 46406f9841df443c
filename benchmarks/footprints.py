"""The join with footprints: its errors on rendered towns, and its time on a city.

python -m benchmarks.footprints towns FOLDER [--towns 10]
python -m benchmarks.footprints city FOLDER [--photos 1000] [--footprints 100000]
"""

import argparse
import csv
import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import shapely
from PIL import Image

import sceneshape
from sceneshape.core.camera import Camera
from sceneshape.core.place import Place
from sceneshape.derived.sightings import sighting_of
from sceneshape.exports import write_files
from sceneshape.exports.sightings import sighting_file
from sceneshape.survey.files import survey_files
from sceneshape.survey.footprints import FootprintFile
from sceneshape.survey.join import join_survey
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town

CRS, ORIGIN = "EPSG:32633", np.array([500_000.0, 5_800_000.0])  # where the grid's north is true
TO_DEGREES = pyproj.Transformer.from_crs(CRS, "EPSG:4326", always_xy=True).transform
GPS_SIGMA, COMPASS_SIGMA_DEG = 4.0, 8.0
DISTRICTS = ("old town", "suburb", "boulevard", "estate", "village")
PHOTOS_EACH, IN_VIEW = 4, 0.02  # for each town; the share of a photo that a building must fill
Z_90 = 1.645


def photographs(seed: int):
    """A town, and renders of it with their true position and heading."""
    rng = np.random.default_rng(seed)
    town = draw_town(seed, district=DISTRICTS[seed % len(DISTRICTS)], layout="corridor", yaw_deg=0)
    renders = []
    for number in range(PHOTOS_EACH):
        camera = Camera.from_angles(800, 600, rng.uniform(450, 700), rng.uniform(5, 18))
        position = np.array([rng.uniform(-1.5, 1.5), rng.uniform(0, 25)])
        heading = rng.uniform(0, 70) * (-1) ** number
        render = render_town(town, camera, tuple(position), heading, rng.uniform(1.5, 2.2))
        renders.append((render, position, heading))
    return town, renders


def stated(rng, position, heading: float) -> Place:
    longitude, latitude = TO_DEGREES(*ORIGIN + position + rng.normal(0, GPS_SIGMA, 2))
    return Place(latitude, longitude, (heading + rng.normal(0, COMPASS_SIGMA_DEG)) % 360)


def write_footprints(path: Path, shapes) -> None:
    shapes = shapely.to_wkb(shapely.transform(shapes, lambda xy: xy + ORIGIN))
    ids = [np.arange(len(shapes))]
    pyogrio.raw.write(path, shapes, ids, ["id"], crs=CRS, geometry_type="Unknown")


def write_towns(folder: Path, count: int) -> None:
    (folder / "photos").mkdir(parents=True)
    rng, shapes, rows, truth = np.random.default_rng(0), [], [], {"cameras": {}, "buildings": []}
    for seed in range(count):
        (town, renders), shift = photographs(seed), np.array([0, 2000.0 * seed])
        shares = np.zeros(len(town.buildings) + 1)
        for number, (render, position, heading) in enumerate(renders):
            name, place = f"{seed:02}-{number}.jpg", stated(rng, position + shift, heading)
            Image.fromarray(render.pixels).save(folder / "photos" / name, quality=92)
            rows.append([name, place.latitude, place.longitude, place.heading_deg])
            rows[-1].append(render.scene.camera.fov_deg)
            truth["cameras"][name] = [*(position + shift), heading]
            numbers = render.building_map
            uncut = numbers[numbers != numbers[0]]  # where the frame does not cut off its top
            shares = np.maximum(shares, np.bincount(uncut, minlength=len(shares)) / numbers.size)
        for building, share in zip(town.buildings, shares[1:], strict=True):
            shapes.append(shapely.transform(building.footprint, lambda xy, by=shift: xy + by))
            truth["buildings"].append([building.height_m, building.storeys, share > IN_VIEW])
    write_footprints(folder / "footprints.gpkg", shapes)
    with (folder / "photos.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("photo", "latitude", "longitude", "heading", "fov"), *rows])
    (folder / "truth.json").write_text(json.dumps(truth, default=float))


def figures(truth: dict, buildings: dict, cameras: dict) -> dict[str, float]:
    """The errors are of all usable rows, and `found` is of the buildings whose top is seen."""
    heights, storeys, in_view = np.array(truth["buildings"]).T
    usable = np.array(buildings["usable"])
    ids, height, sigma, counted = (
        np.array(buildings[name])[usable].astype(float)
        for name in ("id", "height_m", "height_sigma_m", "storeys")
    )
    errors = abs(height - heights[ids := ids.astype(int)])
    joined = np.array(cameras["joined"])
    true = np.array([truth["cameras"][name] for name in cameras["photo"]])[joined]
    x, y, heading = (
        np.array(cameras[name])[joined].astype(float)
        for name in ("longitude", "latitude", "heading_deg")
    )
    apart = np.column_stack(TO_DEGREES(x, y, direction="INVERSE")) - ORIGIN - true[:, :2]
    return {
        "in view": in_view.sum(),
        "usable rows": len(ids),
        "found": in_view[ids].sum() / in_view.sum(),
        "median_height_error_m": np.median(errors),
        "storeys_within_1": np.mean(abs(counted - storeys[ids]) <= 1),
        "height_held": np.mean(errors <= Z_90 * sigma),
        "median_height_sigma_m": np.median(sigma),
        "photos joined": joined.mean(),
        "median position error, m": np.median(np.hypot(*apart.T)),
        "median heading error, °": np.median(abs((heading - true[:, 2] + 180) % 360 - 180)),
    }


def towns(folder: Path, towns: int, **_) -> None:
    if not folder.exists():
        write_towns(folder, towns)
    files = {"footprints": folder / "footprints.gpkg", "metadata": folder / "photos.csv"}
    survey = sceneshape.run_survey(folder / "photos", folder / "out", **files)
    truth = json.loads((folder / "truth.json").read_text())
    for name, value in figures(truth, survey.buildings, survey.cameras).items():
        print(f"{name:28} {value:.2f}")


def city(folder: Path, photos: int, footprints: int, **_) -> None:
    """Copies of a few towns on a grid, with the true scenes of their renders as the photos."""
    rng, made = np.random.default_rng(0), [photographs(seed) for seed in range(len(DISTRICTS))]
    seen = [[(sighting_of(each.scene), *pose) for each, *pose in renders] for _, renders in made]
    shapes, jobs, tiles = [], [], 0
    while len(shapes) < footprints:
        town, shift = made[tiles % len(made)][0], np.multiply(divmod(tiles, 60), (150, 200))
        lining = [building.footprint for building in town.buildings[: len(town.plots)]]
        shapes += list(shapely.transform(lining, lambda xy, by=shift: xy + by))
        for sighting, position, heading in seen[tiles % len(made)][: photos - len(jobs)]:
            placed = replace(sighting, place=stated(rng, position + shift, heading))
            write_files(sighting_file(placed), folder / str(len(jobs)))
            jobs.append((str(len(jobs)), [folder / str(len(jobs))]))
        tiles += 1
    write_footprints(folder / "footprints.gpkg", shapes[:footprints])
    for label in ("first run", "again"):
        began = time.process_time()
        join = join_survey(jobs, FootprintFile(folder / "footprints.gpkg"), folder / "cache", "")
        joined = time.process_time()
        write_files(survey_files(join), folder)
        seconds = f"join {joined - began:.1f} s, files {time.process_time() - joined:.1f} s of CPU"
        print(f"{label}: {len(jobs)} photos, {len(join.buildings)} buildings: {seconds}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["towns", "city"])
    parser.add_argument("folder", type=Path, help="for the inputs that it makes, and the results")
    for option, default in (("--towns", 10), ("--photos", 1000), ("--footprints", 100_000)):
        parser.add_argument(option, type=int, default=default)
    arguments = parser.parse_args()
    {"towns": towns, "city": city}[arguments.part](**vars(arguments))

"""Curves, slopes, error bars and stability: ``python -m benchmarks.geometry DATA``.

Rendered streets have fresh seeds and go through the real detector. The real photos are those of
``DATA/facades``. A true wall is compared with the surface that covers most of it, so one that was
missed counts against its neighbour. A reported wall is compared with all that it covers.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import sceneshape
from benchmarks.scoring import Perceived, parser
from benchmarks.timing import heading, row
from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.evaluation.folders import Truth, scored_photos
from sceneshape.model.surface import Surface
from sceneshape.perception.percept import Region
from sceneshape.scene import Scene
from sceneshape.synthetic.street import render_street

FIRST_SEED, SIZE = 800_000, (896, 672)  # far from the seeds that anything is trained or tuned on
NINETY = 1.645  # standard deviations
LEAST_WALL = 0.01  # of the photo
CROP = 0.7  # of each side
Samples = Iterator[tuple[str, float]]


def degrees(a: Array, b: Array) -> Array:
    """The angles between unit vectors; 90 where one is missing."""
    return np.nan_to_num(np.degrees(np.arccos(np.clip((a * b).sum(axis=-1), -1, 1))), nan=90)


def covering(scene: Scene, mask: Array) -> tuple[Surface, Array] | None:
    """The wall that covers most of a mask, and the part of the mask that it covers."""
    owners = scene.maps.owner[mask]
    index = np.bincount(owners + 1).argmax() - 1
    part = scene.parts[index] if index >= 0 else None
    is_wall = isinstance(part, Surface) and part.kind == "wall"
    return (part, mask & (scene.maps.owner == index)) if is_wall else None


def coverage(name: str, scene: Scene, walls: list[Array], normals: Array, focal: float) -> Samples:
    camera = scene.camera
    yield f"{name}: focal length", abs(np.log(camera.focal / focal)) <= NINETY * camera.focal_sigma

    def holds(wall: Surface, own: Array) -> bool:
        error = np.median(degrees(scene.normals[own], normals[own]))
        return error <= NINETY * wall.normal_sigma_deg

    reported: dict[int, tuple[Surface, Array]] = {}
    for wall, own in filter(None, (covering(scene, mask) for mask in walls)):
        yield f"{name}: normals of true walls", holds(wall, own)
        reported[wall.id] = wall, own | reported.get(wall.id, (wall, False))[1]
    for wall, own in reported.values():
        yield f"{name}: normals of reported walls", holds(wall, own)


def scale_coverage(name: str, scene: Scene, depth: Array, focal: float) -> Samples:
    """Of lengths across the view, which do not depend on the focal length."""
    known = np.isfinite(depth * scene.depth) & (depth > 0)
    if known.any():
        ratio = np.median(scene.depth[known] / depth[known]) * focal / scene.camera.focal
        yield f"{name}: scale", abs(np.log(ratio)) <= NINETY * scene.camera.scale_sigma


def rendered(count: int) -> Samples:
    for number in range(count):
        layout = ("bay", "tower", "crescent", "corridor", None, None)[number % 6]
        gradient = np.linspace(-15, 15, 7)[number // 6 % 7] if layout == "corridor" else None
        crest = 0 if layout == "corridor" else None
        street = render_street(
            FIRST_SEED + number, SIZE, layout=layout, gradient_percent=gradient, crest_percent=crest
        )
        scene, is_wall = sceneshape.reconstruct(street.photo), street.regions == Region.WALL
        walls = [(s, is_wall & (street.owners == s.id)) for s in street.surfaces]
        walls = [(s, mask) for s, mask in walls if mask.mean() > LEAST_WALL]
        for true, mask in walls:
            found = covering(scene, mask)
            kind = "flat" if true.shape == "flat" else "curved"
            yield f"{kind} walls with the right shape", bool(found and found[0].shape == true.shape)
            if kind == "curved":
                error = degrees(scene.normals[mask], street.normals[mask]).mean()
                yield "curved walls, degrees", error
                given = Perceived.of(street.photo).scene(focal_px=street.camera.focal)
                error = degrees(given.normals[mask], street.normals[mask]).mean()
                yield "curved walls, focal length given, degrees", error
        if gradient is not None:
            ground = next((s for s in scene.surfaces if s.kind == "ground"), None)
            error = abs((ground.gradient_percent if ground else 0) - gradient)
            yield "gradient, points", error
            yield "gradients within 2 points", error <= 2
        name, focal = "90% intervals that hold, rendered", street.camera.focal
        yield from coverage(name, scene, [mask for _, mask in walls], street.normals, focal)
        yield from scale_coverage(name, scene, np.where(is_wall, street.depth, 0), focal)


def real(path: Path) -> Samples:
    truth, seen = Truth(path).notes, Perceived.of(path)
    scene, pixels, focal = seen.scene(), seen.photo.pixels, truth["K"][0][0]
    regions = np.asarray(Image.open(path.with_suffix(".regions.png")))
    depth = np.asarray(Image.open(path.with_suffix(".depth.png"))) * truth["depth_unit"]
    walls = [
        regions == int(k) for k, region in truth["regions"].items() if region["kind"] == "wall"
    ]
    walls = sorted((mask for mask in walls if mask.mean() > LEAST_WALL), key=lambda m: -m.sum())
    name = "90% intervals that hold, real"
    yield from coverage(name, scene, walls, Truth(path).normals, focal)
    if truth["metric"]:
        yield from scale_coverage(name, scene, depth, focal)

    yield from saved_again(scene, regions > 0)
    yield from corner_crops(pixels, focal)
    mirrored = sceneshape.reconstruct(pixels[:, ::-1].copy()).normals[:, ::-1] * (-1, 1, 1)
    yield "mirrored photo, degrees", np.median(degrees(mirrored, scene.normals)[regions > 0])
    if not walls:
        return
    height, width = regions.shape
    half = sceneshape.reconstruct(seen.photo.resized(width // 2, height // 2))
    yield "half size, degrees", turned(scene.normals, half.maps_at(width, height).normals, walls[0])
    margins = [round(side * (1 - CROP) / 2) for side in regions.shape]
    middle = tuple(slice(margin, -margin) for margin in margins)
    crop, given = Perceived.of(pixels[middle].copy()), seen.scene(focal_px=focal)
    if walls[0][middle].mean() > LEAST_WALL:
        normals = crop.scene(focal_px=focal).normals
        yield (
            "crop, focal length given, degrees",
            turned(given.normals[middle], normals, walls[0][middle]),
        )
        if (free := crop.scene()).camera.focal_source == "estimated":
            error = turned(scene.normals[middle], free.normals, walls[0][middle])
            yield "crop, focal length estimated, degrees", error
    yield from lengths(seen, given, truth, np.where(walls[0], depth, 0))


def corner_crops(pixels: Array, focal: float) -> Samples:
    height, width = (round(CROP * side) for side in pixels.shape[:2])
    for part in (pixels[:height, :width], pixels[-height:, -width:]):
        camera = sceneshape.reconstruct(part.copy()).camera
        error = abs(np.log(camera.focal / focal))
        yield "corner crop: focal length, percent", 100 * error
        yield "corner crop: 90% intervals that hold", error < NINETY * camera.focal_sigma


def saved_again(scene: Scene, known: Array) -> Samples:
    """Whether a copy at JPEG quality 80 changes the result, where there is truth."""
    Image.fromarray(scene.photo.pixels).save(stream := io.BytesIO(), "JPEG", quality=80)
    again = sceneshape.reconstruct(Image.open(stream))
    angles = degrees(again.normals, scene.normals)[known]
    yield "saved again: normals move 2 degrees, by their mean", angles.mean() > 2
    yield "saved again: normals move 2 degrees, by their median", np.median(angles) > 2
    yield (
        "saved again: depth moves 5%",
        np.nanmedian(abs(again.depth / scene.depth - 1)[known]) > 0.05,
    )
    counts = []
    for each in (scene, again):
        number = np.bincount(each.building_numbers(each.maps)[known], minlength=2)[1:].argmax()
        counts.append([building.storeys for building in each.buildings if building.id == number])
    yield "saved again: storeys change", counts[0] != counts[1]


def turned(a: Array, b: Array, wall: Array) -> float:
    """The angle between one wall's typical normals in two maps."""
    return float(degrees(*(unit(np.nanmedian(normals[wall], axis=0)) for normals in (a, b))))


def lengths(seen: Perceived, scene: Scene, truth: dict, depth: Array) -> Samples:
    """Errors of long lengths on one true wall, with the focal length and one such length given."""
    rows, columns = np.nonzero((depth > 0) & (scene.evidence != Evidence.NONE))
    points = np.c_[columns, rows, np.ones(len(rows))] @ np.linalg.inv(truth["K"]).T
    points *= depth[rows, columns, None]
    pairs = np.random.default_rng(0).integers(len(rows), size=(100, 2))
    metres = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
    long = metres > np.quantile(metres, 0.75)
    ends, metres = np.c_[columns, rows][pairs[long]] + 0.5, metres[long]
    scene = seen.scene(focal_px=truth["K"][0][0], reference=(*ends[0].ravel(), metres[0]))
    errors = [
        abs(scene.measure(*e).metres / m - 1) for e, m in zip(ends[1:], metres[1:], strict=True)
    ]
    yield "lengths beside a reference, percent", 100 * np.median(errors)
    yield "lengths beside a reference, within 3%", np.mean(np.less(errors, 0.03))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--streets", type=int, default=84)
    arguments = options.parse_args()
    samples = defaultdict(list)
    photos = scored_photos(arguments.data / "facades")
    for source in (rendered(arguments.streets), *(real(path) for path in photos)):
        for name, value in source:
            samples[name].append(float(value))
    heading("Figure", "Cases", "Mean", "Median")
    for name, values in sorted(samples.items()):
        row(name, len(values), float(np.mean(values)), float(np.median(values)))


if __name__ == "__main__":
    main()

"""Training examples from folders: COCO boxes, region labels, or cars with 3D boxes."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import CAR_PARTS, CAR_POSES, ON_WALLS, Detections
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo, read_photo
from sceneshape.core.sizes import HEIGHTS
from sceneshape.inputs.coco import ANNOTATIONS, Coco, CocoImage, read_coco
from sceneshape.inputs.files import parse_json, reading
from sceneshape.perception import heads
from sceneshape.perception.perceive import moved
from sceneshape.perception.percept import Region
from sceneshape.training.examples import (
    ANYTHING,
    BUILDING,
    EXAMPLE_SUFFIX,
    HOSTS,
    Example,
    any_of,
    as_corners,
    draw,
    resampled,
)
from sceneshape.training.region_labels import LABELS_SUFFIX, region_example

LONG_SIDE = 1100  # larger photos are shrunk to this
HELD_OUT = 4  # one photo in so many
REGION_CLASSES = {
    "sky": Region.SKY,
    "ground": Region.GROUND,
    "wall": Region.WALL,
    "roof": Region.ROOF,
    "vegetation": Region.VEGETATION,
    "fence": Region.FENCE,
    "vehicle": Region.THING,
}
DRAWN_WEIGHT = 2.5  # of a photo with such polygons
# A shape in the unit box that the object nearly always covers: a torso, a car's body.
CORES = {
    "person": np.array([[0.5, 0.06], [0.68, 0.3], [0.62, 0.65], [0.38, 0.65], [0.32, 0.3]]),
    "car": np.array(
        [[0.35, 0.15], [0.65, 0.15], [0.88, 0.5], [0.85, 0.75], [0.15, 0.75], [0.12, 0.5]]
    ),
}


def is_held_out(photo_name: str) -> bool:
    """Whether `train_detector(hold_out=True)` leaves this photo of a COCO folder to the labeler."""
    return zlib.crc32(photo_name.encode()) % HELD_OUT == 0


def validation_names(folder: Path) -> set[str]:
    """The photos that the folder's `validation.txt` lists, one a line."""
    path = folder / "validation.txt"
    with reading(path):
        lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    return {Path(line.strip()).name for line in lines}


def read_folder(folder: Path, hold_out: bool = False) -> list[Example]:
    """A folder's training examples, without those of its `validation.txt`."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    left_out = validation_names(folder)

    def wanted(name: str) -> bool:
        return name not in left_out and not (hold_out and is_held_out(name))

    if (folder / ANNOTATIONS).exists():
        images = read_coco(folder / ANNOTATIONS).images
        examples = [_boxed_example(folder / i.name, i) for i in images if wanted(Path(i.name).name)]
    elif paths := sorted(folder.glob(f"*{EXAMPLE_SUFFIX}")):
        examples = [e for e in map(Example.load, paths) if wanted(e.name)]
    else:
        examples = list(_paired_examples(folder, left_out))
    if not examples:
        kinds = f"{ANNOTATIONS}, or ID.jpg with ID{LABELS_SUFFIX} or ID.json"
        raise InputError(f"{folder}: no training photos; it needs {kinds}")
    return examples


def _paired_examples(folder: Path, left_out: set[str]) -> Iterator[Example]:
    for path in sorted(folder.glob("*.jpg")):
        if path.name in left_out:
            continue
        if path.with_suffix(LABELS_SUFFIX).exists():
            yield region_example(path, _photo(path).reduced(LONG_SIDE))
        elif path.with_suffix(".json").exists():
            yield _posed_example(path)


def _photo(path: Path) -> Photo:
    return read_photo(path, projection="perspective")


def _boxed_example(path: Path, image: CocoImage) -> Example:
    photo = _photo(path)
    pixels = photo.reduced(LONG_SIDE)
    scale = pixels.shape[1] / (image.size or photo.size)[0]
    objects = image.detections(*photo.size)
    objects = moved(objects, pixels.shape[1] / photo.size[0])
    crowds = moved(image.crowds, scale)
    outlines = [[ring * scale for ring in rings] for rings in image.outlines + image.crowd_outlines]
    for row, rings in enumerate(outlines[: len(objects)]):
        if objects.classes[row] in ON_WALLS and [len(ring) for ring in rings] == [4]:
            objects.parts[row] = heads.parts_from_corners(as_corners(rings[0])[None])[0]
            objects.poses[row] = 0

    regions = np.full(pixels.shape[:2], ANYTHING, np.uint16)
    everything = objects + crowds
    flat = np.isin(objects.classes, ON_WALLS)
    hidden = any_of(Region.VEGETATION, Region.CAR, Region.PERSON)  # hidden parts are boxed too
    regions[draw(regions.shape, list(objects.parts[flat]))] = BUILDING | hidden
    example = Example(path.name, pixels, objects, crowds, image.labelled, regions)
    _mark_standing(example, image.labelled)
    if "tree" in image.labelled and any(image.crowd_outlines):  # all vegetation is outlined
        regions[regions != HOSTS["tree"]] &= ANYTHING ^ HOSTS["tree"]
    for name in ("tree", "car", "person"):
        own = [r for i in np.flatnonzero(everything.classes == name) for r in outlines[i]]
        regions[draw(regions.shape, own)] = HOSTS[name]
    return example


def _mark_standing(example: Example, names: Sequence[str]) -> None:
    """Narrow the regions by the boxes of cars and people, where those are complete."""
    regions, objects, everything = (
        example.regions,
        example.objects,
        example.objects + example.crowds,
    )
    for name in set(names) & set(CORES):
        boxed = draw(regions.shape, list(_outlines(everything[everything.classes == name])))
        others = regions & (ANYTHING ^ HOSTS[name])
        regions[:] = np.where(boxed, regions | HOSTS[name], np.where(others, others, regions))
    for name in (name for name in ("car", "person") if name in names):
        own = objects[objects.classes == name]
        cores = own.boxes[:, None, :2] + CORES[name] * own.sizes[:, None]
        regions[draw(regions.shape, list(cores))] = HOSTS[name]


def _outlines(found: Detections) -> Array:
    return found.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def _posed_example(path: Path) -> Example:
    """A photo with KITTI's labels: see docs/training.md."""
    pixels = _photo(path).pixels
    with reading(truth := path.with_suffix(".json")):
        labels = parse_json(truth.read_bytes())
        try:
            intrinsics, rows = np.array(labels["K"]), labels["objects"]
            objects = Detections.from_boxes([r["class"] for r in rows], [r["box"] for r in rows])
            for index, row in enumerate(rows):
                corners = _car_corners(row["location"], row["size"], row["rotation_y"])
                if row["class"] == "car" and corners[:, 2].min() > 1:
                    seen = corners @ intrinsics.T
                    objects.parts[index] = seen[:, :2] / seen[:, 2:]
                    turns = row["alpha"] / (2 * np.pi) + 1 / 4
                    objects.poses[index] = round(turns * CAR_POSES) % CAR_POSES
        except (KeyError, TypeError) as error:
            raise InputError(f"not a file of 3D car labels: {error} is missing or wrong") from error
    ignored, names = labels.get("ignore", []), tuple(CORES)
    crowds = Detections.from_boxes(np.repeat(names, len(ignored)), ignored * len(names))
    regions = np.full(pixels.shape[:2], ANYTHING, np.uint16)
    example = Example(path.name, pixels, objects, crowds, names, regions, focal=intrinsics[0, 0])
    _mark_standing(example, names)
    return example


def _car_corners(foot: Array, size: Array, turn: float) -> Array:
    cos, sin = np.cos(turn), np.sin(turn)
    forward_left_up = np.array([[cos, 0, -sin], [sin, 0, cos], [0, -1, 0]])
    return np.asarray(foot + (CAR_PARTS * size[::-1]) @ forward_left_up)


def with_labels(example: Example, labels: Coco) -> Example:
    """The example with another file's boxes, for the classes that it does not label itself.

    Polygons of the classes in `REGION_CLASSES` are regions, and overrule the example's own.
    """
    image = labels.find(example.name)
    if image is None:
        return example
    names = [name for name in image.labelled if name not in (*example.labelled, *REGION_CLASSES)]
    scale = example.pixels.shape[1] / image.size[0] if image.size else 1.0
    objects, crowds = (
        moved(found[np.isin(found.classes, names)], scale)
        for found in (image.objects, image.crowds)
    )
    # Where regions show the cars, a car that the boxes miss is no counter-example.
    drawn = [name for name in names if (example.regions == HOSTS.get(name, 0)).any()]
    complete = tuple(name for name in names if name not in drawn)
    example = replace(
        example,
        objects=example.objects + objects,
        crowds=example.crowds + crowds,
        labelled=example.labelled + complete,
        regions=example.regions.copy(),
    )
    _mark_standing(example, complete)
    for name, rings in zip(image.objects.classes, image.outlines, strict=True):
        if name in REGION_CLASSES:
            inside = draw(example.regions.shape, [ring * scale for ring in rings])
            example.regions[inside] = any_of(REGION_CLASSES[name])
            example = replace(example, weight=DRAWN_WEIGHT)
    return example


def with_shops(example: Example) -> Example:
    """The example whose ignored windows are shop fronts, which count as windows.

    Those lower than the typical window are signs, and stay ignored.
    """
    crowds, windows = example.crowds, example.objects[example.objects.classes == "window"]
    if not len(windows):
        return example
    shops = (crowds.classes == "window") & (crowds.sizes[:, 1] >= np.median(windows.sizes[:, 1]))
    return replace(example, objects=example.objects + crowds[shops], crowds=crowds[~shops])


def as_rectified(example: Example) -> Example:
    """The example of a facade seen square on, whose boxes are therefore its windows' corners."""
    poses = np.where(np.isin(example.objects.classes, ON_WALLS), 0, example.objects.poses)
    example = replace(example, objects=replace(example.objects, poses=poses), rectified=True)
    flat, inside = example.objects[poses == 0], np.zeros(example.regions.shape, bool)
    if not len(flat):
        return example
    span = np.r_[flat.boxes[:, :2].min(axis=0), flat.boxes[:, 2:].max(axis=0)].astype(int)
    inside[span[1] : span[3], span[0] : span[2]] = True
    if example.faces is not None:  # the wall with most of the windows
        faces = resampled(example.faces, inside.shape[::-1])
        inside = faces == np.bincount(faces[inside]).argmax()
    inside, size = inside[::4, ::4], np.log(HEIGHTS["window"].metres / np.median(flat.sizes[:, 1]))
    return replace(
        example,
        normals=inside[..., None] * np.array([0, 0, -1], np.float32),
        pixel_size=np.where(inside, size, np.nan).astype(np.float32),
    )

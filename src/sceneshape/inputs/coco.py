"""COCO files: annotations, and the bare lists of results that detectors write."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.decoding import PHOTO_SUFFIXES, TURNS
from sceneshape.core.detections import Detections, class_name
from sceneshape.core.errors import InputError
from sceneshape.inputs.files import (
    folded,
    parse_json,
    read_limited,
    reading,
    require_proportions,
    same_proportions,
)

ANNOTATIONS = "annotations.json"  # a COCO folder's file
MOST_MEGABYTES = 1000
NO_CATEGORIES = 'it names no classes: add "categories", such as [{"id": 1, "name": "window"}]'


@dataclass(frozen=True, eq=False)
class CocoImage:
    """One photo's boxes."""

    name: str  # its file name as listed, or else its id
    size: tuple[float, float] | None  # width and height, where they are listed
    objects: Detections
    outlines: tuple[tuple[Array, ...], ...]  # each object's polygons (n, 2)
    crowds: Detections  # `iscrowd`: areas that hold neither examples nor counter-examples
    crowd_outlines: tuple[tuple[Array, ...], ...]
    labelled: tuple[str, ...]  # the classes that are boxed throughout; by default, all

    def detections(self, width: int, height: int, orientation: int = 1) -> Detections:
        """The objects in an upright photo of this size, which may be a resized copy.

        If the listed size is that before the photo's EXIF `orientation`, so may the boxes be. They
        are taken as upright, which is how labelling tools show a photo, unless they fit only so.
        """
        size, boxes = self.size or (width, height), self.objects.boxes
        transposed, flip = TURNS.get(orientation, (False, None))
        if transposed and not same_proportions(size, (width, height)):
            size, stored = size[::-1], boxes[:, [1, 0, 3, 2]]
            if (stored[:, 2:] > np.add(size, 1)).sum() < (boxes[:, 2:] > np.add(size, 1)).sum():
                mirrored = np.tile([flip in (1, -1), flip in (0, -1)], 2)
                boxes = np.where(mirrored, np.tile(size, 2) - stored[:, [2, 3, 0, 1]], stored)
        require_proportions(f'the COCO image "{self.name}"', size, (width, height))
        boxes = boxes * np.tile(np.divide((width, height), size), 2)
        inside = boxes.clip(0, (width, height) * 2)
        for box in self.objects.boxes[(inside[:, 2:] <= inside[:, :2]).any(axis=1)]:
            bbox = ", ".join(f"{value:g}" for value in (*box[:2], *(box[2:] - box[:2])))
            raise InputError(f'the box [{bbox}] of "{self.name}" lies outside the photo')
        return Detections.from_boxes(self.objects.classes, inside, self.objects.scores)


@dataclass(frozen=True, eq=False)
class Coco:
    path: Path
    images: tuple[CocoImage, ...]
    classes: tuple[str, ...]
    lists_images: bool  # a bare list of results says nothing of a photo with no detections
    warnings: tuple[str, ...] = ()

    @cached_property
    def _by_key(self) -> dict[str, list[CocoImage]]:
        found = defaultdict(list)
        for image in self.images:
            found[_key(image.name)].append(image)
        return found

    def find(self, photo: Path | str) -> CocoImage | None:
        """The entry for a photo: by its path's ending, else by its name, else by its stem."""
        parts = _path(str(photo)).parts[::-1]

        def agreement(image: CocoImage) -> int:
            pairs = zip(_path(image.name).parts[::-1], parts, strict=False)
            return [*(a == b for a, b in pairs), False].index(False)

        ranked = sorted(self._by_key.get(_key(str(photo)), []), key=agreement, reverse=True)
        if len(ranked) > 1 and agreement(ranked[0]) == agreement(ranked[1]):
            names = f'"{ranked[0].name}" and "{ranked[1].name}"'
            raise InputError(f"{self.path}: both {names} could be {photo}")
        if ranked and agreement(ranked[0]):  # by its name alone, unless that is another photo's
            listed = (folder / ranked[0].name for folder in Path(photo).absolute().parents)
            there = [path for path in listed if path.is_file()]
            if there and Path(photo).is_file() and not any(p.samefile(photo) for p in there):
                return None
        return ranked[0] if ranked else None

    def detections_for(
        self, photo: Path | str | None, width: int, height: int, orientation: int = 1
    ) -> Detections:
        """A photo's detections. A photo without a name takes those of the file's only image."""
        if photo is None and len(self.images) > 1:
            raise InputError(f"{self.path}: has {len(self.images)} images; give the photo's path")
        image = next(iter(self.images), None) if photo is None else self.find(photo)
        if image is None and self.lists_images:
            raise InputError(f"{self.path}: lists no image {Path(photo or '').name}")
        with reading(self.path):
            return image.detections(width, height, orientation) if image else Detections.empty()

    def unmatched(self, photos: Iterable[Path]) -> list[str]:
        """The names of the file's images that are none of these photos."""
        matched = {self.find(photo) for photo in photos}
        return [image.name for image in self.images if image not in matched]


def read_detections(
    path: Path, photo: Path | str | None, size: tuple[int, int], orientation: int = 1
) -> Detections:
    """One photo's detections, for its width and height. A process parses the file once."""
    folder = Path(photo).parent if photo else None
    with reading(path):
        modified = path.stat().st_mtime_ns
    index = folder if folder and (folder / ANNOTATIONS).exists() else None
    return _cached(path, index, modified).detections_for(photo, *size, orientation)


@lru_cache(maxsize=2)
def _cached(path: Path, photo_folder: Path | None, _modified: int) -> Coco:
    return read_coco(path, photo_folder)


def read_coco(path: Path, photo_folder: Path | None = None) -> Coco:
    """Read annotations or results.

    Results hold only ids. Their images and classes are named by the `annotations.json` beside
    them or in `photo_folder`. Without one, an image's id is its photo's name or stem, and a class
    is its row's ``category_name``.
    """
    with reading(path):
        content = parse_json(read_limited(path, MOST_MEGABYTES))
    if bare := isinstance(content, list):
        indexes = [folder / ANNOTATIONS for folder in (path.parent, photo_folder) if folder]
        index = next((p for p in indexes if p.is_file() and not p.samefile(path)), None)
        names: Any = {}
        if index:
            with reading(index):
                names = parse_json(read_limited(index, MOST_MEGABYTES))
        content = (names if isinstance(names, dict) else {}) | {"annotations": content}
    with reading(path):
        return _read(path, content, bare)


def _read(path: Path, content: Any, bare: bool) -> Coco:
    if not isinstance(content, dict) or "annotations" not in content:
        raise InputError('neither a list of COCO results nor an object with "annotations"')
    categories = {k: class_name(row["name"]) for k, row in _table(content, "categories", "name")}
    listed = dict(_table(content, "images", "file_name"))
    marks: dict[str, list[_Mark]] = {key: [] for key in listed}
    by_name = {_key(str(row["file_name"])): key for key, row in listed.items()}
    empty = []
    for number, row in enumerate(_rows(content, "annotations", "bbox"), start=1):
        image = str(row.get("image_id", row.get("file_name", "")))
        try:
            if listed and image not in listed:
                named = not isinstance(row.get("image_id"), int) and _key(image) in by_name
                if not named:
                    raise InputError("that image is not listed")
                image = by_name[_key(image)]
            if not image:
                raise InputError('it has no "image_id"')
            mark = _mark(row, categories)
            if all(row["bbox"][2:]):
                marks.setdefault(image, []).append(mark)
            else:
                empty.append(number)
        except InputError as error:
            raise InputError(f'annotation {number} (image "{image}"): {error}') from error

    used = (mark.name for own in marks.values() for mark in own)
    classes = tuple(dict.fromkeys([*categories.values(), *used]))
    images = [_image(listed.get(k, {"file_name": k}), own, classes) for k, own in marks.items()]
    warnings = []
    if empty:
        warnings.append(
            f"{path.name}: empty boxes are passed over: {len(empty)}, from annotation {empty[0]} on"
        )
    if not categories and any(name.startswith("category ") for name in classes):
        if not bare:
            raise InputError(NO_CATEGORIES)
        advice = f"put an {ANNOTATIONS} with their names beside it"
        warnings.append(
            f"{path.name} does not name its classes, so no size is known for them: {advice}"
        )
    return Coco(path, tuple(images), classes, bool(listed), tuple(warnings))


def _rows(content: dict[str, Any], name: str, *needed: str) -> list[dict[str, Any]]:
    rows = [] if content.get(name) is None else content[name]
    if not isinstance(rows, list):
        raise InputError(f'"{name}" is not a list')
    for number, row in enumerate(rows, start=1):
        for key in needed:
            if not isinstance(row, dict) or row.get(key) in (None, ""):
                raise InputError(f'entry {number} of "{name}" has no "{key}"')
    return rows


def _table(content: dict[str, Any], name: str, needed: str) -> list[tuple[str, dict[str, Any]]]:
    table: dict[str, dict[str, Any]] = {}
    for row in _rows(content, name, "id", needed):
        if table.setdefault(str(row["id"]), row) != row:
            raise InputError(f'two of "{name}" have the id {row["id"]}')
    return list(table.items())


@dataclass(frozen=True)
class _Mark:
    name: str
    box: tuple[float, float, float, float]
    score: float
    crowd: bool
    outline: tuple[Array, ...]


def _mark(row: dict[str, Any], categories: dict[str, str]) -> _Mark:
    bbox, score, category = row["bbox"], row.get("score", 1.0), row.get("category_id")
    if not _are_numbers(bbox) or len(bbox) != 4 or min(bbox[2:]) < 0:
        raise InputError(f"the bbox {bbox} is not [x, y, width, height] with sides above 0")
    if not _are_numbers([score]) or not 0 <= score <= 1:
        raise InputError(f"the score {score} is not a number from 0 to 1")
    if row.get("category_name"):
        name = class_name(row["category_name"])
    elif str(category) in categories:
        name = categories[str(category)]
    elif isinstance(category, str):
        name = class_name(category)
    elif category is None:
        raise InputError('it has no class: give it a "category_id" or a "category_name"')
    elif categories:
        raise InputError(f"the category {category} is not listed")
    else:
        name = f"category {category}"
    rings = row.get("segmentation")
    rings = rings if isinstance(rings, list) else []  # run-length masks are not needed
    outline = [r for r in rings if _are_numbers(r) and len(r) >= 6 and len(r) % 2 == 0]
    x, y, width, height = bbox
    polygons = tuple(np.array(ring, float).reshape(-1, 2) for ring in outline)
    return _Mark(name, (x, y, x + width, y + height), score, bool(row.get("iscrowd")), polygons)


def _image(row: dict[str, Any], marks: list[_Mark], classes: tuple[str, ...]) -> CocoImage:
    def boxes(crowd: bool) -> tuple[Detections, tuple[tuple[Array, ...], ...]]:
        own = [mark for mark in marks if mark.crowd == crowd]
        columns = [m.name for m in own], [m.box for m in own], [m.score for m in own]
        return Detections.from_boxes(*columns), tuple(mark.outline for mark in own)

    sides: Any = [row.get("width"), row.get("height")]
    size = (sides[0], sides[1]) if _are_numbers(sides) and min(sides) > 0 else None
    labelled = row.get("labelled", classes)
    if not isinstance(labelled, list | tuple):
        raise InputError(f'"labelled" of "{row["file_name"]}" is not a list of classes')
    names = tuple(map(class_name, labelled))
    return CocoImage(str(row["file_name"]), size, *boxes(False), *boxes(True), names)


def _are_numbers(values: Any) -> bool:
    return isinstance(values, list) and all(
        type(value) in (int, float) and math.isfinite(value) for value in values
    )


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


def _key(name: str) -> str:
    """What a photo's path, name, stem and id (257 for 000257.jpg) have in common."""
    path = _path(folded(name))
    return (path.stem if path.suffix in PHOTO_SUFFIXES else path.name).lstrip("0")

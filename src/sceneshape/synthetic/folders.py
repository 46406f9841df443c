"""Rendered streets as a data set: photos with normals, depth, labels, cameras and COCO boxes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sceneshape.core.detections import CLASSES
from sceneshape.exports.images import jpeg, png
from sceneshape.perception.percept import Region
from sceneshape.synthetic.truth import RenderedStreet

QUALITY = 95  # of the JPEG files
DEPTH_UNIT = 0.004  # metres for each step of the 16-bit depth image
CLEAR_SHARE, CLEAR_PIXELS = 0.5, 4.0  # an object less visible or narrower is marked as ignored
# The street sets' label of each `Region`: sky, road, building, building, vegetation, car, and
# unknown for the rest.
LABELS = np.array([6, 5, 1, 1, 7, 2, 0, 0, 0, 0], np.uint8)


def street_files(streets: Mapping[str, RenderedStreet]) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the files that hold streets, which are given by their stems.

    Normals and depth are those of the ground, walls and roofs, in the OpenCV frame.
    """
    images: list[dict[str, Any]] = []
    marks: list[dict[str, Any]] = []
    for stem, street in streets.items():
        yield from ((f"{stem}.{ending}", content) for ending, content in _maps(street).items())
        width, height = street.photo.size
        image = {
            "id": len(images) + 1,
            "file_name": f"{stem}.jpg",
            "width": width,
            "height": height,
        }
        images.append(image | {"labelled": CLASSES})
        found = street.objects.detections
        clear = (street.objects.visible >= CLEAR_SHARE) & (found.sizes.min(axis=1) >= CLEAR_PIXELS)
        for row, box in enumerate(np.c_[found.boxes[:, :2], found.sizes].round(2).tolist()):
            if found.classes[row] not in CLASSES:
                continue
            category = CLASSES.index(found.classes[row]) + 1
            mark = {"id": len(marks) + 1, "image_id": len(images), "category_id": category}
            marks.append(
                mark | {"bbox": box, "area": box[2] * box[3], "iscrowd": int(not clear[row])}
            )
    categories = [{"id": id, "name": name} for id, name in enumerate(CLASSES, start=1)]
    coco = {"categories": categories, "images": images, "annotations": marks}
    yield "annotations.json", json.dumps(coco).encode()


def _maps(street: RenderedStreet) -> dict[str, bytes]:
    known = np.isin(street.regions, (Region.GROUND, Region.WALL, Region.ROOF))
    steps = np.rint(np.where(known, street.depth, 0) / DEPTH_UNIT)
    surfaces = [surface for surface in street.surfaces if surface.kind != "other"]
    regions = np.zeros(known.shape, np.uint8)
    for number, surface in enumerate(surfaces, start=1):
        regions[street.owners == surface.id] = number
    camera = street.camera
    record = {
        "K": camera.K.tolist(),
        "k1": camera.k1,
        "up": camera.up.tolist(),
        "depth_unit": DEPTH_UNIT,
        "metric": True,
        "regions": {
            number: {"kind": s.kind, "curved": s.shape != "flat", "normal": s.normal.tolist()}
            for number, s in enumerate(surfaces, start=1)
        },
    }
    normals = np.rint(np.where(known[..., None], street.normals + 1, 0) * 127.5).astype(np.uint8)
    return {
        "jpg": jpeg(street.pixels, QUALITY),
        "normal.png": png(normals),
        "depth.png": png(np.where(steps < 2**16, steps, 0).astype(np.uint16)),
        "labels.png": png(LABELS[street.regions]),
        "regions.png": png(regions),
        "json": json.dumps(record).encode(),
    }

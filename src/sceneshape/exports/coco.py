"""``coco.json``: the accepted objects, to correct in a labelling tool or to train on."""

import numpy as np
import shapely

from sceneshape.core.detections import CLASSES
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.scene_json import Record, json_lines
from sceneshape.model.view import SceneObject

LABELLED = 2  # COCO's flag for a keypoint that is given
DECIMALS = 2


def coco_files(scene: Reconstruction) -> Files:
    width, height = scene.photo.size
    accepted = {index: thing for index, thing in enumerate(scene.objects) if thing.accepted}
    classes = list(dict.fromkeys([*CLASSES, *(thing.class_name for thing in accepted.values())]))
    keypoints = [f"part-{number}" for number in range(8)]
    record = {
        "info": {"description": "Model-labelled by sceneshape"},
        "licenses": [],
        "images": [{"id": 1, "file_name": scene.photo.name, "width": width, "height": height}],
        "categories": [
            {"id": index + 1, "name": name, "keypoints": keypoints, "skeleton": []}
            for index, name in enumerate(classes)
        ],
        "annotations": [
            {"id": index + 1, "image_id": 1, "category_id": classes.index(thing.class_name) + 1}
            | _annotation(thing)
            for index, thing in accepted.items()
        ],
    }
    return {"coco.json": json_lines(record)}


def _annotation(thing: SceneObject) -> Record:
    shape = thing.outline or shapely.MultiPoint(thing.parts).convex_hull
    rings = shapely.get_exterior_ring(shapely.get_parts(shape))
    return {
        "bbox": np.r_[thing.box[:2], thing.box[2:] - thing.box[:2]].round(DECIMALS).tolist(),
        "area": round(shape.area, DECIMALS),
        "segmentation": [
            shapely.get_coordinates(ring)[:-1].round(DECIMALS).ravel().tolist()
            for ring in rings
            if ring
        ],
        "keypoints": [v for x, y in thing.parts.round(DECIMALS).tolist() for v in (x, y, LABELLED)],
        "num_keypoints": len(thing.parts),
        "iscrowd": 0,
        "score": float(thing.score),
        "texture": None if thing.texture is None else int(thing.texture),
    }

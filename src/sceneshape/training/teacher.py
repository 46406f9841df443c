"""Model-labelled cars and people for photos that have none, from DETR. Needs `transformers`.

python -m sceneshape.training.teacher FOLDER... -o labels.json
"""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.photo import read_photo
from sceneshape.perception.backbone_graph import PIXEL_MEAN, PIXEL_STD
from sceneshape.training.network import has_fast_bfloat16

TEACHER = "facebook/detr-resnet-50"
COCO_CLASSES = {1: "person", 3: "car", 6: "bus", 8: "truck"}
TAUGHT = ("car", "person")
SHORT_SIDE = 640  # DETR's own is 800, at half as much again the cost
SURE = 0.9  # DETR's scores run high: from here a box is an example
POSSIBLE = 0.4  # and from here it is no counter-example

# The published file names its ResNet as timm does; transformers' own ResNet needs no timm.
_STAGE = r"conv_encoder\.model\.layer{}\.(\d)\."
_RENAMED = {
    r"conv_encoder\.model\.conv1": "model.embedder.embedder.convolution",
    r"conv_encoder\.model\.bn1": "model.embedder.embedder.normalization",
    **{
        _STAGE.format(stage + 1) + old: rf"model.encoder.stages.{stage}.layers.\1.{new}"
        for stage in range(4)
        for old, new in {
            **{f"conv{i + 1}": f"layer.{i}.convolution" for i in range(3)},
            **{f"bn{i + 1}": f"layer.{i}.normalization" for i in range(3)},
            r"downsample\.0": "shortcut.convolution",
            r"downsample\.1": "shortcut.normalization",
        }.items()
    },
    "out_proj": "o_proj",
    r"\.fc(\d)": r".mlp.fc\1",
}


class Teacher:
    """DETR, as a function from RGB uint8 pixels to its cars, people, buses and trucks."""

    def __init__(self, short_side: int = SHORT_SIDE) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        weights = load_file(hf_hub_download(TEACHER, "model.safetensors"))
        for old, new in _RENAMED.items():
            weights = {re.sub(old, new, name): value for name, value in weights.items()}
        transformers = import_module("transformers")  # no extra installs it
        resnet = transformers.ResNetConfig(out_features=["stage4"])
        config = transformers.DetrConfig(backbone_config=resnet, num_labels=91)
        self.model = transformers.DetrForObjectDetection(config).eval()
        self.model.load_state_dict({name: weights[name] for name in self.model.state_dict()})
        self.model.to(memory_format=torch.channels_last)
        self.short_side = short_side
        if has_fast_bfloat16():  # for the ResNet only: it would round the boxes by pixels
            detr = self.model.model
            detr.backbone.model.bfloat16().register_forward_pre_hook(lambda _, x: x[0].bfloat16())
            detr.input_projection.register_forward_pre_hook(lambda _, x: x[0].float())

    def __call__(self, pixels: Array) -> Detections:
        height, width = pixels.shape[:2]
        scale = self.short_side / max(min(width, height), 0.6 * max(width, height))
        resized = (cv2.resize(pixels, None, fx=scale, fy=scale) - PIXEL_MEAN) / PIXEL_STD
        with torch.no_grad():
            output = self.model(torch.from_numpy(resized)[None].permute(0, 3, 1, 2))
        scores, best = output.logits[0].softmax(-1)[:, list(COCO_CLASSES)].max(-1)
        centres, sizes = np.split(output.pred_boxes[0].numpy(), 2, axis=1)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        names = np.array(list(COCO_CLASSES.values()))[best.numpy()]
        return Detections.from_boxes(names, boxes * ((width, height) * 2), scores.numpy())


def label_photos(photos: Iterable[Path]) -> dict[str, Any]:
    """COCO annotations. Doubtful boxes, buses and trucks are marked `iscrowd`."""
    teacher = Teacher()
    images, marks = [], []
    for number, path in enumerate(photos):
        images.append({"id": number, "file_name": path.name, "labelled": TAUGHT})
        found = teacher(read_photo(path, "perspective").pixels)
        found = found[found.scores >= POSSIBLE]
        for name, box, score in zip(found.classes, found.boxes, found.scores, strict=True):
            marks.append(
                {
                    "image_id": number,
                    "category_id": int(name == "person"),
                    "bbox": np.r_[box[:2], box[2:] - box[:2]].round(1).tolist(),
                    "iscrowd": int(score < SURE or name not in TAUGHT),
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(TAUGHT)]
    about = {"description": f"model-labelled by {TEACHER}"}
    return {"info": about, "images": images, "categories": categories, "annotations": marks}


def main() -> None:
    from rich.progress import track

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("-o", "--out", type=Path, required=True)
    arguments = parser.parse_args()
    photos = [path for folder in arguments.folders for path in sorted(folder.glob("*.jpg"))]
    labels = label_photos(track(photos, "labelling"))
    arguments.out.write_text(json.dumps(labels), encoding="utf-8")


if __name__ == "__main__":
    main()

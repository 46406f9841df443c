"""Two teachers for regions: SAM 2.1 draws outlines, and DINOv2 Base says what looks alike."""

from __future__ import annotations

from importlib import import_module

import cv2
import numpy as np
import torch
from torch import Tensor

from sceneshape.core.arrays import Array
from sceneshape.perception.backbone import PATCH, patch_grid
from sceneshape.perception.backbone_graph import PIXEL_MEAN, PIXEL_STD
from sceneshape.training.network import has_fast_bfloat16

OUTLINER = "facebook/sam2.1-hiera-tiny"
SIDE = 672  # a third of the cost of its own 1024, and a whole number of its attention windows
DESCRIBER = "facebook/dinov2-base"
PATCHES = 900
BOX_LABELS = [2, 3]  # SAM takes a box as two points with these labels


def _precision() -> torch.dtype:
    return torch.bfloat16 if has_fast_bfloat16() else torch.float32


def _normalised(pixels: Array, size: tuple[int, int]) -> Tensor:
    resized = (cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC) - PIXEL_MEAN) / PIXEL_STD
    return torch.from_numpy(resized)[None].permute(0, 3, 1, 2).to(_precision())


class Outliner:
    """SAM 2.1."""

    def __init__(self) -> None:
        transformers = import_module("transformers")  # no extra installs it
        config = transformers.Sam2Config.from_pretrained(OUTLINER)
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // s] * 2 for s in (4, 8, 16)]
        self.model = transformers.Sam2Model.from_pretrained(OUTLINER, config=config).eval()
        self.model.to(_precision())

    @torch.no_grad()
    def embed(self, pixels: Array) -> list[Array]:
        """What `outline` needs of RGB uint8 pixels."""
        levels = self.model.get_image_embeddings(_normalised(pixels, (SIDE, SIDE)))
        return [level.half().numpy() for level in levels]

    @torch.no_grad()
    def outline(self, embedding: list[Array], prompts: Array) -> Array:
        """Logits (N, h, w) of the masks at points (N, 1, 2) or in boxes (N, 2, 2).

        Prompts are shares of the photo's width and height.
        """
        labels = BOX_LABELS if prompts.shape[1] == 2 else [1]
        output = self.model(
            image_embeddings=[torch.from_numpy(level).to(_precision()) for level in embedding],
            input_points=torch.tensor(prompts * SIDE)[None].to(_precision()),
            input_labels=torch.tensor([[labels] * len(prompts)]),
            multimask_output=False,
        )
        return np.asarray(output.pred_masks[0, :, 0].float().numpy())


class Describer:
    """DINOv2 Base, as a function from RGB uint8 pixels to features (rows, columns, 768)."""

    def __init__(self) -> None:
        self.model = import_module("transformers").AutoModel.from_pretrained(DESCRIBER).eval()
        self.model.to(_precision())

    @torch.no_grad()
    def __call__(self, pixels: Array) -> Array:
        columns, rows = patch_grid(pixels.shape[1], len(pixels), PATCHES)
        tokens = self.model(_normalised(pixels, (columns * PATCH, rows * PATCH))).last_hidden_state
        return np.asarray(tokens[0, 1:].half().numpy().reshape(rows, columns, -1))

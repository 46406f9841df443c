"""The detector's trained part: a light high-resolution branch and heads on the backbone."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from sceneshape.core.atomic import write_atomically
from sceneshape.perception import heads
from sceneshape.perception.backbone import BLOCKS, WIDTH
from sceneshape.perception.percept import FIRST_REGIONS
from sceneshape.training.onnx_file import onnx_file

CHANNELS = (48, 80, 160)  # at each of heads.STRIDES
FEATURE_LIMIT = 8.0  # the cache holds features up to this size
RARE_LOGIT = -5.0  # a class's starting score
FEATURE_DROPOUT = 0.1


def has_fast_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 itself."""
    return any(able for name, able in torch.cpu.get_capabilities().items() if "bf16" in name)


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    padding = (gap * (size - 1) + 2 - stride) // 2
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residuals(nn.Module):
    def __init__(self, channels: int, gaps: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_layer(channels, channels, gap=gap) for gap in gaps)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = x + layer(x)
        return x


def _shuffled(x: Tensor) -> Tensor:
    """(B, 4 C, h, w) as (B, C, 2 h, 2 w), without leaving the channels-last layout."""
    batch, channels, height, width = x.shape
    x = x.permute(0, 2, 3, 1).reshape(batch, height, width, 2, channels // 2).transpose(2, 3)
    return x.reshape(batch, 2 * height, 2 * width, channels // 4).permute(0, 3, 1, 2)


class Network(nn.Module):
    """A small U-net whose coarsest level takes in the backbone's features."""

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__()
        self.classes = tuple(classes)
        fine, middle, coarse = CHANNELS
        self.down_fine = nn.Sequential(_layer(3, 32, 6, 4), _layer(32, fine))
        self.down_middle = nn.Sequential(_layer(fine, middle, stride=2), _Residuals(middle, [1]))
        self.down_coarse = _layer(middle, coarse, stride=2)
        self.features = _layer(WIDTH * len(BLOCKS), 2 * coarse, 1)
        self.narrow = nn.Conv2d(2 * coarse, coarse, 1)
        self.places = nn.Conv2d(2, coarse, 1)
        self.coarse = _Residuals(coarse, [1, 2, 4])
        self.up_middle = nn.Conv2d(coarse, 4 * middle, 1)
        self.middle = _Residuals(middle, [1, 2])
        self.up_fine = nn.Conv2d(middle, 4 * fine, 1)
        self.fine = _Residuals(fine, [1, 1])

        self.scores = nn.ModuleList(nn.Linear(n, len(classes)) for n in CHANNELS)
        self.geometry = nn.ModuleList(nn.Linear(n, heads.CAR_CORNERS.stop) for n in CHANNELS)
        self.regions = nn.Conv2d(fine, 4 * len(FIRST_REGIONS), 1)
        self.facing = nn.Sequential(nn.Linear(coarse, coarse), nn.ReLU(), nn.Linear(coarse, 3))
        for name, value in self.state_dict().items():
            if name.startswith(("scores", "geometry", "regions", "facing.2")):
                value *= 0.05
            if name.startswith("scores") and name.endswith("bias"):
                value += RARE_LOGIT

    def levels(self, pixels: Tensor, features: Tensor, places: Tensor) -> list[Tensor]:
        """Features (B, h, w, C) at each stride, from channels-last inputs."""
        pixels, features, places = (x.permute(0, 3, 1, 2) for x in (pixels, features, places))
        fine = self.down_fine(pixels.to(features.dtype) / 64 - 1.8)
        middle = self.down_middle(fine)
        features = features.clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
        features = self.features(functional.dropout2d(features, FEATURE_DROPOUT, self.training))
        coarse = self.coarse(self.narrow(features) + self.down_coarse(middle) + self.places(places))
        middle = self.middle(middle + _shuffled(self.up_middle(coarse)))
        fine = self.fine(fine + _shuffled(self.up_fine(middle)))
        return [level.permute(0, 2, 3, 1) for level in (fine, middle, coarse)]

    def dense(self, levels: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Class logits (B, P, classes), region logits (B, h, w, 7) and normals (B, r, c, 3)."""
        regions = _shuffled(self.regions(levels[0].permute(0, 3, 1, 2))).permute(0, 2, 3, 1)
        return _at_points(self.scores, levels), regions, self.facing(levels[-1])

    def forward(self, pixels: Tensor, features: Tensor, places: Tensor) -> tuple[Tensor, ...]:
        levels = self.levels(pixels, features, places)
        scores, regions, facing = self.dense(levels)
        return scores.sigmoid(), _at_points(self.geometry, levels), regions.softmax(-1), facing


def _at_points(layers: nn.ModuleList, levels: list[Tensor]) -> Tensor:
    pairs = zip(layers, levels, strict=True)
    return torch.cat([layer(level.flatten(1, 2)) for layer, level in pairs], dim=1)


def save_network(network: Network, path: Path, **notes: Any) -> None:
    """Write the ONNX file that `perceive` runs and `load_weights` reads back."""
    side, grid = 4 * heads.CELL, {1: "rows", 2: "columns"}
    inputs = {
        "pixels": torch.zeros(1, side, side, 3, dtype=torch.uint8),
        "features": torch.zeros(1, 4, 4, WIDTH * len(BLOCKS)),
        "places": torch.zeros(1, 4, 4, 2),
    }
    about = {"kind": "detector", "format": heads.FORMAT, "blocks": BLOCKS, "patches": heads.PATCHES}
    graph = onnx_file(
        network,
        inputs,
        about | {"classes": network.classes} | notes,
        output_names=["scores", "geometry", "regions", "facing"],
        dynamic_axes={"pixels": {1: "height", 2: "width"}, "features": grid, "places": grid},
        do_constant_folding=False,  # which would merge the batch norms away
    )
    write_atomically(path, graph)


def load_weights(network: Network, path: Path, classes: Sequence[str]) -> None:
    """Take over the weights of a saved network that knew `classes`; new classes start afresh."""
    saved = {item.name: item for item in onnx.load(path).graph.initializer}
    shared = [name for name in network.classes if name in classes]
    ours, theirs = ([list(names).index(n) for n in shared] for names in (network.classes, classes))
    for name, value in network.state_dict().items():
        if name in saved:
            array = torch.tensor(onnx.numpy_helper.to_array(saved[name]))
            if name.startswith("scores"):
                value[ours] = array[theirs]
            else:
                value.copy_(array)

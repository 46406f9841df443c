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
from sceneshape.perception.percept import BORDERS, MOST_STOREYS, ROOFS, Region
from sceneshape.training.onnx_file import HALF, onnx_file

CHANNELS = (48, 80, 160)  # at each of heads.STRIDES
FEATURE_LIMIT = 8.0  # the cache holds features up to this size
RARE_LOGIT = -5.0  # a class's starting score
DROPOUT = 0.1  # of the backbone's features
FALLOFFS = ((0.0, 0.0), (8.0, 0.5), (0.5, 8.0), (1.5, 0.5), (4.0, 4.0))  # of attention, in x and y
COLUMN_ROWS = 4
USUAL_SIZE = -3.3  # log metres for each pixel of the heads' input
SURE = 0.04  # the least deviation of that
MIDDLE_OUTPUTS = (8, 2, 4 * len(BORDERS))
COARSE_OUTPUTS = (3, len(ROOFS), MOST_STOREYS)
OUTPUT_LAYERS = ("scores", "geometry", "out_")
MAPS = ("regions", "facing", "buildings", "borders", "roofs", "storeys", "pixel_size")
OUTPUTS = ("scores", "geometry", *MAPS)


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


class _Attention(nn.Module):
    """A transformer block whose heads look more or less far across and down."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(channels)
        self.questions = nn.Linear(channels, 3 * channels)
        self.answers = nn.Linear(channels, channels)
        self.mixer = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 2 * channels),
            nn.ReLU(inplace=True),
            nn.Linear(2 * channels, channels),
        )

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        batch, count, channels = x.shape
        parts = self.questions(self.norm(x)).view(batch, count, 3, len(FALLOFFS), -1)
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        seen = functional.scaled_dot_product_attention(query, key, value, bias)
        x = x + self.answers(seen.transpose(1, 2).reshape(batch, count, channels))
        return x + self.mixer(x)  # type: ignore[no-any-return]


class _Context(nn.Module):
    """What the whole picture says about each patch, worked out on half the rows and columns."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.down = _layer(channels, channels, stride=2)
        self.backbone = _layer(WIDTH, channels, 1)
        self.blocks = nn.ModuleList(_Attention(channels) for _ in range(2))
        self.norm = nn.LayerNorm(channels)
        self.up = nn.Conv2d(channels, 4 * channels, 1)

    def forward(self, coarse: Tensor, context: Tensor, places: Tensor) -> Tensor:
        grid = (self.down(coarse) + self.backbone(context)).permute(0, 2, 3, 1)
        x, places = grid.flatten(1, 2), places[:1, :, ::2, ::2].flatten(2)
        apart = (places[..., None] - places[:, :, None]).abs().flatten(2)
        bias = -(torch.tensor(FALLOFFS) @ apart).view(1, len(FALLOFFS), x.shape[1], -1)
        for block in self.blocks:
            x = block(x, bias)
        grid = self.norm(x).view(grid.shape).permute(0, 3, 1, 2)
        return _shuffled(self.up(grid))[:, :, : coarse.shape[2], : coarse.shape[3]]


class _Columns(nn.Module):
    """Tall and narrow cells, in which a faint border or a corner adds up over a wall's height."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = _Residuals(channels, [1, 2, 4])
        self.out = nn.Conv2d(channels, channels, 1)
        for values in self.out.parameters():
            nn.init.zeros_(values)

    def forward(self, x: Tensor) -> Tensor:
        columns = self.layers(functional.avg_pool2d(x, (COLUMN_ROWS, 1), ceil_mode=True))
        return x + functional.interpolate(self.out(columns), x.shape[2:], mode="bilinear")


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
        self.local = _Residuals(coarse, [1])
        self.context = _Context(coarse)
        self.coarse = _Residuals(coarse, [1, 2])
        self.up_middle = nn.Conv2d(coarse, 4 * middle, 1)
        self.middle = _Residuals(middle, [1, 2])
        self.up_fine = nn.Conv2d(middle, 4 * fine, 1)
        self.fine = _Residuals(fine, [1, 1])
        # A branch of its own for buildings and depth, which need other features than objects.
        self.scene_coarse = _Residuals(coarse, [2])
        self.scene_up = nn.Conv2d(coarse, 4 * middle, 1)
        self.scene_columns = _Columns(middle)
        self.scene_middle = _Residuals(middle, [1])

        self.scores = nn.ModuleList(nn.Linear(n, len(classes)) for n in CHANNELS)
        self.geometry = nn.ModuleList(nn.Linear(n, heads.CAR_CORNERS.stop) for n in CHANNELS)
        self.out_regions = nn.Conv2d(fine, 4 * len(Region), 1)
        self.out_fine = nn.Conv2d(fine, len(BORDERS), 1)
        self.out_middle = nn.Conv2d(middle, sum(MIDDLE_OUTPUTS), 1)
        self.out_facing = nn.Conv2d(middle, 3, 1)
        self.out_coarse = nn.Conv2d(coarse, sum(COARSE_OUTPUTS), 1)
        for name, value in self.state_dict().items():
            if name.startswith(OUTPUT_LAYERS):
                value *= 0.05
            if name.startswith(("scores", "out_fine")) and name.endswith("bias"):
                value += RARE_LOGIT

    def dense(
        self, pixels: Tensor, features: Tensor, context: Tensor, places: Tensor
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """The features at each stride, and the maps of `Percept`, with logits for probabilities.

        Inputs and results are (B, h, w, C).
        """
        pixels, features, context, places = (
            x.permute(0, 3, 1, 2) for x in (pixels, features, context, places)
        )
        fine = self.down_fine(pixels.to(features.dtype) / 64 - 1.8)
        middle = self.down_middle(fine)
        features, context = (
            functional.dropout2d(x.clamp(-FEATURE_LIMIT, FEATURE_LIMIT), DROPOUT, self.training)
            for x in (features, context)
        )
        coarse = self.narrow(self.features(features)) + self.down_coarse(middle)
        coarse = self.local(coarse + self.places(places))
        coarse = self.coarse(coarse + self.context(coarse, context, places))
        middle = self.middle(middle + _shuffled(self.up_middle(coarse)))
        fine = self.fine(fine + _shuffled(self.up_fine(middle)))

        scene = self.scene_coarse(coarse)
        facing, roofs, storeys = self.out_coarse(scene).split(COARSE_OUTPUTS, 1)
        scene = self.scene_middle(self.scene_columns(middle + _shuffled(self.scene_up(scene))))
        facing = functional.interpolate(facing, scale_factor=2.0, mode="bilinear")
        buildings, sizes, borders = self.out_middle(scene).split(MIDDLE_OUTPUTS, 1)
        size, doubt = sizes.float().split(1, 1)
        maps = {
            "regions": _shuffled(self.out_regions(fine)),
            "facing": facing + self.out_facing(scene),
            "buildings": buildings,
            "borders": _shuffled(borders) + self.out_fine(fine),
            "roofs": roofs,
            "storeys": storeys,
            "pixel_size": torch.cat([size + USUAL_SIZE, functional.softplus(doubt) + SURE], 1),
        }
        levels = [level.permute(0, 2, 3, 1) for level in (fine, middle, coarse)]
        return levels, {name: value.permute(0, 2, 3, 1) for name, value in maps.items()}

    def class_logits(self, levels: list[Tensor]) -> Tensor:
        """(B, P, classes)."""
        return _at_points(self.scores, levels)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        levels, maps = self.dense(*inputs)
        maps |= {name: maps[name].softmax(-1) for name in ("regions", "roofs", "storeys")}
        maps |= {
            "borders": maps["borders"].sigmoid(),
            "scores": self.class_logits(levels).sigmoid(),
        }
        maps["geometry"] = _at_points(self.geometry, levels)
        return tuple(maps[name] for name in OUTPUTS)


def _at_points(layers: nn.ModuleList, levels: list[Tensor]) -> Tensor:
    pairs = zip(layers, levels, strict=True)
    return torch.cat([layer(level.flatten(1, 2)) for layer, level in pairs], dim=1)


def save_network(network: Network, path: Path, **notes: Any) -> None:
    """Write the ONNX file that `perceive` runs and `load_weights` reads back."""
    side = 4 * heads.CELL
    inputs = {
        "pixels": torch.zeros(1, side, side, 3, dtype=torch.uint8),
        "features": torch.zeros(1, 4, 4, WIDTH * len(BLOCKS)),
        "context": torch.zeros(1, 2, 2, WIDTH),
        "places": torch.zeros(1, 4, 4, 2),
    }
    about = {"kind": "detector", "format": heads.FORMAT, "blocks": BLOCKS, "patches": heads.PATCHES}
    graph = onnx_file(
        network,
        inputs,
        about | {"classes": network.classes} | notes,
        half=True,
        output_names=list(OUTPUTS),
        dynamic_axes={name: {1: f"{name} rows", 2: f"{name} columns"} for name in inputs},
        do_constant_folding=False,  # which would merge the batch norms away
    )
    write_atomically(path, graph)


def load_weights(network: Network, path: Path, classes: Sequence[str]) -> None:
    """Take over the weights of a saved network that knew `classes`; new classes start afresh."""
    saved = {i.name.removesuffix(HALF): i for i in onnx.load(path).graph.initializer}
    shared = [name for name in network.classes if name in classes]
    ours, theirs = ([list(names).index(n) for n in shared] for names in (network.classes, classes))
    for name, value in network.state_dict().items():
        if name in saved:
            array = torch.tensor(onnx.numpy_helper.to_array(saved[name]))
            if name.startswith("scores"):
                value[ours] = array[theirs].float()
            else:
                value.copy_(array)

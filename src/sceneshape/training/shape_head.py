"""The shape head in PyTorch: its layers, its losses and its training loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sceneshape.core.arrays import Array
from sceneshape.perception.backbone import WIDTH
from sceneshape.shape.curvature import LABEL_COUNT
from sceneshape.shape.head import BLOCKS, CELLS, FEATURE_STEPS, LENGTH, shading
from sceneshape.shape.model import FORMAT
from sceneshape.training.network import has_fast_bfloat16
from sceneshape.training.onnx_file import onnx_file

COARSE, FINE, DETAIL = 96, 48, 24  # channels at 1, 2 and 4 cells to a patch
BATCH = 8
WARM_UP = 60  # steps
DECAY = 0.6  # the share of the steps over which the rate falls
WEIGHT_DECAY = 0.1
FEATURE_DROPOUT = 0.2
BACKDROP_WEIGHT = 0.03  # of a cell, against one with measured geometry
MARGIN_WEIGHT = 0.15  # likewise, of a cell along an edge
TYPICAL_TURN = 6.0  # radians per photo length: larger curvatures are compressed in the loss
NORMAL_LOSS, TURN_LOSS = 2.0, 6.0  # weights, against the labels' cross-entropy


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Head(nn.Module):
    """Scores for the 8 labels, with normals and their turn as side tasks, at 2 cells to a patch."""

    def __init__(self) -> None:
        super().__init__()
        self.project = _layer(WIDTH * len(BLOCKS), COARSE, 1)
        self.stem = nn.Sequential(
            _layer(4, DETAIL, 4, 2), _layer(DETAIL, FINE, 4, 2), _layer(FINE, FINE)
        )
        self.down = _layer(FINE, COARSE, 2, 2)
        self.coarse = nn.ModuleList(_layer(COARSE, COARSE) for _ in range(4))
        self.up = nn.Conv2d(COARSE, 4 * FINE, 1)
        self.fine = nn.ModuleList(_layer(FINE, FINE) for _ in range(4))
        self.out = nn.Conv2d(FINE, LABEL_COUNT + 6, 1)

    def forward(self, features: Tensor, shading: Tensor) -> Tensor:
        """From features (B, D, r, c) and shading (B, 4, 8r, 8c) to outputs (B, 14, 2r, 2c)."""
        detail = self.stem(shading)
        x = self.project(features) + self.down(detail)
        for layer in self.coarse:
            x = x + layer(x)
        x = functional.pixel_shuffle(self.up(x), 2) + detail
        for layer in self.fine:
            x = x + layer(x)
        outputs: Tensor = self.out(x)
        return outputs


def _loss(outputs: Tensor, labels: Tensor, guesses: Tensor, normals: Tensor) -> Tensor:
    """Outputs against labels (B, h, w) and normals (B, 3, h, w), which are twice as fine.

    `guesses` are the labels and more: where nothing is measured, they count a little.
    """
    measured = (normals[:, 2:] != 0) & (labels[:, None] > 0)
    weights = torch.where(measured, 1, BACKDROP_WEIGHT * (labels[:, None] > 0))
    weights = torch.where((guesses != labels)[:, None], MARGIN_WEIGHT, weights)
    weights = weights / (weights.sum((2, 3), keepdim=True) + 0.1 * labels[0].numel())
    shares = weights * (guesses[:, None] == torch.arange(1, LABEL_COUNT + 1)[:, None, None])
    dy, dx = torch.gradient(normals[:, :2], dim=(2, 3))
    turn = torch.stack([dx[:, 0], dy[:, 1], (dx[:, 1] + dy[:, 0]) / 2**0.5], dim=1) * LENGTH * CELLS
    turn = turn / (turn.square().sum(1, keepdim=True) + TYPICAL_TURN**2).sqrt()
    shares, geometry, weights = (
        functional.avg_pool2d(target, 2)
        for target in (shares, torch.cat([normals, turn], dim=1), weights * measured)
    )
    whole = functional.max_pool2d((~measured).float(), 2) == 0
    errors = (outputs[:, LABEL_COUNT:] - geometry).abs() * weights * whole
    entropy = -(shares * outputs[:, :LABEL_COUNT].log_softmax(1)).sum()
    total = entropy + (NORMAL_LOSS * errors[:, :3].sum() + TURN_LOSS * errors[:, 3:].sum()) / 3
    return total * 4 / len(outputs)


def _matrix(kernel: Tensor) -> Tensor:
    """A view (outputs, rest) of a channels-last kernel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def fit_head(
    head: Head,
    views: Sequence[Path],
    steps: int,
    rate: float,
    progress: Callable[[str], None],
) -> None:
    """Train on files of one `VIEW` each, with a rate that rises to `rate` and falls to nothing."""
    precision = torch.bfloat16 if has_fast_bfloat16() else torch.float32
    head.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    # Muon takes matrices: these share their memory with the hidden convolutions' kernels.
    kernels = [p for p in head.parameters() if p.ndim == 4 and p is not head.out.weight]
    matrices = [_matrix(kernel.detach()) for kernel in kernels]
    others = [p for p in head.parameters() if all(p is not kernel for kernel in kernels)]
    optimizers: tuple[torch.optim.Optimizer, ...] = (
        torch.optim.Muon(matrices, rate, WEIGHT_DECAY, 0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0, fused=True),
    )
    order = torch.cat([torch.randperm(len(views)) for _ in range(steps * BATCH // len(views) + 1)])
    losses = []
    for step in range(steps):
        batch = [np.load(views[i], mmap_mode="r") for i in order[step * BATCH :][:BATCH]]

        def stacked(arrays: list[Array]) -> Tensor:
            return torch.from_numpy(np.stack(arrays)).permute(0, 3, 1, 2)

        features = stacked([view["features"] for view in batch]).to(precision)
        kept = torch.rand(BATCH, features.shape[1], 1, 1) > FEATURE_DROPOUT
        features *= (kept / (1 - FEATURE_DROPOUT) / FEATURE_STEPS).to(precision)
        with torch.autocast("cpu", enabled=precision == torch.bfloat16):
            outputs = head(features, stacked([shading(view["pixels"]) for view in batch]))
        labels, guesses = (
            torch.from_numpy(np.stack([view[name] for view in batch]))
            for name in ("labels", "guesses")
        )
        normals = stacked([view["normals"] for view in batch]).float().contiguous()
        loss = _loss(outputs.float().contiguous(), labels, guesses, normals)
        head.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for matrix, kernel in zip(matrices, kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(
                (step + 1) / WARM_UP, 1, (1 - step / steps) / DECAY
            )
            optimizer.step()
        losses.append(loss.item())
        if (step + 1) % 100 == 0:
            progress(f"head: step {step + 1} of {steps}, loss {np.mean(losses[-100:]):.3f}")


class _Mean(nn.Module):
    def __init__(self, heads: Sequence[Head]) -> None:
        super().__init__()
        self.heads = nn.ModuleList(heads)

    def forward(self, features: Tensor, shading: Tensor) -> Tensor:
        return torch.stack([head(features, shading) for head in self.heads]).mean(0)


def head_file(heads: Sequence[Head], **notes: Any) -> bytes:
    """The ONNX file of the heads' mean that `ShapeModel` loads, once `notes` hold its CRF."""
    inputs = {
        "features": torch.zeros(1, WIDTH * len(BLOCKS), 4, 4),
        "shading": torch.zeros(1, 4, 32, 32),
    }
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in inputs}
    about = {"kind": "shape", "format": FORMAT, "blocks": BLOCKS, "patches_along": LENGTH}
    return onnx_file(_Mean(heads), inputs, about | notes, half=True, dynamic_axes=axes)

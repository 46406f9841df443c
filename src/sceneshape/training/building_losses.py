"""How wrong the network is about buildings: which cells are one, their borders and their kind."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sceneshape.core.arrays import Array
from sceneshape.perception import heads
from sceneshape.perception.percept import BORDERS, MOST_STOREYS, Region
from sceneshape.training.examples import ANY_WALL, BUILDING, FACES, ROOF_FACE, any_of, resampled
from sceneshape.training.views import View

SAMPLES = 192  # cells of a view, each compared with every other
# Two cells whose embeddings are d apart are one building with the odds exp(SHARPNESS (APART - d)).
APART, SHARPNESS = 1.4, 3.0
NEAR, FAR_WEIGHT = 10.0, 0.1  # cells within which another building counts most: it is a neighbour
BORDER_WEIGHT = 3.0  # of a cell on a border, beside one that is not
STOREY_BLUR = 0.07  # of the log of the count: 9 for 10 is less wrong than 1 for 2


def building_losses(maps: dict[str, Tensor], views: Sequence[View]) -> dict[str, Tensor]:
    """The terms for the views that have buildings, as means over all views."""
    terms = {name: torch.zeros(()) for name in ("buildings", "borders", "roofs", "storeys")}
    shown = [(row, v) for row, v in enumerate(views) if v.faces is not None and v.faces.any()]
    each = {name: maps[name].float().unbind() for name in terms}
    for row, view in shown:
        assert view.faces is not None and view.buildings is not None
        borders, known = map(torch.from_numpy, border_targets(view.faces, view.regions))
        terms["borders"] += functional.binary_cross_entropy_with_logits(
            each["borders"][row], borders, known * (1 + (BORDER_WEIGHT - 1) * borders)
        )
        step = heads.BUILDING_STRIDE // heads.BORDER_STRIDE
        numbers = torch.from_numpy((view.faces[::step, ::step] // FACES).astype(np.int64))
        if not numbers.any():
            continue
        areas = torch.bincount(numbers.flatten())[numbers]
        chances = (numbers > 0) * areas.clamp(min=30) ** -0.5
        cells = torch.multinomial(chances.flatten(), SAMPLES, replacement=True)
        rows, columns = cells // numbers.shape[1], cells % numbers.shape[1]
        embedding = each["buildings"][row][rows, columns]
        terms["buildings"] += _pairs(embedding, numbers[rows, columns], columns)
        roofs, storeys = torch.from_numpy(view.buildings)[numbers[rows, columns]].T
        roof_logs, storey_logs = (
            each[name][row][rows // 2, columns // 2].log_softmax(-1)
            for name in ("roofs", "storeys")
        )
        terms["roofs"] += functional.nll_loss(roof_logs, roofs, ignore_index=-1, reduction="sum")
        off = (torch.arange(1, MOST_STOREYS + 1) / storeys.clamp(1, MOST_STOREYS)[:, None]).log()
        wanted = (-((off / STOREY_BLUR) ** 2) / 2).softmax(-1) * (storeys > 0)[:, None]
        terms["storeys"] -= (wanted * storey_logs).sum()
    terms |= {name: terms[name] / SAMPLES for name in ("roofs", "storeys")}
    return {name: term / len(views) for name, term in terms.items()}


def _pairs(embedding: Tensor, numbers: Tensor, columns: Tensor) -> Tensor:
    """The cross-entropy of "one building" over all pairs of cells (N, E)."""
    squares = embedding.square().sum(1)
    distances = (squares[:, None] + squares - 2 * embedding @ embedding.T).clamp(min=1e-3).sqrt()
    same = numbers[:, None] == numbers
    misses = functional.softplus(
        SHARPNESS * torch.where(same, distances - APART, APART - distances)
    )
    together = (misses * same).sum(1) / same.sum(1)
    rivals = ~same * (FAR_WEIGHT + (-(columns[:, None] - columns).abs() / NEAR).exp())
    apart = (misses * rivals).sum(1) / rivals.sum(1).clamp(min=SAMPLES / 16)
    return (together + apart).mean()


def border_targets(faces: Array, regions: Array) -> tuple[Array, Array]:
    """Which cells (h, w, len(BORDERS)) lie at each kind of border, and where that is known."""
    regions = resampled(regions, faces.shape[::-1])
    numbers, own = np.divmod(faces, FACES)
    wall, roof = own != ROOF_FACE, (own == ROOF_FACE) & (numbers > 0)
    plane, sky = wall & (own != ANY_WALL), regions == any_of(Region.SKY)
    borders = np.zeros((*faces.shape, len(BORDERS)), bool)
    above, below, left, right = np.s_[:-1], np.s_[1:], np.s_[:, :-1], np.s_[:, 1:]
    for a, b in ((above, below), (left, right)):
        one = numbers[a] == numbers[b]
        between = ~one & (numbers[a] > 0) & (numbers[b] > 0)
        corner = one & plane[a] & plane[b] & (own[a] != own[b])
        eaves = wall[b] & (sky[a] | one & roof[a]) & (a is above)
        for side in (a, b):
            borders[side] |= np.dstack([between, corner, eaves])
    known = (numbers > 0) | (regions > 0) & (regions & BUILDING == 0)
    sure = np.dstack([known, known & (own != ANY_WALL), known]).view(np.uint8)
    # A drawn border may be a cell off, so the cells beside it are no counter-examples.
    near = cv2.dilate(borders.view(np.uint8), np.ones((3, 3)))
    judged = (cv2.erode(sure, np.ones((3, 3))) > near) | borders
    return borders.astype(np.float32), judged.astype(np.float32)

"""How wrong the network is on a batch of views."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sceneshape.core.arrays import Array
from sceneshape.perception import heads
from sceneshape.perception.percept import Region
from sceneshape.training.building_losses import building_losses
from sceneshape.training.examples import ANYTHING, BUILDING
from sceneshape.training.network import Network, has_fast_bfloat16
from sceneshape.training.targets import targets
from sceneshape.training.views import SIDE, View

WEIGHTS = {
    "scores": 2.0,
    "boxes": 2.0,
    "corners": 4.0,
    "poses": 0.4,
    "car parts": 4.0,
    "regions": 3.0,
    "facing": 4.0,
    "pixel size": 0.9,
    "buildings": 3.0,
    "borders": 12.0,
    "roofs": 0.15,
    "storeys": 0.2,
}
USUAL_OBJECTS = 40.0  # the answering points' weight in a view, by which sums are divided
CAR_WEIGHT = 2.0  # cars with a known pose are rare
FOCUS = 1.5  # the power of its score by which a counter-example counts
AGAINST = 0.75  # the counter-examples' weight
GOOD_OVERLAP = 0.9  # a box this good should score 1
REGION_SAMPLING = 5  # one region cell in so many is scored
SIDEWAYS_WEIGHT = 1.5  # side walls are narrow in a photo, and frontal ones would drown them
FACING_KNEE = 0.5  # a larger error counts only in proportion: measured normals can be wrong
WALL_PRIOR = 0.12  # "wall or roof" is mostly wall, or the top of any wall would pass for a roof
RARE_REGION_WEIGHT = 2.0
SHAPE_WEIGHT = 3.0  # of errors in depth beside the view's mean error, which is often the label's
_RARE_REGIONS = torch.tensor([1 << Region.ROOF, 1 << Region.PERSON, 1 << Region.THING])
MEMBERS = torch.arange(ANYTHING + 1)[:, None] >> torch.arange(len(Region)) & 1


def losses(
    network: Network, views: Sequence[View], features: Tensor, context: Tensor
) -> dict[str, Tensor]:
    """The weighted terms of the loss, given the backbone's features and context of the views."""
    places = _stacked([heads.patch_places(SIDE, SIDE, view.centre) for view in views])
    with torch.autocast("cpu", enabled=has_fast_bfloat16()):
        levels, maps = network.dense(_stacked([v.pixels for v in views]), features, context, places)
        scores = network.class_logits(levels)

    each = [targets(view, network.classes) for view in views]
    against = _stacked([own.pop("against") for own in each])
    photos = torch.tensor(np.repeat(range(len(views)), [len(own["points"]) for own in each]))
    truth = {key: torch.tensor(np.concatenate([own[key] for own in each])) for key in each[0]}
    truth = {key: x.float() if x.is_floating_point() else x for key, x in truth.items()}
    terms = _geometry(_geometry_at(network, levels, photos, truth["points"]), truth)
    answering = photos, truth["points"], truth["kinds"]
    terms["scores"] = _scores(scores.float(), against, answering, terms.pop("overlaps"), truth)
    terms = {name: term / (USUAL_OBJECTS * len(views)) for name, term in terms.items()}

    terms["regions"] = _regions(
        maps["regions"], _stacked([v.regions.view(np.int16) for v in views])
    )
    normals = _stacked([view.normals for view in views])
    weights = (normals.abs().sum(-1) > 0) * (1 + SIDEWAYS_WEIGHT * normals[..., 0].square())
    misses = (maps["facing"].float() - normals).square().sum(-1)
    terms["facing"] = (((misses + FACING_KNEE**2).sqrt() - FACING_KNEE) * weights).mean()
    terms["pixel size"] = _pixel_size(maps["pixel_size"], views)
    terms |= building_losses(maps, views)
    return {name: WEIGHTS[name] * term for name, term in terms.items()}


def _stacked(arrays: list[Array]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def _geometry_at(network: Network, levels: list[Tensor], photos: Tensor, points: Tensor) -> Tensor:
    """The geometry (N, 66) at the answering points only."""
    geometry = torch.zeros(len(points), heads.CAR_CORNERS.stop)
    for layer, level in zip(network.geometry, levels, strict=True):
        count = level.shape[1] * level.shape[2]
        own = (points >= 0) & (points < count)
        rows = level.flatten(0, 2).index_select(0, photos[own] * count + points[own])
        geometry[own] = layer(rows.float())
        points = points - count
    return geometry


def _geometry(found: Tensor, truth: dict[str, Tensor]) -> dict[str, Tensor]:
    weights, centres, sides = truth["weights"], truth["boxes"][:, :2], truth["boxes"][:, 2:]
    at, logs = found[:, heads.BOX].chunk(2, dim=1)
    sizes = logs.clamp(-5, 5).exp()
    low = torch.maximum(at - sizes / 2, centres - sides / 2)
    shared = (torch.minimum(at + sizes / 2, centres + sides / 2) - low).clamp(min=0).prod(1)
    overlaps = shared / (sizes.prod(1) + sides.prod(1) - shared)
    misses = ((at - centres) / sides).abs().mean(1) + (logs - sides.log()).abs().mean(1) / 2

    corners = found[:, heads.CORNERS].view(-1, 4, 2) + torch.tensor(heads.UNIT_CORNERS).float()
    corner_misses = (corners - truth["parts"][:, ::2]).abs().mean((1, 2))

    cars = truth["poses"] >= 0
    poses, parts, car_weights = truth["poses"][cars], truth["parts"][cars], weights[cars]
    car_weights = car_weights * CAR_WEIGHT
    parts = torch.where(poses[:, None, None] < heads.CAR_AXES, parts, parts[:, heads.CAR_TURNED])
    by_axis = found[cars, heads.CAR_CORNERS].view(-1, heads.CAR_AXES, 8, 2)
    part_misses = (by_axis[torch.arange(len(poses)), poses % heads.CAR_AXES] - parts).abs()
    pose_misses = functional.cross_entropy(found[cars, heads.POSE], poses, reduction="none")
    return {
        "overlaps": overlaps.detach(),
        "boxes": weights @ (1 - overlaps + misses / 2),
        "corners": weights @ (corner_misses * truth["cornered"]),
        "poses": car_weights @ pose_misses,
        "car parts": car_weights @ part_misses.mean((1, 2)),
    }


def _scores(
    logits: Tensor,
    against: Tensor,
    answering: tuple[Tensor, ...],
    overlaps: Tensor,
    truth: dict[str, Tensor],
) -> Tensor:
    """A varifocal loss: an answering point's score learns how well its box fits."""
    against[answering] = 0
    focus = against * logits.detach().sigmoid().pow(FOCUS)
    wanted = (overlaps / GOOD_OVERLAP).clamp(0.2, 1.0)
    found = functional.binary_cross_entropy_with_logits(logits[answering], wanted, reduction="none")
    return (focus * functional.softplus(logits)).sum() * AGAINST + truth["weights"] @ found


def _pixel_size(found: Tensor, views: Sequence[View]) -> Tensor:
    """The absolute error, that of the shape alone, and a Laplace likelihood for the deviation."""
    unknown = np.full(found.shape[1:3], np.nan, np.float32)
    truth = _stacked([unknown if v.pixel_size is None else v.pixel_size for v in views])
    known, (mean, deviation) = truth.isfinite(), found.unbind(-1)
    errors = (mean - truth.nan_to_num()) * known
    offsets = errors.sum((1, 2), keepdim=True) / known.sum((1, 2), keepdim=True).clamp(min=1)
    likelihood = 2**0.5 * errors.detach().abs() / deviation + deviation.log()
    return (
        (errors.abs() + SHAPE_WEIGHT * (errors - offsets).abs() + likelihood / 4) * known
    ).mean()


def _regions(logits: Tensor, allowed: Tensor) -> Tensor:
    """The cross-entropy of the set of regions that each cell may be."""
    allowed = allowed.flatten()
    cells = torch.arange(int(torch.randint(REGION_SAMPLING, ())), len(allowed), REGION_SAMPLING)
    count = len(cells)
    cells = cells[(allowed[cells] > 0) & (allowed[cells] < ANYTHING)]
    odds = logits.flatten(0, 2).index_select(0, cells).float().clamp(-30, 30).exp()
    sets = allowed[cells].long()
    weights = torch.where(torch.isin(sets, _RARE_REGIONS), RARE_REGION_WEIGHT, 1.0)
    members = (odds * MEMBERS[sets]).sum(1)
    as_wall = (odds[:, Region.WALL] / members).log() * (sets == BUILDING)
    return -(weights @ (members / odds.sum(1)).log() + WALL_PRIOR * as_wall.sum()) / count

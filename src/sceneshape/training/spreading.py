"""From a photo's sparse marks to a region and a building's face for each pixel.

SAM outlines the marked points and boxes. A probe on DINOv2's features learns the regions from
those outlines in all photos, and fills in the rest. The result is drawn to the photo's edges.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from scipy.special import softmax
from torch.nn import functional

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.perception.percept import Region
from sceneshape.training.examples import (
    ANYTHING,
    BUILDING,
    FACES,
    ROOF_FACE,
    Example,
    any_of,
    draw,
    resampled,
    wall_face,
)
from sceneshape.training.losses import MEMBERS
from sceneshape.training.marks import Marks, polygon

SIDE = 336  # of the grid on which all this is done
POINTED = {
    "sky": Region.SKY,
    "ground": Region.GROUND,
    "vegetation": Region.VEGETATION,
    "fence": Region.FENCE,
}
BOXED = {
    "tree": Region.VEGETATION,
    "vehicle": Region.THING,
    "thing": Region.THING,
    "car": Region.CAR,
    "person": Region.PERSON,
}
IN_FRONT = any_of(Region.VEGETATION, Region.FENCE, Region.THING, Region.CAR, Region.PERSON)
SLACK = 3.0  # cells by which a drawn polygon may be off
PROBE_STEPS, PROBE_BATCH, PROBE_WIDTH = 900, 1024, 192
PROBE_PRIOR = 0.25  # what a wall's polygon holds is mostly wall, and a roof's mostly roof
REACHES = (1, 2, 4, 8)  # cells, from which a cell takes the regions of those of its colour
ROUNDS = 3
SURE, POSSIBLE = 0.65, 0.12  # probabilities of a region


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the marks of one photo say, on a grid of about `SIDE` cells along it."""

    marks: Marks
    faces: Array  # (h, w) as drawn, through whatever hides them
    stuff: Array  # (h, w, len(Region)) SAM's logits for the points and the trees
    things: Array  # (h, w) the region of a car, a person or another thing; -1 for none

    def inside(self, name: str) -> Array:
        polygons = [polygon(shape) * SIDE for shape in self.marks.shapes[name]]
        return draw(self.faces.shape, polygons)

    @cached_property
    def built(self) -> Array:
        """How many cells within a building's outline each one lies; negative outside."""
        return _depths(self.faces > 0)

    def seeds(self) -> Array:
        """The set of regions that each cell may be, by the marks alone."""
        own = np.where(self.faces % FACES == ROOF_FACE, 1 << Region.ROOF, 1 << Region.WALL)
        seeds = np.where(self.built > SLACK, own | IN_FRONT, ANYTHING)
        free = (self.built < -SLACK) & ~self.inside("far")
        seeds[free] = ANYTHING ^ BUILDING ^ any_of(Region.OWN_VEHICLE)
        best = 1 << self.stuff.argmax(axis=-1)
        alone = ((self.stuff > 0).sum(axis=-1) == 1) & (self.stuff.max(axis=-1) > 2)
        seeds = np.where(alone & (seeds & best > 0), best, seeds)
        seeds = np.where(self.things >= 0, 1 << self.things.clip(0), seeds)
        seeds[self.inside("own")] = any_of(Region.OWN_VEHICLE)
        return np.where(self.margin(seeds.shape), ANYTHING, seeds)

    def margin(self, shape: tuple[int, ...]) -> Array:
        """Where a rectified photo is blank, on a grid of this shape."""
        frames = [corners * max(shape) for corners in self.marks.shapes["frame"]]
        return ~draw(shape, frames) if frames else np.zeros(shape, bool)


def _depths(mask: Array) -> Array:
    inward, outward = (
        cv2.distanceTransform(own.view(np.uint8), cv2.DIST_L2, 3).clip(0, SIDE)
        for own in (mask, ~mask)
    )
    return np.asarray(inward - outward)


def gather(example: Example, marks: Marks, outline: Callable[[Array], Array]) -> Evidence:
    """The evidence, given SAM as a function of prompts that are shares of the photo's sides."""
    size = np.array(example.pixels.shape[1::-1])
    grid, side = np.rint(size * SIDE / size.max()).astype(int), size.max()

    def logits(prompts: Array) -> list[Array]:
        if not len(prompts):
            return []
        return [cv2.resize(mask.astype(np.float32), grid.tolist()) for mask in outline(prompts)]

    pointed = [(POINTED[name], s.mean(axis=0)) for name in POINTED for s in marks.shapes[name]]
    regions = np.array([region for region, _ in pointed], int)
    points = np.reshape([point for _, point in pointed], (-1, 2))
    xs, ys = (points * SIDE).astype(int).clip(0, grid - 1).T
    stuff = np.full((*grid[::-1], len(Region)), -9, np.float32)
    for region, mask, x, y in zip(
        regions, logits(points[:, None] * side / size), xs, ys, strict=True
    ):
        if (mask[ys, xs][regions != region] < 0).all():  # or it ran over into another region
            stuff[..., region] = np.maximum(stuff[..., region], mask)
        stuff[max(y - 4, 0) : y + 5, max(x - 4, 0) : x + 5, region] = 9

    found = marks.boxes("vehicle", side) + marks.boxes("thing", side)
    found += example.objects[np.isin(example.objects.classes, list(BOXED))]
    found = found[np.argsort(-found.sizes.prod(axis=1))]
    things = np.full(grid[::-1], -1)
    masks = logits(found.boxes.reshape(-1, 2, 2) / size)
    for name, box, mask in zip(found.classes, found.boxes * SIDE / side, masks, strict=True):
        mask[~draw(mask.shape, [polygon(box.reshape(2, 2))])] = -9
        if name == "tree":
            stuff[..., BOXED[name]] = np.maximum(stuff[..., BOXED[name]], mask)
        else:
            things[mask > 0] = BOXED[name]
    return Evidence(marks, drawn_faces(marks, things.shape), stuff, things)


def drawn_faces(marks: Marks, shape: tuple[int, ...]) -> Array:
    """The buildings' faces (h, w). A building whose foot is lower hides the others."""
    faces, shapes = np.zeros(shape, np.uint16), []
    for number, building in enumerate(marks.buildings, start=1):
        own = [(int(wall_face(number, plane)), s) for plane, s in enumerate(building.walls)]
        own += [(FACES * number + ROOF_FACE, s) for s in building.roofs]
        foot = max((s[:, 1].max() for _, s in own), default=0)
        shapes += [(foot, -cv2.contourArea(s.astype(np.float32)), face, s) for face, s in own]
    for *_, face, corners in sorted(shapes, key=lambda row: row[:2]):
        faces[draw(shape, [corners * max(shape)])] = face
    return faces


def fit_probe(features: Sequence[Array], seeds: Sequence[Array]) -> Callable[[Array], Array]:
    """A function from features (..., D) to the regions' log probabilities."""
    cells = [
        resampled(own.astype(np.uint16), grid.shape[1::-1])
        for grid, own in zip(features, seeds, strict=True)
    ]
    sets = torch.tensor(np.concatenate([own.ravel() for own in cells]).astype(np.int64))
    table = torch.from_numpy(np.concatenate([x.reshape(-1, x.shape[-1]) for x in features]))
    chances = ((sets != ANYTHING) * torch.bincount(sets)[sets] ** -0.4).double().cumsum(0)
    torch.manual_seed(0)
    probe = torch.nn.Sequential(
        torch.nn.Dropout(0.1),
        torch.nn.Linear(table.shape[1], PROBE_WIDTH),
        torch.nn.GELU(),
        torch.nn.Linear(PROBE_WIDTH, len(Region)),
        torch.nn.LogSoftmax(-1),
    )
    optimizer = torch.optim.AdamW(probe.parameters(), weight_decay=0.1)
    for step in range(PROBE_STEPS):
        optimizer.param_groups[0]["lr"] = 0.002 * (1 - step / PROBE_STEPS)
        rows = torch.searchsorted(chances, torch.rand(PROBE_BATCH) * chances[-1])
        logs, members = probe(table[rows].float()), MEMBERS[sets[rows]]
        built = members * MEMBERS[BUILDING]
        loss = -((logs.exp() * members).sum(1) + 1e-9).log() - PROBE_PRIOR * (logs * built).sum(1)
        optimizer.zero_grad()
        loss.mean().backward()
        optimizer.step()
    probe.eval().requires_grad_(False)
    return lambda grid: np.asarray(probe(torch.from_numpy(grid).float()).numpy())


def spread(example: Example, evidence: Evidence, guessed: Array) -> tuple[Array, Array]:
    """The sets of regions (H, W) and the visible faces (h, w), given the probe's answer."""
    height, width = evidence.faces.shape
    odds = cv2.resize(guessed.clip(-7), (width, height), interpolation=cv2.INTER_CUBIC)
    odds += 0.7 * evidence.stuff.clip(0, 4)
    within, own = (evidence.built / SLACK).clip(-3, 1), _depths(evidence.inside("own"))
    building = np.logaddexp(odds[..., Region.WALL], odds[..., Region.ROOF])
    odds[..., Region.WALL] = building + np.where(evidence.inside("far"), within.clip(0), within)
    odds[..., Region.ROOF] = -20  # the polygons tell roofs from walls
    odds[..., [Region.SKY, Region.GROUND]] -= (evidence.built / SLACK).clip(0, 3)[..., None]
    odds[..., Region.OWN_VEHICLE] += (2 * own / SLACK).clip(-10, 10)
    for name in ("car", "person"):  # only where there is a box
        boxed = _boxed(example.objects + example.crowds, name, example.regions.shape)
        odds[..., BOXED[name]] -= 6 * ~cv2.resize(boxed.view(np.uint8), (width, height)).view(bool)
    colours = cv2.resize(example.pixels, (width, height), interpolation=cv2.INTER_AREA)
    chances = _along_edges(softmax(odds, axis=-1), colours)
    chances[evidence.things >= 0] = np.eye(len(Region))[evidence.things[evidence.things >= 0]]

    nearest = distance_transform_edt(evidence.faces == 0, return_indices=True)[1]
    faces = evidence.faces[tuple(nearest)] * (evidence.built > -2 * SLACK)
    faces *= (chances.argmax(axis=-1) == Region.WALL) & ~evidence.margin(faces.shape)
    chances = cv2.resize(chances, example.pixels.shape[1::-1])
    least = np.where(chances.max(axis=-1, keepdims=True) > SURE, SURE, POSSIBLE)
    sets = (chances > least) @ (1 << np.arange(len(Region), dtype=np.uint16))
    large = resampled(faces, sets.shape[::-1])
    kinds = np.where(large % FACES == ROOF_FACE, 1 << Region.ROOF, 1 << Region.WALL)
    kinds[large == 0] = BUILDING
    sets = np.where(sets & BUILDING > 0, sets & (ANYTHING ^ BUILDING) | kinds, sets)
    sets[evidence.margin(sets.shape)] = ANYTHING
    return _with_doubts(sets.astype(np.uint16), example.crowds), faces


def _with_doubts(sets: Array, crowds: Detections) -> Array:
    """Where a car or a person may be, the sets allow it."""
    for name in ("car", "person"):
        sets[_boxed(crowds, name, sets.shape) & (sets != 1 << Region.THING)] |= any_of(BOXED[name])
    return sets


def _boxed(found: Detections, name: str, shape: tuple[int, ...]) -> Array:
    return draw(shape, list(map(polygon, found.boxes[found.classes == name].reshape(-1, 2, 2))))


def _along_edges(chances: Array, colours: Array) -> Array:
    """Pixel-adaptive refinement (Araslanov and Roth, 2020) of probabilities (h, w, C)."""
    height, width = colours.shape[:2]
    far = max(REACHES)
    steps = [(r * y, r * x) for r in REACHES for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]

    def shifted(image: torch.Tensor) -> list[torch.Tensor]:
        padded = functional.pad(image, (far,) * 4, "replicate")
        return [padded[:, far + y :, far + x :][:, :height, :width] for y, x in steps]

    image, result = (
        torch.tensor(x).float().permute(2, 0, 1).contiguous() for x in (colours, chances)
    )
    apart = torch.stack([(other - image).abs().mean(0) for other in shifted(image)])
    weights = (-apart / (0.35 * apart.mean(0) + 1)).softmax(0)
    for _ in range(ROUNDS):
        others, result = shifted(result), torch.zeros_like(result)
        for weight, other in zip(weights, others, strict=True):
            result.addcmul_(weight, other)
    sharpened = result**1.5
    return np.ascontiguousarray((sharpened / sharpened.sum(0)).permute(1, 2, 0).numpy())

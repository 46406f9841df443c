"""More cars and people, by pasting their outlines into other streets (Ghiasi et al., 2021)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections, box_intersections, box_overlaps
from sceneshape.perception.percept import Region
from sceneshape.synthetic.paint import pick
from sceneshape.training.examples import HOSTS, Example, any_of, resampled

LEAST_FILLS = {"car": 0.55, "person": 0.35}  # of its box, for an object to be seen whole
LEAST_HEIGHT = 30  # pixels
MOST_ENLARGED = 1.5
ALONE = 0.08  # the most overlap with another box of its class
LEAST_GROUND = 0.15  # of a photo
EACH = 9  # objects a photo
HIDDEN = 0.65  # of a box: more, and it becomes a crowd


def pasted(examples: Sequence[Example], count: int) -> list[Example]:
    """Copies of street photos with cars and people from all the examples standing in them."""
    cutouts = [cutout for example in examples for cutout in _cutouts(example)]
    streets = [
        e
        for e in examples
        if set(LEAST_FILLS) <= set(e.labelled)
        and (e.regions == any_of(Region.GROUND)).mean() > LEAST_GROUND
    ]
    if not cutouts:
        return []
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(streets))[:count].tolist()
    return [_crowded(streets[row], cutouts, rng) for row in chosen]


def _cutouts(example: Example) -> Iterator[tuple[str, Array]]:
    """The class and the RGBA pixels of each car and person that is seen whole and alone."""
    everything, (height, width) = example.objects + example.crowds, example.regions.shape
    for name, box in zip(example.objects.classes, example.objects.boxes, strict=True):
        x0, y0, x1, y1 = np.rint(box).astype(int)
        if (
            name not in LEAST_FILLS
            or y1 - y0 < LEAST_HEIGHT
            or min(x0, width - x1, height - y1) < 3
        ):
            continue
        mask = example.regions[y0:y1, x0:x1] == HOSTS[name]
        rivals = box_overlaps(box[None], everything.boxes[everything.classes == name]) > ALONE
        if example.faces is not None and rivals.sum() == 1 and mask.mean() > LEAST_FILLS[name]:
            yield name, np.dstack([example.pixels[y0:y1, x0:x1], mask * np.uint8(255)])


def _crowded(
    street: Example, cutouts: Sequence[tuple[str, Array]], rng: np.random.Generator
) -> Example:
    pixels, regions = street.pixels.copy(), street.regions.copy()
    feet = np.argwhere(regions == any_of(Region.GROUND))
    horizon = np.percentile(feet[:, 0], 1) - 0.04 * len(regions)
    feet = feet[np.sort((rng.random(EACH) ** 2.5 * len(feet)).astype(int))]  # far ones first
    objects, crowds = street.objects, street.crowds
    for y1, x0 in feet.tolist():
        name, cutout = pick(rng, cutouts)
        scale = min((y1 - horizon) * rng.uniform(0.6, 1.1) / len(cutout), MOST_ENLARGED)
        width, height = np.ceil(np.multiply(cutout.shape[1::-1], scale)).astype(int).tolist()
        x1, y0 = x0 + width, y1 - height
        if height < LEAST_HEIGHT / 2 or y0 < 0 or x1 > regions.shape[1]:
            continue
        cutout = cv2.resize(cutout, (width, height), interpolation=cv2.INTER_AREA)
        cutout, place = cutout[:, :: rng.choice([-1, 1])], np.s_[y0:y1, x0:x1]
        alpha = cv2.blur(cutout[..., 3] / 255, (2, 2))[..., None]
        pixels[place] = alpha * cutout[..., :3] + (1 - alpha) * pixels[place]
        regions[place][alpha[..., 0] > 0.5] = HOSTS[name]
        new = Detections.from_boxes([name], [x0, y0, x1, y1])
        covered = box_intersections(new.boxes, objects.boxes)[0]
        hidden = covered > HIDDEN * objects.sizes.prod(axis=1)
        objects, crowds = objects[~hidden] + new, crowds + objects[hidden]
    faces = street.faces
    if faces is not None:
        faces = faces * resampled((regions == street.regions).view(np.uint8), faces.shape[::-1])
    street = replace(street, name=f"pasted {street.name}", objects=objects, crowds=crowds)
    return replace(
        street, pixels=pixels, regions=regions, faces=faces, normals=None, pixel_size=None
    )

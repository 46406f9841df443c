"""Examples from rendered streets: the only ones with roofs, people's outlines and all normals."""

from __future__ import annotations

import numpy as np

from sceneshape.core.detections import CLASSES
from sceneshape.perception.percept import Region
from sceneshape.synthetic.street import render_street
from sceneshape.training.examples import Example

FIRST_SEED = 100_000  # far from those of the tests, the benchmarks and the labeler
LEAST_VISIBLE = 0.45  # of an object, or it is a crowd
NORMALS_STEP = 4  # pixels


def rendered_examples(count: int) -> list[Example]:
    return [_rendered_example(FIRST_SEED + number) for number in range(count)]


def _rendered_example(seed: int) -> Example:
    street = render_street(seed, None)
    found, clear = street.objects.detections, street.objects.visible >= LEAST_VISIBLE
    smooth = np.isin(street.regions, (Region.GROUND, Region.WALL, Region.ROOF))
    sampled = (slice(NORMALS_STEP // 2, None, NORMALS_STEP),) * 2
    return Example(
        f"street {seed}",
        street.pixels,
        found[clear],
        found[~clear],
        CLASSES,
        np.uint8(1) << street.regions,
        np.where(smooth[..., None][sampled], street.normals[sampled], 0),
        focal=street.camera.focal,
    )

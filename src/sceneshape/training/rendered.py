"""Examples from rendered streets: the only ones with exact depth, normals and cars' poses."""

from __future__ import annotations

import numpy as np

from sceneshape.perception.percept import ROOFS, Region
from sceneshape.synthetic.street import render_street
from sceneshape.training.examples import (
    ALL_CLASSES,
    ANY_WALL,
    FACES,
    ROOF_FACE,
    Example,
    wall_face,
)

FIRST_SEED = 100_000  # far from those of the tests, the benchmarks and the labeler
LEAST_VISIBLE = 0.45  # of an object, or it is a crowd
STEP = 4  # pixels, of the normals and sizes
LARGEST_PIXEL = 1.5  # metres; the far ground is left out


def rendered_examples(count: int) -> list[Example]:
    return [rendered_example(FIRST_SEED + number) for number in range(count)]


def rendered_example(seed: int) -> Example:
    street = render_street(seed, None, varied=True)
    found, clear = street.objects.detections, street.objects.visible >= LEAST_VISIBLE
    smooth = np.isin(street.regions, (Region.GROUND, Region.WALL, Region.ROOF))
    sampled = (slice(STEP // 2, None, STEP),) * 2
    numbers, planes = street.building_map, street.plane_map
    faces = np.where(planes > 0, wall_face(numbers, planes), FACES * numbers + ANY_WALL)
    faces = np.where(street.regions == Region.ROOF, FACES * numbers + ROOF_FACE, faces)
    sizes = street.depth[sampled] / street.camera.focal
    sizes[street.regions[sampled] == Region.OWN_VEHICLE] = np.nan
    return Example(
        f"street {seed}",
        street.pixels,
        found[clear],
        found[~clear],
        ALL_CLASSES,
        np.uint16(1) << street.regions,
        np.where(smooth[..., None][sampled], street.normals[sampled], 0),
        focal=street.camera.focal,
        faces=(faces * (numbers > 0)).astype(np.uint16),
        buildings=np.array(
            [(-1, -1), *((ROOFS.index(b.roof), b.storeys) for b in street.buildings)]
        ),
        pixel_size=np.log(np.where(sizes < LARGEST_PIXEL, sizes, np.nan), dtype=np.float32),
    )

"""Neighbours that look alike, made from real photos: they are rare, and the hardest to part."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_WALLS, Detections
from sceneshape.perception.percept import BUILDING_PARTS, Region
from sceneshape.training.examples import ANY_WALL, FACES, ROOF_FACE, Example, any_of, resampled

LEAST_WIDTH, LEAST_HEIGHT = 0.2, 0.18  # of a wall that is cut, as shares of the photo's long side
LEAST_WINDOWS = 8  # where its storeys are not known: fewer are a close-up
LEAST_NEIGHBOUR = 0.01  # of the photo: a smaller building is not repainted
LEANS = np.linspace(-0.24, 0.24, 13)  # of a cut from the vertical
STRETCHES = (0.12, 0.3)  # the log of the ratio of the two houses' heights
WING_SHARE = 0.2  # of the cuts, which only change the light and so leave one building
MOST_GAIN = 1.8


def neighbours(examples: Sequence[Example]) -> list[Example]:
    """A copy with a house cut in two, and one in a single colour, of each photo that allows it."""
    rng = np.random.default_rng(0)
    marked = [e for e in examples if e.faces is not None and e.faces.any()]
    return [own for e in marked for own in (cut_in_two(e, rng), repainted(e)) if own]


def _faces(example: Example) -> Array:
    assert example.faces is not None
    return resampled(example.faces, example.regions.shape[::-1])


def repainted(example: Example) -> Example | None:
    """All buildings in the colour of the largest, so that only their design parts them."""
    faces = _faces(example)
    numbers = faces // FACES * (faces % FACES != ROOF_FACE)
    areas = np.bincount(numbers.ravel(), minlength=2)[1:] / numbers.size
    large = np.flatnonzero(areas > LEAST_NEIGHBOUR) + 1
    if len(large) < 2:
        return None
    colours = np.ones((len(areas) + 1, 3), np.float32)
    colours[large] += [np.median(example.pixels[numbers == n][::7], axis=0) for n in large]
    gains = np.ones_like(colours)
    gains[large] = (colours[areas.argmax() + 1] / colours[large]).clip(1 / MOST_GAIN, MOST_GAIN)
    pixels = (example.pixels * cv2.blur(gains[numbers], (5, 5))).clip(0, 255).astype(np.uint8)
    return replace(example, name=f"repainted {example.name}", pixels=pixels)


def cut_in_two(example: Example, rng: Generator) -> Example | None:
    """The largest wall's building with other storey heights on one side of a vertical cut.

    That side is stretched about the horizon, which keeps its vanishing points.
    """
    faces = _faces(example)
    face = int(np.bincount(faces[faces % FACES != ROOF_FACE], minlength=1).argmax())
    rows, columns = np.nonzero((faces == face) & (face > 0))
    side = max(faces.shape)
    if not len(rows) or np.ptp(columns) < LEAST_WIDTH * side or np.ptp(rows) < LEAST_HEIGHT * side:
        return None
    storeys = example.buildings[face // FACES, 1]
    windows = (example.objects.classes == "window").sum()
    if storeys == 1 or (storeys < 0 and windows < LEAST_WINDOWS):
        return None
    ground = np.nonzero(example.regions == any_of(Region.GROUND))[0]
    horizon = min(np.percentile(ground, 1) if len(ground) else side, np.percentile(rows, 97))
    foot, lean = _plainest_cut(example.pixels, faces == face, horizon, rng)
    wing, toward = rng.random() < WING_SHARE, rng.choice([-1, 1])
    sign = rng.choice([-1, 1]) if faces[0].max() == 0 else 1  # what is above the photo is unknown
    stretch = 1.0 if wing else np.exp(sign * rng.uniform(*STRETCHES))

    def stretched(points: Array, factor: float) -> Array:
        above = np.minimum(points[..., 1:] - horizon, 0)
        return np.asarray(points + (factor - 1) * above * [lean, 1], np.float32)

    def beyond(points: Array) -> Array:
        return np.asarray(toward * (points[..., 0] - foot - lean * (points[..., 1] - horizon)) > 0)

    grid = np.indices(faces.shape)[::-1].transpose(1, 2, 0)
    sources, far = stretched(grid, 1 / stretch), beyond(grid)
    pixels, regions, moved = (
        cv2.remap(image, sources[..., 0], sources[..., 1], how, borderMode=cv2.BORDER_REPLICATE)
        for image, how in (
            (example.pixels, cv2.INTER_CUBIC),
            (example.regions, cv2.INTER_NEAREST),
            (faces, cv2.INTER_NEAREST),
        )
    )
    was, becomes = (far & (own // FACES == face // FACES) for own in (faces, moved))
    changed = was | becomes & (example.regions & any_of(Region.SKY) > 0)
    gains = np.exp(rng.normal(0, 0.2) if wing else rng.normal(0, 0.05) + rng.normal(0, 0.025, 3))
    pixels = np.where(becomes[..., None], (pixels * gains).clip(0, 255), pixels)
    share = cv2.blur(changed.astype(np.float32), (3, 3))[..., None]
    number = face // FACES if wing else len(example.buildings)
    own = np.where(wing & (moved == face), ANY_WALL, moved % FACES)
    moved = np.where(becomes, FACES * number + own, moved)

    def carried(found: Detections) -> Detections:
        xs, ys = found.centres.astype(int).clip(0, np.subtract(faces.shape[::-1], 1)).T
        along = was[ys, xs] & np.isin(found.classes, (*ON_WALLS, *BUILDING_PARTS))
        boxes = stretched(found.boxes.reshape(-1, 2, 2), stretch).reshape(-1, 4)
        taken = replace(found, boxes=boxes, parts=stretched(found.parts, stretch))
        return found[~along] + taken[along & (taken.centres[:, 1] > 0)]

    return replace(
        example,
        name=f"cut {example.name}",
        pixels=(share * pixels + (1 - share) * example.pixels).astype(np.uint8),
        objects=carried(example.objects),
        crowds=carried(example.crowds),
        regions=np.where(changed, regions, example.regions),
        faces=np.where(changed, moved, faces).astype(np.uint16),
        buildings=example.buildings[[*range(len(example.buildings)), face // FACES]],
        pixel_size=None,  # the stretched windows are false rulers
    )


def _plainest_cut(
    pixels: Array, wall: Array, horizon: float, rng: Generator
) -> tuple[float, float]:
    """The x at the horizon and the lean of a line up the wall's middle that misses its windows."""
    rows, columns = np.nonzero(wall)
    grey = cv2.blur(pixels.mean(axis=2, dtype=np.float32), (7, 3))
    busy = abs(np.gradient(grey, axis=0)) * wall
    middles = np.quantile(columns, rng.uniform(0.25, 0.55) + np.linspace(0, 0.2, 24))
    ys, middle = np.arange(rows.min(), rows.max()), rows.mean()
    xs = middles[:, None, None] + LEANS[:, None] * (ys - middle)
    xs = xs.astype(int).clip(0, wall.shape[1] - 1)
    costs = (busy[ys, xs].sum(axis=-1) + 30) / (wall[ys, xs].sum(axis=-1) + 1) * (1 + abs(LEANS))
    place, lean = np.unravel_index(costs.argmin(), costs.shape)
    return float(middles[place] + LEANS[lean] * (horizon - middle)), float(LEANS[lean])

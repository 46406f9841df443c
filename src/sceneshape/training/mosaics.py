"""Rectified facades put side by side: terraces whose borders are exact, and small windows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import Detections
from sceneshape.core.sizes import HEIGHTS
from sceneshape.perception.perceive import moved
from sceneshape.perception.percept import Region
from sceneshape.synthetic.paint import pick
from sceneshape.training.examples import ANYTHING, FACES, ROOF_FACE, Example, any_of, resampled

SIZE = (900, 560)
TERRACE_WINDOWS = (24.0, 60.0)  # the typical window's height in pixels
TOWER_WINDOWS = (9.0, 20.0)
TOWER_SHARE = 0.3
TWIN_SHARE = 0.15  # of neighbours, which are the same design in another colour
FULL_COLUMN = 0.45  # of the building's height: lower columns at its sides are cut off
LEAST_WINDOWS = 6


def mosaics(facades: Sequence[Example], count: int) -> list[Example]:
    """Rectified examples that are made of those rectified ones whose buildings are marked."""
    houses = [house for facade in facades if (house := _main_building(facade))]
    return [_mosaic(houses, seed) for seed in range(count)] if houses else []


def _main_building(facade: Example) -> Example | None:
    """The facade cut to its largest building, which gets the number 1."""
    if facade.faces is None or not facade.faces.any():
        return None
    faces = resampled(facade.faces, facade.regions.shape[::-1])
    number = int(np.bincount(faces[faces > 0] // FACES).argmax())
    own = faces // FACES == number
    columns = np.flatnonzero(own.sum(axis=0) > FULL_COLUMN * own.sum(axis=0).max())
    rows = np.flatnonzero(own.any(axis=1))
    low, high = np.array([columns[0], rows[0]]), np.array([columns[-1], rows[-1]]) + 1
    cut = np.s_[low[1] : high[1], low[0] : high[0]]
    objects, crowds = (
        moved(found[((found.centres > low) & (found.centres < high)).all(axis=1)], 1.0, -low)
        for found in (facade.objects, facade.crowds)
    )
    if (objects.classes == "window").sum() < LEAST_WINDOWS:
        return None
    return replace(
        facade,
        pixels=facade.pixels[cut],
        objects=objects,
        crowds=crowds,
        regions=facade.regions[cut],
        faces=np.where(own, FACES + faces % FACES, 0)[cut].astype(np.uint16),
        buildings=facade.buildings[[0, number]],
    )


def _mosaic(houses: Sequence[Example], seed: int) -> Example:
    rng, (width, height) = np.random.default_rng(seed), SIZE
    towers = rng.random() < TOWER_SHARE
    window = rng.uniform(*(TOWER_WINDOWS if towers else TERRACE_WINDOWS))
    foot = int(height * rng.uniform(0.85, 1))
    sky = rng.uniform(170, 255) - rng.uniform(0, 1) * np.array([100, 55, 0])
    pixels = np.empty((height, width, 3), np.uint8)
    pixels[:foot] = (sky + np.linspace(-25, 15, foot)[:, None, None]).clip(0, 255)
    pixels[foot:] = rng.uniform(60, 150) + rng.normal(0, 4, (height - foot, width, 1))
    regions, faces = np.zeros((2, height, width), np.uint16)
    regions[:foot], regions[foot:] = any_of(Region.SKY), ANYTHING
    objects = crowds = Detections.empty()
    left, facts, house = 0, [(-1, -1)], pick(rng, houses)
    while left < width:
        twin = rng.random() < TWIN_SHARE
        house = house if twin else pick(rng, houses)
        gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.1 if twin else 0.03, 3))
        usual = np.median(house.objects.sizes[house.objects.classes == "window", 1])
        scale = window / usual * rng.uniform(0.85, 1.15) * np.array([rng.uniform(0.8, 1.1), 1])
        columns, rows = size = np.ceil(house.regions.shape[::-1] * scale).astype(int).tolist()
        assert house.faces is not None
        own = resampled(house.faces, size)
        colours = cv2.resize(house.pixels, size, interpolation=cv2.INTER_AREA) * gains
        layers: list[tuple[Array, Array]] = [
            (pixels, colours.clip(0, 255)),
            (regions, resampled(house.regions, size)),
            (faces, np.where(own > 0, own + FACES * (len(facts) - 1), 0)),
        ]
        across, up = rng.integers((1, 2), (3, 5)) if towers else (1, 1)
        for column, row in np.ndindex(across, up):
            x, y = left + column * columns, foot - (row + 1) * rows
            if x < width and y + rows > 0:
                for whole, piece in layers:
                    whole[max(y, 0) : y + rows, x : x + columns] = piece[max(-y, 0) :, : width - x]
                stretch = np.divide(size, house.regions.shape[::-1])
                objects += moved(house.objects, stretch, (x, y) / stretch)
                crowds += moved(house.crowds, stretch, (x, y) / stretch)
        facts.append((-1, -1) if towers else house.buildings[1])
        left += across * columns
    inside = np.asarray(((objects.boxes >= 0) & (objects.boxes <= SIZE * 2)).all(axis=1))
    walls = faces[::4, ::4] % FACES != ROOF_FACE
    metres = np.log(HEIGHTS["window"].metres / window)
    return Example(
        f"mosaic {seed}",
        pixels,
        objects[inside],
        crowds + objects[~inside],
        ("window", "door"),
        regions,
        walls[..., None] * np.array([0, 0, -1], np.float32),
        rectified=True,
        faces=faces,
        buildings=np.array(facts),
        pixel_size=np.where(walls, metres, np.nan).astype(np.float32),
    )

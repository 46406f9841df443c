"""Fit the layer that says which way is up, and what kind of picture a photo is.

python -m sceneshape.training.overview --outdoor FOLDER... --interior FOLDER... -o overview.npy
"""

from __future__ import annotations

import argparse
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.photo import Photo, read_photo
from sceneshape.perception.backbone import PATCH, cache_folder, features_and_context, patch_grid
from sceneshape.perception.heads import PATCHES
from sceneshape.perception.overview import TURNS, summary
from sceneshape.perception.percept import KINDS
from sceneshape.synthetic.still_life import render_still_life
from sceneshape.synthetic.street import render_street
from sceneshape.training import odd_pictures as odd
from sceneshape.training.cache import cached
from sceneshape.training.examples import EXAMPLE_SUFFIX
from sceneshape.training.sources import read_folder, validation_names
from sceneshape.training.views import recoloured

FIRST_SEED = 200_000  # of the rendered streets
TURNED_SHARE = 0.4
SIZES = (0.3, 0.45, 0.6, 1.0)  # shares of the detector's patches: fewer are quicker
LOOSENESS = 0.1  # the inverse of the penalty on the weights
UPRIGHT_ODDS = 2.0  # log odds added to "upright", which nearly all photos are


def pictures(
    outdoor: Sequence[Array], interior: Sequence[Array], count: int, rng: Generator
) -> Iterator[tuple[Array, str]]:
    """Upright pictures with their kinds, 22 for each of `count`.

    Photos that are twice as wide as high are taken to be panoramas.
    """

    def draws(images: Sequence[Array], panoramas: bool) -> Iterator[Array]:
        own = [x for x in images if (x.shape[1] == 2 * len(x)) == panoramas]
        while True:
            yield from (own[row] for row in rng.permutation(len(own)))

    streets, spheres = draws(outdoor, False), draws(outdoor, True)
    things, rooms = draws(interior, False), draws(interior, True)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        for _ in range(10):
            yield _cropped(next(streets), rng), "outdoor"
        yield odd.from_panorama(next(spheres), odd.pinhole_rays(rng), rng), "outdoor"
        for _ in range(2):
            yield odd.from_panorama(next(rooms), odd.pinhole_rays(rng), rng), "interior"
            yield _cropped(next(things), rng), "interior"
        yield odd.document(rng), "document"
        for kind, rays, widest in (
            ("fisheye", odd.fisheye_rays, 95),
            ("sweep", odd.sweep_rays, 170),
        ):
            yield odd.from_panorama(next(spheres), rays(rng, rng.uniform(80, widest)), rng), kind
            yield odd.from_photo(next(streets), rays(rng, rng.uniform(62, 76))), kind
        pitch, height = rng.uniform(-89, -50), rng.uniform(50, 220)
        above = render_street(seed, (448, 336), varied=True, pitch_deg=pitch, camera_height=height)
        yield above.pixels, "aerial"
        if seed % 3:
            yield render_street(seed, (448, 336), varied=seed % 3 == 1).pixels, "outdoor"
        else:
            yield render_still_life(rng, 256).pixels, "interior"


def _cropped(pixels: Array, rng: Generator) -> Array:
    """The photo, a part or a strip of it; now and then as blurred as a small panorama's view."""
    size = np.array(pixels.shape[:2])
    shares = [(1, 1), rng.uniform(0.5, 1, 2), (rng.uniform(0.3, 0.6), 1)]
    sides = (size * shares[rng.choice(3, p=(0.5, 0.35, 0.15))]).astype(int)
    y, x = rng.integers(size - sides + 1)
    part = pixels[y : y + sides[0], x : x + sides[1]]
    return Photo(part).reduced(int(rng.integers(130, 260))) if rng.random() < 0.15 else part


def train_overview(
    outdoor: Sequence[Array], interior: Sequence[Array], count: int, cache: Path
) -> Array:
    """The weights (4 + len(KINDS), F) that `perception.overview` applies to a summary."""
    rng, rows = np.random.default_rng(0), []
    for pixels, kind in pictures(outdoor, interior, count, rng):
        turns = int(rng.integers(1, TURNS)) * (rng.random() < TURNED_SHARE) * (kind != "sweep")
        pixels = np.ascontiguousarray(
            np.rot90(pixels, -turns)[:, :: rng.choice([1, -1]) ** (not turns)]
        )
        grid = patch_grid(pixels.shape[1], len(pixels), round(PATCHES * rng.choice(SIZES)))
        pixels = cv2.resize(pixels, np.multiply(grid, PATCH).tolist(), interpolation=cv2.INTER_AREA)
        pixels = recoloured(pixels, rng) if rng.random() < 0.5 else pixels
        row = _summary(pixels, cache)
        # A view from straight above has no way up, and is best left as it is.
        rows.append((row, 0 if kind == "aerial" else turns, KINDS.index(kind)))
    table, *answers = map(np.array, zip(*rows, strict=True))
    layers = [fit_layer(table, answer, LOOSENESS) for answer in answers]
    layers[0][0, -1] += UPRIGHT_ODDS
    return np.vstack(layers).astype(np.float16)


def summary_of(pixels: Array, cache: Path) -> Array:
    """A picture's summary, at the size at which the detector sees it."""
    photo = Photo(np.ascontiguousarray(pixels))
    size = np.multiply(patch_grid(*photo.size, PATCHES), PATCH).tolist()
    return _summary(photo.resized(*size), cache)


def _summary(pixels: Array, cache: Path) -> Array:
    return cached(cache, "summary", pixels, lambda x: [summary(*features_and_context(x)[1:])])[0]


def fit_layer(table: Array, answers: Array, looseness: float) -> Array:
    """The weights (classes, F) of a logistic regression on summaries (N, F)."""
    middle, units = table[:, :-1].mean(axis=0), table[:, :-1].std(axis=0) + 0.05
    fit = LogisticRegression(C=looseness, max_iter=500)
    fit.fit((table[:, :-1] - middle) / units, answers)
    return np.asarray(np.c_[fit.coef_ / units, fit.intercept_ - fit.coef_ @ (middle / units)])


def read_pictures(folder: Path) -> list[Array]:
    """A folder's training examples, or its plain pictures, without those for validation."""
    if any(folder.glob(f"*{EXAMPLE_SUFFIX}")):
        return [example.pixels for example in read_folder(folder)]
    paths = sorted(p for p in folder.glob("*.jpg") if p.name not in validation_names(folder))
    return [read_photo(path, "perspective").pixels for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--outdoor", type=Path, nargs="+", required=True)
    parser.add_argument("--interior", type=Path, nargs="+", required=True)
    parser.add_argument("--count", type=int, default=110, help="of rounds of 22 pictures")
    parser.add_argument("--cache", type=Path, default=cache_folder() / "features")
    parser.add_argument("-o", "--out", type=Path, required=True)
    given = parser.parse_args()
    outdoor, interior = (
        [pixels for folder in folders for pixels in read_pictures(folder)]
        for folders in (given.outdoor, given.interior)
    )
    np.save(stream := io.BytesIO(), train_overview(outdoor, interior, given.count, given.cache))
    write_atomically(given.out, stream.getvalue())


if __name__ == "__main__":
    main()

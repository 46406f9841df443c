"""Fit the layer that guesses a photo's focal length, for where its lines do not determine it.

python -m sceneshape.training.lens FOLDER... -o lens.npy
"""

from __future__ import annotations

import argparse
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import Ridge

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.core.photo import Photo
from sceneshape.options import Options
from sceneshape.perception.backbone import cache_folder
from sceneshape.pipeline import draft, observe
from sceneshape.synthetic.street import render_street
from sceneshape.training.cache import cached
from sceneshape.training.overview import read_pictures, summary_of

FIRST_SEED = 300_000  # of the rendered streets
SURE_FOCAL = 0.11  # the sigma under which sceneshape's own measurement is taken as the truth
CROPS, LEAST_SIDE = 2, 0.45  # of each photo, and the share of a side that one keeps at least
PENALTY = 1000.0


def known_lenses(
    photos: Sequence[Array], rendered: int, cache: Path
) -> Iterator[tuple[Array, float]]:
    """Pictures with their focal lengths in pixels: the photos whose lines tell it, and renders."""
    for pixels in photos:
        ((focal, sigma),) = cached(cache, "lens", pixels, _measured)
        if sigma < SURE_FOCAL:
            yield pixels, focal
    for seed in range(FIRST_SEED, FIRST_SEED + rendered):
        street = render_street(seed, None, varied=True)
        yield street.pixels, street.camera.focal


def _measured(pixels: Array) -> list[Array]:
    camera = draft(observe(Photo(pixels), turns=0), Options(), passes=1).sketch.camera
    return [np.array([camera.focal, camera.focal_sigma])]


def examples(pixels: Array, focal: float, rng: Generator, cache: Path) -> list[tuple[Array, float]]:
    """The summary and the answer for a picture, and for some middle parts of it.

    Cutting a part lengthens the lens by a known factor while the place stays the same.
    """
    size, found = np.array(pixels.shape[:2]), []
    for crop in range(CROPS + 1):
        shares = rng.uniform(LEAST_SIDE, 1) ** rng.uniform(0.3, 1, 2) if crop else 1
        sides = (size * shares).astype(int)
        y, x = (size - sides) // 2
        row = summary_of(pixels[y : y + sides[0], x : x + sides[1]][:, :: (-1) ** crop], cache)
        found.append((row, float(np.log(focal / np.sqrt(sides.prod())))))
    return found


def fit_lens(table: Array, answers: Array) -> Array:
    """The weights (F,) that `perception.overview` applies to a summary."""
    units = table[:, :-1].std(axis=0) + 0.05
    fit = Ridge(PENALTY).fit(table[:, :-1] / units, answers)
    return np.append(fit.coef_ / units, fit.intercept_).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+", help="of photos that are not rectified")
    parser.add_argument("--rendered", type=int, default=120, help="streets to add")
    parser.add_argument("--cache", type=Path, default=cache_folder() / "features")
    parser.add_argument("-o", "--out", type=Path, required=True)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    photos = [pixels for folder in given.folders for pixels in read_pictures(folder)]
    pictures = known_lenses(photos, given.rendered, given.cache)
    rows = [row for picture in pictures for row in examples(*picture, rng, given.cache)]
    np.save(stream := io.BytesIO(), fit_lens(*map(np.array, zip(*rows, strict=True))))
    write_atomically(given.out, stream.getvalue())


if __name__ == "__main__":
    main()

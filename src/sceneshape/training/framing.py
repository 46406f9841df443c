"""Fit the layer that tells a whole photo from one that was cut from a corner of another.

python -m sceneshape.training.framing FOLDER... -o framing.npy
"""

from __future__ import annotations

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array
from sceneshape.core.atomic import write_atomically
from sceneshape.perception.backbone import cache_folder
from sceneshape.perception.percept import CORNERS
from sceneshape.synthetic.street import render_street
from sceneshape.training.overview import fit_layer, read_pictures, summary_of

FIRST_SEED = 400_000  # of the rendered streets
SIDES = (0.45, 0.8)  # the shares of a photo's sides that a part keeps
LOOSENESS = 0.002  # the inverse of the penalty on the weights, by cross-validation over the sources


def parts(pixels: Array, rng: Generator) -> Iterator[tuple[Array, int]]:
    """A picture and its middle with the answer 0, and two of its CORNERS, counted from 1."""
    yield pixels, 0
    size, places = np.array(pixels.shape[1::-1]), np.vstack([[0, 0], CORNERS])
    for answer in (0, *1 + rng.choice(len(CORNERS), 2, replace=False)):
        sides = (size * rng.uniform(*SIDES)).astype(int)
        x, y = (size - sides) * (1 + places[answer]) // 2
        yield pixels[:, :: rng.choice([1, -1])][y : y + sides[1], x : x + sides[0]], int(answer)


def fit_framing(table: Array, answers: Array) -> Array:
    """The weights (1 + len(CORNERS), F) that give the answers' log likelihoods from a summary."""
    weights = fit_layer(table, answers, LOOSENESS)
    weights[:, -1] -= np.log(np.bincount(answers))
    return weights.astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+", help="of photos that are not rectified")
    parser.add_argument("--rendered", type=int, default=100, help="streets to add")
    parser.add_argument("--cache", type=Path, default=cache_folder() / "features")
    parser.add_argument("-o", "--out", type=Path, required=True)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    pictures = [pixels for folder in given.folders for pixels in read_pictures(folder)]
    for seed in range(FIRST_SEED, FIRST_SEED + given.rendered):
        pictures.append(render_street(seed, None, varied=True, centre_offset=(0, 0)).pixels)
    rows = [(summary_of(x, given.cache), y) for own in pictures for x, y in parts(own, rng)]
    np.save(stream := io.BytesIO(), fit_framing(*map(np.array, zip(*rows, strict=True))))
    write_atomically(given.out, stream.getvalue())


if __name__ == "__main__":
    main()

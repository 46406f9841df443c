import numpy as np
import pytest

from sceneshape.core.photo import Photo
from sceneshape.perception.perceive import perceive
from sceneshape.synthetic.street import render_street
from sceneshape.training.lens import LEAST_SIDE, examples, fit_lens


@pytest.fixture(scope="module")
def streets():
    return [render_street(3, (480, 360), focal=focal) for focal in (260, 700)]


def test_the_shipped_layer_tells_a_wide_lens_from_a_long_one(streets):
    wide, long = (perceive(Photo(street.pixels)).lens for street in streets)
    assert long > 1.25 * wide


def test_a_part_has_a_longer_lens_and_the_fit_learns_it(streets, tmp_path):
    rng = np.random.default_rng(0)
    rows = [examples(s.pixels, s.camera.focal, rng, tmp_path) for s in streets]
    whole, *parts = (answer for _, answer in rows[0])
    assert whole == pytest.approx(np.log(260 / np.sqrt(480 * 360)))
    assert all(whole < part < whole - np.log(LEAST_SIDE) + 0.01 for part in parts)
    table, answers = map(np.array, zip(*rows[0], *rows[1], strict=True))
    assert abs(table @ fit_lens(table, answers) - answers).max() < answers.std()

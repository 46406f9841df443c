import numpy as np
import pytest

from sceneshape.core.photo import Photo
from sceneshape.perception.perceive import perceive
from sceneshape.perception.percept import CORNERS
from sceneshape.synthetic.street import demo_street
from sceneshape.training.framing import fit_framing, parts


def test_the_shipped_layer_tells_which_corner_of_a_photo_it_sees():
    pixels = demo_street().pixels
    whole, top, bottom = (
        perceive(Photo(part.copy())).corner_odds
        for part in (pixels, pixels[:420, :560], pixels[-420:, -560:])
    )
    assert whole.mean() < 1 < min(top.mean(), bottom.mean())
    assert (CORNERS[top.argmax(), 1], CORNERS[bottom.argmax(), 1]) == (-1, 1)


def test_each_part_is_cut_from_the_corner_that_its_answer_names():
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(100)[:, None], 150, axis=1)
    for part, answer in (each for _ in range(5) for each in parts(rows, rng)):
        down = np.sign(round((part.mean() - rows.mean()) / 5))
        assert down == (CORNERS[answer - 1, 1] if answer else 0)


def test_a_picture_that_says_nothing_is_as_likely_under_every_answer():
    answers = np.tile([0, 0, 0, 0, 1, 2, 3, 4], 5)
    odds = fit_framing(np.ones((len(answers), 3)), answers) @ np.ones(3)
    assert odds == pytest.approx(odds[0], abs=0.01)

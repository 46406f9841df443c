import numpy as np
import pytest

from sceneshape.shape.curvature import NAMES, Shape, classify, merge_saddles


@pytest.mark.parametrize(
    ("k1", "k2", "name"),
    [
        (0.05, -0.05, "flat"),
        (1, 0.8, "peak"),
        (-1, -0.31, "pit"),
        (1, 0.29, "ridge"),
        (1, -0.29, "ridge"),
        (-1, 0, "valley"),
        (1, -0.69, "saddle ridge"),
        (-1, 0.5, "saddle valley"),
        (1, -0.71, "minimal"),
        (np.nan, 1, "none"),
    ],
)
def test_names_in_either_order(k1, k2, name):
    assert NAMES[classify(k1, k2, 0.1)] == NAMES[classify(k2, k1, 0.1)] == name


def test_zero_may_differ_for_each_surface():
    assert classify([1, 1, 0], 0, [0.5, 2, 0]).tolist() == [Shape.RIDGE, Shape.FLAT, Shape.FLAT]


def test_a_mould_has_the_opposite_label():
    k1, k2 = np.random.default_rng(0).normal(size=(2, 500))
    opposite = np.array([0, 1, 3, 2, 5, 4, 7, 6, 8])
    assert (classify(-k1, -k2, 0.3) == opposite[classify(k1, k2, 0.3)]).all()


def test_six_labels():
    assert merge_saddles(np.arange(9)).tolist() == [0, 1, 2, 3, 4, 5, 6, 6, 6]

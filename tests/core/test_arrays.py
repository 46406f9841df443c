import numpy as np
import pytest

from sceneshape.core.arrays import cross, median


@pytest.mark.parametrize("count", [1, 2, 5, 6])
def test_the_quick_versions_agree_with_numpy(count):
    a, b = np.random.default_rng(count).normal(size=(2, count, 3))
    np.testing.assert_allclose(cross(a, b[0]), np.cross(a, b[0]))
    np.testing.assert_allclose(median(a), np.median(a, axis=0))

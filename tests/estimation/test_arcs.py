from itertools import product

import numpy as np
import pytest

from sceneshape.estimation.arcs import Arc
from sceneshape.estimation.hypotheses.wall_search import best_path


@pytest.mark.parametrize(("azimuth", "bend"), [(0.2, 1.5), (-0.4, 0.6), (0.1, -0.7), (0, -3.0)])
def test_an_arc_is_a_circle_with_radial_normals(azimuth, bend):
    anchor, bearings = 0.1, np.linspace(-0.02, 0.22, 9)
    arc = Arc(azimuth, bend, anchor, curved=True)
    ranges = arc.range(bearings)
    points = ranges[:, None] * np.c_[np.sin(bearings), np.cos(bearings)]
    normal = np.array([np.sin(azimuth), -np.cos(azimuth)])
    centre = np.array([np.sin(anchor), np.cos(anchor)]) - normal / bend
    azimuths = arc.azimuth_at(bearings)
    assert (points - centre) * bend == pytest.approx(np.c_[np.sin(azimuths), -np.cos(azimuths)])

    assert arc.anchored(0.2).azimuth_at(bearings) == pytest.approx(azimuths)


def test_a_flat_wall_is_a_line_at_unit_distance():
    bearings = np.linspace(-0.9, 0.3, 7)
    ranges = Arc(0.6).range(bearings)
    assert ranges * np.cos(0.6 + bearings) == pytest.approx(1)


def test_a_ray_that_misses_is_still_finite():
    assert np.isfinite(Arc(0, 4, 0, True).range(np.array([1.0, 3.0]))).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_that_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    odds, costs, turns = rng.normal(0, 2, (3, 6)), rng.uniform(0, 1, 3), rng.uniform(0, 2, 6)

    def total(path):
        changes = [turns[i] + costs[path[i]] for i in range(1, 6) if path[i] != path[i - 1]]
        return odds[path, range(6)].sum() - costs[path[0]] - sum(changes)

    best = max(map(total, product(range(3), repeat=6)))
    assert total(best_path(odds, costs, turns)) == pytest.approx(best)

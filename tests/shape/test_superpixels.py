import cv2
import numpy as np
import pytest
from scipy import ndimage

from sceneshape.perception.segments import adjacency, segment, segment_means
from sceneshape.shape.features import NAMES, describe, kernelize
from sceneshape.shape.ncuts import normalized_cuts

METHODS = pytest.mark.parametrize("method", [segment, normalized_cuts])
DISC = cv2.circle(np.zeros((60, 80), np.uint8), (37, 31), 19, 1, -1)


@METHODS
def test_segments_are_connected_and_follow_an_edge(method):
    pixels = np.random.default_rng(0).integers(60, 70, (60, 80, 3)) + 90 * DISC[..., None]
    labels = method(pixels.astype(np.uint8), 48)
    assert 32 <= labels.max() < 72
    assert all(ndimage.label(labels == n)[1] == 1 for n in range(labels.max() + 1))
    assert (segment_means(labels, DISC)[labels, 0].round() == DISC).mean() > 0.985


@METHODS
@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 1), (3, 4)])
def test_tiny_plain_images(method, size):
    labels = method(np.zeros((*size, 3), np.uint8), 5)
    assert labels.shape == size
    assert np.bincount(labels.ravel()).all()


def test_normalized_cuts_take_the_weak_seam_rather_than_the_middle():
    pixels = np.zeros((20, 40, 3), np.uint8)
    pixels[:, 25:] = 200
    labels = normalized_cuts(pixels, 2)
    assert labels.max() == 1
    assert (labels[:, :24] == 0).all() and (labels[:, 26:] == 1).all()


def test_adjacency_counts_boundaries_and_skips_negative_labels():
    pairs, lengths = adjacency(np.array([[0, 0, 1], [0, 0, 1], [2, -1, 1]]))
    assert (pairs.tolist(), lengths.tolist()) == ([[0, 1], [0, 2]], [2, 1])


@pytest.mark.parametrize(("inner", "outer", "sign"), [(200, 60, 1), (60, 200, -1)])
def test_features_of_a_disc(inner, outer, sign):
    pixels = np.where(DISC[..., None], [inner] * 3, [outer] * 3).astype(np.uint8)
    around, disc = (
        dict(zip(NAMES, row, strict=True)) for row in describe(pixels, DISC.astype(int))
    )
    assert len(disc) == 36
    assert disc["contour curvature"] > 0 > around["contour curvature"]
    assert sign * disc["step across the contour"] > 0.9
    assert sign * disc["xx at 0.04"] < 0
    assert disc["intensity deviation"] == pytest.approx(0, abs=1e-4)


def test_features_ignore_exposure():
    pixels = np.random.default_rng(0).integers(0, 120, (60, 80, 1), np.uint8).repeat(3, axis=2)
    labels = segment(pixels, 20)
    assert describe(pixels * 2, labels) == pytest.approx(describe(pixels, labels), abs=1e-4)


def test_kernel_is_the_upper_triangle_of_the_outer_product():
    assert kernelize(np.array([[1, 2, 3]])).tolist() == [[1, 2, 3, 4, 6, 9]]

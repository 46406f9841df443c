"""Superpixels by recursive two-way Normalized Cuts (Shi and Malik 2000)."""

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from sceneshape.core.arrays import Array
from sceneshape.perception.segments import LEAST_SHARE, connect

CONTRAST = 5.0  # the 8-bit Lab difference between neighbours that weakens their tie by 1 / e
WEAKEST_TIE = 0.01
LARGEST_SHARE = 1.45  # of the mean area: a larger segment is cut
SHIFT = 1e-7  # makes the Laplacian invertible, and is below any eigenvalue that matters
INVERSE_ITERATIONS = 8
THRESHOLDS = np.linspace(-0.75, 0.75, 7)  # tried on each eigenvector, in standard deviations


def normalized_cuts(pixels: Array, count: int) -> Array:
    """About `count` connected segments (h, w) of RGB pixels. Each round cuts all large ones."""
    height, width = pixels.shape[:2]
    colours = cv2.cvtColor(cv2.GaussianBlur(pixels, (3, 3), 0), cv2.COLOR_RGB2Lab)
    index = np.arange(height * width).reshape(height, width)
    flat = colours.reshape(-1, 3) / CONTRAST
    ties = np.hstack(
        [[index[:, :-1].ravel(), index[:, 1:].ravel()], [index[:-1].ravel(), index[1:].ravel()]]
    )
    strengths = WEAKEST_TIE + np.exp(-np.linalg.norm(flat[ties[0]] - flat[ties[1]], axis=1))
    labels, area = np.zeros(height * width, int), max(height * width / count, 1)
    rng = np.random.default_rng(0)
    for _ in range(2 * int(np.log2(count) + 1)):
        large = np.bincount(labels)[labels] > LARGEST_SHARE * area
        if not large.any():
            break
        kept = large[ties[0]] & (labels[ties[0]] == labels[ties[1]])
        regions = np.unique(labels[large], return_inverse=True)[1]
        sides = _cut(regions, (np.cumsum(large) - 1)[ties[:, kept]], strengths[kept], rng)
        labels *= 2
        labels[large] += sides
        labels = connect(labels.reshape(height, width), colours, 0).ravel()
    return connect(labels.reshape(height, width), colours, LEAST_SHARE * area)


def _cut(regions: Array, ties: Array, strengths: Array, rng: np.random.Generator) -> Array:
    """Each node's side (N,) of the best cut of its region. Ties (2, T) stay inside regions."""
    affinity = sparse.coo_array((strengths, tuple(ties)), (len(regions),) * 2)
    affinity = affinity + affinity.T
    degrees = affinity.sum(axis=1)
    volumes = np.bincount(regions, degrees)
    laplacian = sparse.diags_array(degrees * (1 + SHIFT)) - affinity
    solve = splu(laplacian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve

    def standardised(vector: Array) -> Array:
        vector = vector - (np.bincount(regions, degrees * vector) / volumes)[regions]
        return np.asarray(
            vector / np.sqrt(np.bincount(regions, degrees * vector**2) / volumes)[regions]
        )

    # Inverse iteration finds the second eigenvector of (D - W) y = lambda D y in every region.
    vector = standardised(rng.standard_normal(len(regions)))
    for _ in range(INVERSE_ITERATIONS):
        vector = standardised(solve(degrees * vector))
    costs = []
    for side in vector > THRESHOLDS[:, None]:
        cut = np.bincount(regions[ties[0]], strengths * (side[ties[0]] != side[ties[1]]))
        above = np.bincount(regions, degrees * side)
        costs.append(np.where(cut > 0, cut / np.maximum(above * (volumes - above), 1e-12), np.inf))
    return np.asarray(vector > THRESHOLDS[np.argmin(costs, axis=0)][regions])

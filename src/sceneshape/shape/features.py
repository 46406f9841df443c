"""The 36 features of a superpixel, and their kernel."""

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.segments import borders, segment_means

JET_SCALES = (0.006, 0.015, 0.04)  # Gaussian sigmas in photo lengths
JET = ("gradient x", "gradient y", "gradient", "xx", "xy", "yy", "larger bend", "smaller bend")
NAMES = (
    "one",
    "mean intensity",
    "intensity deviation",
    "intensity skew",
    "intensity kurtosis",
    "contrast with surroundings",
    "mean contour strength",
    "deviation of contour strength",
    "step across the contour",
    "contour curvature",
    "unsigned contour curvature",
    "contours nearby",
    *(f"{name} at {scale}" for scale in JET_SCALES for name in JET),
)
GAIN = 12.0  # brings typical differences of intensity near 1
SOFTNESS = 0.1  # a gradient weaker than this has no direction to speak of


def describe(pixels: Array, segments: Array) -> Array:
    """The features (S, 36) in `NAMES`, from -1 to 1, of the segments (h, w) of RGB pixels."""
    length = max(segments.shape)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey /= max(float(np.quantile(grey[::4, ::4], 0.98)), 1)
    jets = [_jet(grey * GAIN, scale * length) for scale in JET_SCALES]
    surroundings = cv2.GaussianBlur(grey, (0, 0), JET_SCALES[-1] * length)

    mean, around = segment_means(segments, np.dstack([grey, surroundings])).T
    offset = (grey - mean[segments]) * GAIN
    square = offset * offset
    variance, third, fourth = segment_means(
        segments, np.dstack([square, square * offset, square**2])
    ).T
    deviation = np.sqrt(variance) + SOFTNESS
    moments = [2 * mean - 1, np.sqrt(variance), third / deviation**3, fourth / deviation**4 / 3]
    nearby = cv2.GaussianBlur(jets[0][..., 2], (0, 0), JET_SCALES[-1] * length)
    columns = [
        *moments,
        (mean - around) * GAIN / 2,
        *_contours(segments, mean, jets[0]),
        segment_means(segments, nearby),
        *(segment_means(segments, jet) for jet in jets),
    ]
    return np.column_stack([np.ones_like(mean), np.tanh(np.column_stack(columns))]).astype("f4")


def _jet(grey: Array, sigma: float) -> Array:
    """The scale-normalised second-order jet (h, w, 8), in the order of `JET`."""
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
    x, y, xx, xy, yy = (
        cv2.Sobel(smooth, -1, dx, dy, scale=sigma / 8 if dx + dy == 1 else sigma**2 / 4)
        for dx, dy in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
    )
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    return np.dstack([x, y, np.hypot(x, y), xx, xy, yy, middle + spread, middle - spread])


def _contours(segments: Array, mean: Array, jet: Array) -> list[Array]:
    """Five measures (S,) of strength and curvature along each segment's boundary."""
    one, other = borders(segments)
    inner, outer = np.r_[one, other], np.r_[other, one]
    owner = segments.ravel()[inner]
    x, y, strength, xx, xy, yy = jet.reshape(-1, len(JET))[[inner, outer]].mean(axis=0).T[:6]
    step = (mean[owner] - mean[segments.ravel()[outer]]) * GAIN
    # The isophote's curvature, positive where it bends around this segment.
    bend = -np.sign(step) * (xx * y * y - 2 * xy * x * y + yy * x * x) / (strength + SOFTNESS) ** 3
    count = np.maximum(np.bincount(owner, minlength=len(mean)), 1)
    level, power, *others = (
        np.bincount(owner, values, len(mean)) / count
        for values in (strength, strength**2, step, 4 * bend, 4 * abs(bend))
    )
    return [level, np.sqrt(np.maximum(power - level**2, 0)), *others]


def kernelize(features: Array) -> Array:
    """The upper triangle (S, D (D + 1) / 2) of each row's outer product with itself."""
    rows, columns = np.triu_indices(features.shape[1])
    return np.asarray(features.take(rows, axis=1) * features.take(columns, axis=1))

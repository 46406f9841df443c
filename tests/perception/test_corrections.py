import numpy as np
import pytest

import sceneshape
from sceneshape import Detections, InputError


@pytest.mark.parametrize(
    ("classes", "box", "score", "cause"),
    [
        (["window"], [50, 50, 10, 10], 1, r"detection 0 \(window at 50, 50, 10, 10\) .* x0 < x1"),
        (["window"], [np.nan, 5, 10, 10], 1, "finite numbers"),
        (["car"], [500, 500, 600, 600], 1, "in the photo"),
        (["window"], [0.1, 0.2, 0.3, 0.4], 1, "between 0 and 1"),
        (["car"], [5, 5, 50, 50], 90, "score from 0 to 1"),
        (["car", "car"], [5, 5, 50, 50], 1, "one for each box"),
    ],
)
def test_a_malformed_detection_is_named(classes, box, score, cause):
    found = Detections.from_boxes(classes, [box], score)
    with pytest.raises(InputError, match=cause):
        sceneshape.reconstruct(np.zeros((64, 64, 3), np.uint8), detector=lambda pixels: found)

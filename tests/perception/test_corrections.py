import numpy as np
import pytest

import sceneshape
from sceneshape import Detections, InputError
from sceneshape.core.photo import Photo
from sceneshape.hints import Hints
from sceneshape.options import Options
from sceneshape.perception.corrections import allowed, corrected
from sceneshape.perception.percept import Percept, Region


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


def test_the_own_vehicle_is_no_evidence_and_no_object():
    regions = np.zeros((10, 10, len(Region)), np.float32)
    regions[:7, :, Region.GROUND] = regions[7:, :, Region.OWN_VEHICLE] = 1
    cars = Detections.from_boxes(["car", "car"], [[10, 20, 40, 40], [0, 70, 100, 100]])
    photo = Photo(np.zeros((100, 100, 3), np.uint8))
    percept = corrected(Percept(cars, regions, regions, regions[..., :3]), photo, Options())
    assert percept.regions.any(axis=(1, 2)).tolist() == [True] * 7 + [False] * 3
    assert allowed(cars, percept, photo, Hints()).boxes.tolist() == [[10, 20, 40, 40]]

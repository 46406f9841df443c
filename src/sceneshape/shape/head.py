"""The small network that turns the backbone's features and the pixels into label scores."""

import cv2
import numpy as np

from sceneshape.arrays import Array
from sceneshape.perception.backbone import PATCH, patch_features

BLOCKS = (3, 6, 9, 12)
LENGTH = 32  # patches along a photo's long side
CELLS = 4  # the head's outputs along a patch's side
FEATURE_STEPS = 12  # features are kept as int8, in this many steps to a standard deviation


def backbone_features(pixels: Array) -> Array:
    """The head's int8 input (rows, columns, D) for RGB pixels (14 rows, 14 columns, 3)."""
    steps = patch_features(pixels, BLOCKS) * FEATURE_STEPS
    return np.asarray(np.rint(np.clip(steps, -127, 127)), np.int8)


def shading(pixels: Array) -> Array:
    """The head's fine input (8 rows, 8 columns, 2): log brightness, less its local mean twice."""
    size = [side // PATCH * 8 for side in pixels.shape[1::-1]]
    grey = cv2.resize(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32),
        size,
        interpolation=cv2.INTER_AREA,
    )
    logs = np.log(grey + 16)
    near, far = (logs - cv2.blur(logs, (span, span)) for span in (7, 41))
    return np.dstack([np.tanh(10 * near), np.tanh(2 * far)])

"""The small network that turns the backbone's features and the pixels into label scores."""

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.perception.backbone import PATCH, patch_features

BLOCKS = (3, 6, 9, 12)
LENGTH = 32  # patches along a photo's long side
CELLS = 4  # the head's outputs along a patch's side
FEATURE_STEPS = 12  # features are kept as int8, in this many steps to a standard deviation
DARK_LEVEL = 16  # added before the logarithm, so that noise in the dark stays small
NEAR, FAR = 7, 41  # windows, in eighths of a patch
CHANNELS = np.array([[3, 6, 1], [0.6, 1.2, 0.2], [6, -6, 0], [-2, -2, 4]])  # from log R, G, B


def backbone_features(pixels: Array) -> Array:
    """The head's int8 input (rows, columns, D) for RGB pixels (14 rows, 14 columns, 3)."""
    steps = patch_features(pixels, BLOCKS) * FEATURE_STEPS
    return np.asarray(np.rint(np.clip(steps, -127, 127)), np.int8)


def shading(pixels: Array) -> Array:
    """The head's fine input (8 rows, 8 columns, 4), which is blind to exposure and white balance.

    Two channels hold log brightness less its mean nearby and further around. Two hold changes of
    hue, which tell paint from shade.
    """
    size = [side // PATCH * 8 for side in pixels.shape[1::-1]]
    logs = cv2.log(
        cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA) + DARK_LEVEL
    )
    mixed = cv2.transform(logs, CHANNELS)
    local = mixed - cv2.blur(mixed, (NEAR, NEAR))
    local[..., 1] = mixed[..., 1] - cv2.blur(mixed[..., 1], (FAR, FAR))
    return np.asarray(np.tanh(local))

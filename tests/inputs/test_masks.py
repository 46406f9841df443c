import numpy as np
import pytest
from PIL import Image

from sceneshape.core.errors import InputError
from sceneshape.inputs.masks import fit_mask, read_mask

MASK = np.arange(48).reshape(6, 8) >= 32


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        MASK.astype(np.uint8),  # labels
        MASK.astype(np.uint16) * 60000 + 300,
        MASK[..., None] * np.uint8([128, 0, 0]),
        MASK[..., None] * np.uint8([0, 0, 0, 255]),  # black paint on a clear layer
        np.where(MASK[..., None], 255, np.uint8([0, 0, 0, 255])),
    ],
)
def test_masks_as_programs_save_them(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png"), MASK)


def test_a_mask_is_resized_but_never_stretched():
    assert np.array_equal(fit_mask(MASK, 16, 12), MASK.repeat(2, 0).repeat(2, 1))
    with pytest.raises(InputError, match="not the shape of the 12 x 16 photo"):
        fit_mask(MASK, 12, 16)


def test_a_missing_mask_is_named(tmp_path):
    with pytest.raises(InputError, match=r"none\.png: no such file"):
        read_mask(tmp_path / "none.png")

import cv2
import numpy as np
import pytest
from PIL import Image

from sceneshape.core.errors import InputError
from sceneshape.inputs.depth import read_depth

DEPTH = np.arange(1000, 49000, 1000, dtype=np.float32).reshape(6, 8)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.npy", lambda path: np.save(path, DEPTH[None, None].astype(float))),
        ("a.npz", lambda path: np.savez(path, focal=1, depth=DEPTH)),
        ("a.tiff", lambda path: cv2.imwrite(path, DEPTH)),
        ("a.pfm", lambda path: cv2.imwrite(path, DEPTH)),
        ("a.png", lambda path: cv2.imwrite(path, DEPTH.astype(np.uint16))),
        ("a.tiff", lambda path: cv2.imwrite(path, DEPTH.astype(float))),
        ("a.tiff", lambda path: Image.fromarray(DEPTH.astype(np.int32)).save(path)),
        ("a.pfm", lambda path: cv2.imwrite(path, np.dstack([DEPTH] * 3))),
        ("a.png", lambda path: cv2.imwrite(path, np.dstack([DEPTH] * 3).astype(np.uint16))),
    ],
)
def test_formats_keep_their_values(tmp_path, name, write):
    write(tmp_path / name)
    assert np.array_equal(read_depth(tmp_path / name), DEPTH)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", lambda p: cv2.imwrite(p, np.full((6, 8, 3), [1, 2, 3], np.uint8)), "in colour"),
        ("a.npy", lambda p: np.save(p, np.array([{}])), "not a whole NumPy file"),
        ("a.npy", lambda p: np.save(p, np.ones((2, 6, 8))), "must be"),
        ("a.npz", lambda p: np.savez(p, a=DEPTH, b=DEPTH), "none of its arrays"),
        ("a.exr", lambda p: p.write_text("?"), "not an image"),
    ],
)
def test_what_is_no_depth_map_is_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_depth(tmp_path / name)

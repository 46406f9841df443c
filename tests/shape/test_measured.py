"""Labels from depth and normals, on surfaces whose shape is known exactly."""

import numpy as np
import pytest
from PIL import Image

from sceneshape.core.arrays import unit
from sceneshape.core.errors import InputError
from sceneshape.shape.curvature import Shape
from sceneshape.shape.labelling import label_shape

WIDTH, HEIGHT, FOCAL = 320, 160, 400.0
PHOTO = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
X, Y = np.meshgrid(*((np.arange(n) + 0.5 - n / 2) / FOCAL for n in (WIDTH, HEIGHT)))
MIDDLE = np.s_[65:95, 145:175]


def quadric(kx, ky):
    """The depth and normals of z = 1 + (kx x^2 + ky y^2) / 2."""
    room = 1 - 2 * (kx * X**2 + ky * Y**2)
    depth = np.where(room > 0, 2 / (1 + np.sqrt(abs(room))), np.nan)
    return depth, unit(np.dstack([kx * X * depth, ky * Y * depth, -np.ones_like(X)]))


def labels(**geometry):
    return label_shape(PHOTO, focal_px=FOCAL, **geometry).labels


@pytest.mark.parametrize(
    ("kx", "ky", "shape"),
    [
        (1, 1, Shape.FLAT),
        (6, 6, Shape.PEAK),
        (-6, -6, Shape.PIT),
        (6, 0, Shape.RIDGE),
        (0, -6, Shape.VALLEY),
        (8, -4, Shape.SADDLE_RIDGE),
        (4, -8, Shape.SADDLE_VALLEY),
        (6, -6, Shape.MINIMAL),
    ],
)
def test_quadrics(kx, ky, shape):
    depth, normals = quadric(kx, ky)
    assert (labels(depth=depth)[MIDDLE] == shape).all()
    result = label_shape(PHOTO, normals=normals, focal_px=FOCAL)
    assert (result.labels[MIDDLE] == shape).all()
    assert (result.six_labels[MIDDLE] == min(shape, 6)).all()
    assert result.probabilities[result.segments[80, 160], shape - 1] == 1


def test_a_steep_plane_is_flat_under_perspective_in_any_unit():
    depth = 1 / (1 + 1.8 * X + Y)  # its z-depth is far from linear in the image
    assert (labels(depth=depth) == Shape.FLAT).all()
    assert (labels(depth=(depth * 1000).astype(np.uint16)) == Shape.FLAT).all()


@pytest.mark.parametrize("step", [1, 4])
def test_a_jump_is_no_valley_at_any_resolution(step):
    depth = np.where(abs(X) + abs(Y) < 0.17, 1 / (1 + X), 1.5 / (1 - X / 2))
    found = labels(depth=depth[::step, ::step])
    assert set(np.unique(found)) == {Shape.NONE, Shape.FLAT}
    assert (found == Shape.FLAT).mean() > 0.8


def test_a_wire_too_thin_to_name_does_not_take_the_wall_s_label():
    found = labels(depth=np.where(abs(X) < 0.0125, 1.0, 2.0))
    assert not found[:, 155:165].any()


def test_a_corner_is_a_valley():
    found = labels(depth=1 / (1 + abs(X)))
    assert (found[:, 157:163] == Shape.VALLEY).all()
    assert (found[:, :130] == Shape.FLAT).all()


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -1])
def test_holes_get_no_label_and_bend_nothing(hole):
    depth = 1 / (1 + X)
    depth[MIDDLE] = hole
    found = labels(depth=depth)
    assert not found[MIDDLE].any()
    assert set(np.unique(found)) == {Shape.NONE, Shape.FLAT}


def test_a_noisy_sensor_with_dropouts():
    rng = np.random.default_rng(0)
    depth = (quadric(6, 0)[0] + rng.normal(0, 0.001, X.shape)) * (rng.random(X.shape) > 0.3)
    assert (labels(depth=depth)[20:-20, 110:210] == Shape.RIDGE).mean() > 0.9


@pytest.mark.parametrize("axes", [(1, 1, 1), (1, -1, -1)], ids=["OpenCV", "OpenGL"])
def test_normal_map_files(axes, tmp_path):
    colours = np.rint((quadric(-6, -6)[1] * axes + 1) * 127.5).astype(np.uint8)
    colours[:, :40], colours[:, -40:] = 0, 128
    Image.fromarray(colours).save(tmp_path / "normals.png")
    found = labels(normals=tmp_path / "normals.png")
    assert (found[MIDDLE] == Shape.PIT).all()
    assert not found[:, :40].any() and not found[:, -40:].any()


def test_an_unknown_focal_length_is_marked_as_assumed():
    depth = quadric(6, 6)[0]
    assert label_shape(PHOTO, depth=depth).camera.focal_source == "assumed"
    assert label_shape(PHOTO, depth=depth, focal_px=FOCAL).camera.focal_source == "given"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"depth": X * 0}, "no surface"),
        ({"depth": np.ones((50, 50))}, "not the shape"),
        ({"normals": X}, r"\(h, w, 3\)"),
        ({"normals": PHOTO}, "no unit vectors"),
        ({"depth": X, "normals": PHOTO}, "one of them"),
        ({"mask": X > 9}, "marks nothing"),
        ({"superpixels": "grid"}, "slic, ncuts"),
        ({"focal_px": -3}, "focal"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        label_shape(PHOTO, **arguments)

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from sceneshape.core.photo import Photo, read_photo
from sceneshape.estimation.lens import CENTRE_X, CENTRE_Y, FOCAL, camera_prior
from sceneshape.inputs.arguments import read_arguments
from sceneshape.options import Options
from sceneshape.shape.labelling import label_shape
from sceneshape.synthetic.street import render_street

STREET = render_street(1, (320, 240), layout="corner").pixels


def framed(pixels, border, colour="black", quality=75):
    file = io.BytesIO()
    ImageOps.expand(Image.fromarray(pixels), border, colour).save(file, "JPEG", quality=quality)
    return Image.open(file)


@pytest.mark.parametrize("colour", ["black", "white", "#c03060"])
@pytest.mark.parametrize(
    "border", [(0, 99, 0, 99), (53, 0, 53, 0), (21, 21, 21, 70), (0, 0, 0, 45)]
)
def test_bars_are_found_to_a_pixel(border, colour):
    left, top = border[:2]
    content = read_photo(framed(STREET, border, colour)).content
    assert content == pytest.approx((left, top, left + 320, top + 240), abs=1)


def test_a_blank_sky_is_no_bar():
    blown = STREET.copy()
    blown[:60] = 255
    for pixels in (STREET, blown, np.zeros_like(blown)):
        assert Photo(pixels).content == (0, 0, 320, 240)
    assert read_photo(framed(blown, 30, "white")).content == (30, 30, 350, 270)


def test_bars_are_ignored_and_the_lens_refers_to_the_picture():
    photo, options = read_arguments(framed(STREET, (0, 20, 0, 150)))
    assert options.ignore[:, 9].tolist() == [True] * 20 + [False] * 240 + [True] * 150
    clean, barred = (camera_prior(each, Options()) for each in (Photo(STREET), photo))
    assert (barred.camera.focal, barred.camera.centre) == (clean.camera.focal, (160, 140))


def test_what_the_metadata_says_enters_the_prior():
    view = Photo(STREET, exact_focal_px=200, up=(0, -0.8, 0.6), up_sigma_deg=1)
    prior = camera_prior(view, Options())
    assert not prior.sigmas[[CENTRE_X, CENTRE_Y]].any()
    assert prior.camera.up.tolist() == [0, -0.8, 0.6]
    stale = camera_prior(Photo(STREET, exif_focal_px=900, exif_focal_sigma=0.7), Options())
    assert stale.exif_focal is None
    assert stale.camera.focal < 350
    assert stale.sigmas[FOCAL] > 0.25


def test_bars_get_no_shape_label():
    labels = label_shape(framed(STREET, (0, 80, 0, 80))).labels
    rows = labels.any(axis=1)
    assert rows.mean() == pytest.approx(240 / 400, abs=0.02)
    assert not rows[0]

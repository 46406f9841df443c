"""Whole reconstructions of photos that are odd in their content or in their format."""

import json

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base
from pillow_heif import register_heif_opener

import sceneshape
from sceneshape.cli import main
from sceneshape.exports import OUTPUTS
from sceneshape.synthetic.street import render_street

NOISE = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)


@pytest.mark.parametrize(
    "pixels",
    [NOISE | 255, NOISE & 0, NOISE, NOISE[:64, :64], np.tile(NOISE[:64], (1, 9, 1)) & 0 | 128],
    ids=["white", "black", "noise", "smallest", "strip"],
)
def test_a_photo_of_nothing_gives_a_finite_scene_and_a_warning(pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    argv = [str(tmp_path / "a.png"), "-o", str(tmp_path)]
    assert main(["reconstruct", *argv, "--outputs", ",".join(OUTPUTS)]) == 0
    text = (tmp_path / "a/scene.json").read_text()
    assert json.loads(text, parse_constant=pytest.fail)["warnings"]
    scene = sceneshape.Scene.load(tmp_path / "a")
    seen = scene.layout != 7
    assert np.isfinite(scene.normals[seen]).all()
    assert np.isfinite(scene.depth[seen]).all()
    assert (scene.depth[seen] > 0).all()
    assert main(["shape", *argv]) == 0


@pytest.fixture(scope="module")
def clean():
    register_heif_opener()
    pixels = render_street(1, layout="corner", k1=0, centre_offset=(0, 0)).pixels
    return Image.fromarray(pixels), sceneshape.reconstruct(pixels).normals


def test_a_reconstruction_is_saved_whole(clean, tmp_path):
    scene = sceneshape.reconstruct(clean[0])
    assert scene.site.free_surfaces
    scene.save(tmp_path)
    np.testing.assert_allclose(sceneshape.Scene.load(tmp_path).depth, scene.depth, 1e-4)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.heic", "RGB"),
        ("a.avif", "RGB"),
        ("a.webp", "RGB"),
        ("a.tif", "CMYK"),
        ("a.png", "P"),
        ("a.png", "L"),
    ],
)
def test_every_format_gives_the_clean_scene(clean, name, mode, tmp_path):
    image, normals = clean
    tags = Image.Exif()
    tags[Base.Orientation] = 6
    stored = image.rotate(90, expand=True).convert(mode, palette=Image.Palette.ADAPTIVE)
    stored.save(tmp_path / name, exif=tags.tobytes())
    cosines = (sceneshape.reconstruct(tmp_path / name).normals * normals).sum(axis=-1)
    assert np.isfinite(cosines).mean() > 0.9 * np.isfinite(normals[..., 0]).mean()
    assert np.nanmedian(cosines) > np.cos(np.radians(3))

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from sceneshape.core.arrays import unit
from sceneshape.core.camera import Camera
from sceneshape.core.errors import InputError
from sceneshape.core.exif import Coverage
from sceneshape.core.panorama import Panorama, panorama_views
from sceneshape.core.photo import Photo, read_photo
from sceneshape.synthetic.street import render_street


def directions(coverage, width=720):
    """A panorama in which each pixel's colour is its direction: right, ahead and up."""
    height = round(width * (coverage.top - coverage.bottom) / (coverage.right - coverage.left))
    y, x = np.mgrid[:height, :width] + 0.5
    longitude = np.radians(coverage.left + (coverage.right - coverage.left) * x / width)
    latitude = np.radians(coverage.top + (coverage.bottom - coverage.top) * y / height)
    level = np.cos(latitude)
    vectors = np.dstack([np.sin(longitude) * level, np.cos(longitude) * level, np.sin(latitude)])
    return ((vectors + 1) * 127.5).round().astype(np.uint8)


def tagged(path, pixels, **tags):
    tags = {"ProjectionType": "equirectangular"} | tags
    text = "".join(f"<GPano:{name}>{value}</GPano:{name}>" for name, value in tags.items())
    Image.fromarray(pixels).save(path, xmp=text.encode())
    return path


@pytest.mark.parametrize(
    ("coverage", "width"),
    [(Coverage(), 720), (Coverage(top=40, bottom=-20), 900), (Coverage(-30, 170, 70, -50), 500)],
)
def test_each_pixel_of_a_view_looks_where_its_camera_says(coverage, width):
    panorama = Panorama(Photo(directions(coverage, width)), coverage)
    side = panorama.camera.width
    pixels = np.mgrid[:side, :side][::-1].transpose(1, 2, 0) + 0.5
    for number, yaw in enumerate(np.radians(panorama.yaws)):
        view = panorama.view(number)
        camera = Camera.from_angles(side, side, view.exact_focal_px, panorama.camera.pitch_deg)
        turn = [[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]
        rays = camera.rays(pixels) @ (turn @ camera.level).T
        error = view.pixels / 127.5 - 1 - rays / np.linalg.norm(rays, axis=-1, keepdims=True)
        assert abs(error).max() < 0.02
        assert abs(error.mean(axis=(0, 1))).max() < 0.0015  # half a pixel would be 0.004


@pytest.mark.parametrize(("pitch", "roll"), [(17, -121), (-24, 9)])
@pytest.mark.parametrize("reach", [90, 60])
def test_gravity_follows_the_tagged_pose(tmp_path, pitch, roll, reach):
    pose = Rotation.from_euler("XY", [pitch, roll], degrees=True).as_matrix()
    own = directions(Coverage(top=reach, bottom=-reach)) / 127.5 - 1
    world = ((own @ pose.T + 1) * 127.5).clip(0, 255).round().astype(np.uint8)
    tags = {"PosePitchDegrees": pitch, "PoseRollDegrees": roll}
    sizes = {"FullPanoWidth": 720, "FullPanoHeight": 360, "CroppedAreaImageWidth": 720}
    sizes |= {"CroppedAreaImageHeight": 4 * reach, "CroppedAreaTop": 180 - 2 * reach}
    tags |= {f"{name}Pixels": n for name, n in (sizes | {"CroppedAreaLeft": 0}).items()}
    for number, view in enumerate(panorama_views(tagged(tmp_path / "a.jpg", world, **tags))):
        side = view.size[0]
        camera = Camera.from_angles(side, side, view.exact_focal_px, 15)
        rays = unit(camera.rays(np.mgrid[:side, :side][::-1].transpose(1, 2, 0) + 0.5))
        seen = view.pixels / 127.5 - 1
        assert abs(seen[..., 2] - rays @ view.up).mean() < 0.01
        if reach == 90:
            right, ahead, _ = seen[side // 2, side // 2]
            assert view.up == pytest.approx(camera.up)
            assert np.exp(1j * np.arctan2(right, ahead)) == pytest.approx(1j**number, abs=0.03)


def test_views_have_their_own_names_and_headings(tmp_path):
    path = tagged(tmp_path / "a.jpg", directions(Coverage()), PoseHeadingDegrees=300)
    views = panorama_views(path)
    assert [view.place.heading_deg for view in views] == [300, 30, 120, 210]
    assert views[1].name == "a.view-01.jpg"
    assert read_photo(views[1]) is views[1]


def test_a_mask_is_cut_like_the_picture():
    picture = directions(Coverage())
    panorama = Panorama(Photo(picture), Coverage())
    mask = panorama.view_mask(picture[::2, ::2, 0] > 160, 0)
    assert (mask == (panorama.view(0).pixels[..., 0] > 160)).mean() > 0.98


def test_a_panorama_is_never_taken_for_a_photo(tmp_path):
    street = render_street(1, (320, 320)).pixels
    wrapping = np.roll(np.hstack([street, street[:, ::-1]]), 100, axis=1)
    for source in (tagged(tmp_path / "a.jpg", np.zeros_like(wrapping)), wrapping):
        with pytest.raises(InputError, match="360° panorama"):
            read_photo(source)
        assert read_photo(source, "perspective").warnings == ()


def test_a_photo_of_a_panoramas_shape_gets_a_warning():
    for pixels in (render_street(2, (512, 256)).pixels, np.zeros((100, 200, 3), np.uint8)):
        assert "twice as wide" in read_photo(pixels).warnings[0]


def test_a_tagged_part_of_a_sphere(tmp_path):
    part = {
        "FullPanoWidthPixels": 720,
        "FullPanoHeightPixels": 360,
        "CroppedAreaLeftPixels": 360,
        "CroppedAreaTopPixels": 120,
        "CroppedAreaImageWidthPixels": 360,
        "CroppedAreaImageHeightPixels": 120,
    }
    pixels = directions(Coverage(0, 180, 30, -30), 360)
    views = panorama_views(tagged(tmp_path / "a.jpg", pixels, **part))
    right, ahead, up = np.mean([view.pixels for view in views], axis=(0, 1, 2))
    assert right > 200
    assert (ahead, up) == pytest.approx((127.5, 127.5), abs=1)


def test_a_crop_that_kept_the_tags_is_not_guessed_at(tmp_path):
    with pytest.raises(InputError, match="give the projection"):
        read_photo(tagged(tmp_path / "a.jpg", np.zeros((100, 130, 3), np.uint8)))

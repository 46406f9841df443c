import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational
from pillow_heif import register_heif_opener

from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo, read_photo
from sceneshape.core.place import Place

Y, X = np.mgrid[:96, :128]
CLEAN = np.dstack([40 + X, 30 + 2 * Y, 200 - X // 2 - Y]).astype(np.uint8)
UNDO = {  # what a camera stores, so that each orientation shows the photo upright
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture
def save(tmp_path):
    register_heif_opener()

    def save(image=CLEAN, name="a.jpg", **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **options)
        return tmp_path / name

    return save


def exif(orientation=1, camera=(), gps=()):
    tags = Image.Exif()
    tags[Base.Orientation] = orientation
    tags[IFD.Exif], tags[IFD.GPSInfo] = dict(camera), dict(gps)
    return tags.tobytes()


def difference(photo, expected=CLEAN):
    assert photo.pixels.dtype == np.uint8
    assert photo.pixels.flags.c_contiguous
    return abs(photo.pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", UNDO)
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
def test_every_format_and_orientation_comes_out_upright(save, format, orientation):
    stored = UNDO[orientation](CLEAN)
    path = save(stored, "wrong name.v2.写真.PNG", format=format, exif=exif(orientation))
    assert difference(read_photo(path)) < 3  # lossy; any other turn gives over 20
    with Image.open(path) as image:
        assert difference(read_photo(image)) < 3
        assert difference(read_photo(image)) < 3, "the caller's image is left as it was"


@pytest.mark.parametrize(("mode", "name"), [("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.jpg")])
def test_colour_modes(save, mode, name):
    image = Image.fromarray(CLEAN).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(read_photo(save(image, name))) < 3


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_grey_of_8_and_16_bits(save, name):
    grey = CLEAN[..., 1]
    for stored in (grey, grey.astype(np.uint16) * 257):
        assert difference(read_photo(save(stored, name)), grey[..., None]) == 0


def test_what_is_transparent_is_white_whatever_it_hides(save):
    pixels = read_photo(save(np.dstack([CLEAN, np.uint8(255) * (X > 9)]), "a.png")).pixels
    assert (pixels[:, :10] == 255).all()
    assert (pixels[:, 10:] == CLEAN[:, 10:]).all()


def test_a_multi_picture_jpeg_gives_its_first_picture(save):
    second = [Image.new("RGB", (64, 64))]
    assert difference(read_photo(save(format="MPO", save_all=True, append_images=second))) < 2


def display_p3():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.2920, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }.items():
        [start] = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


def test_a_wide_gamut_profile_is_applied_and_a_broken_one_ignored(save):
    srgb, wide = ImageCms.createProfile("sRGB"), display_p3()
    stored = ImageCms.profileToProfile(Image.fromarray(CLEAN), srgb, io.BytesIO(wide))
    assert abs(np.asarray(stored, int) - CLEAN).mean() > 3
    assert difference(read_photo(save(stored, "a.png", icc_profile=wide))) < 1
    assert difference(read_photo(save(name="b.png", icc_profile=b"nonsense" * 40))) == 0


def test_portrait_and_landscape_get_one_focal_length(save):
    for orientation in (1, 6):
        path = save(exif=exif(orientation, {Base.FocalLengthIn35mmFilm: 26}))
        assert read_photo(path).exif_focal_px == pytest.approx(26 * 160 / 43.27)


def test_a_focal_length_from_the_sensor_survives_shrinking(save):
    lens = {
        Base.FocalLength: 18.0,
        Base.FocalPlaneXResolution: 2000.0,
        Base.FocalPlaneResolutionUnit: 3,
        Base.ExifImageWidth: 4800,
        Base.ExifImageHeight: 3600,
    }
    assert read_photo(save(exif=exif(1, lens))).exif_focal_px == pytest.approx(128 * 18 / 24)


EQUIVALENT = {Base.FocalLengthIn35mmFilm: 26}
PITCH = {
    Base.FocalLength: 18.0,
    Base.FocalPlaneXResolution: 200.0,
    Base.FocalPlaneResolutionUnit: 4,
}


def listed(width, height):
    return {Base.ExifImageWidth: width, Base.ExifImageHeight: height}


@pytest.mark.parametrize(
    ("size", "tags", "focal", "sigma"),
    [
        ((128, 72), EQUIVALENT, 26 * 160 / 43.27, 0.08),
        ((96, 96), EQUIVALENT, 26 * 160 / 43.27, 0.08),
        ((96, 96), EQUIVALENT | listed(128, 96), 26 * 160 / 43.27, 0.04),
        ((80, 80), EQUIVALENT | {Base.FocalLength: 26.0}, 26 * 80 / 24, 0.08),
        ((120, 80), EQUIVALENT, 26 * 120 / 36, 0.04),
        ((128, 96), EQUIVALENT | {Base.DigitalZoomRatio: 2.0}, 52 * 160 / 43.27, 0.35),
        ((128, 96), EQUIVALENT | {Base.DigitalZoomRatio: 0.0}, 26 * 160 / 43.27, 0.04),
        ((120, 80), PITCH | listed(4460, 2973), 18 * 120 / 22.3, 0.04),
        ((120, 80), PITCH | listed(1240, 827), 18 * 120 / 6.2, 0.04),
        ((1240, 827), PITCH | listed(1240, 827), 3600, 0.7),
    ],
    ids=str,
)
def test_the_focal_length_and_how_sure_the_tags_are(save, size, tags, focal, sigma):
    photo = read_photo(save(Image.fromarray(CLEAN).resize(size), exif=exif(1, tags)))
    assert (photo.exif_focal_px, photo.exif_focal_sigma) == pytest.approx((focal, sigma), rel=0.005)
    assert (photo.tagged_focal_px is None) == (sigma > 0.1)


PARIS = {GPS.GPSLatitude: (48.0, 51.0, 0.0), GPS.GPSLongitude: (2.0, 21.0, 0.0)}


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png", "a.webp", "a.heic"])
def test_every_format_keeps_its_tags(save, name):
    path = save(name=name, exif=exif(1, EQUIVALENT, PARIS | {GPS.GPSImgDirection: 90.0}))
    with Image.open(path) as image:
        for photo in (read_photo(path), read_photo(image)):
            assert photo.exif_focal_px == pytest.approx(26 * 160 / 43.27)
            assert photo.place == Place(48.85, 2.35, 90)


def test_a_magnetic_heading_is_corrected_or_marked(save):
    compass = {GPS.GPSImgDirection: 350.0, GPS.GPSImgDirectionRef: "M"}
    seattle = {GPS.GPSLatitude: 47.6, GPS.GPSLongitude: 122.3, GPS.GPSLongitudeRef: "W"}
    assert read_photo(save(exif=exif(gps=compass))).place == Place(None, None, 350, True)
    for year, declination in (("2010", 16.9), ("2025", 15.0)):
        date = {Base.DateTimeOriginal: f"{year}:06:01 12:00:00"}
        place = read_photo(save(exif=exif(1, date, compass | seattle))).place
        assert place.heading_deg == pytest.approx(declination - 10, abs=0.2)
        assert not place.heading_magnetic


def test_a_drones_heading_is_its_gimbals(save):
    for yaw, heading in (("+75.30", 75.3), ("-90.0", 270)):
        xmp = f'<a drone-dji:FlightYawDegree="+10" drone-dji:GimbalYawDegree="{yaw}"/>'
        assert read_photo(save(xmp=xmp.encode())).place.heading_deg == heading


def test_position_and_heading(save):
    gps = {
        GPS.GPSLatitude: (33.0, 51.0, 36.0),
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLongitude: (70.0, 30.0, 0.0),
        GPS.GPSLongitudeRef: "W",
        GPS.GPSImgDirection: 271.5,
    }
    photo = read_photo(save(exif=exif(gps=gps)))
    assert photo.place == Place(pytest.approx(-33.86), -70.5, 271.5)
    assert photo.name == "a.jpg"


NO_NUMBER = (IFDRational(0, 0),) * 3


@pytest.mark.parametrize(
    "tags",
    [
        exif(0, {Base.FocalLengthIn35mmFilm: 0}),
        exif(9, {Base.FocalLengthIn35mmFilm: 65535}),
        exif(gps={GPS.GPSLatitude: NO_NUMBER, GPS.GPSLongitude: NO_NUMBER}),
        exif(gps={GPS.GPSLatitude: (0.0,) * 3, GPS.GPSLongitude: (0.0,) * 3}),
        exif(1, {Base.FocalLengthIn35mmFilm: 26})[:30],
        b"Exif\0\0 not EXIF at all",
    ],
    ids=["zero", "absurd", "no number", "no fix", "cut short", "nonsense"],
)
def test_broken_exif_says_nothing(save, tags):
    photo = read_photo(save(exif=tags))
    assert (photo.exif_focal_px, photo.place) == (None, Place())
    assert difference(photo) < 2


def test_damage_to_exif_never_escapes_as_an_error(save):
    rng = np.random.default_rng(0)
    whole = exif(1, {Base.FocalLengthIn35mmFilm: 26}, {GPS.GPSLatitude: (1.0, 2.0, 3.0)})
    for _ in range(200):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(6, len(whole), 3)] = rng.integers(0, 16, 3)
        assert read_photo(save(exif=damaged.tobytes())).pixels.size == CLEAN.size


@pytest.mark.parametrize(
    "array",
    [
        CLEAN,
        CLEAN / 255,
        CLEAN.astype(np.uint16) * 257,
        CLEAN.astype(int),
        np.asfortranarray(CLEAN),
    ],
)
def test_arrays(array):
    assert difference(read_photo(array)) == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CLEAN.transpose(2, 0, 1), "shape"),
        (CLEAN[None], "shape"),
        (CLEAN[:0], "shape"),
        (CLEAN * 1.0, "range 0 to 1"),
        (CLEAN - 128.0, "range 0 to 1"),
        (CLEAN * np.nan, "range"),
        (CLEAN > 0, "integers or floats"),
        (CLEAN[:63], "too small"),
        ([[1, 2]], "not list"),
    ],
)
def test_bad_arrays(source, cause):
    with pytest.raises(InputError, match=cause):
        read_photo(source)


def png_header(width, height):
    header = b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    return b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\x10IDAT"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"<html>", "not an image"),
        ("a.png", png_header(20_000, 12_600), "too large"),
        ("a.png", png_header(16_320, 12_240), "truncated"),  # 200 megapixels is not too large
        ("a.DNG", b"II*\0", "raw"),
        ("a.jpg", None, "no such file"),
    ],
)
def test_bad_files_are_named_with_their_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    before = Image.MAX_IMAGE_PIXELS, list(warnings.filters)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_photo(tmp_path / name)
    assert before == (Image.MAX_IMAGE_PIXELS, warnings.filters)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.heic", "a.avif"])
def test_truncated_files(save, name):
    path = save(np.random.default_rng(0).integers(0, 255, CLEAN.shape, np.uint8), name)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"truncated|damaged"):
        read_photo(path)


@pytest.mark.parametrize("size", [(1600, 1200), (1601, 1203)])
def test_shrinking_moves_nothing_and_does_not_alias(size):
    y, x = np.mgrid[: size[1], : size[0]] + 0.5
    ramps = np.dstack([255 * x / size[0], 255 * y / size[1], 255 * (x // 1 % 2)])
    small = Photo(ramps.round().astype(np.uint8)).reduced(160)
    assert small.shape == (120, 160, 3)
    assert small[0, :, 0] == pytest.approx(255 * (np.arange(160) + 0.5) / 160, abs=1.3)
    assert small[:, 0, 1] == pytest.approx(255 * (np.arange(120) + 0.5) / 120, abs=1.3)
    assert abs(small[..., 2] - 127.5).max() < 2


def test_each_half_size_is_kept_once():
    photo = Photo(np.zeros((400, 600, 3), np.uint8))
    assert np.shares_memory(photo.resized(300, 200), photo.reduced(300))

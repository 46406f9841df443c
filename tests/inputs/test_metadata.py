import numpy as np
import pytest

from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo
from sceneshape.inputs.columns import with_row
from sceneshape.inputs.metadata import Row, match_rows, read_metadata

CLEAN = "photo,latitude,longitude,heading,camera_height,street\nå.jpg,48.5,-2.25,90,2.5,Rue d'Été\n"
VALUES = {"latitude": 48.5, "longitude": -2.25, "heading_deg": 90, "camera_height": 2.5}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_metadata(tmp_path / "table.csv")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace("\n", "\r"), "mac_roman"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"), "cp1252"),
        ("Photo,,\nSurvey of May,,\n\n" + CLEAN.replace("\n", ",,\n") + ",,,\n", "utf-8"),
        (
            "File Name, Lat, Lng, Compass angle, Camera height (m), street\n"
            'å.jpg, 48.5° N, "2,25 W", -270, 2.5E+00, "Rue d\'Été"',
            "utf-8",
        ),
    ],
)
def test_tables_as_spreadsheets_save_them(read, text, encoding):
    [row] = read(text, encoding)
    assert (row.photo, row.values, row.others) == ("å.jpg", VALUES, {"street": "Rue d'Été"})


@pytest.mark.parametrize("cell", ["1,250.5", "1.250,5", "1\N{NO-BREAK SPACE}250,5", "1'250.5"])
def test_thousands(read, cell):
    assert read(f"photo;focal_px\na.jpg;{cell}")[0].values == {"focal_px": 1250.5}


SANTIAGO = {"latitude": -33.857, "longitude": -70.65}
GPS = "SourceFile,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef"
MAPILLARY = "id,compass_angle,computed_compass_angle,geometry,computed_geometry"
POINT = """"{'type': 'Point', 'coordinates': [-70.65, -33.857]}\""""


@pytest.mark.parametrize(
    ("headings", "cells", "values"),
    [
        (GPS + ",GPSImgDirection", "33.857,S,70.65,W,90", SANTIAGO | {"heading_deg": 90}),
        (GPS + ",FOV", "-33.857,S,-70.65,W,65.5 1.2", SANTIAGO),
        (GPS, """"33 deg 51' 25.20"" S",South,"70 deg 39' 0.00"" W",West""", SANTIAGO),
        ("SourceFile,EXIF:GPSLatitude,EXIF:GPSLatitudeRef,Long", "33.857,S,-70.65", SANTIAGO),
        (
            "panoid,lat,lon,is_pano",
            "-33.857,289.35,True",
            SANTIAGO | {"projection": "equirectangular"},
        ),
        ("photo,lat,lon", "33°51'25.2\"S,70º39\N{PRIME} W", SANTIAGO),
        ("photo,lat,lon", "S 33.857,W70°39.0'", SANTIAGO),
        ("photo,lat,lon", '"33,51.42S",-70:39:00', SANTIAGO),
        ("photo,lat,lon", "-0° 30',0 30 w", {"latitude": -0.5, "longitude": -0.5}),
        (MAPILLARY, f"18,6.4,POINT (8 49),{POINT}", SANTIAGO | {"heading_deg": 6.4}),
        (MAPILLARY, f"18,,{POINT},", SANTIAGO | {"heading_deg": 18}),
        ("id,geometry", '"LINESTRING (0 0, 1 1)"', {}),
        (
            "id,camera_parameters",
            '"[0.9, -0.1, 4e-2]"',
            {"focal_ratio": 0.9, "k1": -0.1, "k2": 0.04},
        ),
        ("photo,camera_height,fov", "1.7 m,65.5 deg", {"camera_height": 1.7, "fov": 65.5}),
        ("photo,camera_height", "170cm", {"camera_height": 1.7}),
        ("photo,fov,projection", "360,equirectangular", {"projection": "equirectangular"}),
        (
            "photo,GPSImgDirection,GPSImgDirectionRef",
            "9,Magnetic North",
            {"heading_deg": 9, "heading_magnetic": True},
        ),
    ],
)
def test_tables_as_other_tools_write_them(read, headings, cells, values):
    [row] = read(f"{headings}\na.jpg,{cells}")
    assert (row.photo, row.fault, row.values) == ("a.jpg", "", pytest.approx(values))


def test_the_make_of_camera_is_only_copied(read):
    [row] = read("photo,camera_type\na.jpg,iPhone 13")
    assert (row.fault, row.values, row.others) == ("", {}, {"camera_type": "iPhone 13"})


def test_a_lens_of_two_terms_keeps_its_curve(read):
    [row] = read('id,camera_parameters\na,"[0.9, -0.1, 0.04]"')
    _, given = with_row(Photo(np.zeros((600, 800, 3), np.uint8)), row.values)
    x = np.linspace(0, 0.69, 9)
    true = 720 * x * (1 - 0.1 * x**2 + 0.04 * x**4)
    assert given["focal_px"] * x * (1 + given["k1"] * x**2) == pytest.approx(true, abs=0.7)


def test_a_row_stands_in_for_tags_that_were_stripped(read):
    headings = "photo,lat,lon,GPSImgDirection,GPSImgDirectionRef,FocalLengthIn35mmFormat"
    [row] = read(f"{headings}\na,47.6,-122.3,0,M,26 mm")
    photo, given = with_row(Photo(np.zeros((600, 800, 3), np.uint8)), row.values)
    assert (photo.place.heading_deg, photo.exif_focal_px) == pytest.approx((15.1, 600.9), abs=0.1)
    assert not given


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "Müller Straße", "ÅÄÖ°", "œuvre €", "€São", "Àí"])
def test_short_western_text_in_each_encoding(read, name, encoding):
    assert read(f"photo\n{name}", encoding)[0].photo == name


def test_empty_cells_say_nothing(read):
    [row] = read("id,photo,fov,k1,projection,camera_height\n7,a.jpg,NA,,Spherical")
    assert (row.values, row.others) == ({"projection": "equirectangular"}, {"id": "7"})


@pytest.mark.parametrize(
    ("headings", "cells", "cause"),
    [
        ("lat,lon", "91,0", "latitude must be"),
        ("lat,lon", "48,", "both"),
        ("lat,lon", "48 E,2", "takes N or S"),
        ("lat,lon", "48.85° N,2.35° O", "takes E or W, not O"),
        ("lat,lon", "48°75',2", "degrees and minutes"),
        ("lat,lon", "48.85 2.35,2", "degrees and minutes"),
        ("GPSLatitude,GPSLatitudeRef,lon", "-48,N,2", "both north and south"),
        ("camera_type", "fisheye", "fisheye"),
        ("lat,lon", "48,5,2,25", "more cells"),
        ("focal_px", '"1,200"', "focal length must be"),
        ("focal_px,fov", "800,60", "both give"),
        ("camera_height", "6 fathoms", "plain number"),
        ("projection", "fisheye", "fisheye"),
    ],
)
def test_a_bad_row_names_its_line_and_spares_the_others(read, headings, cells, cause):
    good, bad = read(f"photo,{headings}\na.jpg\nb.jpg,{cells}\n")
    assert not good.fault
    assert bad.fault.startswith("line 3: ")
    assert cause in bad.fault


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "photo"), ("x,y\n1,2", "photo"), ("photo,lat,lat", "two columns"), ("PK\3\4\0\0", "CSV")],
)
def test_bad_tables(read, text, cause):
    with pytest.raises(InputError, match=f"table.csv: .*{cause}"):
        read(text)


LABELS = ("a.jpg", "may/a.jpg", "may/b.JPG", "may/c.jpg", "june/c.jpg", "\N{ANGSTROM SIGN}.jpg")
PHOTOS = [(f"/survey/photos/{label}", label) for label in LABELS]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("a.jpg", "a.jpg"),
        (".\\may\\a.jpg", "may/a.jpg"),
        ("b", "may/b.JPG"),
        ("photos/may/B.jpg", "may/b.JPG"),
        ("D:\\copy\\june\\c.jpg", "june/c.jpg"),
        ("å.jpg", LABELS[-1]),
        ("july/c.jpg", None),
        ("", None),
    ],
)
def test_rows_find_their_photos(name, label):
    row = Row(2, name, {}, {})
    expected = ({f"/survey/photos/{label}": row}, []) if label else ({}, [row])
    assert match_rows([row], PHOTOS) == expected


def test_one_photo_of_a_survey_takes_its_own_row():
    rows = [Row(2, "a.jpg", {"fov": 50}, {}), Row(3, "may/a.jpg", {"fov": 60}, {})]
    assert match_rows(rows, [("/may/a.jpg", "a.jpg")]) == ({"/may/a.jpg": rows[1]}, rows[:1])


def test_doubt_is_never_settled_silently():
    rows = [Row(2, "c.jpg", {}, {}), Row(3, "b", {"fov": 50}, {}), Row(4, "b.jpg", {"fov": 60}, {})]
    faults = sorted(row.fault for row in match_rows(rows, PHOTOS)[0].values())
    assert faults == [
        *["line 2: c.jpg fits 2 photos: give its path"] * 2,
        "lines 3 and 4 describe this photo differently",
    ]

import pytest

from sceneshape.core.errors import InputError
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
        (CLEAN.replace("\n", "\r"), "cp1252"),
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


def test_empty_cells_say_nothing(read):
    [row] = read("id,photo,fov,k1,projection,camera_height\n7,a.jpg,NA,,Spherical")
    assert (row.values, row.others) == ({"projection": "equirectangular"}, {"id": "7"})


@pytest.mark.parametrize(
    ("headings", "cells", "cause"),
    [
        ("lat,lon", "91,0", "latitude must be"),
        ("lat,lon", "48,", "both"),
        ("lat,lon", "48 E,2", "plain number"),
        ("lat,lon", "48,5,2,25", "more cells"),
        ("focal_px", '"1,200"', "focal length must be"),
        ("focal_px,fov", "800,60", "both give"),
        ("camera_height", "6 ft", "plain number"),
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


def test_doubt_is_never_settled_silently():
    rows = [Row(2, "c.jpg", {}, {}), Row(3, "b", {"fov": 50}, {}), Row(4, "b.jpg", {"fov": 60}, {})]
    faults = sorted(row.fault for row in match_rows(rows, PHOTOS)[0].values())
    assert faults == [
        *["line 2: c.jpg fits 2 photos: give its path"] * 2,
        "lines 3 and 4 describe this photo differently",
    ]

"""The sheets, read back by GDAL, by ezdxf's auditor and by an XML parser."""

import re
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from ezdxf import recover

from sceneshape.derived.drawings.elevation import elevation_sheet
from sceneshape.derived.project import NO_BUILDING, Project
from sceneshape.derived.quantities import opening_types, wall_areas
from sceneshape.exports.dxf import dxf_files
from sceneshape.exports.svg import svg_files
from sceneshape.model.ground import Ground
from sceneshape.model.opening import Opening
from sceneshape.model.site import Site

SVG = "{http://www.w3.org/2000/svg}"
RISE = 6 * np.tan(np.radians(30))
GROSS = 12 * 6 + 6 * RISE


def audited(project):
    document, auditor = recover.read(BytesIO(dxf_files(project)["elevations.dxf"]))
    assert not auditor.has_errors
    assert not auditor.has_fixes
    return document


def by_gdal(project, tmp_path):
    pyogrio = pytest.importorskip("pyogrio")
    (tmp_path / "a.dxf").write_bytes(dxf_files(project)["elevations.dxf"])
    table = pyogrio.read_dataframe(tmp_path / "a.dxf", ENCODING="UTF-8")
    return table[table.PaperSpace != 1]


def words(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_the_dxf_has_the_wall_and_its_openings_in_metres(house, tmp_path):
    table = by_gdal(house, tmp_path)
    shapes = {
        layer: [shapely.Polygon(line) for line in table.geometry[table.Layer == layer]]
        for layer in ("WALLS", "WINDOWS", "DOORS")
    }
    assert shapely.area(shapes["WALLS"]) == pytest.approx([GROSS], abs=0.01)
    assert shapes["DOORS"][0].bounds == pytest.approx((4, 0, 5.2, 2.5))
    assert sorted(shapely.area(shapes["WINDOWS"])) == pytest.approx([0.96] + [1.92] * 6)


def test_the_dxf_has_real_dimensions_dashes_and_layouts(house):
    document = audited(house)
    model = document.modelspace()
    assert document.header["$INSUNITS"] == 6
    lengths = {round(entity.get_measurement(), 3) for entity in model.query("DIMENSION")}
    assert lengths >= {12, 6, 3, 1.2, 1.8, 1.6, 0.9}
    shown = {
        part.text for entity in model.query("DIMENSION") for part in entity.virtual_entities()
        if part.dxftype() == "MTEXT"
    }  # fmt: skip
    assert shown >= {"12.00 ±0.60", "6.00 ±0.30", "1.20"}
    windows = model.query("LWPOLYLINE[layer=='WINDOWS']")
    assert all(window.closed for window in windows)
    assert [w[0][0] for w in windows if w.dxf.linetype == "DASHED"] == [pytest.approx(8.2)]
    assert document.layouts.names_in_taborder() == ["Model", "elevation-03", "plan"]
    viewport = document.layouts.get("elevation-03").viewports()[-1].dxf
    assert viewport.view_height / viewport.height == pytest.approx(0.05)  # metres a millimetre


def test_the_svg_prints_to_scale(house):
    files = svg_files(house)
    assert list(files) == ["elevation-03.svg", "plan.svg"]
    root = ElementTree.fromstring(files["elevation-03.svg"])
    assert (root.get("width"), root.get("viewBox")) == ("420mm", "0 0 420 297")
    assert "1:50 on A3" in words(files["elevation-03.svg"])
    (wall,) = root.find(f"{SVG}g[@id='WALLS']")
    corners = np.array(re.findall(r"([\d.]+),([\d.]+)", wall.get("d")), float)
    assert np.ptp(corners, axis=0) == pytest.approx([240, 120 + 20 * RISE], abs=0.01)
    assert sum(corners[:, 1] == corners[:, 1].min()) == 1  # the gable points up
    dashed = [path.get("stroke-dasharray") for path in root.find(f"{SVG}g[@id='WINDOWS']")]
    assert sum(map(bool, dashed)) == 1


def test_an_opening_without_a_type_joins_the_one_that_it_may_be(house):
    [building] = house.site.buildings
    loose = (
        Opening(10, "window", (0, 0, 0.4, 1.7), cut=True),
        Opening(11, "window", (0, 0, 1.15, 0.5), cut=True),
        Opening(12, "window", (0, 0, 1.2, 1.59)),
        Opening(13, "window", (0, 0, 2.9, 0.4), cut=True),  # too wide for W1
        Opening(14, "window", (0, 0, 3.0, 0.9), cut=True),
        Opening(15, "window", (0, 0, 1.2, 1.4)),
    )
    wall = replace(building.walls[1], openings=loose)
    types = opening_types(building.with_walls({wall.id: wall}))
    assert [types[each.id].mark for each in loose] == ["W1", "W1", "W1", "W2", "W2", "W3"]
    assert (types[10].width, types[10].height) == pytest.approx((1.2, 1.6))
    assert (types[13].width, types[13].height, types[13].cut) == (3.0, 0.9, True)


def test_the_sheet_has_a_schedule_the_areas_and_the_scales_error(house):
    text = " | ".join(words(svg_files(house)["elevation-03.svg"]))
    assert "W1 | 7 | 1.20 \N{MULTIPLICATION SIGN} 1.60 | 0.90, 3.90 | 1 inferred, 1 cut" in text
    assert "D1 | 1 | 1.20 \N{MULTIPLICATION SIGN} 2.50 | 0.00" in text
    assert f"Gross wall | {GROSS:.1f} m²" in text
    assert f"Net wall | {GROSS - 6.5 * 1.92 - 3:.1f} m²" in text
    for expected in ("±5.0%", "Elevation 03, east", "+3.00 floor 1", "+9.46 ridge", "| cut |"):
        assert expected in text


def test_a_wing_hides_wall_and_a_roof_shows_above_it(street):
    building = street.site.buildings[0]
    assert wall_areas(building, building.walls[0], None).gross == pytest.approx(72 - 12, abs=0.02)
    sheet = elevation_sheet(street, 0, building, building.walls[0])
    (roof,) = [line for line in sheet.lines if line.layer == "ROOFS"]
    assert roof.dashed
    assert shapely.Polygon(roof.points).area == pytest.approx((12 + 4) / 2 * 4, abs=0.02)
    beyond = [shapely.Polygon(line.points).area for line in sheet.lines if line.layer == "BEYOND"]
    assert sorted(beyond) == pytest.approx([2.1, 12], abs=0.02)
    assert len(audited(street).modelspace().query("LWPOLYLINE[layer=='WINDOWS']")) == 7


def test_a_curved_wall_is_unrolled(street):
    building = street.site.buildings[1]
    arc = 10 / (2 * np.sin(0.5))
    assert wall_areas(building, building.walls[0], None).gross == pytest.approx(7 * arc, rel=1e-3)
    assert f"{arc:.2f} ±{0.02 * arc:.2f}" in words(svg_files(street)["elevation-02.svg"])


def test_wall_under_sloping_ground_is_not_counted(house):
    building = house.site.buildings[0]
    areas = wall_areas(building, building.walls[0], Ground(np.zeros(3), across=0.05))
    assert areas.gross == pytest.approx(GROSS - 12 * 0.6 / 2, abs=0.01)


def test_an_outline_that_is_not_seen_whole_is_dashed(house):
    building = house.site.buildings[0]
    sheet = elevation_sheet(house, 0, building, building.walls[1])
    assert [line.dashed for line in sheet.lines if line.layer == "WALLS"] == [True]
    assert " assumed" in [dimension.note for dimension in sheet.dimensions]


def test_a_long_schedule_gets_larger_paper(house):
    building = house.site.buildings[0]
    odd = [Opening(i, "window", (i / 5, 1, i / 5 + 0.15, 2 + i / 16)) for i in range(50)]
    wall = replace(building.walls[0], openings=tuple(odd))
    sheet = elevation_sheet(house, 0, building.with_walls({wall.id: wall}), wall)
    assert sheet.size == (594, 420)
    places = (np.array([text.at for text in sheet.texts]) - sheet.corner) / sheet.mm
    assert ((places > 10) & (places < np.subtract(sheet.size, 10))).all()


def test_a_name_stays_text(house, awkward_name, tmp_path):
    project = replace(house, name=f"{awkward_name}\n\0\udcff")
    assert f"{awkward_name}   " in words(svg_files(project)["plan.svg"])
    texts = [entity.dxf.text for entity in audited(project).modelspace().query("TEXT")]
    assert not any("%%d" in text.replace("%%%", "") or "^J" in text for text in texts)
    assert any("Łódź 東京" in text for text in by_gdal(project, tmp_path).Text.dropna())


def test_no_building_gives_a_sheet_that_says_so():
    project = Project(Site(), "sky.jpg")
    assert NO_BUILDING in [text.dxf.text for text in audited(project).modelspace().query("TEXT")]
    assert {name: NO_BUILDING in words(svg) for name, svg in svg_files(project).items()} == {
        "plan.svg": True
    }

"""Footprints as users bring them, and the files of a join as other programs read them."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely.affinity import rotate, translate

from sceneshape.core.errors import InputError
from sceneshape.core.place import Place
from sceneshape.derived.sightings import sighting_of
from sceneshape.exports import write_files
from sceneshape.exports.sightings import sighting_file, sightings_files

geopandas = pytest.importorskip("geopandas")

from sceneshape.survey import join as joining  # noqa: E402
from sceneshape.survey.files import survey_files  # noqa: E402
from sceneshape.survey.footprints import FootprintFile  # noqa: E402
from sceneshape.survey.tables import building_table, camera_table  # noqa: E402

FAR_AWAY = shapely.box(3000, 0, 3010, 10)


@pytest.fixture(scope="module")
def photos(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sightings")
    scenes = {"a": town.scene(0, 0, 8, (3, -2), 6, 1.2), "b": town.scene(6, 2, -10, (-2, 3), -5)}
    for name, scene in scenes.items():
        write_files(sightings_files(scene), folder / name)
    return [(f"{name}.jpg", [folder / name]) for name in scenes]


def join(photos, path):
    return joining.join_survey(photos, FootprintFile(path), path.parent / "cache", "")


@pytest.mark.parametrize(
    ("name", "crs"),
    [
        ("a.geojson", 4326), ("a.shp", 25833), ("a.gpkg", 3857), ("a.fgb", 31468),
        ("b.gpkg", "+proj=tmerc +lon_0=13 +units=us-ft +datum=WGS84"), ("a.shp.zip", 4326),
    ],
)  # fmt: skip
def test_any_format_and_map_frame_gives_the_same_buildings(town, photos, tmp_path, name, crs):
    path = town.write(tmp_path / name, [FAR_AWAY, *town.shapes], crs, id=list("zabcd"))
    result = join(photos, path)
    assert sorted(result.footprints.ids) == list("abcd")  # the far one is not read
    table = building_table(result)
    found = dict(zip(table["id"], table["height_m"], strict=True))
    assert found == pytest.approx({"a": 9, "b": 12, "c": 6}, rel=0.04)
    write_files(survey_files(result), tmp_path)
    written = geopandas.read_file(tmp_path / "buildings.gpkg").sort_values("id")
    assert written.crs.equals(geopandas.read_file(path).crs)
    assert written.to_crs(town.crs).area.tolist() == pytest.approx([120, 100, 168], abs=0.5)
    city = json.loads((tmp_path / "buildings.city.json").read_bytes())
    low, high = np.reshape(city["metadata"]["geographicalExtent"], (2, 3))
    assert high - low == pytest.approx([45, 14, 14], abs=1)
    own = crs if name in ("a.shp", "a.fgb") else 32633
    assert city["metadata"]["referenceSystem"].endswith(f"/{own}")


def test_the_table_has_each_figure_and_keeps_the_footprints_attributes(town, photos, tmp_path):
    own = {
        "name": ["far", "=1+1", "Łódź\n<b>", None, ""],
        "year": geopandas.pd.array([1, 1905, None, 2001, 5], "Int64"),
        "Roof": ["x", "tiles", "tar", "tar", "x"],
    }
    result = join(photos, town.write(tmp_path / "a.gpkg", [FAR_AWAY, *town.shapes], **own))
    write_files(survey_files(result), tmp_path)
    with (tmp_path / "buildings.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    expected = {
        "id": ["1", "2", "3"], "usable": ["True"] * 3, "storeys": ["3", "4", "2"],
        "roof": ["gable", "flat", "flat"], "photos": ["2"] * 3, "year": ["1905", "", "2001"],
        "name": ["'=1+1", "Łódź\n<b>", ""], "footprint_Roof": ["tiles", "tar", "tar"],
        "window_to_wall_north": [""] * 3, "window_to_wall_south_photos": ["2"] * 3,
    }  # fmt: skip
    assert {name: [row[name] for row in rows] for name in expected} == expected
    assert float(rows[0]["window_to_wall_south"]) == pytest.approx(0.25, abs=0.02)
    assert float(rows[0]["ridge_m"]) == pytest.approx(14, abs=0.5)
    table = geopandas.read_file(tmp_path / "buildings.gpkg")
    assert table.name[0] == "=1+1"
    assert table.year.isna().tolist() == [False, True, False]
    cameras = camera_table(result)
    assert (cameras["longitude"][1], cameras["latitude"][1]) == pytest.approx(
        town.degrees(6, 2), abs=1e-5
    )
    assert cameras["heading_deg"] == pytest.approx([8, 350], abs=1.5)


def test_geoparquet_is_read_with_its_columns_and_only_near_the_photos(town, photos, tmp_path):
    table = geopandas.read_file(town.write(tmp_path / "a.gpkg", [FAR_AWAY, *town.shapes], 25833))
    table["levels"] = geopandas.pd.array([1, 3, None, 2, 3], "Int64")
    table["names"] = [{"primary": name} for name in "zabcd"]
    table.to_parquet(tmp_path / "a.parquet")
    result = join(photos, tmp_path / "a.parquet")
    assert result.footprints.ids == [1, 2, 3, 4]
    write_files(survey_files(result), tmp_path)
    written = geopandas.read_file(tmp_path / "buildings.gpkg")
    assert written.height_m.tolist() == pytest.approx([9, 12, 6], rel=0.04)
    assert written.levels.fillna(0).tolist() == [3, 0, 2] and written.crs == table.crs
    assert written.names[0] == "{'primary': 'a'}"

    table.set_crs(None, allow_override=True).to_parquet(tmp_path / "bare.parquet")
    table[:1].to_parquet(tmp_path / "far.parquet")
    geopandas.pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "plain.parquet")
    (tmp_path / "text.parquet").write_text("no map")
    causes = {"bare": "no map frame", "far": "not overlap", "plain": "not GeoP", "text": "be read"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            join(photos, tmp_path / f"{name}.parquet")


def test_courtyards_and_invalid_polygons_are_ordinary(town, photos, tmp_path):
    courtyard = town.shapes[1] - shapely.box(1, 24, 5, 28)
    spiked = shapely.Polygon([(13, 17), (27, 17), (27, 29), (27, 35), (27, 29), (13, 29)])
    bow_tie = shapely.Polygon([(60, 0), (70, 10), (70, 0), (60, 10)])
    pinched = town.shapes[0] - shapely.Polygon([(-12, 28), (-14, 25), (-10, 25)])
    shapes = [pinched, courtyard, spiked, bow_tie, shapely.Point(0, 0), None]
    result = join(photos, town.write(tmp_path / "a.geojson", shapes, 4326))
    assert building_table(result)["usable"] == [True] * 3 and result.footprints.dropped == 2
    data = survey_files(result)["buildings.city.json"]
    model = pytest.importorskip("cityjson_lib").CityModel.parse_document_bytes(data)
    assert sorted(model.cityobject_ids()) == ["0", "1", "2"]
    (solid,) = json.loads(data)["CityObjects"]["1"]["geometry"]
    assert sorted(map(len, solid["boundaries"][0])) == [1] * 8 + [2] * 2  # its roof and its floor


def test_only_the_buildings_of_an_openstreetmap_file_are_read(town, photos, tmp_path):
    nodes, ways = [], []
    for id, shape in enumerate([*town.shapes, shapely.box(-30, 10, 30, 40)], 1):
        for n, corner in enumerate(shape.exterior.coords[:4]):
            nodes.append(
                '<node id="{}" lon="{}" lat="{}"/>'.format(10 * id + n, *town.degrees(*corner))
            )
        key = "building" if id < 5 else "landuse"
        refs = "".join(f'<nd ref="{10 * id + n % 4}"/>' for n in range(5))
        ways.append(f'<way id="{700 + id}">{refs}<tag k="{key}" v="yes"/></way>')
    (tmp_path / "a.osm").write_text(f'<osm version="0.6">{"".join(nodes + ways)}</osm>')
    assert building_table(join(photos, tmp_path / "a.osm"))["id"] == [701, 702, 703]


def test_files_that_cannot_serve_name_the_cause(town, photos, tmp_path):
    def cause(path):
        with pytest.raises(InputError) as error:
            join(photos, path)
        return str(error.value)

    town.write(tmp_path / "bare.shp").with_suffix(".prj").unlink()
    assert "bare.shp has no map frame" in cause(tmp_path / "bare.shp")
    metres = json.loads(town.write(tmp_path / "metres.geojson").read_text())
    (tmp_path / "metres.geojson").write_text(json.dumps(metres | {"crs": None}))
    assert "no map frame" in cause(tmp_path / "metres.geojson")
    for crs in (4326, 25833):
        table = geopandas.read_file(town.write(tmp_path / f"{crs}.gpkg", crs=crs))
        table.geometry.transform(lambda xy: xy[:, ::-1]).to_file(tmp_path / "swapped.gpkg")
        assert "axes swapped" in cause(tmp_path / "swapped.gpkg")
    assert "does not overlap the photos" in cause(town.write(tmp_path / "far.gpkg", [FAR_AWAY]))
    points = town.write(tmp_path / "points.gpkg", shapely.centroid(town.shapes))
    assert "holds no polygons" in cause(points)
    (tmp_path / "text.gpkg").write_text("no map")
    assert "text.gpkg cannot be read as a vector file" in cause(tmp_path / "text.gpkg")
    with pytest.raises(InputError, match="their latitude and longitude swapped"):
        FootprintFile(tmp_path / "25833.gpkg").read([town.degrees(0, 0)[::-1]])


def test_only_what_a_change_touches_is_joined_again(town, photos, tmp_path, monkeypatch):
    calls, real = [], joining.join_photo
    monkeypatch.setattr(joining, "join_photo", lambda *given: calls.append(1) or real(*given))
    path = town.write(tmp_path / "a.gpkg")
    join(photos[:1], path)
    first = building_table(join(photos, path))
    assert len(calls) == 2
    again = building_table(join(photos, town.write(path, [*town.shapes, FAR_AWAY])))
    assert (len(calls), again) == (2, first)
    join(photos, town.write(path, town.shapes[:2]))
    assert len(calls) == 4
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_photos_that_cannot_be_joined_say_why_and_the_files_stay_valid(town, tmp_path):
    scene = town.scene()
    write_files(
        sightings_files(scene.updated(photo=replace(scene.photo, place=Place()))), tmp_path / "a"
    )
    write_files({"sightings.json": b"{"}, tmp_path / "b")
    result = join([(name, [tmp_path / name]) for name in "abc"], town.write(tmp_path / "a.gpkg"))
    reasons = [joining.NO_POSITION, "sightings.json is damaged", joining.NOT_SIGHTED]
    assert camera_table(result)["reason"] == reasons
    write_files(survey_files(result), tmp_path)
    assert "height_m" in geopandas.read_file(tmp_path / "buildings.gpkg").columns
    assert json.loads((tmp_path / "buildings.city.json").read_bytes())["CityObjects"] == {}


def test_geojson_keeps_its_features_ids_and_those_without_a_polygon_are_counted(town, tmp_path):
    path = town.write(tmp_path / "a.geojson", crs=4326)
    content = json.loads(path.read_bytes())
    for feature, id in zip(content["features"], (70, 50, 60, 90), strict=True):
        feature["id"] = id
    ring = content["features"][3]["geometry"]["coordinates"][0]
    for coordinates in (ring, [ring[:2]]):
        geometry = {"type": "Polygon", "coordinates": coordinates}
        content["features"].append({"type": "Feature", "properties": {}, "geometry": geometry})
    path.write_text(json.dumps(content))
    footprints = FootprintFile(path).read([town.degrees(0, 0)])
    assert (footprints.ids, footprints.dropped) == ([50, 60, 70, 90], 2)


def sighted(folder, *scenes):
    for number, scene in enumerate(scenes):
        write_files(
            sighting_file(replace(sighting_of(scene), sky=np.zeros((0, 2)))), folder / str(number)
        )
    return [(f"{number}.jpg", [folder / str(number)]) for number in range(len(scenes))]


def test_the_other_photos_tell_which_way_a_camera_looks(town, tmp_path):
    """One house fits ahead and behind alike, and the other photos are from a rear camera."""
    twin = shapely.transform(town.shapes[1], np.negative)
    path = town.write(tmp_path / "a.gpkg", [*town.shapes[:3], twin])
    one = town.scene(turned=180, buildings=town.buildings[1:2])
    others = [town.scene(x, 0, 8, turned=180) for x in (-6, -3, 3, 6)]
    result = join(sighted(tmp_path, one, *others), path)
    assert camera_table(result)["turned_deg"][0] % 360 == pytest.approx(180, abs=3)
    assert building_table(result)["id"] == [0, 1, 2]


def test_a_photo_that_fits_the_map_by_chance_gives_no_row(town, tmp_path):
    elsewhere = town.write(tmp_path / "a.gpkg", [shapely.box(-4, 24, 3, 30)])
    result = join(sighted(tmp_path, town.scene(heading=8)), elsewhere)
    assert camera_table(result)["reason"] == [joining.POOR_FIT] and not result.buildings


@pytest.mark.parametrize("turned", [90, -90, 60])
def test_a_camera_that_looks_aside_gives_no_rows_to_the_houses_ahead(town, tmp_path, turned):
    """Two of the three houses have a twin where the heading points."""
    twins = [rotate(shape, -turned, (0, 0)) for shape in town.shapes[:2]]
    far = [translate(shape, *2 * np.array(shape.centroid.coords[0]) / 9) for shape in twins]
    path = town.write(tmp_path / "a.gpkg", [*town.shapes[:3], *far])
    scenes = [town.scene(x, 0, 8, turned=turned) for x in (-2, 0, 2)]
    result = join(sighted(tmp_path, *scenes), path)
    assert camera_table(result)["turned_deg"] == pytest.approx([-turned] * 3, abs=2)
    assert building_table(result)["id"] == [0, 1, 2]
    assert building_table(result)["height_m"] == pytest.approx([9, 12, 6], rel=0.05)


@pytest.mark.parametrize(("spread", "usable"), [(0.1, True), (1, False)])
def test_the_other_photos_tell_how_far_to_trust_a_position(town, tmp_path, spread, usable):
    """One photo shows one of two equal houses, which only its GPS tells apart."""
    one = town.scene(buildings=town.buildings[1:2])
    one = one.updated(photo=replace(one.photo, place=Place(*town.degrees(2, 600)[::-1], 0)))
    twins = [translate(town.shapes[1], x, 600) for x in (0, 12)]
    errors = spread * np.array([(20, 6), (-8, -21), (17, -15), (24, -3), (3, -22)])
    photos = sighted(tmp_path, one, *(town.scene(0, 0, 8, off) for off in errors))
    result = join(photos, town.write(tmp_path / "a.gpkg", [*town.shapes, *twins]))
    assert camera_table(result)["moved_m"][1:] == pytest.approx(np.hypot(*errors.T), abs=1)
    assert building_table(result)["usable"] == [True, True, True, usable]

"""A survey from photos, by the command and from Python."""

import sys

import numpy as np
import pytest
import shapely
from PIL import Image

import sceneshape
from sceneshape.cli import main
from sceneshape.core.camera import Camera
from sceneshape.exports.sightings import read_sighting
from sceneshape.perception.percept import Region
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town


def test_a_rendered_street_gets_its_heights_and_resumes(town, tmp_path, monkeypatch, capsys):
    geopandas = pytest.importorskip("geopandas")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    street = draw_town(3, district="estate", layout="frontal", storeys=3, reach=1.3, outskirts=0)
    camera = Camera.from_angles(640, 480, 420, 10)
    render = render_town(street, camera, bare=True)
    for name in ("placed", "lost"):
        Image.fromarray(render.pixels).save(f"photos/{name}.png")
    longitude, latitude = town.degrees(3, -2)
    rows = f"photo,latitude,longitude,heading,fov\nplaced,{latitude},{longitude},6,{camera.fov_deg}"
    (tmp_path / "photos.csv").write_text(rows)
    town.write(tmp_path / "map.geojson", [each.footprint for each in street.buildings], 4326)

    survey = sceneshape.run_survey("photos", "out", footprints="map.geojson", metadata="photos.csv")
    table = geopandas.GeoDataFrame(survey.buildings, crs=survey.crs).query("usable")
    largest = np.bincount(render.building_map.ravel())[1:].argmax()
    height = table.set_index("id").height_m[largest]
    assert height == pytest.approx(street.buildings[largest].height_m, rel=0.2)
    assert geopandas.pd.DataFrame(survey.cameras).joined.tolist() == [False, True]

    scene = sceneshape.Scene.load("out/placed")
    [own] = [each for each in scene.buildings if each.footprint_id == str(largest)]
    assert own.footprint.area == pytest.approx(street.buildings[largest].footprint.area, rel=0.03)
    assert own.height_m == pytest.approx(height, rel=0.1) and own.openings
    assert scene.camera.scale_source == "footprints"

    skyline = read_sighting(tmp_path / "out/placed/sightings.json").skyline
    ahead = render.camera.rays(np.argwhere(render.regions == Region.WALL)[:, ::-1] + 0.5)
    x, y, z = render.camera.level @ ahead.T
    tops = [
        (z / np.hypot(x, y))[abs(np.arctan2(x, y) - at) < 0.003].max(initial=0) for at, _ in skyline
    ]
    assert len(skyline) > 20 and np.median(abs(skyline[:, 1] - tops)) < 0.015

    before = (tmp_path / "out/buildings.csv").read_bytes()
    files = ["--footprints", "map.geojson", "--metadata", "photos.csv"]
    assert main(["reconstruct", "photos", "-o", "out", "--outputs", "sightings", *files]) == 0
    said = capsys.readouterr().err
    assert "0 done, 2 skipped" in said
    assert "it has no position: lost.png" in said
    assert (tmp_path / "out/buildings.csv").read_bytes() == before

    town.write(tmp_path / "map.geojson", [each.footprint for each in street.buildings[1:]], 4326)
    assert main(["reconstruct", "photos", "-o", "out", "--outputs", "sightings", *files]) == 0
    assert "1 done, 1 skipped" in capsys.readouterr().err

    assert main(["reconstruct", "photos/lost.png", "-o", "out", "--outputs", "sightings"]) == 0
    assert "with --footprints, and not updated: buildings.csv" in capsys.readouterr().err
    assert (tmp_path / "out/buildings.csv").exists()


def test_a_scene_faces_the_way_that_the_other_photos_show(town, tmp_path, monkeypatch, capsys):
    """All are from a rear camera, and the first street looks the same both ways."""
    pandas = pytest.importorskip("pandas")
    monkeypatch.chdir(tmp_path)
    street = draw_town(3, district="estate", layout="frontal", storeys=3, reach=1.3, outskirts=0)
    camera = Camera.from_angles(480, 360, 315, 10)
    picture = Image.fromarray(render_town(street, camera, bare=True).pixels)
    row, rows = [each.footprint for each in street.buildings], ["photo,latitude,longitude,heading"]
    shapes = [*shapely.transform(row, np.negative)]
    for number, name in enumerate("abcd"):
        picture.save(f"{name}.png")
        shapes += [*shapely.transform(row, lambda xy, y=900 * number: xy + np.array([0, y]))]
        rows.append("{0},{2},{1},180".format(name, *town.degrees(0, 900 * number)))
    (tmp_path / "photos.csv").write_text("\n".join(rows))
    town.write(tmp_path / "map.gpkg", shapes)

    def run(names):
        files = ["--footprints", "map.gpkg", "--metadata", "photos.csv", "--jobs", "1"]
        photos = (f"{name}.png" for name in names)
        assert main(["reconstruct", *photos, "--outputs", "cityjson", *files]) == 0
        headings = sceneshape.Scene.load("out/a").photo.place.heading_deg
        headings = headings, pandas.read_csv("out/cameras.csv").heading_deg[0]
        return np.cos(np.radians(headings)).round().tolist(), capsys.readouterr().err

    assert run("a")[0] == [-1, -1]
    facing, said = run("bcd")
    assert facing == [-1, 1] and "to move their scenes: a.png" in said
    facing, said = run("abcd")
    assert facing == [1, 1] and "1 done, 3 skipped" in said
    ids = {own.footprint_id for own in sceneshape.Scene.load("out/a").buildings} - {None}
    assert ids and all(len(row) <= int(id) < 2 * len(row) for id in ids)
    assert "0 done, 4 skipped" in run("abcd")[1]


@pytest.mark.parametrize("cause", ["pip install 'sceneshape[gis]'", "does not overlap the photos"])
def test_a_run_that_cannot_be_joined_does_no_work(town, tmp_path, monkeypatch, capsys, cause):
    exif, (longitude, latitude) = Image.Exif(), town.degrees(0, 0)
    exif[0x8825] = {1: "N", 2: (latitude, 0, 0), 3: "E", 4: (longitude, 0, 0)}
    Image.new("RGB", (64, 64)).save(tmp_path / "a.jpg", exif=exif)
    far = town.write(tmp_path / "far.gpkg", [shapely.box(3000, 0, 3010, 10)])
    if "pip" in cause:
        monkeypatch.setitem(sys.modules, "pyogrio", None)
    paths = [tmp_path / "a.jpg", "-o", tmp_path / "out", "--footprints", far]
    assert main(["reconstruct", *map(str, paths)]) != 0
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_detector_function_is_refused_before_any_work(tmp_path):
    pytest.importorskip("pyogrio")
    with pytest.raises(sceneshape.InputError, match="cannot take a detector function"):
        sceneshape.run_survey(tmp_path, tmp_path / "out", footprints="map.gpkg", detector=print)


@pytest.mark.parametrize("name", ["metadata", "footprints"])
def test_a_table_in_memory_is_refused_with_the_remedy(tmp_path, name):
    table = pytest.importorskip("geopandas").GeoDataFrame({"photo": ["a", "b"]})
    with pytest.raises(sceneshape.InputError, match=f"{name} must be the path.*GeoDataFrame"):
        sceneshape.run_survey(tmp_path, tmp_path / "out", **{"footprints": "a.gpkg", name: table})

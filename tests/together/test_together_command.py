"""Runs of ``reconstruct --together``, and what they leave in the output folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import utm
from PIL import Image

from sceneshape import Scene
from sceneshape.cli import main

pytest.importorskip("pycolmap")


def test_the_command(walk, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("walk").mkdir()
    for name, street in zip("ab", walk[::2], strict=True):
        Image.fromarray(street.pixels).save(f"walk/{name}.jpg", quality=95)
    command = ["reconstruct", "walk", "--together", "--outputs", "obj,report"]
    assert main(command) == 0 and Path("out/site.obj").exists()
    first, second = (json.loads(Path(f"out/{name}/scene.json").read_bytes()) for name in "ab")
    assert first["buildings"] == second["buildings"] != []
    assert main(command) == 0 and "2 skipped" in capsys.readouterr().err

    shutil.move("walk/b.jpg", ".")
    Image.new("RGB", (320, 240), "grey").save("walk/blank.png")
    Path("walk/broken.jpg").write_bytes(Path("b.jpg").read_bytes()[:900])
    assert main([*command[:4], "maps"]) == 1 and not Path("out/site.obj").exists()
    said = capsys.readouterr().err
    assert "no two of the photos connect" in said and "2 done" in said and "broken.jpg" in said


def test_a_folder_keeps_its_site(walk, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, street in zip("abcd", walk, strict=True):
        Image.fromarray(street.pixels).save(f"{name}.png")

    def run(names, outputs, *more):
        status = main(["reconstruct", *(f"{n}.png" for n in names), "--outputs", outputs, *more])
        return status, capsys.readouterr().err

    assert run("ac", "dxf,cityjson", "--together")[0] == 0
    before = Path("out/elevations.dxf").read_bytes()
    status, said = run("bd", "cityjson", "--together")
    assert status and "the site of other photos" in said and not Path("out/b").exists()
    assert Path("out/elevations.dxf").read_bytes() == before
    assert "2 skipped" in run("ac", "cityjson", "--together")[1]

    Path("out/site.city.json").unlink()
    assert "2 done" in run("ac", "cityjson", "--together")[1]
    assert "2 done" in run("ad", "cityjson", "--together")[1]
    assert Path("out/elevations.dxf").read_bytes() != before
    assert "with --together, and not updated: elevations.dxf" in run("b", "cityjson")[1]
    assert Path("out/site.city.json").exists()


def test_footprints_place_the_site_and_a_photo_that_has_no_position(
    row, walk, tmp_path, monkeypatch
):
    geopandas = pytest.importorskip("geopandas")
    monkeypatch.chdir(tmp_path)
    shapes = geopandas.GeoSeries([own.footprint for own in row.buildings], crs=32632)
    shapes.translate(500_000, 5_500_000).to_file("map.gpkg")
    for name, street in zip("ab", walk[::3], strict=True):
        Image.fromarray(street.pixels).save(f"{name}.png")
    latitude, longitude = utm.to_latlon(500_000 - 3, 5_500_002, 32, "U")
    Path("photos.csv").write_text(f"photo,latitude,longitude,heading\na,{latitude},{longitude},15")
    files = ["--footprints", "map.gpkg", "--metadata", "photos.csv", "--outputs", "cityjson"]
    assert main(["reconstruct", "a.png", "b.png", "--together", *files]) == 0
    scene, table = Scene.load("out/b"), geopandas.read_file("out/buildings.gpkg").set_index("id")
    place = utm.from_latlon(scene.photo.place.latitude, scene.photo.place.longitude)[:2]
    assert np.subtract(place, (500_000, 5_500_000)) == pytest.approx([5.5, 0.5], abs=2)
    largest = np.bincount(walk[3].building_map.ravel())[1:].argmax()
    [own] = [each for each in scene.buildings if each.footprint_id == str(largest)]
    assert own.footprint.area == pytest.approx(shapes[largest].area, rel=0.03) and own.openings
    assert table.photos[largest] == 2
    assert table.height_m[largest] == pytest.approx(row.buildings[largest].height_m, rel=0.15)
    assert "footprint_id" in Path("out/site.city.json").read_text()

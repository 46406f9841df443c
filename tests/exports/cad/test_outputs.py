"""The four outputs, from a photo."""

import json
import sys
from dataclasses import replace

import pytest
from PIL import Image

import sceneshape
from sceneshape.cli import main
from sceneshape.core.place import Place
from sceneshape.exports import write_outputs
from sceneshape.synthetic.street import render_street


def test_sheets_have_the_facades_numbers_and_only_the_city_model_is_placed(tmp_path):
    scene = sceneshape.reconstruct(render_street(1, layout="corner").pixels)
    scene = scene.updated(photo=replace(scene.photo, place=Place(52.512345, 13.4, 80.0)))
    paths = write_outputs(scene, tmp_path, "facades,svg")
    sheets = sorted(path.stem[-2:] for path in paths if path.match("elevation-*.svg"))
    assert sheets
    assert sheets == sorted(path.stem[-2:] for path in paths if path.match("facade-*.jpg"))
    assert not any(b"52.51234" in p.read_bytes() for p in write_outputs(scene, tmp_path, "dxf,svg"))
    write_outputs(scene, tmp_path, "cityjson")
    city = json.loads((tmp_path / "scene.city.json").read_bytes())
    assert city["transform"]["translate"][:2] == pytest.approx([391_400, 5_819_200], abs=200)


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ifcopenshell", None)
    Image.new("RGB", (64, 64)).save(tmp_path / "a.jpg")
    arguments = [str(tmp_path / "a.jpg"), "-o", str(tmp_path / "out"), "--outputs", "svg,ifc"]
    assert main(["reconstruct", *arguments]) != 0
    assert "pip install 'sceneshape[ifc]'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()

import csv
import io
import json
import shlex
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from sceneshape.cli import main
from sceneshape.cli.console import Console
from sceneshape.synthetic.street import render_street


@pytest.fixture(autouse=True)
def street(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(render_street(3, (320, 240)).pixels).save("a.jpg")
    (tmp_path / "broken.json").write_text("{")


@pytest.mark.parametrize("argv", [["--help"], ["reconstruct", "--help"], ["train", "--help"]])
def test_help_imports_nothing_heavy(argv):
    command = [sys.executable, "-X", "importtime", "-m", "sceneshape", *argv]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.startswith("Usage: sceneshape")
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert not imported & {"numpy", "cv2", "PIL", "scipy", "onnxruntime"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("reconstruct", "INPUT"),
        ("reconstruct b.jpg", "b.jpg: no such file"),
        ("reconstruct a.jpg --fvo 60", "--fov"),
        ("reconstruct a.jpg --fov 200", "field of view"),
        ("reconstruct a.jpg --fov nan", "field of view"),
        ("reconstruct a.jpg --fov 60 --focal-px 500", "both give"),
        ("reconstruct a.jpg --like 1,2,3", "X0,Y0,X1,Y1"),
        ("reconstruct a.jpg --outputs glb,stl", "stl"),
        ("reconstruct a.jpg --jobs 0", "--jobs"),
        ("reconstruct a.jpg --hints missing.json", "missing.json"),
        ("reconstruct a.jpg --hints broken.json", "broken.json: not valid JSON"),
        ("reconstruct a.jpg --detections broken.json", "broken.json: not valid JSON"),
        ("reconstruct a.jpg --metadata broken.json", "names the photos"),
        ("reconstruct a.jpg --model broken.json", "train detector"),
        ("reconstruct a.jpg --labeler broken.json", "train labeler"),
        ("shape a.jpg --model broken.json", "train shape"),
        ("reconstruct a.jpg --like 1,1,2,2", "at least 2 pixels"),
        ("reconstruct a.jpg -o a.jpg", "is a file"),
        ("shape a.jpg --superpixels round", "ncuts"),
        ("shape a.jpg --mask broken.json", "broken.json"),
        ("shape a.jpg --depth a.jpg --normals a.jpg", "both give"),
        ("train detector missing", "missing"),
    ],
)
def test_wrong_usage_is_one_line_and_writes_nothing(command, cause, capsys, tmp_path):
    assert main(shlex.split(command)) == 2
    out, err = capsys.readouterr()
    [line] = err.splitlines()
    assert cause in line
    assert not out
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("command", "module", "extra"),
    [
        ("train shape .", "torch", "train"),
        ("reconstruct a.jpg --scheduler x", "distributed", "cluster"),
    ],
)
def test_a_missing_extra_is_named_at_once(command, module, extra, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    assert main(command.split()) == 1
    assert f"pip install 'sceneshape[{extra}]'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_bad_photos_get_a_line_each_and_the_others_are_done(tmp_path, capsys):
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:3000])
    (tmp_path / "empty.png").touch()
    Image.new("RGB", (63, 200)).save("thin.png")
    assert main(["reconstruct", ".", "--jobs", "1", "--camera-height", "3"]) == 1
    errors = [line for line in capsys.readouterr().err.splitlines() if line.startswith("error")]
    causes = ["cut.jpg: the image is truncated", "empty.png: the file is empty", "thin.png: 63x200"]
    assert all(cause in line for cause, line in zip(causes, errors, strict=True))
    assert (
        json.loads((tmp_path / "out/a/scene.json").read_text())["camera"]["scale_source"] == "given"
    )
    assert "a/thumbnail.jpg" in (tmp_path / "out/index.html").read_text(encoding="utf-8")
    assert (tmp_path / "out/a/thumbnail.jpg").exists()


def test_hints_beside_a_photo_are_applied_on_the_next_run(tmp_path):
    for doors in ([], [{"class": "hatch", "box": [100, 60, 130, 110]}]):
        (tmp_path / "a.hints.json").write_text(json.dumps({"add": doors}))
        assert main(["reconstruct", "a.jpg", "--outputs", ""]) == 0
        objects = json.loads((tmp_path / "out/a/scene.json").read_text())["objects"]
        assert sum(thing["class"] == "hatch" for thing in objects) == len(doors)


def test_commands_that_share_a_folder_each_name_their_own_result(tmp_path, capsys):
    for command, name in [
        ("shape a.jpg", "shape-overlay.jpg"),
        ("reconstruct a.jpg --outputs maps", "scene.json"),
        ("reconstruct a.jpg --outputs report", "report.html"),
        ("shape a.jpg", "shape-overlay.jpg"),
    ]:
        assert main(command.split()) == 0
        assert name in capsys.readouterr().err


def test_a_panorama_is_done_view_by_view(tmp_path, capsys):
    half = render_street(3, (320, 320)).pixels
    Image.fromarray(np.hstack([half, half[:, ::-1]])).save("p.jpg")
    Image.fromarray(np.arange(32)[:, None].repeat(64, 1) > 28).save("car.png")
    (tmp_path / "p.view-01.hints.json").write_text('{"origin": [100, 200]}')
    (tmp_path / "table.csv").write_text("photo,heading\np,10\n")
    options = ["--outputs", "", "--metadata", "table.csv", "--ignore", "car.png"]
    assert main(["reconstruct", "p.jpg", *options]) == 0
    scenes = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("out/p/*/scene.json"))]
    assert [scene["image"]["place"]["heading_deg"] for scene in scenes] == [10, 100, 190, 280]
    assert [scene["origin"] for scene in scenes] == [None, [100, 200], None, None]
    for scene in scenes:
        assert scene["camera"]["K"][0][0] == pytest.approx(640 / 2 / np.pi, rel=0.01)
    assert main(["reconstruct", "p.jpg", "--like", "1,1,20,20"]) == 1
    assert "360° panorama" in capsys.readouterr().err


def test_the_facades_table_leads_to_its_images(tmp_path):
    street = render_street(1, layout="frontal")
    Image.fromarray(street.pixels).save("b.jpg")
    (tmp_path / "table.csv").write_text("photo;lat;lon;heading;ward\nb;48,5;2,5;10;North\n")
    assert main(["reconstruct", "b.jpg", "--outputs", "facades", "--metadata", "table.csv"]) == 0
    with (tmp_path / "out/facades.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert (row["photo"], row["camera_latitude"], row["ward"]) == ("b.jpg", "48.5", "North")
    assert (tmp_path / "out" / row["image"]).is_file()
    assert (tmp_path / "out/facades.geojson").is_file()
    assert main(["reconstruct", "b.jpg", "--outputs", "facades"]) == 0
    assert not (tmp_path / "out/facades.geojson").exists()


def test_a_terminal_shows_the_time_left_and_no_file_names_control_codes(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with Console() as console:
        console.start(3)
        console.note("[red]\x1b[2J.jpg")
    assert "time left" in terminal.getvalue()
    assert "[red]\\x1b[2J.jpg" in terminal.getvalue()


def test_the_time_left_does_not_repeat_the_wait_for_the_first_photo(monkeypatch, capsys):
    clock = iter([0, 300, 302])
    monkeypatch.setattr("sceneshape.cli.console.time", SimpleNamespace(monotonic=clock.__next__))
    with Console() as console:
        console.start(12)
        for _ in range(2):
            console.finished(SimpleNamespace(outcome=None))
    assert capsys.readouterr().err == "2/12 photos, time left 0:00:20\n"

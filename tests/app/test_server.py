"""The editor's server: what it saves, what it refuses and whom it answers."""

import io
import json
import re
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from PIL import Image

import sceneshape
from sceneshape import pipeline
from sceneshape.cli import main
from sceneshape.core.errors import InputError
from sceneshape.editor import server, session
from sceneshape.editor.downloads import DOWNLOADS
from sceneshape.editor.history import History
from sceneshape.editor.library import Library
from sceneshape.exports.scene_json import scene_record
from sceneshape.hints import Hints
from sceneshape.inputs.hints import read_hints


def eaves(served, metres, number=0, **more):
    wall = served.state(number)["scene"]["buildings"][0]["front"]
    edit = {"edit": "eaves", "wall": wall, "metres": metres}
    return served.change("add", "edits", edit, number, **more)


def height(state):
    return state["scene"]["buildings"][0]["blocks"][0]["figures"]["height"]["value"]


def test_edits_are_saved_for_reconstruct_and_outlive_the_server(serve, photo, monkeypatch):
    served, file = (
        serve(photo, photo.parent.parent / "out"),
        photo.with_name("my street.png.hints.json"),
    )
    first = height(served.state())
    with monkeypatch.context() as patch:  # neither the network nor the fit runs again
        patch.delattr(session, "draft")
        patch.delattr(pipeline, "perceive")
        assert height(eaves(served, 7, preview=True)[1]) == 7
        assert not file.exists()
        for typed in ("8,1", "810 cm", " 8.1m "):
            assert height(eaves(served, typed)[1]) == pytest.approx(8.1)
        assert height(eaves(served, 9)[1]) == 9
    saved = file.read_bytes()
    for wrong, reason in (
        ("tall", "is not a length"),
        ("8,100 mm", "not a length"),
        (9000, "9,000"),
    ):
        status, answer = eaves(served, wrong)
        assert (status, reason in answer["error"]) == (422, True)
    assert served.change("add", "vertical", [5, 5, 5, 9000])[0] == 422
    assert file.read_bytes() == saved
    with zipfile.ZipFile(io.BytesIO(served.request("0/download/scene")[1])) as archive:
        shown = json.loads(archive.read("scene.json"))
    assert shown["buildings"] == json.loads(
        json.dumps(scene_record(sceneshape.reconstruct(photo))["buildings"])
    )

    served.stop()
    served = serve(photo, photo.parent.parent / "out")
    assert height(served.state()) == 9
    assert [height(served.change("undo")[1]) for _ in range(4)][-1] == first
    assert served.change("undo")[0] == 422
    assert height(served.change("redo")[1]) == pytest.approx(8.1)
    assert len(read_hints(file).edits) == 1


def test_a_stale_page_overwrites_nothing_and_a_broken_edit_can_be_taken_back(
    serve, photo, tmp_path
):
    file = photo.with_name("my street.hints.json")
    file.write_text('{"format": 1, "remove": [[5, 5]]}')
    served = serve(photo, tmp_path / "out")
    stale = served.state()["session"]["revision"]
    assert eaves(served, 7)[0] == 200
    status, answer = eaves(served, 12, revision=stale)
    assert (status, height(answer)) == (409, 7)
    assert (read_hints(file).remove, len(read_hints(file).edits)) == (((5, 5),), 1)

    file.write_text('{"edits": [{"edit": "eaves", "wall": 7777, "metres": 3}]}')
    assert "edit 1 (eaves) cannot hold" in served.state()["session"]["fault"]
    assert served.change("drop", "edits", 0)[1]["session"]["fault"] is None
    file.write_text("{")
    assert served.request("0/change", "{}")[0] == served.request("0/")[0] == 422
    assert file.read_text() == "{"


def test_a_kill_between_the_two_files_loses_no_step(tmp_path):
    history = History(tmp_path / "a.hints.json", tmp_path)
    history.write(one := history.read().then(Hints(origin=(1, 1))))
    before = history.path.read_bytes()
    history.write(one.then(Hints(origin=(2, 2))))
    history.path.write_bytes(before)
    steps = history.read()
    assert [steps.moved(by).hints.origin for by in (-1, 0, 1)] == [None, (1, 1), (2, 2)]


def test_it_answers_only_its_own_page_and_serves_only_its_photos(serve, photo, tmp_path):
    (photo.parent / "secret.txt").write_text("secret")
    served = serve(photo, tmp_path / "out")
    address = urlsplit(served.root)
    listening = [
        c.laddr.ip
        for c in psutil.Process().net_connections()
        if c.status == "LISTEN" and c.laddr.port == address.port
    ]
    assert listening == ["127.0.0.1"]
    assert served.request("", Origin=f"http://{address.netloc}")[0] == 200
    assert served.request("", Host=f"localhost:{address.port}")[0] == 200
    for path in ("/", "/0/state", f"{address.path[:-2]}/0/photo.jpg", "/%C3%A9/"):
        assert served.request(path)[0] == 403
    assert served.request("0/state", Host=f"other.example:{address.port}")[0] == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{address.port + 1}"):
        assert served.request("0/change", "{}", Origin=origin)[0] == 403
    for path in (
        "1/photo.jpg",
        "0/secret.txt",
        "0/../secret.txt",
        "0/download/..%2Fsecret.txt",
        "0/download/x",
    ):
        assert served.request(path)[0] == 404
    for body in ("[", "[]", "[" * 100_000):
        assert served.request("0/change", body)[0] == 422
    assert served.request("0/change", "", Content_Length="2000000")[0] == 413
    with pytest.raises(InputError, match="cannot listen on port"):
        server.Editor(Library(photo), address.port)


def test_dropped_photos_are_kept_apart_and_limited(serve, photo, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    served, content = serve(tmp_path / "empty", tmp_path / "out"), photo.read_bytes()
    for number in range(2):
        answer = served.request("photos?name=..%2F..%5Ca.png", content)[1]
        assert json.loads(answer) == {"page": f"{number}/"}
    status, answer = served.request("photos?name=notes.jpg", "no photo")
    assert (status, json.loads(answer)["error"].startswith("notes.jpg")) == (422, True)
    assert served.request("photos", "", Content_Length=str(10**9))[0] == 413
    monkeypatch.setattr(server, "UPLOAD_MEGABYTES", 0)
    assert served.request("photos", iter([b"with no stated length"]))[0] == 413
    kept = [path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*")]
    assert sorted(kept) == ["dropped", "dropped/a-2.png", "dropped/a.png"]
    assert Image.open(io.BytesIO(served.request("1/thumbnail.jpg")[1])).size == (320, 240)
    assert len(Library(tmp_path / "empty", tmp_path / "out").sources) == 2


def test_a_surveys_results_open_with_their_options_and_a_rerun_agrees(serve, photo, tmp_path):
    out = tmp_path / "out"
    Image.new("1", (64, 48)).save(tmp_path / "mask.png")
    run = ["reconstruct", photo.parent, "-o", out, "--fov", 70, "--ignore", tmp_path / "mask.png"]
    assert main([*map(str, run)]) == 0
    stored = json.loads((out / "my street/scene.json").read_text())
    assert 'index":"../index.html"' in (out / "my street/report.html").read_text(encoding="utf-8")
    doubtful = [each["id"] for each in stored["buildings"] if not each["usable"]]
    for library in (Library(out), Library(out / "my street"), Library(photo.parent, out)):
        [source] = library.sources
        assert (source.path, source.doubtful, source.arguments["fov"]) == (photo, doubtful, 70)
    served = serve(out)
    state = eaves(served, "7,5")[1]
    assert state["scene"]["camera"]["focal"] == stored["camera"]["focal"]
    for name in DOWNLOADS:
        status, content = served.request(f"0/download/{name}")
        assert (status == 200 and len(content) > 100) or b"pip install" in content, name
    assert main([*map(str, run)]) == 0
    again = json.loads((out / "my street/scene.json").read_text())["buildings"]
    shown = [
        each["blocks"][0]["figures"]["height"]["value"] for each in state["scene"]["buildings"]
    ]
    assert [each["height_m"] for each in again] == shown
    assert shown[0] == 7.5
    photo.unlink()
    with pytest.raises(InputError, match="edit PHOTOS -o RESULTS"):
        Library(out)


def test_each_view_of_a_panorama_has_its_own_hints(serve, photo, tmp_path):
    exif_free = Image.open(photo).resize((512, 512))
    around = Image.new("RGB", (1024, 512))
    around.paste(exif_free, (0, 0))
    around.paste(exif_free.transpose(Image.Transpose.FLIP_LEFT_RIGHT), (512, 0))
    around.save(path := tmp_path / "around.png")
    served = serve(path, tmp_path / "out")
    assert served.state()["session"]["file"] == "around.view-00.png.hints.json"
    assert served.change("add", "remove", [9, 9], 1)[0] == 200
    assert [each.name for each in tmp_path.glob("*.json")] == ["around.view-01.png.hints.json"]


def test_the_command_prints_its_address(photo, tmp_path):
    command = [sys.executable, "-m", "sceneshape", "edit", photo, "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/\S{30,}/", process.stderr.readline())[0]
            with build_opener(ProxyHandler({})).open(f"{address}thumbnail.jpg") as response:
                assert response.headers["Content-Type"] == "image/jpeg"
        finally:
            process.kill()
    assert main(["edit", str(tmp_path / "missing")]) == 2

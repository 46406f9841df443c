import csv
import json
from itertools import count
from pathlib import Path

import pytest

from sceneshape.batch import keys, run, workers
from sceneshape.batch.publishing import workspace
from sceneshape.core.errors import InputError, SceneshapeError

pytestmark = pytest.mark.usefixtures("no_workers")


def redone(survey, **settings):
    return [label for label, status in survey.statuses(**settings).items() if status != "skipped"]


def test_only_what_has_changed_is_done_again(survey, tmp_path, monkeypatch):
    survey.add("a.jpg", "b.jpg")
    both = ["a.jpg", "b.jpg"]
    assert [redone(survey), redone(survey)] == [both, []]
    survey.add("a.jpg", text="edited")
    assert redone(survey) == ["a.jpg"]
    for name in ("b.hints.json", "b.jpg.hints.json", "b.view-01.hints.json"):
        for text in ("{1}", "{2}"):
            survey.add(name, text=text)
            assert redone(survey) == ["b.jpg"]
    (survey.out / "a/scene-photo.jpg").unlink()
    assert redone(survey) == ["a.jpg"]
    monkeypatch.setattr(keys, "package_key", lambda: "an upgrade")
    assert redone(survey) == both
    assert redone(survey, arguments={"fov": 50.0}) == both
    for content in ("1", "2"):
        (tmp_path / "file").write_text(content)
        settings = {"arguments": {"camera": tmp_path / "file"}}
        assert [redone(survey, **settings), redone(survey, **settings)] == [both, []]


def test_outputs_add_up_and_are_all_redone(survey):
    survey.add("a.jpg")
    survey.run(outputs=("glb",))
    assert [redone(survey, outputs=(name,)) for name in ("obj", "glb")] == [["a.jpg"], []]
    assert {"a/glb/data", "a/obj/data"} < survey.results().keys()
    survey.run(outputs=("glb",), arguments={"fov": 50.0})
    survey.add("a.jpg", text="edited")
    survey.run(outputs=("maps",))
    assert {survey.results()[f"a/{name}/data"] for name in ("glb", "obj", "maps")} == {b"edited"}


def test_two_runs_at_once_keep_each_others_outputs(survey, monkeypatch):
    def overtaken(tasks):
        monkeypatch.setattr(run, "run_here", workers.run_here)
        survey.run(outputs=("glb",))
        return workers.run_here(tasks)

    survey.add("a.jpg")
    monkeypatch.setattr(run, "run_here", overtaken)
    survey.run(outputs=("obj",))
    assert {"a/glb/data", "a/obj/data"} < survey.results().keys()
    assert not redone(survey, outputs=("glb", "obj"))


def test_failures_leave_no_folder_and_stop_nothing(survey, capsys):
    for text in ("bad", "full", "bug", "good"):
        survey.add(f"{text}.jpg", text=text)
    causes = {label: item.outcome.cause for label, item in survey.run(".", "gone.jpg").items()}
    assert causes["bad.jpg"] == "not an image"
    assert causes["full.jpg"].endswith("full: no space left on device")
    assert "ZeroDivisionError: by zero" in causes["bug.jpg"]
    assert causes["gone.jpg"] == "no such file or directory"
    assert [path.name for path in survey.out.iterdir() if path.is_dir()] == ["good"]
    assert capsys.readouterr().err.count("error: ") == 4
    with (survey.out / "photos.csv").open(encoding="utf-8-sig") as file:
        listed = {row["photo"]: row["cause"] for row in csv.DictReader(file)}
    assert listed == causes | {
        "full.jpg": f"cannot write {Path('out/full')}: no space left on device"
    }


def test_commands_and_users_share_a_folder(survey):
    survey.add("a.jpg")
    (survey.out / "a").mkdir(parents=True)
    (survey.out / "a/notes.txt").write_text("mine")
    for text in ("first", "second!"):
        survey.add("a.jpg", text=text)
        for command in ("reconstruct", "shape"):
            assert survey.statuses(command=command) == {"a.jpg": "done"}
    results = survey.results()
    assert results["a/notes.txt"] == b"mine"
    assert results["a/scene.json"] == results["a/shape.json"] == b'["second!", {}]'


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_is_never_replaced(survey, edited):
    survey.add("a.jpg")
    if edited:
        survey.run()
    (survey.out / "a").mkdir(parents=True, exist_ok=True)
    for name in ("a/scene.json", "photos.csv"):
        (survey.out / name).write_text("mine")
    before = survey.results()
    for _ in "12":
        assert "is not replaced" in survey.run(arguments={"fov": 50.0})["a.jpg"].outcome.cause
    assert survey.results() == before
    assert (survey.out / "photos.csv").read_text() == "mine"
    assert sorted(path.name for path in survey.out.glob("*.csv")) == ["photos-2.csv", "photos.csv"]


def test_a_stop_at_any_step_of_replacing_mixes_nothing_and_is_resumed(survey, monkeypatch):
    survey.add("a.jpg")
    survey.run(outputs=("glb",))
    replace = Path.replace
    for last in count():
        text, steps = "x" * (last + 10), count()

        def stopping(path, target, last=last, steps=steps):
            if next(steps) == last:
                raise KeyboardInterrupt
            return replace(path, target)

        survey.add("a.jpg", text=text)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", stopping)
            try:
                survey.run(outputs=("glb",))
                break
            except KeyboardInterrupt:
                pass
        results = survey.results()
        if "a/scene.json" in results:
            version = json.loads(results["a/scene.json"])[0].encode()
            assert results["a/glb/data"] == results["a/scene-photo.jpg"] == version
        assert survey.statuses(outputs=("glb",))["a.jpg"] != "failed"
        assert survey.results()["a/glb/data"] == text.encode()
    assert last > 8
    assert [path.name for path in survey.out.glob("*.csv")] == ["photos.csv"]


def test_a_live_runs_workspace_is_left_alone(survey):
    survey.add("a.jpg")
    with workspace(survey.out) as live:
        survey.run()
        assert live.is_dir()
    assert not list(survey.out.glob("*partial*"))


def test_a_newer_record_is_refused(survey):
    survey.add("a.jpg")
    survey.run()
    (survey.out / "a/.sceneshape-reconstruct.json").write_text('{"format": 3}')
    with pytest.raises(InputError, match="newer"):
        survey.run()


def test_an_output_folder_that_cannot_be_made(survey):
    survey.add("a.jpg")
    survey.out = survey.photos / "a.jpg/out"
    with pytest.raises(SceneshapeError, match=r"cannot write .*out: not a directory"):
        survey.run()


def test_metadata_prevails_passes_through_and_is_checked(survey, capsys):
    survey.add("a.jpg", "b.jpg", "c.jpg", "=d.jpg")
    table = "photo,focal_px,status\na,800,=1+1\nb.jpg,far,\nlost.jpg,900,\nc,,\n"
    survey.add("table.csv", text=table)
    settings = {"metadata": survey.photos / "table.csv", "arguments": {"fov": 50.0}}
    assert "line 3: focal_px" in survey.run(**settings)["b.jpg"].outcome.cause
    given = {name: json.loads(survey.results()[f"{name}/scene.json"])[1] for name in "ac"}
    assert given == {"a": {"focal_px": "800.0"}, "c": {"fov": "50.0"}}
    messages = capsys.readouterr().err
    assert "rows that match no photo: line 4 (lost.jpg)" in messages
    assert "photos without a row: =d.jpg" in messages
    with (survey.out / "photos.csv").open(encoding="utf-8-sig") as file:
        rows = {row["photo"]: row for row in csv.DictReader(file)}
    assert (rows["a.jpg"]["metadata_status"], rows["'=d.jpg"]["status"]) == ("'=1+1", "done")
    survey.add("table.csv", text=table.replace("far", "700").replace("=1+1", "seen"))
    assert redone(survey, **settings) == ["b.jpg"]


def test_several_photos_need_a_depth_map_each(survey, tmp_path):
    survey.add("a.jpg", "may/a.jpg", "b.jpg", "depth/a.npy", "depth/may/a.jpg.png")
    maps = survey.photos / "depth"
    with pytest.raises(InputError, match="a file for each"):
        survey.run(arguments={"depth": maps / "a.npy"})
    assert "0 files named b" in survey.run(arguments={"depth": maps})["b.jpg"].outcome.cause
    depth = json.loads(survey.results()["may/a/scene.json"])[1]["depth"]
    assert depth == str(maps / "may/a.jpg.png")

"""No run loses, misplaces or gives away what an earlier one made."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from sceneshape.batch.privacy import stored_arguments, way_to
from sceneshape.batch.records import checksum

pytestmark = pytest.mark.usefixtures("no_workers")


def table(survey, *columns, name="photos.csv"):
    with (survey.out / name).open(encoding="utf-8-sig") as file:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]


def index(survey):
    return (survey.out / "index.html").read_text(encoding="utf-8")


def test_a_namesake_never_replaces_a_result_even_if_the_first_photo_is_gone(survey):
    survey.add("card1/a.jpg", "card2/a.jpg")
    survey.run("card1")
    (survey.photos / "card1").rename(survey.photos / "archive")
    assert survey.folders("card2") == {"a.jpg": "a.jpg"}
    assert survey.statuses("archive") == {"a.jpg": "skipped"}
    survey.add("card1/a.jpg", text="the next card")
    assert survey.folders("card1") == {"a.jpg": "a.jpg-2"}
    assert survey.results()["a/scene-photo.jpg"] == b"card1/a.jpg"
    survey.add("archive/a.jpg", text="edited")
    assert survey.folders("archive") == {"a.jpg": "a"}
    assert survey.results()["a/scene-photo.jpg"] == b"edited"


def test_identical_copies_each_keep_a_folder(survey):
    survey.add("may/a.jpg")
    shutil.copytree(survey.photos / "may", survey.photos / "june")
    runs = [survey.folders(name)["a.jpg"] for name in ("may", "june", "may", "june")]
    assert runs == ["a", "a.jpg", "a", "a.jpg"]


def test_a_project_that_is_copied_whole_is_still_finished(survey, tmp_path):
    survey.add("a.jpg")
    survey.run()
    survey.photos = shutil.copytree(survey.photos, tmp_path / "copy/photos")
    survey.out = shutil.copytree(survey.out, tmp_path / "copy/out")
    assert survey.statuses() == {"a.jpg": "skipped"}


def test_a_renamed_result_and_an_inner_output_folder_are_left_alone(survey):
    survey.add("a.jpg")
    outer, survey.out = survey.out, survey.out / "trial"
    survey.run()
    survey.out = outer
    assert survey.folders() == {"a.jpg": "a"}
    assert table(survey, "folder") == [("a",)]
    (outer / "a").rename(outer / "kept")
    assert survey.folders(arguments={"fov": 50.0}) == {"a.jpg": "a"}


def test_tables_describe_the_folder_whichever_run_made_each_row(survey):
    survey.add("a.jpg", "may/b.jpg")
    survey.add("c.jpg", text="bad")
    survey.add("table.csv", text="photo,ward\na,North\n")
    survey.run(outputs=("report",), metadata=survey.photos / "table.csv")
    survey.add("may/b.jpg", text="edited")
    survey.run("may/b.jpg")
    rows = [
        ("a.jpg", "done", "a", "North"),
        ("c.jpg", "failed", "", ""),
        ("may/b.jpg", "done", "may/b", ""),
    ]
    assert table(survey, "photo", "status", "folder", "ward") == rows
    assert "a/report.html" in index(survey)
    (survey.photos / "c.jpg").unlink()
    (survey.photos / "a.jpg").unlink()
    shutil.rmtree(survey.out / "a")
    survey.run()
    assert table(survey, "photo", "status") == [("may/b.jpg", "skipped")]


def test_a_failed_rerun_keeps_the_last_good_result_and_marks_it(survey):
    survey.add("a.jpg", "b.jpg")
    survey.run(outputs=("report",))
    before = survey.results()
    survey.add("a.jpg", text="bad")
    for name in ("a.jpg", "b.jpg"):
        survey.run(name)
        assert table(survey, "status", "cause", "folder")[0] == ("failed", "not an image", "a")
        assert "a/report.html" in index(survey)
        assert "an earlier run" in index(survey)
    assert survey.results() == before
    survey.add("a.jpg", text="mended")
    survey.run()
    assert table(survey, "status", "cause")[0] == ("done", "")


def test_hints_that_are_not_used_are_named(survey, capsys):
    survey.add("a.jpg", "b.jpg", "a.jpg.hints.json", "b.hints.json", "b.view-01.hints.json")
    survey.run()
    assert "hints" not in capsys.readouterr().err
    survey.add("a.hints.json", "b.hints (1).json")
    (survey.out / "b/b.hints.json").write_text("{}")
    survey.run()
    [line] = [line for line in capsys.readouterr().err.splitlines() if "not used" in line]
    named = (
        survey.out / "b/b.hints.json",
        *(survey.photos / n for n in ("a.hints.json", "b.hints (1).json")),
    )
    assert line.split(": ")[1] == ", ".join(map(str, named))


def test_photos_beside_a_saved_scene_are_found(survey):
    survey.add("a.jpg", "scene.json", "scene-photo.png", "normals.png", "colmap/images/a.jpg")
    assert list(survey.run()) == ["a.jpg"]


def test_a_run_into_its_cameras_project_resumes(survey):
    survey.add("images/a.jpg", "sparse/0/cameras.txt", "sparse/0/images.txt")
    survey.out, settings = survey.photos / "out", {"arguments": {"camera": survey.photos}}
    assert [survey.statuses("images", **settings)["a.jpg"] for _ in "12"] == ["done", "skipped"]
    survey.add("sparse/0/images.txt", text="changed")
    assert survey.statuses("images", **settings) == {"a.jpg": "done"}


def test_a_table_that_is_open_in_excel_fails_nothing(survey, monkeypatch):
    def held(path, target, replace=Path.replace):
        if target.name == "photos.csv":
            raise PermissionError(13, "used by another process")
        return replace(path, target)

    survey.add("a.jpg")
    survey.run()
    survey.add("b.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        survey.run()
    assert len(table(survey, "photo", name="photos-2.csv")) == 2
    survey.run()
    assert [path.name for path in survey.out.glob("*.csv")] == ["photos.csv"]


def test_nothing_stored_holds_an_absolute_path(survey, tmp_path):
    survey.add("a.jpg")
    survey.add("b.jpg", text="full")
    survey.run(outputs=("report",))
    stored = b"".join(path.read_bytes() for path in survey.out.rglob("*") if path.is_file())
    assert b"no space left" in stored
    assert os.fsencode(tmp_path.name) not in stored


def test_the_way_to_a_photo_tells_nothing_of_the_machine(tmp_path):
    out = tmp_path / "work/out"
    assert way_to(tmp_path / "photos/a.jpg", out / "a", out) == "../../../photos/a.jpg"
    far = Path(tmp_path.anchor, "people/ann/mask.png")
    assert way_to(far, out / "a", out) == ""
    assert stored_arguments({"ignore": far}, out / "a", out) == {"ignore": {"file": "mask.png"}}


def test_results_of_format_1_are_listed_and_then_redone_in_place(survey):
    survey.add("may/a.jpg", "b.jpg", "other/may/a.jpg")
    folder = survey.out / "may/a"
    folder.mkdir(parents=True)
    (folder / "scene.json").write_text("old")
    record = {"format": 1, "photo": str(survey.photos / "may/a.jpg"), "key": "0", "views": {"": []}}
    record |= {"outputs": ["glb"], "files": {"scene.json": [checksum(b"old")]}}
    (folder / ".sceneshape-reconstruct.json").write_text(json.dumps(record))
    (survey.out / "photos.csv").write_text("photo,folder,ward\nmay/a.jpg,may/a,North\n")
    survey.run("b.jpg")
    assert table(survey, "photo", "ward", name="photos-2.csv")[1] == ("may/a.jpg", "North")
    assert survey.folders("other") == {"may/a.jpg": "may/a.jpg"}
    assert survey.folders("may/a.jpg") == {"a.jpg": "may/a"}
    assert survey.results()["may/a/glb/data"] == b"may/a.jpg"
    assert survey.photos.name not in (folder / ".sceneshape-reconstruct.json").read_text()


@pytest.mark.parametrize(("turn", "folder"), [(0, "a"), (180, "a.jpg")])
def test_a_photo_that_has_moved_since_format_1_is_known_by_its_picture(survey, turn, folder):
    for place in (survey.photos, survey.out / "a"):
        place.mkdir(parents=True)
    picture = Image.radial_gradient("L").crop((0, 0, 160, 120))
    picture.save(survey.out / "a/scene-photo.jpg", quality=90)
    picture.rotate(turn).save(survey.photos / "a.jpg")
    record = {"format": 1, "photo": str(survey.photos / "gone/a.jpg"), "views": {"": []}}
    (survey.out / "a/.sceneshape-reconstruct.json").write_text(json.dumps(record))
    assert survey.folders() == {"a.jpg": folder}

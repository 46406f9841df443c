import os

import pytest
from PIL import Image

from sceneshape.core.errors import InputError

pytestmark = pytest.mark.usefixtures("no_workers")


def test_subfolders_are_mirrored_and_other_files_skipped(survey):
    survey.add(
        "a.JPG", "may/v1.2 街.heic", "notes.txt", "README", "a.dng", ".a.jpg", ".cache/b.jpg"
    )
    Image.new("L", (9, 9)).save(survey.photos / "download", "PPM")
    (survey.photos / "may/loop").symlink_to(survey.photos)
    expected = {"a.JPG": "a", "download": "download", "may/v1.2 街.heic": "may/v1.2 街"}
    assert survey.folders() == expected


def test_our_own_output_and_the_side_files_are_no_photos(survey):
    survey.add("a.jpg", "depth.png")
    survey.out = survey.photos
    for status in ("done", "skipped"):
        assert survey.statuses(arguments={"depth": survey.photos / "depth.png"}) == {
            "a.jpg": status
        }


@pytest.mark.parametrize(
    "folders",
    [
        {"a.jpg": "a.jpg", "a.png": "a.png", "b.jpg": "b"},
        {"A.png": "A.png", "a.jpg": "a.jpg"},
        {"\N{ANGSTROM SIGN}.png": "\N{ANGSTROM SIGN}.png", "å.jpg": "å.jpg"},
        {"a.jpg": "a.jpg", "a/b.jpg": "a/b"},
        {"a.jpg": "a.jpg", "a.jpg.png": "a.jpg.png", "a.png": "a.png"},
        {"index.html.jpg": "index.html.jpg", "a .jpg": "a .jpg", "b..jpg": "b..jpg"},
    ],
)
def test_two_photos_never_share_a_folder(survey, folders):
    survey.add(*folders)
    assert survey.folders() == folders
    assert set(survey.statuses().values()) == {"skipped"}


def test_names_that_differ_in_case_alone(survey):
    survey.add("A.jpg", "a.jpg")
    folders = survey.folders().values()
    assert len({folder.lower() for folder in folders}) == len(list(survey.photos.iterdir()))


def test_one_name_in_two_inputs(survey):
    survey.add("may/a.jpg", "june/a.jpg", "june/b.jpg")
    expected = {"may/a.jpg": "may/a", "june/a.jpg": "june/a", "b.jpg": "b"}
    assert survey.folders("may", "june", "june/b.jpg") == expected


def test_a_later_run_leaves_another_photos_results_alone(survey):
    survey.add("a.jpg", "a.png", "june/a.png")
    runs = [survey.folders(name) for name in ("a.jpg", "a.png", "june/a.png", "a.png")]
    assert [folder for run in runs for folder in run.values()] == ["a", "a.png", "a.png-2", "a.png"]


def test_one_photo_done_again_keeps_its_folder(survey):
    survey.add("a.jpg", "a.png")
    survey.run()
    assert survey.statuses("a.png") == {"a.png": "skipped"}


def test_a_survey_that_has_moved_is_still_finished(survey):
    survey.add("a.jpg")
    survey.run()
    survey.photos = survey.photos.rename(survey.photos.with_name("moved"))
    assert survey.statuses() == {"a.jpg": "skipped"}


def test_a_name_that_is_not_utf_8(survey):
    name = os.fsdecode(b"caf\xe9.jpg")
    try:
        survey.add(name, text="good")
    except (OSError, UnicodeError):
        pytest.skip("this file system has no such names")
    assert [survey.statuses(outputs=("report",))[name] for _ in "12"] == ["done", "skipped"]


def test_nothing_to_do_is_wrong_usage(survey):
    survey.add("notes.txt")
    for name, cause in (("", "no photos"), ("missing", "no such")):
        with pytest.raises(InputError, match=cause):
            survey.run(name)
    assert not survey.out.exists()

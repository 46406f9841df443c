import json
import re
import tracemalloc

import numpy as np
import pytest

from sceneshape.core.errors import InputError
from sceneshape.hints import AddedObject, Hints, Length
from sceneshape.inputs.hints import hints_beside, hints_from_json, hints_to_json, read_hints

EVERY_KIND = {
    "format": 1,
    "photo_size": [640, 480],
    "vertical": [[100, 50, 96, 400], [500, 50, 506, 400], [300, 50, 301, 400]],
    "horizontal": [[100, 50, 300, 80]],
    "split": [[300, 50, 301, 400]],
    "join": [[120, 200, 250, 200]],
    "lengths": [{"line": [10, 20, 10, 90], "metres": 2.1}],
    "ignore": [[[-50, 440], [700, 440], [700, 500], [-50, 500]]],
    "add": [{"class": "window", "box": [10, 20, 40, 60]}],
    "remove": [[200, 300]],
    "origin": [96, 400],
}


def test_every_kind_survives_a_round_trip():
    hints = hints_from_json(EVERY_KIND)
    hints.check(640, 480)
    assert len(hints) == 11
    assert hints.lengths == (Length(((10, 20), (10, 90)), 2.1),)
    assert hints.add == (AddedObject("window", (10, 20, 40, 60)),)
    assert hints_to_json(hints) == EVERY_KIND


def test_lines_may_be_flat_paired_or_arrays():
    forms = [[(1, 2, 3, 40)], [[[1, 2], [3, 40]]], np.array([[1, 2, 3, 40]])]
    assert {Hints(vertical=form).vertical for form in forms} == {(((1, 2), (3, 40)),)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "a.hints.json"
    path.write_text(json.dumps(EVERY_KIND, indent=1), encoding=encoding, newline="\r\n")
    assert read_hints(path) == hints_from_json(EVERY_KIND)


def test_the_file_beside_a_photo(tmp_path):
    assert hints_beside(tmp_path / "a.jpg") is None
    for name in ("a.hints.json", "a.jpg.hints.json"):  # the more exact name wins
        (tmp_path / name).touch()
        assert hints_beside(tmp_path / "a.jpg") == tmp_path / name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"vertical": [],\n}', "not valid JSON at line 2"),
        ('{"vertical": ' + "[" * 45 + "]" * 45 + "}", "vertical hint 1 must be a line"),
        ("[" * 100_000, "nested too deep"),
        (json.dumps({"remove": [[1, 2]] * 1001}), "the limit is 1,000"),
        (" " * 3_000_000, "the limit is 2 MB"),
        ("[]", "must be an object"),
        ('{"format": 3}', "format 3"),
        ('{"verticals": []}', "did you mean vertical?"),
        ('{"split": [], "split": []}', '"split" appears 2 times'),
        ('{"split": 3}', "split must be a list"),
        ('{"vertical": [[1, 2, 3, 40], [1, 2, 3]]}', "vertical hint 2 must be a line"),
        ('{"vertical": [[1, 2, "3", 40]]}', "vertical hint 1 must be a line"),
        ('{"vertical": [[[1, 2], [3]]]}', "vertical hint 1 must be a line"),
        ('{"vertical": [[1, 2, NaN, 40]]}', "vertical hint 1 must be a line"),
        ('{"join": [[0.1, 0.2, 0.8, 0.9]]}', "join hint 1 is under 2 pixels"),
        ('{"lengths": [{"line": [1, 2, 3, 40], "feet": 6}]}', "length hint 1 must have the keys"),
        ('{"lengths": [{"line": [1, 2, 3, 40], "metres": -2}]}', "length hint 1 needs a positive"),
        ('{"ignore": [[[0, 0], [5, 5], [9, 9]]]}', "ignore hint 1 encloses no area"),
        ('{"add": [{"class": "car", "box": [50, 50, 20, 30]}]}', "add hint 1 must run from"),
        ('{"origin": [true, 2]}', "the origin hint must be a point"),
    ],
    ids=lambda value: value[:40],
)
def test_a_malformed_hint_is_named(tmp_path, text, message):
    path = tmp_path / "a.hints.json"
    path.write_text(text)
    with pytest.raises(InputError, match=r"a\.hints\.json: .*" + re.escape(message)):
        read_hints(path)


UPRIGHT = [(x, 50, x, 400) for x in (100, 200, 500)]
LINE = (10, 20, 10, 90)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"photo_size": (480, 640)}, "for a photo of 480 x 640"),
        ({"remove": [(5, 5), (700, 5)]}, "remove hint 2 has the point (700, 5)"),
        ({"origin": (5, -50)}, "the origin hint has the point"),
        ({"ignore": [(700, 0, 800, 0, 800, 90)]}, "ignore hint 1 lies outside"),
        ({"ignore": [(0, 0, 640, 0, 640, 480, 0, 480)]}, "cover the whole photo"),
        ({"vertical": UPRIGHT, "horizontal": [(200, 300, 201, 90)]}, "vertical hint 2 and horiz"),
        ({"vertical": [UPRIGHT[0], (50, 200, 150, 250)]}, "vertical hints 1 and 2 cross"),
        ({"vertical": [*UPRIGHT, (300, 50, 420, 200)]}, "vertical hint 4 does not aim"),
        ({"lengths": [Length(LINE, 2), Length(LINE, 3)]}, "length hints 1 and 2"),
        ({"split": UPRIGHT, "join": [(150, 99, 250, 99)]}, "walls that split hint 2"),
        ({"add": [("car", (9, 9, 30, 30))], "ignore": [(0, 0, 99, 0, 0, 99)]}, "add hint 1 lies"),
    ],
)
def test_a_contradictory_hint_is_named(hints, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Hints(**hints).check(640, 480)


@pytest.mark.parametrize(
    "hints",
    [
        {"vertical": [(320, 200, 320, 20), (360, 240, 600, 240), (280, 280, 100, 460)]},  # zenith
        {"horizontal": [(0, 100, 305, 50), (295, 50, 600, 100)]},  # two eaves at a corner
        {"split": UPRIGHT, "join": [(50, 99, 250, 99)]},  # one wall on both sides of a porch
        {"add": [("door", (9, 9, 30, 60))], "remove": [(20, 20)]},  # a detection replaced
    ],
)
def test_hints_that_only_look_contradictory_are_kept(hints):
    assert Hints(**hints).check(640, 480) is None


def test_a_known_class_is_recognised_however_it_is_typed():
    added = Hints(add=[(name, (0, 0, 9, 9)) for name in ("Windows", " door.", "bus")]).add
    assert [each.class_name for each in added] == ["window", "door", "bus"]


def test_a_file_in_another_encoding_says_so(tmp_path):
    (tmp_path / "a.json").write_text('{"add": [{"class": "fenêtre"}]}', encoding="cp1252")
    with pytest.raises(InputError, match="another encoding: save it as UTF-8"):
        read_hints(tmp_path / "a.json")


def test_a_thousand_hints_are_checked_in_little_memory():
    lines = [(x, 50, x, 400) for x in np.linspace(10, 600, 999)]
    tracemalloc.start()
    try:
        Hints(vertical=lines).check(640, 480)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    with pytest.raises(InputError, match="vertical hint 1000 does not aim"):
        Hints(vertical=[*lines, (610, 420, 630, 470)]).check(640, 480)

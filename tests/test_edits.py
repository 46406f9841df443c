import pytest

from sceneshape.core.errors import InputError
from sceneshape.hints import Hints


@pytest.mark.parametrize(
    ("record", "fault"),
    [
        ("eaves", 'edit 1 needs an "edit" out of corner'),
        ({"edit": ["eaves"]}, 'needs an "edit"'),
        ({"edit": "eaves", "metres": 3}, "edit 1 needs wall"),
        ({"edit": "eaves", "wall": 1}, "needs either pixel or metres"),
        ({"edit": "eaves", "wall": 1, "metres": 3, "pixel": [1, 2]}, "either pixel or metres"),
        ({"edit": "eaves", "wall": 1, "meters": 3}, "has the key 'meters'"),
        ({"edit": "eaves", "wall": 1, "metres": float("nan")}, "positive number of metres"),
        ({"edit": "storeys", "wall": 1, "count": 2.5}, "count of edit 1 must be a whole number"),
        ({"edit": "roof", "wall": 1, "roof": "dome"}, "flat or shed"),
        ({"edit": "foot", "wall": 1, "pixel": [1]}, "a point"),
        ({"edit": "building", "id": 70000, "plans": [[0, 1], [1, 1]]}, "at most 9999"),
    ],
)
def test_a_malformed_edit_is_named(record, fault):
    with pytest.raises(InputError, match=fault):
        Hints(edits=[record])

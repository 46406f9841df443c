import pytest

import sceneshape
from sceneshape.synthetic.street import render_street


def test_a_height_in_centimetres_gets_a_question():
    pixels = render_street(1, layout="frontal").pixels
    with pytest.raises(sceneshape.InputError, match=r"centimetres\? Then give 1\.7"):
        sceneshape.reconstruct(pixels, camera_height=170)


def test_own_boxes_count_however_their_class_is_typed():
    found = sceneshape.Detections.from_boxes(
        ["Window", "windows", "Solar panel"], [[0, 0, 9, 9]] * 3
    )
    assert found.classes.tolist() == ["window", "window", "Solar panel"]


def test_a_height_in_centimetres_is_refused_for_several_photos_too():
    pytest.importorskip("pycolmap")
    pixels = render_street(1, layout="frontal").pixels
    with pytest.raises(sceneshape.InputError, match="centimetres"):
        sceneshape.reconstruct_together([pixels, pixels], camera_height=170)

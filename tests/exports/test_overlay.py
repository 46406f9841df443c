import numpy as np
import pytest

from sceneshape import InputError, Scene
from sceneshape.model.site import Site


def drawn_on(scene, layers, side=800):
    """Where these layers change the picture."""
    bare, drawn = (np.asarray(Scene.of(scene).draw(side, own), int) for own in ((), layers))
    return abs(drawn - bare).max(axis=-1) > 12


def test_the_tint_covers_the_buildings_alone(any_scene):
    side = max(any_scene.photo.size)
    changed, inside = (
        drawn_on(any_scene, "buildings", side),
        any_scene.building_numbers(any_scene.maps) > 0,
    )
    assert changed[inside].mean() > 0.9 and not changed[~inside].any()


def test_edges_follow_the_skyline(any_scene):
    changed = drawn_on(any_scene, "edges", max(any_scene.photo.size))
    inside, sky = any_scene.building_numbers(any_scene.maps) > 0, np.isnan(any_scene.maps.depth)
    skyline = inside[1:] & sky[:-1]
    assert skyline.sum() > 50 and (changed[1:] | changed[:-1])[skyline].mean() > 0.9
    assert changed.mean() < 0.2


def test_openings_are_drawn_on_their_windows(any_scene):
    changed, scale = drawn_on(any_scene, ["openings"]), 800 / max(any_scene.photo.size)
    corners = [o.parts[::2] for o in any_scene.objects if o.class_name == "window"]
    x, y = (np.vstack(corners) * scale).astype(int).T
    within = (x >= 0) & (y >= 0) & (x < changed.shape[1]) & (y < changed.shape[0])
    assert changed[y[within], x[within]].mean() > 0.8 > 3 * changed.mean()


@pytest.mark.parametrize("layer", ["objects", "labels"])
def test_the_other_layers_draw(scene, layer):
    assert 0.001 < drawn_on(scene, layer).mean() < 0.2


def test_an_empty_scene_is_its_photo(scene):
    empty = Scene.of(scene).updated(site=Site(), objects=())
    assert np.array_equal(empty.draw(400), scene.photo.pixels)


@pytest.mark.parametrize("wrong", [{"layers": "walls"}, {"long_side": 10**6}])
def test_wrong_arguments_are_named(scene, wrong):
    with pytest.raises(InputError, match=r"no layer 'walls'|long_side"):
        Scene.of(scene).draw(**wrong)

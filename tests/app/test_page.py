import base64
import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from shapely.affinity import scale

from sceneshape.app.drawing import css
from sceneshape.app.index import Entry, render_index
from sceneshape.app.layers import photo_layers
from sceneshape.app.page import render_report
from sceneshape.app.state import scene_state
from sceneshape.app.verdicts import verdicts_of
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import Photo
from sceneshape.core.place import Place
from sceneshape.derived.world import main_wall
from sceneshape.estimation.caveats import NO_BUILDING
from sceneshape.model.building import CUT
from sceneshape.model.site import Site
from sceneshape.synthetic.street import render_street


@pytest.fixture(scope="module")
def scene():
    return render_street(2, (320, 240), layout="frontal").scene


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_a_photo_that_is_all_detail_stays_under_5_mb_and_tells_no_position(scene):
    noise = np.random.default_rng(0).integers(0, 256, (1536, 2048, 3), np.uint8)
    photo = Photo(noise, place=Place(48.123456, 11.654321, 10))
    camera = scene.camera.resized(2048, 1536)
    surfaces = [
        replace(s, outline=scale(s.outline, 6.4, 6.4, origin=(0, 0)))
        for s in scene.site.free_surfaces
    ]
    page = render_report(
        scene.updated(photo=photo, camera=camera, free_surfaces=tuple(surfaces), objects=())
    )
    assert len(page.encode()) < 5e6
    assert "48.123456" not in page


@pytest.mark.parametrize("kinds", [(), ("ground",), ("wall",)])
def test_a_scene_of_next_to_nothing_and_no_buildings(scene, kinds):
    surfaces = tuple(replace(s, building=None) for s in scene.surfaces if s.kind in kinds)
    bare = scene.updated(site=Site(free_surfaces=surfaces), objects=(), textures=())
    state = data_of(render_report(bare))["scene"]
    texts = {finding["topic"]: finding["text"] for finding in state["findings"]}
    assert (texts["Ground"] == "None is in view.") == ("ground" not in kinds)
    assert bool(state["sheets"]) == ("wall" in kinds)
    assert state["distance"] > 0


def words(scene, building):
    [state] = scene_state(scene.updated(buildings=(building,)))["buildings"]
    figures = state["figures"] | state["blocks"][0]["figures"]
    return figures["height"]["word"], figures["storeys"]["word"]


def test_a_doubtful_or_assumed_number_is_never_called_measured(scene):
    block = replace(scene.buildings[0].blocks[0], eaves_evidence=Evidence.MEASURED)
    sure = replace(scene.buildings[0], blocks=(block,), storeys_evidence=Evidence.MEASURED)
    assert words(scene, replace(sure, reason="ok")) == ("measured", "measured")
    assert words(scene, replace(sure, reason="7 storeys in 4.8 m")) == ("doubtful", "doubtful")
    cut = replace(sure, blocks=(replace(block, eaves_evidence=Evidence.ASSUMED),), levels=())
    assert words(scene, cut) == ("unknown", "unknown")
    unscaled = scene.updated(camera=replace(scene.camera, scale_source="assumed"))
    assert words(unscaled, replace(sure, reason="ok")) == ("estimated", "measured")


def test_the_main_buildings_verdict_comes_first(scene):
    main = main_wall(scene).building
    marked = [replace(b, reason="ok" if b.id == main else "too far") for b in scene.buildings]
    for buildings in (marked, marked[::-1]):
        first, *others = verdicts_of(scene.updated(buildings=tuple(buildings)))
        assert (first, set(others)) == ("usable", {"doubtful"})


def test_a_building_that_the_frame_cuts_has_lower_bounds_and_is_not_doubtful(scene):
    facade = max(scene.facades, key=lambda each: len(each.windows))
    whole = facade.elevation.building
    blocks = tuple(replace(block, eaves_evidence=Evidence.ASSUMED) for block in whole.blocks)
    cut = replace(whole, blocks=blocks, storeys_evidence=Evidence.ASSUMED, reason=CUT)
    scene = scene.updated(buildings=(cut,))
    [state], row = scene_state(scene)["buildings"], max(scene.facades, key=lambda f: len(f.windows))
    assert (state["doubt"], state["cut"], row.storeys_lower_bound) == (None, True, True)
    assert state["figures"]["storeys"]["least"] == row.storeys
    assert state["blocks"][0]["figures"]["height"]["least"] >= row.height_m - 1e-3
    assert cut.doubting("it may be more than one building").doubtful


def test_a_photo_without_a_building_is_not_called_done():
    rows = data_of(render_index([Entry("a.jpg", "done", NO_BUILDING), Entry("b.jpg", "done")]))
    assert [row[1] for row in rows["rows"]] == ["no building", "done"]


def test_every_colour_of_a_layer_is_in_its_legend():
    scene = render_street(3, (320, 240), trees=1).scene
    layers = {layer.name: layer for layer in photo_layers(scene)}
    for layer in layers.values():
        used = {shape["colour"] for shape in layer.shapes}
        if layer.name in ("Layout", "Curves", "Certainty"):
            picture = Image.open(io.BytesIO(base64.b64decode(layer.image.partition(",")[2])))
            used = {css(colour) for _, colour in picture.convert("RGB").getcolors()}
        assert used <= {colour for colour, _ in layer.legend}, layer.name
    assert "plants and things" in dict(layers["Curves"].legend).values()

"""The pages as people use them, in headless Chromium."""

import io
import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import distance_transform_edt

from sceneshape.app.index import Entry, render_index
from sceneshape.app.page import render_report
from sceneshape.cli import main
from sceneshape.core.forms import Extrusion, Plane, Relief
from sceneshape.derived.lengths import part_at
from sceneshape.hints import Hints
from sceneshape.inputs.hints import read_hints
from sceneshape.synthetic.street import render_street

HOSTILE = """</script><img src=x onerror="window.ran=1"><!-- $title 'a' &amp;.jpg"""


@pytest.fixture(scope="module")
def scene():
    """A street with every kind of form, a distorting lens, and error bars."""
    street = render_street(3, layout="tower", k1=-0.06)
    exact = street.scene
    surfaces = [replace(s, normal_sigma_deg=1.5, distance_sigma=0.02) for s in exact.surfaces]
    camera = replace(exact.camera, focal_sigma=0.03, scale_sigma=0.04)
    return replace(exact, camera=camera, surfaces=tuple(surfaces), hints=Hints(remove=[(30, 40)]))


@pytest.fixture(scope="module")
def report(scene):
    return render_report(scene)


def choose(page, *names):
    for name in names:
        page.get_by_role("radio", name=name, exact=True).last.check()


def on_screen(page, point, stage="#photo"):
    return page.locator(stage).evaluate(
        "(svg, p) => { const {x, y} = new DOMPoint(...p).matrixTransform(svg.getScreenCTM());"
        " return [x, y]; }",
        [float(each) for each in point],
    )


def click(page, *points):
    for point in points:
        page.mouse.click(*on_screen(page, point))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def download(page, folder):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def inside(scene, part):
    """A pixel at which a part is seen, far from its edges."""
    room = distance_transform_edt(np.pad(scene.maps.owner == scene.parts.index(part), 1))
    return np.array(np.unravel_index(room.argmax(), room.shape)[::-1]) - 0.5


def measured(page):
    newest = page.locator("#measurements li").first
    return [float(newest.get_attribute(f"data-{key}")) for key in ("metres", "sigma")]


def test_measuring_agrees_with_python_on_every_form(visit, scene, report):
    page = visit(report)
    choose(page, "Measure")
    largest = sorted(scene.parts, key=lambda part: part.outline.area)
    points = {type(part.geometry): inside(scene, part) for part in largest}
    assert set(points) == {Plane, Extrusion, Relief}
    pairs = [(points[Plane], each + 7) for each in points.values()]
    for p, q in [*pairs, (points[Extrusion], points[Extrusion] + 25)]:
        click(page, p, q)
        expected = scene.measure(p, q)
        assert measured(page) == pytest.approx([expected.metres, expected.sigma], rel=0.01)
    click(page, sky(scene))
    assert "no distance" in page.inner_text("#prompt")


def sky(scene):
    return next((x, 5) for x in range(5, scene.camera.width, 10) if not part_at(scene, (x, 5)))


def test_the_model_orbits_zooms_and_measures(visit, scene, report):
    page = visit(report, 800, 420, webgl=True)
    choose(page, "3D", "Measure")
    page.wait_for_selector("#model[data-ready]")
    box = page.locator("#model canvas").bounding_box()
    centre = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def picture():
        return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))), float)

    pictures = [picture()]
    for act in (lambda: drag(page, centre, centre + 40), lambda: page.keyboard.press("+")):
        act()
        pictures.append(picture())
    assert (abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3)) > 2).all()

    page.click("text=As photographed")
    picture()
    page.mouse.click(*centre)
    page.mouse.click(*centre + np.array([0, 30]))
    p = np.divide(scene.photo.size, 2)
    step = 30 * max(scene.photo.size / np.array([box["width"], box["height"]]))
    expected = scene.measure(p, p + np.array([0, step]))
    assert measured(page) == pytest.approx([expected.metres, expected.sigma], rel=0.05)


def test_layers_walls_and_the_plan(visit, scene, report):
    page = visit(report, 1300)
    assert "needs WebGL" in page.inner_text("#model")
    legends = {
        "Objects": "windows on wall",
        "Needles": "normal",
        "Normals": "faces up",
        "Depth": " m",
        "Layout": "ground",
        "Shape": "ridge",
        "Evidence": "measured",
    }
    for layer, word in legends.items():
        choose(page, layer)
        assert word in page.inner_text("#legend")

    facade = max(scene.facades, key=lambda each: each.outline.area)
    click(page, inside(scene, scene.surface(facade.surface)))
    text = page.inner_text("#walls .details:visible")
    assert f"{facade.width_m:.1f} ± {facade.width_sigma_m:.1f} m" in text
    assert "windows" in text.partition("What supports it")[2]

    page.click("#walls [aria-expanded=true]")
    label = page.locator("#plan text", has_text=str(facade.surface)).first.bounding_box()
    page.mouse.click(label["x"] + label["width"] / 2, label["y"] + label["height"] / 2)
    assert page.inner_text("#walls [aria-expanded=true] b") == f"Wall {facade.surface}"

    metres = float(page.inner_text("#scale-bar").removesuffix(" m"))
    span = on_screen(page, (metres, 0), "#plan")[0] - on_screen(page, (0, 0), "#plan")[0]
    assert page.locator("#scale-bar").bounding_box()["width"] == pytest.approx(span, abs=0.5)


def test_every_kind_of_hint_is_drawn_and_earlier_ones_are_kept(visit, report, tmp_path):
    page = visit(report)
    choose(page, "Correct")
    drag(page, on_screen(page, (100, 50)), on_screen(page, (102, 300)))
    drawings = {
        "Horizontal": [(120, 60), (300, 80)],
        "Split wall": [(400, 50), (400, 300)],
        "Join walls": [(150, 200), (250, 200)],
        "Ignore": [(10, 400), (200, 400), (200, 470), (10, 400)],
        "Add object": [(540, 160), (500, 100)],
        "Remove": [(320, 240)],
        "Origin": [(5, 5), (330, 400)],  # the second replaces the first
        "Length": [(450, 300), (450, 380)],
    }
    for tool, points in drawings.items():
        choose(page, tool)
        click(page, *points)
    page.click("#download")
    assert page.is_visible("#missing")
    page.get_by_label("Metres").fill("2.5")
    choose(page, "Vertical")
    click(page, (600, 50), (600, 300))
    page.click("#undo")
    page.click("#redo")
    page.keyboard.press("Control+z")

    read_hints(path := download(page, tmp_path)).check(640, 480)
    assert json.loads(path.read_text()) == {
        "format": 1,
        "photo_size": [640, 480],
        "vertical": [[100, 50, 102, 300]],
        "horizontal": [[120, 60, 300, 80]],
        "lengths": [{"line": [450, 300, 450, 380], "metres": 2.5}],
        "split": [[400, 50, 400, 300]],
        "join": [[150, 200, 250, 200]],
        "ignore": [[[10, 400], [200, 400], [200, 470]]],
        "add": [{"class": "window", "box": [500, 100, 540, 160]}],
        "remove": [[30, 40], [320, 240]],
        "origin": [330, 400],
    }


def test_a_phone_by_touch_and_by_keyboard(visit, scene, report):
    page = visit(report, 360, 740, has_touch=True, is_mobile=True)
    for task in ("Summary", "Walls", "Correct", "Measure"):
        choose(page, task)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate("scrollTo(0, 0)")
    for point in ((320, 240), (320, 300)):
        page.touchscreen.tap(*on_screen(page, point))
    assert measured(page)[0] == pytest.approx(
        scene.measure((320, 240), (320, 300)).metres, rel=0.02
    )
    step = 10 * 640 / page.locator("#photo").bounding_box()["width"]
    page.focus("#photo")
    for key in ("Enter", "ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expected = scene.measure((320, 240), (320, 240 - 2 * step)).metres
    assert measured(page)[0] == pytest.approx(expected, rel=0.02)


def test_users_text_stays_text(visit, scene, tmp_path):
    objects = tuple(replace(thing, class_name=HOSTILE) for thing in scene.objects)
    photo = replace(scene.photo, name=HOSTILE)
    page = visit(render_report(scene.updated(photo=photo, objects=objects, warnings=(HOSTILE,))))
    assert page.text_content("h1") == page.text_content("#warnings") == HOSTILE
    assert page.title().startswith(HOSTILE)
    assert HOSTILE in page.text_content("#legend")
    choose(page, "Correct", "Bash or zsh")
    saved = download(page, tmp_path).name
    command = ["sceneshape", "reconstruct", HOSTILE, "--hints", saved]
    assert shlex.split(page.text_content("#command")) == command
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_the_index_of_a_large_run(visit, tmp_path):
    folder = tmp_path / "a #1?%"
    folder.mkdir()
    (folder / "report.html").write_text("<title>the report</title>")
    Image.new("RGB", (32, 24)).save(folder / "thumbnail.jpg")
    links = f"{folder.name}/report.html", f"{folder.name}/thumbnail.jpg"
    entries = [Entry(f"{number}.jpg", "done", "", *links) for number in range(20_000)]
    page = visit(render_index([*entries, Entry(HOSTILE, "failed", "the file is empty")]))
    assert page.locator("#photos li").count() == 120
    page.wait_for_function("() => document.images[0].naturalWidth === 32")
    page.click("#next")
    page.click("text=121.jpg")
    page.wait_for_url("**/report.html")
    page.go_back()
    assert page.inner_text("#range") == "121 to 240 of 20,001 photos"
    page.fill("#search", "EMPTY")
    assert page.locator("#photos h2").all_text_contents() == [HOSTILE]
    choose(page, "done 20,000")
    assert page.inner_text("#range") == "No photo matches"


def test_draw_download_run_again_and_see_the_change(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    street = render_street(5)
    Image.fromarray(street.pixels).save("my street.png")
    command = ["sceneshape", "reconstruct", "my street.png", "-o", "out"]
    ends = (200, 100), (200, 200)

    def run_and_measure():
        assert main(command[1:]) == 0
        page = visit(tmp_path / "out" / "my street" / "report.html")
        choose(page, "Measure")
        click(page, *ends)
        return page, measured(page)

    page, (before, _) = run_and_measure()
    choose(page, "Correct", "Length")
    click(page, *ends)
    page.get_by_label("Metres").fill(f"{2 * before:.3f}")
    download(page, tmp_path)
    choose(page, "Bash or zsh")
    command = shlex.split(page.text_content("#command"))

    page, (after, sigma) = run_and_measure()
    assert after == pytest.approx(2 * before, rel=0.02)
    assert sigma < 0.1 * after
    choose(page, "Correct")
    assert float(page.get_by_label("Metres").input_value()) == pytest.approx(after, rel=0.02)

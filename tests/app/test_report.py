"""The report and the index as people use them."""

import io
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy.ndimage import distance_transform_edt

from sceneshape.app.index import Entry, render_index
from sceneshape.app.page import render_report
from sceneshape.core.forms import Extrusion, Facets, Plane, Relief
from sceneshape.derived.dimensions import ridge_points, size_of
from sceneshape.derived.lengths import part_at
from sceneshape.hints import AddedObject, Hints
from sceneshape.synthetic.street import render_street

HOSTILE = """</script><img src=x onerror="window.ran=1"><!-- $title 'a' &amp;.jpg"""


@pytest.fixture(scope="module")
def scene():
    """A street with a round tower, a leaning camera, a distorting lens and error bars."""
    exact = render_street(3, layout="tower", k1=-0.06, roll_deg=8).scene
    camera = replace(exact.camera, focal_sigma=0.03, scale_sigma=0.04)
    return exact.updated(camera=camera)


@pytest.fixture(scope="module")
def report(scene):
    return render_report(scene, "../index.html")


def inside(scene, part):
    """A pixel at which a part is seen, far from its edges."""
    room = distance_transform_edt(np.pad(scene.maps.owner == scene.parts.index(part), 1))
    return np.array(np.unravel_index(room.argmax(), room.shape)[::-1]) - 0.5


def measured(page):
    newest = page.locator("#measurements li").first
    return [float(newest.get_attribute(f"data-{key}")) for key in ("metres", "sigma")]


def test_measuring_agrees_with_python_on_every_form(visit, scene):
    ground = scene.surface(0)
    depths = np.array([[4.0, 5, 4.5], [4.2, 4.6, 5]])
    forms = (
        Relief((-1, -1, 1, 1), depths),
        Facets(np.array([[0, 0, -1], [0.6, 0, -0.8]]), depths[:, 0]),
    )
    free = [
        replace(ground, id=9000 + i, kind="other", geometry=form, outline=patch(40 + 100 * i))
        for i, form in enumerate(forms)
    ]
    scene = scene.updated(free_surfaces=tuple(free))
    page = visit(render_report(scene))
    page.tool("Measure")
    largest = sorted(scene.parts, key=lambda part: part.outline.area)
    points = {type(part.geometry): inside(scene, part) for part in largest}
    points |= {type(each.geometry): inside(scene, each) for each in free}
    assert set(points) == {Plane, Extrusion, Relief, Facets}
    for p, q in ((points[Plane], each + 9) for each in points.values()):
        page.tap(p, q)
        expected = scene.measure(p, q)
        assert measured(page) == pytest.approx([expected.metres, expected.sigma], rel=0.02)
    page.tap(next((x, 5) for x in range(5, 640, 10) if not part_at(scene, (x, 5))))
    assert "no distance" in page.inner_text("#prompt")


def patch(left):
    return shapely.MultiPolygon([shapely.box(left, 400, left + 80, 470)])


def test_no_slip_of_the_hand_records_a_length(visit, report):
    page = visit(report)
    page.tool("Measure")
    page.tap((320, -8), (300, 488))
    page.get_by_label("Zoom in").first.click()
    before = page.on_screen((320, 300))
    page.drag(before, before + 40)
    assert page.on_screen((320, 300)) == pytest.approx(before + 40, abs=1)
    page.mouse.dblclick(*before)
    assert page.locator("#measurements li").count() == 0
    page.mouse.dblclick(*before + 30)
    page.mouse.click(*before + 60)
    assert page.locator("#measurements li").count() == 1


def test_the_model_turns_and_measures(visit, scene, report):
    page = visit(report, 1000, 520, webgl=True)
    page.choose("3D")
    page.wait_for_selector("#model canvas[data-ready]")
    box, centre = page.locator("#model").bounding_box(), page.middle("#model")

    def picture():
        page.evaluate("new Promise(requestAnimationFrame)")
        return np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"), float)

    pictures = [picture()]
    for _ in range(2):  # far past the top, where it stops
        page.drag(centre - (0, 120), centre + np.array([0, 120]))
        pictures.append(picture())
    first, second = abs(np.diff(pictures, axis=0)).mean(axis=(1, 2, 3))
    assert first > 2 and second < 0.5  # software WebGL draws thin edges differently at times

    page.click("text=As photographed")
    shown, zoom = picture(), box["height"] / 480
    left = round((shown.shape[1] - 640 * zoom) / 2)
    shown = Image.fromarray(shown[:, left:-left].astype(np.uint8)).resize((160, 120))
    walls = np.isin(scene.maps_at(160, 120).layout, (2, 3, 4))
    errors = abs(np.asarray(shown, float) - scene.photo.resized(160, 120))[walls]
    assert np.median(errors) < 8  # it shows the photo, with its lean

    page.tool("Measure")
    page.focus("#model")
    for key in ("Enter", *["Shift+ArrowUp"] * 3, "Enter"):
        page.keyboard.press(key)
    expected = scene.measure((320, 240), (320, 240 - 30 / zoom))
    assert measured(page)[0] == pytest.approx(expected.metres, rel=0.05)
    page.evaluate("new Promise(requestAnimationFrame)")
    assert "±" in page.text_content("#model svg")

    page.click("text=Top")  # a true plan: distances on the screen are in proportion
    page.evaluate("new Promise(requestAnimationFrame)")
    tags = np.array([page.middle(f"#model [data-building='{b.id}']") for b in scene.buildings])
    ridges = np.array([ridge_points(b.blocks[0]).mean(axis=0) * (1, -1) for b in scene.buildings])
    tags, ridges = tags - tags.mean(axis=0), ridges - ridges.mean(axis=0)
    assert tags == pytest.approx(ridges * abs(tags).max() / abs(ridges).max(), abs=1.5)


def test_all_views_share_the_selection_and_its_number(visit, scene, report):
    page = visit(report, 1300)
    assert "needs WebGL" in page.inner_text("#model")
    assert page.get_attribute("#back", "href") == "../index.html"
    assert page.locator("input[type=text], .handle").count() == 0
    wall = next(surface for surface in scene.surfaces if surface.kind == "wall")
    house = next(building for building in scene.buildings if building.id == wall.building)
    page.tap(inside(scene, wall))
    text = page.inner_text("#buildings .open")
    assert text.startswith(f"Building {house.id}")
    assert (
        f"{size_of(house)[0]:.1f} m wide · {house.height_m:.1f} m high · {house.storeys} storeys"
        in text
    )
    assert page.inner_text("#buildings .open .row:last-of-type [aria-pressed=true]") == str(wall.id)

    page.locator("#plan-pane").get_by_label("Show everything").click()
    for building in scene.buildings:
        tag = page.middle(f"#plan [data-building='{building.id}']")
        if page.evaluate(
            "(at) => document.elementFromPoint(...at).parentNode.dataset.building", [*tag]
        ) == str(building.id):
            page.mouse.click(*tag)
            assert page.get_attribute("#buildings .open", "data-building") == str(building.id)
        assert (
            abs(tag - page.middle("#plan"))[0] < page.locator("#plan").bounding_box()["width"] / 2
        )
    for _ in range(6):
        page.locator("#plan-pane").get_by_label("Zoom in").click()
    page.keyboard.press("Escape")
    page.click(f"#building-{house.id}")
    box, tag = (
        page.locator("#plan").bounding_box(),
        page.middle(f"#plan [data-building='{house.id}']"),
    )
    assert (abs(tag - page.middle("#plan")) < np.array([box["width"], box["height"]]) / 2).all()

    metres = float(page.inner_text("#scale-bar").removesuffix(" m"))
    span = page.on_screen((metres, 0), "#plan") - page.on_screen((0, 0), "#plan")
    assert page.locator("#scale-bar").bounding_box()["width"] == pytest.approx(span[0], abs=0.5)
    legends = {"Objects": "windows", "Directions": "faces", "Facing": "faces up", "Distance": " m"}
    legends |= {"Layout": "ground", "Curves": "curves outward", "Certainty": "measured"}
    for layer, word in legends.items():
        page.select_option("#layer", layer)
        assert word in page.inner_text("#legend")


def test_a_portrait_photo_on_a_phone_by_touch_and_by_keyboard(visit):
    scene = render_street(3, (360, 640)).scene
    page = visit(render_report(scene), 390, 720, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    picture, tabs = (page.locator(each).bounding_box() for each in ("#photo", "#tabs"))
    zoom = page.get_by_label("Zoom in").first.bounding_box()
    assert zoom["y"] + zoom["height"] <= picture["y"]
    assert tabs["y"] + tabs["height"] < 720
    page.tool("Measure")
    ends = (180, 320), (180, 600)
    for point in ends:
        page.touchscreen.tap(*page.on_screen(point))
    assert measured(page)[0] == pytest.approx(scene.measure(*ends).metres, rel=0.05)
    step = 10 * 100 / (page.on_screen((0, 100)) - page.on_screen((0, 0)))[1]
    page.focus("#photo")
    for key in ("Enter", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expected = scene.measure((180, 320), (180, 320 + 2 * step)).metres
    assert measured(page)[0] == pytest.approx(expected, rel=0.02)


def test_users_text_stays_text(visit, scene):
    objects = tuple(replace(thing, class_name=HOSTILE) for thing in scene.objects)
    photo = replace(scene.photo, name=HOSTILE)
    hints = Hints(add=[AddedObject(HOSTILE, (5, 5, 50, 50))])
    changed = scene.updated(photo=photo, objects=objects, warnings=(HOSTILE,), hints=hints)
    page = visit(render_report(changed))
    assert page.text_content("h1") == page.text_content("#warnings") == HOSTILE
    assert page.title().startswith(HOSTILE)
    page.select_option("#layer", "Objects")
    page.choose("Edits")
    assert HOSTILE in page.text_content("#legend")
    assert HOSTILE in page.text_content("#hints")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_the_index_of_a_large_run(visit, tmp_path):
    folder = tmp_path / "a #1?%"
    folder.mkdir()
    (folder / "report.html").write_text("<title>the report</title>")
    Image.new("RGB", (32, 24)).save(folder / "thumbnail.jpg")
    links = f"{folder.name}/report.html", f"{folder.name}/thumbnail.jpg"
    entries = [Entry(f"{number}.jpg", "done", "", *links) for number in range(20_000)]
    entries[7] = replace(entries[7], doubtful=2)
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
    page.choose("doubtful 1")
    assert page.inner_text("#range") == "No photo matches"
    page.fill("#search", "")
    assert page.inner_text("#photos").split()[:4] == ["7.jpg", "doubtful", "2", "doubtful"]


def test_the_index_judges_a_photo_by_its_main_building(visit):
    verdicts = (["usable", "doubtful", "usable", "doubtful"], ["doubtful", "usable"], ["usable"])
    entries = [Entry(f"{n}.jpg", "done", verdicts=own) for n, own in enumerate(verdicts)]
    page = visit(render_index(entries))
    assert "Others: 1 usable, 2 doubtful" in page.inner_text("#photos li")
    page.choose("usable 2")
    assert page.locator("#photos h2").all_text_contents() == ["0.jpg", "2.jpg"]
    page.fill("#search", "doubtful")
    assert page.locator("#photos h2").all_text_contents() == ["0.jpg"]
    page.choose("doubtful 1")
    assert page.locator("#photos h2").all_text_contents() == ["1.jpg"]

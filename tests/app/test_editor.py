"""The editor in Chromium and in Firefox, with real input events."""

import json

import numpy as np
import pytest
from pytest import approx

from sceneshape.inputs.hints import read_hints

BOTH = pytest.mark.parametrize("browser", ["chromium", "firefox"])


class Editing:
    """A page of the editor, and what the server has saved of it."""

    def __init__(self, served, page):
        self.served, self.page = served, page

    @property
    def scene(self):
        self.page.until("#saved", "it.textContent === 'Saved'")
        return self.served.state()["scene"]

    def building(self, id):
        return next(each for each in self.scene["buildings"] if each["id"] == id)

    def figure(self, id, name):
        building = self.building(id)
        return (building["figures"] | building["blocks"][0]["figures"])[name]["value"]

    def pixel(self, point):
        camera, pose = self.scene["camera"], self.scene["pose"]
        x, y, z = np.subtract(point, pose["position"]) @ pose["rotation"]
        flat = np.array([x, y]) / z
        return flat * (1 + camera["k1"] * flat @ flat) * camera["focal"] + camera["centre"]

    def type(self, name, text):
        self.page.press(f"#field-{name}")
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")
        return self.scene

    def drag(self, handle, step, stage="#photo"):
        """Returns where on the screen it was put down."""
        start = self.page.middle(f"{stage} [data-handle='{handle}']")
        self.page.drag(start, start + step)
        assert self.scene
        assert "Not" not in self.page.read("#prompt", "it.textContent")
        return start + step

    def add_house(self):
        """One that stands before all others, so that the tests know where it is."""
        self.page.tool("Building", "Add")
        self.page.tap((220, 440), (420, 440), (320, 200))
        return self.scene["hints"]["edits"][-1]["id"]


@pytest.fixture
def editing(serve, visit, photo, tmp_path):
    def start(*size, **settings):
        served = serve(photo, tmp_path / "out")
        return Editing(served, visit(served.editor.address, *size, **settings))

    return start


@BOTH
def test_a_building_is_put_right(editing, browser):
    user = editing(1300, 760, browser=browser)
    page, others = user.page, user.scene["buildings"]
    id = user.add_house()
    for handle, step in {"eaves": (0, -30), "edge-left": (-25, 0), "foot": (0, -12)}.items():
        dropped = user.drag(handle, step)
        assert page.middle(f"#photo [data-handle='{handle}']")[int(not step[0])] == approx(
            dropped[int(not step[0])], abs=2.5
        )
    for handle, step in {"top-right": (10, 8), "foot-left": (6, 5)}.items():
        dropped = user.drag(handle, step)
        assert page.middle(f"#photo [data-handle='{handle}']") == approx(dropped, abs=1.5)
    back = user.building(id)["blocks"][0]["walls"][2]["id"]
    depth = user.figure(id, "depth")
    user.drag(f"wall-{back}", (0, 9), "#plan")
    assert user.figure(id, "depth") < depth
    dropped = user.drag(f"corner-{back}", (14, 0), "#plan")
    assert page.middle(f"#plan [data-handle='corner-{back}']") == approx(dropped, abs=6.5)

    for name, text in {"height": "410 cm", "depth": "2,1", "storeys": "2"}.items():
        user.type(name, text)
    page.pick("#field-roof", "gable")
    ridge = user.figure(id, "ridge")
    user.drag("ridge", (0, -15))
    assert user.figure(id, "ridge") > ridge
    facing = user.building(id)["blocks"][0]["facing"]
    page.press("#turn-roof")
    assert abs(np.sin(user.building(id)["blocks"][0]["facing"] - facing)) > 0.5
    figures = [user.figure(id, name) for name in ("height", "depth", "storeys", "roof")]
    assert figures == [approx(4.1), approx(2.1), 2, "gable"]
    user.type("storeys", "7")
    assert "7 storeys in 4.1 m" in page.read("#prompt", "it.textContent")
    assert page.read("#field-storeys", "it.value") == "2"

    def walls(buildings):
        return [[w["foot"] for b in each["blocks"] for w in b["walls"]] for each in buildings]

    assert walls(user.scene["buildings"][:-1]) == walls(others)
    count = len(user.scene["hints"]["edits"])
    page.reload()
    page.keyboard.press("Control+z")
    page.press("#undo")
    assert len(user.scene["hints"]["edits"]) == count - 2
    page.press("#redo")
    assert len(user.scene["hints"]["edits"]) == count - 1


@BOTH
def test_buildings_openings_and_things_come_and_go(editing, browser):
    user = editing(1300, 760, browser=browser)
    page, id = user.page, user.add_house()

    def own(kind):
        return [each for each in user.scene[kind] if each["id"] >= 9_000_000]

    page.tool("Door", "Add")
    page.tap((240, 330), (280, 430))
    [door] = own("openings")
    page.keyboard.press("Escape")
    page.tap((260, 380))
    user.drag("opening", (30, 0))
    [moved] = own("openings")
    assert (moved["id"], moved["size"]) == (door["id"], approx(door["size"], rel=0.02))
    assert moved["corners"] != door["corners"]
    page.keyboard.press("Delete")
    assert not own("openings")
    page.keyboard.press("Delete")  # the selection has not passed to its building
    assert user.building(id)

    page.tool("Person", "Add")
    page.tap((120, 460))
    [person] = own("things")
    page.tap(user.pixel(np.mean(person["corners"], axis=0)))
    user.drag("thing", (25, 0))
    assert own("things")[0]["position"] != person["position"]
    page.tool("Erase")
    page.tap((20, 250), (215, 250), (215, 478), (20, 478), (20, 250))
    assert not own("things")

    width = user.figure(id, "width")
    page.tool("Split")
    page.tap((370, 300))
    assert user.figure(id, "width") + user.figure(id + 1, "width") == approx(width)
    page.tool("Join")
    page.tap((260, 300), (400, 300))
    assert user.figure(id, "width") == approx(width)
    page.press("#delete")
    assert id not in [each["id"] for each in user.scene["buildings"]]


def test_every_hint_is_drawn_and_a_length_sets_the_scale(editing, photo):
    user = editing()
    page = user.page
    drawings = {
        "Vertical line": [(320, 150), (320, 330)],
        "Level line": [(120, 299), (300, 299)],
        "Corner between walls": [(400, 150), (400, 300)],
        "One flat wall": [(150, 250), (250, 250)],
        "Ignored region": [(10, 440), (100, 440), (100, 470), (10, 440)],
        "False object": [(350, 240)],
        "Origin": [(330, 420)],
        "Missed object": [(540, 260), (500, 200)],
    }
    for name, points in drawings.items():
        page.tool(name, "Hints")
        page.tap(*points)
        assert user.scene
    page.keyboard.type("Window\n")
    assert user.scene
    page.tool("Known length")
    page.tap((200, 420), (400, 420))
    page.keyboard.type("two\n")
    page.wait_for_selector("#status.refused")
    page.fill("#answer", "3,5")
    page.keyboard.press("Enter")
    assert user.scene
    page.tool("Measure")
    page.tap((200, 420), (400, 420))
    assert float(page.get_attribute("#measurements li", "data-metres")) == approx(3.5, rel=0.01)
    hints = read_hints(photo.with_name(f"{photo.name}.hints.json"))
    assert (len(hints), hints.add[0].class_name) == (9, "window")
    assert hints.add[0].box == approx((500, 200, 540, 260), abs=1.5)
    page.choose("Edits")
    page.get_by_label("Take back: Origin").click()
    assert "origin" not in user.scene["hints"]
    page.select_option("#layer", "Layout")
    page.wait_for_selector("#legend >> text=ground")


def test_a_typed_height_scales_the_scene_and_a_length_drawn_again_is_replaced(editing):
    user = editing()
    page, id = user.page, user.add_house()
    height, width = user.figure(id, "height"), user.figure(id, "width")
    user.type("height", "6")
    page.click("#scale-scene")
    assert [edit["edit"] for edit in user.scene["hints"]["edits"]] == ["building", "scale"]
    assert user.figure(id, "width") == approx(width * 6 / height)
    assert page.input_value("#field-height") == "6 m"
    page.click("#undo")
    assert user.figure(id, "width") == approx(width)
    for metres, ends in ((2, [(240, 400), (400, 400)]), (12, [(242, 399), (401, 402)])):
        page.tool("Known length")
        page.tap(*ends)
        page.keyboard.type(f"{metres}\n")
        assert [length["metres"] for length in user.scene["hints"]["lengths"]] == [metres]
    assert "The known length" in page.inner_text("#prompt")


def test_a_drag_is_live_and_the_keyboard_drags_too(editing):
    user = editing()
    page, id = user.page, user.add_house()
    height, shown = user.figure(id, "height"), page.input_value("#field-height")
    start = page.middle("#photo [data-handle='eaves']")
    page.drag(start, start - (0, 60), release=False)
    page.wait_for_function(
        "(old) => document.getElementById('field-height').value !== old", arg=shown
    )
    assert user.figure(id, "height") == height  # shown, but not saved
    page.keyboard.press("Escape")
    page.mouse.up()
    page.wait_for_function(
        "(old) => document.getElementById('field-height').value === old", arg=shown
    )
    assert user.figure(id, "height") == height

    steps = round((page.middle("#photo")[1] - start[1]) / 10)
    page.focus("#photo")
    for key in (*["ArrowUp"] * steps, "Enter", "ArrowUp", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert user.figure(id, "height") > height
    assert page.middle("#photo [data-handle='eaves']")[1] == approx(start[1] - 20, abs=1.5)


def test_two_tabs_a_dropped_photo_the_doubts_and_a_download(editing, visit, photo, tmp_path):
    user = editing()
    late = Editing(user.served, visit(user.served.editor.address))
    user.add_house()
    late.page.tool("Car", "Add")
    late.page.tap((100, 460))
    late.page.wait_for_selector("#prompt >> text=changed elsewhere")
    assert [edit["edit"] for edit in late.scene["hints"]["edits"]] == ["building"]

    page = user.page
    with page.expect_download() as started:
        page.select_option("#download", "scene.glb")
    assert started.value.suggested_filename == "my street.glb"
    assert started.value.path().read_bytes().startswith(b"glTF")

    data = {"items": [], "files": [str(photo)], "dragOperationsMask": 1}
    driver = page.context.new_cdp_session(page.page)
    for step in ("dragEnter", "dragOver", "drop"):
        driver.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    page.wait_for_url("**/1/")
    assert (tmp_path / "out/dropped/my street.png").read_bytes() == photo.read_bytes()

    unseen = {"edit": "building", "id": 70, "plans": [[-30, 5], [-25, 5]]}  # so a doubtful one
    assert user.served.change("add", "edits", unseen)[0] == 200
    first, second = (
        [each["id"] for each in user.served.state(number)["scene"]["buildings"] if each["doubt"]]
        for number in (0, 1)
    )
    for id in reversed(second):
        page.click("#previous-doubt")
        assert page.get_attribute("#buildings .open", "data-building") == str(id)
    page.click("#previous-doubt")
    page.wait_for_url("**/0/")
    assert page.get_attribute("#buildings .open", "data-building") == str(first[-1])
    page.click("#back")
    assert page.locator("#photos li").count() == 2
    row = json.loads(page.text_content("#data"))["rows"][0]
    assert row[1] == "doubtful"
    assert row[-1].split(", ")[-1] == f"{len(first) - 1} doubtful"  # besides the main building

"""Browsers, which get real input events, and an editor for them to talk to."""

import http.client
import json
import re
import shutil
import subprocess
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from sceneshape.editor.library import Library
from sceneshape.editor.server import Editor
from sceneshape.synthetic.street import render_street

NO_WEBGL = """const real = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind) {
  return kind === "2d" ? real.call(this, kind) : null;
};"""
SECONDS = 90  # to wait for anything
KEYS = {"Control": "\ue009", "Enter": "\ue006", "Escape": "\ue00c", "Delete": "\ue017"}


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-quic", "--enable-unsafe-swiftshader"]
        yield driver.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    client = pytest.importorskip("websockets.sync.client")
    path = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("no Firefox")
    profile = tmp_path_factory.mktemp("firefox")
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)
            address = next(filter(None, lines))[0]
            with client.connect(f"{address}/session", proxy=None, ping_interval=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


class Firefox:
    """A tab with the few methods of Playwright's page that the tests of both browsers use.

    Playwright cannot drive a stock Firefox, so this speaks WebDriver BiDi, whose input is real.
    """

    def __init__(self, socket):
        self.socket, self.faults, self.mouse, self.keyboard = socket, [], self, self
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(SECONDS)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, address, size):
        self.send("browsingContext.setViewport", context=self.context, viewport=size)
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def evaluate(self, script, argument=None):
        code = f"JSON.stringify(({script})({json.dumps(argument)}) ?? null)"
        target = {"context": self.context}
        answer = self.send("script.evaluate", expression=code, target=target, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def act(self, source, *actions):
        sources = [{"type": source, "id": source, "actions": actions}]
        self.send("input.performActions", context=self.context, actions=sources)

    def move(self, x, y, steps=1):
        self.act("pointer", {"type": "pointerMove", "x": x, "y": y, "duration": 20 * (steps - 1)})

    def down(self):
        self.act("pointer", {"type": "pointerDown", "button": 0})

    def up(self):
        self.act("pointer", {"type": "pointerUp", "button": 0})

    def click(self, x, y):
        self.move(x, y)
        self.down()
        self.up()

    def press(self, combination):
        keys = [KEYS.get(key, key) for key in combination.split("+")]
        downs, ups = ([{"type": way, "value": key} for key in keys] for way in ("keyDown", "keyUp"))
        self.act("key", *downs, *ups[::-1])

    def type(self, text):
        for letter in text:
            self.press(letter)


class User:
    """What a person does on a photo's page. Points are pixels of the photo, or of the `#plan`."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def read(self, selector, expression):
        """An expression's value for the element `it`."""
        found = "const it = document.querySelector(selector)"
        return self.evaluate(f"(selector) => {{ {found}; return {expression}; }}", selector)

    def until(self, selector, expression):
        deadline = time.monotonic() + SECONDS
        while not self.read(selector, expression):
            assert time.monotonic() < deadline, f"{selector}: {expression}"
            time.sleep(0.05)

    def on_screen(self, point, stage="#photo"):
        moved = f"new DOMPoint({point[0]}, {point[1]}).matrixTransform(it.getScreenCTM())"
        return np.array(self.read(stage, f"[{moved}.x, {moved}.y]"))

    def middle(self, selector):
        box = self.read(selector, "it.getBoundingClientRect().toJSON()")
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def press(self, selector):
        self.mouse.click(*self.middle(selector))

    def pick(self, selector, value):
        """A menu's own window takes no input from a driver."""
        self.read(
            selector, f"it.value = {json.dumps(value)}, it.dispatchEvent(new Event('change'))"
        )

    def tap(self, *points, stage="#photo"):
        for point in points:
            self.mouse.click(*self.on_screen(point, stage))

    def drag(self, start, end, release=True):
        self.mouse.move(*start)
        self.mouse.down()
        self.mouse.move(*end, steps=2)
        if release:
            self.mouse.up()

    def choose(self, *names):
        for name in names:
            self.get_by_role("radio", name=name, exact=True).check()

    def tool(self, name, menu=None):
        if menu:
            self.pick(f"#tools [aria-label='{menu}']", name)
        else:
            self.press(f"#tools [name='{name}']")


@pytest.fixture
def visit(request, tmp_path):
    """Opens a page's text, file or address. An error in it, or a request elsewhere, fails."""
    faults, contexts = [], []

    def open_page(source, width=1200, height=700, *, browser="chromium", webgl=False, **settings):
        if isinstance(source, str) and not source.startswith("http"):
            (tmp_path / "page.html").write_text(source, encoding="utf-8")
            source = tmp_path / "page.html"
        address = source if isinstance(source, str) else source.as_uri()
        own = f"http://{urlsplit(address).netloc}/", "file:", "data:", "blob:"
        size = {"width": width, "height": height}
        if browser == "firefox":
            tab = request.getfixturevalue(browser)
            tab.faults = faults
            tab.goto(address, size)
            return User(tab)
        contexts.append(request.getfixturevalue(browser).new_context(viewport=size, **settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(1000 * SECONDS)
        if not webgl:  # drawing without a graphics card is slow
            page.add_init_script(NO_WEBGL)

        def logged(message):
            if message.type == "error" and "status of 4" not in message.text:  # not a refusal
                faults.append(message.text)

        page.on("pageerror", faults.append)
        page.on("console", logged)
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent))
        page.goto(address)
        return User(page)

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


class Served:
    """An editor in a thread, and plain requests to it."""

    def __init__(self, target, out):
        self.editor = Editor(Library(target, out))
        self.root = re.sub(r"/0/$", "/", self.editor.address)
        self.thread = threading.Thread(target=self.editor.run)
        self.thread.start()

    def stop(self):
        self.editor.stop()
        self.thread.join()

    def request(self, path, body=None, **headers):
        """The status and the content. A path that starts with a slash goes without the token."""
        address = urlsplit(self.root)
        connection = http.client.HTTPConnection(address.netloc)
        path = path if path.startswith("/") else address.path + path
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        answer = response.status, response.read()
        connection.close()
        return answer

    def state(self, number=0):
        return json.loads(self.request(f"{number}/state")[1])

    def change(self, action, kind=None, value=None, number=0, **more):
        revision = self.state(number)["session"]["revision"]
        body = {"action": action, "kind": kind, "value": value, "revision": revision} | more
        status, answer = self.request(f"{number}/change", json.dumps(body))
        return status, json.loads(answer)


@pytest.fixture
def serve():
    running = []
    yield lambda target, out=None: running.append(Served(target, out)) or running[-1]
    for each in running:
        each.stop()


@pytest.fixture(scope="session")
def street_pixels():
    plain = {"pitch_deg": 8, "roll_deg": 0, "yaw_deg": 0, "camera_height": 1.7, "focal": 420}
    plain |= {"gradient_percent": 0, "crest_percent": 0, "trees": 0, "cars": 0.3, "storeys": 3}
    return render_street(1, layout="frontal", **plain).pixels


@pytest.fixture
def photo(street_pixels, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(street_pixels).save(path := tmp_path / "photos/my street.png")
    return path

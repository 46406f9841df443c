import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-quic", "--enable-unsafe-swiftshader"]
        yield driver.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page's text or file. An error in it, or a request for anything else, fails."""
    faults, contexts = [], []

    def open_page(source, width=1000, height=700, *, webgl=False, **settings):
        if isinstance(source, str):
            (tmp_path / "page.html").write_text(source, encoding="utf-8")
            source = tmp_path / "page.html"
        size = {"width": width, "height": height}
        contexts.append(browser.new_context(viewport=size, offline=True, **settings))
        page = contexts[-1].new_page()
        if not webgl:  # drawing without a graphics card is slow
            page.add_init_script(
                "const real = HTMLCanvasElement.prototype.getContext;"
                "HTMLCanvasElement.prototype.getContext = function (kind) {"
                "  return kind === '2d' ? real.call(this, kind) : null; };"
            )
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith("http") and faults.append(request)
        )
        page.goto(source.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults

"""Remake the README's picture, the demo's report: ``python docs/picture.py``. Needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from sceneshape.cli import main

with TemporaryDirectory() as out, sync_playwright() as driver:
    main(["demo", "-o", out])
    flags = ["--enable-unsafe-swiftshader"]
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    page = browser.new_page(viewport={"width": 1500, "height": 760}, offline=True)
    page.goto(Path(out, "demo", "report.html").as_uri())
    page.wait_for_timeout(3000)
    page.screenshot(path=Path(__file__).with_suffix(".jpg"), quality=80)

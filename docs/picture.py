"""Remake the README's picture from the demo's street: ``python -m docs.picture``.

It shows the photo, the model from aside, and the elevation of a usable facade. Needs Chromium.
"""

import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

import sceneshape
from benchmarks.contact_sheet import contact_row
from sceneshape.exports import output_files
from sceneshape.synthetic.street import demo_street

PANEL, GAP = (720, 540), 16  # pixels
VIEW = (-22, 22)  # degrees aside from the photo's camera, and above the horizon
DRAWING = "#WALLS, #ROOFS, #DIMENSIONS"  # the layers that the sheet is cropped to
BOXES = "layers => layers.map(layer => layer.getBoundingClientRect().toJSON())"


def from_aside(scene: sceneshape.Scene) -> Image.Image:
    _photo, _clay, textured = np.hsplit(contact_row(scene, 1080, [VIEW]), 3)
    return Image.fromarray(textured)


def elevation(scene: sceneshape.Scene) -> Image.Image:
    usable = [facade for facade in scene.facades if facade.usable]
    facade = max(usable, key=lambda facade: len(facade.windows) + len(facade.doors))
    sheet = output_files(scene, "svg")[f"elevation-{facade.id:02}.svg"].decode()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1800, "height": 1300}, offline=True)
        page.set_content(sheet)
        boxes = [box for box in page.eval_on_selector_all(DRAWING, BOXES) if box["width"]]
        picture = Image.open(BytesIO(page.screenshot(full_page=True))).convert("RGB")
    low = np.min([(box["left"], box["top"]) for box in boxes], axis=0)
    high = np.max([(box["right"], box["bottom"]) for box in boxes], axis=0)
    return picture.crop((*low - GAP, *high + GAP))


def side_by_side(panels: list[Image.Image]) -> Image.Image:
    step = PANEL[0] + GAP
    picture = Image.new("RGB", (step * len(panels) - GAP, PANEL[1]), "white")
    for index, panel in enumerate(panels):
        fitted = ImageOps.pad(panel, PANEL, Image.Resampling.LANCZOS, "white")
        picture.paste(fitted, (step * index, 0))
    return picture


if __name__ == "__main__":
    photo = Image.fromarray(demo_street().pixels)
    scene = sceneshape.reconstruct(photo)
    picture = side_by_side([photo, from_aside(scene), elevation(scene)])
    picture.save(Path(__file__).with_suffix(".jpg"), quality=85)

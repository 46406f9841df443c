"""The manual's examples run, and it names only options, pages and modules that exist."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
import typer
from PIL import Image

from sceneshape.cli import app, main
from sceneshape.core.camera import Camera
from sceneshape.exports import OUTPUTS, write_files
from sceneshape.inputs.hints import hints_from_json
from sceneshape.synthetic.folders import street_files
from sceneshape.synthetic.street import demo_street
from sceneshape.synthetic.town import draw_town
from sceneshape.synthetic.views import render_town

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/sceneshape"
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
# `edit` serves until it is stopped, and `train` takes hours: only their options are checked here.
NOT_RUN = ("edit", "train")


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each command in a shell block or an indented one."""
    lines = re.findall(r"^(?: {4})?sceneshape (.*)", shell_text(page), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if not line.startswith(NOT_RUN)]


def shell_text(page):
    indented = re.findall(r"^ {4}.*\n", text(page), re.MULTILINE)
    return "".join(blocks(page, "sh") + indented).replace("\\\n", " ")


def options(*words):
    command = typer.main.get_command(app)
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    return {name for option in command.params for name in option.opts if name.startswith("--")}


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """A folder with the files that the examples name. Every photo in it is the demo's street."""
    folder, street = tmp_path_factory.mktemp("examples"), demo_street()
    write_files(dict(street_files({"street": street})), folder / "truth")
    (folder / "photos/may").mkdir(parents=True)
    for stem in ("street", "photo", "house", "square", "mug", "scan", "photos/street"):
        shutil.copy(folder / "truth/street.jpg", folder / f"{stem}.jpg")
    Image.fromarray(street.pixels).resize((640, 320)).save(folder / "photos/may/panorama.jpg")
    depth = np.nan_to_num(street.depth, posinf=0).astype(np.float32)
    np.save(folder / "square.npy", depth)
    Image.fromarray(depth).save(folder / "scan.tiff")
    Image.fromarray(street.building_map > 0).save(folder / "mug-mask.png")
    (folder / "photos.csv").write_text(blocks("surveys.md", "csv")[0])
    (folder / "house.hints.json").write_text(blocks("corrections.md", "json")[0])
    shutil.copy(SOURCE / "weights/detector.onnx", folder / "mine.onnx")
    shutil.copy(SOURCE / "weights/labeler.npz", folder)
    return folder


def write_footprints():
    """One house, east of the first photo in ``photos.csv``."""
    geopandas = pytest.importorskip("geopandas")
    house = shapely.box(2.3525, 48.8565, 2.3527, 48.8567)
    geopandas.GeoDataFrame(geometry=[house], crs=4326).to_file("footprints.gpkg")


def write_walk():
    pytest.importorskip("pycolmap")
    town = draw_town(2, district="old town", layout="frontal", yaw_deg=0, storeys=3, outskirts=0)
    Path("walk").mkdir()
    for x in (-3, 0, 3):
        view = render_town(town, Camera.from_angles(640, 480, 480, 12), (x, 0), -2 * x, bare=True)
        Image.fromarray(view.pixels).save(f"walk/at{x}.jpg", quality=95)


FURTHER_NEEDS = {
    "facades.md": lambda: pytest.importorskip("pandas"),
    "footprints.md": write_footprints,
    "together.md": write_walk,
}


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or blocks(p, "python")])
def test_examples_run(page, example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "examples"))
    if page in FURTHER_NEEDS:
        FURTHER_NEEDS[page]()
    for arguments in commands(page):
        assert main(arguments) == 0, arguments
    exec("\n".join(blocks(page, "python")), {})


def test_the_hints_files_are_valid():
    hints, edits = (hints_from_json(json.loads(each)) for each in blocks("corrections.md", "json"))
    assert hints.lengths and edits.edits


@pytest.mark.parametrize("page", PAGES)
def test_options_and_links_exist(page):
    for line in re.findall(r"\bsceneshape ([^`|\n]*)", text(page).replace("\\\n", " ")):
        assert set(re.findall(r" (--[\w-]+)", line)) <= {"--help", *options(*line.split()[:2])}
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = PAGES[page].parent / link if link else PAGES[page]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings]
            assert anchor in slugs, f"{link}#{anchor}"


@pytest.mark.parametrize("page", ["method.md", "contributing.md"])
def test_modules_exist(page):
    for name in re.findall(r"`(\w[\w/]*(?:\.py|/))`", text(page)):
        assert any(SOURCE.rglob(name)) or (ROOT / name).exists(), name


def test_every_option_and_output_is_documented():
    documented = set(re.findall(r"--[\w-]+", text("usage.md")))
    assert options("reconstruct") | options("shape") <= {"--out", *documented}
    assert set(OUTPUTS) <= set(re.findall(r"`(\w+)`", text("outputs.md")))

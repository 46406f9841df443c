"""The manual's examples run, and it names only options and pages that exist."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from PIL import Image

from sceneshape.cli import app, main
from sceneshape.synthetic.street import render_street

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def options(*words):
    command = typer.main.get_command(app)
    for word in words:
        command = getattr(command, "commands", {}).get(word, command)
    return {name for option in command.params for name in option.opts if name.startswith("--")}


@pytest.mark.parametrize("page", ["README.md", "usage.md", "surveys.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos/may").mkdir(parents=True)
    street = Image.fromarray(render_street(1, layout="corner").pixels)
    for name in ("street.jpg", "photo.jpg", "photos/street.jpg"):
        street.save(name)
    street.resize((640, 320)).save("photos/may/panorama.jpg")
    Path("photos.csv").write_text(blocks("surveys.md", "csv")[0])
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for line in (line for line in lines if line.startswith("sceneshape ")):
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
    code = "\n".join(blocks(page, "python"))
    assert code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES)
def test_options_and_links_exist(page):
    for line in re.findall(r"\bsceneshape ([^`|\n]*)", text(page).replace("\\\n", " ")):
        assert set(re.findall(r" (--[\w-]+)", line)) <= {"--help", *options(*line.split()[:2])}
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text(page)):
        assert (PAGES[page].parent / link).exists(), link


def test_every_option_is_documented():
    documented = set(re.findall(r"--[\w-]+", text("usage.md")))
    assert options("reconstruct") | options("shape") <= {"--out", *documented}

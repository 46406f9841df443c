import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from shapely.affinity import scale

from sceneshape.app.page import render_report
from sceneshape.app.rerun import rerun_with_hints
from sceneshape.core.evidence import Evidence
from sceneshape.core.photo import Photo, Place
from sceneshape.exports import Command
from sceneshape.synthetic.street import render_street


@pytest.fixture(scope="module")
def scene():
    return render_street(2, (320, 240)).sheets


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_a_photo_that_is_all_detail_stays_under_5_mb_and_tells_no_position(scene):
    noise = np.random.default_rng(0).integers(0, 256, (1536, 2048, 3), np.uint8)
    photo = Photo(noise, place=Place(48.123456, 11.654321, 10))
    camera = scene.camera.resized(2048, 1536)
    surfaces = [
        replace(s, outline=scale(s.outline, 6.4, 6.4, origin=(0, 0))) for s in scene.surfaces
    ]
    page = render_report(
        scene.updated(photo=photo, camera=camera, free_surfaces=tuple(surfaces), objects=())
    )
    assert len(page.encode()) < 5e6
    assert "48.123456" not in page


@pytest.mark.parametrize("kinds", [(), ("ground",), ("wall",)])
def test_a_scene_with_next_to_nothing_in_it(scene, kinds):
    surfaces = tuple(each for each in scene.surfaces if each.kind in kinds)
    data = data_of(render_report(scene.updated(free_surfaces=surfaces, objects=(), textures=())))
    texts = {finding["topic"]: finding["text"] for finding in data["findings"]}
    assert (texts["Walls"] == "None was found.") == ("wall" not in kinds)
    assert (texts["Ground"] == "None is in view.") == ("ground" not in kinds)
    assert np.isfinite(data["plan"]["bounds"]).all()


def test_what_is_assumed_is_never_called_measured(scene):
    guessed = {"focal_source": "assumed", "scale_source": "assumed", "up_sigma_deg": 8}
    surfaces = tuple(replace(each, evidence=Evidence.ASSUMED) for each in scene.surfaces)
    camera = replace(scene.camera, **guessed)
    data = data_of(render_report(scene.updated(camera=camera, free_surfaces=surfaces)))
    assert {each["word"] for each in data["findings"] + data["walls"]} == {"assumed", ""}


@pytest.mark.parametrize("name", ["a b.jpg", "$(echo a) `echo b`;'\".jpg", "-o.jpg", "façade.jpg"])
def test_a_shell_reads_the_command_as_it_was_meant(name):
    if not shutil.which("sh"):
        pytest.skip("there is no POSIX shell")
    rerun = rerun_with_hints(name, None)
    script = f"printf '%s\\n' {rerun.commands['Bash or zsh']}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, check=True).stdout.decode()
    assert words.splitlines()[2:] == ["./" * name.startswith("-") + name, "--hints", rerun.file]
    assert re.fullmatch(r"\w[\w .-]*\.hints\.json", rerun.file)


def test_the_command_keeps_the_runs_options():
    command = ["sceneshape", "reconstruct", "Jo\u2019s $a.jpg", "--reference", "1,2,3,4,5"]
    commands = rerun_with_hints("a.jpg", Command(tuple(command))).commands
    assert shlex.split(commands["Bash or zsh"]) == [*command, "--hints", "a.hints.json"]
    quoted = "'Jo\u2019\u2019s $a.jpg' --reference '1,2,3,4,5' --hints a.hints.json"
    assert commands["PowerShell"] == f"sceneshape reconstruct {quoted}"

"""Scenes scored by the outside scorer, with each photo perceived once for all variants."""

import argparse
import json
import runpy
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sceneshape.core.photo import Photo, PhotoSource, read_photo
from sceneshape.exports import write_outputs
from sceneshape.model.view import View
from sceneshape.options import Options
from sceneshape.pipeline import interpret, observe
from sceneshape.scene import Scene

Figures = dict[str, float]


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds the sets")
    arguments.add_argument("scorer", type=Path, help="the path of score.py")
    return arguments


@dataclass(frozen=True)
class Perceived:
    view: View

    @property
    def photo(self) -> Photo:
        return self.view.photo

    @classmethod
    def of(cls, source: PhotoSource) -> "Perceived":
        return cls(observe(read_photo(source)))

    def scene(self, **options) -> Scene:
        return interpret(self.view, Options(**options))


class Scorer:
    def __init__(self, path: Path) -> None:
        self.script = runpy.run_path(str(path))

    def photos(self, folder: Path) -> list[Path]:
        return self.script["scored_photos"](folder)

    def of_folder(self, photo: Path, out: Path) -> Figures:
        return self.script["SCORERS"][photo.parent.name](photo, out)

    def of_scene(self, photo: Path, scene: Scene) -> Figures:
        with TemporaryDirectory() as out:
            write_outputs(scene, out, ["maps"])
            return self.of_folder(photo, Path(out))

    def pooled(self, rows: Iterable[tuple[Path, Figures]]) -> Figures:
        """A set's figures, with each site weighing the same, as the scorer does it."""
        sites = defaultdict(list)
        for photo, figures in rows:
            sites[truth_of(photo).get("scene", photo.stem)].append(figures)
        return self.script["pooled"]([self.script["pooled"](views) for views in sites.values()])


def truth_of(photo: Path) -> dict:
    return json.loads(photo.with_suffix(".json").read_text(encoding="utf-8"))

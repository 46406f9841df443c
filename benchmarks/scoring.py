"""Scenes scored as by ``sceneshape evaluate``, with each photo perceived once for all variants."""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sceneshape.core.photo import Photo, PhotoSource, read_photo
from sceneshape.evaluation.figures import Figures, pooled_by_place
from sceneshape.evaluation.folders import Result, Truth
from sceneshape.evaluation.geometry import geometry_figures
from sceneshape.exports import write_outputs
from sceneshape.model.view import View
from sceneshape.options import Options
from sceneshape.pipeline import interpret, observe
from sceneshape.scene import Scene


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds the sets")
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


def scene_figures(photo: Path, scene: Scene) -> Figures:
    with TemporaryDirectory() as out:
        write_outputs(scene, out, ["maps"])
        return geometry_figures(Truth(photo), Result(Path(out)))


def set_figures(rows: Iterable[tuple[Path, Figures]]) -> Figures:
    return pooled_by_place((Truth(photo).place, figures) for photo, figures in rows)

"""The commands that fit a model to the user's own data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sceneshape.cli.console import say
from sceneshape.cli.photos import Backbone, file, option, use_backbone
from sceneshape.core.errors import InputError
from sceneshape.core.extras import require_extra

app = typer.Typer(help="Fit a model to your own data.", rich_markup_mode=None)

Folders = Annotated[list[Path], typer.Argument(metavar="FOLDER", exists=True, file_okay=False)]
Model = Annotated[
    Path, typer.Option("--out", "-o", metavar="FILE", help="The model to write.", dir_okay=False)
]
Steps = Annotated[int | None, option("N", "Steps of the optimizer.", min=1)]
Rendered = Annotated[int | None, option("N", "Rendered scenes to add to the data.", min=0)]
Cache = Annotated[Path | None, option("FOLDER", "Keep the backbone's features here.")]
Seed = Annotated[int, option("N", "Of all random choices.", min=0)]


@app.command()
def detector(
    folders: Folders,
    out: Model = Path("detector.onnx"),
    steps: Steps = None,
    rendered: Rendered = None,
    rectified: Annotated[
        list[Path] | None, file("One of the folders, whose facades are seen square on.", "FOLDER")
    ] = None,
    shops: Annotated[
        list[Path] | None, file("One of the folders, whose ignored windows are shops.", "FOLDER")
    ] = None,
    labels: Annotated[list[Path] | None, file("COCO boxes of further classes.")] = None,
    start: Annotated[Path | None, option("FILE", 'A detector to go on from, or "shipped".')] = None,
    blend: Annotated[
        float | None, option("SHARE", "Of the start's weights in the result.", min=0)
    ] = None,
    measured: Annotated[
        int | None, option("N", "Photos that sceneshape measures, to learn from.", min=0)
    ] = None,
    hold_out: Annotated[
        bool, typer.Option("--hold-out", help="Leave a quarter unseen, for the labeler.")
    ] = False,
    cache: Cache = None,
    seed: Seed = 0,
    backbone: Backbone = None,
) -> None:
    """Train the detector on folders of photos with COCO boxes or region maps."""
    given = _settings(locals(), needs="torch")
    from sceneshape.perception.detector import SHIPPED, load_model
    from sceneshape.training.detector import Recipe, train_detector

    if start:
        given["start"] = SHIPPED if start == Path("shipped") else start
        load_model(given["start"])  # refuses any other file
    train_detector(folders, out, Recipe(**given), progress=say)
    say(f"wrote {out}: use it with `sceneshape reconstruct --model`")


@app.command()
def labeler(
    folders: Folders,
    out: Model = Path("labeler.npz"),
    detector: Annotated[Path | None, file("A detector that has not seen these photos.")] = None,
    streets: Rendered = None,
    seed: Seed = 0,
    backbone: Backbone = None,
) -> None:
    """Train the labeler that groups detections into textures, on folders with COCO boxes."""
    given = _settings(locals(), needs="sklearn")
    from sceneshape.training.labeler import train_labeler

    train_labeler(folders, out, **given, progress=say)
    say(f"wrote {out}: use it with `sceneshape reconstruct --labeler`")


@app.command()
def shape(
    folders: Folders,
    out: Model = Path("shape.onnx"),
    steps: Steps = None,
    renders: Rendered = None,
    cache: Cache = None,
    seed: Seed = 0,
    backbone: Backbone = None,
) -> None:
    """Train the shape model on folders of photos with depth or normals, or of meshes."""
    given = _settings(locals(), needs="torch")
    from sceneshape.training.shape import train_shape

    train_shape(folders, out, **given, progress=say)
    say(f"wrote {out}: use it with `sceneshape shape --model`")


def _settings(options: dict[str, Any], needs: str) -> dict[str, Any]:
    """The options that the user gave for the training itself, once it is sure that it can run."""
    require_extra("train", "training", needs)
    if not options["out"].parent.is_dir():
        raise InputError(f"{options['out'].parent}: no such folder")
    use_backbone(options["backbone"])
    own = ("folders", "out", "backbone")
    return {name: value for name, value in options.items() if value is not None and name not in own}

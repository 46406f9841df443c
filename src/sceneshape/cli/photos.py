"""The commands that work on photos."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from sceneshape.batch.threads import limit_blas
from sceneshape.cli.console import Console
from sceneshape.core.choices import DepthKind, Projection, Superpixels
from sceneshape.exports import DEFAULT_OUTPUTS, OUTPUTS, check_outputs

OUT = Path("out")
DEMO_PHOTO = "demo.jpg"
DEMO_QUALITY = 95


def option(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **more)


def file(help: str, metavar: str = "FILE") -> Any:
    return option(metavar, help, exists=True)


Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT", help="Photos or folders.", readable=False)
]
Out = Annotated[
    Path, typer.Option("--out", "-o", metavar="OUT", help="The output folder.", readable=False)
]
FocalPx = Annotated[float | None, option("F", "The focal length in pixels.")]
Projected = Annotated[
    Projection | None,
    typer.Option(help="equirectangular: the photos are 360-degree panoramas. [default: auto]"),
]
Metadata = Annotated[Path | None, file("Each photo's position, heading and camera.", "FILE.csv")]
Jobs = Annotated[int | None, option("N", "Local workers. [default: as many as help]", min=1)]
Scheduler = Annotated[str | None, option("ADDRESS", "Work on a Dask cluster.")]
Backbone = Annotated[
    Path | None, file("Holds facebook/dinov2-small's model.safetensors, for use offline.", "FOLDER")
]


def demo(out: Out = OUT, backbone: Backbone = None) -> None:
    """Render a street, reconstruct it, and name the report."""
    limit_blas()
    from sceneshape.batch.publishing import publish_beside, unwritable, workspace
    from sceneshape.exports.images import jpeg
    from sceneshape.synthetic.street import demo_street

    try:
        with workspace(out):
            photo = publish_beside(
                {DEMO_PHOTO: jpeg(demo_street().pixels, DEMO_QUALITY)}, out, "demo"
            )
    except OSError as error:
        raise unwritable(out, error) from error
    reconstruct(photo, out, backbone=backbone)


def reconstruct(
    inputs: Inputs,
    out: Out = OUT,
    outputs: Annotated[
        str | None,
        option("LIST", f"Any of {', '.join(OUTPUTS)}. [default: {','.join(DEFAULT_OUTPUTS)}]"),
    ] = None,
    focal_px: FocalPx = None,
    fov: Annotated[float | None, option("DEG", "The horizontal field of view.")] = None,
    k1: Annotated[float | None, option("K", "Radial distortion, as in COLMAP.")] = None,
    camera_height: Annotated[float | None, option("M", "Metres above the ground.")] = None,
    reference: Annotated[str | None, option("X0,Y0,X1,Y1,M", "Metres between two pixels.")] = None,
    detections: Annotated[Path | None, file("COCO boxes, in place of the detector's.")] = None,
    like: Annotated[str | None, option("X0,Y0,X1,Y1", "One example of what repeats.")] = None,
    hints: Annotated[Path | None, file("Corrections. [default: PHOTO.hints.json]")] = None,
    ignore: Annotated[Path | None, file("White where the photo holds no evidence.", "MASK")] = None,
    camera: Annotated[Path | None, file("A .fspy project, COLMAP model or scene.json.")] = None,
    depth: Annotated[Path | None, file("Another model's depth, to fill in detail.")] = None,
    depth_kind: Annotated[
        DepthKind | None, typer.Option(help="What --depth holds. [default: whichever fits]")
    ] = None,
    model: Annotated[Path | None, file("A detector from `sceneshape train detector`.")] = None,
    labeler: Annotated[Path | None, file("A labeler from `sceneshape train labeler`.")] = None,
    projection: Projected = None,
    metadata: Metadata = None,
    together: Annotated[
        bool, typer.Option("--together", help="The photos show one place: make one site of them.")
    ] = False,
    footprints: Annotated[Path | None, file("A map of buildings, for a row on each.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    backbone: Backbone = None,
) -> None:
    """Turn photos or folders into 3D scenes."""
    given = dict(locals())
    limit_blas()
    from sceneshape.batch.works import reconstruct_photo
    from sceneshape.perception.backbone import fetch_backbone

    names = check_outputs(DEFAULT_OUTPUTS if outputs is None else outputs)
    _run("reconstruct", reconstruct_photo, given, names, fetch_backbone)


def shape(
    inputs: Inputs,
    out: Out = OUT,
    mask: Annotated[Path | None, file("White on the object to label.")] = None,
    depth: Annotated[Path | None, file("Measured z-depth, to label in the photo's place.")] = None,
    normals: Annotated[Path | None, file("Measured normals, likewise.")] = None,
    focal_px: FocalPx = None,
    superpixels: Annotated[Superpixels | None, typer.Option(help="[default: slic]")] = None,
    model: Annotated[Path | None, file("A model from `sceneshape train shape`.")] = None,
    projection: Projected = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    backbone: Backbone = None,
) -> None:
    """Label surfaces as flat, convex, concave or saddle."""
    given = dict(locals())
    limit_blas()
    from sceneshape.batch.works import label_photo
    from sceneshape.perception.backbone import fetch_backbone

    _run("shape", label_photo, given, (), None if depth or normals else fetch_backbone)


def use_backbone(folder: Path | None) -> None:
    """The folder goes into the environment, which the workers inherit."""
    if folder:
        from sceneshape.perception.backbone import FOLDER_VARIABLE

        os.environ[FOLDER_VARIABLE] = str(folder.absolute())


def _run(
    command: str,
    work: Any,
    given: dict[str, Any],
    outputs: tuple[str, ...],
    prepare: Callable[[], object] | None,
) -> None:
    from sceneshape.batch.jobs import Job
    from sceneshape.batch.run import Run, run_job
    from sceneshape.options import checked_values

    use_backbone(given.pop("backbone"))
    where = {name: given.pop(name) for name in ("inputs", "out", "jobs", "scheduler")}
    where["together"] = given.pop("together", False)
    run = Run(**where, metadata=given.get("metadata"), footprints=given.get("footprints"))
    arguments = {
        name: value.absolute() if isinstance(value, Path) else value
        for name, value in checked_values(given).items()
        if name not in ("outputs", "metadata", "footprints")
    }
    with Console() as console:
        items, tables, _ = run_job(Job(command, work, arguments, outputs, prepare), run, console)
        console.summary(command, items, run.out, tables)
    if any(item.outcome is None or item.outcome.status == "failed" for item in items):
        raise typer.Exit(1)

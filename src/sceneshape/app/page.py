"""A photo's page. As ``report.html`` it holds all that it shows; the editor adds its tools."""

from typing import Any

from sceneshape.app.document import document
from sceneshape.app.drawing import image_address
from sceneshape.app.layers import photo_layers
from sceneshape.app.state import scene_state
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.images import jpeg
from sceneshape.exports.scene_json import plain

# They keep the report under 5 MB even for a photo that is all fine detail.
PHOTO_SIDE = 2000
PHOTO_QUALITY = 80
VIEWING = (
    *("state", "geometry", "stage", "photo", "plan", "renderer", "model"),
    *("tools", "measure", "buildings", "about", "hints"),
)
EDITING = ("drop", "session", "handles", "editing")


def render_report(scene: Reconstruction, index: str | None = None) -> str:
    """It works offline, and holds neither the photo's EXIF nor its position.

    `index` is the address of the index of its run.
    """
    data = {
        "scene": scene_state(scene),
        "photo": image_address(jpeg(scene.photo.reduced(PHOTO_SIDE), PHOTO_QUALITY), "jpeg"),
        "layers": plain(photo_layers(scene)),
        "index": index,
    }
    return document("page", scene.photo.name, data, (*VIEWING, "start"), served=False)


def render_editor(name: str, data: dict[str, Any]) -> str:
    """`data` is as for the report, with the editor's ``session`` and without ``layers``."""
    return document("page", name, data, (*VIEWING, *EDITING, "start"), served=True)


def report_files(scene: Reconstruction, index: str | None = None) -> Files:
    return {"report.html": render_report(scene, index).encode("utf-8", "replace")}

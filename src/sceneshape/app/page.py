"""``report.html``: one page that shows a scene, measures in it and collects hints."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

import numpy as np

from sceneshape.app.document import document
from sceneshape.app.drawing import image_address, outline_path
from sceneshape.app.findings import findings
from sceneshape.app.layers import photo_layers
from sceneshape.app.plan import draw_plan, walls_of
from sceneshape.app.rerun import rerun_with_hints
from sceneshape.app.viewer import three_js
from sceneshape.app.walls import describe_wall
from sceneshape.app.wording import name_of
from sceneshape.core.arrays import Array
from sceneshape.core.detections import CLASSES
from sceneshape.core.evidence import Evidence
from sceneshape.core.forms import FAR
from sceneshape.core.points import SHORTEST_PX
from sceneshape.derived.lengths import PIXEL_SIGMA, SEAM_PIXELS, part_sigmas, pivot_of
from sceneshape.derived.maps import Layout, Maps
from sceneshape.derived.reconstruction import Part, Reconstruction
from sceneshape.derived.world import reach
from sceneshape.exports import Command
from sceneshape.exports.gltf import glb
from sceneshape.exports.images import jpeg
from sceneshape.exports.scene_json import plain
from sceneshape.model.surface import Surface

# Long sides in pixels. They keep the page under 5 MB even for a photo that is all fine detail.
PHOTO_SIDE = 2048
TEXTURE_SIDE = 1280
MAPS_SIDE = 800
PHOTO_QUALITY = 80
SCRIPTS = (
    *("geometry", "stage", "photo", "plan", "model"),
    *("walls", "measure", "hints", "correct", "report"),
)


def render_report(scene: Reconstruction, rerun: Command | None = None) -> str:
    """The page. It works offline, and holds neither the photo's EXIF nor its position.

    `rerun` is the command that made the scene; the page shows how to repeat it with hints.
    """
    size = scene.fitted_size(MAPS_SIDE)
    maps = scene.maps if size == scene.photo.size else scene.maps_at(*size)
    focus = _focus(scene, maps)
    data = {
        "name": scene.photo.name,
        "width": scene.camera.width,
        "height": scene.camera.height,
        "photo": image_address(jpeg(scene.photo.reduced(PHOTO_SIDE), PHOTO_QUALITY), "jpeg"),
        "model": b64encode(glb(scene, TEXTURE_SIDE, unlit=True)).decode(),
        "camera": plain(scene.camera),
        "world": {
            "rotation": plain(scene.pose.rotation),
            "origin": plain(scene.pose.to_camera(np.zeros(3))),
            "reach": reach(scene),
        },
        "focus": plain(focus),
        "parts": [_part(scene, part) for part in scene.parts],
        "layers": plain(photo_layers(scene, maps)),
        "plan": plain(draw_plan(scene, focus)),
        "walls": plain([describe_wall(scene, wall) for wall in walls_of(scene)]),
        "findings": plain(findings(scene, maps)),
        "warnings": scene.warnings,
        "hints": plain(scene.hints),
        "rerun": asdict(rerun_with_hints(scene.photo.name, rerun)),
        "classes": list(dict.fromkeys([*CLASSES, *(thing.class_name for thing in scene.objects)])),
        "far": FAR,
        "seam": SEAM_PIXELS,
        "pixel_sigma": PIXEL_SIGMA,
        "shortest": SHORTEST_PX,
    }
    return document("report", scene.photo.name, data, SCRIPTS, three_js())


def _part(scene: Reconstruction, part: Part) -> dict[str, Any]:
    """What the page needs to pick a part and measure on it. `key` and `id` name its node."""
    return {
        "key": "surface" if isinstance(part, Surface) else "object",
        "id": int(part.id) if isinstance(part, Surface) else scene.objects.index(part),
        "name": name_of(part),
        "assumed": isinstance(part, Surface) and part.evidence == Evidence.ASSUMED,
        "outline": outline_path(part.outline),
        "form": plain(part.geometry),
        "pivot": plain(pivot_of(scene, part)),
        "sigmas": plain(part_sigmas(scene, part)),
    }


def _focus(scene: Reconstruction, maps: Maps) -> Array:
    """The camera-frame point that the views centre on: straight ahead, among what stands."""
    depth, layout = maps.depth[::8, ::8], maps.layout[::8, ::8]
    seen = depth < reach(scene)
    choices = depth[seen & (layout != Layout.GROUND)], depth[seen], np.ones(1)
    median = np.median(next(depths for depths in choices if depths.size))
    return np.asarray(scene.camera.rays(np.divide(scene.photo.size, 2)) * median)

"""How a scene shows itself in a notebook: four small pictures and its summary."""

from base64 import b64encode
from html import escape

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.derived.world import reach
from sceneshape.exports.images import jpeg
from sceneshape.exports.maps import LAYOUT_COLOURS, normal_colours
from sceneshape.exports.overlay import draw_scene

PICTURE_SIDE = 400


def notebook_html(scene: Reconstruction) -> str:
    size = scene.fitted_size(PICTURE_SIDE)
    maps = scene.maps_at(*size)
    palette = np.array([(0, 0, 0), *LAYOUT_COLOURS.values()], np.uint8)
    pictures = {
        "buildings and objects": np.asarray(draw_scene(scene, max(size))),
        "layout": palette[maps.layout],
        "normals": normal_colours(maps.normals),
        "depth: near is bright": _depth_colours(maps.depth, reach(scene)),
    }
    figures = "".join(
        f'<figure style="margin:0"><img alt="{caption}" '
        f'src="data:image/jpeg;base64,{b64encode(jpeg(pixels)).decode()}">'
        f"<figcaption>{caption}</figcaption></figure>"
        for caption, pixels in pictures.items()
    )
    gallery = f'<div style="display:flex;flex-wrap:wrap;gap:8px">{figures}</div>'
    return f"{gallery}<pre>{escape(repr(scene))}</pre>"


def _depth_colours(depth: Array, far: float) -> Array:
    nearness = np.log(far / np.fmin(depth, far))
    levels = (255 * nearness / max(nearness.max(), 1e-6)).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_MAGMA))[..., ::-1]

"""The per-pixel maps as image files."""

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.derived.maps import Layout
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.exports import Files
from sceneshape.exports.images import Colour, bgr_png, float_tiff, palette_png, png, swapped

# After Okabe and Ito: colours that stay apart under the common kinds of colour blindness.
LAYOUT_COLOURS: dict[int, Colour] = {
    Layout.GROUND: (130, 120, 110),
    Layout.LEFT: (0, 114, 178),
    Layout.FRONTAL: (240, 228, 66),
    Layout.RIGHT: (213, 94, 0),
    Layout.POROUS: (0, 158, 115),
    Layout.SOLID: (204, 121, 167),
    Layout.SKY: (200, 228, 248),
}
EVIDENCE_COLOURS: dict[int, Colour] = {
    Evidence.NONE: (0, 0, 0),
    Evidence.MEASURED: (0, 158, 115),
    Evidence.INFERRED: (240, 228, 66),
    Evidence.ASSUMED: (213, 94, 0),
}

# From a camera-frame normal to (n + 1) / 2 in OpenGL's axes, in 255ths.
NORMAL_TO_COLOUR = 127.5 * np.array([[1, 0, 0, 1], [0, -1, 0, 1], [0, 0, -1, 1]], np.float32)


def maps_files(scene: Reconstruction) -> Files:
    """Each map is encoded before the next is drawn, since a large photo's fill the memory."""
    raster = scene.raster(*scene.photo.size)
    return {
        "normals.png": bgr_png(raster.normals(lambda normals: swapped(normal_colours(normals)))),
        "layout.png": palette_png(raster.layout(), LAYOUT_COLOURS),
        "buildings.png": png(raster.painted(scene.part_numbers, 0)),
        "evidence.png": palette_png(raster.evidence(), EVIDENCE_COLOURS),
        "depth.tiff": float_tiff(raster.depth_bands(), *scene.photo.size),
    }


def normal_colours(normals: Array) -> Array:
    """(H, W, 3) uint8 RGB for float32 camera-frame normals; black where they are NaN."""
    return cv2.convertScaleAbs(cv2.patchNaNs(cv2.transform(normals, NORMAL_TO_COLOUR), 0))

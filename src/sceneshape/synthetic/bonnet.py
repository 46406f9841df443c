"""The bonnet, roof or dashboard of the car that carries the camera."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from sceneshape.perception.percept import Region
from sceneshape.synthetic.cars import PAINTS, RUBBER
from sceneshape.synthetic.paint import Sheet, dim, noise, shaded, tint
from sceneshape.synthetic.raster import Picture
from sceneshape.synthetic.stage import Stage

DISTANCE = 1.0  # metres before the camera


def draw_bonnet(stage: Stage, rng: Generator) -> None:
    """Draw a cut-out over the foot of the frame, in which what is already drawn is mirrored."""
    camera, canvas = stage.camera, stage.canvas
    dashboard, top = rng.random() < 0.3, rng.uniform(0.07, 0.27)
    paint = dim(RUBBER, rng.uniform(1, 2.5)) if dashboard else tint(rng, PAINTS)
    sheet = Sheet(1, 0.4, 500, paint)  # in shares of the frame's width and height
    size, rows = sheet.image.shape[1::-1], len(canvas.colours)
    above = cv2.resize(canvas.colours[: int(rows * 0.6) : 4, ::4], size)[::-1]
    gloss = rng.uniform(0, 0.08) if dashboard else rng.uniform(0.1, 0.55)
    x, y = np.meshgrid(np.linspace(0, 1, size[0]), np.linspace(0.4, 0, size[1]))
    middle = rng.normal(0.5, 0.16)
    half = rng.uniform(1, 3) if dashboard else rng.uniform(0.3, 0.9)
    inside = top * (1 - abs((x - middle) / half) ** rng.uniform(2, 3.5)) - y
    texels = np.stack([x * size[0], inside / top * size[1]], axis=-1).astype(np.float32)
    mirrored = cv2.remap(above, texels, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    mixed = cv2.addWeighted(sheet.image, 1 - gloss, mirrored, gloss, 0)
    mixed = shaded(mixed, 1 + 0.08 * noise(rng, size[::-1], (5, 3), 3))
    sheet.image = np.dstack([mixed, (inside > 0) * np.uint8(255)])
    if dashboard:
        for start in (0.1, 0.55):
            sheet.line([(start, 0.8 * top), (start + 0.35, top + 0.02)], 0.012, (*RUBBER, 255))
    elif rng.random() < 0.3:
        sheet.oval(middle, top / 2, 0.02, 0.025, (*RUBBER, 255))
        sheet.line([(middle, top / 2), (middle, top / 2 + 0.18)], 0.006, (*RUBBER, 255))
    frame = np.array([[-0.02, 0.61], [1.02, 0.61], [-0.02, 1.02]]) * (camera.width, camera.height)
    origin, right, bottom = DISTANCE * camera.rays(frame) @ camera.level.T
    across, down = right - origin, bottom - origin
    polygon = origin + np.array([down, down + across, across, 0 * down])
    owner = stage.add_flat(Region.OWN_VEHICLE, origin, -camera.level[:, 2])
    canvas.draw(polygon, owner, Picture(lambda: sheet.image, origin, across, down))

"""Dormers: upright windows that stand on a slope."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from sceneshape.core.arrays import Array, unit
from sceneshape.core.detections import FLAT_PARTS
from sceneshape.perception.percept import Region
from sceneshape.synthetic.buildings import Block
from sceneshape.synthetic.paint import Sheet, dim, pick
from sceneshape.synthetic.raster import polygon_normals
from sceneshape.synthetic.stage import UP, Stage, Thing

GROUP, WINDOW_GROUP = -5, -6
EDGE = 0.2  # metres of the front round its window
LEAST_PITCH = 0.5  # the tangent of the flattest slope that has dormers


def draw_dormers(stage: Stage, rng: Generator, block: Block, slope: Array, host: int) -> None:
    """Draw a row of dormers on a slope (4, 3) whose corners start with its eaves."""
    roof, design = block.roof, block.design
    along, tilted = unit(slope[1] - slope[0]), polygon_normals(slope)
    normal, pitch = np.cross(along, UP), np.hypot(*tilted[:2]) / tilted[2]
    width, height = rng.uniform((1.1, 1.3), (1.9, 1.8)) * (design.storey / 3.2) ** 0.5
    sill, peak = block.eaves + rng.uniform(0.25, 0.7), pick(rng, (0, 0.3, 0.45)) * width
    face = pick(rng, (design.trim, design.trim, design.wall, dim(roof.colour, 0.9)))
    shares = (np.array([sill, sill + height + peak]) - slope[0, 2]) / (slope[3, 2] - slope[0, 2])
    if pitch < LEAST_PITCH or shares[1] > 1:
        return
    start = slope[0] + shares[0] * (slope[3] - slope[0])
    left, right = (slope[:2] + shares[1] * (slope[:1:-1] - slope[:2]) - start) @ along
    count = int((right - left - width - 0.6) / max(roof.dormer_step, width + 0.6) + 1)
    sheet = Sheet(width, height, 30, face)
    sheet.box(EDGE, EDGE, width - EDGE, height - EDGE, design.frame)
    glass = tuple(16 + rng.uniform(0.05, 0.4) * stage.weather.horizon)
    for x0, x1 in ((EDGE + 0.07, width / 2 - 0.03), (width / 2 + 0.03, width - EDGE - 0.07)):
        sheet.box(x0, EDGE + 0.07, x1, height - EDGE - 0.07, glass)
    for number in range(count):
        corner = start + (left + (number + 0.5) * (right - left) / count - width / 2) * along
        # The front, anticlockwise from its bottom left, and where each corner meets the slope.
        outline = np.array(
            [(0, 0), (width, 0), (width, height), (width / 2, height + peak), (0, height)]
        )
        front = corner + outline @ [along, UP]
        rear = front - outline[:, 1:] / pitch * normal
        hull = np.vstack([front, rear[tilted @ corner < np.zeros(5)]])
        if not stage.canvas.in_view(hull):
            continue
        owner = stage.add_flat(Region.ROOF, corner, normal, host)
        samples = stage.panel(corner, width * along, height * UP, owner, lambda: sheet.image)
        samples += stage.fill(front[2:], owner, face) if peak else 0
        for i, shade in ((1, 0.7), (2, 0.95), (3, 0.95), (4, 0.7)):
            side = np.array([front[i], rear[i], rear[(i + 1) % 5], front[(i + 1) % 5]])
            samples += stage.fill(side, owner, dim(roof.colour, shade))
        size = (width - 2 * EDGE, height - 2 * EDGE)
        parts = front[4] + (EDGE + FLAT_PARTS * size) @ [along, -UP]
        middle, whole = parts.mean(axis=0), (width, height + peak)
        stage.things += [
            Thing("dormer", owner, GROUP, hull, None, middle, normal, whole, 0, samples),
            Thing("window", owner, WINDOW_GROUP - host, parts, parts, middle, normal, size),
        ]

"""Balconies and dormers, from their boxes in the photo."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely

from sceneshape.core.arrays import Array, cross
from sceneshape.core.detections import Detections
from sceneshape.derived.facades.elevation import Elevation
from sceneshape.estimation.facades.openings import parted, unrivalled
from sceneshape.model.opening import Box, Installation, Opening, boxes_of
from sceneshape.model.surface import Surface
from sceneshape.model.view import SceneObject

Dormer = tuple[Elevation, Installation, list[Opening]]

# In heights of a storey.
BALCONY_DEPTHS = np.array([0.4, 0.25, 0.12, 0.06])
RAILING = (0.28, 0.42)  # the least and the greatest height of a balcony
DORMER_FRAME = 0.06  # round a window in a roof
DORMER_HEIGHT = 1.2  # at most
FLAT_WINDOW = 0.7  # height over width below which a window in a roof lies in its slope


def balconies(
    wall: Elevation, found: Detections, pitch: float, ids: Iterator[int]
) -> list[Installation]:
    """The boxes that lie on a wall, as balconies. A box holds both the front and the back."""
    if not (own := shapely.contains_xy(wall.surface.outline, found.centres)).any():
        return []
    found = found[own]
    backs = wall.rectangles(found.parts, found.boxes)
    kept = unrivalled(backs, found.scores)
    backs, scores = backs[kept, None], found.scores[kept]
    depths = BALCONY_DEPTHS * pitch
    fronts = np.array([[_in_front(wall, back[0], depth) for depth in depths] for back in backs])
    lows, highs = np.maximum(fronts, backs)[..., :2], np.minimum(fronts, backs)[..., 2:]
    roomy = (highs - lows)[..., 0] >= (backs[..., 2] - backs[..., 0]) / 2
    roomy &= (highs - lows)[..., 1] >= RAILING[0] * pitch
    # Those of one wall share a depth: the greatest for which half of them have room.
    best = int(np.r_[roomy.mean(axis=0)[:-1] >= 0.5, True].argmax())
    boxes = np.hstack([lows[:, best], highs[:, best]])
    boxes[:, 3] = boxes[:, 1] + np.clip(boxes[:, 3] - boxes[:, 1], *np.multiply(RAILING, pitch))
    boxes[:, ::2] = boxes[:, ::2].clip(*wall.span)
    kept = (boxes[:, 0] < boxes[:, 2]) & (boxes[:, 1] > 0) & (boxes[:, 1] < wall.eaves)
    kept[kept] = unrivalled(boxes[kept], scores[kept])  # a railing's height may bring new rivals
    return [
        Installation(next(ids), "balcony", tuple(box), float(depths[best]))
        for box in parted(boxes[kept]).tolist()
    ]


def dormers(
    walls: Sequence[Elevation],
    roof: Surface,
    found: Array,
    windows: dict[int, SceneObject],
    pitch: float,
    ids: Iterator[int],
) -> Iterator[Dormer]:
    """Each dormer in a roof, with the wall that it stands above and with its windows.

    `found` (N, 4) are the dormers' boxes. An upright window in the roof that is in none gets one.
    """
    boxes = np.reshape([window.box for window in windows.values()], (-1, 4))
    kept = unrivalled(boxes, np.array([window.score for window in windows.values()]))
    every = list(_dormers(walls, roof, found, dict(compress(windows.items(), kept)), pitch, ids))
    for wall in walls:
        own = [(dormer, openings) for below, dormer, openings in every if below is wall]
        boxes = parted(boxes_of(dormer for dormer, _ in own))
        for (dormer, openings), box in zip(own, boxes.tolist(), strict=True):
            yield wall, replace(dormer, box=tuple(box)), openings


def _dormers(
    walls: Sequence[Elevation],
    roof: Surface,
    found: Array,
    left: dict[int, SceneObject],
    pitch: float,
    ids: Iterator[int],
) -> Iterator[Dormer]:
    """As `dormers`, but they may overlap."""
    for box in found[shapely.intersects(roof.outline, shapely.box(*found.T))]:
        own = {i: w for i, w in left.items() if _holds(box, (w.box[:2] + w.box[2:]) / 2)}
        if place := _standing(walls, roof, box):
            wall, offset = place
            left = {index: window for index, window in left.items() if index not in own}
            front = wall.rectangles(Detections.from_boxes(["dormer"], box).parts, box[None])[0]
            front = _in_front(wall, front, offset)
            if front[3] - front[1] < DORMER_HEIGHT * pitch:
                dormer = Installation(next(ids), "dormer", front, offset)
                yield wall, dormer, _set_back(wall, own, offset)
    for index, window in left.items():
        if place := _standing(walls, roof, window.box):
            wall, offset = place
            for opening in _set_back(wall, {index: window}, offset):
                if FLAT_WINDOW * opening.width < opening.height < DORMER_HEIGHT * pitch:
                    box = np.add(opening.box, DORMER_FRAME * pitch * np.array([-1, -1, 1, 1]))
                    yield (
                        wall,
                        Installation(next(ids), "dormer", tuple(box.tolist()), offset),
                        [opening],
                    )


def _holds(box: Array, point: Array) -> bool:
    return bool(((box[:2] < point) & (point < box[2:])).all())


def _standing(
    walls: Sequence[Elevation], roof: Surface, box: Array
) -> tuple[Elevation, float] | None:
    """The wall behind which a box's lower edge meets the roof, and the (negative) offset there."""
    ray = walls[0].scene.camera.rays([(box[0] + box[2]) / 2, box[3]])
    point, places = ray * roof.geometry.intersect(ray)[0], []
    for wall in walls:
        uv = wall.chart.locate(ray)
        offset = min(float(wall.chart.normals(uv) @ (point - wall.chart.points(uv))), 0.0)
        u, v = _in_front(wall, np.tile(uv, 2), offset)[:2]
        if wall.span[0] < u < wall.span[1] and v > 0.8 * wall.eaves:
            places.append((wall, offset))
    return max(places, key=lambda place: place[1], default=None)


def _set_back(wall: Elevation, windows: dict[int, SceneObject], offset: float) -> list[Opening]:
    return [
        replace(o, box=_in_front(wall, np.array(o.box), offset)) for o in wall.detected(windows)
    ]


def _in_front(wall: Elevation, box: Array, offset: float) -> Box:
    """The box that looks like a box on the wall, but stands `offset` metres before it."""
    middle = (box[:2] + box[2:]) / 2
    point, normal = wall.chart.points(middle), wall.chart.normals(middle)
    factor = 1 + offset / min(float(normal @ point), -1e-6)
    moved = (factor - 1) * point @ np.transpose([cross(wall.chart.axis, normal), wall.chart.axis])
    left, bottom, right, top = np.tile(middle + moved, 2) + factor * (box - np.tile(middle, 2))
    return float(left), float(bottom), float(right), float(top)

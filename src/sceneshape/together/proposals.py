"""Each photo's blocks, moved along its lines of sight onto the planes that the photos share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from sceneshape.core.arrays import Array, unit
from sceneshape.core.evidence import Evidence
from sceneshape.core.pose import Similarity
from sceneshape.derived.facades.elevation import Elevation, at_frame
from sceneshape.model.block import Block
from sceneshape.model.wall import Wall
from sceneshape.together.planes import RANGE_ERROR, Stretch, WallPlane
from sceneshape.together.sightings import FEWEST_POINTS, Sighting

STRETCHES = (0.6, 1.6)  # a corner is not moved further along its ray than by these factors
SAME_BEARING = np.cos(np.radians(3))  # within which two planes' crossing is the corner seen


@dataclass(frozen=True, eq=False)
class Front:
    """A flat wall that a photo shows, in its shared place."""

    wall: Wall
    seen: Array  # (2, 2) the ends of what is in the photo
    plane: WallPlane | None = None
    points: Array | None = None  # (N, 3) that support it


@dataclass(frozen=True, eq=False)
class Proposal:
    source: tuple[int, int]  # the number of its sighting, and the id of its building there
    eye: Array  # (3,)
    block: Block  # its heights are the world's Z, and only a curved one keeps its walls
    footprint: shapely.Polygon
    fronts: tuple[Front, ...]
    pixels: float  # the share of the photo that its walls cover
    cut: bool  # by the photo's frame, so that it may go on

    @cached_property
    def support(self) -> int:
        return sum(len(front.points) for front in self.fronts if front.points is not None)

    @property
    def curved(self) -> bool:
        return any(wall.turn for wall in self.block.walls)


def propose_blocks(
    number: int, sighting: Sighting, stretches: dict[int, list[Stretch]]
) -> Iterator[Proposal]:
    scene, eye = sighting.scene, sighting.eye
    surfaces = {surface.id: surface for surface in scene.surfaces if surface.kind == "wall"}
    for building in scene.buildings:
        for block in building.blocks:
            shown = [surfaces[wall.id] for wall in block.walls if wall.id in surfaces]
            if not shown or block.perched:  # gables are found again, from all photos
                continue
            factor = _factor(sighting, block, stretches)
            move = Similarity(shift=eye * (1 - factor), scale=factor)
            spans = {
                wall.id: move.points(
                    wall.at(np.clip(Elevation.of(scene, own).span, 0, wall.length))
                )
                for wall in block.walls
                if (own := surfaces.get(wall.id))
            }
            moved = replace(block, eaves=block.eaves + building.foot).moved(move)
            moved = replace(moved, eaves=moved.eaves + float(move.shift[2]))
            walls = (replace(w, turn=0.0) if w.id in stretches else w for w in moved.walls)
            moved = replace(moved, walls=tuple(walls))
            footprint, fronts = _snapped(moved, eye[:2], move, stretches, spans)
            if any(wall.turn for wall in moved.walls) or not _sound(footprint, moved.footprint):
                footprint, fronts = moved.footprint, _snapped(moved, eye[:2], move, {}, spans)[1]
            corners = shapely.get_coordinates([surface.outline for surface in shown])
            cut = at_frame(scene, corners * (1, 0) + (0, scene.photo.size[1] / 2)).any()
            share = sum(surface.outline.area for surface in shown) / np.prod(scene.photo.size)
            yield Proposal((number, building.id), eye, moved, footprint, fronts, share, bool(cut))


def _factor(sighting: Sighting, block: Block, stretches: dict[int, list[Stretch]]) -> float:
    """How many times farther the points put a block than the photo alone did."""
    rows = np.isin(sighting.hits.surfaces, [wall.id for wall in block.walls])
    if (held := [own.points for wall in block.walls for own in stretches.get(wall.id, ())]) != []:
        rows &= np.isin(sighting.points[:, 0], np.vstack(held)[:, 0])
    if rows.sum() < FEWEST_POINTS:
        return 1.0
    depths = sighting.scene.pose.to_camera(sighting.points[rows])[:, 2]
    return float(np.median(depths / sighting.hits.depths[rows]))


def _sound(footprint: shapely.Polygon, before: shapely.Polygon) -> bool:
    return bool(
        footprint.is_valid and footprint.exterior.is_ccw and footprint.area > before.area / 5
    )


def _snapped(
    block: Block,
    eye: Array,
    move: Similarity,
    stretches: dict[int, list[Stretch]],
    spans: dict[int, Array],
) -> tuple[shapely.Polygon, tuple[Front, ...]]:
    """The footprint with each stretch of wall in its plane, and the walls that are seen."""

    def onto(plane: WallPlane, point: Array) -> Array:
        stretch = float(plane.stretch(eye, point))
        along_ray = STRETCHES[0] < stretch < STRETCHES[1]
        return np.asarray(eye + stretch * (point - eye) if along_ray else plane.nearest(point))

    sides: list[tuple[Wall, Stretch | None]] = []
    for wall in block.walls:
        parts = stretches.get(wall.id, ())
        sides += [
            (replace(wall, start=move.points(own.start), end=move.points(own.end)), own)
            for own in parts
        ] or [(wall, None)]
    ring: list[Array] = []
    for (_, before), (wall, after) in zip([sides[-1], *sides], sides, strict=False):
        ends = [onto(own.plane, wall.start) for own in (before, after) if own] or [wall.start]
        if before and after and (corner := before.plane.crossing(after.plane)) is not None:
            stretch = np.hypot(*(corner - eye)) / np.hypot(*(ends[0] - eye))
            if unit(corner - eye) @ unit(wall.start - eye) > SAME_BEARING and 0.9 < stretch < 1.1:
                ends = [corner]
        ring += ends
    fronts = []
    for wall, own in sides:
        if own:
            seen = wall.at(wall.locate(spans[wall.id]).clip(0, wall.length))
            start, end, *shown = (onto(own.plane, point) for point in (wall.start, wall.end, *seen))
            lines = wall.lines.reshape(-1, 3).copy()
            lines[:, :2] = np.reshape([onto(own.plane, point[:2]) for point in lines], (-1, 2))
            wall = replace(
                wall,
                start=start,
                end=end,
                evidence=Evidence.MEASURED,
                normal_sigma_deg=own.plane.sigma_deg,
                distance_sigma=2 * RANGE_ERROR,
                lines=np.vstack([lines.reshape(-1, 2, 3), _extent(own)]),
            )
            fronts.append(Front(wall, np.array(shown), own.plane, own.points))
        elif wall.id in spans:
            index = next(i for i, side in enumerate(sides) if side[0] is wall)
            before, after = sides[index - 1][1], sides[(index + 1) % len(sides)][1]
            start = onto(before.plane, wall.start) if before else wall.start
            end = onto(after.plane, wall.end) if after else wall.end
            fronts.append(Front(replace(wall, start=start, end=end), spans[wall.id]))
    return shapely.Polygon(ring if len(ring) > 2 else None), tuple(fronts)


def _extent(stretch: Stretch) -> Array:
    """(2, 2, 3) the diagonals of the rectangle that a stretch's points cover."""
    plan = stretch.plane.nearest(stretch.points[:, :2])
    along = plan @ (stretch.plane.normal[::-1] * (-1, 1))
    ends, heights = plan[[along.argmin(), along.argmax()]], np.sort(stretch.points[:, 2])[[0, -1]]
    return np.array([np.column_stack([ends, heights]), np.column_stack([ends, heights[::-1]])])

"""A surveyed building as a solid: its footprint from the map, its height and roof from photos."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
import shapely

from sceneshape.core.arrays import Array
from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import polygons
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall
from sceneshape.survey.merging import Merged

CONVEX = 0.85  # the share of its hull that a footprint must fill to take one pitched roof
PINCH = 0.01  # metres by which rings that touch are parted, since a solid may not touch itself
GRID = 1e-4  # metres: corners that are nearer to each other are one


def surveyed_building(footprint: shapely.Geometry, merged: Merged, north: float) -> Building | None:
    """For a footprint in metres. True north is `north` radians anticlockwise of its Y."""
    if not (merged.height and merged.storeys and merged.roof):
        return None
    ids, blocks, eaves, seen = count(1), [], merged.height.value, merged.roof.roof
    for part in plain_parts(footprint):
        block = Block(walls_round(part, ids), eaves, Roof(next(ids)), 0.0, Evidence.MEASURED)
        if seen.kind == "flat" or part.area > CONVEX * part.convex_hull.area:
            facing = None if seen.facing is None else seen.facing + north
            roof = replace(seen, id=block.roof.id, facing=facing)
            block = with_rise(replace(block, roof=roof), merged.roof.rise)
        blocks.append(block)
    levels = tuple(np.linspace(0, eaves, int(merged.storeys.value), endpoint=False).tolist())
    building = Building(0, 0.0, tuple(blocks), merged.height.sigma, levels, reason=merged.reason)
    return building if blocks else None


def plain_parts(footprint: shapely.Geometry) -> Array:
    """Its polygons, the largest first, each of which can carry a closed solid."""
    footprint = shapely.set_precision(footprint, GRID)
    if not footprint.is_empty and not footprint.boundary.is_simple:
        footprint = footprint.buffer(-PINCH, join_style="mitre")
    parts = shapely.get_parts(polygons(footprint.simplify(PINCH / 4), PINCH))
    return np.asarray(shapely.orient_polygons(parts[np.argsort(-shapely.area(parts))]))


def walls_round(part: shapely.Polygon, ids: Iterator[int]) -> tuple[Wall, ...]:
    return tuple(
        Wall(next(ids), start, end, evidence=Evidence.GIVEN, length_evidence=Evidence.GIVEN)
        for ring in map(shapely.get_coordinates, shapely.get_rings(part))
        for start, end in pairwise(ring)
    )


def with_rise(block: Block, rise: float) -> Block:
    """With the pitch that gives its roof this rise: a photo shows the ridge, but not the depth."""
    if block.roof.rise is not None or block.ridge <= block.eaves:
        return block
    slope = np.tan(np.radians(block.roof.pitch_deg)) * rise / (block.ridge - block.eaves)
    pitch = float(np.clip(np.degrees(np.arctan(slope)), 1, 80))
    return replace(block, roof=replace(block.roof, pitch_deg=pitch))

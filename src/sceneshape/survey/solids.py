"""A surveyed building as a solid: its footprint from the map, its height and roof from photos."""

from __future__ import annotations

from dataclasses import replace
from itertools import count, pairwise

import numpy as np
import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.core.outlines import polygons
from sceneshape.model.block import Block
from sceneshape.model.building import Building
from sceneshape.model.roof import Roof
from sceneshape.model.wall import Wall
from sceneshape.survey.merging import Merged

CONVEX = 0.85  # the share of its hull that a footprint must fill to take one pitched roof
PINCH = 0.01  # metres by which rings that touch are parted, since a solid may not touch itself


def surveyed_building(footprint: shapely.Geometry, merged: Merged, north: float) -> Building | None:
    """For a footprint in metres. True north is `north` radians anticlockwise of its Y."""
    if not (merged.height and merged.storeys and merged.roof):
        return None
    if not footprint.boundary.is_simple:
        footprint = footprint.buffer(-PINCH, join_style="mitre")
    parts = shapely.get_parts(polygons(footprint.simplify(PINCH / 4), PINCH))
    ids, blocks, eaves, seen = count(1), [], merged.height.value, merged.roof.roof
    for part in shapely.orient_polygons(parts[np.argsort(-shapely.area(parts))]):
        rings = map(shapely.get_coordinates, shapely.get_rings(part))
        walls = tuple(
            Wall(next(ids), start, end, evidence=Evidence.GIVEN, length_evidence=Evidence.GIVEN)
            for ring in rings
            for start, end in pairwise(ring)
        )
        block = Block(walls, eaves, Roof(next(ids)), eaves_evidence=Evidence.MEASURED)
        if seen.kind == "flat" or part.area > CONVEX * part.convex_hull.area:
            facing = None if seen.facing is None else seen.facing + north
            block = replace(block, roof=replace(seen, id=block.roof.id, facing=facing))
            if seen.rise is None and block.ridge > eaves:  # the ridge is seen, the depth was not
                slope = (
                    np.tan(np.radians(seen.pitch_deg)) * merged.roof.rise / (block.ridge - eaves)
                )
                pitch = float(np.clip(np.degrees(np.arctan(slope)), 1, 80))
                block = replace(block, roof=replace(block.roof, pitch_deg=pitch))
        blocks.append(block)
    levels = tuple(np.linspace(0, eaves, int(merged.storeys.value), endpoint=False).tolist())
    building = Building(0, 0.0, tuple(blocks), merged.height.sigma, levels, reason=merged.reason)
    return building if blocks else None

"""What edits leave at odds. It is marked and not refused, since the next edit may settle it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import shapely

from sceneshape.core.evidence import Evidence
from sceneshape.model.building import Building

RUNS_INTO = "it runs into building"
THROUGH_EAVES = "its eaves cut through a window or a door"
PARTY_WALL = 0.5  # metres by which two buildings may overlap
FLUSH = 0.1  # metres within which another block carries a wall on upward
BOX_ERROR = 0.1  # of its height, by which an opening may reach over its wall


def with_collisions(
    buildings: Sequence[Building], unedited: Sequence[Building], metre: float
) -> Iterator[Building]:
    """The buildings, of which the edited are in doubt if they now stand in another."""
    old = {building.id: building.footprint for building in unedited}
    for building in buildings:
        for other in () if building in unedited else buildings:
            if other.id != building.id:
                shared = building.footprint & other.footprint
                if building.id in old and other.id in old:
                    shared = shared.buffer(0) - (old[building.id] & old[other.id]).buffer(0)
                if not shared.buffer(-PARTY_WALL * metre / 2).is_empty:
                    building = building.doubting(f"{RUNS_INTO} {other.id}")
        yield building


def shares_over_roof(building: Building) -> Iterator[tuple[int, float]]:
    """Each opening that stands out of a top that was set: its id, and the share that does."""
    for block in building.blocks:
        if Evidence.GIVEN not in (block.eaves_evidence, block.roof.evidence):
            continue
        for wall in block.walls:
            dormers = [part for part in wall.installations if part.kind == "dormer"]
            for opening in wall.openings:
                point = wall.at(opening.box[0] + opening.width / 2)
                near = shapely.Point(point).buffer(FLUSH)
                others = (each for each in building.blocks if each.footprint.intersects(near))
                top = max(float(each.top(point)) for each in (block, *others))
                share = (opening.box[3] - top) / opening.height
                if share > BOX_ERROR and not any(dormer.holds(opening) for dormer in dormers):
                    yield opening.id, share
